"""Write CSV. `_cell` says what a value looks like; a table of plain columns gets the same bytes from one query."""

import re
from collections.abc import Callable
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from levada.data.columns import Column, Relation, quote
from levada.data.formats.options import WriteOptions
from levada.data.formats.rows import parts
from levada.data.table import Table
from levada.data.values import Record, as_text
from levada.problems import Failure

_FORMULA_STARTS = "=+-@\t\r"
_NUMBER_OR_PHONE = r"(-[0-9.,]*|\+[0-9 ().,/-]*)([0-9][eE][-+]?[0-9]+)?%?"
_is_number_or_phone = re.compile(_NUMBER_OR_PHONE).fullmatch

_SECONDS = "replace(strftime({0}, '%Y-%m-%dT%H:%M:%S.%f'), '.000000', '')"
_SQL_FORMS = {
    **dict.fromkeys(("BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "DATE", "NULL"), "{0}"),
    "DOUBLE": "CASE WHEN {0} = trunc({0}) AND abs({0}) < 1e16 THEN {0}::BIGINT::VARCHAR ELSE {0}::VARCHAR END",
    "TIMESTAMP": _SECONDS,
    "TIMESTAMPTZ": f"coalesce({_SECONDS.format('make_timestamp(epoch_us({0}))')} || 'Z', {{0}}::VARCHAR)",
    "VARCHAR": "{0}",
}
_PLAIN_DELIMITERS = ",;|\t"
"""No number or date holds one, so only text needs quotes."""


class Style(NamedTuple):
    names: list[str]
    """The columns, in order. One that the rows lack is empty."""
    delimiter: str
    header: bool
    raw: bool
    newline: str = "\n"
    decimal: str = "."


def write_csv(rows: list[Record] | Table, path: Path, options: WriteOptions) -> int:
    return write_styled(rows, path, Style(column_names(rows), options.delimiter or ",", options.header, options.raw))


def column_names(rows: list[Record] | Table) -> list[str]:
    names = list(dict.fromkeys(chain.from_iterable(rows))) if isinstance(rows, list) else [c.name for c in rows.columns]
    if not names and len(rows):
        raise Failure("the rows have no fields, which CSV cannot show; write them as JSON")
    return names


def write_styled(rows: list[Record] | Table, path: Path, style: Style) -> int:
    names, delimiter, newline, cell = style.names, style.delimiter, style.newline, _cell(style)
    header = delimiter.join(map(cell, names)) + newline if style.header and names else ""
    is_plain = names and delimiter in _PLAIN_DELIMITERS and style.decimal == "."
    if is_plain and isinstance(rows, Table) and all(map(_sql_form, rows.columns)):
        if count := _copy(rows, path, header, style):
            return count
        rows = []  # COPY has put a blank line after the header.
    # A line of delimiters alone would be taken for no row at all.
    count, blank = 0, delimiter * (len(names) - 1)
    try:
        with path.open("w", encoding="utf-8", newline="") as file:
            file.write(header)
            for part in parts(rows):
                lines = [delimiter.join(map(cell, map(row.get, names))) for row in part]
                file.write(newline.join(['""' + line if line == blank else line for line in lines]) + newline)
                count += len(part)
    except ValueError as error:
        raise Failure(f"the rows cannot be written as CSV: {error}") from None
    return count


def _cell(style: Style) -> Callable[[Any], str]:
    needs_quotes = re.compile(f'["\r\n{re.escape(style.delimiter)}]').search
    raw, mark = style.raw, style.decimal

    def cell(value: Any) -> str:
        if value is None:
            return ""
        if isinstance(value, float):
            # A column of 20 and 2.75 is all floats, and must not come back as 20.0.
            text = repr(value + 0.0).removesuffix(".0").replace(".", mark)
        elif type(value) is Decimal:
            text = as_text(value).replace(".", mark)
        else:
            text = str(value) if type(value) in (str, int) else as_text(value)
            if not text:
                return '""'
            if text[0] in _FORMULA_STARTS and not raw and not _is_number_or_phone(text):
                text = "'" + text
        return '"' + text.replace('"', '""') + '"' if needs_quotes(text) else text

    return cell


def _sql_form(column: Column) -> str | None:
    if column.type.startswith("DECIMAL(") and column.type.endswith(")"):
        digits, scale = re.findall("[0-9]+", column.type)
        # With no room for a whole part, DuckDB prints 0.5 as ".5".
        return "replace({0}::VARCHAR, '.', '0.')" if digits == scale else "{0}"
    return None if column.zone else _SQL_FORMS.get(column.type)


def _text_sql(text: str, delimiter: str, raw: bool) -> str:
    """DuckDB's own quoting is not used, as it also quotes text for holding a `#`."""
    starts = " OR ".join(f"starts_with({text}, {quote(start)})" for start in _FORMULA_STARTS)
    formula = f"({starts}) AND NOT regexp_full_match({text}, {quote(_NUMBER_OR_PHONE)})"
    safe = text if raw else f"CASE WHEN {formula} THEN '''' || {text} ELSE {text} END"
    special = " OR ".join(f"contains({text}, {quote(mark)})" for mark in '"\r\n' + delimiter)
    return f"""CASE WHEN {text} = '' OR {special} THEN '"' || replace({safe}, '"', '""') || '"' ELSE {safe} END"""


def _copy(table: Table, path: Path, header: str, style: Style) -> int:
    def fields(relation: Relation) -> list[tuple[str, str]]:
        known = {
            column.name: _text_sql(sql, style.delimiter, style.raw)
            if column.type == "VARCHAR"
            else (_sql_form(column) or "{0}").format(sql)
            for column, sql in relation.fields()
        }
        first, *rest = (known.get(name, "NULL") for name in style.names)
        is_blank = " AND ".join(f"{sql} IS NULL" for _, sql in relation.fields()) or "true"
        first = f"""coalesce(({first})::VARCHAR, CASE WHEN {is_blank} THEN '""' END)"""
        return [(f"c{position}", sql) for position, sql in enumerate([first, *rest])]

    framing = f", PREFIX {quote(header)}, SUFFIX {quote(style.newline)}" if header else ""
    newline = quote(style.newline.encode("unicode_escape").decode())
    layout = f"HEADER false, DELIMITER {quote(style.delimiter)}, NEW_LINE {newline}, QUOTE '', ESCAPE ''{framing}"
    return table.copy_to(path, fields, f"FORMAT csv, COMPRESSION none, {layout}")
