import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner import Refusal, Rows
from planner.problem.arithmetic import Expression

ALLOY = {"C": 0.4, "Si": 1.4, "Mn": 0.9, "Cr": 1.2, "Al": 0.1, "Mo": 0, "V": 0.2, "T_iso": 375}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("C + Mn/6 + (Cr + Mo + V)/5 + (Ni + Cu)/15", 0.83),
        ("count(Mn, Cr, Mo, V)", 3),
        ("(Mo > 0) + (V > 0) + (Al + V > 0.3)", 1),
        ("max(Si, Al, 2) − min(C, V)", 1.8),
        ("2 × C^2", 0.32),
        ("-C ** 2", -0.16),
        ("log10(100) * ln(exp(1)) + sqrt(abs(-4))", 4),
        ("Mn / Mo", math.inf),
        ("Ni / Mo", 0),
        ("9 ** 9 ** 9 ** 9", math.inf),
    ],
)
def test_arithmetic(text, expected):
    assert Expression(text).evaluate(Rows.of(**ALLOY)) == pytest.approx(expected)


@pytest.mark.parametrize(
    "text",
    [
        "print(C)",
        "C.real",
        "[C][0]",
        "'C'",
        "C if V else 1",
        "0,5 * C",
        "2 C",
        "C % 2",
        "min()",
        "",
    ],
)
def test_only_arithmetic_is_taken(text):
    with pytest.raises(ValueError, match=r"not arithmetic|cannot stand"):
        Expression(text)


@given(st.text("C12.+-*/^()<,e ", max_size=12) | st.text(max_size=6))
def test_any_text_is_refused_or_has_a_value(text):
    try:
        expression = Expression(text)
    except ValueError:
        return
    assert expression.evaluate(dict.fromkeys(expression.names, np.zeros(1))).size == 1


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"formulas": f'X = "{"C + " * 200}C"'}, "formulas.X.*500 characters"),
        ({"formulas": f'X = "{"-" * 99}C"'}, "formulas.X.*nested"),
        ({"formulas": 'X = "si + Al"'}, "formulas.X: si is unknown"),
        ({"formulas": 'X = "Z + 1"\nZ = "X"'}, "uses"),
        ({"formulas": 'Mn = "C"'}, "Mn is an element"),
        ({"formulas": 'Ms = "539 - 423 * C"'}, "already has Ms"),
        ({"formulas": 'X = "2 * ok"', "properties": "ok = { yes_no = true }"}, "yes or no"),
        ({"properties": 'hv = { unit = "HV" }'}, "already has HV"),
        ({"properties": 'notes = { unit = "J" }'}, "already has notes"),
        ({"properties": '"KV -40" = { unit = "J" }'}, "letters, digits"),
        ({"properties": 'KV = "J"'}, "properties.KV.*braces"),
        ({"properties": "KV = { plausible = [9, 1] }"}, "must rise"),
        ({"properties": "ok = { yes_no = true }", "limits": "ok = { min = 1 }"}, "equals"),
        ({"limits": 'Ys = { equals = "no" }'}, "a number"),
        ({"limits": "Ys = { min = 1, max = 9, margin = 4 }"}, "leaves nothing"),
    ],
)
def test_a_wrong_declaration_is_refused_with_its_key(declare, campaign, sections, cause):
    declare(campaign, **sections)
    with pytest.raises(Refusal, match=f"campaign.toml.*{cause}"):
        campaign.predict(ALLOY)


