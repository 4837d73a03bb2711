"""Checks the driving-force method against other answers, and C1's intervals against the method.

Times are CPU seconds of one process. Neither side's includes reading or compiling the database.
"""

import json
import time
from pathlib import Path

import numpy as np
from pycalphad import Model, equilibrium, variables
from pycalphad.codegen.phase_record_factory import PhaseRecordFactory

from planner import ELEMENTS, Array, Rows, read_file
from planner_calphad.system import (
    KELVIN,
    PRESSURE,
    System,
    build_system,
    read_database,
)
from planner_calphad.windows import AusteniteWindow, SecondPhase, austenite_windows, scan_windows
from planner_steel.austenitization.priors import SURROGATE, shipped_priors
from planner_steel.austenitization.retraining import LOWER, UPPER, read_windows
from scripts.figures import Figure, save
from scripts.priors.common import parser

# fmt: off
BEYOND = [
    ("C", 0.03, 0.18), ("C", 1.1, 1.6), ("Si", 0, 0.8), ("Si", 4.3, 5), ("Mn", 5, 10),
    ("Cr", 5, 12), ("Al", 4.5, 6), ("Mo", 4.5, 6), ("V", 0.6, 1.5), ("Ni", 1, 4), ("Co", 1, 3),
    ("W", 0.5, 2), ("Cu", 0.3, 1), ("Nb", 0.01, 0.08), ("Ti", 0.01, 0.05), ("N", 0.005, 0.02),
]
"""Ranges outside the shipped surrogate's, in wt.%."""
# fmt: on


def edges(windows: list[AusteniteWindow | None]) -> Array:
    return np.array([(w.low, w.high) if w else (np.nan, np.nan) for w in windows]).T


def timed_scan(second_phase: SecondPhase, contents: Array) -> tuple[Array, float]:
    """The edges, and the seconds per alloy."""
    start = time.process_time()
    windows = scan_windows(second_phase, contents)
    return edges(windows), (time.process_time() - start) / len(contents)


def by_equilibrium(database: Path, system: System) -> SecondPhase:
    """The same question, on the same phases, put to pycalphad's minimizer."""
    parsed = read_database(read_file(database))
    symbols = [name.upper() for name in system.elements]
    components = [*symbols, "FE", "VA"]
    phases = [phase.name for phase in (system.austenite, *system.rivals)]
    models = {name: Model(parsed, components, name) for name in phases}
    state = {variables.N: 1, variables.P: PRESSURE}
    compiled = PhaseRecordFactory(parsed, components, {*state, variables.T}, models)

    def solve(moles: Array, celsius: float) -> str:
        fractions = dict(zip(map(variables.X, symbols), moles[:-1], strict=True))
        conditions = state | fractions | {variables.T: celsius + KELVIN}
        result = equilibrium(
            parsed, components, phases, conditions, model=models, phase_records=compiled
        )
        stable = [name for name in result.Phase.values.flat if name]
        return "" if stable == [system.austenite.name] else "+".join(stable) or "no answer"

    return lambda contents, celsius: np.array(
        list(map(solve, system.moles(contents), celsius)), object
    )


def surrogate() -> list[Figure]:
    scores = json.loads(SURROGATE.read_bytes())["held_out"]
    held_out = f"{scores['alloys']:,} alloys left out of the fit"
    errors = [
        Figure(
            f"Shipped network against the database: error of the {edge} edge",
            f"{scores[f'{edge}_error']} K",
            method=f"Root mean square on {held_out}.",
            in_view=False,
        )
        for edge in ("lower", "upper")
    ]
    right = Figure(
        "Shipped network against the database: equal verdicts",
        f"{100 * min(scores['right'].values()):.1f} %",
        method=f"On {held_out}, at the worst of five furnace limits.",
        in_view=False,
    )
    return [*errors, right]


def against_table(system: System, table: Rows) -> tuple[Figure, float]:
    """Also the seconds per alloy. The table knows no graphite, so a few alloys must differ."""
    found, seconds = timed_scan(system.second_phase, table.matrix(system.elements))
    agree = np.isclose(found, table.matrix([LOWER, UPPER]).T, rtol=0, atol=5, equal_nan=True).all(
        axis=0
    )
    return Figure(
        "`planner window` within 5 K of another program's table",
        f"{100 * agree.mean():.1f} %",
        method=f"{len(agree):,} alloys. The table leaves graphite out.",
    ), seconds


def against_equilibrium(database: Path, system: System, alloys: Rows, bulk: float) -> Figure:
    contents, minimizer = alloys.matrix(system.elements), by_equilibrium(database, system)
    minimizer(contents[:1], np.array([1000.0]))
    ours, _ = timed_scan(system.second_phase, contents)
    theirs, slow = timed_scan(minimizer, contents)
    same = np.isclose(ours, theirs, rtol=0, atol=0.11, equal_nan=True).all(axis=0)
    return Figure(
        "`planner window`, time per alloy in bulk",
        f"{bulk:.4f} s",
        f"{slow:.1f} s (pycalphad's `equilibrium()`)",
        method=f"Same phases and scan; the same edges on {same.sum()} of {len(same)} alloys.",
    )


def beyond_training(database: Path, alloys: Rows) -> list[Figure]:
    """How often the prior's 90 % intervals hold the database's answer, outside its training."""
    priors = shipped_priors()
    random, covered = np.random.default_rng(1), {}
    for element, low, high in BEYOND:
        rows = alloys.having({element: random.uniform(low, high, alloys.count), "undissolved": 0})
        lower, upper = edges(austenite_windows(database, rows))
        covered[f"{low}-{high} % {element}"] = min(
            (np.abs(truth - prior.mean(rows)) < 1.645 * prior.spread(rows))[~np.isnan(truth)].mean()
            for truth, prior in zip((lower, upper - lower), priors, strict=True)
        )
    worst = min(covered, key=covered.__getitem__)
    method = (
        f"{len(BEYOND)} trials, each with one element moved and all carbides dissolved. "
        f"The worst has {worst}."
    )
    what = "90 % intervals that hold the database's window, outside the training ranges"
    return [
        Figure(
            f"{what}: {trial} trial", f"{100 * share:.0f} %", "", "90 %", method, met=share >= 0.9
        )
        for trial, share in {
            "median": float(np.median(list(covered.values()))),
            "worst": float(covered[worst]),
        }.items()
    ]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--alloys", type=int, default=2000, help="to compare with the table")
    options.add_argument("--timed", type=int, default=3, help="to give to equilibrium()")
    arguments = options.parse_args()
    database = arguments.data / "calphad" / "mc_fe_v2.059.pycalphad.tdb"
    table = read_windows(arguments.data / "calphad" / "austenite_windows.csv")
    system = build_system(read_file(database), tuple(n for n in table if n in ELEMENTS))
    order = np.random.default_rng(1).permutation(table.count)

    agreement, bulk = against_table(system, table.take(order[: arguments.alloys]))
    speed = against_equilibrium(database, system, table.take(order[: arguments.timed]), bulk)
    beyond = beyond_training(database, table.take(order[:120]))
    save("austenitization", [*surrogate(), *beyond, agreement, speed])


if __name__ == "__main__":
    main()
