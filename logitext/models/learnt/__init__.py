"""The learnt judge: a small sentence encoder, run once a message, with a head for each clause.

`heads` is what a tuning keeps of it, and `encoder` answers. Both are slow to import, so they wait
until a tuning has heads.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from logitext.errors import InputError, needs_extra
from logitext.models.budget import Meter, Usage
from logitext.models.interface import Connection, Model, Question, Tier
from logitext.models.store import digest, visible

if TYPE_CHECKING:
    from logitext.models.learnt.heads import Learnt

LEARNT, CORRECTIONS = "learnt", "corrections"
"""The names of heads that settle messages, and of those that only correct the judge after them."""


@dataclass(frozen=True)
class LearntModel(Model):
    """With nothing `learnt`, it is the name `learnt`, which a policy's tuning then fills in."""

    learnt: "Learnt | None" = None
    is_alone: bool = True
    """No other judge follows, so it answers all that it can read."""
    name: str = LEARNT

    reads_prose = False
    judging_width = 256

    @property
    def tiers(self) -> tuple[Tier, ...]:
        if self.is_alone or not self.learnt:
            return (Tier(self, (0, 0), is_exhaustive=True),)
        doubts = {(head.leaf, head.conditions): head.doubt for head in self.learnt.heads}
        settles = self.learnt.region is not None
        return (Tier(self, (0, 1), doubts=doubts, is_exhaustive=settles, is_spot_checked=settles),)

    def asks_all_at_once(self, texts: Mapping[str, str]) -> bool:
        return True

    def estimate(self, questions: Sequence[Question]) -> Usage:
        """Return no usage, as it makes no request."""
        return Usage()

    def normalised(self, text: str) -> str:
        return visible(text)

    @asynccontextmanager
    async def connect(self, meter: Meter) -> AsyncIterator[Connection]:
        if self.learnt is None:
            raise InputError("the model `learnt` only classifies, under a tuning that holds it")
        with needs_extra("local", "the learnt judge"):
            from logitext.models.learnt.encoder import LearntConnection

        async with aclosing(LearntConnection(self.learnt, is_alone=self.is_alone)) as connection:
            yield connection

    def judge_identity(self) -> None:
        """Its answers are cheaper to work out than to store."""

    def writer_identity(self) -> None:
        pass

    def revision(self) -> str | None:
        return self._revision

    @cached_property
    def _revision(self) -> str | None:
        if self.learnt is None:
            return None
        encoder, heads = self.learnt.encoder.checkpoint, digest(self.learnt.model_dump_json())
        return f"{encoder.source}@{encoder.revision} heads {heads[:16]}"
