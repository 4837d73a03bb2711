"""Finds a compression of the specimen, and takes it out of the length."""

from dataclasses import dataclass

import numpy as np

from lab_data.dilatometry.curve import Array
from lab_data.dilatometry.robust import running_median

LEAST_SHORTENING = 0.025
"""Strain. No transformation or slip of the rod shortens a specimen by so much."""


@dataclass(frozen=True)
class Deformation:
    """All blows of a run together."""

    shortening: float
    """As a share of the length before."""
    rate: float | None
    """Of true strain, per second. None if the log is too sparse to show it."""
    temperatures: Array
    row: int
    """The first row after it."""


def take_out_deformation(
    clock: Array, temperature: Array, strain: Array
) -> tuple[Array, Deformation | None]:
    """The strain, level during a compression and relative to the new length after it."""
    # What is left when heat is allowed for, and can only fall.
    plastic = running_median(strain - 18e-6 * temperature, 5)
    lost = np.maximum.accumulate(np.median(plastic[:5]) - plastic)
    total = np.median(plastic[:5]) - np.median(plastic[-5:])
    margin = max(0.01 * total, 0.006)
    first, last = np.searchsorted(lost[1:-1], [margin, total - margin]) + np.array([0, 1])
    # Below 200 °C, a change in length is the specimen's being put in or taken out.
    if not LEAST_SHORTENING < total < 0.95 or np.median(temperature[first : last + 1]) < 200:
        return strain, None
    # The median pace by distance leaves out the pauses between blows.
    marks = np.linspace(lost[first], lost[last], 41)
    moments = np.interp(marks, lost[first : last + 1], clock[first : last + 1])
    rate = 1 / max(np.median(np.diff(moments) / -np.diff(np.log1p(-marks))), 1e-9)
    # Follow the ram to its rest at both ends.
    resting = np.flatnonzero(-np.diff(strain) <= 0.05 * rate * (1 - total) * np.diff(clock))
    first = resting[resting < first].max(initial=-1) + 1
    last = resting[resting >= last].min(initial=len(strain) - 1)
    shortening = float((strain[first] - strain[last]) / (1 + strain[first] - strain[0]))
    mended = strain[np.minimum(np.arange(len(strain)), first)]
    mended[last:] += (strain[last:] - strain[last]) / (1 - shortening)
    seen = float(rate) if last - first > 3 else None
    return mended, Deformation(shortening, seen, np.interp(moments, clock, temperature), int(last))
