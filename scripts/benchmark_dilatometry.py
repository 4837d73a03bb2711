"""Measures the dilatometry readings: on real files, on simulated runs, and for speed.

With no part named, it runs all of them and writes docs/figures/dilatometry.json.
"""

import argparse
import csv
import os
import resource
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from lab_data.dilatometry import Kind, analyze, read_curve
from lab_data.tables import read_file
from scripts.figures import Figure, save
from scripts.simulated_runs import Instrument, Steel, Treatment, as_dil805, simulate
from scripts.simulated_trials import CASES, DAMAGES, FAULTS, MARKED, run_trial


@cache
def analysis_of(path, method):
    file = read_file(path)
    columns = None
    if path.parent.name == "nassehk-cct":
        columns = "time:s,temperature:C,length:um"
    elif path.suffix == ".asc" and file.content.split()[0].isdigit():
        columns = "_,time:s,strain:%,temperature:C"
    return analyze(read_curve(file, columns), method)


def reading_for(analysis, quantity):
    """Our reading that answers to a quantity of readings.csv."""
    stages = analysis.transformations
    if quantity == "first_stage_finish":
        return stages[0].finish if stages else None
    if quantity == "second_stage_start":
        return stages[1].start if len(stages) > 1 else None
    return analysis[quantity.removesuffix("_offset").removesuffix("_tangent")]


def real(data):
    folder = data / "dilatometry"
    with (folder / "readings.csv").open(encoding="utf-8") as stream:
        references = list(csv.DictReader(stream))
    hits, faults = defaultdict(list), defaultdict(list)
    for row in references:
        quantity, expected = row["quantity"], row["value"]
        method = "offset" if row["method"].startswith("offset") else "tangent"
        analysis = analysis_of(folder / row["file"], method)
        if quantity == "plateau":
            if expected.startswith("no"):
                finished = analysis.kinetics.outcome == Kind.HOLD
                faults["unfinished holds reported as finished"].append(finished)
        elif expected == "none":
            for each in ("tangent", "offset"):
                other = analysis_of(folder / row["file"], each)
                faults["false Ms_RA"].append(other["Ms_RA"].relation != "<")
        elif expected:
            # These come from a method that we do not have, or that their authors do not name.
            foreign = row["method"] in ("unit-cell fit", "method not seen")
            value = reading_for(analysis, quantity.removesuffix("_1pct"))
            bound = value is not None and value.relation != "=" and quantity != "t90"
            tolerance = max(float(row["tolerance"]), 10)
            hit = bool(value) and not bound and abs(value.number - float(expected)) <= tolerance
            hits["other method" if foreign else "same method"].append(hit)
            if not hit:
                print(f"  miss {row['file'][:44]:44} {quantity} ({row['method'][:15]}):", end=" ")
                print(f"{value}, reference {expected} ± {tolerance:g}")
    hits["all"] = hits["same method"] + hits["other method"]
    for name, outcomes in (hits | faults).items():
        print(f"{name}: {sum(outcomes)} of {len(outcomes)} ({np.mean(outcomes):.1%})")
    return hits | faults


def thinned(data, seconds=1.0):
    """Whether real runs, logged only once a second, contradict what all their rows give."""
    folders = ("nishikawa-phd", "diltools", "nassehk-cct")
    kept, false = [], []
    for path in sorted(p for name in folders for p in (data / "dilatometry" / name).iterdir()):
        whole = analysis_of(path, "tangent")
        time = whole.curve.time
        rows = np.unique(np.searchsorted(time, np.arange(time[0], time[-1], seconds)))
        channels = {k: v[rows] for k, v in vars(whole.curve).items() if isinstance(v, np.ndarray)}
        results = analyze(replace(whole.curve, **channels)).results
        for name in ("Ms", "Ms_RA", "t90", "dilatation"):
            full, thin = whole.results.get(name), results.get(name)
            agrees = bool(full and thin) and full.relation == thin.relation
            if agrees:
                allowed = 20 if name.startswith("Ms") else 0.05 * full.number
                agrees = abs(full.number - thin.number) <= allowed
            kept += [agrees] if full else []
            false += [not agrees] if thin and thin.relation == "=" else []
    print(f"thinned: {sum(kept)} of {len(kept)} kept, {sum(false)} of {len(false)} values false")
    return kept, false


def simulated(runs, seed, verbose):
    trials = [run_trial(seed, number) for number in range(runs)]
    for number, trial in enumerate(trials):
        if verbose and not trial.right:
            print(number, trial.case, *trial.faults, "|", *trial.wrong, "|", *trial.missed)
    for group in (*CASES, *FAULTS):
        chosen = [each for each in trials if group in (each.case, *each.faults)]
        wrong = sum(bool(each.wrong) for each in chosen)
        print(f"{group}: {count(each.right for each in chosen)} right, {wrong} wrong")
    for name in (*MARKED, "t90_estimate"):
        errors = np.abs([each.errors[name] for each in trials if name in each.errors])
        print(
            f"{name}: {count(errors[:, 0] <= 1)} within the tolerance, "
            f"{np.mean(errors[:, 1] <= 1):.0%} within 1 and {np.mean(errors[:, 1] <= 2):.0%} "
            "within 2 stated standard deviations"
        )
    print(f"right: {count(each.right for each in trials)}")
    print(f"wrong without saying so: {count(bool(each.wrong) for each in trials)}")
    return trials


