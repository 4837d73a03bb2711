"""Reads one cell of a sheet, as people type it, as a name, a date, a number or a bound."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache
from itertools import product

from dateutil.parser import parse

from lab_data.errors import Refusal
from lab_data.layout import Column
from lab_data.records import Relation, Value
from lab_data.sheets.decimals import NUMBER, PLAIN, Admits, Marks, read_number
from lab_data.units import ZERO_CELSIUS, conversion, find_unit
from lab_data.workbooks import DISGUISED, NOT_COMPUTED, STRUCK_OUT, Cell

MAX_NAME_LENGTH = 100
ROOM_TEMPERATURE = "25 °C"

_LONGEST_VALUE = 200
_NOT_MEASURED = re.compile(
    r"[-\u2010-\u2015\u2212/\\?]*|#?n[./ ]*[abdm]\.?|k\. ?a\.|#nv|nan|null|tbd"
    r"|not (measured|analy[sz]ed|determined|tested)",
    re.IGNORECASE,
)
_NOTHING_FOUND = re.compile(r"no(ne)?|nil|keine?|not detected", re.IGNORECASE)
_FAULTS = {
    NOT_COMPUTED: "its formula was never computed. Open the workbook in a spreadsheet program "
    "and save it, or type the value.",
    STRUCK_OUT: "it is struck out. Empty the cell, or take the line off.",
    DISGUISED: "its format hides the number, or shows another. Format the cell as General.",
    "#REF!": "its formula refers to a deleted cell. Type the value.",
}
_SIGNS = str.maketrans("≤⩽≥⩾\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}º", "<<>>--'°")
_SIGNS |= {ord(sign) + 0xFEE0: ord(sign) for sign in "0123456789.,<>+-"}  # Full-width forms.
_WORDS = {
    re.compile(r"^(below|under|less than|unter)\b", re.IGNORECASE): "<",
    re.compile(r"^(above|over|more than|über)\b", re.IGNORECASE): ">",
    re.compile(r"\b(RT|R\.T\.|room temp(\.|erature)?)$", re.IGNORECASE): ROOM_TEMPERATURE,
}
_RELATIONS: dict[str, Relation] = {"": "=", "<": "<", ">": ">"}
_RELATION = r"(?P<relation>[<>]?)=? ?"
_VALUE = re.compile(
    rf"{_RELATION}(?P<number>{NUMBER})"
    rf"(?: ?(?:±|\+/?-) ?(?P<uncertainty>{NUMBER}))? ?(?P<unit>[^\d\s.,:;/].*)?"
)
_CLOCK = re.compile(
    rf"{_RELATION}(?:(?P<days>\d+) days?,? )?"
    r"(?P<clock>\d+(:[0-5]\d){1,2}([.,]\d+)?) ?(?P<unit>\D*)"
)
_DURATION = re.compile(
    rf"{_RELATION}(?:PT)?(?:(?P<h>\d+) ?h(?:rs?|ours?)? ?)?(?:(?P<min>\d+) ?(?:m(?:ins?)? ?|$))?"
    r"(?:(?P<s>\d+) ?s(?:ec)?)?",
    re.IGNORECASE,
)
_ANSWERS = dict.fromkeys(("yes", "y", "true", "ja", "j", "wahr", "1", "1.0"), 1.0)
_ANSWERS |= dict.fromkeys(("no", "n", "false", "nein", "falsch", "none", "0", "0.0"), 0.0)


def text_of(cell: Cell) -> str:
    """The cell as it looks: without invisible characters, and a workbook's 7.0 as ``7``."""
    if isinstance(cell, float):
        return f"{cell:.15g}"
    text = " ".join(cell.split())
    if text.isascii() and text.isprintable():
        return text
    return "".join(filter(str.isprintable, unicodedata.normalize("NFC", text))).strip()


def read_name(cell: Cell) -> str:
    """The name of a melt, a specimen or a lab; empty if there is none."""
    name = text_of(cell)
    if name in _FAULTS:
        raise Refusal(_FAULTS[name])
    if len(name) > MAX_NAME_LENGTH:
        raise Refusal(f"the name is over {MAX_NAME_LENGTH} characters long. Shorten it.")
    return "" if name.lower() in ("-", "n/a", '"') else name


