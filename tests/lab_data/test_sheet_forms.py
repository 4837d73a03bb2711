"""Sheets as labs lay them out. Each is read to the right values, or refused with its cause.

All are made up.
"""

import csv
import datetime
import io
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import openpyxl
import pytest
from openpyxl.styles import Font
from xlfmt import format_value

from lab_data.errors import Refusal
from lab_data.layout import Column
from lab_data.records import File, Value
from lab_data.sheets import is_sheet, read_alloys, read_sheet
from lab_data.tables import read_file, read_grids
from planner.problem.undeclared import advise

CASES = Path(__file__).with_name("sheet_cases")


@pytest.fixture(scope="module")
def layout(layout):
    aliases = {"HV": ("hardness",), "T_iso": ("austempering temp",)}

    def with_aliases(columns):
        return tuple(replace(c, aliases=aliases.get(c.name, c.aliases)) for c in columns)

    more = (Column("UTS", "MPa", (100, 4000)), Column("dilatation", "%", (-1, 2)))
    hold = Column("hold_s", "s", (1, 1e7), aliases=("hold", "hold time"))
    return replace(
        layout,
        advise=advise,
        ranges={"C": (0.2, 1), "Si": (1, 4), "Mn": (0, 4)},
        usual_most=dict.fromkeys(("Cr", "Al", "Mo", "Ni", "Cu", "V", "Ti", "Nb", "W"), 4)
        | {"B": 0.1, "N": 1},
        process=with_aliases(layout.process),
        quantities=with_aliases(layout.quantities) + more,
        optional=(hold, Column("quench_rate", "K/s", (0.1, 3000))),
    )


def file_of(source):
    """A case by its name, or text with ``|`` for the end of a line."""
    if isinstance(source, File):
        return source
    if source.endswith((".csv", ".xlsx")):
        return read_file(CASES / source)
    return File("week.csv", source.replace("|", "\n").encode())


def results(sheet):
    """Such as ``L7 350: t90=600 Ms_RA<50 | L8: Ms=310``."""
    return " | ".join(
        " ".join([row.melt, *(f"{number:g}" for number in row.process.values())])
        + ":"
        + "".join(f" {name}{v.relation}{v.number:g}" for name, v in row.values.items())
        for row in sheet.rows
        if row.values
    )


