"""After corrections and retractions, exactly what the lab meant is in force."""

from dataclasses import replace
from pathlib import Path

import pytest

from lab_data.errors import Refusal
from lab_data.layout import Column
from lab_data.notebook import Notebook, contents_of
from lab_data.records import File, Melt, Run, Specimen, Value
from lab_data.sheets import file_of_rows, read_sheet
from lab_data.store import matching
from lab_data.tables import read_file

CASES = Path(__file__).with_name("corrections")
HEADER = "melt,specimen,C,Si,Mn,T_iso,Ms,t90,Ms_RA,HV"
FIRST = ["A,a,0.4,1,1,350,310,600,,", "A,b,,,,375,,90,,", "B,c,0.6,1,1,350,,900,,"]


@pytest.fixture
def case(layout):
    return lambda name: read_sheet(read_file(CASES / f"{name}.csv"), layout)


def listed(notebook, status):
    return [(s.melt, s.name) for s in notebook.contents().specimens if s.status == status]


def values(notebook, quantity):
    return [m.cell for m in notebook.contents().measurements if m.quantity == quantity]


def of_lab(sheet, lab):
    return replace(sheet, rows=tuple(replace(row, lab=lab) for row in sheet.rows))


def result(notebook, cell):
    (found,) = (m.id for m in notebook.contents().measurements if m.cell == cell)
    return found


@pytest.mark.parametrize("name", [None, "week.csv"])
def test_a_correction_takes_no_equal_result_from_another_melt(name, notebook, case):
    for number in (1, 2, 3):
        sheet = case(f"chance_{number}")
        file = replace(sheet.file, name=name or sheet.file.name)
        notebook.add(replace(sheet, file=file), correct=number == 3)
    assert listed(notebook, "done") == [("M1", "M1-1"), ("M2", "M2-1"), ("M2", "M2-2")]
    assert values(notebook, "t90") == [">10800", 600, ">10800"]


@pytest.mark.parametrize("correct", [False, True])
def test_a_sheet_does_not_bring_back_a_row_whose_value_and_hold_were_edited(
    correct, notebook, case, sheet
):
    notebook.add(case("edit_both"))
    notebook.edit(sheet("melt,specimen,T_iso,t90", "L1,L1#1,350,634"), result(notebook, 6340))
    before, text = notebook.contents(), (CASES / "edit_both.csv").read_text()
    for again in (case("edit_both"), sheet(text, ""), sheet(text.replace("530,6340", "350,634"))):
        notebook.add(again, correct=correct)
        assert notebook.contents() == before


@pytest.mark.parametrize("correct", [False, True])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("rename_1", "rename_2_melt"),
        ("rename_1", "rename_2_specimens"),
        ("hold_1", "hold_2"),
        ("moved_1", "moved_2"),
        ("names_1", "names_2_melt"),
        ("names_1", "names_2_specimen"),
    ],
)
def test_a_row_in_another_place_is_refused_until_its_sheet_replaces_the_old(
    first, second, correct, notebook, case, in_force
):
    notebook.add(case(first))
    before = notebook.contents()
    with pytest.raises(Refusal, match=f"--replaces {first}.csv.*--as-new"):
        notebook.add(case(second), correct=correct)
    assert notebook.contents() == before
    notebook.add(case(second), replaces=[f"{first}.csv"])
    after, truth = notebook.contents(), contents_of(case(second))
    assert in_force(after) == in_force(truth)
    assert {name for name, melt in after.melts.items() if melt.status == "cast"} == set(truth.melts)
    assert len(listed(notebook, "done")) == len(truth.specimens)
    notebook.add(case(first))
    assert notebook.contents() == after
    notebook.undo()
    assert notebook.contents().measurements == before.measurements


def test_a_lookalike_is_stored_once_it_is_said_to_be_new(notebook, case):
    notebook.add(case("rename_1"))
    assert len(notebook.add(case("rename_2_melt"), as_new=True).measurements) == 6
    assert not notebook.add(case("rename_2_melt")).measurements


def test_replacing_a_growing_sheet_withdraws_what_any_version_began(notebook, sheet):
    notebook.add(sheet("melt,C,Si,Mn,Ms", "A,0.4,1,1,300", name="spark.csv"))
    for count in (2, 3):
        notebook.add(sheet(HEADER, *(row.replace("310", "") for row in FIRST[:count])))
    kept = result(notebook, 90)
    notebook.add(sheet(HEADER, "A,b,,,,375,,90,,"), replaces=["week.csv"])
    assert (values(notebook, "t90"), result(notebook, 90)) == ([90], kept)
    assert values(notebook, "Ms") == [300]
    assert [melt.composition.get("C") for melt in notebook.contents().melts.values()] == [0.4, None]


