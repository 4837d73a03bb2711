"""Turns a header of one or several rows into one heading for each column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lab_data.sheets import cells
from lab_data.sheets.headings import Heading, Vocabulary, with_unit
from lab_data.sheets.spelling import bare_unit, is_unit, split_unit
from lab_data.sheets.titles import NOT_MEASURED, is_value, unclear, units_in, would_change
from lab_data.units import conversion

_MOST_ROWS = 2
"""The most rows of a header above its names, and the most below them."""
Texts = list[str]


@dataclass(frozen=True)
class Header:
    """The rows of a header, which are equally long. ``rows[main]`` names the most columns."""

    rows: list[Texts]
    main: int

    def label(self, row: int, column: int) -> tuple[str, int]:
        """The text that stands over a column, and the column in which it is written.

        A group's label is written once, above the first of its names.
        """
        start = column
        while start and not self.rows[row][start] and self._has_name_below(row, start):
            start -= 1
        if start < column and not self._has_name_below(row, start):
            return "", column
        return self.rows[row][start], start

    def _has_name_below(self, row: int, column: int) -> bool:
        own = self.rows[row][column]
        below = enumerate((texts[column] for texts in self.rows[row + 1 :]), start=row + 1)
        return any(t and t != own and (r == self.main or not is_unit(t)) for r, t in below)


def extent(rows: Sequence[Texts], main: int, vocabulary: Vocabulary) -> range:
    """The rows that belong to the header whose names are in ``rows[main]``."""
    headings = vocabulary.read(rows[main])
    top, end = main, main + 1
    while top > max(main - _MOST_ROWS, 0) and _heads(rows[top - 1], headings, vocabulary):
        top -= 1
    while end <= min(main + _MOST_ROWS, len(rows) - 1) and _subheads(
        rows[end], headings, vocabulary
    ):
        end += 1
    return range(top, end)


def _heads(row: Texts, headings: list[Heading], vocabulary: Vocabulary) -> bool:
    """Whether a row above the names says something of single columns, unlike a title."""
    filled = [(text, heading) for text, heading in zip(row, headings, strict=True) if text]
    if any(is_value(text) and heading.role != "quantity" for text, heading in filled):
        return False
    if any(text.endswith(":") for text, _ in filled):
        return all(is_unit(text) for text, heading in filled if heading.column)
    if len(filled) != 1:
        return bool(filled)
    ((text, heading),) = filled
    first = next(index for index, heading in enumerate(headings) if heading.text)
    return bool(heading.column) or row.index(text) > first or vocabulary.alone(text).role == "melt"


def _subheads(row: Texts, headings: list[Heading], vocabulary: Vocabulary) -> bool:
    """Whether a row below the names gives units, more names, or holds."""
    filled = [
        (text, heading)
        for text, heading in zip(row, headings, strict=True)
        if text and text != heading.text
    ]
    names_melt = any(heading.role == "melt" for _, heading in filled)
    numbers = [heading for text, heading in filled if is_value(text)]
    if numbers:
        roles = {heading.role if heading.text else "" for heading in numbers}
        return not names_melt and roles == {"quantity", ""}
    if any(heading.column and is_unit(text) for text, heading in filled):
        return True
    return not names_melt and any(vocabulary.alone(text).role != "other" for text, _ in filled)


def read_header(header: Header, vocabulary: Vocabulary) -> tuple[list[Heading], list[str]]:
    """The heading of each column, with what its group's label says, and any problems."""
    columns = range(len(header.rows[0]))
    headings = vocabulary.read([_text(header, column, vocabulary) for column in columns])
    problems = []
    present = [heading.column for heading in headings]
    for column, heading in enumerate(headings):
        for row in reversed(range(len(header.rows) - 1)):
            label, start = header.label(row, column)
            if not heading.column or not label or label in heading.text:
                continue
            is_rival = heading.role == "quantity" or present.count(heading.column) > 1
            if is_rival and re.search(rf"\b({NOT_MEASURED})\b", label, re.IGNORECASE):
                heading = Heading(f"{label} {heading.text}", "other")
                continue
            # A unit alone may be meant for its own column only.
            covers = not is_unit(label) or column == start
            units = [bare_unit(label), *(u for _, u in units_in(label)), split_unit(label)[1]]
            units = [unit for unit in units if would_change(heading, unit)]
            if units and covers and (changed := with_unit(heading, units[0])):
                heading = changed
            elif units:
                problems.append(unclear(heading, label, units[0]))
        headings[column] = heading
    return headings, problems


def _text(header: Header, column: int, vocabulary: Vocabulary) -> str:
    """The cells of one column of the header as one heading, such as ``t90 300 °C [min]``."""
    own = [row[column] for row in header.rows]
    if len(own) == 1:
        return own[0]
    main = own[header.main]
    name = next((text for text in (main, *own) if text and vocabulary.alone(text).column), "")
    units = [text for text in own if is_unit(text) and text not in (name, main if not name else "")]
    # In a row of units, so short a text is one, even if it is unknown here.
    units += [
        row[column]
        for row in header.rows[: header.main]
        if name == main and row[column].isalpha() and len(row[column]) < 4 and not units
        and 2 * sum(map(is_unit, row)) > sum(map(bool, row))
    ]  # fmt: skip
    words = [text for text in dict.fromkeys(own) if text not in units and not cells.is_empty(text)]
    groups = [header.label(row, column)[0] for row in range(len(own) - 1) if not own[row]]
    groups = [text for text in groups if text and (vocabulary.alone(text).column or is_value(text))]
    plain = replace(vocabulary.alone(name), text="")
    for text in (" ".join(groups + words), " ".join(words)):
        joined = replace(vocabulary.alone(text), text="")
        if joined.role not in ("other", "advice") and joined != plain:
            break
    else:
        known = [t for t in (main, *reversed(words)) if vocabulary.alone(t).role != "other"]
        below = [text for text in own[header.main + 1 :] if text in words and text != main]
        text = known[0] if known else main or " ".join(words)
        if text == main and not units:
            units = below  # What stands below a name is its unit, even if it is unknown here.
    heading = vocabulary.alone(text)
    if not units or not text or (heading.role != "other" and not heading.column):
        return text
    unit = bare_unit(units[-1])
    is_repeated = heading.states_unit and conversion(unit, heading.unit) == (1, 0)
    return text if is_repeated else f"{text} [{unit}]"
