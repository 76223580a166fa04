"""Write a workbook, a part of the rows at a time.

The XML is written here because the libraries for it round floats to 16 digits, and are several times slower.
"""

import re
from collections.abc import Iterator
from html import escape
from itertools import chain
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from levada.data.formats.options import Sheets, WriteOptions
from levada.data.formats.rows import parts
from levada.data.formats.xlsx_cells import NUMBER_FORMATS, cell, column_letters, header_cell
from levada.data.table import Table
from levada.data.values import Record, as_text, describe
from levada.problems import Failure

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_SHEET_BYTES = 2000 << 20
"""A larger part needs ZIP64, which not every spreadsheet opens."""
_MAX_NAME = 31
_BAD_NAME = re.compile(r"[][:*?/\\\x00-\x1f\ud800-\udfff\ufffe\uffff]|^'|'$")
_MEASURED_ROWS = 200
_NARROWEST, _WIDEST = 9, 60

_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_LINKS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_FROZEN = '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>'


def write_xlsx(data: list[Record] | Table | Sheets, path: Path, options: WriteOptions) -> int:
    sheets = _named(data, options.sheet)
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, xml in _fixed_parts(list(sheets)).items():
            with archive.open(name, "w") as part:
                part.write((_DECLARATION + xml).encode())
        return sum(
            _Sheet(name, rows, options.header).write(archive, f"xl/{_sheet_part(number)}")
            for number, (name, rows) in enumerate(sheets.items(), 1)
        )


def _named(data: list[Record] | Table | Sheets, sheet: str | int | None) -> Sheets:
    if isinstance(data, Sheets) and sheet is not None:
        raise Failure('named inputs name their own sheets; remove "sheet"', "invalid_config")
    sheets = data if isinstance(data, Sheets) else Sheets({"Sheet1" if sheet is None else str(sheet): data})
    seen: dict[str, str] = {}
    for name in sheets:
        if not 0 < len(name.encode("utf-16-le", "replace")) <= 2 * _MAX_NAME or _BAD_NAME.search(name):
            rule = f"use 1 to {_MAX_NAME} characters, none of []:*?/\\, and no apostrophe at either end"
            raise Failure(f"{describe(name)} cannot name a sheet; {rule}", "invalid_config")
        if (other := seen.setdefault(name.lower(), name)) != name:
            raise Failure(f'the sheets "{other}" and "{name}" differ only in case; rename one', "invalid_config")
    return sheets


class _Sheet:
    def __init__(self, name: str, rows: list[Record] | Table, header: bool) -> None:
        self._name, self._rows, self._count = name, rows, 0
        fields = dict.fromkeys(chain.from_iterable(rows)) if isinstance(rows, list) else [c.name for c in rows.columns]
        if len(fields) > MAX_COLUMNS:
            raise self._too_large(f"{MAX_COLUMNS:,} columns")
        if not fields and len(rows):
            raise Failure("the rows have no fields, which XLSX cannot show; write them as JSON")
        self._letters = {field: column_letters(position) for position, field in enumerate(fields)}
        self._header = header and bool(fields)

    def write(self, archive: ZipFile, member: str) -> int:
        size = 0
        with archive.open(member, "w") as part:
            for xml in map(str.encode, self._xml()):
                if (size := size + len(xml)) > MAX_SHEET_BYTES:
                    raise self._too_large(f"{MAX_SHEET_BYTES >> 20:,} MB of cells")
                part.write(xml)
        return self._count

    def _xml(self) -> Iterator[str]:
        rest = parts(self._rows)
        first = next(rest, [])
        view = f'<sheetViews><sheetView workbookViewId="0">{_FROZEN}</sheetView></sheetViews>' if self._header else ""
        yield f"{_DECLARATION}<worksheet {_MAIN}>{view}{self._widths(first[:_MEASURED_ROWS])}<sheetData>"
        if self._header:
            names = "".join(f'<c r="{letters}1"{header_cell(field)}' for field, letters in self._letters.items())
            yield f'<row r="1">{names}</row>'
        for records in chain([first], rest):
            if self._header + self._count + len(records) > MAX_ROWS:
                raise self._too_large(f"{MAX_ROWS:,} rows")
            yield "".join(map(self._row, records))
        yield "</sheetData></worksheet>"

    def _row(self, record: Record) -> str:
        self._count += 1
        number = str(self._header + self._count)
        cells = [f'<row r="{number}">']
        for field, letters in self._letters.items():
            if (value := record.get(field)) is not None:
                try:
                    cells.append(f'<c r="{letters}{number}"{cell(value)}')
                except Failure as failure:
                    place = f'row {self._count}, column "{field}" of the sheet "{self._name}"'
                    raise Failure(f"{place}: {failure.message}", failure.code) from None
        return "".join(cells) + "</row>"

    def _widths(self, records: list[Record]) -> str:
        columns = []
        for number, field in enumerate(self._letters, 1):
            longest = max(len(as_text(value)) for value in (field, *(record.get(field) for record in records)))
            width = min(max(longest + 4, _NARROWEST), _WIDEST)
            columns.append(f'<col min="{number}" max="{number}" width="{width}" customWidth="1"/>')
        return f"<cols>{''.join(columns)}</cols>" if columns else ""

    def _too_large(self, limit: str) -> Failure:
        message = f'the sheet "{self._name}" would have over {limit}, the most that XLSX holds'
        return Failure(f"{message}; split the rows, or write CSV or Parquet", "limit_exceeded")


