import math
import sqlite3
from collections import Counter
from contextlib import closing

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from lab_data.errors import Refusal
from lab_data.notebook import Notebook, contents_of
from lab_data.records import Forecast, Melt, Specimen, Value
from lab_data.store import schema
from lab_data.store.ledger import Ledger
from lab_data.store.merge import add_sheets
from lab_data.store.view import View

HEADER = "melt,C,Si,Mn,T_iso,Ms,t90,Ms_RA"
WEEK = (HEADER, "A,0.4,1.5,1,350,320,240,<50", "A,0.4,1.5,1,475,320,>10800,")
NAMED = "melt,specimen,C,Si,Mn,T_iso,t90,predicted_t90,p_accept"


def results(contents):
    holds = {(s.melt, s.name): s.process["T_iso"] for s in contents.specimens}
    return [
        (holds.get((m.melt, m.specimen)), m.quantity, str(m.value)) for m in contents.measurements
    ]


def statuses(notebook):
    contents = notebook.contents()
    return {item.name: item.status for item in (*contents.melts.values(), *contents.specimens)}


def pending(notebook):
    return [name for name, status in statuses(notebook).items() if status == "pending"]


def test_a_sheet_is_stored_once_with_its_source(notebook, sheet):
    added = notebook.add(sheet(*WEEK))
    contents = notebook.contents()
    assert added.measurements == contents.measurements
    assert contents.melts == {"A": Melt("A", {"C": 0.4, "Si": 1.5, "Mn": 1}, "cast")}
    assert results(contents) == [
        (None, "Ms", "320"),
        (350, "t90", "240"),
        (350, "Ms_RA", "<50"),
        (475, "t90", ">10800"),
    ]
    assert results(contents_of(sheet(*WEEK))) == results(contents)
    before = notebook.path.read_bytes()
    assert not notebook.add(sheet(*WEEK, "", name="again.csv")).measurements
    assert notebook.path.read_bytes() == before
    with closing(sqlite3.connect(notebook.path)) as browser:
        assert browser.execute("select content from file_contents").fetchall() == [
            ("\n".join(WEEK).encode(),)
        ]
        view = browser.execute("select melt, process, quantity, bound, number, file from results")
        assert view.fetchall()[2] == ("A", "T_iso 350.0", "Ms_RA", "<", 50, "week.csv")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("240", "250", "t90 of A#1 is 250, but was 240 in week.csv"),
        ("<50", "50", "Ms_RA of A#1 is 50, but was <50"),
        ("320", "330", "Ms of A is 330, but was 320"),
        ("0.4,", "0.45,", "C of A is 0.45, but was 0.4"),
    ],
)
def test_a_change_is_refused_until_it_is_a_correction(old, new, message, notebook, sheet):
    notebook.add(sheet(*WEEK))
    before, revision = notebook.contents(), notebook.view().revision
    changed = sheet("\n".join(WEEK).replace(old, new), "B,0.5,2,0,300,250,,", name="fixed.csv")
    with pytest.raises(Refusal, match=f"fixed.csv, row 2: {message}.*--correct"):
        notebook.add(changed)
    assert (notebook.contents(), notebook.view().revision) == (before, revision)
    assert len(notebook.add(changed, correct=True).corrected) == 1
    assert Counter(results(notebook.contents())) == Counter(results(contents_of(changed)))
    gone = {(e["number"], e["file"]) for e in notebook.history() if e["status"] == "corrected"}
    assert gone == {(float(old.strip("<,")), "week.csv")}


def test_a_new_melt_needs_a_composition_and_a_known_one_none(notebook, sheet):
    with pytest.raises(Refusal, match="row 2 gives no composition for the new melt A"):
        notebook.add(sheet(HEADER, "A,,,,350,320,,"))
    notebook.add(sheet("melt,C,Si,Mn,Ni,grain_size", "A,0.4,1.5,1,0.2,30"))
    notebook.add(sheet("melt,T_iso,t90", "a,350,240"))
    contents = notebook.contents()
    assert contents.melts["A"].composition["Ni"] == 0.2
    assert contents.specimens[0].process == {"T_iso": 350, "grain_size": 30}
    with pytest.raises(Refusal, match="gives t90 but no T_iso"):
        notebook.add(sheet("melt,t90", "A,300"))


def test_another_hold_with_the_same_result_is_another_specimen(notebook, sheet):
    notebook.add(sheet(*WEEK))
    assert len(notebook.add(sheet(HEADER, "A,,,,355,,240,<50")).measurements) == 2


def test_names_may_come_later_and_tell_replicates_apart(notebook, sheet):
    notebook.add(sheet(*WEEK))
    rows = "A,again,350,300", "A,first,350,240"
    added = notebook.add(sheet("melt,specimen,T_iso,t90", *rows, name="named.csv"))
    assert [(m.specimen, m.value) for m in added.measurements] == [("again", Value(300))]
    assert [s.name for s in notebook.contents().specimens] == ["first", "A#2", "again"]


