"""What the words around a table say: a unit, or that its numbers were not measured.

They are never acted on. Where they go against what would be read, the sheet is refused.
"""

import re
from collections.abc import Iterator, Sequence

from lab_data.sheets import cells
from lab_data.sheets.headings import Heading
from lab_data.sheets.spelling import bare_unit, is_unit, key, split_unit
from lab_data.units import are_alike, conversion, find_unit

COMPUTED = r"predict\w+|calc(ulated)?|forecast|prognose|berechnet"
NOT_MEASURED = rf"aim|target|nominal|planned|soll|specification|{COMPUTED}"
"""Labels of a row, a worksheet or a group of columns that holds no results."""

_UNIT_IN_TEXT = re.compile(
    r"[\[(](?:in )?([^\[(\])]+)[\])]"
    r"|\b(?:in )?(ppm|\w+ fractions?|(?:at\w*|mole?)[. -]*(?:%|p\w+t))"
    r"|\bin ([^\s,;]+)"
    # A word on its own: 'times are minutes', but not '30 min' or 'day 2'.
    r"|(?<!\d)(?<!\d )(°[FK]|\b(?!day\b)[a-z]{3,})\b(?!\.? ?\d)",
    re.IGNORECASE,
)


def is_value(text: str) -> bool:
    return cells.is_number(text) and not is_unit(text)


def doubts_from_text(text: str, headings: Sequence[Heading], of_results: bool) -> Iterator[str]:
    """The problems with a title or a remark, such as 'times in min' over a column in seconds."""
    if of_results and re.match(rf"(?i)(?!# ).*\b({COMPUTED})\b", text):
        cure = "If all were, start that line with '# '."
        yield f"'{text[:60]}' may say that results were not measured. {cure}"
    for before, unit in units_in(text):
        words = set(map(key, re.split(r"[ ,;:]", before)))
        named = [h for h in headings if key(split_unit(h.text)[0]) in words and h.column]
        yield from (unclear(h, text, unit) for h in named or headings if would_change(h, unit))


def doubts_from_row(row: list[str], headings: Sequence[Heading]) -> Iterator[str]:
    """The problems with a row above the header: it may be data, or give a column's unit."""
    below = [text for text, heading in zip(row, headings, strict=False) if heading.column and text]
    if len(below) > 1 and all(map(is_value, below)) and not re.fullmatch(r"1|.*:|# .*", row[0]):
        yield "a row of numbers stands above the header. Move it below, or delete it."
    if not any(map(is_value, row)):
        for text, heading in zip(row, headings, strict=False):
            if is_unit(text) and would_change(heading, bare_unit(text)):
                yield unclear(heading, text, bare_unit(text))


def units_in(text: str) -> Iterator[tuple[str, str]]:
    """Each unit that a text names, with the words that lead up to it."""
    start = 0
    for found in _UNIT_IN_TEXT.finditer(text[:500]):
        if find_unit(unit := next(filter(None, found.groups())).rstrip(".")):
            yield text[start : found.start()], unit
            start = found.end()


def would_change(heading: Heading, unit: str) -> bool:
    """Whether a column that states no unit would be read otherwise in this one."""
    if not heading.column or heading.states_unit:
        return False
    return bool(unit) and are_alike(unit, heading.unit) and conversion(unit, heading.unit) != (1, 0)


def unclear(heading: Heading, text: str, unit: str) -> str:
    problem = f"column '{heading.text}': '{text[:60]}' may mean that it is in {unit}."
    if conversion(unit, heading.unit):
        return f"{problem} Head it '{heading.text} [{unit}]' or '{heading.text} [{heading.unit}]'."
    return f"{problem} Convert the numbers to {heading.unit}, and say so in the heading."
