"""From the literature to all the cooling priors, scored on steels that a fit has not seen."""

import copy
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from lab_data.records import Contents
from planner import ELEMENTS, Array, Campaign, Rows, Scores
from planner.calibration.calibrated import Models
from planner.models.alloys import alloy_groups
from planner.problem.study import Study
from planner_steel import critical_rate, martensite_start
from planner_steel.cooling import template
from planner_steel.cooling.diagrams import EIGHT
from planner_steel.cooling.evidence import ABSENT
from planner_steel.fitted import load
from scripts.priors.bainite import fitting as regression
from scripts.priors.common import folds, rows_of
from scripts.priors.cooling import cct, rates
from scripts.priors.cooling.martensite_start import MS, martensite_starts
from scripts.priors.cooling.rwth.runs import read_runs
from scripts.priors.ttt import Diagram, read_diagrams

Files = dict[str, Any]
"""The figures of each JSON file, by its name."""

MAIN_ELEMENTS = ["C", "Si", "Mn", "Cr", "Mo", "Ni", "V", "Al"]
"""Melts that differ only in others, such as boron, count as one steel."""
OF_A_RUN = ("cooling_start", "HV", *(name for name in EIGHT if name != "Mf"))
"""A sheet's Mf is another thing than ours."""
RATES = {"critical_rate": "no_ferrite_rate", "no_bainite_rate": "no_bainite_rate"}
"""Each file, and the quantity that it gives for a sheet's own soak."""

_HALF_A_BRACKET = 0.15


@dataclass(frozen=True)
class Literature:
    runs: pd.DataFrame
    diagrams: list[Diagram]
    martensite_starts: Rows

    @classmethod
    def read(cls, data: Path) -> "Literature":
        runs = read_runs(data)
        runs["steel"] = alloy_groups(rows_of(runs[MAIN_ELEMENTS]))
        return cls(runs, read_diagrams(data), martensite_starts(data, runs))

    def without(self, held: pd.DataFrame) -> "Literature":
        """With nothing from any source on the steels of these runs."""

        def others(rows: Rows) -> Array:
            both = np.vstack([held[MAIN_ELEMENTS], rows.matrix(MAIN_ELEMENTS)])
            groups = alloy_groups(Rows(zip(MAIN_ELEMENTS, both.T, strict=True)))
            return ~np.isin(groups[len(held) :], groups[: len(held)])

        kept = others(Rows.from_records([diagram.composition for diagram in self.diagrams]))
        return Literature(
            self.runs[~self.runs["steel"].isin(held["steel"])],
            [self.diagrams[index] for index in np.flatnonzero(kept)],
            self.martensite_starts.take(others(self.martensite_starts)),
        )


def inputs(runs: pd.DataFrame) -> Rows:
    names = [name for name in runs if name in ELEMENTS]
    return rows_of(runs[[*names, "T_soak", "soak_s", "cooling_rate"]])


def fit(literature: Literature) -> Files:
    """All but the scores."""
    runs = literature.runs
    files: Files = {"Ms": regression.fit(MS, literature.martensite_starts)}
    for name in RATES:
        files[name] = rates.fit(rates.labelled(runs, literature.diagrams, name), name)
    predictions = models(files | {"cct": {}}).at(inputs(runs))
    known = {name: predictions.posterior(name).mean for name in ("Bs", "Ms")}
    for file, name in RATES.items():
        ends = rates.brackets(runs, file)[["low", "high"]].reindex(runs["treatment"])
        low, high = ends.fillna({"low": -np.inf, "high": np.inf}).to_numpy().T
        predicted = predictions.posterior(name).mean
        known[name] = 10 ** predicted.clip(low + _HALF_A_BRACKET, high - _HALF_A_BRACKET)
    return files | {"cct": cct.fit(rows_of(runs).having(known), load("lines"))}


def models(files: Files) -> Models:
    """Those of a new campaign, were these figures shipped."""
    study = copy.copy(_study())
    quantities = [
        martensite_start.quantity(files["Ms"]),
        critical_rate.quantity(files["critical_rate"]),
        *template.quantities(files["critical_rate"], files["no_bainite_rate"], files["cct"]),
    ]
    study.quantities = study.quantities | {quantity.name: quantity for quantity in quantities}
    return Models(study, Contents())


@cache
def _study() -> Study:
    with TemporaryDirectory() as folder:
        return Campaign.create(folder, "continuous-cooling").study


@dataclass(frozen=True)
class Fold:
    runs: pd.DataFrame
    files: Files
    """Fitted without those runs' steels."""
    errors: dict[str, pd.Series]
    """By quantity or file: misses in the model's standard deviations, indexed by steel."""


def held_out(literature: Literature, count: int = 10) -> list[Fold]:
    runs, found = literature.runs, []
    for _, held in runs.groupby(folds(runs["steel"].to_numpy(), count)):
        files = fit(literature.without(held))
        found.append(Fold(held, files, dict(_errors(models(files), held))))
    return found


def _errors(blind: Models, runs: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """A bound counts where it is missed. So does "none": most of those are too easy to count.

    One lab made all the runs, so their misses hold no offset between labs. Were that left in the
    spread that they are measured by, the calibration would take it out of every interval.
    """
    predictions = blind.at(inputs(runs))
    for name in OF_A_RUN:
        posterior, seen = predictions.posterior(name), runs[name].to_numpy()
        target = blind.study.quantities[name].scale.forward(seen, posterior.rows)
        spread = np.sqrt(posterior.spread**2 - blind[name].correction.prior.lab ** 2)
        z = (posterior.mean - target) / spread
        yield name, pd.Series(z, runs["steel"])[(seen > ABSENT) | ((seen == ABSENT) & (z > 0))]
    for file, name in RATES.items():
        sheets = rates.brackets(runs, file)
        posterior = blind.at(inputs(sheets)).posterior(name)
        mean, (low, high) = posterior.mean, sheets[["low", "high"]].to_numpy().T
        closed = np.isfinite(high - low)
        miss = mean - np.where(closed, sheets[["low", "high"]].mean(axis=1), mean.clip(low, high))
        z = miss / np.sqrt(posterior.spread**2 - blind[file].correction.prior.lab ** 2)
        yield file, pd.Series(z, sheets["steel"])[closed | (miss != 0)]


def with_scores(files: Files, others: list[Fold]) -> Files:
    def scores(name: str) -> dict[str, Any]:
        errors = pd.concat([fold.errors[name] for fold in others])
        return asdict(Scores.of(errors.to_numpy(), errors.index.nunique()))

    files = files | {file: files[file] | {"scores": scores(file)} for file in RATES}
    return files | {"cct": files["cct"] | {"scores": {name: scores(name) for name in OF_A_RUN}}}
