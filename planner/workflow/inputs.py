"""Turns each form in which results or alloys come into a file, which is read like any other."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, cast

from pandas import DataFrame, Series

from lab_data import sheets
from lab_data.archive import tidy_rows
from lab_data.errors import Refusal
from lab_data.records import File, Sheet
from lab_data.tables import expand_folders, read_file, write_csv
from planner._util.tables import Record, Table
from planner.problem.study import Study
from planner.workflow.workspace import Workspace

Location = str | PathLike[str]
Alloys: TypeAlias = Location | File | DataFrame | Mapping[str, Any] | Iterable[Mapping[str, Any]]
"""A sheet, or one or several rows such as ``{"C": 0.4, ..., "T_iso": 350}``."""


def as_file(source: Alloys) -> File:
    if isinstance(source, File):
        return source
    if isinstance(source, str | PathLike):
        return read_file(Path(source))
    if (frame := _frame(source)) is not None:
        return sheets.file_of_frame(frame)
    rows = [source] if isinstance(source, Mapping) else list(source)
    if not all(isinstance(row, Mapping) for row in rows) or not any(rows):
        raise Refusal("There are no alloys. Give each as a dict of its elements and inputs.")
    return sheets.file_of_rows(rows, "the input", is_form=isinstance(source, Mapping))


def _frame(source: object) -> DataFrame | None:
    source = source.to_frame().T if isinstance(source, Series) else source
    return source if isinstance(source, DataFrame) else None


def as_files(sources: Sequence[Alloys]) -> list[File]:
    """A folder stands for all the files in it."""
    paths = expand_folders(Path(each) for each in sources if isinstance(each, str | PathLike))
    files = [as_file(each) for each in sources if not isinstance(each, str | PathLike)]
    files += map(read_file, paths)
    if not files:
        raise Refusal("There are no files to ingest. Name a sheet, a run or a folder of them.")
    return files


def weekly_sheets(study: Study, melts_per_week: int = 3) -> Iterator[File]:
    """The template's published melts, as the sheets that a lab would have handed in each week."""
    rows = tidy_rows(study.published)
    melts = list(dict.fromkeys(row["melt"] for row in rows))
    for week, start in enumerate(range(0, len(melts), melts_per_week), 1):
        cast = melts[start : start + melts_per_week]
        sheet = write_csv([row for row in rows if row["melt"] in cast])
        yield File(f"week-{week}.csv", sheet.encode())


def read_alloys(workspace: Workspace, alloys: Alloys, may_lack_alloy: bool = False) -> Sheet:
    """Reads and checks alloys. The ``notes`` name unknown columns and alloys outside the space.

    A table is read with the headings that the lab has mapped for its results sheets.
    """
    file, study = as_file(alloys), workspace.study
    layout = study.layout
    if not file.is_form:
        with workspace.notebook() as notebook:
            layout = replace(layout, headings=notebook.headings())
    sheet = sheets.read_alloys(file, layout, may_lack_alloy=may_lack_alloy)
    if outside := study.space.exceeded(row.composition for row in sheet.rows if row.composition):
        caution = (
            f"Outside the campaign's range in {', '.join(outside)}: the models extrapolate "
            "there, and their intervals may not hold."
        )
        return replace(sheet, notes=(*sheet.notes, caution))
    return sheet


def one_alloy(workspace: Workspace, alloy: Alloys) -> Sheet:
    """Reads a sheet of exactly one alloy."""
    sheet = read_alloys(workspace, alloy)
    if len(sheet.rows) != 1:
        raise Refusal(
            f"One alloy is taken at a time, and {sheet.file.name} has {len(sheet.rows)}. "
            "Keep one row, or give the alloy as NAME=VALUE pairs."
        )
    return sheet


def alloy_of(workspace: Workspace, melt: str) -> Record | None:
    """A melt as ``predict`` takes it, with the optional inputs that all its specimens share."""
    with workspace.notebook() as notebook:
        contents, space = notebook.contents(), workspace.study.space
    if not (found := contents.melt(melt)):
        return None
    treated = [s.process for s in contents.specimens if s.melt == found.name]
    shared = {
        variable: value
        for variable, value in next(iter(treated), {}).items()
        if variable in space.variables and variable not in space.of_specimen
        if all(process.get(variable) == value for process in treated)
    }
    return {"melt": found.name, **dict.fromkeys(space.elements, 0.0), **found.composition, **shared}


def as_given(answers: Table[Record], sheet: Sheet, alloys: object) -> Table[Record]:
    """The answers for the sheet's rows, lined up with the frame or list that it was read from.

    An empty row gets an empty answer, and ``to_pandas`` gives them a frame's index.
    """
    frame = _frame(alloys)
    by_line = {row.line: answer for row, answer in zip(sheet.rows, answers, strict=True)}
    if len(by_line) < len(answers) or (frame is None and not isinstance(alloys, list | tuple)):
        return answers
    first = 2 if frame is None else frame.columns.nlevels + 1
    count = len(cast(Sized, alloys) if frame is None else frame)
    lines = range(first, first + count)
    table = Table(by_line.get(line) or dict.fromkeys(answers[0]) for line in lines)
    table.labels = None if frame is None else frame.index
    return table
