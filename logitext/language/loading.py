"""Read a document from a file or a string."""

import copyreg
import os
from pathlib import Path

from logitext.errors import InputError
from logitext.language.diagnostics import Source
from logitext.language.document import Document
from logitext.language.outline import Outline
from logitext.language.resolver import Resolver

MAX_CHARACTERS = 5_000_000


def parse(text: str, *, name: str = "<policy>") -> Document:
    """Check a document, or raise a `DocumentError` that lists all its mistakes under `name`."""
    if not isinstance(text, str):
        raise InputError(f"`parse` takes a string, not {type(text).__name__}; `load` takes a path")
    return _read(_source(name, text))


def load(path: str | os.PathLike[str]) -> Document:
    """Read and check a UTF-8 `.lt` file."""
    try:
        with Path(path).open(encoding="utf-8") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it again as UTF-8") from None
    return _read(_source(os.fspath(path), text, Path(path).absolute()))


def _source(name: str, text: str, path: Path | None = None) -> Source:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{name} is longer than the limit of {MAX_CHARACTERS:,} characters")
    return Source(name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), path)


def _read(source: Source) -> Document:
    return Resolver(Outline(source)).document()


# Equal formulas must be one object, so a document that is unpickled is read again from its text.
copyreg.pickle(Document, lambda doc: (_read, (doc.source,)))
