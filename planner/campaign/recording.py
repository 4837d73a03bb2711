"""A campaign's results: storing them, putting them right, and listing them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from lab_data.errors import Refusal
from lab_data.records import File, Melt
from planner._util.tables import Record, Summary, Table
from planner.workflow import inputs, review
from planner.workflow.inputs import Alloys
from planner.workflow.workspace import Workspace

if TYPE_CHECKING:
    from lab_data.dilatometry import Analysis
    from planner.workflow.ingesting import Ingested


class Recording:
    workspace: Workspace

    def ingest(
        self,
        *files: Alloys,
        melt: str | None = None,
        correct: bool = False,
        columns: str | None = None,
        method: str = "tangent",
        dry_run: bool = False,
        headings: Mapping[str, str] | Sequence[str] | None = None,
        lab: str = "",
    ) -> "Ingested":
        """Stores results sheets, dilatometer files or folders of them, and recalibrates once.

        A sheet may also be a list of dicts or a DataFrame. ``headings`` maps the lab's own to ours,
        also as lines of THEIRS=OURS, and is remembered. ``lab`` says whose results they are, where
        a file does not.
        """
        from planner.workflow.ingesting import ingest_files

        return ingest_files(
            self.workspace,
            inputs.as_files(files),
            melt=melt,
            correct=correct,
            columns=columns,
            method=method,
            dry_run=dry_run,
            headings=_mapped(headings) if isinstance(headings, Sequence) else headings,
            lab=lab,
        )

    def read_run(
        self, file: File, method: str = "tangent", columns: str | None = None
    ) -> "Analysis | None":
        """A dilatometer file's readings as ``ingest`` would take them, or None for a sheet."""
        from planner.workflow.ingesting import read_delivery

        with self.workspace.notebook() as notebook:
            headings = notebook.headings()
        runs = read_delivery(self.workspace.study, [file], columns, method, headings).runs
        return runs[0][1] if runs else None

    def retract(self, name: str | int, quantity: str | None = None, reason: str = "") -> "Ingested":
        """Takes back one result by its id, or those of a melt, a specimen or a file."""
        from planner.workflow.amending import retract

        quantity = quantity and self.workspace.study.quantity(quantity).name
        return retract(self.workspace, name, quantity, reason)

    def unretract(self, name: str | int, quantity: str | None = None) -> "Ingested":
        """Brings retracted results back."""
        from planner.workflow.amending import unretract

        quantity = quantity and self.workspace.study.quantity(quantity).name
        return unretract(self.workspace, name, quantity)

    def edit(self, result: int, /, *, dry_run: bool = False, **changes: Any) -> "Ingested":
        """Changes a result's value, quantity, melt, specimen or lab, or its specimen's inputs."""
        from planner.workflow.amending import edit

        return edit(self.workspace, result, changes, dry_run)

    def reread(
        self, file: str, method: str = "tangent", columns: str | None = None, dry_run: bool = False
    ) -> "Ingested":
        """Reads a stored dilatometer file again."""
        from planner.workflow.amending import reread

        return reread(self.workspace, file, method, columns, dry_run)

    def status(self) -> Summary:
        """Counts, pending work, the scorecard, and the shares after each calibration."""
        return Summary(review.status(self.workspace))

    def results(self) -> Table[Record]:
        """Each measurement in force, with its inputs and the forecast that was frozen for it."""
        with self.workspace.notebook() as notebook:
            return Table(review.results(notebook.contents()))

    def history(self) -> Table[Record]:
        """Every value ever stored, with its source and what became of it."""
        with self.workspace.notebook() as notebook:
            return Table(notebook.history())

    def runs(self) -> Table[Record]:
        """The stored dilatometer files."""
        with self.workspace.notebook() as notebook:
            return Table(notebook.runs())

    def melts(self) -> Table[Melt]:
        """Every melt that was proposed or cast, oldest first."""
        with self.workspace.notebook() as notebook:
            return Table(notebook.contents().melts.values())

    def alloy_of(self, melt: str) -> Record | None:
        """A melt as ``predict`` takes it, with the optional inputs that all its specimens share."""
        with self.workspace.notebook() as notebook:
            contents, space = notebook.contents(), self.workspace.study.space
        if not (found := contents.melt(melt)):
            return None
        treated = [s.process for s in contents.specimens if s.melt == found.name]
        shared = {
            variable: value
            for variable, value in next(iter(treated), {}).items()
            if variable in space.variables and variable not in space.of_specimen
            if all(process.get(variable) == value for process in treated)
        }
        absent = dict.fromkeys(space.elements, 0.0)
        return {"melt": found.name, **absent, **found.composition, **shared}


def _mapped(lines: Sequence[str]) -> dict[str, str]:
    """A heading of the lab's may itself hold an equals sign; ours do not."""
    parts = [line.rpartition("=") for line in lines if line.strip()]
    if not all(theirs.strip() for theirs, _, _ in parts):
        raise Refusal("Give each heading as THEIRS=OURS, as in Heat No.=melt.")
    return {theirs.strip(): ours.strip() for theirs, _, ours in parts}
