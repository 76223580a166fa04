"""`McpServer`: where a server is, or how it is started."""

from importlib import import_module
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from levada.node import Context, Duration, FilePath, Settings, Trusted, require
from levada.nodes.connectors._http import HeaderValue, Url

if TYPE_CHECKING:
    from levada.nodes.ai._mcp.connection import Connection


def require_client() -> None:
    require("mcp", "mcp")


class McpServer(Settings, mixin=True):
    url: Trusted | None = None
    """A server that speaks streamable HTTP, such as `https://tools.example.com/mcp`."""
    token: HeaderValue | None = None
    """With `url`: a bearer token."""
    headers: dict[str, HeaderValue] = {}
    """With `url`: more headers."""
    ca_file: FilePath | None = None
    """With `url`: the authorities to trust, in place of the system's."""
    command: Annotated[list[Trusted], Meta(min_length=1)] | None = None
    """Or a program and its arguments: a server on standard input and output. It starts in the flow's folder."""
    env: dict[str, str] = {}
    """With `command`: its variables. It inherits only HOME, LOGNAME, PATH, SHELL, TERM and USER."""
    timeout: Annotated[Duration, Meta(gt=0)] = 60
    """For connecting, and for each call."""

    one_of = ("url", "command")

    def __post_init__(self) -> None:
        needs = {"token": "url", "headers": "url", "ca_file": "url", "env": "command"}
        for setting, needed in needs.items():
            if getattr(self, setting) and not getattr(self, needed):
                raise ValueError(f'has "{setting}", which is used only with "{needed}"')
        if self.token is not None and not self.token.strip():
            raise ValueError('has an empty "token"')
        if self.token and "authorization" in map(str.lower, self.headers):
            raise ValueError('has both a "token" and an Authorization header')
        if self.url:
            try:
                Url.assemble([self.url], FilePath(".").path)
            except ValueError as error:
                raise ValueError(f'has a "url" that {error}') from None

    async def connect(self, context: Context) -> "Connection":
        # The import takes long enough to hold other runs up.
        await context.in_thread(lambda: import_module("levada.nodes.ai._mcp.connection"))
        from levada.nodes.ai._mcp.connection import Connection

        return await Connection(self, context.folder).open()
