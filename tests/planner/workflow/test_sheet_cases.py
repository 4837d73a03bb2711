"""Sheets against the shipped templates, and against campaigns that a lab declares itself.

The sheets are made up, except those of the tests that use ``shared_data``.
"""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lab_data.errors import Refusal
from lab_data.records import File
from lab_data.sheets import is_sheet, read_alloys, read_sheet
from lab_data.tables import read_file
from planner import Campaign
from planner.workflow.inputs import as_file

pytestmark = pytest.mark.usefixtures("rough_shares")

CASES = Path(__file__).parents[2] / "lab_data" / "sheet_cases"
CASTING = """
template = "blank"
balance = "Al"
[elements]
Si = { low = 6, high = 12 }
Mg = { low = 0.2, high = 3 }
[process]
age_h = { low = 1, high = 100, log = true, unit = "h" }
[properties]
HB = { unit = "HB" }
"""
STEEL = {"C": 0.4, "Si": 1.5, "Mn": 1, "Cr": 1, "Al": 0, "Mo": 0.2, "V": 0, "T_iso": 350}


def layout_of(folder, toml=None, template="blank"):
    if not (folder / "campaign.toml").exists():
        Campaign.create(folder, template=template)
    if toml:
        (folder / "campaign.toml").write_text(toml, encoding="utf-8")
    return Campaign(folder).workspace.study.layout


@pytest.fixture(scope="module")
def steel(tmp_path_factory):
    return layout_of(tmp_path_factory.mktemp("steel"), template="austempering")


@pytest.fixture(scope="module")
def casting(tmp_path_factory):
    return layout_of(tmp_path_factory.mktemp("casting"), CASTING)


def file_of(source):
    if "|" in source:
        return File("week.csv", source.replace("|", "\n").encode())
    return read_file(CASES / source)


def read(source, layout, **headings):
    layout = replace(layout, headings=headings)
    assert is_sheet(file_of(source), layout)
    return read_sheet(file_of(source), layout)


def brief(sheet):
    """Such as ``L1 a 300 HV=500, L1 350``."""
    rows = (
        [row.melt, row.specimen, *(f"{n:g}" for n in row.process.values())]
        + [f"{name}{v.relation}{v.number:g}" for name, v in row.values.items()]
        for row in sheet.rows
    )
    return ", ".join(" ".join(filter(None, row)) for row in rows)


def pasted(toml, message):
    """The campaign, with each line that a message offers under the section that it names."""
    for section, lines in re.findall(r"under (\[\w+\]).*\n((?:  .*\n?)+)", message):
        toml = toml if f"\n{section}" in toml else f"{toml}\n{section}\n"
        toml = toml.replace(f"\n{section}", f"\n{section}\n{lines}\n", 1)
    return toml


READ = {
    "melt_named_Std.csv": "Hi-Al 300 HV=560, Hi-Al 350 HV=470, "
    "Std 300 HV=520, Std 325 HV=440, Std 375 HV=400",
    "melt_Si-mittel.csv": "Si-niedrig 300 HV=520, Si-mittel 300 HV=560, Si-hoch 300 HV=600",
    "initials_left.csv": "L1 300 HV=520, L1 350 HV=440, L1 375 HV=410, L1 400 HV=380",
    "mean_by_chance.csv": "L1 300 HV=520, L1 325 HV=480, L1 350 HV=440, "
    "L2 300 HV=500, L2 350 HV=400, L2 325 HV=450",
    "format_condition.xlsx": "L1 300 t90=600, L1 450 t90>10800",
    "zero_hidden.xlsx": "L2 380, L2 400, L2 420",
    "specimen_1.10.xlsx": "L1 1.1 300 HV=500, L1 1.10 300 Ys=1200",
    "merged_two_rows.xlsx": "L1 300 Ms=300 HV=500, L1 350 HV=450",
}
REFUSED = {
    "aim_label_right.csv": r"row 2 may be a summary or an aim \('aim'\)",
    "worksheet_predicted.xlsx": "worksheet 'Predicted'.*put # before its name",
    "t90_min_max.csv": "'t90 min' may be a minimum",
    "title_minutes.csv": "may mean that it is in minutes",
    "melt,C,Si,Mn,Mg|L1,0.4,1.5,1,2.5": "2.5 is a lot for wt.%",
    "melt,C,Si,Mn|L1,0.4,1.5,1|G1,3.6,2.5,0.3": "row 3: with 3.6 % C this is a cast iron",
}


