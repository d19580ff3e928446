"""The bodies of requests and replies: our own, and those of OpenAI's moderations."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
)

from logitext.classifying.verdict import Verdict
from logitext.language.document import Value
from logitext.language.formulas import Scalar
from logitext.reports.results import AuditTrail
from logitext.server.policies import Categories
from logitext.server.problems import Code, Problem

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


class TextPart(BaseModel):
    type: Literal["text"]
    text: str


class ModerationRequest(BaseModel):
    # A policy that is named in another field would be passed over for the first.
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"input": "Bike for sale."}]}
    )

    input: str | list[str] | list[TextPart] = Field(
        description="A message, several messages, or the parts of one."
    )
    model: str | None = Field(None, description="The policy; by default, the first.")
    given: Given = {}

    @field_validator("input", mode="wrap")
    @classmethod
    def _explain(cls, value: object, validate: ValidatorFunctionWrapHandler) -> object:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError("send a text, a list of texts, or text parts; no images") from None

    def messages(self) -> list[str]:
        if isinstance(self.input, str):
            return [self.input]
        if parts := [part.text for part in self.input if isinstance(part, TextPart)]:
            return ["\n".join(parts)]
        return [text for text in self.input if isinstance(text, str)]


class Moderation(BaseModel):
    flagged: bool
    categories: dict[str, bool] = Field(description="OpenAI's, and each value that flags.")
    category_scores: dict[str, float] = Field(description="The probability of each category.")
    category_applied_input_types: dict[str, list[Literal["text"]]]

    @classmethod
    def of(cls, verdict: Verdict, categories: Categories) -> Self:
        chances = {output: verdict.scores(output) for output in verdict}
        holds, scores = dict.fromkeys(categories, False), dict.fromkeys(categories, 0.0)
        for name, values in categories.items():
            for output, value in values:
                is_met, chance = verdict[output] == value, chances[output]
                holds[name] |= is_met
                # Clients need a float, so without a confidence the score is 1 or 0.
                scores[name] = max(scores[name], chance[value] if chance else float(is_met))
        return cls(
            flagged=any(holds.values()),
            categories=holds,
            category_scores=scores,
            category_applied_input_types={
                name: ["text"] if values else [] for name, values in categories.items()
            },
        )


class Moderations(BaseModel):
    id: str
    model: str
    results: list[Moderation]


def moderations(policy: str, verdicts: Sequence[Verdict], categories: Categories) -> Moderations:
    results = [Moderation.of(each, categories) if each.known else None for each in verdicts]
    if undecided := [place for place, result in enumerate(results) if result is None]:
        first = undecided[0]
        raise Problem(
            Code.UNDECIDED,
            f"input {first} is undecided: {verdicts[first].cause()}",
            param="input",
            undecided=[{"index": place, "cause": verdicts[place].cause()} for place in undecided],
            results=[result and result.model_dump() for result in results],
        )
    decided = list(filter(None, results))
    return Moderations(id=f"modr-{secrets.token_hex(12)}", model=policy, results=decided)
