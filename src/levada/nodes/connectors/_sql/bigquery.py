"""BigQuery, through Google's own client."""

import json
import threading
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

import google.auth
import pyarrow as pa
import requests
from google.api_core.client_options import ClientOptions
from google.api_core.exceptions import GoogleAPICallError, RetryError
from google.auth.credentials import Credentials
from google.auth.exceptions import DefaultCredentialsError, GoogleAuthError, TransportError
from google.cloud import bigquery
from google.oauth2 import credentials as oauth
from google.oauth2 import service_account

from levada.data.work import current_work
from levada.node import Failure, Table
from levada.nodes._sql_text import Sql
from levada.nodes.connectors._sql.bigquery_types import parameter, placeholder, schema_of
from levada.nodes.connectors._sql.dialect import CONNECT_SECONDS, Database, Source
from levada.nodes.connectors._sql.warehouse import bound, whole

STREAMED_ROWS = 20_000
"""From so many rows on, the Storage API is worth its import and its connection."""

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_POLL_SECONDS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.5, 0.5)
_LAST_POLL_SECONDS = 1
_CODES_BY_REASON = {
    "rateLimitExceeded": "rate_limited",
    "jobRateLimitExceeded": "rate_limited",
    "quotaExceeded": "rate_limited",
    "bytesBilledLimitExceeded": "limit_exceeded",
    "billingTierLimitExceeded": "limit_exceeded",
    "resourcesExceeded": "limit_exceeded",
    "responseTooLarge": "limit_exceeded",
    "jobBackendError": "upstream_error",
    "jobInternalError": "upstream_error",
    "tableUnavailable": "upstream_error",
    "timeout": "timeout",
}
_CODES_BY_STATUS = {
    400: "invalid_config",
    401: "auth",
    403: "auth",
    404: "not_found",
    429: "rate_limited",
    504: "timeout",
}


@dataclass(frozen=True)
class BigQuery(Database):
    project: str
    location: str | None
    maximum_bytes_billed: int | None
    timeout: float
    endpoint: str | None
    storage_endpoint: str | None
    key: str | None = field(repr=False)
    token: str | None = field(repr=False)

    def connect(self) -> "Jobs":
        return Jobs(self, self._credentials())

    def _credentials(self) -> Credentials:
        credentials: Credentials
        if self.token is not None:
            credentials = oauth.Credentials(self.token)
        elif self.key is None:
            credentials, _ = google.auth.default(_SCOPES)
        else:
            try:
                credentials = service_account.Credentials.from_service_account_info(
                    json.loads(self.key), scopes=_SCOPES
                )
            except (ValueError, TypeError, AttributeError):
                advice = "must be the text of a service account's JSON key"
                raise Failure(f'"credentials_ref" {advice}', "invalid_config") from None
        return credentials

    def quote(self, name: str) -> str:
        return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"

    def failure(self, error: Exception) -> Failure | None:
        match error:
            case RetryError():
                return self.failure(error.cause)
            case GoogleAPICallError():
                return _refusal(error)
            case pa.ArrowInvalid():
                return Failure(f"a value from BigQuery fits no column of a table; select it as text. {error}")
            case DefaultCredentialsError():
                advice = 'set "credentials_ref" or GOOGLE_APPLICATION_CREDENTIALS'
                return Failure(f"found no credentials for BigQuery; {advice}. {error}", "auth", retryable=False)
            case requests.Timeout() | TimeoutError():
                return Failure(f"BigQuery did not answer within {self.timeout:g} s", "timeout")
            case requests.RequestException() | TransportError():
                return Failure(f"the connection to BigQuery failed: {error}", "upstream_error")
            case GoogleAuthError() if error.retryable:
                return Failure(f"Google could not check the credentials: {error.args[0]}", "upstream_error")
            case GoogleAuthError():
                reason = "the token has expired or is wrong" if self.token else error.args[0]
                return Failure(f"Google refused the credentials: {reason}", "auth", retryable=False)
        return None


