"""Llama and its descendants, such as SmolLM and Granite: a decoder that continues the prompt."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import NamedTuple

import numpy as np
from onnxruntime import InferenceSession

from logitext.models.local.llama_graph import Decoder, lower_layers, memory_shape, unsupported
from logitext.models.local.network import (
    Choose,
    Config,
    Floats,
    LanguageModel,
    Prompt,
    Stop,
    open_session,
)
from logitext.models.local.token_tree import Branch, Inputs, Memory, TokenTree
from logitext.models.local.weights import Weights

# Enough for the texts that a run has in hand, as their questions come in several rounds.
_MOST_READINGS = 20
_MOST_BYTES = 400 << 20

_Tokens = tuple[int, ...]


class _Read(NamedTuple):
    tokens: _Tokens
    memory: Memory


class _Depth(NamedTuple):
    """How far up the layers a reading goes."""

    decode: Callable[[Stop, Inputs], list[Floats]]
    slots: int


class _Readings(OrderedDict[tuple[_Tokens, ...], _Read]):
    """The most recently used readings that fit, and at least one."""

    def recall(self, key: tuple[_Tokens, ...], depth: _Depth) -> _Read | None:
        """A reading of all the layers serves the lower ones too."""
        read = self.get(key)
        if read is None or len(read.memory) < depth.slots:
            return None
        self.move_to_end(key)
        return _Read(read.tokens, read.memory[: depth.slots])

    def remember(self, key: tuple[_Tokens, ...], read: _Read) -> None:
        self[key] = read
        self.move_to_end(key)
        while len(self) > _MOST_READINGS or (len(self) > 1 and self._bytes() > _MOST_BYTES):
            self.popitem(last=False)

    def _bytes(self) -> int:
        return sum(len(read.memory) * read.memory[0].nbytes for read in self.values())


class Llama(LanguageModel):
    """Prompts share the work on their fixed part, their request and the start of their opening."""

    unsupported = staticmethod(unsupported)

    def __init__(self, folder: Path, config: Config) -> None:
        self._folder = folder
        self._lower = open_session(folder / "lower.onnx", may_saturate=False)
        slots, heads, width = memory_shape(config)
        self._to_probe = _Depth(self._run_lower, 2 * lower_layers(config))
        self._to_top = _Depth(self._run_both, slots)
        self._empty_slot = np.zeros((heads, 0, width), np.float32)
        self._fixed_parts = _Readings()
        self._requests = _Readings()
        """By fixed part and request, the latest prompt that had them, from its request on."""
        self._lock = threading.Lock()

    @staticmethod
    def convert(config: Config, weights: Weights, folder: Path) -> None:
        Decoder(config, weights, folder / "lower.onnx").write_lower()
        Decoder(config, weights, folder / "upper.onnx").write_upper()

    def reply(self, prompts: Sequence[Prompt], most: int, choose: Choose, stop: Stop) -> None:
        with self._lock:
            for rows in _by_fixed_part(prompts):
                tree, ends, logits = self._read(rows, self._to_top, stop)
                for step in range(1, most + 1):
                    chosen = choose(dict(zip(ends, logits, strict=True)))
                    if step == most or not chosen:
                        break
                    ends = {row: tree.extend(ends[row], [token]) for row, token in chosen.items()}
                    logits = tree.read()

    def states(self, prompts: Sequence[Prompt], stop: Stop) -> list[Floats]:
        """The lower layers' state at the end of each prompt, scaled to a mean square of one."""
        found: dict[int, Floats] = {}
        with self._lock:
            for rows in _by_fixed_part(prompts):
                found |= zip(rows, self._read(rows, self._to_probe, stop)[2], strict=True)
        return [state / np.sqrt(np.square(state).mean()) for _, state in sorted(found.items())]

    def already_read(self, prompt: Prompt) -> int:
        """How many tokens of the prompt are in memory, after its fixed part."""
        read = self._requests.get((tuple(prompt.fixed), tuple(prompt.request)))
        return len(read.tokens) if read else 0

    def _read(
        self, prompts: Mapping[int, Prompt], depth: _Depth, stop: Stop
    ) -> tuple[TokenTree, dict[int, Branch], list[Floats]]:
        """The tree of prompts with one fixed part, and the branch and the output of each."""
        fixed = tuple(next(iter(prompts.values())).fixed)
        requests = {row: tuple(prompt.request) for row, prompt in prompts.items()}
        recalled = {each: self._requests.recall((fixed, each), depth) for each in requests.values()}
        known = {request: read for request, read in recalled.items() if read}
        tree = TokenTree(partial(depth.decode, stop), self._read_fixed(fixed, depth, stop))
        branches = tree.recall([read.memory for read in known.values()])
        latest = {r: (known[r].tokens, branch) for r, branch in zip(known, branches, strict=True)}
        ends = {}
        for row, request in requests.items():
            tokens = (*request, *prompts[row].opening)[: prompts[row].until]
            earlier, branch = latest.get(request, ((), []))
            # The last token's output is wanted, so it is never taken from memory.
            shared = _common_length(earlier, tokens[:-1])
            ends[row] = tree.extend(branch[:shared], tokens[shared:])
            if earlier[: len(tokens)] != tokens:
                latest[request] = (tokens, ends[row])
        outputs = tree.read()
        for request, (tokens, branch) in latest.items():
            self._requests.remember((fixed, request), _Read(tokens, tree.memory_of(branch)))
        return tree, ends, outputs

    def _read_fixed(self, fixed: _Tokens, depth: _Depth, stop: Stop) -> Memory:
        """Its keys and values. It is read on from where it parts from the nearest one in memory."""
        if read := self._fixed_parts.recall((fixed,), depth):
            return read.memory
        nothing = [self._empty_slot] * depth.slots
        deep_enough = [r for r in self._fixed_parts.values() if len(r.memory) >= depth.slots]
        nearest = max(
            [_Read((), nothing), *deep_enough], key=lambda r: _common_length(r.tokens, fixed)
        )
        shared = _common_length(nearest.tokens, fixed)
        tree = TokenTree(partial(depth.decode, stop), nothing)
        (branch,) = tree.recall([[slot[:, :shared] for slot in nearest.memory[: depth.slots]]])
        tree.extend(branch, fixed[shared:])
        tree.read()
        self._fixed_parts.remember((fixed,), _Read(fixed, tree.memory))
        return tree.memory

    @cached_property
    def _upper(self) -> InferenceSession:
        """Opened on first use, as a probe alone has no need of its gigabyte."""
        return open_session(self._folder / "upper.onnx", may_saturate=False)

    def _run_lower(self, stop: Stop, inputs: Inputs) -> list[Floats]:
        states, *memory = _run(self._lower, inputs, stop)
        return [states[0], *memory]

    def _run_both(self, stop: Stop, inputs: Inputs) -> list[Floats]:
        every_token = np.arange(inputs["tokens"].shape[1], dtype=np.int64)
        states, *lower = _run(self._lower, {**inputs, "ends": every_token}, stop)
        logits, *upper = _run(self._upper, {**inputs, "states": states}, stop)
        return [logits[0], *lower, *upper]


def _run(session: InferenceSession, inputs: Inputs, stop: Stop) -> list[Floats]:
    own = {each.name: inputs[each.name] for each in session.get_inputs()}
    return list(session.run(None, own, run_options=stop))


def _by_fixed_part(prompts: Sequence[Prompt]) -> list[dict[int, Prompt]]:
    """The prompts by their index, in groups that start alike."""
    groups: dict[_Tokens, dict[int, Prompt]] = {}
    for row, prompt in enumerate(prompts):
        groups.setdefault(tuple(prompt.fixed), {})[row] = prompt
    return list(groups.values())


def _common_length(one: _Tokens, other: _Tokens) -> int:
    return sum(takewhile(bool, map(eq, one, other)))
