"""Ac1 and Ac3, from the contraction on heating."""

import math
from dataclasses import replace

import numpy as np

from lab_data.dilatometry.fitting import GAP_CLOSES_AT, grid, mean_and_sd, weigh_shapes
from lab_data.dilatometry.legs import Leg
from lab_data.dilatometry.tangents import Flank, Method, Reading, find_dip, find_flank
from lab_data.records import Value

_TEMPERING_BELOW = 620.0
"""°C. Martensite that tempers contracts too."""
_LEAST_DIP, _BASELINE_AFTER_K = 8e-6, 12
_SURE_K = 5.0
"""A reading by tangents that is this certain needs no second opinion."""
_LOOSEST, _SHAPE_K = 3e-5, 7.0
"""The strain by which rows may miss the S-curve, and by how much its ends err on real runs."""


def read_heating(leg: Leg, method: Method) -> dict[str, Reading]:
    """Ac1 and Ac3 by tangents, and where those are unsure, by a fitted S-curve."""
    hot = np.flatnonzero(leg.temperature[20:] > _TEMPERING_BELOW) + 20
    if len(hot) < 30:
        return {}
    deepest = int(hot[np.argmin(leg.slopes(15)[0][hot[:-5]])])
    readings = _by_tangents(leg, deepest, method)
    doubts = [each.value.uncertainty for each in readings.values()]
    if method == "offset" or None in doubts or sum(sd <= _SURE_K for sd in doubts if sd) == 2:
        return readings
    for name, fitted in _fit_s_curve(leg, float(leg.temperature[deepest])).items():
        value, lines = readings.get(name, Reading(fitted))
        # Real ferrite can dissolve in a long, faint tail, which an S-curve passes over.
        apart = abs(value.number - fitted.number)
        doubted = Reading(replace(value, uncertainty=round(apart / 1.5, 1)), lines)
        readings[name] = Reading(fitted) if apart <= 2 * (value.uncertainty or 0) else doubted
    return readings


def _by_tangents(leg: Leg, deepest: int, method: Method) -> dict[str, Reading]:
    """Ac3 is a bound unless the ramp goes on to expand as austenite does."""
    last, (slopes, errors) = len(leg) - 1, leg.slopes(10)
    dip = find_dip(leg, deepest - 15, min(deepest + 15, last))
    before, after = find_flank(leg, dip, max(0, dip.point - 250)), find_flank(leg, dip, last)
    if before.baseline.slope - slopes[deepest] < max(_LEAST_DIP, 6 * errors[deepest]):
        return {}
    read = Flank.offset if method == "offset" else Flank.departure
    readings = {"Ac1": read(before)}
    # The median slope is ferrite's even where a slip of the rod tilts its baseline.
    austenite = 1.2 * np.median(slopes[before.far_end : before.point + 1])
    if last - after.point >= _BASELINE_AFTER_K and after.baseline.slope >= austenite:
        readings["Ac3"] = read(after)
    elif leg.spacing[dip.point :].max() < 20 and np.median(slopes[dip.point :][-70:]) < austenite:
        # Austenite may be complete within the last kelvins, where no baseline can show it.
        readings["Ac3"] = Reading(Value(float(leg.temperature[last - _BASELINE_AFTER_K]), ">"))
    return readings


def _fit_s_curve(leg: Leg, middle: float) -> dict[str, Value]:
    """The ends of an S-curve from the line of ferrite to that of austenite, if one fits."""
    if np.count_nonzero(leg.points[0] > middle - 250) < 6:
        return {}
    x, y = leg.binned(above=middle - 250)
    start, width, skew = grid(middle + np.arange(-140, 40, 4), range(24, 180, 4), [0.75, 1, 1.33])
    way, warmth = np.clip((x - start) / width, 0, 1) ** skew, x - middle
    shapes = way**2 * (3 - 2 * way) * (x / GAP_CLOSES_AT - 1)
    # Level, slope and curvature, and what austenite's slope may differ by from the shapes'.
    lines = np.array([0.02 + 0 * x, 3e-6 * warmth, 6e-9 * warmth**2, 3e-6 * warmth.clip(0)])
    covariance = lines.T @ lines + leg.row_noise**2 * np.eye(len(x))
    prior = -((np.log(skew) / 0.2) ** 2) / 2 - (np.log(width / 80) / 0.5) ** 2 / 2
    y = y - y.mean() - 16e-6 * warmth
    found = weigh_shapes(y, covariance, shapes, prior, (8e-3, 3e-3), x)
    ends = [mean_and_sd(each, found.chances) for each in (start, start + width)]
    seen = found.chances @ found.sizes > 3e-3 and sum(ends[1]) + _BASELINE_AFTER_K < x[-1]
    unseen = math.hypot(_SHAPE_K, np.median(np.diff(x)) / 4)
    return {
        name: Value(round(mean, 1), uncertainty=round(math.hypot(spread, unseen), 1))
        for name, (mean, spread) in zip(("Ac1", "Ac3"), ends, strict=True)
        if seen and found.misfit <= _LOOSEST
    }
