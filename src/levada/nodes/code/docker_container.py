from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self

from msgspec import Meta

from levada.data.values import as_text
from levada.node import Assembled, Context, Data, Example, FilePath, Filled, Record
from levada.nodes.code._command import CommandNode, standard_input
from levada.nodes.code._script import Script


class Volume(Assembled):
    """`HOST:CONTAINER`, or `HOST:CONTAINER:ro`. Only a written colon parts them."""

    __slots__ = ("mount",)

    def __init__(self, host: Path, container: str, is_read_only: bool) -> None:
        self.mount = {"Type": "bind", "Source": str(host), "Target": container, "ReadOnly": is_read_only}

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        parts: list[list[str | Filled]] = [[]]
        for piece in pieces:
            first, *others = piece.split(":") if isinstance(piece, str) else [piece]
            parts[-1].append(first)
            parts += [[other] for other in others]
        texts = ["".join(each if isinstance(each, str) else as_text(each.value) for each in part) for part in parts]
        if len(parts) < 2 or not texts[1].startswith("/") or texts[2:] not in ([], ["ro"], ["rw"]):
            raise ValueError("must be a local path and one in the container, such as data:/data or data:/data:ro")
        host, container = (FilePath.assemble(part, folder).path for part in parts[:2])
        return cls(host, str(container), texts[2:] == ["ro"])


class DockerContainer(CommandNode, type="docker_container"):
    """Run a command in a container, with the input, templates, output and limits of `shell_command`.

    The container is always removed: after a timeout, a cancel or the engine's death too. It needs Docker or Podman on
    a local socket, `DOCKER_HOST` or Docker's usual one.
    """

    image: Annotated[str, Meta(pattern=r"^\w[\w.:@-]*(/\w[\w.:@-]*)*$")]
    """Such as `python:3.13-slim`."""
    command: Script | None = None
    """For the image's `/bin/sh`, in place of its entry point. By default the image runs its own command."""
    arguments: list[str] = []
    """For the image's entry point, in place of `command`. The image needs no shell."""
    volumes: list[Volume] = []
    """Local paths to mount, each as `data:/data` or `data:/data:ro`."""
    network: str | None = None
    """The network to join, or `none`."""
    pull: bool = True
    """Pull the image if it is missing, without credentials."""

    def __post_init__(self) -> None:
        if self.command and self.arguments:
            raise ValueError('takes "command" or "arguments", not both')

    async def run(self, context: Context, data: Data = None) -> Record:
        from levada.nodes.code._docker.daemon import run_container

        input = await standard_input(data, context)
        return self.outcome(await run_container(self._definition(), input, self.pull, context))

    def _definition(self) -> Record:
        env = self.env | (self.command.variables if self.command else {})
        host: Record = {"Mounts": [volume.mount for volume in self.volumes]}
        if self.network:
            host["NetworkMode"] = self.network
        definition = {"Image": self.image, "Env": [f"{name}={text}" for name, text in env.items()], "HostConfig": host}
        if self.command:
            return definition | {"Entrypoint": ["/bin/sh", "-c", "--"], "Cmd": [self.command.text]}
        return definition | {"Cmd": self.arguments or None}

    examples = [
        Example(
            {"image": "busybox", "command": "tr a-z A-Z", "network": "none"},
            given="quiet",
            out={"stdout": "QUIET", "stderr": "", "exit_code": 0},
        )
    ]