def damaged(runs, seed):
    """Runs with one severe fault each, by the name of the fault."""
    trials = defaultdict(list)
    for number in range(runs):
        damage = DAMAGES[number // len(CASES) % len(DAMAGES)]
        trials[damage].append(run_trial(seed, number, damage))
    for damage, chosen in trials.items():
        wrong = count(bool(each.wrong) for each in chosen)
        print(f"{damage}: {count(each.right for each in chosen)} right, {wrong} wrong")
    return trials


def count(outcomes):
    outcomes = list(outcomes)
    return f"{sum(outcomes):,} of {len(outcomes):,} ({100 * np.mean(outcomes):.3g} %)"


def figures(references, thin, trials, damages, timings):
    right, wrong = [each.right for each in trials], [bool(each.wrong) for each in trials]
    close = [each for each in trials if each.kelvins_per_row <= 25]
    sds = [abs(sds) for each in trials for _, sds in each.errors.values()]
    false = references["false Ms_RA"] + references["unfinished holds reported as finished"]
    unseen = partial(Figure, in_view=False)
    return [
        unseen(
            "Simulated faulty runs read right",
            count(right),
            aim="95 %",
            met=bool(np.mean(right) >= 0.95),
            method="Every reading within 10 K, 0.04 decades, or 5 % + 0.02 of dilatation. "
            "Withholding is a miss. A new seed of the generator used in development. "
            "Three other seeds gave 94.2 to 94.4 %, so the aim is not met in general.",
        ),
        unseen(
            "Simulated faulty runs read right, if logged every 25 K of the quench or more often",
            count(each.right for each in close),
        ),
        unseen(
            "Simulated faulty runs wrong without saying so",
            count(wrong),
            aim="0.2 %",
            met=bool(np.mean(wrong) <= 0.002),
            method="A false bound, or outside both the tolerance and twice the uncertainty.",
        ),
        unseen("Simulated values within twice their uncertainty", count(sd <= 2 for sd in sds)),
        Figure(
            "Real readings that match",
            count(references["same method"]),
            method="Within tolerance or 10 K of mostly model-labelled references.",
        ),
        Figure("Real runs: false Ms_RA or plateau", count(false), aim="0", met=not any(false)),
        Figure(
            "Results of real runs that remain when thinned to a row a second",
            count(thin[0]),
            method="Within 20 K or 5 % of the full log's.",
        ),
        Figure(
            "False values from real runs thinned to a row a second",
            count(thin[1]),
            aim="0",
            met=not any(thin[1]),
        ),
        *(Figure(f"`analyze` of {rows:,} rows, CPU time", f"{s:.1f} s") for rows, s in timings),
        *(
            unseen(
                f"Runs wrong without saying so after a {damage}",
                count(bool(each.wrong) for each in chosen),
                method="Each of the following simulated runs has one severe fault after the soak.",
            )
            for damage, chosen in damages.items()
        ),
    ]


def cpu_seconds(*arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-c", *arguments], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def speed():
    libraries = "import pandas, scipy.ndimage, scipy.optimize, click, pluggy, charset_normalizer"
    command = "from planner.cli import main; main()"
    timings = []
    with tempfile.TemporaryDirectory() as folder:
        # An installed package has its bytecode; a checkout may not.
        os.environ.update(PYTHONPYCACHEPREFIX=folder, PYTHONDONTWRITEBYTECODE="")
        path = Path(folder, "simulated.asc")
        for rows, repeats in ((25_000, 3), (1_000_000, 1)):
            instrument = Instrument(kelvins_per_row=3800 / rows, rows_per_hold=int(rows / 4.8))
            curve = simulate(Steel(Ms_RA=120), Treatment(), instrument)
            path.write_bytes(as_dil805(curve))
            pairs = [
                (cpu_seconds(libraries), cpu_seconds(command, "analyze", path))
                for _ in range(repeats)
            ]
            imports, whole = np.median(pairs, axis=0)
            print(
                f"{len(curve.time):,} rows, {path.stat().st_size / 1e6:.1f} MB: {whole:.2f} s of "
                f"CPU, {whole / imports:.2f} times the {imports:.2f} s of the imports"
            )
            timings.append((rows, whole))
    return timings


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["real", "simulated", "damaged", "speed"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=9046513)
    parser.add_argument("--verbose", action="store_true", help="list the simulated runs missed")
    options = parser.parse_args()
    if options.part == "real":
        real(options.data)
        thinned(options.data)
    elif options.part == "simulated":
        simulated(options.runs, options.seed, options.verbose)
    elif options.part == "damaged":
        damaged(options.runs, options.seed)
    elif options.part == "speed":
        speed()
    else:
        trials = simulated(options.runs, options.seed, options.verbose)
        damages = damaged(options.runs // 4, options.seed)
        references, thin = real(options.data), thinned(options.data)
        save("dilatometry", figures(references, thin, trials, damages, speed()))


if __name__ == "__main__":
    main()
