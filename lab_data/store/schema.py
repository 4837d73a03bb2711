"""The notebook's tables. Format N is what the first N migrations make; never edit an old one.

For a new format, append to `MIGRATIONS`, extend `in_memory`, and add a small notebook to
``tests/lab_data/formats/``.
"""

import sqlite3
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite_utils import Database

APPLICATION_ID = int.from_bytes(b"Aloy")

_FORMAT_1 = """
create table batches (
    number integer primary key,
    created text not null,
    goal text not null,
    seed integer not null
);
create table melts (
    id integer primary key,
    name text not null unique,
    status text not null check (status in ('pending', 'cast', 'cancelled', 'failed'))
);
create table specimens (
    id integer primary key,
    melt text not null references melts (name),
    name text not null,
    named integer not null, -- 0 while the name is one that the notebook made up
    status text not null check (status in ('pending', 'done', 'cancelled')),
    batch integer references batches (number),
    advice text not null, -- JSON
    unique (melt, name)
);
create table files (
    id integer primary key,
    name text not null,
    sha256 text not null unique,
    recorded text not null,
    melt text references melts (name), -- of a dilatometer run
    specimen integer references specimens (id)
);
create table file_contents (
    id integer primary key references files (id),
    content blob not null
);
create table entries ( -- every value ever stored; none is deleted
    id integer primary key,
    melt text not null references melts (name),
    specimen integer references specimens (id), -- null for the melt's own values
    kind text not null check (kind in ('element', 'process', 'result')),
    name text not null,
    relation text not null check (relation in ('=', '<', '>')),
    number real not null check (typeof(number) = 'real'),
    uncertainty real,
    origin text not null check (origin in ('proposed', 'read', 'typed')),
    file integer references files (id),
    line integer,
    recorded text not null,
    status text not null check (status in ('in force', 'overruled', 'corrected', 'retracted')),
    changed text,
    reason text
);
create table calibrations (
    number integer primary key,
    created text not null,
    fingerprint text not null,
    reason text not null,
    shares text not null, -- JSON
    melts integer not null,
    measurements integer not null
);
create table forecasts (
    measurement integer primary key references entries (id),
    calibration integer not null,
    centre real,
    low real,
    high real
);
create index entries_by_owner on entries (melt, specimen);
create view history as
    select e.id, e.melt, s.name as specimen, e.kind, e.name, e.relation, e.number, e.uncertainty,
        e.origin, f.name as file, e.line, e.recorded, e.status, e.changed, e.reason
    from entries e left join specimens s on s.id = e.specimen left join files f on f.id = e.file
    order by e.id;
create view results as
    select e.melt, s.name as specimen,
        (select group_concat(p.name || ' ' || p.number, ', ') from entries p
            where p.melt = e.melt and p.specimen = e.specimen and p.kind = 'process'
            and p.status = 'in force') as process,
        e.name as quantity, ltrim(e.relation, '=') as bound, e.number,
        (select group_concat(c.name || ' ' || c.number, ', ') from entries c
            where c.melt = e.melt and c.specimen is null and c.kind = 'element'
            and c.status = 'in force') as composition,
        f.name as file, e.recorded
    from entries e left join specimens s on s.id = e.specimen left join files f on f.id = e.file
    where e.kind = 'result' and e.status = 'in force'
    order by e.id;
"""

_FORMAT_2 = """
alter table melts add column remarks text not null default '{}'; -- JSON
alter table specimens add column remarks text not null default '{}'; -- JSON
alter table file_contents add column signature text; -- of a run's curve
alter table files add column replaced_by integer references files (id); -- a longer export
alter table files add column columns text; -- as they were named for a run without a header
alter table entries add column lab text not null default '';
alter table entries add column read_on integer references specimens (id);
alter table entries add column ingest integer not null default 0;
alter table entries add column word text not null default ''; -- yes, no or none
alter table forecasts add column distance real;
alter table forecasts add column chance real;
alter table forecasts add column relation text; -- with number, the bound that is scored
alter table forecasts add column number real;
alter table batches add column options text not null default '{}'; -- JSON
update entries set ingest = coalesce(file, 0);
update entries set read_on = (select specimen from files where id = entries.file)
    where kind = 'result' and specimen is null;
create table headings (
    theirs text primary key,
    ours text not null
);
create table upgrades ( -- formats that the notebook has reached, and campaign.toml has not yet
    format integer primary key
);
create table stamp ( -- drawn anew with every change
    token text not null
);
insert into stamp values (hex(randomblob(8)));
drop view history;
create view history as
    select e.id, e.melt, s.name as specimen, e.kind, e.name, e.relation,
        coalesce(nullif(e.word, ''), e.number) as number,
        e.uncertainty, e.origin, f.name as file, e.line, e.recorded, e.status, e.changed, e.reason,
        r.name as read_on, nullif(e.lab, '') as lab,
        json_extract(coalesce(s.remarks, r.remarks, m.remarks), '$.date') as date,
        json_extract(coalesce(s.remarks, r.remarks, m.remarks), '$.operator') as operator,
        json_extract(coalesce(s.remarks, r.remarks, m.remarks), '$.notes') as notes
    from entries e join melts m on m.name = e.melt left join files f on f.id = e.file
        left join specimens s on s.id = e.specimen left join specimens r on r.id = e.read_on
    order by e.id;
drop view results;
create view results as
    select h.melt, h.specimen,
        (select group_concat(p.name || ' ' || p.number, ', ') from entries p
            where p.melt = e.melt and p.specimen = e.specimen and p.kind = 'process'
            and p.status = 'in force') as process,
        h.name as quantity, ltrim(h.relation, '=') as bound, h.number,
        (select group_concat(c.name || ' ' || c.number, ', ') from entries c
            where c.melt = e.melt and c.specimen is null and c.kind = 'element'
            and c.status = 'in force') as composition,
        h.file, h.recorded, h.lab, h.date, h.operator, h.notes
    from history h join entries e using (id)
    where h.kind = 'result' and h.status = 'in force'
    order by h.id;
"""


def format_1(db: "Database") -> None:
    db.executescript(_FORMAT_1)


def format_2(db: "Database") -> None:
    db.executescript(_FORMAT_2)


MIGRATIONS = [format_1, format_2]


def latest_format() -> int:
    return len(MIGRATIONS)


def in_memory() -> sqlite3.Connection:
    """An empty notebook of the latest format, in no file."""
    connection = sqlite3.connect(":memory:")
    connection.executescript(_FORMAT_1 + _FORMAT_2)
    return connection


def writer(connection: sqlite3.Connection) -> "Database":
    """sqlite-utils on this connection. It imports pandas, so daily work does without it."""
    from sqlite_utils import Database

    return Database(connection, execute_plugins=False)


def migrate(connection: sqlite3.Connection, version: int) -> None:
    """Bring the tables to a format, inside the caller's transaction."""
    from sqlite_utils import Migrations

    migrations = Migrations("notebook")
    for step in MIGRATIONS[:version]:
        migrations()(step)
    migrations.apply(writer(connection))
    connection.execute(f"pragma application_id = {APPLICATION_ID}")
    connection.execute(f"pragma user_version = {version}")
