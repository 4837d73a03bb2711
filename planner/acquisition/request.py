"""What a lab asks of this week's batch. The options of ``propose`` are declared here, once."""

import json
import math
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from lab_data.errors import Refusal
from lab_data.tables import read_file
from planner._util.limits import MAX_MELTS, MAX_SPECIMENS

Within = float | str | Collection[float] | Collection[str]
"""One value, a pair (low, high), a set of values or names, or text: ``3:5``, ``300,350``."""


@dataclass(frozen=True)
class Request:
    """The options of ``planner propose``.

    Args:
        melts: How many melts to plan.
        specimens: How many specimens to plan for each melt.
        goal: map the region that works, find many alloys in it, optimize within it, or a plugin's
            goal. Default: optimize where there is an objective, else map.
        maximize: A quantity or an input to raise.
        minimize: A quantity or an input to lower.
        seed: The same seed gives the same batch.
        within: Narrow, fix or list an input: Si=1:2, Mo=0 or mould=sand,die.
        recut: Whether more specimens of a cast melt may replace a new melt.
        match: A quantity to bring to a value: HV=550.
        replicates: How many of a melt's specimens get the same treatment.
        baths: The most values of the first process variable in the batch.
        hours: The most hours of instrument time.
        confirm: Test a specification: what `specify --format json` printed.
        candidates: Choose only among the alloys or treatments in this table.
    """

    melts: int = 3
    specimens: int = 4
    goal: str | None = None
    maximize: Sequence[str] = ()
    minimize: Sequence[str] = ()
    seed: int = 0
    within: Mapping[str, Within] = field(default_factory=dict)
    recut: bool = True
    match: Mapping[str, float] = field(default_factory=dict)
    replicates: int = 1
    baths: int | None = None
    hours: float | None = None
    confirm: Mapping[str, Any] | None = None
    candidates: Any = None

    def __post_init__(self) -> None:
        if not (1 <= self.melts <= MAX_MELTS and 1 <= self.specimens <= MAX_SPECIMENS):
            raise Refusal(
                f"A batch has 1 to {MAX_MELTS} melts of 1 to {MAX_SPECIMENS} specimens, "
                f"not {self.melts} of {self.specimens}."
            )
        if self.replicates < 1 or self.specimens % self.replicates:
            raise Refusal(
                f"{self.specimens} specimens cannot be shared out in sets of {self.replicates}. "
                "Make the specimens a multiple of the replicates."
            )
        if not 0 <= self.seed < 2**63:
            raise Refusal("The seed must be a whole number from 0 to 2**63 - 1.")
        if self.baths is not None and self.baths < 1:
            raise Refusal(f"A batch needs at least one bath, not {self.baths}.")
        if self.hours is not None and not 0 < self.hours < math.inf:
            raise Refusal(f"The hours must be a number above 0, not {self.hours:g}.")
        if self.confirm and self.candidates is not None:
            raise Refusal("A batch tests a specification or chooses among candidates, not both.")

    @classmethod
    def of(cls, **options: Any) -> Self:
        """From options as a caller gives them.

        None stands for the default. One objective needs no list, and ``confirm`` may be a file.
        """
        given = {name: value for name, value in options.items() if value is not None}
        for name in given.keys() & {"maximize", "minimize"}:
            given[name] = [given[name]] if isinstance(given[name], str) else list(given[name])
        if "confirm" in given:
            given["confirm"] = _specification(given["confirm"])
        match, within = (dict(given.pop(name, {})) for name in ("match", "within"))
        return cls(**given, match=match, within={n: as_text(limit) for n, limit in within.items()})

    @property
    def options(self) -> dict[str, Any]:
        """What ``of`` takes to make this request again, ready for JSON. Candidates are left out."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "candidates"}


def as_text(limit: Within) -> str:
    """A limit as the command line has it."""
    if isinstance(limit, str) or not isinstance(limit, Collection):
        return str(limit)
    has_names = any(isinstance(part, str) for part in limit)
    if len(limit) == 2 and not (has_names or isinstance(limit, Set)):
        return ":".join(map(str, limit))
    return ",".join(sorted(map(str, limit)))


def _specification(source: Any) -> dict[str, Any]:
    """The parts of a specification, or of its JSON file, that a batch must keep to."""
    is_file = not isinstance(source, Mapping)
    try:
        given = json.loads(read_file(Path(source)).content) if is_file else source
        ranges = {
            n: [float(low), float(high)] for n, (low, high) in (given["ranges"] or {}).items()
        }
        aim, treatment = ({**(part or {})} for part in (given["aim"], given.get("treatment")))
        if not (aim or ranges) or not all(low <= high for low, high in ranges.values()):
            raise ValueError
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Refusal(
            f"{source if is_file else 'That'} is not a specification. "
            "Give what `planner specify --format json` prints."
        ) from error
    return {"aim": aim, "ranges": ranges, "treatment": treatment}
