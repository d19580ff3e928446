"""Write a plan into its policy: each clause after its span, and the logic at the end.

Nothing is ever replaced or deleted. What the language would mistake for markup is disarmed by
insertions too: a backslash before double brackets, the tag `prose` on a code block, and an empty
comment between stray backticks.
"""

import re
import textwrap
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from logitext.analysis.annotate.plan import Plan, Provision, with_all_within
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
_HIDDEN = re.compile(r"<!--(?:(?!<!--)[\s\S])*?-->|(?ms:^~~~(?!~+$).*?^~~~)|\A\ufeff")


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
    plan: Plan, provisions: Iterable[Provision], code: Sequence[str]
) -> tuple[str, list[Doubt]]:
    """The draft and its doubts. All its code is at the end, so every line keeps its number."""
    text = plan.text
    clauses = dict.fromkeys(each for each in with_all_within(provisions) if each.is_clause)
    bindings = [(each.span.end, _binding(each)) for each in clauses]
    # The sort is stable, so a span's clauses stay in their order.
    insertions = sorted([*bindings, *_disarming(text)], key=lambda each: each[0])
    offsets = [offset for offset, _ in insertions]
    added = [*accumulate((len(addition) for _, addition in insertions), initial=0)]

    doubts = [Doubt(message) for span, message in plan.doubts if not span]
    placed = [(span.start, span.end, message) for span, message in plan.doubts if span]
    for start, end, message in sorted(placed, key=lambda each: each[0]):
        line = len(re.findall(r"\r\n?|\n", text[:start])) + 1
        doubts.append(
            Doubt(message, line, *(at + added[bisect_left(offsets, at)] for at in (start, end)))
        )
    pieces = zip([0, *offsets], insertions, strict=False)
    marked = "".join(text[done:offset] + addition for done, (offset, addition) in pieces)
    marked += text[max(offsets, default=0) :]
    comments = [line for doubt in doubts for line in _comment(doubt, marked)]
    block = ["", f"```{code[0]}", *code[1:], *([""] if comments else []), *comments, "```", ""]
    newline = "\r\n" if "\r\n" in text else "\n"
    return marked + newline.join(block), doubts


def quotable(words: str) -> str:
    """Without what would end a clause or one of its examples."""
    return " ".join(re.sub(r"[\[\]{}`~<>\\]", " ", re.sub('["“”]', "'", words)).split())


def readable(text: str) -> str:
    """The policy at the same offsets, with code and comments blanked and `\\n` for line ends."""

    def blank(found: re.Match[str]) -> str:
        return re.sub(r"[^\r\n]", " ", found[0])

    shown = _without_commented_ticks(text)
    shown = _MISTAKABLE.sub(lambda found: blank(found) if found["fence"] else found[0], shown)
    return _HIDDEN.sub(blank, shown).replace("\r\n", " \n").replace("\r", "\n")


def _comment(doubt: Doubt, draft: str) -> list[str]:
    """It quotes its line, which can then be found when an edit has changed the numbers."""
    place = ""
    if doubt.line is not None:
        words = quotable(re.split(r"[\r\n]", draft[doubt.start : doubt.end])[0])
        place = f'line {doubt.line}, "{"".join(textwrap.wrap(words, _MOST_QUOTED)[:1])}": '
    comment = _inert(f"CHECK {place}{doubt.message}")
    return textwrap.wrap(comment, _WIDTH, initial_indent="# ", subsequent_indent="#   ")


def _inert(words: str) -> str:
    """On one line, with nothing that would close a code block or a comment."""
    return re.sub("-+>", "->", re.sub("`+", "`", " ".join(words.split())))


def _binding(clause: Provision) -> str:
    examples = "".join(
        f' {"like" if holds else "unlike"} "{quotable(text)}"'
        for text, holds in clause.examples.items()
    )
    return f" {{{{let {clause.name} = [[{clause.words}]]{examples}}}}}"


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
