"""Ways of choosing a week's melts with the planner's own models."""

import itertools
from collections.abc import Iterator

import numpy as np

from lab_data.sheets import read_sheet
from lab_data.tables import write_csv
from planner import File, Rows, VirtualLab
from planner._util.tables import Record
from planner.analysis.simulation.loop import (
    Work,
    carry_out,
    filled_in,
    grades,
    our_proposer,
    work_weeks,
)
from planner.analysis.simulation.truth import Truth
from planner.region.assessment import TOLERANCES
from planner.workflow.workspace import Workspace
from scripts.benchmark_loop.known_equations import knowing_the_equations
from scripts.benchmark_loop.runs import HOLD, HOLDS, MELTS, Run

_POOL = 2048


def ours(workspace: Workspace, lab: VirtualLab, run: Run) -> Iterator[Work]:
    return work_weeks(workspace, lab, our_proposer(workspace, run.request))


def at_random(workspace: Workspace, lab: VirtualLab, run: Run) -> Iterator[Work]:
    """Its results go straight into the notebook, since nobody reads their forecasts."""
    truth = Truth(workspace.study, lab)
    for week in itertools.count(1):
        work = carry_out(truth, _from_the_open_region(workspace, run.seed, week))
        sheet = File(f"week {week}", write_csv(filled_in(truth.study, work)).encode())
        with workspace.notebook() as notebook:
            notebook.add(read_sheet(sheet, truth.study.layout), as_new=True)
        yield work


RANDOM, LIMIT = "random", "known equations"
PLANNERS = {"ours": ours, RANDOM: at_random, LIMIT: knowing_the_equations}


def _from_the_open_region(workspace: Workspace, seed: int, week: int) -> list[Record]:
    """Random melts that pass at high tolerance, with random holds that do, as in the paper."""
    space, random = workspace.study.space, np.random.default_rng([seed, week])
    drawn = space.snap(space.sample(_POOL, random))
    pool = Rows((name, drawn[name]) for name in space.ranges)
    holds = space.grid(HOLD, 1000)
    sheet = []
    for index in np.flatnonzero(grades(workspace, pool) >= TOLERANCES["high"])[:MELTS]:
        alloy = {name: float(pool[name][index]) for name in space.elements}
        melt = f"W{week}-{index}"
        within = grades(workspace, Rows.of(**alloy, T_iso=holds)) > 0
        # Where the region has too few holds, the nearest ones outside it fill the melt up.
        outside_by = abs(holds[:, None] - holds[within]).min(axis=1)
        for hold in holds[np.lexsort((random.random(len(holds)), outside_by))[:HOLDS]]:
            sheet.append({"melt": melt, "specimen": f"{melt}-{hold:g}", **alloy, HOLD: float(hold)})
    return sheet
