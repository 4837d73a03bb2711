"""Replays a campaign on a measured table: the planner picks rows, and the table answers."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from lab_data.errors import Refusal
from lab_data.records import File, Sheet
from planner._util.parallel import parallel_map
from planner._util.tables import Record
from planner.acquisition.gain import expected_gain
from planner.acquisition.request import Request
from planner.analysis.simulation import loop
from planner.analysis.simulation.archive import Archive
from planner.analysis.simulation.budget import RANDOM, Simulation, check_size
from planner.analysis.simulation.truth import map_measures
from planner.workflow import inputs, proposing
from planner.workflow.workspace import Workspace


def replay(
    workspace: Workspace,
    table: File,
    request: Request,
    weeks: int,
    seeds: range,
    cluster: str | None = None,
) -> Simulation:
    """One replay for each seed. It has the campaign's settings, and none of its results.

    The first week's rows are random. Random picks go on from the same start.
    """
    check_size(weeks, len(seeds))
    if request.candidates is not None or request.confirm or request.within:
        raise Refusal("A replay chooses among all rows of its table. Delete those to leave out.")
    study, request = workspace.study, proposing.settled(workspace, request)
    sheet = inputs.read_alloys(workspace, table)
    good = Archive(study, sheet, proposing.pursued(study, request)).good
    job = partial(_curve, loop.packed(workspace, with_results=False), sheet, request, weeks)
    curves = parallel_map(job, seeds, cluster, "Replaying")
    notes = [*sheet.notes, f"{table.name} has {len(good)} different rows, and {good.sum()} pass."]
    return Simulation(dict(zip(seeds, curves, strict=True)), study.units, notes, table.name)


def _curve(
    files: Mapping[Path, bytes], sheet: Sheet, request: Request, weeks: int, seed: int
) -> list[Record]:
    with loop.unpacked(files) as ours, loop.unpacked(files) as other:
        objectives = proposing.pursued(ours.study, request)
        archive, curve = Archive(ours.study, sheet, objectives), []
        order = np.random.default_rng(seed).permutation(len(archive.rows)).tolist()
        is_map = request.goal == "map" and ours.study.conditions
        picked, before = order[: request.melts * request.specimens], 0
        for week in range(1, weeks + 1):
            measures: Record = {"week": week, "rows": len(picked)}
            runs = (ours, picked, ""), (other, order[: len(picked)], RANDOM)
            for campaign, numbers, suffix in runs:
                scores = archive.scores(numbers)
                if campaign is ours or is_map:  # Random picks need models only to draw a map.
                    loop.record(campaign, loop.Work(archive.tested(numbers[before:])), week)
                if is_map:
                    grade = loop.grades(campaign, archive.inputs)
                    scores["map_error"] = map_measures(archive.good, grade)["map_error"]
                measures |= {name + suffix: score for name, score in scores.items()}
            left = {n: row for n, row in enumerate(archive.rows) if n not in picked}
            rest = replace(sheet, rows=tuple(left.values()))
            asked = replace(request, seed=week + 1, candidates=rest)
            curve.append(measures | _foretold(ours, asked, objectives.names))
            before = len(picked)
            if left and week < weeks:
                for each in proposing.propose(ours, asked, dry_run=True).rows:
                    own = (n for n, row in left.items() if row.melt == each["melt"])
                    picked += [n for n in own if left[n].process.items() <= each.items()]
        return curve


def _foretold(workspace: Workspace, request: Request, objectives: list[str]) -> Record:
    """The gain that is expected of the next week in each objective, or NaN."""
    with workspace.reading() as models:
        gains = expected_gain(models, request) if objectives and request.candidates.rows else {}
    return {f"expected_gain_{n}": np.nan if gains.get(n) is None else gains[n] for n in objectives}
