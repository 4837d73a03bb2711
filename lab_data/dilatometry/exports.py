"""Tells another export of a stored run from another run.

Two runs of one programme differ at least by their noise. An export is derived from the rows of
its run, by cutting, thinning, averaging or interpolating them, and repeats them to its rounding.
A small fingerprint picks the few stored runs that are worth comparing row by row.
"""

from collections.abc import Callable, Iterator, Mapping
from enum import StrEnum
from typing import TypeVar

import numpy as np
import scipy

from lab_data.dilatometry.curve import Array, Curve
from lab_data.dilatometry.robust import noise

Key = TypeVar("Key")

_SAMPLE = np.sort(np.random.default_rng(0).random(200))
"""The rows of a fingerprint, as shares of all rows: random, so that any thinning keeps some."""
_CANDIDATES, _FARTHEST = 2, 20
"""How many runs each of two rankings puts forward, and up to how many times the noise apart."""
_FEWEST_SHARED, _AGREEING = 8, 0.98
"""The number of rows that two exports must share, and the share of them that must agree."""
_NOISE_SHARE = 0.3
"""Rows agree within this share of the noise, which a sister run's do one time in six."""
_LANDMARK = 650.0
"""°C. The clocks of two exports can be set to each other where their cooling passes this."""


class Match(StrEnum):
    """What a new curve is to a stored one."""

    SAME = "same"
    LONGER = "longer"
    """The same run, and more of it: a longer stretch, far more rows, or a time column."""
    SHORTER = "shorter"
    OTHER = "other"


def fingerprint(curve: Curve) -> bytes:
    """A random sample of the rows, and the clock's marks. Every fingerprint is equally long."""
    channels = curve.channels()
    return np.c_[_marks(channels), _sample(channels)].astype("<f8").tobytes()


def find_export(
    curve: Curve, fingerprints: Mapping[Key, bytes], load: Callable[[Key], Curve | None]
) -> tuple[Key, Match] | None:
    """The stored run of which ``curve`` is an export, if any. ``load`` reads a stored run."""
    keys = list(fingerprints)
    for place in _closest(curve.channels(), b"".join(fingerprints.values())) if keys else []:
        if (known := load(keys[place])) and (match := compare(known, curve)) != Match.OTHER:
            return keys[place], match
    return None


def compare(known: Curve, curve: Curve) -> Match:
    """What ``curve`` is to the ``known`` one."""
    old, new = known.channels(), curve.channels()
    timed = known.time is not None and curve.time is not None
    if not timed:
        old[0], new[0] = np.arange(old.shape[1]), np.arange(new.shape[1])
    derived = _is_derived(new, old)
    if not (derived or _is_derived(old, new)):
        return Match.OTHER
    gain = np.ptp(new[0]) - np.ptp(old[0])
    # Thinning loses the first and last few rows, which makes an export no shorter.
    steps = np.diff(np.unique((new if gain < 0 else old)[0]))
    slack = steps[:3].max() + steps[-3:].max() + _rounding(old[0]) + _rounding(new[0])
    if abs(gain) > timed * slack:
        return Match.LONGER if gain > 0 else Match.SHORTER
    if (curve.time is None) != (known.time is None):
        return Match.LONGER if known.time is None else Match.SHORTER
    return Match.LONGER if new.shape[1] > 1.5 * old.shape[1] and not derived else Match.SAME


def _marks(channels: Array) -> Array:
    """Three moments by which clocks can be aligned: zero, the last row, and the landmark."""
    time, temperature, _ = channels
    falls = (temperature[:-1] > _LANDMARK) & (temperature[1:] <= _LANDMARK)
    return np.array([0, time[-1], time[np.argmax(falls)]])


def _sample(channels: Array) -> Array:
    return channels[:, (_SAMPLE * channels.shape[1]).astype(int)]


