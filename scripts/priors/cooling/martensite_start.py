"""The prior for Ms, from a compilation and from the dilatometry of IEHK, RWTH Aachen.

Local corrections to the formula, and products of carbon with other elements, predict a source that
was left out no better, so there are none.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from planner import Array, Rows
from planner_steel import martensite_start
from scripts.priors.bainite.fitting import Recipe
from scripts.priors.bainite.recipes import FLOORS, LENGTHSCALES
from scripts.priors.common import Normal, rows_of
from scripts.priors.cooling.rwth.workbook import read_workbook

_ROWS_PER_VOTE = 100
"""The rows of a source err together. Counted singly, they give a worse fit to other sources."""


def martensite_starts(data: Path, runs: pd.DataFrame) -> Rows:
    """Steels with up to 13 wt.% of additions. Those of RWTH have ``rwth`` 1."""
    compiled = pd.read_csv(data / "literature/ms/MsDatabase_2022.csv")
    elements = list(compiled.columns.drop("Ms"))
    compiled["Ms"] -= 273.15
    measured = pd.concat([read_workbook(data), runs.drop_duplicates("treatment")])
    # Below Ac3 the austenite is richer than the steel.
    measured = measured[measured["Ms"].notna() & ~(measured["T_soak"] < measured["Ac3"])]
    measured = measured.drop_duplicates(["C", "Mn", "Ms"])[[*elements, "Ms"]].assign(rwth=1)
    table = pd.concat([compiled, measured]).fillna(0)
    table["additions"] = table[elements].sum(axis=1)
    return rows_of(table[(table["additions"] <= 13) & (table["N"] < 0.1)])


def _variances(rows: Rows) -> Array:
    """Silicon steels and RWTH's values scatter less than the rest."""
    return _ROWS_PER_VOTE * np.where((rows["Si"] >= 0.9) | (rows["rwth"] > 0), 10.0, 20.0) ** 2


MS = Recipe(
    "Ms",
    martensite_start.terms,
    # Van Bohemen's figures (2012). For other elements, round figures near those of the usual
    # equations, as Ingber and Kunert (2022) collect them.
    priors={
        "constant": Normal(565, 8),
        "carbon": Normal(-600, 15),
        "Si": Normal(-13, 4),
        "Mn": Normal(-31, 3),
        "Cr": Normal(-10, 3),
        "Mo": Normal(-12, 4),
        "Al": Normal(12, 4),
        "V": Normal(0, 30),
        "Ni": Normal(-18, 2),
        "W": Normal(-3, 8),
        # Ishida has 7 for Co, and Kung and Rayment 10. Ishida has -13 for Cu, and Tamura -10.
        "Co": Normal(8, 2),
        "Cu": Normal(-11, 4),
        # At 20 ppm, Gramlich has -1.4 and Mikula -3.5. Ishida has next to nothing for Nb.
        "any B": Normal(-2, 1),
        "any Nb": Normal(0, 1),
        "V in hot-work steels": Normal(0, 50),
        "carbides": Normal(0, 250),
    },
    errors=_variances,
    drifts={"carbon": 50, "Si": 6, "Mn": 5, "Cr": 4, "Mo": 6, "Al": 10, "V": 20}
    | {"Ni": 3, "Co": 4, "Cu": 6, "any B": 5, "any Nb": 5},
    floors=FLOORS | {"N": 0.02},
    # Within RWTH's one lab, melts of like composition scatter by 22 K, far more than a reading.
    departures={"residual": 11, "lengthscales": LENGTHSCALES, "lab": 16, "melt": 10, "noise": 9},
    spans={"Si": (0, 3.5), "Al": (0, 2.5), "Mo": (0, 5), "V": (0, 2), "Cu": (0, 2), "Co": (0, 8)}
    | {"carbides": (0, 1)},
    # Errors are scored on one source, by a fit to the other.
    families=lambda rows: rows["rwth"],
    scored=lambda rows: (rows["additions"] <= 10) & (rows["C"] >= 0.1) & (rows["C"] <= 1.1),
)
