"""Terms of the standard normal distribution that scipy lacks, or has only in slow scipy.stats."""

import math

import numpy as np
from scipy.special import erfcx

from planner.spec.rows import Array


def density(z: Array) -> Array:
    return np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)


def hazard(z: Array) -> Array:
    """The mean of what lies above ``z``: the inverse Mills ratio. It is precise in both tails."""
    return math.sqrt(2 / math.pi) / erfcx(z / math.sqrt(2))
