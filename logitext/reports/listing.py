"""Show verdicts to a person: a table whose lines are printed as they come, and a tally."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

from logitext.classifying.explanation import show, show_reason
from logitext.classifying.verdict import Verdict
from logitext.language.document import Document
from logitext.tables.cells import as_text, printable
from logitext.tables.fields import TurnCells, joined, value_at
from logitext.tables.rows import Row

_ROOM_FOR_REASON = 32
_LEAST_ROOM_FOR_MESSAGE = 28
_MOST_CAUSES = 5


class Listing:
    """A line for each output of each row. Widths are fixed ahead, as later rows are not known."""

    def __init__(self, doc: Document, texts: Sequence[str], rows: int | None, width: int) -> None:
        self._texts = texts
        self._named = len(doc.outputs) != 1
        self._title = "verdict" if self._named else doc.outputs[0]
        verdicts = [
            self._verdict(name, show(value))
            for name in doc.outputs
            for value in (None, *doc.options(name))
        ]
        self._line_width = max(len("line"), len(str(rows or 0)))
        self._verdict_width = max(map(len, [self._title, *verdicts]))
        used = self._line_width + self._verdict_width + len("sure") + 4 * len("  ")
        self._message_width = max(_LEAST_ROOM_FOR_MESSAGE, width - used - _ROOM_FOR_REASON)

    def header(self) -> str:
        return self._line("line", "message", self._title, "sure", "because")

    def lines(self, row: Row, verdict: Verdict) -> Iterator[str]:
        line = str(row.line)
        message = " | ".join(_shown(row, column) for column in self._texts)
        for name, value in verdict.items():
            if value is None:
                sure, because = "", verdict.cause(name) or ""
            else:
                confidence = verdict.shown_confidence(name)
                sure = "" if confidence is None else f"{confidence:.2f}"
                because = show_reason(verdict, name)
                if history := verdict.history(name):
                    because += f"; {history}"
            yield self._line(line, message, self._verdict(name, show(value)), sure, because)
            line = message = ""
            for clause, found in (
                verdict.evidence(name).items() if verdict.findings.evidence else ()
            ):
                indent = " " * (self._line_width + 4)
                yield from (printable(f'{indent}{clause}: "{each.words}"') for each in found)

    def _verdict(self, name: str, value: str) -> str:
        return f"{name}: {value}" if self._named else value

    def _line(self, line: str, message: str, verdict: str, sure: str, because: str) -> str:
        return (
            f"{line:>{self._line_width}}  {fitted(message, self._message_width)}  "
            f"{printable(verdict):{self._verdict_width}}  {sure:4}  {printable(because)}"
        )


def _shown(row: Row, column: str) -> str:
    """Return a cell's text. That of a chat's turn includes its tool calls."""
    if isinstance(row.cells, TurnCells) and column == row.cells.path and row.cells.text:
        return row.cells.text
    return as_text(joined(value_at(row.cells, column)))


class Tally:
    """How often each output had each value, and what left rows unknown."""

    def __init__(self, doc: Document) -> None:
        self.rows = 0
        self.unknown = 0
        self._doc = doc
        self._values: Counter[tuple[str, object]] = Counter()
        self._causes: Counter[str] = Counter()
        self._first_lines: dict[str, int] = {}

    def add(self, row: Row, verdict: Verdict) -> None:
        self.rows += 1
        for name in verdict:
            self._values[name, verdict[name]] += 1
        if not verdict.known:
            self.unknown += 1
            cause = verdict.cause() or ""
            # A cause may quote a server, so there can be as many causes as rows.
            if cause not in self._causes and len(self._causes) >= _MOST_CAUSES:
                cause = "other causes"
            self._causes[cause] += 1
            self._first_lines.setdefault(cause, row.line)

    def lines(self) -> Iterator[str]:
        for name in self._doc.outputs if self.rows else ():
            counts = ((self._values[name, each], each) for each in (*self._doc.options(name), None))
            yield f"{name}: " + ", ".join(f"{n:,} {show(value)}" for n, value in counts if n)
        for cause, count in self._causes.most_common():
            yield f"{count:,} unknown, first on line {self._first_lines[cause]}: {cause}"


def fitted(text: str, width: int) -> str:
    """Return the text on one line, padded or cut to take up `width` columns of a terminal."""
    text = printable(" ".join(text.split(maxsplit=width))[: 4 * width])
    if text.isascii():
        return text.ljust(width) if len(text) <= width else f"{text[: width - 3]}..."
    widths = list(map(_width, text))
    used = sum(widths)
    if used <= width:
        return text + " " * (width - used)
    while used > width - 3:
        used -= widths.pop()
    return text[: len(widths)] + "..." + " " * (width - 3 - used)


def _width(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1