@pytest.mark.parametrize("source", READ)
def test_is_read(source, steel):
    assert brief(read(source, steel)) == READ[source]


@pytest.mark.parametrize("source", REFUSED)
def test_is_refused(source, steel):
    with pytest.raises(Refusal, match=REFUSED[source]):
        read(source, steel)


def test_initials_in_an_unknown_column_are_no_statistics(steel):
    text = (CASES / "initials_left.csv").read_text().replace("Operator ID", "Who")
    assert brief(read(text.replace("\n", "|"), steel)) == READ["initials_left.csv"]


def test_an_alloy_to_predict_may_have_any_name_but_must_be_of_the_templates_kind(steel):
    rows = read_alloys(file_of("predict_labels.csv"), steel).rows
    assert [row.melt for row in rows] == ["low", "target", "max"]
    with pytest.raises(Refusal, match=r"row 3: with 3\.6 % C this is a cast iron"):
        read_alloys(file_of("C,Si|0.4,2|3.6,2.5"), steel)
    assert read_alloys(file_of("C,Si|0.4,2"), steel).rows[0].composition["Mn"] == 0
    with pytest.raises(Refusal, match="row 3 gives no C"):
        read_alloys(file_of("C,Si|0.4,2|,2.5"), steel)


def test_a_lab_is_one_in_any_letter_case(steel):
    assert [row.lab for row in read("lab_case.csv", steel).rows] == ["Leoben"] * 3


@pytest.mark.parametrize(("source", "t90"), [("map_1.csv", 600), ("map_2.csv", 400)])
def test_a_files_own_unit_goes_before_that_of_a_map(source, t90, steel):
    assert read(source, steel, Zeit="t90 [min]").rows[0].values["t90"].number == t90


def test_a_force_and_a_length_are_no_elements(tmp_path):
    layout = layout_of(tmp_path, template="hot-strength")
    assert read("tensile_melt.csv", layout).rows[0].composition["Cr"] == 1
    for source, strengths in (("tensile_one_row.csv", [570]), ("tensile_iso6892.csv", [570, 562])):
        rows = read(source, layout).rows
        assert [row.values["tensile_strength"].number for row in rows] == strengths
        assert not any(row.composition for row in rows)


def test_a_casting_of_another_base_metal(casting):
    (row,) = read("melt,Al,Si,Mg,Fe,Sr [ppm],age_h,HB|A1,90.35,7,2.5,0.13,200,8,95", casting).rows
    assert row.composition == {"Si": 7, "Mg": 2.5, "Fe": 0.13, "Sr": 0.02}
    with pytest.raises(Refusal, match="'P': 4 is a lot"):
        read("melt,Si,Mg,P|A1,7,0.3,4", casting)
    with pytest.raises(Refusal, match=r"like 'Si \[mass fraction\]'"):
        read("melt,Si,Mg|A1,0.07,0.003", casting)


def test_shares_may_add_up_to_100(casting):
    ranges = dict.fromkeys(("Co", "Cr", "Fe", "Ni"), (0, 50))
    layout = replace(casting, elements=tuple(ranges), ranges=ranges)
    (row,) = read("melt,Co,Cr,Fe,Ni|H1,25.1,25,25.1,25", layout).rows
    assert row.composition == {"Co": 25.1, "Cr": 25, "Fe": 25.1, "Ni": 25}


def test_a_fixed_element_needs_no_column(casting):
    one_alloy = replace(casting, ranges={"Si": (7, 7), "Mg": (0.35, 0.35)})
    sheet = read_alloys(file_of("age_h|4|8"), one_alloy)
    assert [row.composition for row in sheet.rows] == [{"Si": 7, "Mg": 0.35}] * 2
    assert not sheet.notes
    assert brief(read("age_h,HB|4,80|8,95", one_alloy)) == "alloy 4 HB=80, alloy 8 HB=95"


def test_a_list_of_treatments(steel):
    rows = read_alloys(file_of("T_iso|300|350"), steel, may_lack_alloy=True).rows
    assert [(row.composition, row.process["T_iso"]) for row in rows] == [({}, 300), ({}, 350)]


