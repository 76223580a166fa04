from io import BytesIO
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import pytest

from levada.data.formats.zipped import MAX_MEMBERS, open_zip
from levada.problems import Failure


def zipped(members, compression=ZIP_DEFLATED):
    buffer = BytesIO()
    with ZipFile(buffer, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def refusal(content, **limits):
    with pytest.raises(Failure) as caught, open_zip(content, "a.docx", **limits) as archive:
        archive.read("a")
    return caught.value


def test_a_small_document_opens_however_well_it_packs():
    with open_zip(zipped({"a": bytes(1 << 20)}), "a.docx") as archive:
        assert len(archive.read("a")) == 1 << 20


def test_a_document_that_unpacks_too_far_is_refused():
    assert "200 times its size" in refusal(zipped({"a": bytes(33 << 20)})).message


def test_a_document_past_the_size_limit_is_refused():
    assert refusal(zipped({"a": bytes(2 << 20)}), max_bytes=1 << 20).code == "limit_exceeded"


def test_a_document_of_too_many_parts_is_refused():
    assert "10,001 parts" in refusal(zipped(dict.fromkeys(map(str, range(MAX_MEMBERS + 1)), ""))).message


def test_an_unusual_compression_is_refused():
    assert "packed in a way" in refusal(zipped({"a": "text"}, ZIP_BZIP2)).message


def test_a_cut_file_is_called_damaged():
    assert "damaged or cut short" in refusal(zipped({"a": "text"})[:-30]).message
