import copy
import json
import random
from decimal import Decimal
from difflib import ndiff
from pathlib import Path

import pytest

from levada.data.values import from_json, to_json
from levada.flow.finding import flow_files
from levada.flow.load import parse
from levada.flow.rewriting import rewrite
from levada.problems import Invalid

FLOW = """\
# Orders, each night
description: 'Nightly'   # shown in lists

steps:
  # Where it starts
  read:
    type: file_reader
    config: {path: "in.csv", limit: 0x10}  # for now

  # Only the large
  large:
    type: sql  # DuckDB
    from: read
    config:
      query: |  # checked by hand
          select *
          from data
      names:
        # first
        - a  # one
        - b  # two

output: "{{ large }}"
"""
AWKWARD = """\
%YAML 1.2
---
base: &base {a: 1, b: &two 2, c: [x: y], d: , e}
again: *base
list: &list
- a: 1
  b:
  - - 1
    - 2
  # about b
-   # late
  c: >
    folded
    text

-
- !!str 12
- &empty {}
merged:
    <<: *base
    b: 3
    two: *two
"kept": |+
  lines

spread: [
  1,  # one
  "é😀",
  {k: v},  # last
]
long: a plain text
  of two lines
steps: {a: {type: noop}}
   # far in
...
"""
JSON = json.dumps({"description": "😀", "steps": {"a": {"type": "set", "config": {"values": [1, {}, []]}}}}, indent=4)
TEXTS = [
    "",
    " ",
    "no",
    "true",
    "12",
    "007",
    "1e3",
    "a: b",
    "a #b",
    "- a",
    "{{ x }}",
    "it's",
    '"',
    "\\n",
    "é😀",
    "<<",
    "~",
]
TEXTS += [
    "a\nb",
    "a\n\n  b\n",
    " a\nb",
    "a\n\n",
    "\n",
    "a\r\nb",
    "\t",
    "\x7f\x85\u2028\0",
    "[a], b",
    "*a",
    "a\n# b",
    "---",
]
SCALARS = [*TEXTS, None, True, 0, -1, 2.5, 1e22, 10**30, Decimal("0.12345678901234567890123")]
EXAMPLES = sorted(flow_files(Path(__file__).parents[2] / "examples"))


def read(text, is_json=False):
    return from_json(to_json(parse(text.removeprefix("\ufeff"), Path("f.json" if is_json else "f.yaml")).value))


def edited(text, change, renames=None, is_json=False):
    document = read(text, is_json)
    change(document)
    return rewrite(text, document, renames or {}, is_json)


def diff(before, after):
    return [line for line in ndiff(before.split("\n"), after.split("\n")) if line[0] in "+-"]


def settings(document, step="large"):
    return document["steps"][step]["config"]


@pytest.mark.parametrize(
    ("change", "old", "new"),
    [
        (lambda flow: flow.update(description="Daily"), "'Nightly'", "'Daily'"),
        (lambda flow: settings(flow, "read").update(path="b.csv"), '"in.csv"', '"b.csv"'),
        (lambda flow: settings(flow, "read").update(sep=","), "0x10}", '0x10, sep: ","}'),
        (lambda flow: settings(flow, "read").pop("path"), 'path: "in.csv", ', ""),
        (lambda flow: settings(flow).update(query="select a\nfrom data\n"), "select *", "select a"),
        (lambda flow: flow["steps"]["large"].update(type="12"), "type: sql", 'type: "12"'),
        (lambda flow: flow["steps"]["large"].update(label="Big"), "    from: read", "    label: Big\n    from: read"),
        (lambda flow: settings(flow)["names"].append("c"), "# two\n", "# two\n        - c\n"),
        (lambda flow: settings(flow)["names"].pop(0), "        # first\n        - a  # one\n", ""),
    ],
)
@pytest.mark.parametrize("dress", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip()])
def test_a_change_touches_nothing_else(change, old, new, dress):
    assert edited(dress(FLOW), change) == dress(FLOW.replace(old, new))


def test_mixed_line_ends_stay_as_they_are():
    assert rewrite("a: 1\n\nb: 2\r\n\r\nc: 3\n", {"a": 1, "b": 5, "c": 3}, {}) == "a: 1\n\nb: 5\r\n\r\nc: 3\n"


def test_a_new_step_is_in_block_style_and_spaced_as_the_others():
    step = {"config": {"code": "a = 1\nb = 2\n", "rows": [{"a": 1, "b": [1, 2]}]}, "from": "large", "type": "python"}
    assert edited(FLOW, lambda flow: flow["steps"].update(more=step)) == FLOW.replace(
        "# two\n",
        "# two\n\n  more:\n    type: python\n    from: large\n    config:\n"
        "      code: |\n        a = 1\n        b = 2\n      rows:\n        - a: 1\n          b: [1, 2]\n",
    )


def test_new_parts_are_indented_as_the_file_is():
    text = "steps:\n    a:\n        after:\n        - b\n"
    after = edited(text, lambda flow: flow["steps"].update(c={"config": {"rows": [{"n": 1}]}}))
    assert after == text + "    c:\n        config:\n            rows:\n            - n: 1\n"


def test_a_blank_flow_is_filled_in_block_style():
    after = rewrite("steps: {}  # none yet\n", {"steps": {"a": {"type": "noop"}}, "description": "One"}, {})
    assert after == "description: One\nsteps:  # none yet\n  a:\n    type: noop\n"


def test_a_removed_step_takes_only_its_own_comments():
    after = edited(FLOW, lambda flow: flow["steps"].pop("read"))
    assert after == FLOW[: FLOW.index("  # Where")] + FLOW[FLOW.index("  # Only") :]


