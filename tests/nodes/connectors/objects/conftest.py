import json
import os
from dataclasses import dataclass
from typing import Any

import obstore
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from http_server import Reply, Server
from services.azurite import ACCOUNT, KEY, Container, azurite  # noqa: F401
from services.s3 import S3Bucket, s3, s3_server  # noqa: F401

import levada


@dataclass
class Place:
    """An empty bucket of one provider, and flows of one step on it."""

    family: str
    bucket: Any
    config: dict
    write_flow: Any

    def flow(self, verb, config, **keys):
        step = {"type": f"{self.family}_{verb}", "config": self.config | config} | keys
        return self.write_flow(json.dumps({"steps": {"it": step}, "output": "{{ ports.it }}"}), f"{verb}.yaml")

    def read(self, given=None, **config):
        return levada.load(self.flow("ingest", config)).run(given)

    def write(self, given, step=None, **config):
        return levada.load(self.flow("write", config, **{"from": "trigger"} | (step or {}))).run(given)

    def put(self, objects):
        for key, content in objects.items():
            obstore.put(self.bucket.store, key, content.encode() if isinstance(content, str) else content)

    def get(self, key):
        return bytes(obstore.get(self.bucket.store, key).bytes())

    def keys(self):
        return sorted(each["path"] for each in obstore.list(self.bucket.store).collect())

    def by_way_of(self, port):
        return {"endpoint_url": self.bucket.endpoint.replace(str(self.bucket.port), str(port))}


@pytest.fixture(autouse=True)
def no_cloud(monkeypatch, tmp_path):
    """No chain finds the machine's own credentials, or asks a metadata service."""
    for name in [name for name in os.environ if name.startswith(("AZURE_", "GOOGLE_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    # The variable is read once, by an import that another test may have made.
    monkeypatch.setattr("google.auth.compute_engine._metadata._NO_GCE_CHECK", True)
    monkeypatch.setenv("CLOUDSDK_CONFIG", str(tmp_path / "gcloud"))
    monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")


@pytest.fixture
def scripted():
    with Server() as server:
        yield server


@pytest.fixture(scope="session")
def private_key():
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return rsa.generate_private_key(65537, 2048).private_bytes(*form).decode()


@pytest.fixture
def aws(s3, write_flow):  # noqa: F811
    return Place("s3", s3, s3.config, write_flow)


@pytest.fixture
def google(s3_server, scripted, private_key, write_flow, monkeypatch):  # noqa: F811
    scripted.on("/token", Reply({"access_token": "a-google-token", "expires_in": 3600}))
    account = {"type": "service_account", "client_email": "flows@example.com", "private_key": private_key}
    monkeypatch.setenv("LEVADA_SECRET_GOOGLE", json.dumps(account | {"token_uri": f"{scripted.url}/token"}))
    bucket = S3Bucket(s3_server)
    return Place("gcs", bucket, bucket.config | {"credentials_ref": "secret:google"}, write_flow)


@pytest.fixture
def azure(azurite, write_flow, monkeypatch):  # noqa: F811
    container = Container(azurite)
    connection = f"AccountName={ACCOUNT};AccountKey={KEY};BlobEndpoint={container.endpoint};"
    monkeypatch.setenv("LEVADA_SECRET_AZURE", connection)
    return Place("azure_blob", container, {"container": container.name, "connection_ref": "secret:azure"}, write_flow)


@pytest.fixture(params=["aws", "google", "azure"])
def place(request):
    return request.getfixturevalue(request.param)
