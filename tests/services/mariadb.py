"""A real MariaDB for the tests, on loopback and a free port."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pymysql
import pytest
import trustme
from services.running import free_port, needs, running

PASSWORD = "s3cret pass/wörd"


class MariaDatabase:
    """An empty database, and a user who may do anything in it and nothing outside."""

    def __init__(self, server, name):
        self.server, self.name = server, name
        self.settings = {
            "host": "127.0.0.1",
            "port": server.port,
            "database": name,
            "user": name,
            "password_ref": PASSWORD,
        }

    def execute(self, *statements):
        return self.server.execute(f"USE {self.name}", *statements)


class MariaServer:
    def __init__(self, folder, port):
        self.port, self.authority, self._socket = port, folder / "authority.pem", folder / "socket"

    def connect(self):
        """As the administrator."""
        return pymysql.connect(unix_socket=str(self._socket), user="root", autocommit=True, ssl_disabled=True)

    def execute(self, *statements):
        """The rows of the last."""
        with self.connect() as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall())

    @contextmanager
    def database(self):
        name = f"test{os.urandom(6).hex()}"
        user = f"{name}@'127.0.0.1'"
        self.execute(f"CREATE DATABASE {name}", f"GRANT ALL ON {name}.* TO {user} IDENTIFIED BY '{PASSWORD}'")
        try:
            yield MariaDatabase(self, name)
        finally:
            self.execute(f"KILL USER {name}", f"DROP DATABASE {name}", f"DROP USER {user}")


@pytest.fixture(scope="session")
def mariadb_server():
    """Its defaults are those that lose data: no strict mode, Latin-1, MyISAM, and a zone other than UTC."""
    program = needs(shutil.which("mariadbd", path=f"{os.environ['PATH']}:/usr/sbin"), "MariaDB")
    with tempfile.TemporaryDirectory() as scratch:
        folder, port = Path(scratch), free_port()
        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / "authority.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        common = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=32M"]
        if os.geteuid() == 0:
            shutil.chown(folder, "mysql")
            common.append("--user=mysql")
        install = ["mariadb-install-db", *common, "--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run(install, capture_output=True, check=True)
        options = {
            "bind-address": "127.0.0.1",
            "port": port,
            "socket": folder / "socket",
            "ssl-cert": folder / "server.pem",
            "ssl-key": folder / "server.pem",
            "skip-name-resolve": 1,
            "sql-mode": "",
            "character-set-server": "latin1",
            "default-storage-engine": "MyISAM",
            "default-time-zone": "+05:30",
        }
        with running([program, *common, *(f"--{name}={value}" for name, value in options.items())], port):
            yield MariaServer(folder, port)


@pytest.fixture
def mariadb(mariadb_server):
    with mariadb_server.database() as database:
        yield database
