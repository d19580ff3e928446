"""Turn the bytes of a user's file into text, in the same way for every reader."""

import io
import json
from pathlib import Path

from logitext.errors import InputError


def encoding_of(start: bytes, named: str | None = None) -> str:
    """The encoding that a file's first bytes declare, else the one `named`, else UTF-8."""
    declared = json.detect_encoding(start)
    return named if named and declared == "utf-8" else declared


def read_text(path: Path, limit: int, name: str | None = None) -> str:
    """At most `limit` characters, with their line ends and any UTF-8 byte-order mark kept."""
    try:
        with path.open("rb") as file:
            encoding = encoding_of(file.peek(4)).removesuffix("-sig")
            with io.TextIOWrapper(file, encoding, newline="") as text:
                return text.read(limit)
    except OSError as error:
        raise InputError(f"cannot read {name or path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{name or path} is not UTF-8 text; save it again as UTF-8") from None
