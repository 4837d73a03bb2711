"""What calamine does not tell, from each file format: formats, formulas and hidden cells."""

import io
import re
import sys
from collections.abc import Iterator
from functools import cache
from itertools import product
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from lab_data.workbooks.worksheet import NOT_COMPUTED, STRUCK_OUT, Worksheet, changes_meaning

_LINE_THROUGH = ("text-line-through-style", "text-line-through-type")
_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%", "20": "h:mm"}


def look_at_xlsx(archive: ZipFile, worksheets: dict[str, Worksheet]) -> None:
    book = fromstring(archive.read("xl/workbook.xml"))
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    paths = {link.get("Id"): "xl/" + re.sub("^/xl/", "", link.get("Target", "")) for link in links}
    formats = _xlsx_formats(archive)
    struck_texts = _struck_texts(archive)
    # Programs that cannot compute a formula leave 0 in its place, and ask for it to be computed.
    is_stale = any(_is_set(part, "fullCalcOnLoad") for part in book.iterfind("{*}calcPr"))
    # Most worksheets have none of these, and parsing one takes longer than all the rest.
    signs = [b'hidden="1', b'hidden="t', b"f>", b"strike"]
    signs += [b' s="%d"' % style for style in formats]
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        worksheet = worksheets.get(sheet.get("name", ""))
        xml = archive.read(paths[_attributes(sheet)["id"]]) if worksheet else b""
        if not worksheet or not (struck_texts or any(sign in xml for sign in signs)):
            continue
        row = -1
        for tag, part in _elements(xml, "col", "row"):
            if tag == "col":
                if _is_set(part, "hidden"):
                    first, last = int(part.attrib["min"]), int(part.attrib["max"])
                    worksheet.hidden_columns += range(first - 1, last)
                continue
            row, column = int(part.get("r", row + 2)) - 1, -1
            if _is_set(part, "hidden"):
                worksheet.hidden_rows.append(row)
            for cell in part:
                column = _column(cell.get("r", "").rstrip("0123456789") or column + 1)
                if len(cell) and cell[0].tag.endswith("}f") and _lacks_value(cell, is_stale):
                    worksheet.put(row, column, NOT_COMPUTED)
                elif _is_struck(cell) or (cell.get("t"), cell.findtext("{*}v")) in struck_texts:
                    worksheet.show(row, column, STRUCK_OUT)
                elif code := formats.get(int(cell.get("s", 0))):
                    worksheet.show(row, column, code)


