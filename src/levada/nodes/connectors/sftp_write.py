from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any

from levada.node import Context, Example
from levada.nodes.connectors._objects import Backend, Key
from levada.nodes.connectors._sftp import Sftp, SftpWriter, check_path, require_client


class SftpWrite(SftpWriter, type="sftp_write"):
    """Write the input to a file on an SFTP server, where it appears whole or not at all."""

    def __post_init__(self) -> None:
        SftpWriter.__post_init__(self)
        Sftp.__post_init__(self)
        check_path(self._path)

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        require_client()
        super().check_step(config, inputs, has_body)

    @property
    def _path(self) -> Key:
        return self.key or self.prefix or Key("", "")

    def connect(self, context: Context) -> AbstractAsyncContextManager[Backend]:
        return self.backend(context, self._path)

    examples = [
        Example(
            {
                "host": "sftp.example.com",
                "known_hosts": "known_hosts",
                "user": "shop",
                "password_ref": "secret:sftp_password",
                "key": "/inbox/orders.csv",
            },
            given=[{"sku": "A1", "count": 2}],
            out={
                "rows": 1,
                "bytes": 15,
                "files": 1,
                "key": "/inbox/orders.csv",
                "url": "sftp://shop@sftp.example.com/inbox/orders.csv",
            },
        ),
    ]
