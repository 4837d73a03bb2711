"""Builds a command's options from those of its use case, and reads the arguments that recur."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from inspect import signature
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

import click
from click.core import ParameterSource

from planner._util.options import Option, options_of
from planner.campaign import Campaign
from planner.cli.output import format_option
from planner.problem import registry

ALLOY = "[FILE | MELT] [NAME=VALUE]..."
PATH = click.Path(path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

_FILES = ("candidates", "confirm", "table")
"""Options that take data in Python, and a file's name on the command line."""
_FLAGS = {"candidates": "from", "headings": "map"}
_METAVARS = {
    "cluster": "ADDRESS",
    "headings": "THEIRS=OURS",
    "melt": "ID",
    "replaces": "FILE",
    "within": "NAME=VALUES",
} | dict.fromkeys(("maximize", "minimize", "quantity"), "Q")


class OutputFile(click.Path):
    """A file to write. Its ending is checked first, so that a slip cannot overwrite the data."""

    def __init__(self, *endings: str) -> None:
        super().__init__(dir_okay=False, path_type=Path)
        self.endings = endings

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if Path(value).suffix.lower() not in self.endings:
            self.fail(f"Give {value} one of the endings {', '.join(self.endings)}.", param, ctx)
        return super().convert(value, param, ctx)


WEB_PAGE = OutputFile(".html", ".htm")
plot_option = click.option(
    "--plot", type=OutputFile(".png", ".svg", ".pdf"), help="Draw it too, as PNG, SVG or PDF."
)
plots_option = click.option(
    "--plot",
    type=FOLDER,
    is_flag=False,
    flag_value=".",
    metavar="[DIR]",
    help="Draw each run with its tangents and readings, as DIR/FILE.png. Default DIR: here.",
)


def command(
    use_case: Callable[..., Any] | None = None, without: Sequence[str] = ()
) -> Callable[[Callable[..., None]], click.Command]:
    """Makes a command of a function whose first argument is the campaign that ``-C`` names.

    The command gets those options of its use case that it does not declare itself, and ``--format``
    if the function has the parameter ``fmt``. Of the options that the function does not name, it is
    passed only those on the command line, so that the use case keeps its own defaults.
    """

    def made(function: Callable[..., None]) -> click.Command:
        named = signature(function).parameters

        @click.command()
        @click.pass_context
        @wraps(function)
        def run(context: click.Context, /, **options: Any) -> None:
            for name in options.keys() - named.keys():
                if context.get_parameter_source(name) == ParameterSource.DEFAULT:
                    del options[name]
            function(Campaign(context.obj), **options)

        if use_case:
            run.params[:0] = params_of(use_case, *without, *(own.name for own in run.params))
        return format_option(run) if "fmt" in named else run

    return made


def params_of(use_case: Callable[..., Any], *without: str | None) -> list[click.Parameter]:
    return [_option(each) for name, each in options_of(use_case).items() if name not in without]


def _option(option: Option) -> click.Option:
    """A use case's option as click has it, chosen by its type or by the first type of a union."""
    name, kind = option.name, option.annotation
    kind = get_args(kind)[0] if get_origin(kind) in (Union, UnionType) else kind
    flag, help = "--" + _FLAGS.get(name, name.replace("_", "-")), option.help
    settings: dict[str, Any] = {"default": option.default, "show_default": bool(option.default)}
    if name in _FILES:
        settings["type"] = click.Path(dir_okay=False, path_type=Path)
    elif get_origin(kind) is Mapping:
        read = click.FLOAT if get_args(kind)[1] is float else str
        settings = {"multiple": True, "metavar": "NAME=VALUE"}
        settings["callback"] = lambda _, __, pairs: assignments(pairs, read)
    elif get_origin(kind) is Sequence:
        settings, help = {"multiple": True}, f"{help} Repeatable."
    elif get_origin(kind) is Literal:
        settings["type"] = click.Choice(get_args(kind))
    elif kind is bool:
        flag += f"/--no-{name}" if option.default else ""
        settings["is_flag"] = True
    elif kind in (int, float):
        settings["type"] = float if kind is float else click.IntRange(0 if name == "seed" else 1)
    elif name == "goal":
        settings["shell_complete"] = lambda _, __, typed: [
            goal for goal in registry.load().goals if goal.startswith(typed)
        ]
    settings["metavar"] = _METAVARS.get(name, settings.get("metavar"))
    return click.Option([flag, name], help=help, **settings)


def assignments(pairs: Iterable[str], read: Callable[[str], Any] = str) -> dict[str, Any]:
    """The values of words such as ``C=0.4 Si=1.5``, by name."""
    parsed = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (name and equals and value) or name in parsed:
            raise click.UsageError(f"Expected NAME=VALUE, each name once, not {pair!r}.")
        parsed[name] = read(value)
    return parsed


def alloy(campaign: Campaign, words: tuple[str, ...]) -> Path | dict[str, Any]:
    """A file, or ``C=0.4 Si=1.5 ...``. A melt's name may come first, for what is not given."""
    first, *rest = words
    if not rest and Path(first).is_file():
        return Path(first)
    if melt := campaign.alloy_of(first):
        changes = assignments(rest)
        changed = {name.casefold() for name in changes}
        return {name: melt[name] for name in melt if name.casefold() not in changed} | changes
    return assignments(words) if rest or "=" in first else Path(first)
