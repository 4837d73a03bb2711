"""The built-in file formats, which differ only in how they label their columns."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from lab_data.dilatometry import channels
from lab_data.dilatometry.channels import COLUMNS_HINT, Label, find_channels, is_unit, parse_label
from lab_data.dilatometry.curve import Curve, Reader
from lab_data.dilatometry.table import SPACES, RunTable, find_table
from lab_data.elements import ELEMENTS
from lab_data.errors import Refusal
from lab_data.records import File


def _own_labels(table: RunTable) -> list[Label]:
    """The labels that the file gives its columns, or none if it is no instrument's file."""
    labels = _dil805ad_labels(table) or _header_labels(table)
    names = {label.name.title() for label in labels}
    # A Gleeble's ``Strain`` is that of the jaws; its dilatometer is a channel of its own.
    if names & {"Ptemp", "Powangle", "Stroke"}:
        labels = [Label("") if each.name.title() == "Strain" else each for each in labels]
    # A results sheet may have a temperature and a time too, but it names melts or elements.
    of_melts = "Melt" in names and "length" not in find_channels(labels)
    return [] if of_melts or len(names.intersection(ELEMENTS)) >= 2 else labels


def _header_labels(table: RunTable) -> list[Label]:
    """From the lowest heading row that names two channels, and the row of units below it."""
    rows = [row for row in table.heading if any(cell.strip("# ") for cell in row)]
    for row, below in reversed(list(zip_longest(rows, rows[1:], fillvalue=[""]))):
        units = below[0].replace("#", "").split() if len(below) == 1 else below
        for names in _namings(table, row):
            pairs = zip_longest(names, units if any(map(is_unit, units)) else [], fillvalue="")
            labels = [parse_label(name, unit) for name, unit in pairs]
            if len(find_channels(labels)) >= 2:
                # A first column that counts the rows may have no name.
                counts = np.diff([int(r[0]) if r[0].isdecimal() else 0 for r in table.first_rows])
                unnamed = len(labels) == table.width - 1 and np.all(counts == 1)
                return [Label(""), *labels] if unnamed else labels
    return []


def _namings(table: RunTable, row: list[str]) -> Iterator[list[str]]:
    """The ways in which a heading row may be split into the names of the columns."""
    text = row[0].replace("\N{NO-BREAK SPACE}", " ").strip("# ")
    if " - " in text and not any(row[1:]):
        # A DIL 805 writes ``Time - Temperature  /  Change in Length``.
        yield re.split(r" +[-/] +| {2,}", text)
    if table.delimiter != SPACES:
        yield row
    for gap in (r"\s{2,}|\t", r"(?<![\s/])\s+(?![\s\[(/])") if table.delimiter == SPACES else ():
        if 0 <= table.width - len(names := re.split(gap, text)) <= 1:
            yield names


def _dil805ad_labels(table: RunTable) -> list[Label]:
    """A DIL 805 with deformation: short names, and below those that have one, their units.

    Its ``Strain`` is the compression, counted upwards, and too coarse to show a transformation.
    """
    rows = [row[0] for row in table.heading if row and row[0].strip()]
    if table.delimiter != SPACES or len(rows) < 2 or not re.search(r"\bTem\.1\b", rows[-2]):
        return []
    names = list(re.finditer(r"\S+(?: +\([^)]*\))?", rows[-2]))
    units = [""] * len(names)
    for unit in re.finditer(r"\S+", rows[-1]):
        units[min(range(len(names)), key=lambda n: abs(names[n].end() - unit.end()))] = unit[0]
    return [
        Label("" if name[0] == "Strain" else name[0], unit)
        for name, unit in zip(names, units, strict=True)
    ]


def read_curve(file: File, columns: str | None = None, readers: Iterable[Reader] = ()) -> Curve:
    """The run in ``file``. ``readers`` are asked before the built-in ones.

    ``columns``, such as ``"_,time:s,strain:%,temperature:C"``, overrules the file's own labels.
    """
    for reader in readers if columns is None else ():
        if reader.recognizes(file):
            return replace(reader.read(file), name=file.name)
    table = find_table(file)
    if table is None:
        raise Refusal(
            f"{file.name} is not a dilatometer file, or is truncated: it has no table of numbers. "
            "Export the run as text, CSV or a workbook with time, temperature and length."
        )
    if columns is not None:
        labels = [parse_label(re.sub(r":(.*)", r"[\1]", text)) for text in columns.split(",")]
        if len(labels) != table.width:
            counts = f"{table.width} columns, and --columns names {len(labels)}"
            raise Refusal(f"{file.name} has {counts}. {COLUMNS_HINT}")
    elif not (labels := _own_labels(table)):
        start = " ".join(table.first_rows[0])[:80]
        raise Refusal(
            f"{file.name} has no header that names temperature and length. "
            f"Its {table.width} columns start with {start!r}. {COLUMNS_HINT}"
        )
    return channels.make_curve(table, labels)


def is_curve(file: File, readers: Iterable[Reader] = ()) -> bool:
    """Whether this is an instrument's file, with or without a header, and not a results sheet."""
    if any(reader.recognizes(file) for reader in readers):
        return True
    table = find_table(file)
    return table is not None and (bool(_own_labels(table)) or not any(map(any, table.heading)))