def test_an_empty_proposal_changes_nothing(proposed, sheet):
    before = proposed.path.read_bytes()
    proposed.add(sheet(NAMED, "M07,M07-1,0.4,1.5,1,350,,300,0.5", "M99,M99-1,1,2,3,350,,300,0.5"))
    assert proposed.path.read_bytes() == before


def test_what_was_done_replaces_what_was_proposed(proposed, sheet):
    filled = sheet(NAMED, "M07,M07-1,0.43,1.5,1,352,240,300,0.5", "M07,,,,,397,500", "M07,M07-10")
    proposed.add(filled)
    contents = proposed.contents()
    aim = {"C": 0.4, "Si": 1.5, "Mn": 1}
    assert contents.melts["M07"] == Melt("M07", aim | {"C": 0.43}, "cast", aim)
    assert contents.specimens[:2] == (
        Specimen("M07-1", "M07", {"T_iso": 352}, "done", 1, {"p_accept": 0.5}),
        Specimen("M07-2", "M07", {"T_iso": 397}, "done", 1, {"p_accept": 0.5}),
    )
    assert pending(proposed) == ["M08", "M07-10", "M08-1"]
    assert not proposed.add(filled).measurements


@pytest.mark.parametrize("correct", [False, True])
def test_the_proposed_composition_does_not_displace_the_analysis(correct, proposed, sheet):
    proposed.add(sheet("melt,C,Si,Mn", "M07,0.43,1.5,1"))
    added = proposed.add(sheet(NAMED, "M07,M07-1,0.4,1.5,1,350,240,300,0.5"), correct=correct)
    assert proposed.contents().melts["M07"].composition["C"] == 0.43
    assert "analysis was kept for C of M07" in added.notes[0]
    proposed.add(sheet("melt,C", "M07,0.4"), correct=True)
    assert proposed.contents().melts["M07"].composition["C"] == 0.4


def test_a_slip_in_a_filled_proposal_can_be_corrected_back(proposed, sheet):
    proposed.add(sheet(NAMED, "M07,M07-1,0.4,1.5,1,530,240,300,0.5"))
    fixed = sheet(NAMED, "M07,M07-1,0.4,1.5,1,350,240,300,0.5")
    with pytest.raises(Refusal, match="T_iso of M07-1 is 350, but was 530"):
        proposed.add(fixed)
    assert proposed.add(fixed, correct=True).corrected == ("T_iso of M07-1: 530 is now 350",)


def test_cancelled_work_keeps_its_names_and_may_still_get_results(proposed, sheet):
    assert [s.name for s in proposed.cancel(["m07-2"])] == ["M07-2"]
    assert [s.status for s in proposed.cancel(["M08"], failed=True)] == ["cancelled"]
    assert [s.name for s in proposed.cancel([])] == ["M07-1", "M07-10"]
    assert [melt.status for melt in proposed.contents().melts.values()] == ["cancelled", "failed"]
    with pytest.raises(Refusal, match="already has a melt M07"):
        proposed.add_batch("map", 1, [Melt("M07", {}, "pending")], [])
    assert [(batch.number, batch.goal, batch.seed) for batch in proposed.batches()] == [
        (1, "map", 0)
    ]
    proposed.add(sheet("melt,specimen,t90", "M07,M07-2,240"))
    assert (statuses(proposed)["M07"], statuses(proposed)["M07-2"]) == ("cast", "done")
    for names, failed, message in [
        (["M07"], False, "no pending work"),
        (["M07"], True, "retract them first"),
        (["M07-1"], True, "is a specimen"),
        (["M09"], False, "no melt or specimen M09"),
        ([], True, "Name the melts"),
    ]:
        with pytest.raises(Refusal, match=message):
            proposed.cancel(names, failed)


@pytest.mark.parametrize(
    ("name", "quantity", "count"),
    [("A", None, 4), ("A", "T90", 2), ("A#1", None, 2), ("folder/week.csv", "Ms", 1)],
)
def test_a_retracted_value_stays_out_until_that_is_undone(name, quantity, count, notebook, sheet):
    notebook.add(sheet(*WEEK))
    notebook.retract(name, quantity, "thermocouple")
    assert "retracted" in notebook.add(sheet(*WEEK)).notes[0]
    assert len(notebook.contents().measurements) == 4 - count
    assert {e["reason"] for e in notebook.history() if e["status"] == "retracted"} == {
        "thermocouple"
    }
    with pytest.raises(Refusal, match="to retract"):
        notebook.retract(name, quantity)
    assert not notebook.add(sheet(*WEEK), correct=True).measurements
    notebook.unretract(name, quantity)
    assert results(notebook.contents()) == results(contents_of(sheet(*WEEK)))
    assert len(notebook.contents().specimens) == 2


