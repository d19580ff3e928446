"""The things that we ask of a server: how each is put, and how its reply is read."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, cycle
from typing import Any, Generic, Self, TypeVar
from zlib import crc32

from logitext.models.interface import Answer, Brief, Question
from logitext.models.remote import prompts, replies
from logitext.models.remote.dialect import Body, Dialect, Endpoint, object_format
from logitext.models.remote.failures import FailureKind, RequestFailure
from logitext.models.remote.prompts import ChatPrompt

T = TypeVar("T")
Reply = dict[str, Any]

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


@dataclass(slots=True)
class RemoteRequest(Generic[T]):
    body: Callable[[], Body]
    """Returns the next attempt, from all that has been learnt of the server by now."""
    read: Callable[[Reply], T]
    """Returns the answer in the reply to the last `body`, or raises `RequestFailure`."""
    prompt: ChatPrompt
    likely_reply: int = 0
    """In tokens, for a dry run."""
    route: str = "chat/completions"


Judging = RemoteRequest[Sequence[Answer]]


def _verdict_request(dialect: Dialect, questions: Sequence[Question]) -> Judging:
    """Return a chat with numbered statements in, and a numbered yes or no for each out."""
    labels = prompts.labels_for(questions)
    unmarked = prompts.judging(questions, labels)
    check = TruncationCheck.of(unmarked, dialect.endpoint)
    plain, misread, in_json = check.marked(unmarked, in_json=False), False, False

    def body() -> Body:
        nonlocal in_json
        prompt, schema = plain, None
        if in_json := dialect.needs_schema or (misread and dialect.takes_schema):
            prompt = check.marked(prompts.judging(questions, labels, in_json=True), in_json=True)
            fields = {str(label): {"type": "string", "enum": ["yes", "no"]} for label in labels}
            schema = object_format("verdicts", check.fields() | fields)
        return dialect.chat(
            prompt,
            _MOST_TOKENS_A_VERDICT * len(labels) + _SPARE_TOKENS + check.tokens,
            temperature=0,
            logprobs=True,
            top_logprobs=_TOP_LOGPROBS,
            response_format=schema,
        )

    def read(reply: Reply) -> Sequence[Answer]:
        nonlocal misread
        said = _completion(dialect, reply)
        try:
            answers = replies.verdicts(check.answer_in(said), labels, said.tokens)
        except RequestFailure:
            misread |= not (said.cut_off and said.thought)
            raise
        # Only a schema that helped counts, as none mends a prompt that was cut.
        dialect.unreadable_surplus += misread if in_json else -1
        return answers

    return RemoteRequest(body, read, plain, _TOKENS_A_VERDICT * len(labels))


def _decision_request(dialect: Dialect, questions: Sequence[Question]) -> Judging:
    """Return one to OpenAI's decisions endpoint, which gives probabilities and writes nothing."""
    policy, glossary = prompts.judging_policy(questions), prompts.glossary(questions)
    prompt = ChatPrompt(policy, glossary, prompts.texts_of(questions))
    statements = {f"q{n}": prompts.statement(q) for n, q in enumerate(questions, 1)}
    return RemoteRequest(
        lambda: dialect.decision(prompt, statements),
        lambda reply: replies.decisions(reply, list(statements)),
        replace(prompt, task="\n".join([glossary, *statements.values()])),
        route="decisions",
    )


def _number_request(dialect: Dialect, questions: Sequence[Question]) -> Judging:
    """Return a chat that reads numbers. The decisions endpoint has no such question."""
    keys = prompts.keys_for(questions)
    check = TruncationCheck.of(prompt := prompts.reading(questions, keys), dialect.endpoint)
    prompt = check.marked(prompt, in_json=True)
    fields = {key: {"type": ["number", "null"]} for key in keys}
    schema = object_format("numbers", check.fields() | fields)
    most_tokens = _MOST_TOKENS_A_NUMBER * len(keys) + _SPARE_TOKENS + check.tokens
    return RemoteRequest(
        lambda: dialect.chat(prompt, most_tokens, temperature=0, response_format=schema),
        lambda reply: replies.readings(check.answer_in(_completion(dialect, reply)), keys),
        prompt,
        _TOKENS_A_NUMBER * len(keys),
    )


def dialogue_request(dialect: Dialect, turns: Sequence[str], tokens: int) -> RemoteRequest[str]:
    """Return a chat whose reply is free, up to so many tokens."""
    first, *later = map(prompts.defuse, turns)
    check = TruncationCheck.of(prompt := ChatPrompt(first, "", "\n".join(later)), dialect.endpoint)
    roles = zip(cycle(("user", "assistant")), check.marked_turns([first, *later]), strict=False)
    messages = {"messages": [{"role": role, "content": turn} for role, turn in roles]}
    most_tokens = tokens + check.tokens + _SPARE_TOKENS
    return RemoteRequest(
        lambda: dialect.chat(prompt, most_tokens, temperature=0) | messages,
        lambda reply: check.answer_in(_completion(dialect, reply)),
        prompt,
    )


def writing_request(dialect: Dialect, brief: Brief) -> RemoteRequest[Sequence[str]]:
    """Return a chat for up to `brief.count` messages. They are judged, so a cut does no harm."""
    prompt, seed = prompts.writing(brief), brief.seed
    # No `maxItems`, which Claude refuses. Messages beyond the count are dropped on reading.
    texts = {"type": "array", "items": {"type": "string"}, "minItems": 1}
    # An edit is as long as its original, which may be a user's long message.
    edited = len(brief.start.text) // 2 if brief.edit and brief.start else 0

    def body() -> Body:
        return dialect.chat(
            prompt,
            max(_MOST_TOKENS_A_MESSAGE, edited) * brief.count + _SPARE_TOKENS,
            temperature=_WRITING_TEMPERATURE,
            seed=seed % 2**31,  # The widest range that every server takes.
            response_format=object_format("test_messages", {"messages": texts}),
        )

    def read(reply: Reply) -> Sequence[str]:
        nonlocal seed
        seed += 1  # Should this reply be unreadable, the same seed would only repeat it.
        return replies.messages(_completion(dialect, reply), brief.count)

    return RemoteRequest(body, read, prompt)


def judging_requests(
    dialect: Dialect, questions: Sequence[Question]
) -> Iterator[tuple[list[int], Judging]]:
    """Yield each request, with the positions of its questions. As a rule, one takes them all.

    An answer is stored under its own context and texts, so it must not be swayed by any others.
    """
    groups: dict[object, list[int]] = {}
    for position, question in enumerate(questions):
        kind = (question.type == "bool", question.context, *question.texts.items())
        groups.setdefault(kind, []).append(position)
    judging = _decision_request if dialect.decisions else _verdict_request
    for group in groups.values():
        request = judging if questions[group[0]].type == "bool" else _number_request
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

    def answer_in(self, said: replies.Completion) -> str:
        """Return a finished reply without the code, or raise `RequestFailure` if it lacks that."""
        text = replies.finished(said)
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
        return replies.finished(replace(said, text=replies.unfenced(rest.strip())))


def _completion(dialect: Dialect, reply: Reply) -> replies.Completion:
    said = replies.completion(reply)
    if said.thought and said.cut_off:
        dialect.seen_thinking = True
    return said
