"""Reads ``campaign.toml``."""

import re
import tomllib
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from lab_data.elements import ELEMENTS
from lab_data.errors import Refusal
from lab_data.tables import decode, read_file
from planner._util.limits import MAX_CHOICES, MAX_FORMULAS, MAX_PROPERTIES, MAX_VARIABLES

FILE_NAME = "campaign.toml"

_BACKSLASH = (
    'In "double quotes" a backslash starts an escape, so that \\t is a tab. Write a Windows path '
    "in 'single quotes', as in 'D:\\temp\\runs', or with / between its parts"
)


def fault(key: str, cause_and_cure: str) -> Refusal:
    """The refusal of one key of the file, such as ``process.T_iso``."""
    return Refusal(f"{FILE_NAME}, key {key}: {cause_and_cure}")


def _unescaped(path: str) -> str:
    if any(letter < " " for letter in path):
        raise ValueError(f"the path holds a control character. {_BACKSLASH}")
    return path


def _chemical(name: str) -> str:
    if name not in ELEMENTS:
        raise ValueError(f"{name} is not a chemical element; use its symbol, as in Mn")
    return name


PathName = Annotated[str, Field(min_length=1), AfterValidator(_unescaped)]
Element = Annotated[str, AfterValidator(_chemical)]
Pair = Annotated[list[float], Field(min_length=2, max_length=2)]
NameList = Annotated[list[str], BeforeValidator(lambda x: [x] if isinstance(x, str) else x)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


def _check_order(low: float, high: float) -> None:
    if low > high:
        raise ValueError(f"low ({low:g}) is above high ({high:g}); swap them")


class Process(Section):
    """A line of ``[process]``. Of a plugin's variable, what it leaves out is the plugin's."""

    low: float | None = None
    high: float | None = None
    step: float | None = Field(None, gt=0)
    log: bool | None = None
    plausible: Pair | None = None
    choices: list[str] | None = Field(None, min_length=1, max_length=MAX_CHOICES)
    unit: str | None = None
    description: str | None = None
    per: Literal["melt", "specimen"] | None = None
    default: float | str | None = None
    affects: list[str] | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if not self.choices:
            if self.low is None or self.high is None:
                raise ValueError('give low and high, or choices = ["this", "that"]')
            _check_order(self.low, self.high)
            return self
        for key in self.model_fields_set & {"low", "high", "step", "log", "plausible", "unit"}:
            raise ValueError(f"a choice of names takes no {key}; remove it")
        if any(name != name.strip() or not name for name in self.choices):
            raise ValueError("a choice is empty, or has a space at its end; correct it")
        if len({name.casefold() for name in self.choices}) < len(self.choices):
            raise ValueError("two choices are the same but for their letter case; remove one")
        return self


class Content(Section):
    low: float = Field(ge=0)
    high: float = Field(le=100)
    step: float = Field(0.01, gt=0)
    least: float = Field(0.0, ge=0)

    @model_validator(mode="after")
    def _addable(self) -> Self:
        _check_order(self.low, self.high)
        if self.least > self.high > 0:
            raise ValueError(f"least ({self.least:g}) is above high ({self.high:g}); lower it")
        return self


class Limit(Section):
    min: float | None = None
    max: float | None = None
    equals: Literal["yes", "no"] | None = None
    at: dict[str, float | str] = {}
    margin: float = Field(0.0, ge=0)

    @model_validator(mode="after")
    def _meetable(self) -> Self:
        if (self.min is None and self.max is None) == (self.equals is None):
            raise ValueError('give min, max or both; or for a yes or no, equals = "yes" or "no"')
        if self.equals and self.margin:
            raise ValueError("a yes or no takes no margin; remove it")
        if self.min is not None and self.max is not None:
            if self.min >= self.max:
                raise ValueError("min must be below max")
            if self.max - self.min <= 2 * self.margin:
                raise ValueError("the margin leaves nothing between min and max; make it smaller")
        return self


class Property(Section):
    unit: str = ""
    description: str = ""
    per: Literal["melt", "specimen"] = "specimen"
    yes_no: bool = False
    log: bool = False
    plausible: Pair | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.yes_no and (self.log or self.plausible):
            raise ValueError("a yes or no takes neither log nor plausible; remove them")
        if self.plausible and self.plausible[0] >= self.plausible[1]:
            raise ValueError("plausible must rise, as in [0, 300]")
        if self.log and self.plausible and self.plausible[0] < 0:
            raise ValueError("with log, plausible cannot start below 0")
        return self


class FormulaLine(Section):
    formula: str
    unit: str = ""
    description: str = ""


# A formula may be given as its text alone, and a limit as "yes" or "no" alone.
_TEXT_ALONE = BeforeValidator(lambda x: x if isinstance(x, dict) else {"formula": x})
_ANSWER_ALONE = BeforeValidator(lambda x: {"equals": x} if x in ("yes", "no") else x)


class Objective(Section):
    """What the campaign works towards, unless a command is told otherwise."""

    maximize: NameList = []
    minimize: NameList = []
    match: dict[str, float] = {}

    @property
    def names(self) -> list[str]:
        return [*self.maximize, *self.minimize, *self.match]

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        for name in (name for name in self.names if self.names.count(name) > 1):
            raise ValueError(f"{name} is named twice; keep one")
        return self


class PriorChoice(Section):
    file: PathName | None = None
    table: PathName | None = None
    model: str | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.file) == bool(self.table or self.model):
            raise ValueError("give either file, or one or both of table and model")
        for path in (Path(name) for name in (self.file, self.table) if name):
            if path.is_absolute() or ".." in path.parts:
                raise ValueError(f"copy {path.name} into the campaign's folder, and name it so")
        return self


