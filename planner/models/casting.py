"""Where castings fail: a yes/no result of every melt, learned like any other."""

from collections.abc import Iterable

import numpy as np
from scipy.special import log_ndtr

from lab_data.records import Melt
from planner.models.correction import LabCorrection
from planner.models.lines import MELT
from planner.models.structure import Structure
from planner.models.training_data import Observations
from planner.problem.study import Study
from planner.spec.prior import Prior
from planner.spec.rows import Array, Formula, Rows

# Judgements, for a latent margin that is above 0 where a casting fails. One melt in ten fails
# anywhere; after one failure, its neighbours are as likely to fail as not.
_MEAN, _LOCAL, _TREND, _LUCK = -1.9, 1.2, 0.35, 0.6
_SPREAD = 1.5  # All three together.
_REACH = 0.35  # Of each element's range.


def casting_model(melts: Iterable[Melt], study: Study) -> Formula:
    """A formula for the log probability that a new melt casts without failing.

    Until a casting has failed, it is relative to a melt of the usual risk, so that the template's
    guess steers the choice of alloys without lowering every chance.
    """
    space, risk = study.space, study.template.casting_risk
    prior = Prior(
        lambda rows: _MEAN + (risk(rows) if risk else np.zeros(rows.count)),
        lambda rows: _TREND * (2 * space.positions(rows) - 1).clip(-2, 2),
        residual=_LOCAL,
        lengthscales={n: _REACH * (r.high - r.low) or 1.0 for n, r in space.elements.items()},
        noise=_LUCK,
    )
    tried = [melt for melt in melts if melt.status in ("cast", "failed")]
    sides = np.array([1 if melt.status == "failed" else -1 for melt in tried])
    if (sides < 0).all():
        return lambda rows: log_ndtr(-prior.mean(rows) / _SPREAD) - log_ndtr(-_MEAN / _SPREAD)
    rows = Rows.from_records([{**melt.composition, MELT: n} for n, melt in enumerate(tried)])
    zeros = np.zeros(len(tried))
    seen = Observations(rows, zeros, sides, zeros, zeros, np.arange(len(tried)), zeros + 1)
    correction = LabCorrection(Structure("casting", prior), seen)

    def log_chance(rows: Rows) -> Array:
        margin = correction.posterior(rows.having({MELT: -1.0}))
        return log_ndtr(-margin.mean / margin.spread)

    return log_chance
