"""Adds what is new in results sheets to the ledger. After a refusal, it must be thrown away."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from lab_data.errors import Refusal, listed
from lab_data.records import THIS_LAB, Added, Row, Sheet
from lab_data.store import amend, files, inputs, likeness, readings, view
from lab_data.store.ledger import Ledger
from lab_data.store.matching import Entry, find_specimens
from lab_data.store.statements import Owner, Slot, Statement, as_text
from lab_data.store.writing import Claim, Writer


def add_sheets(
    ledger: Ledger,
    *sheets: Sheet,
    correct: bool = False,
    as_new: bool = False,
    replaces: Sequence[str] = (),
) -> Added:
    """Stores what is new in sheets. The notes are the notebook's own, not the sheets'.

    A changed value is refused unless ``correct``, and a row that looks like a stored one under
    another name unless ``as_new``. ``replaces`` names stored files: all that they said is
    withdrawn, unless these sheets repeat it.
    """
    ledger.begin("ingest")
    outgoing = {each for name in replaces for each in files.said_by(ledger, name)}
    writers = []
    for sheet in sheets:
        # A stored sheet has had its say, unless it is given alone to take a correction back.
        is_anew = sheet.file.is_form or replaces or (correct and len(sheets) == 1)
        read = set() if is_anew else files.columns_read(ledger, sheet.file)
        writers.append(writer := Writer(ledger, sheet, correct, outgoing, read))
        entries = _add_rows(writer)
        writer.require_consent()
        if not as_new:
            likeness.check(writer, entries)
        for entry in entries if correct and not (writer.corrections or replaces) else ():
            text = "corrects nothing, and adds {}. For a changed name or treatment, use --replaces"
            if entry.is_new and entry.specimen:
                writer.remark(text, entry.specimen)
        if writer.entered or replaces or files.stored(ledger, sheet.file):
            files.add_mentions(ledger, writer.file, {each.id for each in writer.mentioned})
    kept = {each.family for writer in writers for each in writer.mentioned}
    # Results go first, since a composition or a treatment stays while other results rest on it.
    for each in sorted(outgoing, key=lambda each: (each.kind != "result", each.id)):
        if (
            each.family not in kept
            and each.state in ("standing", "edited")
            and not _is_needed(each)
        ):
            ledger.step(each, "replaced", f"by {listed(s.file.name for s in sheets) or 'a run'}")
    return Added(
        view.measurements(ledger.db, (each for writer in writers for each in writer.entered)),
        tuple(text for writer in writers for text in writer.corrections),
        tuple(note for writer in writers for note in writer.notes()),
    )


def _is_needed(statement: Statement) -> bool:
    """Whether it is a content or a setting on which results rest. A run's goes with its run."""
    owner, is_input = statement.owner, statement.kind in ("element", "process")
    results = owner.statements["result"] if owner.cut_from else owner.results()
    return is_input and statement.origin != "read" and any(each.stands for each in results)


def _add_rows(writer: Writer) -> list[Entry]:
    """Stores a sheet melt by melt, and returns the rows that were not left out."""
    ledger, sheet, read = writer.ledger, writer.sheet, writer.read_before
    if read:
        text = "is stored already. What was since corrected or retracted stays so. To read it "
        writer.remark(text + "anew, add --replaces {}", sheet.file.name)
        if all((row.composition | row.process | row.values).keys() <= read for row in sheet.rows):
            return []
    melts = defaultdict(list)
    for row in sheet.rows:
        melts[row.melt.casefold()].append(replace(row, lab=ledger.lab(row.lab)) if row.lab else row)
    is_lab_open = any(ledger.labs.values()) and not any(row.lab for row in sheet.rows)
    return [entry for rows in melts.values() for entry in _add_melt(writer, rows, is_lab_open)]


