"""The outcome of a validation, and its figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from planner._util.tables import Record, Table
from planner.spec.constraint import Interval
from planner.spec.rows import Array

DEFAULT = "default"
"""The name of the planner's own model among those that are compared."""

_BANDS = 5
_LEAST_PER_BAND = 5


@dataclass(frozen=True)
class Validation:
    """Every row's prediction by each model, from a fit that never saw the row's alloy.

    For a constraint, ``measured`` is 1 or 0, an interval's centre is the chance of a 1, and its
    ends are the least and the greatest label in the prediction set.
    """

    name: str
    unit: str
    is_constraint: bool
    coverage: float
    """The share of rows that the intervals aim to cover."""
    measured: Array
    censoring: Array
    """0 for a value, +1 if the truth lies above ``measured``, -1 if below."""
    alloys: Array
    folds: Array
    distances: Array
    """From the nearest training rows, in standard deviations of the inputs."""
    held_out: Mapping[str, Interval]
    notes: tuple[str, ...]

    def summary(self) -> Record:
        """All the figures and notes, as ``--format json`` prints them."""
        counts = {"alloys": len(set(self.alloys)), "folds": len(set(self.folds))}
        figures = {"scores": self.scores(), "by_distance": self.by_distance()}
        return {"name": self.name, "unit": self.unit, **counts, **figures, "notes": self.notes}

    def scores(self) -> Table[Record]:
        """One record for each model, the best first."""
        everything = np.arange(len(self.measured))
        records = [{"model": model, **self.score(model, everything)} for model in self.held_out]
        loss = "wrong" if self.is_constraint else "MAE"
        return Table(sorted(records, key=lambda r: np.inf if r[loss] is None else r[loss]))

    def by_distance(self) -> Table[Record]:
        """Each model's scores on the nearest fifth of the rows, the next, and so on.

        Few rows make fewer bands.
        """
        count = int(np.clip(len(self.measured) // _LEAST_PER_BAND, 1, _BANDS))
        bands = np.array_split(np.argsort(self.distances, kind="stable"), count)
        distances = [float(np.median(self.distances[band])) for band in bands]
        return Table(
            {"model": model, "band": n, "distance": distances[n - 1], **self.score(model, band)}
            for model in self.held_out
            for n, band in enumerate(bands, 1)
        )

    def score(self, model: str, index: Array) -> Record:
        """A model's figures on some rows. One that the rows cannot give is None."""
        measured, censoring = self.measured[index], self.censoring[index]
        centre, low, high = (end[index] for end in vars(self.held_out[model]).values())
        # A bound is covered unless the whole interval contradicts it.
        covered = ((low <= measured) | (censoring > 0)) & ((measured <= high) | (censoring < 0))
        if self.is_constraint:
            return {
                "rows": len(measured),
                "wrong": _mean((centre > 0.5) != measured),
                "Brier": round(float(np.mean((centre - measured) ** 2)), 5),
                "coverage": _mean(covered),
                "undecided": _mean(low < high),
                "falsely_accepted": _mean(low[measured == 0] == 1),
                "falsely_rejected": _mean(high[measured == 1] == 0),
            }
        exact, bounded = (censoring == 0) & ~np.isnan(centre), np.isfinite(high - low)
        errors = (centre - measured)[exact]
        squared, variance = _mean(errors**2), np.var(measured[exact]) if exact.any() else 0.0
        return {
            "values": int((censoring == 0).sum()),
            "bounds": int((censoring != 0).sum()),
            "MAE": _mean(np.abs(errors)),
            "RMSE": squared and squared**0.5,
            "R2": float(1 - np.mean(errors**2) / variance) if variance else None,
            # An unbounded interval covers everything, which is no credit to the model.
            "coverage": _mean(covered[bounded]),
            "coverage_of_values": _mean(covered[bounded & exact]),
            "width": _mean((high - low)[bounded]),
            "unbounded": int((~bounded).sum()),
        }


def pooled(name: str, parts: Sequence[Validation]) -> Validation:
    """The rows of several quantities that share a unit, for the models that all of them have."""
    held_out = {
        model: Interval(*np.hstack([[*vars(part.held_out[model]).values()] for part in parts]))
        for model in parts[0].held_out
        if all(model in part.held_out for part in parts)
    }
    columns = ("measured", "censoring", "alloys", "folds", "distances")
    rows: dict[str, Any] = {
        c: np.concatenate([getattr(part, c) for part in parts]) for c in columns
    }
    return replace(parts[0], name=name, held_out=held_out, notes=(), **rows)


def _mean(values: Array) -> float | None:
    return float(np.mean(values)) if len(values) else None
