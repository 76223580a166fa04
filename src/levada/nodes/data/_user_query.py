"""Running a user's SQL, in a DuckDB instance that sees only the step's inputs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from levada.data import database, spool
from levada.data.arrow import check_names
from levada.data.columns import Column, Relation, Select, identifier
from levada.data.database import Cursor
from levada.data.faults import machine_failure
from levada.data.lazy import MAX_LOADED_ITEMS
from levada.data.plan import Plan
from levada.data.query import feeding
from levada.data.records import to_arrow, to_records
from levada.data.source import Source
from levada.data.table import Builder, Table
from levada.data.work import current_work
from levada.node import Failure, Record, Rows
from levada.nodes._sql_text import Sql
from levada.nodes.data._named_columns import named_columns
from levada.nodes.data._result_types import WIDE_INTEGERS, narrowed, result_field
from levada.problems import suggest

_MANY_PARAMETERS = 200
"""Past this an IN list must be a join, though that reorders rows: else each row is compared with every member."""
_MARK = "$template_{}"
_NO_FIELDS = "(the rows have no fields)"
"""SQL has no table without a column, so such an input has this one, which no result keeps."""
_LEFT_OUT = "error('a column was reached without its name; name it in the query')"
_PLACE = re.compile(r"\n\nLINE (\d+):.*", re.DOTALL)
_INTERNALS = re.compile(
    r"^[\w ]+ Error: | when casting from source column c\d+|\n\tCandidate functions:.*|, or SET .*", re.DOTALL
)
_NO_COLUMN = re.compile(r'Referenced column "?(.+?)"? (?:was )?not found|column named "(.+?)"|Column "(.+?)" does not')


class _Input(NamedTuple):
    plan: Plan
    names: list[str]
    """Of all its columns. The plan may lack those that no query names."""

    def view(self) -> str:
        """A column that is left out is still there for DuckDB to suggest, and can never pass for null."""
        held = {column.name: f"c{at}" for at, column in enumerate(self.plan.columns)}
        fields = [f"{held.get(name, _LEFT_OUT)} AS {identifier(name)}" for name in self.names]
        return self.plan.sql(f"SELECT {', '.join(fields) or f'true AS {identifier(_NO_FIELDS)}'}")


def check_syntax(sql: Sql) -> None:
    """A `ValueError` goes on from "it"."""
    text, parameters = sql.bind(_MARK.format)
    try:
        with database.connect() as cursor:
            statements = cursor.extract_statements(text)
    except duckdb.Error as error:
        advice = "; a template stands only for a value" if parameters else ""
        raise ValueError(f"is not valid SQL{_explained(error, sql)}{advice}") from None
    # A PIVOT is several statements to DuckDB.
    if len(statements) != 1 or statements[0].type.name not in ("SELECT", "MULTI"):
        raise ValueError("must be one SELECT; for stages use WITH, and for several results use queries")
    if len(statements[0].named_parameters) > len(parameters):
        raise ValueError("has a placeholder, such as ? or $1; write a template in its place: {{ trigger.id }}")


def answer(queries: Mapping[str, Sql], inputs: Mapping[str, Rows]) -> dict[str, Rows]:
    """The rows of each query: lists if all inputs are lists, and otherwise spooled tables."""
    _check_distinct(inputs, "inputs")
    bound = [sql.bind(_MARK.format) for sql in queries.values()]
    scans = {name: _scan(name, rows, [text for text, _ in bound]) for name, rows in inputs.items()}
    in_memory = all(isinstance(rows, list) for rows in inputs.values())
    targets = {} if in_memory else {port: current_work().new_file(".parquet") for port in queries}
    files = [*targets.values(), *(path for plan, _ in scans.values() for path in _files(plan.root))]
    long_lists = any(len(parameters) > _MANY_PARAMETERS for _, parameters in bound)

    def ask(cursor: Cursor) -> dict[str, Rows]:
        with ExitStack() as stack:
            for plan, _ in scans.values():
                stack.enter_context(feeding(plan, cursor))
            session = _Session(cursor, scans)
            return {port: session.rows(port, sql, targets.get(port)) for port, sql in queries.items()}

    try:
        return database.perform_apart(ask, "light" if in_memory else "heavy", files, keep_order=not long_lists)
    except BaseException as error:
        for path in targets.values():
            path.unlink(missing_ok=True)
        if isinstance(error, duckdb.Error):
            raise machine_failure(error) or Failure(f"cannot query the inputs: {error}") from None
        raise


def _check_distinct(names: Iterable[str], what: str) -> None:
    seen: dict[str, str] = {}
    for name in names:
        # DuckDB folds only the ASCII letters.
        if (other := seen.setdefault(name.encode().lower().decode(), name)) != name:
            raise Failure(f'SQL ignores case, so it cannot tell the {what} "{other}" and "{name}" apart; rename one')


def _scan(name: str, rows: Rows, texts: list[str]) -> _Input:
    """Its plan only scans rows of sure types, and so gives the same however often and far it is read."""
    table = Table.from_records(rows) if isinstance(rows, list) else rows
    plan = Plan(table)
    names = [column.name for column in plan.columns]
    _check_distinct(names, f"{name} columns")
    is_plain = not table.inputs and not isinstance(table.recipe.build, Source)
    if table.spooled or (is_plain and (table.files or plan.definitions[table].arrows or not names)):
        return _Input(Plan(table), names)
    named = named_columns(texts)

    def needed(_: Builder, given: Relation) -> Select:
        fields = [field for field in given.fields() if named is None or field[0].name.lower() in named]
        return Select(fields, f"FROM {given.sql}")

    return _Input(Plan(Table.from_spool(table.view(needed).spool())), names)


def _files(table: Table) -> list[Path]:
    return [table.spooled.path] if table.spooled else [Path(stamp.path) for stamp in table.files]


class _Session:
    """The instance, with a view for each input."""

    def __init__(self, cursor: Cursor, scans: Mapping[str, _Input]) -> None:
        self._cursor = cursor
        self._tables = list(scans)
        self._given = [column for plan, _ in scans.values() for column in plan.columns]
        self._most_rows = max(MAX_LOADED_ITEMS, sum(plan.root.known_length or 0 for plan, _ in scans.values()))
        self._assumed: dict[str, list[str]] = {
            name: [] for name, (plan, names) in scans.items() if not names and plan.root.known_length == 0
        }
        """An empty list says nothing of its columns, so it is given those that the queries name."""
        for name, scan in scans.items():
            cursor.execute(f"CREATE VIEW {identifier(name)} AS {scan.view()}")

    def rows(self, port: str, sql: Sql, target: Path | None) -> Rows:
        text, values = sql.bind(_MARK.format)
        try:
            parameters, described = self._bind(text, values)
            kept = [(at, name, kind) for at, (name, kind) in enumerate(described) if not name.startswith(_NO_FIELDS)]
            check_names([name for _, name, _ in kept])
            fields = [result_field(name, kind, f"c{at}", self._given) for at, name, kind in kept]
            columns = tuple(column for column, _ in fields)
            casts = ", ".join(f"{cast} AS c{at}" for at, (_, cast) in enumerate(fields))
            names = ", ".join(f"c{at}" for at in range(len(described)))
            # Nothing before the user's text breaks a line, so DuckDB's line numbers are the user's.
            query = f"SELECT {casts or 1} FROM ({text}\n) AS result({names})"
            if target is None:
                return self._load(columns, query, parameters)
            written = spool.copy(target, self._cursor, columns, lambda select: f"{select} FROM ({query})", parameters)
            return self._narrow(written, [kind.id in WIDE_INTEGERS for _, _, kind in kept])
        except duckdb.Error as error:
            if machine_failure(error):
                raise
            query_name = "the query" if port == "out" else f'the query for "{port}"'
            raise Failure(f"{query_name} failed{_explained(error, sql, self._tables)}") from None

    def _bind(self, text: str, values: Sequence[Any]) -> tuple[dict[str, Any], list[tuple[str, Any]]]:
        """The parameters and the result's columns. Integers have 64 bits, unless a function takes only 32."""
        narrow = {_MARK.format(number)[1:]: _parameter(value) for number, value in enumerate(values, 1)}
        wide = {name: duckdb.LongValue(each) for name, each in narrow.items() if _is_small_integer(each)}
        if wide:
            with suppress(duckdb.BinderException):
                return narrow | wide, self._describe(text, narrow | wide)
        return narrow, self._describe(text, narrow)

    def _describe(self, text: str, parameters: dict[str, Any]) -> list[tuple[str, Any]]:
        while True:
            try:
                found = self._cursor.execute(f"DESCRIBE {text}", parameters).fetchall()
            except duckdb.BinderException as error:
                if not self._assume(str(error)):
                    raise
            else:
                return [(name, self._cursor.sqltype(kind)) for name, kind, *_ in found]

    def _assume(self, error: str) -> bool:
        """Give the column that the error misses to an empty input, if there is one without it."""
        if not (missing := _NO_COLUMN.search(error)):
            return False
        column = missing[missing.lastindex or 0]
        for name, columns in self._assumed.items():
            if column not in columns:
                columns.append(column)
                fields = ", ".join(f"NULL AS {identifier(each)}" for each in columns)
                self._cursor.execute(f"CREATE OR REPLACE VIEW {identifier(name)} AS SELECT {fields} LIMIT 0")
                return True
        return False

    def _load(self, columns: tuple[Column, ...], query: str, parameters: dict[str, Any]) -> list[Record]:
        rows = self._cursor.sql(f"{query} LIMIT {self._most_rows + 1}", params=parameters).to_arrow_table()
        if rows.num_rows > self._most_rows:
            message = f"the query gives more than {self._most_rows:,} rows, too many for a list; give it a table"
            raise Failure(message, "limit_exceeded")
        return to_records(columns, rows)

    def _narrow(self, written: spool.Spool, wide: list[bool]) -> Table:
        columns = list(written.columns)
        plan = Plan(Table.from_spool(written))
        for at in (at for at, is_wide in enumerate(wide) if is_wide):
            with feeding(plan, self._cursor):
                [bounds] = self._cursor.execute(plan.sql(f"SELECT min(c{at}), max(c{at})")).fetchall()
            columns[at] = narrowed(columns[at], bounds)
        return Table.from_spool(written._replace(columns=tuple(columns)))


