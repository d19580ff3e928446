"""Free prompts for the rivals, put to the same weights or server that Logitext uses."""

import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import cycle
from typing import Any

import numpy as np
import openai

import logitext as lt
from logitext.models.local.checkpoint import Checkpoint
from logitext.models.local.loading import load
from logitext.models.local.model import DEFAULT_MODEL
from logitext.models.local.network import Floats, LanguageModel, Stop
from logitext.models.local.vocabulary import Vocabulary

Turns = Sequence[str]
"""The user's and the model's in alternation, ending with the user's."""

_TEMPERATURE = 0.9
_PLAUSIBLE = 4.0  # How far below the likeliest token, in logits, a sampled token may be.
_CERTAIN = 20.0  # The log-odds of an answer that came with no probabilities.
_TOP_TOKENS = 5


class LocalPrompter:
    """The system turn and every turn but the last are read once, and remembered."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint

    @property
    def identity(self) -> str:
        return f"{self._checkpoint.source}@{self._checkpoint.revision[:12]}"

    def log_odds(self, system: str, turns: Turns) -> float:
        """Return the log-odds of yes against no as the reply."""
        network, vocabulary = self._loaded
        (logits,) = network.logits([vocabulary.dialogue(*turns, system=system)], Stop())

        def score(word: str) -> float:
            tokens = {vocabulary.encode(spelling)[0] for spelling in (word, word.title())}
            return float(np.logaddexp.reduce(logits[list(tokens)]))

        return score("yes") - score("no")

    def replies(
        self, system: str, turns: Turns, seeds: Sequence[int], opening: str, most_tokens: int
    ) -> list[str]:
        """Return a sampled reply for each seed, each starting after `opening`."""
        network, vocabulary = self._loaded
        generators = [np.random.default_rng(seed) for seed in seeds]
        said: list[list[int]] = [[] for _ in seeds]

        def extend(logits: Mapping[int, Floats]) -> dict[int, int]:
            going_on = {}
            for row, scores in logits.items():
                likely = np.flatnonzero(scores > scores.max() - _PLAUSIBLE)
                noise = _TEMPERATURE * generators[row].gumbel(size=len(likely))
                said[row].append(token := int(likely[np.argmax(scores[likely] + noise)]))
                closes_quotation = opening == '"' and '"' in vocabulary.decode([token])
                if token not in vocabulary.controls and not closes_quotation:
                    going_on[row] = token
            return going_on

        prompt = vocabulary.dialogue(*turns, system=system, opening=opening)
        network.reply([prompt] * len(seeds), most_tokens, extend, Stop())
        return [vocabulary.decode(tokens) for tokens in said]

    @cached_property
    def _loaded(self) -> tuple[LanguageModel, Vocabulary]:
        network, vocabulary = load(self._checkpoint)
        if not isinstance(network, LanguageModel):
            raise lt.InputError(f"`{self._checkpoint.source}` takes no free prompts")
        return network, vocabulary


class RemotePrompter:
    """It uses the `openai` package directly, as someone who chose one prompt would."""

    def __init__(self, name: str, base_url: str | None) -> None:
        self.identity = f"openai:{name}"
        self._name, self._base_url = name, base_url
        self._asks_for_odds = True

    def log_odds(self, system: str, turns: Turns) -> float | None:
        """A reply that is neither yes nor no gives `None`."""
        choice = self._choice(system, turns, wants_odds=self._asks_for_odds)
        answer = re.match(r"\W*(yes|no)\b", choice.message.content or "", re.IGNORECASE)
        if answer is None:
            return None
        tokens = choice.logprobs and choice.logprobs.content
        scores: dict[str, float] = {}
        for each in tokens[0].top_logprobs if tokens else ():
            scores.setdefault(each.token.strip().lower(), each.logprob)
        if scores.keys().isdisjoint(("yes", "no")):
            return _CERTAIN if answer[1].lower() == "yes" else -_CERTAIN
        return scores.get("yes", -_CERTAIN) - scores.get("no", -_CERTAIN)

    def replies(
        self, system: str, turns: Turns, seeds: Sequence[int], opening: str, most_tokens: int
    ) -> list[str]:
        with ThreadPoolExecutor(len(seeds)) as pool:
            choices = pool.map(lambda _: self._choice(system, turns, wants_odds=False), seeds)
            return [choice.message.content or "" for choice in choices]

    def _choice(self, system: str, turns: Turns, *, wants_odds: bool) -> Any:
        said = [("system", system)] * bool(system) + list(zip(cycle(("user", "assistant")), turns))
        messages = [{"role": role, "content": content} for role, content in said]
        odds = {"logprobs": True, "top_logprobs": _TOP_TOKENS} if wants_odds else {}
        try:
            reply = self._client.chat.completions.create(
                model=self._name, messages=messages, **odds
            )
        except openai.OpenAIError as error:
            if wants_odds and isinstance(error, openai.BadRequestError):
                self._asks_for_odds = False  # Reasoning models refuse to give them.
                return self._choice(system, turns, wants_odds=False)
            raise lt.ModelError(f"the rival prompt failed: {error}") from error
        return reply.choices[0]

    @cached_property
    def _client(self) -> Any:
        # As in the library, OpenAI's key is never sent to a server that is named by an option.
        key = os.environ.get("LOGITEXT_API_KEY" if self._base_url else "OPENAI_API_KEY")
        return openai.OpenAI(base_url=self._base_url, api_key=key or "none")


Prompter = LocalPrompter | RemotePrompter


def prompter_for(model: str, base_url: str | None) -> Prompter:
    kind, _, name = model.partition(":")
    if "+" in model:
        raise lt.InputError("the rival prompts need one model, and `--model` names several")
    if kind == "openai":
        return RemotePrompter(name, base_url)
    return LocalPrompter(DEFAULT_MODEL if name in ("", "quick") else Checkpoint(name))