def _add_melt(writer: Writer, rows: list[Row], is_lab_open: bool) -> list[Entry]:
    ledger, layout, read = writer.ledger, writer.sheet.layout, writer.read_before
    if not (melt := _melt_of(writer, rows)):
        return []
    entries = [
        Entry(row, melt, {n: v for n, v in row.process.items() if n not in layout.per_melt})
        for row in rows
    ]
    readings.mark_repeats(writer, entries)
    find_specimens(entries, layout, writer.correct and not read)
    if not (entries := [entry for entry in entries if not read or _has_its_place(writer, entry)]):
        return []
    tested = [_prepare_specimen(writer, entry) for entry in entries]
    _add_results(writer, entries, is_lab_open)
    readings.question_dates(writer, entries)
    inputs.add_composition(writer, entries)
    for entry, is_tested in zip(entries, tested, strict=True):
        if entry.specimen:
            (inputs.add_treatment if is_tested else inputs.add_plan)(writer, entry, entry.specimen)
        if entry.row.remarks and not read:
            remarks = json.loads((entry.specimen or melt).remarks) | entry.row.remarks
            ledger.label(entry.specimen or melt, remarks=json.dumps(remarks, ensure_ascii=False))
        if any(each.stands for each in entry.gained) and melt.marks("failed"):
            objection = f"there are results for {melt}, whose casting failed"
            writer.object(entry.row, objection, f"{melt} had failed, and now counts as cast")
            ledger.unmark(melt, "failed")
    return entries


def _has_its_place(writer: Writer, entry: Entry) -> bool:
    """Whether a stored sheet's row can take newly read columns. It may have been replaced since."""
    if entry.specimen:
        return writer.ledger.status(entry.specimen) != "void"
    own = entry.row.values.keys() - writer.sheet.layout.per_melt
    return own.isdisjoint(writer.read_before) if own else not entry.treatment


def _melt_of(writer: Writer, rows: list[Row]) -> Owner | None:
    """The melt of these rows, which is made if it is new. None, if the rows are left out."""
    ledger, layout, row = writer.ledger, writer.sheet.layout, rows[0]
    melt = ledger.melt(row.melt)
    if writer.read_before and (not melt or ledger.status(melt) == "cancelled"):
        return None
    if melt:
        # A sheet that names the melt repeats what an earlier one implied by doing so.
        implied = [s for s in melt.statements["element"] if s.origin == "proposed" and s.stands]
        writer.mentioned.update(each for each in (*implied, *melt.marks("cast")) if each.file)
        if melt.inputs("element") or ledger.status(melt) != "cancelled":
            return melt
    elif all(each.proposed and not each.values for each in rows):
        text = "has no results for {}, which the campaign has not planned; they were left out"
        writer.remark(text, row.melt)
        return None
    fixed = {name: content for name, content in layout.fixed.items() if name not in row.composition}
    unknown = ", ".join(name for name in layout.elements if name not in row.composition | fixed)
    if unknown and not row.composition:
        raise Refusal(
            f"{row.where} gives no composition for the new melt {row.melt}. "
            f"Give its {unknown} in wt.%, or correct the name."
        )
    melt = melt or ledger.add_melt(row.melt)
    if unknown:
        writer.remark(f"gives no {unknown} for {{}}: unknown. Write 0 where there is none", melt)
    for name, content in fixed.items():
        slot = Slot(melt, "element", name)
        writer.mentioned.add(ledger.state(slot, content, "proposed", file=writer.file))
    if not (row.composition or any(each.batch for each in melt.specimens.values())):
        writer.write(Slot(melt, "mark", "cast"), [Claim(row, "")])
    return melt


