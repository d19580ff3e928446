"""Several judges as one model, the cheapest first."""

from contextlib import AbstractAsyncContextManager

from logitext.errors import InputError
from logitext.models.budget import Meter
from logitext.models.interface import Connection, Model, Tier


class Cascade(Model):
    """`first` judges, and `second` is asked about doubtful clauses that can change a verdict.

    Args:
        doubt: The probabilities of `first`, above the one and up to the other, that are in doubt.
            By default, those at which that model is known to be often wrong.
        weight: The second opinion's share of the log-odds. At 1, it replaces the first.

    `second` does the writing.
    """

    def __init__(
        self,
        first: Model,
        second: Model,
        *,
        doubt: tuple[float, float] | None = None,
        weight: float = 1.0,
    ) -> None:
        if not isinstance(first, Model) or not isinstance(second, Model):
            raise InputError("a cascade is made of two models, such as `LocalModel()`")
        match first.doubt if doubt is None else doubt:
            case (int() | float() as low, int() | float() as high) if 0 <= low <= high <= 1:
                pass
            case _:
                raise InputError(f"`doubt` is two probabilities, the lower first, not {doubt!r}")
        if not isinstance(weight, int | float) or not 0 < weight <= 1:
            raise InputError(f"`weight` must be above 0 and at most 1, not {weight!r}")
        *earlier, last = first.tiers
        following, *later = second.tiers
        self._tiers = (
            *earlier,
            last._replace(doubt=(float(low), float(high))),
            following._replace(weight=float(weight)),
            *later,
        )
        self.name = f"{first.name}+{second.name}"
        self.doubt, self.remote = second.doubt, first.remote or second.remote
        self.reads_prose = first.reads_prose or second.reads_prose
        self.judging_width = max(first.judging_width, second.judging_width)

    @property
    def tiers(self) -> tuple[Tier, ...]:
        return self._tiers

    def connect(self, meter: Meter) -> AbstractAsyncContextManager[Connection]:
        return self.writer.connect(meter)

    def judge_identity(self) -> str | None:
        """For a tuning. Each judge's answers are stored under its own identity."""
        parts = [(tier.model.judge_identity(), tier.doubt, tier.weight) for tier in self.tiers]
        return repr(parts) if all(identity for identity, _, _ in parts) else None

    def writer_identity(self) -> str | None:
        return self.writer.writer_identity()

    def revision(self) -> str | None:
        return " + ".join(filter(None, (tier.model.revision() for tier in self.tiers))) or None
