"""The command ``planner window``."""

from pathlib import Path
from typing import Any

import click

from planner import (
    ELEMENTS,
    Campaign,
    Layout,
    Refusal,
    Rows,
    format_option,
    hookimpl,
    note,
    read_alloys,
    read_file,
    show_table,
)
from planner_calphad.windows import austenite_windows

_COLUMNS = ("T_low_C", "T_high_C", "low_limit", "high_limit")


@click.command()
@click.argument("contents", nargs=-1, metavar="[ELEMENT=WT%]...")
@click.option("--database", required=True, type=Path, metavar="FILE", help="A TDB database.")
@click.option("--alloys", type=Path, metavar="FILE", help="A table with one alloy in each row.")
@click.option(
    "--sample",
    type=click.IntRange(1, 100_000),
    help="Draw this many alloys from the campaign's space, to train `planner fit-window` on.",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="The seed of --sample.")
@click.option("--rival", "rivals", multiple=True, metavar="PHASE", help="Also consider this phase.")
@click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler, in place of this machine.")
@format_option
@click.pass_obj
def window(
    folder: Path,
    contents: tuple[str, ...],
    database: Path,
    alloys: Path | None,
    sample: int | None,
    seed: int,
    rivals: tuple[str, ...],
    cluster: str | None,
    fmt: str,
) -> None:
    """Compute from a database where austenite is the only phase.

    \b
    planner window --database steel.tdb C=0.4 Si=1.5 Mn=0.9
    planner window --database steel.tdb --sample 20000 --format csv > windows.csv
    """
    if sum(map(bool, (contents, alloys, sample))) != 1:
        raise click.UsageError("Give one of these: contents such as C=0.4, --alloys, or --sample.")
    if sample:
        space = Campaign(folder).study.space
        drawn = space.sample(sample, seed).matrix(space.elements).round(4).tolist()
        records = [dict(zip(space.elements, row, strict=True)) for row in drawn]
    else:
        records = _read(alloys) if alloys else [_typed(contents)]
    rows = Rows.from_records([{n: r[n] for n in r if n in ELEMENTS} for r in records])
    windows = austenite_windows(database, rows, rivals, cluster, note)
    for record, found in zip(records, windows, strict=True):
        record |= zip(_COLUMNS, found or [None] * 4, strict=True)
    show_table(records, fmt)
    if shut := windows.count(None):
        note(f"No window in {shut} of {len(windows)}: austenite is never the only phase.")


def _typed(contents: tuple[str, ...]) -> dict[str, Any]:
    alloy = {}
    for text in contents:
        name, _, number = text.partition("=")
        symbol = name.strip().capitalize()
        if symbol not in ELEMENTS or symbol in alloy:
            raise Refusal(f"'{text}': name each element once, as in C=0.4. For a file: --alloys.")
        try:
            alloy[symbol] = float(number.replace(",", "."))
        except ValueError:
            raise Refusal(f"'{text}': write the content in wt.%, as in {symbol}=0.4.") from None
    return alloy


def _read(path: Path) -> list[dict[str, Any]]:
    """Each row's contents in wt.%, after its melt's name if the table has such names."""
    file = read_file(path)
    sheet = read_alloys(file, Layout(("C",), (), ()))
    # Once the table's elements are known, the reader names the cells that it takes as 0.
    elements = tuple(dict.fromkeys(name for row in sheet.rows for name in row.composition))
    sheet = read_alloys(file, Layout(elements, (), ()))
    for remark in sheet.notes:
        note(remark)
    named = any(row.melt for row in sheet.rows)
    return [({"melt": row.melt} if named else {}) | row.composition for row in sheet.rows]


@hookimpl
def planner_commands() -> list[click.Command]:
    return [window]
