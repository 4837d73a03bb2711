"""Whatever goes wrong, a notebook holds all of a change or nothing of it."""

import itertools
import os
import signal
import sqlite3
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest

from lab_data.archive import export
from lab_data.errors import Refusal
from lab_data.notebook import Notebook
from lab_data.records import File, Run, Value
from lab_data.store import database, schema

HEADER = "melt,C,Si,Mn,T_iso,t90"
FORMATS = Path(__file__).with_name("formats")
NOBODY = 65534

posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def in_child(work):
    """The text of what ``work`` returns or raises in a forked process; empty if that is killed."""
    receiver, sender = os.pipe()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if not child:
        try:
            os.write(sender, str(work()).encode())
        except Exception as error:
            os.write(sender, repr(error).encode())
        finally:
            os._exit(0)
    os.close(sender)
    os.waitpid(child, 0)
    with os.fdopen(receiver) as stream:
        return stream.read()


def kill_at_statement(number):
    """From now on, this process is killed as its notebooks start their n-th write."""
    count, connect = itertools.count(), sqlite3.connect

    def trace(statement):
        reads = ("select", "--", "pragma table", "pragma ignore", "pragma quick")
        is_read = statement.lstrip().lower().startswith(reads)
        if not is_read and next(count) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    def traced(*args, **kwargs):
        connection = connect(*args, **kwargs)
        connection.set_trace_callback(trace)
        return connection

    sqlite3.connect = traced


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return [*connection.iterdump(), connection.execute("pragma user_version").fetchone()]


def survives_every_kill(path, work):
    """Kill ``work`` at each statement in turn, until it gets through. Returns the kills."""
    before = dump(path)
    kills = 0
    while not (outcome := in_child(lambda n=kills: (kill_at_statement(n), work()))):
        assert dump(path) == before
        kills += 1
    assert outcome == "(None, None)"
    return kills


@pytest.fixture
def next_format(monkeypatch):
    def add_operator(db):
        db.table("melts").add_column("operator", str)
        db.execute("update melts set operator = 'unknown'")

    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, add_operator])


@posix
def test_a_kill_during_a_write_stores_nothing(proposed, sheet):
    week = sheet("melt,specimen,C,t90", "M07,M07-1,0.42,240")

    def ingest():
        with Notebook.open(proposed.path) as notebook, notebook.transaction():
            notebook.add(week)
            notebook.add_calibration("abc", "ingest", {})

    assert survives_every_kill(proposed.path, ingest) > 20
    assert (len(proposed.contents().measurements), len(proposed.calibrations())) == (1, 1)


@posix
def test_a_migration_follows_a_backup_and_survives_a_kill(proposed, next_format):
    before, contents = dump(proposed.path), proposed.contents()
    assert survives_every_kill(proposed.path, lambda: Notebook.open(proposed.path).__exit__()) > 5
    assert dump(proposed.path)[-1] == (schema.latest_format(),)
    assert proposed.contents() == contents
    backups = list(proposed.path.parent.glob("lab.sqlite.format-*.bak"))
    assert backups
    assert all(dump(backup) == before for backup in backups)


@posix
@pytest.mark.parametrize("killed", [True, False])
def test_a_disk_that_fills_up_in_the_middle_of_the_commit(killed, proposed, layout):
    import resource

    before, size = proposed.contents(), proposed.path.stat().st_size

    def ingest():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if killed else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (size + 50_000, size + 50_000))
        with Notebook.open(proposed.path) as notebook:
            run = File("M07.asc", b"x" * 500_000)
            notebook.add_run(Run(run, {"T_iso": 350}, {"t90": Value(240)}), layout)

    outcome = in_child(ingest)
    if killed:
        assert proposed.path.stat().st_size > size, "the file was left half written"
    else:
        assert "Nothing was stored" in outcome
    with Notebook.open(proposed.path) as notebook:
        assert notebook.contents() == before


def test_a_full_disk_spoils_the_whole_transaction(notebook, layout, sheet):
    with notebook.snapshot() as connection:
        connection.execute("pragma max_page_count = 30")
    with pytest.raises(Refusal, match="nothing was stored"), notebook.transaction():
        notebook.add(sheet(HEADER, "M07,0.4,1,1,350,240"))
        with pytest.raises(Refusal, match="disk is full"):
            notebook.add_run(Run(File("M07.asc", b"x" * 500_000), {}, {}), layout)
        notebook.add_calibration("abc", "ingest", {})
    assert not notebook.contents().melts
    assert not notebook.calibrations()


