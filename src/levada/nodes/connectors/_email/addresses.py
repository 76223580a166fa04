"""Addresses in settings. Only a comma that the flow's author wrote separates two, so data cannot add a recipient."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from levada.data.values import as_text, describe
from levada.node import Assembled, Filled

LONGEST_ADDRESS = 254
LONGEST_NAME = 256

_HOLE = "\0"
_ENTRY = re.compile(r'(?:"[^"]*"|[^,])+')
_NAMED = re.compile(r'(?:"(?P<quoted>[^"]*)"\s*|(?P<bare>[^"<>,;@]*))<(?P<address>[^<>]*)>')
_ATOM = r'[^\s"(),.:;<>@\[\\\]]+'
_ADDRESS = re.compile(rf"{_ATOM}(\.{_ATOM})*@[\w-]+(\.[\w-]+)*")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


class Mailbox(NamedTuple):
    name: str
    address: str

    def __str__(self) -> str:
        return f"{self.name} <{self.address}>" if self.name else self.address


class Mailboxes(Assembled):
    """`ana@example.com, Rui Lima <rui@example.com>`. A template fills in one mailbox, or a part of one."""

    __slots__ = ("all",)

    def __init__(self, mailboxes: list[Mailbox]) -> None:
        self.all = mailboxes

    @classmethod
    def assemble(cls, pieces: Sequence[str | Filled], folder: Path) -> Self:
        texts = [piece if isinstance(piece, str) else as_text(piece.value) for piece in pieces]
        if any(map(_CONTROL.search, texts)):
            raise ValueError("must not hold a line break or another control character")
        written = "".join(piece if isinstance(piece, str) else _HOLE for piece in pieces)
        filled = (text for piece, text in zip(pieces, texts, strict=True) if isinstance(piece, Filled))
        return cls([_mailbox(entry.strip(), filled) for entry in _ENTRY.findall(written) if entry.strip()])

    def __str__(self) -> str:
        return ", ".join(map(str, self.all))


Recipients = Mailboxes | list[Mailboxes] | None
"""The type of a setting such as `to`."""


def mailboxes_of(recipients: Recipients) -> list[Mailbox]:
    groups = [recipients] if isinstance(recipients, Mailboxes) else recipients or []
    return [mailbox for group in groups for mailbox in group.all]


def is_address(text: str) -> bool:
    return len(text) <= LONGEST_ADDRESS and text.isprintable() and bool(_ADDRESS.fullmatch(text))


def _mailbox(entry: str, filled: Iterator[str]) -> Mailbox:
    """The entry is taken apart before its holes are filled, unless it is nothing but one."""
    if entry == _HOLE:
        entry = next(filled).strip()
    named = _NAMED.fullmatch(entry)
    parts = (named["quoted"] or named["bare"] or "", named["address"]) if named else ("", entry)
    name, address = (re.sub(_HOLE, lambda _: next(filled), part).strip() for part in parts)
    if not is_address(address):
        advice = "; a template gives several as a list" if re.search("[,;]", address) else ""
        raise ValueError(f"must be one address, such as ana@example.com, not {describe(address)}{advice}")
    if len(name) > LONGEST_NAME:
        raise ValueError(f"must not have a name of more than {LONGEST_NAME} characters")
    return Mailbox(name, address)
