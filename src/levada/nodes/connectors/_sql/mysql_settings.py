"""What MySQL's reader and writer make of the settings that they share."""

from typing import TYPE_CHECKING

from levada.nodes.connectors._sql.dialect import Database

if TYPE_CHECKING:
    from levada.nodes.connectors.mysql_reader import MysqlReader
    from levada.nodes.connectors.mysql_writer import MysqlWriter


def check_login(node: "MysqlReader | MysqlWriter") -> None:
    if node.ssl_ca and node.ssl is False:
        raise ValueError('cannot have "ssl_ca" with "ssl: false"')
    if not node.user:
        raise ValueError('needs a "user" that is not empty')


def database_of(node: "MysqlReader | MysqlWriter", batch_size: int | None = None) -> Database:
    """With a `batch_size` it is for writing."""
    from levada.nodes.connectors._sql.mysql import Mysql

    authority = node.ssl_ca.path if node.ssl_ca else None
    uses_tls = bool(authority or not node.host.is_loopback) if node.ssl is None else node.ssl
    login = (str(node.host), node.port, node.database, node.user, node.password_ref)
    return Mysql(*login, uses_tls, authority, batch_size)
