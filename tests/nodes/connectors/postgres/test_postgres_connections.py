import shutil
from pathlib import Path

import pytest
import trustme
from processes import eventually
from psycopg.conninfo import conninfo_to_dict
from services.running import free_port

from levada.nodes.connectors._sql.postgres import conninfo

PASSWORD = "hunter-two-2"


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("postgresql://levada:{wrong}@127.0.0.1:{port}/postgres", "auth"),
        ("host=127.0.0.1 port={port} user=levada", "auth"),
        ("postgresql://levada:{right}@127.0.0.1:{port}/absent", "not_found"),
        ("postgresql://levada:{wrong}@127.0.0.1:{closed}/postgres", "upstream_error"),
        ("postgresql://levada:%zz{wrong}@127.0.0.1:{port}/postgres", "invalid_config"),
        ("postgresql://levada:a@{wrong}@127.0.0.1:{port}/postgres", "invalid_config"),
        ("host=127.0.0.1 password=a {wrong}", "invalid_config"),
    ],
)
def test_a_failure_to_connect_has_its_code_and_no_password(shop, monkeypatch, text, code):
    address = shop.address
    filled = text.format(wrong=PASSWORD, right=address.password, port=address.port, closed=free_port())
    monkeypatch.setenv("LEVADA_SECRET_SHOP", filled)

    error = shop.read("SELECT 1").error

    assert error.code == code
    assert PASSWORD not in error.message
    assert address.password not in error.message


def test_data_cannot_choose_the_server(shop):
    error = shop.read("SELECT 1", shop.url, connection_ref="{{ trigger }}").error

    assert (error.code, "run's data" in error.message) == ("invalid_config", True)


def pid(shop, **keys):
    return shop.step("postgres_reader", {"query": "SELECT pg_backend_pid() AS pid"}, **keys)


def test_steps_share_a_connection(shop):
    flow = shop.flow({"a": pid(shop), "b": pid(shop, after="a")}, output="{{ a[0].pid == b[0].pid }}")

    assert flow.run().output is True


def test_a_connection_that_died_while_idle_is_replaced(shop):
    query = "SELECT pg_terminate_backend({{ a[0].pid }}, 5000) AS ended"
    end = shop.step("postgres_reader", {"query": query, "connection_ref": f"{shop.url}?application_name=other"})
    flow = shop.flow({"a": pid(shop), "end": end, "b": pid(shop, after="end")}, output="{{ a[0].pid != b[0].pid }}")

    assert flow.run().output is True


@pytest.mark.parametrize(
    ("given", "mode"),
    [
        ({"host": "db.example.com"}, "verify-full"),
        ({"host": "localhost,192.0.2.1"}, "verify-full"),
        ({"host": "localhost", "hostaddr": "192.0.2.1"}, "verify-full"),
        ({"service": "shop"}, "verify-full"),
        ({"host": "db.example.com", "sslmode": "disable"}, "disable"),
        ({"host": "::1"}, None),
        ({"host": "/run/postgresql"}, None),
    ],
)
def test_only_a_server_on_this_machine_need_not_prove_its_name(given, mode):
    assert conninfo_to_dict(conninfo(given)).get("sslmode") == mode


@pytest.fixture
def authority(shop, tmp_path):
    """The certificate of the authority behind the one that the server shows, which is for 127.0.0.1."""
    issuer, data = trustme.CA(), Path(shop("SHOW data_directory")[0][0])
    issued = issuer.issue_cert("127.0.0.1")
    for name in ("server.crt", "server.key"):
        issued.private_key_and_cert_chain_pem.write_to_path(data / name)
        (data / name).chmod(0o600)
        shutil.chown(data / name, data.owner())
    issuer.cert_pem.write_to_path(tmp_path / "ca.pem")

    def switch(state):
        shop(f"ALTER SYSTEM SET ssl = {state}")
        shop("SELECT pg_reload_conf()")
        assert eventually(lambda: shop("SHOW ssl") == [(state,)])

    switch("on")
    yield tmp_path / "ca.pem"
    switch("off")


def test_over_tls_only_a_known_authority_is_trusted(shop, authority):
    verified, query = f"{shop.url}?sslmode=verify-full", "SELECT generate_series(1, 200000) AS n"

    unknown = shop.read(query, connection_ref=verified)
    known = shop.read(query, connection_ref=f"{verified}&sslrootcert={authority}")

    assert (unknown.error.code, len(known.output)) == ("auth", 200_000)
