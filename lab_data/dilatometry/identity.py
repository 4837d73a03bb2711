"""Tells another export of a run from another run.

Two exports of one run differ, row for row, by no more than their rounding. Two runs of one
programme differ at least by their noise. So a signature is a sample of the rows themselves. They
come in short stretches, so that an export interpolated onto another clock can be checked too.
One long stretch does the same for an export that averages rows.
"""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from lab_data.dilatometry.curve import Array, Curve
from lab_data.dilatometry.robust import noise

_STRETCHES, _STRETCH_ROWS = 134, 3
_FEWEST_SHARED = 8
_AGREEING = 0.98
_NOISE_SHARE = 0.3
"""Rows agree within this share of the noise, which a sister run's do one time in six."""
_LONG_STRETCH, _MOST_AVERAGED = 300, 30
_LANDMARK = 650.0
"""°C. When a cooling passes this, the clocks of two exports can be set to each other."""


class Match(StrEnum):
    """What a curve is to the one that a signature was taken from."""

    SAME = "same"
    LONGER = "longer"
    """The same run, and more of it: a longer stretch, far more rows, or a time column."""
    SHORTER = "shorter"
    OTHER = "other"


class _Pairing(NamedTuple):
    """Temperature and signal of two curves at the same moments; shapes (2, moments)."""

    known: Array
    new: Array
    derived: bool = False
    """Whether the new rows are taken to be interpolated between the known ones."""


