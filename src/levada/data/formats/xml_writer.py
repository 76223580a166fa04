"""Write XML, by the inverse of the mapping that reads it."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.parsers import expat

from levada.data.formats.options import WriteOptions
from levada.data.formats.rows import parts
from levada.data.formats.xml_mapping import ATTRIBUTE, MAX_DEPTH, MIXED, TEXT
from levada.data.lazy import Lazy
from levada.data.values import as_text, describe
from levada.problems import Failure

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_INDENT = "  "
_FORBIDDEN = r"\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff"
_IN_TEXT = re.compile(rf"[&<>\r{_FORBIDDEN}]")
_IN_ATTRIBUTE = re.compile(rf'[&<>"\r\n\t{_FORBIDDEN}]')
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;", "\n": "&#10;", "\t": "&#9;"}
_MANY = (list, tuple, Lazy)


def write_xml(data: Any, path: Path, options: WriteOptions) -> int:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(_DECLARATION)
        if not isinstance(data, list | Lazy) and not options.record_element:
            file.write(_element(*_root(data, options.root_element), "\n", 1) + "\n")
            return 1
        root, record = _name(options.root_element or "rows"), _name(options.record_element or "row")
        count, line = 0, "\n" + _INDENT
        file.write(f"<{root}>")
        for part in parts(data if isinstance(data, list | Lazy) else [data]):
            for item in part:
                count += 1
                try:
                    file.write(line + _element(record, item, line, 2))
                except Failure as failure:
                    raise Failure(f"row {count}: {failure.message}", failure.code) from None
        file.write(f"\n</{root}>\n" if count else f"</{root}>\n")
        return count


def _root(data: Any, root_element: str | None) -> tuple[str, Any]:
    if not root_element and isinstance(data, dict) and len(data) == 1:
        ((name, value),) = data.items()
        if not str(name).startswith((ATTRIBUTE, TEXT, MIXED)) and not isinstance(value, _MANY):
            return name, value
    return root_element or "root", data


def _element(name: str, value: Any, line: str, depth: int) -> str:
    """`line` is the line break and indentation before the element. It is empty within text, where spaces count."""
    tag = _name(name)
    if depth > MAX_DEPTH:
        raise Failure(f"elements may be nested at most {MAX_DEPTH} deep", "limit_exceeded")
    if isinstance(value, dict):
        attributes, content = _inside(name, value, line, depth)
    else:
        attributes, content = "", _escaped(name, value, _IN_TEXT)
    return f"<{tag}{attributes}>{content}</{tag}>" if content else f"<{tag}{attributes}/>"


def _inside(name: str, fields: dict[str, Any], line: str, depth: int) -> tuple[str, str]:
    has_text = fields.get(TEXT) is not None or fields.get(MIXED) is not None
    inner = line + _INDENT if line and not has_text else ""
    attributes, content = "", []
    for key, value in fields.items():
        if key == TEXT:
            content.append(_escaped(name, value, _IN_TEXT))
        elif key == MIXED:
            content.extend(_mixed(name, item, depth) for item in _items(value))
        elif not str(key).startswith(ATTRIBUTE):
            for item in _items(value):
                content.append(inner + _element(key, item, inner, depth + 1))
        elif value is not None:
            attributes += f' {_name(key[1:])}="{_escaped(key, value, _IN_ATTRIBUTE)}"'
    text = "".join(content)
    return attributes, text + line if text and inner else text


def _items(value: Any) -> Any:
    return value if type(value) is not str and isinstance(value, _MANY) else (value,)


def _mixed(name: str, item: Any, depth: int) -> str:
    if not isinstance(item, dict):
        return _escaped(name, item, _IN_TEXT)
    return "".join(_element(key, value, "", depth + 1) for key, value in item.items())


def _escaped(field: str, value: Any, special: re.Pattern[str]) -> str:
    if type(value) is not str:
        if isinstance(value, (dict, *_MANY)):
            raise Failure(f'"{field}" has {describe(value)} where XML needs text; put it under a key of its own')
        value = as_text(value)
    try:
        return special.sub(_escape, value)
    except KeyError as error:
        character = f"U+{ord(error.args[0]):04X}"
        raise Failure(f'"{field}" has the character {character}, which XML cannot hold; remove it') from None


def _escape(found: re.Match[str]) -> str:
    return _ESCAPES[found[0]]


@lru_cache(maxsize=4096)
def _name(name: str) -> str:
    """The name, if a parser takes it for one."""
    read: list[str] = []
    parser = expat.ParserCreate()
    parser.EndElementHandler = read.append
    if isinstance(name, str) and not name.startswith(("!", "?")):
        with suppress(expat.ExpatError, UnicodeError):
            parser.Parse(f"<{name}/>", True)
    if read != [name]:
        rule = 'a name starts with a letter or "_" and has no spaces or signs but "-" and "."'
        raise Failure(f"{describe(name)} cannot be a name in XML; rename it: {rule}")
    return name
