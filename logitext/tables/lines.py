"""Stream the lines of a text file, a gzip file or standard input, and take each as a message."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from logitext.errors import Advice, InputError, SettingNeeded
from logitext.files import encoding_of, require_text
from logitext.tables.rows import LOOK_AHEAD, MESSAGE_COLUMN, Row

# Text shrinks to a tenth or so. A line or a JSON array is held whole, so more could fill memory.
_MOST_EXPANSION = 200
_ALWAYS_UNPACKED = 2**26
_ENDS_WITHIN_A_LETTER = ("unexpected end of data", "truncated data")
# Read a byte at a time, UTF-16 has a control character beside each letter.
_MISREAD_UTF_16 = re.compile(r"(?:[\0-\x08][^\0-\x08]){3}")

MAILBOX_SEPARATOR = re.compile(r"From (\S* +(Mon|Tue|Wed|Thu|Fri|Sat|Sun),? |\r?$)")
FIRST_LINE_OF_MAIL = re.compile(
    rf"""{MAILBOX_SEPARATOR.pattern}|(?ix:
        (return-path|received|delivered-to|mime-version|message-id|content-type|(?-i:X|ARC|DKIM)-[\w-]+):
        | (from|to): [^\n]* @[\w.-]+>? \r?$ | date:\ \w{{3}},\ +\d+\ \w{{3}}\ \d{{4}} )""",
    re.MULTILINE,
)
_NOT_A_MESSAGE = {
    re.compile(r"(?i)(mime-version|content-transfer-encoding): *[\w.-]+\s*$"): "mail (.eml)",
    re.compile(r"[\d:.,]{9,12} --> [\d:.,]{9,12}"): "subtitles",
}
_MARKUP = re.compile(r"(?i)\s*<(!doctype\s|\?xml\s|html[\s>])")
_DATE_AND_TIME = re.compile(r"\W{0,3}\d{1,4}[./-] ?\d\d?[./-] ?\d{1,4}\W{0,2}[ T]\d\d?[:.]\d\d")


class _BoundedGzipFile(gzip.GzipFile):
    limit = _ALWAYS_UNPACKED

    def read1(self, size: int = -1) -> bytes:
        if self.tell() > self.limit:
            raise InputError(
                f"it unpacks to over {_MOST_EXPANSION} times its size; if that is right, unpack "
                "it with gunzip first"
            )
        return super().read1(size)


def read_lines(path: Path | None, encoding: str | None, *, growing: bool = False) -> Iterator[str]:
    """Yield the lines, each with its line end. A byte-order mark overrules `encoding`.

    A `growing` file may end within a letter, and its last line is then just U+FFFD.
    """
    with _standard_input() if path is None else path.open("rb") as file:
        try:
            unpacked = _unpacked(file, path)
            require_text(start := unpacked.peek(4096))
            encoding = encoding_of(start, encoding)
            # Each part of a mail names its own encoding, so its bytes must get through.
            is_mail = FIRST_LINE_OF_MAIL.match(start.decode("latin-1"))
            errors = "surrogateescape" if is_mail else "strict"
            with io.TextIOWrapper(unpacked, encoding, errors, newline="") as text:
                for number, line in enumerate(text, 1):
                    if "\0" in line and (
                        _MISREAD_UTF_16.search(line)
                        or (number == 1 and "\0" in line.rstrip("\0\r\n"))
                    ):
                        raise SettingNeeded(
                            f"line {number} has NUL bytes, so it is UTF-16 or no text at all; save "
                            "the file as UTF-8",
                            Advice("encoding", "utf-16-le"),
                        )
                    yield line
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise InputError("the gzip file is damaged or cut short; fetch it again") from None
        except LookupError:
            raise InputError(f"unknown encoding `{encoding}`; try cp1252") from None
        except UnicodeError as error:
            if growing and getattr(error, "reason", "") in _ENDS_WITHIN_A_LETTER:
                yield "\ufffd"
                return
            raise SettingNeeded(
                f"not {str(encoding).removesuffix('-sig').upper()} text; save it as UTF-8",
                Advice("encoding", "NAME (Excel often writes cp1252)"),
            ) from None


def as_messages(lines: Iterator[str], *, is_guess: bool) -> Iterator[Row]:
    """Yield a row for each line. If that `is_guess`, a file of another format is refused."""
    dated, undated, others = 0, 0, 0
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        if is_guess and not (dated or others) and _MARKUP.match(line):
            raise _not_lines("the file is HTML or XML")
        for sign, kind in _NOT_A_MESSAGE.items() if is_guess and number < LOOK_AHEAD else ():
            if sign.match(line):
                raise _not_lines(f"line {number} shows that the file is {kind}")
        if is_guess and (dated or number < LOOK_AHEAD) and _DATE_AND_TIME.match(line):
            dated += 1
        elif dated:
            undated = undated or number
        else:
            others += 1
        # Below a title it takes more, as a message or two may well begin with a date.
        if undated and dated > (2 if others else 1):
            raise _not_lines(
                f"line {undated} has no date and time as the others do, so the file is a chat "
                "export whose messages run over several lines"
            )
        yield Row(number, {MESSAGE_COLUMN: line.rstrip("\r\n")})


def _not_lines(cause: str) -> SettingNeeded:
    return SettingNeeded(
        f"{cause}, and not one message a line; convert it to CSV or JSON Lines",
        Advice("format", "lines to judge each line alone"),
    )


def _unpacked(file: Any, path: Path | None) -> Any:
    if not file.peek(2).startswith(b"\x1f\x8b"):
        return file
    if path is None or not path.is_file():
        raise InputError("gzip cannot be piped in; pass the name of its file, or pipe it from zcat")
    unpacked = _BoundedGzipFile(fileobj=file)
    unpacked.limit = max(unpacked.limit, _MOST_EXPANSION * path.stat().st_size)
    return unpacked


def _standard_input() -> io.BufferedReader:
    try:
        # Python aborts at exit if a thread still waits on `sys.stdin`'s own buffer.
        return open(sys.stdin.fileno(), "rb", closefd=False)
    except io.UnsupportedOperation:
        return io.BufferedReader(sys.stdin.buffer)  # type: ignore[arg-type]
