import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from planner import Campaign, File, Rows
from planner.testing import check_plugin
from planner_steel.critical_rate import prior
from planner_steel.fitted import load
from scripts.priors.common import rows_of
from scripts.simulated_runs import Instrument, Steel, Treatment, as_dil805, simulate

PRIOR = prior(load("critical_rate"))


def bounds(models):
    seen = models["critical_rate"].observations
    own = seen.rows["melt"] >= len(models.study.reference.melts)
    return sorted(zip(seen.censoring[own].tolist(), seen.values[own].tolist(), strict=True))


def test_it_keeps_the_plugin_contract():
    check_plugin("planner_steel.critical_rate", "continuous-cooling")


def test_the_prior_alone_is_near_the_four_measured_rates(untaught):
    seen = untaught["critical_rate"].observations
    assert seen.values.tolist() == [1.0, 0.5, 0.25, 0.25]
    assert np.abs(PRIOR.mean(seen.rows) - np.log10(seen.values)).max() < np.log10(2.5)


def test_the_shared_rate_knows_nothing_of_cooling_campaigns():
    probe = (
        "import sys, planner_steel.critical_rate; sys.exit('planner_steel.cooling' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", probe], check=False).returncode == 0


def test_lean_silicon_steels_need_a_quench_that_no_lab_has():
    assert 10 ** PRIOR.mean(Rows.of(C=[0.8, 0.5], Si=[1, 3], Al=[1, 0], Mn=[0, 0.2])).min() > 150


def test_small_additions_act_as_the_literature_says(steel):
    def effect(**added):
        return (PRIOR.mean(Rows.of(**steel | added)) - PRIOR.mean(Rows.of(**steel)))[0]

    assert effect(B=0.003, Ti=0.03) < effect(B=0.003) < -0.1
    assert effect(B=0.006) == pytest.approx(effect(B=0.003), abs=0.02)
    assert effect(Cu=1) == pytest.approx(effect(Ni=1), abs=0.1)
    assert effect(Ni=1) < -0.3 and effect(Co=2) > 0.1
    assert effect(Mo=4) == pytest.approx(effect(Mo=3), abs=0.01)


def test_six_pairs_teach_the_labs_own_boron_effect(taught, steel):
    """In each pair, 25 ppm cuts the rate fivefold."""
    bases = [(0.44, 1.95, 0.06, 3.5), (0.27, 1.84, 0.74, 2.58), (0.38, 1.31, 0.61, 5.77)]
    bases += [(0.37, 1.58, 0.16, 7.5), (0.34, 1.39, 0.72, 4.79), (0.45, 1.95, 0.54, 1.56)]
    models = taught(
        *(
            {"melt": f"H{c}-{cut}", "C": c, "Mn": mn, "Cr": cr, "Mo": 0.1, "B": boron}
            | {"critical_rate": rate / cut}
            for c, mn, cr, rate in bases
            for boron, cut in ((0, 1), (0.0025, 5))
        )
    )
    rows = Rows.of(**steel | {"C": 0.37, "Mn": 1.6, "Cr": 0.4}, B=[0, 0.0025], cooling_rate=1)
    without, with_boron = models.at(rows).interval("critical_rate").centre
    assert without / with_boron == pytest.approx(5, rel=0.25)


def test_the_verdict_and_the_starts_agree_for_any_grain_and_strain(untaught):
    random, rows = np.random.default_rng(0), untaught.study.space.sample(2000)
    state = {"grain_size": random.choice([0, 5, 100], 2000), "strain": random.choice([0, 1], 2000)}
    predictions = untaught.at(rows.having(state))
    austenitized = ~predictions.withheld("Fs")
    forms = np.maximum(predictions.interval("Fs").centre, predictions.interval("Ps").centre) > 0
    (condition,) = untaught.study.constraints["ferrite_free"].inequalities
    too_slow = predictions.interval(condition.quantity).centre > rows["cooling_rate"]
    assert 0.1 < forms.mean() < 0.9
    assert np.mean((forms != too_slow)[austenitized]) < 0.001


def test_only_the_state_of_the_austenite_sets_a_specimens_rate_apart(untaught, steel):
    state = {"grain_size": [0, 5, 0], "strain": [0, 0, 0.5]}
    predictions = untaught.at(Rows.of(**steel, cooling_rate=1, **state))
    melt, own = (predictions.interval(name) for name in ("critical_rate", "no_ferrite_rate"))
    usual, fine, deformed = own.centre / melt.centre
    assert usual == pytest.approx(1) and 2 < fine < 5 and deformed > 1.2


