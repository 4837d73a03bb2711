"""What calamine does not tell: number formats, and merged, hidden or struck-out cells.

Each kind of file has its library: openpyxl for xlsx, xlrd for xls and odfdo for ods.
"""

import sys
from datetime import time, timedelta
from functools import cache
from io import BytesIO

import odfdo
import openpyxl
import xlrd
from openpyxl.cell.rich_text import CellRichText, TextBlock
from xlfmt import format_value

from lab_data.workbooks import DISGUISED, NOT_COMPUTED, STRUCK_OUT
from lab_data.workbooks.worksheet import Worksheet

_shown = cache(format_value)


def look_at_xlsx(content: bytes, worksheets: list[Worksheet]) -> None:
    book = openpyxl.load_workbook(BytesIO(content), rich_text=True, keep_links=False)
    filled = {
        sheet.worksheet: [
            cell
            for row in book[sheet.worksheet].iter_rows(1, len(sheet.rows), 1, len(sheet.rows[0]))
            for cell in row
            if cell.value is not None
        ]
        for sheet in worksheets
    }
    formulas = [
        (worksheet, cell.row - 1, cell.column - 1)
        for worksheet in worksheets
        for cell in filled[worksheet.worksheet]
        if cell.data_type == "f"
    ]
    # A program that cannot compute formulas leaves 0 or nothing for every one of them.
    if formulas and all(sheet.value(row, column) in (0, "") for sheet, row, column in formulas):
        results = openpyxl.load_workbook(BytesIO(content), data_only=True, keep_links=False)
        for worksheet, row, column in formulas:
            if results[worksheet.worksheet].cell(row + 1, column + 1).data_type == "n":
                worksheet.put(row, column, NOT_COMPUTED)
    for worksheet in worksheets:
        sheet = book[worksheet.worksheet]
        worksheet.hidden_rows = [n - 1 for n, row in sheet.row_dimensions.items() if row.hidden]
        for group in (group for group in sheet.column_dimensions.values() if group.hidden):
            worksheet.hidden_columns += range(group.min - 1, group.max)
        general = "General;-General;" if sheet.sheet_view.showZeros is False else "General"
        for cell in filled[worksheet.worksheet]:
            parts = cell.value if isinstance(cell.value, CellRichText) else ()
            fonts = [cell.font] if cell.has_style else []
            fonts += [part.font for part in parts if isinstance(part, TextBlock)]
            code = general if cell.number_format == "General" else cell.number_format
            _apply(worksheet, cell.row - 1, cell.column - 1, code, any(f.strike for f in fonts))
        areas = sheet.merged_cells.ranges
        worksheet.merge(
            [(a.min_row - 1, a.min_col - 1, a.max_row - 1, a.max_col - 1) for a in areas]
        )


def look_at_xls(content: bytes, worksheets: list[Worksheet]) -> None:
    book = xlrd.open_workbook(
        file_contents=content, formatting_info=True, ragged_rows=True, logfile=sys.stderr
    )
    for worksheet in worksheets:
        sheet = book.sheet_by_name(worksheet.worksheet)
        worksheet.hidden_rows = [n for n, row in sheet.rowinfo_map.items() if row.hidden]
        worksheet.hidden_columns = [n for n, column in sheet.colinfo_map.items() if column.hidden]
        for row in range(sheet.nrows):
            for column, cell in enumerate(sheet.row(row)):
                style = book.xf_list[cell.xf_index]
                parts = sheet.rich_text_runlist_map.get((row, column), ())
                fonts = [book.font_list[n] for n in (style.font_index, *(n for _, n in parts))]
                code = book.format_map[style.format_key].format_str
                _apply(worksheet, row, column, code, any(font.struck_out for font in fonts))
        worksheet.merge([(t, left, b - 1, r - 1) for t, b, left, r in sheet.merged_cells])


def _apply(worksheet: Worksheet, row: int, column: int, code: str, is_struck: bool) -> None:
    value = worksheet.value(row, column)
    if is_struck and value != "":
        worksheet.put(row, column, STRUCK_OUT)
    elif code not in ("General", "@") and isinstance(value, int | float | time | timedelta):
        serial = value / timedelta(days=1) if isinstance(value, timedelta) else value
        try:
            worksheet.show(row, column, _shown(serial, code))
        except Exception:  # Whatever the library cannot render is refused, cell by cell.
            worksheet.put(row, column, DISGUISED)


def look_at_ods(content: bytes, worksheets: list[Worksheet]) -> None:
    document = odfdo.Document(BytesIO(content))
    tables = {table.name: table for table in document.body.tables}

    @cache
    def is_struck(family: str, name: str | None) -> bool:
        if not name or not isinstance(style := document.get_style(family, name), odfdo.Style):
            return False
        stated = style.get_properties("text") or {}
        lines = {stated.get(f"style:text-line-through-{end}") for end in ("style", "type")} - {None}
        return "none" not in lines if lines else is_struck(family, style.parent_style)

    for worksheet in worksheets:
        table, areas = tables[worksheet.worksheet], []
        columns = list(table.iter_columns(end=len(worksheet.rows[0]) - 1))
        worksheet.hidden_columns = [x for x, column in enumerate(columns) if _is_hidden(column)]
        for y, row in enumerate(table.iter_rows(end=len(worksheet.rows) - 1)):
            worksheet.hidden_rows += [y] * _is_hidden(row)
            for x, (column, cell) in enumerate(zip(columns, row.iter_cells(), strict=False)):
                styles = [("table-cell", cell.style or column.default_cell_style)]
                styles += [("text", span.style) for span in cell.spans]
                if cell.formula and not cell.type and not cell.children:
                    worksheet.put(y, x, NOT_COMPUTED)
                elif cell.type and any(is_struck(*style) for style in styles):
                    worksheet.put(y, x, STRUCK_OUT)
                elif cell.children:
                    worksheet.show(y, x, cell.text_content)
                if any(size := cell.span_area()):
                    areas.append((y, x, y + max(size[1], 1) - 1, x + max(size[0], 1) - 1))
        worksheet.merge(areas)


def _is_hidden(line: odfdo.Element) -> bool:
    return line.get_attribute("table:visibility") in ("collapse", "filter")
