import math
import random

import pytest

from lab_data.records import Contents, Forecast, Measurement, Value
from planner.calibration.scorecard import coverage


def test_perfect_intervals_score_their_target_beside_a_detection_limit():
    draw, results, forecasts = random.Random(0), [], []
    for key in range(4000):
        centre = draw.gauss(0, 70)
        truth = draw.gauss(centre, 30)
        value = Value(truth) if truth >= 50 else Value(50, "<")
        results.append(Measurement(key, "M", "a", "Ms_RA", value, "", ""))
        forecasts.append(Forecast(key, 1, centre, centre - 1.645 * 30, centre + 1.645 * 30))
    contents = Contents(measurements=tuple(results), forecasts=tuple(forecasts))
    (row,) = coverage(contents, 0.9, {"Ms_RA": (50, math.inf)})
    assert row["coverage"] == pytest.approx(0.9, abs=0.04)
    assert row["scored"] + row["bounds"] == 4000
