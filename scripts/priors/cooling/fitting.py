"""From the literature to all the cooling priors, scored on sources that a fit has not seen."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lab_data.records import Contents
from planner import Array, Domain, Scores
from planner.calibration.calibrated import Models
from planner.models.posterior import Posterior
from planner_steel import critical_rate
from planner_steel.cooling import template
from planner_steel.cooling.curves import FERRITE, PEARLITE, PHASES
from planner_steel.cooling.temperatures import TEMPERATURES
from planner_steel.fitted import Figures
from scripts.priors.common import rows_of
from scripts.priors.cooling import kinetics
from scripts.priors.cooling.beliefs import BELIEFS
from scripts.priors.cooling.literature import Literature, inputs, new_study

LEFT_OUT = {"sheets": ("rwth",), "bars": ("jominy", "handbook")}
"""The sources of coolings that are left out of a fit together, to be predicted by it."""
SHARES = ("f_ferrite", "f_pearlite", "f_bainite", "f_martensite")
MEASURED = ("cooling_start", "HV", *SHARES, *(name for name in TEMPERATURES if name != "Mf"))
"""A sheet's Mf is another thing than ours."""
AVOIDED = {"no_ferrite_rate": (FERRITE, PEARLITE), "no_bainite_rate": ("bainite",)}

_DRIFTS = {"Si": 0.1, "Al": 0.15, "B": 0.3, "first Nb": 0.15, "Cu": 0.25}
"""How far each coefficient of the critical rate may differ between these steels and a lab's."""
_FLOORS = {"C": 0.1, "Si": 0.4, "Mn": 0.3, "Cr": 0.3, "Mo": 0.3, "Ni": 0.3, "V": 0.1, "Al": 0.3}
_IN_A_LAB = {
    "lengthscales": {"C": 0.35, "Si": 2, "Mn": 1.5, "Cr": 1.5, "Mo": 1.2, "Al": 1.5, "Ni": 2.5},
    "lab": 0.2,
    "melt": 0.15,
    # A lab finds the rate between two runs that are a factor of two or so apart.
    "noise": 0.12,
}
"""Decades by which a lab's critical rates depart from their formulas."""


def fit(literature: Literature) -> dict[str, Any]:
    """All the figures but the scores."""
    figures, covariance = kinetics.fit(literature)
    heats = rows_of(
        pd.concat([literature.coolings, literature.holds]).groupby("heat").first().fillna(0)
    )
    terms, keys = list(critical_rate.hardenability(heats)), list(BELIEFS)
    places = (
        [keys.index(("critical_rate", p, term)) for term in terms] for p in (FERRITE, PEARLITE)
    )
    # Ferrite and pearlite are corrected together, so they share one doubt.
    shared = np.mean([covariance[np.ix_(place, place)] for place in places], axis=0)
    figures["critical_rate"] |= _IN_A_LAB | {
        "residual": 0.3,
        "covariance": shared + np.diag([_DRIFTS.get(term, 0.0) for term in terms]) ** 2,
        "domain": asdict(Domain.around(heats, _FLOORS)),
    }
    figures["no_bainite_rate"] |= _IN_A_LAB | {"residual": 0.2}
    return figures


def models(figures: Figures) -> Models:
    """Those of a new campaign, were these figures shipped.

    They withhold nothing, so that a cooling is scored even if its soak is judged too cold.
    """
    study = copy.copy(new_study("continuous-cooling"))
    quantities = [critical_rate.quantity(figures["critical_rate"]), *template.quantities(figures)]
    study.quantities = study.quantities | {q.name: replace(q, withheld=None) for q in quantities}
    return Models(study, Contents())


def brackets(runs: pd.DataFrame, name: str) -> pd.DataFrame:
    """For each heat, its inputs, and the ``low`` and ``high`` of log10 of a rate in ``AVOIDED``."""
    runs = runs[runs[list(PHASES)].notna().any(axis=1)]
    decades, heat = np.log10(runs["cooling_rate"]), runs["heat"]
    formed = (runs[list(AVOIDED[name])] != 0).any(axis=1)
    low = decades.where(formed, -np.inf).groupby(heat).transform("max")
    ends = pd.DataFrame({"low": low, "high": decades.where(decades > low, np.inf)})
    ends = ends.groupby(heat).min().join(runs.groupby("heat").first())
    return ends[np.isfinite(ends["high"] - ends["low"])]


@dataclass(frozen=True)
class Fold:
    coolings: pd.DataFrame
    figures: dict[str, Any]
    """Fitted without the sources of those coolings."""

    def errors(self) -> Iterator[tuple[str, pd.Series]]:
        """By quantity: misses in the model's standard deviations, indexed by heat.

        A phase that is neither found nor predicted is too easy to count. One source shows a single
        offset between labs, so the spread is taken without it, and intervals keep that allowance.
        """
        blind, runs = models(self.figures), self.coolings
        predictions = blind.at(inputs(runs))

        def spread(name: str, posterior: Posterior) -> Array:
            return np.sqrt(posterior.spread**2 - blind[name].correction.prior.lab ** 2)

        for name in MEASURED:
            posterior, seen = predictions.posterior(name), runs[name].to_numpy()
            target = blind.study.quantities[name].scale.forward(seen, posterior.rows)
            counts = (seen > 0) | ((seen == 0) & (predictions.interval(name).centre >= 1))
            if name == "HV":
                # One factor widens all its intervals, and those far from a nose need the most.
                counts &= posterior.spread <= np.median(posterior.spread[counts])
            errors = pd.Series((posterior.mean - target) / spread(name, posterior), runs["heat"])
            yield name, errors[counts]
        for name in AVOIDED if runs[FERRITE].notna().any() else ():
            heats = brackets(runs, name)
            posterior = blind.at(inputs(heats)).posterior(name)
            middle = (heats["low"] + heats["high"]) / 2
            yield name, (posterior.mean - middle) / spread(name, posterior)


def folds(literature: Literature) -> dict[str, Fold]:
    return {
        name: Fold(literature.only(*sources).coolings, fit(literature.without(*sources)))
        for name, sources in LEFT_OUT.items()
    }


def with_scores(figures: dict[str, Any], others: Sequence[Fold]) -> dict[str, Any]:
    """With the errors of these folds, for the quantities of which they have any."""
    errors = pd.concat({(n, i): e for i, fold in enumerate(others) for n, e in fold.errors()})
    names, scores = errors.index.get_level_values(0), {}
    for name in names.unique():
        # What one share has too much, another lacks, so they are scored together.
        own = errors[names.isin(SHARES if name in SHARES else [name])]
        scores[name] = asdict(Scores.of(own.to_numpy(), own.index.get_level_values(-1).nunique()))
    of_melt = {"scores": scores.pop("no_ferrite_rate")} if "no_ferrite_rate" in scores else {}
    return figures | {"critical_rate": figures["critical_rate"] | of_melt, "scores": scores}
