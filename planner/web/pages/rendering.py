"""What every page shares: its frame, its plots' addresses, and the wording of messages."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from fastapi import Response
from fastapi.responses import HTMLResponse

from lab_data.dilatometry import METHODS
from lab_data.elements import ALLOYING
from planner.problem.study import Study
from planner.report import pages
from planner.report.specification import is_reading
from planner.report.views import Plot
from planner.web.service import Service

_OF_A_MELT = "the melt's page in the Notebook"
_COMMANDS = {
    "next": "“Plan the rest again” on the Plan",
    "cancel": "“Cancel this work”",
    "propose": "“Propose”",
    "space": "the Design space",
    "specify": "Specify",
    "ingest": "Results",
} | dict.fromkeys(("pending", "status"), "the Plan")
_OPTIONS = {
    "correct": "Replace stored values",
    "map": "Headings",
    "as-new": "These are new specimens",
    "replaces": "Replaces the file",
    "lab": "Lab or instrument",
    "within": "Keep within",
    "from": "Choose only among",
}
_PHRASES = {
    r"ingest the right value with --correct": "edit it",
    r"--goal find or optimize": "the goal find or optimize",
    r" An example: --goal .*": "",
    r"cancel --undo": "“Undo” on the Plan",
    r"\bthe input(, (row|line) \d+)?: ": "",
}


def for_page(message: str) -> str:
    """Rewords a message that names commands and options, so that it names pages and controls.

    A command that is not listed works on a melt, and an option's control is named like it.
    """
    for phrase, instead in _PHRASES.items():
        message = re.sub(phrase, instead, message, flags=re.IGNORECASE)
    message = re.sub(r"`planner (\w+).*?`", lambda m: _COMMANDS.get(m[1], _OF_A_MELT), message)
    message = re.sub(
        r"(?<![\w-])--([a-z][a-z-]+)",
        lambda m: f"“{_OPTIONS.get(m[1], m[1].capitalize())}”",
        message,
    )
    return re.sub(r"(?<=\. )the ", "The ", message)


def takes_runs(study: Study) -> bool:
    """Whether a dilatometer measures anything that this campaign asks for."""
    return any(is_reading(name, study) for name in study.measured)


def other_elements(study: Study) -> list[str]:
    """Those that an analysis may report, and that the campaign does not vary."""
    known = study.template.usual_most or ALLOYING
    return sorted({*known} - {study.config.balance, *study.space.elements})


def costly_inputs(study: Study) -> list[str]:
    """The inputs that an objective may name, such as a hold's length: the treatment's numbers."""
    space = study.space
    named = dict.fromkeys([*space.process, *(study.template.window or ())])
    return [n for n in named if n in space.variables and not space.choices(n)]


def render(template: str, status: int = 200, **context: Any) -> Response:
    shared = {"for_page": for_page, "takes_runs": takes_runs, "methods": METHODS}
    shared |= {"other_elements": other_elements, "costly_inputs": costly_inputs}
    shared |= {"source": Plot.inline, "narrow_source": None, "is_editable": True}
    html = pages.environment("planner.web").get_template(template).render(shared | context)
    return HTMLResponse(html, status)


def page(service: Service, template: str, /, **context: Any) -> Response:
    """A whole page. It comes at once, since the browser fetches its plots afterwards."""
    state, views = service.state(), service.views()

    def source(plot: Plot) -> str:
        return "/plot.svg?" + urlencode({"name": plot.name, "state": views.stamp})

    context |= {"source": source, "narrow_source": lambda plot: source(plot) + "&narrow=true"}
    return render(template, state=state, views=views, study=views.study, **context)


def piece(service: Service, template: str, /, **context: Any) -> Response:
    """A part of a page, which a script puts in place."""
    return render(f"pieces/{template}", study=service.campaign.study, **context)


def said(text: str, notes: Sequence[str] = (), tone: str = "done") -> Response:
    """A short answer to a form. Its ``tone`` is done, notice or failure."""
    return render("pieces/said.html", text=text, notes=notes, tone=tone)
