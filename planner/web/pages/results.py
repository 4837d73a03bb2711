"""Results as they come in, uploaded, typed or from the drop folder, and as they are put right."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Form, Response, UploadFile

from lab_data import dilatometry
from lab_data.elements import ELEMENTS
from lab_data.errors import Refusal
from planner.campaign import Campaign
from planner.report import words
from planner.report.views import Plot
from planner.web import forms
from planner.web.forms import AllFields, Fields, Text, Tick
from planner.web.pages.rendering import page, piece, said
from planner.web.service import WRITES, Served, Service, typed, uploaded
from planner.workflow.ingesting import Ingested, read_run

router = APIRouter(include_in_schema=False)

Number = Annotated[int | None, Form()]


@router.get("/results")
def results_page(service: Served) -> Response:
    folder = service.campaign.drop_folder
    return page(service, "results.html", folder=folder, trouble=service.drop_trouble)


@router.get("/notebook")
def notebook_page(service: Served) -> Response:
    return page(service, "notebook.html")


@router.get("/melt")
def melt_page(service: Served, name: str, result: int | None = None) -> Response:
    campaign, views = service.campaign, service.views()
    if name not in views.melts:
        raise Refusal(f"There is no melt {name}. The Notebook lists them.")
    results = views.results_of.get(name, [])
    history = campaign.history(name)
    retracted = (row for row in history if (row["kind"], row["status"]) == ("result", "retracted"))
    return page(
        service,
        "melt.html",
        melt=views.melts[name],
        results=results,
        edited=next((row for row in results if row["id"] == result), None),
        runs=[run for run in campaign.runs() if run["melt"] == name],
        retracted=dict.fromkeys(row["specimen"] for row in retracted if row["specimen"]),
        changes=campaign.changes(name),
        history=history,
    )


@router.post("/upload", dependencies=WRITES)
def upload(service: Served, file: UploadFile, fields: Fields, accept: Tick = False) -> Response:
    """Until it is accepted, a file stays in the browser alone, and is sent anew for each check."""
    options, run = forms.options(Campaign.ingest, fields | {"dry_run": not accept}), None
    try:
        return _told(service, service.campaign.ingest(uploaded(file), **options), accept)
    except Refusal as refusal:
        file.file.seek(0)
        with suppress(Refusal):  # A run that cannot be stored yet, as for want of a melt, is drawn.
            study, method = service.campaign.study, options.get("method", "tangent")
            run = read_run(study, uploaded(file), options.get("columns"), method)
        return _told(service, refusal, accept, run)


@router.post("/type", dependencies=WRITES)
def type_result(service: Served, fields: Fields) -> Response:
    correct, as_new = (bool(fields.pop(name, None)) for name in ("correct", "as_new"))
    study = service.campaign.study
    try:
        if not fields.keys() & {*study.measured, *study.space.variables, *ELEMENTS}:
            raise Refusal("Fill in a result, the treatment or the analysis.")
        outcome = service.campaign.ingest(typed([fields]), correct=correct, as_new=as_new)
    except Refusal as refusal:
        return _told(service, refusal, True)
    return _told(service, outcome, True)


@router.post("/drop-folder/retry", dependencies=WRITES)
def retry(service: Served, fields: Fields, name: Text) -> Response:
    options = forms.options(Campaign.ingest, fields | {"dry_run": False})
    file = service.campaign.drop_folder.retry(name, **options)
    if file.state == "stored":
        return said(f"{name} is stored.", file.notes)
    return said(f"{name} could not be stored.", file.notes, "failure")


@router.post("/drop-folder/set-aside", dependencies=WRITES)
def set_aside(service: Served, name: Text) -> Response:
    service.campaign.drop_folder.set_aside(name)
    return said(f"{name} is set aside, and stays in the folder.", tone="notice")


@router.post("/drop-folder/bring-back", dependencies=WRITES)
def bring_back(service: Served, name: Text) -> Response:
    service.campaign.drop_folder.bring_back(name)
    return said(f"{name} will be tried again.", tone="notice")


@router.post("/edit", dependencies=WRITES)
def edit(
    service: Served, fields: AllFields, result: Number = None, name: Text = "", reason: Text = ""
) -> Response:
    """Edits a result, or the melt or specimen of a name."""
    changes = _changed(fields)
    if "melt" in changes and fields.get("specimen") and "specimen" not in changes:
        raise Refusal(f"Name the specimen of {changes['melt']} too, or empty that field.")
    outcome = service.campaign.edit(result or name, reason, False, **changes)
    return _done("Changed", outcome, name.rstrip("/") or "the treatment")


def _changed(fields: Mapping[str, str]) -> dict[str, str]:
    """Only what the user has changed is passed on, so that a result that moves takes no hold along.

    Beside each field, the form has what it showed, under the same name with ``was-`` before it.
    """
    shown = {n.removeprefix("was-"): text for n, text in fields.items() if n.startswith("was-")}
    changes = {name: fields[name] for name, was in shown.items() if fields.get(name, was) != was}
    if not changes:
        raise Refusal("Nothing was changed.")
    for name in (name for name, text in changes.items() if not text):
        if name not in ("specimen", "lab"):
            raise Refusal(f"{name} can be changed, but not emptied.")
    return changes


@router.post("/retract", dependencies=WRITES)
def retract(service: Served, result: Number = None, name: Text = "", reason: Text = "") -> Response:
    outcome = service.campaign.retract(result or name, reason=reason)
    return _done("Retracted", outcome, "the value", "notice")


@router.post("/unretract", dependencies=WRITES)
def unretract(service: Served, result: Number = None, name: Text = "") -> Response:
    return _done("Brought back", service.campaign.unretract(result or name), "the value")


@router.post("/undo-change", dependencies=WRITES)
def undo(service: Served, change: Annotated[int, Form()]) -> Response:
    return said(f"Change {change} is undone.", service.campaign.undo(change).notes)


@router.post("/reread", dependencies=WRITES)
def reread(service: Served, fields: Fields, name: Text, accept: Tick = False) -> Response:
    options = forms.options(Campaign.reread, fields | {"file": name, "dry_run": not accept})
    return _told(service, service.campaign.reread(**options), accept)


def _told(
    service: Service,
    outcome: Ingested | Refusal,
    stored: bool,
    run: dilatometry.Analysis | None = None,
) -> Response:
    """All that an ingest did, or would do, or why it cannot. A preview also draws its run."""
    problem = str(outcome) if isinstance(outcome, Refusal) else ""
    run = outcome.runs[0][1] if isinstance(outcome, Ingested) and outcome.runs else run
    curve = run and Plot("reading", "The run and its reading", lambda _: dilatometry.plot(run))
    context = {"curve": not stored and curve, "outcome": outcome, "problem": problem}
    return piece(service, "ingested.html", stored=stored, **context)


def _done(verb: str, outcome: Ingested, otherwise: str, tone: str = "done") -> Response:
    named = (f"{row['quantity']} of {words.owner(row)}" for row in outcome.results)
    return said(f"{verb} {words.series(named) or otherwise}.", outcome.notes, tone)
