"""Finds the rows in which a channel failed: drop-outs, frozen readings and spikes.

Whatever really happens to a specimen shows in both channels or takes several rows. A jump in one
channel that the other does not follow is the instrument's.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from lab_data.dilatometry.curve import Array, Mask
from lab_data.dilatometry.robust import noise, running_median

_LEAST_JUMP_K, _LEAST_JUMP_STRAIN = 8.0, 2e-4
_LONGEST_EXCURSION = 50
"""Rows. A length that stays away for longer must also stand still to count as failed."""
_FEWEST_FROZEN, _MOST_JUMPS = 4, 2000
_EXPANSION = 19e-6
_STRAY_K, _STRAY_ROWS = 30, 15


def failed_thermocouple(temperature: Array, strain: Array) -> Mask:
    """Rows at 0 °C, at the end of the scale, or stuck at the last sound value."""
    change = np.diff(temperature)
    alone = np.abs(np.diff(strain)) < 5e-6 * np.abs(change)
    least = _LEAST_JUMP_K + 8 * noise(temperature)
    # In one row of a sparse log, martensite can make up for all that the length should lose.
    sudden = _jumps(temperature, least) | (np.abs(change) > 400)
    cuts = np.flatnonzero(sudden & alone)
    failed = _excursions(temperature, cuts, least / 4, longest=len(temperature))
    failed |= _strays(temperature, strain, np.flatnonzero(alone & (np.abs(change) > _STRAY_K)))
    returns = cuts[~failed[cuts] & ~failed[cuts + 1]]
    # A hold stands still as well, but a ramp goes on from it at the pace of its first row.
    for rows in _frozen_before(temperature, returns[returns < len(change) - 1]):
        failed[rows] = abs(change[rows.stop]) < abs(change[rows.stop - 1]) / 3
    return failed


def failed_gauge(temperature: Array, strain: Array) -> Mask:
    """The same of the length."""
    change, scatter = np.diff(strain), noise(strain)
    alone = np.abs(change) > 1e-4 * np.abs(np.diff(temperature))
    cuts = np.flatnonzero(_jumps(strain, _LEAST_JUMP_STRAIN + 8 * scatter) & alone)
    # No specimen's length repeats to the last digit while its temperature changes.
    repeats = (change == 0) & (np.abs(np.diff(running_median(temperature, 5))) > 3)
    failed = _excursions(strain, cuts, 0, _LONGEST_EXCURSION) | _repeated(
        strain, np.flatnonzero(repeats)
    )
    if scatter > 2e-7:
        # A plateau stands still as well, until the next ramp's first row.
        heat = _EXPANSION * np.diff(temperature)
        sudden = _jumps(strain, 8 * scatter) & (np.abs(change - heat) > np.abs(change) / 2)
        for rows in _frozen_before(strain, np.flatnonzero(sudden)):
            failed[rows] = True
    # Nor does it for long where the noise is well above the last digit.
    if scatter > 2 * _digit(strain):
        stretch = _stretches(strain)
        failed |= np.bincount(stretch)[stretch] > _FEWEST_FROZEN
    return failed


def stale(temperature: Array, strain: Array) -> Mask:
    """The rows that repeat a gauge which is read less often than the rows are written."""
    repeats = np.append(False, np.diff(strain) == 0)
    fresh = np.flatnonzero(~repeats)
    rows = np.diff(fresh)
    # Only where heat moves the length by some digits a row is a repeat more than rounding.
    moving = _EXPANSION * np.abs(np.diff(temperature[fresh])) > 4 * _digit(strain) * rows
    habit = np.count_nonzero(moving & (rows > 1)) > max(np.count_nonzero(moving) / 5, 10)
    return repeats & habit


def spikes(clock: Array, temperature: Array, strain: Array) -> Mask:
    """Up to three rows at a time that stand out from their neighbours."""
    # Less what heat does to it, the length has no sharp turns of its own, even in a sparse log.
    found = _stand_out(strain - _EXPANSION * temperature, clock)
    # In a sparse quench, martensite stands out too. There the fitted law tells it from a spike.
    strides = running_median(np.abs(np.diff(temperature)), 5)
    found[1:] &= strides < _STRAY_K
    slight = np.abs(temperature - running_median(temperature, 3)) < 2 * _LEAST_JUMP_K
    return found | (_stand_out(temperature, clock) & slight)


def _stand_out(values: Array, clock: Array) -> Mask:
    least = 5 * noise(values, clock)
    steps = np.diff(values)
    pace = running_median(np.abs(steps), 9)
    found = np.abs(values - running_median(values, 7)) > least + 3.5 * np.append(pace, pace[-1])
    # On a fast ramp a spike is no larger than a step, but it goes out and comes straight back.
    seconds = np.diff(clock)
    seconds = seconds if seconds.min() > 0 else np.ones(len(steps))
    surprise = steps - running_median(steps / seconds, 5) * seconds
    out_and_back = surprise[:-1] * surprise[1:] < 0
    size = np.minimum(np.abs(surprise[:-1]), np.abs(surprise[1:]))
    found[1:-1] |= out_and_back & (size > least + 0.2 * pace[1:])
    # Whatever most rows do is the signal.
    return found & (found.mean() < 0.2)


def _jumps(values: Array, least: float) -> Mask:
    """From each row to the next, whether the change is far beyond those around it."""
    change = np.abs(np.diff(values))
    return change > least + 2 * running_median(change, 7)


def _excursions(values: Array, cuts: NDArray[np.intp], still: float, longest: int) -> Mask:
    """Rows between a jump and the jump back, or that stand still from a jump to the file's end."""
    failed = np.zeros(len(values), dtype=bool)
    last = len(values) - 1
    for out, back in pairwise([-1, *cuts[:_MOST_JUMPS], last]):
        inside = values[out + 1 : back + 1]
        # Against several rows on either side, or what lies between two spikes would look failed.
        sides = []
        if out >= 0:
            before = values[max(out - 4, 0) : out + 1][~failed[max(out - 4, 0) : out + 1]]
            sides.append((inside[0] - values[out], inside[0] - before))
        if back < last:
            sides.append((inside[-1] - values[back + 1], inside[-1] - values[back + 1 : back + 6]))
        if failed[max(out, 0)] or not sides or any(np.median(d) / j < 0.5 for j, d in sides):
            continue
        jumps = np.array([jump for jump, _ in sides])
        stuck = np.ptp(inside) <= still and len(inside) < last / 2
        if len(jumps) == 2:
            returned = abs(values[back + 1] - values[out]) < np.abs(jumps).min() / 2
            brief = returned and len(inside) <= longest
            stuck = jumps.prod() > 0 and (brief or (stuck and len(inside) > 1))
        failed[out + 1 : back + 1] = stuck
    return failed


