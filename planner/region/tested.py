"""What the results prove of each tested specimen, as against what the models suppose."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from lab_data.records import Specimen
from planner._util.tables import Record
from planner.calibration.calibrated import Models
from planner.models.lines import UNMEASURED, ends
from planner.problem.conditions import Condition
from planner.problem.study import Study
from planner.region.assessment import VERDICTS, Assessment, limits, votes
from planner.spec.rows import Array, Rows

_MET, _OPEN, _MISSED = 1, 0, -1
_all_standings = WeakKeyDictionary[Models, list[Record]]()  # One status asks several times.


def tested_specimens(models: Models) -> list[Specimen]:
    """The specimens with results of their own.

    Where the campaign measures nothing on a specimen, each melt with results counts as one.
    """
    study, contents = models.study, models.contents
    measured = {(m.melt, m.specimen): None for m in contents.measurements}
    if any(study.quantities[name].per == "specimen" for name in study.measured):
        return [s for s in contents.specimens if (s.melt, s.name) in measured]
    treated = {s.melt: s for s in reversed(models.specimens("done"))}
    melts = dict.fromkeys(melt for melt, _ in measured)
    return [
        treated.get(melt) or Specimen(melt, melt, contents.melts[melt].process, "done")
        for melt in melts
    ]


def is_planned(name: str, study: Study) -> bool:
    """Whether an input that a row leaves out follows from a constraint's advice."""
    return any(name in constraint.advice for constraint in study.constraints.values())


def treatment_of(study: Study, specimen: Specimen) -> dict[str, float | str]:
    """What a specimen states, and the default of each searched variable that it leaves out.

    An input that is planned, such as a hold's length, stays unknown.
    """
    searched = (study.space.variables[n] for n in study.space.process if not is_planned(n, study))
    defaults = {v.name: v.default for v in searched if v.default is not None}
    return study.space.values(defaults) | dict(specimen.process)


def tested(models: Models, among: Sequence[Specimen] | None = None) -> list[Record]:
    """A row for each tested specimen: its names, its treatment and how it fared.

    ``met`` and ``missed`` name the constraints that its results settle, those of its melt and
    exact rules such as cost included. ``supposed`` has the models' verdict on each of the others.
    """
    if among is not None:
        known = {(s.melt, s.name) for s in tested_specimens(models)}
        return _standings(models, [s for s in among if (s.melt, s.name) in known])
    if models not in _all_standings:
        _all_standings[models] = _standings(models, tested_specimens(models))
    return [dict(row) for row in _all_standings[models]]


def _standings(models: Models, specimens: Sequence[Specimen]) -> list[Record]:
    if not specimens:
        return []
    study = models.study
    melts, inputs = {specimen.melt for specimen in specimens}, models.rows_of(specimens)
    written = {
        (m.melt, m.specimen, m.quantity): ends(m.value)
        for m in models.contents.measurements
        if m.melt in melts and not m.word
    }
    judged = Assessment(models, inputs)
    settled = {name: np.full(len(specimens), _MET) for name in study.constraints}
    for margin in judged.margins:
        condition, name = margin.condition, margin.condition.quantity
        if study.is_rule(name):
            found = np.where(margin.z > 0, _MET, _MISSED)
        else:
            found = proven(models, inputs, condition)
        if not condition.at:  # A specimen's own result counts even if the models set it aside.
            own = [written.get((s.melt, s.name, name), UNMEASURED) for s in specimens]
            low, high, _ = np.transpose(own)
            found[condition.outcome(low, high, limits(study, inputs, condition)) < 0] = _MISSED
        settled[condition.constraint] = np.minimum(settled[condition.constraint], found)
    rows = []
    for row, specimen in enumerate(specimens):
        met, missed, left = (
            [name for name, each in settled.items() if each[row] == outcome]
            for outcome in (_MET, _MISSED, _OPEN)
        )
        supposed = {name: VERDICTS[judged.grades[name][row]] for name in left}
        is_likely = set(supposed.values()) <= {"likely", "accepted"}
        rows.append(
            {"melt": specimen.melt, "specimen": specimen.name, **treatment_of(study, specimen)}
            | {"standing": "missed" if missed else "worked" if is_likely else "in doubt"}
            | {"met": met, "missed": missed, "supposed": supposed}
        )
    return rows


def proven(models: Models, rows: Rows, condition: Condition) -> Array:
    """For each row, 1 if readings of its melt and treatment meet the condition, -1 if they miss.

    It is 0 where there are none. Repeated readings decide by majority, and a tie is a miss.
    """
    met, missed = votes(models, models.study.space.with_defaults(rows), condition)
    return np.select([met > missed, missed > 0], [_MET, _MISSED], _OPEN)
