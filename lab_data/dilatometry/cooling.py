"""Finds the expansions on one cooling, and tells martensite from the others.

Where the rows are close, tangents read each expansion. Where they are not, a fitted law does.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lab_data.dilatometry import tangents
from lab_data.dilatometry.cleaning import STEEL_EXPANSION
from lab_data.dilatometry.findings import Expansion
from lab_data.dilatometry.legs import COARSE_K, Leg, StraightLine
from lab_data.dilatometry.martensite import Austenite, fit_martensite
from lab_data.dilatometry.tangents import HOTTEST_MARTENSITE, OFFSET, Flank, Method, Reading
from lab_data.records import Value

QUENCH_RATE, HARD_QUENCH_RATE = 10.0, 25.0
"""K/s, from which on a cooling is called a quench, and from which on low bainite has no time."""
_LEAST_BEND, _FIRST_DEPTH = 1.3e-6, 5e-6
"""Falls in slope: more than a curved baseline has in 30 K, and the least for a first expansion."""
_SHOULDER = 0.3
"""The share of a dip's depth by which the slope must recover before another stage can begin."""
_GAS_SURGE_K = 150
"""At the top of a quench the specimen's ends lag behind the thermocouple."""
_SHAPELESS_K, _NOISY = 15, 2.5e-5
"""Rows further apart, or more noise in a kelvin's mean strain, hide the shape of an onset."""
_TIGHT, _LOOSE = 3e-5, 2e-4
"""Strains by which the rows miss the law of martensite."""
_ROUNDING_K = 5.0
"""Real martensite sets in less sharply than that law."""


class Cooling(NamedTuple):
    """The expansions in order of cooling, and the bound on a martensite that did not show."""

    stages: list[Expansion]
    bound: Value
    doubtful: bool
    """Whether the log leaves open if martensite formed: bainite, or nothing, fits it too."""


def read_cooling(
    leg: Leg, method: Method, rate: float | None, austenite: Austenite, early: float | None = None
) -> Cooling:
    """Reads a cooling at ``rate`` K/s, if that is known. For ``early`` see `fit_martensite`."""
    stages = _by_tangents(leg, method, rate, austenite.least)
    held, doubtful = early is not None, False
    # Martensite that starts in the last kelvins would not show.
    ceiling = float(leg.temperature[-1]) + 5
    near = np.abs(leg.temperature - stages[0].start.number) < 15 if stages else slice(None)
    spacing = float(leg.spacing[near].max(initial=0))
    gentle = rate is not None and rate < (QUENCH_RATE if held else HARD_QUENCH_RATE)
    blurred = spacing > COARSE_K or (gentle and leg.noise[near].max(initial=0) > _NOISY)
    shaped = bool(stages) and spacing <= _SHAPELESS_K
    # Tangents also need some 20 K below a start, which a hold may cut short.
    if (blurred or (held and not stages)) and not (shaped and not stages[0].martensite):
        fit = fit_martensite(leg, austenite, early)
        spacing = np.interp(-fit.start, -leg.temperature, leg.spacing)
        # Bainite nearly fits the law too, so the gentler the cooling, the closer the fit must be.
        if gentle:
            martensite = fit.misfit <= _TIGHT and fit.start <= 380 and (rate or 0) >= QUENCH_RATE
        else:
            hottest = 480 if rate and fit.misfit <= _TIGHT else 450
            martensite = fit.misfit <= _LOOSE and fit.start <= hottest
        between_rows = min(spacing, 150) / (20 if martensite and fit.chance > 0.99 else 2)
        sd = math.hypot(fit.spread, _ROUNDING_K, between_rows)
        start = Value(round(fit.start, 1), uncertainty=round(sd, 1))
        finish, whole = Value(float(leg.temperature[-1]), "<"), Value(1.0, uncertainty=0.0)
        # The length is least sure where the gas stops.
        if fit.chance < 0.8 or fit.expansion < austenite.least * (2 if held else 1):
            stages, ceiling = [], max(ceiling, float(np.ceil(fit.ceiling)))
            doubtful = fit.chance > 0.15 and fit.expansion > austenite.least * fit.chance
        elif martensite or not stages or (stages[0].martensite and (gentle or not shaped)):
            stages = [Expansion(martensite, start, finish, whole, fit.expansion)]
            doubtful = not martensite and fit.start < HOTTEST_MARTENSITE
    if stages and stages[-1].finish.number < HOTTEST_MARTENSITE:
        # Martensite may hide in the tail of so low a bainite.
        start = stages[-1].start
        ceiling = round(min(start.number + 2 * (start.uncertainty or 0), HOTTEST_MARTENSITE), 1)
    return Cooling(stages, Value(ceiling, "<"), doubtful)


def _by_tangents(leg: Leg, method: Method, rate: float | None, least: float) -> list[Expansion]:
    """The expansions in order of cooling, if the first is at least the strain ``least``."""
    onsets, last = _find_onsets(leg, rate, least), len(leg) - 1
    limits = [ridge for ridge, _ in onsets[1:]] + [last]
    stages = []
    for (_, before), limit in zip(onsets, limits, strict=False):
        martensite = _is_martensite(before, limit, rate)
        # Whatever follows the start of martensite is more martensite.
        after = tangents.find_flank(leg, before.dip, last if martensite else limit, tail=True)
        stages.append((martensite, before, after))
        if martensite:
            break
    if not stages:
        return []
    found, austenite = [], stages[0][1].baseline
    fractions = _lever_rule(leg, austenite, [after.point for *_, after in stages[:-1]])
    for (martensite, before, after), fraction in zip(stages, fractions, strict=True):
        start = before.offset() if method == "offset" else before.crossing()
        finish = after.offset() if method == "offset" else after.departure()
        goes_on = after.baseline.slope < 0.4 * austenite.slope or last - after.point <= 20
        if goes_on and after is stages[-1][2]:
            finish = Reading(Value(float(leg.temperature[after.point]), "<"))
        gap = float(leg.strain[after.point] - before.baseline.at(leg.temperature[after.point]))
        lines = start.constructions + finish.constructions
        found.append(Expansion(martensite, start.value, finish.value, fraction, gap, lines))
    return found


