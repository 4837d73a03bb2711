"""A sheet's compositions and treatments, which may be what was done or only what was proposed.

A lab fills results into the proposal, and leaves the rest of it as it was printed. Such cells say
nothing against an analysis or a run.
"""

import json
from collections.abc import Sequence

from lab_data.store import files
from lab_data.store.matching import Entry
from lab_data.store.statements import Owner, Slot, Statement, as_text
from lab_data.store.writing import Claim, Writer

# A melt misses its aim by at most this many wt.%, plus this share. More is taken for a slip.
_MISS_WT, _MISS_SHARE = 0.25, 0.5
# So is a content above a trace that is this many times its aim, or the reverse.
_TRACE_WT, _DECIMAL_SLIP = 0.1, 8.0


def add_composition(writer: Writer, entries: Sequence[Entry]) -> None:
    """Stores the composition of one melt, and the process variables that its specimens share."""
    melt, row = entries[0].melt, entries[0].row
    aim = {
        s.name: s.number for s in melt.statements["element"] if s.origin == "proposed" and s.stands
    }
    is_analysis = not any(e.row.values or e.treatment or e.row.proposed for e in entries)
    actual = melt.inputs("element") if aim else {}
    for name, content in row.composition.items():
        is_aim = aim and as_text(content) == as_text(aim.get(name, 0.0))
        if is_aim and _is_only_a_copy(writer, actual.get(name), content, is_analysis):
            continue
        is_new = writer.write(Slot(melt, "element", name), [Claim(row, content)])
        if is_new and name in aim and _is_far(content, aim[name]):
            objection = f"{name} of {melt} is {content:g}, far from its aim {aim[name]:g}"
            writer.object(row, objection, objection)
    for name, value in ((n, v) for n, v in row.process.items() if n not in entries[0].treatment):
        old = melt.inputs("process").get(name)
        plans = (s.text for s in melt.everything() if s.origin == "proposed" and s.name == name)
        if not (as_text(value) in plans and _is_only_a_copy(writer, old, value, is_analysis)):
            writer.write(Slot(melt, "process", name), [Claim(row, value)])


def add_treatment(writer: Writer, entry: Entry, specimen: Owner) -> None:
    """Stores what was done to a tested specimen. Its row may repeat any plan that it has had."""
    plans = [each for each in specimen.statements["process"] if each.origin == "proposed"]
    planned = {(each.name, each.text) for each in plans}
    actual = specimen.inputs("process") if plans else {}
    # The lab's own plan goes with the row that has carried it out, should that be replaced.
    writer.mentioned.update(each for each in plans if each.file and each.stands)
    for name, value in entry.treatment.items():
        slot, old = Slot(specimen, "process", name), actual.get(name)
        if old and (name, as_text(value)) in planned:
            if old.origin == "proposed" and old.text == as_text(value):
                # An optional figure stays a plan, so that a run may yet show what was really done.
                if all(name != column.name for column in writer.sheet.layout.process):
                    continue
            elif old.origin == "proposed" and not (old.file or old.original):
                text = "has the plan from before `planner next`, taken as what was run, for {}"
                writer.remark(text, slot)
            else:
                is_meant = not entry.row.proposed and (writer.correct or old.origin != "read")
                if _is_only_a_copy(writer, old, value, is_meant):
                    continue
        writer.write(slot, [Claim(entry.row, value)])


def add_plan(writer: Writer, entry: Entry, specimen: Owner) -> None:
    """Stores a treatment without a result as the lab's own plan, unless it is an earlier plan."""
    ledger, file = writer.ledger, writer.sheet.file
    is_meant = file.is_form or (writer.correct and not entry.row.proposed)
    states = ["standing"] if is_meant else ["standing", "corrected", "edited"]
    for name, value in entry.treatment.items():
        slot = Slot(specimen, "process", name)
        plans = [s for s in slot.statements() if s.origin == "proposed"]
        same = [s for s in plans if s.text == as_text(value) and s.state in states]
        writer.mentioned.update(s for s in same if s.file)
        if same or name in writer.read_before:
            continue
        text = "has no result for {}: stored as pending. `planner cancel` drops such work"
        for old in (s for s in plans if s.stands):
            ledger.step(old, "corrected", f"planned again in {file.name}")
            text = "changes the planned treatment of {}"
        writer.entered.append(ledger.state(slot, value, "proposed", file=writer.file))
        writer.mentioned.add(writer.entered[-1])
        writer.remark(text, specimen)
        if specimen.advice == "{}":
            why = {"why": f"planned in {file.name}"}
            ledger.label(specimen, advice=json.dumps(why, ensure_ascii=False))


def _is_only_a_copy(
    writer: Writer, old: Statement | None, planned: float | str, is_meant: bool
) -> bool:
    """Whether a cell that has the planned value is to be passed over, where ``old`` is in force.

    It is not if the lab means it: by ``is_meant``, in a form, or in the sheet that gave ``old``.
    """
    if old is None or old.text == as_text(planned):
        return not (is_meant or (old and old.origin == "typed"))
    repeated = (s.id for s in old.owner.melt.results() if s in writer.mentioned)
    is_its_sheet = old in writer.outgoing or files.mentions(writer.ledger, old.file) & {*repeated}
    if not writer.read_before and (is_meant or is_its_sheet or writer.sheet.file.is_form):
        return False
    what = "the analysis" if old.kind == "element" else "what was run"
    text = f"repeats the proposal, so {what} was kept for {{}}. `planner edit` changes it"
    writer.remark(text, old.slot)
    return True


def _is_far(content: float, aim: float) -> bool:
    low, high = sorted((content, aim))
    is_shifted = high > _TRACE_WT and high > _DECIMAL_SLIP * low > 0
    return is_shifted or high - low > _MISS_WT + _MISS_SHARE * low
