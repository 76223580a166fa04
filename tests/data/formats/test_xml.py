from datetime import date

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from levada.data.formats import xml_parser
from levada.data.formats.options import ReadOptions, WriteOptions
from levada.data.formats.xml_reader import read_xml
from levada.data.formats.xml_writer import write_xml
from levada.data.table import Table
from levada.problems import Failure


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.xml"


@pytest.fixture
def read(path):
    def read(xml, **options):
        path.write_bytes(xml.encode() if isinstance(xml, str) else xml)
        found = read_xml([path], ReadOptions(**options))
        return found.load() if isinstance(found, Table) else found

    return read


@pytest.fixture
def write(path):
    def write(data, **options):
        write_xml(data, path, WriteOptions(**options))
        return path.read_text().partition("\n")[2]

    return write


def refusal(action, *arguments, **options):
    with pytest.raises(Failure) as caught:
        action(*arguments, **options)
    return caught.value.message


@pytest.mark.parametrize(
    ("xml", "value"),
    [
        ("<a> 007 </a>", " 007 "),
        ("<a/>", None),
        ("<a>x &amp; <![CDATA[<y>]]><!-- note --></a>", "x & <y>"),
        ('<a unit="kg">2</a>', {"@unit": "kg", "#text": "2"}),
        ("<a>\n <b>1</b>\n <c/>\n <b>2</b>\n</a>", {"b": ["1", "2"], "c": None}),
        ('<a xmlns:p="urn:p"><p:b>1</p:b></a>', {"@xmlns:p": "urn:p", "p:b": "1"}),
        ("<a>Pay <b>now</b>, please</a>", {"#mixed": ["Pay ", {"b": "now"}, ", please"]}),
    ],
)
def test_an_element_maps_to_a_value_and_back(read, write, xml, value):
    assert read(xml) == {"a": value}
    assert read(write({"a": value})) == {"a": value}


def test_an_element_that_repeats_anywhere_is_a_list_everywhere(read):
    found = read("<r><o><i>1</i></o><o><i>2</i><i>3</i></o></r>")
    assert found == {"r": {"o": [{"i": ["1"]}, {"i": ["2", "3"]}]}}


def test_an_element_with_an_attribute_anywhere_is_an_object_everywhere(read):
    assert read('<r><p>1</p><p in="EUR">2</p></r>') == {"r": {"p": [{"#text": "1"}, {"@in": "EUR", "#text": "2"}]}}


def test_a_late_repeat_makes_a_list_of_the_early_rows_too(read, monkeypatch):
    monkeypatch.setattr(xml_parser, "_PIECE_BYTES", 16)
    rows = read("<r><o><i>1</i></o><o/><o><i>2</i><i>3</i></o></r>", record_element="o")
    assert rows == [{"i": ["1"]}, {"i": None}, {"i": ["2", "3"]}]


def test_rows_are_found_at_any_depth_with_or_without_their_prefix(read):
    xml = '<r xmlns:p="urn:p"><title>x</title><all><p:o id="1"/><p:o id="2">text</p:o></all></r>'
    assert read(xml, record_element="o") == [{"@id": "1", "#text": None}, {"@id": "2", "#text": "text"}]


def test_as_table_alone_takes_the_children_of_the_root(read):
    assert read("<r><o><n>1</n></o></r>", as_table=True) == [{"n": "1"}]
    assert 'set "record_element"' in refusal(read, "<r><title/><o/></r>", as_table=True)


def test_an_empty_root_has_no_rows_but_a_misspelt_element_is_an_error(read):
    assert read("<orders/>", record_element="order") == []
    assert 'did you mean "order"' in refusal(read, "<orders><order/></orders>", record_element="ordre")


def test_the_rows_of_several_files_are_joined(tmp_path):
    paths = [tmp_path / "1.xml", tmp_path / "2.xml"]
    paths[0].write_text("<r><o><a>1</a></o></r>")
    paths[1].write_text("<r><o><b>2</b></o></r>")
    assert read_xml(paths, ReadOptions(record_element="o")).load() == [{"a": "1", "b": None}, {"a": None, "b": "2"}]
    assert "2 files match" in refusal(read_xml, paths, ReadOptions())


