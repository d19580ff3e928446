"""Write a draft: the policy with marks around its provisions, and the logic at the end.

Nothing is ever replaced or deleted. What the language would mistake for markup is disarmed by
insertions too: a backslash before double brackets, the tag `prose` on a code block, and an empty
comment between stray backticks.
"""

import re
import textwrap
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from logitext.analysis.annotate.outline import HIDDEN, Block
from logitext.analysis.annotate.reading import PolicyRule, Role
from logitext.language.diagnostics import Source
from logitext.language.syntax import COMMENT, scan

_Insertion = tuple[int, str]

_WIDTH = 100
_MOST_QUOTED = 50
_TAG = "prose"
_SPACER = "<!---->"
_FENCED = r"(?P<fence>`{3,})(?P<tag>[A-Za-z][\w+#.-]*)?[ \t]*[\r\n](?:(?!```)[^\0])*(?P=fence)(?!`)"
_TICKS = rf"(?P<ticks>`(?:(?:{_SPACER})*`){{2,}})"
_BRACKETS = r"(?P<brackets>\{\{|\}\}|\[\[|\]\])"
_TILDES = r"~~~(?=(?P<after_tildes>[ \t]*[A-Za-z]\w*))"
_MISTAKABLE = re.compile(f"{_FENCED}|{_TICKS}|{_BRACKETS}|{_TILDES}")
# To the scanner, no comment starts inside any of the others.
_COMMENTS = re.compile(
    rf"{_FENCED}|{_TICKS}|\{{\{{[^\n{{}}\[\]]*\}}\}}|(?P<comment>{COMMENT.pattern})"
)
_NOT_PROSE = re.compile(
    rf"{COMMENT.pattern}|(?ms:^~~~(?!~+$).*?^~~~)|(?ms:\A\ufeff?---\s*^\w+:.*?^---)|\A\ufeff"
)


@dataclass(frozen=True, slots=True)
class Doubt:
    """Something for the author to check."""

    message: str
    line: int | None = None
    """The same in the policy and in its draft."""
    start: int | None = None
    """With `end`, where the policy's words are in the draft's text."""
    end: int | None = None

    def __str__(self) -> str:
        return self.message if self.line is None else f"line {self.line}: {self.message}"


def mark_up(
    text: str,
    rules: Iterable[PolicyRule],
    code: Sequence[str],
    notes: Sequence[tuple[Block | None, str]],
) -> tuple[str, list[Doubt]]:
    """The draft and its doubts. All its code is at the end, so every line keeps its number."""
    marks = [mark for rule in sorted(rules, key=lambda r: r.block.start) for mark in _marks(rule)]
    # The sort is stable, so a mark opens before the backslash of a bracket that it starts with.
    insertions = sorted([*marks, *_disarming(text)], key=lambda each: each[0])
    offsets = [offset for offset, _ in insertions]
    added = [*accumulate((len(addition) for _, addition in insertions), initial=0)]

    doubts = [Doubt(message) for block, message in notes if not block]
    placed = [(block.start, block.end, message) for block, message in notes if block]
    for start, end, message in sorted(placed, key=lambda each: each[0]):
        line = len(re.findall(r"\r\n?|\n", text[:start])) + 1
        start += added[bisect_left(offsets, start)]
        doubts.append(Doubt(message, line, start, end + added[bisect_right(offsets, end)]))
    pieces = zip([0, *offsets], insertions, strict=False)
    marked = "".join(text[done:offset] + addition for done, (offset, addition) in pieces)
    marked += text[max(offsets, default=0) :]
    comments = [line for doubt in doubts for line in _comment(doubt, marked)]
    block = ["", f"```{code[0]}", *code[1:], *([""] if comments else []), *comments, "```", ""]
    newline = "\r\n" if "\r\n" in text else "\n"
    return marked + newline.join(block), doubts


def readable(text: str) -> str:
    """The policy at the same offsets, with code and comments hidden and `\\n` for line ends."""

    def blank(found: re.Match[str]) -> str:
        return re.sub(r"[^\r\n]", HIDDEN, found[0])

    shown = _without_commented_ticks(text)
    shown = _MISTAKABLE.sub(lambda found: blank(found) if found["fence"] else found[0], shown)
    return _NOT_PROSE.sub(blank, shown).replace("\r\n", " \n").replace("\r", "\n")


def _comment(doubt: Doubt, draft: str) -> list[str]:
    """It quotes its line, which can then be found when an edit has changed the numbers."""
    place = ""
    if doubt.line is not None:
        line = re.split(r"[\r\n]", draft[doubt.start : doubt.end])[0]
        words = re.sub(r'\{\{\w+ \w+ = |[\[\]{}*"“”]', "", line)
        place = f'line {doubt.line}, "{"".join(textwrap.wrap(words, _MOST_QUOTED)[:1])}": '
    comment = _inert(f"CHECK {place}{doubt.message}")
    return textwrap.wrap(comment, _WIDTH, initial_indent="# ", subsequent_indent="#   ")


def _inert(words: str) -> str:
    """On one line, with nothing that would close a code block or a comment."""
    return re.sub("-+>", "->", re.sub("`+", "`", " ".join(words.split())))


def _marks(rule: PolicyRule) -> list[_Insertion]:
    kind = "item" if rule.role is Role.ITEM else "exception"
    return [(rule.block.start, f"{{{{{kind} {rule.name} = [["), (rule.end, "]]}}")]


def _without_commented_ticks(text: str) -> str:
    """They open no block, and a spacer among them would end their comment.

    NULs take their place, which keeps the offsets, and keeps a fence from reaching past them.
    """
    return _COMMENTS.sub(
        lambda found: found[0].replace("```", "\0\0\0") if found["comment"] else found[0], text
    )


def _disarming(text: str) -> Iterator[_Insertion]:
    for found in _MISTAKABLE.finditer(_without_commented_ticks(text)):
        if found["brackets"]:
            yield found.start(), "\\"
        elif found["ticks"]:
            yield from ((at, _SPACER) for at in range(*found.span())[1:] if text[at] == "`")
        elif tag := found["after_tildes"]:
            if tag.startswith(_TAG) or _reads_as_logic(f"~~~{tag}\n"):
                yield found.end(), f"{_TAG}-"
        elif (found["tag"] or "").startswith(_TAG) or _reads_as_logic(found[0]):
            yield found.end("fence"), f"{_TAG}-" if found["tag"] else _TAG


def _reads_as_logic(block: str) -> bool:
    return len(list(scan(Source("", block.replace("\r", "\n")), []))) > 1
