"""The campaign as a whole: its plan and the work on it, its design space, and its reports."""

from fastapi import APIRouter, HTTPException, Response, UploadFile

from planner._util.options import Option, options_of
from planner.acquisition.request import Request
from planner.campaign import Campaign
from planner.problem.study import Study
from planner.report import conclusions, words
from planner.report.document import compose, write_up
from planner.report.views import Views, by_melt
from planner.web import forms
from planner.web.forms import Fields, Text, Tick
from planner.web.pages.rendering import page, piece, said
from planner.web.service import WRITES, Served, download, uploaded
from planner.workflow.weeks import is_batch_due, week_of

router = APIRouter(include_in_schema=False)


@router.get("/")
def plan_page(service: Served) -> Response:
    views = service.views()
    status = views.status
    dropped = by_melt(status["cancelled"])
    dropped |= {melt: dropped.get(melt, []) for melt in status["failed"]}
    is_due = is_batch_due(service.campaign.batches())
    lead = conclusions.conclusions(views, conclusions.LEAD) if views.standings else []
    context = {"is_due": is_due, "dropped": dropped, "lead": lead}
    return page(service, "plan.html", limits=_limits(views.study), **context)


def _limits(study: Study) -> dict[Option, str]:
    """The numeric options that limit a batch and that this campaign can honour, with labels."""
    first, options = next(iter(study.space.of_specimen), None), options_of(Request)
    labels = {
        "seed": "Seed",
        "replicates": "Replicates",
        "baths": first and f"{'Baths' if study.template.window else f'Values of {first}'}, at most",
        "hours": "Hours, at most" if study.template.seconds else "",
    }
    return {options[name]: label for name, label in labels.items() if label}


@router.post("/propose", dependencies=WRITES)
def propose(service: Served, fields: Fields, candidates: UploadFile | None = None) -> Response:
    campaign = service.campaign
    goal = campaign.study.registry.goals.get(fields.get("goal", ""))
    wanted = forms.objectives(fields) if goal and goal.takes_objectives else {}
    wanted |= forms.by_input(fields, "within") | {"recut": "all-new" not in fields}
    batch = forms.options(Campaign.propose, fields | wanted)
    before = len(campaign.batches())
    among = uploaded(candidates) if candidates and candidates.filename else None
    proposal = campaign.propose(**batch, candidates=among)
    if len(campaign.batches()) == before:
        text = "Someone has already proposed this week's melts. They are below; none were added."
        return said(text, tone="notice")
    return piece(service, "proposed.html", proposal=proposal)


@router.post("/next", dependencies=WRITES)
def replan(service: Served, melt: Text) -> Response:
    return piece(service, "proposed.html", proposal=service.campaign.next(melt))


@router.post("/cancel", dependencies=WRITES)
def cancel(service: Served, melt: Text, failed: Tick = False) -> Response:
    dropped = words.count(len(service.campaign.cancel(melt, failed=failed)), "specimen")
    if failed:
        text = f"The casting of {melt} is recorded as failed. Melts like it will be avoided."
        return said(text, tone="failure")
    return said(f"Cancelled {dropped} of {melt}.", tone="notice")


@router.post("/reinstate", dependencies=WRITES)
def reinstate(service: Served, melt: Text) -> Response:
    back = words.count(len(service.campaign.reinstate(melt)), "specimen")
    return said(f"{melt} is back on the plan, with {back}.")


@router.get("/space")
def space_page(service: Served) -> Response:
    return page(service, "space.html", conclusions=conclusions.conclusions)


@router.get("/plot.svg")
def plot(service: Served, name: str, narrow: bool = False) -> Response:
    if known := service.views().plot(name):
        return Response(known.image("svg", narrow), media_type="image/svg+xml")
    raise HTTPException(404, "There is no such plot. Reload the page.")


@router.get("/report")
def report(service: Served) -> Response:
    return download(compose(service.views()).html, f"report-{week_of()}.html", "text/html")


@router.get("/write-up")
def final_report(service: Served, fields: Fields) -> Response:
    """By the objective that the form gives, or else by the campaign's."""
    objective = forms.options(Campaign.status, forms.objectives(fields))
    views = Views(service.campaign, **objective) if any(objective.values()) else service.views()
    return download(write_up(views).html, "write-up.html", "text/html")


@router.get("/state")
def state(service: Served) -> Response:
    return Response(service.state(), media_type="text/plain")
