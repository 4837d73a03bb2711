"""Posteriors of quantities that build on each other, with the needs' uncertainty propagated."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, Self

import numpy as np

from lab_data.elements import ELEMENTS
from planner.models.correction import MOST_PROPAGATED
from planner.models.inference import hazard
from planner.models.lines import MELT
from planner.models.posterior import Posterior
from planner.spec.prior import Prior
from planner.spec.quantity import Need, Quantity
from planner.spec.rows import Array, Rows

if TYPE_CHECKING:
    from planner.models.fitted import FittedModels

# Standard deviations of a need over which its effect is linearized: most of a 90 % interval.
_SECANT = 1.5
_FEW_ROWS = 1000


class Posteriors:
    """The posteriors at one set of rows. Each is worked out once, however many need it."""

    def __init__(self, models: "FittedModels", rows: Rows) -> None:
        self.models, self.rows = models, rows
        self._posteriors: dict[str, Posterior] = {}
        self._values: dict[tuple[str, str | None, float], Array] = {}
        self._variants: dict[object, Self] = {}
        self._locks = {name: threading.RLock() for name in models.study.quantities}

    def at(self, inputs: Mapping[str, Array | float]) -> Self:
        """The same rows with some inputs set otherwise. What does not depend on them is reused."""
        if not inputs:
            return self
        study = self.models.study
        # A derived input follows the changed ones, unless it is itself among them.
        rows = study.space.with_derived(self.rows.having(inputs)).having(inputs)
        other = type(self)(self.models, rows)
        if not inputs.keys() & ELEMENTS:
            derived, known = study.space.derived, self._posteriors.copy()
            changed = set(inputs).union(*(derived[n].follows for n in inputs.keys() & derived))
            other._posteriors = {n: p for n, p in known.items() if not study.inputs(n) & changed}
        return other

    @property
    def as_judged(self) -> Self:
        """The same rows at the inputs at which objectives are read."""
        return self._variant(self.models.study.judged_at)

    def posterior(self, name: str) -> Posterior:
        """A quantity's posterior, on its scale. The parts of a whole add up to 100."""
        quantities = self.models.study.quantities
        quantity, posterior = quantities[name], self._alone(name)
        if not quantity.part_of:
            return posterior
        parts = [q for q in quantities.values() if q.part_of == quantity.part_of]
        shares = {q.name: value_of(q, self._alone(q.name)) for q in parts}
        share = 100 * shares[name] / np.maximum(sum(shares.values()), 1e-9)
        return replace(posterior, mean=quantity.scale.forward(share, posterior.rows))

    def with_needs(self, quantity: Quantity) -> Rows:
        """The rows with a column for each need's centre."""
        rows = self.rows
        for alias, need in quantity.needs.items():
            rows = rows.having({alias: self._value(need, rows)})
        return rows

    def exists(self, quantity: Quantity) -> Array:
        """Where the centres of the needs exceed the inputs that the quantity requires them to."""
        rows, exists = self.with_needs(quantity), np.ones(self.rows.count, dtype=bool)
        for need in quantity.needs.values():
            if need.above:
                exists &= self._value(replace(need, above=None), rows) > rows[need.above]
        return exists

    def secants(
        self, quantity: Quantity, prior: Prior, aliases: tuple[str, ...], index: Array | None = None
    ) -> tuple[Array, Array]:
        """The prior's mean, and how it moves as each need falls or rises by a standard deviation.

        The moves have the shape (needs, 2, rows), for the rows of ``index`` or else all. A tangent
        would claim certainty where a formula is flat at the centre but not over the whole interval.
        """
        rows, needs, sides = self.with_needs(quantity), quantity.needs, (-_SECANT, _SECANT)
        moved = ({a: self._value(needs[a], rows, z)} for a in aliases for z in sides)
        calls = [rows, *map(rows.having, moved)]
        calls = calls if index is None else [each.take(index) for each in calls]
        count = calls[0].count
        if count < _FEW_ROWS:  # A formula then costs only its call, so all go into one.
            calls = [Rows((name, np.concatenate([each[name] for each in calls])) for name in rows)]
        means = np.concatenate(list(map(prior.mean, calls))).reshape(1 + 2 * len(aliases), count)
        return means[0], (means[1:] - means[0]).reshape(len(aliases), 2, count) / _SECANT

    def propagated(
        self, quantity: Quantity, prior: Prior, aliases: tuple[str, ...], index: Array | None = None
    ) -> tuple[Posterior | None, Array]:
        """The prior's mean with the uncertainty that these needs bring, and their ``secants``."""
        if not aliases:
            return None, np.zeros(0)
        rows, terms = self.with_needs(quantity), []
        mean, moves = self.secants(quantity, prior, aliases, index)
        for alias, (falling, rising) in zip(aliases, moves, strict=True):
            # Needs enter as they were when the quantity was fitted, so without any calibration.
            declared = quantity.needs[alias]
            need = Posteriors.posterior(self._read_at(declared, rows), declared.quantity)
            need = need if index is None else need.take(index)
            steeper = np.where(np.abs(rising) > np.abs(falling), rising, -falling)
            terms.append(need.truncated(MOST_PROPAGATED).times(steeper / need.deviation))
        return replace(reduce(Posterior.plus, terms), mean=mean), moves

    def _alone(self, name: str) -> Posterior:
        """A quantity's posterior, before the parts of a whole are made to add up."""
        with self._locks[name]:
            if name not in self._posteriors:
                self._posteriors[name] = self._worked_out(name)
        return self._posteriors[name]

    def _worked_out(self, name: str) -> Posterior:
        model = self.models[name]
        quantity, prior = model.quantity, model.correction.prior
        propagated, moves = self.propagated(quantity, prior, model.active_needs)
        posterior = model.correction.posterior(self.with_needs(quantity), propagated)
        if propagated:
            # The share of the needs' variance that holds below the mean, and above it.
            reaches = np.square([moves.min(axis=1).clip(max=0), moves.max(axis=1).clip(min=0)])
            shares = reaches.sum(axis=1) / np.maximum(reaches.max(axis=0).sum(axis=0), 1e-300)
            of_needs = posterior.spread**2 - posterior.only([name]).spread ** 2
            posterior.overstated = np.maximum(of_needs, 0) * (1 - shares)
        return posterior

    def _value(self, need: Need, rows: Rows, z: float = 0.0) -> Array:
        """A need's value in its own unit, ``z`` standard deviations from its centre."""
        at, key = self._read_at(need, rows), (need.quantity, need.above, z)
        if key not in at._values:
            at._values[key] = at._value_here(*key)
        return at._values[key]

    def _value_here(self, name: str, above: str | None, z: float) -> Array:
        """A need that must lie ``above`` an input gets the moments of a posterior cut off there."""
        quantity, correction = self.models[name].quantity, self.models[name].correction
        if not (z or above or len(correction.melts) or quantity.part_of):
            # Without results the centre is the formula's, so nothing has to be propagated for it.
            rows = self.with_needs(quantity)
            return value_of(quantity, Posterior(rows, rows[MELT], correction.prior.mean(rows)))
        posterior = Posteriors.posterior(self, name)
        if not above:
            side = (
                np.maximum(posterior.deviation**2 - posterior.overstated_towards(z), 0) if z else 0
            )
            return value_of(quantity, posterior, z * np.sqrt(side))
        least = quantity.scale.forward(self.rows[above], posterior.rows)
        edge = np.maximum((least - posterior.mean) / posterior.deviation, -8)
        centre = hazard(edge)
        shift = np.maximum(centre + z * np.sqrt(np.clip(1 - centre * (centre - edge), 0, 1)), edge)
        return value_of(quantity, posterior, shift * posterior.deviation)

    def _read_at(self, need: Need, rows: Rows) -> Self:
        return self._variant({n: at(rows) if callable(at) else at for n, at in need.at.items()})

    def _variant(self, inputs: Mapping[str, Array | float]) -> Self:
        """Like ``at``, but kept, since several quantities often need one at the same inputs."""
        key = tuple((name, np.asarray(values).tobytes()) for name, values in inputs.items())
        if inputs and key not in self._variants:
            self._variants.setdefault(key, self.at(inputs))
        return self._variants.get(key, self)


def value_of(quantity: Quantity, posterior: Posterior, shift: Array | float = 0.0) -> Array:
    """The mean, shifted on the quantity's scale, in its own unit. For yes or no, the margin."""
    value = quantity.scale.back(posterior.mean + shift, posterior.rows)
    return value if quantity.yes_no else np.clip(value, *quantity.plausible)