TWO_HOLDS = "L7 300: t90=1200 | L7 350: t90=600"
TRIPLE = "L7 350: HV=450 | L7 350: HV=460 | L7 350: HV="
FOUR_RESULTS = "L7 300: t90=1200 Ms_RA<50 | L7 350: t90=600 Ms_RA=80"
READ = {
    "melt,T_iso,t90|L7,350,600|L7 (mean),350,600|L7 (SD),,0": "L7 350: t90=600",
    "melt,T_iso,t90,|L7,350,600,|,350,600,<- mean": "L7 350: t90=600",
    # Units around the names
    "units_above.csv": "L7 350: Ms=310 t90=1200 Ms_RA<50",
    ",,(min)|melt,T_iso,t90|L7,350,20": "L7 350: t90=1200",
    "Unit,K,h|melt,T_iso,t90|L7,623.15,0.5": "L7 350: t90=1800",
    "melt,T_iso,Ms,t90|-,C,C,Minuten|L7,350,310,20": "L7 350: Ms=310 t90=1200",
    ",,Times (min),|melt,T_iso,t90,hold_s|L7,350,20,60": "L7 350 3600: t90=1200",
    "melt,T_iso,t90 (min)|,°C,min|L7,350,20": "L7 350: t90=1200",
    "Week 12 (furnace K)|Operator:,Jo|melt,T_iso,t90|L7,350,600": "L7 350: t90=600",
    "Units:,°C,min|melt,T_iso,t90|L7,350,20": "L7 350: t90=1200",
    # Headers of several rows
    "tworow.csv": "L7 350: Ms=310 t90=600 Ms_RA<50",
    "Heat,Analysis,,Hold,Results,|No.,C,Si,T_iso,Ms,t90|,%,%,°C,°C,min|L7,.4,2,350,310,20": (
        "L7 350: Ms=310 t90=1200"
    ),
    "melt,Analysis,,,T_iso,Ms,RA,t90|,C,Si,Mn,°C,°C,%,min|L7,.4,2,1,350,310,12,20": (
        "L7 350: Ms=310 t90=1200 RA=12"
    ),
    ",,Calculated,,Measured,|melt,T_iso,Ms,t90,Ms,t90|L7,350,290,9,310,600": (
        "L7 350: Ms=310 t90=600"
    ),
    "1,2,3|melt,T_iso,t90|L7,350,600": "L7 350: t90=600",
    # Summaries
    "mean_sd_rows.csv": "L7 350: Ms=310 t90=600 Ms_RA<50 | L7 350: t90=700 Ms_RA<50",
    "melt,T_iso,t90|L7,350,600|L7 mean,350,600|Std. dev.,0,0|n,1,1|Max,350,600": "L7 350: t90=600",
    "#,melt,T_iso,t90|1,L7,350,600|Mittelwert,,350,600|Ø (n=1),,350,600": "L7 350: t90=600",
    "melt,specimen,T_iso,t90|L7,s,300,1200|L7,x,350,600": TWO_HOLDS,
    "melt,T_iso,t90,notes|SD 1,350,600|,350,600,mean|S.D.,0,0|SEM,0,0": "SD 1 350: t90=600",
    "melt,T_iso,t90|L7,300,1200|L7,350,600|,325,900": TWO_HOLDS + " | L7 325: t90=900",
    "melt,T_iso,t90|Min,300,1200|Max,350,600": "Min 300: t90=1200 | Max 350: t90=600",
    "melt,T_iso,t90,notes|L7,300,1200,mean of 3|L7,350,600,target met": TWO_HOLDS,
    "melt,T_iso,t90|L7,300,1200|L7,350,600|# old furnace,400,9|Total,,1800": TWO_HOLDS,
    "melt,T_iso,HV|L7,350,450|L7,350,460|L7,350,455": TRIPLE + "455",
    "melt,T_iso,HV|L7,350,450|L7,350,460|,350,457": TRIPLE + "457",
    # Several tables
    "side.csv": "L7 350: t90=600 | L7 375: t90=500 | L8 350: t90=1500",
    "melt,C,melt,T_iso,t90|L8,.4,L7,300,1200|L7,.6,L7,350,600": TWO_HOLDS,
    "melt,T_iso,t90,,melt,T_iso,t90 (min)|L7,300,1200,,L7,350,10": TWO_HOLDS,
    "melt,C,Si,Mn|L7,.4,2,1||Results|melt,T_iso,t90|L7,300,1200|L7,350,600": TWO_HOLDS,
    "melt,T_iso,t90|L7,300,1200||melt,t90 [min],T_iso|L7,10,350": TWO_HOLDS,
    "melt,T_iso,t90|,°C,min|L7,300,20|melt,T_iso,t90|L7,350,10": TWO_HOLDS,
    "melt,C,,T_iso,alloy,t90|L7,.4,,300,A,1200|L7,,,350,A,600": TWO_HOLDS,
    # A column for each hold
    "melt,t90_300,t90_350,t90_400|L7,1200,600,": TWO_HOLDS,
    "melt,t90 @ 300 °C (min),t90 (350°C)|L7,20,600": TWO_HOLDS,
    "melt,t90_300C,Ms_RA_300C,t90 at 350,Ms (RA) 350|L7,1200,<50,600,80": FOUR_RESULTS,
    "melt,C,t90 (min),,Ms_RA,|,,300,350,300,350|L7,.4,20,10,<50,80": FOUR_RESULTS,
    ",300 °C,,350 °C,|melt,t90,Ms_RA,t90,Ms_RA|L7,1200,<50,600,80": FOUR_RESULTS,
    "melt,T_iso 1,t90 1,T_iso 2,t90 2|L7,300,1200,350,600": TWO_HOLDS,
    "melt,T_iso,t90,T_iso.1,t90.1|L7,300,1200,350,600": TWO_HOLDS,
    "melt,T_iso,Ys,Ys 200 °C|L7,350,900,700": "L7 350: Ys=900",
    ",,t90 (s),|melt,C,300,350|L7,.4,1200,600": TWO_HOLDS,
    # Several readings
    "ms_each.csv": "L7 350: Ms=310 t90=600 Ms_RA<50 | L7 375: Ms=313 t90=700 Ms_RA<50",
    "melt,Ms 1,Ms 2,Ms mean|L7,310,314,312": "L7: Ms=310 | L7: Ms=314",
    "melt,T_iso,HV1,HV2,HV3|L7,350,450,460,470": "L7 350: HV=460",
    "melt,T_iso,HV10,HV 30|L7,300,500,|L7,350,,450": "L7 300: HV=500 | L7 350: HV=450",
    "melt,T_iso,Hardness (HV0.5),Ms (measured)|L7,350,450 HV30,310": "L7 350: Ms=310 HV=450",
    # Cells
    "melt,T_iso,t90,t90 ±,HV mean,HV SD|L7,350,600,20,450,9": "L7 350: t90=600 HV=450",
    "melt,T_iso,t90,hold_s|L7,350,12:20:00 AM,1h30": "L7 350 5400: t90=1200",
    "melt,T_iso,t90,Ms (RA)|L7,350,00:20:00,<RT": "L7 350: t90=1200 Ms_RA<25",
    "melt,T_iso,t90 (min),Ms_RA|L7,350,> 3:00:00,below 50": "L7 350: t90>10800 Ms_RA<50",
    "melt,T_iso,t90 [mm:ss],Hold (h)|L7,350,20:30,1:30": "L7 350 5400: t90=1230",
    "melt,T_iso,t90,hold_s|L7,350,1 h 30 min,2 days": "L7 350 172800: t90=5400",
    "melt,T_iso,hold_s [min],quench_rate (K/min),UTS [GPa],dilatation|L7,350,60,600,1.5,0.4 %": (
        "L7 350 3600 10: UTS=1500 dilatation=0.4"
    ),
    "melt,T_iso,RA [fraction]|L7,350,0.12": "L7 350: RA=12",
    "melt;C;T_iso;Ys|L7;0.45;350;1.200": "L7 350: Ys=1200",
    "melt,C,T_iso,t90|L7,0.450,350.000,600.000": "L7 350: t90=600",
    "melt,C,T_iso,t90|L7,0.45,350,1.259": "L7 350: t90=1.259",
    "mergedRA.xlsx": "L7 350: Ms=310 t90=600 Ms_RA<50 | L7 375: t90=500 Ms_RA<50",
    "melt,L7,L7|T_iso,300,350|t90 (min),20,10|C,0.4,": TWO_HOLDS,
}
REFUSED = {
    # What may be data or not
    "melt,specimen,T_iso,t90|L7,aim,350,9|,s1,350,600": r"row 2 may be a summary or an aim \('aim'",
    "melt,T_iso,t90|L7,300,1200|L7,350,600|Mean,325,800": "row 4 may be a summary",
    "melt,T_iso,t90|L7,300,1200|L7,350,600|Max,350,1200": "row 4 may be a summary",
    "melt,T_iso,t90,Ms|L7,300,1200|L7,350,600|Mean,,900,310": "row 4 may be a summary",
    "melt,specimen,T_iso,t90|L7,b,350,600|,c,350,701|,,350,651": "row 4 .* the mean of those above",
    "melt,T_iso,t90|L7,300,1200|Now the next melt|,350,600": "row 4 names no melt",
    "L7,300,1200|melt,T_iso,t90|L8,350,600": "a row of numbers stands above the header",
    "Predicted values|melt,T_iso,t90|L7,350,600": "may say that results were not measured",
    "melt,Ms|L7,310||Predicted by the model|melt,Ms|L8,300": "may say that results were not",
    "melt,Ms|L7,310||Predicted|melt,Ms|L8,300": r"row 4 may be a summary or an aim",
    "melt,C,Si,Art|L7,0.40,2,Vorgabe|L7,0.43,2,Ist": "marked 'Ist', 'Vorgabe'",
    "summary.xlsx": "'plot', row 2 gives t90 for the same melt and treatment as .*'all', row 2",
    "hid.xlsx": "hidden cells, which may be data or not: row 3",
    "melt,T_iso,UTS,W|L7,350,900,3": "column 'W': it stands in no analysis",
    "melt,C,Lu,Si,Mn|L7,0.4,0.1,2,1": "Lu is not usual in these alloys",
    "melt,Ms|L7,310 / 314": "Give readings a column each: 'Ms 1', 'Ms 2'",
    # Units and numbers
    "melt,C (at%),Si (at%),Mn (at%)|L7,2,4,1.6": "'at%' is not a unit that C",
    "melt,C,Si,Mn,B|L7,0.4,2,1.6,0.8": "'B': 0.8 is a lot",
    "melt,T_iso,dilatation|L7,300,.005|L7,325,.0048|L7,350,.0045|L7,375,.004": "fractions of 1",
    "group_at.csv": r"column 'C': 'Composition \(at.%\)' may mean that it is in at.%",
    "Analyses in at.%||melt,C,Si|L7,2,4": "may mean that it is in at.%",
    "melt,C,Si|,at.%,at.%|L7,2,4": "'at.%' is not a unit that C can be given in",
    "All times in minutes|melt,T_iso,t90|L7,350,20": r"Head it 't90 \[minutes\]'",
    "melt,T_iso,t90|L7,350,20|t90 is in min": "may mean that it is in min",
    ",,ppm,|melt,C,B,V|L7,.4,20,0.1": "column 'V': 'ppm' may mean",
    "melt,T_iso,t90|,°C,wks|L7,350,20": "'wks' is not a unit that t90",
    "de_dotcomp.csv": r"(?s)1\.200 may mean 1200 or 1\.2.*10\.800 may mean 10800 or 10\.8",
    "melt,C,T_iso,t90|L7,0.45,350,612.5|L7,,400,>10.800": r"10\.800 may mean",
    "ppm_bare.csv": r"(?s)'B \[ppm\]'.*'Ti \[ppm\]'.*'Nb \[ppm\]'",
    "massfrac.csv": "look like mass fractions",
    "melt,C,Si,Mn|L6,.4,2,1|L7,.004,.02,.01": "row 3: the contents are too small",
    "melt,T_iso,RA|L7,300,0.12|L7,350,0.18": "may be fractions of 1",
    "ra_none.csv": "row 2, column Ms_RA: 'none' is not a number. Is <50 meant",
    "formula.xlsx": "row 2, column t90: its formula was never computed",
    "hrc.csv": "'HRC' is not a unit that HV can be given in. Convert the numbers to HV",
    "melt,T_iso,HV|L7,350,48 HRC": "'48 HRC' is in a unit that HV cannot",
    "melt,T_iso,t90|L7,350,20:00": "may begin with hours or with minutes",
    "melt,T_iso,t90 [mm:ss]|L7,350,20:30:00": "may begin with hours or with minutes",
    "melt,T_iso,t90 [hh:mm:ss]|L7,350,0.25": "is not written as hh:mm:ss",
    "melt,T_iso,t90|L7,350,1/5/2024": "is not a number",
    "melt,T_iso,t90 1,t90 2|L7,350,600,>10800": "the readings of t90 disagree",
    "melt,C,Si|L7,.45,2|L7,.60,2": r"C from 0\.45 to 0\.6 for melt L7, too far apart",
    "Element,Burn 1,Burn 2|C,.4,.41|Si,2,2|Mn,1,1": "no column 'melt'",
    "melt,t90_300,t90_350,HV|L7,1200,600,450": "column 'HV': a row holds several specimens",
    "melt,C (wt%),Si (wt%),Mn (wt%),B ppm|L7,.004,.02,.01,20": "look like mass fractions",
    "melt,C [mass fraction],Si,Mn|L7,.004,.02,.01": "Give the unit of Si, Mn",
    ",,,min||melt,T_iso,Ms,t90|L7,350,300,20": "column 't90': 'min' may mean",
    ",°C,°C,d|melt,T_iso,Ms,t90|L7,350,300,2": "'d' is not a unit that t90",
    ",Atomic percent,|melt,C,Si|L7,2,4": "may mean that it is in Atomic percent",
    "melt,T_iso,t90,unit|L7,350,20,min": "'unit: in min' may mean",
    ",,,,melt,T_iso,t90|melt,C,Si,Mn,L7,350,600|L7,.4,2,1,L7,375,500": "Line the headers up",
    "melt,C,Si,,,|L7,.4,2,,Heat,Ms|L8,.5,2,,L7,310": "Line the headers up",
    "melt,Bad,t90|L7,350,600": "no T_iso.* If it is one of 'Bad'",
}
ANALYSES = [
    "Element,L7,L8|C,0.45,0.6|Si,2.2,2|Mn,1.6,1",
    "Heat;Unit;L7|Date;;3.5.2024|C;%;0,45|Si;%;2,2|Mn;ppm;16000",
    "Spark report||Heat,L7,,|Burn,1,2,Mean|C %,0.44,0.46,0.45|Si %,2.1,2.3,2.2|Mn %,1.6,1.6,1.6",
    "melt,sample,C,Si,Mn|L7,1,0.44,2.1,1.6|,2,0.46,2.3,1.6|,Avg,0.45,2.2,1.6|,RSD %,3,6,0",
    "melt,C,Si,Mn|L7 burn 1,0.44,2.1,1.6|L7 burn 2,0.46,2.3,",
    ",Aim,,,Actual,,|melt,C,Si,Mn,C,Si,Mn|L7,0.4,2,1.5,0.45,2.2,1.6",
    "melt,C [mass fraction],Si [mass fraction],Mn [mass fraction]|L7,0.0045,0.022,0.016",
    '"In wt.%, Mn (%)"|melt,C,Si,Mn|L7,0.45,2.2,1.6',
]


