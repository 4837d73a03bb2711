"""All of a campaign's quantities, each fitted when it is first asked for."""

import copy
import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lab_data.records import Contents, Specimen
from planner.models.additions import Additions, present
from planner.models.casting import casting_model
from planner.models.correction import LabCorrection
from planner.models.lines import MELT
from planner.models.propagation import Posteriors
from planner.models.shape import YES_OR_NO, Shape, Standardized
from planner.models.structure import Axes, Structure
from planner.models.training_data import Observations, TrainingData, number_melts
from planner.problem.study import Study
from planner.spec.prior import Prior
from planner.spec.quantity import Quantity
from planner.spec.rows import Array, Formula, Rows

_HABIT = 5  # Melts after which a column that is always empty is taken to stay so. A judgement.

# Judgements. The size of an effect that a prior does not list, in standard deviations of that
# prior. On a logarithmic scale it is kept to a range of decades: a treatment may halve a hardness.
_ANY_EFFECT, _ANY_DECADES = 5.0, (0.2, 0.6)


@dataclass(frozen=True)
class Fitted:
    """One quantity's model, and the results that it has learned from, in the quantity's unit."""

    quantity: Quantity
    correction: LabCorrection
    observations: Observations
    active_needs: tuple[str, ...]
    """The needs that move the prior's mean. The others serve only its scale or evidence."""
    blind: bool
    """Whether it has no prior and no results, so that not even a centre can be given."""


