"""A real small model, SmolLM2-135M-Instruct, behind llama.cpp's server, which speaks OpenAI's API and Anthropic's."""

from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from processes import eventually
from services.running import INSTALLED, free_port, needs, running

KEY = "key-of-the-small-model"
CONTEXT_TOKENS = 512
FOLDER = INSTALLED / "llama"

EMBEDDED = """
import signal, sys, xllamacpp
model, port, key, tokens = sys.argv[1:]
params = xllamacpp.CommonParams()
params.model.path, params.hostnames, params.port, params.api_keys = model, ["127.0.0.1"], int(port), [key]
params.n_ctx, params.n_parallel, params.offline = int(tokens), 1, True
params.cpuparams.n_threads = params.cpuparams_batch.n_threads = 1
server = xllamacpp.Server(params)
signal.pause()
"""


class Llama:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"

    def config(self, provider="openai"):
        """The settings with which a step reaches it. At temperature 0 it always says the same."""
        base_url = self.url if provider == "anthropic" else f"{self.url}/v1"
        return {"provider": provider, "base_url": base_url, "model": "smollm2", "api_key_ref": KEY, "temperature": 0}

    def is_loaded(self):
        try:
            with urlopen(f"{self.url}/health"):
                return True
        except HTTPError as loading:
            loading.close()
            return False


def command(port):
    """With one thread: several would spin, waiting for each other, while other tests have the cores."""
    model, program = FOLDER / "model.gguf", FOLDER / "env/bin/llama-server"
    needs(model.exists(), "llama.cpp")
    if not program.exists():
        return [FOLDER / "bin/python", "-c", EMBEDDED, model, port, KEY, CONTEXT_TOKENS]
    return [
        *(program, "--model", model, "--host", "127.0.0.1", "--port", port, "--api-key", KEY),
        *("--ctx-size", CONTEXT_TOKENS, "--parallel", 1, "--threads", 1, "--offline"),
    ]


@pytest.fixture(scope="session")
def llama():
    port = free_port()
    with running(command(port), port):
        server = Llama(port)
        assert eventually(server.is_loaded, 60)
        yield server
