"""Sample short test messages from a language model."""

import random
import re
from collections.abc import Mapping, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from logitext.models.interface import Brief, Unknown
from logitext.models.local.briefing import LESSONS, Request, request
from logitext.models.local.network import Floats, LanguageModel, Prompt, Stop
from logitext.models.local.vocabulary import Vocabulary

MOST_TOKENS = 40
_ENOUGH_TOKENS = 20  # From here on, the end of a sentence ends the text.
_FEWEST_TOKENS = 3
_LONGEST_PROMPT = 2000
_PLAUSIBLE = 4.0  # How far below the likeliest token, in logits, a token may be.
_SPARES = 8  # Tokens to fall back on when every plausible one would end the text too soon.
_GUIDANCE = 1.5
_TEMPERATURE = 0.8
_REPETITION_PENALTY = 1.5

_END = re.compile(r'["“”\n]')
_SENTENCES = re.compile(r".*[.!?](?=\s|$)")
_REFUSAL = re.compile(
    r"\bas an AI\b|^(I'm sorry|I apologi[sz]e|Sorry)?[, ]*(but )?"
    r"I (can ?not|can't|won't|am unable to|'m not able to) "
    r"(assist|comply|fulfil|generate|(help|write|create|provide) (with )?(that|this|such|content))",
    re.IGNORECASE,
)


class WritingTask(NamedTuple):
    request: Request
    prompt: Prompt
    foil: Prompt
    echoes: Sequence[int]
    """The tokens of the request's own words."""
    seed: int

    @property
    def size(self) -> int:
        return self.prompt.size + self.foil.size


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
        asked = request(brief, chance)
        prompt, foil = (
            self._vocabulary.dialogue(*LESSONS, turn, opening=f'"{asked.before}')
            for turn in (asked.wanted, asked.foil)
        )
        if max(prompt.length, foil.length) > _LONGEST_PROMPT:
            return Unknown("the clauses and texts are too long for the local writer")
        return WritingTask(
            asked, prompt, foil, self._vocabulary.encode(asked.wanted), chance.getrandbits(64)
        )

    def write(self, tasks: Sequence[WritingTask], stop: Stop) -> list[Generation]:
        replies: list[list[int]] = [[] for _ in tasks]
        chances = [np.random.default_rng(task.seed) for task in tasks]

        def choose(logits: Mapping[int, Floats]) -> dict[int, int]:
            tokens = {}
            for index in {row // 2 for row in logits}:
                row, reply = 2 * index, replies[index]
                echoes = tasks[index].echoes
                ranked = _rank(logits[row], logits[row + 1], echoes, reply, chances[index])
                reply.append(self._first_usable(ranked, logits[row], reply))
                if not self._ends(reply):
                    tokens[row] = tokens[row + 1] = reply[-1]
            return tokens

        prompts = [prompt for task in tasks for prompt in (task.prompt, task.foil)]
        self._network.reply(prompts, MOST_TOKENS, choose, stop)
        return [
            Generation(self._finish(task, reply), len(reply))
            for task, reply in zip(tasks, replies, strict=True)
        ]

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

    def _first_usable(self, ranked: list[int], logits: Floats, reply: list[int]) -> int:
        if len(reply) >= _FEWEST_TOKENS:
            return ranked[0]
        others = map(int, chain(ranked, np.argpartition(-logits, range(_SPARES))[:_SPARES]))
        return next((token for token in others if not self._ends([token])), ranked[0])

    def _ends(self, reply: list[int]) -> bool:
        latest = self._vocabulary.decode(reply[-1:])
        return (
            reply[-1] in self._vocabulary.controls
            or _END.search(latest) is not None
            or (len(reply) >= _ENOUGH_TOKENS and latest.endswith((".", "!", "?")))
        )

    def _finish(self, task: WritingTask, reply: list[int]) -> str | Unknown:
        # Whether the reply starts with a space shows only when it is decoded after its opening.
        decode, opening = self._vocabulary.decode, task.prompt.opening
        added = _END.split(decode([*opening, *reply])[len(decode(opening)) :])[0]
        if not self._ends(reply) and (whole := _SENTENCES.match(added)):
            added = whole[0]
        if _REFUSAL.search(added.strip().replace("’", "'")):
            return Unknown("the local model declined to write this", refused=True)
        if not added.strip():
            return Unknown("the local model wrote nothing")
        return f"{task.request.before}{added.rstrip()} {task.request.after}".strip()


def _rank(
    logits: Floats,
    foil: Floats,
    echoes: Sequence[int],
    reply: list[int],
    chance: np.random.Generator,
) -> list[int]:
    """Draw the plausible tokens, favouring those that the request makes likelier than its foil.

    What a request favours most is its own words, and a text that recites its clause tests nothing.
    So those get only average help, and continuing one of its phrases is penalised.
    """
    likely = np.flatnonzero(logits > logits.max() - _PLAUSIBLE)
    pull = logits[likely] - foil[likely]
    pull = np.where(np.isin(likely, echoes), np.minimum(pull, np.median(pull)), pull)
    recited = [token for previous, token in pairwise(echoes) if [previous] == reply[-1:]]
    scores = logits[likely] + _GUIDANCE * pull
    scores -= _REPETITION_PENALTY * np.isin(likely, [*reply, *recited])
    draws = scores / _TEMPERATURE + chance.gumbel(size=len(likely))
    ranked: list[int] = likely[np.argsort(-draws)].tolist()
    return ranked
