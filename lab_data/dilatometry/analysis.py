"""Reads each part of a run in turn, and decides what kind of run it was."""

import math
from dataclasses import dataclass, field

import numpy as np

from lab_data.dilatometry import course, findings
from lab_data.dilatometry.cleaning import CHECK_COLUMNS, STEEL_EXPANSION, Trace, clean
from lab_data.dilatometry.cooling import HARD_QUENCH_RATE, QUENCH_RATE, read_cooling
from lab_data.dilatometry.curve import Array, Curve
from lab_data.dilatometry.findings import EXPLANATIONS, READINGS, Expansion, Kind, is_vague
from lab_data.dilatometry.heating import read_heating
from lab_data.dilatometry.hold import Kinetics, estimate_t90, read_hold
from lab_data.dilatometry.legs import Leg, make_leg
from lab_data.dilatometry.martensite import AFTER_IDLE_HOLD, QUENCHED, RETAINED
from lab_data.dilatometry.programme import ThermalCycle, find_programme
from lab_data.dilatometry.tangents import METHODS, Method
from lab_data.dilatometry.treatment import read_treatment, specimen_length
from lab_data.errors import Refusal
from lab_data.records import Value

_AUSTENITE_FROM = 650.0
"""°C. A cooling that is first seen below this may have transformed already."""
_NO_BAINITE_ABOVE, _UNMISTAKABLE = 620.0, 8e-4
"""An expansion from above this °C, and of this strain (some 15 %), is ferrite or pearlite."""
_LAST_K = 10
"""What sets in so near the end of a cooling may be a slip of the rod."""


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
    """The lines that the readings rest on, each as two temperatures and two strains."""

    def __getitem__(self, name: str) -> Value | None:
        if name not in READINGS:
            raise KeyError(name)
        return self.readings.get(name)

    @property
    def process(self) -> dict[str, float]:
        """What was done to the specimen; empty if the file does not tell."""
        name = "T_iso" if self.programme.holds else "cooling_rate"
        return {name: self.readings[name].number} if name in self.readings else {}

    @property
    def conditions(self) -> dict[str, float]:
        """The rest of the treatment, as it was really run: soak, deformation, quench and hold."""
        return {name: value.number for name in findings.CONDITIONS if (value := self[name])}

    @property
    def results(self) -> dict[str, Value]:
        """Only what the run proves of its alloy and its process."""
        names = ("Ac1", "Ac3", "Ms", *findings.ALSO_PROVEN.get(self.kind, ()))
        return {name: self.readings[name] for name in names if name in self.readings}

    def summary(self) -> dict[str, object]:
        """Ready for JSON: each reading is a number, a bound as a string, or None."""
        return {
            "file": self.file,
            **{name: findings.plain(self[name]) for name in READINGS},
            "kind": self.kind.value,
            "method": self.method,
            "uncertainty": {n: v.uncertainty for n, v in self.readings.items() if v.uncertainty},
            "transformations": [each.summary() for each in self.transformations],
            "notes": list(self.notes),
        }


def analyze(curve: Curve, method: Method = "tangent") -> Analysis:
    """Every reading that the curve allows. Raises `Refusal` if it is no dilatometer's curve."""
    if method not in METHODS:
        raise Refusal(f"There is no method {method!r}. Choose {' or '.join(METHODS)}.")
    run = clean(curve)
    cycle = find_programme(run)
    heating, cooling = make_leg(run, cycle.heating), make_leg(run, cycle.cooling)
    if not (heating or cooling or cycle.holds):
        raise Refusal(f"{curve.name} shows no heating, hold or cooling. {CHECK_COLUMNS}")
    kinetics = read_hold(run, cycle.holds[-1]) if cycle.holds else None
    readings = read_treatment(run, cycle, kinetics)
    found = Analysis(curve.name, method, readings, list(run.notes), curve, run, cycle, kinetics)
    if heating and _is_sound(found, "heating", course.check_ramp(run, cycle.heating, heating)):
        for name, (value, lines) in read_heating(heating, method).items():
            found.readings[name] = value
            found.constructions += lines
            if value.relation != "=":
                found.notes.append("Austenite was not seen to be complete when the heating ended.")
    if cooling and heating and run.temperature.max() < _AUSTENITE_FROM:
        found.kind = Kind.NOT_AUSTENITIZED
    elif cooling:
        sound = _is_sound(found, "cooling", course.check_ramp(run, cycle.cooling, cooling))
        found.kind = _read_cooling(found, cooling) if sound else Kind.UNEXPLAINED
    final = make_leg(run, cycle.final_cooling)
    if kinetics and found.kind != Kind.UNEXPLAINED:
        found.kind = _kind_of_hold(found, kinetics, [heating, cooling, final])
    if kinetics and found.kind != Kind.UNEXPLAINED:
        _read_kinetics(found, kinetics, cooling)
        if final is None or final.temperature[-1] > final.temperature[0]:
            found.notes.append("The file has no cooling after the hold.")
        elif _is_sound(found, "final cooling", course.check_ramp(run, cycle.final_cooling, final)):
            _read_final_cooling(found, final)
    found.notes += [EXPLANATIONS[found.kind]] if found.kind in EXPLANATIONS else []
    if not run.timed:
        found.notes.append("The file has no time column, so it yields temperatures only.")
    found.constructions += [line for each in found.transformations for line in each.constructions]
    vague = {name: readings.pop(name) for name in list(readings) if is_vague(name, readings[name])}
    if listed := ", ".join(f"{name} ({v} ± {v.uncertainty:g})" for name, v in vague.items()):
        found.notes.append(
            f"The log is too sparse or too noisy to give {listed}. "
            "Log a row at least every 5 K of a ramp, and every second early in a hold."
        )
    return found


