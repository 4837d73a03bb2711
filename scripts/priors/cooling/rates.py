"""The slowest coolings that avoid ferrite and pearlite, or bainite, and the priors for them.

A CCT sheet brackets such a rate between two runs, or bounds it. An isothermal diagram gives it
only by Scheil's rule, so those share an offset and local errors that the prior does not follow.
"""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.stats import norm

from planner import Array, Domain, Rows
from planner_steel.cooling.austenite import coarseness
from planner_steel.cooling.rates import bainite_terms
from planner_steel.critical_rate import hardenability, levelled
from planner_steel.fitted import side_by_side
from scripts.priors.common import Normal, regress, rows_of
from scripts.priors.ttt import Diagram

AVOIDED = {"critical_rate": ("ferrite", "pearlite"), "no_bainite_rate": ("bainite",)}
_FORMS = {"critical_rate": hardenability, "no_bainite_rate": bainite_terms}

PRIORS = {
    "constant": Normal(3, 5),
    "C squared": Normal(0, 1.2),
    "C with Mo": Normal(0, 1.2),
    # The lean silicon steels of US Steel's atlas, which give no labels, gain little by it.
    "Si": Normal(0, 0.05),
    "Cr": Normal(-0.1, 0.15, sign=-1),
    "Mo": Normal(-0.1, 0.2, sign=-1),
    "V": Normal(0, 0.7),
    "W": Normal(0, 0.3),
    # It raises Ae3, so it is taken to hasten ferrite. Five of the steels have 0.5 % or more.
    "Al": Normal(0.3, 0.25),
    "Cu": Normal(0, 0.05),
    # It hastens pearlite (Chandhok, Hirth and Dulis, Trans. AIME, 1962). The size is a judgement.
    "Co": Normal(0.1, 0.1, sign=1),
    "first Mn": Normal(0, 0.5),
    "first Nb": Normal(0, 0.2),
    "B": Normal(-0.4, 0.3, sign=-1),
    "B with Ti": Normal(-0.3, 0.3, sign=-1),
}
_GRAIN_EXPONENT, _SCHEIL_OFFSET = Normal(-0.7, 0.3, sign=-1), Normal(0, 0.5)
_DRIFTS = {"Si": 0.1, "Al": 0.15, "B": 0.3, "first Nb": 0.15, "Cu": 0.25}
"""How far each coefficient may differ between these steels and a lab's."""

_TEMPERATURES = np.arange(100.5, 950)
_SHEET, _DIAGRAM, _LOCAL, _LOCAL_SCHEIL = 0.3, 0.25, 0.1, 0.3
"""Decades: what each sheet and each diagram has to itself, and what similar steels share."""
_FLOORS = {"C": 0.1, "Si": 0.4, "Mn": 0.3, "Cr": 0.3, "Mo": 0.3, "Ni": 0.3, "V": 0.1, "Al": 0.3}
_IN_A_LAB = {
    "residual": 0.3,
    "lengthscales": {"C": 0.35, "Si": 2, "Mn": 1.5, "Cr": 1.5, "Mo": 1.2, "Al": 1.5, "Ni": 2.5},
    "melt": 0.15,
    # A lab finds the rate between two runs that are a factor of two or so apart.
    "noise": 0.12,
}
_BETWEEN_LABS = {"critical_rate": 0.2, "no_bainite_rate": 0.35}
"""Judgements. A microscope finds the first bainite among martensite long before a dilatometer."""


def scheil_rate(diagram: Diagram, phases: Sequence[str]) -> float:
    """The rate at which the shares of the incubation time, spent at each kelvin, just add to 1."""
    lines = [diagram.lines[key] for p in phases if (key := (p.title(), 1)) in diagram.lines]
    speeds = [np.nan_to_num(10 ** -line.at(_TEMPERATURES)) for line in lines]
    return float(np.max(speeds, axis=0).sum()) if lines else np.nan


