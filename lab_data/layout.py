"""The columns that one campaign's sheets may have."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from lab_data.records import Row, Value

Level = Literal["melt", "specimen"]


@dataclass(frozen=True)
class Column:
    """A column that a sheet may have, other than an element."""

    name: str
    unit: str
    plausible: tuple[float, float]
    per: Level = "specimen"
    aliases: tuple[str, ...] = ()
    yes_no: bool = False
    """Whether its cells say yes or no, which are stored as 1 and 0."""
    absent: float | None = None
    """The number that a cell ``none`` stands for, as for a phase that does not form."""
    choices: tuple[str, ...] = ()
    """The names that its cells may have, if it is a choice and not a number."""
    is_share: bool = False
    """Whether it is a part of the specimen, in %. The shares of one specimen add up to 100."""

    def word(self, value: Value) -> str:
        """How a sheet writes the value, if not as a number."""
        if self.yes_no:
            return "yes" if value.number else "no"
        return "none" if (value.relation, value.number) == ("=", self.absent) else ""

    def admits(self, number: float) -> bool:
        """Whether the number is plausible."""
        return math.isfinite(number) and self.plausible[0] <= number <= self.plausible[1]


@dataclass(frozen=True)
class Layout:
    """What one campaign's sheets look like."""

    elements: tuple[str, ...]
    """Those that the campaign varies. Any other chemical element is kept as an extra."""
    process: tuple[Column, ...]
    """Every specimen must state these, such as ``T_iso``."""
    quantities: tuple[Column, ...]
    optional: tuple[Column, ...] = ()
    """Inputs that may be left out, such as a grain size."""
    advice: tuple[str, ...] = ()
    """Columns of a proposal that are never read back, besides ``predicted_*``."""
    computed: tuple[str, ...] = ()
    """What the campaign works out itself, such as a formula."""
    headings: Mapping[str, str] = field(default_factory=dict)
    """A lab's own headings, each with the heading that it stands for, such as ``t90 [min]``."""
    balance: str = "Fe"
    """The base metal, which makes up the rest of every alloy."""
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The campaign's range of each of its elements, in wt.%."""
    usual_most: Mapping[str, float] = field(default_factory=dict)
    """The elements that the template's kind of alloy may hold, each with its highest usual wt.%.

    Empty for a template that knows nothing of its alloys.
    """
    always_present: tuple[str, ...] = ()
    """The elements that every alloy of the template's kind holds, such as carbon in a steel."""
    check_alloy: Callable[[Mapping[str, float]], str | None] | None = None
    """Why a composition is not of the template's kind, or None if it is."""
    advise: "Callable[[Layout, Sequence[Row], Sequence[str]], Sequence[list[str]]] | None" = None
    """From a table's rows and its unknown headings: why it is refused, and how to declare them."""

    @cached_property
    def inputs(self) -> dict[str, Column]:
        """The required and the optional process variables, by name."""
        return {column.name: column for column in (*self.process, *self.optional)}

    @cached_property
    def fixed(self) -> dict[str, float]:
        """The content of each element whose range is one value. A sheet need not state these."""
        return {name: low for name, (low, high) in self.ranges.items() if low == high}

    def missing(self, process: Mapping[str, object]) -> list[str]:
        """The variables that every specimen must state, and that this treatment lacks."""
        return [c.name for c in self.process if c.name not in process and c.per != "melt"]

    def word(self, quantity: str, value: Value) -> str:
        return next((c.word(value) for c in self.quantities if c.name == quantity), "")

    @cached_property
    def per_melt(self) -> frozenset[str]:
        """The names of the columns that have one value for a whole melt."""
        columns = (*self.inputs.values(), *self.quantities)
        return frozenset(column.name for column in columns if column.per == "melt")
