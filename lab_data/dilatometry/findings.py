"""What the analysis of a run found, and which of it may enter a campaign."""

from dataclasses import dataclass, field
from enum import StrEnum

from lab_data.dilatometry.cleaning import Trace
from lab_data.dilatometry.curve import Array, Curve
from lab_data.dilatometry.hold import Kinetics
from lab_data.dilatometry.programme import ThermalCycle
from lab_data.dilatometry.tangents import Method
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
_CONDITIONS = ("T_soak", "soak_s", "hold_s", "quench_rate", *_OF_BLOWS)
_ALWAYS_PROVEN = ("Ac1", "Ac3", "Ms")
_ALSO_PROVEN = {
    Kind.HOLD: ("t90", "Ms_RA", "dilatation"),
    Kind.UNFINISHED_HOLD: ("t90", "Ms_RA", "dilatation", "t90_estimate"),
    Kind.NO_TRANSFORMATION: ("t90", "dilatation"),
    Kind.TRANSFORMED_BEFORE_HOLD: ("pearlite_seen",),
    Kind.QUENCH: ("cooling_start", "cooling_finish", "Ms_cct"),
    Kind.CONTINUOUS_COOLING: ("cooling_start", "cooling_finish", "Ms_cct"),
}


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
            **{name: _plain(value) for name, value in values.items()},
            "uncertainty": {name: value.uncertainty for name, value in values.items()},
        }


@dataclass(eq=False)
class Analysis:
    """The readings of one run. ``analysis["Ms"]`` is a `Value`, or None if the run has none."""

    file: str
    method: Method
    readings: dict[str, Value]
    notes: list[str]
    curve: Curve = field(repr=False)
    run: Trace = field(repr=False)
    programme: ThermalCycle = field(repr=False)
    kinetics: Kinetics | None = field(repr=False)
    kind: Kind = Kind.HEATING_ONLY
    transformations: list[Expansion] = field(default_factory=list)
    constructions: list[Array] = field(default_factory=list, repr=False)
    """The lines that the readings rest on, for the plot."""

    def __getitem__(self, name: str) -> Value | None:
        if name not in READINGS:
            raise KeyError(name)
        return self.readings.get(name)

    def add(self, stages: list[Expansion]) -> None:
        self.transformations += stages
        self.constructions += [line for stage in stages for line in stage.constructions]

    def withhold_vague_readings(self) -> None:
        """Takes out the readings that are too uncertain to use, and notes them."""
        vague = {name: value for name, value in self.readings.items() if _is_vague(name, value)}
        self.readings = {name: v for name, v in self.readings.items() if name not in vague}
        if listed := ", ".join(f"{name} ({v} ± {v.uncertainty:g})" for name, v in vague.items()):
            self.notes.append(
                f"The log is too sparse or too noisy to give {listed}. "
                "Log a row at least every 5 K of a ramp, and every second early in a hold."
            )

    @property
    def process(self) -> dict[str, float]:
        """What was done to the specimen; empty if the file does not tell."""
        name = "T_iso" if self.programme.holds else "cooling_rate"
        return {name: self.readings[name].number} if name in self.readings else {}

    @property
    def conditions(self) -> dict[str, float]:
        """The rest of the treatment, as it was really run: soak, deformation, quench and hold."""
        shown = {name: self.readings.get(name) for name in _CONDITIONS}
        return {name: v.number for name, v in shown.items() if v and v.relation == "="}

    @property
    def results(self) -> dict[str, Value]:
        """Only what the run proves of its alloy and its process."""
        names = _ALWAYS_PROVEN + _ALSO_PROVEN.get(self.kind, ())
        return {name: self.readings[name] for name in names if name in self.readings}

    def summary(self) -> dict[str, object]:
        """Ready for JSON: each reading is a number, a bound as a string, or None."""
        return {
            "file": self.file,
            **{name: _plain(self[name]) for name in READINGS},
            "kind": self.kind.value,
            "method": self.method,
            "uncertainty": {n: v.uncertainty for n, v in self.readings.items() if v.uncertainty},
            "transformations": [each.summary() for each in self.transformations],
            "notes": list(self.notes),
        }


def _is_vague(name: str, value: Value) -> bool:
    limits = _LARGEST_SD | {"dilatation": max(0.03, 0.15 * value.number)}
    return any(name.startswith(key) and (value.uncertainty or 0) > sd for key, sd in limits.items())


def _plain(value: Value | None) -> float | str | None:
    if value is None:
        return None
    return float(value.number) if value.relation == "=" else str(value)
