"""A worker's first lines, run as a script: `start.py SOCKET PATH...`.

`levada/__init__.py` imports the engine, which few workers need, so it runs only once something asks for a name in it.
"""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from os.path import dirname, join
from typing import Any


def _defer_package() -> None:
    spec = spec_from_file_location("levada", join(dirname(dirname(__file__)), "__init__.py"))
    assert spec
    package = sys.modules["levada"] = module_from_spec(spec)

    def complete(name: str) -> Any:
        assert spec.loader
        del vars(package)["__getattr__"]
        spec.loader.exec_module(package)
        return getattr(package, name)

    vars(package)["__getattr__"] = complete


if __name__ == "__main__":
    sys.path[:] = sys.argv[2:]
    _defer_package()

    from levada.workers.serving import serve

    serve(int(sys.argv[1]))
