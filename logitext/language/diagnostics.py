"""Places in a document, and what we have to say about them."""

import difflib
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from logitext.errors import InputError

# A paragraph saved as one line can be pages long; show the part around the mistake.
_SHOWN_WIDTH = 100
MOST_SHOWN = 50

Severity = Literal["error", "warning", "note"]
MISTAKE = "mistake"
"""The code of whatever keeps a document from loading."""


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    text: str = field(repr=False)
    path: Path | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Span:
    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def words(self) -> str:
        """Its text on one line."""
        return " ".join(self.text.split())

    @property
    def cited(self) -> str:
        return f"`{self.words}` ({self.source.name}, line {self.line})"

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    @property
    def place(self) -> tuple[str, int]:
        """For sorting into reading order, file by file."""
        return self.source.name, self.start

    def part(self, start: int, end: int) -> "Span":
        """Return the stretch between two offsets into `text`."""
        return Span(self.source, self.start + start, self.start + end)


@dataclass(frozen=True, slots=True)
class Diagnostic:
    span: Span
    message: str
    hint: str
    severity: Severity = "error"
    code: str = MISTAKE
    """Stays the same when the wording changes, so that programs and comments can name it."""

    def __str__(self) -> str:
        span = self.span
        before = span.source.text[span.start - span.column + 1 : span.start]
        if len(before) > _SHOWN_WIDTH:
            before = "…" + before[-_SHOWN_WIDTH // 2 :]
        after = span.source.text[span.start : span.start + _SHOWN_WIDTH].partition("\n")[0]
        number = str(span.line)
        underline = " " * _width(before) + "^" * max(1, _width(after[: len(span.text)]))
        label = self.severity if self.code == MISTAKE else f"{self.severity}[{self.code}]"
        lines = [
            f"{span.source.name}:{span.line}:{span.column}: {label}: {self.message}",
            f"{number} | {before}{after}",
            f"{' ' * len(number)} | {underline}",
            f"hint: {self.hint}",
        ]
        return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)


class Mistake(Exception):
    """Gives up on one statement or binding, so that the others can still be checked."""

    def __init__(self, span: Span, message: str, hint: str) -> None:
        self.diagnostic = Diagnostic(span, message, hint)


class DocumentError(InputError):
    """Every mistake in a document, in reading order."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        self.diagnostics = sorted(dict.fromkeys(diagnostics), key=lambda found: found.span.place)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        shown = [str(diagnostic) for diagnostic in self.diagnostics[:MOST_SHOWN]]
        if hidden := len(self.diagnostics) - len(shown):
            shown.append(f"and {hidden:,} more")
        return "\n\n".join(shown)


def closest(word: str, known: Iterable[str]) -> str | None:
    """Return the known word that `word` is probably a typo for."""
    by_lowercase = {name.lower(): name for name in known}
    matches = difflib.get_close_matches(word.lower(), by_lowercase, n=1)
    return by_lowercase[matches[0]] if matches else None


def listed(names: Iterable[str], most: int | None = None) -> str:
    quoted = [f"`{name}`" for name in names]
    rest = len(quoted) - len(quoted[:most])
    return ", ".join(quoted[:most]) + f" and {rest:,} more" * bool(rest)


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
