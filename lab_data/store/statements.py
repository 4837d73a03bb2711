"""Statements, and the melts and specimens that they are about. ``sql/format_3.sql`` stores them."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from lab_data.records import Value, full_name

Subject = Literal["element", "process", "result", "run", "mark"]
Origin = Literal["proposed", "read", "typed"]
"""In order of rank: what is typed overrules an instrument's reading, and both overrule a plan."""
State = Literal["standing", "retracted", "edited", "corrected", "replaced", "undone"]
Mark = Literal["cast", "failed", "cancelled", "retracted", "done"]
"""``cast`` is for a melt that has no analysis, and ``done`` comes from the earlier formats."""

BY_HAND = ("retracted", "edited")
"""The states that no file can change."""


def as_text(value: Value | float | str) -> str:
    """A text that is equal for values that differ only in the digits that saving a sheet loses."""
    if isinstance(value, Value):
        return f"{value.relation}{value.number:.9g}"
    return value if isinstance(value, str) else f"={value:.9g}"


@dataclass(slots=True, eq=False)
class Owner:
    """A melt or one of its specimens, with every statement that was ever made about it."""

    id: int
    name: str
    remarks: str = "{}"
    named: bool = True
    """False while a specimen has a name that the notebook made up."""
    batch: int | None = None
    advice: str = "{}"
    cut_from: "Owner | None" = None
    specimens: dict[str, "Owner"] = field(default_factory=dict)
    """Those of a melt, by their names in lower case."""
    statements: dict[Subject, list["Statement"]] = field(default_factory=lambda: defaultdict(list))
    """In any state, oldest first."""
    readings: list["Statement"] = field(default_factory=list)
    """The results of the whole melt, such as Ms, that were read on this specimen."""

    def __str__(self) -> str:
        return full_name(self.melt.name, self.name)

    @property
    def melt(self) -> "Owner":
        return self.cut_from or self

    @property
    def is_planned(self) -> bool:
        """Whether the specimen was once pending work, by a proposal or by the lab's own choice."""
        return bool(self.batch) or self.advice != "{}"

    def specimen(self, name: str | None) -> "Owner | None":
        return self.specimens.get((name or "").casefold())

    def everything(self) -> list["Statement"]:
        """Its own statements, its readings, and the statements of its specimens."""
        owners = self, *self.specimens.values()
        return [s for o in owners for own in o.statements.values() for s in own] + self.readings

    def results(self) -> list["Statement"]:
        return [each for each in self.everything() if each.kind == "result"]

    def has_results(self) -> bool:
        return any(each.stands for each in self.results())

    def inputs(self, kind: Subject) -> dict[str, "Statement"]:
        """The composition or the treatment that is in force, by the name of each input."""
        standing = (each for each in self.statements[kind] if each.stands)
        return {each.name: each for each in sorted(standing, key=lambda each: each.origin)}

    def marks(self, name: Mark) -> list["Statement"]:
        return [each for each in Slot(self, "mark", name).statements() if each.stands]


class Slot(NamedTuple):
    """One thing that statements can give a value for, such as the t90 of one specimen."""

    owner: Owner
    kind: Subject
    name: str

    def __str__(self) -> str:
        return f"{self.name} of {self.owner}"

    def statements(self) -> list["Statement"]:
        return [each for each in self.owner.statements[self.kind] if each.name == self.name]


@dataclass(slots=True, eq=False)
class Statement:
    """A row of the view ``stated``, whose SQL explains the fields."""

    owner: Owner
    read_on: Owner | None
    value: Value | str
    kind: Subject
    name: str
    origin: Origin
    word: str = ""
    file: int | None = None
    line: int | None = None
    lab: str = ""
    may_repeat: bool = False
    original: int | None = None
    ingest: int = 0
    change: int = 0
    id: int = 0
    state: State = "standing"

    def __str__(self) -> str:
        return self.word or str(self.value)

    @property
    def slot(self) -> Slot:
        return Slot(self.owner, self.kind, self.name)

    @property
    def text(self) -> str:
        return as_text(self.value)

    @property
    def number(self) -> float:
        """The number or the bound. A choice, a mark and a run count as 0."""
        return self.value.number if isinstance(self.value, Value) else 0.0

    @property
    def place(self) -> Owner:
        """The specimen on which the value was measured, or else the melt."""
        return self.read_on or self.owner

    @property
    def stands(self) -> bool:
        return self.state == "standing"

    @property
    def is_typed(self) -> bool:
        """Whether the lab has typed it, and nothing but a command of theirs has withdrawn it."""
        return self.origin == "typed" and (self.stands or self.state in BY_HAND)

    @property
    def family(self) -> int:
        """An id that a statement shares with all its edits, and a run with all its exports."""
        return self.original or self.id
