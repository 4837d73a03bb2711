"""What is in force in a notebook, as records. After a change, only its melts are read again."""

import hashlib
import json
import marshal
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from operator import attrgetter
from typing import Any

from sqlite_utils import Database

from lab_data.records import Contents, Forecast, Measurement, Melt, Specimen, Value
from lab_data.store.statements import Statement

_RESULTS = """
    select s.id, s.melt, p.name, s.name, s.number, relation, uncertainty, coalesce(f.name, ''),
        c.recorded, lab, r.name, ingest, word
    from in_force s join changes c on c.number = s.change left join files f on f.id = s.file
        left join specimens p on p.id = s.specimen left join specimens r on r.id = s.read_on
    where kind = 'result' and {} order by s.melt, s.specimen, s.id
"""
_FORECASTS = """
    select measurement, calibration, centre, low, high, distance, chance, f.relation, f.number
    from forecasts f join statements s on s.id = measurement where {}
"""
# Of a slot's standing inputs, the one from the best origin comes last and is in force.
_INPUTS = """
    select melt, specimen, kind, name, coalesce(number, word), origin, state from stated
    where kind in ('element', 'process') and {} order by origin, id
"""
_SPECIMENS = """
    select id, melt, name, status, batch, advice, remarks from specimen_status where {} order by id
"""
_MELTS = "select name, status, remarks from melt_status where {} order by id"
_LEARNED_FROM = attrgetter(
    "id", "specimen", "read_on", "quantity", "lab",
    "value.number", "value.relation", "value.uncertainty",
)  # fmt: skip


@dataclass(frozen=True)
class _MeltFacts:
    """All that is known of one melt."""

    melt: Melt
    specimens: dict[int, Specimen] = field(default_factory=dict)
    measurements: list[Measurement] = field(default_factory=list)
    forecasts: list[Forecast] = field(default_factory=list)

    @property
    def results(self) -> object:
        return self.measurements, self.forecasts

    @cached_property
    def digest(self) -> bytes:
        """A hash of what the models learn from this melt."""
        if self.melt.status not in ("cast", "failed"):
            return b""
        facts: Any = (
            (self.melt.name, self.melt.status, self.melt.composition, *self.melt.process.items()),
            [(s.name, s.process) for s in self.specimens.values() if s.status == "done"],
            list(map(_LEARNED_FROM, self.measurements)),
        )
        # Version 2 is the last whose bytes depend on the values alone.
        return hashlib.sha256(marshal.dumps(facts, 2)).digest()


@dataclass(frozen=True)
class View:
    """One state of a notebook. It never changes, so threads may share it."""

    contents: Contents = field(default_factory=Contents)
    specimens: Mapping[int, Specimen] = field(default_factory=dict)
    """By their ids."""
    _facts: Mapping[str, _MeltFacts] = field(default_factory=dict)

    @cached_property
    def revision(self) -> str:
        """A digest of all that the models learn from. Pending work is no part of it."""
        digests = b"".join(part.digest for part in self._facts.values())
        return hashlib.sha256(digests).hexdigest()[:20] if digests else "empty"

    def updated(self, db: Database, names: Collection[str] | None = None) -> "View":
        """With these melts, or all, as the notebook has them now."""
        old, new = self._facts, _read(db, names)
        facts = {**old, **new}
        changed = sorted(item for part in new.values() for item in part.specimens.items())
        specimens = {**self.specimens, **dict(changed)}
        melts = {**self.contents.melts, **{name: part.melt for name, part in new.items()}}
        contents = replace(self.contents, melts=melts, specimens=tuple(specimens.values()))
        if any(name not in old or old[name].results != new[name].results for name in new):
            # Both sort by the measurement's id.
            results = sorted(m for part in facts.values() for m in part.measurements)
            frozen = sorted(f for part in facts.values() for f in part.forecasts)
            contents = replace(contents, measurements=tuple(results), forecasts=tuple(frozen))
        return View(contents, specimens, facts)


def measurements(db: Database, statements: Iterable[Statement]) -> tuple[Measurement, ...]:
    """The results in force among these statements."""
    keys = [each.id for each in statements if each.kind == "result"]
    query = _RESULTS.format("s.id in (select value from json_each(?))")
    return tuple(sorted(_measurements(db.execute(query, [json.dumps(keys)]))))


def _measurements(rows: Iterable[Any]) -> Iterator[Measurement]:
    value = cache(Value)  # Most values recur, and making one costs more than reading its row.
    for row in rows:
        yield Measurement._make((*row[:4], value(*row[4:7]), *row[7:]))


def _read(db: Database, names: Collection[str] | None) -> dict[str, _MeltFacts]:
    def select(query: str, melt: str) -> Iterable[Any]:
        if names is None:
            return db.execute(query.format("true"))
        chosen = f"{melt} in (select value from json_each(?))"
        return db.execute(query.format(chosen), [json.dumps(list(names))])

    # An input keeps the place at which it first came, whatever has replaced it since.
    inputs: dict[tuple[str, int | None, str], dict[str, Any]] = defaultdict(dict)
    plans: dict[tuple[str, int | None, str], dict[str, Any]] = defaultdict(dict)
    for melt, key, kind, name, value, origin, state in select(_INPUTS, "melt"):
        if state != "standing":
            inputs[melt, key, kind].setdefault(name)
            continue
        inputs[melt, key, kind][name] = value
        if origin == "proposed":
            plans[melt, key, kind][name] = value

    def in_force(*owner: Any) -> dict[str, Any]:
        return {name: each for name, each in inputs.get(owner, {}).items() if each is not None}

    found = {}
    for name, status, remarks in select(_MELTS, "name"):
        composition, aim = in_force(name, None, "element"), plans.get((name, None, "element"), {})
        is_analysed = any(not math.isclose(composition[symbol], aim[symbol]) for symbol in aim)
        process = in_force(name, None, "process")
        melt = Melt(name, composition, status, aim if is_analysed else {}, _json(remarks), process)
        found[name] = _MeltFacts(melt)
    for key, melt, name, status, batch, advice, remarks in select(_SPECIMENS, "melt"):
        owner = melt, key, "process"
        process = plans[owner] if status in ("pending", "cancelled") else in_force(*owner)
        process.update(found[melt].melt.process)
        if status == "void":  # It is listed as cancelled, so that its name is not given again.
            status, advice = "cancelled", "{}"
        specimen = Specimen(name, melt, process, status, batch, _json(advice), _json(remarks))
        found[melt].specimens[key] = specimen
    forecasts = {row[0]: _forecast(*row) for row in select(_FORECASTS, "s.melt")}
    for m in _measurements(select(_RESULTS, "s.melt")):
        found[m.melt].measurements.append(m)
        if m.id in forecasts:
            found[m.melt].forecasts.append(forecasts[m.id])
    return found


def _forecast(key: int, calibration: int, *row: Any) -> Forecast:
    centre, low, high, distance, chance, relation, number = row
    if None in (centre, low, high):  # SQLite stores NaN as null.
        centre, low, high = (math.nan if end is None else end for end in row[:3])
    bound = Value(number, relation) if relation else None
    return Forecast(key, calibration, centre, low, high, distance, chance, bound)


def _json(text: str) -> dict[str, str]:
    return {} if text == "{}" else json.loads(text)
