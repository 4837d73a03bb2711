"""What the results prove of each tested specimen, as against what the models suppose."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from lab_data.records import Specimen
from planner._util.tables import Record
from planner.calibration.calibrated import Models, Predictions
from planner.models.lines import MELT, UNMEASURED, ends
from planner.problem.conditions import Condition
from planner.region.assessment import VERDICTS, Assessment
from planner.spec.rows import Array, Rows

_MET, _OPEN, _MISSED = 1, 0, -1


def tested(models: Models, among: Sequence[Specimen] | None = None) -> list[Record]:
    """A row for each specimen with results of its own: its names and its treatment.

    ``met`` and ``missed`` name the constraints that results settle, those of its melt included.
    ``supposed`` has the models' verdict on each of the others.
    """
    study = models.study
    measured = {(m.melt, m.specimen) for m in models.contents.measurements}
    among = models.contents.specimens if among is None else among
    specimens = [s for s in among if (s.melt, s.name) in measured]
    if not specimens:
        return []
    models.fit([condition.quantity for condition in study.conditions])
    judged = Assessment(models, models.rows_of(specimens))
    proven = {name: np.full(len(specimens), _MET) for name in study.constraints}
    for condition in study.conditions:
        found = _proven(judged.predictions, specimens, condition)
        proven[condition.constraint] = np.minimum(proven[condition.constraint], found)
    return [
        {
            "melt": specimen.melt,
            "specimen": specimen.name,
            **specimen.process,
            "met": [name for name, each in proven.items() if each[row] == _MET],
            "missed": [name for name, each in proven.items() if each[row] == _MISSED],
            "supposed": {
                name: VERDICTS[judged.grades[name][row]]
                for name, each in proven.items()
                if each[row] == _OPEN
            },
        }
        for row, specimen in enumerate(specimens)
    ]


def _proven(predictions: Predictions, specimens: Sequence[Specimen], condition: Condition) -> Array:
    """Repeated readings decide by majority, and a tie is a miss."""
    models, name, rows = predictions.models, condition.quantity, predictions.rows
    seen, inputs = models[name].observations, sorted({*models.study.inputs(name), *condition.at})

    def places(of: Rows) -> Iterator[tuple[float, ...]]:
        return map(tuple, of.matrix([MELT, *inputs]).tolist() if of.count else ())

    readings = defaultdict(list)
    for reading, place in enumerate(places(seen.rows)):
        readings[place].append(reading)
    asked = enumerate(places(rows.having(condition.at)))
    pairs = [(row, reading) for row, place in asked for reading in readings[place]]
    row, reading = np.array(pairs, dtype=int).reshape(-1, 2).T
    low = np.where(seen.censoring < 0, -np.inf, seen.values)
    high = np.where(seen.censoring > 0, np.inf, seen.values)
    thresholds = condition.threshold(rows)
    votes = condition.outcome(low[reading], high[reading], thresholds[row])
    met, missed = (
        np.bincount(row[votes == vote], minlength=rows.count) for vote in (_MET, _MISSED)
    )

    # The models set some results aside, as of a hold cut short. That specimen still failed.
    written = {
        (m.melt, m.specimen): ends(m.value)
        for m in models.contents.measurements
        if m.quantity == name and not (condition.at or m.word)
    }
    low, high, _ = np.transpose([written.get((s.melt, s.name), UNMEASURED) for s in specimens])
    failed = condition.outcome(low, high, thresholds) == _MISSED
    return np.select([failed, met > missed, missed > 0], [_MISSED, _MET, _MISSED], _OPEN)
