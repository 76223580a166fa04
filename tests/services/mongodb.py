"""A real MongoDB for the tests: a replica set of one that asks for a password and offers TLS."""

import os
import platform
import shutil
from contextlib import contextmanager
from datetime import UTC

import pymongo
import pytest
import trustme
from processes import eventually
from services.running import INSTALLED, free_port, needs, running

PASSWORD = "p@ss/w0rd-of-root"


class MongoServer:
    def __init__(self, port, authority):
        self.port, self.authority = port, authority

    def uri(self, options="", port=None, login="root:p%40ss%2Fw0rd-of-root"):
        return f"mongodb://{login}@127.0.0.1:{port or self.port}/?directConnection=true{options}"

    def client(self):
        exact = {"uuidRepresentation": "standard", "datetime_conversion": "DATETIME_AUTO"}
        return pymongo.MongoClient(self.uri(), tz_aware=True, tzinfo=UTC, **exact)


def mongod():
    program = INSTALLED / "mongodb/env/bin/mongod"
    needs(program.exists(), "MongoDB")
    if platform.machine() == "x86_64":
        return [program]
    return [needs(shutil.which("qemu-x86_64"), "qemu-user"), "-L", "/usr/x86_64-linux-gnu", program]


@contextmanager
def running_mongodb(folder):
    port, authority = free_port(), trustme.CA()
    authority.cert_pem.write_to_path(folder / "authority.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    (folder / "key").write_text(os.urandom(16).hex())
    (folder / "key").chmod(0o600)
    options = [
        *("--dbpath", folder, "--bind_ip", "127.0.0.1", "--port", port, "--nounixsocket", "--auth"),
        *("--tlsMode", "allowTLS", "--tlsCertificateKeyFile", folder / "server.pem"),
        *("--tlsCAFile", folder / "authority.pem", "--tlsAllowConnectionsWithoutCertificates"),
        *("--wiredTigerCacheSizeGB", "0.25"),
        *("--setParameter", "diagnosticDataCollectionEnabled=false"),
        *("--replSet", "tests", "--keyFile", folder / "key"),
    ]
    with running([*mongod(), *options], port):
        with pymongo.MongoClient("127.0.0.1", port, directConnection=True) as client:
            members = [{"_id": 0, "host": f"127.0.0.1:{port}"}]
            client.admin.command("replSetInitiate", {"_id": "tests", "members": members})
            assert eventually(lambda: client.admin.command("hello")["isWritablePrimary"], 60)
            client.admin.command("createUser", "root", pwd=PASSWORD, roles=["root"])
        yield MongoServer(port, folder / "authority.pem")


@pytest.fixture(scope="session")
def mongodb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mongodb")
    with running_mongodb(folder) as server:
        yield server
    shutil.rmtree(folder)
