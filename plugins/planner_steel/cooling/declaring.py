"""What the results of a cooling have in common as quantities."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from planner import Array, Domain, Prior, Quantity, Results, Rows
from planner_steel.austenitization import soak
from planner_steel.cooling import austenite
from planner_steel.fitted import load, needs
from planner_steel.sources import ATLASES, COOLING_DIAGRAMS

_LENGTHSCALES = {"C": 0.4, "Si": 2.5, "Mn": 2, "Cr": 2, "Mo": 1.5, "Al": 2, "Ni": 3}
# The doubt in each input's effect, per wt.% and in units of a prior's ``error``.
_DOUBTS = {"C": 1.2, "Si": 0.3, "Mn": 0.3, "Cr": 0.3, "Mo": 0.3, "Al": 0.6, "Ni": 0.2}
_USUAL = {"C": 0.4, "Si": 0.3, "Mn": 0.8, "Cr": 0.9, "Mo": 0.2, "Al": 0.0, "Ni": 0.9}
_USUAL_ENERGY = 2.5
"""J/mol, after a light pass at 900 °C."""


def prior(mean: Callable[[Rows], Array], error: float) -> Prior:
    """A prior around a formula that is off by ``error``, on its scale, among the fitted steels."""
    domain = Domain(**load("critical_rate")["domain"])  # Where the fitted steels lie.

    def basis(rows: Rows) -> Array:
        elements = [doubt * (rows[name] - _USUAL[name]) for name, doubt in _DOUBTS.items()]
        # The lab's results can undo the effect of either.
        state = [austenite.coarseness(rows), austenite.stored_energy(rows) / _USUAL_ENERGY]
        return error * np.array([*elements, *state, 0.3 * np.log10(rows["cooling_rate"])]).T

    return Prior(
        mean,
        basis,
        residual=0.7 * error,
        lengthscales=_LENGTHSCALES | {"cooling_rate": 1.2},
        stretch=lambda rows: np.sqrt(domain.stretch(rows)),
        lab=0.5 * error,
        melt=0.2 * error,
        noise=0.4 * error,
    )


def result(
    name: str,
    description: str,
    prior: Prior,
    builds_on: Sequence[str],
    evidence: Callable[[Results], tuple[Array, Array]] | None = None,
    withheld: Callable[[Rows], Array] = soak.missed,
    **declared: Any,
) -> Quantity:
    """A cooled specimen's quantity; ``declared`` are further fields of ``Quantity``.

    A specimen whose soak gave no austenite has no prediction. If that soak was too cold, it shows
    its old structure, and so proves nothing.
    """

    def if_austenitized(results: Results) -> tuple[Array, Array]:
        low, high = evidence(results) if evidence else (results.low[name], results.high[name])
        too_cold = soak.too_cold(results.rows, results.rows["T_austenite"])
        return np.where(too_cold, -np.inf, low), np.where(too_cold, np.inf, high)

    return Quantity(
        name,
        description=description,
        prior=prior,
        per="specimen",
        inputs=("cooling_rate", *austenite.STATE),
        needs=needs(*builds_on) | soak.NEEDS,
        evidence=if_austenitized,
        sources=[COOLING_DIAGRAMS, ATLASES],
        templates=austenite.TEMPLATES,
        withheld=withheld,
        **declared,
    )
