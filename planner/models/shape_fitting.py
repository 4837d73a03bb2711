"""Fits a quantity's shape in GPyTorch, by the marginal likelihood with log-normal priors.

Importing this loads torch. Shapes are stored with each calibration, so only new results do so.
"""

import gpytorch
import numpy as np
import torch
from gpytorch.distributions import MultivariateNormal
from linear_operator import to_linear_operator
from scipy.optimize import minimize
from torch import Tensor

from planner.models.lines import LAB, MELT
from planner.models.shape import LAB_OFFSET, OFFSET, Shape, Standardized
from planner.spec.rows import Array

# The standard deviation of the logarithm of each figure of a shape. The trend's is wide, since it
# explains nearly all of some properties and nothing of others. The relevances' is narrow, since
# a dozen results can be explained by almost any one input.
_PRIOR_WIDTHS = {"trend": 1.3, "local": 0.7, "melt": 0.8, "noise": 0.8, "lengthscale": 0.5}
_RELEVANCE_WIDTH = 0.6
_FARTHEST = 4.0  # From its prior's median, in those standard deviations.
_BOUND_VARIANCE = 0.25  # Of the value that stands in for a bound.
_MOST_ROWS = 240  # The cost is cubic, and a shape has few figures to fit.


def fitted_shape(results: Standardized) -> Shape:
    """The most probable shape. The fit starts from the priors' medians, so it is repeatable."""
    # The sample does not depend on the order in which the results arrived.
    order = np.lexsort([results.targets, *results.seen.rows.matrix(sorted(results.scales)).T])
    model = _ShapeModel(results, np.random.default_rng(0).permutation(order)[:_MOST_ROWS])
    likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)

    @torch.enable_grad()
    def loss(scores: Array) -> tuple[float, Array]:
        model.scores.data, targets = torch.tensor(scores), model.train_targets
        value = -len(targets) * likelihood(model(*model.train_inputs), targets)
        return value.item(), torch.autograd.grad(value, model.scores)[0].numpy()

    start, options = np.zeros(len(model.scores)), {"maxiter": 25, "ftol": 1e-3}
    best = minimize(loss, start, jac=True, bounds=[(-_FARTHEST, _FARTHEST)], options=options)
    model.scores.data = torch.tensor(best.x)
    figures = [float(f"{figure:.4g}") for figure in model.figures().tolist()]
    relevance = dict(zip(results.scales, figures[len(_PRIOR_WIDTHS) :], strict=True))
    return Shape(**dict(zip(_PRIOR_WIDTHS, figures, strict=False)), relevance=relevance)


class _ShapeModel(gpytorch.models.ExactGP):
    """The Gaussian process of ``Standardized.prior``, with the shape's figures as parameters."""

    def __init__(self, results: Standardized, chosen: Array) -> None:
        seen = results.seen.take(chosen)
        stated = (seen.uncertainty / results.size) ** 2 + _BOUND_VARIANCE * (seen.censoring != 0)
        likelihood = gpytorch.likelihoods.FixedNoiseGaussianLikelihood(torch.tensor(stated + 1e-5))
        points = results.axes.points(seen.rows, results.scales) / results.dimensions**0.5
        targets = torch.tensor(results.targets[chosen])
        super().__init__(torch.tensor(points).double(), targets, likelihood)

        trends = list(results.trends(seen.rows).values())
        self.trends = torch.tensor(np.vstack(trends).T)
        self.input_of_column = np.repeat(range(len(trends)), [len(each) for each in trends])
        same = [np.equal.outer(seen.rows[name], seen.rows[name]) for name in (MELT, LAB)]
        self.same_melt, self.same_lab = torch.tensor(np.array(same, float))
        self.kernel = gpytorch.kernels.MaternKernel(nu=2.5).double().requires_grad_(False)
        self.kernel.lengthscale = 1.0

        priors = [(getattr(Shape(), name), width) for name, width in _PRIOR_WIDTHS.items()]
        self.medians, self.widths = torch.tensor(priors + [(1.0, _RELEVANCE_WIDTH)] * len(trends)).T
        self.scores = torch.nn.Parameter(torch.zeros(len(self.widths), dtype=torch.float64))
        self.register_prior("scores_prior", gpytorch.priors.NormalPrior(0.0, 1.0), "scores")

    def figures(self) -> Tensor:
        """The figures named in ``_PRIOR_WIDTHS``, and then each input's relevance."""
        return self.medians * torch.exp(self.widths * self.scores)

    def forward(self, points: Tensor) -> MultivariateNormal:
        trend, local, melt, noise, lengthscale, *_ = figures = self.figures()
        relevance = figures[len(_PRIOR_WIDTHS) + self.input_of_column]
        scaled, slopes = points * relevance / lengthscale, self.trends * relevance * trend
        smooth = local**2 * self.kernel.forward(scaled, scaled) + slopes @ slopes.T
        offsets = OFFSET**2 + LAB_OFFSET**2 * self.same_lab + melt**2 * self.same_melt
        covariance = smooth + offsets + noise**2 * torch.eye(len(points))
        return MultivariateNormal(torch.zeros_like(points[:, 0]), to_linear_operator(covariance))