def read_choice(cell: Cell, column: Column) -> str:
    """The declared name that the cell gives, in any letter case; empty if it gives none."""
    text = text_of(cell)
    for name in sorted(column.choices, key=lambda name: name != text):
        if text_of(name).casefold() == text.casefold():
            return name
    if is_empty(cell):
        return ""
    raise Refusal(
        _FAULTS.get(text)
        or f"'{text[:40]}' is not a choice of {column.name}. Write one of "
        f"{', '.join(column.choices)}, or add it to the choices in campaign.toml."
    )


@lru_cache(maxsize=4096)
def read_date(cell: Cell) -> str:
    """The date in ISO form if it can mean only one day, and otherwise as it was typed."""
    text = text_of(cell).removesuffix(" 00:00:00")
    if re.fullmatch(r"[3-6]\d{4}", text):  # A spreadsheet's serial number.
        return str(date(1899, 12, 30) + timedelta(days=int(text)))
    day_first = [False] if text[:4].isdigit() else [True] if "." in text else [True, False]
    # Two defaults show whether the text lacks its day or its month.
    readings = product(day_first, (datetime(2000, 1, 1), datetime(2000, 3, 3)))
    with suppress(ValueError, OverflowError):
        if re.fullmatch(r"[^:]{0,20}\d{4}[^:]{0,20}", text):
            days = {parse(text, dayfirst=first, default=gap).date() for first, gap in readings}
            return str(days.pop()) if len(days) == 1 else text
    return text


def is_empty(cell: Cell) -> bool:
    """Whether the cell says that nothing was measured."""
    return bool(_NOT_MEASURED.fullmatch(text_of(cell)))


def is_number(cell: Cell) -> bool:
    """Whether the cell looks like a number, a time or a bound."""
    if isinstance(cell, float) or PLAIN.fullmatch(cell):
        return True
    return bool(_parts(cell) or _CLOCK.fullmatch(_tidy(cell)))


def is_answer(cell: Cell) -> bool:
    """Whether the cell says yes or no."""
    return text_of(cell).lower() in _ANSWERS


def number_in(cell: str) -> str:
    """The digits and marks of the cell's number, if it has one."""
    if PLAIN.fullmatch(cell):
        return cell
    parts = _parts(cell)
    return parts["number"] if parts else ""


def read_value(cell: Cell, column: Column, unit: str, marks: Marks) -> Value | None:
    """What the cell says, in the column's own unit; None for not measured.

    ``unit`` is the heading's.
    """
    if column.yes_no and is_answer(cell):
        return Value(_ANSWERS[text_of(cell).lower()])
    value = None if column.yes_no else _value(cell, column, unit, marks)
    if value or is_empty(cell):
        return value
    if column.absent is not None and _NOTHING_FOUND.fullmatch(text_of(cell)):
        return Value(column.absent)
    raise Refusal(_complaint(text_of(cell), column))


def admitted(column: Column, unit: str) -> Admits:
    """The test of whether a number in ``unit`` is plausible for the column."""
    factor, offset = conversion(unit, column.unit) or (1, 0)
    return lambda number: column.admits(number * factor + offset)


def _value(cell: Cell, column: Column, unit: str, marks: Marks) -> Value | None:
    if isinstance(cell, float) or PLAIN.fullmatch(cell):
        value, own = Value(float(cell)), ""
    elif conversion(column.unit, "s") and (time := _time(_tidy(cell), unit)):
        value, own = time, "s"
    elif parts := _parts(cell):
        admits = admitted(column, unit)
        try:
            number = read_number(parts["number"], admits, marks)
            error = (
                abs(read_number(plus, admits, marks)) if (plus := parts["uncertainty"]) else None
            )
        except ValueError:
            return None
        value, own = Value(number, _RELATIONS[parts["relation"]], error), parts["unit"]
    else:
        return None
    if own == "%" and not column.unit:
        value, own = Value(value.number / 100, value.relation), ""
    if own and not conversion(own, column.unit):
        return None
    if not own and ":" in unit:
        raise Refusal(f"{text_of(cell)} is not written as {unit}. Write it so, or add its unit.")
    return _converted(value, cell, column, own or unit)


