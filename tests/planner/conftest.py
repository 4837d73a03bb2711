import pytest


@pytest.fixture
def declare():
    """Adds lines to campaign.toml: ``declare(campaign, limits="Ys = { min = 9 }")``."""

    def add(campaign, **sections):
        path = campaign.folder / "campaign.toml"
        text = path.read_text("utf-8")
        for name, lines in sections.items():
            text = text.replace(f"\n[{name}]\n", f"\n[{name}]\n{lines}\n")
        path.write_text(text, "utf-8")

    return add


@pytest.fixture
def rough_shares(monkeypatch, few_points):
    """For tests that read no share: calibrations skip the search for a small region."""
    monkeypatch.setattr("planner.workflow.workspace.SHARE_POINTS", 512)
    monkeypatch.setattr("planner.region.shares.regions", lambda *_: [])
