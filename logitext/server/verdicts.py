"""A verdict in our own format, which has the reasons and the unknowns."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt

from logitext.classifying.verdict import Verdict
from logitext.language.document import Value
from logitext.language.formulas import Scalar
from logitext.reports.results import AuditTrail

Values = dict[str, StrictBool | StrictInt | StrictFloat | str | None]
Given = Annotated[Values, Field(description="Inputs, texts or clauses, for all the messages.")]


class ClassifyRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"messages": ["Bike for sale."]}]}
    )

    policy: str | None = Field(None, description="By default, the first.")
    messages: list[str | Values] = Field(description="Each a text, or values by variable.")
    given: Given = {}


class Outcome(BaseModel):
    value: Value | None = Field(description="`null` if it is unknown.")
    confidence: float | None = Field(description="The probability that the value is right.")
    reason: dict[str, Scalar] = Field(description="A minimal set of values that forces it.")
    cause: str | None = Field(description="Why it is unknown.")

    @classmethod
    def of(cls, verdict: Verdict, name: str) -> Self:
        return cls(
            value=verdict[name],
            confidence=verdict.confidence(name),
            reason=verdict.reason(name),
            cause=verdict.cause(name),
        )


class Classified(BaseModel):
    outputs: dict[str, Outcome]
    unknown: Mapping[str, str] = Field(description="Each clause or input without a value, and why.")
    unasked: tuple[str, ...] = Field(description="The clauses that no output needed.")
    audit: dict[str, object] = Field(description="The policy's hash, the model, its answers.")

    @classmethod
    def of(cls, verdict: Verdict, trail: AuditTrail) -> Self:
        return cls(
            outputs={name: Outcome.of(verdict, name) for name in verdict},
            unknown=verdict.unknown,
            unasked=verdict.unasked,
            audit=trail.of(verdict),
        )


class Classifications(BaseModel):
    policy: str
    results: list[Classified]
