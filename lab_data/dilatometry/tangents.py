"""Reads where a transformation starts and ends, by tangents or by an offset line.

On heating and on cooling alike, a transformation is a dip in the slope of strain against
temperature. On each flank of the dip, the curve returns to a baseline.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

from lab_data.dilatometry.curve import Array
from lab_data.dilatometry.legs import Leg, StraightLine
from lab_data.dilatometry.robust import running_median
from lab_data.records import Value

Method = Literal["tangent", "offset"]
METHODS: tuple[Method, ...] = get_args(Method)

OFFSET = 1e-4
HOTTEST_MARTENSITE = 520.0
_BASELINE_K, _THERMOCOUPLE_K = 80, 2.0
_DEPARTURE, _LEAST_ANGLE = 0.03, 1e-6
"""The curve has left a baseline once its slope has gone this share of the way into the dip."""
_STRAIGHT = 0.035
"""A stretch is straight if it strays by this share of its rise. A parabola does by 0.075."""


class Reading(NamedTuple):
    """A temperature, and the pieces of the lines that it rests on, for the plot."""

    value: Value
    constructions: tuple[Array, ...] = ()


class Dip(NamedTuple):
    """The steepest point of one transformation, and the tangent there."""

    point: int
    tangent: StraightLine


def find_dip(leg: Leg, start: int, stop: int) -> Dip:
    """The steepest tangent, over a stretch that suits the dip's width and outweighs the noise."""
    course = running_median(leg.slopes(2)[0], 15)[start : stop + 1]
    bottom = start + int(np.argmin(course))
    width = np.count_nonzero(course < (course.min() + course.max()) / 2)
    for reach in range(int(np.clip(width / 5, 3, 10)), 20):
        slopes, errors = leg.slopes(reach)
        near = np.clip(np.arange(bottom - 15, bottom + 16), start, stop)
        near = np.clip(near, reach, max(reach, len(leg) - 1 - reach))
        point = int(near[np.argmin(slopes[near])])
        if errors[point] < 0.04 * np.ptp(course):
            break
    return Dip(point, leg.line(point - reach, point + reach))


