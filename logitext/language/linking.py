"""Join a document and those that it uses into one set of names.

A used file is read once, however many ways lead to it, and its names take the prefix of the first.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from logitext.errors import InputError
from logitext.language.diagnostics import Diagnostic, Mistake, Source, listed
from logitext.language.exact import WordList
from logitext.language.outline import Declaration, Definition, ListClause, Outline
from logitext.language.syntax import Node

MAX_FILES = 100

Fetch = Callable[[Source, str], Source]
"""From a document and a path written in it to the source there, or an `InputError`."""


@dataclass(slots=True)
class Scope:
    outline: Outline
    prefix: str
    uses: dict[str, "Scope"] = field(default_factory=dict)
    shared: dict[str, str] = field(default_factory=dict)
    """Its texts and inputs that are the main document's own."""

    def qualify(self, name: str) -> str:
        alias, _, rest = name.partition(".")
        if rest and alias in self.uses:
            return self.uses[alias].qualify(rest)
        return self.shared.get(name, self.prefix + name)


class Project:
    def __init__(self, source: Source, fetch: Fetch) -> None:
        self.diagnostics: list[Diagnostic] = []
        self.declarations: dict[str, Declaration] = {}
        self.definitions: dict[str, Definition] = {}
        self.constraints: list[Node] = []
        self.word_lists: dict[str, WordList] = {}
        self.broken: set[str] = set()
        self.scopes: dict[Source, Scope] = {}
        self.used: dict[tuple[Source, str], Source] = {}
        self._fetch = fetch
        self.main = Outline(source)
        self._include(Scope(self.main, ""), (source,))

    def name_of(self, name: Node) -> str:
        return self.scopes[name.span.source].qualify(name.text)

    def is_broken(self, name: str) -> bool:
        """Whether it, or the clause or file that it is part of, has a mistake already reported."""
        parts = name.split(".")
        return any(".".join(parts[: end + 1]) in self.broken for end in range(len(parts)))

    def _include(self, scope: Scope, users: tuple[Source, ...]) -> None:
        outline, qualify = scope.outline, scope.qualify
        self.scopes[outline.source] = scope
        self.diagnostics += outline.diagnostics
        self.constraints += outline.constraints
        self.broken.update(map(qualify, outline.broken))
        for name, declaration in outline.declarations.items():
            self.declarations.setdefault(qualify(name), declaration)
        for name, definition in outline.definitions.items():
            if isinstance(definition, ListClause):
                definition = replace(definition, items=tuple(map(qualify, definition.items)))
            self.definitions[qualify(name)] = replace(definition, name=qualify(name))
        for path, alias in outline.uses:
            try:
                self._use(scope, path, alias, users)
            except Mistake as mistake:
                self.diagnostics.append(mistake.diagnostic)
                self.broken.add(scope.prefix + alias.text)

    def _use(self, user: Scope, path: Node, alias: Node, users: tuple[Source, ...]) -> None:
        taken = (user.uses, user.outline.definitions, user.outline.declarations)
        name = user.prefix + alias.text
        if name in self.word_lists or any(alias.text in names for names in taken):
            raise Mistake(alias.span, f"`{alias.text}` is defined a second time", "rename one")
        try:
            source = self._fetch(user.outline.source, path.text[1:-1])
        except InputError as error:
            hint = "name a file in the policy's folder or below it"
            raise Mistake(path.span, str(error), hint) from None
        self.used[user.outline.source, path.text[1:-1]] = source
        if (file := path.text[1:-1].lower()).endswith((".txt", ".csv")):
            if len(self.word_lists) >= MAX_FILES:
                raise Mistake(path.span, f"more than {MAX_FILES} word lists are used", "merge some")
            if not source.text.strip():
                hint = "write a word or a phrase a line; a list with none needs a `# comment`"
                raise Mistake(path.span, "this file is empty", hint)
            try:
                words = WordList.read(name, source.text, is_csv=file.endswith(".csv"))
            except InputError as error:
                raise Mistake(path.span, *str(error).split("; ")) from None
            self.word_lists[name] = words
            return
        if source in users:
            hint = "move what they share to a third file"
            raise Mistake(path.span, "these files use each other", hint)
        if source not in self.scopes:
            if len(self.scopes) >= MAX_FILES:
                raise Mistake(path.span, f"more than {MAX_FILES} files are used", "merge some")
            outline = Outline(source)
            scope = Scope(outline, f"{name}.", shared=self._shared(outline, path))
            self._include(scope, (*users, source))
        user.uses[alias.text] = self.scopes[source]

    def _shared(self, used: Outline, path: Node) -> dict[str, str]:
        """Return the main file's name for each variable that it shares with the used one.

        Variables of the same name and type are the same, and so are two lone texts.
        """
        ours, theirs = self.main.free_variables, used.free_variables
        for name in (name for name in theirs if ours.get(name) == theirs[name]):
            if self.main.declarations[name].options != used.declarations[name].options:
                message = f"that file lists other values for `{name}`, or in another order"
                raise Mistake(path.span, message, "give it the same type in both, or rename one")
        our_texts, their_texts = ([n for n in each if each[n] == "str"] for each in (ours, theirs))
        shared = {name: name for name, type in theirs.items() if ours.get(name) == type}
        if len(our_texts) == len(their_texts) == 1:
            shared[their_texts[0]] = our_texts[0]
        elif missing := [name for name in their_texts if name not in shared]:
            message = f"that file reads {listed(missing)}, which this policy does not have"
            raise Mistake(path.span, message, f"declare it: ```({missing[0]}:str)```")
        return shared
