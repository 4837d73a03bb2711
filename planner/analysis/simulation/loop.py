"""The weekly loop with a simulated lab in the real one's place: propose, measure, ingest."""

import itertools
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from lab_data.elements import ELEMENTS
from lab_data.notebook import Notebook
from lab_data.records import File, Value
from lab_data.tables import write_csv
from planner._util.tables import Record
from planner._util.threads import CHUNK
from planner.acquisition.objectives import Objectives
from planner.acquisition.request import Request
from planner.analysis.simulation.truth import Truth, map_measures
from planner.problem.study import Study
from planner.region.assessment import Assessment
from planner.spec.quantity import Quantity
from planner.spec.rows import Array, Rows
from planner.spec.virtual_lab import Foundry, VirtualLab
from planner.workflow import folders, ingesting, proposing
from planner.workflow.workspace import NOTEBOOK_NAME, Workspace

MAP_POINTS = 8 * CHUNK
_SHARE_POINTS = 256
"""For the record of each calibration, which nobody reads in a campaign that is thrown away."""

Proposer = Callable[[int], list[Record]]
"""Gives a week's sheet, with ``melt``, ``specimen`` and the inputs in each row."""


@dataclass(frozen=True)
class Work:
    """What came of one week's sheet."""

    tested: list[Record] = field(default_factory=list)
    """Its rows as they were run, with the analysis, and with the readings under ``found``."""
    lost: list[str] = field(default_factory=list)
    """The melts whose casting failed."""


def packed(workspace: Workspace, with_results: bool) -> dict[Path, bytes]:
    """The files of a copy of the campaign, since a cluster's workers cannot see its folder."""
    with tempfile.TemporaryDirectory() as temporary:
        export, copy = Path(temporary, "export"), Path(temporary, "copy")
        folders.export(workspace, export)
        folders.restore(export, copy)
        if not with_results:
            (copy / NOTEBOOK_NAME).unlink()
        with (Notebook.open if with_results else Notebook.create)(copy / NOTEBOOK_NAME) as notebook:
            notebook.cancel()
        return {p.relative_to(copy): p.read_bytes() for p in copy.rglob("*") if p.is_file()}


@contextmanager
def unpacked(files: Mapping[Path, bytes]) -> Iterator[Workspace]:
    """A campaign made of ``packed`` files, which is thrown away afterwards."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        yield Workspace(Path(folder))


def our_proposer(workspace: Workspace, request: Request) -> Proposer:
    """``planner propose``, with another seed each week."""
    return lambda week: proposing.propose(workspace, replace(request, seed=week)).rows


def work_weeks(workspace: Workspace, lab: VirtualLab, propose: Proposer) -> Iterator[Work]:
    """Each week's work, once it is in the notebook. So give it a campaign to throw away."""
    for week in itertools.count(1):
        work = carry_out(Truth(workspace.study, lab), propose(week), _cast_melts(workspace))
        record(workspace, work, week)
        yield work


def run_weeks(
    workspace: Workspace, lab: VirtualLab, propose: Proposer, objectives: Objectives
) -> Iterator[Record]:
    """The measures of week 0, which is the start, and of every week after it."""
    truth, before, so_far = Truth(workspace.study, lab), _cast_melts(workspace), Work()
    points = workspace.study.space.sample(MAP_POINTS)
    true_region = truth.good(points)
    for week, work in enumerate(itertools.chain([Work()], work_weeks(workspace, lab, propose))):
        so_far = Work(so_far.tested + work.tested, so_far.lost + work.lost)
        yield {
            "week": week,
            "melts": len({row["melt"] for row in so_far.tested} - before) + len(so_far.lost),
            "lost_castings": len(so_far.lost),
            **map_measures(true_region, grades(workspace, points)),
            **truth.measures(truth.inputs(so_far.tested), objectives),
        }


def carry_out(truth: Truth, planned: Sequence[Record], cast: Collection[str] = ()) -> Work:
    """Casts and tests what a sheet asks for. ``cast`` names the melts that exist already."""
    work, lab, study = Work(), truth.lab, truth.study
    for melt in dict.fromkeys(row["melt"] for row in planned):
        rows = [row for row in planned if row["melt"] == melt]
        aim = {name: rows[0][name] for name in rows[0] if name in ELEMENTS}
        analysis = lab.cast(aim) if isinstance(lab, Foundry) and melt not in cast else aim
        if analysis is None:
            work.lost.append(melt)
            continue
        rows = [{**row, **analysis} for row in rows]
        # A melt's own quantities were measured when it was cast, perhaps in the real lab.
        due = [n for n in study.measured if melt not in cast or study.quantities[n].per != "melt"]
        for row, found in zip(rows, lab.measure(truth.inputs(rows)), strict=True):
            work.tested.append(row | {"found": {n: found[n] for n in due if n in found}})
    return work


def record(workspace: Workspace, work: Work, week: int) -> None:
    """Marks the lost castings as failed, and ingests the results."""
    workspace.share_points = _SHARE_POINTS
    with workspace.notebook() as notebook:
        if recorded := [melt for melt in work.lost if melt in notebook.contents().melts]:
            notebook.cancel(recorded, failed=True)
    if work.tested:
        sheet = write_csv(filled_in(workspace.study, work)).encode()
        ingesting.ingest(workspace, File(f"week {week}", sheet), as_new=True)


def filled_in(study: Study, work: Work) -> list[Record]:
    """The results sheet of a week's work."""
    given = {"melt", "specimen", *ELEMENTS, *study.space.variables}
    reported = [study.quantities[name] for name in study.measured]
    return [
        {name: cell for name, cell in row.items() if name in given}
        # Small percentages are read as such only under a heading that says so.
        | {q.name + " [%]" * (q.unit == "%"): _cell(q, row["found"].get(q.name)) for q in reported}
        for row in work.tested
    ]


def grades(workspace: Workspace, rows: Rows) -> Array:
    """The number of tolerances at which each row passes."""
    with workspace.reading() as models:
        return np.concatenate([Assessment(models, chunk).grade for chunk in rows.chunks(CHUNK)])


def _cast_melts(workspace: Workspace) -> set[str]:
    with workspace.notebook() as notebook:
        return {name for name, melt in notebook.contents().melts.items() if melt.status == "cast"}


def _cell(quantity: Quantity, value: Value | None) -> str | None:
    """A reading as a sheet holds it. One beyond what a sheet may hold becomes a bound."""
    if value is None:
        return None
    if quantity.yes_no:
        return "yes" if value.number > 0.5 else "no"
    least, most = quantity.plausible
    if value.number < least:
        return str(Value(least, "<"))
    return str(Value(most, ">") if value.number > most else value)
