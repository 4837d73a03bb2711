"""Planned specimens as a results sheet to fill in."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from lab_data.records import Melt, Specimen
from planner._util.tables import Record, Result
from planner.problem.config import Config
from planner.problem.study import Study


@dataclass(frozen=True)
class Proposal(Result):
    """``rows`` is the sheet. ``pareto`` has the best trade-offs so far, for the goal optimize."""

    rows: list[Record]
    notes: list[str]
    pareto: list[Record] = field(default_factory=list)
    hours: float | None = None
    """How long the specimens occupy the instrument, if the template knows."""


def proposal(
    study: Study,
    melts: Mapping[str, Melt],
    specimens: Sequence[Specimen],
    notes: Sequence[str],
    pareto: Sequence[Record] = (),
) -> Proposal:
    """The specimens as a sheet, with a further note of the hours that they take."""
    total, count = hours(study, specimens), len(specimens)
    if total:
        notes = [*notes, f"These {count} specimen(s) take {total:.1f} h of instrument time."]
    return Proposal(sheet(study.config, melts, specimens), list(notes), list(pareto), total)


def hours(study: Study, specimens: Sequence[Specimen]) -> float | None:
    """How long the specimens occupy the instrument, if the template knows."""
    if not (study.template.seconds and specimens):
        return None
    advice = ({n: v for n, v in s.advice.items() if isinstance(v, int | float)} for s in specimens)
    rows = study.space.rows([{**a, **s.process} for a, s in zip(advice, specimens, strict=True)])
    filled = study.space.with_defaults(rows).filled(study.space.middle)
    return float(study.template.seconds(filled).sum() / 3600)


def specimen_name(melt: str, others: Iterable[Specimen]) -> str:
    """The first of M01-1, M01-2 and so on that the melt does not have yet."""
    used = {specimen.name.casefold() for specimen in others if specimen.melt == melt}
    numbered = (f"{melt}-{number}" for number in itertools.count(1))
    return next(name for name in numbered if name.casefold() not in used)


def sheet(config: Config, melts: Mapping[str, Melt], specimens: Iterable[Specimen]) -> list[Record]:
    """A row for each specimen: its names, its inputs, empty result columns, and its advice."""
    specimens = list(specimens)
    # An element that has left the space since is still in the melts that were planned with it.
    present = (n for s in specimens for n, content in melts[s.melt].composition.items() if content)
    elements = dict.fromkeys([*config.elements, *present])
    return [
        {
            "melt": specimen.melt,
            "specimen": specimen.name,
            **{n: melts[specimen.melt].composition.get(n, 0.0) for n in elements},
            **specimen.process,
            **dict.fromkeys(config.measured),
            **specimen.advice,
        }
        for specimen in specimens
    ]
