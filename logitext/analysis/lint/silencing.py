"""Let a comment silence findings: `# lint: ignore overlap`, or the same in `<!-- -->`."""

import re
from collections.abc import Iterable, Iterator
from itertools import filterfalse

from logitext.analysis.lint.findings import SEVERITIES, Finding, LintReport, finding
from logitext.language.diagnostics import MISTAKE, Source, Span, closest
from logitext.language.scanner import Kind, scan

_KNOWN = [code for code in SEVERITIES if code != MISTAKE]
# After the first code, a plain word starts the author's reason.
_COMMENT = re.compile(
    r"(?:#|<!--)[ \t]*lint:[ \t]*ignore\b((?:[ \t,]+\w+(?:-\w+)*)?"
    rf"(?:[ \t]*,[ \t]*(?:\w+(?:-\w+)+|(?:{'|'.join(SEVERITIES)})\b))*)"
)
_CODE = re.compile(r"[\w-]+")


def sift(findings: Iterable[Finding], source: Source) -> LintReport:
    comments = list(_COMMENT.finditer(source.text))
    pieces = [p.span for p in scan(source, []) if p.kind is not Kind.PROSE] if comments else []
    reaches: dict[str, list[range]] = {}
    for comment in comments:
        for code in _CODE.findall(comment[1]):
            reaches.setdefault(code, []).append(_reach(comment, pieces))

    def is_silenced(each: Finding) -> bool:
        here = each.code != MISTAKE and each.span.source == source
        return here and any(each.span.start in reach for reach in reaches.get(each.code, ()))

    every = sorted([*findings, *_slips(comments, source)], key=lambda each: each.span.place)
    return LintReport(tuple(filterfalse(is_silenced, every)), tuple(filter(is_silenced, every)))


def _reach(comment: re.Match[str], pieces: list[Span]) -> range:
    """Each whole clause or statement that is on its line or, if it stands alone, on the next."""
    text = comment.string
    start, end = text.rfind("\n", 0, comment.start()) + 1, _end_of_line(text, comment.end())
    if not text[start : comment.start()].strip():
        end = _end_of_line(text, end + 1)
    touched = [piece for piece in pieces if piece.start < end and piece.end > start]
    return range(touched[0].start, touched[-1].end) if touched else range(0)


def _end_of_line(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end


def _slips(comments: list[re.Match[str]], source: Source) -> Iterator[Finding]:
    for comment in comments:
        for code in _CODE.findall(comment[1]) or [""]:
            if code not in _KNOWN:
                guess = closest(code, _KNOWN)
                yield finding(
                    "unknown-code",
                    Span(source, *comment.span()),
                    f"`{code}` is not a code that can be silenced" if code else "a code is missing",
                    f"did you mean `{guess}`?" if guess else "copy it from the finding's brackets",
                )
