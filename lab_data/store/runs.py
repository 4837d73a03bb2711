"""Adds a dilatometer run's readings to the ledger. Each run counts once, however exported."""

from collections.abc import Mapping, Sequence

from lab_data.dilatometry import Curve, Reader, find_export, fingerprint, read_curve
from lab_data.errors import Refusal
from lab_data.layout import Layout
from lab_data.records import Added, Run, Value
from lab_data.store import amend, files, placing, view
from lab_data.store.ledger import Ledger
from lab_data.store.statements import BY_HAND, Owner, Slot, State, Statement

# The runs of the melt that the file names, those of its own name, and the latest 200 of all.
_SUSPECTS = """
    select s.file, c.fingerprint from standing s join file_contents c on c.id = s.file
    where s.kind = 'run' and (s.melt = ? or s.name = ? or s.file in (
        select id from files order by id desc limit 200))
"""


def add_run(
    ledger: Ledger,
    run: Run,
    layout: Layout,
    melt: str | None = None,
    readers: Sequence[Reader] = (),
    *,
    correct: bool = False,
    again: bool = False,
) -> Added:
    """Stores a run. Another export of a stored one adds nothing, and a longer one replaces it.

    ``correct`` moves a stored run to the melt or specimen that it now names. ``again`` puts these
    readings in place of those that the same file gave before.
    """
    ledger.begin("ingest")
    name, writer = run.file.name, _RunWriter(ledger, run, layout, correct)
    melts = [melt.strip()] if melt else placing.melts_named(ledger, name)
    exports, match = _recognized(ledger, run, melts, readers)

    def ignored(reason: str) -> Added:
        return Added(notes=(f"{name} was ignored: {reason}",))

    if not (seen := next((each for each in exports if each.stands), None)):
        if any(each.state == "replaced" for each in exports) and not (again or correct):
            return ignored("it was replaced. To bring it back, use `planner undo`.")
        return writer.enter(placing.melt_of(ledger, name, melt, writer.notes))
    own = (s.family for s in seen.owner.melt.everything() if s.file == seen.file and s is not seen)
    old = [each for each in ledger.families(own) if each.stands or each.state in BY_HAND]
    readings = [each for each in old if each.kind == "result"]
    is_retracted = bool(readings) and not any(each.stands for each in readings)
    # The name under which a run is stored says nothing new, even if --melt then overruled it.
    is_known = name == seen.name or (any(each.name == name for each in exports) and not correct)
    may_move = match != "shorter" and (melt is not None or not is_known)
    if may_move and (elsewhere := _new_place(seen, melts, name)):
        if not (correct or again or is_retracted or not old):
            raise Refusal(
                f"{name} is the run that is stored as {seen.name}, for {seen.place}. "
                f"To move it to {elsewhere}, store it with --correct."
            )
        target = placing.melt_of(ledger, name, melt, writer.notes)
        return writer.replace(seen, old, target, keep_by_hand=not is_retracted)
    if is_retracted:
        return ignored(f"it was retracted. `planner retract --undo {seen.name}` brings it back.")
    if match == "longer" or again or (match == "same" and writer.results and not old):
        return writer.replace(seen, old, seen.owner, keep_by_hand=True)
    return ignored(f"this run is already stored as {seen.name}, for melt {seen.owner.melt}.")