def _sheet_part(number: int) -> str:
    return f"worksheets/sheet{number}.xml"


def _fixed_parts(names: list[str]) -> dict[str, str]:
    """All of a workbook but its sheets."""
    linked = {_sheet_part(number): "worksheet" for number in range(1, len(names) + 1)} | {"styles.xml": "styles"}
    prefix = "application/vnd.openxmlformats"
    types = "".join(
        f'<Override PartName="/xl/{part}" ContentType="{prefix}-officedocument.spreadsheetml.{kind}+xml"/>'
        for part, kind in ({"workbook.xml": "sheet.main"} | linked).items()
    )
    sheets = "".join(
        f'<sheet name="{escape(name)}" sheetId="{number}" r:id="rId{number}"/>' for number, name in enumerate(names, 1)
    )
    return {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{prefix}-package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{types}</Types>',
        "_rels/.rels": _relationships({"xl/workbook.xml": "officeDocument"}),
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_LINKS}">'
        f"<bookViews><workbookView/></bookViews><sheets>{sheets}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": _relationships(linked),
        "xl/styles.xml": _styles(),
    }


def _relationships(kinds: dict[str, str]) -> str:
    links = "".join(
        f'<Relationship Id="rId{number}" Type="{_LINKS}/{kind}" Target="{part}"/>'
        for number, (part, kind) in enumerate(kinds.items(), 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{links}</Relationships>'


def _styles() -> str:
    def group(tag: str, *items: str) -> str:
        return f'<{tag} count="{len(items)}">{"".join(items)}</{tag}>'

    def style(number_format: int = 0, font: int = 0) -> str:
        applied = 'applyNumberFormat="1" applyFont="1"'
        return f'<xf numFmtId="{number_format}" fontId="{font}" fillId="0" borderId="0" xfId="0" {applied}/>'

    # Lower numbers stand for built-in formats.
    codes = dict(enumerate(NUMBER_FORMATS, 164))
    groups = (
        group("numFmts", *(f'<numFmt numFmtId="{key}" formatCode="{escape(code)}"/>' for key, code in codes.items())),
        group("fonts", *(f'<font>{bold}<sz val="11"/><name val="Calibri"/></font>' for bold in ("", "<b/>"))),
        group("fills", *(f'<fill><patternFill patternType="{kind}"/></fill>' for kind in ("none", "gray125"))),
        group("borders", "<border><left/><right/><top/><bottom/><diagonal/></border>"),
        group("cellStyleXfs", '<xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>'),
        group("cellXfs", style(), *map(style, codes), style(font=1)),
        group("cellStyles", '<cellStyle name="Normal" xfId="0" builtinId="0"/>'),
    )
    return f"<styleSheet {_MAIN}>{''.join(groups)}</styleSheet>"
