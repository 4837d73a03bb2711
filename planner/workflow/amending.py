"""Changes to what is already stored. A change to the results also recalibrates."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any

from lab_data.elements import ELEMENTS
from lab_data.errors import Refusal, listed
from lab_data.layout import Layout
from lab_data.notebook import Notebook
from lab_data.records import Added, Contents, Sheet, full_name
from lab_data.sheets import file_of_rows, read_sheet
from planner._util.formatting import cell
from planner._util.tables import Record, Table
from planner.workflow import review
from planner.workflow.ingesting import Ingested, recalibrated
from planner.workflow.workspace import Workspace


def cancel(workspace: Workspace, *names: str, failed: bool = False) -> Table[Record]:
    """Drops the pending work of these melts or specimens, or else all of it, and lists it.

    Args:
        failed: The casting failed: never propose its like again.
    """
    with workspace.notebook() as notebook:
        return Table(map(review.treated, notebook.cancel(names, failed)))


def reinstate(workspace: Workspace, *names: str) -> Table[Record]:
    """Undoes a cancellation, or the mark of a failed casting, and lists what is pending again."""
    with workspace.notebook() as notebook:
        return Table(map(review.treated, notebook.reinstate(names)))


def retract(
    workspace: Workspace, name: str | int, quantity: str | None = None, reason: str = ""
) -> Ingested:
    """Takes results back, and recalibrates. The history keeps them.

    Args:
        name: A melt, a specimen or a file. A number is the id of one result.
        quantity: Only this quantity, element or variable.
        reason: Why, for the history.
    """
    arguments = name, _named(workspace, quantity), reason, _required(workspace)
    outcome = recalibrated(workspace, lambda book: book.retract(*arguments), "retract")
    return replace(outcome, results=outcome.withdrawn, withdrawn=[])


def unretract(
    workspace: Workspace, name: str | int, quantity: str | None = None, reason: str = ""
) -> Ingested:
    """Brings retracted results back. It takes what ``retract`` takes."""
    arguments = name, _named(workspace, quantity), reason, _required(workspace)
    return recalibrated(workspace, lambda book: book.unretract(*arguments), "retraction undone")


def undo(
    workspace: Workspace, change: int | None = None, reason: str = "", dry_run: bool = False
) -> Ingested:
    """Reverses an ingest, an edit, a retraction or a cancellation.

    Args:
        change: Its number in the list of changes. Default: the last one.
        reason: Why, for the history.
        dry_run: Say what would change, and store nothing.
    """

    def reverse(notebook: Notebook) -> Added:
        number = notebook.undo(change, reason, _required(workspace))
        undone = (row["what"] for row in _changes(notebook) if row["change"] == number)
        return Added(notes=tuple(f"Change {number} had {what}." for what in undone))

    return recalibrated(workspace, reverse, "undo", dry_run)


def _named(workspace: Workspace, name: str | None) -> str | None:
    """The notebook's name for a quantity, an element or a variable. Any other name is refused."""
    study = workspace.study
    is_input = name in (*study.space.variables, *study.space.elements)
    is_extra = name in ELEMENTS and name not in study.quantities
    return name if not name or is_input or is_extra else study.quantity(name).name


def _required(workspace: Workspace) -> list[str]:
    """The variables that a specimen with results must keep a value of."""
    return [column.name for column in workspace.study.layout.process]


def changes(workspace: Workspace, melt: str | None = None) -> Table[Record]:
    """What each command has changed, with its reason and its number for ``undo``.

    Args:
        melt: Only the changes that touched this melt.
    """
    with workspace.notebook() as notebook:
        return Table(_changes(notebook, melt and notebook.owner(f"{melt}/")[0]))


def _changes(notebook: Notebook, melt: str | None = None) -> list[Record]:
    rows, undoable = [], notebook.undoable()
    for number, group in groupby(notebook.steps(melt), itemgetter("change")):
        # A specimen's own marks "retracted" and "done" only say again what its results show.
        steps = [s for s in group if s["kind"] != "mark" or s["name"] not in ("retracted", "done")]
        if not steps:
            continue
        steps.sort(key=lambda s: (s["step"] == "stated", s["step"], s["kind"] != "result"))
        by_verb = groupby(steps, itemgetter("step"))
        row = {name: steps[0][name] for name in ("change", "recorded", "action")}
        row["undoable"] = number in undoable
        row["files"] = listed((s["file"] for s in steps if s["step"] == "stated" and s["file"]), 3)
        row["reason"] = listed((s["reason"] for s in steps if s["reason"]), 2)
        row["what"] = "; ".join(f"{verb} {listed(map(_value, s), 3)}" for verb, s in by_verb)
        rows.append(row)
    return rows


