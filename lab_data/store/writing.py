"""Enters a sheet's values into their slots, and keeps count of what they change."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from lab_data.errors import Refusal, listed
from lab_data.records import EDITED, Added, Row, Sheet, Value
from lab_data.store.ledger import Ledger
from lab_data.store.rows import Entry, Slot, SpecimenRow, digits

_LISTED = 5


class Statement(NamedTuple):
    """One cell."""

    row: Row
    value: Value
    lab: str = ""
    read_on: int | None = None
    moved_from: Entry | None = None


class Writer:
    def __init__(self, ledger: Ledger, sheet: Sheet, correct: bool) -> None:
        self.ledger, self.sheet, self.correct = ledger, sheet, correct
        self.entered: list[Entry] = []
        self.notes: list[str] = []
        self._retracted: dict[int, list[Entry]] = {}
        self._changes: dict[str, None] = {}
        self._corrected: dict[str, None] = {}
        self._remarks: dict[str, dict[str, None]] = defaultdict(dict)

    @cached_property
    def file(self) -> int:
        """The sheet is stored once it has something new to say."""
        return self.ledger.store(self.sheet.file).id

    def remark(self, text: str, item: str) -> None:
        """One note for each text, with the items in place of its ``{}``."""
        self._remarks[text][item] = None

    def change(self, objection: str, outcome: str) -> None:
        """Something that only ``--correct`` may do."""
        self._changes.setdefault(objection)
        self._corrected[outcome] = None

    def write(self, slot: Slot, stated: Sequence[Statement]) -> None:
        """All that the sheet says of one slot. Only a melt's own result has several cells."""
        entries = self.ledger.entries_in(slot)
        typed = [entry for entry in entries if entry.origin == "typed"]
        standing = [entry for entry in typed if entry.stands]
        if [(e.relation, e.number, e.lab, e.read_on) for e in standing] == [
            (cell.value.relation, cell.value.number, cell.lab, cell.read_on) for cell in stated
        ]:
            return  # As most cells of a growing sheet are.
        if typed:
            stated = self._not_retracted(slot, stated, typed)
        displaced = _displaced(standing, stated) if standing else {}
        for old, new in displaced.items():
            self._displace(old, new)
        # The rows that repeated a corrected reading, and are not in this sheet, repeat the new one.
        places = {None, *(cell.read_on for cell in stated)}
        copies = (
            new._replace(read_on=old.read_on)
            for old, new in displaced.items()
            if old.read_on not in places
        )
        stated = [*stated, *copies]
        known = {
            (*_reading(e), on) for e in standing if e not in displaced for on in (e.read_on, None)
        }
        overruled = [e for e in entries if e.origin == "read" and e.status == "in force"]
        # What the models have already seen in another form is no news to them.
        earlier = [*displaced, *overruled]
        for cell in stated:
            if (key := (*_reading(cell), cell.read_on)) not in known:
                known.add(key)
                self._enter(slot, cell, [cell.moved_from] if cell.moved_from else earlier)
        self.ledger.settle(slot)
        if slot.kind == "result" and any(self.ledger.entries[e.id] != e for e in overruled):
            self.remark("overrules the dilatometer's reading of {}", self.ledger.describe(slot))
        elif slot.kind == "result" and any(e.lab == c.lab for e in overruled for c in stated):
            text = (
                "contradicts several runs on {}, so it counts as one more reading. If they are "
                "wrong, use `planner retract FILE --quantity Q`"
            )
            self.remark(text, self.ledger.describe(slot))

    def _not_retracted(
        self, slot: Slot, stated: Sequence[Statement], typed: list[Entry]
    ) -> list[Statement]:
        """A melt's reading that only went with its specimen counts again on another's row."""
        standing = {_reading(entry) for entry in typed if entry.stands}
        taken_back = [entry for entry in typed if entry.status == "retracted"]
        retracted = {(_reading(e), e.read_on) for e in taken_back}
        retracted -= {(_reading(e), e.read_on) for e in typed if e.stands}
        gone = set(map(_reading, taken_back)) - standing
        condemned = {_reading(e) for e in taken_back if not self._went_along(e)} - standing
        kept = [
            cell
            for cell in stated
            if _reading(cell) not in (condemned if cell.read_on else gone)
            and (_reading(cell), cell.read_on) not in retracted
        ]
        if gone & (set(map(_reading, stated)) - set(map(_reading, kept))):
            text = (
                "has values that were retracted or edited, and stay out: {}. See `planner history`"
            )
            self.remark(text, self.ledger.describe(slot))
        return kept

    def _went_along(self, entry: Entry) -> bool:
        own = self.ledger.entries_of(entry.melt, entry.read_on) if entry.read_on else []
        return {e.status for e in own if e.kind == "result"} - {"corrected"} == {"retracted"}

    def _displace(self, old: Entry, new: Statement) -> None:
        what = self.ledger.describe(old.slot)
        before, after = (self._shown(old.name, each, old.lab != new.lab) for each in (old, new))
        source = self.ledger.files[old.file].name if old.file else "the notebook"
        if (outcome := f"{what}: {before} is now {after}") not in self._corrected:
            source += "" if old.stands else ", and retracted"
            self.change(
                f"{new.row.where}: {what} is {after}, but was {before} in {source}", outcome
            )
        self.ledger.end(old, "corrected", f"to {after} by {self.sheet.file.name}")

    def _shown(self, name: str, cell: Entry | Statement, with_lab: bool) -> str:
        text = self.sheet.layout.word(name, cell.value) or str(cell.value)
        return f"{text} (from {cell.lab or 'this lab'})" if with_lab else text

    def _enter(self, slot: Slot, cell: Statement, earlier: Sequence[Entry]) -> None:
        entry = self.ledger.append(
            slot,
            cell.value,
            "typed",
            self.file,
            cell.row.line,
            lab=cell.lab,
            read_on=cell.read_on,
            ingest=min((each.ingest for each in earlier), default=self.ledger.ingest),
            word=self.sheet.layout.word(slot.name, cell.value),
        )
        if cell.moved_from and cell.moved_from.status == "retracted":
            self.ledger.end(entry, "retracted", cell.moved_from.reason or "")
        elif slot.kind == "result" and (key := slot.specimen or cell.read_on):
            self._keep_retracted(entry, cell, key)
        self.entered.append(entry)

    def note_retraction(self, specimen: SpecimenRow) -> None:
        """Before anything is written: if all its results were retracted, so is the specimen."""
        entries = self.ledger.entries_from(specimen)
        results = [e for e in entries if e.kind == "result" and e.status != "corrected"]
        if not any(entry.stands for entry in results):
            typed = [e for e in results if e.origin == "typed" and e.reason != EDITED]
            self._retracted[specimen.id] = typed

    def _keep_retracted(self, entry: Entry, cell: Statement, key: int) -> None:
        """A cell that is changed or filled in does not bring a retracted specimen back."""
        retracted = [e for e in self._retracted.get(key, ()) if e.lab == entry.lab]
        changed = [e for e in retracted if e.slot == entry.slot]
        for old in changed:
            self._displace(old, cell)
        # One retracted result says nothing against the specimen's other quantities.
        if changed or len(retracted) > 1:
            self.ledger.end(entry, "retracted", retracted[0].reason or "")
            text = (
                "has new values for {}, whose results were retracted, so they stay out too. "
                "`planner retract --undo` brings them in"
            )
            self.remark(text, self.ledger.place(entry))

    def outcome(self) -> Added:
        if self._changes and not self.correct:
            raise Refusal(
                f"{listed(self._changes, _LISTED, '; ')}. If the sheet is right, ingest it with "
                "--correct. If a row is about another specimen, give that a name of its own."
            )
        remarks = (
            f"{self.sheet.file.name} {text.format(listed(items, _LISTED))}."
            for text, items in self._remarks.items()
        )
        added = self.ledger.measurements(self.entered)
        return Added(added, tuple(self._corrected), (*self.notes, *remarks))