@posix
@pytest.mark.parametrize("file_mode", [0o444, 0o666])
def test_a_read_only_folder_can_be_read_but_not_written(file_mode, proposed):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "lab.sqlite"
        path.write_bytes(proposed.path.read_bytes())
        path.chmod(file_mode)
        path.parent.chmod(0o555)

        def cancel():
            if os.getuid() == 0:
                os.setuid(NOBODY)  # Permissions do not bind root.
            with Notebook.open(path) as notebook:
                assert notebook.contents() == proposed.contents()
                notebook.cancel()

        assert "read-only. Nothing was stored" in in_child(cancel)


def test_twenty_writers_wait_their_turn(notebook, sheet):
    def ingest(number):
        with Notebook.open(notebook.path) as own, own.transaction():
            own.add(sheet(HEADER, f"M{number},0.4,1,1,350,240", "M,0.4,1,1,350,240"), as_new=True)
            own.add_calibration("abc", "ingest", {})

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(ingest, range(20)))
    assert [record.measurements for record in notebook.calibrations()] == list(range(2, 22))


def test_during_a_write_readers_go_on_and_an_impatient_writer_is_told(
    proposed, layout, monkeypatch
):
    monkeypatch.setattr(database, "WAIT_FOR_WRITER_S", 0)
    monkeypatch.setattr(database, "WAIT_FOR_COMMIT_S", 0)
    before = proposed.contents()
    with proposed.transaction():
        larger_than_the_cache = File("M07.asc", b"x" * 5_000_000)
        proposed.add_run(Run(larger_than_the_cache, {}, {"Ms": Value(300)}), layout)
        with Notebook.open(proposed.path) as other:
            assert other.contents() == before
            with pytest.raises(Refusal, match="locked by another program"):
                other.cancel()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not a notebook"),
        (lambda data: b"melt,C\n" * 100, "is damaged"),
        (lambda data: data[: len(data) // 2], "is damaged"),
        (lambda data: data[:-40_960] + b"\xff" * 20_480 + data[-20_480:], "is damaged"),
        (lambda data: data[:68] + bytes(4) + data[72:], "not a notebook"),
        (lambda data: data[:60] + (99).to_bytes(4) + data[64:], "format 99, from a newer version"),
    ],
    ids=["empty", "text", "cut", "page", "foreign", "newer"],
)
def test_a_file_that_is_no_sound_notebook_is_left_alone(damage, message, proposed, tmp_path):
    path, content = tmp_path / "other.sqlite", damage(proposed.path.read_bytes())
    path.write_bytes(content)
    with pytest.raises(Refusal, match=message):
        Notebook.open(path)
    with pytest.raises(Refusal, match="never overwritten"):
        Notebook.create(path)
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("path", "address"),
    [
        (r"\\server\share\lab 1\lab.sqlite", "file:////server/share/lab%201/lab.sqlite"),
        (r"D:\50%?#\lab.sqlite", "file:///D:/50%25%3F%23/lab.sqlite"),
    ],
)
def test_a_windows_path_has_no_host_in_its_address(path, address):
    assert database.address(PureWindowsPath(path)) == address


@posix
def test_sqlite_opens_an_address_like_that_of_a_share(notebook):
    address = database.address(Path(f"/{notebook.path}"))
    assert address.startswith("file:////")
    with closing(sqlite3.connect(f"{address}?mode=rw", uri=True)) as connection:
        assert connection.execute("select count(*) from melts").fetchone() == (0,)


@posix
def test_new_files_follow_the_umask(tmp_path):
    def modes():
        os.umask(0o002)
        with Notebook.create(tmp_path / "lab.sqlite") as notebook:
            export(notebook, tmp_path / "export")
        return sorted({oct(path.stat().st_mode & 0o777) for path in tmp_path.rglob("*")})

    assert in_child(modes) == "['0o664', '0o775']"


def test_opening_makes_no_file(tmp_path):
    with pytest.raises(Refusal, match="no notebook"):
        Notebook.open(tmp_path / "lab.sqlite")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("version", range(1, schema.latest_format() + 1))
def test_every_format_still_opens(version, tmp_path, sheet):
    with closing(sqlite3.connect(tmp_path / "lab.sqlite")) as connection:
        connection.executescript((FORMATS / f"{version}.sql").read_text())
    with Notebook.open(tmp_path / "lab.sqlite") as notebook:
        assert [str(m.value) for m in notebook.contents().measurements] == ["<50", "250", "321"]
        assert (
            len(notebook.add(sheet(HEADER, "M01,,,,350,250", "M01,,,,400,500")).measurements) == 1
        )
        assert [s.status for s in notebook.contents().specimens] == ["done", "done"]


def test_reading_imports_nothing_heavy(proposed):
    program = (
        "import sys, lab_data.archive, lab_data.notebook as n\n"
        "with n.Notebook.open(sys.argv[1]) as b: b.view().revision, b.calibrations()\n"
        "sys.exit(bool({'scipy.optimize', 'matplotlib', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program, proposed.path]).returncode == 0
