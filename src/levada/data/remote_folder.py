"""A prefix in an object store, as the artifacts use it. Every method blocks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import obstore

from levada.data.buckets.access import Access
from levada.data.buckets.azure import AzureAccess
from levada.data.buckets.failures import attempting
from levada.data.buckets.gcs import GcsAccess
from levada.data.buckets.s3 import S3Access
from levada.data.disk import replacing
from levada.data.work import current_work
from levada.problems import Failure

_BLOCK_BYTES = 2**20
_PART_BYTES = 8 * 2**20
_MAX_PARTS = 10_000
_PARTS_AT_ONCE = 4


class RemoteFolder:
    def __init__(self, url: str) -> None:
        self._url = url
        scheme, _, rest = url.partition("://")
        bucket, _, self._prefix = rest.partition("/")
        with self._attempting("open", ""):
            self._store = _access(scheme, bucket).open()

    def has(self, name: str) -> bool:
        with self._attempting("look for", name), suppress(FileNotFoundError):
            obstore.head(self._store, self._key(name))
            return True
        return False

    def put(self, name: str, path: Path) -> None:
        """The object appears whole or not at all."""
        part_bytes = max(_PART_BYTES, -(-path.stat().st_size // _MAX_PARTS))
        with self._attempting("write", name):
            obstore.put(self._store, self._key(name), path, chunk_size=part_bytes, max_concurrency=_PARTS_AT_ONCE)

    def get(self, name: str, path: Path) -> None:
        with replacing(path) as draft, draft.open("wb") as file, self._attempting("read", name):
            for block in obstore.get(self._store, self._key(name)).stream(_BLOCK_BYTES):
                current_work().checkpoint()
                file.write(block)

    def files(self, folder: str) -> dict[str, float]:
        """The name of each object in the folder, and when it was written."""
        with self._attempting("list", folder):
            found = obstore.list(self._store, self._key(folder)).collect()
        return {each["path"].removeprefix(self._key(f"{folder}/")): each["last_modified"].timestamp() for each in found}

    def folders(self, folder: str) -> list[str]:
        with self._attempting("list", folder):
            found = obstore.list_with_delimiter(self._store, self._key(folder))
        return [each.rpartition("/")[2] for each in found["common_prefixes"]]

    def remove(self, name: str) -> None:
        with self._attempting("delete", name), suppress(FileNotFoundError):
            obstore.delete(self._store, self._key(name))

    def _key(self, name: str) -> str:
        return f"{self._prefix}/{name}"

    @contextmanager
    def _attempting(self, verb: str, name: str) -> Iterator[None]:
        try:
            with attempting(verb, f"{self._url}/{name}"):
                yield
        except Failure as failure:
            # The advice of a bucket's failures is about the settings of a step.
            cause = failure.message.partition('; set "')[0]
            message = f"{cause}; check LEVADA_ARTIFACTS_URL, and this machine's credentials for it"
            raise Failure(message, "store_error", retryable=failure.retryable) from None


def _access(scheme: str, bucket: str) -> Access:
    if scheme == "s3":
        return S3Access(bucket=bucket)
    if scheme == "gs":
        emulator = os.environ.get("STORAGE_EMULATOR_HOST") or None
        return GcsAccess(bucket=bucket, endpoint=emulator, anonymous=emulator is not None)
    account_url = os.environ.get("AZURE_STORAGE_ACCOUNT_URL") or None
    if not (account_url or "AZURE_STORAGE_CONNECTION_STRING" in os.environ):
        raise Failure("neither AZURE_STORAGE_CONNECTION_STRING nor AZURE_STORAGE_ACCOUNT_URL is set")
    return AzureAccess(bucket=bucket, account_url=account_url)


@cache
def opened(url: str) -> RemoteFolder:
    """Finding credentials is slow, and connections are worth keeping."""
    return RemoteFolder(url)


os.register_at_fork(after_in_child=opened.cache_clear)
