from collections.abc import Mapping
from typing import Any

from levada.node import Context, Duration, Example, PositiveInt, Trusted
from levada.nodes.connectors._sql.dialect import Database
from levada.nodes.connectors._sql.reader import SqlReader
from levada.nodes.connectors._sql.warehouse_settings import Endpoint


class BigQueryReader(SqlReader, type="bigquery_reader", effect="read"):
    """Read the rows of a query from Google BigQuery."""

    project: str
    """The project that runs the query, and pays for it."""
    credentials_ref: Trusted | None = None
    """A service account's JSON key, as `secret:NAME`. By default, Google's application default credentials."""
    token_ref: str | None = None
    """An OAuth access token in place of a key, as `secret:NAME`."""
    location: str | None = None
    """Where the query runs, such as `EU`; by default where its tables are."""
    maximum_bytes_billed: PositiveInt | None = None
    """A query that would be billed for more fails, at no charge."""
    timeout: Duration = 120
    """How long one request may take, or go on failing. It is no limit on the query."""
    endpoint_url: Endpoint | None = None
    """In place of BigQuery's usual address, such as a private endpoint or an emulator."""
    storage_endpoint_url: Endpoint | None = None
    """Likewise for the Storage Read API, which is not used with `endpoint_url` alone."""

    client = ("bigquery", "google", "google.cloud", "google.cloud.bigquery", "google.cloud.bigquery_storage")

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        if config.get("credentials_ref") and config.get("token_ref"):
            raise ValueError('cannot have both "credentials_ref" and "token_ref"')
        super().check_step(config, inputs, has_body)

    def locate(self, context: Context) -> Database:
        from levada.nodes.connectors._sql.bigquery import BigQuery

        for secret in filter(None, (self.credentials_ref, self.token_ref)):
            context.conceal(secret)
        return BigQuery(
            project=self.project,
            location=self.location,
            maximum_bytes_billed=self.maximum_bytes_billed,
            timeout=self.timeout,
            endpoint=self.endpoint_url,
            storage_endpoint=self.storage_endpoint_url,
            key=self.credentials_ref,
            token=self.token_ref,
        )

    examples = [
        Example(
            {"project": "my-project", "query": "SELECT id, total FROM shop.orders WHERE total > 100"},
            out=[{"id": 7, "total": 120}],
        )
    ]
