"""The notebook as a file: making, opening, locking and backing it up.

It keeps SQLite's rollback journal, not a write-ahead log. So it stays one file that can be
copied, read in a read-only folder and kept on a network share.
"""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from urllib.parse import quote
from uuid import uuid4

from sqlite_utils import Database

from lab_data.errors import Refusal
from lab_data.store import schema
from lab_data.store.faults import check, explained

WAIT_FOR_WRITER_S = 1800.0
WAIT_FOR_COMMIT_S = 60.0

_UNWRITABLE = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)


@contextmanager
def created(path: Path, version: int) -> Iterator[Database]:
    """A new notebook to fill, which gets its name only once it is whole."""
    if path.exists():
        raise Refusal(f"{path} already exists, and a notebook is never overwritten.")
    with explained(path), _whole_file(path) as db, db.atomic():
        schema.migrate(db, version)
        yield db


def connect(path: Path) -> Database:
    """Open a notebook in the latest format."""
    if not path.is_file():
        raise Refusal(f"There is no notebook {path}. Check the folder, or put back a backup.")
    with explained(path):
        db = _opened(path, "rw")
        try:
            if _format_of(db, path) < schema.latest_format():
                return _upgraded(db, path)
        except BaseException:
            db.close()
            raise
    return db


@contextmanager
def write_lock(db: Database, path: Path) -> Iterator[None]:
    """A transaction that waits its turn among the writers, and commits unless it fails."""
    _begin(db)
    try:
        # Another version may have migrated the file while this one waited.
        _format_of(db, path)
        yield
        db.commit()
    finally:
        db.rollback()


def _begin(db: Database) -> None:
    # SQLite's own waiting is deaf to Ctrl-C, so it gets a short time, again and again.
    deadline = time.monotonic() + WAIT_FOR_WRITER_S
    db.execute("pragma busy_timeout = 200")
    try:
        while not db.conn.in_transaction:
            try:
                db.execute("begin immediate")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
    finally:
        db.execute(f"pragma busy_timeout = {WAIT_FOR_COMMIT_S * 1000:.0f}")


def address(path: PurePath) -> str:
    """SQLite refuses a URI with a host, so that of a Windows share stays part of the path."""
    text = path.as_posix()
    return "file://" + quote(os.fsencode(text if text.startswith("/") else f"/{text}"), ":/")


def _opened(path: Path, mode: str) -> Database:
    uri = f"{address(path.resolve())}?mode={mode}"
    opened = sqlite3.connect(uri, uri=True, timeout=WAIT_FOR_COMMIT_S, isolation_level=None)
    db = Database(opened, execute_plugins=False)
    db.execute("pragma foreign_keys = on")
    # Writing pages out before the commit would lock readers out for the rest of the transaction.
    db.execute("pragma cache_spill = off")
    return db


@contextmanager
def _whole_file(path: Path) -> Iterator[Database]:
    draft = path.with_name(f".{path.name}.{uuid4().hex}")
    with suppress(OSError):  # Connecting then fails, and says why.
        draft.touch()  # A file that SQLite makes is closed to the group, whatever the umask.
    try:
        with _opened(draft, "rw") as db:
            yield db
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def _format_of(db: Database, path: Path) -> int:
    (application,) = db.execute("pragma application_id").fetchone()
    (version,) = db.execute("pragma user_version").fetchone()
    if application != schema.APPLICATION_ID or version < 1:
        raise Refusal(
            f"{path} is damaged or is not a notebook of alloy-planner, and was left as it is. "
            "Put back a backup of it, or rebuild the campaign from an export."
        )
    require_known_format(version, path)
    return int(version)


def require_known_format(version: int, path: Path) -> None:
    if version > schema.latest_format():
        raise Refusal(
            f"{path} has format {version}, from a newer version of alloy-planner; this one reads "
            f"up to format {schema.latest_format()}. Upgrade alloy-planner."
        )


def backup_path(path: Path, version: int) -> Path:
    """Where a file is kept as it was before an upgrade from this format."""
    return path.with_name(f"{path.name}.format-{version}.{time.strftime('%Y%m%d-%H%M%S')}.bak")


def _upgraded(db: Database, path: Path) -> Database:
    """Where the file cannot be written to, a migrated copy in memory serves for reading."""
    try:
        _upgrade(db, path)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF not in _UNWRITABLE:
            raise
        copy = Database(memory=True, execute_plugins=False)
        with db:
            db.conn.backup(copy.conn)
        check(copy, path)
        with copy.atomic():
            _migrate(copy, _format_of(copy, path))
        copy.execute("pragma query_only = on")
        return copy
    return db


def _migrate(db: Database, version: int) -> None:
    schema.migrate(db, schema.latest_format())
    reached = range(version + 1, schema.latest_format() + 1)
    db.table("upgrades").insert_all({"format": number} for number in reached)


def _upgrade(db: Database, path: Path) -> None:
    with write_lock(db, path):
        version = _format_of(db, path)
        if version == schema.latest_format():
            return
        check(db, path)
        # A write that changes nothing, so that a read-only file fails before it is backed up.
        db.execute(f"pragma user_version = {version}")
        backup = backup_path(path, version)
        # SQLite copies only from a connection that is not writing.
        with _opened(path, "ro") as reader, _whole_file(backup) as copy:
            reader.conn.backup(copy.conn)
        with suppress(OSError):  # Some shares have no permissions to set.
            shutil.copymode(path, backup)
        _migrate(db, version)
