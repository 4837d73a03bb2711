"""What a goal is given to build its acquisition function from."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from scipy.spatial.distance import cdist
from scipy.special import log_ndtr
from torch import Tensor

from lab_data.records import Specimen
from planner._util.threads import CHUNK, in_threads
from planner.acquisition.evolution import Effort, best_rows
from planner.acquisition.objectives import Objectives
from planner.acquisition.programme import Programme
from planner.calibration.calibrated import Models, Predictions
from planner.models.botorch_model import CampaignModel, Outputs
from planner.models.lines import MELT
from planner.region.assessment import Assessment
from planner.spec.rows import Array, Rows
from planner.spec.space import Space

_MOST_PENDING = 240  # Results that are months overdue must not make every proposal slower.
# If fewer points of the pool than this can pass, a search climbs towards the region. Judgements.
_ENOUGH = 50
_CLIMB = Effort(generations=8, parents=32, children=1024, first_step=0.3, last_step=0.03)


@dataclass(frozen=True)
class Pool:
    """A first look over the space, from which every goal starts."""

    rows: Rows
    log_chance: Array
    """The log probability of passing every condition, with their errors taken as independent."""
    possible: Array
    """Whether each row passes at the high tolerance."""


class Context:
    """The models, the space to search, the objectives, and the work that is done or pending.

    A point is one specimen, with an entry for each of ``columns``. The last is the number of its
    melt, which is negative while the search is free to choose its composition.
    """

    def __init__(
        self,
        models: Models,
        space: Space,
        objectives: Objectives,
        seed: int,
        pending: Sequence[Specimen],
        stated: Collection[str],
        pool_size: int,
    ) -> None:
        """``stated`` names the inputs that are run as the points have them, and not as advised."""
        self.models, self.objectives, self._pool_size = models, objectives, pool_size
        self.random = np.random.default_rng(seed)
        self.programme = Programme(models, [name for name in stated if name in space.variables])
        shared = {n: replace(space.variables[n], per="melt") for n in self.programme.of_melt}
        self.space = replace(space, variables={**space.variables, **shared})
        analysed = (name for melt in models.contents.melts.values() for name in melt.composition)
        self.columns = [*dict.fromkeys([*space.ranges, *space.variables, *analysed, *stated]), MELT]
        self.X_done = self.encode_specimens(models.specimens("done"))
        self.X_pending = self.encode_specimens(pending[-_MOST_PENDING:])
        self._last: tuple[Array, Assessment] | None = None

    @cached_property
    def pool(self) -> Pool:
        """Uniform points on the grid, and those of a climb towards the region if that is small."""

        def judge(rows: Rows) -> Pool:
            judged = Assessment(self.models, self.programme.applied(self.models.at(rows)))
            log_chance = sum((log_ndtr(each.z) for each in judged.margins), np.zeros(rows.count))
            return Pool(rows, log_chance, judged.grade > 0)

        def score(rows: Rows) -> Array:
            parts.append(judge(rows))
            return parts[-1].log_chance

        uniform = self.space.snap(self.space.sample(self._pool_size, self.random))
        parts = list(in_threads(judge, uniform.chunks(CHUNK)))
        if sum(part.possible.sum() for part in parts) < _ENOUGH:
            nearest = np.argsort(-parts[0].log_chance)[: _CLIMB.parents]
            best_rows(self.space, parts[0].rows.take(nearest), score, self.random, _CLIMB)
        return Pool(
            Rows.joined([part.rows for part in parts]),
            np.concatenate([part.log_chance for part in parts]),
            np.concatenate([part.possible for part in parts]),
        )

    def draw(self, log_weights: Array, count: int) -> Tensor:
        """Points of the pool in proportion to the weights (systematic resampling), shuffled."""
        total = np.cumsum(np.exp(log_weights - log_weights.max()))
        drawn = total.searchsorted((np.arange(count) + self.random.random()) / count * total[-1])
        return self.encode(self.pool.rows)[self.random.permutation(drawn)]

    @cached_property
    def done(self) -> Assessment:
        """The tested specimens, as they were really treated."""
        return Assessment(self.models, self.decode(self.X_done))

    def model(self, *quantities: str) -> CampaignModel:
        """A BoTorch model of these quantities or inputs, calibrated and each on its own scale.

        An objective has only its own uncertainty, as in the goal ``optimize``.
        """
        study, sought = self.models.study, self.objectives.names
        names = [name if name in self.columns else study.quantity(name).name for name in quantities]
        return self.model_of(
            lambda at: [at.as_judged.comparable(n, own=n in sought) for n in names], len(names)
        )

    def model_of(self, outputs: Outputs, count: int = 1) -> CampaignModel:
        """A BoTorch model of whatever ``outputs`` picks from the predictions."""
        return _PlannedModel(self, outputs, count)

    def log_chance(self, X: Tensor) -> Tensor:
        """The log probability that each point of ``X`` (..., columns) meets every constraint."""
        return torch.from_numpy(self.assess(X).log_chance).view(X.shape[:-1])

    def assess(self, X: Tensor | Array) -> Assessment:
        """The constraints at the points of ``X`` (..., columns), each under its planned programme.

        The last answer is kept, so all the models share one evaluation of the same points.
        """
        points = np.asarray(X).reshape(-1, len(self.columns))
        if not (self._last and np.array_equal(self._last[0], points, equal_nan=True)):
            predictions = self.programme.applied(self.models.at(self.decode(points)))
            self._last = points.copy(), Assessment(self.models, predictions)
        return self._last[1]

    def encode(self, rows: Rows) -> Tensor:
        """The rows as points (rows, columns). Rows without a melt's number are each a new melt."""
        rows = rows.having({MELT: rows.get(MELT, -1.0 - np.arange(rows.count))})
        return torch.from_numpy(self.space.with_defaults(rows).matrix(self.columns).copy())

    def encode_specimens(self, specimens: Sequence[Specimen]) -> Tensor:
        """The specimens as points, with the plan for any input that they leave open."""
        if not specimens:
            return torch.zeros(0, len(self.columns), dtype=torch.float64)
        return self.encode(self.models.at(self.models.rows_of(specimens)).rows)

    def encode_melts(self, *statuses: str) -> Array:
        """One point for each melt of these statuses: its latest specimen, or else a stand-in."""
        latest = {s.melt: s for s in self.models.specimens("done", "pending")}
        melts = (m for m in self.models.contents.melts.values() if m.status in statuses)
        each = [latest.get(m.name) or Specimen("", m.name, m.process, "pending") for m in melts]
        return self.encode_specimens(each).numpy()

    def decode(self, X: Tensor | Array) -> Rows:
        """One row for each point of ``X`` (..., columns)."""
        return Rows.from_matrix(self.columns, X)

    def positions(self, X: Tensor | Array, names: Iterable[str]) -> Array:
        """The named inputs of points (..., columns), with the campaign's range as each one's unit.

        Fixed inputs are left out. A choice has a column for each name, and any two are 1 apart.
        """
        points, whole = np.asarray(X), self.models.study.space
        parts = [np.zeros((*points.shape[:-1], 0))]
        for name in (name for name in names if name in (*whole.free, *self.space.free)):
            scale = whole if name in whole.free else self.space
            values = points[..., [self.columns.index(name)]]
            if count := len(scale.choices(name)):
                parts.append(0.5 + ((values == np.arange(count)) - 1 / count) / np.sqrt(2))
            else:
                parts.append(scale.to_unit(name, values))
        return np.concatenate(parts, axis=-1)

    def filled_from(self, points: Array, good: Array, neighbours: int = 1) -> Array:
        """The points (n, columns), with each searched input that is NaN taken from ``good`` points.

        It is the median of an odd number of those whose alloys are most alike, so that a treatment
        suits its alloy from the start.
        """
        here, there = (self.positions(x, self.space.elements) for x in (points, good))
        distances = cdist(np.nan_to_num(here, nan=0.5), there)
        distances += 0.1 * self.random.random(distances.shape)
        nearest = distances.argpartition(neighbours, axis=1)[:, :neighbours]
        is_open = np.isnan(points) & np.isin(self.columns, list(self.space.ranges))
        return np.where(is_open, np.median(good[nearest], axis=1), points)


class _PlannedModel(CampaignModel):
    """Predicts each point under the programme that it would be given, such as its hold time."""

    def __init__(self, context: Context, outputs: Outputs, count: int) -> None:
        super().__init__(context.models, outputs, count, context.columns)
        self._context = context

    def predictions(self, X: Tensor) -> Predictions:
        return self._context.assess(X.detach()).predictions