@pytest.mark.parametrize("source", READ)
def test_is_read(source, layout):
    assert is_sheet(file_of(source), layout)
    assert results(read_sheet(file_of(source), layout)) == READ[source]


@pytest.mark.parametrize("source", REFUSED)
def test_is_refused(source, layout):
    assert is_sheet(file_of(source), layout)
    with pytest.raises(Refusal, match=REFUSED[source]):
        read_sheet(file_of(source), layout)


@pytest.mark.parametrize("source", ANALYSES)
def test_a_spectrometers_export(source, layout):
    assert is_sheet(file_of(source), layout)
    first = read_sheet(file_of(source), layout).rows[0]
    assert (first.melt, first.specimen) == ("L7", None)
    assert first.composition == {"C": 0.45, "Si": 2.2, "Mn": 1.6}


def test_a_curve_below_its_steels_contents_is_no_sheet(layout):
    curve = "Heat,L7|C,0.4|Si,2|Mn,1|Time,Temperature,Length|" + "0.1,25,0.002|" * 20
    assert not is_sheet(file_of(curve), layout)


@pytest.mark.parametrize(
    ("source", "note"),
    [
        ("mean_sd_rows.csv", "not stored: row 4 ('mean'), row 5 ('SD')"),
        ("melt,T_iso,t90,Ms_RA|L7,350,9,n.d.", "'n.d.' counts as not measured. If it means"),
        ("Run of 3 May|melt,Ms|L7,310", "above the header, passed over: 'Run of 3 May'"),
        ("melt,Ms,notes|L7,310,|L8,,cracked", "no content, treatment or result: week.csv, row 3"),
        ("melt,Ms,|L7,310,320", "not used: column 3"),
        ("melt,T_iso,KV (J)|L7,350,20", '\n  KV = { unit = "J", per = "specimen" }'),
        ("melt,T_iso,Wear rate|,°C,mm3/m|L7,350,2", 'Wear_rate = { unit = "mm3/m", per'),
        ("melt,T_iso,Cracked?|L7,350,yes|L7,400,no", "\n  Cracked = { yes_no = true }"),
    ],
)
def test_what_is_not_read_is_told(source, note, layout):
    assert note in " ".join(read_sheet(file_of(source), layout).notes)


