"""Read a document, and those that it uses, from files or a string."""

import copyreg
import os
from collections.abc import Mapping
from pathlib import Path

from logitext.errors import InputError
from logitext.files import read_text
from logitext.language.diagnostics import DocumentError, Source
from logitext.language.document import Document
from logitext.language.linking import Fetch, Project
from logitext.language.resolver import Resolver

MAX_CHARACTERS = 5_000_000

_Path = str | os.PathLike[str]


def parse(text: str, *, name: str = "<policy>", folder: _Path | None = None) -> Document:
    """Return the document, or raise a `DocumentError` that lists its mistakes under `name`.

    It can `use` other files only if it is given the `folder` that they are in.
    """
    return _checked(resolve_text(text, name, folder))


def load(path: _Path) -> Document:
    """Return the document in an `.lt` file, or raise a `DocumentError`."""
    return _checked(resolve_file(path))


def resolve_text(text: str, name: str, folder: _Path | None) -> Resolver:
    """Return the resolver of a text, which keeps what it can of a policy with mistakes."""
    if not isinstance(text, str):
        raise InputError(f"`parse` takes a string, not {type(text).__name__}; `load` takes a path")
    return Resolver(Project(_source(name, text), _inside(None if folder is None else Path(folder))))


def resolve_file(path: _Path) -> Resolver:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected the name of a file, not {path!r}")
    source = _read(os.fspath(path), Path(path).absolute())
    return Resolver(Project(source, _inside(Path(path).parent, source)))


def link(name: str, text: str, path: Path | None, unsaved: Mapping[Path, str]) -> Project:
    """Return the project as an editor has it, with `unsaved` texts in place of those files."""
    source = _source(name, text, path)
    return Project(source, _inside(path and path.parent, source, unsaved))


def _checked(resolver: Resolver) -> Document:
    if resolver.diagnostics:
        raise DocumentError(resolver.diagnostics)
    return resolver.document()


def _read(name: str, path: Path) -> Source:
    return _source(name, read_text(path, MAX_CHARACTERS + 1, name), path)


def _source(name: str, text: str, path: Path | None = None) -> Source:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{name} is longer than the limit of {MAX_CHARACTERS:,} characters")
    return Source(name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), path)


def _inside(
    folder: Path | None, main: Source | None = None, unsaved: Mapping[Path, str] | None = None
) -> Fetch:
    """Return a reader of only this folder, so that no policy can send other files to a model."""
    known = {main.path.resolve(): main} if main and main.path else {}

    def fetch(user: Source, written: str) -> Source:
        if folder is None:
            raise InputError("a policy that is not in a file needs a `folder` to use others from")
        if not written.isprintable() or not written.lower().endswith((".lt", ".txt", ".csv")):
            raise InputError("only an `.lt` file can be used, or a `.txt` or `.csv` of words")
        path = Path(os.path.realpath((user.path.parent if user.path else folder) / written))
        if not path.is_relative_to(folder.resolve()):
            raise InputError("this path leads out of the policy's folder")
        if path not in known:
            name, text = str(folder / path.relative_to(folder.resolve())), (unsaved or {}).get(path)
            known[path] = _read(name, path) if text is None else _source(name, text, path)
        return known[path]

    return fetch


def resolve_again(source: Source, used: Mapping[tuple[Source, str], Source]) -> Resolver:
    """Return a resolver of the texts that a document keeps, whatever became of its files."""
    return Resolver(Project(source, lambda user, written: used[user, written]))


def _read_again(source: Source, used: Mapping[tuple[Source, str], Source]) -> Document:
    return _checked(resolve_again(source, used))


# Equal formulas must be one object, so a document that is unpickled is read again from its text.
copyreg.pickle(Document, lambda doc: (_read_again, (doc.source, doc.used)))
