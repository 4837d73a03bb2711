"""What a user means by a name: a melt, a specimen or a file."""

from pathlib import PurePath

from lab_data.errors import Refusal
from lab_data.store.ledger import Ledger
from lab_data.store.rows import FileRow, MeltRow, SpecimenRow


def melt(ledger: Ledger, name: str) -> MeltRow | None:
    """In any letter case, unless only a specimen is spelled exactly so."""
    row = ledger.melt(name)
    is_specimen = any(each.name == name for each in ledger.specimens_called(name))
    return None if row and row.name != name and is_specimen else row


def specimen(ledger: Ledger, name: str) -> SpecimenRow | None:
    """By its name, or as MELT/NAME."""
    rows = ledger.specimens_called(name)
    for slash in (index for index, character in enumerate(name) if character == "/"):
        namesakes = ledger.specimens_called(name[slash + 1 :])
        rows += [row for row in namesakes if row.melt.casefold() == name[:slash].casefold()]
    # What a correction has left behind must not hide the specimen itself.
    rows = [row for row in rows if row.status != "cancelled" or row.is_planned] or rows
    if len(rows) > 1:
        choices = ", ".join(f"{row.melt}/{row.name}" for row in rows)
        raise Refusal(f"Several melts have a specimen {name}. Write one of {choices}.")
    return next(iter(rows), None)


def file(ledger: Ledger, name: str) -> FileRow | None:
    """By its name, or as NAME@ID. A run's earlier export stands for the one that replaced it."""
    found = {}
    for row in ledger.files.values():
        if {name, PurePath(name).name} & {row.name, f"{row.name}@{row.id}"}:
            while row.replaced_by:
                row = ledger.files[row.replaced_by]
            found[row.id] = row
    if len(found) > 1:
        choices = ", ".join(f"{row.name}@{row.id} ({row.recorded})" for row in found.values())
        raise Refusal(f"Several files were ingested as {name}. Write one of {choices}.")
    return next(iter(found.values()), None)
