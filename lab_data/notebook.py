"""The lab notebook: one SQLite file with all that was proposed, measured and predicted."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from lab_data.records import Batch, CalibrationRecord, Contents, Forecast, Sheet
from lab_data.store import amend, database, editing, faults, files, merge, pending, runs, schema
from lab_data.store.ledger import Ledger, now
from lab_data.store.session import Memory, Session
from lab_data.store.view import View

__all__ = ["Memory", "Notebook", "View", "contents_of"]

_P = ParamSpec("_P")
_T = TypeVar("_T")


def _method(
    function: Callable[Concatenate[Ledger, _P], _T], writes: bool = True
) -> Callable[Concatenate[Session, _P], _T]:
    """Turns a function of a ledger into a method that runs it in one transaction."""

    @wraps(function)
    def method(notebook: Session, /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        with notebook.ledger(writes) as ledger:
            return function(ledger, *args, **kwargs)

    return method


class Notebook(Session):
    """An open notebook, for one thread. Each method that writes stores all or nothing."""

    add = _method(merge.add_sheets)
    add_run = _method(runs.add_run)
    add_batch = _method(pending.add_batch)
    replan = _method(pending.replan)
    cancel = _method(pending.cancel)
    reinstate = _method(pending.reinstate)
    retract = _method(amend.retract)
    unretract = _method(amend.unretract)
    undo = _method(amend.undo)
    edit = _method(editing.edit)
    edit_lab = _method(editing.edit_lab)
    undoable = _method(amend.undoable, writes=False)
    owner = _method(Ledger.names_of, writes=False)
    has_read = _method(files.is_stored, writes=False)
    stored_run = _method(files.stored_run, writes=False)

    @classmethod
    def create(cls, path: Path | str) -> Self:
        with database.created(Path(path), schema.latest_format()):
            pass
        return cls.open(path)

    @classmethod
    def open(cls, path: Path | str, memory: Memory | None = None) -> Self:
        """Opens a notebook. An older format is migrated; a newer or damaged file is refused."""
        return cls(Path(path), memory or Memory())

    def _records(self, query: str, *values: object, as_json: str = "") -> list[dict[str, Any]]:
        """The rows of a query, with the column that ``as_json`` names decoded."""
        with self.snapshot() as db, faults.decoding(self.path):
            rows = list(db.query(query, values))
            return [row | {as_json: json.loads(row[as_json])} for row in rows] if as_json else rows

    def contents(self) -> Contents:
        return self.view().contents

    def history(self, melt: str | None = None) -> list[dict[str, Any]]:
        """Every value ever stored, oldest first, with its source and what became of it."""
        query = "select * from history where kind not in ('run', 'mark') and coalesce(melt = ?, 1)"
        return self._records(query, melt)

    def steps(self, melt: str | None = None) -> list[dict[str, Any]]:
        """Each time that a value was stated, withdrawn or restored, oldest first."""
        return self._records("select * from journal where coalesce(melt = ?, 1)", melt)

    def runs(self) -> list[dict[str, Any]]:
        """The dilatometer files. Each ``key`` names one, also where several share a name."""
        return self._records("select * from runs")

    def batches(self) -> list[Batch]:
        rows = self._records("select * from batches order by number", as_json="options")
        return [Batch(**row) for row in rows]

    def calibrations(self, since: int = 0) -> list[CalibrationRecord]:
        query = "select * from calibrations where number >= ? order by number"
        return [CalibrationRecord(**row) for row in self._records(query, since, as_json="shares")]

    def last_calibration(self) -> CalibrationRecord | None:
        (last,) = self._records("select max(number) as number from calibrations")
        return self.calibrations(last["number"])[0] if last["number"] else None

    def headings(self) -> dict[str, str]:
        """The lab's own headings, each with the heading of ours that it stands for."""
        rows = self._records("select * from headings order by rowid")
        return {row["theirs"]: row["ours"] for row in rows}

    def remember_headings(self, headings: Mapping[str, str]) -> None:
        """Stores a lab's own headings. One that stands for an empty text is forgotten."""
        with self.transaction():
            table = self._db.table("headings")
            table.insert_all(({"theirs": a, "ours": b} for a, b in headings.items()), replace=True)
            table.delete_where("ours = ''")

    def upgrades(self) -> list[int]:
        """The formats that a migration has reached, and that the settings have yet to follow."""
        return [row["format"] for row in self._records("select * from upgrades order by 1")]

    def finish_upgrades(self) -> None:
        with self.transaction():
            self._db.table("upgrades").delete_where()

    def add_forecasts(self, forecasts: Sequence[Forecast]) -> None:
        """Stores forecasts, each in place of any that its measurement had."""
        with self.ledger() as ledger:
            for key, *numbers, bound in forecasts:
                scored = (bound.relation, bound.number) if bound else (None, None)
                query = "replace into forecasts values (?, ?, ?, ?, ?, ?, ?, ?, ?)"
                ledger.execute(query, (key, *numbers, *scored))
                ledger.touched.update(ledger.column("select melt from statements where id=?", key))

    def add_calibration(
        self, fingerprint: str, reason: str, shares: Mapping[str, Any], of: Contents | None = None
    ) -> int:
        """Records a calibration, by default of the present contents, and returns its number."""
        with self.ledger() as ledger:
            contents = of or self.contents()
            return ledger.insert(
                "calibrations",
                created=now(),
                fingerprint=fingerprint,
                reason=reason,
                shares=json.dumps(shares, default=float),
                melts=sum(melt.status == "cast" for melt in contents.melts.values()),
                measurements=len(contents.measurements),
            )


def contents_of(sheet: Sheet) -> Contents:
    """What a new notebook would hold after this sheet, with no file and no time of recording."""
    with schema.in_memory() as db:
        merge.add_sheets(Ledger(db), sheet, as_new=True)
        contents = View().updated(db).contents
    measurements = tuple(m._replace(recorded="") for m in contents.measurements)
    return replace(contents, measurements=measurements)
