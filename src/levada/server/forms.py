"""A flow's `input` as a form, and a filled form as its input."""

import os
from contextlib import suppress
from html import escape
from typing import Any

from levada.data.json_schema import target_of
from levada.data.values import as_text, from_json, parse_boolean, parse_number
from levada.flow.model import CheckedFlow
from levada.node import Reply
from levada.problems import Failure
from levada.server.callers import RUN_HEADER
from levada.server.pages import page

ONCE_FIELD = "levada-once"
"""Holds a key of the page's own, so that sending it twice starts one run."""

_INPUT_TYPES = {"email": "email", "uri": "url", "date": "date", "password": "password"}
_LIMITS = {"minimum": "min", "maximum": "max", "minLength": "minlength"}


class Field:
    def __init__(self, name: str, schema: dict[str, Any], is_required: bool) -> None:
        self.name = name
        self.schema = schema
        self.is_required = is_required
        types = schema.get("type", "string")
        written = types if isinstance(types, str) else next((one for one in types if one != "null"), "string")
        self.kind = "choice" if "enum" in schema else "file" if schema.get("format") == "file" else written

    def html(self, sent: dict[str, Any] | None) -> str:
        shown = self.schema.get("default") if sent is None else sent.get(self.name)
        hint = f"<small>{escape(self.schema['description'])}</small>" if "description" in self.schema else ""
        title, control = f"<span>{escape(self.schema.get('title', self.name))}</span>", self._control(shown)
        return f"<label>{control + title + hint if self.kind == 'boolean' else title + hint + control}</label>"

    def _control(self, shown: Any) -> str:
        name = f'name="{escape(self.name)}"'
        if self.kind == "boolean":
            return f'<input type="checkbox" {name} value="true"{" checked" * (shown in (True, "true"))}>'
        name += " required" * self.is_required
        if self.kind == "file":
            return f'<input type="file" {name}>'
        text = escape(as_text(shown))
        if self.kind == "choice":
            choices = ["", *(escape(as_text(choice)) for choice in self.schema["enum"])]
            options = (f'<option value="{one}"{" selected" * (one == text)}>{one}</option>' for one in choices)
            return f"<select {name}>{''.join(options)}</select>"
        if self.kind in ("array", "object") or self.schema.get("format") == "textarea":
            return f'<textarea {name} rows="5"{" placeholder=JSON" * (self.kind != "string")}>\n{text}</textarea>'
        limits = "".join(f' {html}="{self.schema[key]}"' for key, html in _LIMITS.items() if key in self.schema)
        if self.kind in ("integer", "number"):
            step = "1" if self.kind == "integer" else "any"
            return f'<input type="number" step="{step}" {name} value="{text}"{limits}>'
        return f'<input type="{_INPUT_TYPES.get(self.schema.get("format", ""), "text")}" {name} value="{text}"{limits}>'

    def read(self, sent: Any) -> Any:
        """What cannot be read as its type stays text, for the schema to refuse by name."""
        value = None
        if isinstance(sent, str):
            with suppress(Failure):
                value = self._typed(sent)
        return sent if value is None else value

    def _typed(self, text: str) -> Any:
        if self.kind == "choice":
            return next((choice for choice in self.schema["enum"] if as_text(choice) == text), None)
        if self.kind in ("integer", "number"):
            return parse_number(text)
        if self.kind == "boolean":
            return parse_boolean(text)
        return from_json(text) if self.kind in ("array", "object") else text


def fields_of(flow: CheckedFlow) -> list[Field]:
    schema = flow.input_schema.schema if flow.input_schema else {}
    whole = target_of(schema, schema) | schema
    return [
        Field(name, target_of(part, schema) | part if isinstance(part, dict) else {}, name in whole.get("required", ()))
        for name, part in whole.get("properties", {}).items()
    ]


def input_from(flow: CheckedFlow, sent: dict[str, Any]) -> dict[str, Any]:
    """A field left empty is absent, and a box left empty is false."""
    input = {name: value for name, value in sent.items() if name != ONCE_FIELD and value != ""}
    for field in fields_of(flow):
        if field.name in input:
            input[field.name] = field.read(sent[field.name])
        elif field.kind == "boolean":
            input[field.name] = False
    return input


def form_page(flow: CheckedFlow, sent: dict[str, Any] | None = None, complaint: str | None = None) -> Reply:
    content = (
        f"<p>{escape(flow.keys.description or '')}</p>"
        + (f'<p role="alert">{escape(complaint)}</p>' if complaint else "")
        + '<form method="post" enctype="multipart/form-data">'
        + "".join(field.html(sent) for field in fields_of(flow))
        + f'<input type="hidden" name="{ONCE_FIELD}" value="{os.urandom(16).hex()}"><button>Send</button></form>'
    )
    return page(flow.name, content, 422 if complaint else 200)


def receipt_page(flow: CheckedFlow, run_id: str) -> Reply:
    shown = page(flow.name, f"<p>Received. The reference is <code>{run_id}</code>.</p>", 202)
    return shown._replace(headers=shown.headers | {RUN_HEADER: run_id})
