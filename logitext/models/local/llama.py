"""Llama and its descendants, such as SmolLM and Granite: a decoder that continues the prompt."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import partial
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import NamedTuple

import numpy as np

from logitext.models.local.llama_graph import Decoder, memory_shape, unsupported
from logitext.models.local.network import Choose, Config, LanguageModel, Prompt, Stop, open_session
from logitext.models.local.token_tree import Memory, TokenTree
from logitext.models.local.weights import Weights

# Enough for the texts that a run has in hand, as their questions come in several rounds.
_REMEMBERED_TEXTS = 32
_REMEMBERED_BYTES = 1200 << 20

_Tokens = tuple[int, ...]


class _Read(NamedTuple):
    tokens: _Tokens
    memory: Memory


class Llama(LanguageModel):
    """Prompts share the work on their fixed part, their request and the start of their opening."""

    unsupported = staticmethod(unsupported)

    def __init__(self, folder: Path, config: Config) -> None:
        self._session = open_session(folder / "decoder.onnx", may_saturate=False)
        slots, heads, width = memory_shape(config)
        self._nothing: Memory = [np.zeros((heads, 0, width), np.float32)] * slots
        self._remembered: OrderedDict[tuple[_Tokens, _Tokens], _Read] = OrderedDict()
        """By fixed part and request, the latest prompt that had them, from its request on."""
        self._most_tokens = _REMEMBERED_BYTES // (4 * slots * heads * width)
        self._lock = threading.Lock()

    @staticmethod
    def convert(config: Config, weights: Weights, folder: Path) -> None:
        Decoder(config, weights, folder / "decoder.onnx").write()

    def reply(self, prompts: Sequence[Prompt], most: int, choose: Choose, stop: Stop) -> None:
        by_fixed: dict[_Tokens, dict[int, Prompt]] = {}
        for row, prompt in enumerate(prompts):
            by_fixed.setdefault(tuple(prompt.fixed), {})[row] = prompt
        with self._lock:
            for fixed, rows in by_fixed.items():
                self._reply(fixed, rows, most, choose, stop)

    def _reply(
        self, fixed: _Tokens, prompts: dict[int, Prompt], most: int, choose: Choose, stop: Stop
    ) -> None:
        requests = {row: tuple(prompt.request) for row, prompt in prompts.items()}
        known = {r: read for r in requests.values() if (read := self._remembered.get((fixed, r)))}
        tree = self._tree(self._read_fixed(fixed, stop), stop)
        recalled = tree.recall([read.memory for read in known.values()])
        latest = {r: (known[r].tokens, branch) for r, branch in zip(known, recalled, strict=True)}
        ends = {}
        for row, request in requests.items():
            tokens = (*request, *prompts[row].opening)
            earlier, branch = latest.get(request, ((), []))
            # The last token's logits are wanted, so it is never taken from memory.
            shared = sum(takewhile(bool, map(eq, earlier, tokens[:-1])))
            ends[row] = tree.extend(branch[:shared], tokens[shared:])
            latest[request] = (tokens, ends[row])
        logits = tree.read()
        for request, (tokens, branch) in latest.items():
            self._remember((fixed, request), _Read(tokens, tree.memory_of(branch)))

        for step in range(1, most + 1):
            chosen = choose(dict(zip(ends, logits, strict=True)))
            if step == most or not chosen:
                return
            ends = {row: tree.extend(ends[row], [token]) for row, token in chosen.items()}
            logits = tree.read()

    def _read_fixed(self, fixed: _Tokens, stop: Stop) -> Memory:
        read = self._remembered.get(((), fixed), _Read((), self._nothing))
        if read.tokens != fixed:
            tree = self._tree(self._nothing, stop)
            branch = tree.extend([], fixed)
            tree.read()
            read = _Read(fixed, tree.memory_of(branch))
        self._remember(((), fixed), read)
        return read.memory

    def _tree(self, prefix: Memory, stop: Stop) -> TokenTree:
        return TokenTree(partial(self._session.run, None, run_options=stop), prefix)

    def _remember(self, key: tuple[_Tokens, _Tokens], read: _Read) -> None:
        remembered = self._remembered
        remembered[key] = read
        remembered.move_to_end(key)
        while len(remembered) > _REMEMBERED_TEXTS or (
            sum(len(each.tokens) for each in remembered.values()) > self._most_tokens
        ):
            remembered.popitem(last=False)