def _is_sound(found: Analysis, part: str, fault: str | None) -> bool:
    """Whether a check found no ``fault`` in this part of the run. If it did, a note says so."""
    if fault:
        found.notes.append(
            f"{fault} of the {part}, so the readings that rest on it are withheld. "
            "Check whether the gauge or the thermocouple stuck, slipped or was set anew."
        )
    return not fault


def _read_cooling(found: Analysis, leg: Leg) -> Kind:
    """Stores the readings of the cooling from the soak, and returns the kind of run so far."""
    holds, readings = found.programme.holds, found.readings
    rate = readings["cooling_rate"].number if "cooling_rate" in readings else None
    early = found.kinetics.early * (len(holds) == 1) if found.kinetics else None
    stages, bound, doubtful = read_cooling(leg, found.method, rate, QUENCHED, early)
    found.transformations += stages
    ms = next((stage.start for stage in stages if stage.martensite), None)
    diffusive = [stage for stage in stages if not stage.martensite]
    if not holds and course.has_pause(found.run, found.programme.cooling, ms.number if ms else 0):
        found.notes.append("The cooling paused, and the specimen grew there.")
        return Kind.UNRESOLVED_HOLD
    if stages:
        readings["cooling_start"] = stages[0].start
    leap = course.gain_on_arrival(found.run, holds[0])[0] if len(holds) == 1 else -np.inf
    if ms and leap - (early or 0) > 0.85 * stages[-1].expansion:
        found.notes.append(
            "The length rose in the row that ends the quench, by martensite or by a step of the "
            "gauge. The log is too sparse to tell which, so it gives no Ms."
        )
    elif ms:
        # Ferrite or bainite leaves the austenite richer in carbon, and a deformation harder.
        changed = diffusive or found.run.deformation or leg.temperature[0] < _AUSTENITE_FROM
        readings["Ms_secondary" if changed else "Ms"] = ms
    if stages and not holds:
        readings |= {"cooling_finish": (diffusive or stages)[-1].finish, "Ms_cct": ms or bound}
    elif not holds:
        found.notes.append(f"No transformation shows on cooling to {bound.number:g} °C.")
    if doubtful and stages:
        found.notes.append(
            "The expansion on cooling may be bainite as well as martensite, so it gives no Ms. "
            f"Quench faster than {HARD_QUENCH_RATE:g} K/s, and log a row at least every 5 K."
        )
    if doubtful and holds:
        return Kind.UNRESOLVED_HOLD
    quenched = ms and not diffusive and (rate or 0) >= QUENCH_RATE
    return Kind.QUENCH if quenched else Kind.CONTINUOUS_COOLING


def _kind_of_hold(found: Analysis, kinetics: Kinetics, legs: list[Leg | None]) -> Kind:
    run, cycle, stages = found.run, found.programme, found.transformations
    hold, several = cycle.holds[-1], len(cycle.holds) > 1
    before = run.temperature[cycle.cooling.start : hold.rows.start + 1]
    martensite = any(each.martensite for each in stages)
    if (martensite or several) and len(before) and before[-1] - before.min() > 15:
        return Kind.QUENCH_AND_PARTITION
    if several:
        return Kind.STEPPED_HOLD
    if stages:
        return Kind.HOLD_BELOW_MS if martensite else Kind.TRANSFORMED_BEFORE_HOLD
    # Some 10 % of martensite may have formed between the quench's last row and the hold's first.
    gain, doubt = course.gain_on_arrival(run, hold)
    if Kind.UNRESOLVED_HOLD in (kinetics.outcome, found.kind) or gain - doubt > 8e-4:
        return Kind.UNRESOLVED_HOLD
    if run.deformation or kinetics.outcome == Kind.SHRINKING_HOLD:
        return Kind.DEFORMED_HOLD if run.deformation else Kind.SHRINKING_HOLD
    fault = course.check_hold(run, hold, kinetics, legs)
    return kinetics.outcome if _is_sound(found, "hold", fault) else Kind.UNEXPLAINED


