"""C2: bainite forms only below its start temperature, Bs."""

from dataclasses import replace
from functools import cache

import numpy as np

from planner import Constraint, Inequality, Prior, Quantity, Rows, hookimpl
from planner_steel import sources
from planner_steel.fitted import Terms, linear, load, microalloys, regression_prior

TRENDS = {"C": -1, "Mn": -1, "Cr": -1}
_REACH = (70, 750)
"""°C beyond which the formula levels off. It would put a stainless steel's Bs below 0 K."""
_CARBIDE_FORMERS = {"Cr": 1.0, "Mo": 0.75, "V": 1.25}
"""The wt.% of chromium that lowers Bs as much as 1 wt.% of each."""
_RICHEST, _SLOPE_BEYOND = 3.8, 0.15
"""Their sum in the richest steel of the data, and the share of their effect that goes on beyond."""


def terms(rows: Rows) -> Terms:
    """The terms of the formula for Bs. It is linear, but each further tenth of carbon does less."""
    return (
        linear(rows, "Si Mn Cr Mo Al V Ni Co Cu")
        | microalloys(rows)
        | {
            "carbon": -np.expm1(-1.33 * rows["C"]),
            "Si above 2": np.maximum(rows["Si"] - 2, 0),
        }
    )


def _saturated(rows: Rows) -> Rows:
    """The rows with the carbide formers that count. Hot-work steels still have a Bs near 400 °C."""
    total = rows.matrix(_CARBIDE_FORMERS) @ list(_CARBIDE_FORMERS.values())
    share = _SLOPE_BEYOND + (1 - _SLOPE_BEYOND) * _RICHEST / np.maximum(total, _RICHEST)
    return rows.having({name: share * rows[name] for name in _CARBIDE_FORMERS})


@cache
def prior() -> Prior:
    fitted = regression_prior(terms, {"reach": _REACH, **load("Bs")})
    return replace(fitted, mean=lambda rows: fitted.mean(_saturated(rows)))


@hookimpl
def planner_quantities() -> list[Quantity]:
    return [
        Quantity(
            "Bs",
            "°C",
            "Bainite start temperature",
            plausible=(0, 750),
            prior=prior(),
            monotone=TRENDS,
            sources=[sources.BAINITE_STARTS],
        )
    ]


@hookimpl
def planner_constraints() -> list[Constraint]:
    return [
        Constraint(
            "bainite_start",
            "The hold is below the bainite start temperature",
            [Inequality("Bs", ">", "T_iso")],
            templates=("austempering",),
        )
    ]
