"""Commands that say how the campaign stands, and the weekly rhythm that ends with its report."""

import textwrap
from functools import partial
from pathlib import Path
from typing import Any

import click
from filelock import FileLock

from planner._util.files import write_whole
from planner._util.formatting import cell, percent
from planner._util.tables import Record
from planner.campaign import OBJECTIVE, Campaign
from planner.cli.options import FOLDER, WEB_PAGE, command
from planner.cli.output import in_percent, note, show_json, show_table
from planner.cli.planning import show_plan, show_proposal
from planner.problem.study import Study
from planner.report import standings, words
from planner.workflow.weeks import week_of


@command(Campaign.status)
def status(campaign: Campaign, fmt: str, **objective: Any) -> None:
    """Show counts, pending work, coverage so far, and the shares after each calibration.

    With an objective, here or in campaign.toml, it leads with the best tested specimen and with
    what one more week is expected to gain.
    """
    state = campaign.status(**objective)
    if fmt == "table" and "objective" in state:
        _show_standings(state, campaign.study)
    if fmt == "json":
        show_json(state)
    else:
        show_table([{k: state[k] for k in ("template", "melts", "measurements", "pending")}], fmt)
    if fmt == "table":
        show_plan(campaign, state["pending_work"], fmt)
        show_table([{"melt": name} for name in state["failed"]], title="Failed castings")
        scorecard = [_scored(row) for row in state["scorecard"]]
        show_table(scorecard, title="Results inside the intervals frozen before them")
        bases = words.bases(state).items()
        show_table([{"intervals rest on": basis, "quantities": names} for basis, names in bases])
        show_table(state["chances"], title="Yes/no results against their forecast chances")
        calibrations = [
            {
                name: row[name]
                for name in ("calibration", "created", "reason", "melts", "measurements")
            }
            | {"created": words.when(row["created"]), **in_percent(row)}
            for row in state["calibrations"]
        ]
        show_table(calibrations, title="Share of the design space")
    note(*state["drift"], *state["notes"])


@command(Campaign.status)
@click.option("--final", is_flag=True, help="Write up the whole campaign instead.")
@click.option("-o", "--output", type=WEB_PAGE, help="The HTML file to write.")
@click.option("--melt", "melts", multiple=True, metavar="ID", help="Show this melt's window too.")
@click.option("--plots", type=FOLDER, metavar="DIR", help="Also save every plot in DIR.")
@click.option("--plot-format", type=click.Choice(["png", "svg"]), default="png", show_default=True)
def report(
    campaign: Campaign,
    final: bool,
    output: Path | None,
    melts: tuple[str, ...],
    plots: Path | None,
    plot_format: str,
    **objective: Any,
) -> None:
    """Write the weekly report: one HTML file that prints well and needs no network.

    It ranks the specimens by the campaign's [objective], or by the one given here. By default the
    file is reports/YEAR-WEEK.html, or reports/final.html, in the campaign's folder.
    """
    from planner.report.document import Views, compose, write_up  # They load matplotlib.

    output = output or campaign.folder / "reports" / f"{'final' if final else week_of()}.html"
    document = (write_up if final else compose)(Views(campaign, **objective), melts)
    output.parent.mkdir(parents=True, exist_ok=True)
    write_whole(output, document.html.encode())
    note(f"Wrote {output}")
    if plots:
        plots.mkdir(parents=True, exist_ok=True)
        for plot in document.plots:
            (plots / f"{plot.name}.{plot_format}").write_bytes(plot.image(plot_format))
        note(f"Saved {len(document.plots)} plots in {plots}")


@command(Campaign.propose, without=("dry_run", "once_a_week"))
def week(campaign: Campaign, fmt: str, **options: Any) -> None:
    """Ingest the drop folder, propose if this week has no batch yet, and write the report.

    Safe to run twice. The options are those of propose.
    """
    # A second run waits here, and then finds the first one's batch.
    with FileLock(campaign.folder / ".week.lock"):
        folder = campaign.drop_folder
        tried = {file.name for file in folder.drain()}
        for file in folder.files():
            if file.name in tried or file.state in ("waiting", "arriving"):
                note(cell(f"{file.name}: {file.state}. {' '.join(file.notes)}".strip()))
        campaign.propose(once_a_week=True, deliver=partial(show_proposal, campaign, fmt), **options)
        objective = {name: options[name] for name in OBJECTIVE if name in options}
        click.get_current_context().invoke(report, **objective)


def _show_standings(state: Record, study: Study) -> None:
    for sentence in (standings.best_specimen, standings.next_gain):
        click.echo(textwrap.fill(cell(sentence(state, study)), 100) + "\n")
    names = list(state["spans"])
    tables = {"The best so far": "best_so_far"} | ({"Trade-offs": "pareto"} if names[1:] else {})
    for title, key in tables.items():
        shown = (
            {"specimen": words.owner(row), "tested as number": row["turn"]}
            | {words.titled(name, study): row[name] for name in names}
            for row in state[key]
        )
        show_table(list(shown), title=title)


def _scored(row: Record) -> Record:
    """A row of the scorecard in words. A count of nothing is left empty."""
    inside = f"{row['inside']} of {row['scored']}" * bool(row["scored"])
    bounds = f"{row['bounds_inside']} of {row['bounds']}" * bool(row["bounds"])
    shares = {name: percent(row[name]) for name in ("coverage", "recent", "target")}
    return {"quantity": row["quantity"], "inside": inside, **shares, "at or near a bound": bounds}
