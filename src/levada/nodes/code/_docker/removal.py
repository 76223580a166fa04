"""Remove a container: `removal.py SOCKET NAME`. It is a script of its own, as it must work after the engine's death."""

import socket
import sys
import time
from http.client import NOT_FOUND, HTTPConnection

_TRIES = 10
_PAUSE_SECONDS = 0.3


def _status(address: str, method: str, path: str) -> int:
    connection = HTTPConnection("docker")
    with socket.socket(socket.AF_UNIX) as connection.sock:
        connection.sock.settimeout(60)
        connection.sock.connect(address)
        connection.request(method, path)
        return connection.getresponse().status


def remove(address: str, name: str) -> bool:
    # The request that creates it, or starts it, may still be under way.
    for _ in range(_TRIES):
        # Podman's removal alone would first wait for the container to stop.
        _status(address, "POST", f"/containers/{name}/kill")
        if (status := _status(address, "DELETE", f"/containers/{name}?force=true&v=true")) < 300:
            return True
        time.sleep(_PAUSE_SECONDS)
    return status == NOT_FOUND


if __name__ == "__main__":
    sys.exit(not remove(*sys.argv[1:]))
