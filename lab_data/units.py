"""Units as people spell them, and conversion between them."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

ZERO_CELSIUS = 273.15


@dataclass(frozen=True)
class Unit:
    """``number * factor + offset`` is in the first unit of the same kind."""

    kind: str
    factor: float = 1.0
    offset: float = 0.0


_SPELLINGS = {
    "°C, C, degC, oC, ?C, celsius, gradC, degreeC, degreesC": Unit("temperature"),
    "K, °K, kelvin": Unit("temperature", 1, -ZERO_CELSIUS),
    "°F, F, degF, fahrenheit": Unit("temperature", 5 / 9, -160 / 9),
    "s, sec, secs, sek, second, seconds, sekunden, hh:mm:ss, h:mm:ss, h:min:s": Unit("time"),
    "ks": Unit("time", 1e3),
    "ms": Unit("time", 1e-3),
    "min, mins, minute, minutes, minuten, mm:ss, m:ss, min:s, min:sec": Unit("time", 60),
    "h, hr, hrs, hour, hours, stunden, hh:mm, h:mm, h:min": Unit("time", 3600),
    "day, days": Unit("time", 86400),
    "K/s, °C/s, C/s, degC/s, K/sec, °C/sec, Ks-1, °Cs-1": Unit("rate"),
    "K/min, °C/min, C/min, degC/min, Kmin-1, °Cmin-1": Unit("rate", 1 / 60),
    "K/h, °C/h": Unit("rate", 1 / 3600),
    "MPa, N/mm2": Unit("stress"),
    "GPa": Unit("stress", 1000),
    "ksi": Unit("stress", 6.894757),
    "%, pct, percent, vol%": Unit("share"),
    "fraction, volume fraction": Unit("share", 100),
    "wt.%, %wt, wtpct, weight%, mass%, ma%, m%, gew%, masse%, %w/w, weight percent": Unit(
        "content"
    ),
    "ppm, wppm, wtppm, mg/kg": Unit("content", 1e-4),
    "mass fraction, mass fractions, weight fraction": Unit("content", 100),
    "at.%, %at, atom%, atomic%, at.pct, atomic percent, atomprozent, mol%, mole%": Unit(
        "atomic content"
    ),
    "mole fraction, atomic fraction": Unit("atomic content", 100),
    "µm, um, micron, microns": Unit("length"),
    "nm": Unit("length", 1e-3),
    "mm": Unit("length", 1e3),
    "cm": Unit("length", 1e4),
    "m": Unit("length", 1e6),
    "J, joule": Unit("energy"),
    "HV, Vickers": Unit("Vickers hardness"),
    "HB, HBW, Brinell": Unit("Brinell hardness"),
    "HRC": Unit("Rockwell C hardness"),
    "HRB": Unit("Rockwell B hardness"),
}


@lru_cache(maxsize=1024)
def _key(spelling: str) -> str:
    # NFKC writes ℃, ², the kelvin sign and both mu letters in one way.
    text = unicodedata.normalize("NFKC", spelling.replace("º", "°").replace("˚", "°"))
    text = re.sub(r"[\s.^·_-]|\N{MINUS SIGN}", "", text.casefold())
    # Vickers numbers are on one scale, whatever the load.
    return re.sub(r"^hv[\d,]+$", "hv", text)


_UNITS = {_key(name): unit for names, unit in _SPELLINGS.items() for name in names.split(", ")}


def find_unit(spelling: str) -> Unit | None:
    """The unit that is spelled so, in any letter case."""
    return _UNITS.get(_key(spelling))


def conversion(source: str, target: str) -> tuple[float, float] | None:
    """Factor and offset that turn ``source`` into ``target``, or None if nothing does.

    A unit that is not listed here, such as a plugin's own, converts only to itself.
    """
    if _key(source) == _key(target):
        return 1.0, 0.0
    old, new = find_unit(source), find_unit(target)
    if old is None or new is None:
        return None
    if old.kind != new.kind and (_key(source), new.kind) != ("%", "content"):
        return None
    return old.factor / new.factor, (old.offset - new.offset) / new.factor


def decimal_text(number: float | str) -> str:
    """The number as text that cannot be taken for a group of thousands: 1.234 is ``1.2340``."""
    text = number if isinstance(number, str) else f"{number:.15g}"
    return re.sub(r"^-?[1-9]\d{0,2}\.\d{3}$", r"\g<0>0", text)


def are_alike(first: str, second: str) -> bool:
    """Whether two units measure the same thing, even if no factor links them, as HRC and HV."""
    units = find_unit(first), find_unit(second)
    kinds = [unit.kind.split()[-1] for unit in units if unit]
    return conversion(first, second) is not None or (len(kinds) == 2 and kinds[0] == kinds[1])
