"""Workbooks (xlsx, xls, ods) to rows of cells.

A few kilobytes of workbook can describe terabytes of cells, and calamine ends its whole process
when memory runs out. So it gets a process of its own, with a cap on memory and time.
"""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from lab_data.errors import Refusal
from lab_data.records import File

Cell = str | float

MAX_SECONDS = 60

STRUCK_OUT, NOT_COMPUTED, DISGUISED = "#STRUCK OUT", "#NOT COMPUTED", "#FORMAT"
"""Each stands in place of a cell that is in doubt, as a spreadsheet's own errors do."""

_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ROOT = Path(__file__).parents[2]
"""The worker starts here, so that it imports this package and nothing from a user's folder."""
_UNCAUGHT = 1
"""Python's exit status after an exception. Any other failure is the memory cap's doing."""


@dataclass
class Grid:
    """A CSV file or one worksheet. ``rows[0]`` is row 1, and rows may differ in length."""

    rows: list[list[Cell]]
    worksheet: str = ""
    delimiter: str = ""
    hidden: bool = False
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: list[int] = field(default_factory=list)
    merged: list[tuple[int, int]] = field(default_factory=list)
    """The row and column of each cell that repeats a merged cell above it. All count from 0."""


def is_workbook(file: File) -> bool:
    """Judged by content, since instruments call their text exports ``.xls`` too."""
    return file.content.startswith(_SIGNATURES)


def read_worksheets(file: File, max_cells: int, as_shown: bool = False) -> list[Grid]:
    """The values of each visible worksheet that is not empty.

    ``as_shown`` gives what a person sees in a spreadsheet program instead (see `Worksheet`), and
    the hidden worksheets too.
    """
    too_large = Refusal(
        f"{file.name} unpacks to more than the limit of {max_cells:,} cells. "
        "Delete stray cells far from the table, or copy the table to a new workbook."
    )
    command = [sys.executable, "-m", f"{__name__}.worker", str(max_cells), str(int(as_shown))]
    # openpyxl imports numpy, each of whose threads reserves memory that counts against the cap.
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    try:
        worker = subprocess.run(
            command,
            input=file.content,
            capture_output=True,
            timeout=MAX_SECONDS,
            cwd=_ROOT,
            env=env,
        )
    except subprocess.TimeoutExpired:
        raise too_large from None
    if worker.returncode not in (0, _UNCAUGHT):
        raise too_large
    answer = json.loads(worker.stdout if worker.returncode == 0 else '{"fault": "no cause given"}')
    if "fault" in answer:
        raise Refusal(
            f"{file.name} cannot be read as a workbook ({answer['fault'][:100]}). "
            "Copy the table to a new .xlsx without a password, or save it as CSV."
        )
    return [Grid(**worksheet) for worksheet in answer["worksheets"]]