def _recognized(
    ledger: Ledger, run: Run, melts: list[str], readers: Sequence[Reader]
) -> tuple[list[Statement], str]:
    """The stored exports of a run, and what this file is to the one that counts."""

    def exports_of(file: int) -> list[Statement]:
        stated = ledger.where("kind = 'run' and file = ?", file)
        return ledger.families(each.family for each in stated if each.state != "undone")

    def curve_of(file: int) -> Curve | None:
        (row,) = files.where(ledger, "id = ?", file)
        try:
            return read_curve(files.content(ledger, row), row.columns, readers)
        except Refusal:  # Its reader is gone, or its columns were not recorded.
            return None

    if (stored := files.stored(ledger, run.file)) and (exports := exports_of(stored.id)):
        is_earlier = any(each.stands and each.file != stored.id for each in exports)
        return exports, "shorter" if is_earlier else "same"
    if run.curve is None:
        return [], "other"
    melt = ledger.names.get(melts[0].casefold()) if melts else None
    rows = ledger.execute(_SUSPECTS, (melt, run.file.name)).fetchall()
    # A run from an export or an earlier format gets its fingerprint when it is first needed.
    known = {key: mark or _store_fingerprint(ledger, key, curve_of(key)) for key, mark in rows}
    found = find_export(run.curve, {key: mark for key, mark in known.items() if mark}, curve_of)
    return (exports_of(found[0]), found[1]) if found else ([], "other")


def _store_fingerprint(ledger: Ledger, file: int, curve: Curve | None) -> bytes | None:
    if mark := fingerprint(curve) if curve else None:
        ledger.execute("update file_contents set fingerprint = ? where id = ?", (mark, file))
    return mark


def _new_place(seen: Statement, melts: list[str], file_name: str) -> str | None:
    """The melt or specimen that is now named for a stored run, if it is another one."""
    if len(melts) == 1 and melts[0].casefold() != seen.owner.melt.name.casefold():
        return melts[0]
    named = placing.specimens_named(seen.owner.melt, file_name)
    is_other = file_name != seen.name and len(named) == 1 and named[0] is not seen.owner
    return named[0].name if is_other else None


