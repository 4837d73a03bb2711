"""One alloy's CCT diagram and Jominy curve as tables, from a campaign's calibrated models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from planner_steel.cooling import austenite, curves, finishes, starts
from planner_steel.cooling.jominy import DISTANCES, end_quench_rates, rockwell

if TYPE_CHECKING:
    from planner import Campaign

Record = dict[str, Any]

CCT_LINES = {
    **{phase.name: (starts.NAMES[phase], finishes.NAMES[phase]) for phase in curves.PHASES},
    "martensite": ("Ms_cct", "Mf"),
}
"""The names of each phase's start and finish."""
EIGHT = tuple(name for pair in CCT_LINES.values() for name in pair)
PROPERTIES = ("Bs", "Ms", "critical_rate")
_OF_THE_AUSTENITE = (*PROPERTIES, "no_ferrite_rate")
ENDS = ("", "_low", "_high")


@dataclass(frozen=True)
class Alloy:
    composition: Mapping[str, float]
    treatment: Mapping[str, float]
    """Those of the optional inputs that are given, such as ``grain_size``."""
    melt: str = ""


@dataclass(frozen=True)
class Diagram:
    table: list[Record]
    """A row per rate or temperature, each line as ``NAME``, ``NAME_low`` and ``NAME_high``."""
    properties: Record
    """The alloy's ``Bs``, ``Ms`` and ``critical_rate``, named in the same way."""
    measured: list[Record]
    """The lab's results for this composition, as ``Campaign.results`` gives them."""


def present(composition: Mapping[str, float]) -> dict[str, float]:
    """Without the elements at 0, which campaigns may list or not."""
    return {name: content for name, content in composition.items() if content or name == "C"}


def cct(campaign: "Campaign", alloy: Alloy, rates: Sequence[float]) -> Diagram:
    """The eight temperatures in °C, and the hardness, at each cooling rate."""
    predicted = _at_rates(campaign, alloy, rates)
    table = [_columns(row, (*EIGHT, "HV")) for row in predicted]
    return Diagram(
        [
            {"cooling_rate": rate} | {name: round(value) for name, value in row.items()}
            for rate, row in zip(rates, table, strict=True)
        ],
        _columns(predicted[0], _OF_THE_AUSTENITE),
        measured(campaign, alloy, "cooling_rate", (*EIGHT, "cooling_start", "cooling_finish")),
    )


def jominy(campaign: "Campaign", alloy: Alloy) -> Diagram:
    """The hardness at so many mm from the quenched end of a Jominy bar."""
    soak = alloy.treatment.get("T_soak", austenite.DEFAULTS["T_soak"])
    rates = [float(f"{rate:.3g}") for rate in end_quench_rates(np.array(DISTANCES), soak)]
    predicted = _at_rates(campaign, alloy, rates)
    # The doubt grows along the bar, but the hardness cannot.
    hardness = np.minimum.accumulate([[row["HV" + end] for end in ENDS] for row in predicted])
    table = [
        {"distance_mm": distance, "cooling_rate": rate}
        | {"HV" + end: round(value) for end, value in zip(ENDS, values, strict=True)}
        | {"HRC" + end: rockwell(value) for end, value in zip(ENDS, values, strict=True)}
        for distance, rate, values in zip(DISTANCES, rates, hardness.tolist(), strict=True)
    ]
    return Diagram(table, _columns(predicted[0], _OF_THE_AUSTENITE), [])


def _at_rates(campaign: "Campaign", alloy: Alloy, rates: Sequence[float]) -> Sequence[Record]:
    absent = dict.fromkeys(campaign.study.space.elements, 0.0)
    given = {"melt": alloy.melt, **absent, **alloy.composition, **alloy.treatment}
    return campaign.predict([given | {"cooling_rate": rate} for rate in rates])


def _columns(row: Record, names: Sequence[str]) -> Record:
    return {name + end: row[name + end] for name in names for end in ENDS}


def measured(campaign: "Campaign", alloy: Alloy, along: str, names: Sequence[str]) -> list[Record]:
    melts = {
        melt.name for melt in campaign.melts() if present(melt.composition) == alloy.composition
    }
    return [
        result
        for result in campaign.results()
        if result["melt"] in melts and result["quantity"] in names and result.get(along)
    ]
