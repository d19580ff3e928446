"""Answer an editor's requests, each from the files as they stand, and lint what it edits."""

import asyncio
import re
from importlib.metadata import version
from typing import Protocol

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from logitext.analysis.lint import lint_resolved
from logitext.analysis.lint.findings import Finding
from logitext.errors import InputError, LogitextError
from logitext.language.diagnostics import Span
from logitext.language.expressions import FUNCTIONS
from logitext.language.linking import Project
from logitext.language.outline import TYPES, Equation
from logitext.language.resolver import Resolver
from logitext.language.tokens import Role, expected_at, marks
from logitext.lsp.workspace import (
    Files,
    Occurrence,
    describe,
    mentions,
    names,
    occurrences,
    renamed,
)

_TOKEN_TYPES: dict[Role, str] = {
    "keyword": "keyword",
    "name": "variable",
    "function": "function",
    "type": "type",
    "quoted": "string",
    "words": "string",
    "number": "number",
    "operator": "operator",
    "markup": "macro",
    "comment": "comment",
    "heading": "namespace",
}
_LEGEND = list(dict.fromkeys(_TOKEN_TYPES.values()))
_LINE = re.compile(r"[^\n]+")
_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "note": types.DiagnosticSeverity.Information,
}
_FIRST_LINE = types.Range(types.Position(0, 0), types.Position(0, 0))


class Linter:
    """Lints one file at a time, on a thread. Edits that arrive meanwhile are checked as one."""

    def __init__(self) -> None:
        self._reads: dict[str, set[str]] = {}
        """For each open file, those that it used when it was last checked."""
        self._stale: dict[str, None] = {}
        self._turn = asyncio.Lock()

    async def changed(self, uri: str) -> None:
        """Check it again, and then the open files that use it."""
        self._stale[uri] = None
        async with self._turn:
            self._stale |= {user: None for user, used in self._reads.items() if uri in used}
            while self._stale:
                del self._stale[first := next(iter(self._stale))]
                await self._publish(first)

    async def saved(self, uri: str) -> None:
        """Any file may have been waiting for this one to exist."""
        self._stale |= dict.fromkeys([uri, *self._reads])
        await self.changed(uri)

    async def _publish(self, uri: str) -> None:
        files = Files(server.workspace)
        self._reads.pop(uri, None)
        found: list[types.Diagnostic] = []
        version = None
        if uri in files.texts:
            version = server.workspace.get_text_document(uri).version
            found, self._reads[uri] = await asyncio.to_thread(_lint, files, uri)
        if uri not in self._stale:  # Or its places are out of date already.
            server.text_document_publish_diagnostics(
                types.PublishDiagnosticsParams(uri, found, version)
            )


# Whole texts, as pygls would misplace a partial edit that follows a form feed or U+2028.
server = LanguageServer("logitext", version("logitext"), types.TextDocumentSyncKind.Full)
_linter = Linter()


class _AboutFile(Protocol):
    @property
    def text_document(self) -> types.TextDocumentIdentifier: ...


class _AboutPlace(_AboutFile, Protocol):
    @property
    def position(self) -> types.Position: ...


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
async def changed(params: _AboutFile) -> None:
    await _linter.changed(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
async def saved(params: _AboutFile) -> None:
    await _linter.saved(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, types.SemanticTokensLegend(_LEGEND, []))
def semantic_tokens(params: _AboutFile) -> types.SemanticTokens:
    files = Files(server.workspace)
    source = files.project(params.text_document.uri).main.source
    data, last = [], types.Position(0, 0)
    for mark in marks(source):
        for part in _LINE.finditer(source.text, mark.start, mark.end):
            place = files.range(Span(source, *part.span()))
            start, down = place.start, place.start.line - last.line
            across = start.character - (0 if down else last.character)
            length = place.end.character - start.character
            data += [down, across, length, _LEGEND.index(_TOKEN_TYPES[mark.role]), 0]
            last = start
    return types.SemanticTokens(data)


@server.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def outline(params: _AboutFile) -> list[types.DocumentSymbol]:
    files = Files(server.workspace)
    project, symbols = files.project(params.text_document.uri), []
    scope, kinds = project.scopes[project.main.source], types.SymbolKind
    for name, each in {**project.main.declarations, **project.main.definitions}.items():
        if "." not in name:
            is_rule = isinstance(each, Equation)
            whole = each.statement.span if isinstance(each, Equation) else each.span
            is_input = name in project.main.free_variables
            kind = kinds.Function if is_rule else kinds.Variable if is_input else kinds.Boolean
            detail = describe(scope, name).partition("\n")[0].removeprefix(name).lstrip(": ")
            places = files.range(whole), files.range(each.span)
            symbols.append(types.DocumentSymbol(name, kind, *places, detail))
    return sorted(symbols, key=lambda symbol: symbol.range.start)


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["."]))
def completion(params: _AboutPlace) -> list[types.CompletionItem]:
    files = Files(server.workspace)
    project = files.project(params.text_document.uri)
    source, kinds = project.main.source, types.CompletionItemKind
    start = end = files.offset(source, params.position)
    while start and re.match(r"[\w.]", source.text[start - 1]):
        start -= 1
    keywords, roles = expected_at(source, start)
    offers = [(word, kinds.Keyword, "") for word in keywords]
    if "type" in roles:
        offers += [(word, kinds.TypeParameter, "") for word in TYPES]
    if "name" in roles:
        offers += [(word, kinds.Variable, about) for word, about in names(project.scopes[source])]
    if "function" in roles:
        offers += [(word, kinds.Function, form) for word, form in FUNCTIONS.items()]
    typed = files.range(Span(source, start, end))
    return [
        types.CompletionItem(
            word, kind=kind, detail=about.partition("\n")[0], text_edit=types.TextEdit(typed, word)
        )
        for word, kind, about in offers
    ]


