"""Insert a plan's markup into a policy, and take it out again.

Nothing is ever replaced or deleted, so `unmark(mark_up(text, plan)) == text`. What the language
would mistake for markup is disarmed by insertions too: a backslash before double brackets, the tag
`prose` on a code block, and an empty comment between stray backticks.
"""

import re
import textwrap
from collections.abc import Iterator

from logitext.analysis.annotate.plan import Mark, Phrase, Plan
from logitext.language.diagnostics import DocumentError, Source
from logitext.language.loading import parse
from logitext.language.scanner import COMMENT, scan

_Insertion = tuple[int, str]

_WIDTH = 100
_TAG = "prose"
_SPACER = "<!---->"
_FENCED = r"(?P<fence>`{3,})(?P<tag>[A-Za-z][\w+#.-]*)?[ \t]*[\r\n](?:(?!```)[^\0])*(?P=fence)(?!`)"
_TICKS = rf"(?P<ticks>`(?:(?:{_SPACER})*`){{2,}})"
_BRACKETS = r"(?P<brackets>\{\{|\}\}|\[\[|\]\])"
_TILDES = r"~~~(?=(?P<after_tildes>[ \t]*[A-Za-z]\w*))"
_MISTAKABLE = re.compile(f"{_FENCED}|{_TICKS}|{_BRACKETS}|{_TILDES}")
_INSERTED = re.compile(
    rf"{_FENCED}|{_TICKS}|\\{_BRACKETS}|(?P<tildes>~~~){_TAG}-"
    r"|\{\{(?:let [\w:]+ = |forsome |forall )|\[\[|\]\](?!\])|\}\}"
)
# To the scanner, no comment starts inside any of the others.
_COMMENTS = re.compile(
    rf"{_FENCED}|{_TICKS}|\{{\{{[^\n{{}}\[\]]*\}}\}}|(?P<comment>{COMMENT.pattern})"
)
_LOGIC = re.compile(r"(\r\n|\n)```\(M:str\)\1(?:(?!```).)*```\1\Z", re.DOTALL)
_HIDDEN = re.compile(r"<!--(?:(?!<!--)[\s\S])*?-->|(?ms:^~~~(?!~+$).*?^~~~)|\A\ufeff")


def mark_up(text: str, plan: Plan) -> str:
    """The draft. All its code is at the end, so every line of the policy keeps its number."""
    newline = "\r\n" if "\r\n" in text else "\n"
    comments = [
        line
        for doubt in plan.doubts
        for line in textwrap.wrap(
            _inert(f"CHECK {doubt}"),
            _WIDTH,
            initial_indent="# ",
            subsequent_indent="#   ",
        )
    ]
    insertions = [each for mark in plan.marks for each in _binding(mark, 0)]
    block = ["", "```(M:str)", *plan.logic, *([""] if comments else []), *comments, "```", ""]
    return _inserted(text, insertions) + newline.join(block)


def unmark(draft: str) -> str:
    """The policy that a draft was made from."""
    marked = _LOGIC.sub("", draft)
    parts, done = [], 0
    for found in _INSERTED.finditer(_without_commented_ticks(marked)):
        parts += [marked[done : found.start()], _restored(found)]
        done = found.end()
    return "".join([*parts, marked[done:]])


def readable(text: str) -> str:
    """The policy at the same offsets, with code and comments blanked and `\\n` for line ends."""

    def blank(found: re.Match[str]) -> str:
        return re.sub(r"[^\r\n]", " ", found[0])

    shown = _without_commented_ticks(text)
    shown = _MISTAKABLE.sub(lambda found: blank(found) if found["fence"] else found[0], shown)
    return _HIDDEN.sub(blank, shown).replace("\r\n", " \n").replace("\r", "\n")


def obstacle(text: str, mark: Mark) -> str | None:
    """What keeps this mark from being made, such as a bracket that would run into ours."""
    start, end = mark.phrase.place
    if re.search("```|<!--", text[start:end]) or "~~~" in text[max(0, start - 3) : end + 2]:
        return "it runs across a code block or a comment"
    while start and text[start - 1] in "{}[]\\`":
        start -= 1
    while end < len(text) and text[end] in "{}[]`":
        end += 1
    piece = _inserted(text[start:end], list(_binding(mark, start)))
    try:
        parse(f"```(M:str)``` {piece}")
    except DocumentError as error:
        return error.diagnostics[0].message
    return None if unmark(piece) == text[start:end] else "it starts or ends at a bracket"


def _inert(words: str) -> str:
    """On one line, with nothing that would close a code block or a comment."""
    return re.sub("-+>", "->", re.sub("`+", "`", " ".join(words.split())))


def _binding(mark: Mark, origin: int) -> Iterator[_Insertion]:
    def clause(phrase: Phrase) -> Iterator[_Insertion]:
        yield phrase.place.start - origin, "[["
        if items := phrase.items:
            yield items[0].place.start - origin, "{{forall " if phrase.needs_all else "{{forsome "
            for item in items:
                yield from clause(item)
            yield items[-1].place.end - origin, "}}"
        yield phrase.place.end - origin, "]]"

    declared = mark.name if mark.type == "bool" else f"{mark.name}:{mark.type}"
    yield mark.phrase.place.start - origin, "{{let " + declared + " = "
    yield from clause(mark.phrase)
    yield mark.phrase.place.end - origin, "}}"


def _inserted(text: str, insertions: list[_Insertion]) -> str:
    parts, done = [], 0
    # The sort is stable, so brackets at one offset stay in their order, and before an escape.
    for offset, addition in sorted([*insertions, *_disarming(text)], key=lambda each: each[0]):
        parts += [text[done:offset], addition]
        done = offset
    return "".join([*parts, text[done:]])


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


def _restored(found: re.Match[str]) -> str:
    if found["fence"]:
        return re.sub(rf"\A(`+){_TAG}-?", r"\1", found[0])
    if found["ticks"]:
        return found[0].replace(f"{_SPACER}`", "`")
    return found["brackets"] or found["tildes"] or ""
