"""Reads a file as a sheet of results or as a table of alloys."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from lab_data.errors import Refusal, listed
from lab_data.layout import Layout
from lab_data.records import File, Row, Sheet
from lab_data.sheets import cells, columns, melts, worksheets
from lab_data.sheets.finding import MAX_COLUMNS, find_tables
from lab_data.sheets.headings import Heading
from lab_data.sheets.reading import RawTable, SheetReading
from lab_data.sheets.rows import read_rows
from lab_data.sheets.sizes import check_sizes
from lab_data.tables import read_grids
from lab_data.workbooks import is_workbook


def is_sheet(file: File, layout: Layout) -> bool:
    """Whether a file is meant as a results sheet, good or bad, and not as an instrument's curve."""
    try:
        grids = read_grids(file if is_workbook(file) else _start_of(file))
    except Refusal:
        return False  # A plugin may know it as an instrument's binary format.
    reading, varied = SheetReading(file, layout), set(layout.elements) - set(layout.fixed)
    for grid in grids:
        start = replace(grid, rows=[row[:MAX_COLUMNS] for row in grid.rows[:100]])
        for table in find_tables(reading, start, file.name):
            known = [
                h for h in (reading.vocabulary.meant(h.text) for h in table.headings) if h.column
            ]
            elements = {heading.name for heading in known if heading.role == "element"}
            is_complete = varied <= elements and len(known) > (1 if layout.elements else 0)
            if (table.having("melt") and known) or len(elements) >= 3 or is_complete:
                return True
    return False


def _start_of(file: File) -> File:
    """The first lines of a long text, cut between two characters in every encoding."""
    line_ends = re.compile(rb"[\r\n]").finditer(file.content, 20_000, 200_000)
    end = next((found.start() for found in line_ends), len(file.content))
    if file.content[:40].count(b"\0") > 4:
        return File(file.name, file.content[: end - end % 4])
    # A stray NUL must not hide that it is a sheet, or its refusal would name the wrong cause.
    return File(file.name, file.content[:end].replace(b"\0", b""))


def read_sheet(file: File, layout: Layout, melt: str = "") -> Sheet:
    """A results sheet. Each row has all that the sheet says of its melt's composition.

    ``melt`` is for a file that names none, such as a spectrometer's report on one heat.
    """
    reading, parts = SheetReading(file, layout), []
    tables, headless = worksheets.tables_of(reading)
    for table in tables:
        if columns.prediction_columns(table):
            raise Refusal(
                f"{table.name} is an output of `planner predict`: it has a verdict, or _low and "
                "_high columns. Predictions are never stored as measurements. Ingest a sheet "
                "of measured results."
            )
        unknown = columns.check_columns(table)
        rows = list(read_rows(table))
        check_sizes(table, rows)
        if not table.having("melt"):
            is_alone = not any(other.having("melt") for other in tables)
            rows = melts.named(table, rows, cells.read_name(melt), is_alone)
        rows = melts.filled_down(table, rows)
        if layout.advise and rows:
            problems, offers = layout.advise(layout, rows, unknown)
            reading.problems += problems
            reading.advice += offers
        parts.append((table, melts.with_burns_averaged(table, rows)))
    worksheets.check_overlap(reading, parts, headless)
    rows = list(melts.completed([row for _, part in parts for row in part], reading))
    reading.refuse_if_any()
    if not rows:
        problem = f"{file.name} has no rows below its header. Fill it in, and save it."
        raise Refusal("\n".join([problem, *reading.notes, *reading.advice]))
    return Sheet(file, layout, tuple(rows), tuple(dict.fromkeys(reading.notes + reading.advice)))


def read_alloys(
    file: File, layout: Layout, skip_rows: Collection[int] = (), may_lack_alloy: bool = False
) -> Sheet:
    """A table of alloys, row for row. ``melt`` may be empty, and a missing element is 0.

    With ``may_lack_alloy``, a table without any element is a list of treatments.
    """
    reading = SheetReading(file, layout, of_results=False)
    tables, _ = worksheets.tables_of(reading, skip_rows)
    table, *rivals = [table for table in tables if table.having("element")] or tables
    if rivals:
        raise Refusal(
            f"{rivals[0].name} holds a second table of alloys. Join the two, or keep one."
        )
    for other in (each for each in tables if each is not table):
        other.note("another table was passed over.")
    for index in columns.prediction_columns(table):
        table.headings[index] = Heading(table.headings[index].text, "advice")
    columns.check_columns(table)
    rows: list[Row] = []
    first: dict[str, Row] = {}
    for row in read_rows(table):
        if not (row.melt or row.composition) and rows:
            row = replace(row, melt=rows[-1].melt, composition=rows[-1].composition)
        elif row.melt:
            known = first.setdefault(row.melt.casefold(), row).composition
            if row.composition.items() < known.items():
                row = replace(row, composition=known)
        rows.append(row)
    check_sizes(table, rows)
    reading.refuse_if_any()
    if not rows:
        raise Refusal(f"{table.name} has no rows below its header. Add one for each alloy.")
    if table.having("element") or not may_lack_alloy:
        rows = _with_every_element(rows, table, layout)
    headings = tuple(heading.text for heading in table.headings)
    return Sheet(file, layout, tuple(rows), tuple(dict.fromkeys(reading.notes)), headings)


def _with_every_element(rows: list[Row], table: RawTable, layout: Layout) -> list[Row]:
    """The rows, with each missing element at the content that the campaign fixes, or else at 0."""
    varied = [symbol for symbol in layout.elements if symbol not in layout.fixed]
    if empty := [row.line for row in rows if varied and not row.composition]:
        raise Refusal(f"{table.where(*empty)} gives no {', '.join(varied)}. Give each in wt.%.")
    gaps = defaultdict(list)
    for symbol in varied:
        if lacking := [row.line for row in rows if symbol not in row.composition]:
            if symbol in layout.always_present and layout.ranges[symbol][0] > 0:
                raise Refusal(f"{table.where(*lacking)} gives no {symbol}. Give it in wt.%.")
            places = f" in {listed(map(table.place, lacking))}"
            gaps[places if len(lacking) < len(rows) else ""].append(symbol)
    for places, symbols in gaps.items():
        lack = f"{', '.join(symbols)}{places}"
        lack = f"No {lack} given" if table.reading.file.is_form else f"{table.name} gives no {lack}"
        table.reading.notes.append(f"{lack}: taken as 0.")
    defaults = dict.fromkeys(layout.elements, 0.0) | layout.fixed
    return [
        row
        if row.composition.keys() >= defaults.keys()
        else replace(row, composition=defaults | row.composition)
        for row in rows
    ]
