"""Get the answer to a question once: from memory, from the store, or else from the judge."""

import asyncio
import json
from collections import Counter, OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from logitext.language.document import Document, Leaf
from logitext.models.interface import Question, Reading, Unknown
from logitext.models.store import Store, digest
from logitext.solver.run import Run

# Enough for repeats of a message to meet each other even when there is no store.
_RECORDS_IN_MEMORY = 8192

Stored = Any
"""A probability; or for a number, its digits (`None` if unstated) and the confidence."""


@dataclass(frozen=True, slots=True)
class Wording:
    """A question without its texts. The key holds all else that the judge is shown."""

    key: str
    leaf: Leaf
    facts: tuple[tuple[str, bool], ...]
    context: str
    lead: str


class Wordings:
    def __init__(self, doc: Document, *, reads_prose: bool) -> None:
        self._reads_prose = reads_prose
        self._context_key = cache(digest)
        leads = {(leaf.clause, leaf.texts, leaf.context, leaf.lead) for leaf in doc.leaves.values()}
        self._lookalikes = Counter(lead[:-1] for lead in leads)
        self._wordings: dict[tuple[str, tuple[bool, ...]], Wording] = {}

    def of(self, leaf: Leaf, told: tuple[bool, ...] = ()) -> Wording:
        """How a leaf is asked when its conditions have these values."""
        if (leaf.name, told) not in self._wordings:
            facts = tuple(zip((phrase for phrase, _ in leaf.conditions), told, strict=True))
            lead = leaf.lead if self._lookalikes[leaf.clause, leaf.texts, leaf.context] > 1 else ""
            # A lone text goes unnamed, so that renaming its variable asks nothing anew.
            several = len(leaf.texts) > 1
            phrases = [phrase if several else phrase[0] for phrase in leaf.phrases]
            shown = [leaf.clause, phrases, leaf.texts if several else (), facts, lead]
            shown += [leaf.type, leaf.examples]
            context = leaf.context if self._reads_prose else ""
            key = digest(self._context_key(context), json.dumps(shown))[:16]
            self._wordings[leaf.name, told] = Wording(key, leaf, facts, context, lead)
        return self._wordings[leaf.name, told]


class Record:
    """The answers of one judge about one text, or about several that are read together."""

    __slots__ = ("answers", "asking", "key", "rehearsed")

    def __init__(self, key: str, stored: dict[str, Stored]) -> None:
        self.key = key
        self.answers = stored
        self.asking: asyncio.Event | None = None
        self.rehearsed: tuple[str, ...] = ()


Ask = tuple[Wording, Record]
Failures = dict[tuple[str, Record], Unknown]
"""The answers that did not come, by their wording's key and their record."""


class Answers:
    def __init__(self, doc: Document, run: Run) -> None:
        self._run = run
        identity = run.model.judge_identity()
        self._store = run.store_for(identity)
        self._judge = digest(identity or "")[:16]
        self.wording = Wordings(doc, reads_prose=run.model.reads_prose).of
        self._records: OrderedDict[str, Record] = OrderedDict()

    def record(self, texts: Sequence[str]) -> Record:
        key = f"a:{self._judge}:{'+'.join(map(digest, texts))}"
        record = self._records.get(key)
        if record is None:
            stored = self._store.read(key) if self._store else None
            record = self._records[key] = Record(key, stored or {})
            if len(self._records) > _RECORDS_IN_MEMORY:
                self._records.popitem(last=False)
        return record

    def _questions(self, asks: Sequence[Ask], texts: Mapping[str, str]) -> list[Question]:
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
            )
            for wording, _ in asks
        ]

    def rehearse(self, asks: Sequence[Ask], texts: Mapping[str, str]) -> None:
        """Count what `ask` would use. As there, a repeated message is paid for once."""
        asks = [(w, record) for w, record in asks if w.key not in record.rehearsed]
        for wording, record in asks:
            record.rehearsed += (wording.key,)
        if asks:
            estimate, usage = (
                self._run.model.estimate(self._questions(asks, texts)),
                self._run.usage,
            )
            usage.requests += estimate.requests
            usage.input_tokens += estimate.input_tokens
            usage.output_tokens += estimate.output_tokens
            usage.judged += len(asks)

    async def ask(self, asks: Sequence[Ask], texts: Mapping[str, str]) -> Failures:
        """Put each answer in its record and in the store. Return those that did not come."""
        records = {record for _, record in asks}
        # Another row with the same text may be asking the same thing this moment.
        while busy := [record.asking for record in records if record.asking]:
            await busy[0].wait()
        needed = {(w.key, r): (w, r) for w, r in asks if w.key not in r.answers}
        if not needed:
            return {}

        done = asyncio.Event()
        for record in records:
            record.asking = done
        try:
            answers = await self._run.judge(self._questions(list(needed.values()), texts))
        finally:
            for record in records:
                record.asking = None
            done.set()

        failures = {}
        for (key, record), answer in zip(needed, answers, strict=True):
            if isinstance(answer, Unknown):
                failures[key, record] = answer
            elif isinstance(answer, Reading):
                number = None if answer.number is None else str(answer.number)
                record.answers[key] = [number, answer.confidence]
            else:
                record.answers[key] = answer
        self._run.usage.judged += len(needed) - len(failures)
        if self._store and len(failures) < len(needed):
            for record in records:
                self._save(self._store, record)
        return failures

    @staticmethod
    def _save(store: Store, record: Record) -> None:
        store.update(record.key, lambda stored: (stored or {}) | record.answers)
