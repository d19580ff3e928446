"""What was learnt from a stream of messages. It holds sums over many of them, and no message."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from logitext.language.document import Value

EMBEDDING = 384
BUCKETS = 1024
"""The two parts of a message's features have these sizes."""
SUREST = 13.0
"""A head's log-odds are cut off here."""


class Head(NamedTuple):
    """One clause's log-odds, as a linear function of a message's features."""

    leaf: str
    told: tuple[bool, ...]
    """The values of the Booleans that the clause is told. Each set of values has its own head."""
    weights: bytes
    """Little-endian float16, as are the other vectors."""
    bias: float
    doubt: tuple[float, float] = (0, 1)
    """As in `Tier`: an answer between these probabilities is passed up if it matters."""


class FamiliarRegion(NamedTuple):
    """Where the stream's messages lie. The heads are not trusted outside it."""

    centre: bytes
    axes: bytes
    """The directions in which their embeddings vary most."""
    reach: float
    """How far from the span of those axes a familiar message may be."""
    longest: int
    """In characters."""


class Claim(NamedTuple):
    """Of the messages to which the full judge gives this value, at least this share get it."""

    output: str
    value: Value
    share: float
    messages: int
    """How many such messages were tried, each by heads that were fitted without it."""
    missed: int


class Rates(NamedTuple):
    """The shares of held-out messages that met each fate."""

    passed_up: float
    unfamiliar: float
    overturned: float
    """The full judge would have given another verdict."""
    messages: int


@dataclass(frozen=True, slots=True)
class Guarantee:
    """What holds of messages that are drawn like those it was tuned on."""

    claims: tuple[Claim, ...]
    confidence: float
    """That all the claims hold together."""
    rates: Rates
    logic: str
    """A hash of the logic, the clauses and the thresholds that it is about."""


@dataclass(frozen=True, slots=True, repr=False)
class Learnt:
    heads: tuple[Head, ...]
    region: FamiliarRegion | None
    """`None` if the heads settle nothing, and only add their log-odds to the full judge's."""
    weight: float = 1.0
    """The full judge's share of the log-odds of a clause that it is asked."""
    guarantee: Guarantee | None = None
    encoding: int = 1
    """Which of `ENCODINGS` gave the features."""

    def __repr__(self) -> str:
        return f"<Learnt: {len(self.heads)} heads>"

    def for_other_logic(self) -> "Learnt":
        """With no claim. A yes may now be as risky as a no, so each doubt takes its wider side."""
        sides = ((head, min(head.doubt[0], 1 - head.doubt[1], 0.5)) for head in self.heads)
        heads = tuple(head._replace(doubt=(side, 1 - side)) for head, side in sides)
        return replace(self, heads=heads, guarantee=None)
