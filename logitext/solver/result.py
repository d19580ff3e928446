"""The outcome of `check`: a full assignment, or the reason that there is none."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from logitext.classifying.explanation import explain
from logitext.classifying.verdict import Verdict
from logitext.errors import NoValue
from logitext.language.document import Value
from logitext.language.formulas import Scalar
from logitext.logic.conflicts import Conflict
from logitext.models.budget import Usage

Status = Literal["sat", "unsat", "unknown", "timeout"]


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Result(Mapping[str, Value]):
    """A read-only mapping from variables to values. It is true only when `status` is "sat"."""

    status: Status
    usage: Usage
    verdict: Verdict | None = None
    """What was judged, with reasons and probabilities; there may be one even when not sat."""
    texts: Mapping[str, str] = field(default_factory=dict)
    cause: str = ""
    conflict: Conflict | None = None
    """The proof, when unsat."""
    refused: bool = False
    """The writer declined to write it."""
    covers: tuple[str, ...] = ()
    """In a cover, the targets that it met when it was found."""
    disputed: tuple[str, ...] = ()
    """The leaves that an independent judge read otherwise. It counts for none of them."""

    @property
    def why(self) -> str:
        """What decided the outputs, or else why there are none."""
        if self.status == "sat" and self.verdict is not None:
            return explain(self.verdict)
        return str(self.conflict or self.cause)

    def reason(self, name: str | None = None) -> dict[str, Scalar]:
        return self._sat().reason(name)

    def confidence(self, name: str | None = None) -> float | None:
        return self._sat().confidence(name)

    def __bool__(self) -> bool:
        return self.status == "sat"

    def __getitem__(self, name: str) -> Value:
        verdict = self._sat()
        value = self.texts[name] if name in self.texts else verdict[name]
        if value is None:
            raise NoValue(f"`{name}` is unknown: {verdict.cause(name)}")
        return value

    def __contains__(self, name: object) -> bool:
        return name in list(self)

    def __iter__(self) -> Iterator[str]:
        """The variables that have a value."""
        if self and (verdict := self.verdict) is not None:
            for name in verdict.doc.variables:
                if name in self.texts or verdict.get(name) is not None:
                    yield name

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"Result({self.status}: {dict(self) if self else self.why})"

    def _sat(self) -> Verdict:
        if self.status != "sat" or self.verdict is None:
            raise NoValue(f"the result is {self.status}: {self.why}")
        return self.verdict
