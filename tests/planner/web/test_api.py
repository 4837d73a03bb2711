import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from planner.workflow import workspace
from scripts.simulated_runs import Instrument, Steel, Treatment, simulate

ALLOY = {"C": 0.4, "Si": 1.5, "Mn": 1, "Cr": 1, "Al": 0, "Mo": 0.5, "V": 0, "T_iso": 375}


def test_the_api_answers_as_the_command_line_does(client, campaign, planner_cli):
    def printed(line):
        return json.loads(planner_cli(f"-C {campaign.folder} {line} --format json").stdout)

    proposal = client.post("/api/propose", json={"melts": 1, "specimens": 2}).json()
    assert proposal["rows"] == client.get("/api/pending").json() == printed("pending")
    assert client.get("/api/status").json() == printed("status")
    assert client.get("/api/space?points=500").json() == printed("space --points 500")
    words = " ".join(f"{name}={value}" for name, value in ALLOY.items())
    assert client.post("/api/predict", json=ALLOY).json() == printed(f"predict {words}")
    sweep = client.post("/api/sweep", json={"alloy": ALLOY, "along": "C", "points": 3})
    assert sweep.json() == printed(f"sweep C {words} --points 3")

    sheet = client.get("/api/pending?format=csv").content.replace(b",,,,,,", b",300,,,,,", 1)
    outcome = client.post("/api/ingest", files={"files": ("sheet.csv", sheet)}).json()
    assert [(row["quantity"], row["measured"]) for row in outcome["results"]] == [("Ms", 300)]
    paths = client.get("/openapi.json").json()["paths"]
    assert {f"/api/{n}" for n in ("status", "predict", "space", "propose", "ingest")} <= set(paths)


@pytest.mark.parametrize(
    ("path", "body", "said"),
    [
        ("predict", '{"C": "much"}', "C: 'much'"),
        ("predict", "[]", "alloys"),
        ("predict", "{", "JSON"),
        ("propose", '{"melts": 0}', "1 to 50 melts"),
        ("propose", '{"mellts": 2}', "mellts"),
        ("propose", '{"within": {"C": [NaN, 1]}}', "within.C"),
        ("propose", '{"candidates": "campaign.toml"}', "candidates"),
        ("specify", '{"confirm": "campaign.toml"}', "confirm"),
        ("results", '[{"melt": "A1", "Ms": "hot"}]', "hot"),
        ("ingest", "{}", "files"),
        ("retract", '{"name": ""}', "no "),
        ("undo", '{"again": true}', "again"),
    ],
)
def test_bad_requests_get_one_message(client, path, body, said):
    answer = client.post(f"/api/{path}", content=body, headers={"content-type": "application/json"})
    assert answer.status_code in (400, 422)
    assert said in answer.json()["detail"]


def test_work_is_planned_and_results_are_amended(client, campaign):
    def post(path, **body):
        return client.post(f"/api/{path}", json=body).raise_for_status().json()

    wanted = {"melts": 1, "specimens": 2, "within": {"T_iso": "300,350", "Mo": 0, "C": [0.5, 0.7]}}
    proposal = post("propose", goal="find", hours=20, once_a_week=True, **wanted)
    assert sorted(row["T_iso"] for row in proposal["rows"]) == [300, 350]
    assert 0 < proposal["hours"] <= 20
    assert post("propose", once_a_week=True)["rows"] == proposal["rows"]
    assert len(post("cancel", names=["M01"], failed=True)) == 2
    assert client.get("/api/melts").json()[0]["status"] == "failed"
    assert len(post("reinstate", names=["M01"])) == 2

    row = {"melt": "M01", "specimen": "M01-1", "carbides_seen": False}
    outcome = client.post("/api/results", json=[row]).json()
    assert [each["specimen"] for each in outcome["leaving"]] == ["M01-1"]
    assert [each["specimen"] for each in post("next", melt="M01")["rows"]] == ["M01-2"]
    edited = client.patch(f"/api/results/{outcome['results'][0]['id']}", json={"value": "yes"})
    (result,) = edited.json()["results"]
    post("retract", name=result["id"], reason="a smear")
    assert campaign.results() == []
    assert client.get("/api/history").json()[-1]["reason"] == "a smear"
    assert post("unretract", name=result["id"])["results"][0]["measured"] == "yes"
    assert post("specify", alloy=ALLOY)["aim"]["T_iso"] == 375
    assert (
        client.get("/api/study").json()["constraints"]["bainite_time"]
        == "t90 below hold_s and 10800 s"
    )


