"""The goal ``map``: the melts that teach most about where the region that works ends.

A melt's value is the fall in posterior variance that its specimens bring, integrated over the
region that may work. The variance is that of one plain BoTorch ``SingleTaskGP``, and not the
models' own: the models are surest of the parts of the boundary that they have wrong.

The values are those of BoTorch's ``qNegIntegratedPosteriorVariance``. That builds a new model for
each melt, which takes forty times as long as reading the fall from one joint posterior.
"""

import numpy as np
import torch
from botorch.models import SingleTaskGP
from botorch.settings import validate_input_scaling
from gpytorch.kernels import PolynomialKernel, RBFKernel
from gpytorch.likelihoods import GaussianLikelihood
from scipy.special import log_ndtr
from torch import Tensor

from planner.acquisition.base import MeltAcquisition, is_of_whole_melt
from planner.acquisition.context import Context
from planner.acquisition.gain import learnable

_NOISE = 0.1  # The variance of a result, where the kernel's smooth part has 1. A judgement.
_LENGTHSCALE = 0.25  # In ranges, times the root of the number of inputs. A judgement.
_REFERENCE_POINTS, _MOST_TESTED, _AT_A_TIME = 384, 300, 512  # Sized by the time that they take.
# The powers of a melt's share of specimens that pass, and of those that fail. See `forward`.
_PASSING, _FAILING = 0.5, 1.0
# In a first batch, the power of the distance between melts, and the least distance that counts.
_APART, _NEAREST = 0.4, 0.05


def plain_model(tested: Tensor) -> SingleTaskGP:
    """A linear trend and a smooth departure from it, given results at positions from -1 to 1.

    Its variance depends only on where the results are, so their values are left at 0.
    """
    trend, smooth = PolynomialKernel(power=1), RBFKernel()
    trend.offset, smooth.lengthscale = 1.0, 2 * _LENGTHSCALE * np.sqrt(max(tested.shape[1], 1))
    likelihood, zeros = GaussianLikelihood(), tested.new_zeros(len(tested), 1)
    likelihood.noise = _NOISE
    with validate_input_scaling(False):
        return SingleTaskGP(tested, zeros, None, likelihood, trend + smooth, outcome_transform=None)


def mapping(context: Context) -> MeltAcquisition:
    """Where no limit can be judged yet, there is no boundary to seek, so the batch only spreads."""
    models = context.models
    if all(models[condition.quantity].blind for condition in models.study.conditions):
        return Exploration(context)
    return BoundaryMapping(context)


class IntegratedVarianceReduction(MeltAcquisition):
    """The variance is integrated over ``reference`` points, which are drawn like the starts."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.reference = self.centred(self.starts(_REFERENCE_POINTS))

    def centred(self, X: Tensor) -> Tensor:
        """The points as the kernel sees them."""
        return torch.from_numpy(2 * self.context.positions(X, self.context.space.ranges) - 1)

    def set_X_pending(self, X_pending: Tensor) -> None:
        super().set_X_pending(X_pending)
        self._points = torch.cat([self.context.X_done[-_MOST_TESTED:], X_pending])
        self.model = plain_model(self.centred(self._points)).float()  # Twice as fast as double.

    def fall(self, X: Tensor) -> Tensor:
        """The fall in the mean variance at the reference points, if each melt were tested."""
        falls, size = [], X.shape[1]
        for melts in self.centred(X).split(_AT_A_TIME // size):
            points, count = torch.cat([melts.flatten(0, 1), self.reference]), len(melts) * size
            covariance = self.model.posterior(points.float()).distribution.covariance_matrix
            index = torch.arange(count).view(-1, size)
            own = covariance[index[:, :, None], index[:, None]] + _NOISE * torch.eye(size)
            shared = covariance[:count, count:].unflatten(0, index.shape)
            falls.append((shared * torch.linalg.solve(own, shared)).sum(dim=1).mean(dim=1))
        return torch.cat(falls).double().clamp(min=1e-300)


class Exploration(IntegratedVarianceReduction):
    """Spreads a batch over all that is likely to pass.

    The variance alone would keep a few melts near the middle, so they are pushed apart as well.
    """

    def forward(self, X: Tensor) -> Tensor:
        context, value = self.context, self.fall(X).log() + self.context.log_chance(X).mean(dim=1)
        here, there = (context.positions(x, context.space.of_melt) for x in (X[:, 0], self._points))
        if not there.size:
            return value
        gaps = np.log(np.abs(here[:, None] - np.unique(there, axis=0)) + _NEAREST)
        return value + _APART * torch.from_numpy(gaps.mean(axis=2).min(axis=1))

    def reasons(self, X: Tensor) -> list[str]:
        return ["where little is known"] * len(X)


class BoundaryMapping(IntegratedVarianceReduction):
    """Seeks the melts that teach most about all that is still possible."""

    def starts(self, count: int) -> Tensor:
        """All that is still possible counts alike, since the models' own doubts are too narrow."""
        pool = self.context.pool
        return self.context.draw(np.where(pool.possible, 0.0, pool.log_chance - 30), count)

    def forward(self, X: Tensor) -> Tensor:
        """A melt shows the boundary if it is not lost, and some specimens pass and others fail."""
        of_melt, of_specimen = np.zeros((2, *X.shape[:2]))
        for margin in self.context.assess(X).margins:
            total = of_melt if is_of_whole_melt(self.context, margin.condition) else of_specimen
            total += log_ndtr(margin.z).reshape(total.shape)
        share = np.exp(of_specimen).mean(axis=1).clip(1e-9, 0.999)
        telling = of_melt.mean(axis=1) + _PASSING * np.log(share) + _FAILING * np.log1p(-share)
        return self.fall(X).log() + torch.from_numpy(telling)

    def reasons(self, X: Tensor) -> list[str]:
        margins = [margin for margin in self.context.assess(X).margins if np.isfinite(margin.edge)]
        edges = [f"tests the edge of {margin.condition.constraint}" for margin in margins]
        nearest = np.argmin([np.ones(len(X)), *(abs(margin.z) for margin in margins)], axis=0)
        return [edges[index - 1] if index else "where little is known" for index in nearest]

    def remarks(self) -> list[str]:
        models = self.context.models
        limited = {condition.quantity for condition in models.study.conditions}
        if limited and not limited & learnable(models):
            return [
                "No result tests a constraint, so more melts would teach little about the region. "
                "Consider --goal find or optimize."
            ]
        return []
