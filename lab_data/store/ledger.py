"""Reads and appends a notebook's statements, within one transaction."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cached_property
from itertools import count
from typing import Any

from sqlite_utils import Database

from lab_data.errors import Refusal
from lab_data.records import THIS_LAB, Value
from lab_data.store.statements import Mark, Origin, Owner, Slot, State, Statement

_SPECIMENS = """
    select id, name, remarks, named, batch, advice from specimens where melt = ? order by id
"""
_STATEMENTS = """
    select specimen, read_on, number, relation, uncertainty, kind, name, origin, word, file, line,
        lab, may_repeat, original, ingest, change, id, state
    from stated where melt = ? order by id
"""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Ledger:
    """The notebook's melts. Each is read whole when it is first asked for."""

    def __init__(self, db: Database) -> None:
        self.db, self.execute = db, db.execute
        self.names = {name.casefold(): name for name in self.column("select name from melts")}
        """The name of every melt, by its spelling in lower case."""
        self.touched: set[str] = set()
        """The names of the melts that have changed since this was last emptied."""
        self.made: int | None = None
        """The number of the change that is being made, once anything has been written."""
        self._purpose: dict[str, object] = {}
        self._melts: dict[str, Owner] = {}

    def begin(self, action: str, reason: str = "", undoes: int | None = None) -> None:
        """Says what the next writes are for. Those for one purpose make one change."""
        if (purpose := {"action": action, "reason": reason, "undoes": undoes}) != self._purpose:
            self._purpose, self.made = dict(purpose), None

    def _change(self, owner: Owner) -> int:
        self.touched.add(owner.melt.name)
        self.made = self.made or self.insert("changes", recorded=now(), **self._purpose)
        return self.made

    @cached_property
    def ingest(self) -> int:
        """The number that this transaction's new results get."""
        return self.column("select coalesce(max(ingest), 0) + 1 from statements")[0]

    @cached_property
    def labs(self) -> dict[str, str]:
        """The notebook's spelling of each lab, by its name in lower case. Our own has none."""
        names = self.column("select distinct lab from statements where lab != ''")
        return {name.casefold(): name for name in names} | {THIS_LAB: "", "": ""}

    def lab(self, name: str) -> str:
        """A lab's name as the notebook spells it. The first spelling of a new one counts."""
        return self.labs.setdefault(name.casefold(), name)

    def column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self.execute(query, values)]

    def insert(self, table: str, **row: object) -> int:
        """Adds a row and returns its id. sqlite-utils would read the schema again for each row."""
        query = f"insert into {table} ({', '.join(row)}) values ({', '.join('?' * len(row))})"
        return self.execute(query, list(row.values())).lastrowid or 0

    def melt(self, name: str) -> Owner | None:
        """The melt of this name, in any letter case."""
        return self[known] if (known := self.names.get(name.casefold())) else None

    def __getitem__(self, name: str) -> Owner:
        """The melt whose name the notebook spells exactly so."""
        if name not in self._melts:
            query = "select id, name, remarks from melts where name = ?"
            melt = self._melts[name] = Owner(*self.execute(query, [name]).fetchone())
            owners: dict[int | None, Owner] = {}
            for row in self.db.query(_SPECIMENS, [name]):
                specimen = Owner(**row, cut_from=melt)
                owners[specimen.id] = melt.specimens[specimen.name.casefold()] = specimen
            for key, read_on, number, relation, spread, *row in self.execute(_STATEMENTS, [name]):
                value = row[3] if number is None else Value(number, relation, spread)
                _keep(Statement(owners.get(key, melt), owners.get(read_on), value, *row))
        return self._melts[name]

    def find(self, name: str) -> Owner | None:
        """The melt or specimen that a user names. Letter case matters only to tell the two apart.

        ``MELT/NAME`` is the specimen of that melt, and ``MELT/`` is never anything but the melt.
        """
        specimens = [
            self[melt].specimens[own.casefold()]
            for melt, own in self.execute("select melt, name from specimens").fetchall()
            if name.casefold() in (own.casefold(), f"{melt}/{own}".casefold())
        ]
        melt = self.melt(name) or self.melt(name.removesuffix("/"))
        if melt and (melt.name == name or all(each.name != name for each in specimens)):
            return melt
        # What a renaming has left behind must not hide the specimen itself.
        states = ("standing", "retracted")
        live = [o for o in specimens if any(s.state in states for s in o.everything())] or specimens
        if len(live) > 1:
            choices = ", ".join(f"{each.melt}/{each.name}" for each in live)
            raise Refusal(f"Several melts have a specimen {name}. Write one of {choices}.")
        return next(iter(live), None)

    def require(self, name: str) -> Owner:
        if (found := self.find(name)) is None:
            raise Refusal(f"The notebook has no melt or specimen {name}. See `planner status`.")
        return found

    def names_of(self, name: str) -> tuple[str, str | None]:
        """The melt that a user's name stands for, and the specimen if it stands for one."""
        found = self.require(name)
        return found.melt.name, found.name if found.cut_from else None

    def where(self, condition: str, *values: object) -> list[Statement]:
        """The statements that meet a condition in SQL, oldest first."""
        found = dict(self.execute(f"select id, melt from statements where {condition}", values))
        statements = (s for melt in set(found.values()) for s in self[melt].everything())
        return sorted((each for each in statements if each.id in found), key=lambda each: each.id)

    def families(self, keys: Iterable[int]) -> list[Statement]:
        """The statements with these ids, and their edits."""
        listed = "in (select value from json_each(?1))"
        return self.where(f"id {listed} or original {listed}", json.dumps(list(keys)))

    def status(self, owner: Owner) -> str:
        """Pending or cancelled; for a melt also cast or failed, and for a specimen done or void."""
        return self.column(f"select status from {_level(owner)}_status where id = ?", owner.id)[0]

    def add_melt(self, name: str) -> Owner:
        self.names[name.casefold()] = name
        self._melts[name] = Owner(self.insert("melts", name=name), name)
        self.touched.add(name)
        return self._melts[name]

    def add_specimen(self, melt: Owner, name: str | None, batch: int | None = None) -> Owner:
        """Adds a specimen. Without a name it gets one, such as M07#2, that no lab would choose."""
        made_up = (f"{melt}#{number}" for number in count(len(melt.specimens) + 1))
        chosen = name or next(each for each in made_up if not melt.specimen(each))
        row = {"name": chosen, "named": bool(name), "batch": batch, "advice": "{}", "remarks": "{}"}
        key = self.insert("specimens", melt=melt.name, **row)
        melt.specimens[chosen.casefold()] = Owner(key, chosen, "{}", bool(name), batch, "{}", melt)
        self.touched.add(melt.name)
        return melt.specimens[chosen.casefold()]

    def label(self, owner: Owner, **labels: object) -> None:
        """Sets what no model reads: remarks, or a specimen's name or advice."""
        for name, label in labels.items():
            if getattr(owner, name) != label:
                self._change(owner)
                query = f"update {_level(owner)}s set {name} = ? where id = ?"
                self.execute(query, (label, owner.id))
                if name == "name":
                    specimens = owner.melt.specimens
                    specimens[str(label).casefold()] = specimens.pop(owner.name.casefold())
                setattr(owner, name, label)

    def state(
        self, slot: Slot, value: Value | float | str, origin: Origin, **details: Any
    ) -> Statement:
        """Appends a statement. The details are further fields of `Statement`."""
        value = value if isinstance(value, Value | str) else Value(value)
        details = {"ingest": self.ingest, "change": self._change(slot.owner)} | details
        new = Statement(
            slot.owner, details.pop("read_on", None), value, slot.kind, slot.name, origin, **details
        )
        cell: tuple[object, ...] = "=", None, None, value
        if isinstance(value, Value):
            spread = value.uncertainty and float(value.uncertainty)
            cell = value.relation, float(value.number), spread, new.word
        specimen, read_on = (o.id if o and o.cut_from else None for o in (new.owner, new.read_on))
        row = (
            *(None, new.owner.melt.name, specimen, new.kind, new.name, *cell, origin, new.file),
            *(new.line, new.lab, read_on, new.may_repeat, new.original, new.ingest, new.change),
        )
        query = f"insert into statements values ({', '.join('?' * len(row))})"
        new.id = self.execute(query, row).lastrowid or 0
        return _keep(new)

    def step(self, statement: Statement, state: State, reason: str = "") -> None:
        """Withdraws a statement, or restores it."""
        change = self._change(statement.owner)
        self.insert("steps", statement=statement.id, change=change, state=state, reason=reason)
        statement.state = state

    def mark(self, owner: Owner, name: Mark) -> None:
        if not owner.marks(name):
            self.state(Slot(owner, "mark", name), "", "typed")

    def unmark(self, owner: Owner, name: Mark) -> None:
        for each in owner.marks(name):
            self.step(each, "corrected")


def _level(owner: Owner) -> str:
    return "specimen" if owner.cut_from else "melt"


def _keep(statement: Statement) -> Statement:
    statement.owner.statements[statement.kind].append(statement)
    if statement.read_on:
        statement.read_on.readings.append(statement)
    return statement
