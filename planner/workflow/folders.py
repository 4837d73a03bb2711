"""Makes, exports and restores a campaign's folder."""

import hashlib
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

from lab_data import archive
from lab_data.errors import Refusal
from lab_data.notebook import Notebook
from planner.problem import config, registry
from planner.problem.starter import starting_config
from planner.problem.study import Study
from planner.workflow.inputs import Location
from planner.workflow.workspace import NOTEBOOK_NAME, Workspace


def create(folder: Path, template: str, without: Collection[str], reference: bool) -> None:
    text = starting_config(registry.load(), template, without, reference)
    Study(config.parse(text, config.FILE_NAME), registry.load(), folder)
    _make_vacant(folder)
    with Notebook.create(folder / NOTEBOOK_NAME):
        (folder / config.FILE_NAME).write_text(text, "utf-8")


def export(workspace: Workspace, folder: Location) -> None:
    """Writes the whole campaign to open files, from which ``restore`` rebuilds it."""
    folder = Path(folder)
    if (folder / config.FILE_NAME).exists():
        raise Refusal(f"{folder} already has a {config.FILE_NAME}. Export to a new folder.")
    files = workspace.config.files()
    with workspace.notebook() as notebook:
        archive.export(notebook, folder)
    _copy(workspace.folder, folder, files)


def restore(source: Path, folder: Path) -> None:
    files, is_new = Workspace(source).config.files(), not folder.exists()
    _make_vacant(folder)
    try:
        archive.restore(source, folder / NOTEBOOK_NAME)
    except Refusal:
        if is_new:
            shutil.rmtree(folder)
        raise
    _copy(source, folder, files)


def stamp(workspace: Workspace) -> str:
    """A short text that changes whenever the notebook or the settings do. It is cheap to get."""
    with workspace.notebook() as notebook:
        state = notebook.token(), workspace.config.model_dump_json(), workspace.study.fingerprint()
    return hashlib.sha256(repr(state).encode()).hexdigest()[:16]


def _make_vacant(folder: Path) -> None:
    for name in (config.FILE_NAME, NOTEBOOK_NAME):
        if (folder / name).exists():
            raise Refusal(f"{folder} already has a {name}. Choose another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Refusal(f"Cannot make {folder}: {error.strerror}. Choose another.") from error


def _copy(source: Path, target: Path, files: Iterable[str]) -> None:
    """The settings, and the files that they name."""
    for name in (*files, config.FILE_NAME):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)
