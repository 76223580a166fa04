"""pyarrow imports pandas, if it is installed, just to ask whether a list is a Series. That would slow every flow."""

import sys
import threading

import pyarrow as pa


class _Finder:
    """Hides pandas from pyarrow's first look, and has it look again once anything else imports pandas."""

    def __init__(self) -> None:
        self.hidden_from: int | None = threading.get_ident()

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            if self.hidden_from == threading.get_ident():
                raise ModuleNotFoundError(name)
            # pyarrow has no public way to forget its answer.
            vars(pa.lib)["_pandas_api"].__init__()


def defer_pandas() -> None:
    if "pandas" not in sys.modules and hasattr(pa.lib, "_pandas_api"):
        finder = _Finder()
        sys.meta_path.insert(0, finder)
        pa.array([], pa.null())
        finder.hidden_from = None
