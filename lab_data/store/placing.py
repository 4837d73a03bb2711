"""Which melt and specimen a dilatometer run is of."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from pathlib import PurePath

from lab_data.errors import Refusal
from lab_data.layout import Layout
from lab_data.store.ledger import Ledger
from lab_data.store.matching import distance
from lab_data.store.statements import Owner


def melts_named(ledger: Ledger, file_name: str) -> list[str]:
    """The melts that a file's name holds, or else those whose specimens it holds."""
    if melts := _named_in(file_name, {melt: [melt] for melt in ledger.names.values()}):
        return melts
    spellings = defaultdict(list)
    for melt, name in ledger.execute("select melt, name from specimens where named"):
        spellings[melt].append(name)
    return _named_in(file_name, spellings)


def specimens_named(melt: Owner, file_name: str) -> list[Owner]:
    spellings = {key: [s.name, f"{melt} {s.name}"] for key, s in melt.specimens.items() if s.named}
    return [melt.specimens[key] for key in _named_in(file_name, spellings)]


def melt_of(ledger: Ledger, file_name: str, given: str | None, notes: list[str]) -> Owner:
    """The melt that the user has ``given``, or else the one that the file's name holds."""
    melts = melts_named(ledger, file_name)
    if given is None and len(melts) != 1:
        found = f"fits the melts {' and '.join(melts)}" if melts else "holds no known melt"
        raise Refusal(
            f"The name of {file_name} {found}. "
            "Give --melt, or name the file after its melt or specimen."
        )
    if not (melt := ledger.melt(melts[0] if given is None else given.strip())):
        raise Refusal(
            f"{file_name}: the notebook has no melt {given}. "
            "Check the name, or first ingest a sheet with its composition."
        )
    if melts and melt.name not in melts:
        notes.append(f"stored for {melt} as asked, though its name says {melts[0]}.")
    return melt


def specimen_of(
    ledger: Ledger,
    file_name: str,
    melt: Owner,
    process: Mapping[str, float],
    layout: Layout,
    notes: list[str],
) -> Owner | None:
    """The specimen that the file names, or else the nearest one that has no run yet."""

    def far(specimen: Owner) -> float:
        stored = specimen.inputs("process")
        if process.keys() - stored.keys():
            return math.inf
        return max(
            (distance(layout.inputs[n], x, stored[n]) for n, x in process.items()), default=0
        )

    named = specimens_named(melt, file_name)
    if len(named) > 1:
        names = " and ".join(specimen.name for specimen in named)
        raise Refusal(f"The name of {file_name} fits the specimens {names}. Rename the file.")
    for specimen in named:
        if process and _has_run(specimen):
            notes.append(f"{specimen} already has a run, so this one is of another specimen.")
            break
        expected = [each for each in specimen.inputs("process").values() if each.name in process]
        if expected and far(specimen) > 1:
            mismatch = ", ".join(
                f"{s.name} = {process[s.name]:g} where {specimen} has {s}" for s in expected
            )
            if any(s.origin == "typed" for s in expected) and ledger.status(specimen) == "done":
                raise Refusal(
                    f"{file_name} shows {mismatch}. Rename the file, or correct the sheet."
                )
            notes.append(f"it shows {mismatch}; the run counts.")
        return specimen
    free = (s for s in melt.specimens.values() if process and not _has_run(s))
    near = {s: status for s in free if far(s) <= 1 and (status := ledger.status(s)) != "void"}
    return min(near, key=lambda s: (far(s), near[s] != "pending"), default=None)


def _has_run(specimen: Owner) -> bool:
    return any(each.origin == "read" and each.stands for each in specimen.statements["process"])


def _named_in(file_name: str, spellings: Mapping[str, list[str]]) -> list[str]:
    """The keys whose name is in the file's, as whole words and not as part of a longer name."""
    text = words(re.sub(r"\.[A-Za-z]\w*$", "", PurePath(file_name).name))
    found = {
        (key, part)
        for key, names in spellings.items()
        for part in map(words, names)
        # A short number or one letter is more likely a temperature, a date or a counter.
        if part in text and not re.fullmatch(r" (\d{0,3}|\w) ", part)
    }
    longest = (key for key, part in found if not any(part in p and part != p for _, p in found))
    return sorted(set(longest))


@cache
def words(name: str) -> str:
    """A name as words: the same for M07-1, m07_1 and 'M07 1', but not for M07-10 or M07_1.5Ks."""
    parts = re.findall(r"(?:[^\W_]|(?<=\d)[.,](?=\d))+", name.casefold())
    return f" {' '.join(parts)} "
