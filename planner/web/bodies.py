"""What a request may hold. The API's JSON and the page's forms are read into the same models."""

from collections.abc import Callable, Collection
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, create_model

from planner._util.options import options_of

Scalar = bool | float | str | None
Cells = Annotated[dict[str, Scalar], Field(description="A value for each element and variable.")]

_OVER_HTTP = {
    "alloy": Cells,
    "candidates": list[Cells],
    "confirm": dict[str, Any],
    "headings": list[str] | str,
    "within": dict[str, tuple[float, float] | float | str | list[str]],
}
"""Options that Python takes in more forms, such as a file's name, than a request may give."""


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    def options(self) -> dict[str, Any]:
        """The options that were given. The use case has its own defaults for the others."""
        return self.model_dump(exclude_unset=True, exclude_none=True)


def body_of(use_case: Callable[..., Any], without: Collection[str] = (), **more: Any) -> Any:
    """The model of a use case's options. ``more`` has the types of further, required fields."""
    fields: dict[str, Any] = {name: (kind, ...) for name, kind in more.items()}
    for name, kind, default, description in options_of(use_case).values():
        if name not in without:
            shown = default if default is ... or isinstance(default, Scalar) else None
            kind = _OVER_HTTP.get(name, kind)
            kind = kind | None if default is None else kind
            fields[name] = kind, Field(shown, description=description)
    return create_model("_".join([use_case.__name__, *more]), __base__=Body, **fields)
