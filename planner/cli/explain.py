"""Says why the models say what they say."""

from pathlib import Path
from typing import Any

import click

from planner._util.formatting import cell, stretch
from planner.analysis.explanation.alloy import OWN_RESULTS, PREDICTION, Explanation
from planner.analysis.explanation.importance import Importance
from planner.campaign import Campaign
from planner.cli import options
from planner.cli.output import note, show_json, show_table


@options.command()
@click.argument("words", nargs=-1, metavar=f"QUANTITY | {options.ALLOY}")
@click.option("--quantity", metavar="Q", help="Give each input's importance for Q instead.")
@click.option("--at", multiple=True, metavar="NAME=VALUE", help="Fix an input of the quantity.")
def explain(
    campaign: Campaign, words: tuple[str, ...], quantity: str | None, at: tuple[str, ...], fmt: str
) -> None:
    """Say why an alloy gets its verdict and what would improve it, or what drives a quantity."""
    if bool(words) == bool(quantity):
        raise click.UsageError("Give either an alloy or a quantity.")
    alloy = options.alloy(campaign, words) if words else {}
    if isinstance(alloy, Path) and not (alloy.suffix or alloy.exists()):
        quantity = words[0]
    if quantity:
        is_choice, texts = campaign.study.space.choices, options.assignments(at)
        fixed = {n: text if is_choice(n) else click.FLOAT(text) for n, text in texts.items()}
        found: Any = campaign.importance(quantity, fixed)
    elif at:
        raise click.UsageError("--at goes with a quantity. For an alloy, write NAME=VALUE alone.")
    else:
        found = campaign.explain(alloy)
    if fmt == "json":
        show_json(found)
    elif fmt == "csv":
        show_table(found.inputs if quantity else _flat(found), fmt)
    else:
        (_show_importance if quantity else _show_alloy)(found)
        for model, text in found.rules.items():
            click.secho(f"Rules of the model {model}", bold=True)
            click.echo(f"{text}\n")
    note(*getattr(found, "notes", ()))


def _predicted(row: dict[str, Any]) -> str:
    values = (cell(float(f"{row[end]:.3g}")) or "?" for end in ("centre", "low", "high"))
    return "{} ({} to {})".format(*values)


def _show_importance(importance: Importance) -> None:
    rows = [
        {
            "input": row["input"],
            "share (%)": round(100 * row["share"], 1),
            f"typical effect ({importance.unit})": float(f"{row['effect']:.3g}"),
            "more of it": row["trend"],
        }
        for row in importance.inputs
    ]
    at = "".join(f", at {name} = {cell(value)}" for name, value in importance.at.items())
    show_table(rows, title=f"What moves {importance.quantity} across the design space{at}")


def _show_alloy(explanation: Explanation) -> None:
    click.echo("  ".join(f"{name}={cell(value)}" for name, value in explanation.alloy.items()))
    role = "closest to its limit" if explanation.verdict == "accepted" else "that binds"
    binding = f" The constraint {role} is {explanation.binding}." if explanation.binding else ""
    click.echo(f"Verdict: {explanation.verdict}, p_accept {explanation.p_accept:.2f}.{binding}\n")
    conditions = [
        {
            "constraint": row["constraint"],
            "verdict": row["verdict"],
            "needs": f"{row['quantity']} {row['relation']} {row['limit']:g} {row['unit']}",
            "predicted": _predicted(row),
            # Adding 0.0 turns -0 into 0. A condition that is certain has no margin to show.
            "margin": round(row["margin"], 1) + 0.0 if abs(row["margin"]) < 1e3 else None,
        }
        for row in explanation.conditions
    ]
    show_table(conditions, title="Constraints (margins in standard deviations)")

    terms: dict[str, dict[str, Any]] = {}
    large = {row["quantity"] for row in explanation.contributions if abs(row["value"]) >= 10}
    for row in explanation.contributions:
        digits = 1 if row["quantity"] in large else 3
        line = terms.setdefault(row["term"], {"": row["term"]})
        heading = f"{row['quantity']} ({row['unit']})".removesuffix(" ()")
        line[heading] = round(row["value"], digits) + 0.0
    lines = sorted(terms.values(), key=lambda row: (row[""] == PREDICTION, row[""] == OWN_RESULTS))
    show_table(lines, title="What each input adds (SHAP values)")

    windows = [
        {
            "variable": row["variable"],
            "at least": row["verdict"],
            "at": "nowhere" if row["from"] is None else stretch((row["from"], row["to"])),
            "ended below by": row["below"],
            "ended above by": row["above"],
        }
        for row in explanation.windows
    ]
    show_table(windows, title="Process window")
    _show_changes(explanation)


def _show_changes(explanation: Explanation) -> None:
    changes = [
        {
            "to become": row["verdict"],
            "p_accept": round(row["p_accept"], 2),
            "change": ", ".join(
                f"{name} {cell(explanation.alloy[name])} → {cell(value)}"
                for name, value in row["change"].items()
            ),
        }
        for row in explanation.changes
    ]
    show_table(changes, title="Smallest change found")
    best = explanation.changes[-1]["verdict"] if changes else explanation.verdict
    if best != "accepted":
        click.echo(
            f"No change was found that gets it accepted: the best in reach is '{best}'. "
            "Either the intervals are still too wide, or the space holds no such alloy.\n"
        )


def _flat(explanation: Explanation) -> list[dict[str, Any]]:
    """One table, whose first column says which part a row belongs to."""
    overall = {"verdict": explanation.verdict, "p_accept": explanation.p_accept}
    parts = {
        "alloy": [overall | {"constraint": explanation.binding} | explanation.alloy],
        "condition": explanation.conditions,
        "contribution": explanation.contributions,
        "window": explanation.windows,
        "change": [
            {name: row[name] for name in overall} | explanation.alloy | row["change"]
            for row in explanation.changes
        ],
    }
    return [{"part": part, **row} for part, rows in parts.items() for row in rows]
