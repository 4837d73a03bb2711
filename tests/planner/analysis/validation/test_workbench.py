import json

import numpy as np
import pytest
from sklearn import metrics

from planner import Refusal
from planner.analysis.validation import workbench


def test_figures_match_another_library_and_intervals_hold(toy, simulate, save):
    (result,) = toy.validate("Tq", table=save(simulate(150)), models=["linear"])
    (score,), centre = result.scores(), result.held_out["linear"].centre
    assert score["MAE"] == pytest.approx(metrics.mean_absolute_error(result.measured, centre))
    assert score["RMSE"] == pytest.approx(metrics.root_mean_squared_error(result.measured, centre))
    assert score["R2"] == pytest.approx(metrics.r2_score(result.measured, centre))
    assert score["RMSE"] == pytest.approx(5, rel=0.15)
    assert 0.86 <= score["coverage"] <= 0.96
    assert score["width"] == pytest.approx(2 * 1.645 * 5, rel=0.2)
    widths = [band["width"] for band in result.by_distance()]
    assert len(widths) == 5 and widths[0] < widths[-1]


def test_near_equal_alloys_are_held_out_together(toy, simulate, save):
    rows = simulate(20)
    twins = [row | {"melt": f"{row['melt']}b", "Mn": row["Mn"] + 0.01} for row in rows]
    table = save(rows + twins)
    near, equal = (
        toy.validate("Tq", table=table, models=["knn"], near=n)[0] for n in (True, False)
    )
    assert (near.folds[:20] == near.folds[20:]).all()
    assert near.scores()[0]["MAE"] > 5 * equal.scores()[0]["MAE"]


def test_a_fold_s_results_move_neither_its_predictions_nor_its_intervals(toy, simulate, save):
    rows = simulate(30)
    highest = int(np.argmax([row["Tq"] for row in rows]))  # Raising it keeps the folds.
    models = ["default", "linear"]
    (before,) = toy.validate("Tq", table=save(rows), models=models, folds=6)
    rows[highest]["Tq"] += 15
    (after,) = toy.validate("Tq", table=save(rows), models=models, folds=6)
    own = before.folds == before.folds[highest]
    for model in models:
        for end in ("centre", "low", "high"):
            old, new = (getattr(result.held_out[model], end) for result in (before, after))
            assert (old[own] == new[own]).all() and (old[~own] != new[~own]).any()


def test_the_held_out_melt_s_other_quantities_are_unseen(campaign, results_sheet):
    """t90 is predicted through Bs."""

    def held_out(bs):
        sheet = results_sheet(f"A,0.3,2,2,0.5,0,0,0,400,,{bs},300,")
        campaign.ingest(sheet, correct=True)
        (result,) = campaign.validate("t90", models=["default"], folds=3)
        return result.held_out["default"].centre, np.isclose(result.measured, np.log10(300))

    (before, own), (after, _) = held_out(480), held_out(510)
    assert own.sum() == 1 and before[own] == after[own] and (before != after).any()


def test_bounds_count_for_coverage_only_and_logarithms_are_in_decades(toy, simulate, save):
    rows = [row | {"soak": 10, "life": 10 ** (1 + 3 * row["C"])} for row in simulate(40)]
    bounded = [row | {"life": ">1000"} if row["life"] > 1000 else row for row in rows]
    bounded[0]["life"] = ">1e8"
    (result,) = toy.validate("life", table=save(bounded), models=["linear"])
    (score,) = result.scores()
    assert result.unit == "decades" and score["bounds"] > 5 and score["MAE"] < 0.01
    interval = result.held_out["linear"]
    assert result.score("linear", np.flatnonzero(result.measured == 8))["coverage"] == 0
    assert score["coverage"] > 0.8 and np.isfinite(interval.high).all()


def test_few_alloys_give_unbounded_intervals_and_no_coverage(toy, simulate, save):
    (result,) = toy.validate(table=save(simulate(4)), models=["linear", "broken"])
    (score,) = result.scores()
    assert (score["unbounded"], score["coverage"], score["width"]) == (4, None, None)
    assert any("broken failed" in note for note in result.notes)


def test_a_constraint_gets_prediction_sets(toy, simulate, save):
    rows = simulate(120)
    passes = np.array([row["Tq"] < 400 for row in rows])
    table = save([row | {"Tq": None} if row["Tq"] > 470 else row for row in rows])
    models = ["default", "linear", "memory"]
    (result,) = toy.validate("cool", table=table, empty_fails=True, models=models, folds=5)
    assert (result.measured == passes).all()
    scores = {score["model"]: score for score in result.scores()}
    assert scores["default"]["wrong"] < 0.1 and scores["linear"]["wrong"] < 0.1
    assert all(score["coverage"] > 0.85 for score in scores.values())
    assert scores["memory"]["undecided"] > 0.7 > scores["linear"]["undecided"]


def test_a_row_within_a_constraint_s_margin_fails_it(toy, simulate, save):
    path, section = toy.folder / "campaign.toml", "[constraints.cool]\n"
    path.write_text(path.read_text("utf-8").replace(section, section + "margin = 50\n"), "utf-8")
    rows = simulate(40)
    (result,) = toy.validate("cool", table=save(rows), models=["linear"], folds=3)
    assert any(350 < row["Tq"] < 400 for row in rows)
    assert result.measured.tolist() == [row["Tq"] < 350 for row in rows]


