"""Edits: new statements that take the place of stored ones, which stay in the history."""

from lab_data.errors import Refusal
from lab_data.records import Added, Sheet, Value
from lab_data.store import amend, view
from lab_data.store.ledger import Ledger
from lab_data.store.statements import Owner, Slot, Statement, as_text


def edit(ledger: Ledger, sheet: Sheet, result: int | None = None, reason: str = "") -> Added:
    """Puts what a sheet of one row says in the place of what is stored.

    The row has contents or process variables, and may have the one result that replaces ``result``.
    """
    ledger.begin("edit", reason)
    (row,) = sheet.rows
    if not (melt := ledger.melt(row.melt)) or (result is not None and melt.marks("failed")):
        raise Refusal(f"The notebook has no melt {row.melt} that can have results.")
    specimen, entered = melt.specimen(row.specimen), list[Statement]()
    if result is not None:
        specimen, entered = _edit_result(ledger, sheet, melt, amend.named(ledger, result), reason)
    changed = []
    inputs: dict[str, float | str] = row.process | row.composition
    for name, value in inputs.items() if specimen or result is None else ():
        is_own = name in row.process and name not in sheet.layout.per_melt
        if not (owner := specimen if is_own else melt):
            raise Refusal(f"{name} belongs to a specimen. Name one of {melt}.")
        slot = Slot(owner, "process" if name in row.process else "element", name)
        changed += _edit_input(ledger, slot, value, reason)
    amend.require_consistent(ledger)
    return Added(view.measurements(ledger.db, entered), tuple(changed))


def _edit_result(
    ledger: Ledger, sheet: Sheet, melt: Owner, olds: list[Statement], reason: str
) -> tuple[Owner | None, list[Statement]]:
    """Replaces a result and its repetitions. Returns its specimen and the new statements."""
    (row,), old = sheet.rows, olds[0]
    ((name, value),) = row.values.items()
    specimen, lab = melt.specimen(row.specimen), ledger.lab(row.lab)
    slot, read_on = Slot(melt, "result", name), specimen
    if name not in sheet.layout.per_melt:
        is_known = specimen and specimen.inputs("process")
        if not is_known and (missing := sheet.layout.missing(row.process)):
            raise Refusal(f"{name} needs a specimen: name one, or give {', '.join(missing)}.")
        specimen = specimen or ledger.add_specimen(melt, row.specimen)
        slot, read_on = Slot(specimen, "result", name), None
        for rival in slot.statements() if (slot, lab) != (old.slot, old.lab) else ():
            if rival.stands and rival.lab == lab:
                raise Refusal(f"{slot} is already {rival}. Retract that first.")
        ledger.unmark(specimen, "retracted")
    stays = (slot, read_on) == (old.slot, old.read_on)
    if stays and (lab, as_text(value)) == (old.lab, old.text):
        return specimen, []
    for each in olds:
        ledger.step(each, "edited", reason)
    details = {"word": sheet.layout.word(name, value), "lab": lab}
    places = {each: each.read_on for each in olds} if stays else {old: read_on}
    return specimen, [
        _restate(ledger, each, slot, value, read_on=place, **details)
        for each, place in places.items()
    ]


def _edit_input(ledger: Ledger, slot: Slot, value: float | str, reason: str) -> list[str]:
    """Replaces a content or a setting, and says so. For an untested specimen that is its plan."""
    is_plan = slot.owner.cut_from and ledger.status(slot.owner) in ("pending", "cancelled")
    plans = (each for each in slot.statements() if each.stands and each.origin == "proposed")
    old = next(plans, None) if is_plan else slot.owner.inputs(slot.kind).get(slot.name)
    if old and old.text == as_text(value):
        return []
    if old and (is_plan or old.origin != "proposed"):
        ledger.step(old, "edited", reason)
        new = _restate(ledger, old, slot, value)
    else:
        new = ledger.state(slot, value, "proposed" if is_plan else "typed")
    return [f"{slot}: {old or 'nothing'} is now {new}"]


def edit_lab(ledger: Ledger, name: str, lab: str, reason: str = "") -> None:
    """Gives the results in force of a melt or a specimen to another lab."""
    ledger.begin("edit", reason)
    results, lab = {each.id: each for each in amend.named(ledger, name)}, ledger.lab(lab)
    for measurement in view.measurements(ledger.db, results.values()):
        for old in amend.with_repeats(results[measurement.id]) if measurement.lab != lab else ():
            ledger.step(old, "edited", reason)
            _restate(ledger, old, old.slot, old.value, word=old.word, lab=lab, read_on=old.read_on)
    amend.require_consistent(ledger)


def _restate(
    ledger: Ledger, old: Statement, slot: Slot, value: Value | float | str, **details: object
) -> Statement:
    """States the edited form of ``old``, as a member of its family."""
    # An edited reading stays one of its run's. As a typed value, it would overrule other runs.
    origin = old.origin if slot == old.slot else "typed"
    is_of_melt = origin == "typed" and not slot.owner.cut_from
    details["may_repeat"] = is_of_melt and (old.may_repeat or slot != old.slot)
    return ledger.state(slot, value, origin, original=old.family, ingest=old.ingest, **details)
