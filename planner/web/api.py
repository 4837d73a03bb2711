"""The JSON API. Each answer has the shape of the same command's ``--format json``."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, Response, UploadFile
from pydantic_core import to_json

from lab_data.dilatometry import Method
from lab_data.errors import Refusal
from planner._util.limits import SHARE_POINTS
from planner._util.tables import Record
from planner.report.conclusions import conclusions
from planner.web import bodies
from planner.web.bodies import Row
from planner.web.service import WRITES, Served, csv_download, typed, uploaded

if TYPE_CHECKING:
    from planner.workflow.inbox import Dropped
    from planner.workflow.ingesting import Ingested
    from planner.workflow.plan import Proposal

router = APIRouter(prefix="/api")

Format = Annotated[Literal["json", "csv"], Query(alias="format")]
_MOST_POINTS = 10**7


def _json(data: Any) -> Response:
    """Takes dataclasses too. NaN and infinity, which JSON does not have, become null."""
    return Response(to_json(data, inf_nan_mode="null"), media_type="application/json")


def _table(rows: list[Record], fmt: str, name: str) -> Response:
    return csv_download(rows, name) if fmt == "csv" else _json(rows)


def _outcome(outcome: "Ingested") -> Response:
    return _json(vars(outcome) | {"runs": [analysis.summary() for _, analysis in outcome.runs]})


def _proposal(proposal: "Proposal", fmt: str) -> Response:
    return csv_download(proposal.rows, "sheet") if fmt == "csv" else _json(proposal)


def _dropped(file: "Dropped") -> Record:
    return {"name": file.name, "state": file.state, "notes": file.notes, "when": file.when}


@router.get("/status")
def status(service: Served) -> Response:
    """Counts, pending work, coverage so far, and the shares after each calibration."""
    return _json(service.campaign.status())


@router.get("/space")
def space(
    service: Served, points: Annotated[int, Query(le=_MOST_POINTS)] = SHARE_POINTS
) -> Response:
    """The share of the space that passes at each tolerance, jointly and by constraint."""
    return _json(service.campaign.space(points))


@router.get("/conclusions")
def concluded(service: Served) -> Response:
    """The sentences with which the report opens."""
    return _json(conclusions(service.views()))


@router.get("/study")
def study(service: Served) -> Response:
    """The inputs, the quantities with the lab's own, each constraint in words, and the goals."""
    study = service.campaign.study
    return _json(
        {
            "ranges": study.space.ranges,
            "optional": {
                name: variable.default
                for name, variable in study.space.variables.items()
                if variable.default is not None
            },
            "quantities": {
                name: {"description": q.description, "per": q.per, "yes_no": q.yes_no}
                | {"measured": name in study.measured, "absent": q.absent}
                for name, q in study.quantities.items()
            },
            "units": study.units,
            "constraints": {name: study.statement(name) for name in study.constraints},
            "goals": {name: goal.description for name, goal in study.registry.goals.items()},
        }
    )


@router.post("/predict")
def predict(service: Served, alloys: Row | list[Row], fmt: Format = "json") -> Response:
    """Quantities with their intervals, and verdicts: a list with one entry per alloy."""
    return _table(service.campaign.predict(alloys), fmt, "predictions")


@router.post("/sweep")
def sweep(service: Served, request: bodies.Sweep, fmt: Format = "json") -> Response:
    """One alloy's predictions as one input runs through its range, or through `span`."""
    return _table(service.campaign.sweep(**request.model_dump()), fmt, "sweep")


@router.post("/specify")
def specify(service: Served, request: bodies.Specify | None = None) -> Response:
    """A recipe with tolerances, for the alloy or for the best one."""
    return _json(service.campaign.specify(**(request or bodies.Specify()).model_dump()))


@router.post("/propose", dependencies=WRITES)
def propose(service: Served, batch: bodies.Batch | None = None, fmt: Format = "json") -> Response:
    """The next batch, recorded as pending: its sheet's `rows`, `notes`, `pareto` and `hours`."""
    return _proposal(service.campaign.propose(**(batch or bodies.Batch()).options()), fmt)


@router.post("/next", dependencies=WRITES)
def replan(service: Served, request: bodies.Replan, fmt: Format = "json") -> Response:
    """Plans a cast melt's untested specimens again."""
    return _proposal(service.campaign.next(**request.options()), fmt)


@router.post("/cancel", dependencies=WRITES)
def cancel(service: Served, request: bodies.Cancellation) -> Response:
    """Drops pending work, or records failed castings. Lists the specimens dropped."""
    return _json(service.campaign.cancel(*request.names, failed=request.failed))


@router.post("/reinstate", dependencies=WRITES)
def reinstate(service: Served, request: bodies.Names) -> Response:
    """Undoes a cancellation, or the mark of a failed casting."""
    return _json(service.campaign.reinstate(*request.names))


