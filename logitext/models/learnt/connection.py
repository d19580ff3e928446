"""Answer every question about a message from one reading of it."""

import asyncio
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from logitext.errors import ModelError
from logitext.models.interface import Answer, Brief, Question, Unknown
from logitext.models.learnt.encoder import Encoder, distance, unpacked
from logitext.models.learnt.heads import BUCKETS, EMBEDDING, SUREST, Learnt
from logitext.models.learnt.model import NOT_LEARNT, UNFAMILIAR, as_one_text

# A clause that is told a Boolean is asked after the others, when many messages may have come.
_REMEMBERED = 1024


def head_for(question: Question) -> tuple[str, tuple[bool, ...]]:
    return question.name, tuple(truth for _, truth in question.facts)


class OnlyJudging:
    async def write(self, brief: Brief) -> Unknown:
        raise ModelError("the learnt judge cannot write; name a writer")

    async def chat(self, turns: Sequence[str], most_tokens: int) -> Unknown:
        raise ModelError("the learnt judge cannot chat; name another model")


class LearntConnection(OnlyJudging):
    def __init__(self, learnt: Learnt, *, is_alone: bool) -> None:
        heads, self._encoder = learnt.heads, Encoder(learnt.encoding)
        self._places = {(head.leaf, head.told): place for place, head in enumerate(heads)}
        self._weights = unpacked(b"".join(head.weights for head in heads), EMBEDDING + BUCKETS)
        self._biases = np.array([head.bias for head in heads])
        self._region = region = None if is_alone else learnt.region
        if region:
            self._plane = unpacked(region.centre, EMBEDDING), unpacked(region.axes, EMBEDDING)
        self._read: OrderedDict[str, list[float]] = OrderedDict()

    async def judge(self, questions: Sequence[Question]) -> Sequence[Answer]:
        if not questions:
            await asyncio.shield(self._encoder.loaded)
        answers: list[Answer] = []
        read: dict[str, list[float] | Unknown] = {}
        for question in questions:
            if (place := self._places.get(head_for(question))) is None:
                answers.append(NOT_LEARNT)
                continue
            if (text := as_one_text(question.texts.values())) not in read:
                read[text] = self._read.get(text) or await self._probabilities(text)
            answers.append(found if isinstance(found := read[text], Unknown) else found[place])
        return answers

    async def aclose(self) -> None:
        await self._encoder.aclose()

    async def _probabilities(self, text: str) -> list[float] | Unknown:
        region = self._region
        if region and len(text) > region.longest:
            return UNFAMILIAR
        if isinstance(features := await self._encoder.features(text), Unknown):
            return UNFAMILIAR if region else features
        if region and distance(features, *self._plane) > region.reach:
            return UNFAMILIAR
        # Not a matrix product, whose rounding depends on the number of threads.
        odds = ((self._weights * features).sum(axis=1) + self._biases).clip(-SUREST, SUREST)
        found: list[float] = (1 / (1 + np.exp(-odds))).tolist()
        self._read[text] = found
        if len(self._read) > _REMEMBERED:
            self._read.popitem(last=False)
        return found
