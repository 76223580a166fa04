"""For each parser, an endless supply of calls to it. The seeds are the examples and the docs."""

import json
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import partial
from pathlib import Path

from fuzz.mutations import mutate_document, mutate_text

from levada.data.yaml import Document, Malformed
from levada.expressions import Expression, Names, Template
from levada.expressions.functions import FUNCTIONS
from levada.flow.load import load_text
from levada.flow.rewriting import rewrite
from levada.packages.manifest import read_manifest
from levada.packages.manifest_text import ManifestText
from levada.problems import Failure

ROOT = Path(__file__).parents[2]
ORDER = {"id": 7, "from": "Ana", "note": None, "items": [{"sku": "b", "n": 2}, {"sku": "a", "n": 5}]}
NAMES = {
    **dict.fromkeys(["order", "record", "trigger", "data", "item"], ORDER),
    "nan": float("nan"),
    "inf": float("inf"),
    "price": Decimal("19.90"),
    "raw": b"\xff\0",
    "noon": time(12),
    "first": date.min,
    "last": datetime.max.replace(tzinfo=UTC),
}
ATOMS = [
    *NAMES,
    *["null", "true", "0", "1", "-1", "2", "0.5", "1e308", "2**63", "-10**30", "10**3999", "0x" + "f" * 4000],
    *["decimal('1e3999')", "decimal('1e-3999')", "decimal('0')", "[]", "{}", "[1, 'a', null]", "[[nan, price]]"],
    *["order.items", "''", "' '", "'n'", "'é²'", r"'\0'", "'('", r"r'\9'", "'%'", "'%d%d'", "'%Y'", "'1e999999999'"],
    *["'NaN'", "'2026-03-29'", "'0001-01-01T00:00+23:00'", "'Asia/Tokyo'", "'Europe'", "'../a'", "'month'", "'week'"],
    *["'utf-16'", "'idna'", "'hex'", "'unicode_escape'", r"'\\ud800'", "'shake_128'", "'x' * 5000", "'[' * 5000"],
]
FORMS = [
    *[f"(@) {sign} (@)" for sign in ["+", "-", "*", "/", "//", "%", "**", "<", "==", "in", "or"]],
    *["-(@)", "(@)[@]", "(@)[@:@]", "(@)[::@]", "[@, @]", "{@: @}", "[*(@)]", "{**(@)}", "default(@, @)"],
    *["[@ for item in (@) if (@)]", "[item in [@, @] for item in [@]]", "{item: @ for item, data in (@)}"],
    *['f"{(@):{(@)}}"', 'f"{(@):,.2f}"', 'f"{(@):x}"', 'f"{(@)}"'],
]


def expressions(random):
    seeds = re.findall(r"`([^`\n]+)` →", (ROOT / "docs/expressions.md").read_text())
    seeds += [source for text, _ in _flow_seeds() for source in re.findall(r"\{\{(.+?)\}\}", text)]
    while True:
        source = random.choice([random.choice(seeds), _grown(random, 1), _grown(random, 2)])
        if source in seeds or random.random() < 0.2:
            source = mutate_text(random, source, seeds)
        yield partial(_evaluate, Expression, source)


def templates(random):
    seeds = [line.strip() for text, _ in _flow_seeds() for line in text.splitlines() if "{{" in line]
    while True:
        text = random.choice([random.choice(seeds), "a {{ " + _grown(random, 1) + " }} \\{{ {{ order.id }}"])
        yield partial(_evaluate, Template, mutate_text(random, text, seeds) if random.random() < 0.8 else text)


def flows(random):
    seeds = _flow_seeds()
    texts = [text for text, _ in seeds]
    documents = [Document(text).value for text in texts]
    while True:
        text, path = seeds[at := random.randrange(len(seeds))]
        if random.random() < 0.3:
            yield partial(load_text, mutate_text(random, text, texts), path)
        else:
            text = json.dumps(mutate_document(random, documents[at], documents), indent=1)
            text = re.sub(r"\bNaN\b", ".nan", text).replace("Infinity", ".inf")
            yield partial(load_text, text, path.with_suffix(".json"))


def manifests(random):
    texts = [path.read_text() for path in sorted(ROOT.glob("examples/*/*/manifest.json"))]
    texts += [text for text in _blocks("json") if "NodeType" in text]
    documents = [ManifestText(text, "manifest.json").value for text in texts]
    while True:
        if random.random() < 0.4:
            text = mutate_text(random, random.choice(texts), texts)
        else:
            text = json.dumps(mutate_document(random, random.choice(documents), documents), indent=1)
        yield partial(read_manifest, text, "manifest.json")


def rewrites(random):
    """As the server does, it rewrites only a text that is a mapping with no key twice."""
    texts = [text for text, _ in _flow_seeds()]
    documents = [Document(text).value for text in texts]
    while True:
        text, is_json = texts[at := random.randrange(len(texts))], random.random() < 0.15
        text = json.dumps(documents[at], indent=random.choice([None, 2])) if is_json else text
        text = mutate_text(random, text, texts) if random.random() < 0.7 else text
        with suppress(Malformed):
            if isinstance((old := Document(text)).value, dict) and not old.duplicates:
                yield partial(rewrite, text, mutate_document(random, old.value, documents), {}, is_json)


TARGETS = {target.__name__: target for target in [expressions, templates, flows, manifests, rewrites]}


def _evaluate(kind, source):
    parsed = kind(source)
    with suppress(Failure):
        parsed.bind(Names(NAMES), "record")(ORDER)
    parsed.evaluate(Names(NAMES))


def _grown(random, depth):
    """A well-formed expression over awkward values, since few mutants get as far as a function's body."""
    if not depth:
        return random.choice(ATOMS)
    form = random.choice(FORMS)
    if random.random() < 0.7:
        function = FUNCTIONS[random.choice(sorted(FUNCTIONS))]
        named = [f"{name}=@" for name in function.parameters if name not in function.defaults or random.random() < 0.4]
        form = f"{function.name}({', '.join(['@'] * random.randint(1, 3) * bool(function.rest) + named)})"
    return re.sub("@", lambda _: _grown(random, random.randrange(depth)), form)


def _blocks(language):
    pages = [page.read_text() for page in sorted(ROOT.glob("docs/*.md"))]
    return [block for page in pages for block in re.findall(rf"(?ms)^```{language}\w*[^\n]*\n(.*?)^```", page)]


def _flow_seeds():
    seeds = [(path.read_text(), path) for path in sorted(ROOT.glob("examples/*/*.yaml"))]
    return seeds + [(text, ROOT / "examples/flow.yaml") for text in _blocks("yaml") if re.search("(?m)^steps:", text)]
