"""Fits one set of C curves, shares and hardness formulas to coolings and isothermal diagrams.

It is a nonlinear mixed model. Each heat, and each source, has random effects: on the speed of each
phase, on Bs, and on the hardness. So the fitted curves are as steep as one heat's, and they lie
amid the sources, however many rows each of those has.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from planner import Array, Rows
from planner_steel import critical_rate
from planner_steel.cooling import curves, rates
from planner_steel.cooling.curves import BAINITE, FERRITE, PEARLITE, PHASES
from planner_steel.cooling.temperatures import CCT_LINES
from planner_steel.cooling.transformation import FINISHED, Transformation
from planner_steel.fitted import Figures
from scripts.priors.common import rows_of
from scripts.priors.cooling.beliefs import BELIEFS, EFFECTS, NOMINAL
from scripts.priors.cooling.literature import Literature

_KELVIN, _DECADES, _SHARE, _HARDNESS = 22.0, 0.25, 0.1, 0.05
"""One standard deviation of a temperature, a time, a share, and the logarithm of a hardness."""
_ROWS_PER_VOTE = 2.5
"""Neighbouring runs, or points on a line, err together."""
_NUDGE, _DAMPING, _ITERATIONS = 1e-4, 0.8, 14
_MEANS, _SPREADS = np.array([(belief.mean, belief.spread) for belief in BELIEFS.values()]).T
_NO_EFFECTS = dict.fromkeys(EFFECTS, 0.0)


def transformation(
    rows: Rows, figures: Figures, effects: Mapping[str, Any] = _NO_EFFECTS
) -> Transformation:
    """The rows need ``Bs``, ``Ms``, and ``t90`` at the nose."""
    of_melt = critical_rate.log_rates(rows, figures["critical_rate"])
    ferrite, pearlite = of_melt[0] + effects[FERRITE], of_melt[1] + effects[PEARLITE]
    faster = effects["both"] + rates.hastening(rows, figures["critical_rate"])
    bainite = rates.log_bainite_rate(rows, figures["no_bainite_rate"]) + effects[BAINITE]
    needs = {
        "no_ferrite_rate": 10 ** (np.maximum(ferrite, pearlite) + faster),
        "no_bainite_rate": 10**bainite,
        "Bs": rows["Bs"] + effects["Bs"],
    }
    return Transformation(rows.having(needs), figures, ferrite - pearlite)


def hold_decades(model: Transformation, temperature: Array) -> Array:
    """log10 of the time at which each row's ``line`` is reached, in the order of ``LINES``."""
    ferrite, pearlite, bainite = (model.line(phase).decades(temperature) for phase in PHASES)
    lines = (ferrite, pearlite, pearlite + model.lag(PEARLITE, FINISHED), bainite)
    return np.choose(model.rows["line"].astype(int), lines)


def _cooling_misses(model: Transformation, harder: Array) -> Iterator[Array]:
    """In standard deviations; NaN where a source does not say."""
    rows, seen = model.rows, model.shares | {BAINITE: model.with_films(model.shares)}
    for phase in PHASES:
        start, finish = (rows[name] for name in CCT_LINES[phase])
        yield (seen[phase] - rows[phase] / 100) / _SHARE
        # A start that is only raised above bainite's would say nothing of its own line.
        own_start = model.start(phase) if phase == BAINITE else model.reached(phase)
        yield np.where(start > 0, own_start - start, np.nan) / _KELVIN
        own_finish = (finish > 0) & ((phase != FERRITE) | (rows["Ps"] == 0))
        yield np.where(own_finish, model.finish(phase) - finish, np.nan) / (2 * _KELVIN)
        # A cooling is slower than a phase's critical rate if it forms, and else faster.
        past = (model.critical(phase) - model.log_rate) / _DECADES
        absent = (start == 0) & ((phase != BAINITE) | (rows[PEARLITE] < 50))
        yield np.where(absent, past.clip(0), np.where(rows[phase] > 0, past.clip(max=0), np.nan))
    yield (model.martensite_start().clip(0) - rows["Ms_cct"]) / (2 * _KELVIN)
    yield (np.log(model.hardness(model.shares) / rows["HV"]) + harder) / _HARDNESS
    yield from _heating_misses(model)


def _hold_misses(model: Transformation) -> Iterator[Array]:
    """Measured across the line: where it runs flat, a few kelvin are worth a decade."""
    here, colder = (hold_decades(model, model.rows["T"] - k) for k in (0, _KELVIN))
    yield (here - model.rows["decades"]) / np.hypot(_DECADES, np.minimum(abs(here - colder), 1))
    # Where a diagram starts with ferrite, bainite cannot have come any earlier.
    ahead = model.rows["decades"] - model.line(BAINITE).decades(model.rows["T"])
    below_bs = (model.rows["line"] == 0) & (model.rows["T"] < model.rows["Bs"])
    yield np.where(below_bs, ahead.clip(0), 0) / _DECADES
    yield from _heating_misses(model)


