"""A table's lines of data, as against its summaries, remarks and hidden rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from lab_data.errors import listed
from lab_data.sheets import cells
from lab_data.sheets.headings import Heading
from lab_data.sheets.report import Report
from lab_data.sheets.summaries import Summaries
from lab_data.workbooks import Cell

_T = TypeVar("_T")


@dataclass
class Table:
    """A header and the lines below it, by their number. Every line is as wide as the header."""

    name: str
    headings: list[Heading]
    delimiter: str
    is_transposed: bool
    lines: dict[int, list[Cell]] = field(default_factory=dict)
    is_form: bool = False

    def has(self, role: str) -> bool:
        return any(heading.role == role for heading in self.headings)

    def names(self) -> list[str]:
        """The layout's names of the numeric columns."""
        return [heading.column.name for heading in self.headings if heading.column]

    def filled(self, index: int) -> list[Cell]:
        """The cells of one column that are not empty."""
        return [line[index] for line in self.lines.values() if line[index] != ""]

    def place(self, number: int) -> str:
        """Where in the file a line is."""
        return f"{'column' if self.is_transposed else 'row'} {number}"

    def where(self, *numbers: int) -> str:
        """The file and these lines, to begin a message."""
        return "The entry" if self.is_form else f"{self.name}, {listed(map(self.place, numbers))}"


def take_lines(
    table: Table,
    lines: dict[int, list[Cell]],
    header: list[list[Cell]],
    hidden: set[int],
    report: Report,
) -> list[str]:
    """Keep the lines that hold data, and return the remarks among the others."""
    width, roles = len(table.headings), [heading.role for heading in table.headings]
    melt = roles.index("melt") if "melt" in roles else None
    summaries = Summaries(table.headings)
    passed: dict[int, str] = {}
    remarks: list[str] = []
    handed_on: Cell = ""
    for number, row in lines.items():
        if row in header or not is_filled(row):
            continue
        line = row if len(row) == width else padded(row, width)
        summary = summaries.label(line, follows_one=number - 1 in passed)
        if summary or number in hidden:
            passed[number] = f"'{summary[:40]}'" if summary else "hidden"
            if melt is not None and cells.text_of(line[melt]) not in ("", summary):
                handed_on = line[melt]
        elif _is_remark(row):
            remarks.append(joined(row))
            passed[number] = f"'{remarks[-1][:40]}'"
        elif is_filled(row[width:]):
            report.problems.append(
                f"{table.name}, {table.place(number)} has more cells than the header has columns. "
                f"Look for a stray '{table.delimiter}', such as a decimal comma without quotes."
            )
        elif statistic := summaries.statistic(line):
            passed[number] = f"no name, and the {statistic} of those above"
        else:
            if handed_on and melt is not None and line[melt] == "":
                line[melt] = handed_on
            table.lines[number], handed_on = line, ""
    if passed:
        places = listed((f"{table.place(n)} ({why})" for n, why in passed.items()), 20)
        report.notes.append(f"{table.name}: passed over, and not stored: {places}.")
    return remarks


def _is_remark(row: list[Cell]) -> bool:
    """A comment line, or words alone at the left, such as 'Exported on 3 May'."""
    first = cells.text_of(row[0])
    return first.startswith("# ") or (first.count(" ") >= 2 and not is_filled(row[1:]))


def joined(row: Sequence[Cell]) -> str:
    return " ".join(filter(None, map(cells.text_of, row)))


def is_filled(row: Sequence[Cell]) -> bool:
    return any(map(cells.text_of, row))


def padded(row: Sequence[_T], width: int) -> list[_T | str]:
    blanks: list[_T | str] = [""] * (width - len(row))
    return [*row[:width], *blanks]
