"""Ollama's own embeddings. Its copy of OpenAI's cuts a text that is too long, and says nothing."""

import msgspec
from msgspec import Struct

EMBED_PATH = "/api/embed"
EMBED_OPTIONS = {"truncate": False}


class _Embeddings(Struct):
    embeddings: list[list[float]]
    prompt_eval_count: int = 0


def vectors_in(reply: bytes) -> tuple[list[list[float]], int]:
    """In the order of the texts, with the tokens that they took."""
    found = msgspec.json.decode(reply, type=_Embeddings)
    return found.embeddings, found.prompt_eval_count
