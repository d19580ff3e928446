"""Order rows by how much their labels would teach `tune`.

A label teaches most where the verdict is least sure, and it teaches the clause that the verdict
hangs on. So each further row that hangs on the same clause, in the same way, counts for less.
"""

from collections import Counter
from collections.abc import Iterable

from logitext.classifying.verdict import Verdict

_UNKNOWN = 2.0
"""A row with no verdict needs a person in any case, so it ranks above every doubt."""
_NO_CONFIDENCE = 0.5
"""An answer that came with no probability may have been an even chance."""
_REPEATS_TO_HALVE = 8


def doubt(verdict: Verdict) -> float:
    """The chance that its least sure output is wrong."""
    if not verdict.known:
        return _UNKNOWN
    confidences = map(verdict.confidence, verdict)
    return max((_NO_CONFIDENCE if each is None else 1 - each for each in confidences), default=0.0)


def teaching_order(verdicts: Iterable[Verdict]) -> list[int]:
    """The verdicts' places, from the row most worth labelling to the least. Ties keep their order.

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
    """The least sure clause among its reasons, with its value."""
    deciding = (item for output in verdict for item in verdict.reason(output).items())
    return min(deciding, key=lambda item: verdict.findings.confidence(item[0]) or 0, default=None)
