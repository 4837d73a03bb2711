"""A sheet beside the notebook, before anything is written: what it repeats, and what is new."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from lab_data.records import Sheet
from lab_data.store.ledger import Ledger
from lab_data.store.matching import Line, repeated, typed_results
from lab_data.store.rows import Entry, digits

Cell = tuple[Line, str]
"""A line, and the name of a quantity."""


class Comparison:
    def __init__(self, ledger: Ledger, sheet: Sheet, melts: Mapping[str, list[Line]]) -> None:
        self.melts, self.lines = melts, [line for lines in melts.values() for line in lines]
        self.origins: dict[Cell, Entry] = {}
        """For each cell that is found to have moved, the entry that it was."""
        self.stated: Counter[str] = Counter()
        """How often the sheet has each value."""
        self.repeated_files: set[int | None] = set()
        """Those of which the sheet repeats a specimen's result."""
        self.is_stored = ledger.stored(sheet.file) is not None
        self.new: dict[str, dict[Cell, None]] = defaultdict(dict)
        """The cells that the notebook does not have, by their value."""
        self._filling: dict[str, list[Line]] = defaultdict(list)
        self._namesakes = {f.id for f in ledger.files.values() if f.name == sheet.file.name}
        self._per_melt = sheet.layout.per_melt
        for melt, lines in melts.items() if ledger.melts else ():
            self._add(ledger, melt, lines)

    def _add(self, ledger: Ledger, melt: str, lines: list[Line]) -> None:
        shared = typed_results(ledger, melt, None)
        placed = {(e.name, digits(e), e.read_on) for e in shared}
        readings = {(name, text) for name, text, _ in placed}
        for line in lines:
            key = line.specimen.id if line.specimen else None
            own = typed_results(ledger, melt, key) if key else []
            again = repeated(line.row, own)
            filled = {e.name for e in (*own, *shared) if e.specimen or e.read_on in (key, None)}
            self.repeated_files.update(entry.file for entry in again)
            for name, value in line.row.values.items():
                self.stated[text := digits(value)] += 1
                if (name, text, key) not in placed and all(e.name != name for e in again):
                    self.new[text][line, name] = None
                    if name not in filled and (name, text) not in readings:
                        self._filling[name].append(line)

    def revises(self, entry: Entry) -> bool:
        """Whether the sheet is another version of the one that the entry came from."""
        return self.is_stored or entry.file in self.repeated_files

    def may_revise(self, entry: Entry) -> bool:
        """Also if only the file's name says so."""
        return entry.file in self.repeated_files or entry.file in self._namesakes

    def is_unmistakable(self, entry: Entry) -> bool:
        """Whether just one cell of a revised sheet has the entry's number."""
        return entry.relation == "=" and self.stated[digits(entry)] == 1 and self.revises(entry)

    def cells_like(self, entry: Entry) -> list[Cell]:
        """The new cells with the entry's value."""
        return [cell for cell in self.new.get(digits(entry), ()) if cell not in self.origins]

    def is_new(self, line: Line, name: str) -> bool:
        cell = line, name
        return cell in self.new[digits(line.row.values[name])] and cell not in self.origins

    def is_new_row(self, line: Line) -> bool:
        is_known = line.specimen is not None and line.specimen.status == "done"
        return not (is_known or line.row.values.keys() <= self._per_melt)

    def gaining(self, name: str, new_rows_too: bool = False) -> list[Line]:
        """The lines that fill in this column where the notebook has nothing yet."""
        lines = (line for line in self._filling[name] if self.is_new(line, name))
        return [line for line in lines if new_rows_too or not self.is_new_row(line)]