class _RunWriter:
    """One run while it is stored."""

    def __init__(self, ledger: Ledger, run: Run, layout: Layout, correct: bool) -> None:
        self.ledger, self.run, self.layout, self.correct = ledger, run, layout, correct
        self.name = run.file.name
        self.notes: list[str] = []
        self.process, self.results = _usable(run.process, run.results, layout, self.notes)
        self.earlier: dict[Statement, State] = {}
        """The readings that these replace, each with the state that it was in."""

    def replace(
        self, seen: Statement, old: list[Statement], owner: Owner, keep_by_hand: bool
    ) -> Added:
        """Withdraws a stored run's readings and enters these, with the same edits if asked."""
        # A reading that an edit has given to another specimen or quantity stays there.
        slots = {each.slot for each in old if each.file}
        old = [each for each in old if each.slot in slots]
        self.earlier = {each: each.state for each in old if keep_by_hand}
        for each in (seen, *old):
            self.ledger.step(each, "corrected", f"read again from {self.name}")
        self.notes.append(f"it replaces the earlier reading of this run, from {seen.name}.")
        added = self.enter(owner, seen.family)
        amend.require_consistent(self.ledger, [column.name for column in self.layout.process])
        return added

    def enter(self, owner: Owner, family: int | None = None) -> Added:
        """Stores the run for a specimen, or for a melt whose specimen is still to be found."""
        ledger, file, entered = self.ledger, files.store(self.ledger, self.run.file), []
        ledger.db.table("files").update(file, {"name": self.name, "columns": self.run.columns})
        _store_fingerprint(ledger, file, self.run.curve)
        melt, specimen = owner.melt, None
        if self.results:
            self._require_casting(melt)
            specimen = self._specimen(owner, file)
        else:
            self.notes.append("it has no reading that this campaign uses, so the plan stays.")
        for name, value in self.results.items():
            if specimen and name not in self.layout.per_melt:
                entered += self._read(Slot(specimen, "result", name), value, file)
            else:
                entered += self._read(Slot(melt, "result", name), value, file, specimen)
        ledger.state(
            Slot(specimen or melt, "run", self.name), "", "read", file=file, original=family
        )
        measurements = view.measurements(ledger.db, entered)
        for each in entered:
            if each.stands and all(each.id != measurement.id for measurement in measurements):
                self.notes.append(f"the typed {each.slot} stands; the run reads {each.value}.")
        notes = tuple(f"{self.name}: {note}" for note in dict.fromkeys(self.notes))
        return Added(measurements, (), notes)

    def _require_casting(self, melt: Owner) -> None:
        if self.layout.elements and not melt.inputs("element"):
            raise Refusal(f"{self.name}: {melt} has no composition. First ingest a sheet with it.")
        if melt.marks("failed") and not self.correct:
            raise Refusal(
                f"{self.name} is a run of {melt}, whose casting failed. If it is of another melt, "
                f"name that. If {melt} was cast after all, ingest it with --correct."
            )
        self.ledger.unmark(melt, "failed")

    def _specimen(self, owner: Owner, file: int) -> Owner | None:
        """Finds the specimen and stores its treatment. A quench uses up no planned hold."""
        ledger, layout, stated = self.ledger, self.layout, self.run.process
        specimen: Owner | None = owner
        if not owner.cut_from:
            specimen = placing.specimen_of(
                ledger, self.name, owner, self.process, layout, self.notes
            )
        own = [name for name in self.results if name not in layout.per_melt]
        if (missing := layout.missing(self.process)) and not own:
            return specimen
        if missing and not specimen:
            raise Refusal(
                f"{self.name} gives {own[0]} but no {', '.join(missing)}, so its specimen is "
                f"unknown. Put the name of a specimen of {owner} in the file's name."
            )
        specimen = specimen or ledger.add_specimen(owner, None)
        if specimen is not owner and ledger.status(specimen) != "done":
            amend.test_again(ledger, specimen)
        optional = [c for c in layout.optional if c.name in stated and c.admits(stated[c.name])]
        for name in (*self.process, *(column.name for column in optional)):
            self._read(Slot(specimen, "process", name), Value(stated[name]), file)
        return specimen

    def _read(
        self, slot: Slot, value: Value, file: int, read_on: Owner | None = None
    ) -> list[Statement]:
        """Enters one reading, and after it any edit that its earlier form has had."""
        ledger, earlier = self.ledger, self.earlier
        lab = self.run.lab or next((s.lab for s in earlier if s.lab and s.file), "")
        ingest = min((each.ingest for each in earlier), default=ledger.ingest)
        details = {"read_on": read_on, "ingest": ingest, "word": self.layout.word(slot.name, value)}
        details["lab"] = ledger.lab(lab) if slot.kind == "result" else ""
        entered = [ledger.state(slot, value, "read", file=file, **details)]
        for old in (each for each in earlier if (each.kind, each.name) == (slot.kind, slot.name)):
            if old.original:
                edit = details | {"word": old.word, "lab": old.lab, "original": entered[0].id}
                entered.append(ledger.state(slot, old.value, old.origin, **edit))
            if earlier[old] in BY_HAND:
                reason = f"as it was before {self.name} was read again"
                ledger.step(entered[-1], earlier[old], reason)
        return entered


def _usable(
    process: Mapping[str, float], results: Mapping[str, Value], layout: Layout, notes: list[str]
) -> tuple[dict[str, float], dict[str, Value]]:
    """The settings and readings that the campaign can use. The rest is noted, and not refused."""
    quantities = {column.name: column for column in layout.quantities}
    if unknown := [name for name in results if name not in quantities]:
        notes.append(f"this campaign does not use {', '.join(unknown)}.")
    kept = {name: value for name, value in results.items() if name in quantities}
    for name, value in list(kept.items()):
        if not quantities[name].admits(value.number):
            notes.append(f"{name} = {kept.pop(name)} is implausible, and was left out.")
    columns = [column for column in layout.process if column.name in process]
    for column in columns:
        if not column.admits(process[column.name]):
            notes.append(
                f"{column.name} = {process[column.name]:g} is implausible, "
                "so only the melt's own quantities were kept."
            )
            return {}, {name: kept[name] for name in kept if name in layout.per_melt}
    return {column.name: process[column.name] for column in columns}, kept
