"""t90 and the length gained in a hold, and whether the hold came to its end."""

import math
from dataclasses import dataclass, replace

import numpy as np

from lab_data.dilatometry.cleaning import Trace
from lab_data.dilatometry.curve import Array
from lab_data.dilatometry.findings import Kind
from lab_data.dilatometry.fitting import burr, grid, mean_and_sd, weigh_shapes
from lab_data.dilatometry.programme import Dwell
from lab_data.dilatometry.robust import bin_means, noise, running_median, steps
from lab_data.records import Value

_T90_SHARE = 0.15
"""A t90 that is less certain than this share of itself is given as a bound."""
_SETTLING_S, DEEPEST_DIP = 4.0, 2.5e-4
"""In these first seconds of a hold the length dips so far, as the specimen's ends catch up."""
_LEAST_RISE = 3e-4
"""Strain; about 4 % of bainite."""
_USUAL_DRIFT = 9e-5
"""Strain over a hold of up to an hour, as a standard deviation. It grows as a random walk's."""
_EXPONENTS = np.geomspace(0.6, 6, 40)
_TAILS, _TAIL_ODDS = [0.5, 0.75, 1, 1.4, 2, 3, 6, 1000], [0.3, 0.6, 1, 1, 1, 1, 1, 5]
"""The S-curves that a hold may follow; see `burr`."""


@dataclass(frozen=True, eq=False)
class Rise:
    """The strain of a hold against its seconds, as means over short stretches."""

    time: Array
    strain: Array
    noise: Array

    def tail(self, share: float) -> tuple[float, float, float]:
        """The last part's level, what its slope would add over the hold, and its scatter."""
        first = np.searchsorted(self.time, (1 - share) * self.time[-1])
        rows = slice(max(0, min(int(first), len(self.time) - 4)), None)
        x, y = (each[rows] - each[rows].mean() for each in (self.time, self.strain))
        slope = float(x @ y / (x @ x)) if x.any() else 0.0
        return float(self.strain[rows].mean()), slope * self.time[-1], float(np.std(y - slope * x))

    def less(self, drift: float) -> "Rise":
        return replace(self, strain=self.strain - drift * self.time / self.time[-1])

    def time_to(self, level: float) -> float:
        """The time spent below ``level``, on which noise has no bias, up to the highest point."""
        stop = int(np.argmax(self.strain)) + 1
        low, high = np.sort([self.strain[: stop - 1], self.strain[1:stop]], axis=0)
        below = np.clip((level - low) / (high - low + 1e-12), 0, 1)
        return float(self.time[0] + below @ np.diff(self.time[:stop]))


@dataclass(frozen=True, eq=False)
class Kinetics:
    """What happened during a hold."""

    outcome: Kind
    """As far as the hold itself tells."""
    t90: Value
    """A bound, unless the hold is finished and well logged."""
    gain: tuple[float, float]
    """The strain gained by the end of the hold, and its uncertainty."""
    early: float
    """How much of it came before the first row."""
    rise: Rise
    """Freed of swings in temperature, of steps and of drift."""
    levels: tuple[float, float]
    """The strains that count as 0 and 100 %."""
    slipped: bool
    """Whether a step was taken out."""


