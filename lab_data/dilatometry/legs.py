"""A heating or a cooling as strain against temperature, on a grid of one kelvin."""

from dataclasses import dataclass
from typing import NamedTuple, SupportsInt

import numpy as np
from numpy.typing import ArrayLike

from lab_data.dilatometry.cleaning import Trace
from lab_data.dilatometry.curve import Array
from lab_data.dilatometry.robust import bin_means, noise, running_median, steps

COARSE_K = 6
"""Rows further apart than this blur an onset."""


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
    slips: Array
    """The strain of the steps that were taken out within 10 K of each point."""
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
        x, y, count = self.temperature, self.strain, stop - start
        running = np.cumsum(np.insert([x, y, x * y], 0, 0, axis=1), axis=1)
        sum_x, sum_y, sum_xy = running[:, stop] - running[:, start]
        spread = count * (count**2 - 1) / 12
        return (sum_xy - sum_x * sum_y / count) / spread, self.noise / np.sqrt(spread)

    def binned(self, above: float = -np.inf) -> Array:
        """The measured points, averaged into 60 at most but for the ends; shape (2, n)."""
        x, y = self.points[:, self.points[0] > above]
        bins = np.floor(np.abs(x - x[0]) * 60 / np.ptp(x))
        bins[[0, -1]] = -1, np.inf
        return bin_means(bins, x, y)[0]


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
    (x, y), count = bin_means(np.round(progress[onward]), progress[onward], strain[onward])
    if x[-1] - x[0] < 20:
        return None
    spacing, count = np.gradient(x), running_median(count, 5)
    # Between rows far apart, the curve's own bends would pass for noise.
    close = len(x) >= 8 and np.median(spacing) < COARSE_K
    row_noise = noise(y, x) * np.median(count) ** 0.5 if close else noise(run.strain, run.clock)
    # A gas valve or a slipping rod moves the length at once; a transformation takes kelvins.
    jumps = steps(x, y, 7 * min(noise(y, x), row_noise) + 2e-5) * (np.diff(x) <= COARSE_K)
    # No rows follow the last few to show that a rise is not the start of martensite.
    taken = np.cumsum(np.r_[0, jumps[:-3], jumps[-3:].clip(max=0)])
    grid = np.arange(np.ceil(x[0]), x[-1])
    return Leg(
        temperature=direction * grid,
        strain=np.interp(grid, x, y - taken),
        noise=row_noise * np.sqrt(np.interp(grid, x, running_median(spacing, 5) / count)),
        spacing=np.diff(x).take(np.searchsorted(x, grid) - 1, mode="clip"),
        slips=np.abs(np.interp(grid + 10, x, taken) - np.interp(grid - 10, x, taken)),
        points=np.array([direction * x, y - taken]),
        row_noise=row_noise,
    )
