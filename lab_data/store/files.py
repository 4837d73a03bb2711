"""The files that a notebook keeps, and which statements each of them has made or repeated."""

from itertools import groupby
from pathlib import PurePath
from typing import NamedTuple

from lab_data.errors import Refusal
from lab_data.records import File
from lab_data.store.ledger import Ledger, now
from lab_data.store.schema import latest_format
from lab_data.store.statements import Statement


class StoredFile(NamedTuple):
    """A row of the table ``files``."""

    id: int
    name: str
    sha256: str
    recorded: str
    format: int
    columns: str | None


def where(ledger: Ledger, condition: str, *values: object) -> list[StoredFile]:
    rows = ledger.execute(f"select * from files where {condition} order by id", values)
    return list(map(StoredFile._make, rows))


def stored(ledger: Ledger, file: File) -> StoredFile | None:
    """The stored file that has the same bytes, under whatever name."""
    return next(iter(where(ledger, "sha256 = ?", file.sha256())), None)


def is_stored(ledger: Ledger, file: File) -> bool:
    return stored(ledger, file) is not None


def store(ledger: Ledger, file: File) -> int:
    """Keeps a file, unless its bytes are there already, and returns its id."""
    if known := stored(ledger, file):
        return known.id
    row = {"name": file.name, "sha256": file.sha256(), "format": latest_format()}
    key = ledger.insert("files", **row, recorded=now())
    return ledger.insert("file_contents", id=key, content=file.content)


def content(ledger: Ledger, row: StoredFile) -> File:
    return File(row.name, *ledger.column("select content from file_contents where id = ?", row.id))


def source(ledger: Ledger, statement: Statement) -> str:
    """The name of the file that a statement is from, for messages."""
    return next((row.name for row in where(ledger, "id = ?", statement.file)), "the notebook")


def mentions(ledger: Ledger, file: int | None) -> set[int]:
    """The ids of the statements that a sheet made or repeated."""
    spans = ledger.execute("select first, last from mentions where file = ?", [file])
    return {key for first, last in spans for key in range(first, last + 1)}


def add_mentions(ledger: Ledger, file: int, keys: set[int]) -> None:
    """Stores consecutive ids as one span, so that a sheet that grows each week costs little."""
    new = enumerate(sorted(keys - mentions(ledger, file)))
    for _, pairs in groupby(new, lambda pair: pair[1] - pair[0]):
        span = [key for _, key in pairs]
        ledger.execute("insert into mentions values (?, ?, ?)", (file, span[0], span[-1]))


def columns_read(ledger: Ledger, file: File) -> set[str]:
    """The columns that a stored sheet has given. None, if it is new or storing it was undone."""
    last = "select state from stated where file = ? order by id desc limit 1"
    if not (row := stored(ledger, file)) or ledger.column(last, row.id) == ["undone"]:
        return set()
    # Earlier formats did not record what a sheet repeated, so all names known by then count.
    query = """
        select s.name from mentions m join statements s on s.id between first and last
        where m.file = ?1
        union select name from statements where ?2 < 3 and (file <= ?1 or origin = 'proposed')"""
    return set(ledger.column(query, row.id, row.format))


def versions(ledger: Ledger, name: str) -> list[StoredFile]:
    """The versions of the file that a user names, the latest last. NAME@ID means a single one.

    A run's earlier export stands for the one that replaced it. Sheets of one name are versions of
    each other if the last repeats all that still stands of the others.
    """
    names = {name, PurePath(name).name}
    found = [row for row in where(ledger, "true") if names & {row.name, f"{row.name}@{row.id}"}]
    found = list(dict.fromkeys(_latest_export(ledger, row) for row in found))
    if len(found) > 1:
        standing = set(ledger.column("select id from standing where kind in ('result', 'run')"))
        lacking = standing - _said(ledger, found[-1])
        if others := [row for row in found[:-1] if _said(ledger, row) & lacking]:
            choices = (f"{row.name}@{row.id} ({row.recorded})" for row in (*others, found[-1]))
            raise Refusal(
                f"Several files were ingested as {name}. Write one of {', '.join(choices)}."
            )
    return found


def said_by(ledger: Ledger, name: str) -> list[Statement]:
    """All that the latest version of a stored file has stated or repeated, with any edits of it."""
    if not (found := versions(ledger, name)):
        raise Refusal(f"The notebook has no file {name} to replace. See `planner changes`.")
    return ledger.families(_said(ledger, found[-1]))


def stored_run(ledger: Ledger, name: str) -> tuple[File, str | None]:
    """A run's file, and the columns that the user named for it."""
    found = versions(ledger, name)
    if not (found and ledger.where("kind = 'run' and file = ?", found[-1].id)):
        raise Refusal(f"The notebook has no dilatometer file {name}. Check the name.")
    return content(ledger, found[-1]), found[-1].columns


def _said(ledger: Ledger, row: StoredFile) -> set[int]:
    own = ledger.column("select id from statements where file = ?", row.id)
    return mentions(ledger, row.id).union(own)


def _latest_export(ledger: Ledger, row: StoredFile) -> StoredFile:
    query = """id in (
        select b.file from statements a, standing b where a.file = ? and a.kind = 'run'
        and b.kind = 'run' and coalesce(a.original, a.id) = coalesce(b.original, b.id))"""
    return next(iter(where(ledger, query, row.id)), row)
