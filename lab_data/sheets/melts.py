"""Rows that are about the same thing: the rows of a melt, its burns, and a specimen's lines."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from statistics import fmean
from typing import Any

from lab_data.errors import Refusal, listed
from lab_data.layout import Layout
from lab_data.records import Row, Value
from lab_data.sheets import cells
from lab_data.sheets.reading import RawTable, SheetReading

MAX_READINGS_PER_MELT = 1_000
"""Rows with a quantity of the whole melt, each of which is compared with the others."""
BURN_SPREAD = (0.02, 0.1)
"""Burns of one melt differ by no more than so many wt.%, plus this share of the content."""

_GRADES = " If the names are of grades, give --map 'HEADING=notes': each analysis is then a melt."
_WORDS = re.compile(r"\D+")
_BURN = re.compile(r"[ _,(-]+(burn|spark|funken?|abfunkung) ?#?\d+\)?$", re.IGNORECASE)


def named(table: RawTable, rows: list[Row], given: str, is_alone: bool) -> list[Row]:
    """The rows of a table that names no melts, with the ``given`` melt or one for each analysis.

    ``is_alone`` says that no other table of the file names melts.
    """
    if given and is_alone:
        return [replace(row, melt=given) for row in rows]
    names = [_name_of_alloy(row, table.reading.layout) for row in rows]
    heading = next(
        (h for h in (rows[0].other if rows else ()) if _may_name_melts(h, rows, names, table)), ""
    )
    needs_names = heading or table.reading.file.is_form or table.having("specimen", "advice")
    if is_alone and not needs_names and all(names) and any(row.values for row in rows):
        table.note(
            "there is no column 'melt', so rows with the same analysis count as one melt: "
            f"{listed(names, 3)}."
        )
    elif rows:
        cure = (
            f"If '{heading}' names the melts, give --map '{heading}=melt'; if not, give "
            f"--map '{heading}=notes'."
            if heading
            else "Add one with each melt's name, or name yours with --map 'HEADING=melt'. If it "
            "is all about one melt, give --melt. None is needed if each row has its analysis, "
            "and some result is declared."
        )
        table.refuse(f"{table.name} has no column 'melt'. {cure}")
    return [replace(row, melt=name or "?") for row, name in zip(rows, names, strict=True)]


def _name_of_alloy(row: Row, layout: Layout) -> str:
    """A name that the same analysis gets in every file. It is empty for a row that lacks one."""
    if not row.composition and set(layout.elements) - set(layout.fixed):
        return ""
    own = {name: value for name, value in row.process.items() if name in layout.per_melt}
    inputs = row.composition or own
    text = " ".join(f"{name}={value}" for name, value in sorted(inputs.items()) if value)
    return f"alloy-{hashlib.sha256(text.encode()).hexdigest()[:10]}" if text else "alloy"


def _may_name_melts(heading: str, rows: list[Row], alloys: list[str], table: RawTable) -> bool:
    """Whether an unknown column may name the melts: it has one label for each analysis."""
    index = next((n for n in table.having("other") if table.headings[n].text == heading), None)
    labels = [row.other.get(heading, "") for row in rows]
    if index is None or not (rows[0].composition and all(labels) and table.having("quantity")):
        return False
    is_label = index == 0 or not any(map(cells.is_number, set(labels)))
    pairs = set(zip(labels, alloys, strict=True))
    return is_label and len(pairs) == len(set(labels)) == len(set(alloys))


def filled_down(table: RawTable, rows: Iterable[Row]) -> list[Row]:
    """The rows that state anything, each with the melt above where its own cell is empty."""
    melt, kept, bare = "", [], []
    for row in rows:
        melt = _BURN.sub("", row.melt) or melt
        if not (row.specimen or row.composition or row.process or row.values):
            bare.append(row)
        elif melt:
            kept.append(row if row.melt == melt else replace(row, melt=melt))
        else:
            table.refuse(f"{row.where} names no melt. Write its name in the column 'melt'.")
            melt = "?"
    melts = {row.melt for row in kept}
    if lost := [row.where for row in bare if any(row.other.values()) or row.melt not in melts]:
        note = f"Passed over, with no content, treatment or result: {listed(lost)}."
        table.reading.notes.append(note)
    return kept


def by_melt(rows: Iterable[Row]) -> dict[str, list[Row]]:
    """The rows of each melt, by its name in lower case."""
    melts: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        melts[row.melt.casefold()].append(row)
    return melts


def with_burns_averaged(table: RawTable, rows: list[Row]) -> list[Row]:
    """The rows, with the mean analysis on those that analyse one melt and treat no specimen."""
    means: dict[int, dict[str, float]] = {}
    for group in by_melt(rows).values():
        burns = [row for row in group if row.composition and not (row.process or row.proposed)]
        if all(row.composition.items() <= burns[0].composition.items() for row in burns):
            continue
        where = f"{table.where(*(row.line for row in burns))} give"
        labels = {" ".join(filter(_WORDS.fullmatch, row.other.values())) for row in burns}
        if len(labels) > 1:
            table.refuse(
                f"{where} different analyses for melt {burns[0].melt}, marked "
                f"{listed(map(repr, sorted(labels)))}. Keep one; or, if they are burns to be "
                "averaged, mark them alike."
            )
        mean = {}
        for symbol in dict.fromkeys(symbol for row in burns for symbol in row.composition):
            numbers = [row.composition[symbol] for row in burns if symbol in row.composition]
            mean[symbol] = round(fmean(numbers), 8)
            if max(numbers) - min(numbers) > BURN_SPREAD[0] + BURN_SPREAD[1] * mean[symbol]:
                table.refuse(
                    f"{where} {symbol} from {min(numbers):g} to {max(numbers):g} for melt "
                    f"{burns[0].melt}, too far apart for burns of one melt. Delete the bad burn, "
                    "or correct the name."
                )
        means |= {id(row): mean for row in burns}
    if names := listed(row.melt for row in rows if id(row) in means):
        table.reading.notes.append(f"The burns were averaged for {names}.")
    return [
        replace(row, composition=means[id(row)], specimen=row.specimen if row.values else None)
        if id(row) in means
        else row
        for row in rows
    ]


def completed(rows: list[Row], reading: SheetReading) -> Iterator[Row]:
    """Each row with its melt's composition and inputs, and the rows of a specimen as one."""
    per_melt, own = reading.layout.per_melt, {}
    for key, group in by_melt(rows).items():
        owner = f"melt {group[0].melt}"
        if sum(not per_melt.isdisjoint(row.values) for row in group) > MAX_READINGS_PER_MELT:
            raise Refusal(
                f"{group[0].where}: {owner} is over the limit of {MAX_READINGS_PER_MELT:,} rows "
                "with a result of the whole melt. Give it once, or give each casting its own name."
            )
        own[key] = (
            group[0].melt,
            _united(group, "composition", owner, reading),
            _united(group, "process", owner, reading, per_melt),
        )
    specimens: dict[object, list[Row]] = defaultdict(list)
    for index, row in enumerate(rows):
        name = (row.melt.casefold(), row.specimen.casefold()) if row.specimen else index
        specimens[name].append(row)
    for group in specimens.values():
        melt, composition, inputs = own[group[0].melt.casefold()]
        process = group[0].process
        if len(group) > 1:
            owner = f"specimen {group[0].specimen}"
            process = _united(group, "process", owner, reading)
            group = list(_one_for_each_lab(group, owner, reading))
        for row in group:
            whole = (melt, composition, inputs | process)
            if whole != (row.melt, row.composition, row.process):
                row = replace(row, melt=melt, composition=composition, process=whole[2])
            yield row


