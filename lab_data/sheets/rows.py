"""Turns the lines of a table into rows, each with just what its own cells say."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import TypeVar

from lab_data.errors import Refusal, listed
from lab_data.layout import Column
from lab_data.records import REMARKS, Row, Value
from lab_data.sheets import cells
from lab_data.sheets.decimals import Marks
from lab_data.sheets.headings import Heading
from lab_data.sheets.reading import RawTable
from lab_data.workbooks import Cell

_T = TypeVar("_T")

MAX_TRACE = 0.1
"""The highest detection limit, in wt.%, that may stand for a content."""


@dataclass(frozen=True)
class _Read:
    """A column of numbers: for each line, the value in its cell."""

    heading: Heading
    column: Column
    values: list[Value | None]


def read_rows(table: RawTable) -> Iterator[Row]:
    """One row for each line, or several if it holds several specimens or readings of the melt."""
    numeric, layout = _read_numbers(table), table.reading.layout
    specimens: dict[str, list[_Read]] = defaultdict(list)
    for read in numeric:
        if read.heading.role != "element":
            specimens[read.heading.specimen].append(read)
    # Columns without a number go for each specimen of a line, unless they make one themselves.
    shared = specimens.pop("", [])
    numbered = {read.column for group in specimens.values() for read in group}
    if any(read.heading.role == "process" and read.column in numbered for read in shared):
        specimens = {"0": [read for read in shared if read.column in numbered], **specimens}
        shared = [read for read in shared if read.column not in numbered]
    unassigned = [r for r in shared if r.heading.role == "quantity" and r.column.per != "melt"]
    elements = [read for read in numeric if read.heading.role == "element"]
    names = {role: [""] * len(table.lines) for role in ("melt", "specimen", "lab")}
    for index in table.having(*names):
        names[table.headings[index].role] = _each_cell(table, index, cells.read_name, "")
    spellings: dict[str, str] = {}
    names["lab"] = [spellings.setdefault(lab.casefold(), lab) for lab in names["lab"]]
    texts = [(n, h) for n, h in enumerate(table.headings) if h.role in (*REMARKS, "lab", "other")]
    advice = table.having("advice")
    choices = {
        h.column.name: _each_cell(table, n, partial(cells.read_choice, column=h.column), "")
        for n, h in enumerate(table.headings)
        if h.column and h.column.choices
    }
    per_melt, averaged = layout.per_melt, set[str]()
    for at, (number, line) in enumerate(table.lines.items()):
        where = table.where(number)
        composition = {r.column.name: value.number for r in elements if (value := r.values[at])}
        other, remarks = _texts(line, texts)
        filled = [
            label
            for label, group in specimens.items()
            if any(read.values[at] for read in group if read.heading.role == "quantity")
        ]
        if len(filled) > 1 and (vague := [r.heading.text for r in unassigned if r.values[at]]):
            table.refuse(
                f"{table.name}, column '{vague[0]}': a row holds several specimens, and the "
                "heading does not say which one this is about. Number it like the others."
            )
        for label in filled or [""]:
            group = shared + specimens.get(label, [])
            process, values, more = _stated(group, at, per_melt, averaged)
            process |= {name: chosen[at] for name, chosen in choices.items() if chosen[at]}
            if hold := next((r.heading.hold for r in group if label and r.heading.hold), None):
                process[layout.process[0].name] = hold
            if clash := [name for name in more if name not in per_melt]:
                table.refuse(f"{where}: the readings of {clash[0]} disagree. Keep one.")
            melt, name, lab = names["melt"][at], names["specimen"][at], names["lab"][at]
            name = f"{name}-{label}" if name and len(filled) > 1 else name
            proposed = bool(advice) and any(line[n] != "" for n in advice)
            yield Row(
                number, where, melt, name or None, composition, process, values, other,
                lab, remarks, proposed=proposed,
            )  # fmt: skip
            for name, readings in more.items():
                for value in readings:
                    yield Row(number, where, melt, None, {}, {}, {name: value}, {}, lab)
    if averaged:
        table.note(f"readings averaged for {listed(sorted(averaged))}.")


def _stated(
    group: Sequence[_Read], at: int, per_melt: frozenset[str], averaged: set[str]
) -> tuple[dict[str, float | str], dict[str, Value], dict[str, list[Value]]]:
    """One specimen's process and values, and the further readings that were not averaged."""
    process: dict[str, float | str] = {}
    values: dict[str, Value] = {}
    more: dict[str, list[Value]] = {}
    for read in group:
        name, value = read.column.name, read.values[at]
        if value and read.heading.role == "process":
            process[name] = value.number
        elif value and name in values:
            more.setdefault(name, []).append(value)
        elif value:
            values[name] = value
    for name in [name for name in more if name not in per_melt]:
        readings = [values[name], *more[name]]
        if len(set(readings)) == 1:
            del more[name]
        elif all(value.relation == "=" for value in readings):
            values[name] = Value(round(fmean(value.number for value in readings), 10))
            averaged.add(name)
            del more[name]
    return process, values, more


