"""The kinds of run, the readings, and which of them each kind may bring into a campaign."""

from dataclasses import dataclass, field
from enum import StrEnum

from lab_data.dilatometry.curve import Array
from lab_data.records import Value


class Kind(StrEnum):
    """What sort of run it was. The first three are austempering as the models know it."""

    HOLD = "ordinary hold"
    UNFINISHED_HOLD = "unfinished hold"
    NO_TRANSFORMATION = "no transformation"
    SHRINKING_HOLD = "shrinking hold"
    HOLD_BELOW_MS = "hold below Ms"
    QUENCH_AND_PARTITION = "quench and partition"
    STEPPED_HOLD = "stepped hold"
    TRANSFORMED_BEFORE_HOLD = "transformed before the hold"
    UNRESOLVED_HOLD = "unresolved hold"
    DEFORMED_HOLD = "deformed before the hold"
    UNEXPLAINED = "unexplained curve"
    QUENCH = "quench"
    CONTINUOUS_COOLING = "continuous cooling"
    HEATING_ONLY = "heating only"
    NOT_AUSTENITIZED = "not austenitized"


_NOT_AUSTEMPERING = "so the run gives no t90 or Ms_RA of an ordinary hold."
EXPLANATIONS = {
    Kind.UNFINISHED_HOLD: "The hold reached no plateau. t90 is a lower bound; dilatation and "
    "Ms_RA are those after this hold_s.",
    Kind.NO_TRANSFORMATION: "Nothing transformed during the hold: it was above Bs, or too short.",
    Kind.SHRINKING_HOLD: f"The length peaked and then fell during the hold, {_NOT_AUSTEMPERING}",
    Kind.HOLD_BELOW_MS: f"Martensite formed before the hold, {_NOT_AUSTEMPERING}",
    Kind.QUENCH_AND_PARTITION: f"The specimen was reheated for its hold, {_NOT_AUSTEMPERING}",
    Kind.STEPPED_HOLD: f"There were several holds, of which the last is shown, {_NOT_AUSTEMPERING}",
    Kind.TRANSFORMED_BEFORE_HOLD: f"The quench did not keep all austenite, {_NOT_AUSTEMPERING}",
    Kind.UNRESOLVED_HOLD: "The log is too sparse, or the hold too short, to tell what formed on "
    f"the quench from what formed in the hold, {_NOT_AUSTEMPERING}",
    Kind.DEFORMED_HOLD: f"The austenite was deformed, {_NOT_AUSTEMPERING}",
    Kind.NOT_AUSTENITIZED: "The specimen never came near Ac1, so no transformation is read.",
}

_MAIN = ("Ac1", "Ac3", "Ms", "T_iso", "hold_s", "t90", "Ms_RA", "cooling_rate")
_OF_COOLINGS = ("cooling_start", "cooling_finish", "Ms_secondary", "Ms_cct")
_OF_HOLDS = ("T_soak", "soak_s", "quench_rate", "dilatation", "t90_estimate", "pearlite_seen")
_OF_BLOWS = ("strain", "strain_rate", "T_deform")
READINGS = (*_MAIN, *_OF_COOLINGS, *_OF_HOLDS, *_OF_BLOWS)
_LARGEST_SD = {"Ms": 12.0, "Ac": 20.0, "cooling_start": 30.0, "cooling_finish": 30.0}
"""Kelvins. A reading whose name starts so is withheld if it is less certain."""
CONDITIONS = ("T_soak", "soak_s", "hold_s", "quench_rate", *_OF_BLOWS)
ALSO_PROVEN = {
    Kind.HOLD: ("t90", "Ms_RA", "dilatation"),
    Kind.UNFINISHED_HOLD: ("t90", "Ms_RA", "dilatation", "t90_estimate"),
    Kind.NO_TRANSFORMATION: ("t90", "dilatation"),
    Kind.TRANSFORMED_BEFORE_HOLD: ("pearlite_seen",),
    Kind.QUENCH: ("cooling_start", "cooling_finish", "Ms_cct"),
    Kind.CONTINUOUS_COOLING: ("cooling_start", "cooling_finish", "Ms_cct"),
}
"""What each kind of run proves, besides Ac1, Ac3 and Ms."""


@dataclass(frozen=True)
class Expansion:
    """One expansion on cooling."""

    martensite: bool
    start: Value
    finish: Value
    fraction: Value
    """By the lever rule, as a share of all that transformed on the same cooling."""
    expansion: float = 0.0
    """The strain by which it left the line of what went before."""
    constructions: tuple[Array, ...] = field(default=(), repr=False)

    def summary(self) -> dict[str, object]:
        values = {"start": self.start, "finish": self.finish, "fraction": self.fraction}
        return {
            "product": "martensite" if self.martensite else "ferrite, pearlite or bainite",
            **{name: plain(value) for name, value in values.items()},
            "uncertainty": {name: value.uncertainty for name, value in values.items()},
        }


def is_vague(name: str, value: Value) -> bool:
    """Whether a reading is too uncertain to use."""
    limits = _LARGEST_SD | {"dilatation": max(0.03, 0.15 * value.number)}
    return any(name.startswith(key) and (value.uncertainty or 0) > sd for key, sd in limits.items())


def plain(value: Value | None) -> float | str | None:
    """For JSON: a number, a bound as a string, or None."""
    if value is None:
        return None
    return float(value.number) if value.relation == "=" else str(value)
