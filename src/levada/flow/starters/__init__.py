"""Flows to start from. Each runs as it is, with no other file, secret or service."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from levada.data.yaml import Document

BLANK = "steps: {}\n"


class Starter(NamedTuple):
    description: str
    text: str


@cache
def starters() -> dict[str, Starter]:
    texts = {file.stem: file.read_text(encoding="utf-8") for file in sorted(Path(__file__).parent.glob("*.yaml"))}
    return {name: Starter(Document(text).value["description"], text) for name, text in texts.items()}
