"""Finds the rows that hold no reading: drop-outs, frozen values and spikes.

Whatever really happens to a specimen shows in both channels or takes several rows. Faults that
are left in the curve are for `course` to notice.
"""

from itertools import pairwise

import numpy as np

from lab_data.dilatometry.curve import Array, Mask
from lab_data.dilatometry.robust import noise, running_median, steps

_LEAST_JUMP_K, _STILL_K, _SPARSE_K = 8.0, 3.0, 30.0
_FEWEST_FROZEN, _MOST_JUMPS = 4, 2000
_EXPANSION = 19e-6
"""Per kelvin, between those of ferrite and austenite."""
_QUIETEST = 5e-7
"""Strain. No gauge has less noise."""
_FARTHEST = 0.015
"""Strain. No specimen goes so far and comes back, however briefly."""


def failed_thermocouple(temperature: Array, strain: Array) -> Mask:
    """Rows between jumps of the temperature that the length does not follow."""
    change, least = np.diff(temperature), _LEAST_JUMP_K + 8 * noise(temperature)
    size, last = np.abs(change), len(temperature) - 1
    # In one row of a sparse log, martensite can make up for all that the length should lose.
    sudden = (size > least + 2 * running_median(size, 7)) | (size > 400)
    jumps = np.flatnonzero(sudden & (np.abs(np.diff(strain)) < 5e-6 * size))[:_MOST_JUMPS]
    failed = np.zeros(len(temperature), dtype=bool)
    for out, back in pairwise([-1, *jumps, last]):
        if len(jumps) and not failed[max(out, 0)]:
            failed[out + 1 : back + 1] = _is_excursion(temperature, failed, out, back, least / 4)
    # A frozen value ends in a jump. So does a hold, but its ramp goes on at the same pace.
    fresh = np.flatnonzero(np.append(True, change != 0))
    for jump in jumps[~failed[jumps] & ~failed[jumps + 1] & (jumps < last - 1)]:
        first = fresh[np.searchsorted(fresh, jump, "right") - 1]
        if jump - first + 1 >= _FEWEST_FROZEN:
            failed[first + 1 : jump + 1] = size[jump + 1] < size[jump] / 3
    return failed


def _is_excursion(values: Array, failed: Mask, out: int, back: int, still: float) -> bool:
    """Whether the rows after the jump ``out`` lie off to one side, up to the jump ``back``."""
    inside, last = values[out + 1 : back + 1], len(values) - 1
    before = slice(max(out - 4, 0), out + 1)
    # Against several rows on either side, or what lies between two spikes would look failed.
    sides = [inside[0] - values[before][~failed[before]][::-1], inside[-1] - values[back + 1 :][:5]]
    if any(np.median(side) / side[0] < 0.5 for side in sides if len(side)):
        return False
    stuck = bool(np.ptp(inside) <= still and len(inside) < last / 2)
    if out < 0 or back == last:
        return stuck
    jumps = np.array([side[0] for side in sides])
    returned = abs(values[back + 1] - values[out]) < np.abs(jumps).min() / 2
    return bool(jumps.prod() > 0 and (returned or (stuck and len(inside) > 1)))


def rows_before_offset(clock: Array, temperature: Array, strain: Array) -> int:
    """How many rows precede the first lasting jump in temperature that the length ignores."""
    jumps = steps(clock, temperature, 10)
    ignored = steps(clock, temperature - strain / _EXPANSION, 7) * jumps > 0.7 * jumps**2
    # Where the gas stops, a sound thermocouple rebounds too.
    rebound = (jumps > 0) & (jumps < 25) & (np.roll(np.diff(temperature), 1) < 0)
    return int(np.argmax(np.append(ignored & ~rebound & (np.abs(jumps) < 100), True))) + 1


def failed_gauge(temperature: Array, strain: Array) -> Mask:
    """Rows that repeat the length, although heat or the gauge's noise must have changed it.

    A gauge does so when it is stuck, at its stop, or read less often than the rows are written.
    A length far from those on either side fails from its first row on.
    """
    repeats = np.append(False, np.diff(strain) == 0)
    fresh = np.flatnonzero(~repeats)
    digit = np.abs(np.diff(strain[fresh])).min(initial=np.inf)
    heat = running_median(temperature, 5)
    kelvins = np.maximum.reduceat(heat, fresh) - np.minimum.reduceat(heat, fresh)
    heated = _EXPANSION * (kelvins - _STILL_K) > 4 * digit
    # The fourth differences of a smooth course vanish. Those of noise are some 5.6 times its size.
    scatter = np.abs(np.diff(np.pad(strain[fresh], 2, mode="edge"), 4)) / 5.6
    noisy = running_median(scatter, 21) > max(2 * digit, _QUIETEST)
    lasting = (np.diff(fresh, append=len(strain)) > _FEWEST_FROZEN) | (repeats.mean() > 0.3)
    surplus = strain[fresh] - _EXPANSION * heat[fresh]
    impossible = np.abs(surplus - running_median(surplus, 5)) > _FARTHEST
    value = np.cumsum(~repeats) - 1
    return impossible[value] | (repeats & (heated | (noisy & lasting))[value])


def spikes(clock: Array, temperature: Array, strain: Array) -> Mask:
    """Up to three rows at a time that stand out from their neighbours."""
    # Less what heat does to it, the length has no sharp turns of its own, even in a sparse log.
    found = _stand_out(strain - _EXPANSION * temperature, clock)
    # In a sparse quench, martensite stands out too. There the fitted law tells it from a spike.
    found[1:] &= running_median(np.abs(np.diff(temperature)), 5) < _SPARSE_K
    slight = np.abs(temperature - running_median(temperature, 3)) < 2 * _LEAST_JUMP_K
    return found | (_stand_out(temperature, clock) & slight)


def _stand_out(values: Array, clock: Array) -> Mask:
    least = 5 * noise(values, clock)
    changes, seconds = np.diff(values), np.diff(clock)
    pace = running_median(np.abs(changes), 9)
    found = np.abs(values - running_median(values, 7)) > least + 3.5 * np.append(pace, pace[-1])
    # On a fast ramp a spike is no larger than a step, but it goes out and comes straight back.
    seconds = seconds if seconds.min() > 0 else np.ones(len(changes))
    surprise = changes - running_median(changes / seconds, 5) * seconds
    out_and_back = surprise[:-1] * surprise[1:] < 0
    size = np.minimum(np.abs(surprise[:-1]), np.abs(surprise[1:]))
    found[1:-1] |= out_and_back & (size > least + 0.2 * pace[1:])
    # Whatever most rows do is the signal.
    return found & (found.mean() < 0.2)
