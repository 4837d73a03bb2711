"""How far this lab's analyses lie from the compositions that it aims at."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from lab_data.records import Melt
from planner.spec.rows import Array, Rows

# One standard deviation before any analysis, in wt.% and as a share of the aim. A judgement for
# small laboratory melts: it gives 0.02 at 0.45 % C and 0.07 at 2 % Mn.
_ABSOLUTE, _RELATIVE = 0.008, 0.03
_PRIOR_MELTS = 3  # The default counts as this many melts. A judgement: one week's casting.
_WRONG_CHARGE = 10.0  # Misses are capped at this many defaults, so one mishap cannot set the rest.

_SAME_ALLOY = 5.0  # Defaults. A judgement: 0.1 at 0.4 % C, and 0.34 at 2 % Mn.


@dataclass(frozen=True)
class Scatter:
    """An analysis is normal about the aim plus a bias. An element that is not added stays out.

    Both figures are by element, in multiples of the default standard deviation at the aim.
    """

    bias: Mapping[str, float]
    spread: Mapping[str, float]

    @classmethod
    def of(cls, melts: Iterable[Melt], elements: Iterable[str]) -> Self:
        """The default, updated by every melt that has both an aim and an analysis.

        This is the conjugate update of a normal distribution with unknown mean and variance.
        """
        analysed = [melt for melt in melts if melt.aim]
        bias, spread = {}, {}
        for name in elements:
            aim = np.array([melt.aim.get(name, 0.0) for melt in analysed])
            found = np.array([melt.composition.get(name, np.nan) for melt in analysed])
            # An element that still has its aim to the last digit was not analysed.
            known = (aim > 0) & (np.abs(found - aim) > 0)
            misses = (found - aim)[known] / _default(aim[known])
            misses = misses.clip(-_WRONG_CHARGE, _WRONG_CHARGE)
            count = len(misses)
            bias[name] = float(misses.sum() / (count + 1))
            squares = np.square(misses - bias[name]).sum() + bias[name] ** 2
            spread[name] = float(np.sqrt((_PRIOR_MELTS + squares) / (_PRIOR_MELTS + count)))
        return cls(bias, spread)

    def mean(self, name: str, aim: Array) -> Array:
        """The analysis to expect, in wt.%."""
        return np.maximum(aim + self.bias[name] * _default(aim), 0.0)

    def sd(self, name: str, aim: Array) -> Array:
        """One standard deviation of the analysis, in wt.%."""
        return self.spread[name] * _default(aim)

    def chance_within(self, name: str, aim: Array, low: float, high: float) -> Array:
        """The chance that the analysis lies from ``low`` to ``high`` wt.%. None lies below 0."""
        mean, sd = self.mean(name, aim), self.sd(name, aim) + 1e-12
        return ndtr((high + 1e-9 - mean) / sd) - ndtr(((low or -np.inf) - mean) / sd)

    def analyses(self, aims: Rows, normal: Array) -> Rows:
        """The rows as they are cast, for standard normal draws of shape (rows, elements)."""
        draws = dict(zip(self.bias, normal.T, strict=True))
        found = {n: self.mean(n, aims[n]) + draws[n] * self.sd(n, aims[n]) for n in draws}
        return aims.having({name: contents.clip(min=0) for name, contents in found.items()})


def is_analysis_of(aim: float, found: Array | float) -> Array:
    """Whether each content that was found is near enough to the aim to be of the same alloy."""
    return np.abs(found - aim) <= _SAME_ALLOY * (_ABSOLUTE + _RELATIVE * aim)


def _default(aim: Array) -> Array:
    """The standard deviation of an analysis in wt.%, before the lab has any."""
    return np.where(aim > 0, _ABSOLUTE + _RELATIVE * aim, 0.0)