def test_without_a_column_of_melts_an_analysis_has_the_same_name_in_every_file(casting):
    first = read("Si,Mg,age_h,HB|7,0.3,4,80|9,0.3,4,85|7,0.3,8,95", casting).rows
    (later,) = read("Mg,Si,Fe,age_h,HB|0.30,9.0,0,8,99", casting).rows
    assert first[0].melt == first[2].melt != first[1].melt == later.melt
    with pytest.raises(Refusal, match="--map 'Guss=melt'"):
        read("Guss,Si,Mg,age_h,HB|11,7,0.3,4,80|12,9,0.3,4,85", casting)


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("tempering.csv", ['T_temper = { low = 200, high = 600, unit = "°C" }']),
        (
            "bath_category.csv",
            [
                'bath = { choices = ["salt", "lead"], per = "specimen" }',
                'KV = { unit = "", per = "specimen" }',
            ],
        ),
    ],
)
def test_an_undeclared_input_is_refused_with_lines_that_work(source, lines, tmp_path):
    layout = layout_of(tmp_path, template="austempering")
    with pytest.raises(Refusal, match="row 2 and row 3 would count as replicates") as refusal:
        read(source, layout)
    assert re.findall(r"(?m)^  (.*)", str(refusal.value)) == lines
    name = lines[0].split()[0]
    assert name not in read(source, layout, **{name: "notes"}).rows[0].process
    toml = pasted((tmp_path / "campaign.toml").read_text(encoding="utf-8"), str(refusal.value))
    first, second, *_ = read(source, layout_of(tmp_path, toml)).rows
    assert first.process[name] != second.process[name]
    assert first.values.keys() == second.values.keys() != set()


def test_replicates_that_differ_in_a_count_or_a_measured_column_are_read(steel):
    text = (
        "melt,No.,T_iso,HV,KV [J]|L1,1,350,450,21|L1,2,350,460,24|L2,1,350,400,33|L2,2,350,410,21"
    )
    sheet = read(text, steel)
    assert len(sheet.rows) == 4
    assert sheet.notes[-1].endswith(
        '[properties] in campaign.toml:\n  KV = { unit = "J", per = "specimen" }'
    )


def test_rows_given_in_python(steel):
    rows = ({**STEEL, "C": np.float32(0.41), "hold_s": 312.345, "V": pd.NA} for _ in range(2))
    first, _ = read_alloys(as_file(rows), steel).rows
    assert (first.composition["C"], first.composition["V"]) == (0.41, 0)
    assert first.process["hold_s"] == 312.345


def test_predictions_keep_a_frames_rows_and_index(campaign):
    frame = pd.DataFrame([STEEL, {}, {**STEEL, "C": 0.6}], index=[7, 3, 5]).convert_dtypes()
    predicted = campaign.predict(frame).to_pandas()
    assert predicted["C"].fillna(0).to_dict() == {7: 0.4, 3: 0, 5: 0.6}
    assert predicted["Ms"][7] > predicted["Ms"][5]


def test_a_mapped_heading_serves_predictions_too(campaign):
    campaign.ingest(file_of("melt,C,Si,Mn,Bad,HV|L1,0.4,1.5,1,350,450"), headings={"Bad": "T_iso"})
    (row,) = campaign.read_alloys(file_of("C,Si,Mn,Bad|0.4,1.5,1,325")).rows
    assert row.process == {"T_iso": 325}


def test_a_column_that_is_mapped_away_is_named_once_the_campaign_knows_it(steel):
    notes = read("melt,T_iso,hold_s,HV|L1,350,60,450", steel, hold_s="notes").notes
    assert "'hold_s' is mapped to notes. To have it read, give --map 'hold_s='" in notes[0]


@pytest.mark.parametrize(
    ("name", "result", "rows", "melts"),
    [
        ("tempering.csv", "Final_hardness_HRC_post_tempering", 1466, 37),
        ("nims_quenched_and_tempered.csv", "Fatigue_Strength", 360, 120),
    ],
)
def test_a_published_table_is_read_once_the_offered_lines_are_pasted(
    name, result, rows, melts, shared_data, tmp_path
):
    file = read_file(shared_data / "literature" / "campaigns" / name)
    with pytest.raises(Refusal) as refusal:
        read_sheet(file, layout_of(tmp_path))
    toml = pasted((tmp_path / "campaign.toml").read_text(encoding="utf-8"), str(refusal.value))
    sheet = read_sheet(file, layout_of(tmp_path, toml))
    assert (len(sheet.rows), len({row.melt for row in sheet.rows})) == (rows, melts)
    assert all(result in row.values and len(row.process) > 1 for row in sheet.rows)
