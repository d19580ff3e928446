"""The editor's files as policies, and places in them as the editor counts."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

from lsprotocol.types import Location, Position, Range
from pygls.uris import to_fs_path
from pygls.workspace import Workspace

from logitext.files import read_text
from logitext.language.diagnostics import Source, Span
from logitext.language.linking import Project
from logitext.language.loading import MAX_CHARACTERS, link

_BYTE_ORDER_MARK = "\ufeff"


class Files:
    """The files as they stood when this was made. An open file's text counts, saved or not.

    A file goes by its URI, and one that is open by the editor's own spelling of that.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.texts = {each.uri: each.source for each in workspace.text_documents.values()}
        self._units = workspace.position_codec.client_num_units
        self._open = {path.resolve(): uri for uri in self.texts if (path := path_of(uri))}
        roots = [workspace.root_uri, *(folder.uri for folder in workspace.folders.values())]
        self._folders = {path for uri in roots if uri and (path := path_of(uri))}

    def project(self, uri: str) -> Project:
        unsaved = {path: self.texts[each] for path, each in self._open.items()}
        if (path := path_of(uri)) is None:
            return link(uri, self.texts[uri], None, unsaved)
        if path.suffix.lower() != ".lt":  # such as a word list, which only others read
            return link(str(path), "", path, unsaved)
        text = self.texts[uri] if uri in self.texts else read_text(path, MAX_CHARACTERS + 1)
        return link(str(path), text, path, unsaved)

    def replace(self, source: Source, text: str) -> None:
        """Suppose that a file had this text."""
        uri = self.uri(source)
        self.texts[uri] = text
        if source.path:
            self._open[source.path.resolve()] = uri

    def nearby(self, uri: str) -> Iterator[str]:
        """Yield the policies that are open, in the workspace, or beside this one."""
        yield from self.texts
        found = [each for folder in self._folders for each in folder.rglob("*.lt")]
        found += path.parent.glob("*.lt") if (path := path_of(uri)) else ()
        closed = {each.resolve() for each in found if each.is_file()} - self._open.keys()
        yield from (each.as_uri() for each in sorted(closed))

    def uri(self, source: Source) -> str:
        if source.path is None:
            return source.name
        return self._open.get(path := source.path.resolve()) or path.as_uri()

    def location(self, span: Span) -> Location:
        return Location(self.uri(span.source), self.range(span))

    def range(self, span: Span) -> Range:
        return Range(self.position(span.source, span.start), self.position(span.source, span.end))

    def position(self, source: Source, offset: int) -> Position:
        starts = _line_starts(source.text)
        line = bisect_right(starts, offset) - 1
        before = source.text[starts[line] : offset]
        column = len(before) if before.isascii() else self._units(before)
        return Position(line, self._margin(source, line) + column)

    def offset(self, source: Source, position: Position) -> int:
        starts = _line_starts(source.text)
        line = min(position.line, len(starts) - 2)
        text = source.text[starts[line] : starts[line + 1] - 1]
        columns = list(accumulate(map(self._units, text), initial=self._margin(source, line)))
        return starts[line] + min(len(text), bisect_left(columns, position.character))

    def _margin(self, source: Source, line: int) -> int:
        """Return the width of a byte-order mark that the editor has sent and the source lacks."""
        has_mark = not line and self.texts.get(self.uri(source), "").startswith(_BYTE_ORDER_MARK)
        return self._units(_BYTE_ORDER_MARK) if has_mark else 0


def path_of(uri: str) -> Path | None:
    return Path(path) if (path := to_fs_path(uri)) else None


@lru_cache(maxsize=16)
def _line_starts(text: str) -> list[int]:
    """Return them, and one past the end. pygls would also break lines at a form feed or U+2028."""
    return [0, *(end.end() for end in re.finditer("\n", text)), len(text) + 1]
