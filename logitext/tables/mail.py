"""Read one mail, or a mailbox of them, as a row each: the subject and what a recipient reads."""

import email
import email.policy
import re
from collections.abc import Iterator
from email.headerregistry import HeaderRegistry
from email.message import Message
from html.parser import HTMLParser

from logitext.errors import InputError
from logitext.tables.lines import MAILBOX_SEPARATOR
from logitext.tables.rows import MESSAGE_COLUMN, Contents, Row

_HEADERS = ("from", "to", "date", "subject")
# Spam has malformed addresses, which the parsers of particular headers fail on.
_POLICY = email.policy.default.clone(header_factory=HeaderRegistry(use_default_map=False))
_BLOCKS = re.compile("br|div|h[1-6]|li|p|t[dhr]|blockquote")


def read_mail(lines: Iterator[str]) -> Contents:
    return Contents([*_HEADERS, "attachments", MESSAGE_COLUMN], _rows(lines))


def _rows(lines: Iterator[str]) -> Iterator[Row]:
    start, taken, is_mailbox = 1, list[str](), False
    for number, line in enumerate(lines, 1):
        if (is_mailbox or not taken) and MAILBOX_SEPARATOR.match(line):
            if taken:
                yield _row(start, taken)
            start, taken, is_mailbox = number, [], True
        elif taken or line.strip():
            # With a space after `base64`, the standard library would leave a part encoded.
            line = line.rstrip(" \t\r\n") + "\n"
            taken.append(re.sub(r"^>(>*From )", r"\1", line) if is_mailbox else line)
    if taken:
        yield _row(start, taken)


def _row(line: int, lines: list[str]) -> Row:
    try:
        raw = "".join(lines).encode(errors="surrogateescape")
        mail = email.message_from_bytes(raw, policy=_POLICY)
        parts = [part for part in mail.walk() if not part.is_multipart()]
    except RecursionError:
        raise InputError(f"line {line}: the parts of this mail are nested too deeply") from None
    if not mail.keys():
        raise InputError(f"line {line}: this is not a mail, as it has no header such as `From:`")
    cells = {name: str(mail.get(name, "")) for name in _HEADERS}
    kept, seen = [cells["subject"]], set[str]()
    for part in parts:
        # The HTML of a mail mostly repeats its plain text, but need not: a sender can hide
        # words in either. So a later part adds those of its lines that have a new word.
        text = _text_of(part)
        kept += (each for each in text.splitlines() if not seen or not seen >= _words(each))
        seen |= _words(text)
    names = ", ".join(filter(None, (part.get_filename() for part in parts)))
    return Row(line, {**cells, "attachments": names, MESSAGE_COLUMN: "\n".join(kept).strip()})


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _text_of(part: Message) -> str:
    """Return the text of a part, which is empty for an image or a document."""
    content = part.get_payload(decode=True)
    if part.get_content_maintype() not in ("text", "multipart") or not isinstance(content, bytes):
        return ""
    try:
        text = content.decode(part.get_content_charset() or "utf-8")
    except (LookupError, ValueError):  # The charset is made up, or is not the true one.
        text = content.decode(errors="replace")
    if part.get_content_subtype() != "html":
        return text
    page = _Page()
    page.feed(text)
    page.close()
    return "\n".join(filter(None, map(str.strip, "".join(page.texts).splitlines())))


class _Page(HTMLParser):
    """Collects the text that HTML shows, and where its links lead."""

    def __init__(self) -> None:
        super().__init__()
        self.texts: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and (target := dict(attrs).get("href")):
            self.texts.append(f" <{target}> ")
        self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        if _BLOCKS.fullmatch(tag):
            self.texts.append("\n")

    def handle_data(self, data: str) -> None:
        if self.cdata_elem not in ("script", "style"):
            self.texts.append(re.sub(r"\s+", " ", data))
