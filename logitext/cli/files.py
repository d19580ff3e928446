"""The types of the arguments that name files, which keep any output from destroying another file.

Each argument claims its file as it is parsed, so a clash is refused before a command begins.
"""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import click

from logitext.errors import InputError
from logitext.files import open_draft
from logitext.language.document import Document
from logitext.language.loading import load
from logitext.models.tuning import file_beside


class _ClaimedPath(click.Path):
    def __init__(self, *, written: bool, allow_dash: bool = False) -> None:
        kind = str if allow_dash else Path
        super().__init__(dir_okay=False, readable=False, allow_dash=allow_dash, path_type=kind)
        self._written = written

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = super().convert(value, param, ctx)
        role = param.opts[0] if isinstance(param, click.Option) else "an input"
        if path != "-":
            _claim(Path(os.fsdecode(path)), role, written=self._written)
            if self._written:
                open_draft(value).close()  # Learn now that it cannot be written.
        elif not self._written:
            _claim(sys.stdin, "standard input", written=False)
        return path


FILE = _ClaimedPath(written=False)
FILE_OR_STDIN = _ClaimedPath(written=False, allow_dash=True)
OUTPUT = _ClaimedPath(written=True)
OUTPUT_OR_STDOUT = _ClaimedPath(written=True, allow_dash=True)


def load_policy(path: Path, *, tuned: bool = True) -> Document:
    """Return a policy, and claim the files that come with it."""
    doc = load(path)
    for source in doc.used.values():
        _claim(source.path, "a policy in use", written=False)
    if tuned:
        _claim(file_beside(doc), "the policy's tuning", written=False)
    return doc


def _claim(file: Path | IO[str] | None, role: str, *, written: bool) -> None:
    printed = {_identity(sys.stdout): ("standard output", True)}
    claims = click.get_current_context().meta.setdefault(__name__, printed)
    if (identity := _identity(file)) is None:
        return
    if identity in claims and (written or claims[identity][1]):
        raise InputError(
            f"{file if isinstance(file, Path) else 'a file'} is named twice, as "
            f"{claims[identity][0]} and as {role}, and would be overwritten; "
            "write to another file"
        )
    claims[identity] = role, written


def _identity(file: Path | IO[str] | None) -> object:
    """Return what all paths to one file have in common, or `None` for a terminal or a pipe."""
    if file is None:
        return None
    with suppress(OSError):
        found = file.stat() if isinstance(file, Path) else os.fstat(file.fileno())
        return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else None
    return os.path.normcase(os.path.realpath(file)) if isinstance(file, Path) else None
