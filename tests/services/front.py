"""A scripted server in front of an emulator, for what the emulator cannot be made to do."""

from contextlib import closing
from http.client import HTTPConnection

from http_server import Reply, Server


class Front(Server):
    """Set `script` to a function of the request. What it gives no reply to is passed on."""

    def __init__(self, port):
        super().__init__()
        self.script = lambda request: None
        self._port = port

    def answer(self, request):
        self.requests.append(request)
        return self.script(request) or self.pass_on(request)

    def pass_on(self, request):
        with closing(HTTPConnection("127.0.0.1", self._port, timeout=30)) as emulator:
            emulator.request(request.method, request.target, request.body, dict(request.headers))
            answer = emulator.getresponse()
            return Reply(status=answer.status, body=answer.read(), headers={"Content-Type": "application/json"})
