"""What a reader of dilatometer files is, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lab_data.errors import Refusal
from lab_data.records import File

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Curve:
    """The channels of one run, row by row. Give ``length``, ``strain`` or ``fraction``."""

    time: Array | None
    """s. Without it, a run yields temperatures only."""
    temperature: Array | None
    """°C. Only a curve of ``fraction`` may lack it."""
    length: Array | None = None
    """Change in length, µm."""
    strain: Array | None = None
    """Change in length over length: 0.01 is 1 %."""
    fraction: Array | None = None
    """The transformed fraction during a hold, as other software worked it out."""
    specimen_mm: float | None = None
    """The length of the specimen, which turns ``length`` into strain."""
    notes: tuple[str, ...] = ()
    """Whatever the reader had to assume."""
    name: str = "The curve"

    def channels(self) -> Array:
        """Time or row number, temperature or 0, and the signal in any unit; shape (3, rows).

        Rows that lack a number are left out.
        """
        signal = next((s for s in (self.strain, self.length, self.fraction) if s is not None), None)
        if signal is None or (self.temperature if self.fraction is None else self.time) is None:
            raise Refusal(f"{self.name} needs temperature and length, or time and fraction.")
        time = np.arange(len(signal)) if self.time is None else self.time
        temperature = np.zeros(len(signal)) if self.temperature is None else self.temperature
        if not np.shape(time) == np.shape(temperature) == np.shape(signal):
            raise Refusal(f"{self.name}: the reader gave channels of unequal length.")
        numbers = np.array([time, temperature, signal], dtype=float)
        # An instrument writes a huge number for a reading that it lacks.
        return numbers[:, (np.abs(numbers) < 1e12).all(axis=0)]


@dataclass(frozen=True)
class Reader:
    """One file format. ``read`` raises ``Refusal`` for a damaged file of that format."""

    name: str
    recognizes: Callable[[File], bool]
    read: Callable[[File], Curve]
