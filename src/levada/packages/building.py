"""From a package's folder to its zip. Modules in C or Rust are compiled to WebAssembly on the way."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from levada.packages.manifest import read_manifest
from levada.packages.package import open_package
from levada.problems import Failure, Invalid

GUESTS = Path(__file__).parent / "guests"
C_FLAGS = ("--target=wasm32-wasi", "-mexec-model=reactor", "-O2", "-mbulk-memory", "-ftls-model=local-exec")
LINKER_FLAGS = ("-Wl,--stack-first", "-Wl,-z,stack-size=1048576", "-Wl,--strip-debug")
"""With the stack first in memory, its overflow traps instead of writing over data."""
RUST_FLAGS = ("--edition=2021", "--crate-type=cdylib", "--crate-name=node", "-O", "-Clto", "-Cstrip=symbols")
RUST_TARGETS = ("wasm32-wasip1", "wasm32-wasi", "wasm32-unknown-unknown")
"""Best first. The second is what the first was called before Rust 1.78."""


def build(folder: str | Path, libraries: Sequence[Path] = ()) -> Path:
    """Writes FOLDER.zip beside the folder. A library is a folder of C files and headers, as FOLDER/lib is."""
    folder = Path(os.path.abspath(folder))
    for source in _module_sources(folder):
        command = _c_command(folder, libraries) if source.suffix == ".c" else _rust_command()
        # The compiler is given paths from the folder, since it writes them into the module.
        inside = source.relative_to(folder)
        if subprocess.run([*command, f"./{inside}", "-o", f"./{inside.with_suffix('.wasm')}"], cwd=folder).returncode:
            raise Failure(f"{folder.name}/{inside} did not compile; the compiler's messages are above", "build_failed")
    archive = folder.with_name(f"{folder.name}.zip")
    # A server may be watching the zip, and must never find half of it.
    partial = archive.with_name(f".{archive.name}.partial")
    partial.write_bytes(open_package(folder).content)
    return partial.replace(archive)


def rust_target(rustc: Sequence[str]) -> str | None:
    """The WebAssembly target for which this compiler has the standard library."""
    for target in RUST_TARGETS:
        asked = subprocess.run([*rustc, "--print=target-libdir", f"--target={target}"], capture_output=True, text=True)
        if asked.returncode == 0 and any(Path(asked.stdout.strip()).glob("libstd-*")):
            return target
    return None


def _module_sources(folder: Path) -> list[Path]:
    manifest = folder / "manifest.json"
    try:
        text = manifest.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise Invalid(f"{folder} has no manifest.json; `levada packages new NAME` starts a package") from None
    except UnicodeDecodeError:
        raise Invalid(f"{manifest} is not UTF-8 text") from None
    sources = []
    for module in sorted({spec.module for spec in read_manifest(text, str(manifest)).values()}):
        found = [path for suffix in (".c", ".rs") if (path := folder / f"{module}{suffix}").is_file()]
        if len(found) > 1:
            raise Invalid(f"{folder} has both {module}.c and {module}.rs; keep the one that {module}.wasm is made from")
        sources += found
    return sources


def _c_command(folder: Path, libraries: Sequence[Path]) -> list[str]:
    folders = [folder / "lib", *(library.absolute() for library in libraries)]
    return [
        *_compiler("CC", "clang"),
        *C_FLAGS,
        *LINKER_FLAGS,
        *(f"-I{path}" for path in (folder, *folders, GUESTS)),
        *shlex.split(os.environ.get("CFLAGS", "")),
        *(os.path.relpath(path.resolve(), folder.resolve()) for each in folders for path in sorted(each.glob("*.c"))),
    ]


def _rust_command() -> list[str]:
    rustc = _compiler("RUSTC", "rustc")
    target = rust_target(rustc)
    if target is None:
        advice = f"run `rustup target add {RUST_TARGETS[0]}`, or set RUSTC to a compiler that has one"
        raise Failure(f"{rustc[0]} has no WebAssembly target; {advice}", "missing_dependency")
    return [*rustc, *RUST_FLAGS, f"--target={target}", *shlex.split(os.environ.get("RUSTFLAGS", ""))]


def _compiler(variable: str, default: str) -> list[str]:
    program, *arguments = shlex.split(os.environ.get(variable, "")) or [default]
    path = shutil.which(program)
    if path is None:
        raise Failure(f"{program} was not found; install it, or set {variable} to the compiler", "missing_dependency")
    return [os.path.abspath(path), *arguments]
