"""One call's models, store and limits. Every request to a model passes through here."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack
from typing import Literal, Self, TypedDict, TypeVar

from logitext.classifying.answers import Answers
from logitext.concurrency.pipeline import together
from logitext.errors import InputError
from logitext.language.diagnostics import closest
from logitext.language.document import Document
from logitext.models.budget import Meter, Usage
from logitext.models.interface import Answer, Brief, Connection, Model, Question, Unknown
from logitext.models.naming import resolve_model
from logitext.models.sealing import seal, unseal
from logitext.models.store import Store, digest
from logitext.models.tuning import Tuning, TuningChoice, find_tuning

_T = TypeVar("_T")


NOT_STORED = Unknown("its answer is not in the store")


class Options(TypedDict, total=False):
    """The keywords that all calls share."""

    model: str | Model | None
    """Judges, and writes unless there is a `writer`."""
    writer: str | Model | None
    confirm_with: str | Model | Literal[False] | None
    """An independent judge of written texts, or `False` for none. A local cover has a default."""
    cache: str | os.PathLike[str] | bool | None
    """The store's folder, or `False` for no store."""
    timeout: float | None
    """Seconds for the whole call."""
    max_requests: int | None
    max_tokens: int | None
    seed: int | None
    tuning: TuningChoice
    """A tuning, its file, or `False` for none; by default, the file beside the document."""


