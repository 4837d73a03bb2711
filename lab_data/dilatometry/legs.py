"""A heating or a cooling as strain against temperature, on a grid of one kelvin."""

from dataclasses import dataclass
from typing import NamedTuple, SupportsInt

import numpy as np
from numpy.typing import ArrayLike

from lab_data.dilatometry.cleaning import Trace
from lab_data.dilatometry.curve import Array, Mask
from lab_data.dilatometry.robust import (
    bin_means,
    noise,
    robust_sd,
    roughness,
    running_median,
    steps,
)

_SHORTEST_K = 20
_FEWEST_POINTS, _MOST_POINTS = 8, 60
COARSE_K = 6
"""Rows further apart than this blur an onset."""
_FASTEST = 2e-4
"""Strain per kelvin that no transformation reaches."""


class StraightLine(NamedTuple):
    """A straight line of strain against temperature."""

    slope: float
    intercept: float

    def at(self, temperature: ArrayLike) -> Array:
        return self.slope * np.asarray(temperature) + self.intercept

    def piece(self, first: float, last: float) -> Array:
        """The temperatures and the strains of the line's two ends."""
        return np.array([[first, last], self.at([first, last])])


@dataclass(frozen=True, eq=False)
class Leg:
    """Points in the order in which the run passed them, so an index counts kelvins travelled."""

    temperature: Array
    strain: Array
    noise: Array
    """Of the strain at each point. It is larger where the file has fewer rows a kelvin."""
    spacing: Array
    """Kelvins between the rows of the file, at each point."""
    points: Array
    """The temperatures and strains that were measured, a kelvin's rows as one; shape (2, n)."""
    row_noise: float

    def __len__(self) -> int:
        return len(self.temperature)

    def line(self, *ends: SupportsInt) -> StraightLine:
        """The least-squares line through those of the points between two ``ends`` that exist."""
        start = min(max(min(map(int, ends)), 0), len(self) - 2)
        points = slice(start, max(*map(int, ends), start + 1) + 1)
        return StraightLine(*np.polyfit(self.temperature[points], self.strain[points], 1))

    def scatter(self, *ends: SupportsInt) -> float:
        """The standard deviation of the points between two ``ends`` about their line."""
        residuals = self.strain - self.line(*ends).at(self.temperature)
        return float(residuals[min(map(int, ends)) : max(map(int, ends)) + 1].std())

    def slopes(self, before: int, after: int | None = None) -> tuple[Array, Array]:
        """Least-squares slopes over so many kelvins around each point, and their errors."""
        points = np.arange(len(self))
        start = np.clip(points - before, 0, len(self) - 2)
        stop = np.clip(points + (before if after is None else after) + 1, start + 2, len(self))
        count = stop - start

        def total(values: Array) -> Array:
            running = np.concatenate([[0], np.cumsum(values)])
            return running[stop] - running[start]

        x, y = self.temperature, self.strain
        spread = count * (count**2 - 1) / 12
        return (total(x * y) - total(x) * total(y) / count) / spread, self.noise / np.sqrt(spread)

    def binned(self, above: float = -np.inf) -> Array:
        """The measured points, with close ones averaged but for the ends; shape (2, n)."""
        x, y = self.points[:, self.points[0] > above]
        bins = np.floor(np.abs(x - x[0]) * _MOST_POINTS / np.ptp(x))
        bins[[0, -1]] = -1, np.inf
        return bin_means(bins, x, y)[0]


def after_gaps(temperatures: Array) -> Mask:
    """The points so far from the one before that a spike or slip there was not taken out."""
    return np.append(False, np.abs(np.diff(temperatures)) > 2 * COARSE_K)


def make_leg(run: Trace, rows: slice) -> Leg | None:
    """The heating or cooling in these rows; None if they cover too little to read from."""
    clock, temperature, strain = run.clock[rows], run.temperature[rows], run.strain[rows]
    if len(temperature) < 2:
        return None
    direction = 1 if temperature[-1] > temperature[0] else -1
    progress = direction * temperature
    # Leave out the rest at the far end, and wherever the curve doubles back on itself.
    slack = 1 + min(5 * noise(progress, clock), 5)
    onward = progress >= np.maximum.accumulate(progress) - slack
    onward[np.argmax(progress > progress.max() - 1) + 1 :] = False
    progress, strain = progress[onward], strain[onward]
    (x, y), count = bin_means(np.round(progress), progress, strain)
    if x[-1] - x[0] < _SHORTEST_K:
        return None
    spacing = np.gradient(x)
    row_noise = noise(run.strain, run.clock)
    if len(x) >= _FEWEST_POINTS:
        rough = roughness(x, y)
        weights = np.sqrt(running_median(count, 5)[1:-1])
        # Between rows far apart, the curve's own bends would pass for noise.
        close = spacing[1:-1] < COARSE_K
        if np.count_nonzero(close) >= _FEWEST_POINTS:
            row_noise = robust_sd((rough * weights)[close])
        # A gas valve or a slipping rod moves the length at once; a transformation takes kelvins.
        jumps = steps(x, y, 7 * min(robust_sd(rough), row_noise) + 2e-5)
        sudden = (np.diff(x) <= COARSE_K) | (np.abs(jumps) > _FASTEST * np.diff(x))
        # No rows follow the last few to show that a rise is not the start of martensite.
        sudden[-3:] &= jumps[-3:] < 0
        y = y - np.append(0, np.cumsum(jumps * sudden))
    grid = np.arange(np.ceil(x[0]), x[-1])
    gaps = np.diff(x)[np.clip(np.searchsorted(x, grid) - 1, 0, len(x) - 2)]
    return Leg(
        temperature=direction * grid,
        strain=np.interp(grid, x, y),
        noise=row_noise * np.sqrt(np.interp(grid, x, running_median(spacing / count, 5))),
        spacing=gaps,
        points=np.array([direction * x, y]),
        row_noise=row_noise,
    )
