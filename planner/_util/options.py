"""Reads a use case's options from its signature, so that they are declared only once.

A use case is a method of ``Campaign``. Its options are the parameters that its docstring describes
under ``Args:``. The command line, the API and the page's forms are all built from them.
"""

import inspect
import re
from collections.abc import Callable
from typing import Any, NamedTuple


class Option(NamedTuple):
    name: str
    annotation: Any
    default: Any
    """``...`` if the option must be given."""
    help: str


def options_of(use_case: Callable[..., Any]) -> dict[str, Option]:
    """The options of a function or a dataclass, by name.

    A function that passes options on names them in the annotation of its ``**`` parameter, as in
    ``**options: Annotated[Any, options_of(Request)]``.
    """
    section = (inspect.getdoc(use_case) or "").partition("\nArgs:")[2]
    helps = dict(re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", section, re.MULTILINE))
    options: dict[str, Option] = {}
    for name, each in inspect.signature(use_case).parameters.items():
        if each.kind is each.VAR_KEYWORD:
            options = getattr(each.annotation, "__metadata__", [{}])[0] | options
        elif name in helps:
            default = ... if each.default is each.empty else each.default
            options[name] = Option(name, each.annotation, default, " ".join(helps[name].split()))
    return options
