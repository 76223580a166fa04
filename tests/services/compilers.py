"""Compilers that can make WebAssembly."""

import os
import shutil
from functools import cache

from services.running import needs

from levada.packages.building import rust_target


def c_compiler():
    return needs(shutil.which("wasm-ld") and shutil.which("clang"), "clang, with lld and wasi-libc,")


@cache
def rust_compilers():
    """All that are on PATH. One from rustup may have no WebAssembly target, and hide one that has."""
    return [path for folder in os.get_exec_path() if (path := shutil.which("rustc", path=folder))]


def rust_compiler():
    return needs(next((path for path in rust_compilers() if rust_target([path])), None), "rustc for WebAssembly")
