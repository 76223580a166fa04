"""Compiling a WebAssembly module once, and checking that it has the module interface."""

import hashlib
from contextlib import suppress

import wasmtime

from levada.data.disk import replacing
from levada.packages.module import Setup
from levada.problems import Failure

WASI = "wasi_snapshot_preview1"
_FUNCTIONS = {
    "levada_buffer": "(i32) -> (i32)",
    "levada_start": "(i32, i32) -> ()",
    "levada_event": "(i32, i32, i32, i32) -> ()",
    "_initialize": "() -> ()",
}


def new_engine() -> wasmtime.Engine:
    config = wasmtime.Config()
    config.epoch_interruption = True
    # A module has one 32-bit memory, which its limit covers, and no instruction that waits.
    config.wasm_threads = config.wasm_memory64 = config.wasm_multi_memory = False
    config.wasm_gc = config.wasm_exceptions = config.gc_support = False
    return wasmtime.Engine(config)


def compiled(engine: wasmtime.Engine, setup: Setup) -> wasmtime.Module:
    """What is in `setup.cache` runs as machine code, unchecked: no package's own file may ever be there."""
    code = (setup.root / setup.file).read_bytes()
    kept = setup.cache / f"{hashlib.sha256(code).hexdigest()}.cwasm"
    # It may not be there yet, or be another version's or another processor's.
    with suppress(wasmtime.WasmtimeError):
        return wasmtime.Module.deserialize_file(engine, str(kept))
    try:
        # The constructor would take anything else for WebAssembly's text format.
        wasmtime.Module.validate(engine, code)
        module = wasmtime.Module(engine, code)
    except wasmtime.WasmtimeError as error:
        raise _unfit(setup, f"is not a WebAssembly module that can run here: {cause(error)}") from None
    _check_interface(module, setup)
    with replacing(kept) as draft:
        draft.write_bytes(module.serialize())
    return module


def cause(error: Exception) -> str:
    """wasmtime's messages give the root cause last, after any backtrace."""
    last = str(error).rstrip("\0").rpartition("Caused by:")[2]
    return " ".join(last.split())[:500]


def _check_interface(module: wasmtime.Module, setup: Setup) -> None:
    for wanted in module.imports:
        if wanted.module not in ("levada", WASI):
            raise _unfit(setup, f'imports {wanted.module}.{wanted.name}, but only "levada" and "{WASI}" are offered')
    exports = {export.name: export.type for export in module.exports}
    if not isinstance(exports.get("memory"), wasmtime.MemoryType):
        raise _unfit(setup, 'must export its memory as "memory"')
    for name, signature in _FUNCTIONS.items():
        if (name in exports or name != "_initialize") and _signature(exports.get(name)) != signature:
            raise _unfit(setup, f"must export the function {name}{signature}")


def _signature(kind: object) -> str | None:
    if not isinstance(kind, wasmtime.FuncType):
        return None
    return " -> ".join(f"({', '.join(map(str, types))})" for types in (kind.params, kind.results))


def _unfit(setup: Setup, reason: str) -> Failure:
    return Failure(f"{setup.file} {reason}", "invalid_config")
