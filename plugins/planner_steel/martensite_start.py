"""C3: the quench to the hold must stop short of the martensite start temperature, Ms."""

from functools import cache

import numpy as np

from planner import Array, Constraint, Inequality, Prior, Quantity, Rows, hookimpl
from planner_steel import sources
from planner_steel.fitted import linear, load, microalloys, regression_prior

TRENDS = {"C": -1, "Mn": -1, "Cr": -1}
PLAUSIBLE = (-273.0, 560.0)
"""Pure iron has the highest Ms, near 545 °C. A higher figure is in kelvin."""

_SOLUBLE_CARBON = 1.1
"""wt.%. More than this stays in carbides at the usual austenitizing temperatures."""


def terms(rows: Rows) -> dict[str, Array]:
    """Van Bohemen's form (2012): linear, but each further tenth of carbon does less."""
    carbon = -np.expm1(-0.96 * np.minimum(rows["C"], _SOLUBLE_CARBON))
    carbide_formers = rows["Mo"] + rows["V"] + (rows["Cr"] + rows["W"]) / 2
    return linear(rows, "Si Mn Cr Mo Al V Ni Co Cu W") | {
        **microalloys(rows),
        "carbon": carbon,
        # Tool steels keep carbon in carbides. These two stop that from bending the other terms.
        "V in hot-work steels": np.minimum(rows["V"], 1.2) * np.clip(2 * (rows["Cr"] - 4.5), 0, 1),
        "carbides": np.maximum(rows["C"] - _SOLUBLE_CARBON, 0) * carbide_formers,
    }


@cache
def prior() -> Prior:
    return regression_prior(terms, load("Ms"))


@hookimpl
def planner_quantities() -> list[Quantity]:
    return [
        Quantity(
            "Ms",
            "°C",
            "Martensite start temperature",
            plausible=PLAUSIBLE,
            prior=prior(),
            monotone=TRENDS,
            sources=[sources.MARTENSITE_STARTS, sources.COOLING_DIAGRAMS],
        )
    ]


@hookimpl
def planner_constraints() -> list[Constraint]:
    return [
        Constraint(
            "martensite_start",
            "The hold is above the martensite start temperature",
            [Inequality("Ms", "<", "T_iso")],
            templates=("austempering",),
        )
    ]
