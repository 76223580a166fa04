"""PDF, by PDFium."""

import threading
from contextlib import closing
from io import BytesIO
from typing import Any

import pypdfium2 as pdfium

from levada.data.budget import holding
from levada.data.work import current_work
from levada.node import Failure
from levada.nodes.data._documents.document import Document, Image
from levada.nodes.data._documents.pdf_size import check_unpacked_size

MAX_PAGES = 50_000
MAX_PIXELS = 150_000_000

_PDFIUM = threading.RLock()
"""PDFium is not thread-safe, even across documents. All that it opens is closed before this is released."""
_LOCKED = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
_BREAKING_HYPHEN = "\ufffe"
"""PDFium's mark for a hyphen and the line break after it."""


def read_pdf(content: bytes, name: str, with_images: bool) -> Document:
    check_unpacked_size(content, name)
    with holding(_PDFIUM):
        try:
            with closing(pdfium.PdfDocument(content)) as pdf:
                return _read(pdf, name, with_images)
        except pdfium.PdfiumError as error:
            if error.err_code in _LOCKED:
                raise Failure(f'"{name}" is protected by a password; save a copy without one') from None
            raise Failure(f'"{name}" is damaged, cut short or no PDF; get or save it again. {error}') from None


def _read(pdf: Any, name: str, with_images: bool) -> Document:
    if len(pdf) > MAX_PAGES:
        raise Failure(f'"{name}" has {len(pdf):,} pages, and the limit is {MAX_PAGES:,}; split it', "limit_exceeded")
    document = Document([], {key.lower(): pdf.get_metadata_value(key) for key in ("Title", "Author")}, [])
    for position in range(len(pdf)):
        current_work().checkpoint()
        with closing(pdf[position]) as page:
            text = page.get_textpage().get_text_range(errors="replace")
            document.pages.append(text.replace("\r\n", "\n").replace(_BREAKING_HYPHEN, "-\n"))
            pictures = page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]) if with_images else ()
            document.images.extend(_image(picture, name, position + 1) for picture in pictures)
    return document


def _image(picture: Any, name: str, page: int) -> Image:
    current_work().checkpoint()
    if picture.get_filters(skip_simple=True) == ["DCTDecode"]:
        return Image("image/jpeg", bytes(picture.get_data(decode_simple=True)), page)
    width, height = picture.get_px_size()
    if width * height > MAX_PIXELS:
        raise Failure(f'page {page} of "{name}" has an image of more than {MAX_PIXELS:,} pixels', "limit_exceeded")
    png = BytesIO()
    with closing(picture.get_bitmap()) as bitmap:
        bitmap.to_pil().save(png, "PNG")
    return Image("image/png", png.getvalue(), page)
