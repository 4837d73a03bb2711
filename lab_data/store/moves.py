"""Results that a sheet has moved to another hold, specimen, melt or column.

An empty cell or a missing row alone takes nothing away. A result has moved when it is gone from
its place and turns up, as new, in a place that differs from it in one respect; or in two, if the
sheet is plainly a corrected version of its own.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from lab_data.store.comparison import Cell, Comparison
from lab_data.store.leftovers import Leftovers
from lab_data.store.matching import (
    Line,
    differences,
    has_composition,
    is_related,
    repeated,
    typed_results,
)
from lab_data.store.releasing import release_melt, release_specimen
from lab_data.store.rows import Entry, SpecimenRow, digits
from lab_data.store.writing import Writer


class Moves:
    """Worked out before anything is written."""

    def __init__(self, writer: Writer, melts: Mapping[str, list[Line]]) -> None:
        self.writer, self.ledger, self.layout = writer, writer.ledger, writer.sheet.layout
        self.melts, self.sheet = melts, Comparison(writer.ledger, writer.sheet, melts)
        self.origins = self.sheet.origins
        self._left: set[tuple[str, int | None]] = set()
        self._leftovers = Leftovers(writer, self.sheet)
        if self.sheet.new and (writer.correct or self.sheet.is_stored or self.sheet.repeated_files):
            self._move_rows()
            self._move_cells()

    def _move_rows(self) -> None:
        listed = {line.specimen.id for line in self.sheet.lines if line.specimen}
        missing = []
        rows: dict[tuple[str, int | None], list[Entry]] = defaultdict(list)
        rows_by_file = defaultdict(set)
        owners = [(melt.name, None) for melt in self.ledger.melts.values()]
        for melt, key in (*owners, *((s.melt, s.id) for s in self.ledger.specimens.values())):
            for e in typed_results(self.ledger, melt, key):
                owner = (melt, key or e.read_on)
                rows_by_file[e.file].add(owner)
                if owner[1] not in listed and (owner[1] or melt not in self.melts):
                    rows[owner].append(e)
        names = {line.row.specimen for line in self.sheet.lines}
        named = {key for key, each in self.ledger.specimens.items() if each.name in names}
        # Rows with numbers first: their moves show that the sheet revises the rest of their file.
        for (_, key), entries in sorted(
            rows.items(), key=lambda row: (_has_bounds_only(row[1]), row[0][1] not in named)
        ):
            specimen = self.ledger.specimens[key] if key else None
            # A row that goes to another melt gets that melt's own results.
            own = [entry for entry in entries if entry.specimen] or entries
            own = [entry for entry in own if entry.stands] or own
            is_alone = len(rows_by_file[own[0].file]) == 1
            # Bounds such as <50 are everywhere, so they lead the search only for want of numbers.
            leads = [entry for entry in own if entry.relation == "="]
            if not self.writer.correct:
                leads = list(filter(self.sheet.is_unmistakable, leads))
            elif not leads and (is_alone or self.sheet.revises(own[0])):
                leads = own
            lines = (
                line for e in leads for line, name in self.sheet.cells_like(e) if name == e.name
            )
            found = {
                line: [e for e in repeated(line.row, own) if self.sheet.is_new(line, e.name)]
                for line in dict.fromkeys(lines)
            }
            for line in sorted(found, key=lambda line: -len(found[line])):
                if self._is_move(own, found[line], specimen, line, is_alone):
                    self._move_row(entries, specimen, line)
                    break
            else:
                if self.writer.correct and own[0].stands:
                    missing.append(own)
        alone = {file for file, owners in rows_by_file.items() if len(owners) == 1}
        self._leftovers.check_rows(missing, alone)

    def _is_move(
        self,
        own: list[Entry],
        found: list[Entry],
        specimen: SpecimenRow | None,
        line: Line,
        is_alone: bool,
    ) -> bool:
        """Whether a missing row, with its ``own`` results, is the line that has those ``found``."""
        row, melt, correct = line.row, own[0].melt, self.writer.correct
        if specimen is None:
            return correct and own == found and has_composition(self.ledger, melt, row)
        numbers = sum(entry.relation == "=" for entry in found)
        if line.specimen and typed_results(self.ledger, row.melt, line.specimen.id) and numbers < 2:
            return False  # That row corrects itself, and has one number in common by chance.
        slips = differences(self.ledger, specimen, row, self.layout) + len(own) - len(found)
        is_certain = any(map(self.sheet.is_unmistakable, found))
        if not correct or slips > 1:
            return is_certain and slips <= 1 + correct
        if own != found:
            return is_certain
        is_near = is_related(self.ledger, specimen, row)
        return numbers >= (1 if is_near else 2) or is_alone or self.sheet.revises(own[0])

    def _move_row(self, entries: list[Entry], specimen: SpecimenRow | None, line: Line) -> None:
        row, melt = line.row, entries[0].melt
        self.sheet.repeated_files.update(entry.file for entry in entries)
        self.origins |= {(line, entry.name): entry for entry in repeated(row, entries)}
        if specimen and row.melt == melt and not (line.specimen or row.specimen or specimen.batch):
            line.specimen = specimen  # The same piece, whose hold is then found to have changed.
        else:
            self._vacate(entries, line, f"the results of {self.ledger.place(entries[0])}")

    def _move_cells(self) -> None:
        for melt, lines in self.melts.items():
            stated = {(n, digits(v)) for line in lines for n, v in line.row.values.items()}
            of_melt: dict[int | None, list[Entry]] = defaultdict(list)
            for entry in typed_results(self.ledger, melt, None):
                # Which of a melt's rows shows its Ms is no reason to refuse a sheet.
                is_stated = (entry.name, digits(entry)) in stated
                if not is_stated or (entry.read_on and self.writer.correct):
                    of_melt[entry.read_on].append(entry)
            for line in (line for line in lines if line.row.blank):
                key = line.specimen.id if line.specimen else None
                own = typed_results(self.ledger, melt, key) + of_melt[key] if key else []
                shown = [self.sheet.stated[digits(e)] > 0 for e in own if e.relation == "="]
                for entry in (self.ledger.entries[e.id] for e in own + of_melt[None]):
                    if entry.name in line.row.blank and entry.status != "corrected":
                        is_stated = (entry.name, digits(entry)) in stated
                        self._move_cell(entry, line, shown, is_stated and not entry.specimen)

    def _move_cell(self, entry: Entry, source: Line, shown: list[bool], is_copy: bool) -> None:
        """``shown``: which of the row's stored numbers the sheet has. A row without them may just
        give one corrected cell. ``is_copy``: another row has this result of the melt."""
        correct, is_certain = self.writer.correct, self.sheet.is_unmistakable(entry)
        is_revised = self.sheet.revises(entry)

        def is_likely(line: Line, name: str) -> bool:
            if line is source or (correct and is_certain):
                return True
            if line.row.melt == entry.melt:
                return name == entry.name and (is_revised or any(shown))
            return name == entry.name and bool(shown) and all(shown)

        cells = self.sheet.cells_like(entry) if correct or is_certain else []
        cell = min((c for c in cells if is_likely(*c)), key=_way(entry, source), default=None)
        if not cell and correct and entry.stands and not is_copy:
            cell = self._changed_elsewhere(entry, source)
        if cell:
            self.origins[cell] = entry
            slot = typed_results(self.ledger, entry.melt, entry.specimen)
            copies = [e for e in slot if e.name == entry.name and e.value == entry.value]
            what = f"{entry.name} {entry.value} of {self.ledger.place(entry)}"
            self._vacate([entry] if is_copy else copies, cell[0], what, cell[1])

    def _changed_elsewhere(self, entry: Entry, source: Line) -> Cell | None:
        """Where a result has gone with another value: the one cell that its column has gained."""
        is_intact = not any(self.sheet.is_new(source, name) for name in source.row.values)
        is_revised, name = self.sheet.may_revise(entry), entry.name
        gaining = (
            self.sheet.gaining(name, new_rows_too=is_intact) if is_intact or is_revised else []
        )
        # A melt's own result may be repeated down its rows.
        cells = {x if entry.specimen else (x.row.melt, x.row.values[name]) for x in gaining}
        if len(cells) == 1 and is_intact and is_revised and not self.sheet.is_new_row(gaining[0]):
            return gaining[0], name
        self._leftovers.check_column(entry, gaining)
        self._leftovers.check_cell(entry, source)
        return None

    def _vacate(self, entries: Iterable[Entry], line: Line, what: str, column: str = "") -> None:
        row = line.row
        name = row.specimen or (line.specimen and line.specimen.name)
        place = f"{row.melt}/{name}" if name else row.melt
        place = f"{column} {row.values[column]} of {place}" if column else place
        self.writer.change(f"{row.where} has {what} under {place}", f"{what}: moved to {place}")
        for entry in entries:
            self.ledger.end(
                entry, "corrected", f"moved to {place} by {self.writer.sheet.file.name}"
            )
            self._left.add((entry.melt, entry.specimen or entry.read_on))

    def clear_away(self) -> None:
        """Specimens and melts that only the moved results had made are as if never mentioned."""
        reason = f"its results were moved by {self.writer.sheet.file.name}"
        for key in sorted(key for _, key in self._left if key):
            release_specimen(self.ledger, key, reason)
        for melt in sorted({melt for melt, _ in self._left}):
            heirs = (line for (line, _), entry in self.origins.items() if entry.melt == melt)
            is_renamed = melt not in self.melts and any(
                has_composition(self.ledger, melt, line.row) for line in heirs
            )
            standing = [entry for entry in self.ledger.entries_under(melt) if entry.stands]
            if is_renamed and all(entry.kind != "result" for entry in standing):
                for entry in standing:
                    if entry.origin == "typed":
                        self.ledger.end(entry, "corrected", reason)
                for specimen in self.ledger.specimens_of(melt):
                    release_specimen(self.ledger, specimen.id, reason)
            release_melt(self.ledger, melt)


def _way(entry: Entry, source: Line) -> Callable[[Cell], tuple[bool, ...]]:
    """Orders cells by how far a result would have to move to them."""
    return lambda cell: (
        cell[0] is not source,
        cell[1] != entry.name,
        cell[0].row.melt != entry.melt,
    )


def _has_bounds_only(entries: list[Entry]) -> bool:
    return all(entry.relation != "=" for entry in entries if entry.specimen)
