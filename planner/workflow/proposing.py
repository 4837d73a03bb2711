"""Proposes a batch, and records it once the lab has it."""

import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from lab_data.elements import ELEMENTS
from lab_data.errors import Refusal
from lab_data.notebook import Notebook
from lab_data.records import Melt, Sheet, Specimen
from planner._util.tables import Record, records, significant
from planner.acquisition.candidates import Candidates
from planner.acquisition.objectives import Objectives, objectives_of
from planner.acquisition.request import Request
from planner.acquisition.scatter import Scatter
from planner.acquisition.scope import searched_space
from planner.calibration.calibrated import Models
from planner.models.lines import MELT
from planner.problem.study import Study
from planner.region.pareto import pareto_set
from planner.spec.goal import Goal
from planner.workflow import inputs, plan
from planner.workflow.plan import Proposal
from planner.workflow.weeks import is_batch_due
from planner.workflow.workspace import Workspace

if TYPE_CHECKING:
    from planner.acquisition.batch import Chooser

# Sized by the time that a proposal may take. With a list, the pool only gives first guesses.
_POOL, _POOL_FOR_LIST = 12_288, 4096

Deliver = Callable[[Proposal], object]
"""Hands a proposal to the lab. If it raises an exception, nothing is recorded."""


def propose(
    workspace: Workspace,
    request: Request,
    dry_run: bool = False,
    once_a_week: bool = False,
    deliver: Deliver | None = None,
) -> Proposal:
    """Chooses a batch. With ``once_a_week``, a week that has one gets its pending work instead."""
    request = settled(workspace, request)
    deliver = deliver or (lambda _: None)
    if dry_run:
        with workspace.reading() as models, workspace.notebook() as notebook:
            proposal = _standing(workspace, notebook, request, once_a_week)
            proposal = proposal or _proposed(models, request)
        deliver(proposal)
        return proposal
    with workspace.writing() as notebook:
        if not (proposal := _standing(workspace, notebook, request, once_a_week)):
            workspace.calibrated(notebook)
            proposal = _proposed(workspace.models(notebook), request, record_in=notebook)
        deliver(proposal)
    return proposal


def settled(workspace: Workspace, request: Request) -> Request:
    """The request as it is meant in this campaign: with its goal, objectives and candidates read.

    It fits no models, so a refusal is quick.
    """
    study = workspace.study
    is_stated = bool(request.maximize or request.minimize or request.match)
    objectives = objectives_of(study, request)
    implied = "optimize" if is_stated or (objectives.names and not request.confirm) else "map"
    goal: Goal = study.registry.find("goals", request.goal or implied, "The request")
    if not (objectives.names if goal.takes_objectives else not is_stated):
        raise Refusal(
            f"The goal {goal.name} takes {'' if goal.takes_objectives else 'no '}quantities to "
            "maximize or minimize, or to match. An example: --goal optimize --maximize Q."
        )
    if request.hours and not study.template.seconds:
        raise Refusal(
            f"The template {study.template.name} does not know how long a specimen takes, so it "
            "cannot keep to a budget of hours."
        )
    searched_space(study, request)
    candidates = request.candidates
    if not (candidates is None or isinstance(candidates, Sheet)):
        candidates = inputs.read_alloys(workspace, candidates, may_lack_alloy=True)
    return replace(request, goal=goal.name, candidates=candidates)


def pursued(study: Study, request: Request) -> Objectives:
    """The objectives of a settled request: none, if its goal takes none."""
    takes_objectives = study.registry.goals[str(request.goal)].takes_objectives
    return objectives_of(study, request) if takes_objectives else Objectives({}, {})


def chooser(
    models: Models, request: Request, pending: Sequence[Specimen], stated: Sequence[str] = ()
) -> "Chooser":
    """What chooses melts for a settled request. ``stated`` names inputs that a list gives."""
    from planner.acquisition.batch import Chooser
    from planner.acquisition.context import Context

    study, objectives = models.study, pursued(models.study, request)
    scatter = Scatter.of(models.contents.melts.values(), ELEMENTS) if request.confirm else None
    space = searched_space(study, request, objectives.names, scatter)
    # With one alloy, its treatment is all that is sought, so no advice may overrule the search.
    varies_alloy = space.elements.keys() & space.free
    given = (n for n, span in space.process.items() if span != study.space.process.get(n))
    stated = [*(given if varies_alloy else space.process), *stated]
    pool_size = _POOL if request.candidates is None else _POOL_FOR_LIST
    context = Context(models, space, objectives, request.seed, pending, stated, pool_size)
    return Chooser(context, study.registry.goals[str(request.goal)], request)