def _refusal(error: GoogleAPICallError) -> Failure:
    """The reason comes before the status: a quota that is used up is a 403, as a missing permission is."""
    detail = next((each for each in error.errors if isinstance(each, dict)), {})
    code = _CODES_BY_REASON.get(detail.get("reason", "")) or _CODES_BY_STATUS.get(error.code or 0, "upstream_error")
    retryable = False if code in ("auth", "not_found") else None
    return Failure(f"BigQuery: {detail.get('message') or error.message}", code, retryable=retryable)


class Jobs(Source):
    def __init__(self, database: BigQuery, credentials: Credentials) -> None:
        self._database, self._credentials = database, credentials
        options = ClientOptions(api_endpoint=database.endpoint)
        self._client = bigquery.Client(
            database.project, credentials, location=database.location, client_options=options
        )
        self._interrupted = threading.Event()
        # The client's own patience is ten minutes, in which it could not be cancelled.
        retry = bigquery.DEFAULT_RETRY.with_timeout(database.timeout).with_delay(initial=0.25, maximum=4)
        self._patience: dict[str, Any] = {"retry": retry, "timeout": database.timeout}

    def read(self, query: Sql, limit: int | None) -> Table:
        text, values = bound(query, placeholder)
        # BigQuery has no WHERE without a FROM.
        text = text.replace("IN (SELECT NULL WHERE 1 = 0)", "IN UNNEST([])")
        parameters = [parameter(number, value) for number, value in enumerate(values, 1) if value is not None]
        self._check(self._start(text, parameters, dry_run=True))
        job = self._start(text, parameters, dry_run=False)
        self._wait(job)
        rows = job.result(max_results=limit, job_retry=None, **self._patience)
        total = rows.total_rows or 0
        with closing(self._parts(job, rows, min(total, limit or total))) as parts:
            return whole(schema_of(rows.schema), parts, total, limit)

    def _start(self, text: str, parameters: list[Any], dry_run: bool) -> bigquery.QueryJob:
        current_work().checkpoint()
        config = bigquery.QueryJobConfig(query_parameters=parameters, dry_run=dry_run)
        if self._database.maximum_bytes_billed:
            config.maximum_bytes_billed = self._database.maximum_bytes_billed
        return self._client.query(text, config, job_id_prefix="levada_", job_retry=None, **self._patience)

    def _check(self, plan: bigquery.QueryJob) -> None:
        """BigQuery has no read-only job. But a dry run, which is free, says what kind of statement it is."""
        if plan.statement_type != "SELECT":
            kind = plan.statement_type or "something else"
            raise Failure(f"the query must be one SELECT, but BigQuery takes it for {kind}", "invalid_config")
        schema_of(plan.schema or [])

    def _wait(self, job: bigquery.QueryJob) -> None:
        """A job that nobody waits for is cancelled, as it would go on and be billed."""
        pauses = iter(_POLL_SECONDS)
        try:
            while not job.done(**self._patience):
                self._interrupted.wait(next(pauses, _LAST_POLL_SECONDS))
                current_work().checkpoint()
        except BaseException:
            with suppress(Exception):
                job.cancel(retry=None, timeout=CONNECT_SECONDS)
            raise

    def _parts(self, job: bigquery.QueryJob, rows: Any, wanted: int) -> Generator[pa.RecordBatch, None, None]:
        database = self._database
        if wanted >= STREAMED_ROWS and (database.storage_endpoint or not database.endpoint):
            from levada.nodes.connectors._sql.bigquery_storage import stream

            if (yield from stream(job, self._credentials, database.storage_endpoint, database.timeout)):
                return
        yield from (page for page in rows.to_arrow_iterable() if page.num_rows)

    def interrupt(self) -> None:
        self._interrupted.set()

    def is_alive(self) -> bool:
        return True

    def close(self) -> None:
        self._client.close()
