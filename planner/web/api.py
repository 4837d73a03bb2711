"""The JSON API. Each answer has the shape of the same command's ``--format json``.

Most routes are a method of ``Campaign`` under its own name, with its options and its docstring.
"""

from collections.abc import Callable
from inspect import getdoc
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, File, Query, Response, UploadFile
from pydantic import Field
from pydantic_core import to_json

from lab_data.errors import Refusal
from planner._util.limits import SHARE_POINTS
from planner.analysis.window import ProcessWindow
from planner.campaign import Campaign
from planner.report.conclusions import conclusions
from planner.web.forms import Cells, body_of
from planner.web.service import WRITES, Served, csv_download, typed, uploaded
from planner.workflow.inbox import Dropped
from planner.workflow.ingesting import Ingested
from planner.workflow.plan import Proposal

router = APIRouter(prefix="/api")

Format = Annotated[Literal["json", "csv"], Query(alias="format")]
Names = Annotated[list[str], Field(min_length=1, description="Of melts or specimens.")]
Upload: Any = body_of(Campaign.ingest, files=list[UploadFile])
Typed: Any = body_of(Campaign.ingest, without=("replaces", "headings", "method", "columns"))
Edit: Any = Annotated[body_of(Campaign.edit), Query()]
Retry: Any = body_of(Campaign.ingest, without=("dry_run",), name=str)
_MOST_POINTS = 10**7


def _answer(found: Any, fmt: str = "json", name: str = "") -> Response:
    """What a use case returned, as JSON. A table of records may be a CSV file ``name`` instead."""
    rows = found.rows if isinstance(found, Proposal) else found
    if fmt == "csv" and isinstance(rows, list) and all(isinstance(row, dict) for row in rows):
        return csv_download(rows, "sheet" if name in ("propose", "next", "pending") else name)
    # NaN and infinity, which JSON does not have, become null.
    return Response(to_json(_public(found), inf_nan_mode="null"), media_type="application/json")


def _public(found: Any) -> Any:
    """A result without the parts that are only for drawing or for the drop folder's own record."""
    match found:
        case Ingested():
            return vars(found) | {"runs": [analysis.summary() for _, analysis in found.runs]}
        case ProcessWindow():
            return {name: part for name, part in vars(found).items() if name != "plane"}
        case Dropped():
            return {name: getattr(found, name) for name in ("name", "state", "notes", "when")}
    return found


def _serve(use_case: Callable[..., Any], body: Any = None, writes: bool = True) -> None:
    """Serves a method of ``Campaign`` by POST, with its options, or else ``body``, as JSON."""
    name, model = use_case.__name__, body or body_of(use_case)
    empty: Any = ... if any(each.is_required() for each in model.model_fields.values()) else model()

    def route(service: Served, given: Any = empty, fmt: Format = "json") -> Response:
        options = given.options()
        return _answer(use_case(service.campaign, *options.pop("names", ()), **options), fmt, name)

    route.__annotations__["given"] = model  # FastAPI reads and checks the request by it.
    queue = WRITES if writes else None
    router.post(f"/{name}", name=name, description=getdoc(use_case), dependencies=queue)(route)


def _serve_listing(use_case: Callable[..., Any]) -> None:
    """Serves a method of ``Campaign`` by GET, without options."""
    name = use_case.__name__

    @router.get(f"/{name}", name=name, description=getdoc(use_case))
    def route(service: Served, fmt: Format = "json") -> Response:
        return _answer(use_case(service.campaign), fmt, name)


for listing in ("status", "pending", "results", "history", "runs", "melts", "charges"):
    _serve_listing(getattr(Campaign, listing))
_serve(Campaign.propose)
_serve(Campaign.next)
_serve(Campaign.cancel, body_of(Campaign.cancel, names=Names))
_serve(Campaign.reinstate, body_of(Campaign.reinstate, names=Names))
_serve(Campaign.retract)
_serve(Campaign.unretract, body_of(Campaign.retract))
_serve(Campaign.undo)
_serve(Campaign.reread)
_serve(Campaign.sweep, writes=False)
_serve(Campaign.specify, writes=False)


@router.get("/changes", description=getdoc(Campaign.changes))
def changes(service: Served, melt: str | None = None, fmt: Format = "json") -> Response:
    return _answer(service.campaign.changes(melt), fmt, "changes")


