"""Read and replace a policy's file, without losing an edit that was made elsewhere."""

import hashlib
from pathlib import Path

from logitext.atomic_files import replace_file
from logitext.decoding import encoding_of
from logitext.errors import InputError
from logitext.server.problems import Code, Problem


def read_file(path: Path) -> tuple[str, str]:
    """The text as it stands, mistakes and all, and the tag that a later save must quote."""
    content = _content(path)
    try:
        return content.decode(encoding_of(content)).replace("\r\n", "\n"), _tag(content)
    except UnicodeDecodeError:  # saving it back would lose the letters that could not be read
        raise Problem(Code.CONFLICT, f"{path.name} is not UTF-8; save it again as UTF-8") from None


def save_edit(path: Path, text: str, tag: str) -> str:
    """In one step, keeping the file's permissions and line ends. Returns the new tag."""
    path, old = path.resolve(), _content(path)
    if _tag(old) != tag:
        raise Problem(Code.CONFLICT, f"{path.name} has changed on disk since you opened it")
    text = text.replace("\r\n", "\n")
    had_returns = "\r\n" in old.decode(encoding_of(old), "replace")
    new = (text.replace("\n", "\r\n") if had_returns else text).encode()
    try:
        replace_file(path, [new])
    except InputError as error:
        raise Problem(Code.CONFLICT, str(error).replace(str(path), path.name)) from None
    return _tag(new)


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        cause = str(error.strerror).lower()
        raise Problem(Code.CONFLICT, f"cannot read {path.name}: {cause}") from None


def _tag(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
