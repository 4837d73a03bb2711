"""A literature table, read as if it were a lab's notebook."""

import copy
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from lab_data.errors import Refusal, listed
from lab_data.layout import Column, Layout
from lab_data.records import Contents, File, Measurement, Melt, Row, Sheet, Specimen
from lab_data.sheets import read_alloys
from planner.problem.study import Study


def read_table(
    file: File, study: Study, columns: Mapping[str, str], skip_rows: Collection[int] = ()
) -> Sheet:
    """Reads a table like a results sheet, but melts need no names and a missing element is 0.

    ``columns`` maps a heading that a sheet could have, such as ``Ms [K]``, to the file's own.
    A column named after a constraint says outright whether the row meets it, as 1 or 0.
    """
    verdicts = tuple(Column(name, "", (0, 1)) for name in study.constraints)
    own = {theirs: ours for ours, theirs in columns.items()}
    # A compilation may reach beyond the template's kind of alloy. Nothing is planned from it.
    quantities = study.layout.quantities + verdicts
    layout = replace(study.layout, quantities=quantities, headings=own, check_alloy=None)
    sheet = read_alloys(file, layout, skip_rows)
    present = {heading.casefold() for heading in sheet.headings}
    for name in (name for name in own if " ".join(name.split()).casefold() not in present):
        raise Refusal(f"{file.name} has no column '{name}'. It has: {listed(sheet.headings, 40)}.")
    return sheet


def with_reference(study: Study, reference: Contents | None = None) -> Study:
    """The same study with other reference melts, or with none."""
    study = copy.copy(study)
    study.reference = reference or Contents()
    return study


def contents_of(rows: Sequence[Row], layout: Layout) -> Contents:
    """The table's rows as the melts, specimens and measurements of a notebook.

    Rows of one composition are specimens of a melt if they name one, or give a treatment.
    Otherwise each row is a melt: a compilation lists the same grade once for each of its sources.
    """
    melts: dict[str, Melt] = {}
    specimens, measurements, per_melt = [], [], layout.per_melt
    for row in rows:
        label = row.melt or ("" if row.process else row.line)
        of_melt = {name: value for name, value in row.process.items() if name in per_melt}
        melt, specimen = repr((label, row.composition, of_melt)), str(row.line)
        melts[melt] = Melt(melt, row.composition, "cast", process=of_melt)
        specimens.append(Specimen(specimen, melt, row.process, "done"))
        for name, value in row.values.items():
            owner = None if name in per_melt else specimen
            measurements.append(Measurement(row.line, melt, owner, name, value, "", ""))
    return Contents(melts, tuple(specimens), tuple(measurements))
