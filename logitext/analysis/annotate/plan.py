"""What a draft will say: provisions, each from one span of the policy, and how they combine."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from logitext.analysis.annotate.spans import TextSpan
from logitext.analysis.stages import StageProgress


class Role(StrEnum):
    RULE = "forbids"
    EXCEPTION = "permits"
    LIMIT = "limits"
    """An exception to an exception."""


@dataclass(eq=False, slots=True)
class Provision:
    """A clause, an exact test, or several parts of which `needed` must hold."""

    span: TextSpan
    role: Role
    words: str
    name: str = ""
    test: str = ""
    parts: list["Provision"] = field(default_factory=list)
    needed: int = 0
    exceptions: list["Provision"] = field(default_factory=list)
    examples: dict[str, bool] = field(default_factory=dict)
    """Its clause's `like` and `unlike` texts."""

    @property
    def is_clause(self) -> bool:
        return not (self.test or self.parts)


@dataclass(slots=True)
class Plan:
    text: str
    progress: StageProgress
    rules: list[Provision] = field(default_factory=list)
    tiers: dict[str, str] = field(default_factory=dict)
    """The name of each tier, by its title, mildest first."""
    examples: dict[str, Provision] = field(default_factory=dict)
    """The messages that the policy quotes, each with what it is an example of."""
    doubts: list[tuple[TextSpan | None, str]] = field(default_factory=list)
    stopped: str | None = None

    def doubt(self, span: TextSpan | None, message: str) -> None:
        self.doubts.append((span, message))

    def stop(self, cause: str) -> None:
        self.stopped = self.stopped or cause

    def tier_of(self, rule: Provision) -> str | None:
        return next((self.tiers[each] for each in rule.span.titles if each in self.tiers), None)


def with_all_within(provisions: Iterable[Provision]) -> Iterator[Provision]:
    for provision in provisions:
        yield provision
        yield from with_all_within([*provision.parts, *provision.exceptions])
