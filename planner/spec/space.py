"""Where the planner may look."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from lab_data.errors import Refusal
from planner.spec.quantity import Variable
from planner.spec.rows import Array, Rows
from planner.spec.template import Range

_SLACK = 1e-9


@dataclass(frozen=True)
class Space:
    """A box of elements and process variables, cut by a limit on the sum of the elements."""

    elements: Mapping[str, Range]
    process: Mapping[str, Range]
    variables: Mapping[str, Variable]
    """The process variables, and the optional inputs that stay at their defaults."""
    sum_limit: float
    unplanned: Mapping[str, Variable] = field(default_factory=dict)
    """Inputs of quantities that others only build on. Results may have them; proposals do not."""
    derived: Mapping[str, Variable] = field(default_factory=dict)
    """Variables that no row states, because they follow from process variables by a rule."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "elements", {n: _settled(s) for n, s in self.elements.items()})
        for name, span in self.ranges.items():
            first, last = _on_steps(span)
            if first > last:
                raise Refusal(
                    f"{name} has no multiple of its step {span.step:g} from {span.low:g} to "
                    f"{span.high:g}. Widen the range or make the step smaller."
                )
        least = sum(_on_steps(span)[0] for span in self.elements.values())
        if least > self.sum_limit + _SLACK:
            raise Refusal(
                f"The elements' lower bounds sum to {least:g}, above sum_limit = "
                f"{self.sum_limit:g}. Lower them or raise the limit."
            )

    @property
    def ranges(self) -> dict[str, Range]:
        return {**self.elements, **self.process}

    @property
    def of_melt(self) -> list[str]:
        """The inputs that all specimens of a melt share."""
        return [*self.elements, *(n for n in self.process if self.variables[n].per == "melt")]

    @property
    def of_specimen(self) -> list[str]:
        return [name for name in self.process if self.variables[name].per == "specimen"]

    @property
    def middle(self) -> dict[str, float]:
        """A stand-in for each process variable, where a melt was measured without one."""
        planned = {name: float(self.from_unit(name, np.array(0.5))) for name in self.process}
        return planned | {name: sum(v.plausible) / 2 for name, v in self.unplanned.items()}

    @property
    def free(self) -> list[str]:
        """The inputs that the planner may vary."""
        return [name for name, span in self.ranges.items() if span.low < span.high]

    @cached_property
    def all_variables(self) -> dict[str, Variable]:
        return {**self.unplanned, **self.derived, **self.variables}

    def variable(self, name: str) -> Variable | None:
        """The variable of that name; None for an element, or for a name that is no input here."""
        return self.all_variables.get(name)

    def is_log(self, name: str) -> bool:
        return bool((variable := self.variable(name)) and variable.log)

    def choices(self, name: str) -> tuple[str, ...]:
        """The names that an input chooses among; none if it is a number."""
        return variable.choices if (variable := self.variable(name)) else ()

    def span(self, name: str) -> list[float | str]:
        """An input's range for output: its two ends, or all the names that may be chosen."""
        span, choices = self.ranges[name], self.choices(name)
        return [choices[int(index)] for index in span.only] if choices else [span.low, span.high]

    def numbers(self, record: Mapping[str, float | str]) -> dict[str, float]:
        """Stated inputs with each choice as its index.

        A name of a variable that has left the campaign is left out, since nothing reads it.
        """
        numbers = {}
        for name, value in record.items():
            if variable := self.variable(name):
                numbers[name] = variable.number(value)
            elif not isinstance(value, str):
                numbers[name] = value
        return numbers

    def values(self, record: Mapping[str, Any]) -> dict[str, Any]:
        """The reverse of ``numbers``: the record with each choice by its name."""
        return {
            name: variable.value(number) if (variable := self.variable(name)) else number
            for name, number in record.items()
        }

    def rows(self, records: Sequence[Mapping[str, float | str]]) -> Rows:
        """One row for each record of stated inputs."""
        return Rows.from_records([self.numbers(record) for record in records])

    def named(self, columns: Mapping[str, Array]) -> dict[str, Array]:
        """Columns for output, with each choice by its name."""
        return {
            name: np.array([self.all_variables[name].value(n) for n in column], dtype=object)
            if self.choices(name)
            else column
            for name, column in columns.items()
        }

    def sample(self, count: int, seed: int | np.random.Generator = 0) -> Rows:
        """Uniform points, not rounded to the steps."""
        return self.at(self.uniform(count, seed))

    def uniform(self, count: int, seed: int | np.random.Generator = 0) -> Array:
        """Uniform positions under the sum limit, each from 0 to 1: shape (count, ranges)."""
        if not self.ranges:
            raise Refusal(
                "campaign.toml has no inputs yet. List what you vary under [elements] or [process]."
            )
        random = np.random.default_rng(seed)
        contents = self._compositions(count, random) if self.elements else ()
        elements = map(self.to_unit, self.elements, contents)
        return np.array([*elements, *(random.random(count) for _ in self.process)]).T

    def at(self, positions: Array) -> Rows:
        """The rows at positions (rows, ranges). An element below its ``least`` is absent."""
        return Rows(
            (name, _or_absent(self.from_unit(name, column), span))
            for (name, span), column in zip(self.ranges.items(), positions.T, strict=True)
        )

    def contains(self, positions: Array) -> Array:
        """Whether each of the positions (rows, ranges) is one that ``uniform`` may give."""
        total = np.sum(list(map(self.from_unit, self.elements, positions.T)), axis=0)
        in_box = ((positions >= 0) & (positions <= 1)).all(axis=1)
        return in_box & (total <= self.sum_limit + _SLACK)

    def _compositions(self, count: int, random: np.random.Generator) -> Array:
        """Rejection sampling from the box, or from the simplex under the limit if smaller."""
        low = np.array([[span.low] for span in self.elements.values()])
        widths = np.array([[span.high - span.low] for span in self.elements.values()])
        room = max(self.sum_limit - low.sum(), 0.0)
        widths = np.minimum(widths, room)
        free = widths[:, 0] > 0
        dimensions = int(free.sum())
        use_simplex = room**dimensions / math.factorial(dimensions) < widths[free].prod()
        kept: list[Array] = [np.empty((len(low), 0))]
        while (missing := count - sum(part.shape[1] for part in kept)) > 0:
            added = random.random((len(low), max(2 * missing, 1024))) * widths
            if use_simplex:
                added[free] = room * random.dirichlet(np.ones(dimensions + 1), added.shape[1]).T[1:]
            inside = (added <= widths).all(axis=0) & (added.sum(axis=0) <= room)
            kept.append(added.compress(inside, axis=1)[:, :missing])
        return low + np.concatenate(kept, axis=1)

    def with_defaults(self, rows: Rows) -> Rows:
        """Fills in the optional inputs that are absent or NaN, and works out the derived ones."""
        defaults = {n: v.default for n, v in self.variables.items() if v.default is not None}
        return self.with_derived(rows.filled(defaults))

    def with_derived(self, rows: Rows) -> Rows:
        """Works out the derived inputs. A stored result that states only these keeps them."""
        for name, variable in self.derived.items():
            assert variable.rule
            stated = rows.assumed(variable.follows[0]) & ~rows.gaps(name)
            by_rule = variable.rule(rows.filled(self.middle))
            rows = rows.having({name: np.where(stated, rows.get(name, 0), by_rule)})
        return rows

    def from_unit(self, name: str, unit: Array) -> Array:
        """The values of an input at positions from 0 to 1 along its range."""
        span = self.ranges[name]
        if span.only:
            return np.take(span.only, (unit * len(span.only)).astype(int), mode="clip")
        if self.is_log(name):
            return span.low * (span.high / span.low) ** unit
        return span.low + unit * (span.high - span.low)

    def to_unit(self, name: str, values: Array) -> Array:
        span = self.ranges[name]
        if span.low == span.high:
            return np.zeros_like(values)
        if count := len(span.only):
            return np.interp(values, span.only, (np.arange(count) + 0.5) / count)
        if self.is_log(name):
            return np.log(values / span.low) / np.log(span.high / span.low)
        return (values - span.low) / (span.high - span.low)

    def positions(self, rows: Rows) -> Array:
        """Compositions scaled to their ranges, shape (rows, elements): how alike melts are."""
        scaled = {name: self.to_unit(name, rows[name]) for name in self.elements}
        return rows.having(scaled).matrix(self.elements)

    def holds_melt(self, rows: Rows) -> Array:
        """Whether each row's melt lies within the bounds and the sum limit."""
        inside = rows.matrix(self.elements).sum(axis=1) <= self.sum_limit + _SLACK
        for name in self.of_melt:
            inside &= (self.ranges[name].low <= rows[name]) & (rows[name] <= self.ranges[name].high)
            if only := self.ranges[name].only:
                inside &= np.isin(rows[name], only)
        return inside

    def exceeded(self, compositions: Iterable[Mapping[str, float]]) -> list[str]:
        """The elements whose range any of these compositions leaves."""
        rows = Rows.from_records(list(compositions))
        return [
            name
            for name, span in self.elements.items()
            if ((rows[name] < span.low) | (rows[name] > span.high)).any()
        ]

    def grid(self, name: str, points: int) -> Array:
        """Up to ``points`` values that can be set, evenly along an input's range."""
        return np.unique(_round(self.from_unit(name, np.linspace(0, 1, points)), self.ranges[name]))

    def snap(self, rows: Rows) -> Rows:
        """The nearest rows that can be weighed and set, within the bounds and the sum limit."""
        snapped = rows.having(
            {name: _round(rows[name], span) for name, span in self.ranges.items()}
        )
        over = sum(snapped[name] for name in self.elements) > self.sum_limit - _SLACK
        if np.any(over):
            low = {name: _on_steps(span)[0] for name, span in self.elements.items()}
            added = {name: snapped[name] - low[name] for name in low}
            # Stop short of the limit, so that the sum passes in any order of addition.
            room = max(self.sum_limit - sum(low.values()) - 1e-6, 0.0)
            shrink = room / np.maximum(sum(added.values()), _SLACK)
            for name, span in self.elements.items():
                lowered = low[name] + np.floor(added[name] * shrink / span.step) * span.step
                snapped[name] = np.where(over, _or_absent(lowered.round(10), span), snapped[name])
        return snapped

    def narrowed(self, bounds: Mapping[str, tuple[float, float]]) -> "Space":
        """This space with some inputs kept to a part (low, high) of their range."""
        ranges = self.ranges
        for name, (low, high) in bounds.items():
            ranges[name] = replace(ranges[name], low=low, high=high)
        elements = {name: ranges.pop(name) for name in self.elements}
        return replace(self, elements=elements, process=ranges)


