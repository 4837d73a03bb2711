"""Users' files in, as bytes, text or grids of cells; tables out, as CSV."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import chardet

from lab_data.errors import Refusal
from lab_data.records import File
from lab_data.workbooks import Cell, is_workbook, read_worksheets
from lab_data.workbooks import Grid as Grid

MAX_FILE_BYTES = 200_000_000
"""A million rows of a dilatometer export take about 100 MB."""
MAX_FILES = 2_000
MAX_CELLS = 10_000_000

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_DELIMITERS = ",;\t|"
_WHOLE_CELL = re.compile(rf"[^{_DELIMITERS}]+|[\s<>+-]*\d+,\d+\s*")
_BY_PRODUCTS = ("thumbs.db", "desktop.ini")
_FORMULA = re.compile(r"'*(\s*[=+@-]|[\t\r])")
_NEGATIVE = re.compile(r"-(\d+\.?\d*([eE][+-]?\d+)?|inf)")


def read_file(path: Path | str) -> File:
    """The bytes of a file that is neither empty nor over the size limit."""
    path = Path(path)
    try:
        with path.open("rb") as stream:
            # A pipe has no size to ask for, so the reading is limited too.
            size = path.stat().st_size
            content = b"" if size > MAX_FILE_BYTES else stream.read(size or MAX_FILE_BYTES + 1)
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    if max(size, len(content)) > MAX_FILE_BYTES:
        raise Refusal(
            f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB a file. "
            "Export fewer rows or columns."
        )
    if not content:
        raise Refusal(f"{path} is empty. Save or export it again.")
    return File(path.name.encode(errors="replace").decode(), content)


def expand_folders(paths: Iterable[Path | str]) -> list[Path]:
    """The paths, each folder replaced by the files under it, less hidden and lock files."""
    files: list[Path] = []
    for path in map(Path, paths):
        found = sorted(islice(files_under(path), MAX_FILES + 1)) if path.is_dir() else [path]
        if not found:
            raise Refusal(f"The folder {path} holds no files. Check the path.")
        files += found
        if len(files) > MAX_FILES:
            raise Refusal(f"{path}: over the limit of {MAX_FILES} files at once. Name fewer.")
    return list(dict.fromkeys(files))


def files_under(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        hidden = any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        if path.is_file() and not hidden and path.name.lower() not in _BY_PRODUCTS:
            yield path


def decode(content: bytes, name: str = "The file") -> str:
    """Text from UTF-8, UTF-16 or Windows-1252, without its byte-order mark."""
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    with suppress(UnicodeError):
        if found["encoding"] and "\0" not in (text := content.decode(found["encoding"])):
            return text.lstrip("\ufeff")
    raise Refusal(f"{name} is not text, or is damaged. Save it as CSV (UTF-8) or as .xlsx.")


def read_grids(file: File, max_cells: int = MAX_CELLS, as_shown: bool = False) -> list[Grid]:
    """The worksheets of a workbook, or the one grid of a CSV file.

    A workbook's numbers are floats. Every other cell is text, and an empty one is ``""``.
    For ``as_shown`` see `read_worksheets`.
    """
    if is_workbook(file):
        return read_worksheets(file, max_cells, as_shown)
    text = decode(file.content, file.name)
    start = re.sub(r'"[^"]*"', "quoted", text[:50_000])
    delimiter = max(_DELIMITERS, key=lambda candidate: _whole_cells(start, candidate))
    # A spreadsheet saves every row that was ever formatted, up to a million empty ones.
    text = text.rstrip(delimiter + "\r\n")
    if text.count(delimiter) + max(text.count("\n"), text.count("\r")) > max_cells:
        raise Refusal(f"{file.name} is over the limit of {max_cells:,} cells. Split it.")
    rows: list[list[Cell]] = []
    try:
        for row in _split(text, delimiter):
            rows.append([_unguarded(cell) for cell in row])
    except csv.Error as error:
        raise Refusal(
            f"{file.name}, row {len(rows) + 1}: not CSV ({error}). Look for an unclosed quote."
        ) from error
    return [Grid(rows, delimiter=delimiter)]


def _split(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _whole_cells(text: str, delimiter: str) -> int:
    """The wrong delimiter leaves the right one inside its cells: ``0,41;1,49`` gives ``41;1``."""
    rows = [row for row in _split(text, delimiter) if len(row) > 1]
    return sum(bool(_WHOLE_CELL.fullmatch(cell)) for row in rows for cell in row)


def write_csv(rows: Sequence[Mapping[str, object]], columns: Sequence[str] = ()) -> str:
    """CSV with ``columns`` first, then every other key in order of appearance.

    None and NaN are empty. Text that a spreadsheet would run as a formula gets a leading
    apostrophe, which `read_grids` takes off again.
    """
    names = list(dict.fromkeys([*columns, *(name for row in rows for name in row)]))
    lines = ([row.get(name) for name in names] for row in rows)
    return csv_lines([names, *lines]) if names else ""


def csv_lines(lines: Iterable[Iterable[object]]) -> str:
    """Rows of cells as CSV, guarded as in `write_csv`."""
    return "".join(",".join(map(_csv_cell, line)) + "\n" for line in lines)


def _csv_cell(value: object) -> str:
    missing = value is None or (isinstance(value, float) and math.isnan(value))
    text = "" if missing else str(value)
    if _FORMULA.match(text) and not _NEGATIVE.fullmatch(text):
        text = f"'{text}"
    # Unlike csv.writer, quote every delimiter: a German spreadsheet starts a new cell at ";".
    if re.search(rf'[{_DELIMITERS}"\r\n]|^ ', text):
        return '"' + text.replace('"', '""') + '"'
    return text


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
