"""The candidate pool: a first look over the space, from which every goal starts."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from lab_data.errors import Refusal
from planner._util.threads import CHUNK, in_threads
from planner.acquisition.grid import Grid
from planner.acquisition.programme import Programme
from planner.calibration.calibrated import Models
from planner.region.assessment import Assessment
from planner.spec.rows import Array, Rows

_CHUNKS = 3  # Sized by the time that a proposal may take.
# If fewer points than this can pass, the best ones are mutated in smaller and smaller steps.
# The figures are judgements.
_ENOUGH, _CLIMBS, _CLIMBERS = 50, 8, 32


@dataclass(frozen=True)
class CandidatePool:
    rows: Rows
    z: Array
    """Shape (conditions, rows): each margin in calibrated standard deviations."""
    log_chance: Array
    """Of passing every condition, with their errors taken as independent."""
    broken: Array
    """See ``broken_rules``."""
    possible: Array

    def draw(self, log_weights: Array, count: int, random: np.random.Generator) -> Array:
        """Row numbers in proportion to the weights, by systematic resampling."""
        total = np.cumsum(np.exp(log_weights - log_weights.max()))
        return np.searchsorted(total, (np.arange(count) + random.random()) / count * total[-1])

    def best(self, count: int) -> Rows:
        return self.rows.take(np.lexsort([-self.log_chance, self.broken])[:count])


def candidate_pool(
    models: Models, programme: Programme, grid: Grid, random: np.random.Generator
) -> CandidatePool:
    """Uniform points, joined by a climb towards the acceptance region if that is small."""
    space = grid.space

    def assess(rows: Rows) -> Assessment:
        return Assessment(models, programme.applied(models.at(rows)))

    def judge(rows: Rows) -> CandidatePool:
        rows = grid.snap(rows)
        judged = assess(rows)
        z = np.array([margin.z for margin in judged.margins]).reshape(-1, rows.count)
        broken = broken_rules(judged)
        return CandidatePool(
            rows, z, log_ndtr(z).sum(axis=0), broken, (judged.grade > 0) & (broken == 0)
        )

    found = _joined(list(in_threads(judge, [space.sample(CHUNK, random) for _ in range(_CHUNKS)])))
    for climb in range(_CLIMBS):
        if np.count_nonzero(found.possible) >= _ENOUGH:
            break
        best = found.best(_CLIMBERS).take(np.arange(CHUNK // 2) % _CLIMBERS)
        steps = random.normal(0, 0.3 * 0.7**climb, (len(space.ranges), best.count))
        steps *= random.random(steps.shape) < 0.5
        moved = {
            name: space.from_unit(name, (space.to_unit(name, best[name]) + step).clip(0, 1))
            for name, step in zip(space.ranges, steps, strict=True)
        }
        found = _joined([found, judge(best.having(moved))])
    if not found.possible.any():
        failed = " and ".join(
            n for n, grade in assess(found.best(1)).grades.items() if not grade[0]
        )
        raise Refusal(
            "Nothing in the space can pass, even at high tolerance, so no melt is worth casting. "
            f"The closest alloy fails {failed}. Relax that in campaign.toml, or widen the space."
        )
    return found


def broken_rules(judged: Assessment) -> Array:
    """By how much each row breaks the conditions that have no uncertainty, such as a cost limit."""
    is_rule = judged.predictions.models.study.is_rule
    rules = (margin for margin in judged.margins if is_rule(margin.condition.quantity))
    return sum(((-rule.centre).clip(min=0) for rule in rules), np.zeros(judged.count))


def _joined(parts: list[CandidatePool]) -> CandidatePool:
    rows = Rows.joined([part.rows for part in parts])
    columns = zip(*((p.z, p.log_chance, p.broken, p.possible) for p in parts), strict=True)
    return CandidatePool(rows, *(np.concatenate(column, axis=-1) for column in columns))
