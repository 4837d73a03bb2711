"""What each column of a sheet is, and in which unit, judged by its heading."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from lab_data.elements import ALLOYING, ELEMENTS
from lab_data.errors import Refusal
from lab_data.layout import Column, Layout
from lab_data.sheets.spelling import LONGEST_HEADING, bare_unit, key, split_unit
from lab_data.units import are_alike, conversion, find_unit

Role = Literal[
    "melt", "specimen", "lab", "date", "operator", "notes",
    "element", "process", "quantity", "balance", "advice", "ignored", "other",
]  # fmt: skip

_ENDINGS = ("", "id", "name", "no", "nr", "number", "nummer", "code", "#")
_MELTS = ("melt", "heat", "schmelze", "schmelzen", "charge", "cast", "alloy", "steel")
_WORDS: dict[Role, list[str]] = {
    "melt": [word + end for word in _MELTS for end in _ENDINGS],
    "specimen": [word + end for word in ("specimen", "sample", "probe") for end in _ENDINGS],
    "lab": ["lab", "laboratory", "labor"],
    "date": ["date", "datum", "testdate", "year", "jahr"],
    "operator": ["operator", "operatorid", "bearbeiter", "prüfer"],
    "notes": ["notes", "note", "remarks", "remark", "comments", "comment", "bemerkung"],
}
"""The headings of each column of text. Of several in one sheet, the first here counts."""
_IN_ANY_CASE = {
    spelling: symbol
    for symbol in ALLOYING - {"Sn"}
    for spelling in (symbol.upper(), symbol.lower())
    if len(symbol) == 2
}
_NUMBERED = (
    r"(?:[ _(]*(?:@|\bat\b|\bbei\b|(?<=[ _(]){name} ?=?))?[ _.#(\[-]*"
    r"(?P<number>0[.,]\d+|\d+(?:[.,]\d+(?= ?K/s))?)(?P<unit> ?°? ?C(?![a-z])| ?K/s)?[)\]]?"
)
"""A number within a heading, perhaps after the ``name`` of the process variable."""
_HIGHEST_LOAD = 100
"""Of a Vickers test, as in HV30."""
_MEASURED = re.compile(
    r"[ _(\[]*(?<![a-z])(measured|meas|exp|actual|analy[sz]ed|ist|mean|average|avg)"
    r"(?![a-z])[.)\]]*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Heading:
    """One column of a sheet. Those that hold numbers have a ``column`` and a ``unit``."""

    text: str
    role: Role
    column: Column | None = None
    unit: str = ""
    states_unit: bool = False
    specimen: str = ""
    """Where a row holds several specimens, which one the column is about: 300 in ``t90_300``."""
    hold: float | None = None
    """The value of the process variable, if the heading gives it."""
    reading: str = ""
    """Which of several readings of one thing it is: 2 in ``HV 2``."""

    @property
    def name(self) -> str:
        """The layout's name for the column, or else the text."""
        return self.column.name if self.column else self.text


