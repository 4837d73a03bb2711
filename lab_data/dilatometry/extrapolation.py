"""The t90 that an unfinished hold was heading for."""

import math

import numpy as np

from lab_data.dilatometry.hold import Kinetics
from lab_data.dilatometry.laws import burr
from lab_data.dilatometry.regression import grid, mean_and_sd
from lab_data.records import Value

_POINTS = 40
_EXPONENTS = np.geomspace(0.7, 5, 36)
_TAILS = np.array([1.0, 2.0, 5.0, 1000.0])
_DECADES = np.linspace(-0.4, 1.6, 81)
"""log10 of t90 over the length of the hold."""
_INDEPENDENT_POINTS = 5
"""A real curve departs from any formula in a few long waves, not point by point."""
_LEAST_MISFIT = 0.002
_LARGEST_SD = 0.2
"""Decades, as much as t90 scatters between specimens."""


def extrapolate_t90(kinetics: Kinetics) -> Value | None:
    """The posterior mean over a grid of S-curves. None unless the rise has begun to slow."""
    start, end = kinetics.levels
    moments = np.linspace(0, 1, _POINTS + 1)[1:]
    seen = (np.interp(moments * kinetics.time[-1], kinetics.time, kinetics.strain) - start) / (
        end - start
    )
    pace = seen[6:] - seen[:-6]
    if pace[-1] > 0.8 * pace.max():
        return None
    decades, exponent, tail = grid(_DECADES, _EXPONENTS, _TAILS)
    shapes = burr(moments / 10**decades, 0.9, exponent, tail)
    shapes -= shapes.mean(axis=1, keepdims=True)
    seen -= seen.mean()
    misfit = (seen @ seen - (shapes @ seen) ** 2 / (shapes**2).sum(axis=1)) / _POINTS
    variance = misfit.min() + _LEAST_MISFIT**2
    weight = np.exp(-_INDEPENDENT_POINTS * (misfit - misfit.min()) / (2 * variance))
    mean, spread = mean_and_sd(decades, weight)
    t90 = max(kinetics.time[-1] * 10**mean, kinetics.t90.number)
    # The further it reaches past what was seen, the more rests on the family of curves.
    sd = math.hypot(spread, 0.03, 0.3 * np.log10(t90 / kinetics.t90.number))
    if sd > _LARGEST_SD:
        return None
    return Value(float(f"{t90:.3g}"), uncertainty=float(f"{t90 * np.log(10) * sd:.2g}"))
