"""How good the bainite priors are, beside the published recipe. Writes docs/figures/bainite.json.

Run as ``python -m scripts.benchmark_models``; it takes about a minute.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from lab_data.dilatometry import analyze
from lab_data.records import Contents
from planner import Campaign, Interval
from planner.analysis.validation.default import with_reference
from planner.calibration.calibrated import Models
from planner.models.alloys import alloy_groups
from planner.models.learned.folds import stratified_folds
from planner_steel import alloys, bainite_start
from planner_steel.austempering import programme
from scripts.figures import Figure, save
from scripts.priors.bainite import published, tables
from scripts.priors.bainite.fitting import fit
from scripts.priors.common import parser, rows_of
from scripts.simulated_runs import Instrument, Steel, Treatment, simulate

INPUTS = [*alloys.ELEMENTS, "T_iso"]
SISTERS = {"S3": "S1", "S4": "S1", "S5": "S1"}
"""Melts that differ from S1 in little but carbon, and so are left out together with it."""
LONGEST_HOLD = 10_800
PAPER = " (the paper's recipe)"


def literature(data: Path) -> Iterator[Figure]:
    errors = {}
    for recipe, rows in tables.with_recipes(data):
        if (name := recipe.quantity) == "t90":
            continue
        rival = partial(published.gaussian_process, name)
        fold = stratified_folds(alloy_groups(rows), recipe.target(rows))
        misses = []
        for number in np.unique(fold):
            train, test = rows.take(fold != number), rows.take(fold == number)
            ours = recipe.scale.back(recipe.prior(fit(recipe, train)).mean(test), test)
            misses.append(np.abs([ours - test[name], rival(train, test) - test[name]]))
        errors[name] = np.hstack(misses).mean(axis=1)
    method = "Mean absolute error in ten folds grouped by alloy."
    ours, rival = (f"{error:.1f} K" for error in errors.pop("Bs"))
    yield Figure("Bs of 145 published steels", ours, rival + PAPER, "13 K", method)
    ours, rival = (
        "{:.0f} MPa, {:.1f} %, {:.1f} %".format(*side)
        for side in zip(*errors.values(), strict=True)
    )
    yield Figure("Ys, UEL and RA of 71 austempered steels", ours, rival + PAPER, method=method)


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
    yield Figure(
        "Its 90 % interval", f"{width:.2f} decades, covers {100 * covered:.0f} %", method=method
    )
    miss = (predicted["Bs"] - melts["Bs"]).groupby(melts["melt"]).first().abs()
    yield Figure(
        "Bs of an unlike melt", f"{miss.mean():.0f} K, at worst {miss.max():.0f} K", method=method
    )
    verdicts = predicted["verdict"][melts["Ms_RA"] == "<50"]
    rejected = f"{(verdicts == 'rejected').sum()} of {len(verdicts)}"
    yield Figure(
        "Real holds with stable austenite that are rejected", rejected, method=method, aim="0"
    )
    yield _planned_holds(melts, predicted)


def first_week_ms() -> Figure:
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
    return Figure(
        "Real melts' Ms inside a new lab's first interval",
        f"{unlike} of {len(melts)}; {inside(melts, melts['melt'])} with `--no-reference`",
        method="Each family, with the other three as reference melts.",
    )


def _predicted(held: pd.DataFrame, after: pd.DataFrame, reference: bool = False) -> pd.DataFrame:
    with TemporaryDirectory() as folder:
        campaign = Campaign.create(folder, reference=reference)
        campaign.ingest(after)
        return pd.DataFrame(list(campaign.predict(held[INPUTS])), held.index)


def _planned_holds(melts: pd.DataFrame, predicted: pd.DataFrame) -> Figure:
    t90 = Interval(*(predicted[name].to_numpy() for name in ("t90", "t90_low", "t90_high")))
    seconds = programme.hold_seconds({"t90": t90}, {"longest_hold": LONGEST_HOLD})
    shown = []
    for seed, (true, planned) in enumerate(zip(melts["t90"], seconds, strict=True)):
        for avrami in (1.5, 2.0):
            treatment = Treatment(holds=((350.0, planned),))
            curve = simulate(Steel(t90=true, avrami=avrami), treatment, Instrument(), seed)
            shown.append(analyze(curve).results["t90"].relation == "=")
    hours = 100 * seconds.mean() / LONGEST_HOLD
    return Figure(
        "Planned holds that show a plateau",
        f"{100 * np.mean(shown):.0f} %, in {hours:.0f} % of the hours",
        method="Simulated curves with the t90 of those melts, against always holding 3 h.",
        aim="90 %, in about half",
    )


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
        f"{np.mean(misses):.0f} K; {np.sum(np.less(misses, 12))} of {count} within 12 K",
        method="Simulated melts, held from 130 K below to 5 K above the expected Bs.",
        aim="12 K",
    )


def main() -> None:
    data = parser(__doc__).parse_args().data
    save("bainite", [*real_melts(data), first_week_ms(), bs_from_dilatation(), *literature(data)])


if __name__ == "__main__":
    main()
