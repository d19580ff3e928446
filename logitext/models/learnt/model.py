"""The learnt judge as a model: alone, or as the first tier in front of its teacher."""

from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from functools import cached_property

from logitext.errors import InputError, needs_extra
from logitext.models.budget import Meter, Usage
from logitext.models.cascade import Cascade
from logitext.models.interface import Connection, Model, Question, Tier, Unknown
from logitext.models.invisible import visible
from logitext.models.learnt.encodings import ENCODINGS, FAST
from logitext.models.learnt.heads import Learnt
from logitext.models.store import digest

NOT_LEARNT = Unknown("the learnt judge has not learnt this clause", unreadable=True)
UNFAMILIAR = Unknown("the message is unlike those that the judge learnt from", unreadable=True)


def as_one_text(texts: Iterable[str]) -> str:
    """What the encoder reads for a clause, which may be about several texts."""
    return "\n".join(texts)


@dataclass(frozen=True)
class LearntModel(Model):
    """With nothing `learnt`, it is the name `learnt`, which a policy's tuning then fills in."""

    learnt: Learnt | None = None
    is_alone: bool = True
    """No other judge follows, so it answers all that it can read."""

    name = "learnt"
    reads_prose = False
    judging_width = 256

    @staticmethod
    def before(teacher: Model, learnt: Learnt) -> Model:
        return Cascade(LearntModel(learnt, is_alone=False), teacher, weight=learnt.weight)

    @property
    def tiers(self) -> tuple[Tier, ...]:
        heads = self.learnt.heads if self.learnt and not self.is_alone else ()
        doubts = {(head.leaf, head.told): head.doubt for head in heads}
        is_checked = bool(self.learnt and self.learnt.region and not self.is_alone)
        return (Tier(self, (0, 0), 1.0, doubts, is_exhaustive=True, is_spot_checked=is_checked),)

    def asks_all_at_once(self, texts: Mapping[str, str]) -> bool:
        return True

    def estimate(self, questions: Sequence[Question]) -> Usage:
        """It makes no request."""
        return Usage()

    def normalised(self, text: str) -> str:
        return visible(text)

    @asynccontextmanager
    async def connect(self, meter: Meter) -> AsyncIterator[Connection]:
        if self.learnt is None:
            raise InputError("the model `learnt` only classifies, under a tuning that holds it")
        with needs_extra("local", "the learnt judge"):
            from logitext.models.learnt.connection import LearntConnection

        async with aclosing(LearntConnection(self.learnt, is_alone=self.is_alone)) as connection:
            yield connection

    def judge_identity(self) -> None:
        """Its answers are cheaper to work out than to store."""

    def writer_identity(self) -> None:
        pass

    def revision(self) -> str:
        encoder = ENCODINGS[self.learnt.encoding if self.learnt else FAST].checkpoint
        return f"{encoder.source}@{encoder.revision} heads {self._heads_hash}"

    @cached_property
    def _heads_hash(self) -> str:
        return digest(repr(self.learnt and self.learnt.heads))[:16]
