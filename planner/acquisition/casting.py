"""What becomes of an aim in the foundry: the casting may fail, and the analysis will differ."""

import numpy as np
import torch
from scipy.fft import dct
from scipy.special import log_ndtr
from torch import Tensor

from planner.acquisition.base import MeltAcquisition
from planner.acquisition.scatter import Scatter

_FEWEST_ANALYSES = 8


class AsCast:
    """An acquisition function's value for a melt that has yet to be cast.

    With ``over_scatter``, a melt also loses by the chance that its analysis leaves the space.
    """

    def __init__(self, function: MeltAcquisition, over_scatter: bool) -> None:
        self._function, self._context, self._over_scatter = function, function.context, over_scatter
        models = self._context.models
        self._elements = models.study.space.elements
        self._scatter = Scatter.of(models.contents.melts.values(), self._elements)
        # Each element's deviations follow a cosine of its own. That gives them a mean of 0, a
        # variance of 1 and no correlation, with only one analysis more than there are elements.
        count = max(_FEWEST_ANALYSES, len(self._elements) + 1)
        cosines = dct(np.eye(count), norm="ortho")[:, 1 : len(self._elements) + 1]
        self._deviations = np.sqrt(count) * cosines

    def at_aim(self, X: Tensor) -> Tensor:
        """The value if the analysis hits the aim, times the chance of a sound casting."""
        return self._function(X) + self._log_chance(X)

    def averaged(self, X: Tensor) -> Tensor:
        """The same, averaged over the analyses that the aim may give."""
        context, count = self._context, len(self._deviations)
        repeated = X.repeat(count, 1, 1)
        deviations = self._deviations.repeat(X.shape[:2].numel(), axis=0)
        analyses = self._scatter.analyses(context.decode(repeated), deviations)
        values = self._function(context.encode(analyses).view_as(repeated)).view(count, -1)
        return values.logsumexp(dim=0) - np.log(count) + self._log_chance(X)

    def _log_chance(self, X: Tensor) -> Tensor:
        aims, space, scatter = self._context.decode(X[:, 0]), self._context.space, self._scatter
        total = self._context.models.log_chance_of_casting(aims)
        if self._over_scatter and self._elements:
            for name in (name for name in space.free if name in self._elements):
                low, high = self._elements[name].low, self._elements[name].high
                total = total + np.log(scatter.chance_within(name, aims[name], low, high) + 1e-300)
            room = space.sum_limit - sum(scatter.mean(name, aims[name]) for name in self._elements)
            variance = sum(scatter.sd(name, aims[name]) ** 2 for name in self._elements)
            total = total + log_ndtr(room / np.sqrt(variance + 1e-24))
        return torch.from_numpy(total)
