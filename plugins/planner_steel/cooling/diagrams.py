"""One alloy's TTT and CCT diagrams and Jominy curve as tables, from a campaign's models."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from planner import Array, Campaign, Refusal, Rows
from planner_steel.cooling import austenite, curves, rates
from planner_steel.cooling.curves import BAINITE, FERRITE, PEARLITE, Line
from planner_steel.cooling.jominy import DISTANCES, end_quench_rates, rockwell
from planner_steel.cooling.shares import SHARES
from planner_steel.cooling.temperatures import TEMPERATURES
from planner_steel.cooling.transformation import FINISHED, Transformation
from planner_steel.critical_rate import LAST_FERRITE

Bands = dict[str, Array]
"""For each name its centre, low end and high end, shape (3, rows)."""

ENDS = ("", "_low", "_high")
CCT_COLUMNS = (*TEMPERATURES, *SHARES, "HV")
TTT_LINES = ["ferrite_start", "pearlite_start", "pearlite_finish"]
TTT_LINES += ["bainite_start", "bainite_stall", "bainite_finish"]

_PROPERTIES = ("Bs", "Ms", "critical_rate", "no_ferrite_rate", "no_bainite_rate")
_KELVIN = 30.0
"""Half the width in temperature of the band about ferrite's or pearlite's line."""
_LONGEST_HOLD = 1e7
_LATEST_START = 0.25
"""Of t90. By Avrami's law with its highest exponent, 4, the first 1 % has formed by then."""
_INCOMPLETE = 100.0
"""K below Bs within which bainite stalls, and leaves some of the austenite to pearlite."""
_DYING_OUT, _DECADE, _COLDEST_LINE = 550.0, 60.0, 450.0
"""°C. As in the atlases, ferrite and pearlite veer off below the first, by a decade in so many K,
and are not drawn below the last."""


@dataclass(frozen=True)
class Alloy:
    composition: Mapping[str, float]
    treatment: Mapping[str, float]
    """Those of the optional inputs that are given, such as ``grain_size``."""
    melt: str = ""

    def rows(self, **inputs: ArrayLike) -> Rows:
        return Rows.of(**self.composition, **self.treatment, **inputs)


@dataclass(frozen=True)
class Diagram:
    table: list[dict[str, Any]]
    """A row per rate or temperature, each line as ``NAME``, ``NAME_low`` and ``NAME_high``."""
    properties: dict[str, Any]
    """The alloy's ``Bs``, ``Ms`` and critical rates in the same way, and ``Ac1`` and ``Ac3``."""
    measured: list[dict[str, Any]]
    """The lab's results for this composition, as ``Campaign.results`` gives them."""


def present(composition: Mapping[str, float]) -> dict[str, float]:
    """The composition without the elements at 0, which campaigns may list or not."""
    return {name: content for name, content in composition.items() if content or name == "C"}


def cct(campaign: Campaign, alloy: Alloy, cooling_rates: Sequence[float]) -> Diagram:
    """The starts and finishes in °C, the shares in % and the hardness, at each cooling rate."""
    bands = _cooled(campaign, alloy, CCT_COLUMNS, cooling_rates)
    table = _table({"cooling_rate": cooling_rates}, bands, round)
    return Diagram(table, _properties(campaign, alloy), _measured(campaign, alloy, "cooling_rate"))


def jominy(campaign: Campaign, alloy: Alloy) -> Diagram:
    """The hardness at so many mm from the quenched end of a Jominy bar."""
    soak = alloy.treatment.get("T_soak", austenite.DEFAULTS["T_soak"])
    found = _properties(campaign, alloy)
    exact = end_quench_rates(np.array(DISTANCES), soak, found["Bs"])
    along_bar = [float(f"{rate:.3g}") for rate in exact]
    # The doubt grows along the bar, but the hardness cannot.
    hardness = np.minimum.accumulate(_cooled(campaign, alloy, ["HV"], along_bar)["HV"], axis=1)
    table = _table({"distance_mm": DISTANCES, "cooling_rate": along_bar}, {"HV": hardness}, round)
    table = [row | {"HRC" + end: rockwell(row["HV" + end]) for end in ENDS} for row in table]
    return Diagram(table, found, [])


