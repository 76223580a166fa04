"""The manual's examples run.

A `yaml` block whose first line is `# NAME.yaml` is a flow file. A `csv`, `json` or `js` block is a file if the line
before it ends in `NAME.ext`, in backticks, and a colon. The `python` blocks of a page run among those files, in order.
So do the commands of its `console` blocks, which must print what the page shows. A flow's own `tests` are run; one that
has none is only checked, as is every `levada` command in an `sh` block.
"""

import re
import shlex
from pathlib import Path
from textwrap import dedent
from urllib.parse import unquote

import click
import pytest
from terminal import Terminal

import levada
from levada.cli.main import levada as command_line
from levada.testing import flow_tests

ROOT = Path(__file__).parent.parent
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "benchmarks/README.md", ROOT / "examples/README.md", *MANUAL]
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
    return any(name or language in ("python", "console") for language, _, name, _ in blocks(page.read_text()))


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))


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

    with Terminal(tmp_path) as terminal:
        for language, code, _, _ in found:
            if language == "console":
                terminal.follow(code)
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
        for link in links(page)
        if ":" not in link and not leads_somewhere(link, page)
    ]

    assert broken == []


def test_the_index_has_every_page():
    index = ROOT / "docs" / "README.md"

    assert {page.name for page in MANUAL} - {index.name, *links(index)} == set()


def test_no_whole_flow_escapes_its_check_for_want_of_a_name():
    unnamed = [
        f"{page.name}:{lines_before}"
        for page in PAGES
        for language, code, name, lines_before in blocks(page.read_text())
        if language == "yaml" and not name and re.search(r"^steps:", code, re.MULTILINE)
        if page.name != "nodes.md"
    ]

    assert unnamed == []


def shown_commands():
    for page in PAGES:
        for language, code, _, _ in blocks(page.read_text()):
            if language == "sh":
                yield from re.findall(r"^(?:\w+=\S+ )*levada (.+)", code, re.MULTILINE)


@pytest.mark.parametrize("line", sorted(set(shown_commands())))
def test_a_command_that_is_shown_exists_with_its_options(line):
    command, words = command_line, shlex.split(line, comments=True)
    while isinstance(command, click.Group):
        command = command.get_command(click.Context(command), words.pop(0))

    options = {name for parameter in command.params for name in parameter.opts + parameter.secondary_opts}
    assert {word for word in words if word.startswith("-")} <= options


def test_the_node_reference_is_what_the_nodes_declare(cli):
    reference = cli("nodes", "list", "--format", "markdown").stdout

    assert (ROOT / "docs" / "nodes.md").read_text() == reference, "run `make docs`"