@router.get("/melts")
def melts(service: Served) -> Response:
    """Every melt with its composition, its aim and its status."""
    return _json(service.campaign.melts())


@router.get("/charges")
def charges(service: Served) -> Response:
    """What to weigh in for each melt that is still to be cast."""
    return _json(service.campaign.charges())


@router.get("/pending")
def pending(service: Served, fmt: Format = "json") -> Response:
    """The pending work, as a sheet to fill in."""
    return _table(service.campaign.pending(), fmt, "sheet")


@router.post("/ingest", dependencies=WRITES)
def ingest(
    service: Served,
    files: list[UploadFile],
    melt: Annotated[str | None, Form(description="The melt of the dilatometer runs.")] = None,
    columns: Annotated[str | None, Form(description="Of runs without a header.")] = None,
    method: Annotated[Method, Form()] = "tangent",
    lab: Annotated[str, Form(description="Whose results they are.")] = "",
    headings: Annotated[str, Form(description="Lines of THEIRS=OURS, to be remembered.")] = "",
    correct: Annotated[bool, Form()] = False,
    dry_run: Annotated[bool, Form()] = False,
) -> Response:
    """Stores results sheets and dilatometer files, all or none, and recalibrates."""
    outcome = service.campaign.ingest(
        *map(uploaded, files),
        melt=melt,
        columns=columns,
        method=method,
        lab=lab,
        headings=headings.splitlines(),
        correct=correct,
        dry_run=dry_run,
    )
    return _outcome(outcome)


@router.get("/results")
def results(service: Served, fmt: Format = "json") -> Response:
    """Every measurement in force, beside the prediction that was frozen for it."""
    return _table(service.campaign.results(), fmt, "results")


@router.post("/results", dependencies=WRITES)
def add_results(
    service: Served, rows: list[Row], correct: bool = False, dry_run: bool = False
) -> Response:
    """Stores the rows of a results sheet, given as JSON. A bound is a string such as `"<50"`."""
    return _outcome(service.campaign.ingest(typed(rows), correct=correct, dry_run=dry_run))


@router.patch("/results/{result}", dependencies=WRITES)
def edit(
    service: Served, result: int, changes: dict[str, bodies.Cell], dry_run: bool = False
) -> Response:
    """Changes a result's `value`, `quantity`, `melt`, `specimen` or `lab`, or its inputs."""
    if "dry_run" in changes:
        raise Refusal("Give dry_run in the address, as ?dry_run=true.")
    return _outcome(service.campaign.edit(result, dry_run=dry_run, **changes))


@router.post("/retract", dependencies=WRITES)
def retract(service: Served, request: bodies.Retraction) -> Response:
    """Takes results back, and recalibrates. The history keeps them."""
    return _outcome(service.campaign.retract(**request.model_dump()))


@router.post("/unretract", dependencies=WRITES)
def unretract(service: Served, request: bodies.Target) -> Response:
    """Brings retracted results back."""
    return _outcome(service.campaign.unretract(**request.model_dump()))


@router.get("/history")
def history(service: Served, fmt: Format = "json") -> Response:
    """Every value ever stored, with its source and what became of it."""
    return _table(service.campaign.history(), fmt, "history")


@router.get("/runs")
def runs(service: Served, fmt: Format = "json") -> Response:
    """The stored dilatometer files."""
    return _table(service.campaign.runs(), fmt, "runs")


@router.post("/reread", dependencies=WRITES)
def reread(service: Served, request: bodies.Rereading) -> Response:
    """Reads a stored dilatometer file again."""
    return _outcome(service.campaign.reread(**request.model_dump()))


@router.get("/drop-folder")
def drop_folder(service: Served) -> Response:
    """The files in the drop folder, and what became of each."""
    files = [_dropped(file) for file in service.campaign.drop_folder.files()]
    return _json({"files": files, "trouble": service.drop_trouble})


@router.post("/drop-folder/retry", dependencies=WRITES)
def retry(service: Served, request: bodies.Retry) -> Response:
    """Tries a waiting file again."""
    return _json(_dropped(service.campaign.drop_folder.retry(**request.model_dump())))


@router.post("/drop-folder/set-aside", dependencies=WRITES, status_code=204)
def set_aside(service: Served, file: bodies.DroppedFile) -> None:
    """Leaves a waiting file alone until it changes."""
    service.campaign.drop_folder.set_aside(file.name)


@router.post("/drop-folder/bring-back", dependencies=WRITES, status_code=204)
def bring_back(service: Served, file: bodies.DroppedFile) -> None:
    """Lets a file that was set aside wait again."""
    service.campaign.drop_folder.bring_back(file.name)
