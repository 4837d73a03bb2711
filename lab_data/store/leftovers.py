"""Results that a correction no longer shows, and that have not plainly moved.

They stay, since a sheet may hold only some rows. But a row with two slips in it looks like one
row gone and another new. Nothing tells which it is, so such a correction is refused.
"""

from collections import Counter
from collections.abc import Collection, Sequence

from lab_data.errors import Refusal
from lab_data.store.comparison import Comparison
from lab_data.store.matching import Line, differences, has_name, is_related, repeated, typed_results
from lab_data.store.rows import Entry, digits
from lab_data.store.writing import Writer

_MOST_SLIPS = 2
_OTHERWISE = "If not, put both in the sheet, or ingest what is new without --correct."


class Leftovers:
    def __init__(self, writer: Writer, sheet: Comparison) -> None:
        self.writer, self.ledger, self.layout = writer, writer.ledger, writer.sheet.layout
        self.sheet, self.repeats = sheet, sheet.repeated_files

    def check_rows(self, missing: Sequence[list[Entry]], alone: Collection[int | None]) -> None:
        """The ``missing`` rows against the new ones. Files in ``alone`` had one row each."""
        moved = {line for line, _ in self.sheet.origins}
        lines = [x for x in self.sheet.lines if x not in moved and self.sheet.is_new_row(x)]
        counts = Counter(entries[0].file for entries in missing)
        for entries in missing:
            first = entries[0]
            is_revised = self.sheet.may_revise(first)
            # A sheet that lacks more rows than it gains is an extract.
            if first.specimen and counts[first.file] <= len(lines):
                for line in lines if is_revised or first.file in alone else ():
                    if self._may_be(entries, line, is_revised or bool(self.repeats)):
                        place = self.ledger.place(first)
                        raise Refusal(
                            f"{line.row.where} is new, and the row of {place} is gone. They differ "
                            "too much to tell whether one corrects the other. If it does, change "
                            f"one cell at a time, and ingest after each. {_OTHERWISE}"
                        )
            for entry in entries if self._is_cell(first) else ():
                self.check_column(entry, self.sheet.gaining(entry.name, new_rows_too=True))
            if first.file in self.repeats:
                text = "has no row for {}. Those results stay; `planner retract` takes them back"
                self.writer.remark(text, self.ledger.place(first))

    def _is_cell(self, entry: Entry) -> bool:
        """Whether only a cell is gone: a melt's own, or the last of a row that has no name."""
        specimen = self.ledger.specimens.get(entry.specimen or entry.read_on or 0)
        if specimen is None:
            return self.sheet.may_revise(entry)
        return any(
            line.row.process
            and not (line.row.values or differences(self.ledger, specimen, line.row, self.layout))
            for line in self.sheet.melts.get(entry.melt, ())
        )

    def _may_be(self, entries: list[Entry], line: Line, is_revised: bool) -> bool:
        ledger, row, melt = self.ledger, line.row, entries[0].melt
        specimen = ledger.specimens[entries[0].specimen or 0]
        of_melt = typed_results(ledger, melt, None)
        stored = {digits(e) for e in (*entries, *of_melt) if e.relation == "="}
        shares_number = not stored.isdisjoint(map(digits, row.values.values()))
        is_like = shares_number or has_name(row, specimen) or not row.specimen
        is_recognized = is_like and is_related(ledger, specimen, row)
        if not (is_recognized or (is_revised and (shares_number or melt in self.sheet.melts))):
            return False
        slips = differences(ledger, specimen, row, self.layout)
        return slips + (repeated(row, entries) != entries) <= _MOST_SLIPS

    def check_column(self, entry: Entry, gaining: Sequence[Line]) -> None:
        """A stored result that is gone, while these lines fill in its column."""
        if gaining:
            what = f"{self.ledger.describe(entry.slot)}, {entry.value}"
            raise Refusal(
                f"{gaining[0].row.where} has gained {entry.name}, and the sheet has lost {what}. "
                + _cure(entry)
            )

    def check_cell(self, entry: Entry, line: Line) -> None:
        """A stored result whose cell is empty now."""
        row, what = line.row, self.ledger.describe(entry.slot)
        own = typed_results(self.ledger, entry.melt, entry.specimen) if entry.specimen else []
        filled = row.values.keys() - self.layout.per_melt - {e.name for e in own}
        is_revised = self.sheet.may_revise(entry)
        if own and filled and (is_revised or self.repeats or len(own) == 1 or repeated(row, own)):
            raise Refusal(
                f"{row.where} has lost {what}, {entry.value}, and gained {min(filled)}. "
                + _cure(entry)
            )
        if is_revised:
            text = "leaves {} empty. It is kept; to take it back, use `planner retract`"
            self.writer.remark(text, what)


def _cure(lost: Entry) -> str:
    command = f"planner retract --result {lost.id}"
    return f"If one corrects the other, first run `{command}`. {_OTHERWISE}"