def _value(step: Record) -> str:
    name, owner = step["name"], full_name(step["melt"], step["specimen"])
    value = f"{name} {step['relation'].strip('=')}{cell(step['number'])} of {owner}"
    return {"mark": f"{owner} as {name}", "run": f"the run {name}"}.get(step["kind"], value)


def edit(
    workspace: Workspace, what: int | str, /, reason: str = "", dry_run: bool = False, **cells: Any
) -> Ingested:
    """Changes a result by its id, or a melt's analysis or a specimen's treatment by its name.

    A result has a value, quantity, melt, specimen and lab, and its specimen's variables.

    Args:
        reason: Why, for the history.
        dry_run: Say what would change, and store nothing.
    """
    layout = workspace.study.layout
    given = {name: change for name, change in cells.items() if change is not None}
    if "quantity" in given:
        given["quantity"] = workspace.study.quantity(str(given["quantity"])).name

    def change(notebook: Notebook) -> Added:
        if isinstance(what, str):
            return _edit_owner(notebook, layout, what, given, reason)
        return notebook.edit(_edited(notebook.contents(), layout, what, given), what, reason)

    return recalibrated(workspace, change, "edit", dry_run)


def _edit_owner(
    notebook: Notebook, layout: Layout, name: str, given: dict[str, object], reason: str
) -> Added:
    """Changes a melt's analysis or a specimen's treatment, or the ``lab`` of all its results."""
    melt, specimen = notebook.owner(name)
    variables = [column.name for column in (*layout.process, *layout.optional)]
    _require_known(name, given, [*layout.elements, *variables, "lab"], ELEMENTS)
    if "lab" in given:
        notebook.edit_lab(name, str(given["lab"]).strip(), reason)
    if not (inputs := {n: value for n, value in given.items() if n != "lab"}):
        return Added()
    for empty in (n for n, value in inputs.items() if not str(value).strip()):
        raise Refusal(f"Give a value for {empty}. To go back to the plan, retract it.")
    return notebook.edit(_form({"melt": melt, "specimen": specimen} | inputs, layout), None, reason)


def _edited(contents: Contents, layout: Layout, result: int, given: dict[str, object]) -> Sheet:
    """A result with these changes, as a sheet. If it moves to a new specimen, so does its hold."""
    old = next((m for m in contents.measurements if m.id == result), None)
    if old is None:
        raise Refusal(
            f"No result {result} is in force. `planner results` lists their numbers. "
            f"For a melt of that name, write {result}/."
        )
    inputs = [column.name for column in (*layout.process, *layout.optional)]
    inputs = [name for name in inputs if name not in layout.per_melt]
    _require_known("A result", given, ["value", "quantity", "melt", "specimen", "lab", *inputs])
    quantity, value = str(given.pop("quantity", old.quantity)), given.pop("value", old.cell)
    owner = old.specimen or old.read_on
    cells = {"melt": old.melt, "specimen": owner, "lab": old.lab, quantity: value} | given
    treated = {(s.melt.casefold(), s.name.casefold()): s.process for s in contents.specimens}
    if not treated.get((str(cells["melt"]).casefold(), str(cells["specimen"]).casefold())):
        process = treated.get((old.melt.casefold(), (owner or "").casefold()), {})
        cells = {name: process[name] for name in inputs if name in process} | cells
    if not str(value).strip():
        raise Refusal("Give the new value. To take a result back, retract it.")
    sheet = _form(cells, layout)
    if [list(row.values) for row in sheet.rows] != [[quantity]]:
        raise Refusal(f"{value} is not one value of {quantity}. Give a number or a bound.")
    return sheet


def _require_known(
    owner: str, given: Iterable[str], known: list[str], others: Collection[str] = ()
) -> None:
    for name in (name for name in given if name not in known and name not in others):
        raise Refusal(f"{owner} has no {name} to edit. Choose from {', '.join(known)}.")


def _form(cells: Mapping[str, object], layout: Layout) -> Sheet:
    """An edit as a sheet of one row, so that it is read and checked like any other."""
    return read_sheet(file_of_rows([cells], "the edit", is_form=True), layout)
