"""Small random changes to texts and to documents."""

import copy
import re

TOKENS = [
    *"()[]{}<>,.:;'\"\\#&*!|%@`?=+-/_ \t\n\r\0\x0c\x1c\x85\xa0\u2028\ufeffé²٣ßİº\U0001f600\U0002a661",
    *["{{", "}}", "\\{{", "'''", "**", "//", "/*", "*/", "f'", "b'", "\\u", "\\ud800", "\\N{", "\\x00", "\r\n"],
    *[" for x in ", " if ", " else ", " not ", " in ", "lambda", "await ", ":=", "!r", "null", "true"],
    *["&a ", "*a", "<<: ", "- ", ": ", "? ", "|+", ">-", "!!int ", "!!str ", "---", "...", "%YAML 1.1"],
    *["0", "-1", "1e999", "1e-999", ".nan", ".inf", "NaN", "0x", "9" * 20, "9" * 400, "9" * 5000],
]
VALUES = [
    *[None, True, False, 0, -1, 1, 2**31, 2**63, 10**30, 10**400, 0.5, -1e308, 1e308, float("inf"), float("nan")],
    *["", " ", "\n", "a\n b\n", "\0", ".", "..", "*", "a.b.c", "é²", "<<", "x" * 300, "9" * 5000, "~nobody"],
    *["{{ data }}", "{{ 1 / 0 }}", "{{", "(", "[", "%", "0s", "1e99d", "9" * 30 + "d", "0000-00-00", "http://[", "#/a"],
    *[[], {}, [None], [[]], [{}], [""], [1, "a"], {"": None}, {"a": {}}, {"a": [1]}, {"type": []}, {"steps": {}}],
]
_WORD = re.compile(r"\w+|\s+|.", re.DOTALL)


def mutate_text(random, text, others):
    for _ in range(random.choice([1, 1, 1, 2, 4])):
        split = random.choice([list, _WORD.findall, _WORD.findall, _lines])
        parts = split(text)
        start = random.randint(0, len(parts))
        end = start + random.choice([0, 1, 1, 3])
        donor = split(random.choice(others))
        at = random.randint(0, len(donor))
        choices = [[], [random.choice(TOKENS)], [random.choice(TOKENS)], donor[at : at + random.randint(1, 4)]]
        if random.random() < 0.05:
            choices = [["".join(parts[start:end])[:20] * random.choice([2, 120, 3000])]]
        parts[start:end] = random.choice(choices)
        text = "".join(parts)
    return text


def mutate_document(random, document, others):
    """A copy in which values are replaced, dropped, added or renamed."""
    document = copy.deepcopy(document)
    for _ in range(random.choice([1, 1, 2, 4])):
        places = list(_places(document))
        if not places:
            break
        holder, key = random.choice(places)
        donor, donor_key = random.choice(list(_places(random.choice(others))) or places)
        value = copy.deepcopy(random.choice([donor[donor_key], random.choice(VALUES), random.choice(VALUES)]))
        action = random.choice(["replace", "replace", "edit", "edit", "drop", "add", "rename"])
        if action == "drop":
            del holder[key]
        elif action == "edit" and isinstance(holder[key], str):
            holder[key] = mutate_text(random, holder[key], [str(value)])
        elif action == "add" and isinstance(holder, list):
            holder.insert(key, value)
        elif action == "add":
            holder[str(donor_key)] = value
        elif action == "rename" and isinstance(holder, dict):
            holder[mutate_text(random, key, [str(donor_key)])] = holder.pop(key)
        else:
            holder[key] = value
    return document


def _lines(text):
    return text.splitlines(keepends=True)


def _places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from _places(value[key])
