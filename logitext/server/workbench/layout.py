"""What the page draws a policy from: its variables, and its prose as a tree with clauses in place.

The page makes elements of the tags named here and text nodes of all else, so no markup passes.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple, Self

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from pydantic import BaseModel

from logitext.classifying.verdict import Verdict
from logitext.language.diagnostics import Source, Span
from logitext.language.document import Document
from logitext.language.syntax import COMMENT, Kind, Node, Piece, parse_piece, scan, unescape
from logitext.language.tokens import runs
from logitext.models.store import digest
from logitext.server.formats import Outcome
from logitext.server.policies import Policy, PolicyVersion
from logitext.tables.labels import label_names

Record = dict[str, object]
"""Part of a reply. `static/types.d.ts` describes each kind."""
Tree = str | Record

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
# Markdown gets a numbered slot in the place of each clause. It is punctuation, as a clause's
# braces are, so that emphasis around it reads as it does in the source.
_SLOT = re.compile("⸨([0-9]{1,9})⸩")
_ONLY_THEIR_TEXT = ("root", "inline", "link", "image")
_CHECK = re.compile(r"(?m)^# CHECK (line ([0-9]{1,9}), \"([^\"\n]*)\": )?(.*(?:\n#   .*)*)\n?")
_MARKUP = re.compile(r"\{\{\w+ \w+ = |\W")
_MOST_DOUBTS = 200


class Basis(BaseModel):
    """What a result was made from. It is out of date once any of this has changed."""

    policy: str
    """The start of the hash that audit records give, which covers the used files too."""
    tuning: str | None
    judge: str

    @classmethod
    def of(cls, version: PolicyVersion, policy: Policy) -> Self:
        tuning = version.tuning
        fitted = tuning.thresholds, tuning.heads
        return cls(
            policy=version.doc.digest[:8],
            tuning=digest(repr(fitted))[:8] if any(fitted) else None,
            judge=tuning.judge_within(policy.model).name,
        )


def layout_record(version: PolicyVersion, policy: Policy) -> Record:
    doc, ids = version.doc, label_names(version.doc)
    return {
        "basis": Basis.of(version, policy),
        "texts": doc.texts,
        "inputs": {
            n: doc.choices.get(n) or ("number" if n in doc.sums else "bool") for n in doc.inputs
        },
        "defaults": dict(doc.defaults),
        "clauses": [
            {
                "name": name,
                "id": ids.get(name, name),
                "words": doc.words_of(name),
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


def verdict_record(verdict: Verdict) -> Record:
    """A variable that no output needed has no value."""
    names = (name for name in (*verdict.doc.variables, *verdict.atoms) if name in verdict)
    return {
        "outputs": {output: Outcome.of(verdict, output) for output in verdict},
        "values": {name: verdict[name] for name in names},
        "probabilities": dict(verdict.probabilities),
        "unknown": dict(verdict.unknown),
        "repaired": list(verdict.repaired),
    }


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
    lines = [(_MARKUP.sub("", line[0]), line.span()) for line in re.finditer("(?m)^.*$", prose)]
    doubts = []
    for found in comments:
        place, number, quote, message = found.groups("")
        quote = _MARKUP.sub("", quote)
        having = (at for at, (words, _) in enumerate(lines) if quote and quote in words)
        at = min(having, key=lambda at: abs(at + 1 - int(number)), default=None)
        about, place = (None, place) if at is None else (lines[at][1], "")
        doubts.append(DoubtComment(about, place + message.replace("\n#   ", " "), found[0]))
    return doubts


def prose_tree(doc: Document) -> list[Tree]:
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
