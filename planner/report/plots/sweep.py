"""One alloy's predictions along one input, under its process window."""

from collections.abc import Collection, Iterator, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lab_data.elements import ELEMENTS
from lab_data.errors import Refusal
from planner._util.formatting import cell
from planner._util.tables import Record
from planner.analysis.window import ProcessWindow
from planner.problem.study import Study
from planner.report import words
from planner.report.plots import canvas
from planner.report.plots.regions import draw_window
from planner.spec.rows import Array, Rows

_PANEL_HEIGHT, _ONE_ROW = 2.3, 4
_LINE, _BAR = 0.15, 0.11
_MARKERS = {"=": "o", "<": "v", ">": "^"}
"""A bound points to where the value lies."""


def sweep_figure(
    study: Study,
    rows: Sequence[Record],
    along: str,
    results: Sequence[Record] = (),
    window: ProcessWindow | None = None,
    planned: Sequence[Record] = (),
    narrow: bool = False,
) -> Figure:
    """The verdicts, above a panel per quantity with its band and limits.

    ``rows`` are from ``Campaign.sweep``. ``results`` are from ``Campaign.results``: those of this
    very alloy become points. ``window`` is from ``Campaign.window``, and is drawn on top if that
    input is one of its axes, with the ``planned`` specimens. A ``narrow`` figure suits a phone.
    """
    if len(rows) < 2:
        raise Refusal(f"{along} is fixed in this campaign. Give a span, or sweep another input.")
    board = canvas.Board(narrow)
    sweep = _Sweep(study, rows, along, results, board)
    if along in study.judged_at:
        # A green bar along a test temperature would seem to promise the limit at every one.
        for name in study.constraints:
            board.note(f"{name} is {rows[0][name]}: {study.statement(name)}.")
    elif window and along in window.plane.axes:
        draw_window(board, study, window, planned)
        if window.time and along != window.time:
            holds = {row[window.time] for row in rows}
            hold = "as it would be planned" if len(holds) > 1 else cell(*holds)
            board.note(f"Below, {window.time} is {words.amount(hold, window.time, study)}.")
        sweep.draw_verdicts(jointly=along != window.along)
    elif study.constraints:
        sweep.draw_verdicts(jointly=True)
    names = [name for name in rows[0] if name in _bearing(study, along)]
    names = [name for name in names if np.isfinite(sweep.column(name)).any()] or names
    absent = [name for name in names if sweep.is_absent(name)]
    # The quantities that bound the swept input share a panel, in which its window shows.
    bounds = [name for name in names if name in _bounds(study, along) and name not in absent]
    groups = [bounds] * bool(bounds) + [[n] for n in names if n not in (*bounds, *absent)]
    columns = max(len(groups), 2) if len(groups) <= _ONE_ROW else 3
    for axes, group in zip(board.panels(len(groups), columns, _PANEL_HEIGHT), groups, strict=True):
        sweep.draw_quantities(axes, group)
    if tested := {name: rows[0][name] for name in study.judged_at if name != along}:
        board.note(f"The curves are those at {words.settings(tested, study)}.")
    if absent:
        board.note(f"None, all along: {', '.join(absent)}.")
    return board.finish()


def foremost(study: Study, along: str, *wanted: Collection[str]) -> list[str]:
    """Enough quantities for one row of panels: those that bound the input, then the ``wanted``."""
    bounds = _bounds(study, along)
    names = sorted(_bearing(study, along), key=lambda n: [n not in s for s in (bounds, *wanted)])
    return names[: _ONE_ROW + max(len(bounds) - 1, 0)]


def _bounds(study: Study, along: str) -> set[str]:
    """The quantities that an input must stay above or below, as a hold must stay above Ms."""
    return {condition.quantity for condition in study.conditions if condition.limit == along}


def _bearing(study: Study, along: str) -> list[str]:
    """The quantities that bound an input or move with it. If there are none, all are shown."""
    names = study.of_interest
    return [n for n in names if n in _bounds(study, along) or along in study.inputs(n)] or names


