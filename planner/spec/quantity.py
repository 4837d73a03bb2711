"""Things that can be measured or set."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from lab_data.errors import Refusal
from lab_data.layout import Column, Level
from planner.spec.prior import Prior
from planner.spec.rows import Array, Formula, Rows


@dataclass(frozen=True)
class Scale:
    """A rising map from a quantity's values to the scale on which its errors are even and normal.

    Both directions also get the rows (with the quantity's needs), since the map may depend on them.
    """

    forward: Callable[[Array, Rows], Array]
    back: Callable[[Array, Rows], Array]
    is_log: bool = False


LINEAR = Scale(lambda value, _: value, lambda value, _: value)
LOG = Scale(
    lambda value, _: np.log10(value), lambda decades, _: 10.0 ** np.minimum(decades, 300), True
)
ANGULAR = Scale(
    lambda percent, _: np.arcsin(np.sqrt(np.clip(percent / 100, 0, 1))),
    lambda angle, _: 100 * np.sin(np.clip(angle, 0, np.pi / 2)) ** 2,
)
"""For a share in %: its scatter shrinks towards 0 and 100, and unlike a logit this allows both."""


@dataclass(frozen=True)
class Variable:
    """An input that is not an element, such as a hold temperature or a wall thickness."""

    name: str
    unit: str
    description: str
    plausible: tuple[float, float] = (-np.inf, np.inf)
    per: Level = "specimen"
    log: bool = False
    """Whether the space is uniform in the logarithm, and lengthscales are in decades."""
    default: float | None = None
    """Makes the input optional: the value that is assumed where a sheet gives none.

    A constraint's setting of the same name takes its place, and advice of that name plans it.
    """
    aliases: tuple[str, ...] = ()
    apart: float = 0.0
    """Specimens of one melt that differ by less than this are replicates."""
    usual: tuple[float, float] | None = None
    """Of an optional input: the span that labs use, and that a sweep covers."""
    choices: tuple[str, ...] = ()
    """Makes it a choice among names. In ``Rows``, and as the ``default``, a name is its index."""
    affects: tuple[str, ...] | None = None
    """The quantities that learn its effect from the lab's results, where it is under [process].

    With None, these are the lab's own properties and, if no formula reads the variable, all else
    that the lab measures. A specimen's variable never acts on a melt's quantity.
    """
    templates: tuple[str, ...] = ()
    """The templates in which it makes sense; all, if none is named. Others may reuse its name."""
    follows: tuple[str, ...] = ()
    """Variables that a campaign may put under [process] in place of this one."""
    rule: Formula | None = None
    """Works this variable out from those that it ``follows``, in such a campaign."""

    def number(self, value: float | str) -> float:
        """A stated value as ``Rows`` holds it. A choice, in any letter case, becomes its index."""
        names = [choice.casefold() for choice in self.choices]
        if not (names or isinstance(value, str)):
            return value
        if str(value).casefold() in names:
            return float(names.index(str(value).casefold()))
        wanted = f"one of {', '.join(self.choices)}" if names else "a number"
        raise Refusal(f"{self.name} is '{value}', but campaign.toml makes it {wanted}.")

    def value(self, number: float) -> float | str:
        """The reverse of ``number``."""
        return self.choices[round(number)] if self.choices and np.isfinite(number) else number


@dataclass(frozen=True)
class Need:
    """Another quantity to build on, optionally at other inputs than the row's own.

    A formula in ``at`` sees the needs that are listed before this one.
    """

    quantity: str
    at: Mapping[str, float | Formula] = field(default_factory=dict)
    above: str | None = None
    """An input that the need must exceed for this quantity to exist: ``Bs`` above ``T_iso``.

    The quantity is then predicted on that condition.
    """


@dataclass(frozen=True)
class Results:
    """What the lab found, one row per specimen. A melt's own quantities repeat down its rows.

    A value has ``low == high``, a bound has one infinite end, and both ends are infinite where
    nothing was measured. Any quantity's name may be asked for.
    """

    rows: Rows
    """The inputs, the number of each row's ``melt``, and the current prediction of each need.

    An optional input that a row does not state has its default, which ``Rows.assumed`` tells.
    """
    low: Mapping[str, Array]
    high: Mapping[str, Array]
    uncertainty: Mapping[str, Array] = field(default_factory=dict)
    """One standard deviation of each value as it was stored, or 0 if none was."""


Evidence = Callable[[Results], tuple[Array, Array] | tuple[Array, Array, Array]]
"""Gives (low, high) for each row, and optionally one standard deviation of either."""


@dataclass(frozen=True)
class Download:
    """One public file, pinned."""

    file: str
    """Where it goes within the data folder."""
    repository: str
    commit: str
    path: str
    sha256: str


@dataclass(frozen=True)
class Source:
    """Data behind a prior, and whom to credit."""

    name: str
    credit: str
    licence: str
    downloads: Sequence[Download] = ()


@dataclass(frozen=True)
class Quantity:
    """Something measurable. Learning, bounds, calibration, sheets and plots follow from this."""

    name: str
    unit: str
    description: str
    plausible: tuple[float, float]
    """A sheet's value outside this range is refused, and intervals that reach it are clipped."""
    prior: Prior | None = None
    """None for a quantity that is learned from the lab alone."""
    per: Level = "melt"
    inputs: tuple[str, ...] = ()
    """The variables that it depends on, besides the composition."""
    scale: Scale = LINEAR
    needs: Mapping[str, Need] = field(default_factory=dict)
    """Extra columns for its formulas. Their uncertainty is carried into this quantity's."""
    evidence: Evidence | None = None
    """What each specimen proves of it, as (low, high). By default, its own column as written."""
    readable: tuple[float, float] = (-np.inf, np.inf)
    """Beyond this range the lab sees only a bound, so the planner expects to learn less there."""
    monotone: Mapping[str, int] = field(default_factory=dict)
    """Inputs that can only raise (+1) or lower (-1) it, for models that can be told so."""
    part_of: str | None = None
    """Quantities that name the same whole are percentages that sum to 100."""
    aliases: tuple[str, ...] = ()
    """Other headings that a sheet may give it."""
    sources: Sequence[Source] = ()
    refit: Callable[[Mapping[str, Any]], Prior] | None = None
    """Makes a prior from the JSON file that a campaign names in place of the shipped one."""
    yes_no: bool = False
    """Results are yes (1) or no (0), and predictions are the chance of a yes.

    The prior is that of a latent margin in any unit, which is above 0 for a yes (a probit model).
    Quantities that need this one get the margin.
    """
    teaches: Mapping[str, Evidence] = field(default_factory=dict)
    """What results prove of other quantities, in campaigns that have this one.

    Each function gets the rows with the needs of the quantity that it teaches.
    """
    readable_settings: tuple[str, str] = ("", "")
    """Settings that take the place of either end of ``readable``, where a campaign has them."""
    hidden: bool = False
    """Whether it only serves other quantities, so that no table of predictions shows it."""
    absent: float | None = None
    """The value that stands for "does not happen", which tables write as "none".

    It also takes the place of a prediction below the ``readable`` range.
    """
    at_most: str | None = None
    """A need that it never exceeds, as a finish its start. Its interval is cut at that one's."""
    templates: tuple[str, ...] = ()
    """The templates in which it makes sense; all, if none is named."""
    withheld: Formula | None = None
    """True for rows, with their needs, whose structure its formula does not describe.

    They get no prediction.
    """
    corrected: bool = True
    """False for a formula of its needs whose results are scored, but teach only those needs."""
    learns: tuple[str, ...] = ()
    """Variables whose effect is learned from the lab's results, on top of the prior's formula.

    They count among the ``inputs``. The effect is zero at a variable's default.
    """
    is_share: bool = False
    """Whether it is a share of the specimen, so that a row's shares cannot add up to over 100 %."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "inputs", tuple(dict.fromkeys((*self.inputs, *self.learns))))
        object.__setattr__(self, "is_share", self.is_share or bool(self.part_of))

    @property
    def exact(self) -> bool:
        """Whether it is computed by a rule, and never measured."""
        return bool(self.prior and self.prior.exact)


def columns(things: Iterable[Quantity | Variable]) -> tuple[Column, ...]:
    """The columns under which sheets have these. Their fields go by the same names."""
    names = [each.name for each in fields(Column)]
    return tuple(Column(**{n: getattr(t, n) for n in names if hasattr(t, n)}) for t in things)
