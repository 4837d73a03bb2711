"""A campaign's folder, and the models that follow from it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from os import PathLike
from pathlib import Path

from lab_data.errors import Refusal
from lab_data.notebook import Memory, Notebook, View
from lab_data.records import CalibrationRecord
from planner._util.limits import SHARE_POINTS
from planner._util.threads import one_thread_per_operation
from planner.calibration import drift
from planner.calibration.calibrated import Models
from planner.problem import config, registry
from planner.problem.study import Study
from planner.region.shares import shares
from planner.workflow import upgrading

NOTEBOOK_NAME = "lab.sqlite"


class Workspace:
    """The folder holds settings and results, and of the models only their shapes and widths.

    The models are kept in memory for as long as neither changes. Safe to share between threads.
    """

    def __init__(self, folder: str | PathLike[str] = ".", share_points: int | None = None) -> None:
        self.folder = folder = Path(folder)
        self.share_points = share_points or SHARE_POINTS
        """On how many points a calibration counts its shares."""
        if not (folder / config.FILE_NAME).is_file():
            raise Refusal(
                f"There is no {config.FILE_NAME} in {folder.resolve()}. Make a campaign with "
                "`planner init DIR`, or name one with `planner -C DIR`."
            )
        self._lock = threading.Lock()
        self._study: Study | None = None
        self._studied = ""
        self._memory = Memory()
        self._due: list[int] | None = None
        """The upgrades that could not be written to the settings; None before the first look."""
        self._models: dict[str, Models] = {}

    @property
    def config(self) -> config.Config:
        """The settings as the file has them now, with any upgrade that could not be written."""
        path = self.folder / config.FILE_NAME
        if self._due is None:
            # An export has no notebook, and a damaged one is for those who open it to report.
            with suppress(Refusal), self.notebook():
                pass
        if self._due:
            return config.parse(upgrading.upgraded(path, self._due).text, str(path))
        return config.read(path)

    @property
    def study(self) -> Study:
        """The settings joined with the plugins, made again whenever either has changed."""
        settings, study = self.config, self._study
        if not study or study.config != settings or study.fingerprint() != self._studied:
            study = Study(settings, registry.load(), self.folder)
            self._study, self._studied = study, study.fingerprint()
        return study

    def notebook(self) -> Notebook:
        notebook = Notebook.open(self.folder / NOTEBOOK_NAME, self._memory)
        if self._due is None:
            # Settings that cannot be used are upgraded once they are put right.
            with suppress(Refusal):
                self._due = upgrading.upgrade(notebook, self.folder / config.FILE_NAME)
        return notebook

    def fingerprint(self, view: View) -> str:
        """Names the state that a calibration is of: settings, plugin versions and results."""
        return f"{self.study.fingerprint()}-{view.revision}"

    def models(self, notebook: Notebook) -> Models:
        return self.models_of(notebook, notebook.view())

    def models_of(self, notebook: Notebook, view: View) -> Models:
        """The models of one state of the notebook, with any widths that are stored for it."""
        fingerprint, contents = self.fingerprint(view), view.contents
        record = None if fingerprint in self._models else notebook.last_calibration()
        stored = record.shares if record and record.fingerprint == fingerprint else {}
        with self._lock:
            known = self._models.pop(fingerprint, None)
            models = (known or Models(self.study, contents).recalling(stored)).with_pending(
                contents
            )
            # Two, so that readers keep the old state while an ingest works out the new one.
            self._models = dict([*self._models.items(), (fingerprint, models)][-2:])
        return models

    @contextmanager
    def reading(self) -> Iterator[Models]:
        """The current models, for work that stores nothing of its own."""
        with one_thread_per_operation(), self.notebook() as notebook:
            models = self.models(notebook)
            yield models
            # The answer stands even where the record cannot be written, as in a read-only folder.
            with suppress(Refusal):
                if self._settings_changed(notebook, models.study):
                    self.calibrated(notebook)

    @contextmanager
    def writing(self, dry_run: bool = False) -> Iterator[Notebook]:
        """The notebook under its write lock. All that is done inside is stored, or none of it."""
        with one_thread_per_operation(), self.notebook() as notebook, notebook.transaction(dry_run):
            yield notebook

    def calibrated(
        self, notebook: Notebook, reason: str = "", view: View | None = None
    ) -> CalibrationRecord:
        """The record of the current calibration, made now if there is none yet.

        ``view`` is the state that this transaction began with, for a record of that.
        """
        with notebook.transaction():
            view = view or notebook.view()
            last, fingerprint = notebook.last_calibration(), self.fingerprint(view)
            if last and last.fingerprint == fingerprint:
                return last
            if not (reason or last):
                reason = "priors"
            elif not reason:
                is_edited = self._settings_changed(notebook, self.study)
                reason = "settings or plugins changed" if is_edited else "castings changed"
            models = self.models_of(notebook, view)
            found = shares(models, self.share_points)
            if models.shapes:
                found["shapes"] = {name: asdict(shape) for name, shape in models.shapes.items()}
            if steps := list(drift.steps(models)):
                found["drift"] = steps
            notebook.add_calibration(fingerprint, reason, found, view.contents)
            record = notebook.last_calibration()
            assert record
            return record

    def _settings_changed(self, notebook: Notebook, study: Study) -> bool:
        last = notebook.last_calibration()
        return last is not None and not last.fingerprint.startswith(study.fingerprint())