def signature(curve: Curve) -> dict[str, Any]:
    """Some 25 kB of JSON, whatever the length of the curve."""
    time, temperature, signal = channels = curve.channels()
    count = len(time)
    # Drawn at random, so that every thinning keeps its share; and partly by the way travelled,
    # so that a short quench counts beside a long hold.
    travel = np.abs(np.gradient(temperature))
    weight = 1 / count + travel / (travel.sum() or 1)
    chosen = np.random.default_rng(0).choice(
        count, min(count, _STRETCHES), replace=False, p=weight / weight.sum()
    )
    rows = np.unique(np.minimum(chosen[:, None] + np.arange(_STRETCH_ROWS), count - 1))
    return {
        "timed": curve.time is not None,
        "count": count,
        "rows": rows.tolist(),
        "values": _listed(channels[:, rows]),
        "stretch": _listed(channels[:, max(count - _LONG_STRETCH, 0) // 2 :][:, :_LONG_STRETCH]),
        "spacing": [float(f"{step:.2g}") for step in _spacing(time)[rows]],
        "rounding": [_rounding(each) for each in channels],
        "noise": [float(noise(temperature)), float(noise(signal))],
        "ends": time[[0, -1]].tolist(),
        "slack": _slack(time),
        "landmark": _landmark(time, temperature),
    }


def compare(known: Mapping[str, Any], curve: Curve) -> Match:
    """What ``curve`` is to the curve whose `signature` is ``known``."""
    time, temperature, signal = curve.channels()
    timed = curve.time is not None
    if timed and known["timed"]:
        moments, ends, slack = np.array(known["values"][0]), known["ends"], known["slack"]
        jitter = (known["rounding"][0] + _rounding(time)) / 2
    else:
        time, moments = np.arange(len(time), dtype=float), np.array(known["rows"], dtype=float)
        ends, slack, jitter = [0, known["count"] - 1], 0.0, 0.0
    channels = np.array([temperature, signal])
    pairings = (
        pairing
        for shift in _shifts(known, ends[1], time, temperature)
        for pairing in _pairings(known, moments + shift, jitter, time, channels)
    )
    blur = np.array([(_rounding(each), noise(each)) for each in channels]).T
    pairing = next((each for each in pairings if _agreeing(known, each, blur) >= _AGREEING), None)
    if pairing is None and timed and known["timed"]:
        pairing = _as_averages(known, time, channels, blur)
    if pairing is None:
        return Match.OTHER
    gain = np.ptp(time) - (ends[1] - ends[0])
    # Thinning loses the last few rows, which makes an export no shorter.
    if abs(gain) > 2 * jitter + (_slack(time) if gain < 0 else slack):
        return Match.LONGER if gain > 0 else Match.SHORTER
    if timed != known["timed"]:
        return Match.LONGER if timed else Match.SHORTER
    denser = len(time) > 1.5 * known["count"] and not pairing.derived
    return Match.LONGER if denser else Match.SAME


def _listed(channels: Array) -> list[list[float]]:
    return [[float(f"{number:.9g}") for number in each] for each in channels]


def _rounding(values: Array) -> float:
    """The step of the last digit, for fixed decimals and for four or more significant digits."""
    distinct = np.unique(np.abs(values))
    gaps = np.diff(distinct)
    if not len(gaps):
        return 0.0
    return float(max(gaps.min(), min(gaps[-20:].min(), 1e-3 * distinct[-1])))


def _slack(time: Array) -> float:
    steps = np.diff(np.unique(time))
    return float(steps[:3].max() + steps[-3:].max())


def _landmark(time: Array, temperature: Array) -> float | None:
    falls = np.flatnonzero((temperature[:-1] > _LANDMARK) & (temperature[1:] <= _LANDMARK))
    return float(time[falls[0]]) if len(falls) else None


def _shifts(known: Mapping[str, Any], end: float, time: Array, heat: Array) -> Iterator[float]:
    """An export of a part of the run may count its time from its own first row."""
    yield 0.0
    yield float(time[-1] - end)
    if known["landmark"] is not None and (landmark := _landmark(time, heat)) is not None:
        yield landmark - known["landmark"]


def _pairings(
    known: Mapping[str, Any], moments: Array, jitter: float, time: Array, channels: Array
) -> Iterator[_Pairing]:
    """Each way in which the sampled rows, which fall at ``moments``, may recur in a curve."""
    sampled = np.array(known["values"][1:])
    nearest = _nearest(moments, time)
    apart = np.abs(time[nearest] - moments)
    # Only rows that the clock tells from their neighbours, in both exports, can be paired.
    spacing = np.minimum(_spacing(time)[nearest], known["spacing"] if jitter else 1)
    shared = (apart <= np.minimum(jitter, spacing / 4) + 1e-8 * np.abs(moments)) & (spacing > 0)
    yield _Pairing(sampled[:, shared], channels[:, nearest[shared]])
    inside = (moments >= time[0]) & (moments <= time[-1])
    yield _Pairing(sampled[:, inside], _interpolated(moments[inside], time, channels))
    unbroken = np.concatenate([[False], np.diff(known["rows"]) == 1, [False]])
    between = unbroken[np.searchsorted(moments, time)]
    yield _Pairing(_interpolated(time[between], moments, sampled), channels[:, between], True)


def _interpolated(moments: Array, time: Array, channels: Array) -> Array:
    return np.array([np.interp(moments, time, each) for each in channels])


def _as_averages(
    known: Mapping[str, Any], time: Array, channels: Array, blur: Array
) -> _Pairing | None:
    """The long stretch and the curve, if the rows of one are means of the other's."""
    moments, *sampled = np.array(known["values"])
    rough = _Pairing(np.array(sampled), _interpolated(moments, time, channels))
    if "stretch" not in known or _agreeing(known, rough, blur, noises=10) < 0.7:
        return None
    stretch = np.array(known["stretch"])
    rows = np.vstack([time, channels])[:, (time >= stretch[0, 0]) & (time <= stretch[0, -1])]
    for count in range(2, _MOST_AVERAGED + 1):
        pairings = [
            *(_Pairing(means, new) for means, new in _means_at(stretch, rows, count)),
            *(_Pairing(old, means) for means, old in _means_at(rows, stretch, count)),
        ]
        for pairing in pairings:
            if _agreeing(known, pairing, blur, noises=_NOISE_SHARE / count) >= _AGREEING:
                return pairing
    return None


def _means_at(fine: Array, coarse: Array, count: int) -> Iterator[tuple[Array, Array]]:
    """Running means beside the coarse rows, which may bear their first, mean or last time."""
    if fine.shape[1] > count:
        windows = sliding_window_view(fine, count, axis=1)
        means = windows.mean(axis=2)
        for times in (windows[0, :, 0], means[0], windows[0, :, -1]):
            inside = (coarse[0] >= times[0]) & (coarse[0] <= times[-1])
            yield means[1:, _nearest(coarse[0, inside], times)], coarse[1:, inside]


def _nearest(moments: Array, time: Array) -> NDArray[np.intp]:
    return np.rint(np.interp(moments, time, np.arange(len(time)))).astype(np.intp)


def _agreeing(
    known: Mapping[str, Any], pairing: _Pairing, blur: Array, noises: float = _NOISE_SHARE
) -> float:
    """The share of the rows that agree. ``blur`` is the new curve's rounding and noise."""
    (temperature, signal), new, (rounding, scatter) = pairing.known, pairing.new, blur
    if len(signal) < _FEWEST_SHARED or np.ptp(signal) == 0 or np.ptp(new[1]) == 0:
        return 0.0
    # Length may come in any unit, from any zero and with either sign.
    slope, zero = np.polyfit(signal, new[1], 1)
    expected, scale = np.array([temperature, slope * signal + zero]), np.array([1, abs(slope)])
    allowed = 0.6 * (scale * known["rounding"][1:] + rounding) + 1e-7 * np.abs(expected).max(axis=1)
    allowed += noises * np.maximum(scale * known["noise"], scatter)
    return float((np.abs(new - expected) <= allowed[:, None]).all(axis=0).mean())


def _spacing(time: Array) -> Array:
    """From each row to its nearer neighbour."""
    steps = np.diff(time)
    return np.minimum(np.append(steps, steps[-1]), np.append(steps[0], steps))
