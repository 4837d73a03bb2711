"""``planner analyze``: dilatometer files to readings, without a campaign."""

from dataclasses import replace
from pathlib import Path

import click

from lab_data import dilatometry
from lab_data.dilatometry.channels import COLUMNS_HINT
from lab_data.dilatometry.findings import READINGS
from lab_data.errors import Refusal
from lab_data.tables import expand_folders, read_file
from planner._util.formatting import cell
from planner.cli.options import PATH, plots_option
from planner.cli.output import format_option, note, save_plots, show_json, show_table
from planner.problem import registry


@click.command()
@click.argument("files", nargs=-1, required=True, type=PATH)
@click.option(
    "--method",
    type=click.Choice(dilatometry.METHODS),
    default="tangent",
    help="How starts and finishes are read. The offset is a strain of 1e-4. Default: tangent.",
)
@click.option("--columns", metavar="LIST", help=COLUMNS_HINT)
@click.option(
    "--length",
    "specimen_mm",
    type=click.FloatRange(0.1, 1000),
    metavar="MM",
    help="The specimen's length, for files that give change in length. "
    "Default: the file's, or what fits the contraction of its austenite.",
)
@plots_option
@format_option
def analyze(
    files: tuple[Path, ...],
    method: dilatometry.Method,
    columns: str | None,
    specimen_mm: float | None,
    plot: Path | None,
    fmt: str,
) -> None:
    """Read dilatometer files, or folders of them. Needs no campaign."""
    # Our own plugins bring no reader, and loading them would take longer than the analysis.
    readers = registry.discover(ours=False).readers
    summaries, to_draw, notes = [], [], []
    for path in expand_folders(files):
        if path not in files and not _holds_a_curve(path, readers):
            notes.append(f"{path}: skipped, since it is no readable dilatometer file.")
            continue
        curve = dilatometry.read_curve(read_file(path), columns, readers)
        curve = replace(curve, specimen_mm=specimen_mm or curve.specimen_mm)
        analysis = dilatometry.analyze(curve, method)
        summaries.append(analysis.summary())
        to_draw += [analysis] if plot else []
        notes += [f"{curve.name}: {text}" for text in analysis.notes]
    if not summaries:
        raise Refusal("None of these is a dilatometer file. Name one to learn why.")
    note(*map(cell, notes))
    if plot:
        save_plots(to_draw, plot)
    if fmt == "json":
        show_json(summaries)
    else:
        show_table([{n: each[n] for n in ("file", "kind", *READINGS)} for each in summaries], fmt)


def _holds_a_curve(path: Path, readers: list[dilatometry.Reader]) -> bool:
    try:
        return dilatometry.is_curve(read_file(path), readers)
    except Refusal:
        return False
