"""The bodies of requests and replies: our own, OpenAI's moderations and LiteLLM's guardrail."""

from collections.abc import Mapping, Sequence
from textwrap import shorten
from typing import Annotated, Any, Literal, NamedTuple, Self, cast

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from logitext.classifying.chats import Blank, Chat, is_turn
from logitext.classifying.explanation import show_values
from logitext.classifying.values import MessageLike
from logitext.classifying.verdict import Verdict
from logitext.language.document import Value
from logitext.language.formulas import Scalar
from logitext.monitor.machine import EarlierValue
from logitext.monitor.turns import Turn
from logitext.reports.results import AuditTrail, evidence_record
from logitext.server.judging_queue import given_for
from logitext.server.policies import PolicyVersion
from logitext.server.problems import Code, Problem

_LONGEST_QUOTE = 300


class Decision(NamedTuple):
    """One policy's verdict on one message of a request."""

    reply_id: str
    place: int
    """Of the message in its request, from 0."""
    message: MessageLike
    given: Mapping[str, object]
    policy: str
    version: PolicyVersion
    verdict: Verdict

    @property
    def flagging(self) -> list[str]:
        """The outputs whose values flag the message."""
        return [name for name, flags in self.version.flags.items() if self.verdict[name] in flags]

    def audit(self) -> dict[str, object]:
        doc = self.version.doc
        values = {n: v for n, v in given_for(doc, self.given).items() if n not in doc.texts}
        trail = AuditTrail(doc, self.version.judge, values)
        trail.stamp()
        return trail.of(self.verdict)


def evidence_of(verdict: Verdict, output: str) -> dict[str, list[str]] | None:
    """The sentences that carry each clause of the reason, if they were sought."""
    return None if verdict.findings.evidence is None else evidence_record(verdict, output)


def earlier_of(verdict: Verdict, output: str) -> list[EarlierValue]:
    """What the reason rests on in the earlier turns of a chat."""
    return verdict.earlier(output) if isinstance(verdict, Turn) else []


def _or_else(advice: str) -> WrapValidator:
    """A union's own error would describe only its first member."""

    def check(value: object, validate: ValidatorFunctionWrapHandler) -> object:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(advice) from None

    return WrapValidator(check)


def _require_turn(turn: dict[str, Any]) -> dict[str, Any]:
    if not is_turn(turn):
        raise ValueError("a chat's message has a `role` and a `content`")
    return turn


ChatMessage = Annotated[dict[str, Any], AfterValidator(_require_turn)]
Values = dict[str, StrictBool | StrictInt | StrictFloat | str | None]
Given = Annotated[Values, Field(description="Inputs, texts or clauses, for all the messages.")]
Evidence = Annotated[bool, Field(description="Also find the sentences that carry each clause.")]
PolicyNames = Annotated[str | None, Field(description="One, or several with commas between them.")]


class ClassifyRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"messages": ["Bike for sale."]}]}
    )

    policy: PolicyNames = None
    messages: Annotated[
        list[ChatMessage] | list[str | Values | list[ChatMessage]],
        _or_else("send a chat, or a list of texts, of values by variable or of chats"),
    ]
    given: Given = {}
    evidence: Evidence = False

    def rows(self) -> Sequence[MessageLike]:
        """A chat is one message to judge: its last."""
        if self.messages and all(map(is_turn, self.messages)):
            return [cast(Chat, self.messages)]
        return self.messages


class Outcome(BaseModel):
    value: Value | None = Field(description="`null` if it is unknown.")
    confidence: float | None = Field(description="The probability that the value is right.")
    reason: dict[str, Scalar] = Field(description="A minimal set of values that forces it.")
    cause: str | None = Field(description="Why it is unknown.")

    @classmethod
    def of(cls, verdict: Verdict, name: str) -> Self:
        return cls(
            value=verdict[name],
            confidence=verdict.shown_confidence(name),
            reason=verdict.reason(name),
            cause=verdict.cause(name),
        )


class Classified(BaseModel):
    index: int = Field(description="The message's place in the request, from 0.")
    policy: str
    outputs: dict[str, Outcome]
    earlier: dict[str, list[dict[str, Scalar | None]]] = Field(
        description="For each output, what its reason rests on in the earlier turns of a chat."
    )
    evidence: dict[str, dict[str, list[str]] | None]
    unknown: Mapping[str, str] = Field(description="Each clause or input without a value, and why.")
    unasked: tuple[str, ...] = Field(description="The clauses that no output needed.")
    audit: dict[str, object] = Field(description="The policy's hash, the model, its answers.")

    @classmethod
    def of(cls, decision: Decision) -> Self:
        verdict = decision.verdict
        return cls(
            index=decision.place,
            policy=decision.policy,
            outputs={name: Outcome.of(verdict, name) for name in verdict},
            earlier={n: [each._asdict() for each in earlier_of(verdict, n)] for n in verdict},
            evidence={name: evidence_of(verdict, name) for name in verdict},
            unknown=verdict.unknown,
            unasked=verdict.unasked,
            audit=decision.audit(),
        )


