"""Tells time, temperature and length from the labels of columns, and converts their units."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from lab_data.dilatometry import cleaning
from lab_data.dilatometry.cleaning import STEEL_EXPANSION, USUAL_SPECIMEN_MM, Trace, clean
from lab_data.dilatometry.curve import Array, Curve
from lab_data.dilatometry.programme import find_programme
from lab_data.dilatometry.table import RunTable
from lab_data.dilatometry.treatment import mean_rate
from lab_data.errors import Refusal
from lab_data.units import ZERO_CELSIUS, conversion, find_unit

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
    return reduce(_settle_unit, unstated, replace(curve, name=table.name))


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
    size = cleaning.thermal_expansion(*curve.channels()[1:])[0] or STEEL_EXPANSION
    return min(strains, key=lambda unit: abs(np.log(size * strains[unit] / STEEL_EXPANSION)))


def _specimen_mm(table: RunTable) -> float | None:
    found = _SPECIMEN_LENGTH.finditer("\n".join(map(" ".join, table.heading)))
    return next((float(m[1].replace(",", ".")) or None for m in found if "mm" in m[0]), None)


def _settle_unit(curve: Curve, channel: str) -> Curve:
    """The curve with its ``"time"`` in s, or ``"temperature"`` in °C, from the unit that fits."""
    fitting = (_time_units if channel == "time" else _temperature_units)(clean(curve))
    if len(fitting) != 1:
        doubt = f"the run could be in {' or in '.join(fitting)}" if fitting else "no usual one fits"
        raise Refusal(
            f"{curve.name} gives no unit of {channel}, and {doubt}. Write the unit in the header, "
            "as in 'Time [s]', or give it with --columns, as in time:s,temperature:C,length:um."
        )
    ((unit, (factor, offset)),) = fitting.items()
    note = f"The file gives no unit of {channel}; only {unit} fits the run."
    values = getattr(curve, channel) * factor + offset
    return replace(curve, **{channel: values}, notes=(*curve.notes, note))


def _temperature_units(run: Trace) -> dict[str, tuple[float, float]]:
    """The units that fit, with factor and offset. A run from room temperature to cold is sure."""
    units = {"°C": (1.0, 0.0), "K": (1.0, -ZERO_CELSIUS), "°F": (5 / 9, -160 / 9)}
    as_is, kelvin, fahrenheit = (run.temperature * a + b for a, b in units.values())
    could_be_kelvin = kelvin.min() > 0 and 150 < kelvin.max() <= 1450
    is_kelvin = kelvin.max() <= 1450 and 5 < kelvin[0] < 45 and kelvin[-1] < 150
    fits = [as_is.max() <= 1450 and not is_kelvin, is_kelvin or could_be_kelvin]
    # Fahrenheit is rare, so it is thought of only where nothing else fits.
    fits.append(not any(fits) and fahrenheit.max() <= 1450 and 5 < fahrenheit[0] < 45)
    return {unit: units[unit] for unit, fit in zip(units, fits, strict=True) if fit}


def _time_units(run: Trace) -> dict[str, tuple[float, float]]:
    """The units, with factor and offset, in which a lab could have run these ramps and soak."""
    # On a clock that lasts a day, no soak or hold is too short to be found.
    stretch = 86_400 / np.ptp(run.clock)
    cycle = find_programme(replace(run, clock=run.clock * stretch))
    soak = cycle.soak.duration / stretch if cycle.soak and cycle.soak.rows.start else 0
    heating, cooling = (mean_rate(run, rows, whole=True) for rows in (cycle.heating, cycle.cooling))
    # Each duration, of the soak or of a kelvin, with its usual range in seconds.
    durations = [
        (soak, 10, 3 * 3600),
        (heating and 1 / heating.number, 1 / 400, 200),
        (cooling and 1 / cooling.number, 1 / 400, 0.5 if cycle.holds else 200),
    ]
    return {
        unit: (seconds, 0)
        for unit, seconds in {"s": 1, "min": 60, "h": 3600, "ms": 1e-3}.items()
        if all(low <= time * seconds <= high for time, low, high in durations if time)
    }
