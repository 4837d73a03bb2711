"""Notices when a cast melt's analysis or first results have overtaken the plan for it."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from lab_data.records import Specimen
from planner._util.formatting import percent
from planner.acquisition.programme import Programme
from planner.calibration.calibrated import Models
from planner.models.lines import median
from planner.region.assessment import Assessment
from planner.region.tested import proven

# When a plan is out of date. All judgements.
_FALLEN, _LEAST_FALL = 0.6, 0.15  # A chance is this share of what it was, and lower by this much.
_SHORT_FOR_SPECIMEN, _SHORT_FOR_MELT = 1.5, 1.01  # Advice is this multiple of what is planned.


def worth_replanning(models: Models, melts: Iterable[str]) -> list[str]:
    """A note for each of these cast melts whose pending specimens no longer suit it."""
    notes = []
    for melt in melts:
        waiting = [specimen for specimen in models.specimens("pending") if specimen.melt == melt]
        if waiting and (reason := next(_outdated(models, waiting), None)):
            notes.append(f"{reason}. `planner next {melt}` plans its untested specimens again.")
    return notes


def _outdated(models: Models, waiting: Sequence[Specimen]) -> Iterator[str]:
    """The reasons why one melt's pending specimens no longer suit it, the weightiest first."""
    programme, rows = Programme(models), models.rows_of(waiting)
    judged = Assessment(models, programme.applied(models.at(rows)))
    now = judged.predictions.rows
    own = [m for m in models.contents.measurements if m.melt == waiting[0].melt and not m.specimen]
    for condition in (c for c in models.study.conditions if isinstance(c.limit, str)):
        if read := [m.value for m in own if m.quantity == condition.quantity]:
            for row in np.flatnonzero(proven(models, now, condition) < 0).tolist():
                yield (
                    f"{waiting[row].name} is planned at {now[str(condition.limit)][row]:g}, "
                    f"but {condition.quantity} was measured as {median(read)}"
                )
    for row, specimen in enumerate(waiting):
        chance, before = judged.p_accept[row], float(specimen.advice.get("p_accept") or 0)
        if not judged.grade[row] or chance < min(_FALLEN * before, before - _LEAST_FALL):
            cause = min(judged.margins, key=lambda margin: margin.z[row]).condition.constraint
            fallen, stated = (percent(round(share, 2)) for share in (chance, before))
            yield f"{specimen.name} is now {fallen} likely to pass, not {stated} ({cause})"
    for name in programme.inputs:
        factor = _SHORT_FOR_MELT if name in programme.of_melt else _SHORT_FOR_SPECIMEN
        for specimen, wanted in zip(waiting, now[name], strict=True):
            if wanted > factor * (planned := float(specimen.process.get(name, np.inf))):
                yield f"{specimen.name} now needs {name} {wanted:g}, not {planned:g}"
