"""What a budget buys: copies of a campaign, each run in a simulated lab or on a measured table."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean

from lab_data.errors import Refusal
from lab_data.records import File
from planner._util.parallel import parallel_map
from planner._util.tables import Record, Result, Table
from planner.acquisition.request import Request
from planner.analysis.simulation import loop
from planner.analysis.simulation.replay import Archive, replay_curve
from planner.analysis.simulation.truth import Truth
from planner.problem.study import Study
from planner.spec.virtual_lab import Foundry, LabFamily
from planner.workflow import inputs, plan, proposing
from planner.workflow.workspace import Workspace

MAX_WEEKS, MAX_LABS = 104, 1000


@dataclass(frozen=True)
class Simulation(Result):
    """Learning curves, each with one record of measures for each week."""

    curves: Mapping[int, list[Record]]
    """By the seed of the simulated lab, or of the replay's start."""
    units: Mapping[str, str]
    notes: list[str]
    table: str | None = None
    """The name of the measured table, if these are replays of one."""

    def means(self) -> Table[Record]:
        """The mean curve. A measure is averaged over the labs in which it has a value."""
        return Table(
            {name: _mean(lab[name] for lab in labs) for name in labs[0]} | {"week": labs[0]["week"]}
            for labs in zip(*self.curves.values(), strict=True)
        )


@dataclass(frozen=True)
class SimulatedSheet(Result):
    rows: list[Record]
    """A results sheet, with the analysed compositions."""
    lost: list[str]
    """The melts whose casting failed."""


def simulate(
    workspace: Workspace,
    request: Request,
    weeks: int,
    seeds: range,
    family: str | None = None,
    cluster: str | None = None,
    table: File | None = None,
) -> Simulation:
    """For each seed, continues the campaign in a simulated lab or replays it on the ``table``.

    The campaign is only read. A replay has its settings, and none of its results.
    """
    if not (1 <= weeks <= MAX_WEEKS and 1 <= len(seeds) <= MAX_LABS):
        raise Refusal(f"A simulation has 1 to {MAX_WEEKS} weeks and 1 to {MAX_LABS} labs.")
    if table and (request.candidates is not None or request.confirm or request.within):
        raise Refusal("A replay chooses among all rows of its table. Delete those to leave out.")
    study, request = workspace.study, proposing.settled(workspace, request)
    if table:
        sheet = inputs.read_alloys(workspace, table)
        good = Archive(study, sheet, proposing.pursued(study, request)).good
        notes = [*sheet.notes, f"Of {len(good)} different rows in {table.name}, {good.sum()} pass."]
        job = partial(replay_curve, loop.packed(workspace, with_results=False), sheet)
    else:
        _lab_family(study, family)
        notes = list(_caveats(workspace))
        job = partial(_lab_curve, loop.packed(workspace, with_results=True), family)
    curves = parallel_map(partial(job, request, weeks), seeds, cluster, "Simulating")
    name = table.name if table else None
    return Simulation(dict(zip(seeds, curves, strict=True)), study.units, notes, name)


def _caveats(workspace: Workspace) -> Iterator[str]:
    """What the simulated labs leave out of this campaign."""
    with workspace.notebook() as notebook:
        study, contents = workspace.study, notebook.contents()
    if contents.measurements:
        yield (
            "The simulated labs are not fitted to your results. Where they disagree with them, "
            "the planner has to unlearn first, which makes these curves pessimistic."
        )
    if own := ", ".join(n for n in study.space.process if n not in study.registry.variables):
        yield f"The simulated labs know nothing of {own}, which has no effect there."
    if any(specimen.status == "pending" for specimen in contents.specimens):
        yield "Your pending work is left out: week 1 is planned afresh."


def simulate_pending(workspace: Workspace, family: str | None, seed: int) -> SimulatedSheet:
    """One simulated lab's results of the pending work. Nothing is stored."""
    study, lab = workspace.study, _lab_family(workspace.study, family)(seed)
    with workspace.notebook() as notebook:
        contents = notebook.contents()
    waiting = (specimen for specimen in contents.specimens if specimen.status == "pending")
    if not (planned := plan.sheet(study.config, contents.melts, waiting)):
        raise Refusal("No work is pending. Run `planner propose` first.")
    tried = {n: melt for n, melt in contents.melts.items() if melt.status in ("cast", "failed")}
    if isinstance(lab, Foundry):  # An aim that was cast before is to come out differently now.
        for melt in tried.values():
            lab.cast(melt.aim or melt.composition)
    work = loop.carry_out(Truth(study, lab), planned, tried)
    rows = [row | {"notes": "simulated"} for row in loop.filled_in(study, work)]
    return SimulatedSheet(rows, work.lost)


def _lab_family(study: Study, name: str | None) -> LabFamily:
    """The template's family of that name, or its first."""
    template, offered = study.template.name, study.template.virtual_lab
    if offered is None:
        able = ", ".join(n for n, known in study.registry.templates.items() if known.virtual_lab)
        raise Refusal(f"The template {template} has no simulated lab. Those that have: {able}.")
    families = offered if isinstance(offered, Mapping) else {template: offered}
    if name is not None and name not in families:
        raise Refusal(f"There is no family of labs {name}. Choose from {', '.join(families)}.")
    return families[name or next(iter(families))]


def _mean(values: Iterable[float]) -> float:
    return fmean([value for value in values if not math.isnan(value)] or [math.nan])


def _lab_curve(
    files: Mapping[Path, bytes], family: str | None, request: Request, weeks: int, seed: int
) -> list[Record]:
    with loop.unpacked(files) as copy:
        lab, sought = _lab_family(copy.study, family)(seed), proposing.pursued(copy.study, request)
        run = loop.run_weeks(copy, lab, loop.our_proposer(copy, request), sought)
        return list(itertools.islice(run, weeks + 1))
