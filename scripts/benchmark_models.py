"""How good the bainite priors are, beside the published recipe. Writes docs/figures/bainite.json.

Run as ``python -m scripts.benchmark_models``; it takes about a minute.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd

from lab_data.dilatometry import analyze
from lab_data.records import Contents
from planner import Array, Campaign, Interval, Rows
from planner.calibration.calibrated import Models
from planner.models.alloys import alloy_groups
from planner.models.learned.table import with_reference
from planner.models.split import stratified_folds
from planner.problem.study import Study
from planner_steel import alloys, bainite_start, martensite_start
from planner_steel.austempering import programme
from planner_steel.fitted import load
from scripts.figures import Figure, save
from scripts.priors.bainite import published, recipes, tables
from scripts.priors.bainite.fitting import Recipe, fit
from scripts.priors.common import parser, rows_of
from scripts.simulated_runs import Instrument, Steel, Treatment, simulate

INPUTS = [*alloys.ELEMENTS, "T_iso"]
SISTERS = {"S3": "S1", "S4": "S1", "S5": "S1"}
"""Melts that differ from S1 in little but carbon, and so are left out together with it."""
LONGEST_HOLD = 10_800
PAPER = " (the paper's recipe)"
FOLDS = "Mean absolute error in ten folds grouped by alloy."


def bainite_starts(data: Path) -> Figure:
    rows, misses = tables.bainite_starts(data), []
    for train, test in _folds(recipes.BS, rows):
        ours = recipes.BS.prior(fit(recipes.BS, train)).mean(test)
        misses.append(np.abs([ours, published.gaussian_process("Bs", train, test)] - test["Bs"]))
    ours, rival = np.hstack(misses).mean(axis=1)
    what = "Bs of 145 published steels"
    return Figure(
        what, f"{ours:.1f} K", f"{rival:.1f} K{PAPER}", "13 K", FOLDS, met=bool(ours <= 13)
    )


def tensile_tests(data: Path) -> Iterator[Figure]:
    """Through the whole account of a finished hold, with its regressions refitted in each fold."""
    rows = tables.tensile_tests(data, bainite_start.prior(), martensite_start.prior())
    with TemporaryDirectory() as folder:
        study = Campaign.create(folder).study
    for recipe in recipes.TENSILE:
        name, misses = recipe.quantity, []
        for train, test in _folds(recipe, rows):
            with ExitStack() as refitted:
                for each in recipes.TENSILE:
                    figures = fit(each, train)
                    refitted.enter_context(patch.dict(load(each.quantity), figures))
                finished = study.space.with_defaults(test).having({"hold_s_assumed": 1})
                ours = _prior_centre(study, name, finished)
            misses.append(
                np.abs([ours, published.gaussian_process(name, train, test)] - test[name])
            )
        ours, rival = (f"{miss:.3g} {study.units[name]}" for miss in np.hstack(misses).mean(axis=1))
        yield Figure(f"{name} of 71 austempered steels", ours, rival + PAPER, method=FOLDS)


def _folds(recipe: Recipe, rows: Rows) -> Iterator[tuple[Rows, Rows]]:
    fold = stratified_folds(alloy_groups(rows), recipe.target(rows))
    return ((rows.take(fold != number), rows.take(fold == number)) for number in np.unique(fold))


def _prior_centre(study: Study, name: str, rows: Rows) -> Array:
    """A quantity's formula on those of its needs, with no correction by any results."""
    known: dict[str, Array] = {}
    for each, quantity in study.quantities.items():  # Each comes after those that it needs.
        needs = rows.having({alias: known[n.quantity] for alias, n in quantity.needs.items()})
        known[each] = quantity.scale.back(quantity.prior.mean(needs), needs)
    return known[name]


def real_melts(data: Path) -> Iterator[Figure]:
    melts, atlas = tables.reference_melts(), tables.bainite_times(data, bainite_start.prior())
    family = melts["melt"].replace(SISTERS)
    parts = []
    for name in family.unique():
        others, held = melts[family != name], melts[family == name]
        training = pd.concat(
            [pd.DataFrame(atlas), others.select_dtypes("number").assign(percent=90)]
        )
        paper = published.bainite_time(rows_of(training.fillna(0)), rows_of(held))
        parts.append(_predicted(held, after=others).assign(paper=paper))
    predicted = pd.concat(parts).sort_index()

    method = "Each of four families of real melts, from its composition and the other three."
    ours, paper = (
        np.log10(predicted[name] / melts["t90"]).abs().mean() for name in ("t90", "paper")
    )
    yield Figure(
        "t90 of an unlike melt", f"{ours:.2f} decades", f"{paper:.2f}{PAPER}", method=method
    )
    width = np.log10(predicted["t90_high"] / predicted["t90_low"]).mean()
    covered = melts["t90"].between(predicted["t90_low"], predicted["t90_high"]).mean()
    yield Figure("Width of its 90 % interval", f"{width:.2f} decades", method=method)
    yield Figure("Real t90 inside that interval", f"{100 * covered:.0f} %", method=method)
    miss = (predicted["Bs"] - melts["Bs"]).groupby(melts["melt"]).first().abs()
    yield Figure("Bs of an unlike melt", f"{miss.mean():.0f} K", method=method)
    yield Figure("Its worst miss", f"{miss.max():.0f} K", method=method)
    verdicts = predicted["verdict"][melts["Ms_RA"] == "<50"]
    rejected = int((verdicts == "rejected").sum())
    what = f"Of {len(verdicts)} real holds with stable austenite, those rejected"
    yield Figure(what, str(rejected), aim="0", method=method, met=rejected == 0)
    measured = pd.to_numeric(melts["Ms_RA"], errors="coerce")
    miss = (predicted["Ms_RA"] - measured).abs().mean()
    yield Figure("Ms_RA of an unlike melt, where detected", f"{miss:.0f} K", method=method)
    yield from _planned_holds(melts, predicted)