class Classifications(BaseModel):
    id: str
    policy: str
    results: list[Classified] = Field(description="For each message, one for each policy.")


class TextPart(BaseModel):
    type: Literal["text"]
    text: str


class ModerationRequest(BaseModel):
    # A policy that is named in another field would be passed over for the first.
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"input": "Bike for sale."}]}
    )

    input: Annotated[
        str | list[str] | list[TextPart] | list[ChatMessage],
        _or_else("send a text, a list of texts, text parts or a chat; no images"),
    ]
    model: PolicyNames = None
    given: Given = {}
    evidence: Evidence = False

    def rows(self) -> Sequence[MessageLike]:
        items = [self.input] if isinstance(self.input, str) else self.input
        if any(isinstance(each, dict) for each in items):
            return [cast(Chat, items)]
        texts = [each for each in items if isinstance(each, str)]
        if parts := [each.text for each in items if isinstance(each, TextPart)]:
            texts = ["\n".join(parts)]
        return [text if text.strip() else Blank(text) for text in texts]


class Reason(BaseModel):
    """Why one output of one policy flags a message."""

    policy: str
    output: str
    value: Value
    because: dict[str, Scalar] = Field(description="A minimal set of values that forces it.")
    text: str = Field(description="The clauses that hold, in the policy's words.")
    evidence: dict[str, list[str]] | None

    @classmethod
    def of(cls, decision: Decision, output: str) -> Self:
        verdict, doc = decision.verdict, decision.version.doc
        because = verdict.reason(output)
        holding = [(f"in message {at}, ", n, value) for at, n, value in earlier_of(verdict, output)]
        holding[:0] = [("", name, value) for name, value in because.items()]
        quotes = [
            where + shorten(doc.words_of(name), _LONGEST_QUOTE, placeholder=" …")
            for where, name, value in holding
            if value is True and name in doc.leaves
        ]
        return cls(
            policy=decision.policy,
            output=output,
            value=cast(Value, verdict[output]),
            because=because,
            text="; ".join(quotes) or show_values(because) or "the logic alone",
            evidence=evidence_of(verdict, output),
        )


class Moderation(BaseModel):
    flagged: bool
    categories: dict[str, bool] = Field(description="OpenAI's, and each value that flags.")
    category_scores: dict[str, float] = Field(description="The probability of each category.")
    category_applied_input_types: dict[str, list[Literal["text"]]]
    reasons: list[Reason]

    @classmethod
    def of(cls, decisions: Sequence[Decision]) -> Self:
        """One message's decisions. A category holds if it does under any of their policies."""
        holds, scores, applied = dict[str, bool](), dict[str, float](), set()
        for decision in decisions:
            verdict, categories = decision.verdict, decision.version.categories
            chances = {output: verdict.scores(output) for output in verdict}
            holds = dict.fromkeys(categories, False) | holds
            scores = dict.fromkeys(categories, 0.0) | scores
            for name, values in categories.items():
                for output, value in values:
                    is_met, chance = verdict[output] == value, chances[output]
                    holds[name] |= is_met
                    # Clients need a float, so without a confidence the score is 1 or 0.
                    scores[name] = max(scores[name], chance[value] if chance else float(is_met))
                    applied.add(name)
        return cls(
            flagged=any(holds.values()),
            categories=holds,
            category_scores=scores,
            category_applied_input_types={n: ["text"] if n in applied else [] for n in holds},
            reasons=[Reason.of(each, output) for each in decisions for output in each.flagging],
        )


class Moderations(BaseModel):
    id: str
    model: str
    policies: dict[str, str] = Field(description="The hash of each policy's version.")
    results: list[Moderation]


def moderation_results(by_message: Sequence[Sequence[Decision]]) -> list[Moderation]:
    """OpenAI's format cannot say "unknown", so an undecided message raises a `Problem`."""
    causes = dict(enumerate(map(why_undecided, by_message)))
    results = [None if causes[at] else Moderation.of(each) for at, each in enumerate(by_message)]
    if undecided := [place for place, cause in causes.items() if cause]:
        raise Problem(
            Code.UNDECIDED,
            f"input {undecided[0]} is undecided: {causes[undecided[0]]}",
            param="input",
            id=by_message[0][0].reply_id,
            undecided=[{"index": place, "cause": causes[place]} for place in undecided],
            results=[result and result.model_dump() for result in results],
        )
    return list(filter(None, results))


def why_undecided(decisions: Sequence[Decision]) -> str | None:
    unknown = (each.verdict for each in decisions if not each.verdict.known)
    return next((verdict.cause() or "no cause is known" for verdict in unknown), None)
