"""What a good alloy must meet."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from planner.spec.rows import Array


@dataclass(frozen=True)
class Inequality:
    """``Inequality("Bs", ">", "T_iso")``. A name on the right is a setting or a variable.

    On a yes/no quantity: ``Inequality("cracked", "=", "no")``.
    """

    quantity: str
    relation: Literal["<", ">", "="]
    limit: float | str
    at: Mapping[str, float | str] = field(default_factory=dict)
    """Inputs at which the quantity is read, such as a service temperature; else the row's own."""


@dataclass(frozen=True)
class Setting:
    """A number that ``campaign.toml`` can change."""

    default: float | None
    """None for a setting that is absent unless the lab gives it."""
    comment: str
    plausible: tuple[float, float] = (-math.inf, math.inf)


@dataclass(frozen=True)
class Interval:
    """Calibrated predictions in the quantity's own unit. For yes or no, the chance of a yes."""

    centre: Array
    low: Array
    high: Array


Advice = Callable[[Mapping[str, Interval], Mapping[str, float]], Array]


@dataclass(frozen=True)
class Constraint:
    """A requirement on a specimen. It holds where all its inequalities do."""

    name: str
    description: str
    inequalities: Sequence[Inequality]
    settings: Mapping[str, Setting] = field(default_factory=dict)
    advice: Mapping[str, Advice] = field(default_factory=dict)
    """Extra columns for proposals, from the quantities' intervals and the settings.

    Advice that is named like an optional input plans that input, wherever a row states none. The
    settings include ``margin_Q`` for each quantity Q that the constraint limits.
    """
    joins: tuple[str, ...] = ()
    """Templates of other plugins whose new campaigns get this constraint too."""
    derive: Callable[[Mapping[str, float]], Mapping[str, float]] | None = None
    """Works out settings from those that the lab gave, such as a quench rate from a section."""
    templates: tuple[str, ...] = ()
    """The templates in which it makes sense; all, if none is named."""
    units: Mapping[str, str] = field(default_factory=dict)
    """The units of the advice columns."""
    replaces: tuple[str, ...] = ()
    """Constraints that a new campaign leaves out when it gets this one."""
