"""Results go to standard output, notes to standard error."""

import json
import shutil
import sys
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click
from rich.cells import cell_len, set_cell_size

from lab_data import dilatometry
from lab_data.tables import write_csv
from planner._util.formatting import cell, percent, plain

LABELS = ("melt", "specimen")
_WRAP = 40  # The least room in which long text is wrapped.

format_option = click.option(
    "--format",
    "fmt",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    show_default=True,
    help="How to print the result.",
)


def note(*texts: str) -> None:
    """Prints each text as a line on standard error."""
    for line in texts:
        click.echo(line, err=True)


def in_percent(shares: Mapping[str, Any]) -> dict[str, str]:
    """The shares with at least each verdict, and the undecided share."""
    names = {"accepted": "low", "likely": "mid", "possible": "high"}
    cells = {verdict: percent(shares[tolerance]) for verdict, tolerance in names.items()}
    return cells | {"undecided": percent(shares["high"] - shares["low"])}


def show_json(data: Any) -> None:
    click.echo(json.dumps(plain(data), indent=2, allow_nan=False))


def show_table(
    rows: Sequence[Mapping[str, Any]],
    fmt: str = "table",
    title: str = "",
    aside: bool = False,
    first: Sequence[str] = (),
) -> None:
    """Prints records in the format that ``format_option`` gave. An aside goes with the notes.

    CSV has the ``first`` columns even without rows, since programs cannot read an empty file.
    """
    if fmt == "json":
        show_json(list(rows))
    elif fmt == "csv":
        click.echo(write_csv(rows, first), nl=False)
    elif rows:
        _draw(rows, title, aside)


def save_plots(analyses: Sequence[dilatometry.Analysis], folder: Path) -> None:
    """Draws each dilatometer run with its readings, under the name of its file."""
    folder.mkdir(parents=True, exist_ok=True)
    for place, analysis in enumerate(analyses):
        namesakes = sum(earlier.file == analysis.file for earlier in analyses[:place])
        path = folder / f"{analysis.file}{f'-{namesakes + 1}' if namesakes else ''}.png"
        dilatometry.plot(analysis).savefig(path, dpi=110)
        note(cell(f"Drew {path}"))


def _draw(rows: Sequence[Mapping[str, Any]], title: str, aside: bool) -> None:
    """Prints rows in aligned columns, leaving out those that are empty.

    On a terminal, long text wraps, and a table too wide continues below with its first column.
    """
    is_terminal = (sys.stderr if aside else sys.stdout).isatty()
    screen = shutil.get_terminal_size().columns if is_terminal else sys.maxsize
    columns, widths = {}, {}
    for name in dict.fromkeys(name for row in rows for name in row):
        if any(texts := [cell(row.get(name)) for row in rows]):
            width = widths[name] = max(map(cell_len, [cell(name), *texts]))
            is_numeric = any(isinstance(row.get(name), int | float) for row in rows)
            texts[:0] = cell(name), "-" * min(width, _WRAP)
            columns[name] = [set_cell_size(text.rjust(width * is_numeric), width) for text in texts]
    blocks = [list(columns)[:1]]
    for name in list(columns)[1:]:
        needed = sum(widths[n] + 2 for n in blocks[-1]) + min(widths[name], _WRAP)
        if blocks[-1][1:] and needed > screen:
            blocks.append(blocks[0][:1])
        blocks[-1].append(name)
    if title:
        click.secho(title, bold=True, err=aside)
    for block in blocks:
        indent = " " * min(sum(widths[name] + 2 for name in block[:-1]), screen - _WRAP)
        lines = ("  ".join(row).rstrip() for row in zip(*(columns[n] for n in block), strict=True))
        wrapper = textwrap.TextWrapper(screen, subsequent_indent=indent)
        fitted = (wrapper.fill(line) if len(line) > screen else line for line in lines)
        click.echo("\n".join(fitted) + "\n", err=aside)