def _texts(
    line: list[Cell], columns: list[tuple[int, Heading]]
) -> tuple[dict[str, str], dict[str, str]]:
    """The cells that no model reads, by their heading, and the remarks among them."""
    other: dict[str, str] = {}
    remarks: dict[str, str] = {}
    for index, heading in columns:
        text = cells.text_of(line[index])
        if heading.text:
            other[heading.text] = text
        if text and heading.role in REMARKS:
            if heading.role == "date":
                text = cells.read_date(text)
            elif heading.role == "notes" and cells.is_number(text):
                text = f"{heading.text} {text}"
            remarks[heading.role] = "; ".join(filter(None, [remarks.get(heading.role), text]))
    return other, remarks


def _each_cell(table: RawTable, index: int, read: Callable[[Cell], _T], empty: _T) -> list[_T]:
    """What ``read`` makes of each cell of a column. Equal cells are read once."""
    seen: dict[Cell, _T] = {"": empty}
    for number, line in table.lines.items():
        if (cell := line[index]) not in seen:
            try:
                seen[cell] = read(cell)
            except Refusal as problem:
                bad = table.place(number), cells.text_of(cell), str(problem)
                table.reading.bad_cells[table.name, table.headings[index].text].append(bad)
    return [seen.get(line[index], empty) for line in table.lines.values()]


def _read_numbers(table: RawTable) -> list[_Read]:
    """The columns of numbers. They are in the layout's order, whatever the sheet's own is."""
    layout = table.reading.layout
    known = [*layout.elements, *(column.name for column in layout.process + layout.quantities)]
    rank = {name: place for place, name in enumerate(known)}
    columns = [
        (n, h, h.column) for n, h in enumerate(table.headings) if h.column and not h.column.choices
    ]
    columns.sort(key=lambda found: rank.get(found[2].name, len(rank)))
    marks = Marks({"."} if table.grid.delimiter == "," else set())
    for index, heading, column in columns:
        admits = cells.admitted(column, heading.unit)
        for cell in set(table.filled(index)):
            if isinstance(cell, str) and ("." in cell or "," in cell):
                marks.learn(cells.number_in(cell), admits, heading.role == "element")
    return [_read_column(table, *found, marks) for found in columns]


def _read_column(
    table: RawTable, index: int, heading: Heading, column: Column, marks: Marks
) -> _Read:
    placeholders = []

    def read(cell: Cell) -> Value | None:
        value = cells.read_value(cell, column, heading.unit, marks)
        if not value:
            placeholders.append(cells.text_of(cell))
        elif heading.role != "quantity" and value.relation != "=":
            # An input must be one number, but a spectrometer gives a trace as its detection limit.
            if heading.role != "element" or value.relation == ">" or value.number > MAX_TRACE:
                raise Refusal(f"{value} is a bound, and only a result may be one. Write a number.")
            table.note(f"a trace of {column.name} counts as half its detection limit.")
            return Value(value.number / 2)
        return value

    values = _each_cell(table, index, read, None)
    if words := listed(f"'{text}'" for text in placeholders if text):
        cure = " If it means that nothing was detected, write the limit, such as <50."
        is_unclear = heading.role == "quantity" and column.unit == "°C"
        table.note(f"in '{heading.text}', {words} counts as not measured.{cure * is_unclear}")
    return _Read(heading, column, values)
