"""Kinds of campaign."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from planner.spec.rows import Formula
from planner.spec.virtual_lab import LabFamily


@dataclass(frozen=True)
class Range:
    """Where the planner may look along one input, and in what steps it can be weighed or set."""

    low: float
    high: float
    step: float = 0.01
    least: float = 0.0
    """Of an element whose range starts at 0: it is either absent, or at least this much."""
    only: tuple[float, ...] = ()
    """The values to choose among, in rising order, where not every step will do."""
    digits: int | None = None
    """The significant digits to round to, where that is coarser than the step."""

    @classmethod
    def among(cls, values: Iterable[float], step: float = 1.0) -> Self:
        """These values and no others, such as the indices of a choice's names."""
        only = tuple(sorted(set(map(float, values))))
        return cls(only[0], only[-1], step, only=only)


@dataclass(frozen=True)
class Template:
    """What ``planner init`` writes into a new ``campaign.toml``."""

    name: str
    description: str
    elements: Mapping[str, Range]
    process: Mapping[str, Range]
    quantities: tuple[str, ...]
    """The result columns of its sheets."""
    constraints: tuple[str, ...]
    sum_limit: float = 100.0
    reference: Path | None = None
    """A results sheet that enters the models as another lab's results."""
    prices: Mapping[str, float] = field(default_factory=dict)
    """Rough prices per kg of each element, the balance among them."""
    virtual_lab: LabFamily | Mapping[str, LabFamily] | None = None
    """Makes a simulated lab from a seed; or several such families by name, the default first."""
    seconds: Formula | None = None
    """How long each planned specimen occupies the instrument, from its planned inputs."""
    casting_risk: Formula | None = None
    """How much likelier than usual a melt is to be lost: 0, or 1 for 2.5 times, or 2 for 5."""
    gained: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    """Constraints and result columns that campaigns gain on reaching each notebook format."""
    window: tuple[str, str] | None = None
    """A temperature and a time, by their variables' names, over which a process window is drawn."""
    balance: str | None = "Fe"
    """The base metal that its priors are for; None if a campaign may name any."""
    usual_most: Mapping[str, float] = field(default_factory=dict)
    """The elements that its kind of alloy may hold, each with its highest usual wt.%."""
    always_present: tuple[str, ...] = ()
    """The elements that every alloy of its kind holds, so that an empty cell does not mean 0."""
    doses: Mapping[str, float] = field(default_factory=dict)
    """For elements that act in traces, the wt.% that does as much as 1 wt.% of an ordinary one."""
    residuals: Mapping[str, float] = field(default_factory=dict)
    """The most wt.% of each impurity that a specification allows, where the lab states none."""
    minima: tuple[str, ...] = ()
    """The quantities for which a specification guarantees a minimum, such as strengths."""
    specimen: str = ""
    """What its priors' figures were measured on, such as "a dilatometer specimen"."""
    check_alloy: Callable[[Mapping[str, float]], str | None] | None = None
    """Why a composition is not of its kind and what to use instead, or None if it is."""


@dataclass(frozen=True)
class Regressor:
    """A model that ``planner validate`` compares, and that a campaign can take as a prior."""

    name: str
    make: Callable[[Sequence[str], Sequence[int]], Any]
    """A scikit-learn estimator, given the inputs' names and their monotone directions (-1, 0, 1).

    ``planner explain`` shows the text of its ``rules()`` method, if it has one. A joint
    estimator's is called as ``rules(parts)``, with the names of its target columns.
    """
    joint: bool = False
    """Whether it is only for a whole (``Quantity.part_of``), and predicts all parts at once."""
