"""Fit a learnt judge to the rows of some trials, and find out what can be claimed of it."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, nullcontext
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from logitext.classifying.labelled import Labelled
from logitext.classifying.values import Message
from logitext.classifying.verdict import Verdict
from logitext.concurrency.pipeline import in_order
from logitext.errors import InputError
from logitext.models.budget import Meter
from logitext.models.cascade import Cascade
from logitext.models.interface import Answer, Connection, Question, Tier, Unknown
from logitext.models.invisible import visible
from logitext.models.learnt.connection import OnlyJudging, head_for
from logitext.models.learnt.encoder import MOST_CHARACTERS, Encoder
from logitext.models.learnt.encodings import ACCURATE, FAST
from logitext.models.learnt.heads import Claim, FamiliarRegion, Guarantee, Learnt, Rates
from logitext.models.learnt.model import NOT_LEARNT, UNFAMILIAR, LearntModel, as_one_text
from logitext.models.tuning import Tuning, logic_hash
from logitext.tuning import bounds
from logitext.tuning.correcting import correct
from logitext.tuning.distilling import Features, Mask, Student, Texts, chance, region_of
from logitext.tuning.levels import SHARES, LevelSearch
from logitext.tuning.margins import Array, Margins
from logitext.tuning.sampling import rare_values
from logitext.tuning.trials import Trials

_LEAST_FOR_A_CLAIM = 10


@dataclass(frozen=True)
class Fit:
    student: Student
    thresholds: Mapping[str, float]
    weight: float
    """As in `Learnt`."""


class Learning:
    def __init__(self, trials: Trials) -> None:
        self._trials, self._doc = trials, trials.doc
        leaves = (leaf for leaf in self._doc.leaves.values() if leaf.type == "bool")
        self._texts = list(dict.fromkeys(leaf.texts for leaf in leaves if leaf.texts))
        self._encoding = FAST
        self._encoded: defaultdict[int, dict[str, Array | None]] = defaultdict(dict)
        self._features: dict[Texts, Features] = {}

    async def require_readable(self, messages: Sequence[Message]) -> None:
        """Learn before the judging, and not after it, that there would be nothing to learn."""
        if not self._texts:
            raise InputError("there is nothing to learn: no clause is true or false of a text")
        features = await self._features_of(messages)
        if all(each.readable.mean() < 0.5 for each in features.values()):
            raise InputError(
                "the learnt judge cannot read most of these messages: it is made for English, "
                f"and reads at most {MOST_CHARACTERS:,} characters"
            )

    async def read(self, encoding: int = FAST) -> None:
        """Encode the rows of the trials."""
        self._encoding = encoding
        self._features = await self._features_of(self._trials.messages)

    async def read_for(self, sample: Sequence[int], real: Collection[int]) -> None:
        """With the fast encoder, if it screens `sample` and the other would pass up no less.

        A message that is passed up costs a hundred times more than either of them.
        """

        def share_passed_up() -> float:
            if not (fit := self.fit({}, sample)).student.keys:
                return SHARES[0]
            search = self._level_search(fit, sample, self._region(real)[1])
            return next(share for share in SHARES if search.keeps_the_sure(share))

        await self.read(FAST if sample else ACCURATE)
        if sample and (share := await asyncio.to_thread(share_passed_up)) > SHARES[0]:
            await self.read(ACCURATE)
            if await asyncio.to_thread(share_passed_up) >= share:
                await self.read(FAST)

    def fit(self, thresholds: Mapping[str, float], typical: Sequence[int]) -> Fit:
        """To the full judge alone. `typical` are rows as the stream brings them."""
        student, timidity = self._distilled(thresholds, typical)
        student.embolden(timidity)
        return Fit(student, thresholds, 1.0)

    def corrected(
        self, sample: Sequence[int], taught: Labelled, places: list[int], folds: list[list[int]]
    ) -> Fit:
        student, timidity = self._distilled({}, sample or places)
        if student.keys:
            correct(student, taught, places, self._trials.verdicts, folds, screens=bool(sample))
        student.embolden(timidity)
        # The labels were fitted to the plain sum of the two judges' log-odds.
        return Fit(student, {}, timidity / (1 + timidity))

    async def most_teaching(self, others: Sequence[Message], count: int) -> list[int]:
        """The heads take turns to pick the message that they are least sure of.

        For a rare clause, that is the likeliest to meet it.
        """
        await self.read()
        student = (await asyncio.to_thread(self.fit, {}, range(len(self._trials.messages)))).student
        if not student.keys:
            return list(range(count))
        features = await self._features_of(others)
        sureness = np.abs(student.predict({texts: each.raw for texts, each in features.items()}))
        sureness[~np.all([each.readable for each in features.values()], axis=0)] = np.inf
        return list(dict.fromkeys(sureness.argsort(axis=0, kind="stable").ravel().tolist()))[:count]

    def tuning(self, fit: Fit) -> Tuning:
        """In which the heads settle nothing, and only add to the full judge's log-odds."""
        return self._tuning(fit, Learnt(fit.student.heads({}), None, fit.weight))

    async def tried(self, fit: Fit, rows: Sequence[int]) -> list[Verdict]:
        """Under `tuning`, with each row held out."""
        familiar = {texts: each.readable for texts, each in self._features.items()}
        return await self._held_out(fit, self.tuning(fit), familiar, rows)

    async def screening(
        self,
        fit: Fit,
        sample: Sequence[int],
        real: Collection[int],
        wanted: float | None,
        confidence: float,
        labelled: Sequence[int],
        is_accurate: Callable[[Sequence[Verdict]], bool],
    ) -> tuple[Tuning, list[Verdict]]:
        """The tuning in which the heads go first, and its held-out verdicts for `labelled`."""
        trials, student, margins = self._trials, fit.student, self._margins()
        region, familiar = self._region(real)
        # Labels move the verdicts that the heads are held to, and can hide the heads' worst
        # mistakes. So they never lower the share that would be passed up without them.
        is_moved = bool(fit.thresholds) or fit.weight < 1
        fits = [fit, self.fit({}, sample)] if is_moved else [fit]
        search, *plain = (self._level_search(each, sample, familiar) for each in fits)
        full = [trials.verdicts[row] for row in sample]
        if is_moved:
            full = await self._held_out(fit, self.tuning(fit), familiar, sample)
        counts = [sum(each[output] == value for each in full) for output, value in margins.cases]

        risk = (1 - confidence) / len(counts)
        allowed, least = counts, np.zeros(len(counts), np.float32)
        if wanted:
            allowed = [max(bounds.most_misses(count, wanted, risk), 0) for count in counts]
            least = search.missing(allowed, full)
        for share in SHARES:
            if not wanted:
                risk /= 2  # Each share that is looked at takes its part of the risk.
            if not all(s.keeps_the_sure(share, least) for s in (search, *plain)):
                continue
            levels = np.maximum(search.passing_up(share), least)
            learnt = Learnt(student.heads(search.by_leaf(levels)), region, fit.weight)
            tuning = self._tuning(fit, learnt)
            if is_accurate(tested := await self._held_out(fit, tuning, familiar, labelled)):
                break

        pairs = list(zip(full, await self._held_out(fit, tuning, familiar, sample), strict=True))
        claims = []
        for (output, value), count, most in zip(margins.cases, counts, allowed, strict=True):
            missed = sum(was[output] == value != now[output] for was, now in pairs)
            # The test allowed for so many misses, and fewer are luck that it may not count on.
            bound = bounds.least_share(count, max(missed, most if wanted else 0), risk)
            bound = int(bound * 1000) / 1000 if count >= _LEAST_FOR_A_CLAIM else 0.0
            if wanted and missed <= bounds.most_misses(count, wanted, risk):
                bound = max(bound, wanted)
            claims.append(Claim(output, value, bound, count, missed))
        fates = [
            [_was_passed_up(now) for _, now in pairs],
            ~np.all(list(familiar.values()), axis=0)[sample],
            [was.known and was != now for was, now in pairs],
        ]
        passed_up, unfamiliar, overturned = np.mean(fates, axis=1).round(4).tolist()
        rates = Rates(passed_up, unfamiliar, overturned, len(pairs))
        logic = logic_hash(self._doc, fit.thresholds)
        guarantee = Guarantee(tuple(claims), confidence, rates, logic)
        return self._tuning(fit, replace(learnt, guarantee=guarantee)), tested

    def _distilled(
        self, thresholds: Mapping[str, float], typical: Sequence[int]
    ) -> tuple[Student, float]:
        student = Student(self._doc, self._features, self._trials.verdicts, thresholds)
        margins, rows = self._margins(), np.array(typical)
        student.match_shares(margins, rows)
        return student, student.timidity(margins, rows)

    def _region(self, real: Collection[int]) -> tuple[FamiliarRegion, dict[Texts, Mask]]:
        region, masks = region_of(list(self._features.values()), np.array(sorted(real)))
        return region, dict(zip(self._features, masks, strict=True))

    def _level_search(
        self, fit: Fit, sample: Sequence[int], familiar: Mapping[Texts, Mask]
    ) -> LevelSearch:
        student, doc = fit.student, self._doc
        by_leaf = np.transpose([familiar[doc.leaves[name].texts] for name in student.leaves])
        rare = rare_values(doc, [self._trials.verdicts[row] for row in sample])
        return LevelSearch(student, self._margins(), fit.weight, by_leaf, np.array(sample), rare)

    def _margins(self) -> Margins:
        return Margins(self._doc, self._doc.outputs, self._trials.verdicts)

    def _tuning(self, fit: Fit, learnt: Learnt) -> Tuning:
        learnt = replace(learnt, encoding=self._encoding)
        return Tuning.fitted(self._doc, self._trials.run.model, fit.thresholds, learnt)

    async def _held_out(
        self, fit: Fit, tuning: Tuning, familiar: Mapping[Texts, Mask], rows: Sequence[int]
    ) -> list[Verdict]:
        student, messages = fit.student, self._trials.messages
        chances = chance(student.as_answered())
        answers = {
            (texts, _text(messages[row], texts)): chances[row].tolist()
            for texts, is_familiar in familiar.items()
            for row in rows
            if is_familiar[row]
        }
        places = {key: place for place, key in enumerate(student.keys)}
        first = _HeldOutModel(tuning.learnt, False, answers=_HeldOutAnswers(places, answers))
        model = Cascade(first, self._trials.run.model, weight=fit.weight)
        return await self._trials.again(rows, tuning, model)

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


