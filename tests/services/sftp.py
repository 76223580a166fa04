"""OpenSSH's own server on loopback. Its one account is in a file of ours, by nss_wrapper, and not in the system's."""

import glob
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from services.running import free_port, needs, running

USER, PASSWORD = "partner", "s3cret pass/wörd"
NOBODY = 65534


def make_key(path, *options):
    """Gives the public key."""
    subprocess.run(["ssh-keygen", "-q", "-N", "", "-f", path, *options], check=True)
    return Path(f"{path}.pub").read_text()


class SftpServer:
    """Its files are on this machine's disk. `settings` are those of a step that logs in by password."""

    def __init__(self, folder, port):
        self.folder, self.port, self.home = folder, port, folder / "home"
        self.host_keys = {kind: make_key(folder / kind, "-t", kind) for kind in ("ed25519", "ecdsa")}
        self.settings = {
            "host": "127.0.0.1",
            "port": port,
            "user": USER,
            "password_ref": PASSWORD,
            "host_key": self.host_keys["ed25519"],
        }

    def authorize(self, public_key):
        with (self.folder / "authorized_keys").open("a") as file:
            file.write(public_key)

    def new_folder(self):
        """An empty one in the account's home, which it may write to."""
        folder = Path(tempfile.mkdtemp(dir=self.home))
        folder.chmod(0o777)
        return folder

    @property
    def log(self):
        return (self.folder / "log").read_text()


def _accounts(folder):
    """The environment in which sshd knows our account. As root, that is one without privileges."""
    wrapper = needs(glob.glob("/usr/lib/*/libnss_wrapper.so"), "nss_wrapper")[0]
    hashed = subprocess.run(["openssl", "passwd", "-6", PASSWORD], capture_output=True, text=True, check=True).stdout
    uid, gid = (NOBODY, NOBODY) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    accounts = [
        f"{USER}:{hashed.strip()}:{uid}:{gid}::{folder}/home:/bin/sh",
        f"sshd:*:{NOBODY - 1}:{gid}::/:/bin/false",
    ]
    (folder / "passwd").write_text("\n".join([*accounts, ""]))
    (folder / "group").write_text(f"{USER}:x:{gid}:\n")
    return {"LD_PRELOAD": wrapper, "NSS_WRAPPER_PASSWD": f"{folder}/passwd", "NSS_WRAPPER_GROUP": f"{folder}/group"}


@contextmanager
def running_sftp(denied=(), most_bytes=None):
    """`denied` are the requests that it will not serve, and `most_bytes` is how large a file may grow."""
    program = needs(shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin"), "OpenSSH's server")
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        server = SftpServer(Path(scratch), free_port())
        server.folder.chmod(0o755)
        server.home.mkdir()
        options = {
            "ListenAddress": f"127.0.0.1:{server.port}",
            "AuthorizedKeysFile": server.folder / "authorized_keys",
            "PidFile": "none",
            "StrictModes": "no",
            "UsePAM": "no",
            "DisableForwarding": "yes",
            "Subsystem": "sftp internal-sftp" + f" -P {','.join(denied)}" * bool(denied),
        }
        command = [program, "-D", "-f", os.devnull, "-E", server.folder / "log"]
        command += [f"-h{server.folder / kind}" for kind in server.host_keys]
        command += [f"-o{name}={value}" for name, value in options.items()]
        if most_bytes:
            command = ["env", "--ignore-signal=XFSZ", "prlimit", f"--fsize={most_bytes}", *command]
        with running(command, server.port, env=os.environ | _accounts(server.folder)):
            yield server


@pytest.fixture(scope="session")
def sftp_server():
    with running_sftp() as server:
        yield server
