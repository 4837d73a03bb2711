"""The command that compares the planner's models with others."""

from pathlib import Path
from typing import Any

import click

from planner._util.formatting import percent
from planner.analysis.validation.scoring import DEFAULT, Validation
from planner.campaign import Campaign
from planner.cli import options
from planner.cli.output import note, show_json, show_table

_SHARES = ("coverage", "wrong", "undecided", "falsely")
_COUNTS = ("rows", "values", "bounds")


@options.command()
@click.argument("names", nargs=-1, metavar="[QUANTITY | CONSTRAINT]...")
@click.option("--table", type=options.PATH, help="Use its rows, not the campaign's.")
@click.option(
    "--column",
    multiple=True,
    metavar="NAME=HEADING",
    help="Read the table's column HEADING as NAME, which may carry a unit: 'Ms [K]=Ms'.",
)
@click.option("--skip-row", "skip_rows", multiple=True, type=int, help="Leave out this table row.")
@click.option("--empty-fails", is_flag=True, help="A row without a result fails the constraint.")
@click.option("--model", "models", multiple=True, metavar="NAME", help="Default: all of them.")
@click.option("--folds", default=10, show_default=True, type=int)
@click.option(
    "--group",
    type=click.Choice(["near", "equal"]),
    help="Which compositions count as one alloy.  [default: near]",
)
@options.plot_option
def validate(
    campaign: Campaign, names: list[str], plot: Path | None, fmt: str, **given: Any
) -> None:
    """Compare the planner's models with others, on alloys that they have not seen.

    With no name, every quantity that has results is validated.
    """
    columns, near = options.assignments(given.pop("column", ())), given.pop("group", "") != "equal"
    validations = campaign.validate(*names, columns=columns, near=near, **given)
    if fmt == "json":
        show_json([validation.summary() for validation in validations])
    elif fmt == "csv":
        rows = (
            {"name": each.name, "unit": each.unit, "model": "", "band": "all"} | row
            for each in validations
            for row in (*each.scores(), *each.by_distance())
        )
        show_table(list(rows), fmt)
    else:
        for validation in validations:
            _show(validation)
    note(*dict.fromkeys(text for validation in validations for text in validation.notes))
    if any(row.get("unbounded") for validation in validations for row in validation.scores()):
        note("Too few alloys give an unbounded interval. Coverage and width leave those out.")
    if plot:
        from planner.analysis.validation import figure  # These load matplotlib.
        from planner.report import plots

        plots.save(figure.plot(validations), plot)


def _show(validation: Validation) -> None:
    """Prints the ranking, and then by distance the planner's model and its best rival."""
    summary, scores = validation.summary(), validation.scores()
    hidden = {*_COUNTS, *([] if scores[0].get("bounds") else ["coverage_of_values"])}
    hidden |= set() if any(row.get("unbounded") for row in scores) else {"unbounded"}

    def readable(row: dict[str, Any]) -> dict[str, Any]:
        shares = {n: percent(v) for n, v in row.items() if n.startswith(_SHARES) and v is not None}
        return {n.replace("_", " "): shares.get(n, row[n]) for n in row if n not in hidden}

    counts = " and ".join(f"{scores[0][name]} {name}" for name in _COUNTS if scores[0].get(name))
    title = (
        f"{validation.name}{f' ({validation.unit})' if validation.unit else ''}: {counts} of "
        f"{summary['alloys']} alloys in {summary['folds']} folds, "
        f"aiming at {percent(validation.coverage)} coverage"
    )
    show_table([readable(row) for row in scores], title=title)
    shown = sorted((row["model"] for row in scores), key=lambda model: model != DEFAULT)[:2]
    bands = [readable(row) for row in summary["by_distance"] if row["model"] in shown]
    if len(bands) > len(shown):
        show_table(bands, title="By distance from the training rows")
