"""Commands that ask the models about an alloy or about the design space."""

import json
from pathlib import Path
from typing import Any

import click

from lab_data.elements import ELEMENTS
from lab_data.errors import Refusal
from lab_data.tables import read_file
from planner._util.formatting import cell, percent, stretch
from planner._util.tables import Record
from planner.campaign import Campaign
from planner.cli import options
from planner.cli.options import command
from planner.cli.output import in_percent, note, show_json, show_table
from planner.problem.study import Study
from planner.report import specification
from planner.report import words as wording

_CAVEATS = {
    "unknown": "The chance of meeting the limits on {} is unknown: too few alloys have results. "
    "p_accept is that of the other constraints.",
    "uncalibrated": "The intervals of {} rest on a stated error, which results have yet to check.",
    "withheld": "Withheld where the treatment leaves a structure that no formula describes: {}.",
    "unused": "No prediction depends on the stated {}.",
}
"""By the column that lists the names to which each applies."""


@command()
@click.argument("words", nargs=-1, required=True, metavar=options.ALLOY)
def predict(campaign: Campaign, words: tuple[str, ...], fmt: str) -> None:
    """Give quantities and verdicts for the rows of FILE, or for one alloy.

    The alloy is a melt, contents such as C=0.4 Si=1.5, or a melt with changes: M07 T_iso=350.
    Where a row leaves out the process variable, the value likeliest to pass is filled in.
    """
    sheet = campaign.read_alloys(options.alloy(campaign, words))
    rows, study = campaign.predict(sheet), campaign.study
    if fmt != "table":
        show_table(rows, fmt)
    elif len(rows) == 1:
        show_table(_down_the_page(_joined(rows[0], study), study))
    else:
        show_table([_joined(row, study) for row in rows])
        _show_constraints(study, rows)
    note(*sheet.notes)
    _note_caveats(rows)


@command()
@click.argument("along", metavar="INPUT")
@click.argument("words", nargs=-1, required=True, metavar=options.ALLOY)
@click.option("--span", metavar="LOW:HIGH", help="Default: the input's range in the campaign.")
@click.option("--points", default=30, show_default=True, type=click.IntRange(2), help="At most.")
@options.plot_option
def sweep(
    campaign: Campaign,
    along: str,
    words: tuple[str, ...],
    span: str | None,
    points: int,
    plot: Path | None,
    fmt: str,
) -> None:
    """Give one alloy's predictions as INPUT runs through its range.

    Along the treatment's temperature or time, --plot also draws the window in both.
    """
    low, _, high = (span or "").partition(":")
    ends = (click.FLOAT(low), click.FLOAT(high or low)) if span else None
    alloy = options.alloy(campaign, words)
    rows, study = campaign.sweep(alloy, along, ends, points), campaign.study
    window = campaign.window(alloy) if plot or fmt == "table" else None
    if plot:
        from planner.report import plots  # It loads matplotlib.

        smooth = campaign.sweep(alloy, along, ends, max(points, 70))
        figure = plots.sweep_figure(study, smooth, along, campaign.results(), window)
        plots.save(figure, plot)
    if fmt == "table":
        shown = [_joined(row, study) for row in rows]
        same = wording.shared(shown)
        show_table(_down_the_page(same, study))
        show_table([{name: row[name] for name in row if name not in same} for row in shown])
        _show_constraints(study, rows)
        if window and along in window.plane.axes:
            note(wording.window(window, study))
    else:
        show_table(rows, fmt)
    _note_caveats(rows)