@dataclass(frozen=True)
class Flank:
    """One side of a dip. Its baseline runs from ``point``, where it is met, to ``far_end``."""

    leg: Leg
    dip: Dip
    point: int
    baseline: StraightLine
    far_end: int
    hidden: float
    """Kelvins by which the curve had already left its baseline, unseen in the noise."""

    def crossing(self) -> Reading:
        """Where the baseline meets the steepest tangent, or that of a gentler first stage."""
        leg, (steepest, tangent) = self.leg, self.dip
        corner = int(np.argmin(np.abs(leg.temperature - self._meets(tangent))))
        onset = leg.line(self.point, corner)
        # A curve that runs straight past the corner of the two lines has an earlier stage.
        gap = (self.baseline.slope - onset.slope) * abs(corner - self.point)
        if gap > max(2 * OFFSET, leg.scatter(self.point, corner) / _STRAIGHT):
            steepest, tangent = (self.point + corner) // 2, onset
        crossing = self._meets(tangent)
        # The rounder the onset, the more the crossing depends on where the tangent is laid.
        rounding = leg.temperature[self.point] - crossing
        doubt = rounding / (8 if crossing < HOTTEST_MARTENSITE else 3)
        value, lines = self._reading(crossing, tangent, doubt)
        reach = leg.temperature[steepest] - crossing
        return Reading(value, (*lines, tangent.piece(crossing - reach / 2, crossing + 2 * reach)))

    def departure(self) -> Reading:
        """Where the curve leaves the baseline."""
        leg, inward = self.leg, 1 if self.dip.point > self.point else -1
        chord = leg.line(self.point, self.point + 15 * inward)
        # Noise hides the first of a departure, and a chord to the next row starts it too soon.
        spacing = leg.spacing[np.clip(self.point + inward, 0, len(leg) - 1)]
        shift = self._outward * (self.hidden / 2 - max(spacing - 2, 0) / 6)
        doubt = math.hypot(self.hidden, np.sqrt(leg.noise[self.point] * 15 / self._angle(chord)))
        return self._reading(leg.temperature[self.point] + shift, chord, doubt)

    def offset(self) -> Reading:
        """Where the curve crosses the baseline, shifted by `OFFSET`. A bound if it never does."""
        leg, shift = self.leg, self._outward * OFFSET
        side = 1 if self.far_end > self.dip.point else -1
        points = np.arange(0 if side > 0 else len(leg) - 1, self.far_end + side, side)
        excess = (leg.strain - self.baseline.at(leg.temperature))[points] / shift - 1
        widest = int(np.argmax(excess))
        if excess[widest] <= 0:
            return Reading(Value(float(leg.temperature[points[0]]), "<" if shift > 0 else ">"))
        # Walk back from the widest gap, summing, so that noise on the baseline cannot cross first.
        point = int(points[widest + int(np.argmax(np.cumsum(excess[widest:])))])
        value, (line,) = self._reading(leg.temperature[point], leg.line(point - 5, point + 5))
        return Reading(value, (line + np.array([[0], [shift]]),))

    @property
    def _outward(self) -> int:
        """1 if the baseline is hotter than the dip, else -1."""
        far, steepest = self.leg.temperature[[self.far_end, self.dip.point]]
        return 1 if far > steepest else -1

    def _angle(self, line: StraightLine) -> float:
        return max(self.baseline.slope - line.slope, _LEAST_ANGLE)

    def _meets(self, line: StraightLine) -> float:
        low, high = sorted(self.leg.temperature[[self.dip.point, self.far_end]])
        crossing = (line.intercept - self.baseline.intercept) / self._angle(line)
        return float(np.clip(crossing, low - 5, high + 5))

    def _reading(self, celsius: float, line: StraightLine, doubt: float = 0) -> Reading:
        """The baseline's scatter and slips, over its angle with ``line``, add to ``doubt``."""
        leg, point = self.leg, self.point
        near = leg.scatter(point, np.clip(self.far_end, point - 40, point + 40))
        # A long wave in the baseline counts, but not a bump at its far end.
        scatter = np.clip(leg.scatter(point, self.far_end), near, 2 * near)
        spacing = leg.spacing[max(point - 15, 0) : point + 16].max()
        shift = (2 * scatter + leg.slips[point] / 2) / self._angle(line)
        sd = math.hypot(_THERMOCOUPLE_K, spacing / 2, shift, doubt)
        baseline = self.baseline.piece(*leg.temperature[[self.far_end, self.dip.point]])
        return Reading(Value(round(float(celsius), 1), uncertainty=round(sd, 1)), (baseline,))


def find_flank(leg: Leg, dip: Dip, limit: int, tail: bool = False) -> Flank:
    """The side of the dip that lies towards the point ``limit``.

    Where a transformation fades in a long ``tail``, the baseline is the steepest stretch beyond.
    """
    side = 1 if limit > dip.point else -1
    points = np.arange(dip.point, limit + side, side)
    slopes = leg.slopes(12 if tail else 5)[0][points]
    heading = side * np.sign(leg.temperature[1] - leg.temperature[0])
    reach = 0
    for _ in range(6):
        beyond = slopes[min(reach + 5, len(points) - 1) :]
        nearby = max(np.median(beyond[:_BASELINE_K]), 0.7 * np.median(beyond))
        level = np.quantile(beyond[:150], 0.85) if tail else nearby
        depth = level - dip.tangent.slope
        margin = max(_DEPARTURE * depth, min(leg.noise[dip.point] / 4, depth / 5), _LEAST_ANGLE)
        # Seen from the dip, strain less a slightly flatter line falls until it meets the baseline.
        height = heading * (leg.strain[points] - (level - margin) * leg.temperature[points])
        reach = int(np.argmin(height[: reach + 50]))
    # A gradual onset has a tail, which a baseline that starts right at its edge would take in.
    clear = reach + min(reach, 50, max(0, len(points) - reach - 30) // 2)
    near, far = points.take([min(clear, len(points) - 8), clear + _BASELINE_K], mode="clip")
    hidden = float(reach * np.clip(margin / max(depth, margin) - _DEPARTURE, 0, 0.2))
    return Flank(leg, dip, int(points[reach]), leg.line(near, far), int(far), hidden)
