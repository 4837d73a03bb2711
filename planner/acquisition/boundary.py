"""How far further results would lower a quantity's posterior variance at reference points."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from planner.models.botorch_model import CampaignModel
from planner.models.posterior import Posterior
from planner.spec.rows import Array


@dataclass(frozen=True)
class Boundary:
    """Reference points at which one quantity decides between accepted and not."""

    quantity: str
    model: CampaignModel
    """Of that quantity alone."""
    reference: Posterior
    points: Array
    """Which of the reference's rows."""
    weight: float
    """Their part of the whole boundary."""
    left: Array
    """The share of each point's variance that remains once the pending results are in."""
    pending: "_Pending | None" = None

    def given(self, pending: Posterior, measured: Array, noise: Array) -> "Boundary":
        """As it will stand once the ``measured`` rows have their results."""
        covariance = pending.covariance(measured, pending, measured) + np.diag(noise[measured])
        whitening = _whitening(covariance)
        explained = whitening @ pending.covariance(measured, self.reference, self.points)
        left = self._left_after(explained)
        return replace(self, left=left, pending=_Pending(pending, measured, whitening, explained))

    def gain(self, posterior: Posterior, index: Array, own: Array) -> Array:
        """The weighted fall in deviation from measuring each set of rows in ``index`` (sets, n).

        ``own`` (sets, n, n) is the covariance of each set's results.
        """
        flat = index.flatten()
        cross = posterior.covariance(flat, self.reference, self.points)
        if pending := self.pending:
            shared = pending.posterior.covariance(pending.measured, posterior, flat)
            known = (pending.whitening @ shared).T
            cross -= known @ pending.explained
            known = known.reshape(*index.shape, -1)
            own = own - known @ known.mT
        after = self._left_after(_whitening(own) @ cross.reshape(*index.shape, -1))
        return self.weight * (np.sqrt(self.left) - np.sqrt(after)).mean(axis=1)

    def _left_after(self, explained: Array) -> Array:
        variance = np.maximum(self.reference.variance[self.points], 1e-300)
        return np.maximum(self.left - np.square(explained).sum(axis=-2) / variance, 0)


class _Pending(NamedTuple):
    posterior: Posterior
    measured: Array
    whitening: Array
    """Of the covariance of the pending results."""
    explained: Array
    """Their whitened covariance with the reference points."""


def _whitening(covariance: Array) -> Array:
    return np.linalg.inv(np.linalg.cholesky(covariance))
