import duckdb
import pytest

from levada.data.columns import Column, Relation
from levada.expressions import Names
from levada.problems import Failure

OURS = "raised by the expression: "


class Table:
    """Rows in DuckDB, to run compiled expressions over."""

    def __init__(self, types, rows):
        self.queries = 0
        self.relation = Relation("t", "t", tuple(Column(name, kind) for name, kind in types.items()))
        self.database = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
        self.database.execute("SET TimeZone = 'UTC'; SET disabled_optimizers = 'in_clause'")
        columns = ", ".join(f"c{at} {kind.replace('NULL', 'INTEGER')}" for at, kind in enumerate(types.values()))
        self.database.execute(f"CREATE TABLE t (id INTEGER, {columns})")
        for at, row in enumerate(rows):
            # As text, since the client would pass NaN as null.
            values = [repr(value) if type(value) is float else value for value in map(row.get, types)]
            self.database.execute(f"INSERT INTO t VALUES (?{', ?' * len(types)})", [at, *values])

    def compiled(self, method, names=None):
        return method(Names(names or {}), self.relation.term, lambda message: f"error('{OURS}' || {message})")

    def values(self, expression, ids=None, names=None):
        term = self.compiled(expression.to_sql, names)
        result = self._select(
            f"{term.sql}, typeof({term.sql}) = typeof(NULL::{term.type.replace('NULL', 'INTEGER')})", "true", ids
        )
        assert term.type == "NULL" or all(result.column(1).to_pylist()), f"{expression} is no {term.type}"
        return result.column(0).to_pylist()

    def matches(self, expression, ids):
        kept = self._select("id", self.compiled(expression.condition_sql), ids).column(0).to_pylist()
        return [at in kept for at in ids]

    def _select(self, columns, condition, ids):
        self.queries += 1
        rows = "t" if ids is None else f"(SELECT * FROM t WHERE list_contains({ids}, id) OFFSET 0) t"
        try:
            return self.database.sql(f"SELECT {columns} FROM {rows} WHERE {condition}").to_arrow_table()
        except duckdb.Error as error:
            if OURS not in str(error).partition("LINE")[0]:
                raise
            raise Failure(str(error).partition(OURS)[2]) from None


@pytest.fixture(scope="session")
def make_table():
    return Table