def test_a_melt_added_to_a_proposal_is_told_from_the_proposed(layout):
    rows = read_sheet(file_of("proposal_plus_melt.csv"), layout).rows
    assert [(row.melt, row.proposed) for row in rows] == [("M01", True), ("L9", False)]


def test_ten_years_of_results_take_one_round_of_mending(layout):
    layout = replace(layout, elements=(*layout.elements, "V"))
    file = file_of("legacy.csv")
    with pytest.raises(Refusal) as refusal:
        read_sheet(file, layout)
    bad = re.findall(r"'(.*?)' is not a number", str(refusal.value))
    assert bad == ["ca. 40", "not finished", "420-440"]
    text = file.content.decode()
    for old, new in zip(bad, ["40", ">120", "430"], strict=True):
        text = text.replace(old, new)
    sheet = read_sheet(File(file.name, text.encode()), layout)
    first = sheet.rows[0]
    assert len(sheet.rows) == 240
    assert results(sheet).startswith("2016-01 360 7200: Ms=310 t90=258 Ms_RA<50 HV=380 UTS=1201 |")
    assert not {"V", "Cu"} & first.composition.keys()
    assert first.remarks == {"date": "2016"}
    assert 'KV = { unit = "", per = "specimen" }' in " ".join(sheet.notes)


