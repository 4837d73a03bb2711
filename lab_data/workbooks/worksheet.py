"""A worksheet's cells as a person sees them. Rows and columns count from 0.

What calamine does not tell (formats, hidden rows, formulas) is added by `appearance`. A number
that is shown with a sign or a unit becomes that text, such as ``<50`` or ``12 %``.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

from lab_data.units import decimal_text

STRUCK_OUT, NOT_COMPUTED = "#STRUCK OUT", "#NOT COMPUTED"
"""Each stands in place of a cell, as a spreadsheet's own errors do."""

_LITERAL = r'"[^"]*"|\\.'


@dataclass
class Worksheet:
    name: str
    hidden: bool
    rows: list[list[str | float]] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: list[int] = field(default_factory=list)
    merged: list[tuple[int, int, int, int]] = field(default_factory=list)

    def show(self, row: int, column: int, code: str) -> None:
        """Apply a number format or `STRUCK_OUT`, as far as it changes what the cell means."""
        if row >= len(self.rows) or column >= len(self.rows[row]):
            return
        cell = self.rows[row][column]
        symbols, before, after = _parts_of_format(code)
        if code == STRUCK_OUT:
            cell = cell if cell == "" else code
        elif isinstance(cell, str):
            if re.fullmatch(r"\[?h+]?:mm?", symbols):
                cell = re.sub(r"^(\d+:\d\d):00$", r"\1", cell)
        elif "%" in symbols:
            cell = f"{before}{decimal_text(cell * 100)} %"
        elif before or after:
            cell = f"{before}{decimal_text(cell)} {after}".strip()
        self.rows[row][column] = cell

    def put(self, row: int, column: int, text: str) -> None:
        self.rows += [[] for _ in range(row + 1 - len(self.rows))]
        self.rows[row] += [""] * (column + 1 - len(self.rows[row]))
        self.rows[row][column] = text

    def fill_merged_cells(self) -> None:
        for top, left, bottom, _ in self.merged:
            for row in range(top + 1, min(bottom + 1, len(self.rows))):
                with suppress(IndexError):
                    self.rows[row][left] = self.rows[top][left]


@cache
def changes_meaning(code: str) -> bool:
    symbols, before, after = _parts_of_format(code)
    return code == STRUCK_OUT or bool(before or after or re.search("%|h", symbols))


@cache
def _parts_of_format(code: str) -> tuple[str, str, str]:
    """The symbols of a number format, and the text that it puts before and after the digits."""
    first = re.sub(r"\[(?!h+])[^]]*]|[_*].", "", code).split(";")[0]
    ends = re.match(rf"((?:{_LITERAL}|[<>])*).*?((?:{_LITERAL}| )*)$", first, re.DOTALL)
    before, after = (re.sub(r'["\\]', "", end).strip() for end in (ends.groups() if ends else "  "))
    return re.sub(_LITERAL, "", first).lower(), before, after