def read_hold(run: Trace, hold: Dwell) -> Kinetics:
    time = np.maximum(run.clock[hold.rows] - hold.began, 0)
    swing = np.nan_to_num(run.temperature[hold.rows] - hold.temperature)
    # The more bainite has formed, the less the specimen expands with a swing in temperature.
    strain = run.strain[hold.rows]
    raw = strain - swing * np.interp(strain - strain[0], [0, 8e-3], [23e-6, 16.6e-6])
    row_noise = noise(raw, time)
    rise, slipped = _smoothed(time, raw, row_noise)
    settled = rise.strain[rise.time >= min(_SETTLING_S, time[-1] / 4)]
    settled[2:-2] = running_median(settled, 5)[2:-2]
    climb, last = settled[: np.argmax(settled) + 1], float(settled[-1])
    start, zero_sd, early = _find_zero(time, raw, row_noise, rise, climb.min())
    height, least = climb[-1] - start, max(_LEAST_RISE, 4 * row_noise)
    end, sd, drift, drift_sd = last, rise.tail(0.25)[2], 0.0, 0.0
    if height < least or (np.ptp(climb) < least and height < 3 * least and not early):
        start = end = float(np.median(settled[: max(3, len(settled) // 4)]))
        outcome = Kind.SHRINKING_HOLD if climb[-1] - last > 3 * least else Kind.NO_TRANSFORMATION
    elif max(early, np.diff(rise.strain).max()) > 0.6 * height:
        # What comes mostly within one row may be martensite, or a slip of the rod.
        outcome = Kind.UNRESOLVED_HOLD
    else:
        outcome, end, sd, drift, drift_sd = _judge_ending(rise, start, climb[-1], last)
    gain, gain_sd = end - start, drift_sd / 2
    if outcome != Kind.HOLD:
        # The hold went on between its last row and its end.
        unseen = rise.tail(0.05)[1] * max(hold.duration / rise.time[-1] - 1, 0)
        gain = last + unseen - start
        # A loss of length is all the instrument's, and of a gain seldom over an eighth.
        gain_sd = math.hypot(max(_USUAL_DRIFT, min(drift, gain / 8), -gain / 1.5), unseen / 2)
    rise, gain_sd = rise.less(drift), math.hypot(sd, gain_sd, zero_sd)
    t90 = _t90(rise, start, end, math.hypot(sd, zero_sd / 10), outcome == Kind.HOLD)
    t90 = Value(_rounded(hold.duration), ">") if outcome == Kind.NO_TRANSFORMATION else t90
    return Kinetics(outcome, t90, (gain, gain_sd), early, rise, (start, end), slipped)


def _judge_ending(
    rise: Rise, start: float, top: float, last: float
) -> tuple[Kind, float, float, float, float]:
    """How a rise ended; then the strain of 100 % and the drift, each with its uncertainty."""
    height, seconds = top - start, rise.time[-1]
    drift, to_come, drift_sd = _fit_tail(rise, start, height)
    plateau, slope, ripple = (levelled := rise.less(drift)).tail(0.12)
    fell = top - last > 0.05 * height + 3 * (rise.noise.max() + rise.tail(0.25)[2])
    if fell and min(drift / 5, slope) < -0.05 * height:
        return Kind.SHRINKING_HOLD, top, ripple, 0, 0
    t90 = levelled.time_to(start + 0.9 * (plateau - start))
    # Drift lifts the curve at t90 too, so only the rest of it moves t90.
    unsure = 0.9 * to_come + (0.9 - t90 / seconds) * drift_sd
    latest = levelled.time_to(start + 0.9 * (plateau - start) + unsure)
    level = slope < 0.07 * height + 30 * ripple and t90 < 0.7 * seconds
    if level and latest < (1 + _T90_SHARE) * t90 and drift_sd < height / 10:
        return Kind.HOLD, plateau, math.hypot(1.5 * ripple, 0.8 * unsure), drift, drift_sd
    # Less what may be drift, the bound on t90 holds either way.
    drift = float(np.clip(drift + drift_sd / 2 * (drift > _USUAL_DRIFT), 0, height / 2))
    return Kind.UNFINISHED_HOLD, last - drift, ripple, drift, drift_sd


def _smoothed(time: Array, strain: Array, row_noise: float) -> tuple[Rise, bool]:
    """Means over 3 % of the time elapsed, without slips of the rod; and whether there were any."""
    jumps = _slips(time, strain, 7 * row_noise)
    share = time / max(time[-1], 1e-9)
    stretch = np.floor(np.log(np.clip(share, 1e-6, 1 / 3)) / 0.03) + np.floor(100 * share)
    (time, strain), count = bin_means(stretch, time, strain - np.append(0, np.cumsum(jumps)))
    # A slip that is lost in the noise of single rows shows in the means.
    errors = row_noise / np.sqrt(count)
    faint = _slips(time, strain, 7 * np.maximum(errors[1:], noise(strain[-52:], time[-52:])))
    rise = Rise(time, strain - np.append(0, np.cumsum(faint)), errors)
    return rise, bool(np.abs(np.append(jumps, faint)).max() > 1e-4)


def _slips(time: Array, strain: Array, least: Array | float) -> Array:
    """Steps of the rod. One that is large, early or across a gap may be the transformation."""
    if len(time) < 12:
        return np.zeros(len(time) - 1)
    least, widths, changes = least + 5e-5, np.diff(time), np.diff(strain)
    usual_width = running_median(widths, 5)
    pace = changes / np.maximum(widths, usual_width / 4 + 1e-9)
    jumps = steps(time, strain, least)
    usual = running_median(np.abs(pace), 5) * widths
    jumps[(np.abs(jumps) < 2 * usual) | (widths > 0.25 * time[1:]) | (jumps > 2e-3)] = 0
    # In a fast rise a slip is no larger than a row's gain, but the pace goes on as it was.
    bends = np.pad(np.diff(pace), 2)
    surplus = (bends[1:-2] - bends[2:-1]) / 2 * widths
    unsteady = np.abs([bends[:-3], bends[3:], bends[1:-2] + bends[2:-1]]).max(axis=0) * widths
    alone = (np.abs(surplus) > least + 3 * unsteady) & (np.abs(changes) < np.ptp(strain) / 2)
    alone &= (time[:-1] >= _SETTLING_S / 2) & (widths < 2 * usual_width)
    return np.where(alone, surplus, jumps)


def _find_zero(
    time: Array, strain: Array, row_noise: float, rise: Rise, lowest: float
) -> tuple[float, float, float]:
    """The strain at the hold's start, its uncertainty, and what was gained before the first row."""
    early, rises = 0.0, np.diff(strain[:3]) - [DEEPEST_DIP * (time[0] < _SETTLING_S), 0]
    goes_on = rises[1] > 4 * row_noise or rises[0] > max(np.ptp(strain) / 4, _LEAST_RISE)
    if time[0] >= 0.5 and np.diff(time[:3]).min() > 0 and rises[0] > 4 * row_noise and goes_on:
        # The first rows of a sparse log are drawn back to the start, with their change in pace.
        paces = rises / np.diff(time[:3])
        slowing = np.clip(paces[0] / max(paces[1], paces[0] / 10), 0.3, 10)
        early = time[0] * paces[0] * slowing ** min(0.5 + time[0] / (time[1] - time[0]) / 2, 1)
    # The dip may pass or may last, so zero is the lower of the lengths before and after it.
    first = np.median(strain[:5][time[:5] <= time[0] + 0.5]) - early
    zero = float(min(first, lowest))
    # The leap is what the first seconds gained beyond all that the pace after them accounts for.
    moment = rise.time[1:].take(np.searchsorted(rise.time[1:], _SETTLING_S), mode="clip")
    sooner, later = np.interp([moment, 2 * moment], rise.time, rise.strain)
    leap = max(sooner - zero - 3 * max(later - sooner, 0), 0)
    sd = math.hypot(early / 2, row_noise, (first - zero) / 3, leap / 1.5, 1e-5)
    # If the first row lies within the dip already, a small leap from it is the dip's passing.
    return zero + min(leap, DEEPEST_DIP) * (time[0] > 0.2 and not early), sd, early


def _fit_tail(rise: Rise, start: float, height: float) -> tuple[float, float, float]:
    """Fits an S-curve and a straight drift to the last quarter of a rise of this ``height``.

    Returns the drift over the hold, the strain that the transformation had yet to add, and the
    standard deviation of the length that it was heading for.
    """
    time, begins = rise.time, rise.time_to(start + 0.75 * height)
    late = (time >= min(begins, time[-3:][0])) & (time > 0)
    if np.count_nonzero(late) < 3 or begins <= 0:
        return 0.0, height, height
    share, strain = time[late] / time[-1], rise.strain[late] - rise.strain[-1]
    # Halfway between even steps in time and in its logarithm.
    way = 1 + (np.log(share) / -np.log(share[0]) + (share - 1) / (1 - share[0])) / 2
    (x, y, way), count = bin_means(np.round(14 * way), share, strain, way)
    exponent, tail = grid(_EXPONENTS, _TAILS)
    shapes = burr(x * time[-1] / begins, 0.75, exponent, tail) - 1
    prior = np.log(np.interp(tail, _TAILS, _TAIL_ODDS))
    # A real curve may miss the formula by 3 % of what is still to come.
    variance = rise.noise.max() ** 2 / count + (0.03 * np.ptp(y) * np.exp(-4 * way)) ** 2
    # Now and then an instrument drifts far more than usual, which only a long tail can show.
    usual, long = _USUAL_DRIFT * np.sqrt(max(time[-1] / 3600, 1)), x[0] < 0.35
    drift = long * min(np.polyfit(x[-4:], y[-4:], 1)[0], height / 4)
    for _ in range(3 if long else 1):
        drifting = max(usual, abs(drift)) ** 2 * x
        covariance = height**2 + np.outer(drifting, x) + np.diag(variance)
        found = weigh_shapes(y, covariance, shapes, prior, (height, height / 3))
        weights = np.linalg.solve(covariance + found.misfit**2 * np.eye(len(x)), drifting)
        drifts = (y - found.sizes[:, None] * shapes) @ weights
        drift = float(found.chances @ drifts)
    to_come = -found.sizes * shapes[:, -1]
    # A straight rise far beyond the usual drift may as well be a second, slow transformation.
    unusual = max(drift, 0) * np.interp(drift / usual, [1.5, 4], [0.45, 1])
    spread = mean_and_sd(to_come - drifts, found.chances)[1]
    return drift, float(found.chances @ to_come), math.hypot(spread, unusual)


def _t90(rise: Rise, start: float, end: float, sd: float, finished: bool) -> Value:
    """The time to 90 % of the way from ``start`` to ``end``, or a lower bound that surely holds.

    The uncertainty is what ``sd`` in the strain makes in time, and the gap between rows.
    """
    level, sd = start + 0.9 * (end - start), math.hypot(sd, 0.004 * (end - start))
    sooner, t90, later = (rise.time_to(level + shift) for shift in (-sd, 0, sd))
    row = int(np.searchsorted(rise.time, t90))
    before, after = np.append(0, rise.time).take([row, row + 1], mode="clip")
    # A chord between two rows cuts the corner of the curve.
    chord = min(2 * (after - t90) * (t90 - before) / max(t90, 0.1), (after - before) / 2)
    error = math.hypot((later - sooner) / 2, chord, rise.time[0] / 2.5, 0.5)
    if error > _T90_SHARE * t90:
        return Value(_rounded(min(before, rise.time_to(level - 3 * sd)) - rise.time[0]), ">")
    return Value(_rounded(t90), "=", _rounded(error)) if finished else Value(_rounded(t90), ">")


def estimate_t90(kinetics: Kinetics) -> Value | None:
    """The t90 that an unfinished hold was heading for, once its rise has begun to slow."""
    rise, (start, end), moments = kinetics.rise, kinetics.levels, np.arange(1, 41) / 40
    seen = np.interp(moments * rise.time[-1], rise.time, rise.strain) / (end - start)
    pace = seen[6:] - seen[:-6]
    decades, exponent, tail = grid(np.linspace(-0.4, 1.6, 81), _EXPONENTS[3:-3], [1, 2, 5, 1000])
    shapes = burr(moments / 10**decades, 0.9, exponent, tail)
    shapes -= shapes.mean(axis=1, keepdims=True)
    misfit = seen.var() - (shapes @ seen) ** 2 / (shapes**2).sum(axis=1) / len(seen)
    # A real curve departs from any formula in some five long waves, not point by point.
    weights = np.exp(-5 * (misfit - misfit.min()) / (2 * (misfit.min() + 0.002**2)))
    mean, spread = mean_and_sd(decades, weights)
    t90 = max(rise.time[-1] * 10**mean, kinetics.t90.number)
    # The further it reaches past what was seen, the more rests on the family of curves.
    sd = math.hypot(spread, 0.03, 0.3 * np.log10(t90 / kinetics.t90.number))
    value = Value(float(f"{t90:.3g}"), uncertainty=float(f"{t90 * np.log(10) * sd:.2g}"))
    # Specimens of one melt scatter by 0.2 decades, so a vaguer estimate adds nothing.
    return value if pace[-1] <= 0.8 * pace.max() and sd <= 0.2 else None


def _rounded(seconds: float) -> float:
    return max(round(float(seconds), 1), 0.1)
