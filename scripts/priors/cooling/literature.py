"""The measured coolings and isothermal diagrams of every source, as two tables."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np
import pandas as pd

from lab_data.records import Contents
from planner import ELEMENTS, Campaign, Rows
from planner.calibration.calibrated import Models
from planner.problem.study import Study
from planner_steel import bainite_start
from planner_steel.cooling import jominy, rates
from planner_steel.cooling.austenite import DEFAULTS
from planner_steel.cooling.curves import PHASES
from planner_steel.critical_rate import LAST_FERRITE
from scripts.priors.common import rows_of
from scripts.priors.ttt import Diagram, read_diagrams

FOLDER = Path(__file__).parent
LINES = {
    ("Ferrite", 1): "ferrite_start",
    ("Pearlite", 1): "pearlite_start",
    ("Pearlite", 99): "pearlite_finish",
    ("Bainite", 1): "bainite_start",
}
"""The files' names for the lines, and ours. A point's ``line`` is its place here."""

_POINTS_PER_LINE = 6
_HV_PER_HB = 1.05
_BAR_RATES = {"normalized": 0.9, "annealed": 0.005}
"""K/s of a 25 mm bar in still air, and in a furnace that is left to cool."""


@dataclass(frozen=True)
class Literature:
    """Each row has a composition, a soak, its ``source``, and the ``heat`` that it was cut from.

    It also has a new campaign's ``Bs``, ``Ms``, and ``t90`` at the nose. None is fitted on it here.
    """

    coolings: pd.DataFrame
    """With a ``cooling_rate``, and whatever was measured of the columns of ``read_runs``."""
    holds: pd.DataFrame
    """Points on isothermal diagrams: the ``line``, ``T``, ``decades``, and ``Ac1`` and ``Ac3``."""

    @classmethod
    def read(cls, data: Path, runs: pd.DataFrame) -> Self:
        """``runs`` are those of ``read_runs``, which takes half a minute."""
        runs = runs.assign(source="rwth", heat="rwth " + runs["treatment"].astype(str))
        runs = runs.assign(**{f"f_{phase}": runs[phase] for phase in PHASES})
        # The sheets print no share of martensite, and count retained austenite with it.
        runs["f_martensite"] = (100 - runs[list(PHASES)].sum(axis=1, skipna=False)).clip(0)
        coolings = pd.concat([runs.drop(columns="Ms"), jominy_bands(), handbook_bars()])
        # RWTH's own isothermal diagrams are of the steels on its sheets.
        diagrams = [diagram for diagram in read_diagrams(data) if diagram.atlas != "ztu"]
        return cls(_completed(coolings), _completed(pd.concat(map(_points, diagrams))))

    def only(self, *sources: str) -> Self:
        tables = (self.coolings, self.holds)
        return type(self)(*(table[table["source"].isin(sources)] for table in tables))

    def without(self, *sources: str) -> Self:
        return self.only(*{*self.coolings["source"], *self.holds["source"]} - {*sources})


def jominy_bands() -> pd.DataFrame:
    """SAE H bands, from Metallus' Practical Data for Metallurgists (2024), amid their ranges.

    The file has the least and most HRC at so many sixteenths of an inch. ``HV`` is their middle.
    """
    grades = pd.read_csv(FOLDER / "jominy_bands.csv")
    table = grades.melt(grades.columns[:8], var_name="J", value_name="band").dropna()
    table[["least", "most"]] = table["band"].str.split("-", expand=True).astype(float)
    millimetres = table["J"].str[1:].astype(float) * 25.4 / 16
    bs = bainite_start.prior().mean(rows_of(table))
    return table.assign(
        cooling_rate=millimetres.groupby([table["T_soak"], bs]).transform(
            lambda along: jominy.end_quench_rates(along.to_numpy(), *along.name)
        ),
        HV=jominy.vickers(table[["least", "most"]].mean(axis=1)),
        source="jominy",
        heat=table["grade"],
    )


def handbook_bars() -> pd.DataFrame:
    """Typical figures of AISI grades, from Bethlehem Steel's table in the ASM Handbook."""
    table = pd.read_csv(FOLDER / "handbook_bars.csv")
    return table.assign(
        cooling_rate=table["treatment"].map(_BAR_RATES),
        HV=_HV_PER_HB * table["HB"],
        source="handbook",
        heat="AISI " + table["grade"].astype(str),
    )


def _points(diagram: Diagram) -> pd.DataFrame:
    carbon = diagram.composition["C"]
    points = [
        {"line": number, "T": temperature, "decades": float(line.at(temperature))}
        for number, (key, name) in enumerate(LINES.items())
        # Beyond the eutectoid, the line that the files call ferrite's is that of carbides.
        if (line := diagram.lines.get(key)) and (name != "ferrite_start" or carbon < LAST_FERRITE)
        for temperature in np.linspace(*line.temperature[[0, -1]], _POINTS_PER_LINE + 2)[1:-1]
    ]
    table = pd.DataFrame(points).assign(**diagram.composition, source=diagram.atlas)
    table = table.assign(heat=diagram.name, T_soak=diagram.notes.get("Austenitization Temp"))
    return table.assign(**{name: diagram.notes.get(name, np.nan) for name in ("Ac1", "Ac3")})


def _completed(table: pd.DataFrame) -> pd.DataFrame:
    absent = {name: 0.0 for name in table if name in ELEMENTS}
    table = table.assign(soak_s=table.get("soak_s", np.nan)).astype({"T_soak": float})
    table = table.fillna(absent | DEFAULTS).reset_index(drop=True)
    predictions = Models(new_study("austempering"), Contents()).at(inputs(table, T_iso=400))
    table = table.assign(**{name: predictions.posterior(name).mean for name in ("Bs", "Ms")})
    at_nose = predictions.at({"T_iso": rates.nose(rows_of(table))})
    return table.assign(t90=10 ** at_nose.posterior("t90").mean)


def inputs(table: pd.DataFrame, **more: float) -> Rows:
    """The columns that a campaign would be told."""
    names = [name for name in table if name in {*ELEMENTS, *DEFAULTS, "cooling_rate"}]
    return rows_of(table[names]).having(more)


@cache
def new_study(template: str) -> Study:
    with TemporaryDirectory() as folder:
        return Campaign.create(folder, template).study