def _one_for_each_lab(rows: list[Row], owner: str, reading: SheetReading) -> Iterator[Row]:
    for lab in dict.fromkeys(row.lab for row in rows if row.values) or [rows[0].lab]:
        own = [row for row in rows if row.lab == lab or not row.values]
        values = _united(own, "values", owner, reading)
        remarks = {
            name: "; ".join(dict.fromkeys(r.remarks[name] for r in own if name in r.remarks))
            for row in own
            for name in row.remarks
        }
        proposed = any(row.proposed for row in own)
        yield replace(own[0], lab=lab, values=values, remarks=remarks, proposed=proposed)


def _united(
    rows: list[Row],
    part: str,
    owner: str,
    reading: SheetReading,
    only: Container[str] | None = None,
) -> dict[str, Any]:
    """One field of several rows, such as their composition, as one. They must not disagree."""
    united: dict[str, Any] = {}
    for row in rows:
        stated = getattr(row, part)
        for name, new in stated.items() if stated != united else ():
            if only is not None and name not in only:
                continue
            one, other = _as_value(new), _as_value(united.setdefault(name, new))
            if one != other and (isinstance(one, str) or not one.agrees(other)):
                first = next(each for each in rows if name in getattr(each, part))
                table, _, place = first.where.rpartition(", ")
                reading.problems.append(
                    f"{row.where} gives {name} = {one} for {owner}, but "
                    f"{place if row.where.startswith(table) else first.where} gives {other}. "
                    "Keep one value and leave the other cell empty, or correct the name."
                    + _GRADES
                    * (part == "composition")
                )
                return united
    return united


def _as_value(stated: float | str | Value) -> Any:
    return stated if isinstance(stated, Value | str) else Value(stated)
