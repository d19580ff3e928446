"""A verdict in OpenAI's moderation format, which has no way to say "unknown" but an error."""

import secrets
from collections.abc import Iterator, Sequence
from typing import Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
)

from logitext.server.flags import Flags
from logitext.server.problems import Code, Problem
from logitext.server.verdicts import Given
from logitext.solver.verdict import Verdict


class TextPart(BaseModel):
    type: Literal["text"]
    text: str


class ModerationRequest(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"input": "Bike for sale."}]})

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
    categories: dict[str, bool] = Field(description="Each output; for a choice, `output/option`.")
    category_scores: dict[str, float] = Field(description="The confidence, or one minus it.")
    category_applied_input_types: dict[str, list[Literal["text"]]]

    @classmethod
    def of(cls, verdict: Verdict, flags: Flags) -> Self:
        rows = list(_categories(verdict))
        return cls(
            flagged=any(verdict[name] in values for name, values in flags.items()),
            categories={name: holds for name, holds, _ in rows},
            category_scores={name: sure if holds else 1 - sure for name, holds, sure in rows},
            category_applied_input_types={name: ["text"] for name, _, _ in rows},
        )


class Moderations(BaseModel):
    id: str
    model: str
    results: list[Moderation]


def moderations(policy: str, verdicts: Sequence[Verdict], flags: Flags) -> Moderations:
    results = [Moderation.of(verdict, flags) if verdict.known else None for verdict in verdicts]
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


def _categories(verdict: Verdict) -> Iterator[tuple[str, bool, float]]:
    """Each category, whether it holds, and the confidence in its output."""
    for name, value in verdict.items():
        if (confidence := verdict.confidence(name)) is None:
            confidence = 1.0  # Clients need a float, so the score is then the category as 1 or 0.
        if options := verdict.doc.choices.get(name):
            yield from ((f"{name}/{option}", option == value, confidence) for option in options)
        else:
            yield name, value is True, confidence
