"""The things that we ask of a server: how each is put, and how its reply is read."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any, Protocol, TypeVar

from logitext.models.budget import Usage
from logitext.models.interface import Answer, Brief, Question
from logitext.models.remote import prompts, replies
from logitext.models.remote.dialect import Body, Dialect, object_format
from logitext.models.remote.failures import RequestFailure
from logitext.models.remote.prompts import ChatPrompt
from logitext.models.remote.truncation import TruncationCheck

T_co = TypeVar("T_co", covariant=True)

_MOST_QUESTIONS = 400
"""The decisions endpoint takes no more in one request."""
_TOKENS_A_VERDICT = 3
_MOST_TOKENS_A_VERDICT = 12
"""Enough for indented JSON from a tokenizer that spells out digits. Rate limits count the cap."""
_TOKENS_A_NUMBER = 8
_MOST_TOKENS_A_NUMBER = 40
_MOST_TOKENS_A_MESSAGE = 160
_SPARE_TOKENS = 16
_TOP_LOGPROBS = 5
"""The most that OpenAI's current models give."""
_WRITING_TEMPERATURE = 0.9


class RemoteRequest(Protocol[T_co]):
    route: str

    def body(self) -> Body:
        """Build the next attempt, from all that has been learned of the server by now."""

    def read(self, reply: dict[str, Any]) -> T_co:
        """Return the answer in the reply to the last `body`, or raise `RequestFailure`."""


class VerdictRequest:
    """Judge by chat: numbered statements in, a numbered yes or no for each out."""

    route = "chat/completions"

    def __init__(self, dialect: Dialect, questions: Sequence[Question]) -> None:
        self._dialect = dialect
        self._questions = questions
        self._labels = prompts.labels_for(questions)
        self._check = TruncationCheck.of(prompts.judging(questions, self._labels), dialect.endpoint)
        self._misread = False

    def body(self) -> Body:
        dialect = self._dialect
        self._in_json = dialect.needs_schema or (self._misread and dialect.takes_schema)
        return dialect.chat(
            self._prompt(in_json=self._in_json),
            _MOST_TOKENS_A_VERDICT * len(self._labels) + _SPARE_TOKENS + self._check.tokens,
            temperature=0,
            logprobs=True,
            top_logprobs=_TOP_LOGPROBS,
            response_format=self._schema() if self._in_json else None,
        )

    def read(self, reply: dict[str, Any]) -> Sequence[Answer]:
        said = _completion(self._dialect, reply)
        try:
            answers = replies.verdicts(_verified(said, self._check), self._labels)
        except RequestFailure:
            self._misread |= not (said.cut_off and said.thought)
            raise
        # Only a schema that helped counts, as none mends a prompt that was cut.
        self._dialect.unreadable_lead += self._misread if self._in_json else -1
        self._dialect.revision = _revision(reply)
        return answers

    def estimate(self) -> Usage:
        prompt = self._prompt(in_json=False)
        return Usage(1, prompt.likely_tokens(), _TOKENS_A_VERDICT * len(self._labels))

    def _prompt(self, *, in_json: bool) -> ChatPrompt:
        prompt = prompts.judging(self._questions, self._labels, in_json=in_json)
        return self._check.marked(prompt, in_json=in_json)

    def _schema(self) -> object:
        verdict = {"type": "string", "enum": ["yes", "no"]}
        fields = dict.fromkeys(map(str, self._labels), verdict)
        return object_format("verdicts", self._check.fields() | fields)


class DecisionRequest:
    """Judge by OpenAI's decisions endpoint, which returns probabilities and writes nothing."""

    route = "decisions"

    def __init__(self, dialect: Dialect, questions: Sequence[Question]) -> None:
        self._dialect = dialect
        policy, glossary = prompts.judging_policy(questions), prompts.glossary(questions)
        self._prompt = ChatPrompt(policy, glossary, prompts.texts_of(questions))
        self._statements = {f"q{n}": prompts.statement(q) for n, q in enumerate(questions, 1)}

    def body(self) -> Body:
        return self._dialect.decision(self._prompt, self._statements)

    def read(self, reply: dict[str, Any]) -> Sequence[Answer]:
        answers = replies.decisions(reply, list(self._statements))
        self._dialect.revision = _revision(reply)
        return answers

    def estimate(self) -> Usage:
        statements = ChatPrompt("", "\n".join(self._statements.values()), "")
        return Usage(1, self._prompt.likely_tokens() + statements.likely_tokens())


