"""Finds the block of numbers in a text file or workbook, and the heading above it."""

import csv
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from lab_data.dilatometry.curve import Array
from lab_data.errors import Refusal
from lab_data.records import File
from lab_data.tables import decode, read_grids
from lab_data.workbooks import Cell, is_workbook

MAX_ROWS = 2_000_000
MAX_HEADING_ROWS = 300
MAX_LINE_LENGTH = 4_000

SPACES = " "
# The comma comes last, since it may be the decimal mark between any of the others.
_DELIMITERS = (";", "\t", "|", SPACES, ",")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d+)?|[.,]\d+)([eE][+-]?\d+)?")
_MISSING = {"", "-", "--", "na", "n/a", "#n/a", "nan", "null"}
_ROWS_THAT_MAKE_A_BLOCK = 5


@dataclass(frozen=True)
class Table:
    """A heading, and numbers that are parsed only for the columns asked for."""

    name: str
    heading: list[list[str]]
    """The rows above the numbers. With columns set apart by spaces, each is one cell."""
    first_rows: list[list[Cell]]
    body: str | list[list[Cell]] = field(repr=False)
    delimiter: str = ""

    @property
    def width(self) -> int:
        return max(place + 1 for row in self.first_rows for place, c in enumerate(row) if c != "")

    @property
    def starts_with_row_numbers(self) -> bool:
        cells = [_number(row[0]) for row in self.first_rows]
        return bool(np.all(np.diff(np.array(cells, dtype=float)) == 1))

    def numbers(self, columns: Sequence[int]) -> Array:
        """Shape (rows, columns). An empty cell is NaN."""
        if not isinstance(self.body, str):
            return self._cell_by_cell(self.body, columns)
        if max(map(self.body.count, "\n\r")) > MAX_ROWS:
            raise Refusal(f"{self.name} is over the limit of {MAX_ROWS:,} rows. Export fewer.")
        self._check_ending(self.body)
        text = self.body if self.delimiter == "," else self.body.replace(",", ".")
        lines = text.splitlines()
        if max(map(len, lines)) > MAX_LINE_LENGTH:
            raise Refusal(
                f"{self.name} has a row over the limit of {MAX_LINE_LENGTH:,} characters. "
                "Export fewer columns."
            )
        delimiter = None if self.delimiter == SPACES else self.delimiter
        # Between spaces an empty cell shifts its neighbours, so the last column must be there.
        wanted = [*columns, self.width - 1] if delimiter is None else columns
        with suppress(ValueError):
            return np.loadtxt(lines, delimiter=delimiter, usecols=wanted, comments=None, ndmin=2)[
                :, : len(columns)
            ]
        del lines, text
        rows = (_split(line, self.delimiter) for line in self.body.splitlines())
        return self._cell_by_cell(rows, columns)

    def _check_ending(self, text: str) -> None:
        *before, last = re.split(r"\r\n?|\n", text[-4 * MAX_LINE_LENGTH :])[-20:]
        lengths = {len(line) for line in before}
        cells = _split(last, self.delimiter)
        footer = bool(cells) and cells[0] != "" and _number(cells[0]) is None
        short = len(cells) < self.width or (len(lengths) == 1 and len(last) < lengths.pop())
        if last and short and not footer:
            raise Refusal(
                f"{self.name} is truncated: it ends in the middle of a row. "
                "Copy or export it again, once the run has ended."
            )

    def _cell_by_cell(self, rows: Iterable[Sequence[Cell]], columns: Sequence[int]) -> Array:
        """The slow way, which allows gaps and a footer, and names the row at fault."""
        numbers: list[float] = []
        fault = None
        for place, row in enumerate(rows, len(self.heading) + 1):
            cells = [row[column] if column < len(row) else "" for column in columns]
            values = [_number(cell) for cell in cells]
            if all(value is None for value in values):
                if fault is None and any(str(cell).casefold() not in _MISSING for cell in cells):
                    fault = self._fault(place, row)
                continue
            words = [cell for cell, value in zip(cells, values, strict=True) if value is None]
            shifted = self.delimiter == SPACES and len(row) != self.width
            if fault or shifted or any(str(word).casefold() not in _MISSING for word in words):
                raise fault or self._fault(place, row)
            numbers += [np.nan if value is None else value for value in values]
        return np.array(numbers).reshape(-1, len(columns))

    def _fault(self, place: int, row: Sequence[Cell]) -> Refusal:
        return Refusal(
            f"{self.name}, row {place}: {' '.join(map(str, row))[:80]!r} is not a row of "
            f"{self.width} plain numbers, without units or thousands separators. "
            "Mend or delete that row, or export the run again."
        )


@lru_cache(maxsize=1)
def find_table(file: File) -> Table | None:
    """The file's block of numbers, if it has one. Cached, since every reader asks."""
    if is_workbook(file):
        for grid in sorted(read_grids(file), key=lambda grid: -len(grid.rows)):
            if block := _find_block(grid.rows[:MAX_HEADING_ROWS]):
                start, first_rows = block
                heading = [[str(cell) for cell in row] for row in grid.rows[:start]]
                return Table(file.name, heading, first_rows, grid.rows[start:])
        return None
    text = decode(file.content, file.name)
    lines = text[: MAX_HEADING_ROWS * 1000].splitlines(keepends=True)[:MAX_HEADING_ROWS]
    for delimiter in (each for each in _DELIMITERS if any(each in line for line in lines)):
        rows = [_split(line, delimiter) for line in lines]
        if block := _find_block(rows):
            start, first_rows = block
            heading = [
                [line[:MAX_LINE_LENGTH].rstrip()] if delimiter == SPACES else list(map(str, row))
                for line, row in zip(lines[:start], rows, strict=False)
            ]
            body = text[sum(map(len, lines[:start])) :]
            return Table(file.name, heading, first_rows, body, delimiter)
    return None


def _find_block(rows: Sequence[list[Cell]]) -> tuple[int, list[list[Cell]]] | None:
    """Where the numbers start, and their first rows."""
    block: list[int] = []
    for place, row in enumerate(rows):
        filled = [cell for cell in row if cell != ""]
        numbers = sum(_number(cell) is not None for cell in filled)
        if numbers >= max(2, len(filled) / 2):
            block.append(place)
        elif len(filled) > numbers:
            block = []
        if len(block) == _ROWS_THAT_MAKE_A_BLOCK:
            return block[0], [rows[place] for place in block]
    return None


def _split(line: str, delimiter: str) -> list[Cell]:
    line = line[:MAX_LINE_LENGTH]
    if delimiter == SPACES:
        return list(line.split())
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _number(cell: Cell) -> float | None:
    if not isinstance(cell, str):
        return cell
    cell = cell.strip().replace("\N{MINUS SIGN}", "-")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None
