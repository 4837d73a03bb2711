"""How much of a full measurement a planned specimen can be expected to give.

A result may be only a bound, or a yes or no. Or it may be void: a hold above Bs has no t90, and a
melt that turns to pearlite in the quench has nothing to say of bainite.
"""

import numpy as np
from scipy.special import ndtr

from planner.calibration.calibrated import Models
from planner.models.lines import MELT
from planner.models.normal import density, hazard
from planner.region.assessment import Assessment, Margin
from planner.spec.rows import Array

# Numerical: they keep a void result's noise finite, and a covariance positive definite.
_LEAST_SHARE, _JITTER = 1e-4, 1e-3


class Information:
    """What this lab's results tell, going by its result columns and its habits."""

    def __init__(self, models: Models) -> None:
        self._models, study = models, models.study
        self._expected = set(models.expected_results())
        self._expected |= {name for q in self._expected for name in study.quantities[q].teaches}
        self._valued = {m.quantity for m in models.contents.measurements if m.value.relation == "="}

    def tested_through(self, name: str) -> list[str]:
        """The quantity itself if results will test it, else the tested ones that it builds on."""
        name = self.stands_for(name)
        model = self._models[name]
        is_learned = (model.observations.rows[MELT] >= self._models.data.reference_melts).any()
        if name in self._expected or is_learned:
            return [] if model.quantity.exact else [name]
        needs = (model.quantity.needs[alias].quantity for alias in model.active_needs)
        return list(dict.fromkeys(n for need in needs for n in self.tested_through(need)))

    def stands_for(self, name: str) -> str:
        """The quantity itself, unless it is no result and only applies one that it teaches."""
        quantity = self._models.study.quantities[name]
        if name in self._models.study.measured:
            return name
        return next(
            (n.quantity for n in quantity.needs.values() if n.quantity in quantity.teaches), name
        )

    def is_of_melt(self, name: str) -> bool:
        return self._models.study.quantities[name].per == "melt"

    def chance_of_melt(self, judged: Assessment, name: str) -> Array:
        """That nothing else makes each row's whole melt void."""
        others = (m for m in whole_melt_margins(judged) if m.condition.quantity != name)
        return np.prod([np.ones(judged.count), *(ndtr(margin.z) for margin in others)], axis=0)

    def noise(self, judged: Assessment, name: str, chance: Array | float = 1.0) -> Array:
        """The noise variance of a plain measurement that would teach as much as each row's."""
        share = chance * self._share(judged, name)
        if self.is_of_melt(name):
            share = share * ~self._models.has_value(name, judged.predictions.rows)
        posterior = judged.predictions.posterior(name)
        lost = 1 / np.maximum(share, _LEAST_SHARE) - 1 + _JITTER
        return posterior.noise_variance + lost * posterior.spread**2 + 1e-12

    def _share(self, judged: Assessment, name: str) -> Array:
        """Each row's Fisher information, as a share of that of a plain measurement."""
        quantity, posterior = self._models[name].quantity, judged.predictions.posterior(name)
        own = [m.z for m in whole_melt_margins(judged) if m.condition.quantity == name]
        if quantity.yes_no:
            share = bracketing_share((posterior.mean / posterior.spread)[:, None])
        elif own and name not in self._valued:
            # Until the lab reports a value, it is taken to see only whether a melt passed.
            share = bracketing_share(np.stack(own, axis=1))
        else:
            share = np.ones(judged.count)
            for side, limit in zip((1, -1), quantity.readable, strict=True):
                with np.errstate(divide="ignore", invalid="ignore"):
                    edge = quantity.scale.forward(np.full_like(share, limit), posterior.rows)
                if np.isfinite(edge).any():
                    z = side * (posterior.mean - edge) / posterior.spread
                    share *= censored_share(np.nan_to_num(z, nan=np.inf))
        if not self.is_of_melt(name):
            upstream, whole = self._upstream(name), whole_melt_margins(judged)
            for margin in judged.margins:
                if margin.condition.quantity in upstream and not any(margin is m for m in whole):
                    share = share * ndtr(margin.z)
        return share

    def _upstream(self, name: str) -> set[str]:
        """All that a quantity builds on. Its result is taken as void where one of those fails."""
        needs = {need.quantity for need in self._models.study.quantities[name].needs.values()}
        return needs.union(*map(self._upstream, needs))


def whole_melt_margins(judged: Assessment) -> list[Margin]:
    """Those of the conditions that a melt passes or fails whatever is done to its specimens."""
    study = judged.predictions.models.study
    return [
        margin
        for margin in judged.margins
        if study.quantities[margin.condition.quantity].per == "melt"
        and margin.condition.limit not in study.space.of_specimen
    ]


def bracketing_share(z: Array) -> Array:
    """The Fisher information of a grouped normal observation, against that of a value.

    ``z`` (rows, thresholds) has the groups' edges, in standard deviations.
    """
    edges = np.full((len(z), z.shape[1] + 2), 9.0)
    edges[:, 0], edges[:, 1:-1] = -9.0, np.sort(z).clip(-8, 8)
    return (np.diff(density(edges)) ** 2 / np.maximum(np.diff(ndtr(edges)), 1e-12)).sum(axis=1)


def censored_share(z: Array) -> Array:
    """The same for a value that is a bound beyond a limit, ``z`` standard deviations off."""
    z = z.clip(-30, 30)
    return ndtr(z) + density(z) * (hazard(z) - z)
