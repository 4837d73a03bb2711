"""How fast bainite forms: the formula behind ``t90``, and Scheil's rule on a quench."""

from functools import cache
from math import log

import numpy as np

from planner import Array, Prior, Rows
from planner_steel.critical_rate import unalloyed
from planner_steel.fitted import (
    Terms,
    linear,
    load,
    microalloys,
    regression_prior,
    remembering,
    softplus,
    weighted_sum,
)

_BLUR = 8.0
"""K. A little bainite still forms at a measured Bs, so the time there is long but finite."""
_AMPLE = 90.0
"""K of undercooling over which its effect levels off."""
_COLD = 300.0
"""°C, below which the reaction slows down more steeply."""
_USUAL_COLDNESS = 1.6
"""1000 / T of a hold near 350 °C, where a steel is as fast with carbides as without."""
_AVRAMI = 2.0
_START = 0.03
"""The share of the reaction that counts as its start."""
_HARMLESS = 25.0
"""K. Bainite that forms this close above a hold is as good as the hold's own."""
_QUADRATURE = np.transpose(np.polynomial.legendre.leggauss(2)).tolist()

BATH_EXCESS = 300 / log(3)
"""K above a bath at 350 °C at which a bar cools at its mean rate from 800 to 500 °C."""


def terms(rows: Rows) -> Terms:
    """log10 t90, for a rate that is thermally activated and grows with the undercooling.

    Where carbides form, they take up the carbon that would hold the reaction back. So much carbon
    matters less there, and a warm hold is quicker, above all in a plain carbon steel.
    """
    carbides = _carbides(rows)
    return (
        linear(rows, "C Si Mn Cr Mo Al V Ni Co Cu")
        | microalloys(rows)
        | {"Si above 2": np.maximum(rows["Si"] - 2, 0)}
        | {"C above 0.5, with carbides": carbides * np.maximum(rows["C"] - 0.5, 0)}
        | _c_curve(rows["T_iso"], rows["Bs"], carbides, unalloyed(rows))
    )


def _carbides(rows: Rows) -> Array:
    """1 for an ordinary steel, and 0 from 1 % Si or its worth in aluminium."""
    return np.clip((1 - rows["Si"] - 0.7 * rows["Al"]) / 0.6, 0, 1)


def _c_curve(temperature: Array, bs: Array, carbides: Array, plain: Array) -> Terms:
    """Far below Bs, more undercooling hardly helps, so there an error in Bs hardly matters."""
    undercooling = softplus(bs - temperature + _BLUR, _BLUR)
    coldness = 1000 / (temperature + 273.15)
    return {
        "1000/T": coldness,
        "1000/T, with carbides": carbides * (coldness - _USUAL_COLDNESS),
        "1000/T, unalloyed": carbides * plain * (coldness - _USUAL_COLDNESS),
        "cold": np.maximum(coldness - 1000 / (_COLD + 273.15), 0),
        "log drive": np.log10(-np.expm1(-undercooling / _AMPLE)),
    }


@cache
def prior() -> Prior:
    return regression_prior(terms, load("t90"))


def progress(rows: Rows) -> Array:
    """The share of the hold's reaction that is over after ``hold_s``, by Avrami's law.

    A stored result that states no hold is taken to be of a finished one.
    """
    elapsed = np.minimum(rows["hold_s"] / rows["t90"], 10)
    return np.maximum(-np.expm1(-log(10) * elapsed**_AVRAMI), rows.get("hold_s_assumed", 0.0))


def time_to(share: float) -> float:
    """The reverse of ``progress``: the multiple of t90 after which so much is over."""
    return float((-np.log10(1 - share)) ** (1 / _AVRAMI))


def log_bainite_free_rate(rows: Rows) -> Array:
    """log10 of the quench rate, in K/s, at which bainite just starts on the way to the hold.

    By Scheil's rule that is ``∫ dT / t_start(T)`` from Bs down. The alloy's C-curve is drawn
    through the hold's own ``t90``, so whatever the lab has learned of that counts here too.
    """
    alloy = (rows["Bs"], _carbides(rows), unalloyed(rows))
    quenches = np.array([rows["T_iso"], rows["salt_bath"], *alloy], np.float32)
    return np.log10(_kelvin_at_pace_of_hold(quenches) / (time_to(_START) * rows["t90"]))


@remembering
def _kelvin_at_pace_of_hold(quenches: Array) -> Array:
    """``∫ t90(hold) / t90(T) dT``. It is asked for again with each shift of ``t90``."""
    hold, bath, bs, *kind = quenches
    coefficients = load("t90")["coefficients"]
    span = softplus(bs - hold - _HARMLESS, 2 * _BLUR)
    at_hold = weighted_sum(_c_curve(hold, bs, *kind), coefficients)
    pace = np.zeros_like(hold)
    for node, weight in _QUADRATURE:
        above = _HARMLESS + (1 + node) / 2 * span
        decades = at_hold - weighted_sum(_c_curve(hold + above, bs, *kind), coefficients)
        # A dilatometer keeps its rate, while a bar slows down as it nears the bath's temperature.
        lingering = 1 + bath * (BATH_EXCESS / above - 1)
        pace += weight / 2 * lingering * np.exp(log(10) * decades)
    return span.astype(float) * pace