@router.get("/space", description=getdoc(Campaign.space))
def space(service: Served, points: int = Query(SHARE_POINTS, le=_MOST_POINTS)) -> Response:
    return _answer(service.campaign.space(points))


@router.post("/predict", description=getdoc(Campaign.predict))
def predict(service: Served, alloys: Cells | list[Cells], fmt: Format = "json") -> Response:
    return _answer(service.campaign.predict(alloys), fmt, "predictions")


@router.post("/window", description=getdoc(Campaign.window))
def window(service: Served, alloy: Cells) -> Response:
    return _answer(service.campaign.window(alloy))


@router.post("/ingest", description=getdoc(Campaign.ingest), dependencies=WRITES)
def ingest(service: Served, form: Annotated[Upload, File()]) -> Response:
    options = form.options()
    return _answer(service.campaign.ingest(*map(uploaded, options.pop("files")), **options))


@router.post("/results", dependencies=WRITES)
def add_results(service: Served, rows: list[Cells], given: Annotated[Typed, Query()]) -> Response:
    """Stores the rows of a results sheet, given as JSON. A bound is a string such as `"<50"`."""
    return _answer(service.campaign.ingest(typed(rows), **given.options()))


@router.patch("/results/{result}", dependencies=WRITES)
def edit_result(service: Served, result: int, changes: Cells, given: Edit) -> Response:
    """Changes a result's `value`, `quantity`, `melt`, `specimen` or `lab`, or its inputs."""
    return _edit(service.campaign, result, changes, given.options())


@router.patch("/melts/{name:path}", dependencies=WRITES)
def edit_melt(service: Served, name: str, changes: Cells, given: Edit) -> Response:
    """Changes a melt's analysis or, as `/melts/M01/M01-2`, a specimen's treatment."""
    return _edit(service.campaign, name, changes, given.options())


def _edit(campaign: Campaign, what: int | str, changes: Any, options: Any) -> Response:
    for name in changes.keys() & {"reason", "dry_run"}:
        raise Refusal(f"Give {name} in the address, as ?{name}=...")
    return _answer(campaign.edit(what, **options, **changes))


@router.get("/drop-folder")
def drop_folder(service: Served) -> Response:
    """The files in the drop folder, and what became of each."""
    files = [_public(file) for file in service.campaign.drop_folder.files()]
    return _answer({"files": files, "trouble": service.drop_trouble})


@router.post("/drop-folder/retry", dependencies=WRITES)
def retry(service: Served, given: Retry) -> Response:
    """Tries a waiting file again, with the options of an ingest."""
    return _answer(service.campaign.drop_folder.retry(**given.options()))


@router.post("/drop-folder/set-aside", dependencies=WRITES, status_code=204)
def set_aside(service: Served, name: Annotated[str, Body(embed=True)]) -> None:
    """Leaves a waiting file alone until it changes."""
    service.campaign.drop_folder.set_aside(name)


@router.post("/drop-folder/bring-back", dependencies=WRITES, status_code=204)
def bring_back(service: Served, name: Annotated[str, Body(embed=True)]) -> None:
    """Lets a file that was set aside wait again."""
    service.campaign.drop_folder.bring_back(name)


@router.get("/conclusions")
def concluded(service: Served) -> Response:
    """The sentences with which the report opens."""
    return _answer(conclusions(service.views()))


@router.get("/study")
def study(service: Served) -> Response:
    """The inputs, the quantities with the lab's own, each constraint in words, and the goals."""
    study = service.campaign.study
    variables = study.space.variables.items()
    described = {
        "ranges": study.space.ranges,
        "choices": {name: variable.choices for name, variable in variables if variable.choices},
        "objective": study.config.objective,
        "optional": {n: v.value(v.default) for n, v in variables if v.default is not None},
        "quantities": {
            name: {"description": q.description, "per": q.per, "yes_no": q.yes_no}
            | {"measured": name in study.measured, "absent": q.absent}
            for name, q in study.quantities.items()
        },
        "units": study.units,
        "constraints": {name: study.statement(name) for name in study.constraints},
        "goals": {name: goal.description for name, goal in study.registry.goals.items()},
    }
    return _answer(described)
