"""All that is kept of a conversation. Its size depends on the policy and never on its length."""

from typing import NamedTuple

from logitext.language.formulas import Scalar

Bits = tuple[bool | None, ...]
"""A value for each bit of memory. `None` stands for both."""


class EarlierValue(NamedTuple):
    """What a leaf or an input was in an earlier message."""

    message: int
    """Its place in the conversation, from 1."""
    name: str
    value: Scalar | None
    """`None` if it was unknown."""


class MemoryReason(NamedTuple):
    """Why one operator remembers what it does, or why that is unknown."""

    confidence: float | None = 1.0
    clues: tuple[EarlierValue, ...] = ()


class State(NamedTuple):
    turns: int
    possible: tuple[Bits, ...]
    """Just one, unless something that mattered was unknown."""
    grounds: tuple[MemoryReason, ...]
    """By operator."""
