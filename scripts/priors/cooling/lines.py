"""Fits the start and finish lines of ferrite, pearlite and bainite to the diagrams."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from planner import Array, Rows, Scores
from planner.models.alloys import alloy_groups
from planner.problem import registry
from planner_steel.cooling.curves import PHASES, Phase, shape_terms
from planner_steel.cooling.isothermal import TEMPERATURE_ERROR, TIME_ERROR, atlas_line, finish_line
from planner_steel.critical_rate import hardenability
from scripts.priors.common import Normal, folds
from scripts.priors.cooling.rates import PRIORS
from scripts.priors.ttt import Diagram

_POINTS_PER_LINE = 8

# Ae3 and Ae1 start from Andrews' formulas. Aluminium, which they and the diagrams lack, is a guess.
_TOPS = {
    "ferrite": {"constant": 900, "root C": -230, "Si": 45, "Mn": -25, "Ni": -15, "Al": 60},
    "pearlite": {"constant": 720, "Si": 20, "Mn": -18, "Cr": 12, "Ni": -19, "Al": 15},
    "bainite": {},
}


def points(diagrams: Sequence[Diagram], phase: Phase) -> Rows:
    """Evenly spaced points on the phase's lines, with the priors' Bs and Ms for their steels."""
    found = [
        diagram.composition
        | {"T": temperature, "decades": line.at(temperature), "finish": percent > 1}
        for diagram in diagrams
        for percent in (1, phase.finish_percent or 0)
        if (line := diagram.lines.get((phase.name.title(), percent)))
        for temperature in np.linspace(*line.temperature[[0, -1]], _POINTS_PER_LINE + 2)[1:-1]
    ]
    return with_prior_starts(Rows.from_records(found))


def with_prior_starts(rows: Rows) -> Rows:
    quantities = registry.load().within("continuous-cooling").quantities
    return rows.having({name: quantities[name].prior.mean(rows) for name in ("Bs", "Ms")})


def predicted(phase: Phase, rows: Rows, figures: dict[str, Any], warmer: float = 0.0) -> Array:
    """log10 of the time at each point."""
    start, temperature = atlas_line(phase, rows, figures), rows["T"] + warmer
    if not phase.finish_percent:
        return start.decades(temperature)
    finish = finish_line(start, rows, figures)
    return np.where(rows["finish"], finish.decades(temperature), start.decades(temperature))


def _spread(phase: Phase, rows: Rows, figures: dict[str, Any]) -> Array:
    """In decades. Where a line is flat, a few kelvin are worth a decade."""
    here, colder = (predicted(phase, rows, figures, k) for k in (0, -TEMPERATURE_ERROR))
    return np.hypot(TIME_ERROR, here - colder)


def _priors(phase: Phase, rows: Rows) -> dict[tuple[str, str], Normal]:
    shape = shape_terms(rows)
    # Bainite's top is counted from Bs, which other data fix better.
    doubt = 2.0 if phase.name == "bainite" else 6.0
    priors = {("top", name): Normal(_TOPS[phase.name].get(name, 0), doubt) for name in shape}
    priors["top", "constant"] = Normal(priors["top", "constant"].mean, 30)
    priors |= {("width", name): Normal(0, 0.15) for name in shape}
    priors["width", "constant"] = Normal(3.7, 0.5)
    priors |= {("speed", name): PRIORS.get(name, Normal(0, 2)) for name in hardenability(rows)}
    if phase.finish_percent:
        priors |= {("lag", name): Normal(0, 0.15) for name in shape}
        priors |= {("lag", "constant"): Normal(1.3, 1), ("drop", ""): Normal(20, 20)}
    return priors


def fit(phase: Phase, rows: Rows) -> dict[str, Any]:
    priors = _priors(phase, rows)
    means, spreads, signs = np.array([astuple(prior) for prior in priors.values()]).T
    limits = -np.inf, np.where(signs < 0, -means / spreads, np.inf)

    def unpacked(standardized: Array) -> dict[str, Any]:
        figures: dict[str, Any] = {}
        for (part, name), value in zip(priors, means + spreads * standardized, strict=True):
            figures[part] = figures.get(part, {}) | {name: value} if name else value
        return figures

    def misses(standardized: Array, errors: Array) -> Array:
        miss = (predicted(phase, rows, unpacked(standardized)) - rows["decades"]) / errors
        # The points of one line err together, and some diagrams are plain wrong.
        softened = miss / (1 + miss**2) ** 0.25 * np.sqrt(2 / _POINTS_PER_LINE)
        return np.concatenate([softened, standardized])

    solution = np.zeros(len(priors))
    for _ in range(3):
        errors = _spread(phase, rows, unpacked(solution))
        solution = least_squares(misses, solution, bounds=limits, args=(errors,), ftol=1e-4).x
    return unpacked(solution)


def held_out(phase: Phase, rows: Rows) -> tuple[Array, Array]:
    """Each point's error and stated spread in decades, from a fit that never saw its alloy."""
    fold = folds(alloy_groups(rows), count=5)
    errors, spreads = np.zeros((2, rows.count))
    for out in (fold == number for number in np.unique(fold)):
        blind = fit(phase, rows.take(~out))
        errors[out] = predicted(phase, rows.take(out), blind) - rows["decades"][out]
        spreads[out] = _spread(phase, rows.take(out), blind)
    return errors, spreads


def figures(diagrams: Sequence[Diagram]) -> dict[str, Any]:
    # RWTH's steels teach through their CCT sheets, on which the fit is also scored.
    diagrams = [diagram for diagram in diagrams if diagram.atlas != "ztu"]
    result = {}
    for phase in PHASES:
        rows = points(diagrams, phase)
        scores = Scores.of(np.divide(*held_out(phase, rows)), len(np.unique(alloy_groups(rows))))
        result[phase.name] = fit(phase, rows) | {"scores": scores.quantiles}
    return result
