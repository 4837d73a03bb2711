"""The end-quench test of ISO 642: a 25 mm bar, with water on one end and air round the rest."""

import numpy as np
import scipy

from planner import Array
from planner_steel.alloys import CONDUCTIVITY, HEAT_CAPACITY
from planner_steel.bars import NEWTON_SPAN

DISTANCES = (1.5, 3, 5, 7, 9, 11, 13, 15, 20, 25, 30, 35, 40, 45, 50)
"""mm from the quenched end, at which the standard reads the hardness."""

_LATENT_HEAT, _RELEASED_AT, _RELEASE_WIDTH = 5e8, 450.0, 90.0
"""J/m³, set free in a bell curve about that many °C, by bainite or else by martensite."""
_WATER, _STILL_AIR = 15e3, 10.0
"""W/(m² K)."""
_EMISSIVITY, _STEFAN_BOLTZMANN = 0.8, 5.67e-8
_LENGTH, _RADIUS, _ROOM, _COLDEST_SOAK = 0.1, 0.0125, 20.0, 840.0
_SECONDS = np.geomspace(1e-2, 1500, 400)

_ROCKWELL = {238: 20, 266: 25, 302: 30, 345: 35, 392: 40, 446: 45, 513: 50, 595: 55, 697: 60}
_ROCKWELL |= {832: 65, 940: 68}
"""HRC by HV, after ASTM E140."""


def cooling_curves(distances: Array, soak: float) -> tuple[Array, Array]:
    """Seconds, and the °C then at so many mm from the quenched end, by finite volumes."""
    faces = _LENGTH * np.linspace(0, 1, 61) ** 2
    centres, widths = (faces[1:] + faces[:-1]) / 2, np.diff(faces)

    def warming(celsius: Array, _: float) -> Array:
        inner = CONDUCTIVITY * np.diff(celsius) / np.diff(centres)
        conducted = np.diff(inner, prepend=_WATER * (celsius[0] - _ROOM), append=0) / widths
        radiated = _EMISSIVITY * _STEFAN_BOLTZMANN * ((celsius + 273) ** 4 - (_ROOM + 273) ** 4)
        lost = 2 / _RADIUS * (radiated + _STILL_AIR * (celsius - _ROOM))
        bell = np.exp(-(((celsius - _RELEASED_AT) / _RELEASE_WIDTH) ** 2) / 2)
        latent = _LATENT_HEAT * bell / (_RELEASE_WIDTH * np.sqrt(2 * np.pi))
        return (conducted - lost) / (HEAT_CAPACITY + latent)

    start = np.full_like(centres, max(soak, _COLDEST_SOAK))
    along = scipy.integrate.odeint(warming, start, _SECONDS, ml=1, mu=1, rtol=1e-5)
    return _SECONDS, np.array([np.interp(distances / 1000, centres, each) for each in along]).T


def end_quench_rates(distances: Array, soak: float, bs: float) -> Array:
    """The ``cooling_rate`` of an exponential cooling that takes as long to pass the steel's noses.

    The bar slows down sooner than such a cooling, so the match depends on where they lie: from
    100 K above this Bs to 150 K below it, and no colder than 400 °C.
    """
    times, curves = cooling_curves(distances, soak)
    span = np.clip(bs, 550, 650) + np.array([100, -150])
    seconds = np.array([np.ptp(np.interp(-span, -curve, times)) for curve in curves])
    return NEWTON_SPAN * np.ptp(np.log(span - _ROOM)) / seconds


def rockwell(vickers: float) -> float | None:
    """HRC, or None beyond its scale."""
    if not min(_ROCKWELL) <= vickers <= max(_ROCKWELL):
        return None
    return round(float(np.interp(vickers, list(_ROCKWELL), list(_ROCKWELL.values()))), 1)


def vickers(rockwell: Array) -> Array:
    """HV from HRC."""
    return np.interp(rockwell, list(_ROCKWELL.values()), list(_ROCKWELL))
