"""Stores results sheets and dilatometer runs, recalibrates, and says what changed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from os import PathLike

from lab_data import dilatometry
from lab_data.dilatometry import Analysis, Method
from lab_data.errors import Refusal
from lab_data.notebook import Notebook
from lab_data.records import Added, Contents, File, Measurement, Run
from lab_data.sheets import is_sheet, read_sheet
from planner._util.progress import track
from planner._util.tables import Record, Result
from planner.problem.study import Study
from planner.workflow import inputs, review
from planner.workflow.forecasting import forecasts, implied_bounds, set_aside
from planner.workflow.outdated import worth_replanning
from planner.workflow.workspace import Workspace


@dataclass(frozen=True)
class Ingested(Result):
    """What an ingest, an edit, a retraction or an undo has changed."""

    results: list[Record] = field(default_factory=list)
    """Each measurement added or retracted, with what was predicted for it beforehand."""
    notes: list[str] = field(default_factory=list)
    before: Record | None = None
    after: Record | None = None
    """The design-space shares, or None if the models did not change."""
    runs: list[tuple[File, Analysis]] = field(default_factory=list)
    compositions: list[Record] = field(default_factory=list)
    """Each new or changed content: ``melt``, ``element``, ``aim``, ``was``, ``analysed``."""
    leaving: list[Record] = field(default_factory=list)
    """The specimens that are no longer pending, as they were planned."""
    withdrawn: list[Record] = field(default_factory=list)
    """The measurements that no longer count."""
    change: int | None = None
    """The number by which it can be undone, or None if nothing has changed."""
    notes_by_file: dict[str, list[str]] = field(default_factory=dict)


def ingest(
    workspace: Workspace,
    *files: inputs.Alloys,
    melt: str | None = None,
    correct: bool = False,
    replaces: Sequence[str] | str = (),
    as_new: bool = False,
    headings: Sequence[str] | Mapping[str, str] | None = None,
    lab: str = "",
    dry_run: bool = False,
    method: Method = "tangent",
    columns: str | None = None,
    again: bool = False,
) -> Ingested:
    """Stores results sheets and dilatometer files, all or none, and recalibrates once.

    A file may also be a folder, a list of dicts or a DataFrame. ``again`` is for ``reread``.

    Args:
        melt: The melt of the dilatometer runs, and of sheets that name none.
        correct: Replace values that have changed.
        replaces: Withdraw all that this stored file said and the new files do not repeat.
        as_new: Store rows although they look like stored ones, renamed.
        headings: What a heading of yours stands for, as in 'Zeit=t90 [min]'. The campaign
            remembers it; 'Zeit=' forgets it.
        lab: Whose results they are, where a file does not say. Each name gets its own offset.
        dry_run: Say what would change, and store nothing.
        method: How a run's starts and finishes are read. The offset is a strain of 1e-4.
        columns: The columns of curves without a known header, in order:
            _,time:s,strain:%,temperature:C (_ skips one; length:um is a change in length).
    """
    given, study, lab = inputs.as_files(files), workspace.study, lab.strip()
    replaces = [replaces] if isinstance(replaces, str | PathLike) else replaces
    replaced = [str(name) for name in replaces if name]
    mapped = _mapped(headings) if isinstance(headings, Sequence) else dict(headings or {})
    with workspace.notebook() as notebook:
        known = {theirs: ours for theirs, ours in (notebook.headings() | mapped).items() if ours}
        is_anew = again or replaced or (correct and len(given) == 1)
        stored = [] if is_anew else [file for file in given if notebook.has_read(file)]

    # The files are read before the write lock is taken, so that it is held only briefly.
    layout, readers = replace(study.layout, headings=known), study.registry.readers
    notes: dict[str, list[str]] = {file.name: [] for file in given}
    sheets, runs = [], []
    for file in track(given, "Reading files"):
        try:
            if any(reader.recognizes(file) for reader in readers) or not is_sheet(file, layout):
                runs.append((file, read_run(study, file, columns, method)))
                continue
            sheet = read_sheet(file, layout, melt or "")
            rows = (replace(row, lab=row.lab or lab) for row in sheet.rows)
            sheets.append(replace(sheet, rows=tuple(rows)) if lab else sheet)
            notes[file.name] += sheet.notes
        except Refusal as refusal:
            # A file that an earlier release stored, and that this one cannot read, stops no other.
            if file not in stored:
                raise
            notes[file.name] += [f"{file.name} is stored already. Read now: {refusal}"]

    def store(notebook: Notebook) -> Added:
        """Sheets go first, since a run needs its melt."""
        if mapped:
            notebook.remember_headings(mapped)
        added = notebook.add(*sheets, correct=correct, as_new=as_new, replaces=replaced)
        said = [*(note for own in notes.values() for note in own), *added.notes]
        for name, own in notes.items():
            own += [note for note in added.notes if note.startswith(f"{name} ")]
        wanted = {column.name for column in layout.quantities}
        for file, found in runs:
            results = {name: value for name, value in found.results.items() if name in wanted}
            run = Run(file, found.conditions | found.process, results, found.curve, columns, lab)
            options = {"correct": correct, "again": again or bool(replaced)}
            part = notebook.add_run(run, layout, melt, readers, **options)
            # What was noticed in a run is worth saying once, not each time its folder is ingested.
            remarks = found.notes if part.measurements or not results else ()
            notes[file.name] = [*(f"{file.name}: {remark}" for remark in remarks), *part.notes]
            said += notes[file.name]
        return replace(added, notes=tuple(said))

    outcome = recalibrated(workspace, store, "ingest", dry_run)
    by_file = {
        name: outcome.notes if len(given) == 1 else own + outcome.notes_by_file.get(name, [])
        for name, own in notes.items()
    }
    return replace(outcome, runs=runs, notes_by_file=by_file)


def reread(
    workspace: Workspace,
    file: str,
    method: Method = "tangent",
    columns: str | None = None,
    dry_run: bool = False,
) -> Ingested:
    """Reads a stored dilatometer file again, and puts its readings in place of the old ones.

    Args:
        file: The name under which the run was stored.
        method: How its starts and finishes are read. The offset is a strain of 1e-4.
        columns: Its columns, as for an ingest. Default: those that were named then.
        dry_run: Say what would change, and store nothing.
    """
    with workspace.notebook() as notebook:
        run, named = notebook.stored_run(file)
    columns = columns or named
    return ingest(workspace, run, columns=columns, method=method, dry_run=dry_run, again=True)


def _mapped(texts: Sequence[str]) -> dict[str, str]:
    """Our heading for each of the lab's, from lines of THEIRS=OURS. Theirs may hold a ``=``."""
    lines = (texts if isinstance(texts, str) else "\n".join(texts)).splitlines()
    parts = [line.rpartition("=") for line in lines if line.strip()]
    if not all(theirs.strip() for theirs, _, _ in parts):
        raise Refusal("Give each heading as THEIRS=OURS, as in Heat No.=melt.")
    return {theirs.strip(): ours.strip() for theirs, _, ours in parts}


