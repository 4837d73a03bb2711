"""The drop folder: files that instruments save there are ingested once they are complete.

The folder itself is only read. What became of each file is noted in ``inbox.json`` beside the
notebook. That record may be lost without harm, since a file ingested twice counts once.
"""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from lab_data.errors import Refusal
from lab_data.tables import files_under, read_file
from planner._util.files import patiently, write_whole
from planner.problem.config import FILE_NAME
from planner.workflow.ingesting import ingest
from planner.workflow.weeks import local
from planner.workflow.workspace import NOTEBOOK_NAME, Workspace

RECORD_NAME = "inbox.json"
_UNFINISHED = (".tmp", ".part", ".partial", ".filepart", ".crdownload")
_AT_ONCE = 50

FileState = Literal["arriving", "stored", "waiting", "set aside"]


@dataclass(frozen=True)
class Dropped:
    """A file of the drop folder, and what became of it."""

    name: str
    """Its path within the folder."""
    state: FileState = "arriving"
    notes: tuple[str, ...] = ()
    """Why it waits, or what was remarked as it was stored."""
    when: str = ""
    stamp: str = ""
    """Its size and time as it was last read."""
    tried_on: str = ""
    """The stamps of the campaign's own files then. When they change, a waiting file is retried."""
    mount: str = ""
    """The mount point under which it lay."""
    is_gone: bool = False
    """A file that was set aside is remembered, in case it is only out of reach."""


_RECORD = TypeAdapter(list[Dropped])