@dataclass(frozen=True)
class _HeldOutAnswers(OnlyJudging):
    places: Mapping[tuple[str, tuple[bool, ...]], int]
    chances: Mapping[tuple[Texts, str], list[float]]

    async def judge(self, questions: Sequence[Question]) -> Sequence[Answer]:
        return list(map(self._answer, questions))

    def _answer(self, question: Question) -> Answer:
        if (place := self.places.get(head_for(question))) is None:
            return NOT_LEARNT
        chances = self.chances.get((tuple(question.texts), as_one_text(question.texts.values())))
        return UNFAMILIAR if chances is None else chances[place]


@dataclass(frozen=True, eq=False)
class _HeldOutModel(LearntModel):
    """The learnt judge, as it would answer each row had it been fitted without that row."""

    answers: _HeldOutAnswers = field(kw_only=True)
    __hash__, __eq__ = object.__hash__, object.__eq__

    @property
    def tiers(self) -> tuple[Tier, ...]:
        return (super().tiers[0]._replace(is_spot_checked=False),)

    def connect(self, meter: Meter) -> AbstractAsyncContextManager[Connection]:  # type: ignore[override]
        return nullcontext(self.answers)


def _text(message: Message, names: Texts) -> str:
    """Empty if one of them is missing."""
    has_all = all(name in message.texts for name in names)
    return as_one_text(visible(message.texts[name]) for name in names) if has_all else ""


def _was_passed_up(verdict: Verdict) -> bool:
    judges = {name for each in verdict.judges.values() for name in each}
    return not verdict.known or bool(judges - {LearntModel.name})
