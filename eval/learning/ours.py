"""Tune through the public interface, and classify rows that nothing was fitted on."""

import asyncio
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from unittest.mock import patch

import logitext as lt
from eval.learning.pools import Pool, Record, folds
from eval.streams.rows import Row
from logitext.classifying.run import Run
from logitext.models.learnt.encoder import Encoder
from logitext.models.tuning_file import write_tuning
from logitext.tuning.trials import Trials

_LEAST_OF_A_KIND = 5
_MOST_OF_ALL = 0.5


@contextmanager
def remember_encodings() -> Iterator[None]:
    """Hundreds of tunings read the same messages."""
    encode, known = Encoder.features, dict[object, Any]()

    async def remembered(encoder: Encoder, text: str) -> Any:
        if (key := (encoder.encoding, text)) not in known:
            known[key] = await encode(encoder, text)
        return known[key]

    with patch.object(Encoder, "features", remembered):
        yield


@dataclass(frozen=True)
class Ours:
    pool: Pool
    model: str
    examples: int

    @cached_property
    def options(self) -> dict[str, Any]:
        return {"model": self.model, "cache": self.pool.work / "store"}

    @cached_property
    def teacher(self) -> dict[str, Record]:
        """By id, the untuned verdict and every clause's value."""

        async def judge() -> dict[str, Record]:
            async with Run({"model": self.model, "cache": self.options["cache"]}) as run:
                trials = Trials(self.pool.doc, {}, run, lambda *_: None)
                places = {row["id"]: trials.add(row["text"]) for row in self.pool.rows}
                await trials.judge("")
            verdicts = {name: trials.verdicts[place] for name, place in places.items()}
            return {n: {**v.atoms, **v} for n, v in verdicts.items()}

        found: dict[str, Record] = self.pool.kept("teacher", lambda: asyncio.run(judge()))
        return found

    def cross_fit(self, labels: int, count: int) -> None:
        """Each fold is scored by a tuning that saw the other folds, without their labels."""
        given, rest = self.pool.split(labels)
        for number, fold in enumerate(folds(rest, count) if rest else ()):
            name = f"logitext.{labels}.{number}"
            self.pool.kept(name, lambda: self._fold(name, given, fold))  # noqa: B023

    def guarantee(self, splits: int, wanted: float | None) -> None:
        """Tune on a random 60%, and hold each claim to the rest."""

        def split(seed: int) -> list[Record]:
            rows = random.Random(seed).sample(self.pool.rows, len(self.pool.rows))
            tested = rows[: round(0.4 * len(rows))]
            tuned = self._tune([], [row["text"] for row in rows[len(tested) :]], guarantee=wanted)
            assert tuned.guarantee
            pairs = list(zip(tested, self._classify(tested, tuned.tuning), strict=True))
            return [
                claim._asdict()
                | {"wanted": wanted or 0, "seed": seed, "tested": len(kept), "found": sum(kept)}
                | {"passed up": tuned.guarantee.rates.passed_up}
                for claim in tuned.guarantee.claims
                for name, value in [claim[:2]]
                for kept in [[v[name] == value for r, v in pairs if self._has(r, name) == value]]
            ]

        for seed in range(splits):
            self.pool.kept(f"guarantee.{wanted}.{seed}", lambda: split(seed))  # noqa: B023

    def unseen(self) -> None:
        """A kind is the messages that meet a clause. All of them are kept out of the tuning."""
        pool = self.pool
        caught = [row for row in pool.rows if row["label"] and self._has(row, pool.output)]

        def without(leaf: str, kind: list[Row]) -> Record:
            others = [row["text"] for row in pool.rows if not self._has(row, leaf)]
            verdicts = self._classify(kind, self._tune([], others).tuning)
            found = sum(verdict[pool.output] is True for verdict in verdicts)
            return {"clause": leaf, "messages": len(kind), "caught": found}

        for leaf in pool.doc.leaves:
            kind = [row for row in caught if self._has(row, leaf)]
            # Without a clause that most violations meet, there would be no stream left to learn.
            if _LEAST_OF_A_KIND <= len(kind) <= _MOST_OF_ALL * len(caught):
                pool.kept(f"unseen.{leaf}", lambda: without(leaf, kind))  # noqa: B023

    def _fold(self, name: str, given: Sequence[Row], fold: Sequence[Row]) -> list[Record]:
        output = self.pool.output
        tuning = self._tune(given, self.pool.without(fold)).tuning
        write_tuning(self.pool.path(f"{name}.tuning"), tuning, {})
        both = self._classify(fold, tuning), self._classify(fold, tuning, model="learnt")
        return [
            {
                "text": row["text"],
                "label": row["label"],
                "labels": len(given),
                "tuning": f"{name}.tuning",
                "untuned": self._has(row, output),
                "logitext": verdict[output],
                "logitext, alone": alone[output],
                "confidence": verdict.confidence(output),
                "passed up": any(set(each) != {"learnt"} for each in verdict.judges.values()),
                "reasons": len(reason := verdict.reason(output)),
                "agreeing": sum(self._has(row, leaf) == value for leaf, value in reason.items()),
            }
            for row, verdict, alone in zip(fold, *both, strict=True)
        ]

    def _has(self, row: Row, name: str) -> Any:
        return self.teacher[row["id"]][name]

    def _tune(self, given: Sequence[Row], texts: Sequence[str], **more: Any) -> lt.Tuned:
        rows = [{"text": row["text"], self.pool.output: row["label"]} for row in given] or None
        options = {"examples": self.examples, "save": False, **self.options, **more}
        return lt.tune(self.pool.doc, rows, unlabelled=texts, **options)

    def _classify(self, rows: Sequence[Row], tuning: lt.Tuning, **more: Any) -> list[lt.Verdict]:
        texts = [row["text"] for row in rows]
        return list(lt.classify(self.pool.doc, texts, tuning=tuning, **self.options | more))