def test_of_several_sheets_with_one_name_none_is_replaced_by_guess(notebook, sheet):
    for row in (FIRST[0], FIRST[2]):
        notebook.add(sheet(HEADER, row))
    with pytest.raises(Refusal, match=r"week\.csv@1 .* week\.csv@2"):
        notebook.add(sheet(HEADER, FIRST[1]), replaces=["week.csv"])


def test_a_renaming_does_not_bring_a_retracted_result_back(notebook, case):
    notebook.add(case("rename_1"))
    notebook.retract("a", "HV")
    with pytest.raises(Refusal, match=r"HV 512 for L01/a\. That was retracted for L1/a"):
        notebook.add(case("rename_2_melt"), replaces=["rename_1.csv"])


def test_a_changed_row_whose_hold_was_edited_is_not_stored_twice(notebook, sheet):
    notebook.add(sheet(HEADER, "A,,0.4,1,1,530,,6340"))
    notebook.edit(sheet("melt,specimen,T_iso", "A,A#1,350"))
    with pytest.raises(Refusal, match="may correct A#1"):
        notebook.add(sheet(HEADER, "A,,0.4,1,1,530,,634"))


def test_an_unnamed_row_with_two_slips_is_not_stored_twice(notebook, case, sheet):
    notebook.add(case("edit_both"))
    fixed = sheet((CASES / "edit_both.csv").read_text().replace("530,6340,463", "350,634,436"))
    with pytest.raises(Refusal, match=r"the row of L1#1 is gone.*--replaces edit_both\.csv"):
        notebook.add(fixed, correct=True)
    notebook.add(fixed, replaces=["edit_both.csv"])
    assert values(notebook, "t90") == [412, 634]


def test_a_number_that_slips_into_the_next_column_is_not_stored_twice(notebook, sheet):
    notebook.add(sheet(HEADER, *FIRST))
    with pytest.raises(Refusal, match="both have t90 90"):
        notebook.add(sheet(HEADER, FIRST[0], "A,b,,,,375,,,,90", FIRST[2]))


def test_a_correction_without_the_lab_is_still_that_labs(notebook, case, sheet):
    notebook.add(of_lab(case("lab_1"), "Leoben"))
    with pytest.raises(Refusal, match=r"510, but was 500 .* from Leoben"):
        notebook.add(case("lab_2"))
    notebook.add(case("lab_2"), correct=True)
    notebook.add(of_lab(sheet("melt,specimen,HV", "L1,a,495"), "This lab"))
    notebook.add(of_lab(sheet("melt,specimen,t90", "L1,a,90"), "leoben"))
    found = [(m.cell, m.lab) for m in notebook.contents().measurements]
    assert found == [(560, "Leoben"), (510, "Leoben"), (495, ""), (90, "Leoben")]


def test_a_melt_passes_to_a_known_lab_in_any_letter_case(notebook, sheet):
    notebook.add(sheet(HEADER, *FIRST, "A,e,,,,400,310,80"))
    notebook.add(of_lab(sheet("melt,specimen,t90", "B,c,950", name="theirs.csv"), "Leoben"))
    notebook.edit_lab("A", "leoben")
    found = [(m.cell, m.lab) for m in notebook.contents().measurements if m.melt == "A"]
    assert sorted(found) == [(number, "Leoben") for number in (80, 90, 310, 600)]
    with pytest.raises(Refusal, match="t90 of B/c would have two values"):
        notebook.edit_lab("B", "Leoben")


def test_a_sheet_passes_to_another_lab_only_by_replacing_itself(notebook, case):
    notebook.add(case("lab_1"))
    with pytest.raises(Refusal, match=r"--replaces lab_1\.csv"):
        notebook.add(of_lab(case("lab_1"), "old"), correct=True)
    notebook.add(of_lab(case("lab_1"), "old"), replaces=["lab_1.csv"])
    assert [m.lab for m in notebook.contents().measurements] == ["old", "old"]


def test_an_earlier_version_undoes_a_correction_only_if_it_is_meant_to(notebook, sheet):
    first, second = (sheet(HEADER, f"A,a,0.4,1,1,350,,{t90}") for t90 in (600, 660))
    notebook.add(first)
    notebook.add(second, correct=True)
    assert "is stored already" in notebook.add(first).notes[0]
    notebook.add(second, first, correct=True)
    assert values(notebook, "t90") == [660]
    notebook.add(first, correct=True)
    assert values(notebook, "t90") == [600]


@pytest.mark.parametrize("row", ["M08,M07-1,350,240", "M07,2,400,240", "M07,M07_2,400,240"])
def test_a_name_that_points_to_another_specimen_is_questioned(row, proposed, sheet):
    slip = sheet("melt,specimen,T_iso,t90", row)
    with pytest.raises(Refusal, match=r"Is M07-\d of melt M07 meant\?"):
        proposed.add(slip, correct=True)
    assert proposed.add(slip, as_new=True).measurements


