"""Martensite on a cooling with too few rows for tangents, by Koistinen and Marburger's law.

The strain is a gently curved baseline plus that law's share of the gap between austenite and
martensite. The start and the law's rate lie on a grid.
"""

from dataclasses import dataclass

import numpy as np

from lab_data.dilatometry import fitting
from lab_data.dilatometry.curve import Array
from lab_data.dilatometry.legs import Leg

_RATE, _RATE_SPREAD = 0.013, 0.28
"""The law's rate per kelvin, and the standard deviation of its logarithm."""
_USUAL_DEPTH_K = 70
"""A hold below Ms is seldom much further below it."""


@dataclass(frozen=True)
class Austenite:
    """What there is to transform on a cooling. Pairs are means and standard deviations."""

    least: float
    """A smaller expansion is not believed. A quench has more artefacts than a gentle cooling."""
    gap: tuple[float, float]
    """The strain, at 0 °C, if it all became martensite."""
    baseline: tuple[tuple[float, float], ...]
    """Its coefficients, per kelvin, square kelvin and cubic kelvin."""


QUENCHED = Austenite(2.5e-4, (9.5e-3, 1.3e-3), ((23e-6, 2.5e-6), (2e-9, 4e-9), (0, 3e-12)))
RETAINED = Austenite(8e-5, (4.5e-3, 2.5e-3), ((17e-6, 5e-6), (4e-9, 6e-9), (0, 1e-11)))
AFTER_IDLE_HOLD = Austenite(8e-5, QUENCHED.gap, ((21e-6, 4e-6), *RETAINED.baseline[1:]))


@dataclass(frozen=True)
class MartensiteFit:
    """The probability that anything formed, and the start's mean and standard deviation if so."""

    chance: float
    start: float
    spread: float
    ceiling: float
    """The start lies below this temperature, 199 times in 200."""
    misfit: float
    expansion: float
    """The strains by which the rows miss the law, and which was gained by the last row."""


def fit_martensite(leg: Leg, austenite: Austenite, early: float | None = None) -> MartensiteFit:
    """If the leg ends in a hold, ``early`` is what that had gained by the leg's last row."""
    (x, y), held = leg.binned(), early is not None
    if held and x[-2] - x[-1] < min(15, np.ptp(x) / len(x) / 2):
        # The temperature may have turned between these two rows, so their slope means nothing.
        x, y = np.delete([x, y], -2, axis=1)
    powers = np.vander(x - (x[0] + x[-1]) / 2, 4, increasing=True)
    centres, widths = np.transpose([(y.mean(), 0.02), *austenite.baseline])
    y -= powers @ centres
    y[-1] -= early or 0
    # The first row is of a specimen at rest, which differs from one in the stream of gas.
    errors = np.hypot(leg.row_noise, np.r_[4e-4, 0 * x[2:], (early or 0) / 2])
    covariance = (powers * widths**2) @ powers.T + np.diag(errors**2)

    def on_grid(starts: Array, rates: int, closings: list[float]) -> MartensiteFit:
        # A start at the last row stands for no martensite, which has even odds.
        starts = np.append(x[-1], starts[starts > x[-1]])
        start, score, closing = fitting.grid(starts, np.linspace(-2.5, 2.5, rates), closings)
        rate, seen = _RATE * np.exp(_RATE_SPREAD * score), start[:, 0] > x[-1]
        gap = 1 - x / (closing * fitting.GAP_CLOSES_AT)
        shapes = fitting.koistinen_marburger(start - x, rate) * gap
        prior = (held * (x[-1] - start) / _USUAL_DEPTH_K - score**2 / 2)[:, 0]
        prior[~seen] += np.logaddexp.reduce(prior[seen]) - np.logaddexp.reduce(prior[~seen])
        found = fitting.weigh_shapes(y, covariance, shapes, prior, austenite.gap, x)
        # An onset of under 8 µm/m per K is a bend in the baseline.
        pace = found.sizes * (rate * (1 - start / fitting.GAP_CLOSES_AT))[:, 0]
        chances = found.chances * (pace > 8e-6) + 1e-300
        chances /= chances.sum()
        mean, spread = fitting.mean_and_sd(start[seen], chances[seen])
        # What the law takes for a fault at the start may as well be a real burst.
        burst = found.faults[max(int(np.argmax(x < mean)) - 1, 0) :][:3].sum()
        spread = np.hypot(spread, 2 * burst / (_RATE * austenite.gap[0]))
        ceiling = np.quantile(start[:, 0], 0.995, weights=chances, method="inverted_cdf")
        expansion = float(chances @ (found.sizes * shapes[:, -1]))
        return MartensiteFit(chances[seen].sum(), mean, spread, ceiling, found.misfit, expansion)

    fit = on_grid(np.arange(x[-1], min(x[0] + 10, max(720, x[-1] + 10)), 2.0), 11, [1])
    # Clean rows miss so coarse a grid by more than their noise.
    finer = fit.start + (3 * fit.spread + 8) * np.linspace(-1, 1, 41)
    return on_grid(finer, 21, [0.87, 1, 1.2]) if fit.chance > 0.99 and fit.spread < 30 else fit
