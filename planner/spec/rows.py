"""Alloys and treatments as named columns: what every formula in a plugin receives."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lab_data.elements import ELEMENTS

Array = NDArray[Any]


class Rows(dict[str, Array]):
    """Equally long columns by name. An element that is not listed reads as 0 wt.%."""

    def __missing__(self, name: str) -> Array:
        if name in ELEMENTS:
            return np.zeros(self.count)
        raise KeyError(name)

    @classmethod
    def of(cls, **columns: ArrayLike) -> Self:
        """Rows from numbers and sequences: ``Rows.of(C=0.4, T_iso=[300, 350])``."""
        arrays = np.broadcast_arrays(*(np.atleast_1d(column) for column in columns.values()))
        return cls(zip(columns, (array.astype(float) for array in arrays), strict=True))

    @classmethod
    def from_records(cls, records: Sequence[Mapping[str, float]]) -> Self:
        """One row per record. A name that a record lacks is 0 for an element, else NaN."""
        names = dict.fromkeys(name for record in records for name in record)
        return cls(
            (name, np.array([record.get(name, fill) for record in records], dtype=float))
            for name, fill in zip(names, map(_absent, names), strict=True)
        )

    @classmethod
    def from_matrix(cls, names: Sequence[str], points: ArrayLike) -> Self:
        """One row for each point (..., names): the reverse of ``matrix``."""
        flat = np.asarray(points, dtype=float).reshape(-1, len(names))
        return cls(zip(names, flat.T.copy(), strict=True))

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> Self:
        """One part after another. A name that a part lacks is 0 for an element, else NaN."""
        return cls(
            (name, np.concatenate([p.get(name, np.full(p.count, _absent(name))) for p in parts]))
            for name in dict.fromkeys(name for part in parts for name in part)
        )

    @property
    def count(self) -> int:
        return len(next(iter(self.values()), ()))

    def take(self, index: Array | slice) -> "Rows":
        return Rows((name, column[index]) for name, column in self.items())

    def chunks(self, size: int) -> list["Rows"]:
        """The rows in order, at most ``size`` at a time. Always at least one part."""
        return [self.take(slice(row, row + size)) for row in range(0, max(self.count, 1), size)]

    def having(self, columns: Mapping[str, Array | float]) -> "Rows":
        """A copy with these columns added or replaced. A number fills its column."""
        whole = {
            name: column if isinstance(column, np.ndarray) else np.full(self.count, float(column))
            for name, column in columns.items()
        }
        return Rows(self | whole)

    def gaps(self, name: str) -> Array:
        """Which rows have no value of an input."""
        return np.isnan(self[name]) if name in self else np.ones(self.count, dtype=bool)

    def assumed(self, name: str) -> Array:
        """Which rows are stored results that state no value of an input, and have a stand-in."""
        return self.get(f"{name}_assumed", np.zeros(self.count)) == 1

    def filled(self, stand_ins: Mapping[str, float]) -> "Rows":
        """A copy with these values where a column is absent or NaN."""
        return self.having(
            {n: np.where(self.gaps(n), value, self.get(n, 0.0)) for n, value in stand_ins.items()}
        )

    def matrix(self, names: Iterable[str]) -> Array:
        """The named columns side by side, shape (rows, names)."""
        columns = [self[name] for name in names]
        return np.array(columns).T if columns else np.empty((self.count, 0))


def _absent(name: str) -> float:
    return 0.0 if name in ELEMENTS else np.nan


Formula = Callable[[Rows], Array]
