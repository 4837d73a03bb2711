"""Writes docs/figures/cooling.json: python -m scripts.benchmark_cooling

Every figure is of a source that the fit has not seen, unless it says otherwise.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.ensemble import ExtraTreesRegressor

from lab_data.dilatometry import analyze, read_curve
from lab_data.tables import read_file
from planner import Rows
from planner.calibration.calibrated import Models
from planner.calibration.conformal import normal_width
from planner_steel.cooling.jominy import rockwell
from planner_steel.cooling.rates import shipped_figures
from planner_steel.fitted import Figures
from scripts.figures import Figure, save
from scripts.priors.bainite import fitting as regression
from scripts.priors.common import parser, rows_of
from scripts.priors.cooling import fitting, kinetics
from scripts.priors.cooling.literature import FOLDER, LINES, Literature, inputs
from scripts.priors.cooling.martensite_start import MS, martensite_starts
from scripts.priors.cooling.rwth.runs import read_runs
from scripts.priors.ttt import read_diagrams

_AIMS = {"cooling_start": ("First start", 60, "K"), "HV": ("Hardness", 48, "HV")}
_AIMS |= {name: (f"Share of {name[2:]}", 13, "points") for name in fitting.SHARES}
_MS_AIM, _INSIDE_AIM = 22, 85
_SAME_STEEL = {"C": 0.02, "Si": 0.1, "Mn": 0.1, "Cr": 0.15, "Ni": 0.2, "Mo": 0.08}
"""wt.% within which two sources are taken to quote the same steel."""
_NASSEHK = {"C": 0.084, "Si": 0.12, "Mn": 1.69, "Ni": 0.42, "Cr": 0.07, "Mo": 0.25, "Cu": 0.13}


def _scored(what: str, miss: float, aim: int, unit: str, rival: str, method: str) -> Figure:
    met = bool(miss <= aim)
    return Figure(what, f"{miss:.1f} {unit}", rival, f"{aim} {unit}", method, met=met)


def _inside(what: str, inside: pd.Series, method: str) -> Figure:
    share = 100 * inside.mean()
    what, met = f"{what}: inside the interval", bool(share >= _INSIDE_AIM)
    return Figure(what, f"{share:.0f} %", "", f"{_INSIDE_AIM} %", method, met=met)


def _trees(name: str, seen: pd.DataFrame, runs: pd.DataFrame) -> float:
    """The error of extra trees on the same coolings, or NaN if those lack the quantity."""
    if (seen := seen.dropna(subset=name)).empty:
        return np.nan
    names = [*_SAME_STEEL, "V", "Al", "B", "T_soak", "cooling_rate"]
    train, test = (rows_of(table).matrix(names) for table in (seen, runs))
    train[:, -1], test[:, -1] = np.log(train[:, -1]), np.log(test[:, -1])
    forest = ExtraTreesRegressor(200, min_samples_leaf=2, random_state=0).fit(train, seen[name])
    return float(np.abs(forest.predict(test) - runs[name]).mean())


def coolings(
    models: Models, seen: pd.DataFrame, runs: pd.DataFrame, method: str
) -> Iterator[Figure]:
    """The mean absolute error and the coverage of each quantity that has an aim."""
    for name, (what, aim, unit) in _AIMS.items():
        if name not in runs or (known := runs.dropna(subset=name)).empty:
            continue
        found = models.at(inputs(known)).interval(name)
        miss, rival = np.abs(found.centre - known[name]).mean(), _trees(name, seen, known)
        trees = f"{rival:.0f} {unit} (extra trees)" if np.isfinite(rival) else ""
        yield _scored(
            f"{what}: mean error of {len(known)} coolings", miss, aim, unit, trees, method
        )
        # A sheet prints whole per cents.
        slack = 0.5 * (name in fitting.SHARES)
        inside = known[name].between(found.low - slack, found.high + slack)
        yield _inside(what, inside, method)
        if name == "f_martensite":  # The sheets count retained austenite as martensite.
            most = found.high + models.at(inputs(known)).interval("RA").centre + slack
            inside = known[name].between(found.low - slack, most)
            yield _inside(f"{what}, allowing for RA in the count", inside, method)


def rwth_details(models: Models, runs: pd.DataFrame, method: str) -> Iterator[Figure]:
    heats = fitting.brackets(runs, "no_ferrite_rate")
    decades = models.at(inputs(heats)).posterior("no_ferrite_rate").mean
    factor = 10 ** np.abs(decades - (heats["low"] + heats["high"]) / 2).mean()
    yield Figure(
        f"Critical rate: mean error of {len(heats)} sheets", f"factor {factor:.2f}", method=method
    )
    predictions = models.at(inputs(runs))
    for name in ("Fs", "Ps", "Pf", "Bs_cct", "Bf", "Ms_cct"):
        centre = predictions.interval(name).centre
        miss = (centre - runs[name])[(centre > 0) & (runs[name] > 0)].abs().mean()
        yield Figure(
            f"`{name}`: mean error where found and predicted", f"{miss:.0f} K", method=method
        )


def isothermal(figures: Figures, holds: pd.DataFrame, method: str) -> Iterator[Figure]:
    held = kinetics.transformation(rows_of(holds), figures)
    misses = (kinetics.hold_decades(held, held.rows["T"]) - holds["decades"]).abs()
    for name, (_, own) in zip(LINES.values(), misses.groupby(holds["line"]), strict=True):
        what = f"TTT: {name.replace('_', ' ')}, median error of {len(own)} points"
        yield Figure(what, f"factor {10 ** own.median():.1f}", method=method)


def beyond_band(models: Models, bands: pd.DataFrame) -> pd.Series:
    """HRC by which the predicted hardness leaves a grade's Jominy band."""
    vickers = models.at(inputs(bands)).interval("HV").centre
    # The scale ends at 20 HRC or 238 HV, where one HRC is some 5 HV.
    hardness = pd.Series([rockwell(hv) or 20 + (hv - 238) / 5 for hv in vickers], bands.index)
    return (hardness - hardness.clip(bands["least"], bands["most"])).abs()


