"""Downloads, from a stand-in for the Hub, in a process of their own: its client reads the environment only once."""

import json
import os
from hashlib import sha1

import pytest
from http_server import Reply, Server

COMMIT = "c" * 40
FLOW = """
steps:
  vector: {type: local_embeddings, from: "{{ 'tides' }}", config: {model: acme/mini}}
"""


@pytest.fixture
def hub():
    with Server() as server:
        yield server


@pytest.fixture
def error_of_a_run(hub, cli, write_flow, tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    env |= {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "hub"), "HF_HUB_DISABLE_XET": "1"}
    return lambda: json.loads(cli("run", write_flow(FLOW), "--json", env=env).stdout)["error"]


def publish(hub, files):
    hub.on("/api/models/acme/mini/revision/main", Reply({"id": "acme/mini", "sha": COMMIT}))
    digests = {name: sha1(content).hexdigest() for name, content in files.items()}
    tree = [{"type": "file", "path": name, "size": len(files[name]), "oid": digests[name]} for name in files]
    hub.on(f"/api/models/acme/mini/tree/{COMMIT}", Reply(tree))
    for name, content in files.items():
        headers = {"ETag": f'"{digests[name]}"', "X-Repo-Commit": COMMIT}
        hub.on(f"/acme/mini/resolve/{COMMIT}/{name}", Reply(body=content, headers=headers))


def test_only_what_is_needed_is_downloaded_and_only_once(hub, error_of_a_run):
    publish(hub, {"onnx/model.onnx": b"no model", "tokenizer.json": b"{}", "model.safetensors": b"large"})

    assert "cannot be loaded" in error_of_a_run()["message"]
    asked = hub.paths
    assert {path.rpartition("/")[2] for path in asked} == {"main", COMMIT, "model.onnx", "tokenizer.json"}
    assert "cannot be loaded" in error_of_a_run()["message"]
    assert hub.paths == asked


def test_an_unknown_model_is_not_found(hub, error_of_a_run):
    hub.on("/api/models/acme/mini/revision/main", Reply({}, 404, {"X-Error-Code": "RepoNotFound"}))

    error = error_of_a_run()

    assert error["code"] == "not_found"
    assert 'no model "acme/mini"' in error["message"]
