"""Scores each result against the interval that was frozen before it arrived.

A planner picks its own test points, so they are not exchangeable with its training rows and
conformal coverage is not guaranteed. These scores are the check.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean
from typing import NamedTuple

from lab_data.records import Contents, Forecast, Measurement, Value
from planner._util.tables import Record

_RECENT = 6  # The running coverage is that of so many of the newest melts.


class Score(NamedTuple):
    """A result beside the interval that was frozen for it."""

    measurement: Measurement
    forecast: Forecast

    @property
    def value(self) -> Value:
        """What the result proves of its quantity."""
        return self.forecast.bound or self.measurement.value

    @property
    def covered(self) -> bool:
        """Whether the result lies inside. A bound misses only if it must."""
        value, forecast = self.value, self.forecast
        is_above = value.relation != "<" and value.number > forecast.high
        is_below = value.relation != ">" and value.number < forecast.low
        return not (is_above or is_below)

    def is_decisive(self, least: float, most: float) -> bool:
        """Whether it tells a hit from a miss, where the lab can read from ``least`` to ``most``.

        This goes by the interval. To go by whether the result was a value would keep, of the
        intervals across a detection limit, mainly those that missed on the readable side.
        """
        is_readable = least <= self.forecast.low and self.forecast.high <= most
        return is_readable and (self.value.relation == "=" or not self.covered)


def coverage(
    contents: Contents, target: float, readable: Mapping[str, tuple[float, float]]
) -> list[Record]:
    """By quantity, how many results fell inside their frozen intervals.

    Those that are not decisive are counted apart, as ``bounds``. An unbounded interval cannot
    miss, so it is not counted at all.
    """
    measurements = {measurement.id: measurement for measurement in contents.measurements}
    scores: dict[str, tuple[list[Score], list[Score]]] = defaultdict(lambda: ([], []))
    for forecast in contents.forecasts:
        if math.isfinite(forecast.high):
            score = Score(measurements[forecast.measurement], forecast)
            name = score.measurement.quantity
            decisive, others = scores[name]
            limits = readable.get(name, (-math.inf, math.inf))
            (decisive if score.is_decisive(*limits) else others).append(score)
    return [_record(name, target, *each) for name, each in scores.items()]


def _record(name: str, target: float, decisive: list[Score], others: list[Score]) -> Record:
    newest = list(dict.fromkeys(score.measurement.melt for score in reversed(decisive)))[:_RECENT]
    recent = [score.covered for score in decisive if score.measurement.melt in newest]
    return {
        "quantity": name,
        "scored": len(decisive),
        "inside": (inside := sum(score.covered for score in decisive)),
        "coverage": inside / len(decisive) if decisive else None,
        "recent": fmean(recent) if recent else None,
        "target": target,
        "bounds": len(others),
        "bounds_inside": sum(score.covered for score in others),
    }


def chances(contents: Contents) -> list[Record]:
    """For each yes/no quantity, the yeses that came and were expected, and the Brier score."""
    frozen = {f.measurement: f.chance for f in contents.forecasts if f.chance is not None}
    pairs = defaultdict(list)
    for m in contents.measurements:
        if m.id in frozen:
            pairs[m.quantity].append((m.value.number, frozen[m.id]))
    return [
        {
            "quantity": name,
            "scored": len(scored),
            "yes": round(sum(seen for seen, _ in scored)),
            "expected": round(sum(chance for _, chance in scored), 2),
            "brier": round(fmean((seen - chance) ** 2 for seen, chance in scored), 3),
        }
        for name, scored in pairs.items()
    ]
