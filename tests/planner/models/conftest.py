from pathlib import Path

import pytest


@pytest.fixture
def cases():
    """The folder of made-up sheets."""
    return Path(__file__).with_name("cases")


@pytest.fixture
def declare():
    """Adds a line under a section of a campaign's settings."""

    def add(campaign, section, line):
        path = campaign.workspace.folder / "campaign.toml"
        text, heading = path.read_text("utf-8"), f"\n[{section}]"
        start = text.find(heading)
        if start < 0:
            text, start = text + heading + "\n", len(text)
        end = text.index("\n", start + 1) + 1
        path.write_text(f"{text[:end]}{line}\n{text[end:]}", "utf-8")

    return add


@pytest.fixture(autouse=True)
def no_rare_shares(monkeypatch):
    """No test here reads a share of the space, and seeking a tiny one is half of an ingest."""
    monkeypatch.setattr("planner.region.shares._ENOUGH", 0)
