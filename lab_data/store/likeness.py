"""Refuses a new row that looks like a stored one under another name, lab or treatment.

Storing such a row would count its results twice, or undo a retraction or an edit. Nothing here
ever moves or removes a result.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from lab_data.errors import Refusal, listed
from lab_data.store import files
from lab_data.store.matching import Entry
from lab_data.store.placing import words
from lab_data.store.statements import BY_HAND, Owner, Statement, as_text
from lab_data.store.writing import Writer

_TELLING = 3
"""So many equal numbers are no chance, even between specimens that have nothing else in common."""
_COMPARED = 100
"""With how many stored results of the same value a new one is compared."""
_OTHERWISE = "If not, store it with --as-new."

# The melts that have, in one row, so many of the numbers that were stated from a given id on.
_SHARING = """
    select melt from statements where id < ?1 and kind = ?2 and (name, number) in (
        select name, number from statements where id >= ?1 and kind = ?2 and number)
    group by melt, specimen having count(*) >= ?3
"""


def check(writer: Writer, entries: Sequence[Entry]) -> None:
    """Judges a sheet after it has been written, and before a file that it replaces is withdrawn."""
    for entry in entries:
        if entry.is_new and entry.row.specimen:
            _check_name(writer, entry, entry.row.specimen)
    corrected = {each.slot for each in writer.displaced}
    gaining = [e for e in entries if any(each.slot not in corrected for each in e.gained)]
    if not gaining or writer.sheet.file.is_form:
        return
    mentioned = {each.family for each in writer.mentioned}
    version = _earlier_version(writer)
    dropped = [each for each in _said_before(writer, version) if each.family not in mentioned]
    _check_revival(writer, dropped)
    lost = {s for s in dropped if s.stands and s.kind == "result" and s not in writer.outgoing}
    rows = _stored_rows(writer, gaining, lost, mentioned)
    for entry, new in ((e, each) for e in gaining for each in e.gained):
        for row in rows.get(new.text, [])[-_COMPARED:]:
            if copied := _copied(writer, entry, new, row, is_lost=row[0] in lost):
                values = listed(f"{each.name} {each}" for each in copied)
                why = f"looks like {_label(copied[0])}: both have {values}"
                raise _refusal(writer, entry, why, copied[0])
    # A new row that shares nothing with a lost one may still be its correction.
    present = {entry.specimen for entry in entries}
    unnamed = {e.melt: e for e in gaining if e.is_new and not e.row.specimen}
    suspect = next((entry for entry in gaining if version and _had_no_results(entry)), None)
    for old in (s for s in dropped if s in lost and s.place.cut_from and s.place not in present):
        if heir := unnamed.get(old.owner.melt) or suspect:
            raise _refusal(writer, heir, f"the row of {_label(old)} is gone", old)
        writer.remark("has no row for {}. Those results stay; --replaces withdraws them", old.place)


def _had_no_results(entry: Entry) -> bool:
    results = entry.specimen.results() if entry.specimen else entry.gained
    return all(each in entry.gained for each in results if each.stands or each.state in BY_HAND)


def _label(result: Statement) -> str:
    return f"{result.place} of the lab {result.lab}" if result.lab else str(result.place)


def _refusal(writer: Writer, entry: Entry, why: str, old: Statement) -> Refusal:
    (unedited,) = writer.ledger.where("id = ?", old.family)
    return Refusal(
        f"{entry.row.where} is new, but {why}. If it is the same, store it "
        f"with --replaces {files.source(writer.ledger, unedited)}. {_OTHERWISE}"
    )


def _check_name(writer: Writer, entry: Entry, name: str) -> None:
    """Refuses a new specimen with the name of another melt's, or another form of a known name."""
    melt, other = entry.melt, writer.ledger.melt(name.rpartition("-")[0])
    twins = [melt.specimen(f"{melt}-{name}"), melt.specimen("-".join(words(name).split()))]
    for twin in (*twins, other and other.specimen(name)):
        if twin is None or twin is entry.specimen:
            continue
        staying = (s for s in twin.results() if s.stands and s not in writer.outgoing)
        if any(s not in writer.entered for s in staying) or writer.ledger.status(twin) == "pending":
            raise Refusal(
                f"{entry.row.where} has a new specimen {name} of melt {melt}. Is {twin.name} of "
                f"melt {twin.melt} meant? Then correct the names. {_OTHERWISE}"
            )


