"""Lists what the notebook holds, and sets results beside their forecasts. It fits no model."""

import math
from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

from lab_data.records import REMARKS, Batch, Contents, Forecast, Measurement, Melt, Specimen
from planner._util.formatting import cell, percent
from planner._util.tables import Record, Table
from planner.calibration import scorecard
from planner.problem.registry import Unavailable
from planner.workflow import plan
from planner.workflow.workspace import Workspace

SURPRISES = {"far outside": 2, "unexpected": 2, "outside": 1}
"""The outcomes of results that were not as predicted, each with how much so."""
_FAR = 2.0  # Half-widths from the centre: over three standard deviations at 90 % coverage.
_UNLIKELY = 0.1  # A yes or no that was given less chance than this is a surprise.
_MOST_LISTED = 10
_WIDER = 1.05

_scored: WeakKeyDictionary[Workspace, tuple[object, list[Record], list[Record]]] = (
    WeakKeyDictionary()
)
"""Each workspace's last scorecard, with what it was made from."""


def status(workspace: Workspace) -> Record:
    """The part of ``Campaign.status`` that can be read off the notebook, without any model."""
    with workspace.notebook() as notebook, notebook.snapshot():
        contents, calibrations = notebook.contents(), notebook.calibrations()
    config, notes = workspace.config, []
    latest = calibrations[-1].shares if calibrations else {}
    widths = latest.get("intervals", {})
    undone = [specimen for specimen in contents.specimens if specimen.status != "done"]
    pending, hours = [specimen for specimen in undone if specimen.status == "pending"], None
    readable = {}
    try:
        study = workspace.study
        hours, settings = plan.hours(study, pending), study.fingerprint()
        readable = {name: quantity.readable for name, quantity in study.quantities.items()}
        widths = {name: widths[name] for name in study.shown if name in widths}
        if calibrations and not calibrations[-1].fingerprint.startswith(settings):
            notes.append("Settings or plugins have changed. `planner space` will recalibrate.")
    except Unavailable as refusal:
        notes.append(str(refusal))
    key = (contents.measurements, contents.forecasts, config.coverage, readable)
    if (known := _scored.get(workspace)) is None or known[0] != key:
        coverage = scorecard.coverage(contents, config.coverage, readable)
        known = _scored[workspace] = key, coverage, scorecard.chances(contents)
    return {
        "template": config.template,
        "melts": sum(melt.status == "cast" for melt in contents.melts.values()),
        "measurements": len(contents.measurements),
        "pending": len(pending),
        "pending_work": plan.sheet(config, contents.melts, pending),
        "hours": hours,
        "cancelled": [
            treated(s) for s in undone if s.status == "cancelled" and (s.batch or s.advice)
        ],
        "failed": [melt.name for melt in contents.melts.values() if melt.status == "failed"],
        "scorecard": [dict(row) for row in known[1]],
        "chances": [dict(row) for row in known[2]],
        "intervals": {name: width["basis"] for name, width in widths.items()},
        "tested_alloys_only": [n for n, width in widths.items() if width.get("tested_alloys_only")],
        "drift": latest.get("drift", []),
        "calibrations": [
            {"calibration": record.number, "created": record.created, "reason": record.reason}
            | {"melts": record.melts, "measurements": record.measurements}
            | {tolerance: record.shares[tolerance] for tolerance in ("low", "mid", "high")}
            | {"undecided": undecided(record.shares)}
            for record in calibrations
        ],
        "notes": notes,
    }


def treated(specimen: Specimen) -> Record:
    """A row with a specimen's melt, name and treatment."""
    return {"melt": specimen.melt, "specimen": specimen.name, **specimen.process}


def pending(workspace: Workspace) -> Table[Record]:
    """The work that is proposed and has no results yet, as a sheet to fill in."""
    with workspace.notebook() as notebook:
        contents = notebook.contents()
    waiting = (specimen for specimen in contents.specimens if specimen.status == "pending")
    return Table(plan.sheet(workspace.config, contents.melts, waiting))


def melts(workspace: Workspace) -> Table[Melt]:
    """Every melt that was proposed or cast, oldest first, with its composition, aim and status."""
    with workspace.notebook() as notebook:
        return Table(notebook.contents().melts.values())


def batches(workspace: Workspace) -> Table[Batch]:
    """When each batch was proposed, and with which goal."""
    with workspace.notebook() as notebook:
        return Table(notebook.batches())