def _closest(new: Array, fingerprints: bytes) -> list[int]:
    """The places of the fingerprints whose rows lie nearest to the curve ``new``."""
    stored = np.frombuffer(fingerprints, "<f8").reshape(-1, 3, len(_SAMPLE) + 1)
    time, temperature, signal = stored[:, :, 1:].swapaxes(0, 1)
    # Shape (alignments, runs, rows): by each of the clock's marks, and last by row number.
    moments = time + (_marks(new) - stored[:, :, 0]).T[:, :, None]
    heat, length = (
        np.array([*np.interp(moments, new[0], each, np.nan, np.nan), 0 * time + rows])
        for each, rows in zip(new[1:], _sample(new)[1:], strict=True)
    )
    shared = np.isfinite(length)
    count = shared.sum(axis=2, keepdims=True).clip(1)
    x, y = (np.where(shared, each, 0) for each in (signal, length))
    x, y = (shared * (each - each.sum(axis=2, keepdims=True) / count) for each in (x, y))
    off = y - x * (np.vecdot(x, y) / (np.vecdot(x, x) + 1e-300))[..., None]
    scales = [noise(each) + 1e-4 * np.ptp(each) + 1e-12 for each in new[1:]]
    distance = np.sqrt(((heat - temperature) / scales[0]) ** 2 + (off / scales[1]) ** 2)
    # A thinned export repeats a few rows exactly, and an averaged one follows all of them closely.
    nearest = np.sort(distance, axis=2)[:, :, :_FEWEST_SHARED].mean(axis=2)
    typical = np.expm1(np.nansum(np.log1p(distance) / count, axis=2)) + 0 * nearest
    nearest, typical = np.fmin.reduce(nearest), np.fmin.reduce(typical)
    places = np.concatenate([np.argsort(each)[:_CANDIDATES] for each in (nearest, typical)])
    return [int(place) for place in dict.fromkeys(places) if typical[place] < _FARTHEST]


def _is_derived(export: Array, source: Array) -> bool:
    """Whether ``export`` repeats ``source``, in any unit of length, from any zero and any sign."""
    rounding = np.array([[_rounding(each) for each in rows[1:]] for rows in (export, source)])
    scatter = np.array([noise(each) for each in export[1:]])
    for seen, (temperature, signal) in _derivations(export, source):
        if len(signal) < _FEWEST_SHARED or np.ptp(signal) == 0 or np.ptp(seen[1]) == 0:
            continue
        slope, zero = np.polyfit(signal, seen[1], 1)
        expected = np.array([temperature, slope * signal + zero])
        allowed = 0.6 * (rounding[0] + rounding[1] * [1, abs(slope)]) + _NOISE_SHARE * scatter
        allowed += 1e-7 * np.abs(expected).max(axis=1)
        if (np.abs(seen - expected) <= allowed[:, None]).all(axis=0).mean() >= _AGREEING:
            return True
    return False


def _derivations(export: Array, source: Array) -> Iterator[tuple[Array, Array]]:
    """The export's temperature and signal, beside what each way of deriving them would give."""
    for shift in np.unique(_marks(source) - _marks(export)):
        moments = export[0] + shift
        inside = (moments >= source[0, 0]) & (moments <= source[0, -1])
        interpolated = [np.interp(moments[inside], source[0], each) for each in source[1:]]
        yield export[1:, inside], np.array(interpolated)
    # Row by row, which needs no exact clock: every step-th row, or the mean of a window of rows.
    first, last = np.searchsorted(source[0], export[0, [0, -1]])
    step = max(round((last - first) / (export.shape[1] - 1)), 1)
    moving = max(source.shape[1] - export.shape[1] + 1, 1)
    for start, width, stride in {(0, 1, 1), (first, 1, step), (0, step, step), (0, moving, 1)}:
        means = scipy.ndimage.uniform_filter1d(source[1:], width)[:, start + width // 2 :: stride]
        yield export[1:, : means.shape[1]], means[:, : export.shape[1]]


def _rounding(values: Array) -> float:
    """The step of the last digit, for fixed decimals and for four or more significant digits."""
    distinct = np.unique(np.abs(values))
    gaps = np.diff(distinct)
    return float(max(gaps.min(), min(gaps[-20:].min(), 1e-3 * distinct[-1]))) if len(gaps) else 0.0
