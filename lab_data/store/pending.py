"""Pending work: added, planned again, cancelled and brought back."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from lab_data.errors import Refusal
from lab_data.records import Melt, Specimen
from lab_data.store.ledger import Ledger, now
from lab_data.store.statements import Owner, Slot
from lab_data.store.view import View

_MELTS_WITH_PENDING_WORK = """
    select melt from specimen_status where status = 'pending'
    union select name from melt_status where status = 'pending'
"""


def add_batch(
    ledger: Ledger,
    goal: str,
    seed: int,
    melts: Sequence[Melt],
    specimens: Sequence[Specimen],
    options: Mapping[str, Any] | None = None,
) -> int:
    """Records new melts, and specimens of any melt, as pending. Returns the batch's number."""
    ledger.begin("propose")
    text = json.dumps(dict(options or {}), default=float)
    batch = ledger.insert("batches", created=now(), goal=goal, seed=seed, options=text)
    for aim in melts:
        if ledger.melt(aim.name):
            raise Refusal(f"The notebook already has a melt {aim.name}. Propose again.")
        melt = ledger.add_melt(aim.name)
        for symbol, content in aim.composition.items():
            ledger.state(Slot(melt, "element", symbol), content, "proposed")
        for name, value in aim.process.items():
            ledger.state(Slot(melt, "process", name), value, "proposed")
        if aim.status == "cast":
            ledger.mark(melt, "cast")
    for plan in specimens:
        _plan(ledger, _new_specimen(ledger, ledger[plan.melt], plan.name, batch), plan)
    return batch


def _new_specimen(ledger: Ledger, melt: Owner, name: str, batch: int | None) -> Owner:
    if melt.specimen(name):
        raise Refusal(f"The notebook already has a specimen {name}. Propose again.")
    ledger.unmark(melt, "cancelled")
    return ledger.add_specimen(melt, name, batch)


def _plan(ledger: Ledger, specimen: Owner, plan: Specimen) -> None:
    """Gives a specimen this treatment, in place of any that was planned before."""
    ledger.label(specimen, advice=json.dumps(dict(plan.advice), ensure_ascii=False, default=float))
    for each in specimen.statements["process"]:
        if each.stands and each.origin == "proposed":
            ledger.step(each, "corrected", "planned again")
    for name, value in plan.process.items():
        ledger.state(Slot(specimen, "process", name), value, "proposed")


def replan(ledger: Ledger, name: str, specimens: Sequence[Specimen]) -> None:
    """Puts these specimens in place of a cast melt's pending ones, without making a batch.

    One that has the name of a pending specimen is that same piece with a new plan.
    """
    ledger.begin("plan again")
    melt = ledger.melt(name)
    if melt is None or ledger.status(melt) != "cast":
        raise Refusal(f"The notebook has no cast melt {name}. First ingest its analysis.")
    pending = {each.name.casefold(): each for each in _having(ledger, melt, "pending")}
    batch = max((each.batch for each in melt.specimens.values() if each.batch), default=None)
    for plan in specimens:
        piece = pending.pop(plan.name.casefold(), None)
        _plan(ledger, piece or _new_specimen(ledger, melt, plan.name, batch), plan)
    for piece in pending.values():
        ledger.mark(piece, "cancelled")


def cancel(ledger: Ledger, names: Sequence[str] = (), failed: bool = False) -> list[Specimen]:
    """Drops the pending work of these melts or specimens, or all of it, and returns it."""
    ledger.begin("cancel")
    if failed and not names:
        raise Refusal("Name the melts whose casting failed.")
    targets = [ledger.require(name) for name in names]
    targets = targets or [ledger[name] for name in ledger.column(_MELTS_WITH_PENDING_WORK)]
    for target in targets:
        if failed and target.cut_from:
            raise Refusal(
                f"{target.name} is a specimen. To mark a failed casting, name {target.melt}."
            )
        if failed and target.has_results():
            raise Refusal(f"{target} has results. If its casting failed, retract them first.")
        if failed:
            ledger.mark(target, "failed")
        elif ledger.status(target) != "pending" and not _having(ledger, target, "pending"):
            raise Refusal(f"{target.name} has no pending work. To take results back, retract them.")
    dropped = [each for target in targets for each in _having(ledger, target, "pending")]
    for each in dropped:
        ledger.mark(each, "cancelled")
    for melt in (target.melt for target in targets):
        if ledger.status(melt) == "pending" and not _having(ledger, melt, "pending"):
            ledger.mark(melt, "cancelled")
    return _records(ledger, dropped)


def reinstate(ledger: Ledger, names: Sequence[str]) -> list[Specimen]:
    """Undoes a cancellation or the mark of a failed casting, and returns what is pending again."""
    ledger.begin("reinstate")
    if not names:
        raise Refusal("Name the melts or specimens to bring back.")
    back = []
    for target in map(ledger.require, names):
        has_failed, cancelled = target.melt.marks("failed"), _having(ledger, target, "cancelled")
        if has_failed and target.cut_from:
            raise Refusal(f"The casting of {target.melt} failed. To undo that, name the melt.")
        if not (cancelled or has_failed):
            raise Refusal(f"{target.name} has no cancelled work.")
        back += cancelled
        ledger.unmark(target.melt, "failed")
        ledger.unmark(target.melt, "cancelled")
    for each in back:
        ledger.unmark(each, "cancelled")
    return _records(ledger, back)


def _having(ledger: Ledger, owner: Owner, status: str) -> list[Owner]:
    """Those of a melt's specimens, or the one specimen, that have this status."""
    specimens = [owner] if owner.cut_from else owner.specimens.values()
    return [each for each in specimens if ledger.status(each) == status]


def _records(ledger: Ledger, specimens: Sequence[Owner]) -> list[Specimen]:
    found = View().updated(ledger.db, {each.melt.name for each in specimens}).specimens
    return [found[key] for key in sorted({each.id for each in specimens})]
