import zlib
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import pytest
from PIL import Image

import levada

PICTURE = "q 9 0 0 9 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /RGB /F /AHx ID ff0000> EI Q"


def words(text):
    return f"BT /F 12 Tf 20 100 Td ({text}) Tj ET"


def pdf(*pages, trailer=""):
    font = "/Resources << /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    kids = " ".join(f"{4 + 2 * at} 0 R" for at in range(len(pages)))
    objects = ["<< /Type /Catalog /Pages 2 0 R >>", f"<< /Type /Pages /Count {len(pages)} /Kids [{kids}] >>"]
    objects.append("<< /Title (Tides) >>")
    for page in pages:
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 200 200] {font} /Contents {len(objects) + 2} 0 R >>"
        )
        objects.append(f"<< /Length {len(page)} >>\nstream\n{page}\nendstream")
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R /Info 3 0 R {trailer} >>\n%%EOF".encode()


def zipped(xml, member="word/document.xml"):
    file = BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        archive.writestr(member, xml)
    return file.getvalue()


def parsed(given, **config):
    result = levada.run_node("document_parser", config, given)
    assert result.success, result.error
    return result.outputs


@pytest.mark.parametrize(
    ("given", "config"), [("Olá", {}), ("\ufeffOlá".encode(), {}), (b"Ol\xe1", {"encoding": "cp1252"})]
)
def test_text_comes_out_as_it_is(given, config):
    assert parsed(given, format="text", **config)["out"] == "Olá"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<style>b{}</style><p>a &lt; <b>b</b>c\n d</p><script>'<p>x'</script><!-- y -->e &amp", "a < bc d\n\ne &"),
        ("<ul><li>one<li>two<br>three</ul><pre>x\n  y</pre>", "one\ntwo\nthree\n\nx\n  y"),
        ("a<table><tr><td></td> <td><p>b</p><p>c</p><td><tr><td>d<td>e</table>f", "a\n\n\tb c\t\nd\te\n\nf"),
        ("<table><tr><td>a<table><tr><td>b<td>c</table><td>d</table>", "a b c\td"),
        ("<![if x]>a<![odd>b<a <a ", "ab"),
    ],
)
def test_html_gives_what_a_reader_sees(html, text):
    assert parsed(html, format="html")["out"] == text


def test_html_gives_its_title_and_the_images_that_it_holds():
    html = '<!DOCTYPE html><title>Tides</title>a<img src="far.png"><img src="data:image/gif;base64,R0lGOA==">'
    found = parsed(html, extract_images=True)
    assert (found["out"], found["metadata"]["title"]) == ("a", "Tides")
    assert found["images"] == [{"page": 1, "media_type": "image/gif", "content": b"GIF8"}]


def test_docx_gives_paragraphs_and_tables_in_reading_order():
    made, file, png = docx.Document(), BytesIO(), BytesIO()
    Image.new("RGB", (1, 1)).save(png, "PNG")
    made.core_properties.title = "Tides"
    made.sections[0].header.paragraphs[0].text = "Harbour"
    made.add_paragraph("Before")
    for cell, text in zip(made.add_table(1, 3).rows[0].cells, ["High", "", "06:10"], strict=True):
        cell.text = text
    made.add_picture(png)
    made.add_paragraph("After")
    made.save(file)
    found = parsed(file.getvalue(), extract_images=True)
    assert (found["out"], found["metadata"]["title"]) == ("Harbour\n\nBefore\n\nHigh\t\t06:10\n\nAfter", "Tides")
    assert found["images"] == [{"page": 1, "media_type": "image/png", "content": png.getvalue()}]


def test_docx_is_read_with_its_tracked_changes_accepted():
    xml = "<w:p><w:ins><w:t>new</w:t></w:ins><w:del><w:delText>old</w:delText></w:del>"
    xml += "<w:moveFrom><w:t>x</w:t></w:moveFrom></w:p>"
    assert parsed(zipped(xml))["out"] == "new"


def test_rows_give_a_row_for_each_page(kind):
    files = {"a.bin": pdf(words("One"), PICTURE), "b.HTM": b"<i>Two</i>", "c.md": b"# Three"}
    found = parsed(kind([{"path": path, "content": content} for path, content in files.items()]))
    pages = [("a.bin", 1, "One"), ("a.bin", 2, ""), ("b.HTM", 1, "Two"), ("c.md", 1, "# Three")]
    assert found["out"] == [{"path": path, "page": page, "text": text} for path, page, text in pages]
    described = [(each["format"], each["title"], each["pages_without_text"]) for each in found["metadata"]]
    assert described == [("pdf", "Tides", [2]), ("html", None, []), ("markdown", "Three", [])]


def test_a_scan_gives_its_images_when_asked():
    [image] = parsed(pdf(PICTURE), extract_images=True)["images"]
    assert Image.open(BytesIO(image["content"])).getpixel((0, 0)) == (255, 0, 0)


def test_pdfs_may_be_read_from_many_threads():
    with ThreadPoolExecutor(4) as threads:
        texts = list(threads.map(lambda n: parsed(pdf(*[words(n)] * 20))["out"].split(), range(16)))
    assert texts == [[str(n)] * 20 for n in range(16)]


def deflated_pdf(page, layers):
    for _ in range(layers):
        page = zlib.compress(page)
    stream = b"<< /Length %d /Filter [%b] >>\nstream\n%b\n" % (len(page), b"/FlateDecode" * layers, page)
    return pdf("").replace(b"<< /Length 0 >>\nstream\n\n", stream)


@pytest.mark.parametrize("layers", [1, 2])
def test_a_pdf_that_unpacks_to_an_absurd_size_is_refused(layers):
    page = words("Ebb").encode()

    refused = levada.run_node("document_parser", {}, deflated_pdf(page + b" " * (65 << 20), layers))

    assert (refused.error_type, "200 times its size" in refused.error) == ("limit_exceeded", True)
    assert parsed(deflated_pdf(page + b" " * (1 << 20), layers))["out"] == "Ebb"


LOCK = f"/ID [<00> <00>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'11' * 32}> /U <{'22' * 32}> >>"
UNREADABLE = {
    "no text layer": pdf(PICTURE),
    "protected by a password": pdf(words("a"), trailer=LOCK),
    "cut short or no PDF": b"%PDF-1.7\n1 0 obj",
    "damaged or cut short": zipped("<p/>")[:40],
    "is damaged": zipped("<p>"),
    "no Word document": zipped("", "xl/workbook.xml"),
    "has a password": b"\xd0\xcf\x11\xe0\xa1\xb1",
    "XML entities": zipped('<!DOCTYPE p [<!ENTITY a "b">]><p>&a;</p>'),
    "times its size": zipped(" " * (40 << 20)),
    "character reference": f"<p>&#{'9' * 5000};",
    "levels deep": zipped("<p>" * 600),
    'set "encoding"': b"Ol\xe1",
}


@pytest.mark.parametrize("said", UNREADABLE)
def test_what_cannot_be_read_is_named_with_the_reason(error_of, said):
    error = error_of("document_parser", {}, [{"path": "upload", "content": UNREADABLE[said]}])
    assert said in error
    assert '"upload"' in error
