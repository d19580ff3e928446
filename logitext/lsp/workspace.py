"""The editor's files as policies, and finding, describing and renaming the names in them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from lsprotocol.types import Location, Position, Range
from pygls.uris import to_fs_path
from pygls.workspace import Workspace

from logitext.errors import InputError
from logitext.files import read_text
from logitext.language.diagnostics import Source, Span
from logitext.language.linking import Project, Scope
from logitext.language.loading import MAX_CHARACTERS, link
from logitext.language.outline import Clause, Equation, ListClause
from logitext.language.tokens import Lexeme, marks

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


class Occurrence(NamedTuple):
    span: Span
    """Of one word: `groups.race` is two occurrences."""
    scope: Scope
    """The file whose name that word is."""

    @property
    def definition(self) -> Span | None:
        name, outline = self.span.text, self.scope.outline
        if used := self.scope.uses.get(name):
            return Span(used.outline.source, 0, 0)
        found = outline.definitions.get(name) or outline.declarations.get(name)
        aliases = (alias.span for _, alias in outline.uses if alias.text == name)
        return found.span if found else next(aliases, None)


def occurrences(project: Project, source: Source) -> Iterator[Occurrence]:
    for start, end, role in marks(source):
        scope = project.scopes[source]
        for word in source.text[start:end].split(".") if role == "name" else ():
            yield Occurrence(Span(source, start, start + len(word)), scope)
            if word not in scope.uses:
                break  # What follows is the number of an item.
            scope, start = scope.uses[word], start + len(word) + 1


def names(scope: Scope, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield each name that a file can read, with its description, to one level of `use`."""
    outline = scope.outline
    lists = (alias.text for _, alias in outline.uses if alias.text not in scope.uses)
    for name in dict.fromkeys([*outline.declarations, *outline.definitions, *lists]):
        yield prefix + name, describe(scope, name)
    for alias, used in () if prefix else scope.uses.items():
        yield from names(used, f"{alias}.")


def describe(scope: Scope, name: str) -> str:
    """Return what a name stands for. A clause is given in the words that its judge is asked."""
    outline = scope.outline
    match outline.definitions.get(name):
        case Equation(statement=statement):
            return statement.text
        case Clause() as clause:
            return f"{name}: {clause.words}"
        case ListClause(items=items, needs_all=needs_all):
            heading = f"{name} holds when {'all of these do' if needs_all else 'one of these does'}"
            return "\n".join([f"{heading}:", *(describe(scope, item) for item in items)])
    if declared := outline.declarations.get(name):
        options = list(declared.options) or ""
        default = "" if declared.default is None else f", by default {declared.default}"
        return f"{name}: an input of type {declared.type or 'bool'}{options}{default}"
    return next((f"{name}: {path.text}" for path, alias in outline.uses if alias.text == name), "")


class Mentions(NamedTuple):
    spans: dict[str, list[Span]]
    """By file, in reading order."""
    projects: dict[str, Project]
    """The policies that have any of those files."""


def mentions(files: Files, uri: str, target: Occurrence) -> Mentions:
    name, projects = target.span.text, {}
    for each in files.nearby(uri):
        with suppress(InputError):  # It cannot be read, so it is no policy.
            projects[each] = files.project(each)

    # An input is one variable in all the files that share it, and those may share it further.
    owners = {files.uri(target.scope.outline.source)}
    links = [
        {files.uri(project.main.source), files.uri(source)}
        for project in projects.values()
        for source, scope in project.scopes.items()
        if _is_shared_by_name(project, scope, name)
    ]
    while linked := [link for link in links if link & owners and link - owners]:
        owners.update(*linked)

    found: dict[str, dict[int, Span]] = {}
    for project in projects.values():
        sources = {source for source in project.scopes if files.uri(source) in owners}
        for source in project.scopes if sources else ():
            for span, scope in occurrences(project, source):
                if span.text == name and scope.outline.source in sources:
                    found.setdefault(files.uri(source), {})[span.start] = span
    return Mentions(
        {each: [spans[at] for at in sorted(spans)] for each, spans in found.items()},
        {each: p for each, p in projects.items() if owners & set(map(files.uri, p.scopes))},
    )


def renamed(files: Files, uri: str, target: Occurrence, new: str) -> dict[str, list[Span]]:
    """Return the places to write the new name in, or raise if that would change a meaning."""
    old = target.span.text
    if target.definition is None:
        raise InputError(f"`{old}` is not defined")
    if not _is_name(new):
        raise InputError(f"`{new}` cannot be a name: use letters, digits and `_`, and no keyword")
    found, after = mentions(files, uri, target), deepcopy(files)
    for spans in found.spans.values():
        after.replace(spans[0].source, _with_name(spans, new))
    for each, project in found.projects.items():
        for piece in (span for s in project.scopes.values() for span in s.outline.abandoned):
            if re.search(rf"\b{old}\b", piece.text):
                raise InputError(
                    f"mend the mistake in {piece.source.name}, line {piece.line}, first"
                )
        if not _is_bound_alike(project, after.project(each)):
            raise InputError(f"`{new}` already has a meaning in {project.main.source.name}")
    return found.spans


def _is_shared_by_name(project: Project, scope: Scope, name: str) -> bool:
    """Return whether a used file shares this input by name. Two lone texts need no name."""
    texts = [n for n, type in project.main.free_variables.items() if type == "str"]
    return scope.shared.get(name) == name and texts != [name]


def _is_name(word: str) -> bool:
    defined = marks(Source("", f"```\n{word} = a```"))
    return bool(re.fullmatch(r"\w+", word)) and Lexeme(4, 4 + len(word), "name") in list(defined)


def _with_name(spans: list[Span], name: str) -> str:
    text = spans[0].source.text
    starts, ends = [0, *(span.end for span in spans)], [*(span.start for span in spans), len(text)]
    return name.join(text[start:end] for start, end in zip(starts, ends, strict=True))


def _is_bound_alike(before: Project, after: Project) -> bool:
    """Return whether the words that named one variable still do, and no others with them."""
    old, new = list(_variables(before)), list(_variables(after))
    if len(old) != len(new) or len(before.diagnostics) != len(after.diagnostics):
        return False
    return len(set(old)) == len(set(new)) == len(set(zip(old, new, strict=True)))


def _variables(project: Project) -> Iterator[str]:
    for source in project.scopes:
        yield from (scope.qualify(span.text) for span, scope in occurrences(project, source))
