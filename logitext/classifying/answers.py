"""Get a judge's answer to a question once: from memory, from the store, or else by asking."""

import asyncio
import warnings
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from logitext.errors import StaleTuning
from logitext.models.budget import Usage
from logitext.models.interface import Answer, Model, Question, Reading, Unknown
from logitext.models.sealing import seal, unseal
from logitext.models.store import Store, digest

Texts = tuple[str, ...]
"""The texts that a clause reads."""
Request = Callable[[Model, Sequence[Question]], Awaitable[Sequence[Answer]]]

# Enough for repeats of a message to meet each other even when there is no store.
_MESSAGES_IN_MEMORY = 8192


class KnownAnswers(dict[str, Answer]):
    """One row's copy of a judge's answers about some texts, by the question's key."""

    __slots__ = ("address", "texts")
    address: str
    texts: Texts


class Answers:
    """One judge's answers, by the texts that they are about and then by the question's key."""

    def __init__(self, model: Model, store: Store | None, request: Request, usage: Usage) -> None:
        self.model = model
        self.is_dry = False
        """Whether its requests are only counted, so that each may as well hold every open leaf."""
        self.keeps_failures = False
        """Whether a question that went unanswered is left so, instead of being asked again."""
        self.capacity: float = _MESSAGES_IN_MEMORY
        self._store, self._request, self._usage = store, request, usage
        self._judge = _short(model.judge_identity())
        self._former_judges = {*map(_short, model.former_identities)} - {self._judge}
        self._memory: OrderedDict[str, dict[str, Answer]] = OrderedDict()
        self._in_flight: dict[str, asyncio.Event] = {}
        self._revision = store.read(f"r:{self._judge}") if store else None
        if self._revision:
            model.recall(self._revision)

    def known(self, texts: Iterable[str]) -> KnownAnswers:
        """Return the answers that there are so far."""
        texts = tuple(map(self.model.normalised, texts))
        address = _address(self._judge, texts)
        known = KnownAnswers(self._memory.get(address) or self._stored(address, texts))
        known.address, known.texts = address, texts
        return known

    async def ask(self, wanted: Sequence[tuple[KnownAnswers, str, Question]]) -> None:
        """Put the answer to each question about one message under its key."""
        texts = {known.address: known.texts for known, _, _ in wanted}
        # Another row with the same text may be asking the same thing this moment.
        while busy := self._in_flight.keys() & texts:
            await self._in_flight[busy.pop()].wait()
        memory = {address: self._recalled(address, texts[address]) for address in texts}
        needed = {
            (known.address, key): question.about(known.texts)
            for known, key, question in wanted
            if key not in memory[known.address]
        }
        done = asyncio.Event()
        self._in_flight |= dict.fromkeys(texts, done)
        try:
            answers = await self._request(self.model, list(needed.values())) if needed else ()
        finally:
            for address in texts:
                del self._in_flight[address]
            done.set()

        new: dict[str, dict[str, Answer]] = {address: {} for address in texts}
        for (address, key), answer in zip(needed, answers, strict=True):
            new[address][key] = answer
        for known, key, _ in wanted:
            known[key] = (new if key in new[known.address] else memory)[known.address][key]
        for address, own in new.items():
            answered = {key: each for key, each in own.items() if not isinstance(each, Unknown)}
            memory[address].update(own if self.keeps_failures else answered)
            self._usage.judged += len(answered)
            if self._store and answered:
                self._save(self._store, address, texts[address], answered)

    def _stored(self, address: str, texts: Texts) -> dict[str, Answer]:
        stored: dict[str, Any] = (self._store and self._store.read(address)) or {}
        if list in map(type, stored.values()):
            stored = {key: _opened(each, address, texts, key) for key, each in stored.items()}
        return stored

    def _recalled(self, address: str, texts: Texts) -> dict[str, Answer]:
        """Return the answers in memory, which new ones are added to."""
        if (answers := self._memory.get(address)) is None:
            answers = self._memory[address] = self._stored(address, texts)
            if len(self._memory) > self.capacity:
                self._memory.popitem(last=False)
        return answers

    def _save(self, store: Store, address: str, texts: Texts, new: Mapping[str, Answer]) -> None:
        sealed = {key: _sealed(each, address, texts, key) for key, each in new.items()}
        store.update(address, lambda stored: (stored or {}) | sealed)
        if self.model.remote and (revision := self.model.revision()) != self._revision:
            self._revision = store.update(f"r:{self._judge}", lambda _: revision)
        if any(store.read(_address(judge, texts)) for judge in self._former_judges):
            self._former_judges.clear()
            notice = (
                f"the store has answers from an earlier version of the model `{self.model.name}`; "
                "that judge is gone, so these messages are judged again"
            )
            warnings.warn(notice, StaleTuning, stacklevel=2)


def _short(identity: str | None) -> str:
    return digest(identity or "")[:16]


def _address(judge: str, texts: Texts) -> str:
    return f"a:{judge}:{'+'.join(map(digest, texts))}"


def _secret(address: str, texts: Texts, key: str) -> str:
    """Return the secret of a number, which is part of its text, so only that may unlock it."""
    return f"{digest('secret', *texts)}{address}{key}"


def _sealed(answer: Any, address: str, texts: Texts, key: str) -> object:
    """Return a probability as it is, and a number as its encrypted digits and its confidence."""
    if not isinstance(answer, Reading):
        return answer if isinstance(answer, bool) else float(answer)
    digits = None if answer.number is None else str(answer.number)
    return [digits and seal(_secret(address, texts, key), digits), answer.confidence]


def _opened(stored: Any, address: str, texts: Texts, key: str) -> object:
    if not isinstance(stored, list):
        return stored
    digits = unseal(_secret(address, texts, key), stored[0])
    return Reading(Decimal(digits) if digits else None, stored[1])
