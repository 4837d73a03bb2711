"""Priors that a regressor learns, from the lab's literature table or from the campaign's rows."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from pydantic import TypeAdapter, ValidationError

from lab_data.errors import Refusal
from lab_data.tables import read_file
from planner._util.progress import track
from planner.models.learned.cases import Cases, Learned, check_model, quantity_cases, regressors
from planner.models.learned.inputs import Inputs, Neighbours, Spread
from planner.models.learned.scale import working_scale
from planner.models.learned.table import contents_of, read_table, with_reference
from planner.models.split import Split
from planner.models.training_data import TrainingData
from planner.problem.config import FILE_NAME, PriorChoice
from planner.problem.study import Study
from planner.spec.prior import Prior, Scores
from planner.spec.quantity import Quantity, Scale
from planner.spec.rows import Array, Formula, Rows
from planner.spec.template import Regressor

if TYPE_CHECKING:
    from planner.models.fitted import FittedModels

BEST = "best"
MAX_ROWS = 5_000
"""Of a table. The model is refitted by every command, since no pickle is ever loaded."""

_CORRECTOR = "gp"
_FOLDS = 5
_SHARES = 0.8, 0.5, 0.33, 0.5
"""The first sizes of smooth departure, lab offset, melt effect and noise, in held-out errors."""
_REACH = 0.5
"""How far a melt's own error carries, as a share of the usual distance between alloys."""
_NEGLIGIBLE = 0.01


@dataclass(frozen=True)
class Trial:
    """How one model did on held-out alloys, on the quantity's scale."""

    model: str
    mean_error: float
    spread: Spread
    scores: Scores


def learned_prior(models: "FittedModels", quantity: Quantity, choice: PriorChoice) -> Prior | None:
    """The prior that ``[priors]`` asks for, or None while the campaign has too few rows for it.

    A table without a model corrects the shipped prior, or where there is none goes to the best.
    """
    study, data, where = models.study, models.data, f"{FILE_NAME}, key priors.{quantity.name}: "
    check_model(study, choice.model or BEST, BEST, where)
    if choice.table:
        rows = read_table(read_file(study.folder / choice.table), study, {}).rows
        if len(rows) > MAX_ROWS:
            raise Refusal(
                f"{where}{choice.table} is over the limit of {MAX_ROWS:,} rows. Keep fewer."
            )
        data = TrainingData.of(contents_of(rows, study.layout), with_reference(study))
    seen, base = models.observe(data, quantity), None if choice.model else quantity.prior
    scale = _departure(quantity.scale, base) if base else working_scale(study, quantity.name)
    cases = quantity_cases(study, data, quantity, seen.take(seen.censoring == 0), scale)
    offered, name = regressors(study, cases), choice.model or (_CORRECTOR if base else BEST)
    if name not in (BEST, *offered):
        raise Refusal(f"{where}{name} is for the parts of a whole. Choose another model.")

    learner = _Learner(study, quantity, cases, cases.split(data, _FOLDS), scale)
    if (alloys := learner.split.groups_among(cases.lines)) < _FOLDS:
        if not choice.table:
            return None
        raise Refusal(
            f"{where}{choice.table} has values of {quantity.name} for {alloys} alloys, and a "
            f"prior needs {_FOLDS}. Check the column's heading, or add rows."
        )
    choose = learner.remembered_best if choice.table or name == BEST else learner.best
    trial = choose(list(offered.values()) if name == BEST else [offered[name]], where)
    model, shipped, grown = offered[trial.model], quantity.prior, learner.stretch(trial)
    residual, lab, melt, noise = (share * trial.spread.size for share in _SHARES)
    prior = Prior(learner.mean(model), None, residual, {}, grown, lab, melt, noise, trial.scores)
    if not choice.table:
        return learner.cross_fitted(prior, model, trial)
    if shipped:
        prior = replace(prior, lab=shipped.lab or lab, lengthscales=shipped.lengthscales)
    if not base:
        return prior
    # Far from the table the correction fades, and the uncertainty is that of the shipped prior.
    return replace(prior, stretch=lambda r: grown(r).clip(max=(base.spread(r) / residual).clip(1)))


def _departure(scale: Scale, base: Prior) -> Scale:
    """The scale of values as their departure from a prior's mean."""
    return Scale(
        lambda values, rows: scale.forward(values, rows) - base.mean(rows),
        lambda departures, rows: scale.back(departures + base.mean(rows), rows),
    )


