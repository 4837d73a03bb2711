"""Results that are taken back, brought back or edited."""

from lab_data.errors import Refusal
from lab_data.records import EDITED, Added, Measurement, Sheet
from lab_data.store import lookup
from lab_data.store.inputs import Inputs
from lab_data.store.ledger import Ledger
from lab_data.store.matching import missing_process
from lab_data.store.releasing import release_melt, release_specimen
from lab_data.store.rows import Entry, FileRow, Slot, digits, now
from lab_data.store.writing import Writer


def retract(
    ledger: Ledger, name: str | int, quantity: str | None, reason: str
) -> list[Measurement]:
    entries, run = _entries(ledger, name, quantity)
    chosen = [entry for entry in entries if entry.stands]
    if not chosen:
        others = (
            e.name for e in _entries(ledger, name, None)[0] if e.stands and e.kind == "result"
        )
        has = ", ".join(dict.fromkeys(others))
        raise Refusal(
            f"{name} has no {quantity or 'results'} to retract." + f" It has {has}." * bool(has)
        )
    measurements = ledger.measurements(chosen)
    for entry in chosen:
        ledger.end(entry, "retracted", reason)
    if run and run.melt:
        if run.specimen:
            release_specimen(ledger, run.specimen, reason)
        release_melt(ledger, run.melt)
    return [m for m in measurements if not _lives_on(ledger, ledger.entries[m.id])]


def _lives_on(ledger: Ledger, entry: Entry) -> bool:
    """A reading that another row repeats is still in force there, and keeps its forecast."""
    for copy in _copies(ledger, entry):
        if copy.status == "in force":
            query = """
                replace into forecasts
                select ?, calibration, centre, low, high, distance, chance, relation, number
                from forecasts where measurement = ?
            """
            ledger.connection.execute(query, (copy.id, entry.id))
            return True
    return False


def _copies(ledger: Ledger, entry: Entry) -> list[Entry]:
    if entry.origin != "typed":
        return [entry]
    same = (entry.origin, entry.lab, digits(entry))
    return [e for e in ledger.entries_in(entry.slot) if (e.origin, e.lab, digits(e)) == same]


def unretract(ledger: Ledger, name: str | int, quantity: str | None) -> list[Measurement]:
    """A value stays out where another has since been given in its place."""
    back = []
    for entry in reversed(_entries(ledger, name, quantity)[0]):
        rivals = (e for e in ledger.entries_in(entry.slot) if e.stands and e.origin == entry.origin)
        is_taken = bool(entry.specimen or entry.read_on) and any(
            (e.lab, e.read_on) == (entry.lab, entry.read_on) for e in rivals
        )
        if entry.status != "retracted" or is_taken or entry.reason == EDITED:
            continue
        if ledger.melt_row(entry.melt).status == "failed":
            raise Refusal(
                f"The casting of {entry.melt} failed. First undo that with cancel --undo."
            )
        back.append(ledger.put(entry._replace(status="in force", changed=now(), reason=None)))
        ledger.settle(entry.slot)
        ledger.change_melt(entry.melt, status="cast")
        if entry.specimen:
            _take_up(ledger, entry)
    if not back:
        raise Refusal(f"{name} has no retracted {quantity or 'results'} to bring back.")
    return list(ledger.measurements(back))


def _take_up(ledger: Ledger, entry: Entry) -> None:
    """A run's reading needs the run's treatment back too."""
    ledger.change_specimen(entry.specimen or 0, status="done")
    for other in ledger.entries_of(entry.melt, entry.specimen):
        if other.kind == "process" and other.status == "retracted" and other.file == entry.file:
            ledger.put(other._replace(status="in force", changed=now(), reason=None))
            ledger.settle(other.slot)


