"""The goal ``map``: sharpen the boundary of the joint acceptance region.

The volume that is classed wrongly near a boundary is proportional to the posterior standard
deviation there. So a melt's value is the fall in that deviation at reference points on the
boundary: a targeted form of BoTorch's ``qNegIntegratedPosteriorVariance``, in closed form.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from scipy.spatial.distance import cdist
from scipy.special import log_ndtr, logsumexp, softmax
from torch import Tensor

from planner._util.formatting import percent
from planner._util.limits import MAX_MELTS
from planner.acquisition.base import MeltAcquisition
from planner.acquisition.boundary import Boundary
from planner.acquisition.context import Context
from planner.acquisition.information import Information, bracketing_share
from planner.acquisition.search import QUICK
from planner.models.botorch_model import CampaignModel
from planner.region.assessment import Assessment
from planner.spec.rows import Array

# Shared among the quantities by their part of the boundary. Sized by the time that they take.
_REFERENCE_POINTS, _FEWEST_POINTS = 480, 32
_NEGLIGIBLE = 0.02  # A quantity with a smaller part of the boundary is left out.
# The value is multiplied by the distance to the nearest other melt. The models cannot see where
# their own form is wrong, and alloys that differ find that out; more holds on one melt do not.
_NEAREST = 0.05  # The least distance that counts, with each element's range as its unit.
# The boundary is sought over this multiple of the stated deviations, since the models are surest
# of the parts of it that they have wrong. Chosen from 1, 1.8 and 3 in the open simulated labs.
_WIDER = 1.8
_LITTLE = 0.01  # A fall per melt below which the lab is told to stop mapping. A judgement.

_Inputs = tuple[tuple[str, float], ...]


class BoundaryVarianceReduction(MeltAcquisition):
    stage = QUICK

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._information = Information(context.models)
        z = context.pool.z / _WIDER
        passing = log_ndtr(z.clip(-1e3))
        # The log density of being near a condition's edge, and inside all the others.
        near = passing.sum(axis=0) - passing - z**2 / 2
        self._edges: dict[tuple[str, _Inputs], Array] = {}
        for condition, edge in zip(context.models.study.conditions, near, strict=True):
            for name in self._information.tested_through(condition.quantity):
                key = name, tuple(condition.at.items())
                self._edges[key] = np.logaddexp(self._edges.get(key, -np.inf), edge)
        self._tested = {name for name, _ in self._edges}
        self._today = self._boundaries = list(self._draw_boundaries()) if self._edges else []

    def _draw_boundaries(self) -> Iterator[Boundary]:
        context, pool = self.context, self.context.pool
        weights = softmax([logsumexp(edge) for edge in self._edges.values()])
        kept = {k: w for k, w in zip(self._edges, weights.tolist(), strict=True) if w > _NEGLIGIBLE}
        counts = [
            max(round(weight * _REFERENCE_POINTS), _FEWEST_POINTS) for weight in kept.values()
        ]
        drawn = [
            pool.draw(self._edges[k], n, context.random) for k, n in zip(kept, counts, strict=True)
        ]
        X = context.encode(pool.rows.take(np.concatenate(drawn)))
        X[:, -1] -= MAX_MELTS  # No reference point is of a melt that the batch may have.
        predictions = context.assess(X).predictions
        for (name, at), count, end in zip(kept, counts, np.cumsum(counts), strict=True):
            reference = predictions.at(dict(at)).posterior(name)
            points, left = np.arange(end - count, end), np.ones(count)
            yield Boundary(name, _model_of(context, name), reference, points, kept[name, at], left)

    def start_weights(self) -> Array:
        edges = list(self._edges.values())
        return logsumexp(edges, axis=0) if edges else super().start_weights()

    def set_X_pending(self, X_pending: Tensor) -> None:
        super().set_X_pending(X_pending)
        if not len(X_pending):
            return
        judged, information = self.context.assess(X_pending), self._information
        first_of_melt = np.unique(X_pending[:, -1], return_index=True)[1]
        self._boundaries = []
        for boundary in self._today:
            name = boundary.quantity
            measured = first_of_melt if information.is_of_melt(name) else np.arange(judged.count)
            noise = information.noise(judged, name, information.chance_of_melt(judged, name))
            pending = judged.predictions.posterior(name)
            self._boundaries.append(boundary.given(pending, measured, noise))

    def forward(self, X: Tensor) -> Tensor:
        judged = self.context.assess(X)
        gain = self._gains(X, self._boundaries).sum(axis=0)
        relevance = self._log_relevance(judged).reshape(X.shape[:2]).mean(axis=1)
        return torch.from_numpy(np.log(gain * self._distances(X) + 1e-300) + relevance)

    def reasons(self, X: Tensor) -> list[str]:
        if not self._boundaries:
            return ["likely to pass; no result would test a constraint"] * len(X)
        judged = self.context.assess(X)
        gains = self._gains(X[:, None], self._today)
        # A melt's own quantities say nothing of why this specimen was picked.
        gains[[self._information.is_of_melt(each.quantity) for each in self._boundaries]] *= 1e-3
        reasons = []
        for specimen, best in enumerate(gains.argmax(axis=0)):
            off, nearest = min((abs(m.z[specimen]), m.condition.constraint) for m in judged.margins)
            place = f", on the {nearest} edge" if off < 1 else ""
            reasons.append(f"sharpens {self._boundaries[best].quantity}{place}")
        return reasons

    def remarks(self) -> list[str]:
        weights = [each.weight for each in self._boundaries]
        left = [np.sqrt(each.left).mean() for each in self._boundaries]
        fall = round(1 - np.average(left, weights=weights), 2) if left else 0.0
        remarks = [f"The pending work should sharpen the boundary by about {percent(fall)}."]
        if fall < _LITTLE * len(self.X_pending[:, -1].unique()):
            remarks.append("More melts would teach little. Consider --goal find or optimize.")
        return remarks

    def _gains(self, X: Tensor, boundaries: list[Boundary]) -> Array:
        """Shape (boundaries, melts)."""
        judged, specimens = self.context.assess(X), X.shape[1]
        information, index = self._information, np.arange(judged.count).reshape(-1, specimens)
        gains = np.empty((len(boundaries), len(index)))
        for row, each in enumerate(boundaries):
            name = each.quantity
            count = 1 if information.is_of_melt(name) else specimens
            noise = torch.from_numpy(information.noise(judged, name)[index][..., None])
            results: Any = each.model.posterior(X, observation_noise=noise)
            own = results.covariance_matrix[:, :count, :count].numpy()
            gain = each.gain(judged.predictions.posterior(name), index[:, :count], own)
            share = information.chance_of_melt(judged, name)[::specimens]
            gains[row] = gain * share * self._bracketing(judged, name, specimens)
        return gains

    def _distances(self, X: Tensor) -> Array:
        """From each melt to the nearest that is tested or pending."""
        context, taken = self.context, torch.cat([self.context.X_done, self.X_pending])
        if not len(taken):
            return np.ones(len(X))
        here, there = (context.grid.space.positions(context.decode(x)) for x in (X[:, 0], taken))
        return cdist(here, there).min(axis=1).clip(min=_NEAREST)

    def _bracketing(self, judged: Assessment, name: str, specimens: int) -> Array | float:
        """Where specimens have no results of their own, they find a melt's threshold by trial.

        A run at one cooling rate tells only on which side the critical rate lies.
        """
        if all(map(self._information.is_of_melt, self._tested)):
            for margin in judged.margins:
                tested = self._information.stands_for(margin.condition.quantity)
                if tested == name and isinstance(margin.condition.limit, str):
                    return bracketing_share(margin.z.reshape(-1, specimens))
        return 1.0

    def _log_relevance(self, judged: Assessment) -> Array:
        """Keeps specimens near the region, where results bear on it whatever the models' form.

        A condition that no result will test counts with its full chance.
        """
        total = np.zeros(judged.count)
        for margin in judged.margins:
            if self._information.stands_for(margin.condition.quantity) in self._tested:
                total += np.minimum(margin.z + margin.edge, 0)
            else:
                total += log_ndtr(margin.z.clip(-1e3))
        return total


def _model_of(context: Context, name: str) -> CampaignModel:
    return context.model_of(lambda predictions: [predictions.posterior(name)])