@dataclass(frozen=True)
class _Learner:
    """Tries regressors on one quantity's cases, whose targets are on ``scale``."""

    study: Study
    quantity: Quantity
    cases: Cases
    split: Split
    scale: Scale

    def best(self, candidates: Sequence[Regressor], where: str) -> Trial:
        """The trial with the least error. ``where`` begins the refusal if every model fails."""
        cases, folds, trials, failures = self.cases, self.split.left_outs, [], []
        targets = self._on_own_scale(cases.targets, cases.rows)
        distances, alloys = (
            cases.held_out(cases.distance, *folds),
            self.split.groups_among(cases.lines),
        )
        for model in track(candidates, f"Trying priors for {self.quantity.name}"):
            try:
                errors = targets - cases.held_out(partial(self.mean, model), *folds)
            except Refusal as refusal:
                failures.append(refusal)
                continue
            spread = Spread.of(errors, distances)
            scores = Scores.of(errors / spread.at(distances), alloys)
            trials.append(Trial(model.name, float(np.abs(errors).mean()), spread, scores))
        if not trials:
            raise Refusal(f"{where}{failures[0]}. Choose another model.")
        return min(trials, key=lambda trial: trial.mean_error)

    def remembered_best(self, candidates: Sequence[Regressor], where: str) -> Trial:
        """Like ``best``, but kept as JSON in the folder ``cache``, which may be lost any time."""
        cases, names, adapter = self.cases, [model.name for model in candidates], TypeAdapter(Trial)
        table = np.c_[cases.inputs.points(cases.rows), cases.targets, cases.lines]
        key = hashlib.sha256(f"{self.study.fingerprint()}{names}".encode() + table.tobytes())
        path = self.study.folder / "cache" / f"{cases.name}-{key.hexdigest()[:16]}.json"
        with suppress(OSError, ValidationError):
            if (known := adapter.validate_json(path.read_bytes())).model in names:
                return known
        trial = self.best(candidates, where)
        with suppress(OSError):
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(adapter.dump_json(trial))
        return trial

    def mean(self, model: Regressor, without: tuple[int, ...] = ()) -> Learned:
        """The model's predictions on the quantity's own scale, when fitted without some lines."""
        learned = self.cases.fitted(model, without)
        return replace(learned, formula=lambda rows: self._on_own_scale(learned(rows), rows))

    def stretch(self, trial: Trial, without: tuple[int, ...] = ()) -> Formula:
        """How many times larger than usual that fit's error is at each row."""
        distance = self.cases.distance(without)
        return lambda rows: trial.spread.at(distance(rows)) / trial.spread.size

    def cross_fitted(self, prior: Prior, model: Regressor, trial: Trial) -> Prior:
        """At a measured alloy, the fit that never saw it. Elsewhere ``prior``, of all rows.

        The lab correction then learns honest errors, and puts each alloy's results back. One fit
        fades into the other as that correction fades, or the results would count twice nearby.
        """
        cases, reach = self.cases, _REACH * trial.spread.usual
        measured = Neighbours(Inputs(self.study.space, cases.rows), cases.rows)

        def blended(everywhere: Formula, by_fold: list[Formula], rows: Rows) -> Array:
            distance, nearest = measured.nearest(rows)
            weight, values = np.exp(-0.5 * (distance / reach) ** 2), everywhere(rows)
            folds = np.where(weight > _NEGLIGIBLE, self.split.folds[cases.lines[nearest]], -1)
            for fold in np.unique(folds[folds >= 0]):
                near = folds == fold
                values[near] += weight[near] * (by_fold[fold](rows.take(near)) - values[near])
            return values

        means: list[Formula] = [self.mean(model, lines) for lines in self.split.left_outs]
        stretches = [self.stretch(trial, lines) for lines in self.split.left_outs]
        # Within a melt, an error carries over the whole spread of the process variables.
        lengthscales = Neighbours(cases.inputs, cases.rows).scales
        return replace(
            prior,
            mean=replace(self.mean(model), formula=partial(blended, prior.mean, means)),
            stretch=partial(blended, self.stretch(trial), stretches),
            lengthscales=lengthscales | {n: reach * size for n, size in measured.scales.items()},
            scores=Scores(
                [], alloys=0
            ),  # Calibration scores these rows, so they must not vote twice.
        )

    def _on_own_scale(self, learned: Array, rows: Rows) -> Array:
        low, high = self.quantity.plausible
        # A scale may run to infinity at the ends of the plausible range.
        inset = 1e-12 * min(high - low, 1e6)
        values = self.scale.back(learned, rows).clip(low + inset, high - inset)
        return np.array(self.quantity.scale.forward(values, rows))
