"""One phase's Gibbs energy, its chemical potentials, and its driving force against others'.

Arrays have one row per state. Energies are in J per mole of formula units, temperatures in K.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from planner import Array

GAS_CONSTANT = 8.3145
TRACE = 1e-12
"""The least site fraction, which keeps its logarithm finite."""

_POSITIVE = 1e-7
"""The least driving force that counts, in RT. Austenite's against itself is 0, plus rounding."""
_SETTLED = 1e-7
_HOPELESS = 30.0
"""A search ends when even this many times its next gain would leave the force negative."""
_MAX_STEPS = 200


@dataclass(frozen=True)
class Phase:
    """A phase in the compound energy formalism: constituents that mix on sublattices."""

    name: str
    atoms: Array
    """Moles of each element that each site fraction brings, shape (site fractions, elements)."""
    sublattice: Array
    """The sublattice of each site fraction, in rising order."""
    sites: Array
    """The size of each site fraction's sublattice."""
    compiled: Callable[[Array], Array]
    """From rows of (temperature, site fractions...) to rows of (energy, gradient...)."""

    def gibbs(self, fractions: Array, kelvin: Array) -> tuple[Array, Array]:
        """The Gibbs energy, and its gradient in the site fractions."""
        values = self.compiled(np.column_stack([kelvin, fractions]))
        return values[:, 0], values[:, 1:]

    def sublattice_sums(self, values: Array) -> Array:
        """For each site fraction, the sum of ``values`` over its sublattice."""
        return values @ np.equal.outer(self.sublattice, self.sublattice).astype(float)

    def normalized(self, weights: Array) -> Array:
        """Site fractions in proportion to ``weights`` on each sublattice."""
        return np.maximum(weights / self.sublattice_sums(weights), TRACE)

    def holding(self, moles: Array) -> Array:
        """The site fractions of a solid solution that holds all of an alloy's atoms.

        Metals fill the first sublattice, and what interstitials leave of the second is vacant.
        """
        amounts = moles @ (self.atoms > 0).T / self.sites
        fractions = amounts / self.sublattice_sums(amounts)[:, :1]
        vacant = ~self.atoms.any(axis=1)
        return np.maximum(fractions + vacant * (1 - self.sublattice_sums(fractions)), TRACE)

    def potentials(self, fractions: Array, kelvin: Array) -> Array:
        """The chemical potential of each element, shape (rows, elements).

        They solve ``∂G/∂y = atoms · μ + λ`` with one multiplier λ per sublattice, and
        ``G = μ · N``, which with the former says ``Σλ = y · ∂G/∂y − G``.
        """
        energy, gradient = self.gibbs(fractions, kelvin)
        elements = self.atoms.shape[1]
        on_sublattice = np.equal.outer(self.sublattice, np.unique(self.sublattice))
        closure = np.append(np.zeros(elements), np.ones(on_sublattice.shape[1]))
        equations = np.vstack([np.hstack([self.atoms, on_sublattice]), closure])
        known = np.column_stack([gradient, (fractions * gradient).sum(axis=1) - energy])
        return known @ np.linalg.pinv(equations)[:elements].T

    def can_form(self, potentials: Array, kelvin: Array, moles: Array) -> Array:
        """Whether the driving force ``μ · N − G`` is positive at some constitution near ``moles``.

        Climbs by successive substitution in ln y, which is exact in one step for an ideal phase.
        Each row halves its own step when it overshoots, and leaves as soon as its answer is known.
        """
        reward = potentials @ self.atoms.T
        forms = np.zeros(len(kelvin), bool)
        rows, step, present = np.arange(len(kelvin)), np.ones(len(kelvin)), self.atoms > 0
        fractions = self.normalized(moles @ present.T + ~present.any(axis=1) + 1e-9)
        force, ascent = self._force(fractions, kelvin, reward)
        for _ in range(_MAX_STEPS):
            forms[rows] = force > _POSITIVE
            # What a full step would gain if the phase were ideal. It is 0 only at a summit.
            ideal = np.log(self.sublattice_sums(fractions * np.exp(ascent.clip(max=50))))
            gain = (self.sites * fractions * ideal).sum(axis=1)
            going = ~forms[rows] & (gain > _SETTLED) & (force + _HOPELESS * gain > 0)
            if not going.any():
                break
            rows, step, fractions, force, ascent = (
                column[going] for column in (rows, step, fractions, force, ascent)
            )
            trial = self.normalized(fractions * np.exp((step[:, None] * ascent).clip(-50, 50)))
            trial_force, trial_ascent = self._force(trial, kelvin[rows], reward[rows])
            better = trial_force > force
            for column, new in ((fractions, trial), (force, trial_force), (ascent, trial_ascent)):
                column[better] = new[better]
            step = np.where(better, np.minimum(1.5 * step, 1), step / 2)
        return forms

    def _force(self, fractions: Array, kelvin: Array, reward: Array) -> tuple[Array, Array]:
        """The driving force in RT, and the change in each ln y that it asks for."""
        energy, gradient = self.gibbs(fractions, kelvin)
        thermal = GAS_CONSTANT * kelvin
        ascent = (reward - gradient) / (self.sites * thermal[:, None])
        force = ((reward * fractions).sum(axis=1) - energy) / thermal
        return force, ascent - self.sublattice_sums(fractions * ascent)