class Run:
    """Making one checks the options; entering it starts the clock and opens the store."""

    def __init__(self, options: Options) -> None:
        _check(options)
        self.model = resolve_model(options.get("model"))
        writer = options.get("writer")
        self.writer = (self.model if writer is None else resolve_model(writer)).writer
        self._confirm_with = options.get("confirm_with")
        self.meter = Meter(options.get("max_requests"), options.get("max_tokens"))
        self.usage = self.meter.usage
        self.timeout = options.get("timeout")
        self.seed = options.get("seed") or 0
        self._store: Store | None = None
        self.timed_out = False
        self._cache = options.get("cache")
        self.tuning_choice = options.get("tuning")
        self._tunings: dict[Document, Tuning] = {}
        self._started = 0.0
        self._answers: dict[Model, Answers] = {}
        self._places: dict[Model, asyncio.Semaphore] = {}
        self._connections: dict[Model, Connection] = {}
        self._connecting = asyncio.Lock()
        self._resources = AsyncExitStack()

    async def __aenter__(self) -> Self:
        self._started = time.monotonic()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._resources.aclose()

    def store_for(self, identity: str | None) -> Store | None:
        """Return the store, unless it is off or the model's work has no lasting identity."""
        if identity is None or self._cache is False:
            return None
        if self._store is None:
            self._store = Store(None if self._cache is True else self._cache)
            self._resources.callback(self._store.close)
        return self._store

    def answers_of(self, model: Model) -> Answers:
        """Return the judge's answers, which every document of the run shares."""
        if model not in self._answers:
            store = self.store_for(model.judge_identity())
            self._answers[model] = Answers(model, store, self.judge, self.usage)
        return self._answers[model]

    def dry_answers_of(self, model: Model, estimate: Usage | None = None) -> Answers:
        """Return answers that make no request. One that would need it is `NOT_STORED`.

        What those requests would use is added to `estimate`.
        """

        async def request(model: Model, questions: Sequence[Question]) -> Sequence[Answer]:
            # A leaf that refers to a Boolean may have to wait for a request of its own.
            apart = [[question] for question in questions if question.facts]
            at_once = [question for question in questions if not question.facts]
            costs = list(map(model.estimate, filter(None, [at_once, *apart])))
            if not any(cost.requests for cost in costs):
                return await self.judge(model, questions)
            if estimate:
                for cost in (*costs, Usage(judged=len(questions))):
                    estimate.include(cost)
            return [NOT_STORED] * len(questions)

        answers = Answers(model, self.store_for(model.judge_identity()), request, self.usage)
        answers.is_dry = answers.keeps_failures = True
        return answers

    def places(self, model: Model) -> asyncio.Semaphore:
        """Return the places of the messages that the model has in hand."""
        if model not in self._places:
            self._places[model] = asyncio.Semaphore(model.judging_width)
        return self._places[model]

    def tuning_for(self, doc: Document) -> Tuning:
        """Return it as first read, so that a run has one tuning and gives one notice."""
        if doc not in self._tunings:
            self._tunings[doc] = find_tuning(doc, self.model, self.tuning_choice)
        return self._tunings[doc]

    def model_for(self, doc: Document) -> Model:
        return self.tuning_for(doc).judge_within(self.model)

    def confirmer_for(self, doc: Document, *, by_default: bool) -> Model | None:
        judge, named = self.model_for(doc), self._confirm_with
        if named is None or named is False:
            return judge.independent if by_default and named is None else None
        model = resolve_model(named)
        judges = [tier.model.judge_identity() or tier.model for tier in judge.tiers]
        if any((tier.model.judge_identity() or tier.model) in judges for tier in model.tiers):
            raise InputError(f"`{model.name}` is the judge, so it cannot confirm its own work")
        return model

    @property
    def is_limited(self) -> bool:
        return (self.timeout, self.meter.max_requests, self.meter.max_tokens) != (None, None, None)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def stopped(self) -> str | None:
        """The limit that has been reached, if any."""
        if self.timeout is not None and (self.timed_out or self.elapsed >= self.timeout):
            self.timed_out = True
            return f"the time limit of {self.timeout:g} s was reached"
        return self.meter.spent

    async def judge(self, model: Model, questions: Sequence[Question]) -> Sequence[Answer]:
        texts = {name: text for each in questions for name, text in each.texts.items()}
        if self.timeout is not None and not model.asks_all_at_once(texts):
            return await self._judge_apart(model, questions, self.timeout)
        answers = await self._ask(model, lambda connection: connection.judge(questions))
        return [answers] * len(questions) if isinstance(answers, Unknown) else answers

    async def _judge_apart(
        self, model: Model, questions: Sequence[Question], timeout: float
    ) -> list[Answer]:
        """Return the answers, each from a request of its own, so the time limit loses none."""
        answers: dict[int, Answer] = {}

        async def ask(connection: Connection, places: Iterable[int]) -> None:
            for place in places:
                if self.elapsed < timeout:
                    (answers[place],) = await connection.judge([questions[place]])

        async def ask_all(connection: Connection) -> None:
            places, width = iter(range(len(questions))), model.judging_width
            await together([ask(connection, places) for _ in questions[:width]])

        await self._ask(model, ask_all)
        late = Unknown(str(self.stopped))
        return [answers.get(place, late) for place in range(len(questions))]

    async def write(self, brief: Brief) -> Sequence[str] | Unknown:
        texts = await self._ask(self.writer, lambda connection: connection.write(brief))
        if not isinstance(texts, Unknown):
            self.usage.written += len(texts)
        return texts

    async def chat(self, turns: Sequence[str], most_tokens: int, form: str = "") -> str | Unknown:
        """Return the writer's reply. It is stored, sealed under the turns."""
        identity = self.writer.writer_identity()
        store = self.store_for(identity)
        secret = digest(str(identity), f"{most_tokens}{form}", *turns)
        key = f"d:{digest(secret)}"
        if store and (stored := unseal(secret, store.read(key))) is not None:
            self.usage.reused += 1
            return str(stored)
        reply = await self._ask(self.writer, lambda writer: writer.chat(turns, most_tokens, form))
        if store and isinstance(reply, str):
            store.update(key, lambda _: seal(secret, reply))
        return reply

    async def _ask(self, model: Model, ask: Callable[[Connection], Awaitable[_T]]) -> _T | Unknown:
        if self.timeout is None:
            return await ask(self._connections.get(model) or await self._connect(model))
        if self.elapsed < self.timeout:
            try:
                async with asyncio.timeout(self.timeout - self.elapsed) as limit:
                    return await ask(await self._connect(model))
            except TimeoutError:
                if not limit.expired():
                    raise
        self.timed_out = True
        return Unknown(str(self.stopped))

    async def _connect(self, model: Model) -> Connection:
        async with self._connecting:
            if model not in self._connections:
                opening = model.connect(self.meter)
                self._connections[model] = await self._resources.enter_async_context(opening)
        return self._connections[model]


def require_number(name: str, value: object, *, least: int, whole: bool = True) -> None:
    kinds = int if whole else (int, float)
    if isinstance(value, bool) or not isinstance(value, kinds) or not value >= least:
        kind = "a whole number" if whole else "a number"
        raise InputError(f"`{name}` must be {kind}, {least} or more, not {value!r}")


def _check(options: Options) -> None:
    for name, value in options.items():
        if name not in Options.__annotations__:
            guess = closest(name, Options.__annotations__)
            raise InputError(f"unknown keyword `{name}`" + (f"; try `{guess}`" if guess else ""))
        if value is not None and name in ("timeout", "max_requests", "max_tokens", "seed"):
            require_number(name, value, least=0, whole=name != "timeout")
    if not isinstance(cache := options.get("cache"), str | os.PathLike | bool | None):
        raise InputError(f"`cache` must be a folder or False, not {cache!r}")
    if not isinstance(tuning := options.get("tuning"), Tuning | str | os.PathLike | bool | None):
        raise InputError(
            f"`tuning` must be a Tuning, a file or False, not a {type(tuning).__name__}"
        )
