"""Checks a curve, puts it in strain, and leaves out the rows that hold no reading.

Whatever really happens to a specimen shows in both channels or takes several rows. Faults that
are left in the curve are for `course` to notice.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from lab_data.dilatometry.curve import Array, Curve, Mask
from lab_data.dilatometry.deformation import LEAST_SHORTENING, Deformation, take_out_deformation
from lab_data.dilatometry.robust import noise, running_median, steps
from lab_data.errors import Refusal

MIN_ROWS = 20
USUAL_SPECIMEN_MM = 10.0
STEEL_EXPANSION, _MIXED_EXPANSION, AUSTENITE_EXPANSION = 15e-6, 19e-6, 23e-6
"""Per kelvin: over a whole run, to a factor of two; of steel that is half austenite; and of all."""
FULL_TRANSFORMATION = 7e-3
"""The strain that stands for a fraction of 1, so that one set of thresholds serves."""
CHECK_COLUMNS = "Check the instrument, and the order and units of the columns."
_LEAST_JUMP_K, _FEWEST_FROZEN = 8.0, 4


@dataclass(frozen=True, eq=False)
class Trace:
    """The sound rows of a curve, in strain and °C."""

    clock: Array
    """Seconds if ``timed``, else the row number."""
    temperature: Array
    """NaN throughout for a curve of fractions without temperatures."""
    strain: Array
    timed: bool
    notes: tuple[str, ...]
    assumed_mm: float | None
    """The specimen's length behind ``strain``, where the file does not state it."""
    deformation: Deformation | None
    trusted_rows: int
    """How many rows come before a lasting offset of the thermocouple."""


def clean(curve: Curve) -> Trace:
    """The curve as strain, without failed rows. Refuses numbers that no dilatometer gives."""
    notes, name = list(curve.notes), curve.name
    clock, temperature, strain = curve.channels()
    _check_clock(name, clock)
    rows = max(len(each) for each in (curve.time, curve.temperature) if each is not None)
    if missing := rows - len(clock):
        notes.append(f"Rows left out for a missing number: {missing}.")
    assumed_mm = None
    if curve.strain is None and curve.length is None:
        strain = strain * FULL_TRANSFORMATION / max(1.0, strain.max())
    else:
        strain, assumed_mm = _as_strain(curve, temperature, strain, notes)
        clock, temperature, strain = _without_dropouts(name, clock, temperature, strain, notes)
    sound = ~_spikes(clock, temperature, strain)
    clock, temperature, strain = clock[sound], temperature[sound], strain[sound]
    strain, deformation = take_out_deformation(clock, temperature, strain)
    if temperature.min() < -273.15 or temperature.max() > 2500 or not 0 < np.ptp(strain) < 0.2:
        raise Refusal(
            f"{name}: {temperature.min():.5g} to {temperature.max():.5g} °C with a change in "
            f"length of {100 * np.ptp(strain):.3g} % cannot be right. {CHECK_COLUMNS}"
        )
    timed, trusted = curve.time is not None, _rows_before_offset(clock, temperature, strain)
    temperature = np.full_like(clock, np.nan) if curve.temperature is None else temperature
    return Trace(clock, temperature, strain, timed, tuple(notes), assumed_mm, deformation, trusted)


def _check_clock(name: str, clock: Array) -> None:
    if len(clock) < MIN_ROWS:
        raise Refusal(
            f"{name} has {len(clock)} complete rows, and a curve needs {MIN_ROWS}. "
            "If it is truncated, export it again."
        )
    row = int(np.argmax(np.diff(clock) < 0))
    if clock[row + 1] < clock[row] or clock[-1] == clock[0]:
        raise Refusal(
            f"{name}: time goes from {clock[row]:g} to {clock[row + 1]:g} s at data row "
            f"{row + 2}. Export one run a file, with time counted from its start."
        )