def test_the_upload_form_has_the_options_of_an_ingest(client, campaign):
    def upload(name, text, **options):
        return client.post("/api/ingest", files={"files": (name, text)}, data=options)

    for name, row in {"a.csv": "A1,0.4,1.5,245", "b.csv": "B1,0.6,1.5,265"}.items():
        sheet = f"Heat,C,Si,Start\n{row}\n"
        upload(name, sheet, headings="Heat=melt\nStart=Ms", melt="", columns="").raise_for_status()
    sheet = "melt,C,Si,Ms\nC1,0.3,1,350\n"
    assert "dryrun" in upload("c.csv", sheet, dryrun=True).json()["detail"]
    assert [row["measured"] for row in campaign.results()] == [245, 265]
    upload("c.csv", sheet, replaces=["a.csv", "b.csv"], lab="B").raise_for_status()
    assert [(row["melt"], row["lab"]) for row in campaign.results()] == [("C1", "B")]


def test_a_melt_whose_name_is_a_number_is_not_taken_for_a_result(client, campaign):
    client.post("/api/results", json=[{"melt": "7", **ALLOY, "Ms": 310}]).raise_for_status()
    client.patch("/api/melts/7?reason=burn", json={"C": 0.45}).raise_for_status()
    assert [(row["C"], row["measured"]) for row in campaign.results()] == [(0.45, 310)]
    assert client.post("/api/retract", json={"name": "7"}).json()["results"][0]["melt"] == "7"


def test_a_result_typed_under_the_wrong_hold_is_replaced_and_not_doubled(client, campaign):
    row = {"melt": "A1", "specimen": "a", **ALLOY, "t90": 700}
    client.post("/type", data=row | {"T_iso": 530})
    assert "Nothing was stored" in client.post("/type", data=row).text
    client.post("/type", data=row | {"correct": "on"})
    assert [(r["T_iso"], r["measured"]) for r in campaign.results()] == [(375, 700)]


def test_a_chance_that_is_unknown_is_not_given(client, campaign):
    settings = campaign.folder / "campaign.toml"
    text = settings.read_text().replace("[properties]\n", '[properties]\nKV = { unit = "J" }\n')
    settings.write_text(text.replace("[limits]\n", "[limits]\nKV = { min = 27 }\n"))
    shown = client.get("/try/prediction", params=ALLOY).text
    assert "chance unknown" in shown
    assert "KV at least 27 J" in shown
    assert client.get("/try/sweep", params=ALLOY | {"along": "C"}).status_code == 200


def test_a_withheld_property_is_shown_as_withheld(client):
    shown = client.get("/try/prediction", params=ALLOY | {"T_iso": 600}).text
    assert "<b>withheld</b>" in shown and "unknown" not in shown
    window = client.post("/api/window", json=ALLOY).json()
    ((low, high),) = window["stretches"]
    assert all(low <= row["T_iso"] <= high < 600 for row in window["shortest"])


