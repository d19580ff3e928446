"""What was learnt from many messages, as a tuning file holds it: sums over them, and no message."""

import base64
import math
import struct
from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, FiniteFloat, PlainSerializer

from logitext.language.document import Value
from logitext.models.local.checkpoint import Checkpoint

EMBEDDING = 384
BUCKETS = 1024
"""The two parts of a message's features have these sizes."""
SUREST = 13.0
"""A head's log-odds are cut off here."""


class Encoding(NamedTuple):
    """An encoder that heads can be fitted on. A change to its features takes a new number."""

    checkpoint: Checkpoint
    prefix: str = ""
    """It was trained with this before every text."""


_MINILM = "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
_E5 = "intfloat/e5-small-v2", "ffb93f3bd4047442299a41ebb6fa998a38507c52"

EncodingNumber = Literal[1, 2]
FAST: EncodingNumber = 1
ACCURATE: EncodingNumber = 2
ENCODINGS = {
    # Its last two layers fit it for comparing sentences. Heads do as well without them.
    FAST: Encoding(Checkpoint(*_MINILM, probed=4)),
    ACCURATE: Encoding(Checkpoint(*_E5, probed=12), "query:"),
}


def _vectors(width: int, *, several: bool = False) -> BeforeValidator:
    """Return a check of little-endian float16 vectors, which a file holds in base64."""

    def checked(value: object) -> bytes:
        content = value if isinstance(value, bytes) else base64.b64decode(str(value), validate=True)
        count = len(content) // (2 * width) if several else 1
        if len(content) != 2 * count * width:
            raise ValueError("it has the wrong length")
        if not math.isfinite(sum(struct.unpack(f"<{count * width}e", content))):
            raise ValueError("it holds a number that is not finite")
        return content

    return BeforeValidator(checked)


_Bytes = Annotated[bytes, PlainSerializer(base64.b64encode), Field(repr=False)]
_Share = Annotated[float, Field(ge=0, le=1)]


class Head(BaseModel, frozen=True):
    """One clause's log-odds, as a linear function of a message's features."""

    leaf: str
    conditions: tuple[bool, ...] = Field(validation_alias=AliasChoices("conditions", "told"))
    """The values of the Booleans that the clause refers to. Each set of values has its own head."""
    weights: Annotated[_Bytes, _vectors(EMBEDDING + BUCKETS)]
    bias: FiniteFloat
    doubt: tuple[_Share, _Share] = (0, 1)
    """As in `Tier`: an answer between these probabilities is passed up if it matters."""


class FamiliarRegion(BaseModel, frozen=True):
    """Where the stream's messages lie. The heads are not trusted outside it."""

    centre: Annotated[_Bytes, _vectors(EMBEDDING)]
    axes: Annotated[_Bytes, _vectors(EMBEDDING, several=True)]
    """The directions in which their embeddings vary most."""
    reach: FiniteFloat
    """How far from the span of those axes a familiar message may be."""
    longest: int
    """In characters."""


class Claim(BaseModel, frozen=True):
    """Of the messages to which the full judge gives this value, at least this share get it."""

    output: str
    value: Value
    share: _Share
    messages: int
    """How many such messages were tried, each by heads that were fitted without it."""
    missed: int


class Rates(BaseModel, frozen=True):
    """The shares of held-out messages with each outcome."""

    passed_up: _Share
    unfamiliar: _Share
    overturned: _Share
    """The full judge would have given another verdict."""
    messages: int = Field(ge=1)


class Guarantee(BaseModel, frozen=True):
    """What holds of messages that are drawn like those it was tuned on."""

    claims: tuple[Claim, ...]
    confidence: _Share
    """That all the claims hold together."""
    rates: Rates
    logic: str
    """A hash of the logic, the questions and the thresholds that it is about."""


class Learnt(BaseModel, frozen=True):
    encoding: EncodingNumber
    weight: float = Field(ge=0.01, le=1)
    """The next judge's share of the log-odds of a clause that it is asked."""
    guarantee: Guarantee | None
    region: FamiliarRegion | None
    """`None` if the heads settle nothing, and only add their log-odds to the full judge's."""
    heads: tuple[Head, ...]

    @property
    def encoder(self) -> Encoding:
        return ENCODINGS[self.encoding]

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)

    def for_leaves(self, names: Mapping[str, str]) -> Self | None:
        """Return the heads of some leaves, given by their new names and their old ones, if any."""
        own = ((new, head) for new, old in names.items() for head in self.heads if head.leaf == old)
        heads = tuple(head.model_copy(update={"leaf": name}) for name, head in own)
        return self.but(heads=heads) if heads else None

    def for_other_logic(self) -> Self:
        """Return it with no claim. A yes may now be as risky as a no, so doubts are symmetric."""
        sides = ((head, min(head.doubt[0], 1 - head.doubt[1], 0.5)) for head in self.heads)
        heads = tuple(head.model_copy(update={"doubt": (side, 1 - side)}) for head, side in sides)
        return self.but(heads=heads, guarantee=None)
