"""``format_1`` is an export that version 0.1.0 made. Never regenerate it."""

import shutil
import sqlite3
import tomllib
from pathlib import Path

import pytest

from lab_data import archive
from lab_data.notebook import Notebook
from lab_data.store import database
from planner import Campaign, Refusal

pytestmark = pytest.mark.usefixtures("rough_shares")

EXPORT = Path(__file__).with_name("format_1")
GAINED = {"quenchable", "carbide_free"}


@pytest.fixture
def old(tmp_path, few_points):
    archive.restore(EXPORT, tmp_path / "lab.sqlite")
    shutil.copyfile(EXPORT / "campaign.toml", tmp_path / "campaign.toml")
    return tmp_path


def is_whole(campaign):
    found = [(row["quantity"], row["measured"], row["predicted"]) for row in campaign.results()]
    return found == [("Ms", 310, 296.6), ("Ms_RA", "<50", -130.4), ("t90", 660, None)]


def test_an_old_campaign_gains_the_constraints_once(old, capsys):
    before = (old / "campaign.toml").read_text("utf-8")
    campaign = Campaign(old)
    assert is_whole(campaign)
    assert campaign.status()["pending"] == 2
    assert campaign.config.constraints.keys() >= GAINED
    assert {"pearlite_seen", "carbides_seen"} <= set(campaign.config.quantities)
    assert "has gained quenchable, carbide_free" in capsys.readouterr().err
    after = (old / "campaign.toml").read_text("utf-8")
    lost = set(before.splitlines()) - set(after.splitlines())
    assert [line.split()[0] for line in lost] == ["quantities"]
    assert [path.read_text("utf-8") for path in old.glob("campaign.toml.*.bak")] == [before]
    assert len(list(old.glob("lab.sqlite.format-1.*.bak"))) == 1

    (old / "campaign.toml").write_text(before, "utf-8")
    Campaign(old).export(old / "export")
    for again in (Campaign(old), Campaign.restore(old / "export", old / "restored")):
        assert not again.config.constraints.keys() & GAINED
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    "constraints",
    [
        "",
        "constraints = { bainite_start = {} }",
        "constraints.bainite_time.longest_hold = 7200",
        "constraints.bainite_time.longest_hold = 7200\ncoverage = 0.8\n"
        "constraints.bainite_start = {}",
        "[constraints]\nbainite_time.longest_hold = 7200",
    ],
    ids=["none", "inline", "dotted", "dotted around another key", "dotted in their table"],
)
def test_settings_in_any_style_are_upgraded(constraints, old):
    text = f"""# 350 °C
    template = "austempering"
    quantities = [
      "Ms",  # By dilatometer
    ]
    {constraints}
    [elements]
    C = {{ low = 0.2, high = 1 }}
    [process]
    T_iso = {{ low = 250, high = 600 }}"""
    (old / "campaign.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    settings = Campaign(old).config
    assert settings.constraints.keys() >= GAINED
    before, after = (
        tomllib.loads(each) for each in (text, (old / "campaign.toml").read_text("utf-8"))
    )
    after["quantities"] = after["quantities"][:1]
    after["constraints"] = {n: c for n, c in after["constraints"].items() if n not in GAINED}
    assert after == {"constraints": {}} | before


def test_settings_are_upgraded_on_a_share_without_permissions(old, monkeypatch):
    def unsupported(*_):
        raise PermissionError

    monkeypatch.setattr(shutil, "copymode", unsupported)
    Campaign(old).status()
    assert "quenchable" in (old / "campaign.toml").read_text("utf-8")


def test_a_restored_export_gains_them_too(tmp_path):
    campaign = Campaign.restore(EXPORT, tmp_path / "restored")
    assert campaign.config.constraints.keys() >= GAINED
    assert is_whole(campaign)


@pytest.mark.parametrize("step", ["upgrades", "finish_upgrades"])
def test_an_upgrade_that_is_cut_short_is_taken_up_again(step, old, monkeypatch):
    def crash(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Notebook, step, crash)
        Campaign(old).status()
    assert Campaign(old).config.constraints.keys() >= GAINED
    assert is_whole(Campaign(old))
    assert len(list(old.glob("campaign.toml.*.bak"))) == 1


def test_a_read_only_campaign_is_upgraded_in_memory(old, monkeypatch, capsys):
    connect = sqlite3.connect
    # Permissions do not bind root, so SQLite is told what they would tell it.
    monkeypatch.setattr(
        database.sqlite3, "connect", lambda to, **kw: connect(to.replace("=rw", "=ro"), **kw)
    )
    before = {path: path.read_bytes() for path in old.iterdir()}
    campaign = Campaign(old)
    assert is_whole(campaign)
    assert campaign.config.constraints.keys() >= GAINED
    assert "cannot be changed" in capsys.readouterr().err
    with pytest.raises(Refusal, match="read-only"):
        campaign.cancel()
    assert {path: path.read_bytes() for path in old.iterdir()} == before
