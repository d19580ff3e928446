"""Lay out prompts that start alike as one tree of tokens, so that a decoder reads each once.

A token attends to a fixed prefix and to its own ancestors, gathered in order, and to nothing else.
So no text can reach another, and the sums run in the same order whatever else is in the tree: a
result is the same to the last bit in any company. A mask over one long sequence would round
differently each time.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from logitext.models.local.network import HIDDEN, Floats

_RUN = 8  # This many tokens in a row share one gathering of their ancestors.
_RUNS_A_PASS = 16  # More are no faster, and their attention takes much memory.
_LANES = 16  # Padding to whole vectors keeps each term of a sum in its own lane.

Memory = list[Floats]
"""Each layer's keys and then its values, by head and token."""
Branch = list[int]
"""The places in memory of a token's ancestors and then of itself."""
Inputs = Mapping[str, NDArray[Any]]


class _Run(NamedTuple):
    branch: Branch
    """That of its last token."""
    tokens: Sequence[int]
    is_end: bool

    @property
    def depth(self) -> int:
        return len(self.branch) - len(self.tokens)


class TokenTree:
    def __init__(self, decode: Callable[[Inputs], list[Floats]], prefix: Memory) -> None:
        self._decode, self._prefix = decode, prefix
        self.memory = [slot[:, :0] for slot in prefix]
        self._size = 0
        self._unread: list[_Run] = []

    def recall(self, memories: Sequence[Memory]) -> list[Branch]:
        """Start with branches that were read before."""
        self.memory = [
            np.concatenate(slot, axis=1) for slot in zip(self.memory, *memories, strict=True)
        ]
        bounds = [*accumulate((memory[0].shape[1] for memory in memories), initial=0)]
        self._size = bounds[-1]
        return [list(range(start, end)) for start, end in pairwise(bounds)]

    def extend(self, branch: Branch, tokens: Sequence[int]) -> Branch:
        for start in range(0, len(tokens), _RUN):
            run = tokens[start : start + _RUN]
            branch = [*branch, *range(self._size, self._size + len(run))]
            self._size += len(run)
            self._unread.append(_Run(branch, run, is_end=start + _RUN >= len(tokens)))
        return branch

    def read(self) -> list[Floats]:
        """Run the decoder, and return its output at the end of each extension since last time."""
        outputs: list[Floats] = []
        unread, self._unread = self._unread, []
        for start in range(0, len(unread), _RUNS_A_PASS):
            runs = unread[start : start + _RUNS_A_PASS]
            at_ends, *self.memory = self._decode(self._inputs(runs))
            outputs += list(at_ends[: sum(run.is_end for run in runs)])
        return outputs

    def memory_of(self, branch: Branch) -> Memory:
        return [slot.take(branch, axis=1) for slot in self.memory]

    def _inputs(self, runs: Sequence[_Run]) -> Inputs:
        start, read = self._prefix[0].shape[1], self.memory[0].shape[1]
        size = max(len(run.tokens) for run in runs)
        reach = -(-max(len(run.branch) for run in runs) // _LANES) * _LANES
        ancestors = np.zeros((len(runs), reach), np.int64)
        depths = np.zeros((len(runs), size), np.int64)
        places: list[int] = []
        for row, run in enumerate(runs):
            ancestors[row, : len(run.branch)] = run.branch
            depths[row] = np.minimum(run.depth + np.arange(size), len(run.branch) - 1)
            places += range(row * size, row * size + len(run.tokens))
        ends = [run.branch[-1] - read for run in runs if run.is_end]
        is_later = np.arange(reach) > depths[:, :, None, None]
        inputs: dict[str, NDArray[Any]] = {
            "tokens": np.array([[token for run in runs for token in run.tokens]], np.int64),
            "positions": start + depths.reshape(1, -1)[:, places],
            "runs": np.take_along_axis(ancestors, depths, axis=1) - read,
            "ancestors": ancestors,
            "mask": np.where(is_later, HIDDEN, 0).astype(np.float32),
            "places": np.array([places], np.int64),
            "ends": np.array(ends or [0], np.int64),
        }
        for slot, (fixed, past) in enumerate(zip(self._prefix, self.memory, strict=True)):
            inputs |= {f"fixed.{slot}": fixed, f"past.{slot}": past}
        return inputs
