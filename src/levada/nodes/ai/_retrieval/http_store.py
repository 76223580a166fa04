"""`HttpStore`: any vector store that takes a search as a POST of JSON."""

from typing import Annotated, Any

from levada.data.values import describe, kind_of
from levada.node import Context, Failure, Filled, Record, Sees, Settings, Template
from levada.nodes.connectors._http import BodyText, Client, HeaderValue, Request, Url, encode_body
from levada.problems import suggest

_NAMES = ("embedding", "top_k")


class HttpStore(Settings, mixin=True):
    vector_store_url: Url | None = None
    """In place of `store`: where to POST the search."""
    body_template: Annotated[Any, Sees(_NAMES)] = None
    """The body of that search, as a mapping or as JSON text. It sees `embedding` and `top_k`."""
    headers: dict[str, HeaderValue] = {}
    """Sent with that search."""
    response_path: str = "result"
    """Where the list of documents is in its response, with dots between keys. Empty if that is the list itself."""
    document_content_field: str = "payload.text"
    """Where the text is in each of those documents. Empty if each is a text."""

    async def posted_search(self, context: Context, vector: list[float], top_k: int, timeout: float) -> list[Any]:
        """The documents, as the store gave them."""
        assert self.vector_store_url
        headers = {name.lower(): str(value) for name, value in self.headers.items()}
        body = encode_body(_body(self.body_template, context, vector, top_k), "json", headers.get("content-type"))
        response = await Client(context, timeout=timeout).send(Request("POST", self.vector_store_url, headers, body))
        try:
            found = response.body("json")
        except Failure:
            raise response.refusal(" with a body that is not JSON") from None
        documents = _at(found, self.response_path, "response_path", "the store's response")
        if not isinstance(documents, list):
            raise Failure(
                f'"response_path" leads to {kind_of(documents)}, not to a list of documents', "invalid_config"
            )
        return documents[:top_k]

    def texts_of(self, documents: list[Record]) -> list[str]:
        field, texts = self.document_content_field, []
        for number, document in enumerate(documents, 1):
            text = _at(document, field, "document_content_field", f"document {number}")
            if not isinstance(text, str):
                raise Failure(f'"document_content_field" leads to {describe(text)} in document {number}, not to text')
            texts.append(text)
        return texts


def _body(written: Any, context: Context, *given: Any) -> Any:
    """JSON text goes in pieces, so that what its templates give is escaped."""
    if isinstance(written, Template):
        parts = written.parts
        return BodyText([p if isinstance(p, str) else Filled(p.bind(context, *_NAMES)(*given), False) for p in parts])
    return _filled(written, context, *given)


def _filled(written: Any, context: Context, *given: Any) -> Any:
    if isinstance(written, dict):
        return {key: _filled(part, context, *given) for key, part in written.items()}
    if isinstance(written, list):
        return [_filled(part, context, *given) for part in written]
    return written.bind(context, *_NAMES)(*given) if isinstance(written, Template) else written


def _at(value: Any, path: str, setting: str, what: str) -> Any:
    for key in filter(None, path.split(".")):
        if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        elif isinstance(value, dict) and key in value:
            value = value[key]
        else:
            there = suggest(key, value, "keys") if isinstance(value, dict) else f"it has {kind_of(value)} there"
            raise Failure(f'"{setting}" is "{path}", but {what} has no "{key}"; {there}', "invalid_config")
    return value
