"""Plans a cast melt's untested specimens again, once its analysis and first results are in."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from lab_data.errors import Refusal
from lab_data.notebook import Notebook
from lab_data.records import Specimen
from planner._util.formatting import cell
from planner._util.tables import Record
from planner.acquisition.request import Request
from planner.calibration.calibrated import Models
from planner.models.lines import MELT
from planner.problem.study import Study
from planner.workflow import plan
from planner.workflow.plan import Proposal
from planner.workflow.proposing import Deliver, advised, chooser, settled
from planner.workflow.workspace import Workspace

_AIMS = ("goal", "maximize", "minimize", "match")
"""Options that only make sense together, so that giving one replaces all."""


def replan(
    workspace: Workspace,
    melt: str,
    options: Mapping[str, Any],
    dry_run: bool = False,
    deliver: Deliver | None = None,
) -> Proposal:
    """Plans the melt's specimens with the options of its batch, or else with those given."""
    for name in ("melts", "confirm", "candidates"):
        if options.get(name) is not None:
            raise Refusal(f"{name} is an option of a whole batch. Give it to `planner propose`.")
    with workspace.writing(dry_run) as notebook:
        models = workspace.models(notebook)
        melt, old = _untested(models, melt, more="specimens" in options)
        request, listed = _request(notebook, old, options, models.study)
        request, space = settled(workspace, request), models.study.space
        others = [s for s in models.specimens("pending") if s.melt != melt]
        treatments = space.rows(listed.get(melt, []))
        chosen = chooser(models, request, others, list(treatments))
        chosen.share_baths([s for s in others if old and s.batch == old[-1].batch])
        if treatments:
            own = {**models.contents.melts[melt].composition, MELT: models.melt_numbers[melt]}
            chosen.among(treatments.having(own))
        else:
            chosen.specimens_of(melt, old, same_goal=not options.get("goal"))

        specimens = _renamed(models, melt, old, advised(chosen))
        notebook.replan(melt, specimens)
        notes = [*_changes(models, old, specimens), *chosen.remarks]
        if not chosen.judged.grade.any():
            failed = " and ".join(n for n, grade in chosen.judged.grades.items() if not grade.all())
            cure = f"Consider `planner cancel {melt}`."
            notes.append(f"No specimen of {melt} can pass ({failed}). {cure}")
        proposal = plan.proposal(models.study, models.contents.melts, specimens, notes)
        if deliver:
            deliver(proposal)
    return proposal


def _untested(models: Models, name: str, more: bool) -> tuple[str, list[Specimen]]:
    """The melt as the notebook names it, and its pending specimens."""
    melt = models.contents.melt(name)
    if melt is None:
        raise Refusal(f"There is no melt {name}. `planner pending` lists the planned ones.")
    if melt.status == "pending":
        raise Refusal(
            f"Nothing is known of {melt.name} yet. Ingest its analysis or a result first."
        )
    if melt.status == "failed":
        raise Refusal(f"The casting of {melt.name} failed. `planner propose` plans new melts.")
    own = [specimen for specimen in models.contents.specimens if specimen.melt == melt.name]
    waiting = [specimen for specimen in own if specimen.status == "pending"]
    if own and not (waiting or more):
        raise Refusal(f"{melt.name} has no untested specimens. For more, give --specimens.")
    return melt.name, waiting


def _request(
    notebook: Notebook, old: Sequence[Specimen], options: Mapping[str, Any], study: Study
) -> tuple[Request, dict[str, list[Record]]]:
    """The request and, if the batch was chosen from a list, the treatments listed for each melt."""
    before: dict[str, Any] = {"goal": "optimize" if study.config.objective.names else "find"}
    for batch in notebook.batches():
        # Batches of the first format do not record their objectives.
        if old and batch.number == old[-1].batch and (batch.options or batch.goal != "optimize"):
            before = {"goal": batch.goal, "seed": batch.seed, **batch.options}
    listed = before.pop("listed", {})
    if any(options.get(name) for name in _AIMS):
        before |= dict.fromkeys(_AIMS)
    options = {name: given for name, given in options.items() if name != "goal" or given}
    if len(old) % before.get("replicates", 1):
        del before["replicates"]
    own = {"hours": None, "specimens": len(old) or Request.specimens, **options, "melts": 1}
    return Request.of(**before | own), listed


def _renamed(
    models: Models, melt: str, old: Sequence[Specimen], planned: Sequence[tuple[Any, Any]]
) -> list[Specimen]:
    """The planned specimens under the old names, since the lab has labelled its pieces.

    A treatment that stays in the plan keeps the name that it had.
    """
    searched = models.study.space.of_specimen
    free, kept = list(old), {}
    for index, (process, _) in enumerate(planned):
        for specimen in free:
            if all(specimen.process.get(name) == process[name] for name in searched):
                kept[index] = free.pop(free.index(specimen))
                break
    specimens: list[Specimen] = []
    for index, (process, advice) in enumerate(planned):
        if piece := kept.get(index) or (free.pop(0) if free else None):
            specimens.append(replace(piece, process={**piece.process, **process}, advice=advice))
        else:
            name = plan.specimen_name(melt, [*models.contents.specimens, *specimens])
            specimens.append(Specimen(name, melt, process, "pending", advice=advice))
    order = {specimen.name: place for place, specimen in enumerate(old)}
    return sorted(specimens, key=lambda specimen: order.get(specimen.name, len(order)))


def _changes(models: Models, old: Sequence[Specimen], new: Sequence[Specimen]) -> Iterator[str]:
    now = {specimen.name: specimen.process for specimen in new}
    for specimen in old:
        if specimen.name not in now:
            yield f"{specimen.name} is no longer planned."
            continue
        for name in models.study.space.of_specimen:
            before, after = specimen.process.get(name), now[specimen.name][name]
            if before not in (None, after):
                yield f"{specimen.name}: {name} {cell(after)}, not {cell(before)}."
