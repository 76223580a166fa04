"""The packages in LEVADA_HOME/packages. Every flow may use them, and only their Python is trusted."""

from functools import lru_cache
from pathlib import Path

from levada.data.disk import Stamp, replacing
from levada.node.registry import node_types
from levada.packages.package import Package, home, open_package
from levada.problems import Invalid, suggest


def file_of(name: str) -> Path:
    return home() / "packages" / f"{name}.zip"


def names() -> list[str]:
    return sorted(file.stem for file in home().glob("packages/[!.]*.zip"))


def find(name: str) -> Package | None:
    """Raises `Invalid` if its file is damaged."""
    return _opened(file_of(name), Stamp.of(file_of(name))) if name in names() else None


@lru_cache(maxsize=64)
def _opened(file: Path, stamp: Stamp) -> Package:
    return open_package(file)


def install(package: Package) -> None:
    """It replaces any other version."""
    refuse_taken_name(package)
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(file_of(package.name)) as draft:
        draft.write_bytes(package.content)
    with _digests_file(package.name).open("a") as digests:
        digests.write(f"{package.digest}\n")


def remove(name: str) -> None:
    if name not in names():
        raise Invalid(f'no package "{name}" is installed; {suggest(name, names(), "installed packages")}')
    _digests_file(name).unlink(missing_ok=True)
    file_of(name).unlink()


def is_installed(package: Package) -> bool:
    current = find(package.name)
    return current is not None and current.digest == package.digest and was_installed(package)


def was_installed(package: Package) -> bool:
    """Since its name was last removed. An upgrade does not take back the trust in a version that runs began with."""
    digests = _digests_file(package.name)
    return digests.exists() and package.digest in digests.read_text().split()


def refuse_taken_name(package: Package) -> None:
    if taken := sorted({package.name, *package.types} & set(node_types())):
        raise Invalid(f'the name "{taken[0]}" is taken by another node; rename the package\'s zip or folder')


def _digests_file(name: str) -> Path:
    return file_of(name).with_suffix(".trusted")
