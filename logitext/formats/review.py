"""Keep the rows that most need a person: the unknown ones, then the least confident."""

import heapq
from collections.abc import Iterator, Mapping

from logitext.solver.verdict import Verdict

_UNKNOWN = -1.0
_NO_CONFIDENCE = 0.5
"""An answer that came with no probability may have been an even chance."""


class ReviewQueue:
    """Holds at most `size` rows however many it is offered. Of equals, the earliest stay."""

    def __init__(self, size: int) -> None:
        self.doubtful = 0
        """How many rows were offered that the judge was not certain of."""
        self._size = size
        self._surest_first: list[tuple[float, int, Mapping[str, object], Verdict]] = []

    def __len__(self) -> int:
        return len(self._surest_first)

    def __iter__(self) -> Iterator[tuple[Mapping[str, object], Verdict]]:
        """Least sure first."""
        for _, _, cells, verdict in sorted(self._surest_first, reverse=True):
            yield cells, verdict

    def offer(self, cells: Mapping[str, object], verdict: Verdict) -> None:
        confidences = map(verdict.confidence, verdict) if verdict.known else [_UNKNOWN]
        least = min((_NO_CONFIDENCE if each is None else each for each in confidences), default=1.0)
        if least < 1:
            self.doubtful += 1
            push = heapq.heappush if len(self) < self._size else heapq.heappushpop
            push(self._surest_first, (-least, -self.doubtful, cells, verdict))