def _is_small_integer(value: Any) -> bool:
    return type(value) is int and -(2**31) <= value < 2**31


def _parameter(value: Any) -> Any:
    """DuckDB would make text of a mixed list's numbers, and floats of long ones."""
    if not isinstance(value, list | dict | Decimal):
        return value
    columns, rows = to_arrow([{"value": value}])
    if columns[0].type == "JSON":
        raise Failure("a template in the query gives a value that no one SQL type holds; write '{{ ... }}'::JSON")
    return value if isinstance(value, Decimal) else to_records(columns, rows)[0]["value"]


def _explained(error: duckdb.Error, sql: Sql, tables: Sequence[str] = ()) -> str:
    """The line, if DuckDB knows it, and what went wrong."""
    place = _PLACE.search(str(error))
    text = " ".join(_INTERNALS.sub("", _PLACE.sub("", str(error))).split())
    text = re.sub(r"\$?template_\d+", "{{ ... }}", text).replace("Candidate bindings:", "The nearest columns:")
    if isinstance(error, duckdb.PermissionException):
        text = "a query sees only the step's inputs; read a file with file_reader, and name that step under from"
    elif missing := re.match(r"Table with name (.+?) does not exist", text):
        hint = suggest(missing[1], tables, "tables")
        text = f'there is no table "{missing[1]}"; {hint}; to name the inputs, write "from" as a mapping'
    elif re.search(r"exists in the \w+ extension", text):
        text = f"{text.partition('extension')[0]}extension, and a query can load none"
    return f" at line {place[1]} ({sql.line(int(place[1]))}): {text}" if place else f": {text}"
