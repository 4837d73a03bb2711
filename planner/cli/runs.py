"""What ``analyze`` and ``ingest`` share for dilatometer runs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from lab_data import dilatometry
from planner._util.formatting import cell
from planner.cli.output import note

plots_option = click.option(
    "--plot",
    type=click.Path(file_okay=False, path_type=Path),
    is_flag=False,
    flag_value=".",
    metavar="[DIR]",
    help="Draw each run with its tangents and readings, as DIR/FILE.png. Default DIR: here.",
)
_OPTIONS = [
    click.option(
        "--method",
        type=click.Choice(["tangent", "offset"]),
        default="tangent",
        show_default=True,
        help="How starts and finishes are read. The offset is a strain of 1e-4.",
    ),
    click.option(
        "--columns",
        metavar="LIST",
        help="The columns of curves without a known header, in order: "
        "_,time:s,strain:%,temperature:C (_ skips one; length:um is a change in length).",
    ),
    plots_option,
]


def run_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def save_plots(analyses: Sequence[dilatometry.Analysis], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for place, analysis in enumerate(analyses):
        namesakes = sum(earlier.file == analysis.file for earlier in analyses[:place])
        path = folder / f"{analysis.file}{f'-{namesakes + 1}' if namesakes else ''}.png"
        dilatometry.plot(analysis).savefig(path, dpi=110)
        note(cell(f"Drew {path}"))
