"""Azurite, Microsoft's emulator of Azure Storage. It checks signatures, as the service does."""

import base64
import hmac
import os
from email.utils import formatdate
from urllib.request import Request, urlopen
from uuid import uuid4

import pytest
from obstore.store import AzureStore
from services.running import INSTALLED, free_port, needs, running

ACCOUNT = "tester"
KEY = base64.b64encode(b"the key of an account for tests").decode()


def signature(text):
    return base64.b64encode(hmac.digest(base64.b64decode(KEY), text.encode(), "sha256")).decode()


class Container:
    """A new, empty container. `store` is a client."""

    def __init__(self, port):
        self.port, self.name, self.endpoint = port, f"test-{uuid4().hex[:12]}", f"http://127.0.0.1:{port}/{ACCOUNT}"
        headers = {"x-ms-date": formatdate(usegmt=True), "x-ms-version": "2023-11-03"}
        lines = [*(f"{name}:{value}" for name, value in headers.items()), f"/{ACCOUNT}/{ACCOUNT}/{self.name}"]
        signed = signature("PUT" + "\n" * 12 + "\n".join([*lines, "restype:container"]))
        headers["Authorization"] = f"SharedKey {ACCOUNT}:{signed}"
        urlopen(Request(f"{self.endpoint}/{self.name}?restype=container", method="PUT", headers=headers)).close()
        login = {"account_name": ACCOUNT, "account_key": KEY}
        self.store = AzureStore(self.name, endpoint=self.endpoint, client_options={"allow_http": True}, **login)


@pytest.fixture(scope="session")
def azurite(tmp_path_factory):
    program, port = INSTALLED / "azurite/node_modules/.bin/azurite-blob", free_port()
    needs(program.exists(), "Azurite")
    options = ["--inMemoryPersistence", "--skipApiVersionCheck", "--disableTelemetry", "--silent"]
    command = [program, "--blobHost", "127.0.0.1", "--blobPort", port, *options]
    environment = os.environ | {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"}
    with running(command, port, env=environment, cwd=tmp_path_factory.mktemp("azurite")):
        yield port
