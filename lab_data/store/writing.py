"""Enters the cells of one sheet into their slots, and keeps count of what they change."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from lab_data.errors import Refusal, listed
from lab_data.records import THIS_LAB, Row, Sheet, Value
from lab_data.store import files
from lab_data.store.ledger import Ledger
from lab_data.store.statements import Owner, Slot, Statement, as_text

_LISTED = 5


class Claim(NamedTuple):
    """What one cell of a sheet says. The last two fields are those of `Statement`."""

    row: Row
    value: Value | float | str
    read_on: Owner | None = None
    may_repeat: bool = False


@dataclass
class Writer:
    """One sheet while it is stored."""

    ledger: Ledger
    sheet: Sheet
    correct: bool
    outgoing: Collection[Statement]
    """What the files said that this sheet replaces."""
    read_before: set[str]
    """If the sheet is stored already, the columns that it has given. They say nothing again."""
    mentioned: set[Statement] = field(default_factory=set)
    """The statements that the sheet makes or repeats."""
    entered: list[Statement] = field(default_factory=list)
    displaced: list[Statement] = field(default_factory=list)
    corrections: dict[str, str] = field(default_factory=dict)
    """Each correction in words, with the objection to it unless the user has given --correct."""
    _remarks: dict[str, list[object]] = field(default_factory=lambda: defaultdict(list))

    @cached_property
    def file(self) -> int:
        """The sheet's id. Asking for it stores the sheet, so only one with news is kept."""
        return files.store(self.ledger, self.sheet.file)

    def remark(self, text: str, item: object) -> None:
        """Collects one note for each text, with the items in place of its ``{}``."""
        self._remarks[text].append(item)

    def notes(self) -> list[str]:
        subject = "The entry" if self.sheet.file.is_form else self.sheet.file.name
        remarks = self._remarks.items()
        return [f"{subject} {text.format(listed(items, _LISTED))}." for text, items in remarks]

    def object(self, row: Row, objection: str, outcome: str) -> None:
        """Notes something that only ``--correct`` may do."""
        place = "" if self.sheet.file.is_form else f"{row.where}: "
        self.corrections.setdefault(outcome, objection and place + objection)

    def require_consent(self) -> None:
        if not self.correct and (objections := list(filter(None, self.corrections.values()))):
            raise Refusal(
                f"{listed(objections, _LISTED, '; ')}. If that is right, store it with "
                "--correct. If it is about another specimen, give that a name of its own."
            )

    def write(self, slot: Slot, claims: Sequence[Claim], lab: str = "") -> list[Statement]:
        """Stores all that one lab's rows say of a slot, and returns the new statements.

        Only a melt's own result has several claims.
        """
        known = [each for each in slot.statements() if each.lab == lab]
        typed = [each for each in known if each.is_typed]
        standing = {(s.text, s.read_on): s for s in typed if s.stands}
        new = {}
        for claim in claims:
            if same := standing.get(key := (as_text(claim.value), claim.read_on)):
                self.mentioned.add(same)  # As most cells of a growing sheet are.
            elif not (typed and self._was_said(claim, typed)):
                new[key] = claim
        if not new or slot.name in self.read_before:
            return []
        earlier = [s for s in known if s.origin == "read" and s.stands]
        if earlier and slot.kind == "result":
            text = "overrules the dilatometer's reading of {}, unless several runs contradict it"
            self.remark(text, slot)
        earlier += self._displace(typed, claims, list(new.values())) if typed else []
        entered = []
        for (text, read_on), claim in new.items():
            # What the models have already seen in another form is no news to them.
            seen = [s.ingest for s in (*earlier, *(s for s in typed if s.text == text))]
            source = {"file": self.file, "line": claim.row.line, "lab": lab, "read_on": read_on}
            details = {"word": self._word(slot, claim), "may_repeat": claim.may_repeat}
            details["ingest"] = min(seen, default=self.ledger.ingest)
            entered.append(self.ledger.state(slot, claim.value, "typed", **source, **details))
        self.entered += entered
        self.mentioned.update(entered)
        return entered

    def _was_said(self, claim: Claim, typed: list[Statement]) -> bool:
        """Whether the claim only repeats a statement, which may have been retracted or edited."""
        equal = [s for s in typed if s.text == as_text(claim.value)]
        same = [s for s in equal if s.read_on is claim.read_on]
        is_placed = claim.read_on and any(s.stands and s.read_on is claim.read_on for s in typed)
        if claim.may_repeat and not (same or is_placed):
            # Each specimen keeps its own copy of its melt's reading, so that retracting one
            # specimen takes no other's along. A reading that was itself withdrawn stays out.
            same = [
                s
                for s in equal
                if not (s.read_on and claim.read_on and (s.stands or s.read_on.marks("retracted")))
            ]
        standing = [s for s in same if s.stands]
        if same and not standing:
            if self.sheet.file.is_form and self.correct:
                return False
            text = f"has values that were {same[-1].state}, and stay out: {{}}"
            self.remark(f"{text}. See `planner history`", same[-1].slot)
        self.mentioned.update(standing or same)
        return bool(same)

    def _displace(
        self, typed: list[Statement], claims: Sequence[Claim], new: Sequence[Claim]
    ) -> list[Statement]:
        """Withdraws the standing values that the new claims contradict, and returns them.

        A melt's readings on different specimens stand side by side. One that names no specimen
        may be any of them, and one that was repeated down the rows goes as one.
        """
        kept = {s.family for s in typed if s in self.mentioned}
        standing = [s for s in typed if s.stands and s.family not in kept]
        stated, stored = {as_text(c.value) for c in claims}, {s.text for s in typed if s.stands}
        rivals: dict[Statement, Claim] = {}
        for old, claim in ((old, claim) for old in standing for claim in new):
            is_loose = not ((old.read_on and claim.read_on) or as_text(claim.value) in stored)
            if old.read_on is claim.read_on or (is_loose and old.text not in stated):
                rivals.setdefault(old, claim)
        gone = {s.text: c for s, c in rivals.items() if s.may_repeat and s.text not in stated}
        rivals |= {s: gone[s.text] for s in standing if s.may_repeat and s.text in gone} | rivals
        for old, claim in rivals.items():
            after = self._word(old.slot, claim) or as_text(claim.value).lstrip("=")
            objection = f"{old.slot} is {after}, but was {old} in {files.source(self.ledger, old)}"
            if old.lab:
                objection += f', from {old.lab} (for a result of your own, give --lab "{THIS_LAB}")'
            outcome = f"{old.slot}: {old} is now {after}"
            self.object(claim.row, "" if old in self.outgoing else objection, outcome)
            self.ledger.step(old, "corrected", f"to {after} by {self.sheet.file.name}")
        self.displaced += rivals
        return list(rivals)

    def _word(self, slot: Slot, claim: Claim) -> str:
        value = claim.value
        return self.sheet.layout.word(slot.name, value) if isinstance(value, Value) else ""
