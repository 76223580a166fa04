import json
import socket
import subprocess

import pytest
from services.running import free_port
from services.sftp import PASSWORD, make_key

import levada
from levada.problems import Invalid


@pytest.fixture
def read(ingest, remote):
    (remote / "note.txt").write_text("hello")
    return lambda **config: ingest(remote / "note.txt", **config)


def fingerprint_line(public_key):
    return subprocess.run(["ssh-keygen", "-lf", "-"], input=public_key, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    "options", [("-t", "ed25519"), ("-t", "ecdsa"), ("-t", "rsa", "-b", "2048", "-m", "PEM")], ids=str
)
def test_a_private_key_in_a_secret_logs_in(read, sshd, tmp_path, monkeypatch, options):
    sshd.authorize(make_key(tmp_path / "id", *options))
    monkeypatch.setenv("LEVADA_SECRET_KEY_TEXT", (tmp_path / "id").read_text())

    assert read(password_ref=None, private_key_ref="secret:key_text").output["out"] == "hello"


def test_an_encrypted_key_file_needs_its_passphrase(read, sshd, tmp_path):
    sshd.authorize(make_key(tmp_path / "id", "-t", "ed25519", "-N", "open sesame", "-a", "1"))
    login = {"password_ref": None, "private_key_file": "id"}

    assert read(**login, passphrase_ref="open sesame").output["out"] == "hello"
    for passphrase in (None, "open barley"):
        error = read(**login, passphrase_ref=passphrase).error
        assert (error.code, "passphrase_ref" in error.message) == ("invalid_config", True)


def test_a_wrong_password_fails_once_and_is_not_shown(read, sshd):
    before = sshd.log.count("Failed password")

    error = read(password_ref="guess-1234", keys={"retry": {"attempts": 3, "delay": 0}}).error

    assert error.code == "auth"
    assert "guess-1234" not in error.message
    assert sshd.log.count("Failed password") == before + 1


def test_the_machines_own_keys_are_not_tried(read, sshd, tmp_path, monkeypatch):
    (tmp_path / ".ssh").mkdir()
    sshd.authorize(make_key(tmp_path / ".ssh/id_ed25519", "-t", "ed25519"))
    monkeypatch.setenv("HOME", str(tmp_path))

    assert read(password_ref="wrong").error.code == "auth"


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa"])
@pytest.mark.parametrize("form", [str, fingerprint_line], ids=["key", "fingerprint"])
def test_any_of_the_servers_keys_identifies_it(read, sshd, kind, form):
    assert read(host_key=form(sshd.host_keys[kind])).output["out"] == "hello"


def test_a_list_of_host_keys_allows_for_a_change(read, sshd, tmp_path):
    keys = [make_key(tmp_path / "next", "-t", "ed25519"), sshd.host_keys["ed25519"]]

    assert read(host_key=keys).output["out"] == "hello"


@pytest.mark.parametrize("form", [str, fingerprint_line], ids=["key", "fingerprint"])
def test_a_server_with_another_key_is_sent_no_login(read, sshd, tmp_path, form):
    error = read(user="wary", host_key=form(make_key(tmp_path / "other", "-t", "ed25519"))).error

    assert error.code == "auth"
    assert fingerprint_line(sshd.host_keys["ed25519"]).split()[1] in error.message
    assert "wary" not in sshd.log


def test_a_hashed_known_hosts_file_identifies_the_server(read, sshd, tmp_path):
    scan = ["ssh-keyscan", "-H", "-t", "ecdsa", "-p", str(sshd.port), "127.0.0.1"]
    (tmp_path / "hosts").write_bytes(subprocess.run(scan, capture_output=True, check=True).stdout)

    assert read(host_key=None, known_hosts="hosts").output["out"] == "hello"


def test_by_default_the_server_must_be_in_the_users_known_hosts(read, sshd, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert "not in ~/.ssh/known_hosts" in read(host_key=None).error.message

    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh/known_hosts").write_text(f"[127.0.0.1]:{sshd.port} {sshd.host_keys['ed25519']}")
    assert read(host_key=None).output["out"] == "hello"


@pytest.mark.parametrize("lines", ["", "* {key}@revoked * {key}"], ids=["empty", "revoked"])
def test_known_hosts_that_does_not_vouch_for_the_server_refuses_it(read, sshd, tmp_path, lines):
    (tmp_path / "hosts").write_text(lines.format(key=sshd.host_keys["ed25519"]))

    assert read(host_key=None, known_hosts="hosts").error.code == "auth"


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"password_ref": None}, "to log in with"),
        ({"host_key": ""}, "to be a public key"),
        ({"host_key": []}, "to be a public key"),
        ({"host_key": "MD5:00:11"}, "to be a public key"),
        ({"known_hosts": "hosts"}, "only one of"),
        ({"host": "sftp://127.0.0.1"}, "no scheme"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_the_run(read, config, words):
    with pytest.raises(Invalid, match=words):
        read(**config)


def test_data_cannot_choose_the_host(read):
    error = read(host="{{ trigger.host }}", given={"host": "127.0.0.1"}).error

    assert "must not come from the run's data" in error.message


def test_a_closed_port_is_named(read):
    port = free_port()

    assert read(port=port).error.message == f"cannot connect to the SFTP server 127.0.0.1:{port}: Connection refused"


def test_a_server_that_never_greets_times_out(read):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        assert read(port=mute.getsockname()[1], timeout=0.2).error.code == "timeout"


def test_steps_share_a_connection(run_flow, sshd, remote):
    write = {"type": "sftp_write", "from": "{{ item }}", "config": sshd.settings | {"prefix": f"{remote}/"}}
    before = sshd.log.count("Accepted")

    run_flow(json.dumps({"steps": {"each": {"type": "loop", "from": "trigger", "steps": {"write": write}}}}), [1, 2, 3])

    assert len(list(remote.iterdir())) == 3
    assert sshd.log.count("Accepted") == before + 1


def test_a_connection_is_not_lent_to_another_login(sshd, remote):
    config = sshd.settings | {"key": f"{remote}/a.json"}

    assert levada.run_node("sftp_write", config, 1).success
    assert not levada.run_node("sftp_write", config | {"password_ref": PASSWORD[:-1]}, 1).success