def _heating_misses(model: Transformation) -> Iterator[Array]:
    """Each row of a heat repeats its Ac1 and Ac3, so they count for little there."""
    found = curves.heating_temperatures(model.terms, model.figures)
    for name, temperature in zip(("Ac1", "Ac3"), found, strict=True):
        yield (temperature - model.rows.get(name, np.nan)) / (3 * _KELVIN)


def _nested(standardized: Array) -> dict[str, Any]:
    """The figures, from each one's distance to its belief in standard deviations."""
    figures: dict[str, Any] = {}
    for (*path, last), value in zip(BELIEFS, _MEANS + _SPREADS * standardized, strict=True):
        part = figures
        for name in path:
            part = part.setdefault(name, {})
        part[last] = float(value)
    return figures


class _Misses:
    """All the misses as one vector, and its Jacobian by the standardized unknowns."""

    def __init__(self, literature: Literature) -> None:
        self._coolings, self._holds = rows_of(literature.coolings), rows_of(literature.holds)
        labels = pd.concat([literature.coolings, literature.holds])[["heat", "source"]]
        heats, sources = (sparse.csr_array(pd.get_dummies(labels[n], dtype=float)) for n in labels)
        heats = sparse.diags_array(labels["source"].map(NOMINAL).fillna(1).to_numpy()) @ heats
        self._designs = [
            sparse.hstack([by_heat * heats, by_source * sources], "csr")
            for by_heat, by_source in EFFECTS.values()
        ]
        self.unknowns = len(BELIEFS) + sum(design.shape[1] for design in self._designs)

    def _tables(self, fixed: Array, effects: Array) -> list[Array]:
        """For the coolings and the holds, shape (kinds of result, rows)."""
        figures = _nested(fixed)
        cooled, held = (
            dict(zip(EFFECTS, part, strict=True))
            for part in np.split(effects, [self._coolings.count], axis=1)
        )
        return [
            np.array(
                [*_cooling_misses(transformation(self._coolings, figures, cooled), cooled["HV"])]
            ),
            np.array([*_hold_misses(transformation(self._holds, figures, held))]),
        ]

    def linearized(self, point: Array) -> tuple[Array, sparse.csr_array]:
        """A miss depends only on its own row's effects, so one nudge serves all heats at once."""
        fixed, random = point[: len(BELIEFS)], point[len(BELIEFS) :].reshape(len(EFFECTS), -1)
        effects = np.array([d @ each for d, each in zip(self._designs, random, strict=True)])
        known = [np.isfinite(table) for table in self._tables(fixed, effects)]
        row = np.hstack([known[0].nonzero()[1], known[1].nonzero()[1] + self._coolings.count])

        def misses(fixed: Array, effects: Array) -> Array:
            return np.hstack(
                [t[k] for t, k in zip(self._tables(fixed, effects), known, strict=True)]
            )

        here = misses(fixed, effects)
        by_figure = [misses(fixed + nudge, effects) - here for nudge in _NUDGE * np.eye(len(fixed))]
        by_effect = [
            sparse.diags_array(misses(fixed, effects + nudge[:, None]) - here) @ design[row]
            for nudge, design in zip(_NUDGE * np.eye(len(EFFECTS)), self._designs, strict=True)
        ]
        changes = sparse.hstack([sparse.csr_array(np.array(by_figure).T), *by_effect], "csr")
        return here, changes / _NUDGE


def fit(literature: Literature) -> tuple[dict[str, Any], Array]:
    """The most probable figures, and their covariance in the order of ``BELIEFS``.

    These are Gauss-Newton steps, reweighted so that far outliers count for less.
    """
    misses = _Misses(literature)
    point, count = np.zeros(misses.unknowns), len(BELIEFS)
    for _ in range(_ITERATIONS):
        miss, jacobian = misses.linearized(point)
        weighted = jacobian.T @ sparse.diags_array(1 / (_ROWS_PER_VOTE * np.sqrt(1 + miss**2 / 2)))
        precision = linalg.cho_factor((weighted @ jacobian).toarray() + np.eye(len(point)))
        point -= _DAMPING * linalg.cho_solve(precision, weighted @ miss + point)
    covariance = linalg.cho_solve(precision, np.eye(len(point), count))[:count]
    return _nested(point[:count]), covariance * np.outer(_SPREADS, _SPREADS)