def brackets(runs: pd.DataFrame, name: str) -> pd.DataFrame:
    """For each ``treatment``, its inputs, and the ``low`` and ``high`` of log10 of the rate."""
    runs = runs[runs["Fs"].notna() | runs["bainite"].notna() | runs["Ms_cct"].notna()]
    decades, treatment = np.log10(runs["cooling_rate"]), runs["treatment"]
    formed = (runs[list(AVOIDED[name])] != 0).any(axis=1)
    low = decades.where(formed, -np.inf).groupby(treatment).transform("max")
    high = decades.where(decades > low, np.inf)
    ends = pd.DataFrame({"low": low, "high": high}).groupby(treatment).min()
    # Where pearlite takes all the austenite, the lack of bainite says little.
    if name == "no_bainite_rate":
        fastest_pearlite = decades.where(runs["pearlite"] > 90, -np.inf).groupby(treatment).max()
        ends = ends[np.isfinite(ends["low"]) | np.isinf(fastest_pearlite)]
    return ends.join(runs.groupby("treatment").first())


def labelled(runs: pd.DataFrame, diagrams: Sequence[Diagram], name: str) -> Rows:
    """The sheets' brackets, and the diagrams' rates with ``scheil`` 1."""
    rates = [(d, scheil_rate(d, AVOIDED[name])) for d in diagrams]
    records = [
        {**diagram.composition, "low": np.log10(rate), "high": np.log10(rate), "scheil": 1}
        for diagram, rate in rates
        if rate > 0
    ]
    table = pd.concat([brackets(runs, name), pd.DataFrame(records)])
    return rows_of(table.fillna({"T_soak": 900, "soak_s": 1800}).fillna(0))


def fit(rows: Rows, name: str) -> dict[str, Any]:
    terms, scheil = _FORMS[name](levelled(rows)), rows["scheil"]
    priors = [PRIORS.get(term, Normal(0, 2)) for term in terms]
    priors += [_GRAIN_EXPONENT, _SCHEIL_OFFSET]
    design = np.column_stack([side_by_side(terms), coarseness(rows), scheil])
    shared = _likeness(rows) * (_LOCAL**2 + _LOCAL_SCHEIL**2 * np.outer(scheil, scheil))
    means, spreads = np.array([(prior.mean, prior.spread) for prior in priors]).T
    values, variances = _as_values(
        design @ means,
        shared + (design * spreads**2) @ design.T,
        rows["low"],
        rows["high"],
        np.where(scheil, _DIAGRAM, _SHEET) ** 2,
    )
    found = regress(design, values, priors, shared + np.diag(variances))
    drifts = np.diag([_DRIFTS.get(term, 0.0) for term in terms]) ** 2
    return _IN_A_LAB | {
        "lab": _BETWEEN_LABS[name],
        "coefficients": dict(zip(terms, found.coefficients[:-2], strict=True)),
        "covariance": found.covariance[:-2, :-2] + drifts,
        "grain_exponent": -found.coefficients[-2],
        "domain": asdict(Domain.around(rows, _FLOORS)),
    }


def _likeness(rows: Rows) -> Array:
    widths = {"C": 0.2, "Si": 1.2, "Mn": 0.65, "Ni": 1.4, "V": 0.25, "Al": 0.8}
    roots = [2.8 * np.sqrt(rows["Cr"] + 0.1), 3.3 * np.sqrt(rows["Mo"] + 0.025)]
    points = np.column_stack([rows.matrix(widths) / list(widths.values()), *roots])
    return 1 / (1 + cdist(points, points, "sqeuclidean"))


def _as_values(
    mean: Array, covariance: Array, low: Array, high: Array, noise: Array
) -> tuple[Array, Array]:
    """Values and variances that teach what the ranges do; for bounds by expectation propagation."""
    closed, side = np.isfinite(high - low), np.where(np.isfinite(low), 1, -1)
    near = np.where(side > 0, low, high)
    width = np.where(closed, high - low, 0)
    values, variances = near + width / 2, np.where(closed, noise + width**2 / 12, 1)
    for _ in range(6):
        precision = np.linalg.inv(covariance + np.diag(variances))
        left_out = values - precision @ (values - mean) / np.diag(precision)
        doubt = 1 / np.diag(precision) - variances
        spread = np.sqrt(doubt + noise)
        z = side * (left_out - near) / spread
        hazard = np.exp(norm.logpdf(z) - norm.logcdf(z))
        gain = np.maximum(hazard * (hazard + z), 1e-3)
        values = np.where(closed, values, left_out + side * spread * hazard / gain)
        variances = np.where(closed, variances, spread**2 / gain - doubt)
    return values, variances
