"""The shares of ferrite, pearlite, bainite, retained austenite and martensite after a cooling.

Each in turn takes a fraction of what is left, and martensite gets the rest. The lab's results
correct those four fractions, so the shares add up to 100 % whatever it has measured. A fraction x
is modelled by its extent, log10(-ln(1 - x)), which by Avrami's law is linear in log time.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from planner import ANGULAR, Array, Prior, Quantity, Results, Rows
from planner_steel.cooling.curves import AT_THE_START, BAINITE, FERRITE, PEARLITE, PHASES
from planner_steel.cooling.declaring import prior, result
from planner_steel.cooling.transformation import (
    AUSTENITE,
    IN_TURN,
    MARTENSITE,
    NEEDS,
    Transformation,
    shares_of,
)
from planner_steel.fitted import Figures

NAMES = {name: f"f_{name}" for name in (FERRITE, PEARLITE, BAINITE, MARTENSITE)} | {AUSTENITE: "RA"}
SHARES = tuple(NAMES.values())
EXTENTS = tuple(f"{name}_extent" for name in IN_TURN)

_ERRORS = {FERRITE: 0.12, PEARLITE: 0.15, BAINITE: 0.15, AUSTENITE: 0.3}
"""Of each extent, beyond what it inherits from the rates that avoid ferrite and bainite.

No source measures the austenite after a cooling, so it is allowed a factor of two.
"""
_METALLOGRAPHY = 0.05
"""The scatter of a counted share on the angular scale: 5 points at 50 %."""
_NEARLY_ALL, _LEAST_LEFT = 0.97, 5.0
"""A higher fraction is only a bound, and one of less than 5 % of the specimen says nothing."""


def predicted(rows: Rows, extents: Sequence[str] = EXTENTS) -> dict[str, Array]:
    """Fractions of the whole, from rows that have these extents."""
    return shares_of([_fraction(rows[name]) for name in extents])


def _fraction(extent: Array) -> Array:
    """Rounded, so that a phase that does not form has 0 % and not 1e-9."""
    return -np.expm1(-(10**extent)).round(5) + 0.0


def _extent(fraction: Array | float) -> Array:
    return np.log10(-np.log1p(-np.clip(fraction, 1e-12, 1 - 1e-15)))


def _percent_ranges(figures: Figures, results: Results) -> dict[str, tuple[Array, Array]]:
    """Each share as it was counted; or else from what the counted ones leave to what they allow.

    Where martensite is counted, the likeliest of the uncounted phases has its part of the rest.
    """
    expected = Transformation(results.rows, figures).shares
    low = {name: results.low[column].clip(min=0) for name, column in NAMES.items()}
    high = {name: results.high[column].clip(max=100) for name, column in NAMES.items()}
    counted = {name: np.isfinite(results.high[column]) for name, column in NAMES.items()}
    most = 100 - sum(low.values())
    rest = 100 - sum(high[name] * counted[name] for name in NAMES)
    rest = (rest - 100 * expected[AUSTENITE] * ~counted[AUSTENITE]) * counted[MARTENSITE]
    weights = np.array([expected[phase] * ~counted[phase] for phase in PHASES])
    parts = weights / np.maximum(weights.sum(axis=0), 1e-30) * (weights == weights.max(axis=0))
    least = dict(zip(PHASES, rest * parts, strict=True))
    least[AUSTENITE] = 100 - sum(high[name] for name in (*PHASES, MARTENSITE))
    return {
        name: (
            np.where(np.isinf(results.low[NAMES[name]]), least[name], low[name]),
            np.where(counted[name], high[name], most + low[name]),
        )
        for name in IN_TURN
    }


def _extent_evidence(turn: int, figures: Figures, results: Results) -> tuple[Array, Array]:
    """A share as a fraction of what the earlier ones leave: as counted, or else as predicted."""
    left, ranges = np.full(results.rows.count, 100.0), _percent_ranges(figures, results)
    for earlier, extent in zip(IN_TURN[:turn], EXTENTS, strict=False):
        left -= (left * _fraction(results.rows[extent])).clip(*ranges[earlier])
    ends = ranges[IN_TURN[turn]]
    low, high = (end / np.maximum(left, _LEAST_LEFT) for end in ends)
    telling = left >= _LEAST_LEFT
    return (
        np.where(telling & (low >= AT_THE_START), _extent(low.clip(max=_NEARLY_ALL)), -np.inf),
        np.where(telling & (high <= _NEARLY_ALL), _extent(high.clip(min=AT_THE_START)), np.inf),
    )


def _extent_quantity(turn: int, figures: Figures) -> Quantity:
    name = IN_TURN[turn]

    def expected(rows: Rows) -> Array:
        cooled = Transformation(rows, figures)
        if name == AUSTENITE:  # It follows what the lab has taught of the phases that enrich it.
            ferrite, _, bainite = (_fraction(rows[extent]) for extent in EXTENTS[:turn])
            return _extent(cooled.retained(ferrite, bainite))
        return _extent(cooled.taken(name))

    return result(
        EXTENTS[turn],
        f"How far the {name} gets with what is left to it",
        prior(expected, _ERRORS[name]),
        (*NEEDS, *EXTENTS[:turn]),
        partial(_extent_evidence, turn, figures),
        unit="",
        plausible=(-13, 3),
        hidden=True,
    )


def _share(name: str) -> Quantity:
    extents = EXTENTS if name == MARTENSITE else EXTENTS[: IN_TURN.index(name) + 1]

    def angle(rows: Rows) -> Array:
        return ANGULAR.forward(100 * predicted(rows, extents)[name], rows)

    words = "retained austenite" if name == AUSTENITE else name
    return result(
        NAMES[name],
        f"{words.capitalize()} at room temperature",
        Prior(angle, noise=_METALLOGRAPHY),
        extents,
        unit="%",
        plausible=(0, 100),
        scale=ANGULAR,
        corrected=False,
        is_share=True,
        aliases=(words, f"{words} fraction"),
    )


def quantities(figures: Figures) -> list[Quantity]:
    return [*(_extent_quantity(turn, figures) for turn in range(len(IN_TURN))), *map(_share, NAMES)]
