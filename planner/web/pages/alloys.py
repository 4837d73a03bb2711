"""One alloy, tried or specified. It is held in the address, so that Back and links show it."""

import math
from collections.abc import Mapping
from functools import partial
from itertools import chain
from typing import Annotated, Any

from fastapi import APIRouter, Form, Header, Response
from pydantic import Json

from lab_data.elements import ELEMENTS
from lab_data.errors import Refusal
from planner._util.formatting import cell, plain
from planner._util.tables import Record, records
from planner.analysis.window import window_axis
from planner.campaign import Campaign
from planner.models.training_data import recipe
from planner.problem.study import Study
from planner.region.tested import is_planned
from planner.report import plots, specification, words
from planner.report.views import SWEEP_POINTS, Plot, Views
from planner.spec.quantity import Variable
from planner.web import forms
from planner.web.forms import Fields
from planner.web.pages.rendering import page, piece
from planner.web.service import WRITES, Served, csv_download

router = APIRouter(include_in_schema=False)


@router.get("/try")
def try_page(service: Served, fields: Fields, melt: str | None = None) -> Response:
    """An address without inputs starts from its melt, or else from the best or the newest."""
    views = service.views()
    study, alloy = views.study, _alloy(views.study, fields)
    alloy = alloy if alloy.keys() - {"melt"} else _start(views, melt)
    context = {"alloy": alloy, "along": fields.get("along"), "sweepable": _sweepable(study)}
    extras = [name for name in alloy if name in ELEMENTS and name not in study.space.elements]
    return page(service, "try.html", extras=extras, step_of=_step, unstated=_unstated, **context)


@router.get("/try/prediction")
def try_prediction(service: Served, fields: Fields, csv: bool = False) -> Response:
    campaign, study = service.campaign, service.campaign.study
    alloy, melt = _alloy(study, fields), service.views().melts.get(fields.get("melt", ""))
    sheet = campaign.read_alloys(alloy)
    (row,) = campaign.predict(sheet)
    is_same = melt and recipe(melt.composition) == recipe(sheet.rows[0].composition)
    if csv:
        return csv_download([{n: row[n] for n in row if n != "melt" or is_same}], "prediction")
    treatment = words.stated(row, study.space.variables)
    # A condition with inputs of its own is not about the figures that are shown for the row's.
    places = ((c, study.space.values(c.at)) for c in study.conditions if c.at)
    elsewhere = [(c, at, campaign.predict(alloy | treatment | at)[0]) for c, at in places]
    treatment = {name: value for name, value in treatment.items() if name not in study.judged_at}
    context = {"row": row, "notes": sheet.notes, "melt": melt, "is_same": is_same}
    return piece(service, "alloy.html", elsewhere=elsewhere, treatment=treatment, **context)


@router.get("/try/sweep")
def try_sweep(
    service: Served, fields: Fields, along: str, csv: bool = False, narrow: bool = False
) -> Response:
    campaign, study = service.campaign, service.campaign.study
    alloy = _alloy(study, fields)
    rows = campaign.sweep(alloy, along, points=SWEEP_POINTS)
    if csv:
        return csv_download(rows, "sweep")
    window, results = campaign.window(alloy), service.views().results
    draw = partial(plots.sweep_figure, study, rows, along, results, window, ())
    figure = Plot("sweep", f"This alloy along {along}", draw)
    context = {"figure": figure, "window": window, "narrow": narrow}
    return piece(service, "sweep.html", source=lambda plot: plot.inline(narrow), **context)


@router.get("/specify")
def specify_page(
    service: Served, fields: Fields, shown_basis: Annotated[str, Header()] = ""
) -> Response:
    """The form, and the specification that it asks for.

    A page that refreshes itself keeps its specification, and sends the state that it was based on.
    """
    alloy, spec, problem = _alloy(service.campaign.study, fields), None, ""
    with service.campaign.notebook() as notebook:
        basis = service.campaign.fingerprint(notebook.view())
    if fields and not shown_basis:
        try:
            wanted = forms.objectives(fields) | {"alloy": alloy or None}
            wanted |= forms.by_input(fields, "within") | forms.by_input(fields, "tolerance")
            spec = service.campaign.specify(**forms.options(Campaign.specify, wanted))
        except Refusal as refusal:
            problem = str(refusal)
    context = {"spec": spec, "problem": problem, "fields": fields, "alloy": alloy}
    context |= {"basis": basis, "shown_basis": shown_basis, "plain": plain(spec)}
    return page(service, "specify.html", wording=specification, **context)


@router.post("/specify/confirm", dependencies=WRITES)
def confirm(service: Served, fields: Fields, spec: Annotated[Json[Any], Form()]) -> Response:
    batch = forms.options(Campaign.propose, fields | {"confirm": spec})
    return piece(service, "proposed.html", proposal=service.campaign.propose(**batch))


def _alloy(study: Study, fields: Mapping[str, str]) -> dict[str, Any]:
    """The fields that describe an alloy: its melt, its variables and any element."""
    known = {"melt", *ELEMENTS, *study.space.variables}
    return {name: text for name, text in fields.items() if name in known}


def _start(views: Views, melt: str | None) -> dict[str, str]:
    """A melt as its best specimen was treated, or its next will be; or a point of the space.

    What the planner plans, such as the hold and the soak, is left open, so that it follows every
    change to the alloy. So is the treatment of a melt that has only failed.
    """
    study, space = views.study, views.study.space
    if melt is None:
        usable = (n for n, m in reversed(views.melts.items()) if m.status in ("pending", "cast"))
        melt = (views.standings.get("best") or {"melt": next(usable, "")})["melt"]
    if not melt:
        (inputs,) = records(space.named(space.snap(space.sample(1))))
        inputs = {name: inputs[name] for name in space.ranges}
    elif melt not in views.melts:
        raise Refusal(f"There is no melt {melt}. The Notebook lists them.")
    else:
        worked = (row for row in views.tested.get(melt, ()) if row["standing"] == "worked")
        best = (row for row in views.ranking.pareto if row["melt"] == melt)
        specimen: Record = next(chain(best, worked, views.pending.get(melt, ())), {})
        inputs = views.alloy(melt) | words.stated(specimen, space.variables)
    return {
        name: value if isinstance(value, str) else f"{value:.10g}"
        for name, value in inputs.items()
        if not is_planned(name, study)
    }


def _unstated(name: str, study: Study) -> str:
    """What an empty field stands for."""
    variable = study.space.variables.get(name)
    if not variable:
        return "0"
    if is_planned(name, study):
        return "planned"
    return "best" if variable.default is None else cell(variable.value(variable.default))


def _sweepable(study: Study) -> list[str]:
    """The inputs that are varied, then the optional ones that bear on something."""
    space = study.space
    varied = sorted(space.free, key=lambda name: (name != window_axis(study), name in ELEMENTS))
    used = {name for quantity in study.predictable for name in study.inputs(quantity)}
    used |= {condition.limit for condition in study.conditions if isinstance(condition.limit, str)}
    return varied + [n for n in space.variables if n in used and n not in space.process]


def _step(variable: Variable) -> float:
    """By how much an arrow key moves an optional input."""
    low, high = variable.usual or variable.plausible
    return 10.0 ** math.floor(math.log10(min((high - low) / 10, variable.default or math.inf)))