def _prepare_specimen(writer: Writer, entry: Entry) -> bool:
    """Makes or names the row's specimen. Returns whether the row's treatment was carried out.

    A melt's own result, such as Ms, does not show that a planned specimen was tested.
    """
    ledger, layout, row, melt = writer.ledger, writer.sheet.layout, entry.row, entry.melt
    own = [name for name in row.values if name not in layout.per_melt]
    # A row above, with another lab's results, may just have made it.
    specimen = entry.specimen = entry.specimen or melt.specimen(row.specimen)
    known = [s for s in specimen.statements["process"] if s.stands] if specimen else []
    if not (specimen and known):
        missing = layout.missing(entry.treatment)
        if own and missing:
            raise Refusal(
                f"{row.where} gives {own[0]} but no {', '.join(missing)}. "
                "Fill that in, or name a specimen that the notebook knows."
            )
        is_whole = entry.treatment and not missing
        is_plan = is_whole and not (row.proposed or melt.marks("failed"))
        if not (own or is_plan or (row.values and (row.specimen or is_whole or entry.is_repeat))):
            return bool(specimen)
        entry.is_new = specimen is None
        specimen = entry.specimen = specimen or ledger.add_specimen(melt, row.specimen)
    if row.specimen and not specimen.named:
        ledger.label(specimen, name=row.specimen, named=True)
    if specimen.batch or any(each.origin == "proposed" for each in known):
        return bool(own) or ledger.status(specimen) == "done"
    return bool(row.values or known)


def _add_results(writer: Writer, entries: list[Entry], is_lab_open: bool) -> None:
    """``is_lab_open`` says that the notebook knows several labs, and the sheet names none."""
    slots: dict[tuple[Slot, str], dict[Entry, Claim]] = defaultdict(dict)
    further = readings.further_readings(writer, entries)
    for entry, row in ((entry, entry.row) for entry in entries):
        for name, value in row.values.items():
            slot, claim = Slot(entry.specimen or entry.melt, "result", name), Claim(row, value)
            if name in writer.sheet.layout.per_melt:
                slot = Slot(entry.melt, "result", name)
                claim = Claim(row, value, entry.specimen, (entry, name) not in further)
            slots[slot, _lab_meant(slot, claim) if is_lab_open else row.lab][entry] = claim
    for (slot, lab), claims in slots.items():
        by_place = {(claim.read_on, as_text(claim.value)): e for e, claim in claims.items()}
        for new in writer.write(slot, list(claims.values()), lab):
            by_place[new.read_on, new.text].gained.append(new)
    for entry in entries:
        if entry.gained and entry.specimen and not entry.is_new:
            _follow_retraction(writer, entry, entry.specimen)


def _lab_meant(slot: Slot, claim: Claim) -> str:
    """The lab of the stored result that a cell speaks of, where its sheet names no lab."""
    typed = [each for each in slot.statements() if each.is_typed]
    labs = {s.lab for s in typed if s.text == as_text(claim.value)}
    labs = labs or {s.lab for s in typed if s.stands and s.read_on is claim.read_on}
    if len(labs) > 1 and "" not in labs:
        raise Refusal(
            f"{claim.row.where} names no lab, and {slot} is known from "
            f'{listed(sorted(labs))}. Give one of them, or "{THIS_LAB}", as --lab.'
        )
    return min(labs, default="")


def _follow_retraction(writer: Writer, entry: Entry, specimen: Owner) -> None:
    """Decides on the new values of a specimen whose results were all retracted.

    They stay out with it, unless it is on the plan again and the row has no retracted number.
    """
    old = [each for each in specimen.results() if each not in entry.gained]
    own = [each for each in old if each.owner is specimen]
    if any(each.stands for each in own) or all(each.state != "retracted" for each in old):
        return
    is_same_row = any(each in writer.mentioned and each.text.startswith("=") for each in own)
    if (specimen.is_planned and not is_same_row) or writer.sheet.file.is_form:
        amend.test_again(writer.ledger, specimen)
    elif specimen.marks("retracted"):
        for each in entry.gained:
            writer.ledger.step(each, "retracted", "its specimen was retracted")
        text = "has new values for {}, whose results were retracted, so they stay out too"
        writer.remark(f"{text}. `planner retract --undo` brings them in", specimen)
