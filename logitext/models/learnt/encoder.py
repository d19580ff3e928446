"""Turn a message into features, its embedding and hashed runs of its characters, and apply heads.

Only texts of equally many tokens are run together, and each token is rounded by itself. So there is
no padding, and a message's features are the same to the bit in any company.
"""

import asyncio
import re
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from logitext.errors import ModelError
from logitext.models.interface import UNFAMILIAR, Answer, Brief, Question, Unknown
from logitext.models.learnt.heads import (
    BUCKETS,
    EMBEDDING,
    ENCODINGS,
    SUREST,
    EncodingNumber,
    Learnt,
)
from logitext.models.local.batching import Batcher
from logitext.models.local.bert import Bert
from logitext.models.local.connection import in_background
from logitext.models.local.loading import Loaded, load
from logitext.models.local.network import Floats, Stop

NOT_LEARNT = Unknown("the learnt judge has not learnt this clause", unreadable=True)
MOST_CHARACTERS = 20_000
"""A mean over more would hide any one sentence."""
_WINDOW = 254
# A clause that refers to a Boolean is asked after the others, when many messages may have come.
_REMEMBERED = 1024
_DIGIT = re.compile(r"\d")
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class LearntConnection:
    """Answers every question about a message from one reading of it."""

    def __init__(self, learnt: Learnt, *, is_alone: bool) -> None:
        heads, self._encoder = learnt.heads, Encoder(learnt.encoding)
        self._places = {(head.leaf, head.conditions): place for place, head in enumerate(heads)}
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

    async def write(self, brief: Brief) -> Unknown:
        raise ModelError("the learnt judge cannot write; name a writer")

    async def chat(self, turns: Sequence[str], most_tokens: int, form: str = "") -> Unknown:
        raise ModelError("the learnt judge cannot chat; name another model")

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


class Encoder:
    """It belongs to one event loop, and loads its network when first needed."""

    def __init__(self, encoding: EncodingNumber) -> None:
        self.encoding = ENCODINGS[encoding]
        # Sizes are in characters, as the tokenizer too runs off the event loop.
        self._batcher = Batcher(self._run, asyncio.Lock(), most_jobs=128, most_tokens=8000)

    @cached_property
    def loaded(self) -> asyncio.Future[Loaded]:
        return in_background(lambda: load(self.encoding.checkpoint))

    async def features(self, text: str) -> Floats | Unknown:
        """Return the embedding and then the buckets, each of length one."""
        if len(text) > MOST_CHARACTERS:
            limit = f"the learnt judge's limit of {MOST_CHARACTERS:,} characters"
            return Unknown(f"the text is longer than {limit}", unreadable=True)
        if not self.loaded.done():
            await asyncio.shield(self.loaded)
        return await self._batcher.submit(text, len(text))

    async def aclose(self) -> None:
        await self._batcher.close()

    def _run(self, texts: Sequence[str], stop: Stop) -> list[Floats | Unknown]:
        network, vocabulary = self.loaded.result()
        assert isinstance(network, Bert)
        texts, (start, end) = list(map(vocabulary.legible, texts)), vocabulary.frame
        prefix = vocabulary.encode(self.encoding.prefix)
        windows: list[list[int]] = []
        firsts = []
        for tokens in map(vocabulary.encode, texts):
            firsts.append(len(windows))
            cuts = range(0, len(tokens) or 1, _WINDOW)
            windows += ([start, *prefix, *tokens[at : at + _WINDOW], end] for at in cuts)
        by_length = defaultdict[int, list[int]](list)
        for place, window in enumerate(windows):
            by_length[len(window)].append(place)
        sums = np.empty((len(windows), EMBEDDING), np.float32)
        for places in by_length.values():
            sums[places] = network.states([windows[place] for place in places], stop).sum(axis=1)
        return [
            Unknown(f"the learnt judge cannot read {script} script", unreadable=True)
            if not text.isascii() and (script := vocabulary.lost_script(text))
            else np.concatenate([_unit(embedding), _unit(_runs(text))])
            for text, embedding in zip(texts, np.add.reduceat(sums, firsts), strict=True)
        ]


def as_one_text(texts: Iterable[str]) -> str:
    """Return what the encoder reads for a clause, which may be about several texts."""
    return "\n".join(texts)


def head_for(question: Question) -> tuple[str, tuple[bool, ...]]:
    return question.name, tuple(truth for _, truth in question.facts)


def _runs(text: str) -> Floats:
    """Return the buckets. Each run of three or four characters adds to one, or takes from it."""
    plain = f" {_DIGIT.sub('0', ' '.join(text.lower().split()))} "
    codes = np.frombuffer(plain.encode("utf-32-le"), "<u4").astype(np.uint64)
    threes = ((codes[:-2] * _MIXER + codes[1:-1]) * _MIXER + codes[2:]) * _MIXER
    runs = np.unique(np.concatenate([threes, (threes[:-1] + codes[3:]) * _MIXER]))
    mixed = ((runs ^ runs >> 32) * _MIXER >> 40).astype(np.int64)
    return np.bincount(mixed // 2 % BUCKETS, mixed % 2 * 2 - 1, BUCKETS).astype(np.float32)


def _unit(vector: Floats) -> Floats:
    return vector / np.float32(max(np.sqrt(np.square(vector).sum()), 1e-9))


def packed(vectors: Floats) -> bytes:
    return vectors.astype("<f2").tobytes()


def unpacked(content: bytes, width: int) -> Floats:
    return np.frombuffer(content, "<f2").astype(np.float32).reshape(-1, width)


def distance(features: Floats, centre: Floats, axes: Floats) -> float:
    """Return how far a message's embedding is from the plane through `centre` that `axes` span."""
    offset = features[:EMBEDDING] - centre
    return float(np.square(offset).sum() - np.square((axes * offset).sum(axis=1)).sum())