@command(Campaign.space)
@click.option("--ranges", is_flag=True, help="Give only the inputs' ranges, as for CSV.")
def space(campaign: Campaign, points: int, ranges: bool, fmt: str) -> None:
    """Give the share of the design space that passes, and each input's range that is left.

    An input's range is open where some alloy is still possible, and accepted where one is
    accepted. A region that the points miss is searched for, down to about a part in a billion.
    """
    shares, study = campaign.space(points), campaign.study
    if fmt == "json":
        show_json(shares)
        return
    joint = {tolerance: shares[tolerance] for tolerance in ("low", "mid", "high")}
    parts = [*shares["constraints"].items(), ("all", joint)]
    if fmt == "csv" and not ranges:
        show_table([{"constraint": name, **part} for name, part in parts], fmt)
        return
    if not ranges:
        wordings = {name: {"holds when": study.statement(name)} for name in study.constraints}
        show_table([{"constraint": n, **in_percent(p), **wordings.get(n, {})} for n, p in parts])
    last = shares["last_ingest"] or {}
    changes = {kind: last[kind] for kind in ("ruled_out", "reopened") if last.get(kind)}
    rows = [
        {
            "input": name,
            "unit": study.units[name],
            "searched": stretch(study.space.span(name)),
            **{kind: stretch(ends) for kind, ends in shares["ranges"][name].items()},
            **{kind: ", ".join(map(stretch, by.get(name, ()))) for kind, by in changes.items()},
        }
        for name in study.space.ranges
    ]
    show_table(rows, fmt, title="Ranges, and what the last ingest changed" if changes else "Ranges")
    if last:
        note(
            f"The last ingest took the open share from {percent(last['open_before'])} to "
            f"{percent(last['open_after'])}"
            + ("." if last["ruled_out"] else ", and ruled out no end of any input's range.")
        )


@command(Campaign.specify, without=["alloy"])
@click.argument("words", nargs=-1, metavar=options.ALLOY)
@click.option("-o", "--output", type=options.WEB_PAGE, help="Also write one HTML page to print.")
def specify(
    campaign: Campaign, words: tuple[str, ...], output: Path | None, fmt: str, **wanted: Any
) -> None:
    """Give a recipe that works throughout a foundry's tolerances, or say why there is none.

    It is for the alloy given, or for the aim in an earlier specification's .json file. Otherwise
    it is for the best such alloy by the objective, or without one, for the likeliest to work.
    """
    alloy = options.alloy(campaign, words) if words else None
    if isinstance(alloy, Path) and alloy.suffix.lower() == ".json":
        try:
            alloy = dict(json.loads(read_file(alloy).content)["aim"])
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise Refusal(f"{alloy} is not what `planner specify --format json` prints.") from error
    spec = campaign.specify(alloy, **wanted)
    shown = specification.tables(spec, campaign.study)
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(specification.page(spec, campaign.study), "utf-8")
    if fmt == "json":
        show_json(spec)
    elif fmt == "csv":
        show_table(specification.recipe(spec), fmt)
    else:
        click.echo(f"{specification.summary(spec)}\n")
        for title, rows in shown.items():
            show_table(rows, title=title)
        if any("†" in row["quantity"] for row in shown["Expected properties"]):
            click.echo(specification.READING_NOTE)
    note(*spec.notes)
    note("To test it, save it with --format json > spec.json, then: propose --confirm spec.json")


def _down_the_page(row: Record, study: Study) -> list[dict[str, str]]:
    about = dict.fromkeys(ELEMENTS, "wt.%") | study.units
    about |= {name: study.statement(name, row) for name in study.constraints}
    return [{"name": n, "value": cell(value), "": about.get(n, "")} for n, value in row.items()]


def _show_constraints(study: Study, rows: list[Record]) -> None:
    shared = wording.shared(rows)
    show_table(
        [{"constraint": n, "holds when": study.statement(n, shared)} for n in study.constraints]
    )


def _note_caveats(rows: list[Record]) -> None:
    for column, caveat in _CAVEATS.items():
        names = (name for row in rows if row.get(column) for name in row[column].split(", "))
        if listed := ", ".join(dict.fromkeys(names)):
            note(caveat.format(listed))


def _joined(row: Record, study: Study) -> Record:
    """A row of predictions for people, with each interval in the cell of its centre."""
    row = dict(row)
    for name in study.predictable:
        centre = wording.predicted(row[name], name, study)
        ends = wording.interval(row.pop(f"{name}_low"), row.pop(f"{name}_high"), name, study)
        row[name] = f"{centre} ({ends})" if ends and row[name] is not None else centre
        row[name] = "withheld" if wording.is_withheld(row, name) else row[name]
    for caveat in ("uncalibrated", "withheld", "unused"):
        row.pop(caveat, None)
    if unknown := row.pop("unknown", None):
        row["p_accept"] = f"unknown ({cell(row['p_accept'])} without {unknown})"
    return row
