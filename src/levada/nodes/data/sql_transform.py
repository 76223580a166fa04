from collections.abc import Mapping
from typing import Any

from levada.node import Example, Inputs, Node, Outputs, as_rows
from levada.nodes._sql_text import Sql


class SqlTransform(Node, type="sql_transform", effect="pure"):
    """Query the inputs with DuckDB's SQL.

    One input is the table `input`; a list under `from` gives `input0`, `input1`, ...; a mapping gives its own names.
    The query sees nothing else: no file, network or extension. A template is a bound value, never SQL. Rows come in
    no set order without ORDER BY. The result is a list if every input is one, and otherwise a table.
    """

    query: Sql | None = None
    """One SELECT, whose rows go to `out`."""
    queries: dict[str, Sql] | None = None
    """A SELECT for each port, all over the same inputs."""

    one_of = ("query", "queries")
    ports = {"out": "The rows of `query`."}

    @classmethod
    def port_names(cls, config: Mapping[str, Any]) -> list[str]:
        return list(queries) if isinstance(queries := config.get("queries"), dict) else []

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        from levada.nodes.data._user_query import check_syntax

        queries = config.get("queries")
        if queries is None:
            written = {"query": config.get("query")}
        elif isinstance(queries, dict) and queries and "error" not in queries:
            written = {f"queries.{port}": text for port, text in queries.items()}
        else:
            raise ValueError('needs "queries" to be written out, as a query for each port; the port "error" is taken')
        for setting, text in written.items():
            if callable(text):
                raise ValueError(f'needs "{setting}" as SQL text, not a function; put values in it with templates')
            try:
                check_syntax(Sql.unfilled(str(text)))
            except ValueError as error:
                raise ValueError(f'has a fault in "{setting}": it {error}') from None

    def run(self, inputs: Inputs) -> Outputs:
        from levada.nodes.data._user_query import answer

        tables = {}
        for position, (port, given) in enumerate(inputs.items()):
            name = f"input{position}" if inputs.listed else "input" if port == "in" else port
            tables[name] = as_rows(given, f'the input "{name}"')
        return Outputs(answer({"out": self.query} if self.query else self.queries or {}, tables))

    examples = [
        Example(
            {"query": "SELECT team, sum(score) AS total FROM input GROUP BY team ORDER BY total DESC"},
            given=[{"team": "a", "score": 2}, {"team": "b", "score": 9}, {"team": "a", "score": 5}],
            out=[{"team": "b", "total": 9}, {"team": "a", "total": 7}],
        ),
        Example(
            {"queries": {"out": "FROM orders SEMI JOIN stock USING (sku)", "counted": "SELECT count(*) n FROM stock"}},
            inputs={"orders": [{"sku": "pen"}, {"sku": "ink"}], "stock": [{"sku": "ink"}]},
            out=[{"sku": "ink"}],
            ports={"counted": [{"n": 1}]},
        ),
    ]