@server.feature(types.TEXT_DOCUMENT_HOVER)
def hover(params: _AboutPlace) -> types.Hover | None:
    files = Files(server.workspace)
    if (name := _name_at(files, params)) and (text := describe(name.scope, name.span.text)):
        content = types.MarkupContent(types.MarkupKind.PlainText, text)
        return types.Hover(content, files.range(name.span))
    return None


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def definition(params: _AboutPlace) -> types.Location | None:
    files = Files(server.workspace)
    span = name.definition if (name := _name_at(files, params)) else None
    return files.location(span) if span else None


@server.feature(types.TEXT_DOCUMENT_REFERENCES)
def references(params: types.ReferenceParams) -> list[types.Location]:
    files = Files(server.workspace)
    if (name := _name_at(files, params)) is None:
        return []
    found = mentions(files, params.text_document.uri, name).spans
    places = (files.location(span) for spans in found.values() for span in spans)
    own = files.location(name.definition) if name.definition else None
    return [place for place in places if params.context.include_declaration or place != own]


@server.feature(types.TEXT_DOCUMENT_PREPARE_RENAME)
def prepare_rename(params: _AboutPlace) -> types.Range | None:
    files = Files(server.workspace)
    return files.range(name.span) if (name := _name_at(files, params)) else None


@server.feature(types.TEXT_DOCUMENT_RENAME)
def rename(params: types.RenameParams) -> types.WorkspaceEdit | None:
    files, new = Files(server.workspace), params.new_name
    if (name := _name_at(files, params)) is None:
        return None
    try:
        places = renamed(files, params.text_document.uri, name, new)
    except InputError as error:
        raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed) from None
    return types.WorkspaceEdit(
        {uri: [types.TextEdit(files.range(s), new) for s in spans] for uri, spans in places.items()}
    )


def _name_at(files: Files, params: _AboutPlace) -> Occurrence | None:
    project = files.project(params.text_document.uri)
    offset = files.offset(project.main.source, params.position)
    every = occurrences(project, project.main.source)
    return next((each for each in every if each.span.start <= offset <= each.span.end), None)


def _lint(files: Files, uri: str) -> tuple[list[types.Diagnostic], set[str]]:
    try:
        project = files.project(uri)
        findings = lint_resolved(Resolver(project))
    except LogitextError as error:
        return [types.Diagnostic(_FIRST_LINE, str(error), _SEVERITIES["error"])], set()
    used = set(map(files.uri, project.used.values()))
    return [_diagnostic(files, project, each) for each in findings], used


def _diagnostic(files: Files, project: Project, finding: Finding) -> types.Diagnostic:
    span, message, lines = finding.span, finding.message, finding.lines
    if span.source != project.main.source:
        message = f"{span.source.name}, line {span.line}: {message}"
        span, lines = _use_of(project, span), (span, *lines)
    related = [types.DiagnosticRelatedInformation(files.location(s), s.words[:200]) for s in lines]
    return types.Diagnostic(
        files.range(span),
        f"{message}\nhint: {finding.hint}",
        _SEVERITIES[finding.severity],
        finding.code,
        source="logitext",
        related_information=related or None,
    )


def _use_of(project: Project, span: Span) -> Span:
    """Return the path in the main file that leads to this place."""
    prefix = scope.prefix if (scope := project.scopes.get(span.source)) else ""
    paths = (path.span for path, alias in project.main.uses if prefix.startswith(f"{alias.text}."))
    return next(paths, Span(project.main.source, 0, 0))