def _read_kinetics(found: Analysis, kinetics: Kinetics, quench: Leg | None) -> None:
    """Stores t90, the dilatation, and whatever else this kind of hold gives."""
    run, kind, t90 = found.run, found.kind, kinetics.t90
    if not run.timed:
        return
    found.readings["t90"] = t90 if kind == Kind.HOLD else Value(t90.number, ">")
    if kind == Kind.UNFINISHED_HOLD and (estimate := estimate_t90(kinetics)):
        found.readings["t90_estimate"] = estimate
    for stage in found.transformations[:1] if kind == Kind.TRANSFORMED_BEFORE_HOLD else ():
        hot = stage.start.number - 2 * (stage.start.uncertainty or 0) > _NO_BAINITE_ABOVE
        if hot and stage.expansion > _UNMISTAKABLE:
            found.readings["pearlite_seen"] = Value(1.0)
    if found.programme.holds[-1].rows.start == 0:
        found.notes.append("The file starts in the hold, so times count from its first row.")
    if kinetics.slipped:
        found.notes.append("A sudden step in length was taken out of the hold.")
    scale, sd = 100.0, 0.01
    if run.assumed_mm and (length := specimen_length(run.assumed_mm, quench)):
        scale, sd = 100 * run.assumed_mm / length[0], length[1]
        found.notes.append(
            f"The file gives no specimen length; {length[0]:.3g} mm is assumed, "
            "which fits the contraction of its austenite."
        )
    elif run.assumed_mm or np.isnan(run.temperature[0]):
        found.notes.append("Without the specimen's length there is no dilatation.")
        return
    gain, error = (scale * float(strain) for strain in kinetics.gain)
    uncertainty = round(math.hypot(error, sd * gain), 4)
    found.readings["dilatation"] = Value(round(gain, 4) + 0.0, uncertainty=uncertainty)


def _read_final_cooling(found: Analysis, leg: Leg) -> None:
    """Stores the martensite start after the hold, under the name that the kind of hold gives it."""
    kind, (top, end) = found.kind, leg.temperature[[0, -1]].tolist()
    idle, ordinary = kind == Kind.NO_TRANSFORMATION, kind in (Kind.HOLD, Kind.UNFINISHED_HOLD)
    stages, bound, _ = read_cooling(leg, found.method, None, AFTER_IDLE_HOLD if idle else RETAINED)
    found.transformations += stages
    start = next((each.start for each in stages if each.martensite), None)
    # Steel that does not transform expands by over 7 µm/m per K.
    flat = max(leg.line(0, 15).slope, leg.line(0, 40).slope) < 7e-6
    if flat and leg.spacing[:40].max() < 15 and (start is None or start.number < top - 25):
        found.notes.append("The final cooling shows no baseline, so it gives no martensite start.")
    elif stages and not stages[0].martensite:
        found.notes.append("Ferrite or bainite seems to have formed after the hold.")
        if ordinary:
            # If it was bainite, any martensite after it is not that of the hold's austenite.
            first, sure = stages[0].start, kind == Kind.HOLD and start is None
            found.readings["Ms_RA"] = first if sure else Value(first.number + _LAST_K, "<")
    elif start is None:
        found.readings["Ms_RA"] = bound
    elif start.number < end + _LAST_K or (ordinary and not _lasts(leg, start)):
        margin = max(_LAST_K, 2 * (start.uncertainty or 0))
        found.readings["Ms_RA"] = Value(round(start.number + margin, 1), "<")
        found.notes.append("A faint or late expansion on the final cooling may be no martensite.")
    else:
        found.readings["Ms_RA" if ordinary else "Ms" if idle else "Ms_secondary"] = start


def _lasts(leg: Leg, start: Value) -> bool:
    """Whether the slope stays low for the 60 K below ``start``, as martensite keeps it."""
    point = int(np.searchsorted(-leg.temperature, -start.number))
    before = leg.line(point - 60, point).slope if point > 30 else STEEL_EXPANSION
    return before - leg.line(point, point + 60).slope > 5e-6
