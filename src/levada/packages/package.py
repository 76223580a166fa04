"""`Package`: one version of a node package, read whole and checked."""

import os
import re
import tempfile
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from levada.data.home import default_home
from levada.packages.contents import MANIFEST, Files, read_folder, read_zip, zipped
from levada.packages.manifest import NodeSpec, read_manifest
from levada.packages.module import Runtime
from levada.problems import Invalid, Problem, listing

_RUNTIMES: dict[str, Runtime] = {".wasm": "wasm", ".js": "javascript", ".py": "python"}


class Package:
    def __init__(self, name: str, files: Files, shown: str) -> None:
        """`shown` is what messages call it. Raises `Invalid`."""
        self.name = name
        self._files = files
        self._shown = shown
        self.nodes: dict[str, NodeSpec] = read_manifest(self._manifest(), f"{shown}/{MANIFEST}")
        """By id, which is empty if the manifest defines just one."""
        for spec in self.nodes.values():
            self.module_of(spec)
        summary = [name, *(f"{path}\0{sha256(data).hexdigest()}" for path, data in files.items())]
        self.digest = sha256("\0".join(summary).encode()).hexdigest()
        """Of its name and its files, however those were zipped."""

    @cached_property
    def content(self) -> bytes:
        """A zip of its files."""
        return zipped(self._files)

    @property
    def types(self) -> dict[str, str]:
        """The id of each node, by the type that flows give it."""
        return {f"{self.name}.{node_id}" if node_id else self.name: node_id for node_id in self.nodes}

    @property
    def runtimes(self) -> list[Runtime]:
        return sorted({self.module_of(spec)[0] for spec in self.nodes.values()})

    @property
    def cache(self) -> Path:
        """A folder for what is compiled from packages."""
        return _made("compiled")

    def module_of(self, spec: NodeSpec) -> tuple[Runtime, str]:
        choices = {spec.module + suffix: runtime for suffix, runtime in _RUNTIMES.items()}
        found = [file for file in choices if file in self._files]
        if len(found) > 1:
            raise Invalid(f'{self._shown} has {listing(found)} for the module "{spec.module}"; keep one')
        if not found:
            has_source = any(spec.module + suffix in self._files for suffix in (".c", ".rs"))
            hint = "compile it with `levada packages build`" if has_source else f"add one of {listing(list(choices))}"
            raise Invalid([Problem(message=f'{self._shown} has no file for the module "{spec.module}"', hint=hint)])
        return choices[found[0]], found[0]

    def unpacked(self) -> Path:
        """A folder with its files. It appears whole or not at all."""
        folder = _made("packages") / self.digest
        if folder.is_dir():
            return folder
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
            draft = Path(scratch, "draft")
            for name, data in self._files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                with (draft / name).open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
            try:
                draft.rename(folder)
            except OSError:
                # Another process may have been quicker.
                if not folder.is_dir():
                    raise
        return folder

    def _manifest(self) -> str:
        if MANIFEST not in self._files:
            raise Invalid(f"{self._shown} is no package: it has no {MANIFEST} at its top")
        try:
            return self._files[MANIFEST].decode("utf-8-sig")
        except UnicodeDecodeError as error:
            lines = error.object[: error.start].decode().split("\n")
            file, column = f"{self._shown}/{MANIFEST}", len(lines[-1]) + 1
            problem = Problem(message="the file is not in UTF-8", file=file, line=len(lines), column=column)
            raise Invalid([problem]) from None


def name_of(path: str | os.PathLike[str]) -> str:
    return re.sub(r"(?i)\.zip$", "", os.path.basename(os.path.abspath(path))).replace("-", "_")


def open_package(path: str | os.PathLike[str]) -> Package:
    """From a zip or a folder. Raises `Invalid`."""
    source, shown, name = Path(path), os.fspath(path), name_of(path)
    try:
        if not (source.is_dir() or source.is_file()):
            raise Invalid(f"there is no package {shown}: no zip or folder has that path")
        if not name.isidentifier():
            raise Invalid(f'"{name}" cannot name a package; rename {shown} to letters, digits and _, a letter first')
        if source.is_dir() and not (source / MANIFEST).exists():
            return Package(name, {}, shown)
        return Package(name, read_folder(source, shown) if source.is_dir() else read_zip(source, shown), shown)
    except OSError as error:
        raise Invalid(f"{error.filename or shown} cannot be read: {error.strerror}") from None


def from_content(name: str, content: bytes) -> Package:
    return Package(name, read_zip(content, name), name)


def home() -> Path:
    return Path(default_home()).expanduser().absolute()


def _made(name: str) -> Path:
    folder = home() / "cache" / name
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
    return folder
