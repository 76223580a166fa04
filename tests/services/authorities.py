"""Each new httpx client reads every certificate authority, which takes longer than a test of a loopback server."""

import pytest
import trustme


@pytest.fixture(scope="session")
def authority_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("authority") / "one.pem"
    trustme.CA().cert_pem.write_to_path(path)
    return path


@pytest.fixture(autouse=True)
def one_authority(authority_file, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(authority_file))
