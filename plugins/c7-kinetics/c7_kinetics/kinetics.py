"""Integrates a melt's isothermal bainite kinetics along a cooling at a constant rate.

Bainite stops short of using up the austenite, and the further short the warmer it is. Only below
the highest stable hold temperature can it push enough carbon into the austenite to keep that from
martensite. From there down to Ms, Scheil's rule adds up the shares ``dt / t(T)`` of the time that
a hold would need. They reach 1 at the cooling rate ``∫ dT / t(T)``.
"""

import json
from functools import partial
from pathlib import Path

import numpy as np

from planner import Array, Need, Rows

FIT = json.loads(Path(__file__).with_name("fit.json").read_bytes())
"""The ``offset`` and ``scatter`` of measured CCT sheets about the integral, in decades."""

STABLE_BELOW = 50.0
"""°C. Austenite with a lower martensite start counts as stable."""

_PROBE = 75.0
"""K below Bs at which Ms_RA is read. The highest stable hold is seldom far from there."""
_ENRICHMENT = 0.19
"""The root of ``Ms - Ms_RA`` grows by this much for each kelvin that a hold is colder."""
_KELVIN_PER_CARBON = 330.0
"""The fall in Ms for 1 wt.% more carbon in the austenite."""
_GRACE = 30.0
"""K below the alloy's Ms that still count: by then, the bainite has lowered the austenite's."""
_BLUR = 20.0
"""K over which the window closes, so that a shut one gives a tiny rate and not zero."""
_AVRAMI_EXPONENT = 2.0
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(3)


def needs() -> dict[str, Need]:
    """The planner's calibrated predictions that the integral is made of."""
    times = {
        f"t90_{index}": Need("t90", at={"T_iso": partial(_temperature, node)})
        for index, node in enumerate(_NODES)
    }
    probe = {"T_iso": _probe}
    probes = {"T_probe": Need("T_probe", at=probe), "Ms_RA_probe": Need("Ms_RA", at=probe)}
    return {"Bs": Need("Bs"), "Ms": Need("Ms"), **probes, **times}


def log_rate(rows: Rows) -> Array:
    """log10 of the fastest cooling, in K/s, that lets the bainite complete.

    The times are averaged as logarithms. They differ little, and err together: in a plain sum,
    each would seem to decide the rate alone when the planner shifts it to carry its error over.
    """
    width = _window(rows)
    decades = sum(
        weight / 2 * np.log10(rows[f"t90_{index}"] * _delay(rows, width * (1 + node) / 2))
        for index, (node, weight) in enumerate(zip(_NODES, _WEIGHTS, strict=True))
    )
    return np.log10(width) - decades + FIT["offset"]


def highest_stable_hold(rows: Rows) -> Array:
    """Counted from where Ms_RA was read, and not from Bs, whose error that reading has already."""
    reached = np.sqrt(np.maximum(rows["Ms"] - rows["Ms_RA_probe"], 0))
    return rows["T_probe"] - (np.sqrt(_needed_drop(rows)) - reached) / _ENRICHMENT


def _probe(rows: Rows) -> Array:
    return rows["Bs"] - _PROBE


def _needed_drop(rows: Rows) -> Array:
    return np.maximum(rows["Ms"] - STABLE_BELOW, 1)


def _window(rows: Rows) -> Array:
    """K from the highest stable hold down to where martensite cuts the reaction off."""
    width = highest_stable_hold(rows) - (rows["Ms"] - _GRACE)
    return _BLUR * np.logaddexp(0, width / _BLUR)


def _temperature(node: float, rows: Rows) -> Array:
    return np.maximum(highest_stable_hold(rows) - _window(rows) * (1 + node) / 2, STABLE_BELOW)


def _delay(rows: Rows, depth: Array) -> Array:
    """The time needed, in units of t90, at ``depth`` K below the highest stable hold.

    Just below it, nearly all of the hold's bainite must form before the austenite is stable.
    """
    needed = _needed_drop(rows)
    final = (np.sqrt(needed) + _ENRICHMENT * depth) ** 2
    # By the lever rule, a drop in Ms takes the bainite fraction drop / (drop + own).
    own = _KELVIN_PER_CARBON * rows["C"]
    share = needed / (needed + own) * (final + own) / final
    return (-np.log10(np.clip(1 - share, 1e-3, 0.1))) ** (1 / _AVRAMI_EXPONENT)
