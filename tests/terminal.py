"""Types the commands of a `console` block as a reader would, and compares what they print."""

import os
import re
import subprocess
import sys
from pathlib import Path

from processes import eventually

COMMAND = re.compile(r"^\$ (?P<command>(?:.*\\\n)*.*)\n(?P<shown>(?:(?!\$ ).*\n)*)", re.MULTILINE)
RUN_ID = re.compile(r"\b[0-9a-f]{23}\b")
ADDRESS = "127.0.0.1:8080"


def fits(printed, shown):
    """`…` is any text within a line; on a line of its own, any lines."""
    lines = [
        r"(?:.*\n)*" if line == "…" else ".*".join(map(re.escape, line.split("…"))) + r" *\n"
        for line in shown.splitlines()
    ]
    return re.fullmatch("".join(lines), printed.rstrip("\n") + "\n" if printed else "")


class Terminal:
    """Where the page has its own run ids and port, the real ones are typed in their place."""

    def __init__(self, folder):
        self.folder = folder
        self.env = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(folder),
            "LEVADA_HOME": str(folder / ".levada"),
            "no_proxy": "127.0.0.1",
        }
        self.real = {}
        self.server = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill_server()

    def follow(self, block):
        assert block.startswith("$ ")
        for command, shown in COMMAND.findall(block):
            if command.startswith("levada serve "):
                self.serve(command, shown)
            else:
                self.type(command, shown)

    def made_real(self, text):
        for written, real in self.real.items():
            text = text.replace(written, real)
        return text

    def type(self, command, shown):
        assert ADDRESS not in command or self.server, "the page has started no server"
        command, shown = self.made_real(command), self.made_real(shown)
        expected = RUN_ID.sub("…", shown)
        if command.startswith("levada runs show "):  # the server works on meanwhile
            eventually(lambda: fits(self.run(command).stdout, expected), 15)
        done = self.run(command)
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
        assert fits(done.stdout, expected), f"{command}\n{done.stdout}"
        self.real.update(zip(RUN_ID.findall(shown), RUN_ID.findall(done.stdout), strict=False))

    def run(self, command):
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 60}
        return subprocess.run(["sh", "-c", command], cwd=self.folder, env=self.env, **options)

    def serve(self, command, shown):
        """A server that is already running is killed first."""
        self.kill_server()
        log = self.folder / "server.log"
        with log.open("w") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            self.server = subprocess.Popen([*command.split(), "--port", "0"], cwd=self.folder, env=self.env, **streams)
        eventually(lambda: "Sign in" in log.read_text() or self.server.poll() is not None)
        printed = log.read_text()
        address = re.search(r"127\.0\.0\.1:\d+", printed)
        assert address, printed
        self.real[ADDRESS] = address[0]
        assert fits(printed, self.made_real(shown)), printed

    def kill_server(self):
        if self.server:
            self.server.kill()
            self.server.wait()
