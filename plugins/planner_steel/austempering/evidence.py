"""What a hold proves. Each function gives (low, high) per specimen; infinite ends prove nothing."""

import numpy as np

from planner import Array, Results
from planner_steel.austempering.holds import Holds

Proof = tuple[Array, Array]
Estimate = tuple[Array, Array, Array]
"""A proof, and its standard deviation."""

_PEARLITE_HOLD = 540.0
"""°C. In a hotter hold, pearlite can form however fast the quench was."""
_NEAR_MS = 20.0
"""K of scatter in a short hold's Ms_RA. So close to Ms, each kelvin would count for much."""
_LIKELY_CARBIDES = 0.5
"""The shortage of silicon, in wt.%, beyond which carbides are taken for granted."""


def only(where: Array, low: Array, high: Array) -> Proof:
    """These ends in the rows marked by ``where``, and no proof in the others."""
    return np.where(where, low, -np.inf), np.where(where, high, np.inf)


def estimated(centre: Array, spread: Array) -> Estimate:
    """Values with their standard deviations. NaN in either proves nothing."""
    known = np.isfinite(centre) & np.isfinite(spread)
    return *only(known, centre, centre), np.where(known, spread, 0.0)


def nothing(results: Results) -> Proof:
    """For a quantity that learns through another one which it teaches, so that it counts once."""
    return np.full(results.rows.count, -np.inf), np.full(results.rows.count, np.inf)


def bainite_start(results: Results) -> Proof:
    """Bainite at a hold puts Bs above it, and a hold that should have formed some, below."""
    holds = Holds(results)
    floor = np.where(holds.bainite, holds.temperature, -np.inf)
    return _narrowed(results, "Bs", floor, holds.bs_ceiling)


def critical_rate(results: Results) -> Proof:
    """Pearlite puts the critical rate above the quench's; a clean hold puts it below."""
    holds = Holds(results)
    formed = holds.seen("pearlite_seen") & (holds.temperature < _PEARLITE_HOLD) & ~holds.cold_soak
    # Any pearlite in a melt outweighs holds that nobody looked at under the microscope.
    suspect = holds.of_melt(np.where(formed, holds.quench_rate, 0)) >= holds.quench_rate
    clean = holds.ruled_out("pearlite_seen") | (holds.reacted & ~suspect)
    slowest = results.rows.get("quench_rate", holds.quench_rate)
    floor, ceiling = np.where(formed, slowest, -np.inf), np.where(clean, holds.quench_rate, np.inf)
    return _narrowed(results, "critical_rate", floor, ceiling)


def bainite_time(results: Results) -> Proof:
    """A t90 counts as written, if the whole austenite arrived at a hold between Ms and Bs."""
    return only(Holds(results).ordinary, results.low["t90"], results.high["t90"])


def extrapolated_time(results: Results) -> Estimate:
    """The t90 that the bend of an interrupted hold's curve points to."""
    low, high = results.low["t90_estimate"], results.high["t90_estimate"]
    wanted = np.isinf(results.high["t90"]) & (low == high) & (low > results.low["t90"])
    time = np.where(wanted & Holds(results).ordinary, low, np.nan)
    return estimated(time, np.maximum(results.uncertainty.get("t90_estimate", 0.0), 0.15 * time))


def stable_austenite(results: Results) -> Estimate:
    """An Ms_RA counts as written. After an interrupted hold of unknown length, it is a ceiling.

    Where carbides form, no martensite on cooling may only mean that no austenite was left.
    """
    holds, low, high = Holds(results), results.low["Ms_RA"], results.high["Ms_RA"]
    likely = (results.rows["carbides"] > _LIKELY_CARBIDES) & ~holds.ruled_out("carbides_seen")
    carbides = holds.seen("carbides_seen") | (likely & np.isinf(low))
    low = np.where(holds.cut_short_unrecorded, -np.inf, low)
    scatter = np.maximum(results.uncertainty.get("Ms_RA", 0.0), _NEAR_MS * holds.interrupted)
    return *only(holds.ordinary & ~carbides, low, high), scatter


def carbides(results: Results) -> Proof:
    """Pearlite has carbides of its own, and a hold without bainite says nothing either way."""
    holds = Holds(results)
    seen = results.low["carbides_seen"], results.high["carbides_seen"]
    return only(~(holds.spoiled | holds.above_bs), *seen)


def property_as_written(name: str, results: Results) -> Proof:
    """A property counts for any hold of a known length, unless pearlite may be in the specimen."""
    holds = Holds(results)
    hot = holds.above_bs & (holds.temperature >= _PEARLITE_HOLD) & ~holds.ruled_out("pearlite_seen")
    counts = ~(holds.spoiled | hot | holds.cut_short_unrecorded)
    return only(counts, results.low[name], results.high[name])


def _narrowed(results: Results, name: str, floor: Array, ceiling: Array) -> Proof:
    """The bounds that a hold proves, as far as they narrow what the sheet says of the quantity."""
    low, high = results.low[name], results.high[name]
    return (
        np.where((floor > low) & (floor < high), floor, -np.inf),
        np.where((ceiling > low) & (ceiling < high), ceiling, np.inf),
    )