class FittedModels:
    """The models that follow from one study and one notebook, before calibration."""

    def __init__(self, study: Study, contents: Contents, data: TrainingData | None = None) -> None:
        """``data`` takes the place of the notebook's results, as when some are held out."""
        self.study, self.contents = study, contents
        self.data = data or TrainingData.of(contents, study)
        self.shapes: dict[str, Shape] = {}
        """Of the quantities that are learned from the lab alone, as far as they are fitted."""
        self._whole: FittedModels | None = None
        self._fitted: dict[str, Fitted] = {}
        self._relative: dict[str, bool] = {}
        self._fitting = {name: threading.RLock() for name in study.quantities}

    def __getitem__(self, name: str) -> Fitted:
        with self._fitting[name]:
            if name not in self._fitted:
                self._fitted[name] = self._fit(self.study.quantities[name])
        return self._fitted[name]

    def with_pending(self, contents: Contents) -> Self:
        """The same fits, for contents that differ only in work that has no results."""
        if contents is self.contents:
            return self
        models = copy.copy(self)
        models.contents = contents
        for stale in ("melt_numbers", "log_chance_of_casting", "_at_results", "_probe"):
            vars(models).pop(stale, None)
        return models

    def without(self, lines: Sequence[int]) -> "FittedModels":
        """The models of a lab that never measured these rows of ``data``.

        Shapes are fitted again. Other priors are kept, since they either do not come from the
        results or are cross-fitted already.
        """
        models = FittedModels(self.study, self.contents, self.data.without(lines))
        models._whole = self
        return models

    @cached_property
    def melt_numbers(self) -> dict[str, int]:
        return number_melts(self.contents, self.study.reference)

    @cached_property
    def log_chance_of_casting(self) -> Formula:
        """Gives the log probability that a melt of each row's composition casts without failing."""
        return casting_model(self.contents.melts.values(), self.study)

    def specimens(self, *statuses: str) -> list[Specimen]:
        return [specimen for specimen in self.contents.specimens if specimen.status in statuses]

    def rows_of(self, specimens: Sequence[Specimen]) -> Rows:
        """The inputs of specimens of the notebook. An input that one lacks gets a stand-in."""
        melts, numbers, space = self.contents.melts, self.melt_numbers, self.study.space
        defaults = {n: v.default for n, v in space.variables.items() if v.default is not None}
        stand_ins = {**self.data.stand_ins, **space.middle}
        stand_ins |= {name: defaults[name] for name in defaults.keys() & stand_ins}
        stated = ({**melts[s.melt].composition, **space.numbers(s.process)} for s in specimens)
        return Rows.from_records(
            [
                {**stand_ins, **inputs, MELT: numbers[s.melt]}
                | {f"{name}_assumed": name not in inputs for name in self.data.unset}
                for s, inputs in zip(specimens, stated, strict=True)
            ]
        )

    def expected_results(self) -> list[str]:
        """The result columns, less those that this lab has shown it leaves empty."""
        own = [measurement for measurement in self.contents.measurements if not measurement.lab]
        if len({measurement.melt for measurement in own}) < _HABIT:
            return self.study.measured
        given = {measurement.quantity for measurement in own}
        return [name for name in self.study.measured if name in given] or self.study.measured

    def has_relative_scale(self, name: str) -> bool:
        """Whether the quantity's scale differs between rows, as a depth below Ms does."""
        if name not in self._relative:
            quantity, posterior = self.study.quantities[name], self._probe.posterior(name)
            same = np.full(posterior.rows.count, np.median(posterior.mean))
            self._relative[name] = bool(np.ptp(quantity.scale.back(same, posterior.rows)))
        return self._relative[name]

    def at(self, rows: Rows) -> Posteriors:
        """Posteriors for rows. Without a ``melt`` column, each row is a melt yet to be cast."""
        return Posteriors(self, self._completed(rows))

    def _completed(self, rows: Rows) -> Rows:
        if MELT not in rows:
            rows = rows.having({MELT: -1.0 - np.arange(rows.count)})
        space = self.study.space
        return space.with_defaults(rows).filled({n: space.middle[n] for n in space.unplanned})

    # Weak references, since a cycle would keep each state that a server had in memory.
    @cached_property
    def _at_results(self) -> Posteriors:
        return Posteriors(weakref.proxy(self), self._completed(self.data.rows))

    @cached_property
    def _probe(self) -> Posteriors:
        return Posteriors(weakref.proxy(self), self._completed(self.study.space.sample(64)))

    def at_rows_of(self, data: TrainingData) -> Posteriors:
        """Posteriors for the rows of the notebook, or for a table's, whose melts are not ours."""
        if data is self.data:
            return self._at_results
        return self.at(data.rows.having({MELT: -1 - data.rows[MELT]}))

    def observe(self, data: TrainingData, quantity: Quantity) -> Observations:
        """What the notebook or a table proves of the quantity, in its own unit."""
        at = self.at_rows_of(data)
        rows = at.with_needs(quantity).having({MELT: data.rows[MELT]})
        seen = data.observations(self.study, quantity, rows)
        if not (quantity.prior or quantity.yes_no):
            # A count of 0 pores shows only that the alloy is at least good enough to have none.
            least, most = quantity.plausible
            at_end = 1 * (seen.values >= most) - (seen.values <= least)
            seen = replace(seen, censoring=np.where(seen.censoring, seen.censoring, at_end))
        # Where the quantity is not expected to exist, a bound shows no more than that.
        telling = (seen.censoring == 0) | at.exists(quantity)[seen.lines]
        usable = telling & np.isfinite(seen.on_scale(quantity).values)
        return seen.take(usable & (not quantity.exact))

    def _fit(self, quantity: Quantity) -> Fitted:
        seen = self.observe(self.data, quantity)
        learned = seen.on_scale(quantity).take(np.full(len(seen.values), quantity.corrected))
        structure = self._whole and self._whole[quantity.name].correction.structure
        if not structure or structure.is_learned:
            structure = self._structure(quantity, learned)
        prior, active = structure.prior, structure.active_needs
        # Without results, any rows show which weights the needs bring, and few are quicker.
        at = self._at_results if len(learned.lines) else self._probe
        propagated, _ = at.propagated(quantity, prior, active, learned.lines)
        unanalysed = self._unanalysed(prior, learned.rows)
        correction = LabCorrection(structure, learned, propagated, unanalysed)
        blind = not (len(seen.values) or prior.scores is None or prior.scores.alloys)
        blind |= prior.exact and any(self[quantity.needs[alias].quantity].blind for alias in active)
        return Fitted(quantity, correction, seen, active, blind)

    def _structure(self, quantity: Quantity, seen: Observations) -> Structure:
        """The quantity's model before conditioning. Without a prior, ``seen`` shapes one."""
        study, space, axes = self.study, self.study.space, Axes.of(self.study.space)
        prior = self._chosen_prior(quantity, axes)
        is_learned = prior is None
        if prior:
            size = _ANY_EFFECT * float(np.linalg.norm([prior.residual, prior.lab, prior.noise]))
            size = float(np.clip(size, *_ANY_DECADES)) if quantity.scale.is_log else size
            variables = filter(None, map(space.variable, quantity.learns))
            effects = {v.name: (v.default, prior.effects.get(v.name, size)) for v in variables}
        else:
            results = Standardized(quantity, seen, space)
            prior = results.prior(self._shape(quantity, results))
            effects = {name: (usual, results.any_effect) for name, usual in results.untried.items()}

        elements = {*space.elements, *present(self.data.rows)} - {study.config.balance}
        additions = Additions(elements | {study.config.balance}, doses=study.template.doses)
        if not prior.exact:
            example = self._probe.with_needs(quantity).take(slice(4))
            additions = additions.among(elements, prior, example)
        aliases = tuple(quantity.needs)
        moves = self._probe.secants(quantity, prior, aliases)[1] if aliases else ()
        active = tuple(alias for alias, each in zip(aliases, moves, strict=True) if each.any())
        labs = self.data.labs
        return Structure(quantity.name, prior, axes, effects, labs, additions, active, is_learned)

    def _chosen_prior(self, quantity: Quantity, axes: Axes) -> Prior | None:
        """The one that ``[priors]`` asks for, or the plugin's, with lengthscales if it has none."""
        prior, space = quantity.prior, self.study.space
        if (choice := self.study.config.priors.get(quantity.name)) and not choice.file:
            from planner.models.learned.prior import learned_prior  # Loads scikit-learn.

            prior = learned_prior(self, quantity, choice) or prior
        if not prior or prior.lengthscales:
            return prior
        read = [n for n in quantity.inputs if n in space.process and n not in quantity.learns]
        widths = {name: axes.widths[name] or 1.0 for name in [*space.elements, *read]}
        return replace(prior, lengthscales=widths)

    def _shape(self, quantity: Quantity, results: Standardized) -> Shape:
        if quantity.yes_no:
            return YES_OR_NO
        if quantity.name not in self.shapes and results.can_show_shape:
            from planner.models.shape_fitting import fitted_shape  # Loads torch.

            self.shapes[quantity.name] = fitted_shape(results)
        return self.shapes.get(quantity.name, Shape())

    def _unanalysed(self, prior: Prior, rows: Rows) -> Array:
        """The variance of each row's mean that comes of elements missing from its analysis."""
        variance = np.zeros(rows.count)
        for name, (melts, deviation) in self.data.unanalysed.items():
            if (lacking := np.isin(rows[MELT], melts)).any():
                some = rows.take(lacking)
                richer = some.having({name: some[name] + deviation})
                variance[lacking] += (prior.mean(richer) - prior.mean(some)) ** 2
        return variance
