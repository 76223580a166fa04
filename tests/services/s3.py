"""moto, an emulator of S3. It also stands in for Cloud Storage, whose XML API is modelled on that of S3."""

import os
from contextlib import contextmanager
from urllib.request import Request, urlopen
from uuid import uuid4

import pytest
from obstore.store import S3Store
from services.running import INSTALLED, free_port, needs, running


class S3Bucket:
    """A new, empty bucket. `config` has the settings with which a step reaches it, and `store` is a client."""

    def __init__(self, port):
        self.port, self.name, self.endpoint = port, f"test{uuid4().hex[:12]}", f"http://127.0.0.1:{port}"
        self.config = {"bucket": self.name, "endpoint_url": self.endpoint}
        self._call("PUT")
        login = {"access_key_id": "tester", "secret_access_key": "not-checked", "region": "us-east-1"}
        self.store = S3Store(self.name, endpoint=self.endpoint, client_options={"allow_http": True}, **login)

    def unfinished_uploads(self):
        return self._call("GET", "?uploads").count(b"<UploadId>")

    def put_folder_marker(self, key):
        self._call("PUT", f"/{key}/")

    def _call(self, method, rest=""):
        headers = {"Authorization": "AWS4-HMAC-SHA256 Credential=tester/20270101/us-east-1/s3/aws4_request"}
        with urlopen(Request(f"{self.endpoint}/{self.name}{rest}", method=method, headers=headers)) as reply:
            return reply.read()


@contextmanager
def moto(**environment):
    """The port of a new server."""
    program, port = INSTALLED / "moto/bin/moto_server", free_port()
    needs(program.exists(), "moto")
    with running([program, "-H", "127.0.0.1", "-p", port], port, env=os.environ | environment):
        yield port


@pytest.fixture(scope="session")
def s3_server():
    with moto(AWS_EC2_METADATA_DISABLED="true") as port:
        yield port


@pytest.fixture
def s3(s3_server, monkeypatch, tmp_path):
    """A bucket, with dummy credentials in the environment and none of the machine's. Import `s3_server` too."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "aws-config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "aws-credentials"))
    monkeypatch.setenv("BOTO_CONFIG", str(tmp_path / "boto"))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "tester")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-checked")
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{s3_server}")
    return S3Bucket(s3_server)
