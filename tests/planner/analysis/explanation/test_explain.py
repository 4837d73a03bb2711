import itertools
import json
import math

import numpy as np
import pytest

from planner import Campaign, Refusal, Rows
from planner.analysis.explanation.importance import shapley

# Two formulas with a known scatter. 90 % of measurements lie within 16.4 K of them.
TOY = """
@hookimpl
def planner_quantities():
    lower = Prior(lambda rows: 600 - 400 * rows["C"] - 20 * rows["Si"], noise=10)
    upper = Prior(lambda rows: 450 + 0 * rows["C"], noise=10)
    return [Quantity(n, "°C", n, (0, 700), prior=p) for n, p in (("Tq", lower), ("Tu", upper))]

@hookimpl
def planner_constraints():
    return [
        Constraint("warm", "Toy", [Inequality("Tq", "<", "T_iso")]),
        Constraint("cool", "Toy", [Inequality("Tu", ">", "T_iso")]),
    ]

@hookimpl
def planner_templates():
    elements = {"C": Range(0, 1), "Si": Range(0, 2), "Mn": Range(0, 2)}
    process = {"T_iso": Range(250, 600, 5)}
    return [Template("toy", "Toy", elements, process, ("Tq", "Tu"), ("warm", "cool"))]
"""


@pytest.fixture
def toy(install_plugin, tmp_path, few_points):
    assert not install_plugin(TOY).error
    return Campaign.create(tmp_path / "toy", "toy")


def by_definition(formula, row, background, names):
    def worth(known):
        return formula(background.having({name: row[name][0] for name in known})).mean()

    return [
        sum(
            (worth([*known, name]) - worth(known)) / (len(names) * math.comb(len(names) - 1, size))
            for size in range(len(names))
            for known in itertools.combinations(set(names) - {name}, size)
        )
        for name in names
    ]


@pytest.mark.parametrize(("triple", "tolerance"), [(0, 1e-9), (2, 0.03)])
def test_shapley_values_match_their_definition(triple, tolerance):
    def formula(rows):
        c, si, mn = rows.matrix(names[:3]).T
        return 3 * c + np.sin(3 * si) * mn + triple * c * si * mn

    names = ["C", "Si", "Mn", "Cr"]
    background = Rows(zip(names, np.random.default_rng(0).random((4, 256)), strict=True))
    row = Rows.of(C=0.9, Si=0.1, Mn=0.8, Cr=0.3)
    (parts,) = shapley(formula, row, background, names)
    assert parts == pytest.approx(by_definition(formula, row, background, names), abs=tolerance)
    assert parts.sum() == pytest.approx(formula(row)[0] - formula(background).mean())


def test_binding_constraint_contributions_and_window(toy):
    explanation = toy.explain({"C": 0.6, "Si": 0.9, "Mn": 1, "T_iso": 500})  # Tq = 342.
    assert (explanation.verdict, explanation.binding) == ("rejected", "cool")
    assert explanation.conditions[0]["margin"] == pytest.approx(-5, abs=0.1)
    terms = {c["term"]: c["value"] for c in explanation.contributions if c["quantity"] == "Tq"}
    assert terms.pop("prediction") == pytest.approx(342) == sum(terms.values())
    assert terms["C"] == pytest.approx(-40, abs=15) and terms["Mn"] == 0
    low, mid, high = explanation.windows
    assert [(w["from"], w["to"]) for w in (low, mid, high)] == [(360, 430), (345, 445), (330, 465)]
    assert (low["below"], low["above"]) == ("warm", "cool")
    assert [change["change"] for change in explanation.changes] == [{"T_iso": 445}, {"T_iso": 430}]


def test_the_smallest_change_is_on_the_grid_and_is_accepted(toy):
    alloy = {"C": 0.203, "Si": 1.007, "Mn": 0.333, "T_iso": 430}
    change = toy.explain(alloy).changes[-1]["change"]
    assert change == {"C": 0.42}  # The least that brings Tq under 430 − 16.4.
    assert toy.predict(alloy | change)[0]["verdict"] == "accepted"
    assert toy.explain(alloy | change).changes == []


