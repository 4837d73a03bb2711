"""Reads forms whose fields depend on the campaign."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Annotated, Any

from fastapi import Depends, Form, Request
from pydantic import ValidationError

from lab_data.errors import Refusal
from planner.web.bodies import body_of

Text = Annotated[str, Form()]
Tick = Annotated[bool, Form()]
_body_of = cache(body_of)
_KINDS = {"int": "a whole number", "float": "a number", "finite": "a number"}


async def _all_fields(request: Request) -> dict[str, str]:
    fields = request.query_params if request.method == "GET" else await request.form()
    return {name: text.strip() for name, text in fields.items() if isinstance(text, str)}


AllFields = Annotated[dict[str, str], Depends(_all_fields)]


async def _filled_fields(fields: AllFields) -> dict[str, str]:
    return {name: text for name, text in fields.items() if text}


Fields = Annotated[dict[str, str], Depends(_filled_fields)]


def options(use_case: Callable[..., Any], fields: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a form's fields that are options of the use case, checked and converted."""
    model = _body_of(use_case)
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
