"""A policy as a tree for the page to draw: its prose as Markdown, with the clauses in place.

The page makes elements of the tags named here and text nodes of all else, so no markup passes.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from logitext.analysis.annotate.markup import quotable
from logitext.language.diagnostics import Source, Span
from logitext.language.document import Document
from logitext.language.syntax import COMMENT, Kind, Node, Piece, parse_piece, scan, unescape
from logitext.language.tokens import runs

Tree = str | dict[str, object]

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
# Markdown gets a numbered slot in the place of each clause. It is punctuation, as a clause's
# braces are, so that emphasis around it reads as it does in the source.
_SLOT = re.compile("⸨([0-9]{1,9})⸩")
_ONLY_THEIR_TEXT = ("root", "inline", "link", "image")
_CHECK = re.compile(r"(?m)^# CHECK (line ([0-9]{1,9}), \"([^\"\n]*)\": )?(.*(?:\n#   .*)*)\n?")
_MOST_DOUBTS = 200


class DoubtComment(NamedTuple):
    """One of the doubts that `annotate` leaves in a draft, until the author deletes it."""

    about: tuple[int, int] | None
    """The line that it is about."""
    message: str
    comment: str


def doubts_in(text: str) -> list[DoubtComment]:
    """Each is about the nearest line that has the words that it quotes, if any still has."""
    comments = list(islice(_CHECK.finditer(text), _MOST_DOUBTS))
    prose = text[: comments[0].start()] if comments else ""
    lines = [(quotable(line[0]), line.span()) for line in re.finditer("(?m)^.*$", prose)]
    doubts = []
    for found in comments:
        place, number, quote, message = found.groups("")
        having = (at for at, (words, _) in enumerate(lines) if quote and quote in words)
        at = min(having, key=lambda at: abs(at + 1 - int(number)), default=None)
        about, place = (None, place) if at is None else (lines[at][1], "")
        doubts.append(DoubtComment(about, place + message.replace("\n#   ", " "), found[0]))
    return doubts


def reading(doc: Document) -> list[Tree]:
    return _TreeBuilder(doc).tree()


def _coloured(code: str) -> list[Tree]:
    fence = "`" * (3 + code.count("`"))
    _, _, *inside, _, _ = runs(Source("", f"{fence}lt\n{code}{fence}"))
    return [{"tag": "token", "role": role, "children": [words]} for words, role in inside]


class _TreeBuilder:
    def __init__(self, doc: Document) -> None:
        self._doc = doc
        self._slots: list[Tree] = []
        self._doubts = sorted(doubts_in(doc.source.text), key=lambda doubt: doubt.about or (0, 0))
        self._names: defaultdict[Span, list[str]] = defaultdict(list)
        for name, leaf in doc.leaves.items():
            self._names[leaf.span].append(name)
        for name, rule in doc.definitions.items():
            self._names[rule.span].append(name)

    def tree(self) -> list[Tree]:
        general = self._take_doubts(0)
        markdown = "".join(self._with_slots())
        return general + self._of_markdown(SyntaxTreeNode(_MARKDOWN.parse(markdown)))

    def _with_slots(self) -> Iterator[str]:
        source, indent = self._doc.source, ""
        for kind, run in groupby(scan(source, []), key=lambda piece: piece.kind):
            pieces = list(run)
            if kind is Kind.PROSE:
                prose = "".join(part for piece in pieces for part in self._of_prose(piece.span))
                yield COMMENT.sub("", prose)
                # A block that is indented under a numbered rule belongs to that rule.
                indent = "" if (last := prose.rpartition("\n")[2]).strip() else last
            elif kind is Kind.BINDING:
                yield from (self._slot(self._of_binding(piece)) for piece in pieces)
            elif kind is Kind.STATEMENT:
                code = source.text[pieces[0].span.start : pieces[-1].span.end]
                yield f"\n\n{indent}{self._slot({'tag': 'logic', 'children': _coloured(code)})}\n\n"

    def _of_prose(self, span: Span) -> Iterator[str]:
        """Each doubt follows the line that it is about."""
        end = span.start
        for line in re.split("(?=\n)", span.text):
            yield _SLOT.sub(r"((\1))", unescape(line))  # It must not pass for a slot.
            end += len(line)
            if span.source.text[end : end + 1] in "\n":
                yield from map(self._slot, self._take_doubts(end))

    def _take_doubts(self, end: int) -> list[Tree]:
        due = [each for each in self._doubts if (each.about or (0, 0))[1] <= end]
        del self._doubts[: len(due)]
        return [{"tag": "doubt", "comment": d.comment, "children": [d.message]} for d in due]

    def _slot(self, tree: Tree) -> str:
        self._slots.append(tree)
        return f"⸨{len(self._slots) - 1}⸩"

    def _of_markdown(self, node: SyntaxTreeNode) -> list[Tree]:
        if node.type == "softbreak":
            return [" "]
        children = [tree for child in node.children for tree in self._of_markdown(child)]
        if not node.children:
            children = list(self._filled(node.content if node.token else ""))
        if node.type in (*_ONLY_THEIR_TEXT, "text") or node.hidden:
            return children
        tag = "pre" if node.type in ("fence", "code_block") else node.tag
        start = {"start": node.attrs["start"]} if "start" in node.attrs else {}
        return [{"tag": tag, "children": children, **start}]

    def _filled(self, text: str) -> Iterator[Tree]:
        for place, part in enumerate(_SLOT.split(text)):
            is_slot = place % 2 and int(part) < len(self._slots)
            yield self._slots[int(part)] if is_slot else part

    def _of_binding(self, piece: Piece) -> Tree:
        declaration, clause, *_ = parse_piece(piece).children
        name, span = declaration.children[0].text, piece.span
        leaves = [
            leaf.name
            for leaf in self._doc.leaves.values()
            if span.start <= leaf.span.start < span.end and leaf.span.source is span.source
        ]
        return {"tag": "clause", "name": name, "leaves": leaves, "children": self._words(clause)}

    def _words(self, node: Node) -> list[Tree]:
        """A clause as it is read aloud, with each item of a list marked."""
        trees: list[Tree] = []
        for part in node.children:
            if part.kind == "WORDS":
                trees.append(unescape(part.text))
            elif part.kind == "list":
                trees += self._words(part)
            elif part.kind == "item":
                trees.append(self._of_item(self._names[part.span], part))
            elif part.kind == "binding":
                declaration, clause, *_ = part.children
                trees.append(self._of_item([declaration.children[0].text], clause))
        return trees

    def _of_item(self, names: list[str], item: Node) -> Tree:
        """Where lists multiply, an item is part of several leaves and has no one value."""
        name = names[0] if len(names) == 1 else None
        return {"tag": "item", "name": name, "children": self._words(item)}