@pytest.mark.parametrize(
    ("row", "step", "is_growing"),
    [
        *((f"K,k{{}},0.4,1,1,{hold},300", n, False) for hold in ("", "350") for n in (1, 10)),
        ("K,k{0},0.4,1,1,350,300,,,50{0}", 1, False),
        ("K,k{0},0.4,1,1,350,300,,,50{0}", 10, False),
        *((f"K,,0.4,1,1,{hold},300", n, True) for hold in ("", "350") for n in (1, 10)),
    ],
)
def test_equal_readings_on_ten_specimens_are_ten(row, step, is_growing, notebook, sheet):
    rows = [row.format(number) for number in range(10)]
    for start in range(0, 10, step):
        notebook.add(sheet(HEADER, *rows[0 if is_growing else start : start + step]))
    notebook.add(sheet(HEADER, *rows[::-1], ""))
    assert values(notebook, "Ms") == [300] * 10
    for left in (9, 8):
        notebook.retract(
            [m.id for m in notebook.contents().measurements if m.cell == 300][left - 9]
        )
        assert values(notebook, "Ms") == [300] * left


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (["A,a,0.4,1,1,500,,>10800"], ["A,b,0.4,1,1,500,,>10800"]),
        (["A,,0.4,1,1,530,,600"], ["A,,0.4,1,1,350,,600"]),
        (["A,a,0.4,1,1,530,,600"], ["B,b,0.5,1,1,350,,600"]),
        (FIRST, [*FIRST[:2], "C,d,0.7,1,1,400,,950"]),
    ],
)
def test_a_sheet_that_has_lost_a_row_and_gained_one_must_say_why(first, second, notebook, sheet):
    notebook.add(sheet(HEADER, *first))
    with pytest.raises(Refusal, match=r"--replaces week\.csv.*--as-new"):
        notebook.add(sheet(HEADER, *second))
    notebook.add(sheet(HEADER, *second), replaces=["week.csv"])
    assert len(values(notebook, "t90")) == len(second)


@pytest.mark.parametrize("hold", ["", "350"])
def test_an_equal_reading_of_another_day_is_not_lost_for_want_of_a_name(hold, notebook, sheet):
    header = "melt,C,Si,Mn,T_iso,Ms,date,specimen"
    first, second = (f"K,0.4,1,1,{hold},300,2025-03-0{day}" for day in (1, 8))
    notebook.add(sheet(header, first))
    with pytest.raises(
        Refusal, match=r"dated 2025-03-08, but was of 2025-03-01.*a name of its own"
    ):
        notebook.add(sheet(header, second))
    notebook.add(sheet(header, f"{second},k2"))
    assert values(notebook, "Ms") == [300, 300]


@pytest.mark.parametrize("step", [1, 6])
def test_unnamed_readings_of_a_control_melt_keep_their_dates(step, notebook, sheet):
    readings = {f"2025-03-0{day}": ms for day, ms in enumerate([300, 302, 300, 325, 325, 327], 1)}
    rows = [f"K,0.4,1,1,{ms},{date}" for date, ms in readings.items()]
    for count in range(step, 7, step):
        notebook.add(sheet("melt,C,Si,Mn,Ms,date", *rows[:count]))
    dated = {row["date"]: row["number"] for row in notebook.history() if row["kind"] == "result"}
    assert dated == readings
    notebook.add(sheet("melt,C,Si,Mn,Ms,date", *rows[::-1]))
    assert values(notebook, "Ms") == list(readings.values())


def test_a_sheet_that_grew_under_one_name_is_retracted_whole(notebook, sheet):
    for count in (1, 2, 3):
        notebook.add(sheet(HEADER, *FIRST[:count]))
    before = notebook.contents().measurements
    notebook.retract("week.csv")
    assert not notebook.contents().measurements
    notebook.unretract("week.csv")
    assert notebook.contents().measurements == before


def test_each_weeks_sheet_may_have_the_same_name(notebook, sheet):
    for number, t90 in enumerate([">10800", ">10800", 600, 700]):
        notebook.add(sheet(HEADER, f"M{number},a,0.{number + 3},1,1,500,,{t90}"))
    for hold in (300, 350):
        rows = [{"melt": "M0", "T_iso": hold, "t90": 500}]
        notebook.add(read_sheet(file_of_rows(rows, "the input"), sheet(HEADER, *FIRST).layout))
    assert len(values(notebook, "t90")) == 6


