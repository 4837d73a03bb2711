"""Checks whole columns: doubled, misspelt, unknown, or not what their heading seems to say."""

import difflib
import re
from collections import Counter

from lab_data.elements import ELEMENTS
from lab_data.errors import listed
from lab_data.sheets import cells
from lab_data.sheets.reading import RawTable
from lab_data.sheets.spelling import key, split_unit
from lab_data.sheets.titles import doubts_from_text
from lab_data.units import conversion, find_unit

_VERDICTS = {"accepted", "likely", "possible", "rejected"}


def prediction_columns(table: RawTable) -> set[int]:
    """The columns that ``predict`` wrote; none if the table is not its output."""
    keys = [key(heading.text) for heading in table.headings]
    ranges = {name for name in keys if name + "low" in keys and name + "high" in keys}
    verdicts = {n for n in table.having("other") if _VERDICTS >= set(table.filled(n)) > set()}
    if not ranges & set(map(key, table.names())) and "verdict" not in [keys[i] for i in verdicts]:
        return set()
    ends = {n for n, name in enumerate(keys) if re.sub("(low|high)$", "", name) in ranges}
    return verdicts | ends | set(table.having("quantity"))


def check_columns(table: RawTable) -> list[str]:
    """Reports what is doubled, in doubt or not read. Returns the unknown headings."""
    meanings = Counter(
        (heading.column.name if heading.column else heading.role, heading.specimen, heading.reading)
        for heading in table.headings
        if heading.column or heading.role in ("melt", "specimen", "lab")
    )
    for name in (name for (name, *_), count in meanings.items() if count > 1):
        table.refuse(f"{table.name} has two columns for {name}. Delete or rename one.")
    unknown, layout = {}, table.reading.layout
    for index in table.having("other"):
        text, filled = table.headings[index].text, table.filled(index)
        if re.search(r"(?<![a-z])(units?|einheit)\b", text, re.IGNORECASE):
            for unit in {cells.text_of(cell) for cell in filled}:
                for doubt in doubts_from_text(f"{text}: in {unit}", table.headings, False):
                    table.refuse(f"{table.name}, {doubt}")
        if any(map(cells.is_number, filled)) and (slip := _slip(table, index)):
            table.refuse_column(
                index, f"{slip} If it is something else, give --map '{text}=notes'."
            )
        elif text or filled:
            unknown[f"'{text}'" if text else f"column {index + 1}"] = text
    if unknown:
        table.note(f"unknown columns, not used: {', '.join(unknown)}.")
    elements = [name for name in table.names() if name in ELEMENTS]
    extras = [n for n in table.having("element") if table.headings[n].name not in layout.elements]
    # The width W or the area S of a test piece stands among results, and not in an analysis.
    if len(extras) == len(elements) < 3 and table.having("quantity"):
        for index in (n for n in extras if not table.headings[n].states_unit):
            text = table.headings[index].text
            table.refuse_column(
                index,
                "it stands in no analysis, so it may be no element. If it is one, head it "
                f"'{text} [wt.%]'. If not, give --map '{text}=notes'.",
            )
    if extras and not table.reading.file.is_form:
        table.note(f"extra elements, kept: {listed((table.headings[n].name for n in extras), 99)}.")
    for text in (table.headings[n].text for n in table.having("notes")):
        if key(split_unit(text)[0]) in table.reading.vocabulary.by_key:
            table.note(f"'{text}' is mapped to notes. To have it read, give --map '{text}='.")
    if table.having("balance"):
        table.note(f"{layout.balance} is the balance, so its column is not read.")
    return list(unknown.values())


def _slip(table: RawTable, index: int) -> str | None:
    """Why an unknown column of numbers is probably meant as one that the campaign knows."""
    present, vocabulary = table.names(), table.reading.vocabulary
    absent = {
        word: heading.column
        for word, heading in vocabulary.by_key.items()
        if heading.column and heading.column.name not in present
    }
    name, unit = split_unit(vocabulary.translated(table.headings[index].text))
    if key(name) in absent and unit:
        column = absent[key(name)]
        problem = f"'{unit}' is not a unit that {column.name} can be given in."
        if find_unit(unit):
            return f"{problem} Convert the numbers to {column.unit}."
        return f"{problem} Give one such as {column.unit}, or none."
    for other in table.headings:
        if other.unit == "min" and re.fullmatch(
            f"{re.escape(key(other.name))}max", key(name + unit)
        ):
            return f"so '{other.text}' may be a minimum. For minutes, write '{other.name} [min]'."
    elements = table.having("element")
    is_symbol = re.fullmatch("[A-Z][a-z]", name) or name in ELEMENTS
    if is_symbol and index - 1 in elements and (not unit or conversion(unit, "wt.%")):
        if name in ELEMENTS:
            return f"{name} is not usual in these alloys. If it is meant, head it '{name} [wt.%]'."
        return f"{name} is not a chemical element. Correct the symbol."
    words = [
        word
        for word, column in absent.items()
        if column.name not in ELEMENTS and (not unit or conversion(unit, column.unit))
    ]
    # Long names share words without being alike: tempering and hold temperature.
    cutoff = 0.75 if len(name) < 10 else 0.92
    for word in difflib.get_close_matches(key(name), words, n=1, cutoff=cutoff):
        return f"it is unknown. Did you mean {absent[word].name}? Then correct the heading."
    return None
