"""Whether equal results of a whole melt, such as Ms, are several readings or one copied down.

They are several if they are on replicates: specimens that all have the same treatment.
"""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence

from lab_data.errors import listed
from lab_data.records import Row
from lab_data.store import files
from lab_data.store.matching import Entry
from lab_data.store.statements import Owner, as_text
from lab_data.store.writing import Writer


def mark_repeats(writer: Writer, entries: Sequence[Entry]) -> None:
    """Marks each row that gives only a melt's own results, again or on a later day.

    It has no other reason to be there, so it is one more reading. It gets a specimen, by which it
    is known and which keeps its date.
    """
    melt, seen = entries[0].melt, set()
    unplaced = {(s.name, s.text) for s in melt.statements["result"] if not s.read_on and s.is_typed}
    first_day = json.loads(melt.remarks).get("date") if unplaced else None
    for entry, row in ((e, e.row) for e in entries if not e.treatment):
        day = row.remarks.get("date")
        cells = frozenset((name, as_text(value)) for name, value in row.values.items())
        if _has_only_readings(writer, row) and row.specimen:
            entry.is_repeat = day is not None
        elif _has_only_readings(writer, row):
            first_day = first_day or day
            is_later_day = day not in (None, first_day) and cells.isdisjoint(unplaced)
            entry.is_repeat = is_later_day or (row.lab, cells) in seen
            seen.add((row.lab, cells))


def further_readings(writer: Writer, entries: Sequence[Entry]) -> set[tuple[Entry, str]]:
    """The cells, by row and quantity, that count although the melt has that value already."""
    # For each quantity and value, the treatments of the specimens that have it.
    readers: dict[tuple[str, str], dict[Owner, object]] = defaultdict(dict)
    stored = [s for s in entries[0].melt.statements["result"] if s.origin == "typed" and s.stands]
    for each in stored:
        if each.read_on:
            readers[each.name, each.text][each.read_on] = _treatment(each.read_on, {})
    # The earlier formats kept one of equal readings. The rows that they have read add no more.
    old_files = {file.id for file in files.where(writer.ledger, "format < 3")} if stored else set()
    settled = {(s.name, s.text) for s in stored if s.file in old_files}
    further = {}
    for entry, row, specimen in ((e, e.row, e.specimen) for e in entries if e.specimen):
        # Beside an unnamed row's own results, the value is taken to be copied.
        may_count = row.specimen or _has_only_readings(writer, row)
        for name in row.values.keys() & writer.sheet.layout.per_melt:
            key = name, as_text(row.values[name])
            is_later = entry.is_repeat or next(iter(readers[key]), specimen) is not specimen
            if is_later and (entry.is_new or key not in settled):
                further[entry, name] = key
            readers[key][specimen] = (
                _treatment(specimen, entry.treatment) if may_count else specimen
            )
    alike = {key for key, treatments in readers.items() if len(set(treatments.values())) == 1}
    # A growing sheet may show only now that its unnamed rows had the value copied down.
    copied = {(e.specimen, key) for (e, _), key in further.items() if not e.row.specimen}
    for each in stored if not writer.read_before else ():
        key = each.name, each.text
        if not each.may_repeat and key not in alike and (each.read_on, key) in copied:
            writer.ledger.step(each, "corrected", "it is repeated down the rows, and counts once")
            text = "repeats {} down its rows, so it counts once now"
            writer.remark(f"{text}. Name replicates that each read it", each.slot)
    return {cell for cell, key in further.items() if key in alike}


def question_dates(writer: Writer, entries: Sequence[Entry]) -> None:
    """Objects to a melt's stored result under another date: it may be a new, equal reading."""
    dates = {entry.row.remarks.get("date") for entry in entries}
    for entry, row in ((e, e.row) for e in entries if not (e.gained or writer.read_before)):
        if _has_only_readings(writer, row) and "date" in row.remarks and not row.specimen:
            old = json.loads((entry.specimen or entry.melt).remarks).get("date")
            if old and old not in dates:
                what, new = f"{listed(row.values)} of {entry.melt}", row.remarks["date"]
                objection = f"the stored {what} is dated {new}, but was of {old}"
                writer.object(row, objection, f"The date of {what}: {old} is now {new}")


def _treatment(specimen: Owner, given: Mapping[str, float | str]) -> frozenset[object]:
    stored = {name: each.text for name, each in specimen.inputs("process").items()}
    return frozenset((stored | {name: as_text(value) for name, value in given.items()}).items())


def _has_only_readings(writer: Writer, row: Row) -> bool:
    return bool(row.values) and row.values.keys() <= writer.sheet.layout.per_melt
