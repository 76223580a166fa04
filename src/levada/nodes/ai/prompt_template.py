from typing import Annotated, Any

from levada.data.lazy import Lazy
from levada.data.values import as_text
from levada.expressions.errors import Missing
from levada.node import (
    Context,
    Data,
    Example,
    Failure,
    Node,
    Outputs,
    PositiveInt,
    Record,
    Rows,
    Sees,
    Template,
    as_rows,
)
from levada.problems import suggest

_TEXT_FIELDS = ("text", "document", "content")


class PromptTemplate(Node, type="prompt_template", effect="pure"):
    """Make a prompt from a template, the input's fields and retrieved documents.

    Given rows, a template that names their fields, or `record`, makes one prompt for each.
    """

    template: Annotated[Template, Sees(("context", "record"))]
    """The prompt. A bare name that is no step is a field of the input, and `{{ context }}` is the documents."""
    context_separator: str = "\n\n"
    """What goes between two documents."""
    max_context_length: PositiveInt | None = None
    """Most characters in `{{ context }}`. The first document that does not fit is left out, with all that follow."""

    ports = {
        "out": "The prompt, or one for each row.",
        "context": "`{used, dropped, length}`: how many documents went in and were left out, and the characters used.",
    }

    def run(self, step: Context, given: Data = None, *, context: Data = None) -> Outputs:
        names = {reference.name for reference in self.template.references}
        if context is not None and "context" not in names:
            raise Failure('the input "context" would be lost, as "template" has no {{ context }}', "invalid_config")
        if context is None and any(each.name == "context" and not each.guarded for each in self.template.references):
            hint = "give it as in from: {in: question, context: search}; a field of that name is record.context"
            raise Failure(f'"template" uses "context", but that input is missing or null; {hint}', "invalid_config")
        joined, report = self._join(_documents(context), step)
        return Outputs(out=self._fill(given, None if context is None else joined, step), context=report)

    def _join(self, documents: list[Any] | Lazy, step: Context) -> tuple[str, Record]:
        texts: list[str] = []
        length = 0
        for text in map(_text_of, documents):
            step.checkpoint()
            longer = length + len(text) + (len(self.context_separator) if texts else 0)
            if self.max_context_length and longer > self.max_context_length:
                break
            texts.append(text)
            length = longer
        if dropped := len(documents) - len(texts):
            limit = f'"max_context_length" ({self.max_context_length:,})'
            if not texts:
                message = f"the first document alone has {longer:,} characters, more than {limit}"
                raise Failure(f"{message}; raise it, or split the documents with text_chunker", "limit_exceeded")
            step.log(f"the last {dropped:,} of {len(documents):,} documents do not fit in {limit}", "warning")
        return self.context_separator.join(texts), {"used": len(texts), "dropped": dropped, "length": length}

    def _fill(self, given: Any, joined: str | None, step: Context) -> Any:
        names = {reference.name for reference in self.template.references} - {"context"}
        if isinstance(given, list | Lazy):
            bare = sorted(name for name in names - {"record"} if _is_field(name, step))
            if bare or "record" in names:
                return self._fill_each(as_rows(given), bare, joined, step)
        elif "record" in names:
            _require_fields(self.template, [], as_rows(given)[0])
        return as_text(self.template.bind(step, "context", "record")(joined, given))

    def _fill_each(self, rows: Rows, bare: list[str], joined: str | None, step: Context) -> list[str] | Lazy:
        fill = self.template.bind(step, "context", "record", *bare)
        prompts = step.collector()
        present: Record = {}
        for row in rows:
            step.checkpoint()
            present |= row
            prompt = as_text(fill(joined, row, *map(row.get, bare)))
            prompts.append(prompt, len(prompt))
        if len(rows):
            _require_fields(self.template, bare, present)
        return prompts.finish()

    examples = [
        Example(
            {"template": "{{ context }}\nQ: {{ question }}", "context_separator": " | ", "max_context_length": 30},
            given={"question": "When is it open?"},
            inputs={"context": [{"text": "Opens at 9."}, {"text": "Shuts at 5."}, {"text": "Dogs are welcome."}]},
            out="Opens at 9. | Shuts at 5.\nQ: When is it open?",
            ports={"context": {"used": 2, "dropped": 1, "length": 25}},
        ),
        Example(
            {"template": "Describe {{ name }}."},
            given=[{"name": "a levada"}, {"name": "a weir"}],
            out=["Describe a levada.", "Describe a weir."],
        ),
    ]


def _documents(context: Any) -> list[Any] | Lazy:
    if isinstance(context, list | Lazy):
        return context
    return [] if context is None else [context]


def _text_of(document: Any) -> str:
    """Of a record without any of the usual fields for it, the whole record."""
    fields = document if isinstance(document, dict) else {}
    return as_text(next((fields[key] for key in _TEXT_FIELDS if fields.get(key) is not None), document))


def _is_field(name: str, step: Context) -> bool:
    """Given rows, the step knows every other name."""
    try:
        step.lookup(name)
    except Missing:
        return True
    return False


def _require_fields(template: Template, bare: list[str], present: Record) -> None:
    """A field that only some rows lack is null in those, as in a table. One that all lack is a slip."""
    needed = [each for each in template.references if not each.guarded]
    of_record = [each.path[0] for each in needed if each.name == "record" and each.path]
    for name in of_record + [each.name for each in needed if each.name in bare]:
        if name not in present:
            raise Missing(f'"template" names "{name}", which the input lacks; {suggest(name, present, "fields")}')
