"""What a draft will mark and how the marks combine: offsets into the policy, never its words."""

from dataclasses import dataclass
from typing import NamedTuple

from logitext.language.document import Type

OUTPUT = "flagged"


class TextRange(NamedTuple):
    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]

    def words(self, text: str) -> str:
        return " ".join(self.of(text).split())


@dataclass(frozen=True, slots=True)
class Phrase:
    """The words of a clause or of an item, and the items of the list within them, in order."""

    place: TextRange
    items: tuple["Phrase", ...] = ()
    needs_all: bool = False


@dataclass(frozen=True, slots=True)
class Mark:
    name: str
    phrase: Phrase
    type: Type = "bool"


@dataclass(frozen=True, slots=True)
class Doubt:
    """Something for the author to check."""

    message: str
    line: int | None = None
    """The same in the policy and in its draft."""

    def __str__(self) -> str:
        return self.message if self.line is None else f"line {self.line}: {self.message}"

    @classmethod
    def at(cls, text: str, offset: int, message: str) -> "Doubt":
        return cls(message, text.count("\n", 0, offset) + 1)


@dataclass(frozen=True, slots=True)
class Plan:
    marks: tuple[Mark, ...]
    """No two overlap."""
    logic: tuple[str, ...]
    doubts: tuple[Doubt, ...] = ()
    stopped: str | None = None
    """Why the model did not do its part, if it did not."""
