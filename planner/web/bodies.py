"""What requests may hold. The page's forms are read into the same models as the API's JSON."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from lab_data.dilatometry import Method

Cell = bool | float | str | None
Row = Annotated[
    dict[str, Cell],
    Field(examples=[{"C": 0.4, "Si": 1.5, "Mn": 1, "Cr": 1, "Al": 0, "Mo": 0.5, "V": 0}]),
]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Sweep(Body):
    alloy: Row
    along: str
    span: tuple[float, float] | None = None
    points: int = 50


class Objectives(Body):
    maximize: list[str] = []
    minimize: list[str] = []
    match: dict[str, float] = {}
    within: dict[str, tuple[float, float] | float | str] = Field(
        default={}, description='For each input [low, high], one value, or a list as "300,350".'
    )


class Specify(Objectives):
    """The options of `planner specify`."""

    alloy: Row | None = None


class _Planning(Objectives):
    specimens: int = 4
    goal: str | None = Field(default=None, description="map, find, optimize, or a plugin's")
    baths: int | None = None
    hours: float | None = None
    replicates: int = 1
    seed: int = 0
    dry_run: bool = False

    def options(self) -> dict[str, Any]:
        """Those that were given."""
        return self.model_dump(exclude_unset=True, exclude_none=True)


class Batch(_Planning):
    """The options of `planner propose`."""

    melts: int = 3
    recut: bool = True
    once_a_week: bool = False
    confirm: dict[str, Any] | None = Field(default=None, description="What /api/specify gave.")


class Replan(_Planning):
    """The options of `planner next`. Those left out stay as they were for the melt's batch."""

    melt: str


class Names(Body):
    names: list[str] = Field(min_length=1, description="Of melts or specimens.")


class Cancellation(Names):
    failed: bool = False


class Target(Body):
    name: int | str = Field(description="A result's id, or a melt's, specimen's or file's name.")
    quantity: str | None = None


class Retraction(Target):
    reason: str = ""


class Rereading(Body):
    file: str
    method: Method = "tangent"
    columns: str | None = None
    dry_run: bool = False


class DroppedFile(Body):
    name: str


class Retry(DroppedFile):
    melt: str | None = None
    columns: str | None = None
    method: Method = "tangent"
    lab: str = ""
    correct: bool = False