def edit(ledger: Ledger, result: int, sheet: Sheet) -> Added:
    """Put the one result of a sheet of one row in the place of a stored one.

    The old value counts as retracted, so that the sheet it came from cannot bring it back.
    """
    old, (row,) = _result(ledger, result), sheet.rows
    ((name, value),) = row.values.items()
    if old.status != "in force":
        raise Refusal(f"Result {result} is no longer in force. See `planner history`.")
    melt = ledger.melt(row.melt)
    if not (melt and melt.status != "failed" and ledger.in_force(melt.name, None, "element")):
        raise Refusal(f"The notebook has no melt {row.melt} that can have results.")
    is_own = name not in sheet.layout.per_melt
    specimen = ledger.specimen(melt.name, row.specimen)
    if is_own and not specimen:
        if missing := missing_process(row.process, sheet.layout):
            raise Refusal(f"{name} needs a specimen: name one, or give {', '.join(missing)}.")
        specimen = ledger.add_specimen(melt.name, row.specimen)
    key = specimen.id if specimen else None
    slot = Slot(melt.name, key if is_own else None, "result", name)
    for rival in ledger.entries_in(slot) if is_own and slot != old.slot else ():
        if rival.status == "in force" and rival.lab == row.lab:
            raise Refusal(f"{ledger.describe(slot)} is already {rival.value}. Retract that first.")

    writer = Writer(ledger, sheet, correct=True)
    if key and (is_own or ledger.specimens[key].status == "done"):
        Inputs(writer).add_treatment(melt.name, key, row)
        ledger.change_specimen(key, status="done")
    ledger.change_melt(melt.name, status="cast")
    read_on = None if is_own else key
    unchanged = (old.slot, old.read_on, old.lab, digits(old))
    if (slot, read_on, row.lab, digits(value)) == unchanged:
        return writer.outcome()
    for entry in _entries(ledger, result, None)[0]:
        if entry.stands:
            ledger.end(entry, "retracted", EDITED)
    # One of several runs' readings stays a reading: as a typed value it would overrule the rest.
    is_reading = old.origin == "read" and slot == old.slot and not is_own
    entry = ledger.enter(
        slot,
        value,
        "read" if is_reading else "typed",
        old.file if is_reading else None,
        lab=row.lab,
        read_on=read_on,
        ingest=old.ingest,
        word=sheet.layout.word(name, value),
        reason=f"in place of result {old.id}",
    )
    writer.entered.append(entry)
    if old.specimen and ledger.specimens[old.specimen].is_planned:
        _reopen(ledger, old)
    return writer.outcome()


def _reopen(ledger: Ledger, moved: Entry) -> None:
    """A planned specimen that has given all its results to others is still to be tested."""
    entries = ledger.entries_of(moved.melt, moved.specimen)
    if moved.specimen and all(e.reason == EDITED for e in entries if e.kind == "result"):
        ledger.change_specimen(moved.specimen, status="pending")


def _result(ledger: Ledger, key: int) -> Entry:
    entry = next(iter(ledger.entries_with("id", key)), None) if abs(key) < 2**63 else None
    if entry is None or entry.kind != "result":
        raise Refusal(f"The notebook has no result {key}. `planner results` lists their numbers.")
    return entry


def _entries(
    ledger: Ledger, name: str | int, quantity: str | None
) -> tuple[list[Entry], FileRow | None]:
    """The results that a name stands for. A whole run is returned too, and has its treatment."""
    if isinstance(name, int):
        return _copies(ledger, _result(ledger, name)), None
    if melt := lookup.melt(ledger, name):
        entries = ledger.entries_under(melt.name)
    elif specimen := lookup.specimen(ledger, name):
        entries = ledger.entries_from(specimen)
    elif file := lookup.file(ledger, name):
        entries = ledger.entries_with("file", file.id)
        if file.melt and quantity is None:
            return entries, file
    else:
        raise Refusal(f"The notebook has no melt, specimen or file {name}. Check the name.")
    results = (entry for entry in sorted(entries) if entry.kind == "result")
    return [
        e for e in results if quantity is None or e.name.casefold() == quantity.casefold()
    ], None
