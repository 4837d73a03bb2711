"""Which worksheets of a file hold data, and whether two tables may tell of the same specimens."""

import re
from collections.abc import Collection, Sequence

from lab_data.errors import Refusal
from lab_data.records import Row
from lab_data.sheets import cells
from lab_data.sheets.finding import MAX_CELLS, find_tables
from lab_data.sheets.reading import RawTable, SheetReading
from lab_data.sheets.titles import NOT_MEASURED
from lab_data.tables import Grid, read_grids

MAX_SHEET_BYTES = 30_000_000

_LEAVE_OUT = "To leave a worksheet out, put # before its name."


def tables_of(
    reading: SheetReading, skip_rows: Collection[int] = ()
) -> tuple[list[RawTable], dict[str, Grid]]:
    """The file's tables, and by name the visible worksheets that have none."""
    file, layout = reading.file, reading.layout
    if len(file.content) > MAX_SHEET_BYTES:
        limit = MAX_SHEET_BYTES // 10**6
        raise Refusal(f"{file.name} is over the limit of {limit} MB for a sheet. Split it.")
    tables, headless, grids = [], {}, read_grids(file, MAX_CELLS, as_shown=True)
    for number in skip_rows:
        if not (having := [grid for grid in grids if 0 < number <= len(grid.rows)]):
            raise Refusal(f"{file.name} has no row {number} to skip. Count as a spreadsheet does.")
        for grid in having:
            grid.rows[number - 1] = []
    for grid in grids:
        name = f"{file.name}, worksheet '{grid.worksheet}'" if grid.worksheet else file.name
        if re.match(r"#(?!\d)", grid.worksheet):
            reading.notes.append(f"{name} was passed over: its name starts with #.")
            continue
        found = find_tables(reading, grid, name, is_alone=len(grids) == 1)
        if not found:
            reading.notes.append(f"{name} was passed over: it has no header row.")
            headless[name] = grid
        elif any(table.lines for table in found) and grid.hidden:
            reading.problems.append(f"{name} is hidden, but holds a table. Show it. {_LEAVE_OUT}")
        elif reading.of_results and re.search(rf"(?i)\b({NOT_MEASURED})s?\b", grid.worksheet):
            reading.problems.append(
                f"{name}: its name denies measurements. If it has some, rename it. {_LEAVE_OUT}"
            )
        tables += found
    if not tables:
        names = ["melt", *layout.elements, *(c.name for c in layout.process + layout.quantities)]
        raise Refusal(f"{file.name} has no header row. Put one at the top: {','.join(names)}")
    return tables, headless


def check_overlap(
    reading: SheetReading, parts: Sequence[tuple[RawTable, list[Row]]], headless: dict[str, Grid]
) -> None:
    """Refuses a table that may be a copy, a summary or a forecast of another.

    Worksheets such as 'Week 1' and 'Week 2', whose names differ in numbers alone, are of one kind.
    """
    kinds: dict[object, tuple[str, Row]] = {}
    sources: dict[object, tuple[RawTable, Row]] = {}
    for table, rows in parts if len(parts) > 1 else ():
        kind, problem = re.sub(r"[\W\d]", "", table.grid.worksheet.casefold()), ""
        for row, name in [(each, name) for each in rows for name in each.values]:
            what = (row.melt.casefold(), row.lab, name)
            its_kind, first = kinds.setdefault(what, (kind, row))
            source, twin = sources.setdefault((what, *row.process.items()), (table, row))
            is_named = bool(row.specimen and twin.specimen)
            if source is not table and name not in reading.layout.per_melt and not is_named:
                problem = problem or (
                    f"{row.where} gives {name} for the same melt and treatment as {twin.where}, "
                    "and may be a copy or a mean. If they are two specimens, name both."
                )
            elif its_kind != kind and first.values[name] != row.values[name]:
                problem = problem or (
                    f"{row.where} gives {name} for melt {row.melt}, as {first.where} does. If both "
                    "were measured, name the worksheets alike, as 'Results 1' and 'Results 2'."
                )
        reading.problems += [f"{problem} {_LEAVE_OUT * bool(kind)}".strip()] if problem else []
    names = {row.melt for _, rows in parts for row in rows} if headless else set()
    for name, grid in headless.items():
        lines = (row for row in grid.rows[:100] if names.intersection(map(cells.text_of, row)))
        if any(sum(map(cells.is_number, line)) > 1 for line in lines):
            reading.problems.append(
                f"{name} has numbers beside a melt's name, but no header that the campaign knows. "
                f"Give it one. {_LEAVE_OUT}"
            )
