"""Fits the starts, finishes, shares and hardness of a cooling to the CCT sheets' runs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from planner import Array, Rows
from planner_steel.cooling.curves import BAINITE, PHASES, shape_terms
from planner_steel.cooling.diagrams import CCT_LINES
from planner_steel.cooling.transformation import Transformation, finish_terms, hardness_terms
from planner_steel.fitted import Figures, side_by_side
from scripts.priors.common import Normal, regress

Priors = dict[tuple[str, str, str], Normal]
"""By phase, part, and the term within the part if it has several."""

_RUNS_PER_VOTE = 4
"""The runs of one sheet err together."""
_KELVIN, _DECADES, _SHARE, _VICKERS = 22.0, 0.25, 0.13, 20.0

# Near Maynier's coefficients (1978) at 1 K/s, where his formulas have them. He has one for ferrite
# and pearlite together, but it is the pearlite that gets finer and harder with the rate.
_HARDNESS = {
    "ferrite": {"constant": 80, "Si": 35, "Mn": 25, "Ni": 15, "V": 200, "log rate": 5},
    "pearlite": {"constant": 105, "carbon": 220, "Si": 30, "Mn": 30, "V": 200}
    | {"log rate": 20, "C with rate": 25},
    "bainite": {"constant": 80, "carbon": 450, "Si": 30, "Mn": 40, "Ni": 20, "first Cr": 100},
    "martensite": {"constant": 170, "carbon": 950, "Si": 27, "Mn": 11, "Ni": 8, "first Cr": 30},
}
_HARDNESS_DOUBTS = {"constant": 100, "carbon": 150, "V": 80, "first Cr": 40, "first Mo": 40}
# The sheets have hardly any plain steel, so they must not move what is well known of those.
_PLAIN_DOUBTS = {
    "constant": 8,
    "carbon": 15,
    "log rate": 5,
    "log rate squared": 3,
    "C with rate": 5,
}


def _priors(rows: Rows, isothermal: Figures) -> Priors:
    priors: Priors = {}

    def believe(phase: str, part: str, terms: Any, means: Any, doubt: float, **doubts: Any) -> None:
        for term in terms:
            priors[phase, part, term] = Normal(means.get(term, 0), doubts.get(term, doubt))

    shape = shape_terms(rows)
    for phase in (phase.name for phase in PHASES):
        atlas = isothermal[phase]
        believe(phase, "top", shape, atlas["top"], 10, **{"constant": 50, "root C": 40})
        believe(phase, "width", shape, atlas["width"], 0.1, **{"constant": 0.7, "root C": 0.4})
        believe(phase, "avrami", shape, {"constant": 0.6}, 0.1, **{"constant": 0.5, "root C": 0.5})
    lead = {"constant": 2.5, "root C": -3.3}
    believe("ferrite", "lead", shape, lead, 0.3, **{"constant": 1, "root C": 1, "first Mo": 1})
    believe("ferrite", "eutectoid", shape, {"constant": -0.3}, 0.1, constant=0.2)
    for phase, means in _HARDNESS.items():
        doubts = _HARDNESS_DOUBTS | (_PLAIN_DOUBTS if phase in ("ferrite", "pearlite") else {})
        believe(phase, "hardness", hardness_terms(rows), means, 15, **doubts)
    return priors | {
        ("bainite", "room", ""): Normal(60, 20),
        ("bainite", "per_ferrite", ""): Normal(100, 60),
        ("martensite", "enrichment", ""): Normal(0.6, 0.1),
        ("martensite", "per_carbon", ""): Normal(330, 60),
        ("martensite", "last_trace", ""): Normal(60, 30),
    }


def _misses(model: Transformation) -> Iterator[Array]:
    """In standard deviations; NaN where a sheet does not say."""
    rows = model.rows
    for phase in PHASES:
        start = rows[CCT_LINES[phase.name][0]]
        yield np.where(start > 0, model.start(phase) - start, np.nan) / _KELVIN
        yield (getattr(model, phase.name) - rows[phase.name] / 100) / _SHARE
        if phase is not BAINITE:
            past = (model.critical[phase] - model.log_rate) / _DECADES
            yield np.where(start == 0, past.clip(0), past.clip(max=0))
    yield (model.martensite_start().clip(0) - rows["Ms_cct"]) / (2 * _KELVIN)
    yield (model.hardness() - rows["HV"]) / _VICKERS


def fit(rows: Rows, isothermal: Figures) -> dict[str, Any]:
    """The runs need ``NEEDS``, with the two rates as their sheets show them."""
    priors = _priors(rows, isothermal)
    means, spreads = np.array([(prior.mean, prior.spread) for prior in priors.values()]).T

    def unpacked(standardized: Array) -> dict[str, Any]:
        figures: dict[str, Any] = {phase: {} for phase in CCT_LINES}
        for (phase, part, term), value in zip(priors, means + spreads * standardized, strict=True):
            figures[phase][part] = figures[phase].get(part, {}) | {term: value} if term else value
        return figures

    def misses(standardized: Array) -> Array:
        miss = np.nan_to_num(np.hstack([*_misses(Transformation(rows, unpacked(standardized)))]))
        softened = miss / (1 + miss**2 / 2) ** 0.25 / np.sqrt(_RUNS_PER_VOTE)
        return np.concatenate([softened, standardized])

    limits = np.where([term == "" for *_, term in priors], -0.9 * means / spreads, -np.inf)
    start = np.zeros(len(priors))
    figures = unpacked(least_squares(misses, start, bounds=(limits, np.inf), ftol=1e-3).x)
    for phase in PHASES:
        figures[phase.name]["finish"] = _finish(rows, phase.name)
    return figures


def _finish(rows: Rows, phase: str) -> dict[str, float]:
    start, finish = CCT_LINES[phase]
    rows = rows.take((rows[start] > 0) & (rows[finish] > 0))
    terms = finish_terms(rows, rows[start])
    own = {"constant": (0, 500), "start": (0.5, 0.3), "Ms": (0, 0.4), "root C": (0, 60)}
    priors = [Normal(*own.get(name, (0, 15))) for name in terms]
    errors = np.full(rows.count, _RUNS_PER_VOTE * _KELVIN**2)
    found = regress(side_by_side(terms), rows[finish], priors, errors)
    return dict(zip(terms, found.coefficients, strict=True))