def test_ferrite_in_fine_grains_proves_less_of_the_melt(taught):
    ((side, rate),) = bounds(taught({"cooling_rate": 6, "Fs": 700, "grain_size": 5}))
    assert side == 1 and 1 < rate < 3


def test_doubt_grows_far_from_the_atlases(steel):
    near, far = PRIOR.spread(Rows.of(**steel | {"Al": [0, 4], "Si": [0.3, 4]}))
    assert far > 2.5 * near


@pytest.mark.parametrize(
    ("result", "proven"),
    [
        ({"cooling_start": 700}, [(1, 2.0)]),
        ({"cooling_start": 420}, [(-1, 2.0)]),
        ({"cooling_start": "<200"}, [(-1, 2.0)]),
        ({"cooling_start": 560}, []),
        ({"cooling_start": 530, "Bs": 480}, [(1, 2.0)]),
        ({"cooling_start": 580, "Bs": 620}, []),
        ({"cooling_start": 700, "strain": 0.4}, []),
        ({"cooling_start": 420, "strain": 0.4}, [(-1, 2.0)]),
        ({"Ps": 650}, [(1, 2.0)]),
        ({"Fs": 0, "Ps": "<50"}, [(-1, 2.0)]),
        ({"Fs": 0}, []),
        ({"cooling_start": 700, "critical_rate": 0.5}, [(0, 0.5)]),
    ],
)
def test_a_run_bounds_the_rate_only_where_it_proves_it(taught, result, proven):
    assert bounds(taught({"cooling_rate": 2, **result})) == proven


def test_runs_on_both_sides_bracket_the_rate(taught, untaught, steel):
    runs = {5: 720, 12: 680, 25: 450, 60: 400}
    models = taught(*({"cooling_rate": r, "cooling_start": start} for r, start in runs.items()))
    assert bounds(models) == [(-1, 25.0), (-1, 60.0), (1, 5.0), (1, 12.0)]
    row = Rows.of(**steel, cooling_rate=1)
    before, after = (m.at(row).interval("critical_rate").centre[0] for m in (untaught, models))
    assert before < 5 < after < 25


def test_ingest_turns_a_simulated_quench_into_a_bound(tmp_path, steel):
    campaign = Campaign.create(tmp_path, "continuous-cooling")
    sheet = f"melt,{','.join(steel)},Bs\nM01,{','.join(map(str, steel.values()))},520\n"
    run = as_dil805(simulate(Steel(Ms=340), Treatment(holds=()), Instrument()))
    ingested = campaign.ingest(File("melt.csv", sheet.encode()), File("M01.asc", run))
    stored = {result["quantity"]: result["measured"] for result in ingested.results}
    assert stored["cooling_start"] == stored["Ms_cct"] == pytest.approx(340, abs=10)
    assert any("critical_rate" in note and "M01 <" in note for note in ingested.notes)


def test_a_map_brackets_each_melts_critical_rate(fresh):
    plan = pd.DataFrame(list(fresh.propose(melts=1, dry_run=True, seed=0).rows))
    rows = rows_of(plan[[*fresh.study.space.ranges, "T_soak"]])
    own = fresh.intervals(rows, "no_ferrite_rate")["no_ferrite_rate"].centre
    ratios = rows["cooling_rate"] / own
    assert ratios.min() < 1 < ratios.max()
    assert plan["T_soak"].nunique() == 1


@pytest.mark.parametrize(
    ("alloy", "scheil"),
    [
        ({"C": 0.62, "Si": 2.01, "Mn": 0.82, "Cr": 0.07}, 120),
        ({"C": 0.62, "Si": 2.13, "Mn": 0.86, "Cr": 0.33}, 35),
        ({"C": 0.53, "Si": 2.32, "Mn": 0.24, "Cr": 0.32}, 170),
        ({"C": 0.51, "Si": 3.8, "Mn": 0.25, "Cr": 0.32}, 210),
    ],
)
def test_lean_silicon_steels_need_a_hard_quench(untaught, alloy, scheil):
    """Against Scheil's rule on US Steel's diagrams, model-read to a factor of 1.3 or so."""
    found = untaught.at(Rows.of(**alloy, cooling_rate=1)).interval("critical_rate")
    assert scheil / 2 < found.centre < 2 * scheil < found.high
