"""A peer in our weekly loop. Its results go into a campaign, whose models judge the quench.

So every planner knows the same of the furnace, the quench, carbides and lost castings, and learns
the same of them. Ms, Bs, t90, Ms_RA and strength are left to the peer's own models.
"""

from collections.abc import Iterator
from functools import cache
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd
import torch

from lab_data.records import Melt, Specimen
from planner import Array, Range, Rows, VirtualLab
from planner._util.tables import Record
from planner.acquisition.base import MeltAcquisition
from planner.analysis.simulation.lab_work import Work
from planner.analysis.simulation.loop import MAP_POINTS, work_weeks
from planner.analysis.simulation.measures import map_error
from planner.analysis.simulation.truth import Truth
from planner.calibration.calibrated import Models
from planner.region.assessment import TOLERANCES, Assessment
from planner.spec.space import Space
from planner.workflow.workspace import Workspace
from scripts.benchmark_loop.runs import HOLD, HOLDS, MELTS, OBJECTIVE, Run, new_campaign
from scripts.benchmark_planners.peer_batches import Score, Search
from scripts.benchmark_planners.peer_data import OWN, outcomes_of
from scripts.benchmark_planners.residuals import OnResiduals, hold_alone, our_priors

RESIDUALS = "BoFire on our residuals"
PEERS = {
    "BayBE": "baybe_peer:BayBE",
    "BoFire": "bofire_peer:BoFire",
    RESIDUALS: "bofire_peer:BoFire",
}
"""Each is imported when it is used, so that the other need not be installed."""
SHARED = ("austenitization", "quenchable", "carbide_free")


@cache
def our_evaluations(goal: str) -> int:
    """How many specimens our search scores for each melt, with its pool and its drawn analyses."""
    counts, pools = [], set()

    def count(module: torch.nn.Module, arguments: tuple[torch.Tensor, ...]) -> None:
        if isinstance(module, MeltAcquisition):
            counts.append(arguments[0].shape[:-1].numel())
            pools.add(module.context.pool.rows.count)

    maximize = [OBJECTIVE] if goal == "optimize" else []
    with new_campaign() as ours, torch.nn.modules.module.register_module_forward_pre_hook(count):
        ours.propose(MELTS, HOLDS, goal, maximize=maximize, dry_run=True)
    return (sum(counts) + max(pools)) // MELTS


def peers_way(workspace: Workspace, lab: VirtualLab, run: Run) -> Iterator[Work]:
    torch.manual_seed(run.seed)
    space = workspace.study.space
    search = Search(space, our_evaluations(run.goal), np.random.default_rng(run.seed))

    def propose(week: int) -> list[Record]:
        """The plan goes into the notebook, or a lost casting would teach nothing."""
        sheet = batch(workspace, run.planner, run.goal, search, week)
        alloys = {row["melt"]: {name: row[name] for name in space.elements} for row in sheet}
        melts = [Melt(name, alloy, "pending") for name, alloy in alloys.items()]
        specimens = [Specimen(r["specimen"], r["melt"], {HOLD: r[HOLD]}, "pending") for r in sheet]
        with workspace.notebook() as notebook:
            notebook.add_batch(run.goal, run.seed, melts, specimens)
        return sheet

    return work_weeks(workspace, lab, propose)


def batch(workspace: Workspace, name: str, goal: str, search: Search, week: int) -> list[Record]:
    """``find`` seeks the most working specimens, and ``map`` the most doubtful ones."""
    with workspace.reading() as models:
        space, melts = models.study.space, list[pd.DataFrame]()
        results = _results(models)
        # The reference melts have no strengths, so only a prior can start on them at once.
        optimizing = goal == "optimize" and (name == RESIDUALS or results[OBJECTIVE].count() > 1)
        peer = _fitted(name, space, results, optimizing)

        def if_sound(own: Score) -> Score:
            """A doubt about the casting or the quench must not make a melt worth more."""
            return lambda candidates: own(candidates) + _shared(models, candidates)

        def improvement(picks: list[pd.DataFrame]) -> Score:
            return if_sound(peer.log_improvement(melts + picks))

        earlier = [melt.composition for melt in models.contents.melts.values()]
        for _ in range(MELTS):
            alloys = [melt.iloc[0].to_dict() for melt in melts] + earlier * (not optimizing)
            unlike = space.positions(Rows.from_records(alloys))
            if optimizing:
                melts.append(search.greedy(improvement, unlike))
            else:
                score = peer.log_doubt if goal == "map" else peer.log_chance
                melts.append(search.ladder(if_sound(score), unlike))
    return [
        {"melt": f"W{week}-{number}", "specimen": f"W{week}-{number}-{index}", **row}
        for number, melt in enumerate(melts)
        for index, row in enumerate(melt.to_dict("records"))
    ]


def peers_map(name: str, workspace: Workspace, truth: Truth) -> tuple[Record, list[Record]]:
    """Where the centres of the peer's margins pass, and those of the shared constraints."""
    points = truth.sample(MAP_POINTS)
    with workspace.reading() as models:
        peer = _fitted(name, models.study.space, _results(models), optimizing=False)
        passes = _assessed(models, points).grade >= TOLERANCES["mid"]
        passes[passes] = (peer.z(pd.DataFrame(points.take(passes))) > 0).all(axis=1)
    return {"map_error": map_error(truth.good(points), passes)}, []


def _results(models: Models) -> pd.DataFrame:
    inputs = list(models.study.space.ranges)
    sources = enumerate((models.study.reference, models.contents))
    parts = [outcomes_of(contents, inputs).assign(**{OWN: float(own)}) for own, contents in sources]
    return pd.concat(parts, ignore_index=True)


@torch.enable_grad()
def _fitted(name: str, space: Space, results: pd.DataFrame, optimizing: bool) -> Any:
    """An ``OnResiduals``, but BoFire itself to optimize: there its own qLogNEI does better."""
    kind, inputs = resolve_name(f"{__package__}.{PEERS[name]}"), {**space.ranges, OWN: Range(0, 1)}
    if name == "BoFire" and optimizing:
        return kind(inputs, results)
    results = results if optimizing else results.assign(**{OBJECTIVE: np.nan})
    return OnResiduals(kind, our_priors if name == RESIDUALS else hold_alone, inputs, results)


def _assessed(models: Models, rows: Rows) -> Assessment:
    return Assessment(models, rows, [c for c in models.study.conditions if c.constraint in SHARED])


def _shared(models: Models, candidates: pd.DataFrame) -> Array:
    rows = Rows.of(**candidates)
    return _assessed(models, rows).log_chance + models.log_chance_of_casting(rows)
