"""Tells time, temperature and length from the labels of columns, and converts their units."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from lab_data.dilatometry.cleaning import STEEL_EXPANSION, USUAL_SPECIMEN_MM, thermal_expansion
from lab_data.dilatometry.curve import Array, Curve
from lab_data.dilatometry.table import RunTable
from lab_data.dilatometry.unlabelled import settle_unit
from lab_data.errors import Refusal
from lab_data.units import conversion, find_unit

COLUMNS_HINT = (
    "Name the columns in order, with their units: --columns time:s,temperature:C,length:um "
    "or --columns _,time:s,strain:%,temperature:C (_ skips a column)."
)

_NAMES = {
    "time": r"\btime\b|zeit|^t$|^seconds$",
    "temperature": r"temp|^tem\W*\d*$|^tc ?\d*$|thermocouple|^t ?(\d|sample|specimen)?$",
    "length": r"length|^(d|δ|∆|delta) ?l|dilat|strain|expansion|displacement|extension|gauge"
    r"|länge|dehnung|^l$",
    "fraction": r"fraction",
}
# Set points, derivatives and constants have the same words in their names.
_OTHER_CHANNELS = re.compile(
    r"nominal|\bset|soll|program|target|furnace|ptemp|\bdif|deriv|rate|coef|alpha|/ ?dt"
    r"|initial|stamp|date"
)
_STRAIN_UNITS = {
    **dict.fromkeys(["-", "1", "mm/mm", "m/m", "strain"], 1.0),
    **dict.fromkeys(["%", "pct", "percent"], 1e-2),
    **dict.fromkeys(["‰", "mm/m", "μm/mm", "um/mm", "1e-3", "10^-3"], 1e-3),
    **dict.fromkeys(["ppm", "μm/m", "um/m", "microstrain", "με", "1e-6", "10^-6"], 1e-6),
}
_BRACKETED_UNIT = re.compile(r"(.*?)[\[(]([^\[\]()]*)[\])]")
_TRAILING_UNIT = re.compile(r"(.+?)(?: in |[ _/:,])+([^ _/:,]+(?:/m+)?)")
_SPECIMEN_LENGTH = re.compile(
    r"(?:(?:sample|specimen|initial) length|\bl0\b)[^\d\n]{0,40}(\d+(?:[.,]\d+)?).{0,4}", re.I
)


@dataclass(frozen=True)
class Label:
    """The heading of one column."""

    name: str
    unit: str = ""

    @property
    def channel(self) -> str | None:
        name = self.name.casefold().replace("_", " ").strip(" .")
        if _OTHER_CHANNELS.search(name):
            return None
        if name == "t":
            unit = find_unit(self.unit)
            return unit.kind if unit else {"t": "time", "T": "temperature"}.get(self.name)
        return next((channel for channel, words in _NAMES.items() if re.search(words, name)), None)


def parse_label(text: str, unit_below: str = "") -> Label:
    """Splits ``Time [s]``, ``Temp./°C``, ``length_um`` and the like."""
    text = " ".join(text.strip("# ").split())[:100]
    if match := _BRACKETED_UNIT.fullmatch(text):
        return Label(match[1].strip(" /"), match[2].strip())
    match = _TRAILING_UNIT.fullmatch(text)
    # In "Bainite fraction" the last word is the name, though it could be a unit.
    if match and is_unit(match[2]) and (Label(match[1]).channel or not Label(text).channel):
        return Label(match[1], match[2])
    return Label(text, unit_below.strip("#[]() "))


def is_unit(text: str) -> bool:
    text = text.strip("#[]() ")
    return text.casefold() in _STRAIN_UNITS or find_unit(text) is not None


def find_channels(labels: Sequence[Label]) -> dict[str, int]:
    """The first column of each channel, except that strain goes before length."""
    columns = {name: c for c in reversed(range(len(labels))) if (name := labels[c].channel)}
    if "length" in columns:
        lengths = (c for c, label in enumerate(labels) if label.channel == "length")
        columns["length"] = max(lengths, key=lambda c: labels[c].unit.casefold() in _STRAIN_UNITS)
        columns.pop("fraction", None)
        for column, label in enumerate(labels):
            if conversion(label.unit, "s"):
                columns.setdefault("time", column)
    return columns


def make_curve(table: RunTable, labels: Sequence[Label]) -> Curve:
    """The table's channels, in seconds, °C and µm or strain."""
    if table.delimiter == "," and table.width > len(labels) + 1:
        raise Refusal(
            f"{table.name} has {table.width} columns under {len(labels)} names. If the comma is "
            "also its decimal mark, export it again with semicolons or tabs."
        )
    columns = find_channels(labels[: table.width])
    if not ({"temperature", "length"} <= set(columns) or {"time", "fraction"} <= set(columns)):
        lacking = "change in length" if "temperature" in columns else "temperature"
        raise Refusal(f"{table.name} has no column of {lacking}. {COLUMNS_HINT}")
    values = dict(zip(columns, table.numbers(list(columns.values())).T, strict=True))
    named = {channel: labels[column] for channel, column in columns.items()}
    time, temperature = (
        _convert(table, values[channel], named[channel], unit) if channel in named else None
        for channel, unit in (("time", "s"), ("temperature", "°C"))
    )
    curve = Curve(time, temperature, values.get("length"), None, values.get("fraction"))
    if label := named.get("length"):
        if not label.unit:
            label = Label(label.name, _likely_unit(label, curve))
            note = f"The file gives no unit of {label.name}; its size suggests {label.unit}."
            curve = replace(curve, notes=(note,))
        if factor := _STRAIN_UNITS.get(label.unit.casefold()):
            curve = replace(curve, length=None, strain=values["length"] * factor)
        else:
            length = _convert(table, values["length"], label, "µm")
            curve = replace(curve, length=length, specimen_mm=_specimen_mm(table))
    unstated = [each for each in ("temperature", "time") if each in named and not named[each].unit]
    return reduce(settle_unit, unstated, replace(curve, name=table.name))


def _convert(table: RunTable, values: Array, label: Label, unit: str) -> Array:
    if found := conversion(label.unit or unit, unit):
        return values * found[0] + found[1]
    fault = f"{label.unit!r} is not a known unit for the column {label.name!r}"
    raise Refusal(f"{table.name}: {fault}. {COLUMNS_HINT}")


def _likely_unit(label: Label, curve: Curve) -> str:
    """The unit in which the specimen expands about as much as steel does."""
    strains = {"mm/mm": 1.0, "%": 1e-2}
    if re.search(r"strain|rel|/ ?l", label.name, re.I):
        strains["ppm"] = 1e-6
    else:
        strains |= {"mm": 1 / USUAL_SPECIMEN_MM, "µm": 1e-3 / USUAL_SPECIMEN_MM}
    size = thermal_expansion(*curve.channels()[1:])[0] or STEEL_EXPANSION
    return min(strains, key=lambda unit: abs(np.log(size * strains[unit] / STEEL_EXPANSION)))


def _specimen_mm(table: RunTable) -> float | None:
    for row in table.heading:
        if (match := _SPECIMEN_LENGTH.search(" ".join(row))) and "mm" in match[0]:
            return float(match[1].replace(",", ".")) or None
    return None
