"""What the page draws a policy from: its variables, and its prose as a tree with clauses in place.

The page makes elements of the tags named here and text nodes of all else, so no markup passes.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Self

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from pydantic import BaseModel

from logitext.classifying.verdict import Verdict
from logitext.language.diagnostics import Source, Span
from logitext.language.document import Document
from logitext.language.syntax import COMMENT, Kind, Node, Piece, parse_piece, scan, unescape
from logitext.language.tokens import runs
from logitext.models.store import digest
from logitext.server.formats import Outcome, earlier_of, evidence_of
from logitext.server.policies import PolicyVersion
from logitext.tables.labels import label_names

Record = dict[str, object]
"""Part of a reply. `static/types.d.ts` describes each kind."""
Tree = str | Record

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
# Markdown gets a numbered slot in the place of each clause. It is punctuation, as a clause's
# braces are, so that emphasis around it reads as it does in the source.
_SLOT = re.compile("⸨([0-9]{1,9})⸩")
_ONLY_THEIR_TEXT = ("root", "inline", "link", "image")


class Basis(BaseModel):
    """What a result was made from. It is out of date once any of this has changed."""

    policy: str
    """The start of the hash that audit records give, which covers the used files too."""
    tuning: str | None
    judge: str

    @classmethod
    def of(cls, version: PolicyVersion) -> Self:
        tuning = version.tuning
        fitted = tuning.thresholds, tuning.heads
        return cls(
            policy=version.doc.digest[:8],
            tuning=digest(repr(fitted))[:8] if any(fitted) else None,
            judge=version.judge.name,
        )


def layout_record(version: PolicyVersion) -> Record:
    doc, ids = version.doc, label_names(version.doc)
    return {
        "basis": Basis.of(version),
        "takes_chats": bool(doc.memories),
        "texts": doc.texts,
        "inputs": {
            n: doc.choices.get(n) or ("number" if n in doc.sums else "bool") for n in doc.inputs
        },
        "defaults": dict(doc.defaults),
        "clauses": [
            {
                "name": name,
                "id": ids.get(name, name),
                "words": _plain_words(doc, name),
                "kind": _kind(doc, name),
                "can_be_corrected": name in ids and name not in doc.outputs,
            }
            for name in doc.observed
        ],
        "outputs": {name: doc.options(name) for name in doc.outputs},
        "flagged": version.flags,
    }


def _kind(doc: Document, name: str) -> str:
    if name in doc.leaves and (provision := doc.leaves[name].provision):
        return "exception" if provision.is_exception else "item"
    return "statement"


def _plain_words(doc: Document, name: str) -> str:
    """A provision is a passage of the author's Markdown, so it may hold emphasis."""
    if _kind(doc, name) == "statement":
        return doc.words_of(name)
    (inline,) = _MARKDOWN.parseInline(doc.words_of(name))
    return "".join(token.content for token in inline.children or ())


def verdict_record(verdict: Verdict) -> Record:
    """A variable that no output needed has no value."""
    names = (name for name in (*verdict.doc.variables, *verdict.atoms) if name in verdict)
    return {
        "outputs": {output: Outcome.of(verdict, output) for output in verdict},
        "values": {name: verdict[name] for name in names},
        "probabilities": dict(verdict.probabilities),
        "unknown": dict(verdict.unknown),
        "repaired": list(verdict.repaired),
        "earlier": {output: earlier_of(verdict, output) for output in verdict},
        "evidence": {output: evidence_of(verdict, output) for output in verdict},
    }


def _coloured(code: str) -> list[Tree]:
    fence = "`" * (3 + code.count("`"))
    _, _, *inside, _, _ = runs(Source("", f"{fence}lt\n{code}{fence}"))
    return [{"tag": "token", "role": role, "children": [words]} for words, role in inside]


class TreeBuilder:
    def __init__(self, doc: Document) -> None:
        self._doc = doc
        self._slots: list[Tree] = []
        self._names: defaultdict[Span, list[str]] = defaultdict(list)
        for name, leaf in doc.leaves.items():
            self._names[leaf.span].append(name)
        for name, rule in doc.definitions.items():
            self._names[rule.span].append(name)

    def tree(self) -> list[Tree]:
        markdown = "".join(self._with_slots())
        return self._of_markdown(SyntaxTreeNode(_MARKDOWN.parse(markdown)))

    def _with_slots(self) -> Iterator[str]:
        source, indent = self._doc.source, ""
        for kind, run in groupby(scan(source, []), key=lambda piece: piece.kind):
            pieces = list(run)
            if kind is Kind.PROSE:
                prose = "".join(unescape(piece.span.text) for piece in pieces)
                prose = _SLOT.sub(r"((\1))", prose)  # It must not pass for a slot.
                yield COMMENT.sub("", prose)
                # A block that is indented under a numbered rule belongs to that rule.
                indent = "" if (last := prose.rpartition("\n")[2]).strip() else last
            elif kind is Kind.BINDING:
                yield from (self._slot(self._of_binding(piece)) for piece in pieces)
            elif kind is Kind.STATEMENT:
                code = source.text[pieces[0].span.start : pieces[-1].span.end]
                yield f"\n\n{indent}{self._slot({'tag': 'logic', 'children': _coloured(code)})}\n\n"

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
        *_, declaration, clause, _, _ = parse_piece(piece).children
        name, span = declaration.children[0].text, piece.span
        leaves = [
            leaf.name
            for leaf in self._doc.leaves.values()
            if span.start <= leaf.span.start < span.end and leaf.span.source is span.source
        ]
        role, words = _kind(self._doc, name), self._words(clause)
        return {"tag": "clause", "name": name, "role": role, "leaves": leaves, "children": words}

    def _words(self, node: Node) -> list[Tree]:
        """A clause as it is read aloud, with each item of a list marked."""
        trees: list[Tree] = []
        for part in node.children:
            if part.kind == "WORDS":
                inline = _MARKDOWN.parseInline(_SLOT.sub(r"((\1))", unescape(part.text)))
                trees += self._of_markdown(SyntaxTreeNode(inline))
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
