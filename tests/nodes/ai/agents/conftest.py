import pytest
from services.mcp_shop import COMMAND, TOKEN
from services.running import free_port, running
from serving import serve  # noqa: F401


@pytest.fixture(scope="session")
def shop():
    """The settings that reach the shop over HTTP."""
    port = free_port()
    with running([*COMMAND, port], port):
        yield {"url": f"http://127.0.0.1:{port}/mcp", "token": TOKEN}
