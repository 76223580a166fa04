import json
from io import BytesIO

import openpyxl
import pytest

from levada.nodes.connectors._email.attachments import MOST_BYTES
from levada.problems import Invalid

ENCODED_BREAK = "=?utf-8?q?a=0D=0ABcc:_eve@example.org?="


def attached(received):
    parts = received.message.iter_attachments()
    return {part.get_filename(): (part.get_content_type(), part.get_payload(decode=True)) for part in parts}


def body(received, kind):
    return received.message.get_body([kind]).get_content().replace("\r\n", "\n").removesuffix("\n")


def test_all_recipients_get_it_once_and_blind_copies_are_not_shown(sent):
    mail = sent(
        to='ana@example.com, "Lima, Rui" <rui@example.com>',
        cc=["Zé <ze@example.com>", "ana@example.com"],
        bcc="audit@example.com",
        reply_to="help@example.com",
    )

    assert mail.recipients == ["ana@example.com", "rui@example.com", "ze@example.com", "audit@example.com"]
    assert [each.display_name for each in mail.message["To"].addresses] == ["", "Lima, Rui"]
    assert (mail.message["Cc"], mail.message["Reply-To"]) == (
        "Zé <ze@example.com>, ana@example.com",
        "help@example.com",
    )
    assert b"audit" not in mail.content


def test_the_output_names_the_mail(send, smtp):
    output = send(smtp).output

    message_id = smtp.received[0].message["Message-ID"]
    assert output == {"message_id": message_id, "recipients": ["ana@example.com"], "reply": "Queued as 1"}


def test_a_template_gives_several_recipients_as_a_list(sent):
    mail = sent(["ana@example.com", "Rui <rui@example.com>"], to="{{ data }}")

    assert mail.recipients == ["ana@example.com", "rui@example.com"]


@pytest.mark.parametrize(
    "to", ["{{ data }}", "Customer <{{ data }}>", ["{{ data }}"], "{{ data }}@example.com"], ids=str
)
@pytest.mark.parametrize(
    "given",
    [
        "a@example.com, eve@example.org",
        "a@example.com, Eve <eve@example.org>",
        "a@example.com\r\nBcc: eve@example.org",
        "",
    ],
)
def test_text_from_data_is_one_address_or_nothing_is_sent(send, smtp, to, given):
    assert send(smtp, given, to=to).error.code == "invalid_config"
    assert smtp.received == []


@pytest.mark.parametrize("name", ["eve@example.org, Ana", 'Eve" <eve@example.org>, "', "Conceição, <eve@example.org>"])
def test_a_name_from_data_stays_a_name(sent, name):
    mail = sent(name, to="{{ data }} <ana@example.com>")

    assert mail.recipients == ["ana@example.com"]
    assert [(each.display_name, each.addr_spec) for each in mail.message["To"].addresses] == [(name, "ana@example.com")]


def test_an_empty_list_of_recipients_fails(send, smtp):
    assert send(smtp, [], to="{{ data }}").error.message == "the mail has no recipient"


def test_addresses_outside_ascii_are_delivered(sent):
    assert sent(to="ana@straße.example, joão@example.com").recipients == [
        "ana@xn--strae-oqa.example",
        "joão@example.com",
    ]


def test_a_line_break_in_the_subject_is_refused(send, smtp):
    assert "line break" in send(smtp, "Hi\nBcc: eve@example.org", subject="{{ data }}").error.message


@pytest.mark.parametrize("subject", [ENCODED_BREAK, "Relatório de março ✓ " * 9 + "fim", "x" * 2000], ids=len)
def test_a_subject_arrives_as_it_was_given(sent, subject):
    mail = sent(subject, subject="{{ data }}")

    assert (mail.message["Subject"], mail.message["Bcc"]) == (subject, None)


def test_the_input_is_the_text_and_no_line_of_it_ends_the_mail(sent):
    text = "Olá\n.\nMAIL FROM:<eve@example.org>\n" + "long " * 500 + "line"

    mail = sent(text)

    assert body(mail, "plain") == text
    assert mail.content.isascii()


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("<p>{{ note }}</p>", "<p>&lt;a b=&quot;/&quot;&gt;</p>"),
        ('<p title="1 > {{ note }}">', '<p title="1 > &lt;a b=&quot;/&quot;&gt;">'),
        ("<p title={{ note }}>", "<p title=&#60;a&#32;b&#61;&#34;&#47;&#34;&#62;>"),
        ('<a href="https://example.com/{{ note }}">', '<a href="https://example.com/%3Ca%20b%3D%22%2F%22%3E">'),
        (
            '<a href="{{ link }}">{{ link }}</a>',
            '<a href="https://example.com/?a&amp;b">https://example.com/?a&amp;b</a>',
        ),
    ],
)
def test_data_is_escaped_in_html_and_not_in_text(sent, template, expected):
    given = {"note": '<a b="/">', "link": "https://example.com/?a&b"}

    mail = sent(given, html_template=template, body_template="{{ note }}")

    assert (body(mail, "html"), body(mail, "plain")) == (expected, given["note"])


