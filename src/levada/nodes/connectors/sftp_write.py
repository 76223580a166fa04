from contextlib import AbstractAsyncContextManager

from levada.node import Context, Example
from levada.nodes.connectors._objects import Backend, Key, ObjectWriter
from levada.nodes.connectors._sftp import Sftp, check_path


class SftpWrite(Sftp, ObjectWriter, type="sftp_write"):
    """Write the input to a file on an SFTP server, where it appears whole or not at all."""

    def __post_init__(self) -> None:
        ObjectWriter.__post_init__(self)
        Sftp.__post_init__(self)
        check_path(self._path)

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
