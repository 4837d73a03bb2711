import json
import os
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from lab_data.tables import write_csv
from planner.cli import main
from planner.cli.output import show_table
from planner.region.assessment import VERDICTS

ALLOY = "C=0.41 Si=1.49 Mn=0.89 Cr=1.2 Al=0.1 Mo=0.68 V=0.1"


@pytest.fixture
def run(campaign, planner_cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return lambda line, status=0: planner_cli(f"-C {campaign.folder} {line}", status)


def test_the_proposal_is_a_sheet_to_fill_in(run, tmp_path):
    rows = run("propose --melts 2 --specimens 2 --format csv").rows
    assert list(rows[0])[:10] == "melt specimen C Si Mn Cr Al Mo V T_iso".split()  # noqa: SIM905
    assert rows[0]["t90"] == "" and float(rows[0]["predicted_t90"]) > 0
    sheet = tmp_path / "week.csv"
    sheet.write_text(write_csv(rows))
    assert "No new results" in run("ingest week.csv").stderr

    sheet.write_text(write_csv([rows[0] | {"t90": ">10800", "C": "0.777"}]))
    assert "undecided" in run("ingest week.csv").stdout
    status = json.loads(run("status --format json").stdout)
    assert (status["melts"], status["measurements"], status["pending"]) == (1, 1, 3)
    assert status["pending_work"][0]["C"] == 0.777
    assert "undecided" in run("status").stdout
    assert len(run("cancel M02 --format csv").rows) == 2
    assert len(run("pending --format csv").rows) == 1
    assert len(run("retract M01-1 --format csv").rows) == 1


def test_predict_keeps_rows_and_order_and_is_never_ingested(run, tmp_path):
    holds = [600, 375, 260, 375]
    lines = [f"X{n},0.41,1.49,0.89,1.2,0.1,0.68,0.1,{hold},no. {n}" for n, hold in enumerate(holds)]
    (tmp_path / "in.csv").write_text("\n".join(["melt,C,Si,Mn,Cr,Al,Mo,V,T_iso,remark", *lines]))
    result = run("predict in.csv --format csv")
    assert [row["remark"] for row in result.rows] == ["no. 0", "no. 1", "no. 2", "no. 3"]
    assert [row["verdict"] == "rejected" for row in result.rows] == [True, False, True, False]
    for row in result.rows:
        assert float(row["t90_low"]) <= float(row["t90"]) <= float(row["t90_high"])
        each = [row[name] for name in ("bainite_start", "martensite_start", "stable_austenite")]
        assert VERDICTS.index(row["verdict"]) <= min(map(VERDICTS.index, each))
    (tmp_path / "out.csv").write_text(result.stdout)
    assert "predict" in run("ingest out.csv", 1).stderr


def test_predict_fills_in_the_best_hold(run):
    (row,) = json.loads(run(f"predict {ALLOY} --format json").stdout)
    assert row["Ms"] < row["T_iso"] < row["Bs"] and row["p_accept"] > 0.8


def test_predict_says_what_it_assumed_and_what_it_cannot_know(run, campaign):
    path = campaign.folder / "campaign.toml"
    path.write_text(path.read_text("utf-8").replace("# cracked", "cracked"), "utf-8")
    result = run("predict C=0.6 Si=1.8 Mn=1.2")
    assert re.search(r"Cr.*taken as 0", result.stderr) and "cracked is unknown" in result.stderr
    assert re.search(r"p_accept +unknown \(0.\d+ without cracked", result.stdout)
    assert re.search(r"cracked_limit +possible +cracked is no", result.stdout)


def test_a_melt_stands_for_its_alloy_and_takes_changes(run, campaign, results_sheet):
    header = "melt,C,Si,Mn,Cr,Al,Mo,V,T_iso,quench_rate,Ms"
    campaign.ingest(results_sheet("L7,0.41,1.49,0.89,1.2,0.1,0.68,0.1,350,30,370", header=header))
    (own,) = run("predict l7 T_iso=400 --format csv").rows
    assert (own["melt"], own["C"], own["quench_rate"]) == ("L7", "0.41", "30.0")
    assert run("predict L7 c=0.5 --format csv").rows[0]["C"] == "0.5"
    assert re.search(r"\nMs +3\d\d \(3\d\d to \d{3}\) +°C", run("predict L7").stdout)
    assert run("results").stdout.split()[:4] == ["id", "melt", "quantity", "measured"]
    assert "no self to edit" in run(f"edit {campaign.results()[0]['id']} self=1", 1).stderr


def test_an_analysis_is_shown_over_its_aim_also_where_that_was_none(run, campaign, tmp_path):
    campaign.propose(1, 1, within={"Cr": 0}, minimize="cost")
    (tmp_path / "analysis.csv").write_text("melt,Cr\nM01,0.07\n")
    assert re.search(r"M01 +analysis .* 0.07 .*\n +aim ", run("ingest analysis.csv").stdout)


def test_a_sweep_runs_through_the_range(run):
    rows = run(f"sweep Mn {ALLOY} T_iso=350 --points 5 --format csv").rows
    assert [float(row["Mn"]) for row in rows] == [0, 1, 2, 3, 4]
    starts = [float(row["Ms"]) for row in rows]
    assert starts == sorted(starts, reverse=True)
    assert {float(row["quench_rate"]) for row in rows} == {50}
    assert "not an input" in run(f"sweep Zr {ALLOY}", 1).stderr


def test_the_tolerances_nest_and_the_joint_region_is_the_smallest(run):
    shares = json.loads(run("space --points 5000 --format json").stdout)
    assert shares["points"] == 5000 and len(shares["constraints"]) == 7
    assert 0 < shares["low"] < shares["mid"] < shares["high"] < 1
    for each in shares["constraints"].values():
        assert each["low"] < each["mid"] < each["high"]
        assert all(shares[tolerance] <= each[tolerance] for tolerance in each)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("melt,C,Si,Mn,Cr,Al,Mo,V,Xx,T_iso,Ms\nA,0.4,1.5,1,1,0,0,0,1,350,300", "Xx"),
        ("melt,C,Si,Mn,Cr,Al,Mo,V,T_iso,Ms\nA,0.4,1.5,-1,1,0,0,0,350,300", "row 2.*Mn"),
        ("melt,C,Si,Mn,Cr,Al,Mo,V,T_iso,t90\nA,0.4,1.5,1,1,0,0,0,350,slow", "row 2.*t90"),
        ("melt,C,Si,Mn,Cr,Al,Mo,V,T_iso,t90\nA,0.4,1.5,1,1,0,0,0,648,300", "kelvin"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(run, campaign, tmp_path, row, cause):
    (tmp_path / "bad.csv").write_text(row)
    before = (campaign.folder / "lab.sqlite").read_bytes()
    result = run("ingest bad.csv", 1)
    assert result.stdout == "" and result.stderr.count("\n") == 1
    assert re.search(f"bad.csv.*{cause}", result.stderr)
    assert (campaign.folder / "lab.sqlite").read_bytes() == before


def test_a_missing_campaign_is_refused_and_misuse_is_status_2(planner_cli, tmp_path):
    assert "planner init" in planner_cli(f"-C {tmp_path} status", 1).stderr
    planner_cli("propose --melts none", 2)
    assert "austempering" in planner_cli("init").stdout


def test_the_demo_replays_three_weeks_and_proposes_the_next(planner_cli, tmp_path, few_points):
    shown = planner_cli(f"demo {tmp_path}").stdout
    assert shown.count("Measured against predicted") == 3
    status = json.loads(planner_cli(f"-C {tmp_path} status --format json").stdout)
    assert (status["melts"], status["pending"]) == (7, 12)
    undecided = [row["undecided"] for row in status["calibrations"]]
    assert undecided[-1] < undecided[0]


def test_light_commands_import_no_torch(campaign):
    program = f"""
import sys
from planner.cli import main
for line in (["--help"], ["plugins"], ["-C", {str(campaign.folder)!r}, "status"]):
    main(line, standalone_mode=False)
assert not {{"torch", "sklearn", "matplotlib"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


def test_redirected_output_is_utf_8_under_any_code_page():
    environment = os.environ | {"PYTHONIOENCODING": "cp1251"}
    printed = subprocess.check_output([sys.executable, "-m", "planner", "sources"], env=environment)
    assert not printed.decode("utf-8").isascii()


def test_space_gives_the_ranges_and_what_the_last_ingest_ruled_out(run, campaign, results_sheet):
    before = campaign.space(4096)
    assert before["last_ingest"] is None
    lines = [f"A{c},{c},1.5,0.9,1.2,0.1,0.7,0.1,,,{470 - 100 * c}" for c in (0.2, 0.3, 0.4, 0.5)]
    campaign.ingest(results_sheet(*(f"{line},," for line in lines)))
    after = json.loads(run("space --points 4096 --format json").stdout)
    was, now = (shares["ranges"]["T_iso"]["open"] for shares in (before, after))
    assert after["last_ingest"]["ruled_out"]["T_iso"][-1] == [now[1], was[1]]
    assert f"{now[1]:g} to {was[1]:g}" in run("space --points 4096").stdout


def test_the_shell_completes_commands_and_options():
    def complete(words):
        environment = {
            "_PLANNER_COMPLETE": "bash_complete",
            "COMP_WORDS": words,
            "COMP_CWORD": str(words.count(" ")),
        }
        return CliRunner().invoke(main, prog_name="planner", env=environment).stdout

    assert complete("planner propose --goal fi") == "plain,find\n"
    assert complete("planner prop") == "plain,propose\n"
    assert complete("planner specify --format j") == "plain,json\n"


def test_predict_shows_no_hidden_quantity_and_keeps_a_chance_within_its_interval(run):
    (row,) = run("predict C=0.45 Si=2.2 Mn=1.6 T_iso=360 --format csv").rows
    assert "t90_estimate" not in str(row) + run("explain nonsense", status=1).stderr
    low, centre, high = (float(row[f"carbides_seen{end}"]) for end in ("_low", "", "_high"))
    assert low <= centre <= high


def test_a_table_is_aligned_and_on_a_terminal_keeps_to_its_width(capsys, monkeypatch):
    rows = [{"melt": "Łódź 炉", "t90": 600.0, "Ms": None}, {"melt": "A", "t90": ">10800"}]
    show_table(rows)
    assert capsys.readouterr().out.splitlines()[2:4] == ["Łódź 炉     600", "A        >10800"]
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    wide = {"melt": "A1", **{f"column_{n}": n for n in range(8)}, "why": "it is long " * 12}
    show_table([wide])
    printed = capsys.readouterr().out
    assert max(map(len, printed.splitlines())) <= 60
    assert printed.count("A1") == 3 and printed.count("long") == 12


def test_an_element_needs_a_price_only_for_the_cost(run, campaign):
    path = campaign.folder / "campaign.toml"
    text = path.read_text("utf-8").replace("[elements]", "[elements]\nNi = { low = 0, high = 2 }")
    path.write_text(text, "utf-8")
    assert "cost" not in run("predict C=0.4 Si=2 Ni=1 --format csv").rows[0]
    assert "needs a price for Ni" in run("explain cost", status=1).stderr
    path.write_text(text.replace("[limits]", "[limits]\nNi = { max = 1 }"), "utf-8")
    assert "Set its range under [elements]" in run("space", status=1).stderr
