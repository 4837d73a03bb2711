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


def robust_sd(residuals: Array) -> float:
    """A standard deviation, from the median size."""
    return 1.4826 * float(np.median(np.abs(residuals))) if len(residuals) else 0.0


def roughness(x: Array, y: Array) -> Array:
    """How far each inner point lies off the line through its neighbours, scaled to its noise."""
    span = x[2:] - x[:-2]
    share = np.divide(x[1:-1] - x[:-2], span, out=np.full(len(span), 0.5), where=span != 0)
    between = y[:-2] + (y[2:] - y[:-2]) * share
    return (y[1:-1] - between) / np.sqrt(1 + share**2 + (1 - share) ** 2)


def noise(values: Array, clock: Array | None = None) -> float:
    """The scatter of single rows about a smooth course, and at least that of their rounding."""
    bends = np.abs(np.diff(values, 2))
    flips = bends[bends > 1e-9 * np.abs(values).max(initial=0)]
    rounding = flips.min() / np.sqrt(12) if len(flips) > len(bends) / 20 else 0.0
    found = robust_sd(bends) / np.sqrt(6) if clock is None else robust_sd(roughness(clock, values))
    return float(max(found, rounding))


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
