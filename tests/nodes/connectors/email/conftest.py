import json

import pytest
from services.smtp import start_smtp  # noqa: F401


@pytest.fixture
def smtp(request):
    """A server without TLS."""
    return request.getfixturevalue("start_smtp")()


@pytest.fixture
def mail_flow():
    """The text of a flow of one step. A setting that is None is left out."""

    def mail_flow(server, keys=None, **config):
        config = server.settings | {"to": "ana@example.com", "subject": "Hello"} | config
        config = {name: value for name, value in config.items() if value is not None}
        step = {"type": "email_send", "from": "trigger", "config": config} | (keys or {})
        return json.dumps({"steps": {"mail": step}, "output": "{{ mail }}"})

    return mail_flow


@pytest.fixture
def send(run_flow, mail_flow):
    return lambda server, given="Hi", **config: run_flow(mail_flow(server, **config), given)


@pytest.fixture
def sent(send, smtp):
    """Sends a mail, and gives it as it was received."""

    def sent(given="Hi", **config):
        send(smtp, given, **config).raise_for_status()
        return smtp.received[-1]

    return sent
