import time
from pathlib import Path

import pytest

from planner import Refusal
from planner.workflow.inbox import RECORD_NAME, DropFolder
from scripts.simulated_runs import Instrument, Steel, Treatment, as_dil805, simulate

pytestmark = pytest.mark.usefixtures("rough_shares")

HEADER = "melt,C,Si,Mn,Cr,Al,Mo,V,Ms\n"
MELT = HEADER + "A1,0.4,1.5,1,1,0,0.5,0,310\n"


def run(seconds=1500, hold=350):
    return as_dil805(simulate(Steel(Ms=300), Treatment(holds=((hold, seconds),)), Instrument()))


def set_service(campaign, old, new):
    settings = campaign.folder / "campaign.toml"
    settings.write_text(settings.read_text().replace(old, new))


@pytest.fixture
def folder(campaign):
    set_service(campaign, "quiet_seconds = 10", "quiet_seconds = 0")
    (campaign.folder / "inbox").mkdir()
    return DropFolder(campaign.workspace)


def states(folder):
    return {file.name: file.state for file in folder.files()}


def stored(campaign):
    return sorted((result["melt"], result["quantity"]) for result in campaign.results())


def test_a_file_is_read_only_once_it_has_stopped_growing(campaign, folder, monkeypatch):
    set_service(campaign, "quiet_seconds = 0", "quiet_seconds = 600")
    clock, skipped = time.monotonic, []
    monkeypatch.setattr(time, "monotonic", lambda: clock() + sum(skipped))
    (folder.path / "copy.csv.part").write_text(MELT)
    for text in (MELT[:-2], MELT, None):
        if text:
            (folder.path / "sheet.csv").write_text(text)
        assert folder.collect() == []
        assert states(folder) == {"sheet.csv": "arriving"}
        skipped.append(400)
    assert [file.state for file in folder.collect()] == ["stored"]
    assert [result["measured"] for result in campaign.results()] == [310]
    assert folder.collect() == []


def test_bad_files_wait_with_their_reasons_and_hold_up_nothing(campaign, folder):
    files = {
        "A1 350.asc": run(),
        "empty.asc": b"",
        "kelvin.csv": (HEADER + "B1,0.4,1.5,1,1,0,0.5,0,9000\n").encode(),
        "photo.jpg": bytes(range(256)),
        "sheet.csv": MELT.encode(),
    }
    for name, content in files.items():
        (folder.path / name).write_bytes(content)
    folder.collect()
    waiting = {file.name: file.notes[0] for file in folder.files() if file.state == "waiting"}
    assert waiting.keys() == {"empty.asc", "kelvin.csv", "photo.jpg"}
    assert "row 2" in waiting["kelvin.csv"]
    assert ("A1", "t90") in stored(campaign)
    assert {path.name: path.read_bytes() for path in folder.path.iterdir()} == files

    folder.set_aside("photo.jpg")
    (folder.path / "empty.asc").unlink()
    (folder.path / "kelvin.csv").write_bytes(files["kelvin.csv"].replace(b"9000", b"305"))
    folder.collect()
    assert states(DropFolder(campaign.workspace)) == {
        "A1 350.asc": "stored",
        "kelvin.csv": "stored",
        "photo.jpg": "set aside",
        "sheet.csv": "stored",
    }


def test_a_run_waits_for_its_melt(campaign, folder, results_sheet):
    (folder.path / "A1.asc").write_bytes(run())
    (folder.path / "nameless.asc").write_bytes(run(1600, hold=400))
    assert {file.state for file in folder.collect()} == {"waiting"}
    campaign.ingest(results_sheet("A1,0.4,1.5,1,1,0,0.5,0,,310,,,"))
    folder.collect()
    assert states(folder) == {"A1.asc": "stored", "nameless.asc": "waiting"}
    assert "no melt Z9" in folder.retry("nameless.asc", melt="Z9").notes[0]
    assert folder.retry("nameless.asc", melt="A1").state == "stored"
    assert stored(campaign).count(("A1", "t90")) == 2
    with pytest.raises(Refusal, match="No file"):
        folder.retry("../campaign.toml")


def test_nothing_counts_twice(campaign, folder):
    lines = run().splitlines(keepends=True)
    (folder.path / "sheet.csv").write_text(MELT)
    (folder.path / "run.asc").write_bytes(b"".join(lines[: len(lines) * 3 // 4]))
    folder.collect()
    folder.retry("run.asc", melt="A1")
    once = stored(campaign)
    (campaign.folder / RECORD_NAME).write_text("[{")
    assert {file.state for file in folder.collect()} == {"stored"}
    assert stored(campaign) == once
    (folder.path / "run.asc").write_bytes(b"".join(lines))
    (longer,) = folder.collect()
    assert any("replaces the earlier reading" in note for note in longer.notes)
    assert [stored(campaign).count(("A1", name)) for name in ("Ms", "Ms_RA", "t90")] == [1, 1, 1]


@pytest.mark.parametrize("place", ['"share/inbox"', '"../mount point/inbox"'])
def test_a_share_that_is_not_mounted_is_refused_and_left_alone(place, campaign):
    set_service(campaign, '"inbox"', place)
    folder = DropFolder(campaign.workspace)
    folder.path.parent.mkdir()
    with pytest.raises(Refusal, match=r"service\.drop_folder"):
        folder.collect()
    assert not folder.path.exists()


def test_a_drop_folder_that_is_itself_the_mount_point(folder, monkeypatch):
    mounted = {folder.path.resolve()}
    monkeypatch.setattr("os.path.ismount", lambda path: Path(path) in mounted)
    (file := folder.path / "photo.jpg").write_bytes(bytes(range(256)))
    folder.collect()
    file.unlink()
    mounted.clear()
    with pytest.raises(Refusal, match="no longer mounted"):
        folder.collect()


def test_what_was_set_aside_outlasts_an_absence_until_it_is_brought_back(folder, tmp_path):
    (file := folder.path / "photo.jpg").write_bytes(bytes(range(256)))
    folder.collect()
    folder.set_aside("photo.jpg")
    file.rename(tmp_path / "away")
    folder.collect()
    assert states(folder) == {}
    (tmp_path / "away").rename(file)
    folder.collect()
    assert states(folder) == {"photo.jpg": "set aside"}
    folder.bring_back("photo.jpg")
    assert [file.state for file in folder.collect()] == ["waiting"]


def test_the_campaigns_own_files_are_never_read_as_results(campaign, folder):
    set_service(campaign, '"inbox"', '".."')
    (folder.path / "sheet.csv").write_text(MELT)
    (folder.path / "link").hardlink_to(campaign.folder / "lab.sqlite")
    tried = {file.name: file for file in folder.collect()}
    assert states(folder) == {"sheet.csv": "stored", "link": "waiting"}
    assert "campaign's notebook" in tried["link"].notes[0]
    set_service(campaign, '".."', '"."')
    with pytest.raises(Refusal, match="campaign's own folder"):
        folder.collect()


@pytest.mark.parametrize("access", ["replace", "read_bytes"])
def test_the_record_waits_where_windows_denies_it_for_a_moment(access, folder, monkeypatch):
    real, denials = getattr(Path, access), [PermissionError] * 2

    def busy(path, *arguments):
        if RECORD_NAME in path.name and denials:
            raise denials.pop()
        return real(path, *arguments)

    monkeypatch.setattr(Path, access, busy)
    (folder.path / "letter.txt").write_text("Remember the crucibles.\n")
    folder.collect()
    assert (states(folder), denials) == ({"letter.txt": "waiting"}, [])