def test_raw_html_is_a_whole_document_and_never_a_part(sent, send, smtp):
    assert body(sent("<b>Hi</b>", raw_html="{{ data }}"), "html") == "<b>Hi</b>"
    assert "html_template" in send(smtp, raw_html="<p>{{ data }}</p>").error.message


def test_files_bytes_text_and_rows_are_attached(sent, tmp_path):
    (tmp_path / "terms.pdf").write_bytes(b"%PDF\r\n\n\xff")
    attachments = [
        "terms.pdf",
        {"path": "terms.pdf", "filename": "condições.eml"},
        {"filename": "logo", "content": "{{ data.logo }}", "content_type": "image/png"},
        {"filename": 'a "note".txt', "content": "Olá\n"},
        {"filename": "rows.csv", "content": "{{ data.rows }}", "delimiter": ";"},
    ]

    mail = sent({"logo": b"\x89PNG", "rows": [{"a": "=1+1", "b": 2}]}, attachments=attachments)

    assert attached(mail) == {
        "terms.pdf": ("application/pdf", b"%PDF\r\n\n\xff"),
        "condições.eml": ("application/octet-stream", b"%PDF\r\n\n\xff"),
        "logo": ("image/png", b"\x89PNG"),
        'a "note".txt': ("text/plain", "Olá\n".encode()),
        "rows.csv": ("text/csv", b"a;b\n'=1+1;2\n"),
    }


@pytest.mark.parametrize("content", [{}, {"content": "{{ stock }}"}], ids=["input", "template"])
def test_a_table_is_attached_as_a_workbook(run_flow, mail_flow, smtp, tmp_path, content):
    (tmp_path / "stock.csv").write_text("sku,count\nA1,2\n")
    flow = json.loads(mail_flow(smtp, {"from": "stock"}, attachments=[{"filename": "stock.xlsx"} | content]))
    flow["steps"]["stock"] = {"type": "file_reader", "config": {"path": "stock.csv"}}

    run_flow(json.dumps(flow)).raise_for_status()

    workbook = openpyxl.load_workbook(BytesIO(attached(smtp.received[0])["stock.xlsx"][1]))
    assert list(workbook.active.values) == [("sku", "count"), ("A1", 2)]


def test_named_lists_of_rows_are_attached_as_sheets(run_flow, mail_flow, smtp, tmp_path):
    (tmp_path / "stock.csv").write_text("sku,count\nA1,2\n")
    content = {"Stock": "{{ stock }}", "Orders": [{"id": 7}], "Refunds": []}
    flow = json.loads(mail_flow(smtp, {"from": "stock"}, attachments=[{"filename": "may.xlsx", "content": content}]))
    flow["steps"]["stock"] = {"type": "file_reader", "config": {"path": "stock.csv"}}

    run_flow(json.dumps(flow)).raise_for_status()

    workbook = openpyxl.load_workbook(BytesIO(attached(smtp.received[0])["may.xlsx"][1]))
    assert {sheet.title: list(sheet.values) for sheet in workbook} == {
        "Stock": [("sku", "count"), ("A1", 2)],
        "Orders": [("id",), (7,)],
        "Refunds": [],
    }


def test_a_filename_or_a_name_from_data_adds_no_header(sent):
    attachments = [{"filename": "{{ data }}", "content": "x"}]

    mail = sent(ENCODED_BREAK, to="{{ data }} <ana@example.com>", attachments=attachments)

    assert b"\nBcc" not in mail.content
    assert ENCODED_BREAK.encode() not in mail.content


@pytest.mark.parametrize(
    ("attachment", "code"),
    [
        ("missing.pdf", "not_found"),
        ("huge.bin", "limit_exceeded"),
        ("files/{{ data }}", "invalid_config"),
        ({"filename": "a.csv", "content": "{{ null }}"}, "invalid_data"),
        ({"filename": "a.txt", "content_type": "text/plain; {{ data }}"}, "invalid_config"),
    ],
    ids=str,
)
def test_a_mail_does_not_go_without_its_attachment(send, smtp, tmp_path, attachment, code):
    with (tmp_path / "huge.bin").open("wb") as file:
        file.truncate(MOST_BYTES + 1)

    assert send(smtp, "../flow.yaml", attachments=[attachment]).error.code == code
    assert smtp.received == []


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"to": None}, "needs a recipient"),
        ({"to": "ana"}, "must be one address"),
        ({"sender": None}, 'needs a "sender"'),
        ({"sender": "a@example.com, b@example.com"}, "one address"),
        ({"attachments": [{"content": "x"}]}, '"path" or a "filename"'),
    ],
)
def test_settings_that_cannot_work_are_refused_before_the_run(send, smtp, config, words):
    with pytest.raises(Invalid, match=words):
        send(smtp, **config)
