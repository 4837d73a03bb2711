"""Which of the lines below a table's header hold data."""

import re
from collections.abc import Sequence

from lab_data.errors import listed
from lab_data.sheets import cells
from lab_data.sheets.reading import RawTable
from lab_data.sheets.summaries import Summaries
from lab_data.workbooks import Cell


def take_lines(table: RawTable, rows: dict[int, list[Cell]]) -> list[str]:
    """Gives the table the rows that hold data, and returns the remarks among the others.

    In a table of alloys, a row without results is an alloy whatever its name.
    """
    width, melts, results = len(table.headings), table.having("melt"), table.having("quantity")
    summaries = Summaries(table.headings)
    passed: dict[int, str] = {}
    remarks, is_cut_off = [], False
    for number, row in ((n, row) for n, row in rows.items() if is_filled(row)):
        line = row[:width] + [""] * (width - len(row))
        names_melt = any(cells.text_of(line[n]) for n in melts)
        is_remark, has_results = _is_remark(row), any(line[n] != "" for n in results)
        is_judged = not is_remark and (table.reading.of_results or has_results)
        label, signs = summaries.judge(line) if is_judged else ("", 0)
        if is_remark or signs == 2:
            remarks += [joined(row)] * is_remark
            passed[number], is_cut_off = label or joined(row), is_cut_off or names_melt
        elif signs:
            table.refuse(
                f"{table.where(number)} may be a summary or an aim ('{label[:40]}'), and not a "
                "measurement. Delete the row; or, if it is one, name it otherwise."
            )
        elif is_filled(row[width:]):
            table.refuse(
                f"{table.where(number)} has more cells than the header has columns. "
                f"Look for a stray '{table.grid.delimiter}', such as an unquoted decimal comma."
            )
        else:
            if is_cut_off and not names_melt:
                table.refuse(
                    f"{table.where(number)} names no melt, and follows a row that is passed "
                    "over. Write the melt's name."
                )
            table.lines[number], is_cut_off = line, False
    if passed:
        places = (f"{table.place(n)} ('{text[:40]}')" for n, text in passed.items())
        table.note(f"passed over, and not stored: {listed(places, 20)}.")
    return remarks


def count_merged_results_once(table: RawTable, first_column: int) -> None:
    """Empties the copies of a result that is merged over rows of one treatment."""
    copies = {(row + 1, column - first_column) for row, column in table.grid.merged}
    inputs, results = table.having("process"), table.having("quantity")
    for number, line in table.lines.items() if copies else ():
        above = table.lines.get(number - 1)
        if above and all(line[n] == above[n] for n in inputs):
            for column in (n for n in results if (number, n) in copies):
                line[column] = ""


def _is_remark(row: list[Cell]) -> bool:
    """Whether it is a comment ('# furnace 2') or only words at the left ('Exported on 3 May')."""
    first = cells.text_of(row[0])
    return bool(re.match(r"# \D", first)) or (first.count(" ") >= 2 and not is_filled(row[1:]))


def joined(row: Sequence[Cell]) -> str:
    return " ".join(filter(None, map(cells.text_of, row)))


def is_filled(row: Sequence[Cell]) -> bool:
    return any(map(cells.text_of, row))
