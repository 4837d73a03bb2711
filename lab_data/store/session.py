"""An open notebook's transactions, and what a running program remembers between them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from uuid import uuid4

from sqlite_utils import Database

from lab_data.errors import Refusal
from lab_data.store import database, faults
from lab_data.store.ledger import Ledger
from lab_data.store.view import View

CHECK_ON_OPENING_BYTES = 20_000_000
"""A larger notebook is checked for damage only before it is written to."""

Stamp = tuple[object, ...]
"""Names one state of a notebook. Its token tells of our own writes, which a file's coarse clock
may miss. The file's identity, size and time tell of the writes of other programs."""


@dataclass
class Memory:
    """The last state of one notebook, so that it is not read again. Threads may share it."""

    last: tuple[Stamp, View | None] = (), None
    sound: Stamp = ()
    """The last state that is known not to be damaged."""

    def view_at(self, stamp: Stamp) -> View | None:
        known, view = self.last
        return view if known == stamp else None


class _DryRun(Exception):
    """Raised to roll a transaction back."""


class Session:
    """A connection to a notebook, for one thread."""

    def __init__(self, path: Path, memory: Memory) -> None:
        self.path, self._memory = path, memory
        self._db = database.connect(path)
        self._writing = False
        self._ledger: Ledger | None = None
        self._view: View | None = None
        try:
            if path.stat().st_size <= CHECK_ON_OPENING_BYTES:
                with faults.explained(path):
                    self._check(self._stamp())
        except BaseException:
            self._db.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    @contextmanager
    def transaction(self, dry_run: bool = False) -> Iterator[None]:
        """Takes the write lock. Others read the old state until the end. It may be nested."""
        lock = self._savepoint if self._writing else self._write_lock
        with faults.explained(self.path), suppress(_DryRun), lock():
            yield
            self._require_transaction()
            if dry_run:
                raise _DryRun

    @contextmanager
    def snapshot(self) -> Iterator[Database]:
        """Whatever is read inside is of one moment. Writers wait for its end, so keep it short."""
        with faults.explained(self.path), self._db.atomic():
            yield self._db

    @contextmanager
    def ledger(self, writes: bool = True) -> Iterator[Ledger]:
        """The statements, inside a transaction or, if they are only read, a snapshot."""
        with self.transaction() if writes else self.snapshot():
            ledger = self._ledger or Ledger(self._db)
            self._ledger = ledger if self._writing else None
            yield ledger

    def view(self) -> View:
        """What is in force now. Only the melts that have changed are read again."""
        with self.snapshot() as db, faults.decoding(self.path):
            if not self._writing:
                view = self._memory.view_at(stamp := self._stamp()) or View().updated(db)
                self._memory.last = stamp, view
                return view
            touched = self._ledger.touched if self._ledger else set()
            if self._view is None:
                self._view = View().updated(db)
            elif touched:
                self._view = self._view.updated(db, touched)
            touched.clear()
            return self._view

    def change(self) -> int | None:
        """The number of the change that this transaction has made, if any."""
        return self._ledger.made if self._ledger else None

    def token(self) -> str:
        """A text that is drawn anew whenever anything is written to the notebook."""
        with faults.explained(self.path):
            return self._db.execute("select token from stamp").fetchone()[0]

    def _stamp(self, token: str = "") -> Stamp:
        token = token or self.token()
        with suppress(OSError):  # The connection may still work, and will say so if it does not.
            file = self.path.stat()
            return token, file.st_ino, file.st_size, file.st_mtime_ns
        return (token,)

    def _check(self, stamp: Stamp) -> None:
        if stamp != self._memory.sound:
            faults.check(self._db, self.path)
            self._memory.sound = stamp

    @contextmanager
    def _write_lock(self) -> Iterator[None]:
        try:
            with database.write_lock(self._db, self.path):
                self._check(stamp := self._stamp())
                self._view, self._writing = self._memory.view_at(stamp), True
                token, changes = str(stamp[0]), self._db.conn.total_changes
                yield
                if self._db.conn.total_changes != changes:
                    self._db.execute("update stamp set token = ?", [token := uuid4().hex])
                view = self.view()
            stamp = self._stamp(token)
            self._memory.last, self._memory.sound = (stamp, view), stamp
        finally:
            self._writing, self._ledger, self._view = False, None, None

    @contextmanager
    def _savepoint(self) -> Iterator[None]:
        self._require_transaction()
        try:
            with self._db.atomic():
                yield
                self._require_transaction()
        except BaseException:
            self._ledger = self._view = None
            raise

    def _require_transaction(self) -> None:
        # On a full disk SQLite drops the whole transaction. What follows must not stand alone.
        if not self._db.conn.in_transaction:
            raise Refusal(f"Writing to {self.path} failed, and nothing was stored. Check the disk.")
