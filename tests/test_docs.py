"""The manual's examples run.

A `yaml` block whose first line is `# NAME.yaml` is a flow file. A `csv`, `json` or `js` block is a file if the line
before it ends in `NAME.ext`, in backticks, and a colon. The `python` blocks of a page run among those files, in order.
"""

import re
from pathlib import Path
from textwrap import dedent
from urllib.parse import unquote

import pytest

import levada
from levada.testing import flow_tests

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^ *```(?P<language>\w*)\n(?P<code>.*?)^ *```$", re.MULTILINE | re.DOTALL)


def blocks(text):
    """The language, the code, the name of the file that it is, and how many lines come before it."""
    for block in BLOCK.finditer(text):
        language, code, name = block["language"], dedent(block["code"]), None
        if language == "yaml":
            name = re.match(r"# (\S+\.yaml)\n", code)
        elif language in ("csv", "json", "js"):
            name = re.search(r"`([^`\s]+\.\w+)`:\s*\Z", text[: block.start()])
        yield language, code, name and name[1], text.count("\n", 0, block.start("code"))


def has_examples(page):
    return any(name or language == "python" for language, _, name, _ in blocks(page.read_text()))


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, page):
    path, _, anchor = unquote(link).partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or target.suffix != ".md" or anchor in anchors(target))


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_of_a_page_work(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = list(blocks(page.read_text()))
    files = [(Path(name), code) for _, code, name, _ in found if name]
    assert len(dict(files)) == len(files), "two blocks are the same file"
    for path, code in files:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(code)

    for path, _ in files:
        if path.suffix == ".yaml" and levada.load(path).checked.keys.tests:
            for case in flow_tests(path):
                case.run()
    names = {"__name__": "__main__"}
    for language, code, _, lines_before in found:
        if language == "python":
            exec(compile("\n" * lines_before + code, page, "exec"), names)


def test_relative_links_lead_somewhere():
    broken = [
        f"{page.name}: {link}"
        for page in PAGES
        for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
        if ":" not in link and not leads_somewhere(link, page)
    ]

    assert broken == []


def test_the_node_reference_is_what_the_nodes_declare(cli):
    reference = cli("nodes", "list", "--format", "markdown").stdout

    assert (ROOT / "docs" / "nodes.md").read_text() == reference, "run `make docs`"
