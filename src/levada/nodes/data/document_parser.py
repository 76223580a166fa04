from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

from levada.data.formats.options import ReadOptions
from levada.data.values import as_text, describe
from levada.node import Context, Data, Example, Failure, Node, Outputs, Record, Rows, Table, as_rows
from levada.nodes.data._documents.document import Document
from levada.nodes.data._documents.formats import format_of, read, require_pdf_libraries


class DocumentParser(Node, type="document_parser", effect="pure"):
    """Get the text of a document, given as text or bytes, or of rows `{path, content}`.

    In HTML and DOCX a blank line parts paragraphs, and a table has a line to a row and tabs between cells. Scripts,
    styles and tracked deletions are dropped; headers, text boxes and notes are kept. Markdown keeps its marks. A PDF
    with no text at all, such as a scan, is an error unless its images are extracted. PDF needs `levada[documents]`.

    Limits in a PDF: 50,000 pages, 150 million pixels an image, and 64 MB or 200 times its size unpacked, which counts
    only deflated streams that are neither images nor encrypted. In a DOCX: 512 MB unpacked, 500 levels and no XML
    entities.
    """

    format: Literal["auto", "text", "markdown", "html", "pdf", "docx"] = "auto"
    """`auto` goes by the content and by a row's `path`."""
    extract_images: bool = False
    """Fill `images` with those that the document holds. One that it only links to is not fetched."""
    encoding: str = "utf-8"
    """Of text, Markdown and HTML that come as bytes."""

    ports = {
        "out": "The text. Given rows, rows `{path, page, text}`: pages count from 1, and only a PDF has several.",
        "metadata": "`{format, title, author, pages, pages_without_text}`. Given rows, one for each, with its `path`.",
        "images": "With `extract_images`, rows `{page, media_type, content}`. Given rows, each has its `path`.",
    }

    def __post_init__(self) -> None:
        ReadOptions(encoding=self.encoding)

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        if config.get("format") == "pdf":
            require_pdf_libraries()

    def run(self, given: Data, context: Context) -> Outputs:
        if isinstance(given, str | bytes):
            document, metadata = self._parse(context, given, "the input")
            outputs = Outputs(out="\n\n".join(document.pages), metadata=metadata)
            images: Any = [image._asdict() for image in document.images]
        else:
            rows = as_rows(given, "an input that is neither text nor bytes")
            described, pictured = context.collector(), context.collector()
            pages = self._pages(context, rows, described.append, pictured.append)
            out = list(pages) if isinstance(rows, list) else Table.from_records(pages)
            outputs, images = Outputs(out=out, metadata=described.finish()), pictured.finish()
        return Outputs(outputs, images=images) if self.extract_images else outputs

    def _pages(
        self, context: Context, rows: Rows, on_metadata: Callable[[Record], None], on_image: Callable[[Record], None]
    ) -> Iterator[Record]:
        for number, row in enumerate(rows, 1):
            context.checkpoint()
            source, content = {"path": row.get("path")}, row.get("content")
            if not isinstance(content, str | bytes):
                raise Failure(f'row {number} needs text or bytes as its "content", not {describe(content)}')
            document, metadata = self._parse(context, content, as_text(source["path"]) or f"row {number}")
            on_metadata(source | metadata)
            for image in document.images:
                on_image(source | image._asdict())
            for page, text in enumerate(document.pages, 1):
                yield source | {"page": page, "text": text}

    def _parse(self, context: Context, content: str | bytes, name: str) -> tuple[Document, Record]:
        found = format_of(content, name) if self.format == "auto" else self.format
        document = read(content, name, found, self.encoding, self.extract_images)
        pages = len(document.pages)
        blank = [page for page, text in enumerate(document.pages, 1) if not text.strip()]
        if found == "pdf" and len(blank) == pages and not document.images:
            raise Failure(f'"{name}" has no text layer, as a scan has none; run OCR on it, or set "extract_images"')
        if blank:
            context.log(
                f'"{name}" has no text on {len(blank):,} of {pages:,} pages, first on page {blank[0]}', "warning"
            )
        properties = {key: document.properties.get(key) or None for key in ("title", "author")}
        return document, {"format": found, **properties, "pages": pages, "pages_without_text": blank}

    examples = [
        Example(
            {},
            given="<h1>Tides</h1><table><tr><td>High<td>06:10<tr><td>Low<td>12:25</table>",
            out="Tides\n\nHigh\t06:10\nLow\t12:25",
        ),
        Example(
            {},
            given=[{"path": "notes.md", "content": "# Sluices"}],
            out=[{"path": "notes.md", "page": 1, "text": "# Sluices"}],
        ),
    ]
