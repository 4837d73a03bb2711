"""Draws a run with every line and reading, for a person to check."""

from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np

from lab_data.dilatometry.cleaning import FULL_TRANSFORMATION
from lab_data.dilatometry.findings import Analysis
from lab_data.dilatometry.hold import Kinetics
from lab_data.records import Value

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PERCENT = 100.0
_FEW_POINTS, _MOST_POINTS = 60, 20_000
_HEATING, _COOLING, _HOLD, _LINES = "#c2571a", "#1f6fb2", "#2a8a57", "#222222"


def plot(analysis: Analysis) -> "Figure":
    """Length against temperature, beside the programme and the hold."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 7), layout="constrained")
    if _has_temperatures(analysis):
        axes = figure.subplot_mosaic("AAB;AAC" if analysis.kinetics else "AAB")
        _draw_curve(axes["A"], analysis)
        _draw_programme(axes["B"], analysis)
    else:
        axes = figure.subplot_mosaic("C")
    if analysis.kinetics:
        _draw_hold(axes["C"], analysis, analysis.kinetics)
    for panel in axes.values():
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.2)
    title = f"{analysis.file}: {analysis.kind}, {analysis.method} method"
    figure.suptitle(title, parse_math=False)
    figure.supxlabel(fill(" ".join(analysis.notes), 170), fontsize=9, parse_math=False)
    return figure


def _has_temperatures(analysis: Analysis) -> bool:
    return not np.isnan(analysis.run.temperature[0])


def _draw_parts(axes: "Axes", analysis: Analysis, x: np.ndarray, y: np.ndarray) -> None:
    programme = analysis.programme
    parts = [
        (slice(None), "0.7", None),
        (programme.heating, _HEATING, "heating"),
        (programme.cooling, _COOLING, "cooling"),
        *((hold.rows, _HOLD, "hold") for hold in programme.holds),
        (programme.final_cooling, _COOLING, "cooling"),
    ]
    for rows, colour, label in parts:
        if len(x[rows]) > 2:
            step = len(x[rows]) // _MOST_POINTS + 1
            style = ".-" if len(x[rows]) < _FEW_POINTS else "-"
            axes.plot(x[rows][::step], y[rows][::step], style, color=colour, lw=1.4, label=label)


def _draw_curve(axes: "Axes", analysis: Analysis) -> None:
    _draw_parts(axes, analysis, analysis.run.temperature, _PERCENT * analysis.run.strain)
    axes.margins(y=0.08)
    axes.set(xlabel="Temperature, °C", ylabel="Change in length, %", ylim=axes.get_ylim())
    for construction in analysis.constructions:
        strain = _PERCENT * construction.line.at(construction.between)
        axes.plot(construction.between, strain, "--", color=_LINES, lw=0.8, label="construction")
    marks: dict[Value, str] = {}
    for each in analysis.transformations:
        marks |= {each.start: f"fraction {each.fraction}, start", each.finish: "finish"}
    marks = {value: name for value, name in marks.items() if value.relation == "="}
    for name in ("Ac1", "Ac3", "Ms", "Ms_secondary", "Ms_RA"):
        if value := analysis[name]:
            marks[value] = name
    labelled = set()
    for value, name in marks.items():
        if value.number in labelled:
            continue
        labelled.add(value.number)
        colour = _HEATING if name.startswith("Ac") else _COOLING
        axes.axvline(value.number, color=colour, lw=0.7, ls=":")
        height, anchor = (0.01, "bottom") if name.startswith("Ac") else (0.99, "top")
        axes.text(
            value.number,
            height,
            f"{name} {_with_uncertainty(value)} °C",
            transform=axes.get_xaxis_transform(),
            rotation=90,
            ha="right",
            va=anchor,
            fontsize=9,
        )
    handles, labels = axes.get_legend_handles_labels()
    legend = dict(zip(labels, handles, strict=True))
    axes.legend(
        legend.values(),
        legend.keys(),
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=4,
        frameon=False,
    )


def _draw_programme(axes: "Axes", analysis: Analysis) -> None:
    _draw_parts(axes, analysis, analysis.run.clock, analysis.run.temperature)
    units = {"T_iso": "°C", "hold_s": "s", "cooling_rate": "K/s"}
    facts = [f"{name} {analysis[name]} {unit}" for name, unit in units.items() if analysis[name]]
    axes.set(xlabel="Time, s" if analysis.run.timed else "Row", ylabel="Temperature, °C")
    axes.set_title(", ".join(facts), fontsize=9)


def _draw_hold(axes: "Axes", analysis: Analysis, kinetics: Kinetics) -> None:
    start, end = kinetics.levels
    scale, ylabel = _PERCENT, "Change in length, %"
    if not _has_temperatures(analysis):
        scale, ylabel = 1 / FULL_TRANSFORMATION, "Fraction"
    hold = analysis.programme.holds[-1]
    measured = analysis.run.strain[hold.rows]
    step = len(measured) // _MOST_POINTS + 1
    time = analysis.run.clock[hold.rows] - hold.began
    axes.plot(time[::step], scale * (measured[::step] - start), color="0.7", label="measured")
    axes.plot(kinetics.time, scale * (kinetics.strain - start), color=_HOLD, label="read")
    for share in (0, 0.9, 1):
        axes.axhline(scale * share * (end - start), color=_LINES, lw=0.8, ls="--")
    if t90 := analysis["t90"]:
        axes.axvline(t90.number, color=_HOLD, lw=0.7, ls=":")
        axes.set_title(f"t90 {_with_uncertainty(t90)} s", fontsize=9)
    axes.set(
        xlabel="Time in the hold, s" if analysis.run.timed else "Row of the hold",
        ylabel=ylabel,
    )
    axes.legend(loc="center right", frameon=False, fontsize=9)


def _with_uncertainty(value: Value) -> str:
    return f"{value} ± {value.uncertainty:g}" if value.uncertainty else str(value)
