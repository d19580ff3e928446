"""A remote model in use by one run."""

from collections.abc import Sequence
from dataclasses import dataclass

from logitext.models.interface import Answer, Brief, Question, Unknown
from logitext.models.remote.dialect import Dialect
from logitext.models.remote.requests import (
    DecisionRequest,
    DialogueRequest,
    VerdictRequest,
    WritingRequest,
    batches,
    request_for,
)
from logitext.models.remote.sender import Sender


@dataclass
class RemoteConnection:
    _sender: Sender
    _dialect: Dialect
    _judging: type[VerdictRequest | DecisionRequest]

    async def judge(self, questions: Sequence[Question]) -> Sequence[Answer]:
        answers: dict[int, Answer] = {}
        for batch in batches(questions):
            request = request_for(self._dialect, self._judging, [questions[at] for at in batch])
            outcome = await self._sender.send(request)
            if isinstance(outcome, Unknown):
                outcome = [outcome] * len(batch)
            answers.update(zip(batch, outcome, strict=True))
        return [answers[position] for position in range(len(questions))]

    async def write(self, brief: Brief) -> Sequence[str] | Unknown:
        return await self._sender.send(WritingRequest(self._dialect, brief))

    async def chat(self, turns: Sequence[str], most_tokens: int) -> str | Unknown:
        return await self._sender.send(DialogueRequest(self._dialect, turns, most_tokens))
