"""What `lint` reports, under which codes, and how `# lint: ignore CODE` silences a finding."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import filterfalse

from logitext.language.diagnostics import MISTAKE, Diagnostic, Severity, Source, Span, closest
from logitext.language.formulas import Scalar
from logitext.language.syntax import Kind, scan

SEVERITIES: Mapping[str, Severity] = {
    MISTAKE: "error",
    "contradiction": "error",
    "goal-refuted": "error",
    "always-true": "warning",
    "never-true": "warning",
    "idle-clause": "warning",
    "dead-exception": "warning",
    "consumed-rule": "warning",
    "needless-condition": "warning",
    "duplicate-clause": "warning",
    "absent-phrase": "warning",
    "example-list": "warning",
    "negated-list": "warning",
    "flags-harmless": "warning",
    "unknown-code": "warning",
    "overlap": "note",
    "stray-clause": "note",
    "hidden-output": "note",
    "hard-wording": "note",
    "blocked": "note",
    "undetermined": "note",
}
_KNOWN = [code for code in SEVERITIES if code != MISTAKE]
# After the first code, a plain word starts the author's reason.
_COMMENT = re.compile(
    r"(?:#|<!--)[ \t]*lint:[ \t]*ignore\b((?:[ \t,]+\w+(?:-\w+)*)?"
    rf"(?:[ \t]*,[ \t]*(?:\w+(?:-\w+)+|(?:{'|'.join(SEVERITIES)})\b))*)"
)
_CODE = re.compile(r"[\w-]+")


@dataclass(frozen=True, slots=True)
class Finding(Diagnostic):
    name: str | None = None
    """The variable that it is about, or in whose definition it is."""
    lines: tuple[Span, ...] = ()
    """The places that it follows from."""
    witness: tuple[Mapping[str, Scalar], ...] = field(default=(), compare=False)
    """For each message of a conversation that shows it, the values that matter."""

    def as_dict(self) -> dict[str, object]:
        return {
            "code": self.code,
            "severity": self.severity,
            **_place(self.span),
            "name": self.name,
            "message": self.message,
            "hint": self.hint,
            "lines": list(map(_place, self.lines)),
            "witness": list(map(dict, self.witness)),
        }


def finding(
    code: str,
    span: Span,
    message: str,
    hint: str,
    *,
    name: str | None = None,
    lines: Iterable[Span] = (),
    witness: Iterable[Mapping[str, Scalar]] = (),
) -> Finding:
    return Finding(span, message, hint, SEVERITIES[code], code, name, tuple(lines), tuple(witness))


@dataclass(frozen=True, slots=True)
class LintReport:
    """The findings of `lint`, in reading order."""

    found: tuple[Finding, ...]
    silenced: tuple[Finding, ...]

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.found)

    def __len__(self) -> int:
        return len(self.found)

    def __getitem__(self, place: int) -> Finding:
        return self.found[place]

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.found))

    @property
    def ok(self) -> bool:
        """There is nothing worse than a note."""
        return all(each.severity == "note" for each in self.found)

    @property
    def complete(self) -> bool:
        """Every question was decided."""
        return all(each.code != "undetermined" for each in self.found)

    def as_dict(self) -> dict[str, object]:
        return {
            "ok": self.ok,
            "findings": [each.as_dict() for each in self.found],
            "silenced": [each.as_dict() for each in self.silenced],
        }

    @property
    def summary(self) -> str:
        counts = Counter(each.severity for each in self.found)
        parts = [f"{n:,} {severity}{'s' * (n > 1)}" for severity, n in counts.most_common()]
        silenced = f" ({len(self.silenced):,} silenced)" if self.silenced else ""
        return (", ".join(parts) or "no findings") + silenced


def _place(span: Span) -> dict[str, object]:
    return {"file": span.source.name, "line": span.line, "column": span.column, "text": span.text}


def with_silencing(findings: Iterable[Finding], source: Source) -> LintReport:
    comments = list(_COMMENT.finditer(source.text))
    pieces = [p.span for p in scan(source, []) if p.kind is not Kind.PROSE] if comments else []
    reaches: dict[str, list[range]] = {}
    for comment in comments:
        for code in _CODE.findall(comment[1]):
            reaches.setdefault(code, []).append(_reach(comment, pieces))

    def is_silenced(each: Finding) -> bool:
        here = each.code != MISTAKE and each.span.source == source
        return here and any(each.span.start in reach for reach in reaches.get(each.code, ()))

    every = sorted([*findings, *_unknown_codes(comments, source)], key=lambda each: each.span.place)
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


def _unknown_codes(comments: list[re.Match[str]], source: Source) -> Iterator[Finding]:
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
