"""Checks a curve, puts it in strain, and takes out what the instrument did to it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lab_data.dilatometry import faults
from lab_data.dilatometry.curve import Array, Curve
from lab_data.dilatometry.deformation import LEAST_SHORTENING, Deformation, take_out_deformation
from lab_data.dilatometry.robust import running_median
from lab_data.errors import Refusal

MIN_ROWS = 20
USUAL_SPECIMEN_MM = 10.0
STEEL_EXPANSION, AUSTENITE_EXPANSION = 15e-6, 23e-6
"""Per kelvin: over a whole run, to within a factor of two, and of austenite alone."""
FULL_TRANSFORMATION = 7e-3
"""The strain that stands for a fraction of 1, so that one set of thresholds serves."""
CHECK_COLUMNS = "Check the instrument, and the order and units of the columns."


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
    sound = ~faults.spikes(clock, temperature, strain)
    clock, temperature, strain = clock[sound], temperature[sound], strain[sound]
    strain, deformation = take_out_deformation(clock, temperature, strain)
    if temperature.min() < -273.15 or temperature.max() > 2500 or not 0 < np.ptp(strain) < 0.2:
        raise Refusal(
            f"{name}: {temperature.min():.5g} to {temperature.max():.5g} °C with a change in "
            f"length of {100 * np.ptp(strain):.3g} % cannot be right. {CHECK_COLUMNS}"
        )
    timed, trusted = curve.time is not None, faults.rows_before_offset(clock, temperature, strain)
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
    (size, falling), assumed_mm = thermal_expansion(temperature, signal), None
    if curve.strain is None:
        fitting = size / STEEL_EXPANSION / 1000
        usual = not 1 <= fitting <= 100 or 0.6 < fitting / USUAL_SPECIMEN_MM < 1.7
        millimetres = curve.specimen_mm or (USUAL_SPECIMEN_MM if usual else round(fitting))
        signal, assumed_mm = (
            signal / (1000 * millimetres),
            None if curve.specimen_mm else millimetres,
        )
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
    return signal, assumed_mm


def thermal_expansion(temperature: Array, signal: Array) -> tuple[float, float]:
    """The size of the signal's usual change per kelvin, and the share of the ramps where it falls.

    Both are taken over strides of 20 K, and are 0 if the run has too few of those.
    """
    signal, temperature = running_median(signal, 5), running_median(temperature, 5)
    crossings = np.flatnonzero(np.diff(temperature // 20))
    changes, kelvins = np.diff([signal[crossings], temperature[crossings]])
    slopes = changes[np.abs(kelvins) > 10] / kelvins[np.abs(kelvins) > 10]
    return (
        (float(np.median(abs(slopes))), float(np.mean(slopes < 0))) if len(slopes) > 5 else (0, 0)
    )


def _without_dropouts(
    name: str, clock: Array, temperature: Array, strain: Array, notes: list[str]
) -> tuple[Array, Array, Array]:
    failed = faults.failed_thermocouple(temperature, strain)
    # Within a hold the temperature is known without the thermocouple, and the length counts.
    known = pd.Series(temperature).mask(failed)
    sides = np.array([known.ffill(), known.bfill()])
    temperature, kept = sides.mean(axis=0), np.ptp(sides, axis=0) <= 3
    if failed.mean() <= 0.5:
        kept[kept] = ~faults.failed_gauge(temperature[kept], strain[kept])
    if failed.mean() > 0.5 or np.count_nonzero(kept) < MIN_ROWS:
        channel = "temperature" if failed.mean() > 0.5 else "length"
        raise Refusal(f"{name}: the {channel} stands still or jumps in most rows. {CHECK_COLUMNS}")
    if count := np.count_nonzero(failed | ~kept):
        notes.append(f"Rows in which the thermocouple or the gauge failed: {count}.")
    return clock[kept], temperature[kept], strain[kept]
