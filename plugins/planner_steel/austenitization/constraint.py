"""C1: the furnace can turn the alloy into austenite and nothing else."""

import json
from collections.abc import Mapping
from pathlib import Path

import click
import numpy as np

from planner import (
    Array,
    Constraint,
    Download,
    Inequality,
    Interval,
    Quantity,
    Setting,
    Source,
    Variable,
    hookimpl,
)
from planner_steel.austenitization import microalloys
from planner_steel.austenitization.fit_command import fit_window
from planner_steel.austenitization.priors import window_priors

SURROGATE = Path(__file__).with_name("austenite_window.json")

MATCALC = Source(
    "MatCalc steel database 2.059",
    credit="E. Povoden-Karadeniz, TU Wien; adapted for pycalphad by B. Bocklund",
    licence="ODbL-1.0",
    downloads=[
        Download(
            file="calphad/mc_fe_v2.059.pycalphad.tdb",
            repository="materialsgenomefoundation/2023-workshop-material",
            commit="ab0bfb235fe7315a2dd49cb0e903f873143aefca",
            path="pycalphad/databases/mc_fe_v2.059.pycalphad.tdb",
            sha256="987b72085e46844acc8b2b6068acee5ddce782dee6a8a3e31a8aa03cd434c248",
        )
    ],
)

_SUPERHEAT = 60.0
"""K above the lower edge. The measured Ac3 of silicon steels lies about 50 K above it."""
_COOLEST = 850.0
"""°C. Below it, manganese and chromium diffuse too slowly for a soak of minutes."""
_UNCERTAINTY_MARGIN = 80.0
"""K, at most, for not knowing the edge. More would only coarsen the grains."""
_STEP = 5.0


def austenitizing_temperature(
    intervals: Mapping[str, Interval], settings: Mapping[str, float]
) -> Array:
    """Safely above the lower edge, but no higher than the window's middle or the furnace limit."""
    edge, width = intervals["T_austenite"], intervals["austenite_window"].centre
    margin = (edge.high - edge.centre).clip(_SUPERHEAT, _UNCERTAINTY_MARGIN)
    # Counted down from the upper edge, so that an alloy whose window is shut does not melt.
    middle = edge.centre + width - np.abs(width) / 2
    wanted = np.minimum(np.maximum(edge.centre + margin, _COOLEST), middle)
    furnace = np.floor(settings["furnace_limit"] / _STEP)
    return _STEP * np.minimum(np.round(wanted / _STEP), furnace)


@hookimpl
def planner_variables() -> list[Variable]:
    return [microalloys.UNDISSOLVED]


@hookimpl
def planner_quantities() -> list[Quantity]:
    lower_edge, width = window_priors(json.loads(SURROGATE.read_bytes()))
    return [
        Quantity(
            "T_austenite",
            "°C",
            "Lowest temperature at which austenite is the only phase, microalloy carbides apart",
            plausible=(500, 1600),
            prior=lower_edge,
            inputs=(microalloys.UNDISSOLVED.name,),
            refit=lambda figures: window_priors(figures)[0],
            sources=[MATCALC],
        ),
        Quantity(
            "austenite_window",
            "K",
            "Width of the single-phase austenite range; below 0 if the alloy has none",
            plausible=(-1000, 1000),
            prior=width,
            inputs=(microalloys.UNDISSOLVED.name,),
            refit=lambda figures: window_priors(figures)[1],
            sources=[MATCALC],
        ),
    ]


@hookimpl
def planner_constraints() -> list[Constraint]:
    return [
        Constraint(
            "austenitization",
            "Single-phase austenite exists at or below the furnace limit",
            [
                Inequality("T_austenite", "<", "furnace_limit"),
                Inequality("austenite_window", ">", 0),
            ],
            settings={
                "furnace_limit": Setting(
                    1200, "°C, the hottest that the furnace can hold", (0, 1450)
                ),
                microalloys.UNDISSOLVED.name: microalloys.SETTING,
            },
            advice={"T_austenitize": austenitizing_temperature},
            units={"T_austenitize": "°C"},
            plans={"T_austenitize": "T_soak"},
        )
    ]


@hookimpl
def planner_commands() -> list[click.Command]:
    return [fit_window]
