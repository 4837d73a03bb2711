"""What one more week is expected to gain. It needs no torch, so ``status`` can show it.

Both estimates are rules of thumb. The expected improvement of a simulated batch, which the models'
own uncertainty gives, foretold the measured tables far worse.
"""

import numpy as np

from planner.acquisition.candidates import Candidates
from planner.acquisition.evolution import Effort, best_rows
from planner.acquisition.objectives import Objectives, objectives_of
from planner.acquisition.request import Request
from planner.acquisition.scope import searched_space
from planner.calibration.calibrated import Models
from planner.region.assessment import Assessment
from planner.region.best import ranking
from planner.spec.rows import Array, Rows

# Sized by the time that `status` may take.
_POINTS, _STARTS = 4096, 1024
_EFFORT = Effort(generations=6, parents=24, children=128, last_step=0.08)
# How much came true of each estimate, on measured tables and in simulated labs.
_OF_PROMISE, _OF_LUCK, _OF_SETTLING = 2.5, 0.3, 0.3


def expected_gain(models: Models, request: Request) -> dict[str, float | None]:
    """By objective, how much better the best measured specimen should be after one more batch.

    Each gain is in its objective's unit, as if the whole batch were spent on it. It is None until a
    specimen has worked and the objective's intervals are bounded. Without objectives, or under
    another goal, ``undecided`` is the expected fall in the undecided share of the space.
    """
    objectives, done = objectives_of(models.study, request), len(models.specimens("done"))
    # The share of all specimens that the coming week's will be.
    fresh = 1 - done / (done + request.melts * request.specimens)
    if not objectives.names or request.goal in ("map", "find"):
        return {"undecided": _settling(models, request, fresh)}
    return {n: _gain(models, request, objectives.only(n), fresh) for n in objectives.names}


def learnable(models: Models) -> set[str]:
    """The quantities that this lab's results bear on: directly, or through those they build on."""
    quantities, expected = models.study.quantities, models.expected_results()
    direct = {*expected, *(name for result in expected for name in quantities[result].teaches)}

    def is_taught(name: str) -> bool:
        return name in direct or any(is_taught(n.quantity) for n in quantities[name].needs.values())

    return set(filter(is_taught, quantities))


def _gain(models: Models, request: Request, sought: Objectives, fresh: float) -> float | None:
    """The gain in one objective: what the models promise, and what further tries bring by luck.

    The best of n random values grows as their standard deviation times the logarithm of n.
    """
    (name,), ranked = sought.names, ranking(models, sought.signs, sought.targets)
    values = [row[name] for row in ranked.specimens if row["standing"] == "worked"]
    quantity = models.study.quantities.get(name)
    if not values or (quantity and (quantity.yes_no or not models.width(name).deviations)):
        return None
    merits = sought.merit(name, np.array(values))

    def promise(rows: Rows) -> Array:
        """Late in a campaign, what is predicted to be better seldom is, unless that is sure."""
        judged = Assessment(models, rows)
        interval = vars(judged.predictions.as_judged.interval(name)).values()
        ends = np.clip([*interval], *(quantity.readable if quantity else (None, np.inf)))
        centre, low, high = sought.merit(name, ends) - merits.max()
        gain = np.fmax(min(_OF_PROMISE * fresh, 1) * centre, np.minimum(low, high))
        return np.column_stack([np.fmax(gain, 0) * np.exp(judged.log_chance), judged.log_chance])

    space, random = searched_space(models.study, request, [name]), np.random.default_rng(0)
    if request.candidates is None:
        scores = best_rows(space, space.sample(_STARTS, random), promise, random, _EFFORT)[1]
    else:  # What a candidate leaves open is drawn at random.
        rows = Candidates(models, request.candidates).rows
        drawn = space.sample(rows.count, random).items()
        scores = promise(Rows((n, np.where(rows.gaps(n), at, rows.get(n, 0))) for n, at in drawn))
    return float(scores[:, 0].max() - _OF_LUCK * merits.std() * np.log1p(-fresh))


def _settling(models: Models, request: Request, fresh: float) -> float | None:
    """The fall in the undecided share, if the models' variances fall by the share ``fresh``.

    The scatter between melts and between measurements stays.
    """
    judged = Assessment(models, searched_space(models.study, request).sample(_POINTS))
    if judged.unknown or not judged.margins:
        return None
    taught, today, then = learnable(models), [], []
    for margin in judged.margins:
        removable = margin.posterior.variance / (margin.posterior.spread**2 + 1e-12)
        removed = fresh * removable * (margin.condition.quantity in taught)
        today.append(margin.z / margin.edge)
        then.append(today[-1] / np.sqrt(1 - removed + 1e-12))
    before, after = (np.mean(np.abs(np.min(each, axis=0)) < 1) for each in (today, then))
    return _OF_SETTLING * float(before - after)
