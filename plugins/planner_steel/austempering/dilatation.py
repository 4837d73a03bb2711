"""The length that a hold gains, and what that tells of Bs.

The length grows in proportion to the bainite, so over a melt's finished holds it dwindles to
nothing at Bs.
"""

import numpy as np
from scipy.special import softmax

from planner import Array, Prior, Quantity, Results, Rows, hookimpl
from planner_steel.austempering import evidence, shares, state
from planner_steel.austempering.holds import Holds
from planner_steel.fitted import load, needs

_AMPLITUDE = 0.2
"""The relative error of the formula for a fully transformed specimen."""

_BS_SPREAD, _USELESS = 45.0, 30.0
_BS_OFFSETS = np.linspace(-3.5, 3.5, 106) * _BS_SPREAD
_WIDTHS = np.linspace(-2, 2, 7)
"""Standard scores of the logarithm of a curve's width, whose standard deviation is 0.6."""
_CORNERS = np.array([1.0, 1.7, 3.0])
"""How sharply the rise turns into a plateau; 1 is the lever rule."""
_DEEP, _DEEP_BAINITE = 150.0, 0.82
"""K below Bs at which curves of every shape have the same share of bainite, and that share."""


def _whole(rows: Rows) -> Array:
    """The % of length that a specimen would gain if it all became bainite.

    Austenite shrinks faster on cooling than ferrite does, and carbon has widened it already.
    """
    return (0.7 - 0.0007 * (rows["T_iso"] - 350)) * (1 - 0.4 * np.minimum(rows["C"], 1.2))


def expected(rows: Rows) -> Array:
    return _whole(rows) * state.bainite(rows)


def _doubts(rows: Rows) -> Array:
    """One standard deviation of the height, the shape, and their trends."""
    relative = [
        np.full(rows.count, 0.7 * _AMPLITUDE),
        0.4 * (1 - state.lever_rule(rows, state.undercooling(rows))),
        0.25 * (rows["C"] - 0.5),
        0.05 * (rows["T_iso"] - 350) / 100,
    ]
    return (np.array(relative) * expected(rows)).T


def _readings(holds: Holds) -> tuple[Array, Array]:
    """Each dilatation, NaN if there is none that the formula describes, and its scatter."""
    results = holds.results
    low, high = results.low["dilatation"], results.high["dilatation"]
    spoiled = holds.spoiled | holds.below_ms | holds.seen("carbides_seen")
    found = np.where((low == high) & ~spoiled & np.isfinite(holds.temperature), low, np.nan)
    stated = results.uncertainty.get("dilatation", 0.0)
    return found, np.sqrt(0.01**2 + (0.03 * found) ** 2 + stated**2)


def bainite_start(results: Results) -> evidence.Estimate:
    """Where a melt's dilatations dwindle to nothing, unless the sheet gives its Bs."""
    holds = Holds(results)
    found, scatter = _readings(holds)
    complete = ~holds.interrupted | np.isfinite(holds.bs_ceiling)
    used = np.isfinite(found) & complete & (results.low["Bs"] < results.high["Bs"])
    melts = results.rows["melt"]
    rows = results.rows.having({"Bs": holds.expected_bs, "found": found, "scatter": scatter})
    centre, spread = np.full((2, rows.count), np.nan)
    for melt in np.unique(melts[used & holds.bainite]):
        own = np.flatnonzero(used & (melts == melt))
        centre[own], spread[own] = _vanishing_point(rows.take(own))
    # The models add the scatter of a typed Bs, which this spread has in it already.
    beyond = np.sqrt(np.maximum(spread**2 - load("Bs")["noise"] ** 2, 0))
    return evidence.estimated(np.where(spread < _USELESS, centre, np.nan), beyond)


def _vanishing_point(rows: Rows) -> tuple[float, float]:
    """A melt's Bs and its standard deviation, over all heights and shapes of its curve."""
    starts = rows["Bs"][0] + _BS_OFFSETS
    widths = 0.75 * state.doubling(rows)[0] * np.outer(np.exp(0.6 * _WIDTHS), np.sqrt(_CORNERS))

    def rise(undercooling: Array | float) -> Array:
        corners, x = _CORNERS[:, None, None], undercooling / widths[:, :, None, None]
        return x / (1 + x**corners) ** (1 / corners)

    deep = _whole(rows) * _DEEP_BAINITE
    curves = deep * rise(np.maximum(starts[:, None] - rows["T_iso"], 0)) / rise(_DEEP)
    # The height enters linearly, so it is integrated out. Shapes: (widths, corners, starts).
    curves, found = curves / rows["scatter"], rows["found"] / rows["scatter"]
    precision = np.square(curves).sum(axis=-1) + _AMPLITUDE**-2
    misfit = found @ found + _AMPLITUDE**-2 - (curves @ found + _AMPLITUDE**-2) ** 2 / precision
    # Readings that no curve fits must scatter more than was assumed.
    misfit /= max(misfit.min() / rows.count, 1)
    improbable = misfit + np.log(precision) + _WIDTHS[:, None, None] ** 2
    chance = softmax(-(improbable + (_BS_OFFSETS / _BS_SPREAD) ** 2) / 2).sum(axis=(0, 1))
    offset = chance @ _BS_OFFSETS
    variance = chance @ (_BS_OFFSETS - offset) ** 2 + 2.0**2
    # The models bring their own prior, so the wide one that was used here is divided out.
    own_share = max(1 - variance / _BS_SPREAD**2, 1e-3)
    return rows["Bs"][0] + offset / own_share, np.sqrt(variance / own_share)


@hookimpl
def planner_quantities() -> list[Quantity]:
    lengthscales = {"C": 0.5, "Si": 2.5, "Mn": 2, "Cr": 2, "Mo": 2, "Al": 2, "T_iso": 120}
    prior = Prior(expected, _doubts, 0.03, lengthscales, melt=0.015, noise=0.02)
    length = shares.of_specimen(
        "dilatation",
        "Length gained during the hold",
        prior,
        needs("t90_estimate"),  # So that every campaign that reads curves has that quantity.
        plausible=(-0.1, 1.5),
        teaches={"Bs": bainite_start},
        aliases=("dilation",),
    )
    return [length]