def advised(chosen: "Chooser") -> list[tuple[Record, Record]]:
    """For each chosen specimen, its inputs other than the composition, and its advice."""
    judged, programme, study = chosen.judged, chosen.context.programme, chosen.context.models.study
    treated = [*study.space.process, *programme.inputs, *programme.stated]
    process = records(study.space.named({n: judged.predictions.rows[n] for n in treated}))
    caveat = f"; its chance on {' and '.join(judged.unknown)} is unknown" * bool(judged.unknown)
    advice: Record = {
        "p_accept": judged.p_accept.round(3),
        **programme.other_advice(judged.predictions),
        "why": [reason + caveat for reason in chosen.reasons],
    }
    for name in (name for name in study.predictable if name in (*study.measured, "cost")):
        centre, is_chance = judged.predictions.interval(name).centre, study.quantities[name].yes_no
        advice[f"predicted_{name}"] = centre.round(3) if is_chance else significant(centre, 3)
    return list(itertools.zip_longest(process, records(advice), fillvalue={}))


def _standing(
    workspace: Workspace, notebook: Notebook, request: Request, once_a_week: bool
) -> Proposal | None:
    """The pending work, if that is what the request would only repeat."""
    if not (once_a_week or request.confirm):
        return None
    batches, contents = notebook.batches(), notebook.contents()
    waiting = [specimen for specimen in contents.specimens if specimen.status == "pending"]
    note = "This week already has its batch."
    if not once_a_week or is_batch_due(batches):
        same = {b.number for b in batches if request.confirm == b.options.get("confirm", {})}
        if not (waiting := [specimen for specimen in waiting if specimen.batch in same]):
            return None
        note = "A batch that tests this specification is already pending. Nothing was added."
    return plan.proposal(workspace.study, contents.melts, waiting, [note])


def _proposed(models: Models, request: Request, record_in: Notebook | None = None) -> Proposal:
    """Chooses and names a batch, and records it as pending if there is a notebook to do so in."""
    pending, options, notes = models.specimens("pending"), request.options, []
    if request.candidates is None:
        chosen = chooser(models, request, pending)
        chosen.batch()
        melts, specimens = _named(chosen, {})
    else:
        listed = Candidates(models, request.candidates)
        chosen = chooser(models, request, pending, [name for name in listed.rows if name != MELT])
        space, notes = chosen.context.space, listed.notes
        to_cast = [number for number, melt in listed.melts.items() if melt.status == "pending"]
        chosen.among(listed.within(space, list(request.within)), to_cast)
        melts, specimens = _named(chosen, listed.melts)
        numbered = zip(specimens, chosen.judged.predictions.rows[MELT], strict=True)
        options["listed"] = {s.melt: listed.treatments(space, number) for s, number in numbered}
    every_melt = {**models.contents.melts, **{melt.name: melt for melt in melts}}
    objectives, pareto = chosen.context.objectives, []
    if objectives.signs and not objectives.targets:
        pareto = pareto_set(models, objectives.signs, also=chosen.judged.predictions.rows)
    if record_in is not None:
        record_in.add_batch(str(request.goal), request.seed, melts, specimens, options)
    return plan.proposal(models.study, every_melt, specimens, [*notes, *chosen.remarks], pareto)


def _named(chosen: "Chooser", listed: Mapping[float, Melt]) -> tuple[list[Melt], list[Specimen]]:
    """The chosen melts that are new to the notebook, and all the chosen specimens.

    ``listed`` has the melts of candidates, by their numbers.
    """
    models, rows = chosen.context.models, records(chosen.judged.predictions.rows)
    contents = models.contents
    known = {float(number): contents.melts[name] for name, number in models.melt_numbers.items()}
    fresh = _melt_names([*contents.melts, *(melt.name for melt in listed.values())])
    melts, specimens = [], list(contents.specimens)
    for row, (process, advice) in zip(rows, advised(chosen), strict=True):
        if row[MELT] not in known:
            aim = Melt("", {name: row[name] for name in chosen.context.space.elements}, "pending")
            melt = listed.get(row[MELT], aim)
            shared = {name: process[name] for name in models.study.space.of_melt if name in process}
            melts.append(replace(melt, name=melt.name or next(fresh), process=shared))
            known[row[MELT]] = melts[-1]
        melt = known[row[MELT]]
        if melt.status == "cast" and melt.composition:
            advice["why"] = f"no new casting: {advice['why']}"
        name = plan.specimen_name(melt.name, specimens)
        specimens.append(Specimen(name, melt.name, process, "pending", advice=advice))
    return melts, specimens[len(contents.specimens) :]


def _melt_names(taken: Sequence[str]) -> Iterator[str]:
    """M01, M02 and so on, from after the highest number that is taken."""
    numbers = [int(m[1]) for name in taken if (m := re.fullmatch(r"[Mm](\d+)", name))]
    return (f"M{number:02d}" for number in itertools.count(max(numbers, default=0) + 1))
