"""Rows that give a treatment and no result: specimens that the lab has planned by itself."""

import math
from collections.abc import Sequence

from lab_data.records import Row
from lab_data.store import pending
from lab_data.store.ledger import Ledger
from lab_data.store.matching import Line, distance, missing_process
from lab_data.store.names import respelled
from lab_data.store.rows import SpecimenRow
from lab_data.store.writing import Writer


def add_plans(writer: Writer, lines: Sequence[Line]) -> None:
    """Comes last, so that such a row takes no specimen away from a row with results."""
    ledger, layout, name = writer.ledger, writer.sheet.layout, lines[0].row.melt
    waiting = [
        line
        for line in lines
        if layout.process
        and not (line.row.values or line.row.proposed or missing_process(line.row.process, layout))
    ]
    if not waiting or ledger.melt_row(name).status == "failed":
        return
    own = [
        c.name
        for c in (*layout.process, *layout.optional)
        if c in layout.process or c.per != "melt"
    ]
    taken = {line.specimen.id for line in lines if line.specimen}
    free = [s for s in ledger.specimens_of(name) if s.id not in taken and _exists(ledger, s)]
    # The nearest first: a row at 355 °C must not take the specimen of the row at 350 °C.
    pairs = sorted(
        (far, place, specimen)
        for place, line in enumerate(waiting)
        for specimen in free
        if not line.specimen
        and _may_be_named(specimen, line.row)
        and (far := _distance(writer, specimen, line.row)) <= 1
    )
    for _, place, specimen in pairs:
        if not waiting[place].specimen and specimen.id not in taken:
            waiting[place].specimen = specimen
            taken.add(specimen.id)
    for line in waiting:
        row = line.row
        found = line.specimen or ledger.specimen(name, row.specimen)
        known = ledger.specimens[found.id] if found else ledger.add_specimen(name, row.specimen)
        is_open = known.status == "pending" and not known.batch
        if not _exists(ledger, known) or (is_open and _distance(writer, known, row) > 0):
            process = {n: number for n, number in row.process.items() if n in own}
            why = {"why": f"planned in {writer.sheet.file.name}"}
            pending.plan(ledger, known, process, why)
            text = "has no result for {}: stored as pending. `planner cancel` drops such work"
            writer.remark(text, known.name)
        if row.specimen and not known.named:
            ledger.change_specimen(known.id, name=row.specimen, named=True)
        line.specimen = known


def _exists(ledger: Ledger, specimen: SpecimenRow) -> bool:
    """Unlike a name that a correction has left behind."""
    return bool(ledger.in_force(specimen.melt, specimen.id, "process"))


def _may_be_named(specimen: SpecimenRow, row: Row) -> bool:
    return not (row.specimen and specimen.named) or bool(respelled(row.specimen, [specimen.name]))


def _distance(writer: Writer, specimen: SpecimenRow, row: Row) -> float:
    """From the nearest of its treatments: the sheet may not have followed `planner next`."""
    entries = writer.ledger.entries_of(specimen.melt, specimen.id)
    known = [e for e in entries if e.kind == "process" and (e.stands or e.origin == "proposed")]
    steps = (
        min((distance(row.process, {e.name: e}, [column]) for e in known), default=math.inf)
        for column in writer.sheet.layout.process
    )
    return max(steps, default=0)
