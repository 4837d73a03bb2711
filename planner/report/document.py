"""The weekly report and the final write-up. Each is one HTML file that needs nothing else."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from lab_data.errors import Refusal
from lab_data.tables import write_csv
from planner.report import pages
from planner.report.conclusions import conclusions
from planner.report.plots.canvas import Plot
from planner.report.views import Views
from planner.report.writeup import WriteUp
from planner.workflow.weeks import local, week_of

MOST_PLANNED_WINDOWS, MOST_CAST_WINDOWS = 12, 6


class Document(NamedTuple):
    html: str
    plots: list[Plot]
    """Those that it shows."""


def compose(views: Views, melts: Sequence[str] = ()) -> Document:
    """The weekly report, with the windows of the planned and the latest melts, and of ``melts``."""
    planned = list(views.pending)[:MOST_PLANNED_WINDOWS]
    latest = list(dict.fromkeys(result["melt"] for result in views.latest[::-1]))
    context = {
        "conclusions": conclusions(views),
        "windows": _windows(views, [*planned, *latest[:MOST_CAST_WINDOWS]], melts),
        "sheet": write_csv(views.status["pending_work"]).encode(),
        "waiting": [file for file in views.campaign.drop_folder.files() if file.state == "waiting"],
    }
    return _rendered("report.html", views, week=week_of(), **context)


def write_up(views: Views, melts: Sequence[str] = ()) -> Document:
    """The whole campaign for an outsider, with the windows of the best melt and of ``melts``."""
    if not views.results:
        raise Refusal("There is nothing to write up yet, since the campaign has no results.")
    windows = _windows(views, [views.leader["melt"]] if views.leader else [], melts)
    return _rendered("final.html", views, writeup=WriteUp(views), windows=windows)


def _windows(views: Views, usual: Sequence[str], asked: Sequence[str]) -> dict[str, Plot]:
    for name in (name for name in asked if not views.window(name)):
        raise Refusal(f"There is no window of a melt {name}. `planner history` lists the melts.")
    return {name: window for name in (*usual, *asked) if (window := views.window(name))}


def _rendered(template: str, views: Views, **context: Any) -> Document:
    shown: dict[str, Plot] = {}

    def source(plot: Plot) -> str:
        return shown.setdefault(plot.name, plot).inline()

    context |= {"views": views, "study": views.study, "now": local()}
    context |= {"source": source, "narrow_source": None, "is_editable": False}
    return Document(
        pages.environment().get_template(template).render(context), list(shown.values())
    )
