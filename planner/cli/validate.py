"""Measures the models."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from planner._util.formatting import percent
from planner.cli import options
from planner.cli.options import pass_campaign
from planner.cli.output import format_option, note, show_json, show_table

if TYPE_CHECKING:
    from planner.analysis.validation.scoring import Validation
    from planner.campaign import Campaign

_SHARES = ("coverage", "wrong", "undecided", "falsely")


@click.command()
@click.argument("names", nargs=-1, metavar="[QUANTITY | CONSTRAINT]...")
@click.option("--table", type=click.Path(path_type=Path), help="Use its rows, not the campaign's.")
@click.option(
    "--column",
    "columns",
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
    default="near",
    show_default=True,
    help="Which compositions count as one alloy.",
)
@options.plot_option
@format_option
@pass_campaign
def validate(
    campaign: "Campaign", names: tuple[str, ...], plot: Path | None, fmt: str, **chosen: Any
) -> None:
    """Compare the planner's models with others, on alloys that they have not seen.

    With no name, every quantity that has results is validated.
    """
    chosen |= {"columns": options.assignments(chosen["columns"])}
    validations = campaign.validate(*names, near=chosen.pop("group") == "near", **chosen)
    if fmt == "json":
        show_json([_summary(validation) for validation in validations])
    elif fmt == "csv":
        show_table([row for validation in validations for row in _flat(validation)], fmt)
    else:
        for validation in validations:
            _show(validation)
    for text in dict.fromkeys(text for validation in validations for text in validation.notes):
        note(text)
    if any(row.get("unbounded") for validation in validations for row in validation.scores()):
        note("Too few alloys give an unbounded interval. Coverage and width leave those out.")
    if plot:
        from planner.analysis.validation import figure
        from planner.report import plots

        plots.save(figure.plot(validations), plot)


def _summary(validation: "Validation") -> dict[str, Any]:
    return {
        "name": validation.name,
        "unit": validation.unit,
        "alloys": len(set(validation.alloys)),
        "folds": len(set(validation.folds)),
        "scores": validation.scores(),
        "by_distance": validation.by_distance(),
        "notes": validation.notes,
    }


def _flat(validation: "Validation") -> list[dict[str, Any]]:
    overall = {"name": validation.name, "unit": validation.unit, "model": "", "band": "all"}
    return [overall | row for row in (*validation.scores(), *validation.by_distance())]


def _show(validation: "Validation") -> None:
    """The ranking, then by distance the planner's model and its best rival."""
    summary = _summary(validation)
    scores = summary["scores"]
    counts = {n: scores[0][n] for n in ("rows", "values", "bounds") if scores[0].get(n)}
    hidden = {"rows", "values", "bounds"} | (
        set() if "bounds" in counts else {"coverage_of_values"}
    )
    if not any(row.get("unbounded") for row in scores):
        hidden.add("unbounded")

    def readable(row: dict[str, Any]) -> dict[str, Any]:
        return {
            name.replace("_", " "): percent(value)
            if name.startswith(_SHARES) and value is not None
            else value
            for name, value in row.items()
            if name not in hidden
        }

    title = (
        f"{validation.name}{f' ({validation.unit})' if validation.unit else ''}: "
        f"{' and '.join(f'{count} {name}' for name, count in counts.items())} of "
        f"{summary['alloys']} alloys in {summary['folds']} folds, "
        f"aiming at {percent(validation.coverage)} coverage"
    )
    show_table([readable(row) for row in scores], title=title)
    shown = sorted((row["model"] for row in scores), key=lambda model: model != "default")[:2]
    bands = [row for row in summary["by_distance"] if row["model"] in shown]
    if len(bands) > len(shown):
        show_table([readable(row) for row in bands], title="By distance from the training rows")
