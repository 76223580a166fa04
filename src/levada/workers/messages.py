"""What passes between the engine and a worker: pickles, each after its length."""

import io
import marshal
import pickle
import struct
import sys
from functools import cache
from types import CodeType, FunctionType
from typing import Any

import cloudpickle

from levada.problems import Failure
from levada.workers.folders import find_top

LENGTH = struct.Struct("!Q")


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, part: Any) -> Any:
        if isinstance(part, CodeType):
            # cloudpickle would drop its file name, which a failure shows.
            return marshal.loads, (marshal.dumps(part),)
        if isinstance(part, FunctionType | type):
            _settle(part.__module__)
        return super().reducer_override(part)


@cache
def _settle(name: str | None) -> None:
    """What is defined in a module that another process could not import, such as a test's, travels whole."""
    if name and name != "__main__" and name in sys.modules:
        top = name.partition(".")[0]
        found, here = find_top(top), getattr(sys.modules.get(top), "__spec__", None)
        if not found or not here or found.origin != here.origin:
            cloudpickle.register_pickle_by_value(sys.modules[name])


def pack(content: Any, what: str) -> memoryview:
    buffer = io.BytesIO()
    buffer.seek(LENGTH.size)
    try:
        _Pickler(buffer, pickle.HIGHEST_PROTOCOL).dump(content)
    except Failure:
        raise
    except Exception as error:
        raise _stuck(what, error) from None
    length = buffer.tell() - LENGTH.size
    buffer.seek(0)
    buffer.write(LENGTH.pack(length))
    # Not `getbuffer`: Python 3.13 complains when it collects a buffer together with its view.
    return memoryview(buffer.getvalue())


def unpack(body: bytes | bytearray, what: str) -> Any:
    try:
        return pickle.loads(body)
    except Exception as error:
        raise _stuck(what, error) from None


def _stuck(what: str, error: Exception) -> Failure:
    return Failure(
        f"{what} cannot pass between processes ({type(error).__name__}: {error}); open files, locks and connections"
        " inside the code that uses them and pass plain data, or run it in the main process, with no timeout"
    )
