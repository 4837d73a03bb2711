import numpy as np
import pandas as pd
import pytest

from planner import Rows, Value
from planner_steel.labs.bainite_lab import BainiteLab
from planner_steel.labs.bench import chance_of_loss
from planner_steel.labs.departures import TYPICAL
from planner_steel.labs.families import FAMILIES

STEEL = {"C": 0.41, "Si": 1.49, "Mn": 0.89, "Cr": 1.2, "Al": 0.1, "Mo": 0.68, "V": 0.1}
every_family = pytest.mark.parametrize("family", FAMILIES.values())


def test_a_result_depends_on_the_seed_and_the_specimen_alone():
    lab = BainiteLab(1)
    first = lab.measure(Rows.of(**STEEL, T_iso=[350, 380]))
    assert BainiteLab(1).measure(Rows.of(**STEEL, T_iso=[380, 400, 350]))[::-2] == first
    assert BainiteLab(2).measure(Rows.of(**STEEL, T_iso=[350, 380])) != first
    assert first[0]["Ms"] == first[1]["Ms"]
    assert first[0]["t90"] != first[1]["t90"]


def test_work_that_is_repeated_comes_out_differently():
    lab = BainiteLab(1)
    first, again = lab.cast(STEEL), lab.cast(STEEL)
    assert first == BainiteLab(1).cast(STEEL) != again
    hardness = [each["HV"].number for each in lab.measure(Rows.of(**first, T_iso=[350] * 200))]
    assert np.std(hardness) == pytest.approx(12, rel=0.15)


def test_counted_shares_add_up_to_the_whole():
    found = BainiteLab(1).measure(Rows.of(**STEEL, T_iso=[350, 430, 590] * 30))
    totals = [
        sum(each[n].number for n in ("RA", "f_bainite", "f_martensite"))
        for each in found
        if "RA" in each
    ]
    assert totals == pytest.approx([100] * 60, abs=0.11)


def test_a_forced_offset_moves_that_quantity_everywhere():
    rows = Rows.of(**(STEEL | {"C": [0.2, 0.9]}), T_iso=400)
    level, high = (BainiteLab(3, {"Ms": offset}).truth(rows) for offset in (0, 40))
    assert high["Ms"] - level["Ms"] == pytest.approx([40, 40])
    assert high["Bs"] == pytest.approx(level["Bs"])


def test_holds_give_bounds_where_a_dilatometer_would():
    good, above_bs = BainiteLab(1).measure(Rows.of(**STEEL, T_iso=[350, 590]))
    assert good["Ms_RA"] == Value(50, "<")
    assert good["t90"].relation == "="
    assert {"Ys", "UEL", "RA", "HV"} <= good.keys()
    assert above_bs["t90"] == Value(10_800, ">")
    assert above_bs["Ms_RA"].number == pytest.approx(above_bs["Ms"].number, abs=60)
    assert "Ys" not in above_bs


def test_time_follows_a_c_curve_and_the_reaction_is_incomplete_near_bs():
    lab = BainiteLab(4)
    start = lab.truth(Rows.of(**STEEL, T_iso=400))
    holds = np.linspace(start["Ms"][0], start["Bs"][0] - 1, 30)
    truth = lab.truth(Rows.of(**STEEL, T_iso=holds))
    assert 0 < truth["t90"].argmin() < 29
    assert truth["t90"][-1] > 10 * truth["t90"].min()
    assert (np.diff(truth["Ms_RA"]) > 0).all()
    assert truth["Ms_RA"][-1] == pytest.approx(start["Ms"][0], abs=2)


def test_readings_scatter_about_the_truth_as_stated():
    lab = BainiteLab(5)
    melts = [Rows.of(**(STEEL | {"V": v}), T_iso=370) for v in np.linspace(0, 0.2, 200)]
    errors = [lab.measure(melt)[0]["Ms"].number - lab.truth(melt)["Ms"][0] for melt in melts]
    assert np.mean(errors) == pytest.approx(0, abs=2)
    assert np.std(errors) == pytest.approx(np.hypot(8, 4), rel=0.15)


@every_family
def test_a_small_part_of_the_space_works(family):
    points = np.random.default_rng(0).uniform(
        [0.2, 1, 0, 0, 0, 0, 0, 250], [1, 4, 4, 4, 4, 4, 0.5, 600], (20_000, 8)
    )
    rows = Rows(zip(TYPICAL, points[points[:, :7].sum(axis=1) <= 10].T, strict=True))
    shares = []
    for seed in range(10):
        truth = family(seed).truth(rows)
        between = (truth["Ms"] < rows["T_iso"]) & (rows["T_iso"] < truth["Bs"])
        shares.append(np.mean(between & (truth["t90"] <= 10_800) & (truth["Ms_RA"] < 50)))
    assert 0.01 < min(shares) < np.median(shares) < 0.2