class Charge(Section):
    mass: float = Field(default=450.0, gt=0)
    materials: dict[str, dict[Element, Annotated[float, Field(ge=0, le=100)]]] = {}
    recovery: dict[Element, Annotated[float, Field(gt=1, le=100)]] = {}

    @model_validator(mode="after")
    def _at_most_whole(self) -> Self:
        for material, contents in self.materials.items():
            if sum(contents.values()) > 100.001:
                raise ValueError(f"the contents of {material} add up to more than 100 wt.%")
        return self


class ServiceSection(Section):
    drop_folder: PathName = "inbox"
    quiet_seconds: float = Field(default=10.0, ge=0, le=3600)
    upload_limit_mb: float = Field(default=50.0, gt=0, le=200)


class Config(Section):
    """The whole file. Its sections are described in docs/configuration.md."""

    template: str
    balance: Element = "Fe"
    quantities: list[str] = []
    coverage: float = Field(0.9, ge=0.5, le=0.99)
    reference: bool = True
    sum_limit: float = Field(100.0, gt=0, le=100)
    elements: dict[Element, Content] = {}
    process: dict[str, Process] = Field({}, max_length=MAX_VARIABLES)
    constraints: dict[str, dict[str, float]] = {}
    properties: dict[str, Property] = Field({}, max_length=MAX_PROPERTIES)
    formulas: dict[str, Annotated[FormulaLine, _TEXT_ALONE]] = Field({}, max_length=MAX_FORMULAS)
    limits: dict[str, Annotated[Limit, _ANSWER_ALONE]] = {}
    objective: Objective = Objective()
    prices: dict[Element, Annotated[float, Field(ge=0)]] = {}
    priors: dict[str, PriorChoice] = {}
    charge: Charge = Charge()
    service: ServiceSection = ServiceSection()

    @property
    def measured(self) -> list[str]:
        """The quantities that the lab is expected to measure: the result columns of a proposal."""
        names = dict.fromkeys([*self.quantities, *self.properties])
        return [name for name in names if name not in self.formulas]

    def files(self) -> list[str]:
        """The files that priors are made from, relative to the campaign's folder."""
        return [name for c in self.priors.values() for name in (c.file, c.table) if name]


def read(path: Path) -> Config:
    return parse(decode(read_file(path).content, str(path)), str(path))


@lru_cache(maxsize=8)
def parse(text: str, path: str) -> Config:
    try:
        return Config.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        hint = f" {_BACKSLASH}." if "\\" in re.sub(r"#.*|'.*'", "", text) else ""
        raise Refusal(f"{path} is not valid TOML: {error}. Correct that line.{hint}") from error
    except RecursionError as error:
        raise Refusal(f"{path} has brackets nested too deeply. Correct that line.") from error
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the misspelling is the cause.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        key = ".".join(str(part) for part in first["loc"] if part not in ("float", "str", "[key]"))
        cure = first["msg"].removeprefix("Value error, ")
        if first["type"] == "missing":
            cure = "this key is missing; add it"
        elif first["type"] == "model_type":
            cure = "give its keys in braces, as in { key = value }"
        elif first["type"] == "extra_forbidden":
            known = [name for kind in Section.__subclasses__() for name in kind.model_fields]
            close = get_close_matches(str(first["loc"][-1]), known, n=1)
            guess = f"did you mean {close[0]}, or " if close else ""
            cure = f"unknown key; {guess}remove it"
        raise Refusal(f"{path}, key {key}: {cure}.") from error
