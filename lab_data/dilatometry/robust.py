"""Statistics of a series that its outliers do not move."""

import numpy as np
import scipy

from lab_data.dilatometry.curve import Array


def running_median(values: Array, width: int) -> Array:
    """Leaves a steady rise or fall as it is, except at the ends."""
    return scipy.ndimage.median_filter(values, width, mode="mirror")


def bin_means(bins: Array, *series: Array) -> tuple[Array, Array]:
    """The mean of each series in each bin, shape (series, bins), and the bins' counts of rows."""
    _, index, count = np.unique(bins, return_inverse=True, return_counts=True)
    return np.array([np.bincount(index, each) for each in series]) / count, count.astype(float)


def noise(values: Array, clock: Array | None = None) -> float:
    """The scatter of single rows about a smooth course, and at least that of their rounding."""
    bends = np.abs(np.diff(values, 2))
    flips = bends[bends > 1e-9 * np.abs(values).max(initial=0)]
    rounding = flips.min() / np.sqrt(12) if len(flips) > len(bends) / 20 else 0.0
    # How far each inner row lies off the line through its neighbours.
    widths = np.ones(len(values) - 1) if clock is None else np.diff(clock) + 1e-12
    share = widths[:-1] / (widths[:-1] + widths[1:])
    off = values[1:-1] - values[:-2] - (values[2:] - values[:-2]) * share
    scaled = np.abs(off) / np.sqrt(1 + share**2 + (1 - share) ** 2)
    return float(max(1.4826 * np.median(scaled), rounding)) if len(off) else 0.0


def steps(x: Array, y: Array, least: Array | float) -> Array:
    """From each point to the next, the sudden and lasting part of the change; mostly zero."""
    widths = np.diff(x)
    pace = np.divide(np.diff(y), widths, out=np.zeros(len(widths)), where=widths > 0)
    expected = running_median(pace, 7) * widths
    jumps = np.diff(y) - expected
    # Mending one side of what comes back would make a step where there was none.
    lasting = np.convolve(np.pad(jumps, 2), np.ones(5), "valid")
    sudden = np.minimum(np.abs(jumps), np.abs(lasting)) > least + np.abs(expected)
    # Many in a row are a staircase, as a gauge that is read less often than the clock gives.
    return jumps * (sudden & (np.convolve(np.pad(sudden, 10), np.ones(21), "valid") < 5))