def _earlier_version(writer: Writer) -> int | None:
    """The last stored file of the sheet's name, unless that was the sheet of another week.

    It is an earlier version if the sheet repeats a result of it, or has all of them elsewhere.
    """
    ledger, file, alloy = writer.ledger, writer.sheet.file, cache(_inputs)
    namesakes = files.where(ledger, "name = ? and id != ?", file.name, writer.file)
    if not (namesakes and file.is_named):
        return None
    said = ledger.families(files.mentions(ledger, namesakes[-1].id))
    said = [each for each in said if each.kind == "result" and each.place.cut_from]

    def values(results: Iterable[Statement]) -> Counter[object]:
        """Bounds and words recur from week to week, so they count only with their alloy."""
        return Counter((s.name, s.text, _is_number(s) or alloy(s.owner.melt)) for s in results)

    old = values(each for each in said if each.stands and each.file and each.owner.cut_from)
    new = values(each for each in writer.mentioned if each.kind == "result")
    return namesakes[-1].id if writer.mentioned.intersection(said) or (old and old <= new) else None


def _said_before(writer: Writer, version: int | None) -> list[Statement]:
    """What the sheet's earlier ``version`` said, or the last file of which it repeats a number."""
    first, ledger = writer.entered[0].id, writer.ledger
    old = (s for s in (*writer.mentioned, *writer.displaced) if s.id < first and s.owner.cut_from)
    earlier = version or max((s.file or 0 for s in old if _is_number(s)), default=None)
    keys = files.mentions(ledger, earlier) | files.mentions(ledger, writer.file)
    return [*ledger.families(keys - {each.id for each in writer.mentioned}), *writer.outgoing]


def _check_revival(writer: Writer, dropped: list[Statement]) -> None:
    """Refuses a retracted or edited value that has left its row and turns up in another."""
    entered = {(each.name, each.text): each for each in writer.entered if each.stands}
    for old in (each for each in dropped if each.state in BY_HAND):
        new = entered.get((old.name, old.text))
        if new and (old in writer.outgoing or _is_number(old)):
            raise Refusal(
                f"{writer.sheet.file.name} gives {old.name} {old} for {new.place}. That was "
                f"{old.state} for {old.place}. If it is the same, first correct or empty that "
                f"cell. {_OTHERWISE}"
            )


def _stored_rows(
    writer: Writer, gaining: list[Entry], lost: set[Statement], mentioned: set[int]
) -> dict[str, list[list[Statement]]]:
    """The stored rows that the sheet lacks and a new one may copy, under each of their values."""
    ledger, first = writer.ledger, writer.entered[0].id
    sizes = (sum(map(bool, entry.row.composition.values())) for entry in gaining)
    melts = {entry.melt.name for entry in gaining} | {each.owner.melt.name for each in lost}
    melts.update(ledger.column(_SHARING, first, "element", min(filter(None, sizes), default=1)))
    melts.update(ledger.column(_SHARING, first, "result", 1 if writer.correct else _TELLING))
    rows: dict[object, list[Statement]] = defaultdict(list)
    by_value = defaultdict(list)
    for each in (each for melt in sorted(melts) for each in ledger[melt].results() if each.stands):
        if each.origin == "typed" and each.family not in mentioned and each not in writer.outgoing:
            (row := rows[each.place, each.lab]).append(each)
            by_value[each.text].append(row)
    return by_value


def _copied(
    writer: Writer, entry: Entry, new: Statement, stored: list[Statement], is_lost: bool
) -> list[Statement]:
    """The results of a stored row that a new row has too, if they are too many for chance.

    The more the two have in common besides, the fewer equal numbers it takes.
    """
    values, old = entry.row.values, stored[0]
    if (old.place, old.lab) == (new.place, new.lab):  # A number may have slipped a column.
        moved = [each for each in stored if each.text == new.text and each.name not in values]
        return moved if _is_number(new) and (is_lost or writer.correct) else []
    equal = [s for s in stored if s.name in values and s.text == as_text(values[s.name])]
    counts_once = (new.owner, new.lab) == (old.owner.melt, old.lab)
    if counts_once or all(each.name != new.name for each in equal):
        return []
    numbers = sum(map(_is_number, equal))
    changed = sum(each.name in values for each in stored) - len(equal)
    ours = dict(_inputs(new.place))
    is_other_treatment = any(ours.get(name, text) != text for name, text in _inputs(old.place))
    is_namesake = entry.row.specimen == old.place.name
    is_same_alloy = _inputs(old.owner.melt) == _inputs(entry.melt)
    if is_lost or (writer.correct and (is_same_alloy or is_namesake)):
        is_twin = is_same_alloy and not (is_other_treatment or changed)
        return equal if numbers or is_twin else []
    differences = 2 * is_other_treatment + bool(entry.row.specimen and not is_namesake)
    needed = max(differences, old.owner.melt is entry.melt) if is_same_alloy else _TELLING
    return equal if numbers - changed >= needed else []


def _inputs(owner: Owner) -> frozenset[tuple[str, str]]:
    """A specimen's treatment, or a melt's composition without its zeros."""
    found = owner.inputs("process" if owner.cut_from else "element")
    return frozenset((name, s.text) for name, s in found.items() if owner.cut_from or s.number)


def _is_number(statement: Statement) -> bool:
    return statement.kind == "result" and statement.text.startswith("=") and not statement.word