class DropFolder:
    """A campaign's drop folder. Several threads and programs may use it at once."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._arriving: dict[str, tuple[str, float]] = {}
        """Each new file's stamp, and since when it has had it."""

    @property
    def path(self) -> Path:
        return self.workspace.folder / Path(self.workspace.config.service.drop_folder).expanduser()

    def files(self) -> list[Dropped]:
        """Every file that has been noticed, the latest first."""
        arriving = {name: Dropped(name) for name in list(self._arriving)}
        known = (f for f in self._read().values() if f.name not in arriving and not f.is_gone)
        return [*arriving.values(), *sorted(known, key=lambda file: file.when, reverse=True)]

    def collect(self) -> list[Dropped]:
        """Takes one look, ingests what has lain still for long enough, and returns what it tried.

        Stillness is timed here, because a file's own time may come from another computer's clock.
        """
        with self._record() as record:
            paths = self._listing(record)
            for name, file in list(record.items()):
                if file.state == "set aside":
                    record[name] = replace(file, is_gone=name not in paths)
                elif file.state != "stored" and name not in paths:
                    del record[name]
            new, tried = self._complete(record, paths), []
            for start in range(0, len(new), _AT_ONCE):
                tried += self._take(new[start : start + _AT_ONCE], paths)
            for file in tried:
                record[file.name] = file
                self._arriving.pop(file.name, None)
            # Whatever was stored since may be the melt that a waiting run lacked.
            for file in list(record.values()):
                is_due = file.state == "waiting" and file.tried_on != self._campaign_stamp()
                if is_due and file.name not in self._arriving:
                    record[file.name] = self._take([file], paths)[0]
                    tried.append(file)
            return [record[name] for name in dict.fromkeys(file.name for file in tried)]

    def drain(self) -> list[Dropped]:
        """For a single visit: collects, and waits once for what is new to prove complete."""
        tried = self.collect()
        if self._arriving:
            time.sleep(self.workspace.config.service.quiet_seconds)
            tried += self.collect()
        return tried

    def retry(self, name: str, **options: Any) -> Dropped:
        """Tries a waiting file again, with these options of ``Campaign.ingest``."""
        with self._record() as record:
            file, paths = _unstored(record, name), self._listing(record)
            if name not in paths or _stamp(paths[name]) != file.stamp:
                raise Refusal(f"{name} has changed or gone. The page will show its new state.")
            record[name] = self._take([file], paths, **options)[0]
            return record[name]

    def set_aside(self, name: str) -> None:
        """Stops a waiting file from asking for attention, until it changes."""
        with self._record() as record:
            record[name] = replace(_unstored(record, name), state="set aside")

    def bring_back(self, name: str) -> None:
        """Lets a file that was set aside wait again. The next look tries it."""
        with self._record() as record:
            record[name] = replace(_unstored(record, name), state="waiting", tried_on="")

    def _listing(self, record: dict[str, Dropped]) -> dict[str, Path]:
        """The folder's files by name. A folder that is out of reach is refused."""
        folder, home = self.path.resolve(), self.workspace.folder.resolve()
        cure = f"change service.drop_folder in {FILE_NAME}"
        if folder == home:
            raise Refusal(f"The drop folder is the campaign's own folder. Give it its own: {cure}.")
        try:
            # Elsewhere, a missing folder may be on a share that is not mounted.
            if folder.parent == home:
                folder.mkdir(exist_ok=True)
            # A search passes over a folder that it may not read.
            is_empty = next(folder.iterdir(), None) is None
            paths = sorted(files_under(folder))
        except OSError as error:
            raise Refusal(
                f"The drop folder {folder} cannot be reached: {error.strerror}. "
                f"Connect its share or make it, or {cure}."
            ) from error
        for mount in {file.mount for file in record.values() if file.mount and is_empty}:
            if folder.is_relative_to(mount) and not os.path.ismount(mount):
                raise Refusal(
                    f"The drop folder {folder} is empty, and {mount} is no longer mounted. "
                    f"Connect it, or {cure}."
                )
        if home.is_relative_to(folder):
            paths = [path for path in paths if not path.is_relative_to(home)]
        return {
            path.relative_to(folder).as_posix().encode(errors="backslashreplace").decode(): path
            for path in paths
            if path.suffix.lower() not in _UNFINISHED
        }

    def _complete(self, record: dict[str, Dropped], paths: dict[str, Path]) -> list[Dropped]:
        """The new or changed files that have lain still for long enough."""
        now, arriving = time.monotonic(), {}
        for name, path in paths.items():
            stamp = _stamp(path)
            if name not in record or record[name].stamp != stamp:
                before, since = self._arriving.get(name, (stamp, now))
                arriving[name] = stamp, since if before == stamp else now
        self._arriving = arriving
        quiet = self.workspace.config.service.quiet_seconds
        return [Dropped(n, stamp=s) for n, (s, since) in arriving.items() if now - since >= quiet]

    def _take(
        self, files: Sequence[Dropped], paths: dict[str, Path], **options: Any
    ) -> list[Dropped]:
        """Ingests the files together, to recalibrate once. If that fails, each half by itself."""
        try:
            if any(self._is_notebook(paths[file.name]) for file in files):
                raise Refusal("It is a link to the campaign's notebook. Remove it.")
            given = [read_file(paths[file.name]) for file in files]
            if any(_stamp(paths[file.name]) != file.stamp for file in files):
                raise Refusal("It is still being written, and will be read once it is complete.")
            outcome = ingest(self.workspace, *given, **options)
        except Exception as error:  # Even a fault in a reader must not hold up the other files.
            if half := len(files) // 2:
                return self._take(files[:half], paths) + self._take(files[half:], paths)
            reason = str(error) if isinstance(error, Refusal) else f"Reading failed: {error!r}"
            return [self._noted(files[0], "waiting", [reason])]
        return [
            self._noted(file, "stored", outcome.notes_by_file[read.name])
            for file, read in zip(files, given, strict=True)
        ]

    def _noted(self, file: Dropped, state: FileState, notes: Iterable[str]) -> Dropped:
        """The record of a file that has just been tried."""
        printable = tuple(note.encode(errors="replace").decode() for note in notes)
        when = local().isoformat(timespec="seconds")
        folder = self.path.resolve()
        mount = next((str(p) for p in (folder, *folder.parents) if os.path.ismount(p)), "")
        return Dropped(file.name, state, printable, when, file.stamp, self._campaign_stamp(), mount)

    def _is_notebook(self, path: Path) -> bool:
        """Closing the notebook as a plain file would cancel this program's locks on it."""
        with suppress(OSError):
            return path.samefile(self.workspace.folder / NOTEBOOK_NAME)
        return False

    def _campaign_stamp(self) -> str:
        return " ".join(_stamp(self.workspace.folder / name) for name in (NOTEBOOK_NAME, FILE_NAME))

    def _read(self) -> dict[str, Dropped]:
        path = self.workspace.folder / RECORD_NAME
        with suppress(FileNotFoundError, ValidationError):
            return {file.name: file for file in _RECORD.validate_json(patiently(path.read_bytes))}
        return {}

    @contextmanager
    def _record(self) -> Iterator[dict[str, Dropped]]:
        """The record, to be changed in place. Readers see the old one or the new one, whole."""
        folder = self.workspace.folder
        with FileLock(folder / ".inbox.lock"):
            before = self._read()
            record = dict(before)
            yield record
            if record != before:
                write_whole(folder / RECORD_NAME, _RECORD.dump_json([*record.values()], indent=1))


def _unstored(record: dict[str, Dropped], name: str) -> Dropped:
    if name not in record or record[name].state == "stored":
        raise Refusal(f"No file {name} is waiting in the drop folder.")
    return record[name]


def _stamp(path: Path) -> str:
    with suppress(OSError):
        stat = path.stat()
        return f"{stat.st_size}@{stat.st_mtime_ns}"
    return "unreadable"
