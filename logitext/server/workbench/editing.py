"""Read and replace a policy's file, without losing an edit that was made elsewhere."""

import hashlib
import secrets
import shutil
from pathlib import Path

from logitext.server.problems import Code, Problem


def read_file(path: Path) -> tuple[str, str]:
    """The text as it stands, mistakes and all, and the tag that a later save must quote."""
    content = _content(path)
    return content.decode("utf-8-sig", "replace").replace("\r\n", "\n"), _tag(content)


def replace_file(path: Path, text: str, tag: str) -> str:
    """In one step, keeping the file's permissions and line ends. Returns the new tag."""
    path, old = path.resolve(), _content(path)
    if _tag(old) != tag:
        raise Problem(Code.CONFLICT, f"{path.name} has changed on disk since you opened it")
    text = text.replace("\r\n", "\n")
    new = (text.replace("\n", "\r\n") if b"\r\n" in old else text).encode()
    draft = path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}.tmp")
    try:
        path.open("ab").close()  # Renaming over a read-only file would succeed.
        try:
            draft.touch(0o600, exist_ok=False)
            draft.write_bytes(new)
            shutil.copymode(path, draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _cannot("write", path, error) from None
    return _tag(new)


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise _cannot("read", path, error) from None


def _tag(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _cannot(verb: str, path: Path, error: OSError) -> Problem:
    return Problem(Code.CONFLICT, f"cannot {verb} {path.name}: {str(error.strerror).lower()}")
