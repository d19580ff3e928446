"""Labelled messages, and the order in which rows are worth labelling.

A label teaches most where the verdict is least sure, and it teaches the clause that the verdict
hangs on. So each further row that hangs on the same clause, in the same way, counts for less.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from logitext.classifying.verdict import Verdict
from logitext.language.document import Value


@dataclass(frozen=True, slots=True)
class LabelledRow:
    line: int
    """Where it starts in its file, or else its place among the rows, from 1."""
    message: Mapping[str, object]
    labels: Mapping[str, Value]
    """By output. There is at least one, unless labels were optional."""


@dataclass(frozen=True, slots=True)
class Labelled:
    rows: Sequence[LabelledRow]
    outputs: tuple[str, ...]
    """Those that have a label in some row."""
    skipped: int
    """How many further rows had no label."""
    corrections: Sequence[LabelledRow] = ()
    """Messages with the right values of some of their clauses, which only `tune` reads."""


_UNKNOWN = 2.0
"""A row with no verdict needs a person in any case, so it ranks above every doubt."""
_NO_CONFIDENCE = 0.5
"""An answer that came with no probability may have been an even chance."""
_REPEATS_TO_HALVE = 8


def doubt(verdict: Verdict) -> float:
    """Return the chance that its least sure output is wrong."""
    if not verdict.known:
        return _UNKNOWN
    confidences = map(verdict.confidence, verdict)
    return max((_NO_CONFIDENCE if each is None else 1 - each for each in confidences), default=0.0)


def teaching_order(verdicts: Iterable[Verdict]) -> list[int]:
    """Return the verdicts' places, from the row most worth labelling to the least.

    Unknown verdicts come first. The rest are the least confident, spread over the clauses.
    """
    rows = list(verdicts)
    worth = list(map(doubt, rows))
    seen = Counter[object]()
    for place in sorted(range(len(rows)), key=lambda place: -worth[place]):
        if rows[place].known:
            kind = _hangs_on(rows[place])
            worth[place] /= 1 + seen[kind] / _REPEATS_TO_HALVE
            seen[kind] += 1
    return sorted(range(len(rows)), key=lambda place: -worth[place])


def _hangs_on(verdict: Verdict) -> tuple[str, object] | None:
    """Return the least sure clause among its reasons, with its value."""
    deciding = (item for output in verdict for item in verdict.reason(output).items())
    return min(deciding, key=lambda item: verdict.findings.confidence(item[0]) or 0, default=None)