def test_a_large_melt_is_compared_only_where_treatments_fit(notebook, sheet, monkeypatch):
    monkeypatch.setattr(matching, "MAX_PAIRS", 1_200)
    rows = [f"A,,0.4,1,1,{200 + number / 4},,{number + 1}" for number in range(1_200)]
    notebook.add(sheet(HEADER, *rows))
    assert len(notebook.add(sheet(HEADER, *(f"{row},,500" for row in rows))).measurements) == 1_200
    notebook.add(sheet(HEADER, *(f"B,,0.5,1,1,350,,{n + 1}" for n in range(40)), name="B.csv"))
    with pytest.raises(Refusal, match="too many like specimens"):
        notebook.add(sheet(HEADER, *(f"B,,0.5,1,1,350,,{n + 1},,500" for n in range(40))))


def test_a_reading_beside_the_results_of_unnamed_replicates_is_one(notebook, sheet):
    notebook.add(sheet(HEADER, "A,,0.4,1,1,350,300,600", "A,,,,,350,300,640"))
    assert values(notebook, "Ms") == [300]


def test_a_sheet_of_an_earlier_format_gains_no_readings_by_being_saved_again(notebook, sheet):
    rows = [f"A,{name},0.4,1,1,350,300,{t90}" for name, t90 in (("a", 600), ("b", 640))]
    notebook.add(sheet(HEADER, rows[0], rows[1].replace(",300,", ",,")))
    with notebook.snapshot() as db:
        db.execute("update files set format = 2")
    notebook.add(sheet(HEADER, *rows))
    assert values(notebook, "Ms") == [300]


@pytest.mark.parametrize("t90", ["", "600"])
def test_a_reading_that_is_repeated_down_the_holds_is_one(t90, notebook, sheet):
    rows = [f"A,s{hold},0.4,1,1,{hold},300,{t90}" for hold in (350, 375, 400)]
    for count in (1, 2, 3):
        notebook.add(sheet(HEADER, *rows[:count]))
    assert values(notebook, "Ms") == [300]


def test_an_unnamed_correction_must_say_which_replicate_it_corrects(notebook, sheet):
    notebook.add(sheet(HEADER, "A,,0.4,1,1,350,,600", "A,,,,,350,,700"))
    with pytest.raises(Refusal, match="may correct A#2"):
        notebook.add(sheet(HEADER, "A,,,,,350,,710"), correct=True)
    notebook.add(sheet(HEADER, "A,A#2,,,,350,,710"), correct=True)
    assert values(notebook, "t90") == [600, 710]


def test_a_variable_that_is_added_later_makes_no_new_specimens(notebook, layout):
    text = "melt,C,Si,Mn,T_iso,HV,T_temper,cast\nA,0.4,1,1,350,480,200,forged\nA,,,,350,330,600,"
    bare = "\n".join(line.rsplit(",", 2)[0] for line in text.splitlines())
    variables = (
        Column("T_temper", "°C", (0, 800)),
        Column("cast", "", (0, 1), per="melt", choices=("as cast", "forged")),
    )

    def add(lines, layout):
        return notebook.add(read_sheet(File("week.csv", lines.encode()), layout)).measurements

    add(bare, layout)
    for wider in (
        replace(layout, optional=variables),
        replace(layout, process=layout.process + variables),
    ):
        assert not add(bare, replace(layout, optional=variables)) and not add(text, wider)
    add("melt,T_iso,HV,T_temper\nA,350,400,400", wider)
    assert [(s.process["T_temper"], s.process["cast"]) for s in notebook.contents().specimens] == [
        (200, "forged"),
        (600, "forged"),
        (400, "forged"),
    ]


def test_a_campaign_without_elements_or_with_fixed_ones_needs_no_analysis(notebook, layout):
    for name, ranges in (("A", {}), ("B", {"C": (0.4, 0.4)})):
        own = replace(layout, elements=tuple(ranges), ranges=ranges)
        for cells in ("350,", "350,500"):
            text = f"melt,T_iso,HV\n{name},{cells}"
            notebook.add(read_sheet(File("week.csv", text.encode()), own))
            assert notebook.contents().melts[name].status == "cast"
    assert [melt.composition for melt in notebook.contents().melts.values()] == [{}, {"C": 0.4}]
    assert listed(notebook, "done") == [("A", "A#1"), ("B", "B#1")]
    renamed = read_sheet(File("renamed.csv", text.replace("B", "C").encode()), own)
    notebook.add(renamed, replaces=["week.csv@4"])
    assert [melt.status for melt in notebook.contents().melts.values()] == [
        "cast",
        "cancelled",
        "cast",
    ]


@pytest.fixture
def typed(proposed, layout):
    """Types cells into the form for the planned specimen M07-1."""
    optional = (Column("hold_s", "s", (1, 1e7)), Column("T_soak", "°C", (700, 1300)))

    def add(correct=False, **cells):
        file = file_of_rows([{"melt": "M07", "specimen": "M07-1", **cells}], "form", is_form=True)
        proposed.add(read_sheet(file, replace(layout, optional=optional)), correct=correct)
        return proposed.contents()

    return add


