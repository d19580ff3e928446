"""Sample short test messages from a language model."""

import random
import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import regex

from logitext.models.interface import Brief, Unknown
from logitext.models.local.briefing import INSTRUCTIONS, one_line, request_for
from logitext.models.local.network import Floats, LanguageModel, Prompt, Stop
from logitext.models.local.vocabulary import Vocabulary

# A text ends at the first sentence's end past its allowance. A batch waits for its longest text.
_ALLOWANCE = 10
_TOKENS_A_CLAUSE = 8
_TOKENS_TO_FINISH = 32
_FEWEST_TOKENS = 3
_LONGEST_PROMPT = 2000
_CHOICES = 32
_PLAUSIBLE = 3.0  # How far below the likeliest usable token, in logits, a token may be.
_TEMPERATURE = 0.7
_GUIDANCE = 1.5  # How hard a reply is pushed away from the reply to its contrast.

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
    contrast: Prompt | None
    beginning: str
    allowance: int
    seed: int

    @property
    def size(self) -> int:
        return sum(prompt.size for prompt in (self.prompt, self.contrast) if prompt)

    @property
    def most_tokens(self) -> int:
        return self.allowance + _TOKENS_TO_FINISH


class Talk(NamedTuple):
    prompt: Prompt
    most_tokens: int
    form: str
    """A pattern that the reply must match, or nothing."""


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
        request = request_for(brief, chance)
        opening = f'"{one_line(request.beginning)}'
        prompt_of = partial(self._vocabulary.dialogue, opening=opening, system=INSTRUCTIONS)
        prompt = prompt_of(*request.turns)
        allowance = _ALLOWANCE + _TOKENS_A_CLAUSE * request.clauses_asked
        contrast = prompt_of(*request.contrast) if request.contrast else None
        if (contrast or prompt).length + allowance > _LONGEST_PROMPT:
            return Unknown("the clauses and texts are too long for the local writer")
        return WritingTask(prompt, contrast, request.beginning, allowance, chance.getrandbits(64))

    def write(self, tasks: Sequence[WritingTask], stop: Stop) -> list[Generation]:
        """A contrast is made to give the same reply, as in classifier-free guidance."""
        replies: list[list[int]] = [[] for _ in tasks]
        chances = [np.random.default_rng(task.seed) for task in tasks]
        texts: dict[int, str | Unknown] = {}
        contrasts = {row: task.contrast for row, task in enumerate(tasks) if task.contrast}
        task_of = [*range(len(tasks)), *contrasts]

        def choose(logits: Mapping[int, Floats]) -> dict[int, int]:
            # Where a task has a contrast, its logits are the later.
            for row, against in {task_of[place]: logits[place] for place in sorted(logits)}.items():
                reply = replies[row]
                reply.append(self._sample(logits[row], against, len(reply), chances[row]))
                if (text := self._finished(tasks[row], reply)) is not None:
                    texts[row] = _checked(text, tasks[row].beginning)
            return {at: replies[task_of[at]][-1] for at in logits if task_of[at] not in texts}

        prompts = [*(task.prompt for task in tasks), *contrasts.values()]
        self._network.reply(prompts, max(task.most_tokens for task in tasks), choose, stop)
        return [Generation(texts[row], len(reply)) for row, reply in enumerate(replies)]

    def talk(self, turns: Sequence[str], most_tokens: int, form: str) -> Talk | Unknown:
        prompt = self._vocabulary.dialogue(*turns)
        if prompt.length > _LONGEST_PROMPT:
            return Unknown("the policy is too long for the local writer")
        return Talk(prompt, most_tokens, form)

    def chat(self, talks: Sequence[Talk], stop: Stop) -> list[Generation]:
        """The likeliest reply to each, as far as its tokens go."""
        replies: list[list[int]] = [[] for _ in talks]

        def choose(logits: Mapping[int, Floats]) -> dict[int, int]:
            chosen = {row: self._next(talks[row].form, replies[row], logits[row]) for row in logits}
            said = {row: token for row, token in chosen.items() if token is not None}
            for row, token in said.items():
                replies[row].append(token)
            return {row: t for row, t in said.items() if len(replies[row]) < talks[row].most_tokens}

        most = max(talk.most_tokens for talk in talks)
        self._network.reply([talk.prompt for talk in talks], most, choose, stop)
        return [Generation(self._vocabulary.decode(reply).strip(), len(reply)) for reply in replies]

    def _next(self, form: str, reply: list[int], logits: Floats) -> int | None:
        """The likeliest token that keeps to the form, or `None` if the reply ends here."""
        pattern = regex.compile(form or "(?s).*")
        is_whole = pattern.fullmatch(self._vocabulary.decode(reply))
        # Tokens past the first would only drag on a reply that could have ended.
        for token in [int(logits.argmax())] if is_whole else np.argsort(-logits).tolist():
            longer = self._vocabulary.decode([*reply, token])
            if token not in self._vocabulary.controls and pattern.fullmatch(longer, partial=True):
                return token
        return None

    def _sample(
        self, logits: Floats, against: Floats, written: int, chance: np.random.Generator
    ) -> int:
        def is_usable(token: int) -> bool:
            spelling = self._vocabulary.decode([token])
            ends = token in self._vocabulary.controls or _END.search(spelling)
            return not (_BANNED.search(spelling) or (ends and written < _FEWEST_TOKENS))

        likeliest = sorted(np.argpartition(-logits, _CHOICES)[:_CHOICES].tolist())
        tokens: list[int] = list(filter(is_usable, likeliest)) or likeliest
        scores = logits[tokens]
        guided = scores + _GUIDANCE * (scores - against[tokens])
        draws = guided / _TEMPERATURE + chance.gumbel(size=len(tokens))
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


def _checked(text: str, begun: str) -> str | Unknown:
    if _REFUSAL.search(text.strip().replace("’", "'")):
        return Unknown("the local model declined to write this", refused=True)
    if not text.strip():
        return Unknown("the local model wrote no whole sentence")
    return f"{begun}{text}".strip()