def test_rules_on_inputs_are_exact_and_include_their_limits(declare, campaign):
    declare(
        campaign,
        formulas='SiAl = "Si + Al"\nAlV = "Al + V"\nratio = "Mn / Mo"\niron = "Fe"',
        limits="SiAl = { min = 1.5 }\nAlV = { max = 0.3 }\nratio = { max = 9 }",
    )
    on, off = campaign.predict([ALLOY, ALLOY | {"Si": 1.39, "V": 0.21, "Mo": 0.1}])
    verdicts = ("SiAl_limit", "AlV_limit", "ratio_limit")
    assert [on[name] for name in verdicts] == ["accepted", "accepted", "rejected"]
    assert [off[name] for name in verdicts] == ["rejected", "rejected", "accepted"]
    assert (on["SiAl_low"], on["SiAl_high"], on["ratio"], on["iron"]) == (1.5, 1.5, math.inf, 95.8)


def test_a_formula_carries_its_inputs_uncertainty_once(declare, campaign):
    declare(campaign, formulas='product = "Ys * UEL"\nhalf = "Ms / 2"\nnone = "Ms - 2 * half"')
    (row,) = campaign.predict(ALLOY)
    assert row["product"] == pytest.approx(row["Ys"] * row["UEL"], rel=1e-3)
    assert row["product_low"] < 0.9 * row["product"] < 1.1 * row["product"] < row["product_high"]
    assert row["none_high"] - row["none_low"] == pytest.approx(0, abs=1e-3)


def test_proposals_keep_the_rules_after_rounding(declare, campaign):
    declare(
        campaign,
        formulas='SiAl = "Si + Al"\nadded = "count(Cr, Al, Mo, V)"',
        limits="SiAl = { min = 1.5, max = 1.6 }\nadded = { max = 2 }",
    )
    for row in campaign.propose(2, 1).rows:
        assert 1.5 <= round(row["Si"] + row["Al"], 9) <= 1.6
        assert sum(row[name] > 0 for name in ("Cr", "Al", "Mo", "V")) <= 2


def test_a_property_is_read_learned_and_limited(declare, campaign, results_sheet):
    declare(
        campaign,
        properties='KV = { unit = "J", log = true, plausible = [1, 400] }',
        limits="KV = { min = 27 }",
    )
    header = "melt,C,Si,Mn,Cr,Al,Mo,V,T_iso,KV"
    with pytest.raises(Refusal, match="KV"):
        campaign.ingest(results_sheet("A,0.4,1.5,1,1,0,0,0,350,4000", header=header))
    carbon = np.linspace(0.25, 0.9, 14).round(2)
    lines = [f"A{c},{c},1.4,0.9,1.2,0.1,0,0.2,375,{10 ** (2.2 - 1.5 * c):.1f}" for c in carbon]
    campaign.ingest(results_sheet(*lines, header=header))
    tough, brittle = campaign.predict([ALLOY | {"C": 0.3}, ALLOY | {"C": 0.85}])
    assert tough["KV"] == pytest.approx(56, rel=0.15)
    assert (tough["KV_limit"], brittle["KV_limit"]) == ("accepted", "rejected")


def test_a_property_that_the_template_has_anyway_keeps_its_prior(declare, campaign):
    before = campaign.predict(ALLOY)
    declare(campaign, properties='UTS = { unit = "MPa" }')
    assert campaign.predict(ALLOY) == before


def test_a_yes_or_no_is_read_learned_and_limited(declare, campaign, results_sheet):
    declare(
        campaign, properties="cracked = { yes_no = true }", limits='cracked = { equals = "no" }'
    )
    carbon = np.linspace(0.25, 0.95, 15).round(2)
    lines = [f"A{c},{c},1.4,0.9,1.2,0.1,0,0.2,375,{'yes' if c > 0.6 else 'no'}" for c in carbon]
    campaign.ingest(results_sheet(*lines, header="melt,C,Si,Mn,Cr,Al,Mo,V,T_iso,cracked"))
    sound, cracked = campaign.predict([ALLOY | {"C": 0.3}, ALLOY | {"C": 0.9}])
    assert sound["cracked"] < 0.25 and cracked["cracked"] > 0.75 and "unknown" not in sound
    assert sound["cracked_limit"] in ("likely", "accepted")
    assert cracked["cracked_limit"] in ("possible", "rejected")
