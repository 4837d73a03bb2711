"""Checks that a course which steel can take explains each part of a run.

A transformation may start abruptly, but it only goes forwards, at a limited pace, and it dies away
gradually. So every real course is thermal expansion plus a sum of such onsets, none of negative
size. Non-negative least squares finds the sum that comes closest to the rows. What that still
misses was done by the instrument, whatever the fault was. Each check says where, or returns None.
"""

import numpy as np
import scipy

from lab_data.dilatometry.cleaning import AUSTENITE_EXPANSION, Trace
from lab_data.dilatometry.curve import Array
from lab_data.dilatometry.fitting import koistinen_marburger
from lab_data.dilatometry.hold import DEEPEST_DIP, Kinetics
from lab_data.dilatometry.legs import Leg
from lab_data.dilatometry.programme import Dwell
from lab_data.dilatometry.robust import running_median

_SETTLING_S, _SURGE_K, _TEMPERING_BELOW = 8.0, 100.0, 550.0
"""Not judged: the start of a hold, the top of a quench, and a heating below this temperature."""
_RIDGE = 1e-3


def check_hold(run: Trace, hold: Dwell, kinetics: Kinetics, legs: list[Leg | None]) -> str | None:
    """Fits a sum of Avrami curves. The gauge must respond alike on the run's three ``legs``."""
    if fault := _check_log(run, slice(hold.rows.start, hold.rows.stop + 1), ramp=False):
        return fault
    (heating, quench, final), rise = legs, kinetics.rise
    if quench and final and len(final) > 60:
        # What a hold leaves expands by between half as much as austenite and as much.
        ferrite = np.median(heating.slopes(15)[0]) if heating and len(heating) > 300 else np.inf
        after = final.slopes(15)[0] / min(np.median(quench.slopes(15)[0][-300:]), 1.7 * ferrite)
        if after[15:30].min() > 1.3 or np.abs(after[:60]).max() < 0.5:
            return "The gauge responds to heat otherwise than before, by the end"
    late = rise.time > min(_SETTLING_S, rise.time[-1] / 4)
    if len(time := rise.time[late]) < 5:
        return None
    scales = np.exp(np.arange(np.log(time[0] / 1.5), np.log(2 * time[-1]), 0.08))[:, None]
    # The length may also fall: as it settles, and by a drift that the ridge keeps small.
    falls = [np.exp(-time / (2 * _SETTLING_S)), -3 * _RIDGE * time / time[-1]]
    onsets = np.vstack([-np.expm1(-((time / scales) ** _exponents(kinetics, scales))), *falls])
    # Cooling water may swing the length too.
    noise = np.hypot(rise.noise[late], min(rise.tail(0.25)[2], 2.5e-5))
    return _worst_miss(time, "s", rise.strain[late], onsets, (2e-5 + 3 * noise, 0.004), np.inf)


def _exponents(kinetics: Kinetics, scales: Array) -> Array:
    """The Avrami exponent of the onset at each time scale.

    Past the middle of a rise in one stage, it is the rise's own. Otherwise a sum of steep onsets
    could follow a curve that stops dead.
    """
    rise, start = kinetics.rise, kinetics.levels[0]
    # The rise counts from where it would have begun without the dip of the first seconds.
    first, second = np.interp([_SETTLING_S, 2 * _SETTLING_S], rise.time, rise.strain)
    zero = np.clip(2 * first - second, start, start + DEEPEST_DIP)
    risen = np.maximum.accumulate(rise.strain) - zero
    log_times = np.interp(risen[-1] * np.arange(20) / 20, risen, np.log(rise.time + 1e-3))
    spans = np.diff(log_times[1:]) + 1e-3
    quickest = np.maximum(np.minimum.accumulate(spans), np.minimum.accumulate(spans[::-1])[::-1])
    steep = np.any(spans > 2 * quickest) | (np.log(scales) < log_times[10])
    # Avrami's curve takes 1.36 / exponent, in the logarithm of time, from 30 to 75 %.
    return np.maximum(1.36 / max(log_times[15] - log_times[6], 0.2), np.where(steep, 4, 1))


