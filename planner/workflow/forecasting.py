"""New results as the models see them: what was predicted of them, and what they imply."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lab_data.errors import listed
from lab_data.records import Contents, Forecast, Measurement, Value
from planner.calibration.calibrated import Models
from planner.models.lines import MELT
from planner.models.training_data import TrainingData
from planner.spec.quantity import Quantity
from planner.spec.rows import Rows

_MOST_LISTED = 8
_MOST_REFITS = 8
"""Corrections to results of more ingests than this leave the oldest ones unscored."""


def forecasts(earlier: Models, contents: Contents, calibration: int) -> list[Forecast]:
    """For each of this lab's results that is new, or whose alloy or treatment has changed.

    A corrected result gets the forecast of the models that its first ingest found, which had not
    seen the value that it replaces.
    """
    due = _due(earlier.contents, contents)
    latest = max((m.ingest for m in earlier.contents.measurements), default=-1)
    by_ingest = defaultdict(list)
    for measurement in due:
        by_ingest[min(measurement.ingest, latest + 1)].append(measurement)
    ingest_of = {m.id: m.ingest for m in earlier.contents.measurements}
    numbers = {ingest_of[f.measurement]: f.calibration for f in earlier.contents.forecasts}
    frozen: dict[int, Forecast] = {}
    for ingest in sorted(by_ingest, reverse=True)[:_MOST_REFITS]:
        models = earlier if ingest > latest else Models(earlier.study, _before(contents, ingest))
        number = numbers.get(ingest, calibration)
        frozen |= {
            f.measurement: f for f in _predicted(models, contents, by_ingest[ingest], number)
        }
    stale = {forecast.measurement for forecast in contents.forecasts} & {m.id for m in due}
    void = (Forecast(key, calibration, math.nan, -math.inf, math.inf) for key in sorted(stale))
    return list(({f.measurement: f for f in void} | frozen).values())


def _due(before: Contents, after: Contents) -> list[Measurement]:
    """This lab's results that need a forecast: the new ones, and those whose inputs changed."""
    known = {measurement.id for measurement in before.measurements}
    treated = {(s.melt, s.name): s.process for s in before.specimens}
    changed = {
        (s.melt, s.name)
        for s in after.specimens
        if treated.get((s.melt, s.name), s.process) != s.process
    }
    analysed = {
        name
        for name, melt in before.melts.items()
        if (melt.composition, melt.process)
        != (after.melts[name].composition, after.melts[name].process)
    }
    return [
        m
        for m in after.measurements
        if not m.lab
        and (m.id not in known or m.melt in analysed or (m.melt, m.specimen) in changed)
    ]


def _before(contents: Contents, ingest: int) -> Contents:
    """The contents with only the results that arrived before this ingest."""
    known = {m.id: m for m in contents.measurements if m.ingest < ingest}
    frozen = tuple(forecast for forecast in contents.forecasts if forecast.measurement in known)
    return replace(contents, measurements=tuple(known.values()), forecasts=frozen)


def _predicted(
    models: Models, contents: Contents, results: Sequence[Measurement], calibration: int
) -> Iterator[Forecast]:
    """The forecast of each result. One that proves nothing of its own quantity gets none."""
    study, melts = models.study, {measurement.melt for measurement in results}
    related = tuple(m for m in contents.measurements if m.melt in melts)
    data = TrainingData.of(replace(contents, measurements=related), study)
    predictions = models.at(data.rows)
    models.fit(names := [n for n in study.quantities if any(m.quantity == n for m in results)])
    for name in names:
        quantity, posterior = study.quantities[name], predictions.posterior(name)
        own = [(m, data.places[m.id]) for m in results if m.quantity == name]
        interval = predictions.interval(name)
        if quantity.yes_no:
            is_known = models.width(name).basis != "unknown"
            for measurement, row in own if is_known else ():
                chance = float(interval.centre[row])
                ends = chance, -math.inf, math.inf
                yield Forecast(measurement.id, calibration, *ends, chance=chance)
            continue
        low, high = data.proof(study, quantity, posterior.rows)
        as_written = (low == data.written(name)[0]) & (high == data.written(name)[1])
        for measurement, row in own:
            bound = None if as_written[row] else _bound(low[row], high[row])
            if as_written[row] or bound:
                ends = interval.centre.item(row), interval.low.item(row), interval.high.item(row)
                rows = posterior.rows.take(np.full(3, row))
                distance = _distance(quantity, rows, bound or measurement.value, *ends)
                yield Forecast(measurement.id, calibration, *ends, distance=distance, bound=bound)


def _bound(low: float, high: float) -> Value | None:
    if math.isfinite(low) == math.isfinite(high):
        return None
    return Value(float(low), ">") if math.isfinite(low) else Value(float(high), "<")


def _distance(
    quantity: Quantity, rows: Rows, value: Value, centre: float, low: float, high: float
) -> float | None:
    """In half-widths of the interval, on the quantity's own scale."""
    if not math.isfinite(high):
        return None
    is_above = value.number > centre
    if value.number == centre or value.relation == ("<" if is_above else ">"):
        return 0.0
    with np.errstate(all="ignore"):
        points = np.array([value.number, centre, high if is_above else low])
        result, middle, edge = quantity.scale.forward(points, rows)
        distance = abs((result - middle) / (edge - middle))
    return None if math.isnan(distance) else float(distance)


def implied_bounds(earlier: Models, later: Models) -> list[str]:
    """Notes on what the specimens prove of their melts' own quantities, where that is new."""
    names = {number: name for name, number in later.melt_numbers.items()}
    notes = []
    quantities = later.study.quantities
    judged = [quantities[condition.quantity] for condition in later.study.conditions]
    for name in dict.fromkeys(n for q in judged for n in (q.name, *q.teaches) if n in quantities):
        quantity = later[name].quantity
        if quantity.per == "melt" and not quantity.yes_no:
            new = sorted(_bounds(later, name) - _bounds(earlier, name))
            texts = [f"{names[m]} {'>' if s > 0 else '<'} {v:.4g}" for m, s, v in new if m in names]
            if texts:
                notes.append(
                    f"The results bound {name} ({quantity.unit}): {listed(texts, _MOST_LISTED)}."
                )
    return notes


def set_aside(models: Models, results: Sequence[Measurement]) -> list[str]:
    """A note on the specimens' numbers from which their quantity's model learns nothing.

    A yes or a no is not named, since it may be there only to teach another quantity.
    """
    values = [m for m in results if m.specimen and m.value.relation == "=" and not m.word]
    names = {m.quantity for m in values} & models.study.quantities.keys()
    used = {name: set(models[name].observations.lines.tolist()) for name in names}
    texts = [
        f"{m.specimen} {m.quantity}"
        for m in values
        if m.quantity in names
        and models.study.quantities[m.quantity].per == "specimen"
        and models.data.places[m.id] not in used[m.quantity]
    ]
    what = "Stored, but left out of a model that does not describe a specimen in that state"
    return [f"{what}: {listed(texts, _MOST_LISTED)}."] if texts else []


def _bounds(models: Models, name: str) -> set[tuple[int, int, float]]:
    """Each melt's tightest bound on either side, as its number, the side and the value."""
    seen = models[name].observations
    rows = sorted(zip(seen.rows[MELT], seen.censoring, seen.censoring * seen.values, strict=True))
    tightest = {(int(melt), side): side * value for melt, side, value in rows if side}
    return {(*key, value) for key, value in tightest.items()}
