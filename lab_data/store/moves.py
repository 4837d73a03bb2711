"""Results that a sheet has moved to another hold, specimen, melt or column.

An empty cell or a missing row alone takes nothing away. A result has moved when it is gone from
its place and turns up, as new, in a place that differs from it in one respect; or in two, if the
sheet is plainly a corrected version of its own.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping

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
        self.writer, self.ledger, self.melts = writer, writer.ledger, melts
        self.layout = writer.sheet.layout
        self.origins: dict[tuple[Line, str], Entry] = {}
        """For each moved cell, the entry that it was."""
        self._left: set[tuple[str, int | None]] = set()
        self._new: dict[str, dict[tuple[Line, str], None]] = defaultdict(dict)
        """The cells that the notebook does not have, by their value."""
        self._filling: dict[str, list[Line]] = defaultdict(list)
        """For each column, the lines whose new cell in it changes no stored value."""
        self._stated: Counter[str] = Counter()
        self._repeated_files: set[int | None] = set()
        self._is_known_sheet = self.ledger.stored(writer.sheet.file) is not None
        if not self.ledger.melts:
            return
        for melt, lines in melts.items():
            self._survey(melt, lines)
        self._lines = [line for lines in melts.values() for line in lines]
        self._leftovers = Leftovers(writer, self._lines, self._repeated_files)
        if self._new and (writer.correct or self._is_known_sheet or self._repeated_files):
            self._move_rows()
            self._move_cells()

    def _survey(self, melt: str, lines: list[Line]) -> None:
        shared = typed_results(self.ledger, melt, None)
        of_melt = {(e.name, digits(e), e.read_on) for e in shared}
        readings = {(name, text) for name, text, _ in of_melt}
        for line in lines:
            key = line.specimen.id if line.specimen else None
            own = typed_results(self.ledger, melt, key) if key else []
            again = repeated(line.row, own)
            filled = {e.name for e in (*own, *shared) if e.specimen or e.read_on in (key, None)}
            self._repeated_files.update(entry.file for entry in again)
            for name, value in line.row.values.items():
                self._stated[text := digits(value)] += 1
                if (name, text, key) not in of_melt and all(e.name != name for e in again):
                    self._new[text][line, name] = None
                    if name not in filled and (name, text) not in readings:
                        self._filling[name].append(line)

    def _is_revised(self, entry: Entry) -> bool:
        """Whether the sheet is another version of the one that the entry came from."""
        return self._is_known_sheet or entry.file in self._repeated_files

    def _is_certain(self, entry: Entry) -> bool:
        """Whether its move is plain enough to refuse a sheet that was not called a correction."""
        is_unique = entry.relation == "=" and self._stated[digits(entry)] == 1
        return is_unique and self._is_revised(entry)

    def _cells_like(self, entry: Entry) -> list[tuple[Line, str]]:
        return [cell for cell in self._new.get(digits(entry), ()) if cell not in self.origins]

    def _is_new(self, line: Line, name: str) -> bool:
        cell = line, name
        return cell in self._new[digits(line.row.values[name])] and cell not in self.origins

    def _move_rows(self) -> None:
        listed = {line.specimen.id for line in self._lines if line.specimen}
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
        names = {line.row.specimen for line in self._lines}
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
                leads = list(filter(self._is_certain, leads))
            elif not leads and (is_alone or self._is_revised(own[0])):
                leads = own
            lines = (line for e in leads for line, name in self._cells_like(e) if name == e.name)
            found = {
                line: [e for e in repeated(line.row, own) if self._is_new(line, e.name)]
                for line in dict.fromkeys(lines)
            }
            for line in sorted(found, key=lambda line: -len(found[line])):
                if self._is_move(own, found[line], specimen, line, is_alone):
                    self._move_row(entries, specimen, line)
                    break
            else:
                if self.writer.correct and own[0].stands:
                    missing.append(own)
        moved = {line for line, _ in self.origins}
        new = [line for line in self._lines if line not in moved and self._is_new_row(line)]
        alone = {file for file, owners in rows_by_file.items() if len(owners) == 1}
        self._leftovers.check_rows(missing, new, alone)
        for entry in (e for own in missing for e in own if not e.specimen and not e.read_on):
            if self._leftovers.is_revised(entry):
                self._leftovers.check_column(entry, self._gained(entry.name))

    def _gained(self, name: str, in_new_rows: bool = False) -> list[Line]:
        """The lines that fill in this column, where the notebook has nothing yet."""
        return [
            line
            for line in self._filling[name]
            if self._is_new(line, name) and (in_new_rows or not self._is_new_row(line))
        ]

    def _is_new_row(self, line: Line) -> bool:
        is_known = line.specimen is not None and line.specimen.status == "done"
        return not (is_known or line.row.values.keys() <= self.layout.per_melt)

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
        is_certain = any(map(self._is_certain, found))
        if not correct or slips > 1:
            return is_certain and slips <= 1 + correct
        if own != found:
            return is_certain
        is_near = is_related(self.ledger, specimen, row)
        return numbers >= (1 if is_near else 2) or is_alone or self._is_revised(own[0])

    def _move_row(self, entries: list[Entry], specimen: SpecimenRow | None, line: Line) -> None:
        row, melt = line.row, entries[0].melt
        self._repeated_files.update(entry.file for entry in entries)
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
                shown = [self._stated[digits(e)] > 0 for e in own if e.relation == "="]
                for entry in (self.ledger.entries[e.id] for e in own + of_melt[None]):
                    if entry.name in line.row.blank and entry.status != "corrected":
                        is_stated = (entry.name, digits(entry)) in stated
                        self._move_cell(entry, line, shown, is_stated and not entry.specimen)

    def _move_cell(self, entry: Entry, source: Line, shown: list[bool], is_copy: bool) -> None:
        """``shown``: which of the row's stored numbers the sheet has. A row without them may just
        give one corrected cell. ``is_copy``: another row has this result of the melt."""
        correct, is_certain = self.writer.correct, self._is_certain(entry)
        is_revised = self._is_revised(entry)

        def is_likely(line: Line, name: str) -> bool:
            if line is source or (correct and is_certain):
                return True
            if line.row.melt == entry.melt:
                return name == entry.name and (is_revised or any(shown))
            return name == entry.name and bool(shown) and all(shown)

        cells = self._cells_like(entry) if correct or is_certain else []
        cell = min((c for c in cells if is_likely(*c)), key=_way(entry, source), default=None)
        if not cell and correct and entry.stands and not is_copy:
            cell = self._changed_elsewhere(entry, source)
        if cell:
            self.origins[cell] = entry
            slot = typed_results(self.ledger, entry.melt, entry.specimen)
            copies = [e for e in slot if e.name == entry.name and e.value == entry.value]
            what = f"{entry.name} {entry.value} of {self.ledger.place(entry)}"
            self._vacate([entry] if is_copy else copies, cell[0], what, cell[1])

    def _changed_elsewhere(self, entry: Entry, source: Line) -> tuple[Line, str] | None:
        """Where a result has gone with another value: the one cell that its column has gained."""
        is_intact = not any(self._is_new(source, name) for name in source.row.values)
        is_revised, name = self._leftovers.is_revised(entry), entry.name
        gaining = self._gained(name, in_new_rows=is_intact) if is_intact or is_revised else []
        # A melt's own result may be repeated down its rows.
        cells = {x if entry.specimen else (x.row.melt, x.row.values[name]) for x in gaining}
        if len(cells) == 1 and is_intact and is_revised and not self._is_new_row(gaining[0]):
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


def _way(entry: Entry, source: Line) -> Callable[[tuple[Line, str]], tuple[bool, ...]]:
    """Orders cells by how far a result would have to move to them."""
    return lambda cell: (
        cell[0] is not source,
        cell[1] != entry.name,
        cell[0].row.melt != entry.melt,
    )


def _has_bounds_only(entries: list[Entry]) -> bool:
    return all(entry.relation != "=" for entry in entries if entry.specimen)