def test_a_curve_without_a_header_is_read_once_its_columns_are_named(client, campaign):
    client.post("/api/results", json=[{"melt": "A1", **ALLOY, "Bs": 480}]).raise_for_status()
    curve = simulate(Steel(Ms=300), Treatment(holds=()), Instrument())
    lines = zip(curve.strain * 100, curve.time, curve.temperature, strict=True)
    file = {"file": ("A1.txt", "".join(f"{a:.5f} {b:.2f} {c:.2f}\n" for a, b, c in lines))}
    named = {"columns": "strain:%,time:s,temperature:C", "accept": True}
    assert "“Columns”" in client.post("/upload", files=file).text
    assert "Stored 1 new result" in client.post("/upload", files=file, data=named).text
    assert campaign.results()[-1]["measured"] == pytest.approx(300, abs=8)


def test_names_stay_text(client, campaign, results_sheet):
    sheet = results_sheet("=1+1<i>,0.4,1.5,1,1,0,0.5,0,,310,,,").content
    client.post("/api/ingest", files={"files": ("../../escaped.csv", sheet)}).raise_for_status()
    assert {row["file"] for row in campaign.history()} == {"escaped.csv"}
    assert not list(campaign.folder.parents[1].rglob("escaped.csv"))
    assert "\n'=1+1<i>," in client.get("/api/results?format=csv").text
    for page in ("/results", "/try", "/notebook", "/melt?name=%3D1%2B1<i>"):
        assert "=1+1&lt;i&gt;" in (html := client.get(page).text)
        assert "<i>" not in html


def test_an_empty_campaign_has_every_page_and_bad_settings_are_explained(client, campaign):
    for page in ("/", "/results", "/space", "/try", "/notebook", "/specify"):
        assert client.get(page).status_code == 200
    (campaign.folder / "campaign.toml").write_text("coverage = ")
    assert "not valid TOML" in client.get("/", headers={"accept": "text/html"}).text


def test_reads_are_answered_while_a_recalibration_runs(client, campaign, monkeypatch):
    client.post("/api/results", json=[{"melt": "A1", **ALLOY, "Ms": 310}]).raise_for_status()
    before = client.post("/api/predict", json=ALLOY).json()
    started, may_finish, shares = threading.Event(), threading.Event(), workspace.shares

    def held_up(*arguments):
        started.set()
        assert may_finish.wait(60)
        return shares(*arguments)

    monkeypatch.setattr(workspace, "shares", held_up)
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(client.post, "/api/results", json=[{"melt": "A1", "Bs": 470}])
        assert started.wait(60)
        assert client.get("/api/status").json()["measurements"] == 1
        assert client.post("/api/predict", json=ALLOY).json() == before
        assert client.get("/").status_code == 200
        may_finish.set()
        assert writing.result().status_code == 200
    assert client.post("/api/predict", json=ALLOY).json() != before


def test_writers_at_once_lose_and_double_nothing(client, campaign, planner_cli, tmp_path):
    """Each result is sent twice. scripts/benchmark_service.py does this with real processes."""
    rows = [{"melt": f"A{number}", **ALLOY, "Ms": 300 + number} for number in range(10)]
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("melt,C,Si,Mn,Cr,Al,Mo,V,Ms\nB1,0.6,2,1,1,0,0,0,250\n")
    with ThreadPoolExecutor(20) as pool:
        answers = [pool.submit(client.post, "/api/results", json=[row]) for row in rows * 2]
        planner_cli(f"-C {campaign.folder} ingest {sheet}")
    assert sum(len(answer.result().json()["results"]) for answer in answers) == 10
    assert sorted(row["measured"] for row in campaign.results()) == [250, *range(300, 310)]


def test_the_form_takes_an_element_that_the_campaign_does_not_vary(client, campaign):
    assert 'name="Ni"' in client.get("/results").text and 'name="B"' in client.get("/try").text
    contents = {"C": 0.4, "Si": 1.5, "Mn": 1, "Cr": 1, "Al": 0, "Mo": 0.5, "V": 0, "Ni": 1.8}
    client.post("/type", data={"melt": "N1", **contents, "Cu": ""})
    client.post("/type", data={"melt": "N1", "B": "0,002"})
    assert campaign.melts()[0].composition == contents | {"B": 0.002}
