"""Read a checkpoint's tensors, noting which were read: one left over means a misread network."""

import re
from collections.abc import Sequence
from pathlib import Path

import ml_dtypes  # noqa: F401 (importing it teaches numpy bfloat16)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

_FLOATS = ("F64", "F32", "F16", "BF16")
# Tables that can be worked out, copies of the embedding, and a table that T5 itself never reads.
_REDUNDANT = re.compile(
    r"position_ids|inv_freq|coder\.embed_tokens\.weight|EncDecAttention\.relative_attention_bias"
)


class Weights:
    def __init__(self, paths: Sequence[Path]) -> None:
        self._homes: dict[str, Path] = {}
        for path in paths:
            with safe_open(path, "numpy") as file:
                self._homes |= dict.fromkeys(file.keys(), path)
        self._read: set[str] = set()

    def __call__(self, name: str) -> NDArray[np.float32]:
        self._read.add(name)
        # An open file would keep every page that was read in this process's memory.
        with safe_open(self._homes[name], "numpy") as file:
            if (kind := file.get_slice(name).get_dtype()) not in _FLOATS:
                raise ValueError(f"`{name}` is quantised, as {kind}; name the original model")
            return np.asarray(file.get_tensor(name), np.float32)

    def head(self, embedding: str, *, tied: bool) -> NDArray[np.float32]:
        """The output layer. Some checkpoints have their own though they say that it is tied."""
        return self(embedding if tied and "lm_head.weight" not in self._homes else "lm_head.weight")

    def unread(self) -> list[str]:
        return sorted(n for n in self._homes.keys() - self._read if not _REDUNDANT.search(n))