class NumberRequest:
    """Read numbers by chat. The decisions endpoint has no such question."""

    route = "chat/completions"

    def __init__(self, dialect: Dialect, questions: Sequence[Question]) -> None:
        self._dialect = dialect
        self._keys = prompts.keys_for(questions)
        prompt = prompts.reading(questions, self._keys)
        self._check = TruncationCheck.of(prompt, dialect.endpoint)
        self._prompt = self._check.marked(prompt, in_json=True)

    def body(self) -> Body:
        fields = {key: {"type": ["number", "null"]} for key in self._keys}
        return self._dialect.chat(
            self._prompt,
            _MOST_TOKENS_A_NUMBER * len(self._keys) + _SPARE_TOKENS + self._check.tokens,
            temperature=0,
            response_format=object_format("numbers", self._check.fields() | fields),
        )

    def read(self, reply: dict[str, Any]) -> Sequence[Answer]:
        said = _verified(_completion(self._dialect, reply), self._check)
        answers = replies.readings(said, self._keys)
        self._dialect.revision = _revision(reply)
        return answers

    def estimate(self) -> Usage:
        return Usage(1, self._prompt.likely_tokens(), _TOKENS_A_NUMBER * len(self._keys))


class DialogueRequest:
    """A free reply to a dialogue."""

    route = "chat/completions"

    def __init__(self, dialect: Dialect, turns: Sequence[str], most_tokens: int) -> None:
        self._dialect = dialect
        first, *later = map(prompts.defuse, turns)
        self._prompt = ChatPrompt(first, "", "\n".join(later))
        self._check = TruncationCheck.of(self._prompt, dialect.endpoint)
        self._turns = self._check.marked_turns([first, *later])
        self._most_tokens = most_tokens + self._check.tokens

    def body(self) -> Body:
        body = self._dialect.chat(self._prompt, self._most_tokens + _SPARE_TOKENS, temperature=0)
        roles = zip(cycle(("user", "assistant")), self._turns, strict=False)
        return body | {"messages": [{"role": role, "content": turn} for role, turn in roles]}

    def read(self, reply: dict[str, Any]) -> str:
        return replies.finished(_verified(_completion(self._dialect, reply), self._check))


class WritingRequest:
    """Write up to `Brief.count` messages. They are judged afterwards, so a cut does no harm."""

    route = "chat/completions"

    def __init__(self, dialect: Dialect, brief: Brief) -> None:
        self._dialect = dialect
        self._brief = brief
        self._prompt = prompts.writing(brief)
        self._seed = brief.seed

    def body(self) -> Body:
        brief = self._brief
        # No `maxItems`, which Claude refuses. Messages beyond the count are dropped on reading.
        texts = {"type": "array", "items": {"type": "string"}, "minItems": 1}
        # An edit is as long as its original, which may be a user's long message.
        edited = len(brief.start.text) // 2 if brief.edit and brief.start else 0
        return self._dialect.chat(
            self._prompt,
            max(_MOST_TOKENS_A_MESSAGE, edited) * brief.count + _SPARE_TOKENS,
            temperature=_WRITING_TEMPERATURE,
            seed=self._seed % 2**31,  # The widest range that every server takes.
            response_format=object_format("test_messages", {"messages": texts}),
        )

    def read(self, reply: dict[str, Any]) -> Sequence[str]:
        self._seed += 1  # Should this reply be unreadable, the same seed would only repeat it.
        return replies.messages(_completion(self._dialect, reply), self._brief.count)


def request_for(
    dialect: Dialect, judging: type[VerdictRequest | DecisionRequest], batch: Sequence[Question]
) -> VerdictRequest | DecisionRequest | NumberRequest:
    return (judging if batch[0].type == "bool" else NumberRequest)(dialect, batch)


def batches(questions: Sequence[Question]) -> list[list[int]]:
    """Group the positions of the questions that can share a request: as a rule, all of them.

    An answer is stored under its own context and texts, so it must not be swayed by any others.
    """
    groups: dict[object, list[int]] = {}
    for position, question in enumerate(questions):
        kind = (question.type == "bool", question.context, *question.texts.items())
        groups.setdefault(kind, []).append(position)
    return [
        group[start : start + _MOST_QUESTIONS]
        for group in groups.values()
        for start in range(0, len(group), _MOST_QUESTIONS)
    ]


def _completion(dialect: Dialect, reply: dict[str, Any]) -> replies.Completion:
    said = replies.completion(reply)
    if said.thought and said.cut_off:
        dialect.seen_thinking = True
    return said


def _verified(said: replies.Completion, check: TruncationCheck) -> replies.Completion:
    return replace(said, text=replies.unfenced(check.verified(replies.finished(said))))


def _revision(reply: dict[str, Any]) -> str | None:
    parts = (reply.get("model"), reply.get("system_fingerprint"))
    return " ".join(part for part in parts if isinstance(part, str)) or None
