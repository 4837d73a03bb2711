"""The limit of ``optimize``: the same search, by a planner that knows the lab's true equations.

It does not know the constants by which the lab departs from them, only how such departures are
drawn. It learns them from the same results, by Gauss-Newton steps on their Gaussian processes. The
furnace, the quench, carbides and castings are left to the planner's own models.
"""

import copy
from collections.abc import Iterator
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import torch
from scipy.spatial.distance import cdist
from scipy.special import log_ndtr
from scipy.stats import norm

from planner import Array, Rows, VirtualLab
from planner.acquisition.base import likeness_penalty
from planner.acquisition.context import Context
from planner.acquisition.optimizing import CAUTION, OTHER_SPECIMENS, ConstrainedImprovement
from planner.analysis.simulation.loop import Work, our_proposer, work_weeks
from planner.calibration.calibrated import Models
from planner.models.lines import MELT
from planner.workflow.workspace import Workspace
from planner_steel.labs.bench import REPEATABILITY
from planner_steel.labs.departures import SCATTER, SPANS, TYPICAL
from planner_steel.labs.lab import USUAL
from scripts.benchmark_loop.runs import OBJECTIVE, Run

_EQUATIONS = ("Ms", "Bs", "time", "enrichment", "strength", "expansion", "hardness")
_LIMITED = ("Ms", "Bs", "t90", "Ms_RA")
_RESULTS = (*_LIMITED, OBJECTIVE, "UTS", "HV", "RA", "dilatation")
_STEPS = 4


def knowing_the_equations(workspace: Workspace, lab: VirtualLab, run: Run) -> Iterator[Work]:
    goals, name = workspace.study.registry.goals, "known equations"
    goals[name] = replace(goals["optimize"], name=name, acquisition=lambda c: _Improvement(c, lab))
    return work_weeks(workspace, lab, our_proposer(workspace, replace(run.request, goal=name)))


def _covariance(equation: str, left: Rows, right: Rows) -> Array:
    """Of ``Departure.at`` over its draws, with the effects of melts."""
    size = SCATTER[equation]
    used = [name != "T_iso" or not size.of_melt for name in TYPICAL]
    here, there = (
        ((rows.matrix(TYPICAL) - list(TYPICAL.values())) / list(SPANS.values()))[:, used]
        for rows in (left, right)
    )
    products, waves = here @ there.T, np.exp(-(2.5**2) / 2 * cdist(here, there, "sqeuclidean"))
    shape = products + (0.7 * products) ** 2 + 0.4**2 * waves
    return size.lab**2 + size.shape**2 * shape + size.melt**2 * (left[MELT][:, None] == right[MELT])


