"""Turns views into HTML. Every value is escaped, so a lab's text stays text."""

import base64
from functools import cache
from importlib import metadata, resources

import jinja2

from planner._util.formatting import cell, percent, stretch
from planner.report import words


@cache
def environment(*packages: str) -> jinja2.Environment:
    """With the report's templates, and those of ``packages``."""
    pages = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*map(jinja2.PackageLoader, (*packages, "planner.report"))]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"cell": cell, "percent": percent, "stretch": stretch, "when": words.when}
    pages.globals |= {"data_url": data_url, "static": static, "words": words}
    pages.globals["version"] = metadata.version("alloy-planner")
    return pages


def static(name: str) -> str:
    return resources.files("planner.report").joinpath("static", name).read_text("utf-8")


def data_url(content: bytes, kind: str = "image/svg+xml") -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
