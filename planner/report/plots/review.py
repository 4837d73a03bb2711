"""How the campaign has gone: its best so far, its forecasts, and its design space."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from planner._util.tables import Record
from planner.problem.study import Study
from planner.region.best import Ranking
from planner.report import words
from planner.report.plots import canvas
from planner.workflow.weeks import local, week_of

_KINDS = {True: ("inside its interval", canvas.COLOURS[0]), False: ("outside", canvas.RED)}
_MOST_FORECASTS = 200


def best_figure(study: Study, ranking: Ranking, narrow: bool = False) -> Figure:
    """The first objective over time with its best so far, and then against each other objective."""
    board, (first, *others) = canvas.Board(narrow), ranking.names
    panels = board.panels(len(ranking.names), min(len(ranking.names), 2), 2.6)
    for axes, across in zip(panels, ["turn", *others], strict=True):
        for standing in ("missed", "in doubt", "worked"):
            if rows := [row for row in ranking.specimens if row["standing"] == standing]:
                board.plot(axes, standing, *_columns(rows, across, first), **canvas.MARKS[standing])
        if across == "turn":
            leaders, label = ranking.improvements, "best so far"
            ended = [row | {"turn": len(ranking.specimens)} for row in leaders[-1:]]
            style: dict[str, Any] = {"color": canvas.COLOURS[1], "drawstyle": "steps-post"}
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        else:
            leaders, label, ended = ranking.pareto, "unbeaten", []
            style = {"color": canvas.COLOURS[1], "marker": "o", "mfc": "none", "ms": 11, "ls": ""}
        board.plot(axes, label, *_columns(leaders + ended, across, first), zorder=1, **style)
        for row in leaders[:1] + leaders[1:][-1:]:
            name, place = words.owner(row), (row[across], row[first])
            axes.annotate(name, place, (5, 5), textcoords="offset points", size=8, parse_math=False)
        if first in ranking.targets:
            axes.axhline(ranking.targets[first], ls="--", lw=1.1, color=canvas.RED)
        axes.margins(0.08, 0.12)
        axes.set_xlabel("specimens tested" if across == "turn" else words.titled(across, study))
        canvas.title(axes, words.titled(first, study))
    return board.finish()


def _columns(rows: Sequence[Record], *names: str) -> list[list[float]]:
    return [[row[name] for row in rows] for name in names]


def forecasts_figure(study: Study, results: Sequence[Record], narrow: bool = False) -> Figure:
    """Each quantity's newest results against their frozen intervals, which all must have."""
    board = canvas.Board(narrow)
    names = list(dict.fromkeys(result["quantity"] for result in results))
    panels = board.panels(len(names), columns=4 if len(names) > 3 else 3, height=2.3)
    for name, axes in zip(names, panels, strict=True):
        own = [result for result in results if result["quantity"] == name][-_MOST_FORECASTS:]
        shown = _draw_forecasts(axes, study, own)
        ends = min(shown), max(shown)
        board.plot(axes, "predicted = measured", ends, ends, color=canvas.GREY, lw=1, zorder=1)
        axes.set_xlabel("measured")
        canvas.title(axes, f"≈ {words.titled(name, study)}")
        for which in "xy":
            canvas.scale(axes, which, study.quantities[name], shown)
    for label, colour in _KINDS.values():
        board.key(label, marker="o", ms=5, ls="", color=colour)
    return board.finish()


def _draw_forecasts(axes: Axes, study: Study, results: Sequence[Record]) -> list[float]:
    """Draws each interval upright at its measured value, and returns all the values drawn."""
    readings = [words.reading(result, study) for result in results]
    relations, measured = map(np.array, zip(*readings, strict=True))
    centre, low, high = np.array([[r["predicted"], r["low"], r["high"]] for r in results]).T
    inside = np.array([result["outcome"] == "inside" for result in results])
    for is_inside, (_, colour) in _KINDS.items():
        chosen = inside == is_inside
        # One line with gaps is drawn many times faster than a line for each interval.
        ends = np.array([low, high, np.full_like(low, np.nan)])[:, chosen]
        axes.plot(measured[chosen].repeat(3), ends.T.ravel(), color=colour, lw=1, alpha=0.45)
        for relation, marker in zip("=<>", "o<>", strict=True):
            if (these := chosen & (relations == relation)).any():
                axes.plot(measured[these], centre[these], marker, ms=5, color=colour)
    return [*measured, *low, *high]


def progress_figure(calibrations: Sequence[Record], narrow: bool = False) -> Figure:
    """The shares that are accepted, likely and possible, and the undecided share between."""
    shown, board = by_week(calibrations), canvas.Board(narrow)
    (axes,) = board.panels(1, columns=1, height=2.6)
    x = np.arange(len(shown))
    share = {name: [100 * row[name] for row in shown] for name in ("low", "mid", "high")}
    undecided = canvas.VERDICT_COLOURS["possible"]
    axes.fill_between(x, share["low"], share["high"], color=undecided, alpha=0.35)
    board.key("undecided", facecolor=undecided, alpha=0.35)
    for name, label, colour in (
        ("high", "possible or better", "#c99a1e"),
        ("mid", "likely or better", "#4aa87d"),
        ("low", "accepted", "#135c43"),
    ):
        board.plot(axes, label, x, share[name], marker="o", ms=4, color=colour, clip_on=False)
    ticks = x[:: -(len(x) // (4 if narrow else 9) + 1)]
    labels = [
        f"{local(shown[i]['created']):%d %b %y}\n{words.count(shown[i]['melts'], 'melt')}"
        for i in ticks
    ]
    axes.set_xticks(ticks, labels)
    axes.margins(x=0.08)
    axes.set_ylim(0, None)
    canvas.title(axes, "Share of the space, %")
    return board.finish()


def by_week(calibrations: Sequence[Record]) -> list[Record]:
    """The first calibration and each week's last. Within its first week, a campaign shows all."""
    weeks = [list(week) for _, week in groupby(calibrations, lambda c: week_of(c["created"]))]
    if len(weeks) == 1:
        return weeks[0]
    return weeks[0][:1] * (len(weeks[0]) > 1) + [week[-1] for week in weeks]
