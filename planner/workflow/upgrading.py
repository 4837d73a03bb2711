"""Gives the ``campaign.toml`` of an older campaign what its template has gained since.

A migration of the notebook leaves the formats to catch up with, and they are cleared only once the
settings are replaced. So an upgrade that is cut short is taken up again, and none happens twice.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import tomlkit

from lab_data.errors import Refusal
from lab_data.notebook import Notebook
from lab_data.store.database import backup_path
from lab_data.tables import decode, read_file
from planner._util.files import write_whole
from planner.problem import config, registry
from planner.problem.study import Study


class Upgraded(NamedTuple):
    text: str
    gained: list[str]
    objections: list[str]
    """Why the campaign cannot gain the rest, given the lab's own settings."""


def upgrade(notebook: Notebook, path: Path) -> list[int]:
    """Upgrades the settings at ``path``. Returns the formats still due, if they are read-only."""
    if not (formats := notebook.upgrades()):
        return []
    _, gained, objections = upgraded(path, formats)
    backup = backup_path(path, formats[0] - 1)
    try:
        with notebook.transaction():
            text, gained, objections = upgraded(path, notebook.upgrades())
            if gained:
                write_whole(backup, path.read_bytes(), like=path)
                write_whole(path.resolve(), text.encode())
            notebook.finish_upgrades()
    except (Refusal, OSError):
        outcome, due = f"They count already, but {path} cannot be changed to say so.", formats
    else:
        outcome = (
            f"To do without one, delete it from {path}. The earlier settings and notebook are "
            f"kept beside it, as {backup.name} and {notebook.path.name}.format-*.bak."
        )
        due = []
    if gained:
        news = f"This campaign is from an earlier version, and has gained {', '.join(gained)}."
        if any(specimen.status == "pending" for specimen in notebook.contents().specimens):
            outcome += " Pending work was planned without them: check it with `planner predict`."
        print(news, outcome, file=sys.stderr)
    for objection in objections:
        print(objection, file=sys.stderr)
    return due


def upgraded(path: Path, formats: Sequence[int]) -> Upgraded:
    text, plugins = decode(read_file(path).content, str(path)), registry.load()
    study = Study(config.parse(text, str(path)), plugins, path.parent)
    present = {*study.config.constraints, *study.config.quantities}
    names = (name for number in formats for name in study.template.gained.get(number, ()))
    gained, objections = [], []
    for name in (name for name in names if name not in present):
        try:
            trial = _with(text, name, study)
            Study(config.parse(trial, str(path)), plugins, path.parent)
        except registry.Unavailable:
            raise  # The upgrade waits for the plugin.
        except Refusal as refusal:
            objections.append(f"New campaigns have {name}, but this one cannot gain it. {refusal}")
        else:
            text = trial
            gained.append(name)
    return Upgraded(text, gained, objections)


def _with(text: str, name: str, study: Study) -> str:
    """The settings with one more constraint or result column. Comments and order are kept."""
    document, template = tomlkit.parse(text), study.template
    if name not in template.constraints:
        document.setdefault("quantities", []).append(name)
        return tomlkit.dumps(document)
    constraint = study.registry.find("constraints", name, f"The template {template.name}")
    if isinstance(sections := document.get("constraints"), tomlkit.items.InlineTable):
        sections[name] = tomlkit.inline_table()
        return tomlkit.dumps(document)
    # Among dotted keys, a section would take in the lines after it. At the end there are none.
    lines = [text.rstrip(), "", f"[constraints.{name}]", f"# {constraint.description}"]
    for key, setting in constraint.settings.items():
        line = f"# {key} = ..." if setting.default is None else f"{key} = {setting.default}"
        lines.append(f"{line}  # {setting.comment}")
    return "\n".join(lines) + "\n"
