"""A large result of BigQuery's, through the Storage Read API, which sends Arrow where pages are JSON."""

from collections.abc import Generator, Iterator
from typing import Any
from urllib.parse import urlsplit

import grpc
import pyarrow as pa
from google.api_core.exceptions import DeadlineExceeded, GoogleAPICallError
from google.auth.credentials import Credentials
from google.cloud.bigquery import QueryJob
from google.cloud.bigquery_storage import BigQueryReadClient
from google.cloud.bigquery_storage_v1.services.big_query_read.transports import BigQueryReadGrpcTransport

from levada.data.work import current_work
from levada.nodes.connectors._sql.dialect import CONNECT_SECONDS


def stream(
    job: QueryJob, credentials: Credentials, endpoint: str | None, timeout: float
) -> Generator[pa.RecordBatch, None, bool]:
    """Gives false, and no rows, if the API cannot be had: it needs a permission of its own, and gRPC."""
    with _client(credentials, endpoint) as client:
        try:
            session = client.create_read_session(
                parent=f"projects/{job.project}",
                read_session={"table": job.destination.to_bqstorage(), "data_format": "ARROW"},
                # One stream keeps the order of the rows.
                max_stream_count=1,
                retry=None,
                timeout=min(timeout, CONNECT_SECONDS),
            )
        except GoogleAPICallError as error:
            current_work().log(f"reading by pages, which is slower, as the Storage API failed: {error.message}")
            return False
        for each in session.streams:
            yield from _batches(client, session, each.name, timeout)
    return True


def _client(credentials: Credentials, endpoint: str | None) -> Any:
    url = urlsplit(endpoint or "")
    if url.scheme == "http":
        channel = grpc.insecure_channel(url.netloc, [("grpc.max_receive_message_length", -1)])
        return BigQueryReadClient(transport=BigQueryReadGrpcTransport(channel=channel))
    return BigQueryReadClient(credentials=credentials, client_options={"api_endpoint": url.netloc or None})


def _batches(client: Any, session: Any, name: str, timeout: float) -> Iterator[pa.RecordBatch]:
    """gRPC's timeout is for a whole call, so one that ran out while rows were coming is followed by another."""
    schema = pa.ipc.read_schema(pa.py_buffer(session.arrow_schema.serialized_schema))
    offset = 0
    while True:
        start = offset
        reader = client.read_rows(name, offset, retry=None, timeout=timeout)
        try:
            with current_work().interruptible(reader.cancel):
                for message in reader:
                    if message.row_count:
                        offset += message.row_count
                        data = pa.py_buffer(message.arrow_record_batch.serialized_record_batch)
                        yield pa.ipc.read_record_batch(data, schema)
            return
        except DeadlineExceeded:
            if offset == start:
                raise
