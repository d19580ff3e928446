"""Fit heads to the rows of some trials, and find out what can be claimed of a learnt judge."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import aclosing
from itertools import chain

import numpy as np

from logitext.classifying.answers import Request
from logitext.classifying.values import Message
from logitext.classifying.verdict import Verdict
from logitext.concurrency.pipeline import in_order
from logitext.errors import InputError
from logitext.models.interface import UNFAMILIAR, Answer, Model, Question, Unknown
from logitext.models.learnt import CORRECTIONS, LEARNT, LearntModel
from logitext.models.learnt.encoder import (
    MOST_CHARACTERS,
    NOT_LEARNT,
    Encoder,
    as_one_text,
    head_for,
)
from logitext.models.learnt.heads import (
    ACCURATE,
    FAST,
    Claim,
    FamiliarRegion,
    Guarantee,
    Learnt,
    Rates,
)
from logitext.models.store import digest, visible
from logitext.models.tuning import Tuning, logic_hash, question_hashes
from logitext.tuning.distilling import Features, Mask, Student, Texts, region_of
from logitext.tuning.fitting import LabelFit
from logitext.tuning.guarantee import SHARES, LevelSearch, least_share, most_misses
from logitext.tuning.margins import Array, Margins, chance
from logitext.tuning.trials import (
    LEAST_MESSAGES,
    Trials,
    TrialTuning,
    TuningStopped,
    draw,
    rare_values,
    write_examples,
)

_CANDIDATES_A_MESSAGE = 10
_AT_RANDOM = 0.75
"""Of the budget. Only messages that were drawn at random can support a guarantee."""
_LEAST_FOR_A_CLAIM = 10


class Learning:
    """The rows' features, and the two kinds of heads that are fitted on them."""

    def __init__(self, trials: Trials) -> None:
        self._trials, self._doc = trials, trials.doc
        leaves = (leaf for leaf in self._doc.leaves.values() if leaf.type == "bool")
        self._texts = list(dict.fromkeys(leaf.texts for leaf in leaves if leaf.texts))
        self._encoding = FAST
        self._encoded: defaultdict[int, dict[str, Array | None]] = defaultdict(dict)
        self._features: dict[Texts, Features] = {}
        self._sample: list[int] = []
        """The rows that were drawn at random."""
        self._real = 0
        """How many rows come before the written ones."""
        self._least_share = SHARES[0]
        """What the heads would pass up of the untuned judge's work."""

    async def add_unlabelled(self, rows: Iterable[object], budget: int) -> int:
        """Have a fair sample judged, and then the messages that teach most. Return how many."""
        trials = self._trials
        pool = draw(self._doc, rows, trials.given, _CANDIDATES_A_MESSAGE * budget, trials.run.seed)
        # Learn before the judging, and not after it, that there would be nothing to learn.
        if not self._texts:
            raise InputError("there is nothing to learn: no clause is true or false of a text")
        features = await self._features_of(pool[:LEAST_MESSAGES])
        if all(each.readable.mean() < 0.5 for each in features.values()):
            raise InputError(
                "the learnt judge cannot read most of these messages: it is made for English, "
                f"and reads at most {MOST_CHARACTERS:,} characters"
            )
        at_random = len(pool) if len(pool) <= budget else round(_AT_RANDOM * budget)
        self._sample = list(map(trials.add, pool[:at_random]))
        await trials.judge("judging")
        if others := pool[at_random:]:
            for place in await self._most_teaching(others, budget - at_random):
                trials.add(others[place])
            await trials.judge("judging the messages that teach most")
        self._real = len(trials.messages)
        return min(len(pool), budget)

    async def add_examples(self, most: int) -> tuple[dict[str, int], str | None]:
        """Return how many rows then show each rare clause, and why any were not written."""
        trials, rare = self._trials, self._rare()
        if rare and most:
            trials.progress("writing examples of rare clauses", 0, 1)
        examples, unwritten = await write_examples(self._doc, rare, most, trials.run)
        for example in examples:
            trials.add(example)
        await trials.judge("judging the examples")
        shown = Counter(item for verdict in trials.verdicts for item in verdict.atoms.items())
        return {name: shown[name, value] for name, value in rare.items()}, unwritten

    async def encode(self) -> None:
        """Use the fast encoder if there is a sample, and the other would pass up no less of it.

        A message that is passed up costs a hundred times more than either of them.
        """
        shares = {}
        for encoding in (FAST, ACCURATE) if self._sample else (ACCURATE,):
            self._encoding = encoding
            self._features = await self._features_of(self._trials.messages)
            if not self._sample:
                return
            shares[encoding] = await asyncio.to_thread(self._share_passed_up), self._features
            if shares[encoding][0] == SHARES[0]:
                break
        self._encoding = min(shares, key=lambda each: shares[each][0])
        self._least_share, self._features = shares[self._encoding]

    async def corrections(
        self,
        fit: LabelFit,
        places: Sequence[int],
        folds: Sequence[Sequence[int]],
        thresholds: Sequence[Mapping[str, float]],
    ) -> tuple[Learnt, dict[str, Request]] | None:
        """Return heads that are fitted to the labels on top of each fit's thresholds, if any."""
        verdicts = await self._all_under(TrialTuning(Tuning(thresholds[0])))

        def fitted() -> Student:
            student = Student(self._doc, self._features, verdicts, thresholds[0], fit.leaves)
            if student.keys:
                margins = Margins(self._doc, self._doc.outputs, verdicts)
                student.match_shares(margins, np.array(self._sample or places))
                student.correct(fit, places, folds, thresholds)
            return student

        if not (student := await asyncio.to_thread(fitted)).keys:
            return None
        readable = {texts: each.readable for texts, each in self._features.items()}
        # The labels were fitted to the mean of the two judges' log-odds.
        return self._learnt(student, weight=0.5), {CORRECTIONS: self._held_out(student, readable)}

    async def screening(
        self,
        full: TrialTuning,
        wanted: float | None,
        confidence: float,
        is_accurate: Callable[[TrialTuning], Awaitable[bool]],
    ) -> TrialTuning:
        """Return the same tuning with a learnt judge in front, which has a guarantee."""
        trials, doc, thresholds = self._trials, self._doc, full.tuning.thresholds
        verdicts = await self._all_under(full)
        student, margins = await asyncio.to_thread(self._student, verdicts, thresholds)
        if not student.keys:
            raise TuningStopped("the judge answered no clause often enough to learn from")
        search, region, familiar = self._level_search(student, margins)
        held_out = {**full.held_out, LEARNT: self._held_out(student, familiar)}
        sampled = [verdicts[row] for row in self._sample]
        counts = [sum(each[output] == value for each in sampled) for output, value in margins.cases]

        def in_front(learnt: Learnt) -> TrialTuning:
            model, corrections = trials.run.model, full.tuning.corrections
            return TrialTuning(Tuning.fitted(doc, model, thresholds, learnt, corrections), held_out)

        risk = (1 - confidence) / len(counts)
        allowed, least = counts, np.zeros(len(counts), np.float32)
        if wanted:
            allowed = [max(most_misses(count, wanted, risk), 0) for count in counts]
            least = search.missing(allowed, sampled)
        # Labels move the verdicts that the heads are held to, and can hide the heads' worst
        # mistakes. So they never lower the share that would be passed up without them.
        is_moved = bool(thresholds or full.tuning.corrections)
        for share in SHARES:
            if not wanted:
                risk /= 2  # Each share that is looked at takes its part of the risk.
            if share >= self._least_share * is_moved and search.keeps_the_sure(share, least):
                doubts = search.by_leaf(np.maximum(search.passing_up(share), least))
                learnt = self._learnt(student, doubts, region)
                if await is_accurate(in_front(learnt)):
                    break

        pairs = list(
            zip(sampled, await trials.verdicts_under(self._sample, in_front(learnt)), strict=True)
        )
        claims = []
        for (output, value), count, most in zip(margins.cases, counts, allowed, strict=True):
            missed = sum(was[output] == value != now[output] for was, now in pairs)
            # The test allowed for so many misses, and fewer are luck that it may not count on.
            bound = least_share(count, max(missed, most if wanted else 0), risk)
            bound = int(bound * 1000) / 1000 if count >= _LEAST_FOR_A_CLAIM else 0.0
            if wanted and missed <= most_misses(count, wanted, risk):
                bound = max(bound, wanted)
            claims.append(
                Claim(output=output, value=value, share=bound, messages=count, missed=missed)
            )
        outcomes = {
            "passed_up": [_was_passed_up(now) for _, now in pairs],
            "unfamiliar": ~np.all(list(familiar.values()), axis=0)[self._sample],
            "overturned": [was.known and was != now for was, now in pairs],
        }
        shares = {name: round(float(np.mean(each)), 4) for name, each in outcomes.items()}
        hashes = question_hashes(doc, reads_prose=trials.run.model.reads_prose)
        guarantee = Guarantee(
            claims=tuple(claims),
            confidence=confidence,
            rates=Rates(**shares, messages=len(pairs)),
            logic=logic_hash(doc, hashes, thresholds),
        )
        return in_front(learnt.but(guarantee=guarantee))

    async def _most_teaching(self, others: Sequence[Message], count: int) -> list[int]:
        """Return the places of the messages that the heads, taking turns, are least sure of.

        For a rare clause, those are the likeliest to meet it. The choice is stored, or editing one
        clause would have new messages judged in full.
        """
        trials, run = self._trials, self._trials.run
        store = run.store_for(run.model.judge_identity())
        texts = (text for message in others for text in message.texts.values())
        key = f"t:{digest(self._doc.source.name, str(count), *texts)}"
        if store and (stored := store.read(key)) is not None:
            return list(stored)
        self._features, chosen = await self._features_of(trials.messages), list(range(count))
        student, _ = await asyncio.to_thread(self._student, trials.verdicts, {})
        if student.keys:
            features = await self._features_of(others)
            sureness = np.abs(student.predict({name: each.raw for name, each in features.items()}))
            sureness[~np.all([each.readable for each in features.values()], axis=0)] = np.inf
            turns = sureness.argsort(axis=0, kind="stable").ravel().tolist()
            chosen = list(dict.fromkeys(turns))[:count]
        if store:
            store.update(key, lambda _: chosen)
        return chosen

    async def _all_under(self, trial: TrialTuning) -> list[Verdict]:
        trials = self._trials
        if not (trial.tuning.thresholds or trial.tuning.corrections):
            return trials.verdicts
        return await trials.verdicts_under(range(len(trials.messages)), trial, lazy=False)

    def _student(
        self, verdicts: Sequence[Verdict], thresholds: Mapping[str, float]
    ) -> tuple[Student, Margins]:
        """Return heads for every clause, fitted to these verdicts of all the rows."""
        student = Student(self._doc, self._features, verdicts, thresholds, self._doc.leaves)
        margins, sample = Margins(self._doc, self._doc.outputs, verdicts), np.array(self._sample)
        student.match_shares(margins, sample)
        student.calibrate(margins, sample)
        return student, margins

    def _share_passed_up(self) -> float:
        student, margins = self._student(self._trials.verdicts, {})
        if not student.keys:
            return SHARES[0]
        return next(filter(self._level_search(student, margins)[0].keeps_the_sure, SHARES))

    def _level_search(
        self, student: Student, margins: Margins
    ) -> tuple[LevelSearch, FamiliarRegion, dict[Texts, Mask]]:
        """Return it with the region of the real messages, and which rows lie in that."""
        region, masks = region_of(list(self._features.values()), np.arange(self._real))
        familiar = dict(zip(self._features, masks, strict=True))
        by_leaf = np.transpose([familiar[self._doc.leaves[name].texts] for name in student.leaves])
        search = LevelSearch(student, margins, by_leaf, np.array(self._sample), self._rare())
        return search, region, familiar

    def _rare(self) -> dict[str, bool]:
        return rare_values(self._doc, [self._trials.verdicts[row] for row in self._sample])

    def _learnt(
        self,
        student: Student,
        doubts: Mapping[str, tuple[float, float]] | None = None,
        region: FamiliarRegion | None = None,
        weight: float = 1.0,
    ) -> Learnt:
        heads, encoding = student.heads(doubts or {}), self._encoding
        return Learnt(encoding=encoding, weight=weight, guarantee=None, region=region, heads=heads)

    def _held_out(self, student: Student, familiar: Mapping[Texts, Mask]) -> Request:
        """Return the heads as they would answer each row, had they been fitted without it."""
        chances, heads = chance(student.as_answered()).tolist(), student.keys
        rows = {
            (texts, _text(message, texts)): dict(zip(heads, chances[row], strict=True))
            for texts, is_familiar in familiar.items()
            for row, message in enumerate(self._trials.messages)
            if is_familiar[row]
        }

        def answer(question: Question) -> Answer:
            row = rows.get((tuple(question.texts), as_one_text(question.texts.values())))
            return UNFAMILIAR if row is None else row.get(head_for(question), NOT_LEARNT)

        async def request(model: Model, questions: Sequence[Question]) -> Sequence[Answer]:
            return list(map(answer, questions))

        return request

    async def _features_of(self, messages: Sequence[Message]) -> dict[Texts, Features]:
        texts = {names: [_text(each, names) for each in messages] for names in self._texts}
        encoded = self._encoded[self._encoding]
        new = [text for text in dict.fromkeys(chain(*texts.values())) if text not in encoded]

        async def encode(text: str) -> None:
            features = await encoder.features(text) if text else None
            encoded[text] = None if isinstance(features, Unknown) else features

        done = 0
        runs: AsyncGenerator[list[None]] = in_order(new, encode, LearntModel.judging_width)
        async with aclosing(Encoder(self._encoding)) as encoder, aclosing(runs):
            async for run in runs:
                self._trials.progress("encoding", done := done + len(run), len(new))
        return {
            names: Features([encoded[text] for text in own], list(map(len, own)))
            for names, own in texts.items()
        }


def _text(message: Message, names: Texts) -> str:
    """Return what the encoder reads, which is nothing if one of the texts is missing."""
    has_all = all(name in message.texts for name in names)
    return as_one_text(visible(message.texts[name]) for name in names) if has_all else ""


def _was_passed_up(verdict: Verdict) -> bool:
    judges = {name for each in verdict.judges.values() for name in each}
    return not verdict.known or bool(judges - {LEARNT})
