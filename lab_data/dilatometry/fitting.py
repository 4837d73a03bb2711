"""The laws of transformation, and a Bayesian fit of such a law to a few rows.

The strain is a baseline, plus one of many candidate shapes times its size, plus at most one spike
or slip. All are linear in Gaussian coefficients, which are integrated out.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lab_data.dilatometry.curve import Array

GAP_CLOSES_AT = 1200.0
"""°C, where the lines of ferrite and austenite would meet."""
_MISFITS = 1.5e-5 * 2.5 ** np.arange(5)
"""Strains by which the rows may miss a shape, besides their noise. The larger, the less likely."""
_FAULT, _SPIKE_ODDS, _SLIP_ODDS = 8e-4, 2e-3, 2e-4
"""The strain of a spike or a slip, and the odds of each in one row."""


def koistinen_marburger(below: Array, rate: Array | float) -> Array:
    """The share of martensite, so many kelvins ``below`` its start."""
    return -np.expm1(-rate * below.clip(0))


def burr(time: Array, share: float, exponent: Array, tail: Array) -> Array:
    """The share of a hold's bainite, of which ``share`` has formed at a ``time`` of 1.

    A ``tail`` of 1 gives Austin and Rickett's curve, and a large one Avrami's.
    """
    return -np.expm1(-tail * np.log1p(((1 - share) ** (-1 / tail) - 1) * time**exponent))


@dataclass(frozen=True, eq=False)
class ShapePosterior:
    """How well each shape explains the rows."""

    chances: Array
    sizes: Array
    """Each shape's posterior probability, and the posterior mean of its size."""
    misfit: float
    """The strain by which the rows miss the shapes."""
    faults: Array
    """For each row, the expected strain of a spike in it or a slip before it."""


def grid(*axes: ArrayLike) -> Array:
    """Every combination of the values; shape (axes, combinations, 1)."""
    return np.reshape(np.meshgrid(*axes), (len(axes), -1, 1))


def weigh_shapes(
    y: Array,
    covariance: Array,
    shapes: Array,
    log_prior: Array,
    size: tuple[float, float],
    temperatures: Array | None = None,
) -> ShapePosterior:
    """The posterior over ``shapes`` (shapes, rows), given strains ``y`` less their usual baseline.

    ``covariance`` is that of the baseline and the noise, and ``size`` is the prior mean and
    standard deviation of a shape's size. If the rows' ``temperatures`` are given, a row after a
    gap of over 12 K may be a spike or follow a slip, since cleaning could not have seen that.
    """
    gaps = np.diff(0 * y if temperatures is None else temperatures)
    spikes = np.eye(len(y))[1:][np.abs(gaps) > 12]
    faults = _FAULT * np.vstack([0 * y, spikes, spikes.cumsum(axis=1)])
    odds = np.repeat([1, _SPIKE_ODDS, _SLIP_ODDS], [1, len(spikes), len(spikes)])
    variances, axes = np.linalg.eigh(covariance)
    residuals, shapes, faults = (y - size[0] * shapes) @ axes, shapes @ axes, faults @ axes
    # From here on, arrays are (misfits, shapes, faults). A fault is an update of rank one.
    weights = 1 / (variances + _MISFITS[:, None, None] ** 2)
    fault_precision = 1 + weights @ faults.T**2
    update = (weights * faults).mT / np.sqrt(fault_precision)
    in_data, in_shape = residuals @ update, shapes @ update
    projection = (residuals * shapes) @ weights.mT - in_data * in_shape
    precision = size[1] ** -2 + shapes**2 @ weights.mT - in_shape**2
    log = (projection**2 / precision + in_data**2 - residuals**2 @ weights.mT) / 2
    log += np.log(weights).sum(axis=2, keepdims=True) / 2 + log_prior.reshape(-1, 1)
    joint = np.exp((log - log.max()).clip(-200)) / np.sqrt(precision)
    joint *= odds / np.sqrt(fault_precision) / _MISFITS[:, None, None]
    joint, sizes = joint / joint.sum(), projection / precision
    struck = np.abs(in_data - sizes * in_shape) * _FAULT / np.sqrt(fault_precision)
    return ShapePosterior(
        chances=joint.sum(axis=(0, 2)),
        sizes=size[0] + np.average(sizes, axis=(0, 2), weights=joint),
        misfit=float(np.exp(np.log(_MISFITS) @ joint.sum(axis=(1, 2)))),
        faults=(joint * struck).sum(axis=(0, 1))[1:] @ np.vstack([spikes, spikes]),
    )


def mean_and_sd(values: Array, weights: Array) -> tuple[float, float]:
    mean = float(np.average(values.ravel(), weights=weights))
    return mean, float(np.sqrt(np.average((values.ravel() - mean) ** 2, weights=weights)))
