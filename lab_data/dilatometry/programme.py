"""Finds the heating, the soak, the quench, the holds and the final cooling of a run."""

from dataclasses import dataclass

import numpy as np

from lab_data.dilatometry.cleaning import Trace
from lab_data.dilatometry.curve import Array
from lab_data.dilatometry.robust import noise

_ROOM, _AUSTENITE_ABOVE = 80.0, 720.0
"""°C. A dwell below the first is the end of the run, and one above the second is a soak."""
_SHORTEST_S, _SHORTEST_ROWS = 4.0, 20
_NEAR_K, _LARGEST_DRIFT_K = 20, 30
"""A rebound or a controller's swing stays this near to its dwell, which may drift this far."""
_MOST_PIECES = 400


@dataclass(frozen=True)
class Dwell:
    """A stay at one temperature: a soak or a hold."""

    rows: slice
    temperature: float
    began: float
    """On the run's clock. In a sparse log this lies well before the first row."""
    duration: float


@dataclass(frozen=True)
class ThermalCycle:
    """The parts of the run's last cycle, as rows. A part that the run lacks is empty."""

    heating: slice
    soak: Dwell | None
    cooling: slice
    """From the soak to the first hold, or to the end."""
    holds: tuple[Dwell, ...]
    final_cooling: slice
    """After the last hold."""


def find_programme(run: Trace) -> ThermalCycle:
    temperature, end = run.temperature, len(run.clock)
    if np.isnan(temperature[0]):
        whole = Dwell(slice(0, end), np.nan, run.clock[0], float(np.ptp(run.clock)))
        return ThermalCycle(slice(0), None, slice(0, 0), (whole,), slice(0))
    # The last cycle peaks after the specimen was last cold before being austenite.
    hot = np.flatnonzero(temperature > _AUSTENITE_ABOVE + 30).max(initial=0)
    cold = np.flatnonzero(temperature[:hot] < _AUSTENITE_ABOVE - 120).max(initial=0)
    top, dwells = int(cold + np.argmax(temperature[cold:])), _find_dwells(run)
    heated = temperature[top] - temperature[: top + 1].min() > 50
    # The dwell that a heating ends in is the soak, even if it is too cold to make austenite.
    coldest_soak = min(_AUSTENITE_ABOVE, temperature[top] - 30 if heated else np.inf)
    soaks = [s for s in dwells if s.temperature > coldest_soak and s.rows.stop >= top - 5]
    top = soaks[-1].rows.stop - 1 if soaks else top
    if blow := run.deformation:
        # A short dwell for the blow is no hold, and the cooling that counts comes after it.
        dwells = [each for each in dwells if each.began + each.duration > run.clock[blow.row] + 30]
        top = top if dwells and dwells[0].rows.start < blow.row else max(top, blow.row)
    # An export may start in its hold; a specimen that was only warmed up to one is tempered.
    first = top if heated or temperature[top] >= _AUSTENITE_ABOVE else 0
    later = (each for each in dwells if each.rows.start >= first)
    holds = tuple(each for each in later if _ROOM < each.temperature <= _AUSTENITE_ABOVE)
    hottest = int(np.argmax(temperature > temperature.max() - 3))
    return ThermalCycle(
        heating=slice(int(np.argmin(temperature[: hottest + 1])), hottest + 1),
        soak=max(soaks, key=lambda dwell: dwell.temperature, default=None),
        cooling=slice(top, holds[0].rows.start + 1 if holds else end),
        holds=holds,
        final_cooling=slice(holds[-1].rows.stop - 1 if holds else end, end),
    )


