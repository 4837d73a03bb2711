"""What every page shares: its frame, its plots' addresses, and the wording of messages."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from fastapi import Response
from fastapi.responses import HTMLResponse

from lab_data.dilatometry import METHODS
from lab_data.dilatometry.findings import READINGS
from lab_data.elements import ALLOYING
from planner.problem.study import Study
from planner.report import pages
from planner.report.views import Plot
from planner.web.service import Service

_CONTROLS = {
    r"ingest the right value with --correct": "edit it",
    r"--melt": "“Melt”",
    r"--columns": "“Columns”",
    r"--correct": "“Replace stored values”",
    r"--map": "“Headings”",
    r"--goal find or optimize": "the goal find or optimize",
    r" An example: --goal .*": "",
    r"cancel --undo": "“Undo” on the Plan",
    r"`planner next .*?`": "“Plan the rest again” on the Plan",
    r"`planner cancel .*?`": "“Cancel this work”",
    r"`planner (pending|status)`": "the Plan",
    r"`planner propose`": "“Propose”",
    r"`planner (history|results|retract).*?`": "the melt's page in the Notebook",
}


def for_page(message: str) -> str:
    """Messages name commands and options. Here, those are pages and controls."""
    for command, control in _CONTROLS.items():
        message = re.sub(command, control, message)
    return re.sub(r"(?<=\. )the ", "The ", message)


def takes_runs(study: Study) -> bool:
    """Whether a dilatometer measures anything that this campaign asks for."""
    return any(name in READINGS for name in study.measured)


def other_elements(study: Study) -> list[str]:
    """Those that an analysis may report, and that the campaign does not vary."""
    return sorted(ALLOYING - {"Fe", *study.space.elements})


def render(template: str, status: int = 200, **context: Any) -> Response:
    shared = {"for_page": for_page, "takes_runs": takes_runs, "methods": METHODS}
    shared |= {"other_elements": other_elements}
    shared |= {"source": Plot.inline, "narrow_source": None, "is_editable": True}
    html = pages.environment("planner.web").get_template(template).render(shared | context)
    return HTMLResponse(html, status)


def page(service: Service, template: str, /, **context: Any) -> Response:
    """A page comes at once, and its plots follow."""
    state, views = service.state(), service.views()

    def source(plot: Plot) -> str:
        return "/plot.svg?" + urlencode({"name": plot.name, "state": views.stamp})

    context |= {"source": source, "narrow_source": lambda plot: source(plot) + "&narrow=true"}
    return render(template, state=state, views=views, study=views.study, **context)


def piece(service: Service, template: str, /, **context: Any) -> Response:
    return render(f"pieces/{template}", study=service.campaign.study, **context)


def said(service: Service, text: str, notes: Sequence[str] = (), tone: str = "done") -> Response:
    """``tone`` is done, notice or failure."""
    return piece(service, "said.html", text=text, notes=notes, tone=tone)
