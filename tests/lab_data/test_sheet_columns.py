"""Columns other than numbers, a lab's own headings, and DataFrames."""

from dataclasses import replace

import pandas as pd
import pytest

from lab_data.errors import Refusal
from lab_data.layout import Column
from lab_data.records import File, Value
from lab_data.sheets import file_of_frame, read_alloys, read_sheet


@pytest.fixture(scope="module")
def layout(layout):
    seen = Column("pearlite_seen", "", (0, 1), yes_no=True)
    return replace(layout, quantities=(*layout.quantities, seen))


def read(layout, *lines):
    return read_sheet(File("week.csv", "\n".join(lines).encode()), layout)


def test_yes_and_no(layout):
    answers = ["Yes", "no", "y", "N", "TRUE", "false", "ja", "nein", "1", "0"]
    rows = read(layout, "melt,pearlite_seen", *(f"M7,{answer}" for answer in answers)).rows
    assert [row.values["pearlite_seen"] for row in rows] == [Value(1), Value(0)] * 5
    with pytest.raises(Refusal, match="'some' is neither yes nor no"):
        read(layout, "melt,pearlite_seen", "M7,some")


def test_a_labs_own_headings_and_its_remarks(layout):
    own = {"Guss": "melt", "Dauer": "t90 [min]", "Gerät": "lab", "Ms": "", "Kohlenstoff": "C"}
    header = "Guss,Kohlenstoff,dauer,Gerät,Ms,date,operator,notes"
    sheet = read(replace(layout, headings=own), header, "M7,0.4,4,old,x,2024-05-01,Jo,")
    (row,) = sheet.rows
    assert (row.melt, row.composition, row.values) == ("M7", {"C": 0.4}, {"t90": Value(240)})
    assert (row.lab, row.remarks) == ("old", {"date": "2024-05-01", "operator": "Jo"})
    assert not sheet.notes


def test_a_data_frame(layout):
    columns = {
        "t90": pd.to_timedelta(["20 min", None]),
        "Ms_RA": ["<50", None],
        "RA": [1.234, float("nan")],
        "pearlite_seen": [True, False],
    }
    frame = pd.DataFrame(columns, index=pd.Index([7.0, 8.0], name="melt"))
    first, second = read_sheet(file_of_frame(frame), layout).rows
    assert (first.melt, second.melt, second.values) == ("7", "8", {"pearlite_seen": Value(0)})
    assert list(map(str, first.values.values())) == ["1200", "<50", "1.234", "1"]


def test_none_stands_for_what_does_not_happen(layout):
    start = Column("Fs", "°C", (300, 900), absent=0)
    (row,) = read(replace(layout, quantities=(start,)), "melt,Fs [K]", "M7,None").rows
    assert row.values == {"Fs": Value(0)}


def test_a_choice_is_read_as_its_declared_name(layout):
    bath = Column("bath", "", (0, 1), choices=("salt", "Lead", "2"))
    layout = replace(layout, optional=(bath,))
    lines = [
        "melt,T_iso,bath,HV",
        "M7,350,SALT,400",
        "M7,350,lead,410",
        "M7,350,2,9e1",
        "M7,350,,99",
    ]
    baths = [row.process.get("bath") for row in read(layout, *lines).rows]
    assert baths == ["salt", "Lead", "2", None]
    with pytest.raises(Refusal, match=r"row 6, column bath: 'oil' is not a choice.*salt, Lead, 2"):
        read(layout, *lines, "M7,350,oil,400")


def test_the_balance_is_the_layouts_own(layout):
    casting = replace(layout, elements=("Si", "Mg"), balance="Al")
    (row,) = read(casting, "melt,Al,Si,Mg,Fe", "A356,bal.,7,0.35,0.12").rows
    assert row.composition == {"Si": 7, "Mg": 0.35, "Fe": 0.12}


def test_a_campaign_may_have_no_elements(layout):
    layout = replace(layout, elements=())
    (row,) = read(layout, "melt,T_iso,HV", "bar,350,400").rows
    assert (row.composition, row.process) == ({}, {"T_iso": 350})
    rows = read_alloys(File("holds.csv", b"T_iso,notes\n350,\n400,"), layout).rows
    assert [row.process for row in rows] == [{"T_iso": 350}, {"T_iso": 400}]


def test_only_a_template_knows_what_is_a_lot_of_an_element_without_a_range(layout):
    blank = replace(layout, elements=("C",), ranges={"C": (0.2, 0.6)}, usual_most={})
    lines = "melt,C,Si,Mn", "A,0.4,1.62,0.8"
    assert (
        read_sheet(File("a.csv", "\n".join(lines).encode()), blank).rows[0].composition["Si"]
        == 1.62
    )
    with pytest.raises(Refusal, match="looks like ppm"):
        read(replace(blank, usual_most={"C": 2, "Si": 1, "Mn": 2}), *lines)


def test_shares_that_cannot_be_of_one_specimen_are_refused(layout):
    shares = tuple(Column(name, "%", (0, 100), is_share=True) for name in ("f_bainite", "RA"))
    layout = replace(layout, quantities=shares)
    assert len(read(layout, "melt,f_bainite,RA", "A,92,12", "B,90,<60").rows) == 2
    with pytest.raises(Refusal, match="row 3: f_bainite >80, RA 60 add up to 140 %"):
        read(layout, "melt,f_bainite,RA", "A,92,12", "B,>80,60")