def test_every_bad_cell_of_a_long_column_is_named(layout):
    rows = "".join(f"|L{n},350,x{n}" for n in range(40))
    with pytest.raises(Refusal, match=r"(?s)^40 problems.*row 41 \('x39'\)"):
        read_sheet(file_of("melt,T_iso,t90" + rows), layout)


def test_a_mapped_heading_keeps_its_unit(layout):
    mapped = replace(layout, headings={"Dauer": "t90", "Rockwell (HRC)": "HV"})
    sheet = read_sheet(file_of("melt,T_iso,Dauer (min)|L7,350,20"), mapped)
    assert sheet.rows[0].values == {"t90": Value(1200)}
    with pytest.raises(Refusal, match="Convert the numbers to HV"):
        read_sheet(file_of("melt,T_iso,Rockwell (HRC)|L7,350,60"), mapped)
    with pytest.raises(Refusal, match="'Dauer' cannot stand for 't09'"):
        read_sheet(file_of("melt,Ms|L7,310"), replace(layout, headings={"Dauer": "t09"}))


def test_a_declared_hardness_scale_is_a_quantity_of_its_own(layout):
    declared = replace(layout, quantities=(*layout.quantities, Column("HRC", "HRC", (0, 70))))
    assert read_sheet(file_of("hrc.csv"), declared).rows[0].values["HRC"] == Value(48)


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        *((typed, "2024-05-03") for typed in ("3.5.2024", "2024/05/03", "3 May 2024", "45415")),
        ("5/23/2024", "2024-05-23"),
        *((typed, typed) for typed in ("01/02/2024", "May 2024", "2024", "13/02/14", "week 2024")),
    ],
)
def test_a_date_is_never_guessed(typed, kept, layout):
    (row,) = read_sheet(file_of(f"melt,Ms,date|L7,310,{typed}"), layout).rows
    assert row.remarks == {"date": kept}


