"""A TCP relay on loopback that drops connections on cue, between a client and a real server."""

import socket
import threading
from contextlib import contextmanager, suppress


class Relay:
    """Set `cut` to a function of the direction ("up" is to the server) and the bytes about to pass.

    When it gives true, those bytes are lost and the connection is dropped.
    """

    def __init__(self, listener, target):
        self.port = listener.getsockname()[1]
        self.cut = lambda direction, data: False
        self._listener, self._target, self._ends = listener, target, []
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()

    def cut_after(self, size, direction="down"):
        """Drop one connection, once so many more bytes have passed."""

        def cut(way, data):
            nonlocal size
            before, size = size, size - len(data) * (way == direction)
            return before >= 0 > size

        self.cut = cut

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                self._ends.append(client)
                with suppress(OSError):
                    server = socket.create_connection(("127.0.0.1", self._target))
                    self._ends.append(server)
                    for way in (("up", client, server), ("down", server, client)):
                        threading.Thread(target=self._pass_on, args=way, daemon=True).start()
                    continue
                _drop(client)

    def _pass_on(self, direction, source, sink):
        with suppress(OSError):
            while (data := source.recv(1 << 16)) and not self.cut(direction, data):
                sink.sendall(data)
        _drop(source, sink)

    def close(self):
        _drop(self._listener)
        self._accepting.join()
        _drop(*self._ends)
        for end in self._ends:
            end.close()


@contextmanager
def relay_to(port):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        relay = Relay(listener, port)
        try:
            yield relay
        finally:
            relay.close()


def _drop(*ends):
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
