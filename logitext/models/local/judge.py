"""Judge a clause in one forward pass over each passage of its texts."""

import math
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from itertools import product
from typing import Protocol, TypeVar

import numpy as np

from logitext.models.interface import Question, Unknown
from logitext.models.local.deberta import Deberta
from logitext.models.local.network import LanguageModel, Prompt, Stop
from logitext.models.local.vocabulary import Vocabulary
from logitext.models.local.wording import claim_of, facts_of, labels_of, sentence

T = TypeVar("T")
Read = Callable[[Sequence[Prompt], Stop], Sequence[T]]
"""Runs a network on a batch of prompts, and returns a result for each."""

_WINDOW = 504  # Most were trained on 512 tokens; a passage may gain a few when cut out.
_SMALLEST_PASSAGE = 96
OVERLAP = 48  # Any ordinary sentence is whole in some passage.
_MOST_CHARACTERS = 100_000  # Surely too long, which spares tokenising it.


class Submit(Protocol):
    def __call__(self, read: Read[T], prompt: Prompt, size: int, /) -> Awaitable[T]:
        """Read a prompt in the next batch that has room for `size` more tokens."""


class LocalJudge(ABC):
    most_passages = 32  # Each one costs a second or so, and is another chance of a false yes.

    def __init__(self, vocabulary: Vocabulary, submit: Submit) -> None:
        self._vocabulary, self._submit = vocabulary, submit

    def prompts(self, question: Question) -> list[Prompt] | Unknown:
        """One prompt a passage, or the reason that the question cannot be asked."""
        too_long = _unreadable(
            f"the text is too long for the local model ({self.most_passages} passages)"
        )
        if sum(map(len, question.texts.values())) > _MOST_CHARACTERS:
            return too_long
        texts = {}
        for name, given in question.texts.items():
            if isinstance(text := self._legible(given), Unknown):
                return text
            texts[name] = text
        claim = self._vocabulary.legible(claim_of(question))
        if script := self._vocabulary.lost_script(claim):
            return _unreadable(f"the local model cannot read the {script} script in the clause")

        spans = {name: self._vocabulary.spans(text) for name, text in texts.items()}
        tokens = sum(map(len, spans.values()))
        room = self._room(question, claim, tokens)
        if room < min(_SMALLEST_PASSAGE * len(texts), tokens):
            return _unreadable("the clause is too long for the local model")
        passages = _share(texts, spans, room)
        if math.prod(map(len, passages.values())) > self.most_passages:
            return too_long
        prompts = [
            self._prompt(question, dict(zip(passages, parts, strict=True)), claim)
            for parts in product(*passages.values())
        ]
        # A few characters stand for whole phrases, and a prompt may spell those out.
        is_swollen = max(len(each.request) for each in prompts) > 2 * max(room, _WINDOW)
        return too_long if is_swollen else prompts

    @abstractmethod
    async def log_odds(self, question: Question, prompts: Sequence[Prompt]) -> float:
        """The log-odds that the clause holds of the texts whose passages these are."""

    @abstractmethod
    def _prompt(self, question: Question, texts: Mapping[str, str], claim: str) -> Prompt: ...

    def _legible(self, text: str) -> str | Unknown:
        text = self._vocabulary.legible(text)
        if script := self._vocabulary.lost_script(text):
            return _unreadable(f"the local model cannot read the {script} script in the text")
        return text

    def _room(self, question: Question, claim: str, tokens: int) -> int:
        """How many of the texts' tokens one prompt is to take."""
        return _WINDOW - self._prompt(question, dict.fromkeys(question.texts, ""), claim).length

    async def _in_any_passage(self, read: Read[float], prompts: Sequence[Prompt]) -> float:
        return max([await self._submit(read, prompt, prompt.size) for prompt in prompts])


class EntailmentJudge(LocalJudge):
    """The texts are the premise and the clause is the hypothesis."""

    def __init__(self, network: Deberta, vocabulary: Vocabulary, submit: Submit) -> None:
        super().__init__(vocabulary, submit)
        self._network = network

    async def log_odds(self, question: Question, prompts: Sequence[Prompt]) -> float:
        return await self._in_any_passage(self._entailed, prompts)

    def _prompt(self, question: Question, texts: Mapping[str, str], claim: str) -> Prompt:
        shown = list(texts.values()) if len(texts) == 1 else _quoted(question, texts)
        return Prompt(self._vocabulary.pair(" ".join(shown + facts_of(question)), sentence(claim)))

    def _entailed(self, prompts: Sequence[Prompt], stop: Stop) -> list[float]:
        return [float(each) for each in self._network.log_odds(prompts, stop)]


class YesOrNoJudge(LocalJudge):
    """The odds are those of the reply starting with yes rather than no."""

    def __init__(self, network: LanguageModel, vocabulary: Vocabulary, submit: Submit) -> None:
        super().__init__(vocabulary, submit)
        self._network = network
        self._yes, self._no = (
            [vocabulary.encode(spelling)[0] for spelling in (word, word.title())]
            for word in ("yes", "no")
        )

    async def log_odds(self, question: Question, prompts: Sequence[Prompt]) -> float:
        return await self._in_any_passage(self._yes_over_no, prompts)

    def _prompt(self, question: Question, texts: Mapping[str, str], claim: str) -> Prompt:
        ask = claim if claim.endswith("?") else f"Is it true that {claim}?"
        lines = [*_quoted(question, texts), *facts_of(question), f"{ask} Answer yes or no."]
        return self._vocabulary.dialogue("\n".join(lines))

    def _yes_over_no(self, prompts: Sequence[Prompt], stop: Stop) -> list[float]:
        return [
            float(np.logaddexp(*logits[self._yes]) - np.logaddexp(*logits[self._no]))
            for logits in self._network.logits(prompts, stop)
        ]


def _quoted(question: Question, texts: Mapping[str, str]) -> list[str]:
    return [f'{label}: "{texts[name]}"' for name, label in labels_of(question).items()]


def _unreadable(cause: str) -> Unknown:
    return Unknown(cause, unreadable=True)


def _share(
    texts: Mapping[str, str], spans: Mapping[str, Sequence[tuple[int, int]]], room: int
) -> dict[str, list[str]]:
    """Cut the texts into passages that fit side by side. Short texts stay whole."""
    passages: dict[str, list[str]] = {}
    for name in sorted(texts, key=lambda name: len(spans[name])):
        size = min(len(spans[name]), room // (len(texts) - len(passages)))
        passages[name] = _passages(texts[name], spans[name], size)
        room -= size
    return {name: passages[name] for name in texts}


def _passages(text: str, spans: Sequence[tuple[int, int]], size: int) -> list[str]:
    if len(spans) <= size:
        return [text]
    starts = [*range(0, len(spans) - size, size - OVERLAP), len(spans) - size]
    return [text[spans[start][0] : spans[start + size - 1][1]] for start in starts]