def ttt(campaign: Campaign, alloy: Alloy, step: float) -> Diagram:
    """The seconds that a hold takes to reach each line, every ``step`` K from the top down to Ms.

    A time is None where the line is not drawn, or lies beyond some four months.
    """
    found, figures = _properties(campaign, alloy), rates.shipped_figures()
    rows = alloy.rows(**found)
    if "no_bainite_rate" not in found:  # An austempering campaign has only what they follow from.
        rows["t90"] = _predicted(campaign, alloy, ["t90"], T_iso=rates.nose(rows))["t90"][0]
        rows["no_bainite_rate"] = 10 ** rates.log_bainite_rate(rows, figures["no_bainite_rate"])
        rows["no_ferrite_rate"] = 10 ** rates.log_ferrite_rate(rows, figures["critical_rate"])
    held = Transformation(rows, figures)
    top = max(held.line(FERRITE).top[0], held.line(PEARLITE).top[0]) + _KELVIN
    holds = step * np.arange(top // step, max(found["Ms"], 0) // step, -1)
    t90 = _predicted(campaign, alloy, ["t90"], T_iso=holds)["t90"]
    doubt = np.log10(found["critical_rate_high"] / found["critical_rate"])
    bands = _isothermal_lines(held, holds, t90, doubt)
    table = _table({"T_iso": holds.tolist()}, bands, _seconds)
    return Diagram(table, found, _measured(campaign, alloy, "T_iso"))


def _isothermal_lines(held: Transformation, holds: Array, t90: Array, doubt: float) -> Bands:
    """Each line runs on until it meets the next, so a plain steel's lines make one C curve."""
    ferrite, pearlite = (_band(held.line(phase), holds, doubt) for phase in (FERRITE, PEARLITE))
    bainite = t90 * np.minimum(10 ** held.line(BAINITE).decades(holds) / t90[0], _LATEST_START)
    bainite, t90 = np.where(holds < held.rows["Bs"], [bainite, t90], np.inf)
    depth = np.clip((held.rows["Bs"] - holds) / _INCOMPLETE, 0, 1)
    # The more of the austenite bainite takes first, the sooner pearlite has used up the rest.
    taken = np.sin(np.pi / 2 * depth**2)
    alone = pearlite * 10 ** held.lag(PEARLITE, FINISHED)
    finish = alone ** (1 - taken) * np.minimum(t90, alone) ** taken
    warm = holds >= _COLDEST_LINE
    pearlitic = warm & (pearlite[0] <= finish[0]) & ((depth < 1) | (alone[0] < t90[0]))
    overtaken = np.logical_or.accumulate(ferrite[0] > np.minimum(pearlite, bainite)[0])
    drawn = {
        "ferrite_start": (ferrite, warm & ~overtaken & (held.rows["C"] <= LAST_FERRITE)),
        "pearlite_start": (pearlite, pearlitic),
        "pearlite_finish": (finish, pearlitic),
        "bainite_start": (bainite, bainite[0] < pearlite[0]),
        "bainite_stall": (t90, (depth < 1) & (t90[0] < pearlite[0])),
        "bainite_finish": (t90, (depth == 1) & ~pearlitic),
        "finish": (finish, True),
        "t90": (t90, True),
    }
    return {name: np.where(where, band, np.nan) for name, (band, where) in drawn.items()}


def _band(line: Line, holds: Array, decades: float) -> Array:
    """The line's times, and the earliest and latest as it moves round an ellipse of doubt."""
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)[:, None]
    warmer = _KELVIN * np.sin(angles)
    moved = replace(line, top=line.top + warmer, floor=line.floor + warmer)
    around = np.where(holds < moved.top, moved.decades(holds) + decades * np.cos(angles), np.inf)
    centre = np.where(holds < line.top, line.decades(holds), np.inf)
    dying_out = np.minimum((_DYING_OUT - holds).clip(0) / _DECADE, 5) ** 2
    return 10 ** (np.array([centre, around.min(axis=0), around.max(axis=0)]) + dying_out)


def _seconds(time: float) -> float | None:
    return float(f"{time:.3g}") if time < _LONGEST_HOLD else None


def _predicted(
    campaign: Campaign, alloy: Alloy, names: Sequence[str], **inputs: ArrayLike
) -> Bands:
    """What ``predict`` gives for the alloy at these inputs, with all that its melt has shown."""
    with campaign.reading() as models:
        number = models.melt_numbers[alloy.melt] if alloy.melt in _melts(campaign, alloy) else -1
    found = campaign.intervals(alloy.rows(melt=number, **inputs), *names)
    return {name: np.array([each.centre, each.low, each.high]) for name, each in found.items()}


def _cooled(campaign: Campaign, alloy: Alloy, names: Sequence[str], at: Sequence[float]) -> Bands:
    """These quantities at each cooling rate. A soak that gives no austenite is refused."""
    # A campaign of bars takes a stated rate where the diameter is only assumed.
    bands = _predicted(campaign, alloy, names, cooling_rate=at, diameter_mm_assumed=1)
    if np.isnan(bands["HV"]).any():
        window = _predicted(campaign, alloy, ["T_austenite", "T_austenite_end"])
        low, high = (edge[0, 0] for edge in window.values())
        soak, cure = "No soak is predicted to turn", ""
        if "T_soak" in alloy.treatment and low < high:
            soak = f"A soak at {alloy.treatment['T_soak']:g} °C does not turn"
            cure = f" Give a T_soak within its predicted window, {low:.0f} to {high:.0f} °C."
        raise Refusal(f"{soak} this alloy into austenite, so it has no diagram.{cure}")
    return bands


def _properties(campaign: Campaign, alloy: Alloy) -> dict[str, Any]:
    ac1, ac3 = curves.heating_temperatures(
        curves.alloy_terms(alloy.rows()), rates.shipped_figures()
    )
    names = [name for name in _PROPERTIES if name in campaign.study.quantities]
    # An austempering campaign plans a hold for every row, though none of these depends on it.
    bands = _predicted(campaign, alloy, names, T_iso=400)
    return _table({"Ac1": ac1.tolist(), "Ac3": ac3.tolist()}, bands, float)[0]


def _table(
    inputs: Mapping[str, Sequence[float]], bands: Bands, cell: Callable[[float], Any]
) -> list[dict[str, Any]]:
    """A record for each value of the inputs. The function ``cell`` rounds the bands' numbers."""
    columns = dict(inputs)
    for name, band in bands.items():
        columns |= {name + end: [*map(cell, row)] for end, row in zip(ENDS, band, strict=True)}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _melts(campaign: Campaign, alloy: Alloy) -> set[str]:
    """The names of the campaign's melts that have the alloy's composition."""
    return {
        m.name for m in campaign.melts() if present(m.composition) == present(alloy.composition)
    }


def _measured(campaign: Campaign, alloy: Alloy, along: str) -> list[dict[str, Any]]:
    """The results of those melts' specimens that state the input ``along``."""
    melts = _melts(campaign, alloy)
    return [each for each in campaign.results() if each["melt"] in melts and each.get(along)]