def _as_strain(
    curve: Curve, temperature: Array, signal: Array, notes: list[str]
) -> tuple[Array, float | None]:
    """The strain with its right sign, and the specimen's length in mm if that had to be assumed."""
    (size, falling), millimetres = thermal_expansion(temperature, signal), None
    if curve.strain is None:
        fitting = size / STEEL_EXPANSION / 1000
        usual = not 1 <= fitting <= 100 or 0.6 < fitting / USUAL_SPECIMEN_MM < 1.7
        millimetres = curve.specimen_mm or (USUAL_SPECIMEN_MM if usual else round(fitting))
        signal = signal / (1000 * millimetres)
    shortening = np.median(signal[:5]) - np.median(signal[-5:])
    if LEAST_SHORTENING < shortening < 0.95 and np.ptp(running_median(temperature, 9)) < 100:
        raise Refusal(
            f"{curve.name} shows a compression alone: the specimen shortens by "
            f"{100 * shortening:.0f} %. Export the run with the cooling after it."
        )
    # Martensite lengthens a specimen as it cools, but nothing does so most of the way.
    if falling > (0.6 if temperature.max() > 700 else 0.85):
        notes.append("The file's length falls on heating, so its sign was reversed.")
        signal = -signal
    return signal, None if curve.specimen_mm else millimetres


