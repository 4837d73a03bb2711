"""The notebook as a file: making, opening, locking and backing it up.

It keeps SQLite's rollback journal, not a write-ahead log. So it stays one file that can be
copied, read in a read-only folder and kept on a network share.
"""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from lab_data.errors import Refusal
from lab_data.store import schema
from lab_data.store.faults import check, explained

WAIT_FOR_WRITER_S = 1800.0
WAIT_FOR_COMMIT_S = 60.0

Stamp = tuple[str, int, int, int]
"""Names one state of a notebook. The token tells of our own writes, which a file's coarse clock
may miss; the file's identity, size and time tell of those of other programs."""

_UNWRITABLE = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)


@contextmanager
def created(path: Path, version: int) -> Iterator[sqlite3.Connection]:
    """A new notebook to fill, which gets its name only once it is whole."""
    if path.exists():
        raise Refusal(f"{path} already exists, and a notebook is never overwritten.")
    with explained(path), _whole_file(path) as connection:
        connection.execute("begin")
        schema.migrate(connection, version)
        yield connection
        connection.commit()


def connect(path: Path) -> sqlite3.Connection:
    """Open a notebook in the latest format."""
    if not path.is_file():
        raise Refusal(f"There is no notebook {path}. Check the folder, or put back a backup.")
    with explained(path):
        connection = _connection(path, "rw")
        try:
            if _format_of(connection, path) < schema.latest_format():
                return _upgraded(connection, path)
        except BaseException:
            connection.close()
            raise
    return connection


@contextmanager
def write_lock(connection: sqlite3.Connection, path: Path) -> Iterator[None]:
    """A transaction that waits its turn among the writers, and commits unless it fails."""
    _begin(connection)
    try:
        # Another version may have migrated the file while this one waited.
        _format_of(connection, path)
        yield
        connection.commit()
    finally:
        connection.rollback()


def stamp(connection: sqlite3.Connection, path: Path) -> Stamp:
    (token,) = connection.execute("select token from stamp").fetchone()
    return file_stamp(token, path)


def file_stamp(token: str, path: Path) -> Stamp:
    try:
        file = path.stat()
    except OSError:  # The connection may still work, and will say so if it does not.
        return token, 0, 0, 0
    return token, file.st_ino, file.st_size, file.st_mtime_ns


def restamp(connection: sqlite3.Connection) -> str:
    token = uuid4().hex
    connection.execute("update stamp set token = ?", (token,))
    return token


def named_rows(cursor: sqlite3.Cursor) -> tuple[list[str], list[dict[str, Any]]]:
    """A query's column names, and its rows by those names."""
    names = [column[0] for column in cursor.description]
    return names, [dict(zip(names, row, strict=True)) for row in cursor]


def _begin(connection: sqlite3.Connection) -> None:
    # SQLite's own waiting is deaf to Ctrl-C, so it gets a short time, again and again.
    deadline = time.monotonic() + WAIT_FOR_WRITER_S
    connection.execute("pragma busy_timeout = 200")
    try:
        while not connection.in_transaction:
            try:
                connection.execute("begin immediate")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
    finally:
        connection.execute(f"pragma busy_timeout = {WAIT_FOR_COMMIT_S * 1000:.0f}")


def address(path: PurePath) -> str:
    """SQLite refuses a URI with a host, so that of a Windows share stays part of the path."""
    text = path.as_posix()
    return "file://" + quote(os.fsencode(text if text.startswith("/") else f"/{text}"), ":/")


def _connection(path: Path, mode: str) -> sqlite3.Connection:
    uri = f"{address(path.resolve())}?mode={mode}"
    connection = sqlite3.connect(uri, uri=True, timeout=WAIT_FOR_COMMIT_S, isolation_level=None)
    connection.execute("pragma foreign_keys = on")
    # Writing pages out before the commit would lock readers out for the rest of the transaction.
    connection.execute("pragma cache_spill = off")
    return connection


@contextmanager
def _whole_file(path: Path) -> Iterator[sqlite3.Connection]:
    draft = path.with_name(f".{path.name}.{uuid4().hex}")
    with suppress(OSError):  # Connecting then fails, and says why.
        draft.touch()  # A file that SQLite makes is closed to the group, whatever the umask.
    try:
        with closing(_connection(draft, "rw")) as connection:
            yield connection
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def _format_of(connection: sqlite3.Connection, path: Path) -> int:
    (application,) = connection.execute("pragma application_id").fetchone()
    (version,) = connection.execute("pragma user_version").fetchone()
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


def _upgraded(connection: sqlite3.Connection, path: Path) -> sqlite3.Connection:
    """Where the file cannot be written to, a migrated copy in memory serves for reading."""
    try:
        _upgrade(connection, path)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF not in _UNWRITABLE:
            raise
        copy = sqlite3.connect(":memory:", isolation_level=None)
        with closing(connection):
            connection.backup(copy)
        check(copy, path)
        _migrate(copy, _format_of(copy, path))
        copy.execute("pragma query_only = on")
        return copy
    return connection


def _migrate(connection: sqlite3.Connection, version: int) -> None:
    schema.migrate(connection, schema.latest_format())
    reached = range(version + 1, schema.latest_format() + 1)
    connection.executemany("insert into upgrades values (?)", zip(reached))


def _upgrade(connection: sqlite3.Connection, path: Path) -> None:
    with write_lock(connection, path):
        version = _format_of(connection, path)
        if version == schema.latest_format():
            return
        check(connection, path)
        # A write that changes nothing, so that a read-only file fails before it is backed up.
        connection.execute(f"pragma user_version = {version}")
        backup = backup_path(path, version)
        # SQLite copies only from a connection that is not writing.
        with closing(_connection(path, "ro")) as reader, _whole_file(backup) as copy:
            reader.backup(copy)
        with suppress(OSError):  # Some shares have no permissions to set.
            shutil.copymode(path, backup)
        _migrate(connection, version)
