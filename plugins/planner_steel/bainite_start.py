"""C2: bainite forms only below its start temperature, Bs."""

from functools import cache

import numpy as np

from planner import Constraint, Inequality, Prior, Quantity, Rows, hookimpl
from planner_steel import sources
from planner_steel.fitted import Terms, linear, load, microalloys, regression_prior

TRENDS = {"C": -1, "Mn": -1, "Cr": -1}
_REACH = (70, 750)
"""°C beyond which the formula levels off. It would put a stainless steel's Bs below 0 K."""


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


@cache
def prior() -> Prior:
    return regression_prior(terms, {"reach": _REACH, **load("Bs")})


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
