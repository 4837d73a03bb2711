"""What a cooling proves. Functions give (low, high) per specimen; infinite ends prove nothing.

A dilatometer shows where the first transformation starts but not what it is, so the start is
compared with Bs and Ms. One that could be either of two phases teaches neither.
"""

import numpy as np

from planner import Array, Results
from planner_steel.cooling.curves import AT_THE_START, COLDEST, FERRITE

ABSENT = 0.0
"""Stands for the temperature of something that does not happen on cooling to 0 °C."""

COLDEST_READING = 50.0
"""°C. A bound such as ``<50`` says as much as ``ABSENT``."""
_SAFE_MARGIN = {"measured": 20.0, "predicted": 60.0}
"""K by which a start must lie above Bs or Ms to be clear of it."""
_READING_ERROR = 10.0
_TRACE = 100 * AT_THE_START
_FERRITE_FIRST = 0.35
"""wt.% C, below which ferrite comes before any pearlite."""


def ferrite_or_pearlite(results: Results) -> tuple[Array, Array]:
    """The runs that show one of them, and those that show neither."""
    typed = np.maximum(results.low["Fs"], results.low["Ps"]) > ABSENT
    counted = np.maximum(results.low["f_ferrite"], results.low["f_pearlite"]) >= _TRACE
    formed = typed | counted | starts_above(results, "Bs")
    none_typed = np.maximum(results.high["Fs"], results.high["Ps"]) < _bainite_range(results)
    none_counted = np.maximum(results.high["f_ferrite"], results.high["f_pearlite"]) < _TRACE
    return formed, (none_typed | none_counted | starts_in_bainite_range(results)) & ~formed


def bainite(results: Results) -> tuple[Array, Array]:
    """The runs that show it, and those that do not although all the austenite was still there."""
    low, high = start("Bs_cct", results)
    formed = (low > ABSENT) | (results.low["f_bainite"] >= _TRACE)
    avoided = (high <= COLDEST_READING) | (results.high["f_bainite"] < _TRACE)
    return formed, avoided & ~formed & ~ferrite_or_pearlite(results)[0]


def bounded(
    name: str, results: Results, rate: Array, formed: Array, avoided: Array
) -> tuple[Array, Array]:
    """A phase that formed puts the rate that avoids it above the run's; its absence, below.

    What the sheet says of that rate itself stands, also against a run.
    """
    low, high = results.low[name], results.high[name]
    tighter = (rate > low) & (rate < high)
    return np.where(formed & tighter, rate, low), np.where(avoided & tighter, rate, high)


def first_start(results: Results) -> tuple[Array, Array]:
    """As written, or else the warmest start of a table that gives all four."""
    low, high = results.low["cooling_start"], results.high["cooling_start"]
    names = ("Fs", "Ps", "Bs_cct", "Ms_cct")
    least, most = (np.max([ends[n] for n in names], axis=0) for ends in (results.low, results.high))
    tabled = np.isinf(low) & np.isinf(high) & (least == most) & (least > ABSENT)
    return np.where(tabled, least, low), np.where(tabled, most, high)


def written(name: str, results: Results) -> tuple[Array, Array]:
    """The column as it stands, except that ``ABSENT`` is only a bound."""
    low, high = results.low[name], results.high[name]
    return np.where(low == ABSENT, -np.inf, low), high


def start(name: str, results: Results) -> tuple[Array, Array]:
    """The start of ferrite, pearlite or bainite: as written, or else as the first start shows.

    Whether a warm start is ferrite or pearlite, the curve does not tell. Either way, neither of
    them began any earlier.
    """
    low, high = results.low["cooling_start"], results.high["cooling_start"]
    cold = starts_in_bainite_range(results)
    if name == "Bs_cct":
        martensite = high < _best_guess(results, "Ms") + _READING_ERROR
        low = np.where(cold & starts_above(results, "Ms"), low, -np.inf)
        high = np.where(martensite, ABSENT, np.where(cold, high, np.inf))
    else:
        ferrite = (name == "Fs") & (results.rows["C"] < _FERRITE_FIRST)
        low = np.where(ferrite & starts_above(results, "Bs"), low, -np.inf)
        high = np.where(cold, ABSENT, high)
    typed = np.isfinite(results.low[name]) | np.isfinite(results.high[name])
    typed_low, typed_high = written(name, results)
    return np.where(typed, typed_low, low), np.where(typed, typed_high, high)


def finish(name: str, start: str, results: Results) -> tuple[Array, Array]:
    """A finish teaches only where its phase forms. Whether it does is for the start to learn."""
    forms = (results.high[name] > COLDEST_READING) & (results.rows[start] > ABSENT)
    return np.where(forms, results.low[name], -np.inf), np.where(forms, results.high[name], np.inf)


def starts_above(results: Results, name: str) -> Array:
    """Whether the run's first transformation began clearly above the melt's Bs or Ms."""
    measured = np.isfinite(results.high[name])
    limit = np.where(
        measured,
        results.high[name] + _SAFE_MARGIN["measured"],
        _best_guess(results, name) + _SAFE_MARGIN["predicted"],
    )
    return results.low["cooling_start"] > limit


def starts_in_bainite_range(results: Results) -> Array:
    """Whether nothing happened until it was too cold for ferrite and pearlite."""
    return results.high["cooling_start"] < _bainite_range(results)


def _bainite_range(results: Results) -> Array:
    return np.minimum(_best_guess(results, "Bs") + _READING_ERROR, COLDEST[FERRITE])


def _best_guess(results: Results, name: str) -> Array:
    return np.clip(results.rows[name], results.low[name], results.high[name])
