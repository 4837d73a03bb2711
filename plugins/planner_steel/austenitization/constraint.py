"""C1: the furnace can turn the alloy into austenite and nothing else."""

import click

from planner import (
    Constraint,
    Download,
    Inequality,
    Need,
    Prior,
    Quantity,
    Setting,
    Source,
    Variable,
    hookimpl,
)
from planner_steel.austenitization import microalloys, soak
from planner_steel.austenitization.fit_command import fit_window
from planner_steel.austenitization.priors import shipped_priors, window_priors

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


@hookimpl
def planner_variables() -> list[Variable]:
    return [microalloys.UNDISSOLVED, soak.T_SOAK, soak.SOAK_S]


@hookimpl
def planner_quantities() -> list[Quantity]:
    lower_edge, width = shipped_priors()
    return [
        Quantity(
            "T_austenite",
            "°C",
            "Lowest temperature at which austenite is the only phase, microalloy carbides apart",
            plausible=(500, 1600),
            prior=lower_edge,
            inputs=(microalloys.UNDISSOLVED.name, "soak_s"),
            refit=lambda figures: window_priors(figures)[0],
            sources=[MATCALC],
        ),
        Quantity(
            "austenite_window",
            "K",
            "Width of the single-phase austenite range; below 0 if the alloy has none",
            plausible=(-1000, 1000),
            prior=width,
            inputs=(microalloys.UNDISSOLVED.name, "soak_s"),
            refit=lambda figures: window_priors(figures)[1],
            sources=[MATCALC],
        ),
        Quantity(
            "T_austenite_end",
            "°C",
            "Upper end of that range, where ferrite returns or the alloy starts to melt",
            plausible=(-500, 2600),
            prior=Prior(lambda rows: rows["T_austenite"] + rows["austenite_window"]),
            needs={name: Need(name) for name in ("T_austenite", "austenite_window")},
        ),
        Quantity(
            "soak_temperature",
            "°C",
            "the soak",
            plausible=(0, 2000),
            # A hair less, so that a soak at the limit itself passes.
            prior=Prior(lambda rows: rows["T_soak"] - 0.001),
            per="specimen",
            inputs=("T_soak",),
            hidden=True,
        ),
    ]


@hookimpl
def planner_constraints() -> list[Constraint]:
    return [
        Constraint(
            "austenitization",
            "The soak leaves nothing but austenite, and the furnace can reach it",
            [
                Inequality("T_austenite", "<", "furnace_limit"),
                Inequality("T_austenite", "<", "T_soak"),
                Inequality("T_austenite_end", ">", "T_soak"),
                Inequality("austenite_window", ">", 0),
                Inequality("soak_temperature", "<", "furnace_limit"),
            ],
            settings={
                "furnace_limit": Setting(
                    1200, "°C, the hottest that the furnace can hold", (0, 1450)
                ),
                microalloys.UNDISSOLVED.name: microalloys.SETTING,
            },
            advice={"T_soak": soak.planned_temperature},
        )
    ]


@hookimpl
def planner_commands() -> list[click.Command]:
    return [fit_window]
