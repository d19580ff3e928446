"""Classify a stream of messages, asking only what matters."""

from collections.abc import AsyncGenerator, AsyncIterable, Iterable, Mapping
from contextlib import aclosing
from functools import partial

from logitext.classifying.chats import Chat
from logitext.classifying.evidence import verdicts_with_evidence
from logitext.classifying.judging import Judge
from logitext.classifying.run import Run
from logitext.classifying.values import can_be_given, check_given, require_stream
from logitext.classifying.verdict import Verdict
from logitext.concurrency.synchronous import Stream
from logitext.errors import InputError
from logitext.language.document import Document, Value
from logitext.logic.conflicts import find_conflict
from logitext.models.budget import Usage

MessageLike = str | Mapping[str, object] | Chat | None
"""A message as a caller gives it: its text, its values by name, or a chat that ends with it."""


def check_given_to_all(doc: Document, given: Mapping[str, Value]) -> None:
    """Refuse values that no message could have."""
    for name in given:
        if not can_be_given(doc, name):
            raise InputError(f"`{name}` follows from other values: give a leaf or an input")
    values = {name: value for name, value in given.items() if name in doc.atoms}
    if conflict := find_conflict(doc, values, {}):
        raise InputError(str(conflict))


class Classification(Stream[Verdict]):
    """One verdict for each message, in order. Nothing is read or asked until it is iterated.

    Rows that a spent budget or the time limit leaves unjudged come back unknown, with that cause.
    """

    def __init__(
        self,
        doc: Document,
        messages: Iterable[MessageLike] | AsyncIterable[MessageLike],
        given: Mapping[str, object] | None,
        run: Run,
        judge: type[Judge] = Judge,
        *,
        evidence: bool = False,
    ) -> None:
        self._given = check_given(doc, given)
        if judge is Judge:
            doc.require_timeless("classifying")
        doc.require_outputs()
        require_stream("messages", messages)
        check_given_to_all(doc, self._given)
        self.doc = doc
        self.model = run.model_for(doc)
        self.usage = run.usage
        self._run, self._messages, self._judge = run, messages, judge
        super().__init__(_batches(doc, messages, self._given, run, judge, evidence))

    async def estimate(self) -> Usage:
        """Return the most that classifying the messages would use, and make no request.

        Retries are not foreseen, and a judge that is asked one leaf at a time usually needs less.
        """
        async with self._run as run:
            answers_of = partial(run.dry_answers_of, estimate=run.usage)
            judge = self._judge(self.doc, run, answers_of=answers_of)
            async for _ in judge.verdicts(self._messages, self._given):
                pass
        return self.usage


async def _batches(
    doc: Document,
    messages: Iterable[MessageLike] | AsyncIterable[MessageLike],
    given: Mapping[str, Value],
    run: Run,
    judge: type[Judge],
    evidence: bool,
) -> AsyncGenerator[list[Verdict]]:
    verdicts_of = verdicts_with_evidence if evidence else judge.verdicts
    async with run, aclosing(verdicts_of(judge(doc, run), messages, given)) as runs:
        async for verdicts in runs:
            yield verdicts
