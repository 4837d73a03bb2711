"""A sheet's compositions and treatments, which may be what was done or only what was proposed.

A lab fills results into the proposal, and leaves the rest of it as it was printed. Such cells say
nothing against an analysis or a run.
"""

import math
from collections.abc import Sequence

from lab_data.records import Row, Value
from lab_data.store.rows import Entry, Slot
from lab_data.store.writing import Statement, Writer

# A melt misses its aim by at most this many wt.%, plus this share. More is taken for a slip.
_MISS_WT, _MISS_SHARE = 0.25, 0.5
_TRACE_WT, _DECIMAL_SLIP = 0.1, 8.0


class Inputs:
    def __init__(self, writer: Writer) -> None:
        self.writer, self.ledger, self.sheet = writer, writer.ledger, writer.sheet
        self._required = {column.name for column in self.sheet.layout.process}
        self._per_melt = self.sheet.layout.per_melt - self._required
        self._result_files: dict[int | None, bool] = {}

    def add_composition(self, rows: Sequence[Row]) -> bool:
        """Returns whether it shows that the melt was cast."""
        first, ledger = rows[0], self.ledger
        melt, stated = first.melt, first.composition
        aim = {name: entry.number for name, entry in ledger.planned(melt, None).items()}
        actual = ledger.in_force(melt, None, "element")
        as_aimed = {n for n in stated if aim and math.isclose(stated[n], aim.get(n, 0.0))}
        untouched = bool(aim) and as_aimed >= stated.keys() & aim.keys()
        is_analysis = not any(row.values or row.specimen or row.proposed for row in rows)
        is_analysis &= not any(row.process.keys() & self._required for row in rows)
        if aim and not untouched and all(math.isclose(actual[n].number, aim[n]) for n in aim):
            # So far a sheet may have copied the aim, which was no analysis.
            for copy in (actual[n] for n in aim if n in stated and actual[n].origin == "typed"):
                ledger.end(copy, "corrected", f"analysed in {self.sheet.file.name}")
        for name, content in stated.items():
            slot, old = Slot(melt, None, "element", name), actual.get(name)
            differs = old is not None and not math.isclose(old.number, content)
            if name in as_aimed and old and differs:
                is_copy = untouched or (not is_analysis and not self._has_results(old.file))
                if is_copy and not (is_analysis and self.writer.correct):
                    text = (
                        "repeats the proposal, so the analysis was kept for {}. To undo an "
                        "analysis, ingest a sheet of compositions alone with --correct"
                    )
                    self.writer.remark(text, ledger.describe(slot))
                    continue
            elif name in as_aimed and untouched:
                continue
            elif old and differs and name in aim and _is_far(content, aim[name]):
                objection = (
                    f"{ledger.describe(slot)} is {content:g}, far from its aim {aim[name]:g}"
                )
                self.writer.change(f"{first.where}: {objection}", objection)
            self.writer.write(slot, [Statement(first, Value(content))])
        return bool(stated) and (is_analysis or not untouched)

    def add_treatment(self, melt: str, specimen: int, row: Row) -> None:
        """A specimen that was planned again has several proposals, and each may come back."""
        entries = self.ledger.entries_of(melt, specimen)
        plans = [entry for entry in entries if entry.origin == "proposed"]
        actual = self.ledger.in_force(melt, specimen, "process") if plans else {}
        for name, number in row.process.items():
            slot, old = Slot(melt, specimen, "process", name), actual.get(name)
            if name in self._per_melt:
                continue
            if old and any(p.name == name and math.isclose(number, p.number) for p in plans):
                if math.isclose(number, old.number):
                    if name not in self._required or old.origin == "read":
                        continue
                elif old.origin == "proposed":
                    text = "has the plan from before `planner next`, taken as what was run, for {}"
                    self.writer.remark(text, self.ledger.describe(slot))
                elif not self._corrects(row, old, entries):
                    text = "repeats the proposal, so what was run was kept for {}"
                    self.writer.remark(text, self.ledger.describe(slot))
                    continue
            self.writer.write(slot, [Statement(row, Value(number))])

    def _corrects(self, row: Row, old: Entry, entries: Sequence[Entry]) -> bool:
        """Whether a row with the planned value means it, against what was ``old``."""
        if old.origin == "read":
            return self.writer.correct and not row.proposed
        is_same_row = any(e.file == old.file and e.name in row.values for e in entries)
        return is_same_row or not row.proposed

    def add_melt_treatment(self, rows: Sequence[Row]) -> None:
        """Optional inputs that a whole melt shares, such as its grain size."""
        melt = rows[0].melt
        stated = {n: row for row in rows for n in row.process if n in self._per_melt}
        for name, row in stated.items():
            value = Value(row.process[name])
            is_typed = name in self.ledger.in_force(melt, None, "process")
            if is_typed or not any(plan.value.agrees(value) for plan in self._plans(melt, name)):
                self.writer.write(Slot(melt, None, "process", name), [Statement(row, value)])

    def _plans(self, melt: str, name: str) -> list[Entry]:
        entries = self.ledger.entries_under(melt)
        return [entry for entry in entries if entry.origin == "proposed" and entry.name == name]

    def _has_results(self, file: int | None) -> bool:
        if file not in self._result_files:
            entries = self.ledger.entries_with("file", file)
            self._result_files[file] = any(entry.kind == "result" for entry in entries)
        return self._result_files[file]


def _is_far(content: float, aim: float) -> bool:
    low, high = sorted((content, aim))
    is_shifted = high > _TRACE_WT and high > _DECIMAL_SLIP * low > 0
    return is_shifted or high - low > _MISS_WT + _MISS_SHARE * low