def across_sources(literature: Literature) -> Iterator[Figure]:
    """A fold's intervals rest on the other fold's errors, or else on the stated ones."""
    folds = fitting.folds(literature)
    for name, other in (("sheets", "bars"), ("bars", "sheets")):
        models = fitting.models(fitting.with_scores(folds[name].figures, [folds[other]]))
        runs, seen = folds[name].coolings, folds[other].coolings
        if name == "sheets":
            method = "RWTH's CCT sheets, from a fit to the TTT atlases, Jominy bands and handbook."
            yield from coolings(models, seen, runs, method)
            yield from rwth_details(models, runs, method)
        else:
            method = "Jominy bands and handbook bars, from a fit to RWTH and the TTT atlases."
            yield from coolings(models, seen, runs, method)
            beyond = beyond_band(models, runs[runs["source"] == "jominy"])
            what = f"Jominy hardness: share of {len(beyond)} points within the SAE band"
            yield Figure(what, f"{100 * (beyond == 0).mean():.0f} %", method=method)
    method = "The three TTT atlases, from a fit to the coolings alone."
    cooled = fitting.fit(literature.only("rwth", "jominy", "handbook"))
    yield from isothermal(cooled, literature.holds, method)
    method = "The German atlas, from a fit to all else. It was set aside for the first forms."
    others = fitting.fit(literature.without("german"))
    yield from isothermal(others, literature.only("german").holds, method)


def other_labs(literature: Literature, data: Path) -> Iterator[Figure]:
    """Collins' runs are from doi:10.5281/zenodo.7770264, and are in no fit."""

    def first_start(rate: int) -> float:
        file = read_file(data / "dilatometry" / "nassehk-cct" / f"CC{rate}.csv")
        curve = read_curve(file, "time:s,temperature:C,length:um")
        return float(analyze(curve, "tangent")["cooling_start"].number)

    models, seen = fitting.models(shipped_figures()), literature.coolings
    method = "Collins et al. (2023): three steels in no fit, set aside for the first forms."
    yield from coolings(models, seen, pd.read_csv(FOLDER / "collins.csv"), method)
    runs = pd.DataFrame({"cooling_rate": [1, 10, 25, 40]}).assign(
        **_NASSEHK, T_soak=950, soak_s=900
    )
    runs["cooling_start"] = runs["cooling_rate"].map(first_start)
    yield from coolings(models, seen, runs, "Another lab's dilatometer files of one steel.")


def martensite(starts: Rows, data: Path) -> Iterator[Figure]:
    """Each source from a fit to the others, less the steels that they quote too."""
    stated = [d.composition | d.notes for d in read_diagrams(data) if d.atlas != "ztu"]
    atlases = pd.DataFrame(stated).dropna(subset="Ms").assign(source="the TTT atlases")
    fitted = pd.DataFrame(starts).assign(source=np.where(starts["rwth"], "RWTH", "the compilation"))
    table = pd.concat([fitted, atlases], ignore_index=True).fillna(0)
    places = (table[list(_SAME_STEEL)] / pd.Series(_SAME_STEEL)).to_numpy()
    for source, held in table[MS.scored(rows_of(table))].groupby("source"):
        apart = cdist(places[: len(fitted)], places[held.index], "chebyshev").min(axis=1) > 1
        prior = MS.prior(regression.fit(MS, rows_of(fitted[apart & (fitted["source"] != source)])))
        rows, method = rows_of(held), "Ms of each source, from a fit to the other sources."
        alloying = rows.matrix(["Mn", "Si", "Cr", "Ni", "Mo"]) @ [31, 13, 10, 18, 12]
        van_bohemen = (565 + 600 * np.expm1(-0.96 * rows["C"]) - alloying - held["Ms"]).abs()
        ours = (prior.mean(rows) - held["Ms"]).abs()
        for kind, some in (("steels", held["Si"] >= 0), ("silicon steels", held["Si"] >= 0.9)):
            miss, rival = ours[some].mean(), f"{van_bohemen[some].mean():.1f} K (van Bohemen)"
            what = f"Ms of {source}: mean error of {some.sum()} {kind}"
            yield _scored(what, miss, _MS_AIM, "K", rival, method)
        yield _inside(f"Ms of {source}", ours < normal_width(0.9) * prior.spread(rows), method)


def main() -> None:
    data = parser(__doc__).parse_args().data
    runs = read_runs(data)
    literature = Literature.read(data, runs)
    sheets = literature.only("rwth").coolings
    method = "For comparison: RWTH's sheets from the shipped fit, which has seen them."
    figures = [
        *across_sources(literature),
        *other_labs(literature, data),
        *martensite(martensite_starts(data, runs), data),
        *coolings(fitting.models(shipped_figures()), sheets[:0], sheets, method),
    ]
    save("cooling", figures)


if __name__ == "__main__":
    main()
