"""A template's published melts, replayed as a lab's first weeks."""

from collections.abc import Iterator

from lab_data.archive import tidy_rows
from lab_data.records import File
from lab_data.tables import write_csv
from planner.problem.study import Study

_MELTS_PER_WEEK = 3


def weekly_sheets(study: Study) -> Iterator[File]:
    """The results sheets that a lab would have handed in, in the published order."""
    rows = tidy_rows(study.published)
    melts = list(dict.fromkeys(row["melt"] for row in rows))
    for week, start in enumerate(range(0, len(melts), _MELTS_PER_WEEK), 1):
        cast = melts[start : start + _MELTS_PER_WEEK]
        sheet = write_csv([row for row in rows if row["melt"] in cast])
        yield File(f"week-{week}.csv", sheet.encode())