def _find_onsets(leg: Leg, rate: float | None, least: float) -> list[tuple[int, Flank]]:
    """For each dip that is deep and large enough, the ridge before it and its hot flank."""
    onsets: list[tuple[int, Flank]] = []
    slopes, last = leg.slopes(10)[0], len(leg) - 1
    (before, before_error), (after, after_error) = leg.slopes(40, 0), leg.slopes(0, 20)
    falling = before - after > np.maximum(_LEAST_BEND, 4.5 * np.hypot(before_error, after_error))
    falls, ridges = np.flatnonzero(falling[6:-6]) + 6, [0]
    for fall in falls[1:][np.diff(falls) > 20]:
        bottom = ridges[-1] + int(np.argmin(slopes[ridges[-1] : fall]))
        ridge = bottom + int(np.argmax(slopes[bottom : fall + 10]))
        # A mere shoulder, such as the heat of transformation makes, parts nothing.
        if slopes[ridge] - slopes[bottom] >= _SHOULDER * (np.median(slopes[:100]) - slopes[bottom]):
            ridges.append(min(ridge, fall - 1))
    for ridge, stop in pairwise([*ridges, last]):
        if not len(own := falls[(ridge <= falls) & (falls < stop)]):
            continue
        dip = tangents.find_dip(leg, own[0], min(own[-1] + 20, stop))
        flank = tangents.find_flank(leg, dip, ridge if onsets else 0)
        beyond = min(dip.point + (80 if onsets else 40), last)
        gap = leg.strain[beyond] - flank.baseline.at(leg.temperature[beyond])
        level = float(np.median(slopes[max(0, flank.point - 120) : flank.point + 1]))
        if flank.point < 20:
            # So short a baseline may be all artefact, such as the step of the gas valve.
            level = min(level, STEEL_EXPANSION)
        surge = (rate or 0) >= QUENCH_RATE / 2 and dip.point < _GAS_SURGE_K
        # A baseline that noise has tilted opens a gap too.
        smallest = (OFFSET if onsets else least * (4 if surge else 1)) + 4 * leg.noise[dip.point]
        if gap >= smallest and (onsets or level - dip.tangent.slope >= _FIRST_DEPTH):
            onsets.append((ridge, flank))
    return onsets


def _is_martensite(onset: Flank, limit: int, rate: float | None) -> bool:
    """Whether a stage sets in at once and fades slowly up to the point ``limit``.

    Real bainite can look as lopsided as real martensite, so the less abrupt the onset and the
    slower the cooling, the colder the start must be.
    """
    leg, dip, last = onset.leg, onset.dip, limit == len(onset.leg) - 1
    pace = onset.baseline.slope - leg.slopes(4)[0][onset.point : max(limit, dip.point) + 1]
    pace /= max(onset.baseline.slope - dip.tangent.slope, _LEAST_BEND)
    # The kelvins that the pace takes from 20 to 80 % of its peak, and back to 40 and to 20 %.
    peak = int(np.argmax(pace > 0.8))
    rising = int(np.argmax(np.append(pace[peak::-1], 0) < 0.2))
    ends = [peak + int(np.argmax(np.append(pace[peak:], 0) < share)) for share in (0.4, 0.2)]
    halving, fading = (np.count_nonzero(pace[peak:end] < 0.8) for end in ends)
    cut_short = onset.point + ends[1] >= len(leg) - 3 and ends[1] - peak < 90
    quenched, spacing = (rate or 0) >= QUENCH_RATE, leg.spacing[dip.point]
    # Martensite after low bainite lends it a long tail, but not a slow first half of its fall.
    longest = halving / 1.5 if quenched and halving < 70 else min(halving / 1.5, 14 + spacing)
    rounded = dip.tangent.slope < 0 and not cut_short and rising > max(8, longest)
    if (rate or 0) < HARD_QUENCH_RATE and ((rate and rounded) or (fading < 35 and not last)):
        return False
    if rising <= 12 + spacing and (fading > 5 * rising or cut_short):
        hottest = 440 if rate is None else HOTTEST_MARTENSITE if quenched else 400
    elif (fading > 2 * rising or cut_short) and (quenched or last):
        hottest = 430 if quenched else 330
    else:
        hottest = 330 if quenched and last else 240
    return onset.crossing().value.number <= hottest


def _lever_rule(leg: Leg, austenite: StraightLine, borders: list[int]) -> list[Value]:
    """Each stage's share of all that transformed, given the points at which they meet."""
    heat, strain = leg.temperature[[*borders, -1]], leg.strain[[*borders, -1]]
    # Ferrite has 58 to 72 % of austenite's slope. Errors in the two slopes give the uncertainty.
    ferrite = np.clip(leg.slopes(40)[0][-1], 0.58 * austenite.slope, 0.72 * austenite.slope)
    parent = austenite.at(heat) + np.outer([0, 2e-6], heat[0] + 100 - heat)
    gap = strain[-1] + np.outer([ferrite, 0.9 * ferrite], heat - heat[-1]) - parent
    pairs = np.diff(((strain - parent) / gap.clip(1e-9)).clip(0, 1), prepend=0).clip(0).T.tolist()
    return [Value(round(a, 2), "=", round(abs(a - b) + 0.01, 2)) for a, b in pairs]
