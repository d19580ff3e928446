"""Read and replace a policy's file, without losing an edit that was made elsewhere."""

import hashlib
from difflib import unified_diff
from itertools import islice
from pathlib import Path

from logitext.errors import InputError
from logitext.files import encoding_of, replace_file
from logitext.server.problems import Code, Problem

_MOST_LINES_OF_DIFFERENCE = 400


def read_file(path: Path) -> tuple[str, str] | None:
    """The text as it stands, mistakes and all, and the tag that a later save must quote."""
    content = _content(path)
    return None if content is None else (_decoded(path, content), _tag(content))


def save_edit(path: Path, text: str, tag: str | None) -> str:
    """In one step, keeping the file's permissions and line ends. Returns the new tag."""
    path, old, text = path.resolve(), _content(path), text.replace("\r\n", "\n")
    if old is not None and _tag(old) != tag:
        theirs = _decoded(path, old)
        lines = unified_diff(theirs.split("\n"), text.split("\n"), n=1, lineterm="")
        raise Problem(
            Code.CONFLICT,
            f"{path.name} has changed on disk since you opened it",
            theirs={"text": theirs, "tag": _tag(old)},
            difference=list(islice(lines, 2, _MOST_LINES_OF_DIFFERENCE)),
        )
    had_returns = old and "\r\n" in old.decode(encoding_of(old), "replace")
    new = (text.replace("\n", "\r\n") if had_returns else text).encode()
    try:
        replace_file(path, [new])
    except InputError as error:
        raise Problem(Code.CONFLICT, str(error).replace(str(path), path.name)) from None
    return _tag(new)


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        cause = str(error.strerror).lower()
        raise Problem(Code.CONFLICT, f"cannot read {path.name}: {cause}") from None


def _decoded(path: Path, content: bytes) -> str:
    try:
        return content.decode(encoding_of(content)).replace("\r\n", "\n")
    except UnicodeDecodeError:  # saving it back would lose the letters that could not be read
        raise Problem(Code.CONFLICT, f"{path.name} is not UTF-8; save it again as UTF-8") from None


def _tag(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
