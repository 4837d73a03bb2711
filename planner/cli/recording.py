"""Commands that store results, put them right, and list them."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import click

from lab_data.elements import ELEMENTS
from planner._util.formatting import cell
from planner._util.tables import Record
from planner.campaign import Campaign
from planner.cli.options import PATH, assignments, command, plots_option
from planner.cli.output import LABELS, in_percent, note, save_plots, show_json, show_table
from planner.report import words
from planner.workflow.ingesting import Ingested


@command(Campaign.ingest)
@click.argument("files", nargs=-1, required=True, metavar="FILE...", type=PATH)
@plots_option
def ingest(campaign: Campaign, files: list[Path], plot: Path | None, fmt: str, **more: Any) -> None:
    """Store results sheets or dilatometer files, and recalibrate.

    A folder stands for all the files in it. Either everything is stored, or nothing.
    """
    _store(partial(campaign.ingest, *files), more, fmt, plot)


@command(Campaign.reread)
@click.argument("file")
@plots_option
def reread(campaign: Campaign, plot: Path | None, fmt: str, **options: Any) -> None:
    """Read a stored dilatometer file again, as by another method, and recalibrate."""
    _store(campaign.reread, options, fmt, plot)


@command(Campaign.edit)
@click.argument("what", metavar="ID|MELT|SPECIMEN")
@click.argument("cells", metavar="NAME=VALUE...", nargs=-1, required=True)
def edit(campaign: Campaign, what: str, cells: tuple[str, ...], fmt: str, **options: Any) -> None:
    """Change a result, an analysis or a treatment, and recalibrate.

    For a result, by its id in `results`, NAME is value, quantity, melt, specimen or lab, or a
    variable of its specimen such as T_iso. For a melt or specimen, it is an element, a variable
    or lab.
    """
    given = assignments(cells)
    for name in given.keys() & {"reason", "dry_run"}:
        raise click.UsageError(f"There is no {name} to edit. Write --{name.replace('_', '-')}.")
    _store(partial(campaign.edit, int(what) if what.isdecimal() else what), options | given, fmt)


@command(Campaign.retract)
@click.argument("name", metavar="[MELT|SPECIMEN|FILE]", required=False)
@click.option("--result", type=int, metavar="ID", help="One result, by its id in `results`.")
@click.option("--undo", is_flag=True, help="Bring retracted results back.")
def retract(
    campaign: Campaign, name: str | None, result: int | None, undo: bool, fmt: str, **options: Any
) -> None:
    """Take results back, and recalibrate. The history keeps them."""
    target, quantity = name if result is None else result, options.get("quantity")
    if target is None or (result is not None and (name or quantity)):
        raise click.UsageError("Name a melt, a specimen or a file, or else give --result alone.")
    outcome = (campaign.unretract if undo else campaign.retract)(target, **options)
    show_ingested(outcome, fmt)
    count = f"{len(outcome.results)} measurement(s)" if outcome.results else quantity or "it"
    note(f"{'Brought back' if undo else 'Retracted'} {count}, as change {outcome.change}.")


@command(Campaign.undo)
@click.argument("change", type=int, required=False)
def undo(campaign: Campaign, change: int | None, reason: str, dry_run: bool, fmt: str) -> None:
    """Reverse the last ingest, edit, retraction or cancellation, or one by its number."""
    show_ingested(campaign.undo(change, reason, dry_run), fmt)
    note("Dry run: it would be undone." if dry_run else "It is undone.")


@command()
@click.argument("melt", required=False)
def changes(campaign: Campaign, melt: str | None, fmt: str) -> None:
    """List what each command has changed, with its reason and its number for `undo`."""
    show_table(campaign.changes(melt), fmt)


@command()
def results(campaign: Campaign, fmt: str) -> None:
    """List the results in force, each with its id and what was predicted for it.

    CSV and JSON also give each melt's analysis and aim.
    """
    _show_list(campaign.results(), fmt)


@command()
def history(campaign: Campaign, fmt: str) -> None:
    """List every value ever stored, with its source and what became of it."""
    _show_list(campaign.history(), fmt)


def _show_list(rows: list[Record], fmt: str) -> None:
    """As a table, it has the id first and local times, and no compositions to fill the line."""
    if fmt == "table":
        columns = dict.fromkeys(["id", *(name for row in rows for name in row)])
        names = [name for name in columns if name.removeprefix("aim_") not in ELEMENTS]
        when, times = cache(words.when), ("recorded", "changed")
        rows = [{n: when(row.get(n)) if n in times else row.get(n) for n in names} for row in rows]
    show_table(rows, fmt, first=("id", *LABELS))
    if not rows:
        note("There are no results yet.")


def _store(
    change: Callable[..., Ingested], options: Record, fmt: str, plots: Path | None = None
) -> None:
    """Makes a change to the results, draws its runs in the folder ``plots``, and reports it."""
    if plots:
        plots.mkdir(parents=True, exist_ok=True)  # Any trouble with it comes before storing.
    outcome = change(**options)
    if plots:
        save_plots([analysis for _, analysis in outcome.runs], plots)
    show_ingested(outcome, fmt)
    count = f"{len(outcome.results)} new measurement(s)"
    if options.get("dry_run"):
        note(f"Dry run: {count} would be stored.")
    elif outcome.change and not outcome.results:
        note("Stored the changes. There are no new results.")
    else:
        note(f"Stored {count}." if outcome.change else "No new results.")


def show_ingested(outcome: Ingested, fmt: str) -> None:
    if fmt == "json":
        hidden = ("runs", "notes_by_file")
        show_json({name: part for name, part in vars(outcome).items() if name not in hidden})
    else:
        aside = fmt != "table"
        changes = outcome.compositions
        known = {row["melt"] for row in changes if words.filled([row], ("aim", "was"))}
        analyses = words.analyses(row for row in changes if row["melt"] in known)
        show_table(analyses, title="Analyses", aside=aside)
        show_table(outcome.results, fmt, title="Measured against predicted", first=LABELS)
        show_table(outcome.withdrawn, title="No longer counted", first=LABELS, aside=aside)
        if outcome.before and outcome.after:
            shares = {"before": outcome.before, "after": outcome.after}
            rows = [{"": when, **in_percent(each)} for when, each in shares.items()]
            show_table(rows, title="Share of the design space", aside=aside)
        if outcome.leaving:
            note(cell(f"No longer pending: {words.series(map(words.owner, outcome.leaving), 24)}."))
    note(*outcome.notes)