def test_where_nothing_is_accepted_it_says_so(toy, planner_cli):
    settings = toy.folder / "campaign.toml"
    text = settings.read_text("utf-8").replace("[limits]\n", "[limits]\nTu = { min = 445 }\n")
    settings.write_text(text, "utf-8")
    output = planner_cli(f"-C {toy.folder} explain C=0.1 Si=1 Mn=1").stdout
    assert "No change was found that gets it accepted: the best in reach is 'likely'" in output


def test_importance_has_size_and_sign(toy):
    c, si, mn = toy.importance("tq").inputs
    assert (c["input"], c["trend"], si["trend"], mn["trend"]) == ("C", "lowers", "lowers", "none")
    assert (c["share"], si["share"]) == pytest.approx((-10 / 11, -1 / 11), abs=0.02)
    assert c["effect"] == pytest.approx(400 / 4, rel=0.15)
    assert [row["input"] for row in toy.importance("Tq", {"C": 0.4}).inputs] == ["Si", "Mn"]


def test_the_command_s_formats_agree(toy, planner_cli):
    line = f"-C {toy.folder} explain"
    alloy = "C=0.6 Si=1 Mn=1 T_iso=400"
    data = json.loads(planner_cli(f"{line} {alloy} --format json").stdout)
    first = planner_cli(f"{line} {alloy} --format csv").rows[0]
    assert first["verdict"] == data["verdict"] == "accepted"
    bare, named = (planner_cli(f"{line} {words} --at Mn=1") for words in ("Tq", "--quantity Tq"))
    assert bare.stdout == named.stdout and "lowers" in bare.stdout
    for words in ("", "Tq --at C=much", f"{alloy} --at C=1", f"{alloy} --quantity Tq"):
        planner_cli(f"{line} {words}", status=2)


def test_refusals_name_the_cause(toy):
    with pytest.raises(Refusal, match="One alloy"):
        toy.explain([{"C": 0.6, "Si": 1, "Mn": 1}] * 2)
    with pytest.raises(Refusal, match="T_iso is not an input of Tq"):
        toy.importance("Tq", {"T_iso": 300})
    with pytest.raises(Refusal, match="Keep C within"):
        toy.importance("Tq", {"C": float("nan")})


def test_the_shipped_models_explain_a_cast_melt(campaign, results_sheet):
    campaign.ingest(results_sheet("A,0.4,2,1,1,0,0,0,350,330,,400,<50"))
    alloy = {"melt": "A", "C": 0.4, "Si": 2, "Mn": 1, "Cr": 1, "Al": 0, "Mo": 0, "V": 0}
    explanation = campaign.explain(alloy | {"T_iso": 260})
    assert explanation.binding == "martensite_start"
    terms = {c["term"]: c["value"] for c in explanation.contributions if c["quantity"] == "t90"}
    (row,) = campaign.predict(alloy | {"T_iso": 260})
    assert terms.pop("prediction") == pytest.approx(sum(terms.values()))
    assert 10 ** sum(terms.values()) == pytest.approx(row["t90"], rel=1e-3)
    for change in explanation.changes:
        assert (
            campaign.predict(explanation.alloy | alloy | change["change"])[0]["verdict"]
            == change["verdict"]
        )


def test_the_cure_for_too_short_a_hold_is_a_longer_one(tmp_path):
    alloy = {"C": 0.6, "Si": 1.8, "Mn": 1.0, "Cr": 0.5, "Mo": 0.5, "T_iso": 350, "hold_s": 10}
    explanation = Campaign.create(tmp_path).explain(alloy)
    assert explanation.verdict == "rejected"
    change = explanation.changes[-1]["change"]
    assert change.keys() == {"hold_s"} and change["hold_s"] > 1000