@pytest.mark.parametrize("gone", ["b", "c"])
def test_a_heading_outlasts_the_step_below_it(gone):
    text = "steps:\n  a: 1\n\n  # Part two\n\n  b: 2\n\n  # Part three\n\n  c: 3\n"
    after = edited(text, lambda flow: flow["steps"].pop(gone))
    assert [line for line in diff(text, after) if line[1:].strip()] == [f"-   {gone}: {2 if gone == 'b' else 3}"]


def test_a_renamed_step_keeps_its_place_and_comments():
    def rename(flow):
        flow["steps"]["orders"] = flow["steps"].pop("read")
        flow["steps"]["large"]["from"] = "orders"

    assert edited(FLOW, rename, {"read": "orders"}) == FLOW.replace(" read:", " orders:").replace(": read", ": orders")


def test_steps_in_a_renamed_loop_can_swap_their_ids():
    text = "steps:\n  each:\n    steps:\n      a: 1  # one\n      b: 2  # two\n"
    after = rewrite(
        text, {"steps": {"all": {"steps": {"a": 2, "b": 1}}}}, {"each": "all", "each/a": "b", "each/b": "a"}
    )
    assert after == "steps:\n  all:\n    steps:\n      b: 1  # one\n      a: 2  # two\n"


def test_a_moved_item_takes_its_comments_along():
    after = edited(FLOW, lambda flow: settings(flow)["names"].reverse())
    assert "names:\n        - b  # two\n        # first\n        - a  # one\n" in after


def test_the_order_of_keys_changes_only_where_it_is_data():
    text = "steps:\n  a:\n    config:\n      values: {x: 1, y: 2}\n      codes: {b: 1, 2: 2}\n    type: set\n"
    step = {"type": "set", "config": {"codes": {"2": 2, "b": 1}, "values": {"y": 2, "x": 1}}}
    assert rewrite(text, {"steps": {"a": step}}, {}) == text.replace("x: 1, y: 2", "y: 2, x: 1")


def test_a_change_under_an_anchor_does_not_reach_its_aliases():
    text = "a: &retry {attempts: 3, delay: 1}\nb: *retry\nc:\n  <<: *retry\n"
    after = edited(text, lambda flow: flow["a"].update(attempts=5))
    assert (
        after == "a: &retry {attempts: 5, delay: 1}\nb:\n  attempts: 3\n  delay: 1\nc:\n  <<: *retry\n  attempts: 3\n"
    )


def test_numbers_that_json_spells_otherwise_are_left_alone():
    text = "a: .inf\nb: 1.0\nc: 1\n"
    assert rewrite(text, {"a": float("inf"), "b": 1, "c": True}, {}) == "a: .inf\nb: 1.0\nc: true\n"


def test_json_stays_json_in_its_own_indentation():
    document = json.loads(JSON)
    document["steps"]["b"] = {"type": "log", "config": {"message": "a\nb"}}
    assert rewrite(JSON, document, {}, is_json=True) == json.dumps(document, indent=4)


def test_what_could_not_be_read_again_is_refused():
    with pytest.raises(Invalid, match="not saved: values are nested more than 100 deep"):
        rewrite(FLOW, {"steps": {}, "output": json.loads("[" * 120 + "]" * 120)}, {})


def any_value(chance, depth=0):
    parts = [any_value(chance, depth + 1) for _ in range(chance.randrange(3) if depth < 2 else 0)]
    return chance.choice([parts, {chance.choice(TEXTS): part for part in parts}, *chance.sample(SCALARS, 3)])


def collections_in(value):
    if isinstance(value, dict | list):
        yield value
        for part in value.values() if isinstance(value, dict) else value:
            yield from collections_in(part)


def change_at_random(document, chance):
    target = chance.choice(list(collections_in(document)))
    keys = list(target) if isinstance(target, dict) else range(len(target))
    action = chance.choice(["set", "remove", "add", "move"]) if keys else "add"
    if action == "set":
        target[chance.choice(keys)] = any_value(chance)
        return
    value = any_value(chance) if action == "add" else target.pop(chance.choice(keys))
    if action != "remove" and isinstance(target, dict):
        target[chance.choice(TEXTS)] = value
    elif action != "remove":
        target.insert(chance.randint(0, len(target)), value)


def holds_under_changes(text, seed, is_json=False):
    chance, document = random.Random(seed), read(text, is_json)
    for _ in range(3):
        document = copy.deepcopy(document)
        for _ in range(chance.randint(1, 4)):
            change_at_random(document, chance)
        text = rewrite(text, document, {}, is_json)
        assert (from_json(text) if is_json else read(text)) == document, (seed, text)


@pytest.mark.parametrize("text", [FLOW, AWKWARD, JSON, json.dumps(json.loads(JSON))], ids=range(4))
def test_any_change_reads_back_as_it_was_made(text):
    assert rewrite(text, read(text, text[0] == "{"), {}, text[0] == "{") == text
    for seed in range(100):
        holds_under_changes(text, seed, is_json=text[0] == "{")


def test_every_example_is_kept_as_it_is_and_can_be_changed():
    assert len(EXAMPLES) > 20
    for seed, file in enumerate(EXAMPLES):
        text = file.read_text()
        assert rewrite(text, read(text), {}) == text, file
        after = edited(text, lambda flow: next(iter(flow["steps"].values())).update(type="other"))
        assert len(diff(text, after)) == 2, file
        holds_under_changes(text, seed)