class _Sweep:
    """Draws the parts of ``sweep_figure``."""

    def __init__(
        self,
        study: Study,
        rows: Sequence[Record],
        along: str,
        results: Sequence[Record],
        board: canvas.Board,
    ) -> None:
        self.study, self.rows, self.along, self.board = study, rows, along, board
        self.results, self.inputs = results, self._inputs(rows)
        self.x = self.inputs[along]

    def _inputs(self, rows: Sequence[Record]) -> Rows:
        """The rows' elements and variables as numbers. What a row leaves out has its default."""
        space = self.study.space
        known = {*ELEMENTS, *space.variables}
        numbers = space.rows([words.stated(row, known & row.keys()) for row in rows])
        return numbers.filled({n: variable.default or 0 for n, variable in space.variables.items()})

    def column(self, name: str) -> Array:
        return np.array([row[name] for row in self.rows], dtype=float)

    def is_absent(self, name: str) -> bool:
        """Whether a transformation is neither predicted nor measured to happen anywhere."""
        values = {*self.column(f"{name}_high").tolist(), *(point[2] for point in self.points(name))}
        return values == {self.study.quantities[name].absent}

    def points(self, name: str) -> Iterator[tuple[float, str, float, bool]]:
        """This alloy's results of a quantity: where each lies, its relation and its value.

        The last part says whether its optional inputs, such as the hold's length, agree as well.
        """
        results = [result for result in self.results if result["quantity"] == name]
        theirs, inputs = self._inputs(results), self.study.inputs(name)

        def agree(names: set[str]) -> Array:
            names = names - {self.along}
            return np.isclose(theirs.matrix(names), self.inputs.matrix(names)[0]).all(axis=1)

        defining = {*theirs, *self.inputs} & ELEMENTS | inputs & self.study.space.process.keys()
        is_alike = agree(inputs & {*ELEMENTS, *self.study.space.variables})
        for at in np.flatnonzero(agree(defining)):
            yield theirs[self.along][at], *words.reading(results[at], self.study), is_alike[at]

    def draw_quantities(self, axes: Axes, names: Sequence[str]) -> None:
        """Fills one panel with these quantities and their limits."""
        quantity, shown = self.study.quantities[names[0]], []
        for name, colour in zip(names, cycle(canvas.COLOURS)):
            shown += self._draw_prediction(axes, name, colour, len(names) > 1)
            shown += self._draw_points(axes, name)
        limits = [limit for name in names for limit in self._draw_limits(axes, name)]
        # A time that runs off to years must not flatten the part that a lab can measure.
        top, every = 100 * max(limits, default=np.inf), [*shown, *limits]
        if shown and canvas.spans_decades(every, quantity) and min(shown) * 10 < top < max(shown):
            axes.set_ylim(min(every) / 2, top)
        canvas.scale(axes, "y", quantity, every)
        canvas.title(axes, " and ".join([*names[:-1], words.titled(names[-1], self.study)]))
        canvas.input_axis(axes, "x", self.study, self.along, self.x)

    def _draw_prediction(self, axes: Axes, name: str, colour: str, named: bool) -> list[float]:
        """Draws a quantity's curve and interval, and returns the values drawn."""
        x, board = self.x, self.board
        centre, low, high = (self.column(name + end) for end in ("", "_low", "_high"))
        if self.study.space.choices(self.along):
            x, (centre, low, high) = canvas.bands(x, 0.2), map(canvas.banded, (centre, low, high))
        board.plot(axes, "predicted", x, centre, color=colour, lw=1.8)
        if any(withheld := [words.is_withheld(row, name) for row in self.rows]):
            veil: dict[str, Any] = {"facecolor": "none", "edgecolor": canvas.GREY, "hatch": "///"}
            axes.fill_between(self.x, 0, 1, withheld, transform=axes.get_xaxis_transform(), **veil)
            board.key("withheld", **veil)
        if np.isfinite(high).any():
            axes.fill_between(x, low, high, color=colour, alpha=0.18, lw=0)
            board.key(f"{100 * self.study.coverage:g} % interval", facecolor=colour, alpha=0.18)
        elif not all(withheld):
            style: dict[str, Any] = {"transform": axes.transAxes, "color": canvas.RED, "size": 9}
            axes.text(0.03, 0.88, "too few results for an interval", **style)
        if named and np.isfinite(centre[0]):
            # The name goes at the end that is farther from the diagonal of the limit.
            end, side = (-1, "right") if centre[0] < x.mean() else (0, "left")
            axes.text(x[end], centre[end], f" {name} ", ha=side, va="bottom", color=colour)
        return [value for value in (*centre, *low, *high) if np.isfinite(value)]

    def _draw_points(self, axes: Axes, name: str) -> Iterator[float]:
        """Draws the results, and yields their values. One that holds all along is a dotted line."""
        has_place = self.along in self.study.inputs(name) or self.along in ELEMENTS
        for place, relation, value, is_alike in self.points(name):
            fill = canvas.INK if is_alike else "white"
            style: dict[str, Any] = {"marker": _MARKERS[relation], "ms": 5, "mfc": fill}
            x = [place] if has_place else self.x[[0, -1]]
            axes.plot(x, [value] * len(x), ":", lw=1, color=canvas.INK, clip_on=has_place, **style)
            label = "measured" if relation == "=" else "bound"
            self.board.key(label if is_alike else "other treatment", ls="", c=canvas.INK, **style)
            yield value

    def _draw_limits(self, axes: Axes, name: str) -> Iterator[float]:
        """Draws the limits that apply at the sweep's inputs, and yields the extremes of each."""
        for condition in () if self.study.quantities[name].yes_no else self.study.conditions:
            fixed = (self.inputs[n][0] == at for n, at in condition.at.items() if n != self.along)
            if condition.quantity == name and all(fixed):
                y = condition.threshold(self.inputs)
                if self.along in condition.at:
                    axes.plot(condition.at[self.along], y[0], "_", ms=16, mew=2, color=canvas.RED)
                else:
                    axes.plot(self.x, y, "--", lw=1.1, color=canvas.RED)
                self.board.key("limit", ls="--", lw=1.1, color=canvas.RED)
                yield from (y.min(), y.max())

    def draw_verdicts(self, jointly: bool) -> None:
        """Draws a bar for each constraint under its wording. The vertical axis counts inches."""
        study, board, x, fixed = self.study, self.board, self.x, words.shared(self.rows)
        room = 0.5 if study.space.choices(self.along) else 0.0
        edges = np.concatenate([x[:1] - room, (x[1:] + x[:-1]) / 2, x[-1:] + room])
        labels = {n: board.wrapped(f"{n}: {study.statement(n, fixed)}") for n in study.constraints}
        labels |= {"verdict": ["All constraints together"]} if jointly else {}
        bottoms = np.cumsum([0.03 + _LINE * len(lines) + _BAR for lines in labels.values()])
        axes = board.strip(0.05, bottoms[-1])
        for (name, lines), top in zip(labels.items(), bottoms - _BAR, strict=True):
            weight, text = "bold" if name == "verdict" else "normal", "\n".join(lines)
            axes.text(edges[0], top, text, size=9, va="bottom", weight=weight, parse_math=False)
            colours = np.array([canvas.VERDICT_COLOURS[row[name]] for row in self.rows])
            starts = np.flatnonzero(np.r_[True, colours[1:] != colours[:-1]])
            runs = np.column_stack([edges[starts], np.diff(edges[[*starts, -1]])])
            axes.broken_barh(runs.tolist(), (top, _BAR), facecolors=colours[starts], linewidths=0)
        for verdict, colour in canvas.VERDICT_COLOURS.items():
            board.key(verdict, facecolor=colour)
        axes.set(ylim=(bottoms[-1], 0), yticks=[], frame_on=False)
        canvas.input_axis(axes, "x", study, self.along, x)