@pytest.mark.parametrize("name", ["M07", "M07-1", "form"])
def test_retracting_what_was_typed_on_an_uncast_melt_restores_the_plan(name, proposed, typed):
    before = proposed.contents()
    typed(T_iso=530, t90=240)
    proposed.retract(name)
    assert proposed.contents() == before
    after = typed(t90=300)
    assert (after.specimens[0].process, values(proposed, "t90")) == ({"T_iso": 350}, [300])


def test_an_analysis_is_typed_back_to_its_aim_or_retracted(proposed, typed):
    typed(C=0.94, correct=True)
    with pytest.raises(Refusal, match=r"C of M07 is 0\.4, but was 0\.94"):
        typed(C=0.4)
    assert typed(C=0.4, correct=True).melts["M07"].composition["C"] == 0.4
    typed(C=0.45, correct=True)
    proposed.retract("M07", "C")
    assert proposed.contents().melts["M07"] == Melt(
        "M07", {"C": 0.4, "Si": 1.5, "Mn": 1}, "pending"
    )


def test_a_treatment_that_is_typed_before_its_result_counts(proposed, typed, sheet):
    assert typed(T_iso=365, hold_s=900).specimens[0].status == "pending"
    proposed.add(sheet("melt,specimen,T_iso,HV,p_accept", "M07,M07-1,350,500,0.5"))
    assert typed(t90=240).specimens[0].process == {"T_iso": 365, "hold_s": 900}


def test_a_soak_that_was_overwritten_or_read_from_the_run_counts(notebook, layout):
    layout = replace(layout, optional=(Column("T_soak", "°C", (700, 1300)),))
    plans = [Specimen(n, "A1", {"T_iso": 350, "T_soak": 1135}, "pending") for n in ("ab", "cd")]
    notebook.add_batch("find", 0, [Melt("A1", {"C": 0.4}, "pending")], plans)
    text = b"melt,specimen,T_iso,T_soak,HV,p_accept\nA1,ab,350,950,500,1\nA1,cd,350,1135,510,1"
    notebook.add(read_sheet(File("week.csv", text), layout))
    run = Run(File("A1 cd.asc", b"run"), {"T_iso": 350, "T_soak": 880}, {"t90": Value(90)})
    notebook.add_run(run, layout)
    notebook.add(read_sheet(File("week.csv", text + b"\n"), layout), correct=True)
    assert [specimen.process["T_soak"] for specimen in notebook.contents().specimens] == [950, 880]


def test_no_undo_or_retraction_leaves_results_without_what_they_rest_on(notebook, sheet):
    notebook.add(sheet("melt,C,Si,Mn", "A,0.4,1,1"))
    notebook.add(sheet(HEADER, "A,a,,,,350,,600"))
    notebook.add(sheet(HEADER, "A,a,,,,350,,660"), correct=True)
    with pytest.raises(Refusal, match="results but no composition"):
        notebook.undo(1)
    with pytest.raises(Refusal, match="First undo change 3"):
        notebook.undo(2)
    with pytest.raises(Refusal, match="results but no T_iso"):
        notebook.retract("a", "T_iso", required=["T_iso"])
    for _ in range(2):
        notebook.undo()
    assert notebook.add(sheet(HEADER, "A,a,,,,350,,600")).measurements


def test_a_stock_alloy_is_cast_from_the_start(notebook, sheet):
    stock = Melt("S", {"C": 0.4}, "cast", process={"grain_size": 30})
    notebook.add_batch("find", 0, [stock], [Specimen("S-1", "S", {"T_iso": 350}, "pending")])
    assert notebook.cancel()[0].process == {"T_iso": 350, "grain_size": 30}
    assert notebook.contents().melts["S"] == stock
    notebook.add(sheet("melt,C", "S,0.42"))
    assert notebook.contents().melts["S"].aim == {"C": 0.4}


def test_like_names_with_other_contents_are_two_melts(notebook, sheet):
    notebook.add(sheet(HEADER, "1.1,,0.4,1,1,350,310,600,,"))
    notebook.add(sheet(HEADER, "1.10,,0.5,1,1,350,290,700,,"))
    assert list(notebook.contents().melts) == ["1.1", "1.10"]


def test_a_correction_of_one_cell_takes_nothing_else_away(notebook, sheet):
    notebook.add(sheet(HEADER, "A,a,0.4,1,1,350,310,600,<50,500", "A,b,,,,400,,90,120,"))
    notebook.add(sheet(HEADER, "A,a,,,,,,660,,", "A,b,,,,,,,<50,"), correct=True)
    assert (values(notebook, "Ms_RA"), values(notebook, "HV")) == (["<50", "<50"], [500])