@pytest.fixture
def formatted(workbook):
    """A workbook of one worksheet, with styles by cell, after ``change`` has had it."""

    def make(rows, change=lambda worksheet: None, **formats):
        book = openpyxl.load_workbook(io.BytesIO(workbook(Data=rows).content))
        for cell, code in formats.items():
            book.active[cell].number_format = code
        change(book.active)
        book.save(stream := io.BytesIO())
        return File("week.xlsx", stream.getvalue())

    return make


def test_a_workbooks_cell_means_what_it_shows(formatted, layout):
    rows = [
        ["melt", "C", "Si", "T_iso", "hold_s", "t90", "Ms_RA", "RA"],
        ["L7", 0.0045, 2.2, 350, datetime.timedelta(hours=30), datetime.time(0, 20), 50, 0.12],
        ["L7", None, None, 400, 60, 20, 80, 8],
    ]
    formats = {"B2": "0.00%", "C2": '0.0"%"', "G2": '"<"0', "H2": "0%", "F3": '0 "min"'}
    sheet = read_sheet(formatted(rows, **formats), layout)
    assert sheet.rows[0].composition == {"C": 0.45, "Si": 2.2}
    expected = "L7 350 108000: t90=1200 Ms_RA<50 RA=12 | L7 400 60: t90=1200 Ms_RA=80 RA=8"
    assert results(sheet) == expected


def test_what_a_workbook_leaves_in_doubt_is_refused(formatted, layout):
    def strike(worksheet):
        worksheet["C3"].font = Font(strike=True)

    rows = [["melt", "T_iso", "t90"], ["L7", 350, datetime.time(20, 0)], ["L7", 400, 600]]
    with pytest.raises(Refusal, match=r"(?s)20:00 may begin with hours.*row 3.*struck out"):
        read_sheet(formatted(rows, strike, C2="h:mm"), layout)


