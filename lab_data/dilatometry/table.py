"""Finds the block of numbers in a text file or workbook, and the heading above it."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from io import StringIO

import numpy as np
import pandas as pd

from lab_data.dilatometry.curve import Array
from lab_data.errors import Refusal
from lab_data.records import File
from lab_data.tables import decode, read_grids
from lab_data.workbooks import is_workbook

MAX_ROWS, MAX_HEADING_ROWS, MAX_LINE_LENGTH = 2_000_000, 300, 4_000
SPACES = " "
# The comma comes last, since it may be the decimal mark between any of the others.
_DELIMITERS = ";\t| ,"
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d+)?|[.,]\d+)([eE][+-]?\d+)?")
_MISSING = ["", "-", "--", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null"]


@dataclass(frozen=True)
class RunTable:
    """A heading, and numbers that are parsed only for the columns asked for."""

    name: str
    heading: list[list[str]]
    """The rows above the numbers. With columns set apart by spaces, each is one cell."""
    first_rows: list[list[str]]
    body: str = field(repr=False)
    delimiter: str

    @property
    def width(self) -> int:
        return max(place + 1 for row in self.first_rows for place, c in enumerate(row) if c != "")

    def numbers(self, columns: Sequence[int]) -> Array:
        """Shape (rows, columns). An empty cell is NaN, and text may follow the last numbers."""
        cells = self._cells()
        values = cells[columns].apply(lambda c: c if c.dtype.kind in "if" else c.map(_number))
        numbers = values.to_numpy(dtype=float)
        lacking = np.isnan(numbers)
        faulty = (lacking & cells[columns].notna().to_numpy()).any(axis=1)
        if self.delimiter == SPACES:
            # Between spaces an empty cell shifts its neighbours, so the last one must be there.
            faulty |= cells[self.width - 1].isna().to_numpy() & ~lacking.all(axis=1)
        filled = np.flatnonzero(~lacking.all(axis=1))
        for row in np.flatnonzero(faulty[: filled.max(initial=-1) + 1])[:1]:
            text = " ".join(f"{c:g}" if isinstance(c, float) else str(c) for c in cells.iloc[row])
            raise Refusal(
                f"{self.name}, row {len(self.heading) + row + 1}: {text[:80]!r} is not a row of "
                f"{self.width} plain numbers, without units or thousands separators. "
                "Mend or delete that row, or export the run again."
            )
        return numbers[filled]

    def _cells(self) -> pd.DataFrame:
        """The body, parsed, unless it is too large or cut off."""
        text = self.body
        if max(map(text.count, "\n\r")) > MAX_ROWS:
            raise Refusal(f"{self.name} is over the limit of {MAX_ROWS:,} rows. Export fewer.")
        lines = text.splitlines()
        if max(map(len, lines)) > MAX_LINE_LENGTH:
            raise Refusal(
                f"{self.name} has a row over the limit of {MAX_LINE_LENGTH:,} characters. "
                "Export fewer columns."
            )
        cells, lengths = _split(lines[-1], self.delimiter), set(map(len, lines[-20:-1]))
        footer = bool(cells) and cells[0] != "" and _number(cells[0]) is None
        short = len(cells) < self.width or (len(lengths) == 1 and len(lines[-1]) < lengths.pop())
        if short and not footer and not text.endswith(("\n", "\r")):
            raise Refusal(
                f"{self.name} is truncated: it ends in the middle of a row. "
                "Copy or export it again, once the run has ended."
            )
        try:
            return pd.read_csv(
                StringIO(text if self.delimiter == "," else text.replace(",", ".")),
                sep=r"\s+" if self.delimiter == SPACES else self.delimiter,
                names=range(self.width),
                usecols=range(self.width),
                index_col=False,
                na_values=_MISSING,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
            )
        except ValueError as error:
            raise Refusal(f"{self.name} is damaged ({error}). Export the run again.") from error


@lru_cache(maxsize=1)
def find_table(file: File) -> RunTable | None:
    """The file's block of numbers, if it has one. Cached, since `is_curve` asks first."""
    if not is_workbook(file):
        return _find_in_text(file.name, decode(file.content, file.name), _DELIMITERS)
    for grid in sorted(read_grids(file), key=lambda grid: -len(grid.rows)):
        rows = ("\t".join(re.sub(r'[\s"]', " ", str(cell)) for cell in row) for row in grid.rows)
        if table := _find_in_text(file.name, "\n".join([*rows, ""]), "\t"):
            return table
    return None


def _find_in_text(name: str, text: str, delimiters: str) -> RunTable | None:
    """The block starts with five rows that are mostly numbers, with no text in between."""
    lines = text[: MAX_HEADING_ROWS * 1000].splitlines(keepends=True)[:MAX_HEADING_ROWS]
    for delimiter in (each for each in delimiters if any(each in line for line in lines)):
        rows = [_split(line, delimiter) for line in lines]
        block: list[int] = []
        for place, row in enumerate(rows):
            filled, numbers = sum(map(bool, row)), sum(_number(c) is not None for c in row)
            if numbers >= max(2, filled / 2):
                block.append(place)
            elif filled > numbers:
                block = []
            if len(block) == 5:
                whole = [[line[:MAX_LINE_LENGTH].rstrip()] for line in lines]
                heading = (whole if delimiter == SPACES else rows)[: block[0]]
                body = text[sum(map(len, lines[: block[0]])) :]
                return RunTable(name, heading, [rows[each] for each in block], body, delimiter)
    return None


def _split(line: str, delimiter: str) -> list[str]:
    line = line[:MAX_LINE_LENGTH]
    if delimiter == SPACES:
        return line.split()
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _number(cell: str | float) -> float | None:
    if not isinstance(cell, str):
        return cell
    cell = cell.strip().replace("\N{MINUS SIGN}", "-")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None