def test_an_ambiguous_name_is_refused_with_the_choices(notebook, sheet):
    for melt, t90 in (("A", 240), ("B", 300)):
        notebook.add(sheet("melt,specimen,C,Si,Mn,T_iso,t90", f"{melt},1,0.4,1,1,350,{t90}"))
    with pytest.raises(Refusal, match="A/1, B/1"):
        notebook.retract("1")
    with pytest.raises(Refusal, match=r"week\.csv@1 .* week\.csv@2"):
        notebook.retract("week.csv")
    notebook.retract("A/1")
    assert [m.melt for m in notebook.contents().measurements] == ["B"]
    notebook.retract("week.csv@2")
    assert not notebook.contents().measurements


def test_the_revision_follows_what_the_models_learn_from(proposed, sheet):
    seen = [proposed.view().revision]
    with proposed.transaction(dry_run=True):
        proposed.add(sheet(*WEEK[:2]))
        seen.append(proposed.view().revision)
    proposed.cancel(["M08"])
    proposed.add_batch("find", 0, [], [Specimen("M07-4", "M07", {"T_iso": 300}, "pending")])
    proposed.add_calibration("abc", "init", {})
    assert proposed.view().revision == seen[0]
    (first, *_) = proposed.add(sheet(HEADER, WEEK[1].replace("240", "250"))).measurements
    seen.append(proposed.view().revision)
    proposed.add_forecasts([Forecast(first.id, 1, 300, 280, 320)])
    assert proposed.view().revision == seen[-1]
    proposed.add(sheet("melt,Ni", "A,0.1"))
    seen.append(proposed.view().revision)
    proposed.retract("A", "t90")
    assert len({*seen, proposed.view().revision}) == 5


def test_forecasts_and_calibrations(notebook, sheet):
    ms, t90, *_ = notebook.add(sheet(*WEEK)).measurements
    assert notebook.add_calibration("abc", "ingest", {"low": 0.1}) == 1
    notebook.add_forecasts(
        [Forecast(ms.id, 0, 300, 280, 320), Forecast(t90.id, 0, math.nan, -math.inf, math.inf)]
    )
    notebook.retract("A", "Ms")
    (forecast,) = notebook.contents().forecasts
    assert (forecast.measurement, forecast.low, forecast.high) == (t90.id, -math.inf, math.inf)
    assert math.isnan(forecast.centre)
    (record,) = notebook.calibrations()
    assert (record.shares, record.melts, record.measurements) == ({"low": 0.1}, 1, 4)


def test_a_transaction_is_all_or_nothing_and_survives_a_refusal_inside(notebook, sheet):
    with pytest.raises(ZeroDivisionError), notebook.transaction():
        notebook.add(sheet(*WEEK))
        raise ZeroDivisionError
    assert not notebook.contents().melts
    with notebook.transaction():
        with pytest.raises(Refusal):
            notebook.add(sheet(HEADER, "B,0.4,1,1,350,300,,", "C,,,,350,300,,"))
        notebook.add(sheet(*WEEK))
    with Notebook.open(notebook.path) as other:
        assert list(other.contents().melts) == ["A"]


@st.composite
def growing_sheets(draw):
    """A whole sheet, rich in replicates, and an earlier state of it in another order."""
    cells = st.tuples(
        st.sampled_from(["350", "355"]),
        st.sampled_from(["", "320"]),
        st.sampled_from(["", "100", "200"]),
        st.sampled_from(["", "<50", "130"]),
    )
    whole = draw(st.lists(cells, min_size=1, max_size=7))
    earlier = [
        (hold, *(cell if draw(st.booleans()) else "" for cell in rest))
        for hold, *rest in draw(st.permutations(whole))[: draw(st.integers(1, len(whole)))]
    ]
    return [[f"A,0.4,1,1,{','.join(row)}" for row in rows] for rows in (earlier, whole)]


@settings(max_examples=150, phases=[Phase.generate])
@given(growing_sheets())
def test_ingesting_a_growing_sheet_equals_ingesting_its_last_state(sheet, states):
    earlier, whole = (sheet(HEADER, *lines) for lines in states)
    ledger = Ledger(schema.in_memory())
    add_sheets(ledger, earlier)
    add_sheets(ledger, whole)
    view = View().updated(ledger.db)
    contents, at_once = view.contents, contents_of(whole)
    assert Counter(results(contents)) == Counter(results(at_once))
    assert len(contents.specimens) == len(at_once.specimens)
    for again in (whole, earlier):
        add_sheets(ledger, again)
        assert view.updated(ledger.db).contents == contents
