"""Sample short test messages from a language model."""

import random
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from logitext.models.interface import Brief, Unknown
from logitext.models.local.briefing import INSTRUCTIONS, dialogue
from logitext.models.local.network import Floats, LanguageModel, Prompt, Stop
from logitext.models.local.vocabulary import Vocabulary

# A text ends at the first sentence's end past its allowance. A batch waits for its longest text.
_ALLOWANCE = 24
_TOKENS_A_CLAUSE = 8
_TOKENS_TO_FINISH = 24
_FEWEST_TOKENS = 3
_LONGEST_PROMPT = 2000
_CHOICES = 32
_PLAUSIBLE = 3.0  # How far below the likeliest usable token, in logits, a token may be.
_TEMPERATURE = 0.7

_END = re.compile(r'["”\n]')
# The start of a placeholder such as `[link]`, or of a quotation that would seem to end the text.
_BANNED = re.compile(r'[\[{<“]|XX|\s"')
_SENTENCES = re.compile(r".*(?<!\s\d)[.!?](?=\s)")  # A lone digit numbers an item of a list.
_REFUSAL = re.compile(
    r"\bas an AI\b|^(I'm sorry|I apologi[sz]e|Sorry)?[, ]*(but )?"
    r"I (can ?not|can't|won't|am unable to|'m not able to) "
    r"(assist|comply|fulfil|generate|(help|write|create|provide) (with )?(that|this|such|content))",
    re.IGNORECASE,
)


class WritingTask(NamedTuple):
    prompt: Prompt
    allowance: int
    seed: int

    @property
    def most_tokens(self) -> int:
        return self.allowance + _TOKENS_TO_FINISH


class Talk(NamedTuple):
    prompt: Prompt
    most_tokens: int


class Generation(NamedTuple):
    text: str | Unknown
    tokens: int


class Writer:
    """The reply is opened with a quotation mark and ends at the next, so it has no preamble."""

    def __init__(self, network: LanguageModel, vocabulary: Vocabulary) -> None:
        self._network, self._vocabulary = network, vocabulary

    def task(self, brief: Brief, number: int = 0) -> WritingTask | Unknown:
        """Each `number` gives another of the brief's texts."""
        # Callers that keep one seed for a whole run still get a new text for each new brief.
        about = (brief.seed, dict(brief.wanted), tuple(brief.attempts), brief.start)
        chance = random.Random(ascii(about) + "+" * number)
        turns = dialogue(brief, chance)
        prompt = self._vocabulary.dialogue(*turns, opening='"', system=INSTRUCTIONS)
        if brief.edit and brief.start:
            needed = len(self._vocabulary.encode(brief.start.text))
        else:
            needed = _TOKENS_A_CLAUSE * sum(value is not False for value in brief.wanted.values())
        if prompt.length + needed > _LONGEST_PROMPT:
            return Unknown("the clauses and texts are too long for the local writer")
        return WritingTask(prompt, _ALLOWANCE + needed, chance.getrandbits(64))

    def write(self, tasks: Sequence[WritingTask], stop: Stop) -> list[Generation]:
        replies: list[list[int]] = [[] for _ in tasks]
        chances = [np.random.default_rng(task.seed) for task in tasks]
        texts: dict[int, str | Unknown] = {}

        def choose(logits: Mapping[int, Floats]) -> dict[int, int]:
            for row, scores in logits.items():
                replies[row].append(self._sample(scores, len(replies[row]), chances[row]))
                if (text := self._finished(tasks[row], replies[row])) is not None:
                    texts[row] = _checked(text)
            return {row: replies[row][-1] for row in logits if row not in texts}

        most = max(task.most_tokens for task in tasks)
        self._network.reply([task.prompt for task in tasks], most, choose, stop)
        return [Generation(texts[row], len(reply)) for row, reply in enumerate(replies)]

    def talk(self, turns: Sequence[str], most_tokens: int) -> Talk | Unknown:
        prompt = self._vocabulary.dialogue(*turns)
        if prompt.length > _LONGEST_PROMPT:
            return Unknown("the policy is too long for the local writer")
        return Talk(prompt, most_tokens)

    def chat(self, talks: Sequence[Talk], stop: Stop) -> list[Generation]:
        """The likeliest reply to each, as far as its tokens go."""
        replies: list[list[int]] = [[] for _ in talks]

        def choose(logits: Mapping[int, Floats]) -> dict[int, int]:
            likeliest = {row: int(scores.argmax()) for row, scores in logits.items()}
            said = {row: t for row, t in likeliest.items() if t not in self._vocabulary.controls}
            for row, token in said.items():
                replies[row].append(token)
            return {row: t for row, t in said.items() if len(replies[row]) < talks[row].most_tokens}

        most = max(talk.most_tokens for talk in talks)
        self._network.reply([talk.prompt for talk in talks], most, choose, stop)
        return [Generation(self._vocabulary.decode(reply).strip(), len(reply)) for reply in replies]

    def _sample(self, logits: Floats, written: int, chance: np.random.Generator) -> int:
        def is_usable(token: int) -> bool:
            spelling = self._vocabulary.decode([token])
            ends = token in self._vocabulary.controls or _END.search(spelling)
            return not (_BANNED.search(spelling) or (ends and written < _FEWEST_TOKENS))

        likeliest = sorted(np.argpartition(-logits, _CHOICES)[:_CHOICES].tolist())
        tokens: list[int] = list(filter(is_usable, likeliest)) or likeliest
        scores = logits[tokens]
        draws = scores / _TEMPERATURE + chance.gumbel(size=len(tokens))
        return tokens[np.where(scores > scores.max() - _PLAUSIBLE, draws, -np.inf).argmax()]

    def _finished(self, task: WritingTask, reply: Sequence[int]) -> str | None:
        """The text, if it is to end here. One that runs out of room keeps its whole sentences."""
        text, *after = _END.split(self._vocabulary.decode(reply))
        if after or reply[-1] in self._vocabulary.controls:
            return text
        whole = found[0] if (found := _SENTENCES.match(text)) else ""
        has_just_ended = whole and whole == self._vocabulary.decode(reply[:-1])
        is_over = len(reply) >= (task.allowance if has_just_ended else task.most_tokens)
        return whole if is_over else None


def _checked(text: str) -> str | Unknown:
    if _REFUSAL.search(text.strip().replace("’", "'")):
        return Unknown("the local model declined to write this", refused=True)
    return text.strip() or Unknown("the local model wrote no whole sentence")
