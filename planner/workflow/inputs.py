"""The forms in which a caller may give a sheet. Each becomes a file, and is read like any other."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from lab_data.errors import Refusal
from lab_data.records import File, Sheet
from lab_data.tables import expand_folders, read_file, write_csv
from planner.problem.study import Study

if TYPE_CHECKING:
    from pandas import DataFrame

Location = str | PathLike[str]
Source: TypeAlias = "Location | File | DataFrame"
Alloys: TypeAlias = "Source | Mapping[str, Any] | Sequence[Mapping[str, Any]]"
"""A sheet, or one or several rows such as ``{"C": 0.4, ..., "T_iso": 350}``."""


def as_file(source: Alloys) -> File:
    if isinstance(source, File):
        return source
    if isinstance(source, str | PathLike):
        return read_file(Path(source))
    # Whoever has a DataFrame has imported pandas; nobody else is to pay for it.
    if pandas := sys.modules.get("pandas"):
        source = source.to_frame().T if isinstance(source, pandas.Series) else source
        if isinstance(source, pandas.DataFrame):
            from lab_data.sheets import file_of_frame

            return file_of_frame(source)
    rows = [source] if isinstance(source, Mapping) else source
    if not any(rows):
        raise Refusal("There are no alloys. Give at least one, with its elements.")
    return File(
        "the input", write_csv(rows, ["melt"]).encode(), is_form=isinstance(source, Mapping)
    )


def as_files(sources: Sequence[Alloys]) -> list[File]:
    """A folder stands for all the files in it."""
    paths = expand_folders(Path(each) for each in sources if isinstance(each, str | PathLike))
    files = [as_file(each) for each in sources if not isinstance(each, str | PathLike)]
    files += map(read_file, paths)
    if not files:
        raise Refusal("There are no files to ingest. Name a sheet, a run or a folder of them.")
    return files


def read_alloys(study: Study, alloys: Alloys) -> Sheet:
    from lab_data import sheets  # Not at the top: `status` reads no sheet.

    sheet = sheets.read_alloys(as_file(alloys), study.layout)
    if outside := study.space.exceeded(row.composition for row in sheet.rows):
        caution = (
            f"Outside the campaign's range in {', '.join(outside)}: the models extrapolate "
            "there, and their intervals may not hold."
        )
        return replace(sheet, notes=(*sheet.notes, caution))
    return sheet