def thermal_expansion(temperature: Array, signal: Array) -> tuple[float, float]:
    """The size of the signal's usual change per kelvin, and the share of the ramps where it falls.

    Both are taken over strides of 20 K, and are 0 if the run has too few of those.
    """
    signal, temperature = running_median(signal, 5), running_median(temperature, 5)
    crossings = np.flatnonzero(np.diff(temperature // 20))
    changes, kelvins = np.diff([signal[crossings], temperature[crossings]])
    slopes = changes[np.abs(kelvins) > 10] / kelvins[np.abs(kelvins) > 10]
    if len(slopes) <= 5:
        return 0.0, 0.0
    return float(np.median(np.abs(slopes))), float(np.mean(slopes < 0))


def _without_dropouts(
    name: str, clock: Array, temperature: Array, strain: Array, notes: list[str]
) -> tuple[Array, Array, Array]:
    failed = _failed_thermocouple(temperature, strain)
    # Within a hold the temperature is known without the thermocouple, and the length counts.
    known = pd.Series(temperature).mask(failed)
    sides = np.array([known.ffill(), known.bfill()])
    temperature, kept = sides.mean(axis=0), np.ptp(sides, axis=0) <= 3
    if failed.mean() <= 0.5:
        kept[kept] = ~_failed_gauge(temperature[kept], strain[kept])
    if failed.mean() > 0.5 or np.count_nonzero(kept) < MIN_ROWS:
        channel = "temperature" if failed.mean() > 0.5 else "length"
        raise Refusal(f"{name}: the {channel} stands still or jumps in most rows. {CHECK_COLUMNS}")
    if count := np.count_nonzero(failed | ~kept):
        notes.append(f"Rows in which the thermocouple or the gauge failed: {count}.")
    return clock[kept], temperature[kept], strain[kept]


def _failed_thermocouple(temperature: Array, strain: Array) -> Mask:
    """Rows between jumps of the temperature that the length does not follow."""
    change, least = np.diff(temperature), _LEAST_JUMP_K + 8 * noise(temperature)
    size, last = np.abs(change), len(temperature) - 1
    # In one row of a sparse log, martensite can make up for all that the length should lose.
    sudden = (size > least + 2 * running_median(size, 7)) | (size > 400)
    jumps = np.flatnonzero(sudden & (np.abs(np.diff(strain)) < 5e-6 * size))[:2000]
    failed = np.zeros(len(temperature), dtype=bool)
    for out, back in pairwise([-1, *jumps, last]):
        if len(jumps) and not failed[max(out, 0)]:
            failed[out + 1 : back + 1] = _is_excursion(temperature, out, back, least / 4)
    # A frozen value ends in a jump. So does a hold, but its ramp goes on at the same pace.
    fresh = np.flatnonzero(np.append(True, change != 0))
    for jump in jumps[~failed[jumps] & ~failed[jumps + 1] & (jumps < last - 1)]:
        first = fresh[np.searchsorted(fresh, jump, "right") - 1]
        if jump - first + 1 >= _FEWEST_FROZEN:
            failed[first + 1 : jump + 1] = size[jump + 1] < size[jump] / 3
    return failed


def _is_excursion(values: Array, out: int, back: int, still: float) -> bool:
    """Whether the rows after the jump ``out`` lie off to one side, up to the jump ``back``."""
    inside, last = values[out + 1 : back + 1], len(values) - 1
    stuck = bool(np.ptp(inside) <= still and len(inside) < last / 2)
    if out < 0 or back == last:
        return stuck
    # Against several rows on either side, or what lies between two spikes would look failed.
    sides = np.array([np.median(values[: out + 1][-3:]), np.median(values[back + 1 :][:3])])
    jumps = inside[[0, -1]] - sides
    returned = np.ptp(sides) < np.abs(jumps).min() / 2
    return bool(jumps.prod() > still**2 and (returned or (stuck and len(inside) > 1)))


def _rows_before_offset(clock: Array, temperature: Array, strain: Array) -> int:
    """How many rows precede the first lasting jump in temperature that the length ignores."""
    jumps = steps(clock, temperature, 10)
    ignored = steps(clock, temperature - strain / _MIXED_EXPANSION, 7) * jumps > 0.7 * jumps**2
    # Where the gas stops, a sound thermocouple rebounds too.
    rebound = (jumps > 0) & (jumps < 25) & (np.roll(np.diff(temperature), 1) < 0)
    return int(np.argmax(np.append(ignored & ~rebound & (np.abs(jumps) < 100), True))) + 1


def _failed_gauge(temperature: Array, strain: Array) -> Mask:
    """Rows that repeat the length, although heat or the gauge's noise must have changed it.

    A gauge does so when it is stuck, at its stop, or read less often than the rows are written.
    A length far from those on either side fails from its first row on.
    """
    repeats = np.append(False, np.diff(strain) == 0)
    fresh = np.flatnonzero(~repeats)
    digit = np.abs(np.diff(strain[fresh])).min(initial=np.inf)
    heat = running_median(temperature, 5)
    kelvins = np.maximum.reduceat(heat, fresh) - np.minimum.reduceat(heat, fresh)
    heated = _MIXED_EXPANSION * (kelvins - 3) > 4 * digit
    # The fourth differences of a smooth course vanish. Those of noise are some 5.6 times its size.
    scatter = np.abs(np.diff(np.pad(strain[fresh], 2, mode="edge"), 4)) / 5.6
    noisy = running_median(scatter, 21) > max(2 * digit, 5e-7)
    lasting = (np.diff(fresh, append=len(strain)) > _FEWEST_FROZEN) | (repeats.mean() > 0.3)
    surplus = strain[fresh] - _MIXED_EXPANSION * heat[fresh]
    # No specimen goes 1.5 % away and comes back, however briefly.
    impossible = np.abs(surplus - running_median(surplus, 5)) > 0.015
    value = np.cumsum(~repeats) - 1
    return impossible[value] | (repeats & (heated | (noisy & lasting))[value])


def _spikes(clock: Array, temperature: Array, strain: Array) -> Mask:
    """Up to three rows at a time that stand out from their neighbours."""
    # Less what heat does to it, the length has no sharp turns of its own, even in a sparse log.
    found = _stand_out(strain - _MIXED_EXPANSION * temperature, clock)
    # In a sparse quench, martensite stands out too. There the fitted law tells it from a spike.
    found[1:] &= running_median(np.abs(np.diff(temperature)), 5) < 30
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
