"""Mail is read as mail, and a file that is not one message a line is refused with the cause."""

import gzip
import io
import json
import zipfile
from email.message import EmailMessage

import pytest
from click.testing import CliRunner

import logitext as lt
from logitext.cli import main
from logitext.tables.reading import read_table

THREAT = "Park there again and I will break your legs. Café closed."
SEPARATOR = b"From MAILER-DAEMON Mon Jan  4 16:47:57 2027\n"


def mail(text, subject="Parking", html=None, **how):
    message = EmailMessage()
    message["From"], message["Subject"] = "Ann <a@example.org>", subject
    message.set_content(text, **how)
    if html:
        message.add_alternative(html, subtype="html")
    return message


def texts(folder, name, content, **options):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return [row.cells.get("text") for row in read_table(folder / name, **options)]


@pytest.mark.parametrize("name", ["a.eml", "saved.txt"])
@pytest.mark.parametrize(
    "how",
    [{"cte": "base64"}, {"cte": "quoted-printable"}, {"cte": "8bit", "charset": "latin-1"}],
    ids=str,
)
def test_a_mail_is_one_message_with_its_subject(tmp_path, name, how):
    content = bytes(mail(THREAT, "Où est-il", **how))

    assert texts(tmp_path, name, content) == [f"Où est-il\n{THREAT}"]


@pytest.mark.parametrize("separator", [SEPARATOR, b"From \n"])
@pytest.mark.parametrize("name", ["box.mbox", "Inbox", "box.mbox.gz"])
def test_a_mailbox_has_a_row_for_each_mail(tmp_path, name, separator):
    mails = [mail(THREAT, cte="base64"), mail("Two lines.\n>From me.", "News")]
    content = b"\n".join(separator + bytes(each) for each in mails)

    found = texts(tmp_path, name, gzip.compress(content) if name.endswith("gz") else content)

    assert found == [f"Parking\n{THREAT}", "News\nTwo lines.\nFrom me."]


def test_spaces_at_the_ends_of_lines_hide_nothing(tmp_path):
    content = bytes(mail(THREAT, cte="base64")).replace(b"\n", b" \r\n")

    assert texts(tmp_path, "a.eml", content) == [f"Parking\n{THREAT}"]


def test_a_piped_mail_is_judged_whole(tmp_path):
    (tmp_path / "p.lt").write_text('```(M:str)```\n```\nthreat = matches(M, r"legs")\n```')
    arguments = ["classify", str(tmp_path / "p.lt"), "-", "--json"]

    result = CliRunner().invoke(main, arguments, input=bytes(mail(THREAT, cte="base64")))

    assert json.loads(result.stdout)["threat"] is True


def test_what_only_the_html_says_is_read_too(tmp_path):
    html = '<style>p{}</style><p>Hello</p><p>P<b>a</b>y &amp; go<a href="http://a.example"></a>'
    message = mail("Hello", html=html)
    message.add_attachment(b"\xff\xd8", "image", "jpeg", filename="gate.jpg")

    assert texts(tmp_path, "a.eml", bytes(message)) == [
        "Parking\nHello\nPay & go <http://a.example>"
    ]
    assert read_table(tmp_path / "a.eml").sample[0]["attachments"] == "gate.jpg"


CHAT = "03/01/2027, 09:15 - Ann: Morning\n03/01/2027, 09:16 - Bob: You won!\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CHAT + "Just pay the fee.\n", "line 3 has no date and time"),
        ("[1/3/27, 9:15:02 AM] Al: Hi\nall\n[1/3/27, 9:16:00 AM] Bo: Hi\n", "line 2 has no date"),
        ("====\nGuild: X\n" + "[03/01/2027 09:15] ann\nHi\n" * 3, "line 4 has no date"),
        ("<!DOCTYPE html>\n<p>Hello</p>\n", "HTML"),
        ("Subject: Hi\nContent-Transfer-Encoding: base64\n\nSGk=\n", "mail"),
    ],
)
def test_what_is_not_one_message_a_line_is_refused_unless_the_user_insists(
    tmp_path, content, cause
):
    with pytest.raises(lt.InputError, match=f"{cause}.*not one message a line"):
        texts(tmp_path, "export.txt", content)
    assert texts(tmp_path, "export.txt", content, format="lines")


@pytest.mark.parametrize(
    "content", [CHAT, "Hello\n" + CHAT, "Subject: cheap\nSubject: pills\n", "x-men: hi\n<html>\n"]
)
def test_lines_that_are_each_a_message_are_read(tmp_path, content):
    assert texts(tmp_path, "export.txt", content) == content.splitlines()


def test_messengers_bytes_become_letters(tmp_path):
    garbled = "Ещё раз".encode().decode("latin-1")
    export = {"messages": [{"content": garbled}], "thread_path": "inbox/bob_1"}
    (tmp_path / "message_1.json").write_text(json.dumps(export))

    (row,) = read_table(tmp_path / "message_1.json")

    assert row.cells["messages.content"] == "Ещё раз"


def word_file():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", "<w:document/>")
    return content.getvalue()


@pytest.mark.parametrize("command", ["annotate FILE", "lint FILE", "classify p.lt FILE"])
@pytest.mark.parametrize(
    ("content", "kind"), [(b"%PDF-1.4\n1 0 obj\n", "a PDF"), (word_file(), "a Word")], ids=len
)
def test_a_pdf_or_word_file_is_named_as_such(tmp_path, monkeypatch, command, content, kind):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.lt").write_text("```(M:str)```\n```\nlong = length(M) > 9\n```")
    (tmp_path / "FILE").write_bytes(content)

    result = CliRunner().invoke(main, command.split())

    assert (result.exit_code, f"is {kind} file" in result.stderr) == (2, True)


def test_a_text_without_headers_is_no_mail(tmp_path):
    with pytest.raises(lt.InputError, match="line 1: this is not a mail"):
        texts(tmp_path, "box.mbox", "Just some words\n")