def _on_steps(span: Range) -> tuple[float, float]:
    """The first and last multiple of the step within a range. A fixed input stays as it is."""
    if span.low == span.high or span.only:
        return span.low, span.high
    first = math.ceil(span.low / span.step - _SLACK) * span.step
    last = math.floor(span.high / span.step + _SLACK) * span.step
    return round(first, 10), round(last, 10)


def _round(values: Array, span: Range) -> Array:
    if span.only:
        only = np.array(span.only)
        return only[np.searchsorted((only[1:] + only[:-1]) / 2, values)]
    step: Array | float = span.step
    if span.digits:
        step = 10.0 ** (np.floor(np.log10(np.maximum(values, span.low))) + 1 - span.digits)
    rounded = np.clip((np.round(values / step) * step).round(10), *_on_steps(span))
    if not span.least:
        return rounded
    least = _on_steps(replace(span, low=span.least))[0]
    return np.where((values < least / 2) | (least > span.high), 0.0, np.maximum(rounded, least))


def _or_absent(values: Array, span: Range) -> Array:
    return np.where(values < span.least, 0.0, values) if span.least else values


def _settled(span: Range) -> Range:
    """An element that cannot be absent starts at its ``least``, unless it is kept below that."""
    if span.low <= 0:
        return span
    return replace(
        span, low=max(span.low, span.least) if span.least <= span.high else span.low, least=0.0
    )
