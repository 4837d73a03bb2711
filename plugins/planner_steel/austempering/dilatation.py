"""The length that a hold gains, and what that tells of Bs, the kinetics and the austenite.

The reaction stops when the austenite's carbon reaches a limit that rises as the hold gets colder.
By the lever rule, the bainite fraction is then ``u / (u + w)`` at an undercooling ``u`` below Bs,
where ``w`` is the undercooling that doubles the carbon. The length grows in proportion.
"""

import numpy as np

from planner import LOG, Array, Need, Prior, Quantity, Results, Rows, hookimpl
from planner_steel.austempering import evidence, stable_austenite, tensile
from planner_steel.austempering.holds import Holds
from planner_steel.fitted import load, softplus

Estimate = tuple[Array, Array, Array]
"""(low, high, standard deviation) for each row."""

_CARBON_PER_KELVIN, _CARBON_IN_BAINITE = 0.007, 0.03
_AMPLITUDE = 0.2
"""The relative error of the formula for a fully transformed specimen."""
_AVRAMI = 2.0

_BS_SPREAD, _USELESS = 45.0, 30.0
_BS_OFFSETS = np.linspace(-3.5, 3.5, 106) * _BS_SPREAD
_WIDTHS = np.linspace(-2, 2, 7)
"""Standard scores of the logarithm of ``w``, whose standard deviation is 0.6."""
_CORNERS = np.array([1.0, 1.7, 3.0])
"""How sharply the rise turns into a plateau; 1 is the lever rule."""
_DEEP = 150.0
"""K below Bs at which curves of every shape have the formula's height."""


def _whole(rows: Rows) -> Array:
    """% of length for all bainite. Austenite shrinks faster on cooling than ferrite does."""
    return 0.7 - 0.0007 * (rows["T_iso"] - 350)


def _doubling(rows: Rows) -> Array:
    return np.maximum(rows["C"] - _CARBON_IN_BAINITE, 0.05) / _CARBON_PER_KELVIN


def _fraction(rows: Rows) -> Array:
    undercooling = softplus(rows["Bs"] - rows["T_iso"], 4.0)
    return undercooling / (undercooling + _doubling(rows))


def expected(rows: Rows) -> Array:
    return _whole(rows) * _fraction(rows)


def _doubts(rows: Rows) -> Array:
    """One standard deviation of the height, the shape, and their trends."""
    fraction = _fraction(rows)
    relative = [
        np.full(rows.count, 0.7 * _AMPLITUDE),
        0.4 * (1 - fraction),
        0.25 * (rows["C"] - 0.5),
        0.05 * (rows["T_iso"] - 350) / 100,
    ]
    return (np.array(relative) * _whole(rows) * fraction).T


def _readings(holds: Holds) -> tuple[Array, Array]:
    """Each dilatation, NaN if there is none that the formula describes, and its scatter."""
    results = holds.results
    low, high = results.low["dilatation"], results.high["dilatation"]
    spoiled = holds.pearlite | holds.below_ms | holds.seen("carbides_seen")
    found = np.where((low == high) & ~spoiled & np.isfinite(holds.temperature), low, np.nan)
    stated = results.uncertainty.get("dilatation", 0.0)
    return found, np.sqrt(0.01**2 + (0.03 * found) ** 2 + stated**2)


def _as_written(results: Results) -> evidence.Proof:
    holds = Holds(results)
    complete = (~holds.interrupted | holds.above_bs) & ~(holds.pearlite | holds.below_ms)
    return evidence.only(complete, results.low["dilatation"], results.high["dilatation"])


def bainite_start(results: Results) -> Estimate:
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
        centre[own[0]], spread[own[0]] = _vanishing_point(rows.take(own))
    # The models add the scatter of a typed Bs, which this spread has in it already.
    beyond = np.sqrt(np.maximum(spread**2 - load("Bs")["noise"] ** 2, 0))
    return _values(np.where(spread < _USELESS, centre, np.nan), beyond)


def _vanishing_point(rows: Rows) -> tuple[float, float]:
    """A melt's Bs and its standard deviation, over all heights and shapes of its curve."""
    from scipy.special import softmax

    starts = rows["Bs"][0] + _BS_OFFSETS
    widths = 0.75 * _doubling(rows)[0] * np.outer(np.exp(0.6 * _WIDTHS), np.sqrt(_CORNERS))

    def rise(undercooling: Array | float) -> Array:
        corners, x = _CORNERS[:, None, None], undercooling / widths[:, :, None, None]
        return x / (1 + x**corners) ** (1 / corners)

    deep = expected(rows.having({"Bs": rows["T_iso"] + _DEEP}))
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


def bainite_time(results: Results) -> Estimate:
    """An interrupted hold's t90: from the bend of its curve, or else from how far it got."""
    holds, rows = Holds(results), results.rows
    found, _ = _readings(holds)
    whole = expected(rows.having({"Bs": holds.best_guess("Bs")}))
    deep = holds.best_guess("Bs") - holds.temperature > 50
    finished = deep & ~holds.interrupted & np.isfinite(found)
    height = np.exp(np.log(np.maximum(found / whole, 0.1))[finished].sum() / (finished.sum() + 1))
    share = found / (height * whole)
    share = np.where(deep & (share > 0.08) & (share < 0.75), share, np.nan)
    decades = np.log10(np.log(10) / -np.log1p(-share)) / _AVRAMI
    time = np.fmax(holds.seconds, results.low["t90"]) * 10**decades
    spread = time * np.log(10) * np.hypot(0.1, 0.35 * decades)

    read = results.low["t90_estimate"] == results.high["t90_estimate"]
    time = np.where(read, results.low["t90_estimate"], time)
    stated = results.uncertainty.get("t90_estimate", 0.0)
    spread = np.where(read, np.maximum(stated, 0.15 * time), spread)
    wanted = np.isinf(results.high["t90"]) & (read | holds.interrupted) & holds.ordinary
    return _values(np.where(wanted & (time > results.low["t90"]), time, np.nan), spread)


