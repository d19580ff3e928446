"""Free prompts for the baselines, with the sampling and the odds that `Connection.chat` lacks.

This reaches into the library's own models, so a baseline has the same weights, runtime, keys and
retries as Logitext.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.special import logsumexp, softmax

import logitext as lt
from logitext.models.budget import Meter
from logitext.models.local.connection import LocalConnection
from logitext.models.local.network import Floats, LanguageModel, Prompt, Stop
from logitext.models.local.vocabulary import Vocabulary
from logitext.models.remote import prompts, replies
from logitext.models.remote.connection import RemoteConnection
from logitext.models.remote.dialect import Body, Dialect

Turns = Sequence[str]
"""The user's and the model's in alternation, ending with the user's."""

END_OF_FIXED = "\n\n\n"
"""A local model reads a dialogue up to this just once, however many prompts start with it."""

_LONGEST_LOCAL_PROMPT = 3800
_PLAUSIBLE = 4.0  # How far below the likeliest token, in logits, a sampled token may be.
_REMOTE_ALLOWANCE = 4  # A remote reply cannot be begun for it, so it may need more tokens.


@dataclass(frozen=True, slots=True)
class Manner:
    most_tokens: int
    temperature: float = 0
    opening: str = ""
    """A local model's reply is begun with this, which spares a small one its preamble."""
    end: str = r"(?!)"
    """A local model's reply stops before this pattern."""


class Chat(Protocol):
    async def choose(self, turns: Turns, words: Sequence[str]) -> Sequence[float] | None:
        """How likely the reply is to begin with each word; `None` if it is none of them."""

    async def reply(self, dialogues: Sequence[Turns], manner: Manner, seed: int) -> list[str]:
        """A reply to each dialogue, which is empty if there was none."""


@asynccontextmanager
async def open_chat(model: lt.Model) -> AsyncIterator[Chat]:
    """The network that would write for this model, loaded."""
    async with model.connect(Meter()) as connection:
        if isinstance(connection, RemoteConnection):
            yield _RemoteChat(connection)
        elif isinstance(connection, LocalConnection):
            writer = await connection._writer
            yield _LocalChat(writer._network, writer._vocabulary)
        else:
            raise lt.InputError(f"the model `{model.name}` takes no free prompts")


class _LocalChat:
    def __init__(self, network: LanguageModel, vocabulary: Vocabulary) -> None:
        self._network, self._vocabulary = network, vocabulary

    async def choose(self, turns: Turns, words: Sequence[str]) -> Sequence[float] | None:
        prompt, encode = self._prompt(turns), self._vocabulary.encode
        if prompt.length > _LONGEST_LOCAL_PROMPT:
            return None
        spellings = [list({encode(word)[0], encode(word.title())[0]}) for word in words]
        (logits,) = self._network.logits([prompt], Stop())
        scores = [float(logsumexp(logits[tokens])) for tokens in spellings]
        return [float(each) for each in softmax(scores)]

    async def reply(self, dialogues: Sequence[Turns], manner: Manner, seed: int) -> list[str]:
        vocabulary, chance = self._vocabulary, np.random.default_rng(seed)
        asked = [self._prompt(turns, manner.opening) for turns in dialogues]
        said: list[list[int]] = [[] for _ in asked]
        fitting = [at for at, prompt in enumerate(asked) if prompt.length <= _LONGEST_LOCAL_PROMPT]

        def extend(logits: Mapping[int, Floats]) -> dict[int, int]:
            going_on = {}
            for row, scores in logits.items():
                likely = np.flatnonzero(scores > scores.max() - _PLAUSIBLE)
                noise = manner.temperature * chance.gumbel(size=len(likely))
                token, tokens = int(likely[np.argmax(scores[likely] + noise)]), said[fitting[row]]
                tokens.append(token)
                ended = re.search(manner.end, vocabulary.decode(tokens))
                if not ended and token not in vocabulary.controls:
                    going_on[row] = token
            return going_on

        if fitting:
            self._network.reply([asked[at] for at in fitting], manner.most_tokens, extend, Stop())
        return [re.split(manner.end, vocabulary.decode(tokens))[0].strip() for tokens in said]

    def _prompt(self, turns: Turns, opening: str = "") -> Prompt:
        prompt = self._vocabulary.dialogue(*turns, opening=opening)
        fixed, found, _ = turns[-1].partition(END_OF_FIXED)
        cut = len(self._vocabulary.encode(fixed)) if found and prompt.fixed else 0
        # The request starts with the frame of its turn, so the cut falls within the fixed text.
        return Prompt(prompt.request[cut:], prompt.opening, [*prompt.fixed, *prompt.request[:cut]])


class _RemoteChat:
    def __init__(self, connection: RemoteConnection) -> None:
        self._sender, self._dialect = connection._sender, connection._dialect

    async def choose(self, turns: Turns, words: Sequence[str]) -> Sequence[float] | None:
        (said,) = await self.reply([turns], Manner(most_tokens=4), seed=0)
        first = re.findall(r"\w+", said.lower())[:1]
        chosen = [float([word] == first) for word in words]
        return chosen if any(chosen) else None

    async def reply(self, dialogues: Sequence[Turns], manner: Manner, seed: int) -> list[str]:
        requests = (
            _Request(self._dialect, turns, manner, seed * len(dialogues) + place)
            for place, turns in enumerate(dialogues)
        )
        outcomes = await asyncio.gather(*map(self._sender.send, requests))
        return [each if isinstance(each, str) else "" for each in outcomes]


class _Request:
    route = "chat/completions"

    def __init__(self, dialect: Dialect, turns: Turns, manner: Manner, seed: int) -> None:
        self._dialect, self._turns, self._manner, self._seed = dialect, turns, manner, seed

    def body(self) -> Body:
        body = self._dialect.chat(
            prompts.ChatPrompt("", "", ""),
            _REMOTE_ALLOWANCE * self._manner.most_tokens,
            temperature=self._manner.temperature,
            seed=self._seed % 2**31,
        )
        roles = ("user", "assistant")
        turns = [{"role": roles[at % 2], "content": turn} for at, turn in enumerate(self._turns)]
        return {**body, "messages": turns}

    def read(self, reply: dict[str, Any]) -> str:
        said = replies.completion(reply)
        self._dialect.seen_thinking |= said.thought and said.cut_off
        return said.text