def read_run(study: Study, file: File, columns: str | None, method: Method) -> Analysis:
    """The readings of a dilatometer file. Any other file is refused."""
    readers = study.registry.readers
    if not (columns or dilatometry.is_curve(file, readers)):
        header = ",".join(["melt", *study.space.ranges, *study.measured])
        raise Refusal(
            f"{file.name} is neither a results sheet nor a dilatometer file that can be read. "
            f"A sheet needs a header such as {header}. "
            "Name your own headings with --map 'THEIRS=OURS'. "
            "For a curve, name its columns with --columns."
        )
    return dilatometry.analyze(dilatometry.read_curve(file, columns, readers), method)


def recalibrated(
    workspace: Workspace,
    change: Callable[[Notebook], Added | None],
    reason: str,
    dry_run: bool = False,
) -> Ingested:
    """Makes a change under the write lock, recalibrates, and says what came of it."""
    with workspace.writing(dry_run) as notebook:
        earlier = notebook.view()
        added, view = change(notebook) or Added(), notebook.view()
        pairs = zip(earlier.contents.specimens, view.contents.specimens, strict=False)
        outcome = Ingested(
            notes=[*added.notes, *added.corrected],
            compositions=list(_compositions(earlier.contents, view.contents)),
            leaving=[review.treated(a) for a, b in pairs if a.status == "pending" != b.status],
            change=notebook.change(),
        )
        if view.revision == earlier.revision:
            return outcome
        before = workspace.calibrated(notebook, view=earlier)
        old = workspace.models_of(notebook, earlier)
        with ThreadPoolExecutor(1) as pool:  # The earlier models are fitted beside the new ones.
            frozen = pool.submit(forecasts, old, view.contents, before.number)
            after = workspace.calibrated(notebook, reason)
        notebook.add_forecasts(frozen.result())
        new = workspace.models(notebook)
        measurements = _only_in(new.contents, earlier.contents)
        results = review.comparisons(new.contents, measurements)
        touched = {row["melt"] for row in (*results, *outcome.compositions)}
        waiting = (s.melt for s in view.contents.specimens if s.status == "pending")
        notes = [
            *implied_bounds(old, new),
            *set_aside(new, measurements),
            *outcome.notes,
            *review.surprises(results),
            *review.widening(results, before.shares, after.shares),
            *after.shares.get("drift", []),
            *worth_replanning(new, [melt for melt in dict.fromkeys(waiting) if melt in touched]),
        ]
    by_file: dict[str, list[Record]] = {}
    for measurement, row in zip(measurements, results, strict=True):
        by_file.setdefault(measurement.file, []).append(row)
    return replace(
        outcome,
        results=results,
        withdrawn=review.comparisons(earlier.contents, _only_in(earlier.contents, new.contents)),
        notes=notes,
        notes_by_file={name: review.surprises(rows) for name, rows in by_file.items()},
        before=before.shares,
        after=after.shares,
    )


def _only_in(contents: Contents, other: Contents) -> list[Measurement]:
    """The measurements that only ``contents`` has.

    A melt's own result is left out if it has only passed to another row that repeats it.
    """
    ours, theirs = ({m.id for m in each.measurements} for each in (contents, other))
    gone = [m for m in other.measurements if m.id not in ours and not m.specimen]
    passed_on = {(m.melt, m.quantity, m.value, m.lab, m.ingest) for m in gone}
    found = (m for m in contents.measurements if m.id not in theirs)
    return [m for m in found if (m.melt, m.quantity, m.value, m.lab, m.ingest) not in passed_on]


def _compositions(before: Contents, after: Contents) -> Iterator[Record]:
    for name, melt in after.melts.items():
        old = before.melts.get(name)
        if old and old.composition == melt.composition:
            continue
        # Until it is analysed, a proposed melt has its aim for a composition.
        was = old.composition if old and (old.aim or not melt.aim) else {}
        for element, content in melt.composition.items():
            if content != was.get(element):
                row = {"melt": name, "element": element, "aim": melt.aim.get(element)}
                yield row | {"was": was.get(element), "analysed": content}
