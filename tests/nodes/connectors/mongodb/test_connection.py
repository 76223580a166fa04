import pytest
from services.running import free_port

from levada.nodes.connectors._mongodb import connection

SOON = "&serverSelectionTimeoutMS=700"


def test_a_wrong_password_is_not_tried_again_or_shown(mongodb, read):
    patient = {"retry": {"attempts": 2, "delay": "1h"}, "timeout": 30}
    run = read(keys=patient, connection_ref=mongodb.uri(login="root:not-the-password"))
    assert run.error.code == "auth"
    assert "not-the-password" not in run.error.message


def test_a_reader_s_account_reads_but_does_not_write(mongodb, client, things, read, write):
    client.shop.command("createUser", things.name, pwd="only-reads", roles=["read"])
    client.shop.create_collection(things.name)
    uri = mongodb.uri("&authSource=shop", login=f"{things.name}:only-reads")
    assert read(connection_ref=uri).output == []
    assert write([{"a": 1}, {"a": 2}], connection_ref=uri).error.code == "auth"


def test_a_certificate_is_verified(mongodb, things, read):
    things.insert_one({"_id": 1})
    assert read(connection_ref=mongodb.uri(f"&tls=true&tlsCAFile={mongodb.authority}")).output == [{"_id": 1}]
    assert "not trusted" in read(connection_ref=mongodb.uri(f"&tls=true{SOON}")).error.message


def test_another_machine_gets_tls_unless_it_is_turned_off(mongodb, things, read, monkeypatch):
    things.insert_one({"_id": 1})
    monkeypatch.setattr(connection, "_is_local", lambda host: False)
    assert "not trusted" in read(connection_ref=mongodb.uri(SOON)).error.message
    assert read(connection_ref=mongodb.uri("&tls=false")).output == [{"_id": 1}]


def test_a_server_that_is_down_is_named(mongodb, read):
    port = free_port()
    error = read(connection_ref=mongodb.uri(SOON, port)).error
    assert error.code == "upstream_error"
    assert f"cannot reach MongoDB: 127.0.0.1:{port}" in error.message


@pytest.mark.parametrize(
    "uri",
    [
        "mongodb://127.0.0.1:{port}/?tsl=true",
        "mongodb://root:hidden@word@127.0.0.1:{port}",
        "mongodb://root:hidden/word@127.0.0.1:{port}",
        "mongodb://root:hidden?word@127.0.0.1:{port}",
        "mongodb://127.0.0.1:{port}/?tlsCAFile=absent.pem",
        "mongodb://",
        "root:hidden@127.0.0.1:{port}",
    ],
)
def test_a_malformed_connection_string_is_refused(mongodb, read, uri):
    error = read(connection_ref=uri.format(port=mongodb.port)).error
    assert error.code == "invalid_config"
    assert "hidden" not in error.message


def test_data_cannot_choose_the_server(mongodb, read):
    error = read({"port": mongodb.port}, connection_ref="mongodb://127.0.0.1:{{ trigger.port }}").error
    assert (error.code, "the run's data" in error.message) == ("invalid_config", True)


def test_the_database_may_be_in_the_connection_string(mongodb, things, read):
    things.insert_one({"_id": 1})
    uri = mongodb.uri("&authSource=admin").replace("/?", "/shop?")
    assert read(connection_ref=uri, database=None).output == [{"_id": 1}]
    assert 'needs a "database"' in read(database=None).error.message
