"""Read and write whole files, in the same way everywhere."""

import glob
import io
import json
import os
import re
import secrets
import shutil
import stat
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

from logitext.errors import InputError

_PACKAGE = Path(__file__).parent
_NOT_TEXT = {
    rb"%PDF-\d": "a PDF file",
    rb"PK\x03\x04.*word/": "a Word file",
    rb"PK\x03\x04.*xl/": "an Excel workbook",
    rb"PK\x03\x04": "a Word, OpenDocument or zip file",
    rb"\xd0\xcf\x11\xe0": "a Word, Excel or Outlook file",
    rb"\{\\rtf1": "a rich text (RTF) file",
    rb"\x89PNG|\xff\xd8\xff": "an image",
}
"""Files that people take for text, by their first bytes."""
_ABANDONED_SECONDS = 600
"""A hidden copy lasts only while it is saved, so one this old was left by a killed process."""


def shipped_folder(name: Literal["grammar", "examples"]) -> Path:
    """Return a folder that the wheel carries inside the package, and a checkout beside it."""
    inside = _PACKAGE / name
    return inside if inside.is_dir() else _PACKAGE.parent / name


def encoding_of(start: bytes, named: str | None = None) -> str:
    """Return the encoding that a file's first bytes declare, else the one `named`, else UTF-8."""
    declared = json.detect_encoding(start)
    return named if named and declared == "utf-8" else declared


def require_text(start: bytes, name: str = "this") -> None:
    """Raise if a file's first bytes show that it is a document of another kind."""
    for signature, kind in _NOT_TEXT.items():
        if re.match(signature, start, re.DOTALL):
            raise InputError(f"{name} is {kind}, not plain text; export or copy its text first")


def read_text(path: Path, limit: int, name: str | None = None) -> str:
    """Return at most `limit` characters, with their line ends and any UTF-8 byte-order mark."""
    try:
        with path.open("rb") as file:
            require_text(file.peek(), str(name or path))
            encoding = encoding_of(file.peek(4)).removesuffix("-sig")
            with io.TextIOWrapper(file, encoding, newline="") as text:
                return text.read(limit)
    except OSError as error:
        raise InputError(f"cannot read {name or path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{name or path} is not UTF-8 text; save it again as UTF-8") from None


class FileState(NamedTuple):
    """What changes once a file has been edited or replaced."""

    inode: int
    size: int
    modified: int


def file_state(path: Path) -> FileState | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return FileState(status.st_ino, status.st_size, status.st_mtime_ns)


def open_draft(target: str | Path) -> BinaryIO:
    """Return a nameless file on the target's disk, so that even a killed run leaves nothing."""
    with writing_to(target):
        return tempfile.TemporaryFile(buffering=0, dir=_writable(target).parent)


def replace_file(target: str | Path, chunks: Iterable[bytes], *, mode: int = 0o666) -> None:
    """Write a file so that, whatever happens, it is either the old one or the whole new one.

    A file that exists keeps its own permissions; a new one gets `mode`.
    """
    with writing_to(target):
        path = _writable(target)
        start, existed = f".{path.name[:50]}.", path.exists()
        for left in path.parent.glob(f"{glob.escape(start)}{'[0-9a-f]' * 8}.tmp"):
            with suppress(OSError):
                if time.time() - left.stat().st_mtime > _ABANDONED_SECONDS:
                    left.unlink()
        hidden = path.with_name(f"{start}{secrets.token_hex(4)}.tmp")
        hidden.touch(0o600 if existed else mode, exist_ok=False)
        try:
            with hidden.open("wb") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            if existed:
                shutil.copymode(path, hidden)
            hidden.replace(path)
        finally:
            hidden.unlink(missing_ok=True)


def _writable(target: str | Path) -> Path:
    """Return where links lead, or raise now if the file is read-only or open in Excel."""
    path = Path(os.path.realpath(target))
    with suppress(FileNotFoundError):
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError(f"cannot write {target}: it is not a file")
        path.open("ab").close()
    return path


@contextmanager
def writing_to(target: str | Path) -> Iterator[None]:
    """Put what goes wrong in the block in the user's terms."""
    try:
        yield
    except OSError as error:
        raise cannot_write(target, error) from None


def cannot_write(target: str | Path, error: OSError) -> InputError:
    return InputError(f"cannot write {target}: {(error.strerror or str(error)).lower()}")
