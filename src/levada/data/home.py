"""Where Levada keeps its own files."""

import os


def default_home() -> str:
    return os.environ.get("LEVADA_HOME") or "~/.levada"
