"""Where alloys pass, in planes through one alloy: slices of the space, and its process window."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from planner._util.tables import Record
from planner.analysis.slices import Slice
from planner.analysis.window import ProcessWindow
from planner.problem.study import Study
from planner.region.assessment import VERDICTS
from planner.report import words
from planner.report.plots import canvas
from planner.spec.rows import Array

_GRADES = ListedColormap(["white", *(canvas.VERDICT_COLOURS[verdict] for verdict in VERDICTS)])
"""For the grades from -1, which lies outside the space."""
_SHORTEST = {"marker": ".", "ms": 3, "ls": "", "color": canvas.INK}


def slices_figure(
    study: Study, planes: Sequence[Slice], alloy: Record, objective: str = "", narrow: bool = False
) -> Figure:
    """A panel per plane, with the ``alloy`` that it runs through and the objective's contours."""
    board, name = canvas.Board(narrow), words.owner(alloy)
    for axes, plane in zip(board.panels(len(planes), 3, 2.6), planes, strict=True):
        _draw_plane(board, axes, study, plane)
        if len(np.unique(plane.objective[np.isfinite(plane.objective)])) > 1:
            _draw_contours(axes, study, plane)
            board.key(f"predicted {words.titled(objective, study)}", color=canvas.INK, lw=0.6)
        board.plot(axes, name, *_places(study, plane, [alloy]), **canvas.MARKS["this"])
    return board.finish()


def draw_window(
    board: canvas.Board, study: Study, window: ProcessWindow, planned: Sequence[Record]
) -> None:
    """The verdict on all constraints together, with the melt's specimens and the figures."""
    plane, axes = window.plane, board.strip(0.25, 1.7 if window.time else 0.2)
    canvas.title(axes, "All constraints together")
    axes.set_yticks([])
    _draw_plane(board, axes, study, plane)
    if window.shortest:
        places, times = zip(*(row.values() for row in window.shortest), strict=True)
        board.plot(axes, "shortest safe hold", places, times, **_SHORTEST)
    specimens = [*window.specimens, *(row | {"standing": "planned"} for row in planned)]
    for standing, style in canvas.MARKS.items():
        if rows := [row for row in specimens if row["standing"] == standing]:
            board.plot(axes, standing, *_places(study, plane, rows), **style)
    board.note(words.window(window, study))


def _draw_contours(axes: Axes, study: Study, plane: Slice) -> None:
    places, values = [], np.where(plane.grade < 0, np.nan, plane.objective)
    for axis, (name, along) in enumerate(plane.axes.items()):
        if study.space.choices(name):
            along, values = canvas.bands(along, 0.48), canvas.banded(values, axis)
        places.append(along)
    lines = axes.contour(*places, values.T, 5, colors=canvas.INK, linewidths=0.6)
    for label in axes.clabel(lines, fontsize=7, fmt="%g"):
        label.set_clip_on(False)  # At the edge, 155 would read as 15.


def _draw_plane(board: canvas.Board, axes: Axes, study: Study, plane: Slice) -> None:
    """Colours a plane of one or two inputs by its verdicts, and names its axes."""
    if study.conditions:
        x, y = [*plane.axes.values(), np.array([0.0, 1.0])][:2]
        grade = np.broadcast_to(plane.grade.T, (len(y), len(x)))
        axes.pcolormesh(x, y, grade, cmap=_GRADES, vmin=-1.5, vmax=3.5, rasterized=True)
        for verdict, colour in canvas.VERDICT_COLOURS.items():
            board.key(verdict, facecolor=colour)
    for which, (name, values) in zip("xy", plane.axes.items(), strict=False):
        canvas.input_axis(axes, which, study, name, values)


def _places(study: Study, plane: Slice, specimens: Sequence[Record]) -> list[Array]:
    """The x and y of specimens on a plane. One that states no value of y sits at the top."""
    rows = study.space.rows([words.stated(row, plane.axes) for row in specimens])
    rows = rows.filled({name: values[-1] for name, values in plane.axes.items()})
    return [*rows.matrix(plane.axes).T, np.full(len(specimens), 0.5)][:2]
