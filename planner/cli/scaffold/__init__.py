"""Writes a working plugin package to start from."""

import keyword
import re
from importlib import resources
from pathlib import Path
from string import Template

import click

from lab_data.errors import Refusal
from planner.cli.options import PATH
from planner.cli.output import note
from planner.problem import registry


@click.command()
@click.argument("name")
@click.argument("parent", metavar="[DIR]", default=".", type=PATH)
@click.option("--template", default="austempering", show_default=True, help="The one it joins.")
def new_plugin(name: str, parent: Path, template: str) -> None:
    """Start a plugin package in DIR, for a constraint called NAME.

    It has one quantity, the constraint on it, and a test of the contract.
    """
    installed = registry.load()
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,60}", name) or keyword.iskeyword(name):
        raise Refusal(f"{name!r} cannot name a plugin. Use lower case, as in low_distortion.")
    if name in installed.constraints or name in (plugin.name for plugin in installed.plugins):
        raise Refusal(f"The name {name} is taken by an installed plugin. Choose another.")
    installed.find("templates", template, "--template")
    folder = parent / f"planner-{name.replace('_', '-')}"
    if folder.exists():
        raise Refusal(f"{folder} already exists. Choose another name or folder.")
    files = {
        "pyproject": "pyproject.toml",
        "module": f"planner_{name}.py",
        "test": f"test_{name}.py",
    }
    folder.mkdir(parents=True)
    for source, target in files.items():
        text = Template(resources.files(__name__).joinpath(f"{source}.txt").read_text("utf-8"))
        filled = text.substitute(name=name, distribution=folder.name, template=template)
        (folder / target).write_text(filled, "utf-8")
    note(f"Wrote {folder}. Edit it, test it with pytest, then: pip install -e {folder.resolve()}")
