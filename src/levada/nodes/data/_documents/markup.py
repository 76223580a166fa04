"""HTML and Markdown."""

import re
from base64 import b64decode
from html.parser import HTMLParser

from levada.node import Failure, Record
from levada.nodes.data._documents.document import Document, Image
from levada.nodes.data._documents.layout import Layout

_UNSEEN = frozenset({"script", "style", "template", "title"})
_GAPS = {
    **dict.fromkeys(("p", "h1", "h2", "h3", "h4", "h5", "h6", "pre", "blockquote", "hr", "ul", "ol", "dl"), "\n\n"),
    **dict.fromkeys(("article", "aside", "figure", "footer", "form", "header", "main", "nav", "section"), "\n\n"),
    **dict.fromkeys(("address", "br", "caption", "center", "dd", "details", "div", "dt", "fieldset"), "\n"),
    **dict.fromkeys(("figcaption", "legend", "li", "option", "summary", "textarea"), "\n"),
}
_EMBEDDED = re.compile(r"data:(image/[\w.+-]{1,40});base64,((?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2,3})?)")
_HEADING = re.compile(r"\s*# (.+)")
_SPACES = re.compile(r"[ \t\r\n\f]+")


def read_markdown(source: str, with_images: bool) -> Document:
    """Markdown is text already, and its marks carry the structure, so they stay."""
    heading = _HEADING.match(source)
    return Document([source], {"title": heading and heading[1].strip()}, _embedded(source) if with_images else [])


def read_html(source: str, name: str, with_images: bool) -> Document:
    page = _Page()
    # Closing takes quadratic time over an unfinished tag, which a browser drops too. The comment ends the text.
    try:
        page.feed(source + "<!---->")
    except ValueError:
        raise Failure(f'"{name}" has a character reference of thousands of digits', "limit_exceeded") from None
    return Document([page.layout.text()], page.properties, _embedded(source) if with_images else [])


def _embedded(source: str) -> list[Image]:
    return [Image(found[1], b64decode(found[2] + "==")) for found in _EMBEDDED.finditer(source)]


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.layout = Layout()
        self.properties: Record = {}
        self._unseen: str | None = None
        self._keeps_spaces = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._unseen:
            return
        if tag in _GAPS:
            self.layout.part(_GAPS[tag])
            self._keeps_spaces |= tag == "pre"
        elif tag in ("td", "th"):
            self.layout.start_cell()
        elif tag == "tr":
            self.layout.start_row()
        elif tag == "table":
            self.layout.start_table()
        elif tag in _UNSEEN:
            self._unseen = tag
        elif tag == "meta" and ("name", "author") in attrs:
            self.properties["author"] = dict(attrs).get("content")

    def handle_endtag(self, tag: str) -> None:
        if self._unseen:
            self._unseen = None if tag == self._unseen else self._unseen
        elif tag in _GAPS:
            self.layout.part(_GAPS[tag])
            self._keeps_spaces &= tag != "pre"
        elif tag == "table":
            self.layout.end_table()

    def handle_data(self, data: str) -> None:
        if self._unseen == "title":
            self.properties.setdefault("title", " ".join(data.split()))
        elif self._unseen:
            return
        elif self._keeps_spaces:
            self.layout.write(data)
        else:
            text = _SPACES.sub(" ", data)
            if text.startswith(" "):
                self.layout.space()
            if words := text.strip(" "):
                self.layout.write(words)
            if text.endswith(" "):
                self.layout.space()

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """To a browser `<![...>` is a comment. Older Pythons raise on most of them."""
        end = self.rawdata.find(">", i)
        return end + 1 if end >= 0 else -1
