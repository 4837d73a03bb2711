"""Kinds of campaign."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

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
    """Rough prices per kg of each element, with ``Fe`` for the balance."""
    models: Mapping[str, str] = field(default_factory=dict)
    """The regressor to refit from the campaign's rows, for quantities that do best with one."""
    virtual_lab: LabFamily | Mapping[str, LabFamily] | None = None
    """Makes a simulated lab from a seed; or several such families by name, the default first."""
    seconds: Formula | None = None
    """How long each planned specimen occupies the instrument, from its planned inputs."""
    casting_risk: Formula | None = None
    """How much likelier than usual a melt is to be lost: 0, or 1 for 2.5 times, or 2 for 5."""
    gained: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    """Constraints and result columns that campaigns gain on reaching each notebook format."""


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
