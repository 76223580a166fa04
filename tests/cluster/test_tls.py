"""A real Dask cluster that requires TLS, with a certificate from each side."""

import json
import os

import pytest
import trustme
from services.dask_cluster import HOST, running_cluster

FLOW = """
    steps:
      where:
        type: python_function
        config:
          code: |
            import os
            def run(_):
                open(%r, "w").close()
                return os.getppid()
    output: "{{ where }}"
"""


def settings(folder, trusted, issuer, roles):
    """Dask's variables for a process that trusts one authority, and has its certificate from another or the same."""
    trusted.cert_pem.write_to_path(folder / "authority.pem")
    env = {"DASK_DISTRIBUTED__COMM__TLS__CA_FILE": str(folder / "authority.pem")}
    for role in roles:
        issuer.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(folder / f"{role}.pem")
        env[f"DASK_DISTRIBUTED__COMM__TLS__{role.upper()}__CERT"] = str(folder / f"{role}.pem")
    return env | {"DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION": "True"}


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture(scope="module")
def secured(authority, tmp_path_factory):
    env = settings(tmp_path_factory.mktemp("tls"), authority, authority, ["scheduler", "worker"])
    with running_cluster(workers=1, env=env, protocol="tls") as cluster:
        yield cluster


@pytest.fixture
def run(cli, write_flow, tmp_path):
    flow = write_flow(FLOW % str(tmp_path / "ran"))
    patience = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1s"}
    return lambda address, env: cli("run", flow, "--cluster", address, env=os.environ | patience | env)


def assert_refused(result, tmp_path):
    assert result.returncode != 0
    assert "TLS" in result.stderr
    assert "Traceback" not in result.stderr
    assert not (tmp_path / "ran").exists()


def test_a_step_runs_on_a_worker_over_tls(secured, authority, run, tmp_path):
    env = settings(tmp_path, authority, authority, ["client"]) | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "30s"}

    result = run(secured.address, env)

    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == secured.workers[0].pid
    assert (tmp_path / "ran").exists()


def test_a_scheduler_of_another_authority_gets_no_work(secured, authority, run, tmp_path):
    result = run(secured.address, settings(tmp_path, trustme.CA(), authority, ["client"]))

    assert_refused(result, tmp_path)
    assert "certificate" in result.stderr.lower()


def test_a_coordinator_of_another_authority_is_refused(secured, authority, run, tmp_path):
    assert_refused(run(secured.address, settings(tmp_path, authority, trustme.CA(), ["client"])), tmp_path)


def test_a_tls_address_without_certificates_is_explained(secured, run, tmp_path):
    assert_refused(run(secured.address, {}), tmp_path)


def test_a_plain_address_is_refused_where_encryption_is_required(secured, authority, run, tmp_path):
    result = run(secured.address.replace("tls:", "tcp:"), settings(tmp_path, authority, authority, ["client"]))

    assert_refused(result, tmp_path)
    assert "encryption required" in result.stderr
