"""Carries a run out, and holds its specimens, forecasts and map against the lab's truth."""

import itertools
import math

import numpy as np

from planner import Rows
from planner._util.tables import Record
from planner._util.threads import CHUNK
from planner.acquisition.gain import expected_gain
from planner.analysis.simulation.loop import MAP_POINTS, Work
from planner.analysis.simulation.truth import Truth, map_measures
from planner.calibration.scorecard import Score
from planner.region.assessment import TOLERANCES, Assessment
from planner.region.best import ranking
from planner.workflow.workspace import Workspace
from planner_steel.labs.families import FAMILIES
from scripts.benchmark_loop.planners import PLANNERS
from scripts.benchmark_loop.runs import OBJECTIVE, WEEKS, Run, Tables, new_campaign

BINS = np.array([0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98])
"""The lower ends of the classes of ``p_accept``."""


def judged(run: Run) -> Tables:
    """The measures of each week count all the weeks up to it."""
    tables: Tables = {name: [] for name in ("weeks", "specimens", "coverage", "reliability")}
    with new_campaign() as campaign:
        workspace, lab = campaign.workspace, FAMILIES[run.family](run.seed)
        truth, lost = Truth(workspace.study, lab), 0
        strongest = strongest_steel(truth) if run.goal == "optimize" else math.nan
        weeks = PLANNERS[run.planner](workspace, lab, run)
        for week, work in enumerate(itertools.islice(weeks, run.weeks), start=1):
            lost += len(work.lost)
            tables["specimens"] += [{"week": week} | row for row in _specimens(truth, work)]
            measures = _so_far(tables["specimens"])
            measures |= {"lost_castings": lost, "gap": strongest - measures["best"]}
            if run.planner == "ours" and run.goal != "find":
                measures |= _outlook(workspace, truth, run)
            if week in (1, WEEKS):
                tables["coverage"] += [{"week": week} | row for row in _coverage(workspace)]
            if run.goal == "map" and (week % WEEKS == 0 or week == run.weeks):
                mapped, reliability = our_map(workspace, truth)
                measures |= mapped
                tables["reliability"] += reliability if week == WEEKS else []
            tables["weeks"].append({"week": week} | measures)
    return tables


def _outlook(workspace: Workspace, truth: Truth, run: Run) -> Record:
    """Where the campaign stands by what it can see, and what it expects of the next week."""
    with workspace.reading() as models:
        (gain,) = expected_gain(models, run.request).values()
        if run.goal == "map":
            grade = Assessment(models, truth.study.space.sample(2 * CHUNK)).grade
            standing = -np.mean((grade >= TOLERANCES["high"]) & (grade < TOLERANCES["low"]))
        else:
            records = ranking(models, {OBJECTIVE: 1}, {}).improvements
            standing = records[-1][OBJECTIVE] if records else math.nan
    return {"standing": float(standing), "foretold": math.nan if gain is None else gain}


def strongest_steel(truth: Truth) -> float:
    """The highest true strength that works. A single climb may end on a lesser peak."""
    return max(_climb(truth, seed) for seed in range(4))


def _climb(truth: Truth, seed: int) -> float:
    """By shrinking clouds around the best so far."""
    space, random = truth.study.space, np.random.default_rng(seed)
    rows = space.sample(MAP_POINTS, seed)
    for width in np.geomspace(0.3, 0.004, 30):
        strength = np.where(truth.good(rows), truth.of(OBJECTIVE, rows), 0)
        best = rows.take(np.argsort(-strength)[:20].repeat(100))
        moved = np.arange(best.count) % 100 > 0
        cloud = {
            name: best[name] + moved * random.normal(0, width * (span.high - span.low), best.count)
            for name, span in space.ranges.items()
        }
        rows = space.snap(Rows(cloud))
    return float(strength.max())


def _specimens(truth: Truth, work: Work) -> list[Record]:
    """Each as it was run: at the analysed composition, and for as long as it was held."""
    if not work.tested:
        return []
    rows = truth.inputs(work.tested)
    known, holds = truth.lab.truth(rows), truth.holds(rows)
    return [
        {
            "melt": row["melt"],
            **{name: float(rows[name][index]) for name in truth.study.space.ranges},
            "p_accept": row.get("p_accept", math.nan),
            "fails": " ".join(name for name in holds if not holds[name][index]),
            "quenched": bool(known["quenchable"][index]),
            OBJECTIVE: float(known[OBJECTIVE][index]),
        }
        for index, row in enumerate(work.tested)
    ]


def _so_far(specimens: list[Record]) -> Record:
    good = [row for row in specimens if not row["fails"]]
    melts = {row["melt"] for row in specimens}
    return {
        "melts": len(melts),
        "specimens": len(specimens),
        "working": len(good),
        "lost_to_quench": len(melts - {row["melt"] for row in specimens if row["quenched"]}),
        "best": max((row[OBJECTIVE] for row in good), default=0.0),
    }


def _coverage(workspace: Workspace) -> list[Record]:
    """Of the forecasts that were frozen before each result so far."""
    with workspace.notebook() as notebook:
        contents = notebook.contents()
    measured = {measurement.id: measurement for measurement in contents.measurements}
    counts: dict[str, Record] = {}
    for forecast in (f for f in contents.forecasts if math.isfinite(f.high)):
        result = measured[forecast.measurement]
        count = counts.setdefault(
            result.quantity, {"quantity": result.quantity, "results": 0, "inside": 0}
        )
        count["results"] += 1
        count["inside"] += int(Score(result, forecast).covered)
    return list(counts.values())


def our_map(workspace: Workspace, truth: Truth) -> tuple[Record, list[Record]]:
    """The measures of the map, and its classes of ``p_accept``."""
    points = truth.study.space.sample(MAP_POINTS)
    true = truth.good(points)
    with workspace.reading() as models:
        parts = (Assessment(models, chunk) for chunk in points.chunks(CHUNK))
        grade, chance = np.hstack([[part.grade, part.p_accept] for part in parts])
    low = grade >= TOLERANCES["low"]
    accepted = {"accepted": int(low.sum()), "accepted_works": int((low & true).sum())}
    classes = {start: BINS[np.digitize(chance, BINS) - 1] == start for start in BINS}
    reliability = [
        {"from": start, "points": at.sum(), "expected": chance[at].sum(), "work": true[at].sum()}
        for start, at in classes.items()
    ]
    return map_measures(true, grade) | accepted, reliability
