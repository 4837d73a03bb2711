"""A campaign's models, as BoTorch sees them."""

from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import torch
from botorch.acquisition.objective import PosteriorTransform
from botorch.models.model import Model
from botorch.posteriors import GPyTorchPosterior
from gpytorch import settings
from gpytorch.distributions import MultitaskMultivariateNormal, MultivariateNormal
from linear_operator import to_linear_operator
from torch import Tensor

from lab_data.errors import Refusal
from planner.models.fitted import FittedModels
from planner.models.lines import MELT
from planner.models.posterior import Posterior
from planner.spec.rows import Array, Rows

Outputs = Callable[[Any], Sequence[Posterior]]
"""Picks the model's outputs from ``models.at(rows)``."""

# Relative. A melt's own quantity is the same at all its holds, which is singular, and the
# covariance is summed in single precision.
_JITTER = 1e-4


class CampaignModel(Model):
    """A joint normal posterior over rows and outputs.

    A point has one entry for each name in ``columns``. Points of one composition are specimens of
    one new melt, unless a column ``melt`` numbers them. The plugins' formulas are plain numpy, so
    there are no gradients: optimize with ``optimize_acqf_discrete``.
    """

    def __init__(
        self, models: FittedModels, outputs: Outputs, num_outputs: int, columns: Sequence[str]
    ) -> None:
        super().__init__()
        self.campaign_models, self.columns = models, list(columns)
        self._outputs, self._num_outputs = outputs, num_outputs

    @property
    def num_outputs(self) -> int:
        return self._num_outputs

    @property
    def batch_shape(self) -> torch.Size:
        return torch.Size()

    def encode(self, rows: Rows) -> Tensor:
        """The rows as points, with their planned inputs filled in: shape (rows, columns)."""
        return torch.from_numpy(self.campaign_models.at(rows).rows.matrix(self.columns).copy())

    def decode(self, X: Tensor) -> Rows:
        """One row for each point of ``X`` (..., columns)."""
        return Rows.from_matrix(self.columns, X.detach().numpy())

    def posterior(
        self,
        X: Tensor,
        output_indices: list[int] | None = None,
        observation_noise: bool | Tensor = False,
        posterior_transform: PosteriorTransform | None = None,
    ) -> GPyTorchPosterior:
        """The posterior at ``X`` (..., q, columns). Its mean has the shape (..., q, outputs)."""
        if X.ndim < 2 or X.shape[-1] != len(self.columns):
            raise Refusal(f"X needs the shape (..., q, {len(self.columns)}), for {self.columns}.")
        outputs = self._outputs(self.predictions(X))
        outputs = [outputs[index] for index in output_indices or range(len(outputs))]
        shape = (*X.shape[:-1], len(outputs))
        mean = torch.from_numpy(np.stack([output.mean for output in outputs], axis=-1)).view(shape)

        covariance = torch.from_numpy(_joint_covariance(outputs, X.shape[:-1]))
        noise = observation_noise * torch.ones(shape, dtype=torch.float64)
        if observation_noise is True:
            noise *= torch.tensor([output.noise_variance for output in outputs], dtype=noise.dtype)
        variance = covariance.diagonal(dim1=-2, dim2=-1)
        variance.mul_(1 + _JITTER).add_(noise.flatten(-2))
        # An exact quantity such as cost lies below GPyTorch's floor, of which it would warn.
        variance.clamp_(min=settings.min_variance.value(X.dtype))

        mean, lazy = mean.to(X.dtype), to_linear_operator(covariance.to(X.dtype))
        if len(outputs) > 1:
            posterior = GPyTorchPosterior(MultitaskMultivariateNormal(mean, lazy))
        else:
            posterior = GPyTorchPosterior(MultivariateNormal(mean[..., 0], lazy))
        return posterior_transform(posterior) if posterior_transform else posterior

    def predictions(self, X: Tensor) -> Any:
        """The campaign's predictions at the points, from which the outputs are picked."""
        rows = self.decode(X)
        if MELT not in rows:
            melts = rows.matrix(self.campaign_models.study.space.of_melt)
            rows[MELT] = -1.0 - np.unique(melts, axis=0, return_inverse=True)[1]
        return self.campaign_models.at(rows)


def _joint_covariance(outputs: Sequence[Posterior], shape: torch.Size) -> Array:
    """The covariance (..., q × outputs, q × outputs), with one point's outputs side by side."""
    *batch, q = shape
    index = np.arange(shape.numel()).reshape(shape)
    joint = np.empty((*shape, len(outputs), q, len(outputs)))
    for (i, left), (j, right) in combinations_with_replacement(enumerate(outputs), 2):
        block = left.row_covariance(right) if q == 1 else left.covariance(index, right, index)
        joint[..., i, :, j] = block.reshape(*shape, q)
        joint[..., j, :, i] = block.reshape(*shape, q).mT
    return joint.reshape(*batch, q * len(outputs), q * len(outputs))