@pytest.mark.parametrize(("encoding", "text"), [("windows-1252", "é€"), ("Shift_JIS", "日本"), ("UTF-16", "é")])
def test_the_declared_encoding_is_used(read, encoding, text):
    assert read(f'<?xml version="1.0" encoding="{encoding}"?><a>{text}</a>'.encode(encoding)) == {"a": text}


@pytest.mark.parametrize(
    ("xml", "fault"),
    [
        ("<a>\n  <b></a>", "line 2, column 8: not valid XML: mismatched tag"),
        ("", "empty or cut short"),
        (b"<a>\n\xe9</a>", "line 2, column 1"),
        ('<?xml version="1.0" encoding="martian"?><a/>', "encoding that it declares"),
        ('<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', "entities are not expanded"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "a.xml">]><a>&e;</a>', "entities are not expanded"),
        ('<!DOCTYPE a SYSTEM "a.dtd"><a>&e;</a>', "entities are not expanded"),
        ('<!DOCTYPE a SYSTEM "a.dtd"><a b="&e;"/>', "entities are not expanded"),
        ('<!DOCTYPE a [<!ATTLIST a b CDATA "x">]><a/>', "defaults are not filled in"),
        ("<a>" * 91, "at most 90 deep"),
    ],
)
def test_a_bad_document_is_refused_with_its_place(read, xml, fault):
    assert fault in refusal(read, xml)


def test_a_doctype_that_is_only_named_does_no_harm(read):
    assert read('<!DOCTYPE a SYSTEM "a.dtd"><a b="&lt;&#62;"><![CDATA[&e;]]></a>') == {
        "a": {"@b": "<>", "#text": "&e;"}
    }


def test_rows_are_written_an_element_each(write):
    xml = write([{"@id": 1, "on": date(2026, 3, 4), "tag": ["<", True], "note": None}], root_element="orders")
    assert xml.split("\n") == [
        "<orders>",
        '  <row id="1">',
        "    <on>2026-03-04</on>",
        "    <tag>&lt;</tag>",
        "    <tag>true</tag>",
        "    <note/>",
        "  </row>",
        "</orders>",
        "",
    ]


def test_a_value_without_one_outermost_key_gets_a_root(write):
    assert write({"a": [1, 2]}) == "<root>\n  <a>1</a>\n  <a>2</a>\n</root>\n"


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ({"unit price": 1}, '"unit price" cannot be a name'),
        ({'a b="c"': 1}, "cannot be a name"),
        ({"@1": 1}, "cannot be a name"),
        ({"a": "\1"}, '"a" has the character U+0001'),
        ({"a": [[1]]}, '"a" has a list where XML needs text'),
    ],
)
def test_what_xml_cannot_hold_is_refused_with_its_row(write, row, fault):
    message = refusal(write, [{}, row])
    assert message.startswith("row 2: ")
    assert fault in message


TEXT = st.text(st.characters(exclude_categories=["Cs", "Cc", "Cn"]) | st.sampled_from("\r\n\t <&]>\"'"), min_size=1)
PART = st.fixed_dictionaries({"@unit": TEXT, "#text": TEXT})
ROW = st.fixed_dictionaries({"@id": TEXT, "name": st.none() | TEXT, "part": st.lists(PART, min_size=2, max_size=3)})


@settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck))
@given(st.lists(ROW, min_size=2, max_size=4))
def test_rows_of_text_come_back_equal(path, rows):
    write_xml(Table.from_records(rows), path, WriteOptions())
    assert read_xml([path], ReadOptions(record_element="row")).load() == rows
    assert read_xml([path], ReadOptions()) == {"rows": {"row": rows}}


def test_an_element_named_in_lists_is_a_list_though_it_comes_once(read):
    xml = '<shop xmlns:p="urn:p"><order><lines><p:item>nail</p:item></lines></order></shop>'
    order = {"lines": {"p:item": ["nail"]}}
    assert read(xml, lists=["order", "item"])["shop"]["order"] == [order]
    assert read(xml, lists=["item"], record_element="order") == [order]