def _final_fraction(holds: Holds) -> Array:
    """Of bainite; NaN where the hold did not run its course."""
    fraction = _readings(holds)[0] / _whole(holds.results.rows)
    return np.where(holds.ordinary & ~holds.interrupted, fraction.clip(0, 0.95), np.nan)


def austenite_start(results: Results) -> Estimate:
    """More bainite leaves austenite with more carbon, and so with a lower Ms_RA."""
    holds, scale = Holds(results), stable_austenite.scale()
    rows, fraction = results.rows, _final_fraction(holds)
    undercooling = _doubling(rows) * fraction / (1 - fraction)
    measured = np.where(results.low["Ms_RA"] == results.high["Ms_RA"], results.low["Ms_RA"], np.nan)
    # In logarithms, an error in the height is an error in the undercooling times this.
    leverage = 1 / (1 - fraction)
    with np.errstate(divide="ignore", invalid="ignore"):
        misses = np.log(-scale.forward(measured, rows) / undercooling) / leverage
    unmeasured = np.isnan(measured) & (fraction > 0.1) & (fraction < 0.85)
    offset, error = _calibrated(np.where(fraction > 0.1, misses, np.nan))
    centre = -undercooling * np.exp(offset * leverage)
    ms_ra = scale.back(centre, rows)
    spread = scale.back(centre * (1 - error * leverage), rows) - ms_ra
    agrees = (ms_ra > results.low["Ms_RA"]) & (ms_ra < results.high["Ms_RA"])
    return _values(np.where(unmeasured & agrees, ms_ra, np.nan), spread)


def retained_austenite(results: Results) -> Estimate:
    """What did not turn to bainite, if it then formed no martensite and kept its carbon.

    The usual dilatation stands for the usual amount, which X-rays find below the lever rule's.
    """
    holds, rows = Holds(results), results.rows
    stable = (results.high["Ms_RA"] < 100) & (rows["carbides"] < 0)
    usual = 100 - tensile.austenite_prior().mean(rows) ** 2
    bainite = np.where(stable, usual * _final_fraction(holds) / _fraction(rows), np.nan)
    measured = np.where(results.low["RA"] == results.high["RA"], results.low["RA"], np.nan)
    unmeasured = np.isinf(results.low["RA"]) & np.isinf(results.high["RA"]) & (bainite > 30)
    with np.errstate(divide="ignore", invalid="ignore"):
        offset, error = _calibrated(np.log((100 - measured) / bainite))
    austenite = np.maximum(100 - bainite * np.exp(offset), 3)
    return _values(np.where(unmeasured, austenite, np.nan), usual * error)


def _calibrated(misses: Array) -> tuple[float, float]:
    """The logarithm of the factor that this lab's fractions are off by, and each one's error.

    ``misses`` are from specimens that had both kinds of measurement. What stays unknown of the
    factor is common to all estimates, as the planner assumes of any rule that teaches.
    """
    misses, scatter = misses[np.isfinite(misses)], 0.07
    variance = 1 / (_AMPLITUDE**-2 + len(misses) / scatter**2)
    offset = variance * misses.sum() / scatter**2
    own = (4 * scatter**2 + np.square(misses - offset).sum()) / (4 + len(misses))
    return offset, np.sqrt(own + variance)


def _values(centre: Array, spread: Array) -> Estimate:
    known = np.isfinite(centre) & np.isfinite(spread)
    return *evidence.only(known, centre, centre), np.where(known, spread, 0.0)


@hookimpl
def planner_quantities() -> list[Quantity]:
    lengthscales = {"C": 0.5, "Si": 2.5, "Mn": 2, "Cr": 2, "Mo": 2, "Al": 2, "T_iso": 120}
    return [
        Quantity(
            "dilatation",
            "%",
            "Length gained by the end of the hold's reaction",
            plausible=(-0.1, 1.5),
            prior=Prior(expected, _doubts, 0.03, lengthscales, melt=0.015, noise=0.02),
            per="specimen",
            inputs=("T_iso",),
            needs={name: Need(name) for name in ("Bs", "Ms", "t90", "t90_estimate")},
            evidence=_as_written,
            teaches={
                "Bs": bainite_start,
                "t90": bainite_time,
                "Ms_RA": austenite_start,
                "RA": retained_austenite,
            },
            aliases=("dilation",),
            templates=("austempering",),
        ),
        Quantity(
            "t90_estimate",
            "s",
            "t90 as extrapolated from the curve of an interrupted hold",
            plausible=(0.1, 1e8),
            prior=Prior(lambda rows: np.log10(rows["t90"]), noise=0.1),
            per="specimen",
            inputs=("T_iso",),
            scale=LOG,
            needs={"t90": Need("t90")},
            evidence=evidence.nothing,
            hidden=True,
            templates=("austempering",),
        ),
    ]
