"""Finds the tables in a grid: upright or on their side, below or beside one another."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, zip_longest

from lab_data.errors import Refusal, listed
from lab_data.sheets import cells, titles
from lab_data.sheets.header import Header, extent, read_header
from lab_data.sheets.headings import Heading, Vocabulary
from lab_data.sheets.lines import count_merged_results_once, is_filled, joined, take_lines
from lab_data.sheets.reading import RawTable, SheetReading
from lab_data.workbooks import Cell, Grid

MAX_CELLS = 3_000_000
MAX_ROWS = 100_000
MAX_COLUMNS = 500
MAX_TITLE_ROWS = 50
MAX_TABLES = 200

_ONLY_NUMBERS = re.compile(r"([-+\d\s.,;]|(?<=\d)[eE])*")
"""Such as a whole line of an instrument's curve, which is one cell if spaces divide it."""


def find_tables(
    reading: SheetReading, grid: Grid, name: str, is_alone: bool = True
) -> list[RawTable]:
    """Every table with two known columns, or with one if the grid ``is_alone`` in its file."""
    vocabulary = reading.vocabulary
    top, headings = _find_header(grid, vocabulary)
    if turned := _transposed(grid, headings, vocabulary):
        grid = turned
        top, headings = _find_header(grid, vocabulary)
    meant = [vocabulary.meant(heading.text) for heading in headings]
    if max(map(_count_known, (headings, meant))) < 2 - (is_alone and any(h.column for h in meant)):
        return []
    if any(any(row[MAX_COLUMNS:]) for row in grid.rows):
        raise Refusal(f"{name} is over the limit of {MAX_COLUMNS} columns. Delete unused ones.")
    most = min(MAX_ROWS, MAX_CELLS // len(headings))
    if len(grid.rows) > most and sum(map(any, grid.rows[top + 1 :])) > most:
        raise Refusal(f"{name} is over the limit of {most:,} rows for its width. Split it.")
    headers = list(_headers(grid, top, vocabulary, name))
    above = [list(map(cells.text_of, row)) for row in grid.rows[: headers[0][0].start]]
    ends = [rows.start for rows, _ in headers[1:]] + [len(grid.rows)]
    tables = []
    for (rows, header), end in zip(headers, ends, strict=True):
        body = {n + 1: grid.rows[n] for n in range(rows.stop, end) if is_filled(grid.rows[n])}
        for columns in _side_by_side(header, body, vocabulary):
            part = Header([row[columns] for row in header.rows], header.main)
            headings, problems = read_header(part, vocabulary)
            tables.append(table := RawTable(reading, name, grid, headings, bool(turned)))
            repeated = [row[columns] for row in grid.rows[rows.start : rows.stop]]
            lines = {number: row[columns] for number, row in body.items()}
            remarks = take_lines(table, {n: x for n, x in lines.items() if x not in repeated})
            for text in [*remarks, *(joined(title[columns]) for title in above)]:
                problems += titles.doubts_from_text(text, headings, reading.of_results)
            for title in above:
                problems += titles.doubts_from_row(title[columns], headings)
            near = grid.rows[max(rows.start - 2, 0) : min(rows.stop + MAX_TITLE_ROWS, end)]
            problems += _strays(table, [row[columns] for row in near])
            reading.problems += [f"{name}, {problem}" for problem in problems]
            _check_hidden(table, columns.start)
            count_merged_results_once(table, columns.start)
    if texts := [f"'{joined(title)[:40]}'" for title in above if any(title)]:
        reading.notes.append(f"{name}: above the header, passed over: {listed(texts, 3)}.")
    if turned:
        reading.notes.append(f"{name}: the headings run down, so each column is read as a row.")
    return tables


def _find_header(grid: Grid, vocabulary: Vocabulary) -> tuple[int, list[Heading]]:
    """The index and headings of the row that names the most known columns."""
    rows = [row[:MAX_COLUMNS] for row in grid.rows[: MAX_TITLE_ROWS + 1]] or [[]]
    top = max(range(len(rows)), key=lambda n: len(_known(rows[n], vocabulary)))
    return top, vocabulary.read([cells.text_of(cell) for cell in rows[top]])


def _count_known(headings: Iterable[Heading]) -> int:
    return len({heading.text for heading in headings if heading.role != "other"})


def _known(row: Sequence[Cell], vocabulary: Vocabulary) -> list[Heading]:
    """The cells of a row that could head a known column."""
    texts = {cell for cell in row if isinstance(cell, str) and not _ONLY_NUMBERS.fullmatch(cell)}
    headings = (vocabulary.alone(cells.text_of(t)) for t in texts if not cells.is_number(t))
    return [heading for heading in headings if heading.role != "other"]


def _check_hidden(table: RawTable, first_column: int) -> None:
    """Refuses hidden rows and columns: they may have been thrown out, or only filtered."""
    places = [table.place(n + 1) for n in table.grid.hidden_rows if n + 1 in table.lines]
    places += [
        f"'{heading.text}'"
        for n, heading in enumerate(table.headings)
        if heading.column and n + first_column in table.grid.hidden_columns and table.filled(n)
    ]
    if places:
        table.refuse(
            f"{table.name} has hidden cells, which may be data or not: {listed(places)}. "
            "Show them, or delete them."
        )


def _strays(table: RawTable, rows: list[list[Cell]]) -> Iterator[str]:
    """A problem for each row that has another table's header in this one's unknown columns."""
    unknown = table.having("other")
    for row in rows:
        if _starts_table([row[n] for n in unknown if n < len(row)], table.reading.vocabulary):
            yield (
                "beside the table stands another whose header is in another row. "
                "Line the headers up, or give each table a worksheet."
            )


def _transposed(grid: Grid, headings: list[Heading], vocabulary: Vocabulary) -> Grid | None:
    """The grid turned over, if its headings run down the first column, as a spectrometer's do."""
    roles = {heading.role for heading in headings}
    if len(grid.rows) > MAX_COLUMNS or ("melt" in roles and any(h.column for h in headings)):
        return None
    if len(grid.rows) * max(map(len, grid.rows), default=0) > MAX_CELLS:
        return None
    rows = [list(column) for column in zip_longest(*grid.rows, fillvalue="")]
    top = next((n for n, row in enumerate(rows) if any(row)), None)
    known = [] if top is None else _known(rows[top], vocabulary)
    if top is None or len(known) <= max(2, _count_known(headings)):
        return None
    if any(map(cells.is_number, rows[top])):
        return None  # An instrument's curve, below a list of contents.
    if not any(heading.role == "melt" for heading in known):
        first = next(
            n for n, c in enumerate(rows[top]) if vocabulary.alone(cells.text_of(c)).column
        )
        names = [cells.text_of(row[first - 1]) for row in rows[top + 1 :]] if first else []
        # Not 'Value', 'Burn 1' or '1'.
        if any(re.fullmatch(r"(?!(?i:burn|spark|no|run))(\D+\d.*|\d.{2,})", n) for n in names):
            rows[top][first - 1] = "melt"
    return Grid(
        rows, grid.worksheet, grid.delimiter, grid.hidden, grid.hidden_columns, grid.hidden_rows
    )


def _headers(
    grid: Grid, best: int, vocabulary: Vocabulary, name: str
) -> Iterator[tuple[range, Header]]:
    """Each header with its rows: the ``best`` row's, and that of any other table of melts."""
    mains = [n for n, row in enumerate(grid.rows) if n == best or _starts_table(row, vocabulary)]
    taken, seen, count = 0, None, 0
    for main in mains:
        if main != best and _names_more(grid.rows[main : main + 2], vocabulary):
            main += 1
        if main < taken or grid.rows[main] == seen:
            continue
        if (count := count + 1) > MAX_TABLES:
            raise Refusal(f"{name} is over the limit of {MAX_TABLES} tables. Join them.")
        first = max(main - 2, taken)
        # Below another table, a row of text may be that table's last.
        while taken and first < main and any(grid.rows[first][:1]) and any(grid.rows[first - 1]):
            first += 1
        near = grid.rows[first : main + 3]
        width = len(grid.rows[main]) if grid.delimiter else max(map(len, near))
        texts = [_texts(row, width) for row in near]
        own = extent(texts, main - first, vocabulary)
        rows = range(first + own.start, first + own.stop)
        width = min(max(len(grid.rows[n]) for n in rows), MAX_COLUMNS)
        yield rows, Header([_texts(grid.rows[n], width) for n in rows], main - rows.start)
        taken, seen = rows.stop, grid.rows[main]


def _texts(row: Sequence[Cell], width: int) -> list[str]:
    return [cells.text_of(cell) for cell in row[:width]] + [""] * (width - len(row))


def _names_more(rows: list[list[Cell]], vocabulary: Vocabulary) -> bool:
    """Whether the second row has the names, and the first only the labels of their groups."""
    counts = [len(_known(row, vocabulary)) for row in rows]
    return counts[-1] > counts[0] and not any(map(cells.is_number, rows[-1]))


def _starts_table(row: list[Cell], vocabulary: Vocabulary) -> bool:
    """Whether a row is a header: it has no number, and names the melts and a known column."""
    if any(map(cells.is_number, reversed(row))):
        return False
    names_melt = any(vocabulary.names_melt(cells.text_of(cell)) for cell in row if cell)
    return names_melt and any(heading.column for heading in _known(row, vocabulary))


def _side_by_side(
    header: Header, body: dict[int, list[Cell]], vocabulary: Vocabulary
) -> list[slice]:
    """The columns of each table. A second column of melts, with other names in it, starts one."""
    stacks = list(zip(*header.rows, strict=True))
    roles = [{vocabulary.alone(text).role for text in stack} for stack in stacks]
    numeric = [n for n, role in enumerate(roles) if role & {"element", "process", "quantity"}]
    melts = [n for n, role in enumerate(roles) if "melt" in role]

    def column(index: int) -> list[str]:
        return [cells.text_of(row[index]) if index < len(row) else "" for row in body.values()]

    starts = [0]
    for left, right in pairwise(melts):
        if not numeric or not (any(left < n < right for n in numeric) and numeric[-1] > right):
            continue
        gaps = [n for n in range(left, right) if not any(stacks[n]) and not any(column(n))]
        names, others = column(left), column(right)
        if gaps and not any(gaps[-1] < n < right for n in numeric):
            starts.append(gaps[-1] + 1)
        elif names != others and (set(names) & set(others)) - {""}:
            starts.append(right)
    return [slice(start, stop) for start, stop in pairwise([*starts, None])]
