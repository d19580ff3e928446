"""Stream the lines of a text file, a gzip file or standard input."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from logitext.errors import Advice, InputError, SettingNeeded
from logitext.files import encoding_of

# Text shrinks to a tenth or so. A line or a JSON array is held whole, so more could fill memory.
_MOST_EXPANSION = 200
_ALWAYS_UNPACKED = 2**26
_ENDS_WITHIN_A_LETTER = ("unexpected end of data", "truncated data")
# Read a byte at a time, UTF-16 has a control character beside each letter.
_MISREAD_UTF_16 = re.compile(r"(?:[\0-\x08][^\0-\x08]){3}")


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
    """Each with its line end. A byte-order mark overrules `encoding`.

    A `growing` file may end within a letter, and its last line is then just U+FFFD.
    """
    with _standard_input() if path is None else path.open("rb") as file:
        try:
            unpacked = _unpacked(file, path)
            encoding = encoding_of(unpacked.peek(4), encoding)
            with io.TextIOWrapper(unpacked, encoding, newline="") as text:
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
