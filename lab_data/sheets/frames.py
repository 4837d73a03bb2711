"""A pandas DataFrame as a file, so that it is read, checked and kept like any other sheet."""

from datetime import timedelta
from numbers import Real
from typing import TYPE_CHECKING

from lab_data.records import File
from lab_data.tables import csv_lines
from lab_data.units import decimal_text

if TYPE_CHECKING:
    import pandas as pd


def file_of_frame(frame: "pd.DataFrame", name: str = "DataFrame.csv") -> File:
    """The frame as CSV. A named index becomes a column, and each level of columns a header row."""
    named = [level for level in frame.index.names if level and level not in frame.columns]
    if named:
        frame = frame.reset_index(named)
    header = [frame.columns.get_level_values(n).tolist() for n in range(frame.columns.nlevels)]
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    return File(name, csv_lines([*header, *(map(_text, row) for row in rows)]).encode())


def _text(cell: object) -> object:
    if isinstance(cell, timedelta):
        return f"{_text(cell.total_seconds())} s"
    if isinstance(cell, Real) and not isinstance(cell, int):
        return decimal_text(float(cell))
    return cell
