"""The settings that MySQL's reader and writer share."""

from levada.node import FilePath, Node
from levada.node.hosts import Host, Port, is_loopback
from levada.nodes.connectors._sql.dialect import Database


class MysqlLogin(Node, mixin=True):
    host: Host
    """The server's name or address."""
    port: Port = 3306
    """Its port."""
    database: str
    """The database in which tables are looked for."""
    user: str
    """Who logs in."""
    password_ref: str
    """The password, as `secret:NAME`."""
    ssl: bool | None = None
    """Whether to use TLS, and verify the server's certificate. By default yes, unless the host is this machine."""
    ssl_ca: FilePath | None = None
    """The certificate of the authority that signed the server's, where the system does not know it."""

    def __post_init__(self) -> None:
        if self.ssl_ca and self.ssl is False:
            raise ValueError('cannot have "ssl_ca" with "ssl: false"')
        if not self.user:
            raise ValueError('needs a "user" that is not empty')

    def database_for(self, batch_size: int | None = None) -> Database:
        """With a `batch_size` it is for writing."""
        from levada.nodes.connectors._sql.mysql import Mysql

        authority = self.ssl_ca.path if self.ssl_ca else None
        uses_tls = bool(authority or not is_loopback(self.host)) if self.ssl is None else self.ssl
        login = (str(self.host), self.port, self.database, self.user, self.password_ref)
        return Mysql(*login, uses_tls, authority, batch_size)
