"""The campaign as a whole: its design space, its plots, its report, and whether it has changed."""

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import PlainTextResponse

from planner.campaign import Campaign
from planner.report.conclusions import conclusions
from planner.report.document import compose, write_up
from planner.report.views import Views
from planner.web.pages import forms
from planner.web.pages.rendering import page
from planner.web.service import Served, download
from planner.workflow.weeks import week_of

router = APIRouter(include_in_schema=False)


@router.get("/space")
def space_page(service: Served) -> Response:
    return page(service, "space.html", conclusions=conclusions)


@router.get("/plot.svg")
def plot(service: Served, name: str, narrow: bool = False) -> Response:
    if known := service.views().plot(name):
        return Response(known.image("svg", narrow), media_type="image/svg+xml")
    raise HTTPException(404, "There is no such plot. Reload the page.")


@router.get("/report")
def report(service: Served) -> Response:
    return download(compose(service.views()).html, f"report-{week_of()}.html", "text/html")


@router.get("/write-up")
def final_report(service: Served, fields: forms.Fields) -> Response:
    """By the objective that the form gives, or else by the campaign's."""
    objective = forms.options(Campaign.status, forms.objectives(fields))
    views = Views(service.campaign, **objective) if any(objective.values()) else service.views()
    return download(write_up(views).html, "write-up.html", "text/html")


@router.get("/state")
def state(service: Served) -> Response:
    return PlainTextResponse(service.state())
