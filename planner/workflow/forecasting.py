"""New results as the models see them: what was predicted of them, and what they imply."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lab_data.errors import listed
from lab_data.records import Contents, Forecast, Measurement, Value, full_name
from planner.calibration.calibrated import Models
from planner.models.lines import MELT
from planner.models.training_data import TrainingData

_MOST_LISTED = 8
_MOST_REFITS = 8
"""Corrections to results of more ingests than this leave the oldest ones unscored."""


def forecasts(earlier: Models, contents: Contents, calibration: int) -> list[Forecast]:
    """For each of this lab's results that is new, or whose alloy or treatment has changed.

    A corrected result gets the forecast of the models that its first ingest found, which had not
    seen the value that it replaces.
    """
    due, by_ingest = _due(earlier.contents, contents), defaultdict(list)
    ingest_of = {m.id: m.ingest for m in earlier.contents.measurements}
    numbers = {ingest_of[f.measurement]: f.calibration for f in earlier.contents.forecasts}
    latest = max(ingest_of.values(), default=-1)
    for measurement in due:
        by_ingest[min(measurement.ingest, latest + 1)].append(measurement)
    # An unbounded forecast takes the place of one that no longer holds, unless a new one is made.
    stale = {forecast.measurement for forecast in contents.forecasts} & {m.id for m in due}
    frozen = [Forecast(key, calibration, math.nan, -math.inf, math.inf) for key in sorted(stale)]
    for ingest in sorted(by_ingest, reverse=True)[:_MOST_REFITS]:
        known = replace(
            contents, measurements=tuple(m for m in contents.measurements if m.ingest < ingest)
        )
        models = earlier if ingest > latest else Models(earlier.study, known)
        frozen += _predicted(models, contents, by_ingest[ingest], numbers.get(ingest, calibration))
    return list({forecast.measurement: forecast for forecast in frozen}.values())


def _due(before: Contents, after: Contents) -> list[Measurement]:
    """This lab's results that need a forecast: the new ones, and those whose inputs changed."""
    old, new = (
        {(s.melt, s.name): s.process for s in each.specimens}
        | {name: (melt.composition, melt.process) for name, melt in each.melts.items()}
        for each in (before, after)
    )
    changed = {key for key, inputs in new.items() if old.get(key, inputs) != inputs}
    known = {measurement.id for measurement in before.measurements}
    own = (measurement for measurement in after.measurements if not measurement.lab)
    return [m for m in own if m.id not in known or changed & {m.melt, (m.melt, m.specimen)}]


def _predicted(
    models: Models, contents: Contents, results: Sequence[Measurement], calibration: int
) -> Iterator[Forecast]:
    """The forecast of each result. One that proves nothing of its own quantity gets none."""
    study, melts = models.study, {measurement.melt for measurement in results}
    related = tuple(m for m in contents.measurements if m.melt in melts)
    data = TrainingData.of(replace(contents, measurements=related), study)
    predictions = models.at(data.rows)
    measured = {measurement.quantity for measurement in results}
    for name in (name for name in study.quantities if name in measured):
        quantity, interval = study.quantities[name], predictions.interval(name)
        own = [(m.id, data.places[m.id]) for m in results if m.quantity == name]
        if quantity.yes_no:
            for key, row in own if models.width(name).deviations else ():
                chance = interval.centre.item(row)
                yield Forecast(key, calibration, chance, -math.inf, math.inf, chance=chance)
            continue
        rows = predictions.with_needs(quantity)
        low, high = data.proof(study, quantity, rows)
        as_written = (low == data.written(name)[0]) & (high == data.written(name)[1])
        # The distance is in half-widths of the interval, on the quantity's own scale.
        centre, nearest = interval.centre, interval.centre.clip(low, high)
        edge = np.where(nearest > centre, interval.high, interval.low)
        with np.errstate(all="ignore"):
            result, middle, edge = (
                quantity.scale.forward(x, rows) for x in (nearest, centre, edge)
            )
            distances = np.where(nearest == centre, 0, np.abs((result - middle) / (edge - middle)))
        for key, row in own:
            bound = None if as_written[row] else _bound(low[row], high[row])
            if as_written[row] or bound:
                ends = centre.item(row), interval.low.item(row), interval.high.item(row)
                is_known = math.isfinite(ends[2]) and not math.isnan(distances[row])
                distance = distances.item(row) if is_known else None
                yield Forecast(key, calibration, *ends, distance=distance, bound=bound)


def _bound(low: float, high: float) -> Value | None:
    """The bound that these ends amount to, if just one of them is finite."""
    if math.isfinite(low) == math.isfinite(high):
        return None
    return Value(float(low), ">") if math.isfinite(low) else Value(float(high), "<")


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
    fitted = (models[name] for name in names if models[name].quantity.per == "specimen")
    used = {each.quantity.name: set(each.observations.lines.tolist()) for each in fitted}
    unused = (
        m for m in values if m.quantity in used and models.data.places[m.id] not in used[m.quantity]
    )
    texts = [f"{full_name(m.melt, m.specimen)} {m.quantity}" for m in unused]
    what = "Stored, but left out of a model that does not describe a specimen in that state"
    return [f"{what}: {listed(texts, _MOST_LISTED)}."] if texts else []


def _bounds(models: Models, name: str) -> set[tuple[int, int, float]]:
    """Each melt's tightest bound on either side, as its number, the side and the value."""
    seen = models[name].observations
    rows = sorted(zip(seen.rows[MELT], seen.censoring, seen.censoring * seen.values, strict=True))
    tightest = {(int(melt), side): side * value for melt, side, value in rows if side}
    return {(*key, value) for key, value in tightest.items()}
