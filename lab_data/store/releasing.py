"""Specimens and melts whose results have gone elsewhere return to what they were before."""

from lab_data.store.ledger import Ledger


def release_specimen(ledger: Ledger, key: int, reason: str) -> None:
    """A specimen that is left without results is pending again, if it was proposed.

    Any other is as if never mentioned, until a row of a sheet plans it again.
    """
    specimen = ledger.specimens[key]
    entries = ledger.entries_of(specimen.melt, key)
    has_run = any(entry.stands and entry.origin == "read" for entry in entries)
    has_typed = any(
        e.kind == "result" and e.origin == "typed" and e.status != "corrected" for e in entries
    )
    if has_run or has_typed or (specimen.batch and specimen.status != "done"):
        return
    for entry in entries:
        if entry.stands and (entry.origin == "typed" or not specimen.batch):
            ledger.end(entry, "corrected", reason)
    if specimen.batch:
        ledger.change_specimen(key, status="pending")
    else:
        ledger.change_specimen(key, status="cancelled", advice="{}")


def release_melt(ledger: Ledger, melt: str) -> None:
    """Likewise a melt of which no more is known than was proposed."""
    origins = {entry.origin for entry in ledger.entries_under(melt) if entry.stands}
    if origins <= {"proposed"} and ledger.melt_row(melt).status == "cast":
        ledger.change_melt(melt, status="pending" if origins else "cancelled")