def _strays(temperature: Array, strain: Array, jumps: NDArray[np.intp]) -> Mask:
    """Rows near these jumps whose temperature alone is far from the median of those around."""
    reach = np.arange(-_STRAY_ROWS, _STRAY_ROWS + 1)
    last = len(temperature) - 1
    rows = np.unique(np.clip(jumps[:_MOST_JUMPS, None] + reach, 0, last))
    around = np.clip(rows[:, None] + reach, 0, last)
    heat, length = (np.abs(v[rows] - np.median(v[around], axis=1)) for v in (temperature, strain))
    failed = np.zeros(len(temperature), dtype=bool)
    failed[rows] = (heat > _STRAY_K) & (length < 1e-6 * heat)
    return failed


def _digit(values: Array) -> float:
    steps = np.abs(np.diff(values))
    return float(steps[steps > 0].min(initial=np.inf))


def _stretches(values: Array) -> NDArray[np.intp]:
    """Numbers each stretch of equal values."""
    return np.concatenate([[0], np.cumsum(np.diff(values) != 0)])


def _repeated(values: Array, rows: NDArray[np.intp]) -> Mask:
    stretch = _stretches(values)
    return np.isin(stretch, stretch[rows])


def _frozen_before(values: Array, cuts: NDArray[np.intp]) -> list[slice]:
    """The repeats of one value that end at each of these jumps."""
    stretch = _stretches(values)
    starts = np.searchsorted(stretch, stretch[cuts]) + 1
    return [
        slice(start, cut + 1)
        for start, cut in zip(starts, cuts, strict=True)
        if cut - start + 2 >= _FEWEST_FROZEN
    ]