def test_a_table_may_state_the_verdicts_outright(toy, simulate, save):
    rows = [row | {"Tq": None, "ok": int(row["Si"] > 1)} for row in simulate(30)]
    (result,) = toy.validate("cool", table=save(rows), columns={"cool": "ok"}, models=["linear"])
    assert result.measured.tolist() == [row["ok"] for row in rows]


def test_the_parts_of_a_whole_are_also_scored_together(toy, simulate, save):
    rows = [row | {"alpha": 100 * row["C"], "beta": 100 - 100 * row["C"]} for row in simulate(12)]
    alpha, beta, mix = toy.validate("mix", table=save(rows), models=["whole"], folds=3)
    assert alpha.held_out["whole"].centre + beta.held_out["whole"].centre == pytest.approx(100)
    errors = [result.scores()[0]["MAE"] for result in (alpha, beta, mix)]
    assert mix.name == "mix" and errors[2] == pytest.approx(np.mean(errors[:2]))


def test_columns_can_be_renamed_and_given_a_unit(toy, simulate, save):
    rows = simulate(10)
    foreign = [{"C": row["C"], "Si": row["Si"], "start": row["Tq"] + 273.15} for row in rows]
    (result,) = toy.validate(table=save(foreign), columns={"Tq [K]": "Start"}, models=["linear"])
    assert result.measured == pytest.approx([row["Tq"] for row in rows])
    assert any("gives no Mn" in note for note in result.notes)


def test_a_slip_is_refused_by_its_row_and_can_be_skipped(toy, simulate, save):
    rows = simulate(10)
    rows[2]["Tq"], rows[6]["Tq"] = 4000, -300
    with pytest.raises(Refusal, match=r"row 8, column Tq.*--skip-row"):
        toy.validate(table=save(rows), skip_rows=[4], models=["linear"])
    (result,) = toy.validate(table=save(rows), skip_rows=[4, 8], models=["linear"])
    assert len(result.measured) == 8


def test_a_large_table_is_thinned_openly(toy, simulate, save, monkeypatch):
    monkeypatch.setattr(workbench, "MAX_ROWS", 20)
    (result,) = toy.validate(table=save(simulate(50)), models=["linear"])
    assert len(result.measured) == 20 and "A random 20" in result.notes[0]


@pytest.mark.parametrize(
    ("names", "options", "cause"),
    [
        (["Tz"], {}, "not a quantity.*constraints: cool"),
        (["Tq"], {"models": ["oracle"]}, "no model oracle"),
        (["Tq"], {"models": ["whole"]}, "parts of a whole"),
        (["Tq"], {"folds": 2}, "number of folds"),
        (["Tq"], {"columns": {"Tq": "nothing"}}, "no column 'nothing'"),
        (["Tq"], {"empty_fails": True}, "for a constraint"),
        (["Tq"], {"skip_rows": [70]}, "no row 70"),
        (["life"], {}, "life for 0 alloys"),
        ([], {"table": None}, "no quantity with values"),
    ],
)
def test_refusals_name_the_cause(toy, simulate, save, names, options, cause):
    with pytest.raises(Refusal, match=cause):
        toy.validate(*names, **{"table": save(simulate(5))} | options)


def test_the_command_prints_plots_and_warns_of_flattery(toy, simulate, save, planner_cli):
    line = f"-C {toy.folder} validate --table {save(simulate(15))} --folds 3 --model linear"
    result = planner_cli(f"{line} Tq cool --model default --plot {toy.folder}/plot.svg")
    assert "15 values of 15 alloys in 3 folds" in result.stdout and "flatters" in result.stderr
    assert "Coverage by distance" in (toy.folder / "plot.svg").read_text("utf-8")
    (summary,) = json.loads(planner_cli(f"{line} --format json").stdout)
    overall, *bands = planner_cli(f"{line} --format csv").rows
    assert float(overall["MAE"]) == summary["scores"][0]["MAE"] and len(bands) == 3
    planner_cli(f"{line} --plot plot.docx", status=2)


@pytest.mark.parametrize(
    ("name", "file", "columns", "rows"),
    [
        ("Bs", "bs/data_Bs.csv", {}, 154),
        ("Ms", "ms/MsDatabase_2022.csv", {"Ms [K]": "Ms"}, 1843),
        ("RA", "cfb-tensile/YsUELExdata.csv", {"T_iso": "Th", "RA": "fA_XRD"}, 77),
    ],
)
def test_the_public_tables_are_read_as_downloaded(campaign, shared_data, name, file, columns, rows):
    table = shared_data / "literature" / file
    (result,) = campaign.validate(name, table=table, columns=columns, models=["linear"])
    assert len(result.measured) == rows and 0.8 < result.scores()[0]["coverage"] < 0.98


def test_a_rival_does_not_put_a_choice_between_its_neighbours(toy, simulate, save, declare):
    declare(toy, process='bath = { choices = ["salt", "oil", "lead"], per = "melt" }')
    baths = [("salt", 0), ("oil", 100), ("lead", 0)] * 10
    rows = [
        row | {"bath": bath, "Tq": row["Tq"] + gain}
        for row, (bath, gain) in zip(simulate(30), baths, strict=True)
    ]
    (result,) = toy.validate("Tq", table=save(rows), models=["linear"], folds=3)
    assert result.scores()[0]["RMSE"] < 10