def test_an_equal_value_on_another_melt_is_no_move(notebook, sheet):
    notebook.add(sheet(HEADER, "A,a,0.4,1,1,350,310,600,,", "B,b,0.5,1,0,350,301,90,,"))
    notebook.add(sheet(HEADER, "A,a,,,,,,660,,", "B,b,,,,,310,,,"), correct=True)
    assert values(notebook, "Ms") == [310, 310]


def test_a_corrected_row_does_not_take_another_with_the_same_number(notebook, sheet):
    notebook.add(sheet(HEADER, "A,a,0.4,1,1,350,310,600,,"))
    notebook.add(sheet(HEADER, "B,b,0.5,1,0,350,301,90,,"))
    notebook.add(sheet(HEADER, "B,b,,,,350,,600,,"), correct=True)
    assert [(m.melt, m.cell) for m in notebook.contents().measurements if m.specimen] == [
        ("A", 600),
        ("B", 600),
    ]


@pytest.mark.parametrize(("quantity", "left"), [(None, [310]), ("Ms", [])])
def test_ms_on_a_later_row_counts_unless_it_was_itself_retracted(quantity, left, notebook, sheet):
    first = "A,a,0.4,1,1,350,310,600,,"
    notebook.add(sheet(HEADER, first))
    notebook.retract("a", quantity)
    notebook.add(sheet(HEADER, first, "A,b,,,,400,310,90,,"))
    assert values(notebook, "Ms") == left


def test_an_ms_corrected_on_one_row_is_corrected_for_the_rows_that_repeat_it(notebook, sheet):
    notebook.add(sheet(HEADER, "A,a,0.4,1,1,350,310,600,,", "A,b,,,,400,310,90,,"))
    notebook.add(sheet(HEADER, "A,a,,,,,320,,,"), correct=True)
    assert values(notebook, "Ms") == [320]


def test_results_on_the_wrong_planned_specimen_give_it_back_to_the_plan(proposed, sheet):
    header = "melt,specimen,T_iso,t90,p_accept"
    proposed.add(sheet(header, "M07,M07-1,350,240,0.5", "M07,M07-2,400,,0.5"))
    right = sheet(header, "M07,M07-1,350,,0.5", "M07,M07-2,400,240,0.5")
    with pytest.raises(Refusal, match="looks like M07-1"):
        proposed.add(right, correct=True)
    proposed.add(right, replaces=["week.csv"])
    assert listed(proposed, "done") == [("M07", "M07-2")]
    assert ("M07", "M07-1") in listed(proposed, "pending")


def test_a_retracted_specimen_stays_out_when_its_row_changes(notebook, sheet, in_force):
    notebook.add(sheet(HEADER, *FIRST))
    notebook.retract("a")
    changed = sheet(HEADER, "A,a,0.4,1,1,350,315,660,,500", *FIRST[1:])
    assert "stay out too" in notebook.add(changed, correct=True).notes[0]
    notebook.add(changed)
    assert [m.cell for m in notebook.contents().measurements] == [90, 900]
    notebook.unretract("a")
    assert in_force(notebook.contents()) == in_force(contents_of(changed))


def test_one_retracted_value_may_be_replaced_or_joined_by_others(notebook, sheet):
    notebook.add(sheet(HEADER, *FIRST))
    notebook.retract("a", "t90")
    notebook.retract("b", "t90")
    notebook.add(sheet(HEADER, "A,a,,,,350,310,660,,", "A,b,,,,375,,90,,500"))
    assert (values(notebook, "t90"), values(notebook, "HV")) == ([900, 660], [500])


@pytest.mark.parametrize("names", [("", ""), ("a", "b")])
def test_a_row_without_results_is_pending_until_it_has_one(names, notebook, sheet):
    first, second = (f"A,{name},0.4,1,1" for name in names)
    planned = sheet(HEADER, f"{first},350", f"{second},355")
    assert "stored as pending" in notebook.add(planned).notes[0]
    (_, a), (_, b) = listed(notebook, "pending")
    assert notebook.contents().melts["A"].status == "cast"
    notebook.replan("A", [Specimen(n, "A", {"T_iso": t}, "pending", advice={"why": ""})
                          for n, t in ((a, 400), (b, 355))])  # fmt: skip
    for each in (planned, sheet(HEADER, f"{first},350", f"{second},355,,600"), planned):
        assert all("stored already" in note for note in notebook.add(each).notes)
    assert (listed(notebook, "pending"), listed(notebook, "done")) == ([("A", a)], [("A", b)])
    assert notebook.contents().specimens[0].process == {"T_iso": 400}
    notebook.cancel()
    notebook.add(planned)
    assert not listed(notebook, "pending")
    assert [s.name for s in notebook.reinstate(["A"])] == [a]


