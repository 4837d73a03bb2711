"""What a goal is given to build its acquisition function from."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from botorch.acquisition.analytic import LogProbabilityOfFeasibility
from torch import Tensor

from lab_data.records import Specimen
from planner.acquisition.grid import Grid
from planner.acquisition.pool import CandidatePool, candidate_pool
from planner.acquisition.programme import Programme
from planner.acquisition.request import Objectives
from planner.calibration.calibrated import Models, Predictions
from planner.models.botorch_model import CampaignModel, Outputs
from planner.models.lines import MELT
from planner.models.posterior import Posterior
from planner.region.assessment import Assessment, Margin
from planner.spec.rows import Array, Rows

_MOST_PENDING = 240  # Results that are months overdue must not make every proposal slower.


class Context:
    """A point has one entry for each of ``columns``. The last is the number of its melt, which
    is negative until the melt is cast."""

    def __init__(
        self,
        models: Models,
        grid: Grid,
        objectives: Objectives,
        seed: int,
        pending: Sequence[Specimen],
    ) -> None:
        self.models, self.grid, self.objectives = models, grid, objectives
        self.random = np.random.default_rng(seed)
        self.programme = Programme(models)
        space = models.study.space
        analysed = (name for melt in models.contents.melts.values() for name in melt.composition)
        self.columns = [*dict.fromkeys([*space.ranges, *space.variables, *analysed]), MELT]
        self.X_done = self.encode_specimens(models.specimens("done"))
        self.X_pending = self.encode_specimens(pending[-_MOST_PENDING:])
        self._last: tuple[Tensor, Assessment] | None = None

    @cached_property
    def pool(self) -> CandidatePool:
        return candidate_pool(self.models, self.programme, self.grid, self.random)

    def model(self, *quantities: str) -> CampaignModel:
        """A BoTorch model of these quantities, calibrated and each on its own scale."""
        names = [self.models.study.quantity(name).name for name in quantities]
        return self.model_of(lambda at: [at.as_judged.comparable(n) for n in names], len(names))

    def model_of(self, outputs: Outputs, count: int = 1) -> CampaignModel:
        """A BoTorch model of whatever ``outputs`` picks from the predictions."""
        return _PlannedModel(self, outputs, count)

    def log_chance(self, X: Tensor) -> Tensor:
        """Log probabilities of feasibility, in the shape of ``X`` without its columns."""
        if not self.models.study.conditions:
            return torch.zeros(X.shape[:-1], dtype=X.dtype)
        return self._feasibility()(X.reshape(-1, 1, X.shape[-1])).view(X.shape[:-1])

    def assess(self, X: Tensor) -> Assessment:
        """The constraints at the points of ``X`` (..., columns), one row for each.

        The last answer is kept, so all the models share one evaluation of the same points.
        """
        points = X.reshape(-1, len(self.columns))
        if not (self._last and torch.equal(self._last[0], points)):
            predictions = self.programme.applied(self.models.at(self.decode(points)))
            self._last = points.clone(), Assessment(self.models, predictions)
        return self._last[1]

    def _feasibility(self) -> LogProbabilityOfFeasibility:
        def margins(predictions: Predictions) -> list[Posterior]:
            assert self._last and self._last[1].predictions is predictions
            return [_standardized(margin) for margin in self._last[1].margins]

        count = len(self.models.study.conditions)
        above_zero = dict.fromkeys(range(count), (0.0, None))
        return LogProbabilityOfFeasibility(self.model_of(margins, count), above_zero)

    def encode(self, rows: Rows) -> Tensor:
        """Shape (rows, columns)."""
        return torch.from_numpy(self.models.at(rows).rows.matrix(self.columns).copy())

    def encode_specimens(self, specimens: Sequence[Specimen]) -> Tensor:
        if not specimens:
            return torch.zeros(0, len(self.columns), dtype=torch.float64)
        return self.encode(self.models.rows_of(specimens))

    def decode(self, X: Tensor | Array) -> Rows:
        """One row for each point of ``X`` (..., columns)."""
        return Rows.from_matrix(self.columns, X)


class _PlannedModel(CampaignModel):
    """Predicts each point under the programme that it would be given, such as its hold time."""

    def __init__(self, context: Context, outputs: Outputs, count: int) -> None:
        super().__init__(context.models, outputs, count, context.columns)
        self._context = context

    def predictions(self, X: Tensor) -> Predictions:
        return self._context.assess(X.detach()).predictions


def _standardized(margin: Margin) -> Posterior:
    """A margin in standard deviations of a new measurement. BoTorch reads only its marginal."""
    own = {str(margin.condition): np.ones_like(margin.z)}
    return Posterior(margin.posterior.rows, margin.posterior.melts, margin.z, effects=own)
