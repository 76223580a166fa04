import json
import os
import socket
from types import SimpleNamespace

import pytest
from pymongo import pool_shared
from services.cutting import relay_to
from services.mongodb import mongodb  # noqa: F401

import levada


@pytest.fixture(scope="session")
def client(mongodb):  # noqa: F811
    with mongodb.client() as client:
        yield client


@pytest.fixture
def things(client, mongodb, monkeypatch):  # noqa: F811
    """A collection that is not there yet, on the server that the secret `mongo` names."""
    monkeypatch.setenv("LEVADA_SECRET_MONGO", mongodb.uri())
    return client.shop[f"things_{os.urandom(4).hex()}"]


@pytest.fixture
def relay(things, mongodb, monkeypatch):  # noqa: F811
    with relay_to(mongodb.port) as relay:
        monkeypatch.setenv("LEVADA_SECRET_MONGO", mongodb.uri(port=relay.port))
        yield relay


@pytest.fixture
def step(things):
    def step(kind, keys=(), **config):
        place = {"connection_ref": "secret:mongo", "database": "shop", "collection": things.name}
        return {"type": f"mongodb_{kind}", "config": place | config, **dict(keys)}

    return step


@pytest.fixture
def flow(write_flow):
    """The file of a flow whose output is its last step's."""
    return lambda **steps: write_flow(json.dumps({"steps": steps, "output": f"{{{{ {[*steps][-1]} }}}}"}))


@pytest.fixture
def read(flow, step):
    return lambda input=None, keys=(), **config: levada.load(flow(found=step("reader", keys, **config))).run(input)


@pytest.fixture
def write(flow, step):
    def write(rows, keys=(), **config):
        saving = step("writer", {"from": "{{ trigger.rows }}", **dict(keys)}, **config)
        return levada.load(flow(save=saving)).run({"rows": rows})

    return write


class SelfClosing(socket.socket):
    def __del__(self):
        self.close()


@pytest.fixture(autouse=True)
def self_closing_sockets(monkeypatch):
    """PyMongo drops a socket unclosed if a client is closed while it connects, which would fail some later test."""
    monkeypatch.setattr(pool_shared, "socket", SimpleNamespace(**vars(socket) | {"socket": SelfClosing}))