def test_merged_cells(formatted, layout):
    def merge(worksheet):
        for cells in ("A1:A2", "B1:C1", "D1:D2", "E1:E2", "A4:A6", "D4:D5", "E4:E6"):
            worksheet.merge_cells(cells)

    rows = [
        ["melt", "ppm", None, "T_iso", "t90", "HV"],
        [None, "B", "Ti"],
        ["L6", 20, 300, 300, 900],
        ["L7", None, None, 350, ">10800", 450],
        [None, None, None, None, None, 460],
        [None, None, None, 400],
    ]
    sheet = read_sheet(formatted(rows, merge), layout)
    assert sheet.rows[0].composition == {"B": 0.002, "Ti": 0.03}
    assert results(sheet) == (
        "L6 300: t90=900 | L7 350: t90>10800 HV=450 | L7 350: HV=460 | L7 400: t90>10800"
    )


def test_a_format_that_disguises_its_number_is_refused(formatted, layout):
    rows = [["melt", "T_iso", "t90"], ["L7", 350, 10800], ["L7", 400, 600]]
    with pytest.raises(Refusal, match=r"(?s)row 2.*its format hides.*row 3.*its format hides"):
        read_sheet(formatted(rows, C2="#,##0,", C3=";;;"), layout)


def test_zeros_that_a_worksheet_does_not_show_were_not_measured(formatted, layout):
    rows = [["melt", "T_iso", "t90", "Ms_RA"], ["L7", 350, 600, 0]]
    file = formatted(rows, lambda worksheet: setattr(worksheet.sheet_view, "showZeros", False))
    assert results(read_sheet(file, layout)) == "L7 350: t90=600"


WEEK = [["melt", "T_iso", "t90"], ["L7", 300, 1200]]
NEXT = [["melt", "T_iso", "t90"], ["L7", 350, 600]]


@pytest.mark.parametrize(
    ("worksheets", "expected"),
    [
        ({"Week 1": WEEK, "Week 2": NEXT}, TWO_HOLDS),
        ({"Data": WEEK, "# Predicted": NEXT, "Cover": [["Melt", "L7"]]}, "L7 300: t90=1200"),
        ({"Data": WEEK, "Ms": [["melt", "Ms"], ["L7", 310]]}, "L7 300: t90=1200 | L7: Ms=310"),
    ],
)
def test_worksheets_that_are_plain(worksheets, expected, workbook, layout):
    assert results(read_sheet(workbook(**worksheets), layout)) == expected


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [
        ("Model", NEXT, "gives t90 for melt L7, as .* does. If both were measured"),
        ("Data 2", WEEK, "may be a copy or a mean"),
        ("Calculated", [["melt", "Ms"], ["L9", 310]], "its name denies measurements"),
        ("More", [["T_iso", "t90"], [350, 600]], "has no column 'melt'"),
        ("More", NEXT[1:], "numbers beside a melt's name, but no header"),
    ],
)
def test_a_worksheet_that_may_be_data_or_not(name, rows, message, workbook, layout):
    with pytest.raises(Refusal, match=f"worksheet '{name}'.*{message}"):
        read_sheet(workbook(Data=WEEK, **{name: rows}), layout)


