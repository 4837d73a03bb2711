"""The process that `lab_data.workbooks` starts: a workbook in, its cells out as JSON."""

import io
import json
import sys
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from zipfile import ZipFile

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from lab_data.workbooks.appearance import look_at_ods, look_at_xls, look_at_xlsx
from lab_data.workbooks.worksheet import Worksheet

_BASE_MEMORY = 300_000_000
_MEMORY_PER_CELL = 150
_XML_PER_CELL = 100
_OUT_OF_MEMORY = 3


def _worksheets(content: bytes, max_cells: int, as_shown: bool) -> list[Worksheet]:
    archive = ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
    parts = {part.filename: part.file_size for part in archive.infolist()} if archive else {}
    if sum(parts.values()) > max_cells * _XML_PER_CELL:
        raise MemoryError
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    is_ods = "content.xml" in parts
    worksheets, cells = [], 0
    for about in workbook.sheets_metadata:
        worksheet = Worksheet(about.name, about.visible != SheetVisibleEnum.Visible)
        if about.typ == SheetTypeEnum.WorkSheet and worksheet.hidden and as_shown:
            worksheets.append(worksheet)
        if about.typ != SheetTypeEnum.WorkSheet or worksheet.hidden:
            continue
        sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=as_shown and not is_ods)
        if sheet.end is None:
            continue
        cells += (sheet.end[0] + 1) * (sheet.end[1] + 1)
        if cells > max_cells:
            raise MemoryError
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        worksheet.rows = [[_cell(value) for value in row] for row in rows]
        if as_shown and not is_ods:
            worksheet.merged = [(*first, *last) for first, last in sheet.merged_cell_ranges]
        worksheets.append(worksheet)
    visible = {worksheet.name: worksheet for worksheet in worksheets if not worksheet.hidden}
    if as_shown and archive and is_ods:
        look_at_ods(archive, visible)
    elif as_shown and archive:
        if "xl/workbook.xml" not in parts:
            raise ValueError("the formats and hidden rows of an xlsb file cannot be seen")
        look_at_xlsx(archive, visible)
    elif as_shown:
        look_at_xls(content, visible)
    for worksheet in worksheets:
        worksheet.fill_merged_cells()
    return worksheets


def _cell(value: object) -> str | float:
    """A date, a time, a truth value or an error such as #DIV/0! becomes the text that shows it."""
    if isinstance(value, float | str):
        return value
    if isinstance(value, int) and not isinstance(value, bool):
        return float(value)
    if isinstance(value, time):
        value = datetime.combine(date.min, value) - datetime.min
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    return str(getattr(value, "value", value))


def _cap_memory(limit: int) -> None:
    if sys.platform != "win32":
        import resource

        # A lower cap may be set already.
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


if __name__ == "__main__":
    limit, shown = map(int, sys.argv[1:])
    _cap_memory(_BASE_MEMORY + limit * _MEMORY_PER_CELL)
    try:
        found = _worksheets(sys.stdin.buffer.read(), limit, bool(shown))
        answer = json.dumps({"worksheets": [vars(worksheet) for worksheet in found]})
    except MemoryError:
        sys.exit(_OUT_OF_MEMORY)
    except Exception as error:
        answer = json.dumps({"fault": str(error)})
    sys.stdout.write(answer)