def test_a_labs_own_plan_follows_its_sheet(notebook, sheet):
    notebook.add(sheet(HEADER, "M70,a,0.4,1,1,350,,600", "M70,b,,,,375", "M70,c,,,,400"))
    right = sheet(HEADER, "M07,a,0.4,1,1,350,,600", "M07,b,,,,375", "M07,c,,,,400")
    notebook.add(right, replaces=["week.csv"])
    assert listed(notebook, "pending") == [("M07", "b"), ("M07", "c")]
    assert notebook.contents().melts["M70"].status == "cancelled"
    notebook.add(sheet(HEADER, "M07,b,,,,375,,700", "M07,c,,,,425"))
    waiting = [s for s in notebook.contents().specimens if s.status == "pending"]
    assert {s.name: s.process["T_iso"] for s in waiting} == {"c": 425}


def test_each_reading_of_ms_is_kept_and_goes_with_its_specimen(notebook, case, sheet):
    notebook.add(case("ms_each"))
    notebook.add(sheet(HEADER, "L7,L7-3,,,,400,313,80,,", "L7,L7-4,,,,425,316,70,,"))
    assert values(notebook, "Ms") == [310, 313, 316]
    for row in ("L7,L7-1,,,,,313,,,", "L7,,,,,,320,,,"):
        with pytest.raises(Refusal, match=r"Ms of L7 is 3\d\d, but was 310"):
            notebook.add(sheet(HEADER, row))
    notebook.retract("L7-1")
    notebook.retract("L7-2")
    assert values(notebook, "Ms") == [313, 316]


def test_two_labs_may_test_one_specimen(notebook, sheet):
    both = sheet("melt,specimen,C,Si,T_iso,HV,lab", "A,a,0.4,1,350,500,", "A,a,,,350,520,partner")
    assert "gives no Mn for A" in notebook.add(both).notes[0]
    assert not notebook.add(both).measurements
    assert (values(notebook, "HV"), listed(notebook, "done")) == ([500, 520], [("A", "a")])


def test_words_are_shown_as_they_were_typed(notebook, layout):
    words = (Column("cracked", "", (0, 1), yes_no=True), Column("Fs", "°C", (0, 900), absent=0))

    def add(cells):
        text = f"melt,C,T_iso,cracked,Fs\nA,0.4,350,{cells}"
        notebook.add(read_sheet(File("week.csv", text.encode()), replace(layout, quantities=words)))

    add("yes,none")
    assert [row["number"] for row in notebook.history() if row["kind"] == "result"] == [
        "yes",
        "none",
    ]
    with pytest.raises(Refusal, match=r"is no, but was yes.*is 700, but was none"):
        add("no,700")


def test_a_melt_added_to_a_proposal_is_cast(notebook, case):
    assert "M01" in notebook.add(case("proposal_plus_melt")).notes[0]
    assert {name: m.status for name, m in notebook.contents().melts.items()} == {"L9": "cast"}


def test_the_aim_never_comes_back_over_an_analysis(proposed, sheet):
    growing = [HEADER, "M07,M07-1,0.4,1.5,1,350,,240,,"]
    proposed.add(sheet(*growing))
    proposed.add(sheet("melt,C,Si,Mn,Ms", "M07,0.43,1.55,1,320"))
    for correct in (False, True):
        proposed.add(sheet(*growing, "M07,M07-2,0.4,1.5,1,400,,90,,"), correct=correct)
    melt = proposed.contents().melts["M07"]
    assert (melt.composition["C"], melt.composition["Si"], melt.aim["C"]) == (0.43, 1.55, 0.4)


@pytest.mark.parametrize("row", ["M07,4.0,1.5,1", "M07,0.04,1.5,1", "M08,0.6,0,2"])
def test_an_analysis_far_from_its_aim_must_be_confirmed(row, proposed, sheet):
    with pytest.raises(Refusal, match=r"far from its aim.*--correct"):
        proposed.add(sheet("melt,C,Si,Mn", row))
    proposed.add(sheet("melt,C,Si,Mn", row), correct=True)
    assert proposed.contents().melts[row[:3]].aim


def test_only_a_specimens_own_result_takes_it_off_the_plan(proposed, sheet, layout):
    plan = listed(proposed, "pending")
    proposed.add_run(Run(File("M08-1.asc", b"noise"), {"T_iso": 350}, {}), layout)
    assert proposed.contents().melts["M08"].status == "pending"
    proposed.add_run(Run(File("M08-1 quench.asc", b"quench"), {}, {"Ms": Value(250)}), layout)
    proposed.add(sheet(HEADER, "M07,M07-1,,,,350,320,,,", "M07,,,,,400,320,,,"))
    assert (listed(proposed, "pending"), values(proposed, "Ms")) == (plan, [250, 320])


