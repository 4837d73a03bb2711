"""Other people's instrument files, against the reference values that come with them."""

from dataclasses import replace

import numpy as np
import pytest

from lab_data.dilatometry import Curve, Kind, analyze, is_curve, read_curve
from lab_data.errors import Refusal
from lab_data.tables import read_file
from scripts import benchmark_dilatometry as benchmark


@pytest.fixture
def folder(shared_data):
    return shared_data / "dilatometry"


def test_the_readings_match_the_references(shared_data):
    outcomes = benchmark.real(shared_data)
    assert sum(outcomes["same method"]) >= 81
    assert not any(outcomes["false Ms_RA"])
    assert not any(outcomes["unfinished holds reported as finished"])


@pytest.mark.parametrize(
    ("name", "kind", "has_ms"),
    [
        ("nishikawa-phd/450.asc", Kind.HOLD, False),
        ("nishikawa-phd/375.asc", Kind.UNFINISHED_HOLD, False),
        ("nishikawa-phd/200.asc", Kind.HOLD_BELOW_MS, True),
        ("nishikawa-phd/170-450.asc", Kind.QUENCH_AND_PARTITION, True),
        (
            "diltools/01_Isabelle_QP_Q328oC_P350oC_t10s_09.28.17.asc",
            Kind.QUENCH_AND_PARTITION,
            True,
        ),
        ("diltools/01_Pierre_CCT_0,15oCs-1_01.31.18.asc", Kind.CONTINUOUS_COOLING, False),
        ("collins-sa540/0.1.asc", Kind.CONTINUOUS_COOLING, False),
        ("collins-sa540/1.asc", Kind.CONTINUOUS_COOLING, True),
        ("nassehk-cct/CC40.csv", Kind.CONTINUOUS_COOLING, False),
        ("pkynetics-zry4/sample_dilatometry_data.asc", Kind.HEATING_ONLY, False),
    ],
)
def test_each_run_is_taken_for_what_it_is(folder, name, kind, has_ms):
    analysis = benchmark.analysis_of(folder / name, "tangent")
    assert analysis.kind == kind
    assert ("Ms" in analysis.results) == has_ms


@pytest.mark.parametrize("name", ["170-450.asc", "170-300.asc", "300.asc"])
def test_a_heating_too_fast_for_the_iron_gives_no_ac3(folder, name):
    assert benchmark.analysis_of(folder / "nishikawa-phd" / name, "tangent")["Ac3"].relation == ">"


@pytest.mark.parametrize("name", ["Example3_data_d10.xlsx", "Example3_data_d15.xlsx"])
def test_a_real_hold_cut_off_in_its_tail_gives_a_bound(folder, name):
    curve = benchmark.analysis_of(folder / "avila-bainite" / name, "tangent").curve
    rows = curve.time < 450
    cut = replace(curve, time=curve.time[rows], fraction=curve.fraction[rows], temperature=None)
    assert analyze(cut)["t90"].relation == ">"


def test_netzsch_units_come_from_the_file(folder):
    curve = read_curve(read_file(folder / "netzsch-dil402c/anorShaws1r1-13mm-090119.csv"))
    assert curve.time[-1] / 60 == pytest.approx(290, abs=1)
    assert 0.01 < curve.strain[-1] < 0.02
    assert analyze(curve).results == {}


def test_a_gleeble_table_without_a_dilatometer_is_refused(folder):
    file = read_file(folder / "gleeble-al/SG2022_21A.d01")
    assert is_curve(file)
    with pytest.raises(Refusal, match="no column of change in length"):
        read_curve(file)


def test_a_table_of_results_is_no_curve(folder):
    assert not is_curve(read_file(folder / "collins-sa540/CCT_data_example.xlsx"))


def test_a_sparse_log_of_a_real_run_gives_no_false_value(shared_data):
    kept, false = benchmark.thinned(shared_data)
    assert not any(false)
    assert sum(kept) >= 0.8 * len(kept)


def test_the_compression_cut_from_a_real_run_says_so(folder):
    curve = read_curve(read_file(folder / "lightform-dil805ad/compression.asc"))
    time, temperature, length = curve.channels()
    rows = abs(time - time[np.argmax(length < length.min() / 2)]) < 0.5
    with pytest.raises(Refusal, match="a compression alone"):
        analyze(Curve(time[rows], temperature[rows], length[rows]))


def test_a_compression_is_recorded(folder):
    analysis = analyze(read_curve(read_file(folder / "lightform-dil805ad/compression.asc")))
    # The instrument's own channels show a true strain of 0.72 at 1/s; 520 °C was programmed.
    expected = {"strain": 0.72, "strain_rate": 1.0, "T_deform": 520}
    assert {name: analysis.conditions[name] for name in expected} == pytest.approx(expected, 0.02)
    assert analysis.conditions["T_soak"] == pytest.approx(540, abs=1)
    assert (analysis.kind, analysis.results) == (Kind.NOT_AUSTENITIZED, {})
