"""The smallest change that can be weighed and set, and that earns an alloy a better verdict."""

from functools import partial

import numpy as np

from planner._util.tables import Record
from planner.acquisition.evolution import Effort, Evolution
from planner.calibration.calibrated import Models
from planner.models.lines import MELT
from planner.region.assessment import TOLERANCES, VERDICTS, Assessment
from planner.region.rare import headroom
from planner.spec.rows import Array, Rows

_TREATMENT_COST = 0.1
"""Another treatment needs no new melt, so its change counts for this much of a melt's."""
_EFFORT = Effort(generations=24, parents=16, children=256, first_step=0.2, last_step=0.005)
_FROM_THE_SPACE, _ALONG_ONE = 2048, 60  # Starts from all over the space, and along each input.
_UNDONE = 0.1  # The chance that an input of a new variant is put back to the alloy's value.


def smallest_changes(models: Models, alloy: Rows) -> list[Record]:
    """For each better verdict that a search of the space reaches, the nearest row that has it.

    The size of a change is the sum over the inputs, each as a share of its range.
    """
    variants, now = _Variants(models, alloy), int(Assessment(models, alloy).grade[0])
    found: dict[str, Record] = {}
    for grade in range(TOLERANCES["low"], now, -1):
        # A merely possible alloy is worth naming only if no better one is in reach.
        if (grade > TOLERANCES["high"] or not found) and (record := variants.nearest(grade)):
            found.setdefault(record["verdict"], record)
    return list(found.values())[::-1]


class _Variants:
    """Variants of one alloy, as points (variants, 1, inputs of the space)."""

    def __init__(self, models: Models, alloy: Rows) -> None:
        self.models, self.space, self.random = models, models.study.space, np.random.default_rng(0)
        # If the stated programme is at fault, such as too short a hold, variants get a plan.
        stated = sorted(alloy.keys() & models.planning.advisers.keys() - self.space.ranges.keys())
        planned = Rows({name: column for name, column in alloy.items() if name not in stated})
        is_better = Assessment(models, planned).slack > Assessment(models, alloy).slack + 1e-9
        self.alloy, self.names = planned if is_better[0] else alloy, list(self.space.ranges)
        self.before = {name: alloy[name][0] for name in (*self.names, *stated)}
        self.origin = alloy.matrix(self.names)[0]

    def nearest(self, grade: int) -> Record | None:
        """The nearest variant with at least this grade, if the search finds one."""
        space, score = self.space, partial(self._score, grade)
        starts = [space.snap(space.sample(_FROM_THE_SPACE, self.random)).matrix(self.names)]
        for name, is_it in zip(self.names, np.eye(len(self.names), dtype=bool), strict=True):
            starts.append(np.where(is_it, space.grid(name, _ALONG_ONE)[:, None], self.origin))
        search = Evolution(space, self.names, space.free, score, self.random, self._partly_undone)
        found = search.run(np.vstack([self.origin, *starts])[:, None], _EFFORT)
        if not found.scores[0, 0]:
            return None
        judged = self._judge(found.points[:1])
        after = {name: float(judged.predictions.rows[name][0]) for name in self.before}
        return {
            "verdict": VERDICTS[judged.grade[0]],
            "p_accept": round(float(judged.p_accept[0]), 4),
            "change": space.values({n: at for n, at in after.items() if at != self.before[n]}),
        }

    def _partly_undone(self, points: Array) -> Array:
        """An input that has only been rounded to its step, and some others, are as analysed."""
        steps = np.array([span.step for span in self.space.ranges.values()])
        is_rounded = np.abs(points - self.origin) <= steps / 2
        is_undone = self.random.random(points.shape) < _UNDONE
        return np.where(is_rounded | is_undone, self.origin, points)

    def _score(self, grade: int, points: Array) -> Array:
        """Whether each variant has the grade; if so, how little it changes; and its headroom."""
        judged, space, size = self._judge(points), self.space, np.zeros(len(points))
        for name, new, old in zip(self.names, points[:, 0].T, self.origin[:, None], strict=True):
            move = abs(space.to_unit(name, new) - space.to_unit(name, old))
            move = np.where(bool(space.choices(name)), 1.0, move)
            size += (new != old) * (1e-6 + move * (1 if name in space.of_melt else _TREATMENT_COST))
        added = judged.predictions.rows.matrix(space.elements).sum(axis=1)
        can_be_made = (added <= space.sum_limit + 1e-9) | self._is_same_melt(points)
        reached = (judged.grade >= grade) & can_be_made
        return np.column_stack([reached, -size * reached, headroom(judged)])

    def _is_same_melt(self, points: Array) -> Array:
        return (points[:, 0] == self.origin)[:, np.isin(self.names, self.space.of_melt)].all(axis=1)

    def _judge(self, points: Array) -> Assessment:
        """What is known of the alloy's own melt holds only while the melt is not changed."""
        rows = self.alloy.take(np.zeros(len(points), dtype=int))
        melts = np.where(self._is_same_melt(points), rows[MELT], -1.0)
        inputs = Rows.from_matrix(self.names, points)
        return Assessment(self.models, rows.having({**inputs, MELT: melts}))
