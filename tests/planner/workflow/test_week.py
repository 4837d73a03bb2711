import pytest

from lab_data.records import Batch
from planner.workflow.weeks import is_batch_due, week_of

pytestmark = pytest.mark.usefixtures("rough_shares")


def test_the_weekly_command_is_safe_to_run_twice(campaign, planner_cli, results_sheet, monkeypatch):
    monkeypatch.setattr("planner.report.views.Plot.image", lambda plot, *_: plot.name.encode())
    settings = campaign.folder / "campaign.toml"
    settings.write_text(settings.read_text().replace("quiet_seconds = 10", "quiet_seconds = 0.1"))
    (inbox := campaign.folder / "inbox").mkdir()
    (inbox / "good.csv").write_bytes(results_sheet("A1,0.4,1.5,1,1,0,0.5,0,,310,,,").content)
    (inbox / "bad.txt").write_text("Remember the crucibles.\n")

    line = f"-C {campaign.folder} week --melts 1 --specimens 2 --format csv"
    first, status = planner_cli(line), campaign.status()
    assert (status["measurements"], status["pending"]) == (1, 2)
    second = planner_cli(line)
    assert campaign.status() == status
    assert second.rows == first.rows
    assert "bad.txt: waiting" in second.stderr
    report = (campaign.folder / "reports" / f"{week_of()}.html").read_text()
    assert "bad.txt" in report
    assert first.rows[0]["specimen"] in report


@pytest.mark.parametrize(
    ("proposed", "now", "due"),
    [
        ("2026-12-28T08:00", "2027-01-03T23:00", False),
        ("2027-01-03T23:00", "2027-01-04T06:00", True),
        ("2026-01-06T08:00", "2027-01-12T08:00", True),
    ],
)
def test_a_batch_is_due_in_each_calendar_week(proposed, now, due):
    assert is_batch_due([Batch(1, proposed, "map", 0)], now) is due
