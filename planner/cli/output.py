"""Results go to standard output, notes to standard error."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import click
from rich import box, cells, console, table, text

from lab_data.tables import write_csv
from planner._util.formatting import cell, percent, plain

LABELS = ("melt", "specimen")

_ENDLESS = 1_000_000  # Columns of a file or a pipe.
_WRAP = 40  # Longer text may be wrapped.
_MANY_ROWS = 200  # More are only padded, since rich would take seconds over each thousand.
_RULED = "    \n    \n -  \n" + "    \n" * 5  # A rich box with only a rule under each heading.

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


def _draw(rows: Sequence[Mapping[str, Any]], title: str, aside: bool) -> None:
    """Leaves out empty columns.

    On a terminal, long text wraps and a table too wide continues below with its first column.
    """
    screen = console.Console(stderr=aside, highlight=False)
    if not screen.is_terminal:
        screen.width = _ENDLESS
    is_long = len(rows) > _MANY_ROWS
    wraps = screen.is_terminal and not is_long
    columns = dict.fromkeys(name for row in rows for name in row)
    texts = {name: [cell(row.get(name)) for row in rows] for name in columns}
    names = [name for name in columns if any(texts[name])]
    widths = {name: max(map(cells.cell_len, [cell(name), *texts[name]])) for name in names}
    needed = {name: min(width, _WRAP) if wraps else width for name, width in widths.items()}
    blocks = [names[:1]]
    for name in names[1:]:
        if len(blocks[-1]) > 1 and sum(needed[n] + 2 for n in (*blocks[-1], name)) > screen.width:
            blocks.append(names[:1])
        blocks[-1].append(name)
    if title:
        click.secho(title, bold=True, err=aside)
    for block in blocks:
        drawn = table.Table(box=box.Box(_RULED), show_edge=False, padding=(0, 1, 0, 0))
        padded = []
        for name in block:
            numeric = any(isinstance(row.get(name), int | float) for row in rows)
            drawn.add_column(
                text.Text(cell(name)),
                justify="right" if numeric else "left",
                no_wrap=widths[name] <= _WRAP,
                overflow="fold",
                width=None if wraps else widths[name],
            )
            if is_long:
                width = widths[name]
                padded.append(
                    [cells.set_cell_size(t.rjust(width * numeric), width) for t in texts[name]]
                )
        for line in () if is_long else zip(*(texts[name] for name in block), strict=True):
            drawn.add_row(*map(text.Text, line))
        with screen.capture() as captured:
            screen.print(drawn)
        lines = [*captured.get().splitlines(), *map("  ".join, zip(*padded, strict=True))]
        click.echo("".join(f"{line.rstrip()}\n" for line in lines), err=aside)