def _reading(cell: Entry | Statement) -> tuple[str, str]:
    return cell.lab, digits(cell.value)


def _displaced(standing: list[Entry], stated: Sequence[Statement]) -> dict[Entry, Statement]:
    """The stored values that the sheet contradicts, each with the cell that does.

    Readings on different specimens, or by different labs, stand side by side. A reading that
    names no specimen may be any of them.
    """
    readings, stored = set(map(_reading, stated)), set(map(_reading, standing))
    cells = {(_reading(cell), cell.read_on) for cell in stated}
    novel = [cell for cell in stated if _reading(cell) not in stored]
    by_place = {(cell.lab, cell.read_on): cell for cell in stated}
    relabelled = {(digits(cell.value), cell.read_on): cell for cell in novel}
    novel_by_lab = {cell.lab: cell for cell in novel}
    novel_unplaced = {cell.lab: cell for cell in novel if cell.read_on is None}
    displaced = {}
    for old in standing:
        if (_reading(old), old.read_on) in cells:
            continue
        rival = by_place.get((old.lab, old.read_on)) if old.read_on else None
        if not rival and _reading(old) not in readings:
            rivals = novel_unplaced if old.read_on else novel_by_lab
            rival = relabelled.get((digits(old.value), old.read_on)) or rivals.get(old.lab)
        if rival:
            displaced[old] = rival
    # A reading that was repeated down the rows is one reading, and goes as one.
    gone = {_reading(old): new for old, new in displaced.items() if _reading(old) not in readings}
    return {old: gone[_reading(old)] for old in standing if _reading(old) in gone} | displaced
