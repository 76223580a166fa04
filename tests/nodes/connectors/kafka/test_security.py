import ssl

import pytest
import trustme
from services.kafka_gate import gate

from levada.kafka.settings import Brokers, Topic
from levada.problems import Invalid

LOGIN = {"username": "billing", "password": "secret:kafka"}


@pytest.fixture
def authority(tmp_path):
    made = trustme.CA()
    made.cert_pem.write_to_path(tmp_path / "ca.pem")
    return made


def serving(authority, name="127.0.0.1"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    return context


def test_messages_go_both_ways_over_tls_and_sasl(kafka, authority, produce, consume, monkeypatch):
    monkeypatch.setenv("LEVADA_SECRET_KAFKA", "right-word")
    with gate(kafka, serving(authority), ("billing", "right-word")) as address:
        monkeypatch.setenv("LEVADA_SECRET_BROKERS", address)
        settings = LOGIN | {"brokers": "secret:brokers", "ca_file": "ca.pem"}
        produce({"n": 1}, **settings).raise_for_status()

        assert [record["value"] for record in consume(**settings).output] == [{"n": 1}]


def test_a_wrong_password_is_refused_and_not_shown(kafka, authority, consume, monkeypatch):
    monkeypatch.setenv("LEVADA_SECRET_KAFKA", "wrong-word")
    with gate(kafka, serving(authority), ("billing", "right-word")) as address:
        error = consume(brokers=address, ca_file="ca.pem", **LOGIN).error

    assert error.code == "auth"
    assert "wrong-word" not in error.message


@pytest.mark.parametrize(
    ("name", "trust"), [("127.0.0.1", {"tls": True}), ("other.test", {"ca_file": "ca.pem"})], ids=["authority", "name"]
)
def test_a_certificate_that_does_not_fit_is_refused(kafka, authority, produce, name, trust):
    with gate(kafka, serving(authority, name)) as address:
        error = produce({"n": 1}, brokers=address, **trust).error

    assert error.code == "auth"
    assert "certificate verify failed" in error.message


def test_the_clients_certificate_is_presented(kafka, authority, produce, tmp_path):
    context, own = serving(authority), authority.issue_cert("billing.test")
    context.verify_mode = ssl.CERT_REQUIRED
    authority.configure_trust(context)
    own.cert_chain_pems[0].write_to_path(tmp_path / "own.pem")
    own.private_key_pem.write_to_path(tmp_path / "own.key")
    with gate(kafka, context) as address:
        run = produce({"n": 1}, brokers=address, ca_file="ca.pem", cert_file="own.pem", key_file="own.key")

    assert run.status == "succeeded", run.error


def test_a_missing_authority_file_is_a_fault_of_the_settings(produce):
    assert produce({"n": 1}, ca_file="absent.pem").error.code == "invalid_config"


@pytest.mark.parametrize(
    ("brokers", "uses_tls"), [("localhost:9092, [::1]:9092", False), ("127.0.0.1:9092,broker.example.com", True)]
)
def test_tls_is_on_unless_every_broker_is_local(brokers, uses_tls):
    assert Topic(brokers=Brokers(brokers), topic="orders").uses_tls == uses_tls


@pytest.mark.parametrize("half", [{"username": "a"}, {"username": "a", "password": ""}, {"sasl_mechanism": "PLAIN"}])
def test_half_a_login_is_refused_before_the_run(consume, half):
    with pytest.raises(Invalid, match="needs both"):
        consume(**half)
