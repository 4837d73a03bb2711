"""Draws TTT and CCT diagrams and Jominy curves, with their bands and the lab's points."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from planner import Array
from planner_steel.bars import NEWTON_SPAN
from planner_steel.cooling.diagrams import ENDS, TTT_LINES, Alloy, Diagram
from planner_steel.cooling.evidence import ABSENT
from planner_steel.cooling.shares import SHARES
from planner_steel.cooling.temperatures import CCT_LINES
from planner_steel.structure import ROOM_TEMPERATURE

_COLOURS = {
    "ferrite": "#0072b2",
    "pearlite": "#009e73",
    "bainite": "#d55e00",
    "martensite": "#7b3294",
}
_LETTERS = dict(zip(SHARES, ("F", "P", "B", "M", "RA"), strict=True))
_SECONDS = (0.1, 1e6)
_FOOT = 60.0
"""°C at which a cooling curve ends."""


def cct_figure(dense: Diagram, coolings: Sequence[dict[str, Any]], alloy: Alloy) -> Figure:
    """The fields come from ``dense``. The ``coolings`` are drawn with shares and hardness."""
    figure, axes = _frame("CCT", alloy)
    ac3, rates = dense.properties["Ac3"], np.array([row["cooling_rate"] for row in dense.table])
    for phase, names in CCT_LINES.items():
        start, finish = (_line(dense, name)[0] for name in names)
        start = np.where(start > _FOOT, start, np.nan)
        finish = np.where(start > _FOOT, finish.clip(min=_FOOT), np.nan)
        _field(axes, ac3, rates, start, finish, _COLOURS[phase])
        for event, line in (("start", start), ("finish", np.where(finish > 100, finish, np.nan))):
            if np.isfinite(line).any():
                axes.plot(_seconds(ac3, rates, line), line, **_style(phase, event))
        for name, filled in zip(names, (True, False), strict=True):
            _points(axes, dense, name, _COLOURS[phase], filled)
    _points(axes, dense, "cooling_start", "black", filled=True)
    _points(axes, dense, "cooling_finish", "black", filled=False)
    for cooling in coolings:
        _cooling(axes, ac3, cooling)
    rate, slowest, fastest = (
        float(f"{dense.properties['no_ferrite_rate' + end]:.2g}") for end in ENDS
    )
    ends = _seconds(ac3, rates[[-1, 0]], np.array([ac3 - 100, _FOOT]))
    axes.set(
        xlim=(ends[0] / 1.5, ends[1] * 2), ylim=(-110, ac3 + 50), yticks=range(100, int(ac3), 100)
    )
    axes.set_xlabel(
        "Time from Ac3 (s)\n"
        f"No ferrite or pearlite from {rate:g} K/s (interval {slowest:g} to {fastest:g})"
    )
    _heating_lines(axes, dense)
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def _seconds(ac3: float, rate: Array | float, temperature: Array | float) -> Array:
    """From Ac3 to this temperature, on an exponential cooling with this ``cooling_rate``."""
    left = (np.minimum(temperature, ac3 - 1) - ROOM_TEMPERATURE).clip(1) / (ac3 - ROOM_TEMPERATURE)
    return -np.log(left) * NEWTON_SPAN / rate


def _field(axes: Axes, ac3: float, rates: Array, start: Array, finish: Array, colour: str) -> None:
    """Tints the area in which a phase forms, between the first and last cooling that crosses it."""
    for span in np.ma.clump_unmasked(np.ma.masked_invalid(start)):
        heights = np.linspace(start[span], finish[span], 20)
        outline = [
            np.concatenate([grid[0], grid[:, -1], grid[-1, ::-1], grid[::-1, 0]])
            for grid in (_seconds(ac3, rates[span], heights), heights)
        ]
        axes.fill(*outline, color=colour, alpha=0.18, lw=0)


def _cooling(axes: Axes, ac3: float, row: dict[str, Any]) -> None:
    """One cooling curve with its rate, and at its foot the hardness and the shares."""
    rate, path = row["cooling_rate"], ac3 - np.geomspace(1, ac3 - _FOOT, 100)
    times = _seconds(ac3, rate, path)
    axes.plot(times, path, color="0.35", lw=0.6)
    text = partial(axes.text, times[-1], ha="center", fontsize=7.5, clip_on=True)
    text(_FOOT + 25, f"{rate:g} K/s", rotation=90, va="bottom", ha="right", color="0.35")
    text(_FOOT - 15, row["HV"], va="center", bbox={"boxstyle": "circle", "fc": "white", "lw": 0.7})
    shares = (f"{letter} {row[name]}" for name, letter in _LETTERS.items() if row[name])
    text(_FOOT - 55, "\n".join(shares), va="top")


def _heating_lines(axes: Axes, diagram: Diagram) -> None:
    for name, side in (("Ac1", "top"), ("Ac3", "bottom")):
        height = diagram.properties[name]
        axes.axhline(height, color="black", lw=0.7, ls=":")
        label = f"{name} {height:.0f} °C"
        axes.text(0.995, height, label, transform=axes.get_yaxis_transform(), ha="right", va=side)


def ttt_figure(diagram: Diagram, alloy: Alloy) -> Figure:
    figure, axes = _frame("TTT", alloy)
    holds = np.array([row["T_iso"] for row in diagram.table])
    for name in TTT_LINES:
        centre, early, late = _line(diagram, name)
        if name == "bainite_finish":  # Near Bs it runs on to meet pearlite's.
            by_pearlite = np.isfinite(_line(diagram, "pearlite_start")[0])
            centre = np.where(by_pearlite, np.nan, _line(diagram, "finish")[0])
        style = _style(*name.split("_"))
        if np.isfinite(centre).any():
            axes.plot(centre, holds, **style)
        if name.endswith("start"):
            late = np.nan_to_num(late, nan=_SECONDS[1]).clip(early)
            axes.fill_betweenx(holds, early, late, color=style["color"], alpha=0.14, lw=0)
    ms, low, high = (diagram.properties["Ms" + end] for end in ENDS)
    axes.axhline(ms, **_style("martensite", "start"))
    axes.axhspan(low, high, color=_COLOURS["martensite"], alpha=0.14, lw=0)
    _heating_lines(axes, diagram)
    _points(axes, diagram, "t90", "black", filled=True)
    axes.set(xlabel="Time (s)", xlim=_SECONDS, ylim=(None, diagram.properties["Ac3"] + 40))
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def jominy_figure(diagram: Diagram, alloy: Alloy) -> Figure:
    figure, axes = _frame("Jominy curve", alloy)
    distances = [row["distance_mm"] for row in diagram.table]
    centre, low, high = _line(diagram, "HV")
    axes.plot(distances, centre, "o-", color=_COLOURS["martensite"])
    axes.fill_between(distances, low, high, color=_COLOURS["martensite"], alpha=0.14, lw=0)
    axes.set(xscale="linear", xlabel="Distance from the quenched end (mm)", xlim=(0, None))
    axes.set(ylabel="Hardness (HV)", ylim=(0, None))
    return figure


FIGURES: dict[str, Any] = {"cct": cct_figure, "ttt": ttt_figure, "jominy": jominy_figure}


def _frame(kind: str, alloy: Alloy) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(10.5, 6.5), layout="constrained")
    axes = figure.subplots()
    contents = " ".join(f"{value:g}{name}" for name, value in alloy.composition.items())
    treatment = "".join(f", {name} {value:g}" for name, value in alloy.treatment.items())
    title = f"{kind} of {alloy.melt + ': ' if alloy.melt else ''}{contents}{treatment}"
    axes.set_title(title, loc="left", fontsize=11, parse_math=False)
    axes.set(xscale="log", ylabel="Temperature (°C)")
    axes.grid(alpha=0.25)
    return figure, axes


def _style(phase: str, event: str) -> dict[str, Any]:
    dashes = {"start": "-", "stall": ":", "finish": "--"}[event]
    return {"color": _COLOURS[phase], "linestyle": dashes, "label": f"{phase} {event}"}


def _line(diagram: Diagram, name: str) -> Array:
    """Centre, low and high, with NaN for None."""
    return np.array([[row[name + end] for row in diagram.table] for end in ENDS], dtype=float)


def _points(axes: Axes, diagram: Diagram, name: str, colour: str, filled: bool) -> None:
    """The lab's results: a circle for a value, and for a bound a triangle towards the truth."""
    label: str | None = f"measured {name}"
    for result in diagram.measured:
        text = str(result["measured"])
        if result["quantity"] != name or (value := float(text.lstrip("<>"))) == ABSENT:
            continue
        if name == "t90":
            place, markers = (value, result["T_iso"]), {"<": "<", ">": ">"}
        else:
            seconds = float(_seconds(diagram.properties["Ac3"], result["cooling_rate"], value))
            place, markers = (seconds, value), {"<": "v", ">": "^"}
        face = colour if filled else "white"
        axes.plot(*place, markers.get(text[0], "o"), color=colour, mfc=face, label=label, zorder=3)
        label = None
