"""Have rows judged in full, once, and then try tunings on those answers.

The fits work on a smooth likeness of the logic. Every figure that is reported comes from here, the
judge's own code, so repairs, unknown leaves and leaves that are told a Boolean count as they will.
"""

import math
from collections.abc import Iterable, Mapping, Sequence

from logitext.analysis.stages import StageProgress
from logitext.analysis.testing import collect
from logitext.classifying.judging import Judge
from logitext.classifying.run import Run
from logitext.classifying.values import Message, read_message
from logitext.classifying.verdict import Verdict
from logitext.concurrency.pipeline import in_order
from logitext.language.document import Document, Value
from logitext.models.interface import Model
from logitext.models.tuning import Tuning


class CutShort(Exception):
    """A limit or a failing judge has left no ground for replacing a tuning."""


class Trials:
    """A row is known by its place, and copies of a message share one."""

    def __init__(
        self, doc: Document, given: Mapping[str, Value], run: Run, progress: StageProgress
    ) -> None:
        self.doc, self.given, self.run, self.progress = doc, given, run, progress
        self.messages: list[Message] = []
        self.verdicts: list[Verdict] = []
        """With every leaf judged, and nothing tuned."""
        self._judge = Judge(doc, run, Tuning())
        for tier in self._judge.tiers:  # No question is repeated, even with no store or no answer.
            tier.answers.capacity, tier.answers.keeps_failures = math.inf, True
        self._places: dict[str, int] = {}

    def add(self, row: object) -> int:
        message = row if isinstance(row, Message) else read_message(self.doc, row, self.given)
        place = self._places.setdefault(repr(message), len(self.messages))
        if place == len(self.messages):
            self.messages.append(message)
        return place

    async def judge(self, stage: str) -> None:
        """The rows that have been added since the last call."""
        new = self.messages[len(self.verdicts) :]
        done = 0

        def advance(rows: int) -> None:
            nonlocal done
            self.progress(stage, done := done + rows, len(new))

        width = self._judge.model.judging_width
        self.verdicts += await collect(in_order(new, self._judge.in_full, width), advance)
        self._require_answers(self.verdicts)

    async def again(
        self, rows: Iterable[int], tuning: Tuning, model: Model | None = None
    ) -> list[Verdict]:
        """Their verdicts under a tuning. `model` may put another first tier before the judge."""
        judge, usage = Judge(self.doc, self.run, tuning, model=model), self.run.usage
        reused = usage.reused
        verdicts = await collect(judge.verdicts([self.messages[row] for row in rows], {}))
        usage.reused = reused  # Reading the same answers twice saves nobody anything.
        self._require_answers(verdicts)
        return verdicts

    def _require_answers(self, verdicts: Sequence[Verdict]) -> None:
        if self.run.stopped and any(verdict.unknown for verdict in verdicts):
            raise CutShort(self.run.stopped)
        silent = [verdict for verdict in verdicts if verdict.unknown and not verdict.probabilities]
        if 2 * len(silent) > len(verdicts):
            raise CutShort(f"most rows got no answer ({next(iter(silent[0].unknown.values()))})")
