"""A worksheet's cells as a person sees them. Rows and columns count from 0."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from itertools import product
from typing import Any

from lab_data.units import decimal_text, find_unit
from lab_data.workbooks import DISGUISED, Cell, Grid

_SHOWN_NUMBER = re.compile(r"(\D*?)(-?[.,]?\d(?:[\d.,'\s]*\d)?)(E[+-]?\d+)?(\D*[A-Za-z]\d*|\D*)")


class Worksheet(Grid):
    """A grid that starts with calamine's values, to which `appearance` applies the formatting."""

    def value(self, row: int, column: int) -> Any:
        has_it = row < len(self.rows) and column < len(self.rows[row])
        return self.rows[row][column] if has_it else ""

    def put(self, row: int, column: int, value: Cell) -> None:
        self.rows[row][column] = value

    def show(self, row: int, column: int, shown: str) -> None:
        """Give a number or a time the meaning of the text that is shown for it."""
        value, shown = self.value(row, column), shown.strip().replace("\N{MINUS SIGN}", "-")
        if type(value) in (int, float):
            self.put(row, column, _as_shown(float(value), shown))
        elif isinstance(value, time | timedelta) and f"{shown}:00" in (
            plain(value),
            f"0{plain(value)}",
        ):
            self.put(row, column, shown)  # Whoever typed 20:30 may have meant minutes and seconds.

    def merge(self, areas: list[tuple[int, int, int, int]]) -> None:
        """A merged cell stands in each of its rows, and a merged unit in each of its columns.

        An area is top, left, bottom and right. A row that has no cell of its own stays empty.
        """
        filled = [any(cell != "" for cell in row) for row in self.rows]
        for top, left, bottom, right in areas:
            value = self.value(top, left)
            is_unit = isinstance(value, str) and len(value) > 1 and find_unit(value.strip("[]()"))
            rows = (row for row in range(top, min(bottom + 1, len(filled))) if filled[row])
            for row, column in product(rows, range(left, (right if is_unit else left) + 1)):
                self.put(row, column, value)
                self.merged += [(row, column)] * (row > top)


def _as_shown(value: float, shown: str) -> Cell:
    """The shown text with the digits that rounding hides: 0.12345 shown as 12% is ``12.345%``."""
    parts = _SHOWN_NUMBER.fullmatch(shown)
    if not parts or re.search("[<>≤≥]", shown):
        return shown if shown or not value else DISGUISED
    before, digits, exponent, after = parts.groups("")
    fitting = {}
    # The format 0% multiplies by 100, and 0"%" does not. Either mark may be the decimal one.
    for number, mark in product((value, value * 100) if "%" in after else (value,), ".,"):
        text = re.sub(rf"[^\d{mark}-](?=\d{{3}}(?!\d))", "", digits).replace(mark, ".")
        last_place = float(f"1{exponent}") / 10 ** len(text.partition(".")[2])
        with suppress(ValueError):
            if abs(float(text + exponent) - number) <= 0.501 * last_place:
                # Added zeros matter in a name: specimen 1.10 is not specimen 1.1.
                fitting[number] = text if float(text) == number else f"{number:.15g}"
    if len(fitting) != 1:
        return DISGUISED
    text = before + decimal_text(*fitting.values()) + after
    return value if text == decimal_text(value) else text


def plain(value: object) -> Cell:
    """A number as a float. A date, time, truth value or error such as #DIV/0! as its text."""
    if isinstance(value, float | str):
        return value
    if isinstance(value, int) and not isinstance(value, bool):
        return float(value)
    if isinstance(value, time):
        value = datetime.combine(date.min, value) - datetime.min
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    return str(getattr(value, "value", value))