def first_week_ms() -> Iterator[Figure]:
    """As in a new lab that reads Ms as high as the reference lab does."""
    melts = tables.reference_melts().drop_duplicates("melt")
    family = melts["melt"].replace(SISTERS)
    with TemporaryDirectory() as folder:
        study = Campaign.create(folder).study

    def inside(held: pd.DataFrame, unknown: pd.Series) -> int:
        kept = tuple(m for m in study.reference.measurements if m.melt not in set(unknown))
        others = with_reference(study, replace(study.reference, measurements=kept))
        found = Models(others, Contents()).at(rows_of(held[INPUTS])).interval("Ms")
        return int(held["Ms"].between(found.low, found.high).sum())

    families = [held for _, held in melts.groupby(family)]
    unlike = sum(inside(held, held["melt"]) for held in families)
    what = f"Of {len(melts)} real melts' Ms, those inside a new lab's first interval"
    yield Figure(what, str(unlike), method="Each family, with the other three as reference melts.")
    yield Figure(what, str(inside(melts, melts["melt"])), method="With `--no-reference`.")


def _predicted(held: pd.DataFrame, after: pd.DataFrame, reference: bool = False) -> pd.DataFrame:
    with TemporaryDirectory() as folder:
        campaign = Campaign.create(folder, reference=reference)
        campaign.ingest(after)
        return pd.DataFrame(list(campaign.predict(held[INPUTS])), held.index)


def _planned_holds(melts: pd.DataFrame, predicted: pd.DataFrame) -> Iterator[Figure]:
    t90 = Interval(*(predicted[name].to_numpy() for name in ("t90", "t90_low", "t90_high")))
    seconds = programme.hold_seconds({"t90": t90}, {"longest_hold": LONGEST_HOLD})
    shown = []
    for seed, (true, planned) in enumerate(zip(melts["t90"], seconds, strict=True)):
        for avrami in (1.5, 2.0):
            treatment = Treatment(holds=((350.0, planned),))
            curve = simulate(Steel(t90=true, avrami=avrami), treatment, Instrument(), seed)
            shown.append(analyze(curve).results["t90"].relation == "=")
    hours = 100 * seconds.mean() / LONGEST_HOLD
    method = "Simulated curves with the t90 of those melts, against always holding 3 h."
    share = 100 * float(np.mean(shown))
    what = "Planned holds that show a plateau"
    yield Figure(what, f"{share:.0f} %", aim="90 %", method=method, met=share >= 90)
    yield Figure("The hours that they take", f"{hours:.0f} %", "100 %", method=method)


def bs_from_dilatation(count: int = 24) -> Figure:
    """Simulated melts, whose dilatation follows other laws than the prior's."""
    random = np.random.default_rng(1)
    laws = (lambda x: -np.expm1(-x), np.tanh, lambda x: np.minimum(x / 1.8, 1))
    misses = []
    for number in range(count):
        alloy = {"C": random.uniform(0.4, 0.7), "Si": 1.8, "Mn": random.uniform(0.8, 2), "Cr": 0.6}
        holds = pd.DataFrame(dict.fromkeys(INPUTS, 0.0) | alloy, range(4))
        expected = bainite_start.prior().mean(rows_of(holds))[0]
        bs = expected + random.normal(0, 25)
        holds["T_iso"] = round(expected) - np.array([130, 85, 40, -5])
        depth = np.maximum(bs - holds["T_iso"], 0) / random.uniform(50, 100)
        grown = random.uniform(0.4, 0.7) * laws[number % len(laws)](depth)
        noisy = grown * random.normal(1, 0.02, 4) + random.normal(0, 0.007, 4)
        sheet = holds.assign(melt="M1", dilatation=noisy.round(3))
        misses.append(abs(_predicted(holds, sheet, reference=True)["Bs"][0] - bs))
    return Figure(
        "Bs from four dilatations, with nothing typed",
        f"{np.mean(misses):.0f} K",
        method="Simulated melts, held from 130 K below to 5 K above the expected Bs.",
        aim="12 K",
        met=bool(np.mean(misses) <= 12),
    )


def main() -> None:
    data = parser(__doc__).parse_args().data
    literature = [bainite_starts(data), *tensile_tests(data)]
    save("bainite", [*real_melts(data), *first_week_ms(), bs_from_dilatation(), *literature])


if __name__ == "__main__":
    main()
