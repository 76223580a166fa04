"""Write CSV. `_cell` says what a value looks like; a table of plain columns gets the same bytes from one query."""

import re
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Any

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


def write_csv(rows: list[Record] | Table, path: Path, options: WriteOptions) -> int:
    delimiter = options.delimiter or ","
    cell = _cell(delimiter, options.raw)
    names = list(dict.fromkeys(chain.from_iterable(rows))) if isinstance(rows, list) else [c.name for c in rows.columns]
    if not names and len(rows):
        raise Failure("the rows have no fields, which CSV cannot show; write them as JSON")
    header = delimiter.join(map(cell, names)) + "\n" if options.header and names else ""
    if names and isinstance(rows, Table) and delimiter in _PLAIN_DELIMITERS and all(map(_sql_form, rows.columns)):
        if count := _copy(rows, path, header, delimiter, options.raw):
            return count
        rows = []  # COPY has put a blank line after the header.
    count = 0
    try:
        with path.open("w", encoding="utf-8", newline="") as file:
            file.write(header)
            for part in parts(rows):
                # A blank line would be taken for no row at all.
                file.write("".join([(delimiter.join(map(cell, map(row.get, names))) or '""') + "\n" for row in part]))
                count += len(part)
    except ValueError as error:
        raise Failure(f"the rows cannot be written as CSV: {error}") from None
    return count


def _cell(delimiter: str, raw: bool) -> Callable[[Any], str]:
    needs_quotes = re.compile(f'["\r\n{re.escape(delimiter)}]').search

    def cell(value: Any) -> str:
        if value is None:
            return ""
        if isinstance(value, float):
            # A column of 20 and 2.75 is all floats, and must not come back as 20.0.
            text = repr(value + 0.0).removesuffix(".0")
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


def _copy(table: Table, path: Path, header: str, delimiter: str, raw: bool) -> int:
    def fields(relation: Relation) -> list[tuple[str, str]]:
        cells = [
            _text_sql(sql, delimiter, raw) if column.type == "VARCHAR" else (_sql_form(column) or "{0}").format(sql)
            for column, sql in relation.fields()
        ]
        if len(cells) == 1:
            cells = [f"""coalesce(({cells[0]})::VARCHAR, '""')"""]
        return [(f"c{position}", sql) for position, sql in enumerate(cells)]

    framing = f", PREFIX {quote(header)}, SUFFIX '\n'" if header else ""
    layout = f"HEADER false, DELIMITER {quote(delimiter)}, QUOTE '', ESCAPE ''{framing}"
    return table.copy_to(path, fields, f"FORMAT csv, COMPRESSION none, {layout}")
