"""What was really done to the specimen: soak, deformation, rates and hold."""

import numpy as np

from lab_data.dilatometry.cleaning import AUSTENITE_EXPANSION, USUAL_SPECIMEN_MM, Trace
from lab_data.dilatometry.findings import Kind
from lab_data.dilatometry.hold import Kinetics
from lab_data.dilatometry.legs import Leg
from lab_data.dilatometry.programme import Dwell, ThermalCycle
from lab_data.records import Value

_LENGTH_ERROR = 0.08
"""Steels and instruments differ by about this share in the expansion of austenite."""


def read_treatment(run: Trace, cycle: ThermalCycle, kinetics: Kinetics | None) -> dict[str, Value]:
    """The readings that describe the treatment, by name, as far as the run shows them."""
    readings = {"cooling_rate": mean_rate(run, cycle.cooling, whole=False)}
    top, heat = cycle.cooling.start, run.temperature
    if soak := cycle.soak:
        readings |= {"T_soak": _level(run, soak, soak.duration), "soak_s": _duration(run, soak)}
    elif min(np.ptp(heat[: top + 1]), np.ptp(heat[top:])) > 50 and not run.deformation:
        # A heating that turns straight into a cooling austenitizes at its peak.
        readings["T_soak"] = _value(heat[top], abs(heat[top] - heat[top - 1]))
    if blow := run.deformation:
        # The error of an assumed length grows with the strain, as little of the specimen is left.
        sd = (_LENGTH_ERROR if run.assumed_mm else 0.01) * blow.shortening / (1 - blow.shortening)
        strain = -np.log1p(-blow.shortening)
        readings["strain"] = _relative(strain, sd / strain)
        readings["T_deform"] = _value(blow.temperatures.mean(), blow.temperatures.std())
        if run.timed and blow.rate:
            readings["strain_rate"] = _relative(blow.rate, np.hypot(sd / strain, 0.03))
    if kinetics:
        hold = cycle.holds[-1]
        # Of a hold that drifts, the temperature counts at which the steel transformed.
        active = kinetics.t90.number if kinetics.outcome == Kind.HOLD else hold.duration
        readings |= {"T_iso": _level(run, hold, active), "hold_s": _duration(run, hold)}
        readings["quench_rate"] = mean_rate(run, cycle.cooling, whole=True) if soak else None
    return {name: value for name, value in readings.items() if value and np.isfinite(value.number)}


def _level(run: Trace, dwell: Dwell, seconds: float) -> Value:
    moments = dwell.began + np.linspace(0, seconds, 201)
    course = np.interp(moments, run.clock[dwell.rows], run.temperature[dwell.rows])
    return _value(float(np.median(course)), course.std())


def _duration(run: Trace, dwell: Dwell) -> Value | None:
    steps = np.diff(run.clock[dwell.rows])
    return _value(dwell.duration, np.hypot(steps[0], steps[-1]) / 12**0.5) if run.timed else None


def mean_rate(run: Trace, rows: slice, whole: bool) -> Value | None:
    """K/s over the ``whole`` ramp, or else from 800 to 500 °C or as near to that as it cools."""
    heat, margin = run.temperature[rows], 20 if whole else 10
    coldest = np.minimum.accumulate(heat * np.sign(heat[:1] - heat[-1:]))
    # In a sparse log, only the rows that are clear of both ends tell a rate.
    ramp = coldest[(coldest < coldest[:1] - margin) & (coldest > coldest[-1:] + margin)]
    if not run.timed or len(ramp) < 2 or np.ptp(ramp) < 30:
        return None
    high = min(np.inf if whole else max(800, coldest[-1] + 50), ramp[0])
    low = max(-np.inf if whole else min(500, high - 100), ramp[-1])
    first, middle, last = np.interp([-high, -(high + low) / 2, -low], -coldest, run.clock[rows])
    if last <= first:
        return None
    # The rate may change on the way, and what was not seen may have been faster or slower.
    uneven, unseen = (
        abs(first + last - 2 * middle) / (last - first),
        1 - np.ptp(ramp) / np.ptp(coldest),
    )
    return _relative((high - low) / (last - first), 0.3 * unseen if whole else uneven)


def _value(number: float, sd: float) -> Value:
    return Value(round(float(number), 1), uncertainty=max(round(float(sd), 1), 0.1))


def _relative(number: float, share: float) -> Value:
    """A value with an uncertainty of ``share`` of it, and of at least 1 %."""
    return Value(float(f"{number:.3g}"), uncertainty=float(f"{number * max(share, 0.01):.2g}"))


def specimen_length(assumed_mm: float, quench: Leg | None) -> tuple[float, float] | None:
    """Millimetres and their relative uncertainty, from the contraction of the austenite.

    That is too coarse a measure to overrule the usual length where it comes close to it.
    """
    if quench is None or quench.temperature[0] <= 700:
        return None
    # Lower down, the baseline's curvature and the lag of the specimen's ends matter least.
    used = np.flatnonzero(quench.temperature > 400)[-300:]
    millimetres = assumed_mm * float(np.median(quench.slopes(40)[0][used])) / AUSTENITE_EXPANSION
    if len(used) < 150 or millimetres < 1:
        return None
    hotter = np.median(quench.temperature[used] + quench.spacing[used] / 2) - 550
    error = float(np.hypot(_LENGTH_ERROR, max(hotter, 0) / 2000))
    misfit = abs(np.log(millimetres / USUAL_SPECIMEN_MM))
    usual = USUAL_SPECIMEN_MM, float(np.hypot(0.02, misfit / 2))
    return usual if misfit < 2 * error else (millimetres, error)