@every_family
def test_labs_resemble_the_real_melts_without_matching_them(family, shared_data):
    real = pd.read_csv(shared_data / "measured" / "cfb_melts.csv")
    rows = Rows.of(**{name: real[name] for name in TYPICAL})
    truths = [family(seed).truth(rows) for seed in range(20)]

    def typical_error(name, scale=np.asarray):
        measured = scale(pd.to_numeric(real[name], errors="coerce"))
        # Medians, since a hold just under the real Bs may lie above a simulated one.
        return np.median([np.nanmedian(abs(scale(truth[name]) - measured)) for truth in truths])

    assert 10 < typical_error("Ms") < 35
    assert 10 < typical_error("Bs") < 25
    assert 0.1 < typical_error("t90", np.log10) < 0.35
    assert 15 < typical_error("Ms_RA") < 60
    assert 0.05 < typical_error("critical_rate", np.log10) < 0.3
    worked = real["Ms_RA"] == "<50"
    for name in ("quenchable", "carbide_free"):
        assert np.mean([truth[name][worked] for truth in truths]) > 0.85


@every_family
def test_a_lean_steel_turns_to_pearlite_unless_it_is_quenched_hard_enough(family):
    lean = {"C": 0.8, "Si": 1, "Al": 1, "T_iso": 320}
    [usual], [drastic] = (family(1).measure(Rows.of(**lean, quench_rate=r)) for r in (50, 1e5))
    assert (usual["pearlite_seen"], usual["critical_rate"]) == (Value(1), Value(50, ">"))
    assert not {"Ms", "t90", "Ms_RA", "Ys"} & usual.keys()
    assert drastic["pearlite_seen"] == Value(0)
    assert "critical_rate" not in drastic
    assert usual["HV"].number < drastic["HV"].number - 100


@every_family
def test_bainite_on_the_way_down_spoils_a_hold_without_any_pearlite(family):
    truth = family(1).truth(Rows.of(**STEEL | {"C": 0.2}, T_iso=410, quench_rate=[200, 4]))
    assert truth["quenchable"].tolist() == [True, False]
    assert not truth["pearlite_seen"].any()


@every_family
def test_carbides_take_the_carbon_of_a_steel_without_silicon(family):
    lab = family(2)
    truth = lab.truth(Rows.of(**STEEL | {"Si": [0.2, 1.8]}, T_iso=370))
    assert truth["carbide_free"].tolist() == [False, True]
    assert truth["RA"][0] < 2 < 10 < truth["RA"][1]
    assert lab.measure(Rows.of(**STEEL | {"Si": 0.2}, T_iso=370))[0]["carbides_seen"] == Value(1)
    hot = lab.truth(Rows.of(**STEEL | {"Si": 1.2}, T_iso=[330, 480]))
    assert hot["carbide_free"].tolist() == [True, False]


@every_family
def test_a_hold_that_is_cut_off_has_made_less_bainite(family):
    lab = family(1)
    t90 = lab.truth(Rows.of(**STEEL, T_iso=370))["t90"][0]
    holds = Rows.of(**STEEL, T_iso=370, hold_s=[round(t90 / 3), t90, 10 * t90])
    dilatation = lab.truth(holds)["dilatation"]
    assert dilatation[1] / dilatation[2] == pytest.approx(0.9, abs=0.02)
    assert 0.3 < dilatation[2] < 0.7
    short, _, whole = lab.measure(holds)
    assert short["t90"] == Value(round(t90 / 3), ">")
    assert short["Ms_RA"].number > 200
    assert whole["t90"].relation == "="


@every_family
def test_shares_follow_the_hold_and_add_up(family):
    truth = family(1).truth(Rows.of(**STEEL, T_iso=370, hold_s=[5, 200, 10_000]))
    assert (np.diff(truth["f_bainite"]) > 0).all()
    assert truth["f_martensite"][0] > 85
    assert truth["f_bainite"] + truth["f_martensite"] + truth["RA"] == pytest.approx(100, abs=0.1)


@every_family
def test_a_cold_soak_leaves_ferrite_and_a_hot_one_weakens(family):
    soaks = Rows.of(**STEEL, T_iso=370, T_soak=[720, 950, 1250, np.nan])
    cold, usual, hot, unstated = family(1).truth(soaks)["Ys"]
    assert cold < hot < usual == unstated
    found = family(1).measure(soaks)
    assert [each["pearlite_seen"].number for each in found] == [1, 0, 0, 0]
    assert "critical_rate" not in found[0]


def test_nickel_lowers_the_starts_and_boron_the_critical_rate():
    truth = BainiteLab(1).truth(Rows.of(**STEEL, T_iso=370, Ni=[0, 2, 0], B=[0, 0, 0.002]))
    assert 15 < truth["Ms"][0] - truth["Ms"][1] < 50
    assert 3 < truth["critical_rate"][0] / truth["critical_rate"][2] < 8


def test_analyses_miss_their_aim_and_awkward_castings_are_lost_more_often():
    lab, awkward = BainiteLab(1), STEEL | {"Al": 3.5, "Si": 2.5}

    def castings(alloy):
        return [lab.cast(alloy | {"V": v}) for v in np.linspace(0, 0.1, 300)]

    sound = [analysis for analysis in castings(STEEL) if analysis]
    assert 285 < len(sound) < 300
    assert np.std([analysis["C"] for analysis in sound]) == pytest.approx(0.01, rel=0.2)
    assert castings(awkward).count(None) / 300 == pytest.approx(chance_of_loss(awkward), abs=0.08)
    assert chance_of_loss(awkward) > 0.4
    assert lab.cast(STEEL | {"Mo": 0})["Mo"] == 0