class Vocabulary:
    """The headings that one layout knows."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        groups: list[tuple[Role, Sequence[Column]]] = [
            ("element", [_element(symbol) for symbol in layout.elements]),
            ("process", layout.process + layout.optional),
            ("quantity", layout.quantities),
        ]
        columns = [(role, column) for role, group in groups for column in group]
        known = [Heading(c.name, role, c, c.unit) for role, c in columns]
        known += [Heading(name, role, c, c.unit) for role, c in columns for name in c.aliases]
        known += [Heading(name, "advice") for name in ("p_accept", *layout.advice)]
        self._exact = {heading.text: heading for heading in reversed(known)}
        self.by_key = {key(heading.text): heading for heading in reversed(known)}
        self._own: dict[str, str] = {}
        self.alone = lru_cache(maxsize=4096)(lambda text: self.read([text])[0])
        """What a text would be as the only heading of a sheet."""
        for theirs, ours in layout.headings.items():
            if ours and self.read([ours])[0].role == "other":
                raise Refusal(
                    f"'{theirs}' cannot stand for '{ours}': that is not a column, or not in a unit "
                    f"that fits. There are: melt, specimen, lab, date, operator, notes, "
                    f"{', '.join(column.name for _, column in columns)}. "
                    f"To forget it, ingest with --map '{theirs}='."
                )
        self._own = {key(theirs): ours for theirs, ours in layout.headings.items()}

    def read(self, texts: Sequence[str]) -> list[Heading]:
        """One heading for each cell of a header row."""
        ours = [self.translated(text) for text in texts]
        headings = [self._known(text) for text in ours]
        free = [key(heading.text) if heading.role == "other" else "" for heading in headings]
        for role, words in _WORDS.items():
            found = [word for word in words if word in free]
            for index in (i for i, word in enumerate(free) if word in found):
                if role == "notes" or free[index] == found[0]:
                    headings[index] = Heading(ours[index], role)
        # `n` is nitrogen, and `SN` tin, only in a sheet that writes its other elements so.
        names = [(split_unit(heading.text)[0], heading.role) for heading in headings]
        symbols = "".join(name for name, role in names if role == "element") or "".join(
            name for name, _ in names if name.lower() in _IN_ANY_CASE
        )
        spelling = str.lower if symbols.islower() else str.upper if symbols.isupper() else str
        extras = _IN_ANY_CASE | {spelling(symbol): symbol for symbol in ALLOYING}
        headings = [
            _extra(h.text, extras, self.layout) if h.role == "other" else h for h in headings
        ]
        headings = self._with_qualified(self._with_numbered(headings))
        return [
            replace(heading, text=text) if heading.text or not text else Heading(text, "ignored")
            for heading, text in zip(headings, texts, strict=True)
        ]

    def meant(self, text: str) -> Heading:
        """The heading that a text is meant as, even if it has a unit that does not fit."""
        name, unit = split_unit(text)
        is_misfit = self.alone(text).role == "other" and unit and self.alone(name).column
        return self.alone(name if is_misfit else text)

    def names_melt(self, text: str) -> bool:
        """Whether the text heads a column of melts. Cheap enough to ask of every cell."""
        return key(self.translated(text)) in _WORDS["melt"]

    def translated(self, text: str) -> str:
        """Our heading for one of the lab's own. A unit in the file goes before that of the map."""
        if not self._own:
            return text
        name, unit = split_unit(text)
        if (ours := self._own.get(key(text))) is None:
            if not find_unit(unit) or (ours := self._own.get(key(name))) is None:
                return text
            ours = split_unit(ours)[0] if find_unit(split_unit(ours)[1]) else ours
        heading = self._known(ours)
        takes_unit = heading.column or ours in ELEMENTS
        keeps_unit = takes_unit and not heading.states_unit and find_unit(unit)
        return f"{ours} [{unit}]" if keeps_unit else ours

    def _known(self, text: str) -> Heading:
        if key(text).startswith("predicted"):
            return Heading(text, "advice")
        for name, unit in dict.fromkeys([(text, ""), split_unit(text)]):
            known = self._exact.get(name) or self.by_key.get(key(name))
            if known and (heading := with_unit(replace(known, text=text), unit)):
                return heading
            if known and known.column and unit in self._exact and are_alike(unit, known.unit):
                return replace(self._exact[unit], text=text)  # Hardness (HRC), once declared.
        return Heading(text, "other")

    def _with_numbered(self, headings: list[Heading]) -> list[Heading]:
        """Reads numbers in headings: a specimen (``T_iso 2``), a hold or a reading (``HV 2``)."""
        process, *more = self.layout.process or (None,)
        pattern = re.compile(_NUMBERED.format(name=re.escape(process.name) if process else "@"))
        numbered = {}
        for index, heading in enumerate(headings):
            text = heading.text if heading.role == "other" else ""
            for found in pattern.finditer(text[:LONGEST_HEADING]):
                rest = self._known(f"{text[: found.start()]}{text[found.end() :]}".strip(" _"))
                # A1 and T6 are names of their own.
                if rest.role in ("process", "quantity") and len(rest.text) > 1:
                    numbered[index] = (rest, found["number"], (found["unit"] or "").strip())
        specimens = {number for rest, number, _ in numbered.values() if rest.role == "process"}
        specimens &= {number for rest, number, _ in numbered.values() if rest.role == "quantity"}
        named = {h.column for h in (*headings, *(rest for rest, _, _ in numbered.values()))}
        headings = list(headings)
        for index, (rest, label, unit) in numbered.items():
            number = float(label.replace(",", "."))
            is_count = label.isdecimal() and number < 10 and not unit
            if is_count and label in specimens:
                headings[index] = replace(rest, specimen=label)
            elif rest.role == "process":
                continue
            elif (
                process and not more and process not in named and not is_count
                and conversion(unit or "°C", process.unit) == (1, 0) and process.admits(number)
                and (unit or number >= 100)
            ):  # fmt: skip
                headings[index] = replace(rest, specimen=label, hold=number)
            elif is_count or (rest.unit == "HV" and not unit and number <= _HIGHEST_LOAD):
                headings[index] = replace(rest, reading=label)
        return headings

    def _with_qualified(self, headings: list[Heading]) -> list[Heading]:
        """Reads ``Ms (measured)`` or ``HV mean`` as the plain column, if the sheet lacks that."""
        present = {heading.column for heading in headings} | {None}
        plain = [
            self._known(_MEASURED.sub("", h.text[:LONGEST_HEADING]).strip())
            if h.role == "other"
            else h
            for h in headings
        ]
        return [h if p.column in present else p for h, p in zip(headings, plain, strict=True)]


def with_unit(heading: Heading, unit: str) -> Heading | None:
    """The heading with its numbers in ``unit``, or None if they cannot be."""
    unit = bare_unit(unit)
    if heading.column is None or unit in ("", "-"):
        return heading
    if heading.column.yes_no:
        return heading if key(unit) in ("yesno", "yn", "janein", "jn", "10", "01") else None
    fits = conversion(unit, heading.column.unit)
    return replace(heading, unit=unit, states_unit=True) if fits else None


def _element(symbol: str) -> Column:
    return Column(symbol, "wt.%", (0, 100), per="melt")


def _extra(text: str, spellings: dict[str, str], layout: Layout) -> Heading:
    """An element that the campaign does not list, if its alloys may hold it or the unit says so.

    ``Ag [ppm]`` is silver, while ``Ag [%]`` is a strain, and ``Fm`` a force.
    """
    name, unit = split_unit(text)
    symbol = spellings.get(name, name)
    if symbol == layout.balance:
        return Heading(text, "balance")
    is_content = symbol in ELEMENTS and unit != "%" and conversion(unit, "wt.%")
    if is_content or symbol in (layout.usual_most or ALLOYING):
        element = Heading(text, "element", _element(symbol), "wt.%")
        return with_unit(element, unit) or Heading(text, "other")
    return Heading(text, "other")
