"""Get the answer to a question once: from memory, from the store, or else from the judge."""

import asyncio
from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from logitext.classifying.run import Run
from logitext.classifying.wording import Wording, Wordings
from logitext.language.document import Document
from logitext.models.interface import Model, Question, Reading, Unknown
from logitext.models.sealing import seal, unseal
from logitext.models.store import Store, digest

# Enough for repeats of a message to meet each other even when there is no store.
_RECORDS_IN_MEMORY = 8192

Stored = Any
"""A probability; or for a number, its sealed digits (`None` if unstated) and the confidence."""


class Record:
    """The answers of one judge about one text, or about several that are read together."""

    __slots__ = ("answers", "asking", "key", "rehearsed", "secret")

    def __init__(self, key: str, stored: dict[str, Stored], secret: str) -> None:
        self.key = key
        self.answers = stored
        self.asking: asyncio.Event | None = None
        self.rehearsed: tuple[str, ...] = ()
        self.secret = secret

    def add(self, key: str, answer: float | Reading) -> None:
        if isinstance(answer, Reading):
            digits = None if answer.number is None else str(answer.number)
            self.answers[key] = [digits and seal(self._secret_of(key), digits), answer.confidence]
        else:
            self.answers[key] = float(answer)

    def reading(self, key: str) -> Reading:
        sealed, confidence = self.answers[key]
        digits = unseal(self._secret_of(key), sealed)
        return Reading(Decimal(digits) if digits else None, confidence)

    def _secret_of(self, key: str) -> str:
        """A number is part of its text, so only that text may unlock it."""
        return f"{self.secret}{self.key}{key}"


@dataclass(slots=True)
class Ask:
    """An answer that is still to come."""

    answers: "Answers"
    wording: Wording
    record: Record


class Answers:
    def __init__(self, doc: Document, run: Run, model: Model) -> None:
        self.run, self.model = run, model
        identity = model.judge_identity()
        self._store = run.store_for(identity)
        self._judge = digest(identity or "")[:16]
        self.wordings = Wordings(
            doc, reads_prose=model.reads_prose, number_reading=model.number_reading
        )
        self._reads_numbers = bool(doc.quantities)
        self._records: OrderedDict[str, Record] = OrderedDict()
        self._revision = self._store.read(f"r:{self._judge}") if self._store else None
        if self._revision:
            model.recall(self._revision)

    def record(self, texts: Iterable[str]) -> Record:
        texts = list(map(self.model.normalised, texts))
        key = f"a:{self._judge}:{'+'.join(map(digest, texts))}"
        record = self._records.get(key)
        if record is None:
            stored = self._store.read(key) if self._store else None
            secret = digest("secret", *texts) if self._reads_numbers else ""
            record = self._records[key] = Record(key, stored or {}, secret)
            if len(self._records) > _RECORDS_IN_MEMORY:
                self._records.popitem(last=False)
        return record

    def _questions(self, asks: Sequence[Ask], texts: Mapping[str, str]) -> list[Question]:
        texts = {name: self.model.normalised(text) for name, text in texts.items()}
        return [
            Question(
                wording.leaf.name,
                wording.leaf.clause,
                texts if len(texts) == 1 else {name: texts[name] for name in wording.leaf.texts},
                wording.leaf.phrases,
                wording.facts,
                wording.context,
                wording.lead,
                wording.leaf.type,
                wording.leaf.examples,
                wording.leaf.provision,
                wording.leaf.provisions,
            )
            for wording in (ask.wording for ask in asks)
        ]

    def rehearse(self, asks: Sequence[Ask], texts: Mapping[str, str]) -> None:
        """Count what `ask` would use. As there, a repeated message is paid for once."""
        asks = [ask for ask in asks if ask.wording.key not in ask.record.rehearsed]
        for ask in asks:
            ask.record.rehearsed += (ask.wording.key,)
        if asks:
            self.run.usage.include(self.model.estimate(self._questions(asks, texts)))
            self.run.usage.judged += len(asks)

    async def ask(
        self, asks: Sequence[Ask], texts: Mapping[str, str]
    ) -> dict[tuple[str, Record], Unknown]:
        """Put each answer in its record and in the store. Return those that did not come."""
        records = {ask.record for ask in asks}
        # Another row with the same text may be asking the same thing this moment.
        while busy := [record.asking for record in records if record.asking]:
            await busy[0].wait()
        needed = {
            (a.wording.key, a.record): a for a in asks if a.wording.key not in a.record.answers
        }
        if not needed:
            return {}

        done = asyncio.Event()
        for record in records:
            record.asking = done
        try:
            answers = await self.run.judge(
                self.model, self._questions(list(needed.values()), texts)
            )
        finally:
            for record in records:
                record.asking = None
            done.set()

        failures = {}
        for (key, record), answer in zip(needed, answers, strict=True):
            if isinstance(answer, Unknown):
                failures[key, record] = answer
            else:
                record.add(key, answer)
        self.run.usage.judged += len(needed) - len(failures)
        if self._store and len(failures) < len(needed):
            for record in records:
                self._save(self._store, record)
        return failures

    def _save(self, store: Store, record: Record) -> None:
        store.update(record.key, lambda stored: (stored or {}) | record.answers)
        if self.model.remote and (revision := self.model.revision()) != self._revision:
            self._revision = store.update(f"r:{self._judge}", lambda _: revision)
