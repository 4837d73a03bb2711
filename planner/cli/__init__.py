"""The ``planner`` command. It parses, calls ``Campaign`` and prints, and holds no logic."""

from importlib import import_module
from pathlib import Path
from typing import Any

import click

from lab_data.errors import Refusal
from planner.cli.options import FOLDER
from planner.problem import registry

_MODULES = {
    "setup": "demo init export restore plugins sources serve",
    "scaffold": "new-plugin",
    "planning": "propose next pending cancel simulate",
    "recording": "ingest retract edit undo changes reread results history",
    "analyze": "analyze",
    "questions": "predict sweep space specify",
    "explain": "explain",
    "reviewing": "status report week",
    "validate": "validate",
}
"""The commands that each module has. A module is imported only when one of them is asked for."""
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(dict.fromkeys([*_HOMES, *registry.load().commands]))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _HOMES:
            module = import_module(f"planner.cli.{_HOMES[cmd_name]}")
            return getattr(module, cmd_name.replace("-", "_"))
        return registry.load().commands.get(cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            raise click.ClickException(str(refusal)) from refusal
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(str(error)) from error


@click.group("planner", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("-C", "folder", type=FOLDER, default=".", help="The campaign's folder. Default: .")
@click.version_option(package_name="alloy-planner")
@click.pass_context
def main(ctx: click.Context, folder: Path) -> None:
    """Plan a casting lab's next melts, and learn from the results."""
    ctx.obj = folder
