"""TLS and SASL PLAIN, which the mock cluster lacks, in front of it."""

import socket
import socketserver
import struct
import threading
from contextlib import contextmanager, suppress

from services.kafka import BROKER

HANDSHAKE, VERSIONS, AUTHENTICATE = 17, 18, 36
AUTHENTICATION_FAILED = 58


def _receive(stream):
    return stream.read(struct.unpack("!i", stream.read(4))[0])


def _framed(data):
    return struct.pack("!i", len(data)) + data


def _with_sasl(reply):
    error, count = struct.unpack_from("!hi", reply, 4)
    added = struct.pack("!i6h", count + 2, HANDSHAKE, 0, 1, AUTHENTICATE, 0, 0)
    return reply if error else reply[:6] + added + reply[10:]


def _serve(client, broker, login):
    is_known = login is None
    with client.makefile("rb") as requests, broker.makefile("rb") as replies:
        while request := _receive(requests):
            (kind,), serial = struct.unpack_from("!h", request), request[4:8]
            if kind == HANDSHAKE:
                reply = serial + struct.pack("!hih", 0, 1, 5) + b"PLAIN"
            elif kind == AUTHENTICATE:
                is_known = request.endswith("\0{}\0{}".format(*login).encode())
                reply = serial + struct.pack("!hhi", 0 if is_known else AUTHENTICATION_FAILED, -1, 0)
            elif is_known or kind == VERSIONS:
                broker.sendall(_framed(request))
                reply = _with_sasl(_receive(replies)) if kind == VERSIONS else _receive(replies)
            else:
                return
            client.sendall(_framed(reply))


@contextmanager
def gate(cluster, tls, login=None):
    """Gives its address, which the broker advertises from then on."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with (
                suppress(OSError, struct.error),
                tls.wrap_socket(self.request, server_side=True) as client,
                socket.create_connection(("127.0.0.1", cluster.port)) as broker,
            ):
                _serve(client, broker, login)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        cluster.call("broker_set_host_port", BROKER, *server.server_address)
        try:
            yield "{}:{}".format(*server.server_address)
        finally:
            server.shutdown()
