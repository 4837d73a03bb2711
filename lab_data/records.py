"""What the lab writes down, as plain values. Units: wt.%, °C, s, K/s, MPa, %."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from lab_data.dilatometry import Curve
    from lab_data.layout import Layout

Relation = Literal["=", "<", ">"]

REMARKS = ("date", "operator", "notes")
THIS_LAB = "this lab"
"""As the name of a lab, this says outright that a result is the campaign's own."""


def full_name(melt: str, specimen: str | None) -> str:
    """A name for messages that says the melt too, as commands take it: M07, M07-1 or M07/a."""
    return specimen if specimen and melt in specimen else "/".join(filter(None, [melt, specimen]))


@dataclass(frozen=True)
class Value:
    """A number, or a bound such as ``<50``."""

    number: float
    relation: Relation = "="
    uncertainty: float | None = None

    def __str__(self) -> str:
        return f"{self.relation.strip('=')}{self.number:.10g}"

    def agrees(self, other: "Value") -> bool:
        """The same number or bound, but for the digits that saving a sheet may lose."""
        return self.relation == other.relation and math.isclose(self.number, other.number)


@dataclass(frozen=True)
class File:
    """A user's file. The name is a label only, and never becomes a path."""

    name: str
    content: bytes = field(repr=False)
    is_form: bool = False
    """Typed into fields, so there is no row to point to."""
    is_named: bool = field(default=True, compare=False)
    """False for rows given in Python, whose name says nothing of which table they are from."""

    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


@dataclass(frozen=True)
class Melt:
    """One casting. The composition is the analysed one once a sheet gives it.

    It lacks the elements that were neither proposed nor analysed.
    """

    name: str
    composition: Mapping[str, float]
    status: Literal["pending", "cast", "cancelled", "failed"]
    aim: Mapping[str, float] = field(default_factory=dict)
    """The composition that was proposed, once an analysis has taken its place."""
    remarks: Mapping[str, str] = field(default_factory=dict)
    process: Mapping[str, float | str] = field(default_factory=dict)
    """The variables that have one value for the whole melt, such as a cast condition."""


@dataclass(frozen=True)
class Specimen:
    """One piece of a melt and its treatment."""

    name: str
    melt: str
    process: Mapping[str, float | str]
    """A choice is given by its name. The melt's own variables are repeated here."""
    status: Literal["pending", "done", "cancelled"]
    batch: int | None = None
    advice: Mapping[str, float | str] = field(default_factory=dict)
    """What the proposal said of it: ``p_accept``, ``why``, ``predicted_Ms`` and so on."""
    remarks: Mapping[str, str] = field(default_factory=dict)


class Measurement(NamedTuple):
    """A value or a bound in force. ``specimen`` is None for a melt's own quantity."""

    id: int
    melt: str
    specimen: str | None
    quantity: str
    value: Value
    file: str
    recorded: str
    lab: str = ""
    """Whose result it is, or which instrument's. Empty for this lab, today."""
    read_on: str | None = None
    """For a melt's own quantity, the specimen whose row or run gave it."""
    ingest: int = 0
    """Counts the ingests. A correction keeps the number of the value that it replaces."""
    word: str = ""
    """``yes``, ``no`` or ``none``, where the value stands for one of these."""

    @property
    def cell(self) -> float | str:
        """As a sheet has it: a number, a bound or a word."""
        return self.word or (self.value.number if self.value.relation == "=" else str(self.value))


class Forecast(NamedTuple):
    """The interval that was predicted for a measurement before it entered the models."""

    measurement: int
    calibration: int
    centre: float
    low: float
    high: float
    distance: float | None = None
    """How far off the result was, in half-widths of the interval on the quantity's own scale."""
    chance: float | None = None
    """For a yes/no result the chance of yes. Its interval is then unbounded."""
    bound: Value | None = None
    """Scored in place of a result that proves only a bound, as a phase that did not form."""


@dataclass(frozen=True)
class Contents:
    """Everything in force in a notebook, in the order in which it was written."""

    melts: Mapping[str, Melt] = field(default_factory=dict)
    specimens: tuple[Specimen, ...] = ()
    measurements: tuple[Measurement, ...] = ()
    forecasts: tuple[Forecast, ...] = ()

    def melt(self, name: str) -> Melt | None:
        """The melt of this name, in any letter case."""
        return next((m for n, m in self.melts.items() if n.casefold() == name.casefold()), None)


@dataclass(frozen=True)
class Row:
    """One line of a sheet, in the layout's units. What is not stated is left out."""

    line: int
    where: str
    """File, worksheet and line, for messages."""
    melt: str
    specimen: str | None
    composition: dict[str, float]
    process: dict[str, float | str]
    """The process variables, and the optional inputs. A choice is given by its name."""
    values: dict[str, Value]
    other: dict[str, str]
    """The cells of the columns that the layout does not know."""
    lab: str = ""
    remarks: dict[str, str] = field(default_factory=dict)
    """``date`` (ISO), ``operator`` and ``notes``, which no model reads."""
    proposed: bool = False
    """Whether a cell of advice is filled, as on a proposal's own rows and not on added ones."""


@dataclass(frozen=True)
class Sheet:
    """A table of results or of alloys. The notes say what was passed over or assumed."""

    file: File
    layout: "Layout"
    rows: tuple[Row, ...]
    notes: tuple[str, ...] = ()
    headings: tuple[str, ...] = ()
    """Of a table of alloys, as the file has them."""


@dataclass(frozen=True)
class Run:
    """A dilatometer file, and what was read from it."""

    file: File
    process: Mapping[str, float]
    """The process variables, and the optional inputs as they were really run."""
    results: Mapping[str, Value]
    curve: "Curve | None" = None
    """By which it is known in another export. Without it, only the same bytes are."""
    columns: str | None = None
    """As the user named them, for a file without a header."""
    lab: str = ""


@dataclass(frozen=True)
class Added:
    """What one file changed in the notebook."""

    measurements: tuple[Measurement, ...] = ()
    corrected: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Batch:
    """One proposal."""

    number: int
    created: str
    goal: str
    seed: int
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class CalibrationRecord:
    """One calibration: why it was made, on how much, and the shares that came of it."""

    number: int
    created: str
    fingerprint: str
    reason: str
    shares: dict[str, Any]
    melts: int
    measurements: int
