"""Reads requests. The API's JSON and the page's forms go into the same models of options."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Annotated, Any

from fastapi import Depends, Form, Request
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from lab_data.errors import Refusal
from planner._util.options import options_of

Scalar = bool | float | str | None
Cells = Annotated[dict[str, Scalar], Field(description="A value for each element and variable.")]
Text = Annotated[str, Form()]
Tick = Annotated[bool, Form()]

_KINDS = {"int": "a whole number", "float": "a number", "finite": "a number"}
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


@cache
def body_of(use_case: Callable[..., Any], without: tuple[str, ...] = (), **more: Any) -> Any:
    """The model of a use case's options. ``more`` has the types of further, required fields."""
    fields: dict[str, Any] = {name: (kind, ...) for name, kind in more.items()}
    for name, kind, default, description in options_of(use_case).values():
        if name not in without:
            shown = default if default is ... or isinstance(default, Scalar) else None
            kind = _OVER_HTTP.get(name, kind)
            kind = kind | None if default is None else kind
            fields[name] = kind, Field(shown, description=description)
    return create_model("_".join([use_case.__name__, *more]), __base__=Body, **fields)


async def _all_fields(request: Request) -> dict[str, str]:
    fields = request.query_params if request.method == "GET" else await request.form()
    return {name: text.strip() for name, text in fields.items() if isinstance(text, str)}


AllFields = Annotated[dict[str, str], Depends(_all_fields)]


async def _filled_fields(fields: AllFields) -> dict[str, str]:
    return {name: text for name, text in fields.items() if text}


Fields = Annotated[dict[str, str], Depends(_filled_fields)]


def options(use_case: Callable[..., Any], fields: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a form's fields that are options of the use case, checked and converted."""
    model = body_of(use_case)
    try:
        return model(**{n: v for n, v in fields.items() if n in model.model_fields}).options()
    except ValidationError as error:
        raise refusal(error.errors()[0]) from error


def refusal(error: Mapping[str, Any]) -> Refusal:
    """One of pydantic's errors, in words for the person who filled in the form."""
    field = " ".join(str(part) for part in error["loc"] if part not in ("body", "query"))
    if error["type"] == "missing":
        return Refusal(f"Fill in “{field}”.")
    wanted = _KINDS.get(error["type"].partition("_")[0], "something else")
    return Refusal(f"“{field}” needs {wanted}, not “{error['input']}”.")


def objectives(fields: Mapping[str, str]) -> dict[str, Any]:
    """From the controls of that name in controls.html."""
    chosen = [fields.get(f"objective-{number}", "").partition(" ") for number in (1, 2)]
    wanted: dict[str, Any] = {
        way: [name for word, _, name in chosen if word == way] for way in ("maximize", "minimize")
    }
    if ("matched" in fields) != ("target" in fields):
        raise Refusal("To match a value, choose the quantity and give the value.")
    return wanted | ({"match": {fields["matched"]: fields["target"]}} if "target" in fields else {})


def by_input(fields: Mapping[str, str], option: str) -> dict[str, Any]:
    """An option with a value for each input, from fields that are named as ``within-C`` is."""
    parts = ((name.partition("-"), text) for name, text in fields.items())
    return {option: {name: text for (kind, _, name), text in parts if kind == option}}
