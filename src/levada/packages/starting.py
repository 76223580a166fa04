"""A new package that works, with a flow that uses it."""

import keyword
import re
from pathlib import Path

from levada.node.registry import built_in
from levada.problems import Invalid

HERE = Path(__file__).parent
SKELETONS = {
    "javascript": ("table", "skeletons/node.js"),
    "python": ("table", "skeletons/node.py.txt"),
    "c": ("text", "skeletons/node.c", "guests/levada.h"),
    "rust": ("text", "skeletons/node.rs", "guests/levada.rs"),
}
"""For each language: what its node works on, and its source files."""


def start(folder: Path, language: str) -> list[Path]:
    """Writes the folder, and FOLDER.yaml beside it. Gives the files, the flow last."""
    name = folder.name.replace("-", "_")
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or keyword.iskeyword(name):
        raise Invalid(
            f'"{folder.name}" cannot name a package; start with a letter, use a-z, 0-9, "_" and "-", '
            "and avoid Python's keywords"
        )
    if name in built_in():
        raise Invalid(f'there is already a node "{name}"; choose another name')
    flow = folder.with_name(f"{folder.name}.yaml")
    for path in (folder, flow, folder.with_name(f"{folder.name}.zip")):
        if path.exists():
            raise Invalid(f"{path} exists; choose another name, or move it")

    kind, *sources = SKELETONS[language]
    files = {folder / "manifest.json": f"skeletons/{kind}.json"}
    files |= {folder / Path(source).name.removesuffix(".txt"): source for source in sources}
    files[flow] = f"skeletons/{'trusted' if language == 'python' else kind}.yaml"
    folder.mkdir(parents=True)
    for path, source in files.items():
        text = (HERE / source).read_text(encoding="utf-8")
        path.write_text(text.replace("__FILE_NAME__", folder.name).replace("__NAME__", name), encoding="utf-8")
    return list(files)