class Belief:
    """The departures of each equation, given the campaign's results."""

    def __init__(self, lab: VirtualLab, models: Models) -> None:
        self._lab = copy.copy(lab)
        self._lab._departures = dict.fromkeys(SCATTER, SimpleNamespace(at=lambda _: 0.0))
        measurements, done = models.contents.measurements, models.specimens("done")
        spoiled = {
            m.specimen for m in measurements if m.quantity.endswith("_seen") and m.value.number
        }
        done = [specimen for specimen in done if specimen.name not in spoiled]
        place = {s.melt: row for row, s in enumerate(done)} | {
            s.name: row for row, s in enumerate(done)
        }
        seen = [
            m for m in measurements if m.quantity in _RESULTS and (m.specimen or m.melt) in place
        ]
        self.tested = models.rows_of(done) if seen else None
        if self.tested is None:
            return
        rows = np.array([place[m.specimen or m.melt] for m in seen])
        kinds = np.array([_RESULTS.index(m.quantity) for m in seen])
        found = np.array([_on_scale(m.quantity, m.value.number) for m in seen])
        sides = np.array(["<=>".index(m.value.relation) - 1 for m in seen])
        noise = np.diag([REPEATABILITY[m.quantity] ** 2 for m in seen])
        kernels = np.array([_covariance(each, self.tested, self.tested) for each in _EQUATIONS])
        offsets = np.zeros((len(_EQUATIONS), len(done)))
        for _ in range(_STEPS):
            values, slopes = self._linearized(self.tested, offsets)
            misses = found - values[kinds, rows]
            # A bound that is met says nothing more.
            design = (slopes[:, kinds, rows] * (sides * misses >= 0))[..., None] * np.eye(
                len(done)
            )[rows]
            inverse = np.linalg.inv((design @ kernels @ design.mT).sum(axis=0) + noise)
            self._weights = design.mT @ (
                inverse @ (misses + np.einsum("eor,er->o", design, offsets))
            )
            self._precisions = design.mT @ inverse @ design
            offsets = np.einsum("ers,es->er", kernels, self._weights)

    def predict(self, rows: Rows) -> tuple[Array, Array]:
        """Means (results, rows), and each equation's part of their deviations before that axis."""
        means, variances = np.zeros((2, len(_EQUATIONS), rows.count))
        for index, equation in enumerate(_EQUATIONS):
            own = (np.diag(_covariance(equation, part, part)) for part in rows.chunks(64))
            variances[index] = np.concatenate(list(own))
            if self.tested is not None:
                shared = _covariance(equation, rows, self.tested)
                means[index] = shared @ self._weights[index]
                variances[index] -= (shared @ self._precisions[index] * shared).sum(axis=1)
        values, slopes = self._linearized(rows, means)
        return values, slopes * np.sqrt(variances.clip(min=0))[:, None]

    def _linearized(self, rows: Rows, offsets: Array) -> tuple[Array, Array]:
        def results(moved: Array) -> Array:
            effects = dict.fromkeys(SCATTER, 0.0) | dict(zip(_EQUATIONS, moved, strict=True))
            true = self._lab._austemper(rows.filled(USUAL), effects)
            return np.array([_on_scale(name, true[name]) for name in _RESULTS])

        values, steps = results(offsets), np.diag([SCATTER[each].melt for each in _EQUATIONS])
        slopes = [(results(offsets + step[:, None]) - values) / step.sum() for step in steps]
        return values, np.array(slopes)


class _Improvement(ConstrainedImprovement):
    def __init__(self, context: Context, lab: VirtualLab) -> None:
        super().__init__(context)
        self._belief = Belief(lab, context.models)
        self._record = 0.0
        if len(context.X_done):
            log_chance, strength, _ = self._predicted(context.X_done)
            self._record = strength[log_chance > np.log(0.5)].max(initial=0.0)

    def forward(self, X: torch.Tensor) -> torch.Tensor:
        log_chance, strength, deviation = self._predicted(X)
        z = ((strength - self._record) / deviation).clip(-7)
        improvement = np.log(deviation * (z * norm.cdf(z) + norm.pdf(z)))
        passing = torch.from_numpy(CAUTION * log_chance).view(X.shape[:2])
        each = passing + torch.from_numpy(improvement).view_as(passing)
        penalties = self.risk_penalty(X) + likeness_penalty(self.context, X, self.X_pending)
        return each.logsumexp(dim=1) + OTHER_SPECIMENS * passing.mean(dim=1) + penalties

    def _predicted(self, X: torch.Tensor) -> tuple[Array, Array, Array]:
        """The log chance of passing, and the strength with the deviation of its own equation."""
        judged = self.context.assess(X)
        rows = judged.predictions.rows
        values, parts = self._belief.predict(rows)
        log_chance = np.zeros(rows.count)
        for margin in judged.margins:
            condition, z = margin.condition, margin.z
            if condition.quantity in _LIMITED:
                index = _RESULTS.index(condition.quantity)
                room = values[index] - _on_scale(condition.quantity, condition.threshold(rows))
                z = condition.sign * room / np.linalg.norm(parts[:, index], axis=0).clip(min=1e-9)
            log_chance += log_ndtr(z.clip(-1e3))
        index = _RESULTS.index(OBJECTIVE)
        return log_chance, values[index], parts[_EQUATIONS.index("strength"), index].clip(min=1)


def _on_scale(name: str, values: Array | float) -> Array | float:
    return np.log10(np.minimum(values, 1e9)) if name == "t90" else values