def check_ramp(run: Trace, rows: slice, leg: Leg) -> str | None:
    """Fits onsets that fade by a factor of e in no less than 4 K on heating, or 30 K on cooling."""
    if fault := _check_log(run, rows, ramp=True):
        return fault
    # At most 120 points, thinned from the far end so that the last row is kept.
    points = leg.points[:, :: -(leg.points.shape[1] // 120 + 1)][:, ::-1]
    heating = points[0, -1] > points[0, 0]
    low, high = (_TEMPERING_BELOW, np.inf) if heating else (0, max(points[0, 0] - _SURGE_K, 720))
    temperature, strain = points[:, (low < points[0]) & (points[0] < high)]
    if len(temperature) < 5:
        return None
    # Nothing expands more with heat than austenite, so all else leaves its line to one side.
    slopes = leg.slopes(10)[0]
    usual = np.quantile(slopes, 0.75) * (1.6 if heating else 1)
    formed = strain - 1.05 * max(usual, slopes[-10 if heating else 10]) * temperature
    # No single onset on cooling is larger than all of the austenite makes it.
    sign, fades, largest = (-1, 4, np.inf) if heating else (1, 30, 8e-3)
    way = np.abs(temperature - temperature[0])
    onsets = koistinen_marburger(way - way[:-1, None], 1 / fades)
    # In the last 20 K, a quench slows down, the specimen's ends catch up and the length falls.
    onsets = np.vstack([onsets, -onsets[way[1:] > way[-1] - 20]])
    tolerance = (6e-5 + 3 * leg.row_noise, 0.08)
    return _worst_miss(temperature, "°C", sign * formed, onsets, tolerance, largest)


def _check_log(run: Trace, rows: slice, ramp: bool) -> str | None:
    """A part needs rows for most of its time, and a thermocouple that has not jumped for good."""
    gaps = np.diff(run.clock[rows]) * (np.abs(np.diff(run.temperature[rows])) > 5 if ramp else 1)
    if gaps.max(initial=0) > max(50 * np.quantile(np.diff(run.clock), 0.95), gaps.sum() / 2):
        return f"The length is missing for {gaps.max():.0f} s"
    if run.trusted_rows < min(rows.stop, len(run.clock)):
        return f"The temperature jumps at {run.clock[run.trusted_rows]:.0f} s, before the end"
    return None


def gain_on_arrival(run: Trace, hold: Dwell) -> tuple[float, float]:
    """The strain gained in the last row or 4 K before a hold, and how much of it heat may explain.

    Any course fits one row. If that row is the first of a hold, where the instrument switches its
    mode and may set a new zero, nothing tells martensite from bainite or from a step.
    """
    first = hold.rows.start
    before = np.flatnonzero(np.abs(run.temperature[:first] - run.temperature[first]) > 4)
    row = before[-1] if len(before) else first
    kelvins, gain = (each[first] - each[row] for each in (run.temperature, run.strain))
    return gain - AUSTENITE_EXPANSION * kelvins, 5e-6 * abs(kelvins)


def has_pause(run: Trace, cooling: slice, ms: float) -> bool:
    """Whether a cooling all but stopped above ``ms``, too briefly for a hold, and expanded there.

    Above 550 °C, the heat of pearlite can halt a cooling by itself.
    """
    coldest = np.minimum.accumulate(run.temperature[cooling])
    marks = np.arange(min(coldest[0] - 20, 590), max(ms - 25, coldest[-1] + 20), -5.0)
    channels = np.array([run.clock, run.strain - AUSTENITE_EXPANSION * run.temperature])
    at_marks = np.array([np.interp(-marks, -coldest, each) for each in channels[:, cooling]])
    # The seconds and the strain of each 20 K, against the 20 K before.
    spent = at_marks[:, 4:] - at_marks[:, :-4]
    paused = spent[:, 4:] > np.maximum(np.array([[2], [3e-4]]), 4 * spent[:, :-4])
    return run.timed and bool(paused.all(axis=0).any())


def _worst_miss(
    x: Array, unit: str, y: Array, onsets: Array, slack: tuple[Array | float, float], largest: float
) -> str | None:
    """Says where ``y`` misses the best sum of ``onsets`` (onsets, points) by most.

    ``slack`` is what it may miss by: a strain, plus a share of what has formed.
    """
    # A lone row off the course is a spike, which moves no reading.
    y = scipy.ndimage.median_filter(y, 3, mode="nearest")
    centred, y = onsets - onsets.mean(axis=1, keepdims=True), y - y.mean()
    design = np.vstack([centred.T, _RIDGE * np.eye(len(onsets))])
    sizes, _ = scipy.optimize.nnls(design, np.pad(y, (0, len(onsets))), maxiter=100_000)
    course = sizes @ centred
    miss = np.abs(running_median(y - course, 3))
    miss += np.maximum(sizes - largest, 0) @ onsets.clip(0)
    excess = miss / (slack[0] + slack[1] * np.abs(course - course[0]))
    fault = f"No transformation explains the length near {x[np.argmax(excess)]:.0f} {unit}"
    return fault if excess.max() > 1 else None