def _find_dwells(run: Trace) -> list[Dwell]:
    """Splits the programme at its corners, after Douglas and Peucker, until pieces are dwells."""
    steady = 2 + 3 * noise(run.temperature, run.clock)
    pieces, found = [(0, len(run.clock) - 1)], []
    for start, stop in pieces:
        clock, temperature = run.clock[start : stop + 1], run.temperature[start : stop + 1]
        off = np.abs(temperature - np.interp(clock, clock[[0, -1]], temperature[[0, -1]]))[1:-1]
        if off.max(initial=0) <= _NEAR_K and (dwell := _as_dwell(run, start, stop, steady)):
            found.append(dwell)
        elif off.max(initial=0) > 2 * steady and len(pieces) < _MOST_PIECES:
            corner = start + 1 + int(off.argmax())
            pieces += [(start, corner), (corner, stop)]
    dwells: list[Dwell] = []
    for dwell in sorted(found, key=lambda each: each.rows.stop):
        # A swing may have split one dwell into pieces.
        while dwells and dwell.rows.start < dwells[-1].rows.stop - 1:
            earlier = dwells.pop()
            dwell = _as_dwell(run, earlier.rows.start, dwell.rows.stop - 1, steady) or earlier
        dwells.append(dwell)
    return dwells


def _as_dwell(run: Trace, start: int, stop: int, steady: float) -> Dwell | None:
    """The dwell that these rows lie in, if they are level or drift far more slowly than the ramps.

    It reaches from where one ramp is due to where the next begins, whatever rebounds in between.
    """
    clock, seconds = run.clock, run.clock[stop] - run.clock[start]
    if seconds < (_SHORTEST_S if run.timed else _SHORTEST_ROWS) or stop - start < 2:
        return None
    # Tukey's resistant line, over time and not over rows.
    course = np.interp(np.linspace(clock[start], clock[stop], 201), clock, run.temperature)
    tilt = 0.75 * (np.median(course[-67:]) - np.median(course[:67])) * np.linspace(-1, 1, 201)
    level, drift = float(np.median(course - tilt)), np.ptp(tilt)
    if drift > _LARGEST_DRIFT_K:
        return None
    away = np.abs(run.temperature - np.interp(clock, clock[[start, stop]], level + tilt[[0, -1]]))
    band = 2 + 1.2 * np.quantile(np.abs(course - tilt - level), 0.8)
    middle = start + int(np.argmin(away[start : stop + 1]))
    entering, began = _ramp(clock[middle::-1], away[middle::-1], band)
    leaving, ended = _ramp(clock[middle:], away[middle:], band)
    rows = slice(int(np.searchsorted(clock, began)), int(np.searchsorted(clock, ended, "right")))
    calm = drift <= 1.5 * steady or drift * max(10 * entering, 2.5 * leaving, 20) < 20 * seconds
    # A mere bend in the programme lasts no longer than 20 K of its ramps.
    fastest = min((each for each in (entering, leaving) if each), default=0)
    shortest = 2 * fastest if level < _AUSTENITE_ABOVE else 0
    lasting = rows.stop - rows.start > 2 and ended - began > shortest
    return Dwell(rows, level, began, ended - began) if calm and lasting else None


def _ramp(clock: Array, away: Array, band: float) -> tuple[float, float]:
    """The seconds that the ramp beside a dwell takes for 20 K, or 0, and when the two meet.

    The rows run outwards from within the dwell, and are ``away`` from its level by some kelvins.
    """
    near = int(np.argmax(np.append(away, np.inf) > _NEAR_K))
    inside = np.flatnonzero(away[:near] <= band).max(initial=0)
    if near in (0, len(clock)):
        return 0.0, float(clock[inside])
    far = int(np.argmax(away > away[near] + _NEAR_K))
    pace = (clock[far] - clock[near]) / (away[far] - away[near] + 1e-9)
    # A short ramp ends in another dwell before it gets that far. A swing only seems to.
    seconds = float(abs(clock[near] - clock[inside]))
    if not far or abs(pace) * (away[near] - 2.5 * band) > 3 * seconds:
        return seconds * _NEAR_K / away[near], float(clock[inside : inside + 2].mean())
    # A slow ramp that leaves a dwell stays within its band for a while.
    inner = clock[inside] - max(pace, 0) * band
    meeting = np.clip(clock[near] - pace * away[near], *sorted([inner, clock[near]]))
    return float(_NEAR_K * abs(pace)), float(meeting)