def runs(workspace: Workspace) -> Table[Record]:
    """The stored dilatometer files."""
    with workspace.notebook() as notebook:
        return Table(notebook.runs())


def history(workspace: Workspace, melt: str | None = None) -> Table[Record]:
    """Every value ever stored, of all melts or of one, with its source and what became of it."""
    with workspace.notebook() as notebook:
        return Table(notebook.history(melt and notebook.owner(f"{melt}/")[0]))


def results(workspace: Workspace) -> Table[Record]:
    """Every result in force, with its frozen forecast, its melt's composition and its aim."""
    with workspace.notebook() as notebook:
        contents = notebook.contents()
    compared = comparisons(contents, contents.measurements)
    inputs = {
        name: {**melt.composition, **{f"aim_{n}": content for n, content in melt.aim.items()}}
        for name, melt in contents.melts.items()
    }
    return Table(
        {**row, **inputs[m.melt], "recorded": m.recorded, "file": m.file}
        for row, m in zip(compared, contents.measurements, strict=True)
    )


def comparisons(contents: Contents, measurements: Sequence[Measurement]) -> list[Record]:
    """Each measurement beside the forecast that was frozen for it, if there is one."""
    forecasts = {forecast.measurement: forecast for forecast in contents.forecasts}
    specimens = {(s.melt, s.name): s for s in contents.specimens}
    variables = dict.fromkeys(name for s in contents.specimens for name in s.process)
    rows = []
    for m in measurements:
        specimen = specimens.get((m.melt, m.specimen or m.read_on or ""))
        row: Record = {"melt": m.melt, "specimen": m.specimen, **variables}
        if specimen and m.specimen:
            row |= specimen.process
        row |= {"quantity": m.quantity, "measured": m.cell, **_judged(m, forecasts.get(m.id))}
        row |= {"id": m.id, **contents.melts[m.melt].remarks}
        row |= specimen.remarks if specimen else {}
        rows.append(row | {"lab": m.lab} if m.lab else row)
    extras = dict.fromkeys(n for n in ("lab", *REMARKS) if any(n in row for row in rows))
    return [row | extras | row for row in rows] if extras else rows


def _judged(measurement: Measurement, forecast: Forecast | None) -> Record:
    """The columns that say what was predicted for a result, and whether it came out so."""
    row: Record = dict.fromkeys(("predicted", "low", "high", "outcome"))
    if forecast and forecast.chance is not None:
        given = forecast.chance if measurement.value.number else 1 - forecast.chance
        row["predicted"] = round(forecast.chance, 3)
        row["outcome"] = "unexpected" if given < _UNLIKELY else "expected"
    elif forecast and math.isfinite(forecast.high):
        ends = {"predicted": forecast.centre, "low": forecast.low, "high": forecast.high}
        row |= {name: float(f"{end:.4g}") for name, end in ends.items()}
        if scorecard.Score(measurement, forecast).covered:
            row["outcome"] = "inside"
        else:
            is_far = (forecast.distance or 0) > _FAR or forecast.bound
            row["outcome"] = "far outside" if is_far else "outside"
    return row


def surprises(results: Sequence[Record]) -> list[str]:
    """Notes on the new results that were far from their forecasts."""
    notes = []
    for row in results:
        what = f"{row['specimen'] or row['melt']}: {row['quantity']} {cell(row['measured'])}"
        if row["outcome"] == "far outside":
            notes.append(f"{what} is far outside its interval, {row['low']:g} to {row['high']:g}.")
        elif row["outcome"] == "unexpected":
            notes.append(f"{what} was unexpected: yes had a chance of {percent(row['predicted'])}.")
    if notes:
        more = f"So are {len(notes) - _MOST_LISTED} more results. " * (len(notes) > _MOST_LISTED)
        notes[_MOST_LISTED:] = [
            f"{more}A surprise widens the intervals, and alone never makes anything accepted. "
            "If it is a slip, ingest the right value with --correct."
        ]
    return notes


def widening(results: Sequence[Record], before: Record, after: Record) -> Iterator[str]:
    """A note, if these results have left more of the space open than its shares had before."""
    if undecided(after) > _WIDER * undecided(before) or after["high"] > _WIDER * before["high"]:
        missed = any(row["outcome"] in SURPRISES for row in results)
        cause = "these results surprised the models, so " * missed
        yield f"The space has widened: {cause}some of what seemed settled is open again."


def undecided(shares: Record) -> float:
    return shares["high"] - shares["low"]
