"""The process that `lab_data.workbooks` starts: a workbook in, its cells out as JSON."""

import io
import json
import sys
from contextlib import suppress
from typing import Any, cast
from zipfile import ZipFile

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from lab_data.workbooks.worksheet import Worksheet, plain

_MEMORY = 1_800_000_000
_XML_PER_CELL = 100
_OUT_OF_MEMORY = 3


def _worksheets(content: bytes, max_cells: int, as_shown: bool) -> list[Worksheet]:
    archive = ZipFile(io.BytesIO(content)).infolist() if content.startswith(b"PK") else []
    parts = {part.filename: part.file_size for part in archive}
    if sum(parts.values()) > max_cells * _XML_PER_CELL:
        raise MemoryError
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    worksheets, cells = [], 0
    for about in workbook.sheets_metadata:
        hidden = about.visible != SheetVisibleEnum.Visible
        if about.typ != SheetTypeEnum.WorkSheet or (hidden and not as_shown):
            continue
        sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
        if sheet.end is not None:
            if (cells := cells + (sheet.end[0] + 1) * (sheet.end[1] + 1)) > max_cells:
                raise MemoryError
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            worksheets.append(Worksheet(cast(Any, rows), about.name, hidden=hidden))
    if as_shown:
        # Its three libraries would double the time that a dilatometer's workbook takes.
        from lab_data.workbooks.appearance import look_at_ods, look_at_xls, look_at_xlsx

        look_at = look_at_ods if "content.xml" in parts else look_at_xlsx if parts else look_at_xls
        look_at(content, worksheets)
    for worksheet in worksheets:
        worksheet.rows = [list(map(plain, row)) for row in worksheet.rows]
    return worksheets


if __name__ == "__main__":
    if sys.platform != "win32":
        import resource

        with suppress(ValueError):  # A lower cap may be set already.
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    try:
        found = _worksheets(sys.stdin.buffer.read(), int(sys.argv[1]), sys.argv[2] == "1")
        answer = json.dumps({"worksheets": [vars(worksheet) for worksheet in found]})
    except MemoryError:
        sys.exit(_OUT_OF_MEMORY)
    except Exception as error:
        answer = json.dumps({"fault": str(error)})
    sys.stdout.write(answer)
