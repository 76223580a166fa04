"""The keys of a manifest. They are read as settings are, so their faults are worded alike."""

from typing import Annotated, Literal

from msgspec import Meta, field

from levada.node import NonNegativeInt, Settings
from levada.packages.specs import Format

FORMATS: dict[str, Format] = {
    "application/vnd.apache.arrow.stream": "arrow",
    "application/json": "json",
    "text/plain": "text",
    "application/octet-stream": "bytes",
}

Int64 = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]


class IntegerInput(Settings, tag_field="type", tag="IntegerInput"):
    default: Int64 | None = None
    range: list[Int64] | None = None
    required: bool = False


class TextInput(Settings, tag_field="type", tag="TextInput"):
    default: str = ""
    required: bool = False


class RadioButton(Settings, tag_field="type", tag="RadioButton"):
    options: Annotated[list[list[str]], Meta(min_length=1)]
    default: str | None = None
    required: bool = False


class CodeEditor(Settings, tag_field="type", tag="CodeEditor"):
    default: str = ""
    language: str = ""
    required: bool = False
    disable_popout: bool = False


class Growth(Settings):
    managed: str = field(name="Managed")


class Named(Settings):
    name: str
    description: str = ""
    growth_policy: Growth | None = None


class SettingKeys(Named):
    setting_type: IntegerInput | TextInput | RadioButton | CodeEditor | None = None
    settings: "list[SettingKeys] | None" = None
    style: Literal["Table"] | None = None

    one_of = ("setting_type", "settings")


class Specification(Settings):
    data_format: str
    transport: Literal["Buffer"] = "Buffer"


class PortKeys(Named):
    specification: Specification
    tags: list[str] = []


class InputKeys(PortKeys):
    is_required: bool = False


class Link(Settings):
    input_index: NonNegativeInt


class OutputKeys(PortKeys):
    linked_to_input: Link | None = None


class NodeKeys(Settings):
    name: str
    module: str
    description: str = ""
    author: str = ""
    version: str = ""
    tags: list[str] = []
    settings: list[SettingKeys] = []
    inputs: list[InputKeys] = []
    outputs: list[OutputKeys] = []


class Versioned(Settings):
    v1: NodeKeys = field(name="V1")


class OneNode(Settings):
    node: Versioned = field(name="NodeType")


class SeveralNodes(Settings):
    nodes: dict[str, Versioned] = field(name="NodeType")
