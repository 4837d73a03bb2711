"""Finds a step in the lab's results over time, as after a thermocouple was changed.

The models take all of a lab's results to share one offset. For each date, this asks how well a
second offset from that date on would explain them, beside everything that the model explains
anyway. That is generalized least squares on a step function, with the model's own covariance.
"""

import copy
from collections.abc import Iterator

import numpy as np

from planner.models.fitted import Fitted, FittedModels
from planner.models.inference import Fit, blended
from planner.spec.rows import Array

_FEWEST = 3  # Occasions on each side of a step. An occasion is one melt on one day.
# In standard errors. It is high because every date of every quantity is tried.
_SIGNIFICANT = 4.5
_MOST_MISS = 3.0  # In standard deviations of the noise, so that one typing slip makes no step.


def steps(models: FittedModels) -> Iterator[str]:
    """A note for each measured quantity whose results step, with the cure."""
    contents, dates = models.contents, np.zeros(models.data.rows.count, dtype="U10")
    of_specimens = {(s.melt, s.name): s.remarks.get("date") for s in contents.specimens}
    for m in contents.measurements:
        date = of_specimens.get((m.melt, m.specimen or m.read_on or ""))
        if not m.lab and (date := date or contents.melts[m.melt].remarks.get("date")):
            dates[models.data.places[m.id]] = date
    for fitted in (models[name] for name in models.study.measured):
        quantity, seen = fitted.quantity, fitted.observations
        days = np.where(seen.censoring, "", dates[seen.lines])
        if quantity.corrected and (step := _step(fitted.correction.fit, days)):
            date, size = step
            yield (
                f"{quantity.name} stepped {_in_words(fitted, size)} on {date}, which composition "
                "and treatment do not explain. The predictions average both periods. If an "
                f"instrument or a procedure changed, give the results before {date} a lab of their "
                "own: add a column lab to their sheet, and run `planner ingest SHEET --replaces "
                "SHEET`."
            )


def _step(fit: Fit, days: Array) -> tuple[str, float] | None:
    """The likeliest step's first date and its size on the quantity's scale, if it is significant.

    ``days`` has the date of each of the fit's rows, and is empty for those that cannot step.
    """
    dated = days != ""
    # Newest first, so that the rows since any date are a leading part.
    order = np.lexsort((fit.melts, days))[::-1][: dated.sum()]
    is_new_day = days[order][1:] != days[order][:-1]
    occasions = np.cumsum(np.r_[True, is_new_day | (np.diff(fit.melts[order]) != 0)])
    has_enough = np.minimum(occasions, occasions[-1] - occasions)[:-1] >= _FEWEST
    if not (candidates := np.flatnonzero(is_new_day & has_enough)).size:
        return None

    # The results after a large step have been set aside as outliers, so they are taken back.
    refit, variance = copy.copy(fit), fit.noise_variance + fit.stated_variance
    refit.precisions = precisions = np.where(dated, 1 / variance, fit.precisions)

    def scores(targets: Array) -> Array:
        """``sᵀ K⁻¹ y``, where ``s`` marks the newest 1, 2... rows."""
        refit.shifts = np.where(dated, precisions * targets, fit.shifts)
        refit.solve(fit.features)
        return (precisions * (targets - refit.mean))[order].cumsum()

    limit = _MOST_MISS * np.sqrt(variance + fit.melt_variance)
    tamed = fit.targets - fit.misses + fit.misses.clip(-limit, limit)
    squared_scores, loadings = scores(tamed) ** 2, refit.loadings()[0]
    # That is sᵀ K⁻¹ s: the precisions of those rows, less what melt effects and weights absorb.
    of_melt, absorbed = np.zeros(len(refit.conditional_variance)), []
    for melt, precision in zip(fit.melts[order], precisions[order], strict=True):
        absorbed.append(refit.conditional_variance[melt] * (2 * of_melt[melt] + precision))
        of_melt[melt] += precision
    by_weights = np.square((precisions[:, None] * loadings)[order].cumsum(axis=0)).sum(axis=1)
    information = ((precisions[order] * (1 - np.array(absorbed))).cumsum() - by_weights).clip(1e-12)
    last = candidates[np.argmax((squared_scores / information)[candidates])]
    explained = squared_scores[last] / information[last]

    # The fit has taken the step for noise. As in an F test, the noise is what the step leaves.
    squares = (precisions * (tamed - refit.mean) ** 2)[dated].sum() - explained
    marginal = np.vecdot(loadings, loadings) + refit.conditional_variance[fit.melts]
    count = (1 - precisions * marginal)[dated].sum() - 1
    noise = blended(fit.prior_noise / fit.noise_variance, max(squares, 0), count)
    if explained <= _SIGNIFICANT**2 * min(noise, 1):
        return None
    return days[order[last]], scores(fit.targets)[last] / information[last]


def _in_words(fitted: Fitted, size: float) -> str:
    """A step's size, such as "up by 25 °C", at the median result."""
    quantity, seen, direction = fitted.quantity, fitted.observations, "up" if size > 0 else "down"
    if quantity.scale.is_log:
        return f"{direction} by a factor of {10 ** abs(size):.2g}"
    moved = quantity.scale.back(seen.on_scale(quantity).values + size, seen.rows) - seen.values
    return f"{direction} by {float(f'{abs(np.median(moved)):.2g}'):g} {quantity.unit}".rstrip()
