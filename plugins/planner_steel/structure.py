"""What a steel specimen consists of at room temperature, and the hardness and strength of that.

Each process works out how much ferrite, pearlite and bainite its treatment forms. What becomes of
the remaining austenite, and what a mixture is worth, is the same for all of them and stands here.
Shares are fractions of the whole specimen, from 0 to 1.
"""

import numpy as np

from planner import ANGULAR as ANGULAR
from planner import Array, Rows

ROOM_TEMPERATURE = 20.0
AUSTENITE_HARDNESS = 250.0
"""HV of blocks of retained austenite."""
HARDEST_TESTED = 650.0
"""HV. A harder steel breaks in the tensile test before it shows its strength."""

_MOST_HARDENING_CARBON = 0.8
"""wt.%, beyond which martensite gets no harder."""
_MPA_PER_HV, _MPA_AT_NO_HV = 3.734, -99.8
"""Pavlina and Van Tyne's line for tensile strength, doi:10.1007/s11665-008-9225-5."""


def martensite_share(rows: Rows, ms: Array, temperature: Array | float = ROOM_TEMPERATURE) -> Array:
    """The share of an austenite with this Ms that is martensite at ``temperature``.

    This is Koistinen and Marburger's law, at their own rate or, for an austenite rich in carbon,
    at the lower one of van Bohemen (2012). ``rows`` has the composition of that austenite.
    """
    alloying = rows.matrix(["Mn", "Si", "Cr", "Ni", "Mo"]) @ [0.14, 0.21, 0.11, 0.08, 0.05]
    per_kelvin = (1e-3 * (27.2 - alloying + 19.8 * np.expm1(-1.56 * rows["C"]))).clip(0.005, 0.011)
    return -np.expm1(-per_kelvin * np.maximum(ms - temperature, 0))


def martensite_hardness(carbon: Array) -> Array:
    """HV of untempered martensite with no austenite in it. Other elements add little."""
    carbon = np.minimum(carbon, _MOST_HARDENING_CARBON)
    return 275 + 980 * carbon - 180 * carbon**2


def mixture(*constituents: tuple[Array, Array | float]) -> Array:
    """The rule of mixtures, for pairs of a share and that constituent's hardness or strength."""
    return np.asarray(sum(share * value for share, value in constituents))


def tensile_strength(hardness: Array | float) -> Array:
    """The tensile strength in MPa that goes with a Vickers hardness."""
    return _MPA_AT_NO_HV + _MPA_PER_HV * np.asarray(hardness)


def hardness(tensile_strength: Array) -> Array:
    """The Vickers hardness that goes with a tensile strength in MPa."""
    return (tensile_strength - _MPA_AT_NO_HV) / _MPA_PER_HV