def _xlsx_formats(archive: ZipFile) -> dict[int, str]:
    """The styles that change what a cell means, by their number."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = fromstring(archive.read("xl/styles.xml"))
    codes = _BUILT_IN_FORMATS | {
        part.attrib["numFmtId"]: part.attrib["formatCode"]
        for part in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    struck_out = {
        str(number)
        for number, font in enumerate(styles.iterfind("{*}fonts/{*}font"))
        if _is_struck(font)
    }
    formats = (
        STRUCK_OUT if style.get("fontId") in struck_out else codes.get(style.get("numFmtId", ""))
        for style in styles.iterfind("{*}cellXfs/{*}xf")
    )
    return {n: code for n, code in enumerate(formats) if code and changes_meaning(code)}


def _struck_texts(archive: ZipFile) -> set[tuple[str, str]]:
    """The type and value of the cells whose text is struck out in part."""
    name = "xl/sharedStrings.xml"
    xml = archive.read(name) if name in archive.namelist() else b""
    texts = _elements(xml, "si") if b"strike" in xml else ()
    return {("s", str(number)) for number, (_, text) in enumerate(texts) if _is_struck(text)}


def _is_struck(part: Element) -> bool:
    return any(line.tag.endswith("}strike") and _is_set(line, "val", "1") for line in part.iter())


def _lacks_value(cell: Element, is_stale: bool) -> bool:
    value = cell.findtext("{*}v")
    return (not value and cell.get("t") != "str") or (is_stale and value in ("0", ""))


def look_at_ods(archive: ZipFile, worksheets: dict[str, Worksheet]) -> None:
    content = archive.read("content.xml")
    styles = [archive.read("styles.xml")] if "styles.xml" in archive.namelist() else []
    struck = _struck_styles([*styles, content])
    worksheet, row, column = None, 0, 0
    defaults: dict[int, str] = {}
    for event, part in iterparse(io.BytesIO(content), ("start", "end")):
        tag = part.tag.rpartition("}")[2]
        if (event, tag) == ("start", "table"):
            worksheet, row, column = worksheets.get(_attributes(part).get("name", "")), 0, 0
        if event == "start" or tag not in ("table-column", "table-row") or not worksheet:
            continue
        about, width = _attributes(part), max(map(len, worksheet.rows[:1]), default=0)
        is_hidden = about.get("visibility", "visible") != "visible"
        if tag == "table-column":
            columns, column = _repeated(about, "columns", column, width)
            worksheet.hidden_columns += columns if is_hidden else ()
            defaults |= dict.fromkeys(columns, about.get("default-cell-style-name", ""))
            continue
        rows, after = _repeated(about, "rows", row, len(worksheet.rows))
        worksheet.hidden_rows += rows if is_hidden else ()
        column, row_style = 0, about.get("default-cell-style-name")
        for cell in part:
            about, left = _attributes(cell), column
            columns, column = _repeated(about, "columns", left, width)
            down, right = (int(about.get(f"number-{n}-spanned", 1)) for n in ("rows", "columns"))
            if down > 1 or right > 1:
                worksheet.merged.append((row, left, row + down - 1, left + right - 1))
            if "formula" in about and "value-type" not in about and not len(cell):
                worksheet.put(row, left, NOT_COMPUTED)
            elif "value-type" in about:
                spans = {_attributes(span).get("style-name") for span in cell.iterfind("{*}p/*")}
                shown = _ods_format(about["value-type"], cell)
                for r, c in product(rows, columns):
                    style = about.get("style-name") or row_style or defaults.get(c)
                    worksheet.show(r, c, STRUCK_OUT if struck & {style, *spans} else shown)
        row = after
        part.clear()


def _repeated(about: dict[str, str], what: str, first: int, size: int) -> tuple[range, int]:
    """The rows or columns that one element stands for, up to ``size``, and the next one."""
    after = first + int(about.get(f"number-{what}-repeated", 1))
    return range(first, min(after, size)), after


def _ods_format(kind: str, cell: Element) -> str:
    """A number format that shows the cell's value as the file's own text of it does."""
    text = "".join("".join(line.itertext()) for line in cell.iterfind("{*}p"))
    ends = re.fullmatch(r"([^\d+\N{MINUS SIGN}-]*).?[\d.,'\s]*\d(?:E[+-]?\d+)?(\D*)", text[:100])
    before, after = ends.groups() if ends and kind in ("float", "percentage") else ("", "")
    if kind == "time" and re.fullmatch(r"\d+:\d\d", text):
        hours = re.match(r"PT0*(\d+)H", _attributes(cell).get("time-value", ""))
        return "h:mm" if hours and int(hours[1]) == int(text[:-3]) else ""
    return f'"{before}"0%' if kind == "percentage" else f'"{before}"0"{after}"'


def _struck_styles(documents: list[bytes]) -> set[str]:
    """A style is like its parent, which comes before it, in all that it does not state."""
    struck: set[str] = set()
    for xml in (xml for xml in documents if struck or b"line-through" in xml):
        for _, style in _elements(xml, "style"):
            about = _attributes(style)
            stated = (_attributes(part).get(name) for part in style for name in _LINE_THROUGH)
            inherited = "solid" if about.get("parent-style-name") in struck else "none"
            if next(filter(None, stated), inherited) != "none":
                struck.add(about.get("name", ""))
    return struck


def look_at_xls(content: bytes, worksheets: dict[str, Worksheet]) -> None:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=content, formatting_info=True, ragged_rows=True, logfile=sys.stderr
    )
    formats = [
        STRUCK_OUT
        if book.font_list[style.font_index].struck_out
        else book.format_map[style.format_key].format_str or ""
        for style in book.xf_list
    ]
    for name, worksheet in worksheets.items():
        sheet = book.sheet_by_name(name)
        worksheet.hidden_rows = [n for n, row in sheet.rowinfo_map.items() if row.hidden]
        worksheet.hidden_columns = [n for n, column in sheet.colinfo_map.items() if column.hidden]
        for (row, column), runs in sheet.rich_text_runlist_map.items():
            if any(book.font_list[font].struck_out for _, font in runs):
                worksheet.show(row, column, STRUCK_OUT)
        for row in range(sheet.nrows):
            for column, cell in enumerate(sheet.row(row)):
                if changes_meaning(formats[cell.xf_index]):
                    worksheet.show(row, column, formats[cell.xf_index])


def _elements(xml: bytes, *tags: str) -> Iterator[tuple[str, Element]]:
    for _, part in iterparse(io.BytesIO(xml)):
        if part.tag.endswith(tags) and (tag := part.tag.rpartition("}")[2]) in tags:
            yield tag, part
            part.clear()


def _attributes(part: Element) -> dict[str, str]:
    return {name.rpartition("}")[2]: value for name, value in part.items()}


def _is_set(part: Element, attribute: str, default: str = "0") -> bool:
    return part.get(attribute, default) in ("1", "true")


@cache
def _column(letters: str | int) -> int:
    if isinstance(letters, int):
        return letters
    return sum((ord(letter) - 64) * 26**n for n, letter in enumerate(reversed(letters))) - 1
