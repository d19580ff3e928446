"""The things that we ask of a server: how each is put, and how its reply is read."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, cycle
from typing import Any, Protocol, Self, TypeVar
from zlib import crc32

from logitext.models.budget import Usage
from logitext.models.interface import Answer, Brief, Question
from logitext.models.remote import prompts, replies
from logitext.models.remote.dialect import Body, Dialect, Endpoint, object_format
from logitext.models.remote.failures import FailureKind, RequestFailure
from logitext.models.remote.prompts import ChatPrompt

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

_CODE_KEY = "check_code"
_TOKENS_A_CODE = 16
_ALWAYS_FITS = 1800
"""Bytes. No token is shorter than one, and no server's default context is under 2,048 tokens."""
# A server may keep the first two dozen tokens of a prompt that it cuts, so the code follows them.
_OPENING = (
    "This request is long, and a server with too little room may drop a part of it. So that we "
    "know that all of it has reached you, you will be asked to repeat a check code.\n"
    "The check code is {}.\n\n"
)
_CODE_IN_WORDS = "Begin your reply with the check code, on a line of its own."
_CODE_IN_JSON = f'Put the check code first in the object, under the key "{_CODE_KEY}".'


class RemoteRequest(Protocol[T_co]):
    route: str = "chat/completions"

    def body(self) -> Body:
        """Return the next attempt, from all that has been learned of the server by now."""

    def read(self, reply: dict[str, Any]) -> T_co:
        """Return the answer in the reply to the last `body`, or raise `RequestFailure`."""


class VerdictRequest(RemoteRequest[Sequence[Answer]]):
    """Judge by chat: numbered statements in, a numbered yes or no for each out."""

    def __init__(self, dialect: Dialect, questions: Sequence[Question]) -> None:
        self._dialect = dialect
        self._questions = questions
        self._labels = prompts.labels_for(questions)
        self._plain = prompts.judging(questions, self._labels)
        self._check = TruncationCheck.of(self._plain, dialect.endpoint)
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
        self._dialect.unreadable_surplus += self._misread if self._in_json else -1
        return answers

    def estimate(self) -> Usage:
        prompt = self._prompt(in_json=False)
        return Usage(1, prompt.likely_tokens(), _TOKENS_A_VERDICT * len(self._labels))

    def _prompt(self, *, in_json: bool) -> ChatPrompt:
        prompt = self._plain
        if in_json:
            prompt = prompts.judging(self._questions, self._labels, in_json=True)
        return self._check.marked(prompt, in_json=in_json)

    def _schema(self) -> object:
        verdict = {"type": "string", "enum": ["yes", "no"]}
        fields = dict.fromkeys(map(str, self._labels), verdict)
        return object_format("verdicts", self._check.fields() | fields)


class DecisionRequest(RemoteRequest[Sequence[Answer]]):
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
        return replies.decisions(reply, list(self._statements))

    def estimate(self) -> Usage:
        statements = ChatPrompt("", "\n".join(self._statements.values()), "")
        return Usage(1, self._prompt.likely_tokens() + statements.likely_tokens())


class NumberRequest(RemoteRequest[Sequence[Answer]]):
    """Read numbers by chat. The decisions endpoint has no such question."""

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
        return replies.readings(said, self._keys)

    def estimate(self) -> Usage:
        return Usage(1, self._prompt.likely_tokens(), _TOKENS_A_NUMBER * len(self._keys))


class DialogueRequest(RemoteRequest[str]):
    """A free reply to a dialogue."""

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


class WritingRequest(RemoteRequest[Sequence[str]]):
    """Write up to `Brief.count` messages. They are judged afterwards, so a cut does no harm."""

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


def judging_requests(
    dialect: Dialect, questions: Sequence[Question]
) -> Iterator[tuple[list[int], VerdictRequest | DecisionRequest | NumberRequest]]:
    """Yield each request, with the positions of its questions. As a rule, one takes them all.

    An answer is stored under its own context and texts, so it must not be swayed by any others.
    """
    groups: dict[object, list[int]] = {}
    for position, question in enumerate(questions):
        kind = (question.type == "bool", question.context, *question.texts.items())
        groups.setdefault(kind, []).append(position)
    judging = DecisionRequest if dialect.decisions else VerdictRequest
    for group in groups.values():
        request = judging if questions[group[0]].type == "bool" else NumberRequest
        for start in range(0, len(group), _MOST_QUESTIONS):
            positions = group[start : start + _MOST_QUESTIONS]
            yield positions, request(dialect, [questions[at] for at in positions])


@dataclass(frozen=True, slots=True)
class TruncationCheck:
    """Notices a server that drops the start of a long prompt and still answers, as Ollama does.

    A long prompt opens with a check code, which appears nowhere else in the request. A reply that
    does not repeat it was written without the start of the prompt.
    """

    code: str | None
    """`None` for a prompt that cannot be cut, which is left as it is."""

    @classmethod
    def of(cls, prompt: ChatPrompt, endpoint: Endpoint) -> Self:
        words = str(prompt)
        if endpoint.is_openai or len(words.encode()) <= _ALWAYS_FITS:  # OpenAI refuses, never cuts.
            return cls(None)
        # One code for a policy keeps the prompt's start cacheable, unless a message holds it.
        codes = (f"K{number % 100_000:05}" for number in count(crc32(prompt.policy.encode())))
        return cls(next(code for code in codes if code not in words))

    @property
    def tokens(self) -> int:
        """The room that the code takes in a reply."""
        return _TOKENS_A_CODE if self.code else 0

    def marked(self, prompt: ChatPrompt, *, in_json: bool) -> ChatPrompt:
        if not self.code:
            return prompt
        task = f"{prompt.task}\n{_CODE_IN_JSON if in_json else _CODE_IN_WORDS}"
        return replace(prompt, policy=_OPENING.format(self.code) + prompt.policy, task=task)

    def marked_turns(self, turns: list[str]) -> list[str]:
        if not self.code:
            return turns
        *earlier, last = [_OPENING.format(self.code) + turns[0], *turns[1:]]
        return [*earlier, f"{last}\n\n{_CODE_IN_WORDS}"]

    def fields(self) -> dict[str, object]:
        """Return the code's place in a schema, which must not give it away."""
        return {_CODE_KEY: {"type": "string"}} if self.code else {}

    def verified(self, text: str) -> str:
        """Return the reply without the code, or raise `RequestFailure` if it lacks the code."""
        if not self.code:
            return text
        member = rf'"[\w ]+"\s*:\s*"{self.code}"'
        line = rf"^[^\n{{]{{0,40}}{self.code}[ \t.,:;*`\"]*"
        rest, found = re.subn(rf"{member}\s*,|,\s*{member}|{line}", "", text, flags=re.MULTILINE)
        if not found:
            raise RequestFailure(
                FailureKind.UNREADABLE,
                "the model did not repeat a code from the start of the prompt, so the server "
                "probably cut the prompt; give it a longer context",
            )
        return rest.strip()


def _completion(dialect: Dialect, reply: dict[str, Any]) -> replies.Completion:
    said = replies.completion(reply)
    if said.thought and said.cut_off:
        dialect.seen_thinking = True
    return said


def _verified(said: replies.Completion, check: TruncationCheck) -> replies.Completion:
    return replace(said, text=replies.unfenced(check.verified(replies.finished(said))))
