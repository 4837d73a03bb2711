"""The best trade-offs between objectives among the alloys that pass."""

from collections.abc import Mapping

import numpy as np

from planner._util.tables import Record, records, significant
from planner._util.threads import CHUNK
from planner.calibration.calibrated import Models
from planner.region.assessment import Assessment
from planner.spec.rows import Array, Rows

_MOST_PREDICTED = 10


def unbeaten(scores: Array) -> Array:
    """The indices of the rows that no other row equals or exceeds in every column.

    Higher scores are better, and the best in the first column comes first. Of equal rows, the
    first is kept.
    """
    left, front = np.lexsort(-scores.T[::-1]), []
    while len(left):
        front.append(left[0])
        left = left[(scores[left] > scores[left[0]]).any(axis=1)]
    return np.array(front, dtype=int)


def pareto_set(
    models: Models, objectives: Mapping[str, int], also: Rows | None = None
) -> list[Record]:
    """The lab's specimens that no other beats in every objective, by the models' estimates.

    Until a specimen is likely to pass, points of the space stand in, with no melt name. ``also``
    are rows that are shown beside the set, such as a new batch. They compete too, and those that
    are unbeaten join the set without a name.
    """
    space, done = models.study.space, models.specimens("done")
    tested = _passing(models, models.rows_of(done), objectives) if done else []
    for row in tested:
        row |= {"melt": done[row["index"]].melt, "specimen": done[row["index"]].name}
    rows = tested or _passing(models, space.snap(space.sample(4 * CHUNK)), objectives)
    if also:
        rows += _passing(models, also, objectives, min((r["p_accept"] for r in rows), default=1))
    scores = [[sign * row[f"predicted_{n}"] for n, sign in objectives.items()] for row in rows]
    front = unbeaten(np.reshape(scores, (len(rows), len(objectives))))
    if not tested:
        front = front[:: len(front) // _MOST_PREDICTED + 1]
    return [{name: rows[at][name] for name in rows[at] if name != "index"} for at in front]


def _passing(
    models: Models, rows: Rows, objectives: Mapping[str, int], chance: float = np.inf
) -> list[Record]:
    """A record, with its ``index``, for each row that is likely to pass or has ``chance`` to."""
    study, judged = models.study, Assessment(models, rows)
    at = judged.predictions.as_judged
    centres = {
        n: at.interval(n).centre if n in study.quantities else at.rows[n] for n in objectives
    }
    passes = (judged.slack > 0) | (judged.p_accept.round(3) >= chance)
    passing = np.flatnonzero(passes & np.isfinite([*centres.values()]).all(axis=0))
    inputs = study.space.named({name: at.rows[name][passing] for name in study.space.ranges})
    return records(
        dict.fromkeys(("melt", "specimen"), [None] * len(passing))
        | inputs
        | {f"predicted_{n}": significant(centre[passing], 4) for n, centre in centres.items()}
        | {"p_accept": judged.p_accept[passing].round(3), "index": passing}
    )
