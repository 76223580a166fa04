from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any

from msgspec.structs import replace

from levada.node import Context, Duration, Example, Failure, Outputs
from levada.nodes.connectors._objects import Backend, Key, ObjectReader, Selection
from levada.nodes.connectors._sftp import Sftp, check_path


class SftpIngest(Sftp, ObjectReader, type="sftp_ingest", effect="read"):
    """Read files from an SFTP server. Tabular files give one table."""

    remote_path: Key
    """A file, a glob, or a folder for the files directly in it. Without a leading `/`, from the login's folder."""
    settle: Duration | None = None
    """Read a file only once it has been unchanged for so long, for senders that upload under the final name."""

    def __post_init__(self) -> None:
        ObjectReader.__post_init__(self)
        Sftp.__post_init__(self)
        check_path(self.remote_path)

    @classmethod
    def gives_table(cls, config: Mapping[str, Any]) -> bool:
        return super().gives_table({**config, "path": config.get("remote_path")})

    def connect(self, context: Context) -> AbstractAsyncContextManager[Backend]:
        return self.backend(context, self.remote_path, self.settle or (0 if self.incremental else None))

    def selection(self) -> Selection:
        return Selection(self.remote_path)

    async def run(self, context: Context) -> Outputs:
        return await ObjectReader.run(replace(self, remote_path=await self._files(context)), context)

    async def _files(self, context: Context) -> Key:
        """The path as a file or a glob. A missing folder fails, or `incremental` would find nothing new for ever."""
        path = self.remote_path
        folder = self.selection().start.rpartition("/")[0]
        async with self.backend(context, path) as backend:
            if folder and not await backend.is_folder(folder) and not await backend.find(path.text):
                raise Failure(f"there is no folder {backend.url(folder)}/", "not_found")
            if path.text.endswith("/") or not path.text:
                return Key(f"{path.text}*", f"{path.pattern}*")
            return Key(f"{path.text}/*", f"{path.pattern}/*") if await backend.is_folder(path.text) else path

    examples = [
        Example(
            {
                "host": "sftp.example.com",
                "host_key": "SHA256:czAIcfRMFo58lJ3ix1DmDCybuP9TABfFomcjTpy0244",
                "user": "shop",
                "private_key_ref": "secret:sftp_key",
                "remote_path": "/outbox/stock-*.csv",
                "incremental": True,
            },
            out=[{"sku": "A1", "count": 12}],
        ),
    ]