@lru_cache(maxsize=4096)
def _tidy(cell: str) -> str:
    # Not NFKC, which would turn 10³ into 103.
    text = text_of(cell).translate(_SIGNS).removeprefix("'")
    if not text[:1].isdigit():
        for words, meaning in _WORDS.items():
            text = words.sub(meaning, text)
    return text if len(text) <= _LONGEST_VALUE else "too long"


@lru_cache(maxsize=4096)
def _parts(cell: str) -> re.Match[str] | None:
    return _VALUE.fullmatch(_tidy(cell))


def _time(text: str, unit: str) -> Value | None:
    """The seconds in ``00:20:00`` or ``1 h 30 min``, where ``unit`` is the heading's."""
    if parts := _CLOCK.fullmatch(text):
        fields = [float(field.replace(",", ".")) for field in parts["clock"].split(":")]
        if parts["unit"] == "AM" and len(fields) == 3:  # A duration, saved as a time of day.
            fields[0], unit = fields[0] % 12, "s"
        else:
            unit = parts["unit"] or unit
        if not (scale := conversion(unit, "s")):
            return None
        in_minutes = scale[0] == 60 and (":" in unit or bool(parts["unit"]))
        # A spreadsheet turns 20:30 into 20:30:00, and a lab writes 2:00 for hours or for minutes.
        if (len(fields) == 2 and not in_minutes and scale[0] != 3600) or (
            len(fields) == 3 and in_minutes and fields[0]
        ):
            raise Refusal(
                f"{text} may begin with hours or with minutes. Write h:mm:ss, "
                "or give the column the unit [hh:mm] or [mm:ss]."
            )
        first = 60 if in_minutes and len(fields) == 2 else 3600
        seconds = sum(field * (first / 60**place) for place, field in enumerate(fields))
        seconds += 86400 * int(parts["days"] or 0)
    elif (parts := _DURATION.fullmatch(text)) and (parts["h"] or parts["s"]):
        seconds = sum(int(parts[n] or 0) * f for n, f in (("h", 3600), ("min", 60), ("s", 1)))
    else:
        return None
    return Value(float(seconds), _RELATIONS[parts["relation"]])


def _converted(value: Value, cell: Cell, column: Column, unit: str) -> Value:
    if unit != column.unit:
        factor, offset = conversion(unit, column.unit) or (1, 0)
        uncertainty = value.uncertainty and value.uncertainty * factor
        # Rounded, so that 623.15 K is exactly 350 °C.
        value = Value(float(f"{value.number * factor + offset:.12g}"), value.relation, uncertainty)
    if column.admits(value.number):
        return value
    low, high = column.plausible
    problem = f"{text_of(cell)} is outside the plausible {low:g} to {high:g} {column.unit}".strip()
    if unit == column.unit == "°C" and column.admits(value.number - ZERO_CELSIUS):
        raise Refusal(
            f"{problem}, and looks like kelvin. Write {value.number - ZERO_CELSIUS:.0f}, "
            f"or head the column '{column.name} [K]'."
        )
    if value.number < 0 <= low:
        raise Refusal(f"{problem}: it cannot be negative. Correct it.")
    example = ", such as ppm," if unit == "wt.%" else ""
    raise Refusal(f"{problem}. Correct it, or give its unit{example} in the heading.")


def _complaint(text: str, column: Column) -> str:
    shown = f"'{text[:40]}'"
    bound = ">3 h" if conversion(column.unit, "s") else "<50"
    if text in _FAULTS:
        return _FAULTS[text]
    if column.yes_no:
        return f"{shown} is neither yes nor no. Write one, or leave the cell empty."
    if (parts := _parts(text)) and find_unit(parts["unit"] or ""):
        return f"{shown} is in a unit that {column.name} cannot be given in. Use {column.unit}."
    if _NOTHING_FOUND.fullmatch(text):
        meant = "0" if column.unit.endswith("%") else bound
        return (
            f"{shown} is not a number. Is {meant} meant? Write the number or the limit of "
            "detection, or leave the cell empty if it was not measured."
        )
    if re.fullmatch(r"[\d.]+([;/, ]+[\d.]+)+", text) and column.unit != "wt.%":
        name = column.name
        return f"{shown} is not a number. Give readings a column each: '{name} 1', '{name} 2'."
    choice = "a number" if column.unit == "wt.%" else f"a number or a bound such as {bound}"
    return f"{shown} is not a number. Write {choice}, or leave the cell empty."
