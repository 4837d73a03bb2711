"""Times whole processes: ours and the peers, on the settings of their quality figures."""

import compileall
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from lab_data.tables import write_csv
from planner import File
from planner._util.tables import Record
from planner.analysis.simulation.lab_work import carry_out, filled_in
from planner.analysis.simulation.truth import Truth
from planner_steel.labs.kirkaldy_lab import KirkaldyLab
from scripts.benchmark_loop.runs import HOLD, HOLDS, OBJECTIVE, new_campaign
from scripts.benchmark_planners.peers import our_evaluations
from scripts.timing import PLANNER, timed

SPECIMENS = 60
_PATIENCE = 600.0


def timings() -> Iterator[Record]:
    # pip has compiled the peers. An editable install may never have written its bytecode.
    for package in ("planner", "lab_data", "plugins"):
        compileall.compile_dir(Path(__file__).parents[2] / package, quiet=1)
    with new_campaign() as campaign:
        campaign.ingest(_results(Truth(campaign.study, KirkaldyLab(seed=0))))
        folder = str(campaign.folder)
        for goal, options in (("find", []), ("optimize", ["--maximize", OBJECTIVE])):
            ours = [*PLANNER, "-C", folder, "propose", "--dry-run", "--goal", goal, *options]
            yield {"planner": "ours", "goal": goal, **_median(ours)}
            for peer in ("BayBE", "BoFire"):
                once = [f"{__package__}.peer_once", folder, peer, goal, str(our_evaluations(goal))]
                taken = _median([sys.executable, "-m", *once])
                yield {"planner": peer, "goal": goal, **taken}


def _median(command: Sequence[str]) -> dict[str, float]:
    runs = (timed(command, _PATIENCE) for _ in range(3))
    return sorted(runs, key=lambda run: run["CPU seconds"])[1]


def _results(truth: Truth) -> File:
    """Melts that work at some hold, tested around it: values and bounds, as in a real campaign."""
    space = truth.study.space
    pool = space.snap(truth.sample(50 * SPECIMENS))
    good = pool.take(truth.good(pool))
    planned = [
        {"melt": f"M{index}", **{n: float(good[n][index]) for n in space.elements}, HOLD: hold}
        for index in range(SPECIMENS // 2)
        for hold in (good[HOLD][index] + 25 * (np.arange(HOLDS) - 1)).tolist()
    ]
    sheet = filled_in(truth, carry_out(truth, planned))[:SPECIMENS]
    return File("simulated", write_csv(sheet).encode())
