"""What the judge and the writer ask of a network, whatever its architecture."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from logitext.models.local.weights import Weights

Floats = NDArray[np.float32]
Config = Mapping[str, Any]
Choose = Callable[[Mapping[int, Floats]], Mapping[int, int]]
"""From the logits of each reply's next token, by prompt index, pick that token or end the reply."""
Stop: TypeAlias = onnxruntime.RunOptions
"""Setting its `terminate` makes the running network raise within one operator."""

HIDDEN = -1e30


class Prompt(NamedTuple):
    request: Sequence[int]
    opening: Sequence[int] = ()
    """Tokens that the reply is made to start with."""
    fixed: Sequence[int] = ()
    """Tokens before the request that many prompts start with. They are read once, and are free."""
    until: int | None = None
    """Read only so many tokens of the request, so that a long one can be read a slice at a time."""

    @property
    def size(self) -> int:
        return len(self.request) + len(self.opening)

    @property
    def length(self) -> int:
        return len(self.fixed) + self.size


class Network(ABC):
    """A converted checkpoint, loaded. Any number of threads may run it."""

    @abstractmethod
    def __init__(self, folder: Path, config: Config) -> None: ...

    @staticmethod
    @abstractmethod
    def unsupported(config: Config) -> str | None:
        """The feature of this checkpoint that `convert` would get wrong, if it has one."""

    @staticmethod
    @abstractmethod
    def convert(config: Config, weights: Weights, folder: Path) -> None:
        """Write the quantised graphs to `folder`."""


class LanguageModel(Network):
    """A network that replies in words, so it can both judge and write."""

    @abstractmethod
    def reply(self, prompts: Sequence[Prompt], most: int, choose: Choose, stop: Stop) -> None:
        """Extend each prompt until `choose` leaves it out or has been shown it `most` times."""

    def logits(self, prompts: Sequence[Prompt], stop: Stop) -> list[Floats]:
        """Those of the token that follows each prompt."""
        found: dict[int, Floats] = {}

        def note(rows: Mapping[int, Floats]) -> dict[int, int]:
            found.update(rows)
            return {}

        self.reply(prompts, 1, note, stop)
        return [found[row] for row in range(len(prompts))]


def pad(prompts: Sequence[Prompt]) -> tuple[NDArray[np.int64], Floats]:
    """The requests as one array, with the attention mask that hides the padding."""
    longest = max(len(prompt.request) for prompt in prompts)
    tokens = np.zeros((len(prompts), longest), np.int64)
    mask = np.zeros((len(prompts), 1, 1, longest), np.float32)
    for row, prompt in enumerate(prompts):
        tokens[row, : len(prompt.request)] = prompt.request
        mask[row, ..., len(prompt.request) :] = HIDDEN
    return tokens, mask


def open_session(path: Path, *, may_saturate: bool = True) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Failures reach us as exceptions.
    # Without VNNI, the product of unsigned by signed bytes saturates; this avoids it there.
    options.add_session_config_entry("session.x64quantprecision", str(int(may_saturate)))
    # The judge and the writer take turns, and idle threads of one would spin on the other's cores.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.enable_mem_pattern = False  # No two batches have the same shape.
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        options.intra_op_num_threads = int(threads)
    elif sys.platform == "linux" and (cores := len(os.sched_getaffinity(0))) != os.cpu_count():
        # Left to itself, the runtime pins a thread to every core, even those that we may not use.
        options.intra_op_num_threads = cores
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