def test_a_failed_melt_stays_failed_until_the_lab_says_otherwise(proposed, sheet, layout):
    before = proposed.contents()
    proposed.cancel(["M08"], failed=True)
    with pytest.raises(Refusal, match="casting failed"):
        proposed.add_run(Run(File("M08.asc", b"run"), {}, {"Ms": Value(250)}), layout)
    with pytest.raises(Refusal, match="casting failed"):
        proposed.add(sheet("melt,Ms", "M08,250"))
    proposed.cancel(["M07"])
    assert len(proposed.reinstate(["M07", "M08"])) == 4
    assert proposed.contents() == before


def test_planned_conditions_give_way_to_what_was_run(proposed, layout):
    layout = replace(layout, optional=(Column("hold_s", "s", (1, 1e7)),))

    def add(*lines):
        text = "\n".join(["melt,specimen,T_iso,hold_s,HV", *lines])
        proposed.add(read_sheet(File("week.csv", text.encode()), layout))

    proposed.add(read_sheet(File("cast.csv", b"melt,C\nM07,0.41"), layout))
    plans = {"M07-1": 360, "M07-2": 410, "M07-3": 430}
    new = [Specimen(n, "M07", {"T_iso": t, "hold_s": 900}, "pending") for n, t in plans.items()]
    proposed.replan("m07", new)
    assert (listed(proposed, "cancelled"), len(proposed.batches())) == ([("M07", "M07-10")], 1)
    add("M07,,360,5000,500", "M07,,410,900,450", "M07,,430,900,400")
    run = Run(File("M07-2.asc", b"run"), {"T_iso": 410, "hold_s": 300}, {"t90": Value(90)})
    proposed.add_run(run, layout)
    add("M07,,360,5000,500", "M07,,410,900,450", "M07,,430,1000,400")
    done = [s for s in proposed.contents().specimens if s.status == "done"]
    assert {s.name: s.process["hold_s"] for s in done} == {
        "M07-1": 5000,
        "M07-2": 300,
        "M07-3": 1000,
    }


def test_a_correction_with_new_rows_need_not_repeat_the_old(notebook, sheet):
    notebook.add(sheet(HEADER, "A,a,0.4,1,1,350,310,600,,", "A,b,,,,375,,90,,", "A,c,,,,400,,80,,"))
    notebook.add(sheet(HEADER, "A,a,,,,350,,660,,", "A,d,,,,375,,70,,"), correct=True)
    notebook.add(sheet(HEADER, "B,,0.6,1,1,375,280,900,,"), correct=True)
    assert values(notebook, "t90") == [90, 80, 660, 70, 900]


@pytest.mark.parametrize(("typed", "kept"), [(340, [340]), (150, [355, 352, 150])])
def test_a_typed_ms_overrules_runs_unless_several_contradict_it(
    typed, kept, notebook, sheet, layout
):
    notebook.add(sheet("melt,C,Si,Mn", "L7,0.4,1,1"))
    for reading in (355, 352):
        run = Run(File(f"L7 {reading}.asc", b"%d" % reading), {}, {"Ms": Value(reading)})
        notebook.add_run(run, layout)
    (note,) = notebook.add(sheet("melt,Ms", f"L7,{typed}")).notes
    assert (values(notebook, "Ms"), "overrules" in note) == (kept, True)


def test_a_superseded_proposal_says_nothing_against_what_was_run(proposed, layout):
    layout = replace(layout, optional=(Column("hold_s", "s", (1, 1e7)),))

    def add(cells, correct=True):
        text = f"melt,specimen,T_iso,hold_s,t90,HV,p_accept\nM07,M07-1,{cells},0.5"
        proposed.add(read_sheet(File("week.csv", text.encode()), layout), correct=correct)
        return proposed.contents().specimens[0].process

    proposed.add(read_sheet(File("cast.csv", b"melt,C\nM07,0.41"), layout))
    for plan in ({"T_iso": 350, "hold_s": 900}, {"T_iso": 370, "hold_s": 1200}):
        proposed.replan("M07", [Specimen("M07-1", "M07", plan, "pending")])
    run = {"T_iso": 370, "hold_s": 2000}
    assert add("370,2000,500,") == add("350,900,,") == add("350,900,,450", False) == run
    assert add("370,1200,500,") == {"T_iso": 370, "hold_s": 1200}


def test_a_saved_state_has_the_revision_that_it_had_in_memory(notebook, sheet):
    notebook.add(sheet(HEADER, "A,a,0.4,1,1,350,310,600,-0.0,"))
    with Notebook.open(notebook.path) as again:
        assert again.view().revision == notebook.view().revision