def test_what_is_hidden_may_be_data_or_not(formatted, layout):
    def hide(worksheet):
        worksheet.row_dimensions[3].hidden = True
        worksheet.column_dimensions.group("C", "D", hidden=True)
        old = worksheet.parent.create_sheet("Old")
        old.sheet_state = "hidden"
        old.append(["melt", "Ms"])
        old.append(["L1", 310])

    rows = [["melt", "T_iso", "helper", "t90"], ["L7", 300, 1, 1200], ["L7", 350, 2, 600]]
    with pytest.raises(Refusal, match=r"(?s)data or not: row 3, 't90'\. .*'Old' is hidden"):
        read_sheet(formatted(rows, hide), layout)


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_a_formatted_workbook_as_libreoffice_saves_it(kind, layout):
    """It has merged headings, percent formats, times, formulas, hidden cells and a wrong mean."""
    file = read_file(CASES / f"libreoffice.{kind}")
    with pytest.raises(
        Refusal, match=r"^2 problems:\n.*row 8 may be a summary.*\n.*: row 7, 'Mn'\."
    ):
        read_sheet(file, layout)
    first, second = read_alloys(file, replace(layout, headings={"Mn": "notes"}), [7, 8]).rows
    assert first.composition == {"C": 0.45, "Si": 2.2, "Mn": 0, "B": 0.002, "N": 0.006}
    assert first.remarks["date"] == "2024-05-03"
    assert (first.process["hold_s"], second.process["hold_s"]) == (93600, 3600)
    assert list(map(str, first.values.values())) == ["1200", "<25", "12", "450"]
    assert list(map(str, second.values.values())) == ["500", "<25", "8"]


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_each_format_shows_units_and_struck_out_cells(kind, layout):
    """Saved by LibreOffice. Row 3 has a cell struck out, and row 4 a part of one."""
    file = read_file(CASES / f"struck.{kind}")
    with pytest.raises(Refusal, match=r"(?s)^3 problems.*20:00 may.*row 3.*struck.*row 4.*struck"):
        read_alloys(file, layout)
    (row,) = read_alloys(file, layout, skip_rows=[3, 4, 5]).rows
    assert list(map(str, row.values.values())) == ["1200", "<50", "12.345", "450"]


def test_a_formula_that_was_never_computed_in_ods(layout):
    source, stream = zipfile.ZipFile(CASES / "libreoffice.ods"), io.BytesIO()
    with zipfile.ZipFile(stream, "w") as target:
        for name in source.namelist():
            bare = re.sub(rb'(=20\*60").*?</table:table-cell>', rb"\1/>", source.read(name))
            target.writestr(name, bare)
    with pytest.raises(Refusal, match=r"column t90.*never computed"):
        read_sheet(File("week.ods", stream.getvalue()), layout)


def test_a_tensile_tests_symbols_are_no_elements(layout):
    sheet = read_sheet(file_of("melt,C,Ag [ppm],T_iso,Re,Ag|L7,0.4,20,350,90,8"), layout)
    assert sheet.rows[0].composition == {"C": 0.4, "Ag": 0.002}


def test_a_report_on_one_heat_takes_the_melt_that_is_given(layout):
    report = file_of("Sample:,7|Element,Burn 1,Burn 2,Mean|C,.44,.46,.45|Si,2,2,2|Mn,1,1,1")
    with pytest.raises(Refusal, match="--melt"):
        read_sheet(report, layout)
    assert is_sheet(report, layout)
    row = read_sheet(report, layout, "L7").rows[0]
    assert (row.melt, row.composition) == ("L7", {"C": 0.45, "Si": 2, "Mn": 1})


def test_number_formats_are_rendered_as_libreoffice_renders_them():
    """The file has a format, a value, and what LibreOffice shows for them."""
    with (CASES / "shown_by_libreoffice.csv").open(encoding="utf-8") as stream:
        cases = list(csv.reader(stream))
    assert len(cases) == 259
    for code, value, shown in cases:
        assert format_value(float(value), code).split() == shown.split(), (code, value)


def test_a_format_may_add_a_bound_or_a_unit_but_never_changes_the_number(formatted):
    cases = [
        ('[<=50]"<50";0', 12, "<50"),
        ('[<0.005]"<0.005";0.000', 0.0045, "<0.005"),
        ('0.0"%"', 0.0045, "0.0045%"),
        ("0.0%", 0.0045, "0.45%"),
        ('0"%"', 0.004, "#FORMAT"),
        ("#,##0", 10800.4, 10800.4),
        ("0.000", 1.234, 1.234),
        ('0" HV30"', 450.5, "450.5 HV30"),
        ('0;-0;"n.d."', 0, "n.d."),
        ('"M"00', 7, "M07"),
    ]
    formats = {f"A{row}": code for row, (code, _, _) in enumerate(cases, 1)}
    (grid,) = read_grids(formatted([[value] for _, value, _ in cases], **formats), as_shown=True)
    assert grid.rows == [[meaning] for *_, meaning in cases]


def test_a_sheet_with_a_stray_nul_is_called_damaged(layout):
    file = file_of("melt,Ms,notes|L7,310,sound\0")
    assert is_sheet(file, layout)
    with pytest.raises(Refusal, match="is damaged"):
        read_sheet(file, layout)
