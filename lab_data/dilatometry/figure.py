"""Draws a run with every line and reading, for a person to check."""

from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np

from lab_data.dilatometry.analysis import Analysis
from lab_data.dilatometry.cleaning import FULL_TRANSFORMATION
from lab_data.dilatometry.curve import Array
from lab_data.dilatometry.hold import Kinetics
from lab_data.records import Value

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLOURS = {"heating": "#c2571a", "cooling": "#1f6fb2", "hold": "#2a8a57"}


def plot(analysis: Analysis) -> "Figure":
    """Length against temperature, beside the programme and the hold."""
    from matplotlib.figure import Figure

    figure, run = Figure(figsize=(12, 7), layout="constrained"), analysis.run
    fractions = bool(np.isnan(run.temperature[0]))
    axes = figure.subplot_mosaic("C" if fractions else "AAB;AAC" if analysis.kinetics else "AAB")
    if not fractions:
        _draw_curve(axes["A"], analysis)
        _draw_parts(axes["B"], analysis, run.clock, run.temperature)
        units = {"T_iso": "°C", "hold_s": "s", "cooling_rate": "K/s"}
        facts = [f"{name} {analysis[name]} {units[name]}" for name in units if analysis[name]]
        axes["B"].set(xlabel="Time, s" if run.timed else "Row", ylabel="Temperature, °C")
        axes["B"].set_title(", ".join(facts), fontsize=9)
    if analysis.kinetics:
        _draw_hold(axes["C"], analysis, analysis.kinetics, fractions)
    for panel in axes.values():
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.2)
    figure.suptitle(f"{analysis.file}: {analysis.kind}, {analysis.method} method", parse_math=False)
    figure.supxlabel(fill(" ".join(analysis.notes), 170), fontsize=9, parse_math=False)
    return figure


def _draw_parts(axes: "Axes", analysis: Analysis, x: Array, y: Array) -> None:
    cycle = analysis.programme
    parts = [("_all", slice(None)), ("heating", cycle.heating), ("cooling", cycle.cooling)]
    parts += [*(("hold", hold.rows) for hold in cycle.holds), ("cooling", cycle.final_cooling)]
    for label, rows in parts:
        if len(x[rows]) > 2:
            style = ".-" if len(x[rows]) < 60 else "-"
            axes.plot(x[rows], y[rows], style, color=_COLOURS.get(label, "0.7"), label=label)


def _draw_curve(axes: "Axes", analysis: Analysis) -> None:
    _draw_parts(axes, analysis, analysis.run.temperature, 100 * analysis.run.strain)
    axes.margins(y=0.08)
    axes.set(xlabel="Temperature, °C", ylabel="Change in length, %", ylim=axes.get_ylim())
    for temperatures, strains in analysis.constructions:
        axes.plot(temperatures, 100 * strains, "k--", lw=0.8, label="construction")
    marks: list[tuple[str, Value | None]] = []
    for each in analysis.transformations:
        ends = [(f"fraction {each.fraction}, start", each.start), ("finish", each.finish)]
        marks += [(name, value) for name, value in ends if value.relation == "="]
    marks += [(name, analysis[name]) for name in ("Ac1", "Ac3", "Ms", "Ms_secondary", "Ms_RA")]
    # Of two marks at one temperature, the reading's name is shown.
    for celsius, label in {v.number: _label(name, v, "°C") for name, v in marks if v}.items():
        heated = label.startswith("Ac")
        axes.axvline(celsius, color=_COLOURS["heating" if heated else "cooling"], lw=0.7, ls=":")
        height, anchor = (0.01, "bottom") if heated else (0.99, "top")
        text = axes.text(celsius, height, label, rotation=90, ha="right", va=anchor, fontsize=9)
        text.set_transform(axes.get_xaxis_transform())
    legend = {line.get_label(): line for line in axes.get_legend_handles_labels()[0]}
    axes.legend(handles=legend.values(), loc=(0.2, 1.0), ncols=4, frameon=False)


def _draw_hold(axes: "Axes", analysis: Analysis, kinetics: Kinetics, fractions: bool) -> None:
    run, hold, (start, end) = analysis.run, analysis.programme.holds[-1], kinetics.levels
    scale = 1 / FULL_TRANSFORMATION if fractions else 100
    time, measured = run.clock[hold.rows] - hold.began, run.strain[hold.rows]
    axes.plot(time, scale * (measured - start), color="0.7", label="measured")
    read = scale * (kinetics.rise.strain - start)
    axes.plot(kinetics.rise.time, read, color=_COLOURS["hold"], label="read")
    for share in (0, 0.9, 1):
        axes.axhline(scale * share * (end - start), color="k", lw=0.8, ls="--")
    if t90 := analysis["t90"]:
        axes.axvline(t90.number, color=_COLOURS["hold"], lw=0.7, ls=":")
        axes.set_title(_label("t90", t90, "s"), fontsize=9)
    axes.set_xlabel("Time in the hold, s" if run.timed else "Row of the hold")
    axes.set_ylabel("Fraction" if fractions else "Change in length, %")
    axes.legend(loc="center right", frameon=False, fontsize=9)


def _label(name: str, value: Value, unit: str) -> str:
    return f"{name} {value}{f' ± {value.uncertainty:g}' if value.uncertainty else ''} {unit}"
