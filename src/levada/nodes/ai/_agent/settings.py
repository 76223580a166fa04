"""The settings that give an agent its tools."""

from typing import Annotated

from msgspec import Meta

from levada.node import FilePath, Settings
from levada.nodes.ai._mcp.server import McpServer
from levada.nodes.control._asking import Asking

ToolName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


class FlowEntry(Settings):
    path: FilePath
    """The flow's file; `.yaml` may be left out. The model is shown its `description` and its `input`."""
    name: ToolName | None = None
    """The tool's name; by default the flow's."""
    approval: bool = False
    """A person must approve each call."""


class ServerEntry(McpServer):
    tools: Annotated[list[str], Meta(min_length=1)] | None = None
    """Those of its tools that the model may call; by default all."""
    approval: bool | list[str] = False
    """A person must approve each call: of any of its tools, or of these."""
    prefix: ToolName | None = None
    """Put before the names of its tools, to tell them from others."""


class Approvals(Asking):
    pass
