"""LiteLLM's generic guardrail, which is called before a model is and again with its reply."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, Literal, Self

from cachetools import LRUCache, TTLCache
from pydantic import BaseModel, ConfigDict

from logitext.classifying.chats import CONTENT_FIELDS, ROLE, Chat, reads_history, role_of
from logitext.classifying.explanation import show
from logitext.models.store import digest
from logitext.server.decisions import Decider
from logitext.server.formats import Decision, Given, PolicyNames, Reason, why_undecided
from logitext.server.policies import Policies, PolicyVersion

_CHAT_SECONDS = 600  # LiteLLM's usual time limit for a model's reply
_CHAT_CHARACTERS = 1 << 27
_MOST_PASSED = 100_000
_NO_HISTORY = (
    "undecided: the policy reads earlier turns, but this server has not seen the request; run the "
    "guardrail in both `pre_call` and `post_call` mode, against the same server"
)
_SHARED_ID = "undecided: another chat has this `x-litellm-call-id`; give each call its own"


class GuardrailParameters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    policy: PolicyNames = None
    given: Given = {}


class GuardrailRequest(BaseModel):
    """What LiteLLM's generic guardrail sends, before or after it calls a model."""

    input_type: Literal["request", "response"]
    litellm_call_id: str | None = None
    structured_messages: list[dict[str, Any]] | None = None
    texts: list[str] | None = None
    images: list[str] | None = None
    tool_calls: list[dict[str, Any]] | None = None
    additional_provider_specific_params: GuardrailParameters | None = None

    def turns(self) -> Chat:
        """A request's whole chat, or each choice of reply in a response."""
        is_request = self.input_type == "request"
        if is_request and (messages := self.structured_messages):
            # Its sender may not give inputs, so the other fields are dropped.
            return [{name: each.get(name) for name in (ROLE, *CONTENT_FIELDS)} for each in messages]
        turns: list[dict[str, object]] = [{"content": text} for text in self.texts or ()]
        if self.tool_calls:
            beside = turns.pop() if len(turns) == 1 else {}
            turns.append({**beside, "tool_calls": self.tool_calls})
        if self.images:
            turns.append({"content": [{"type": "image_url"}]})
        return [{ROLE: "user" if is_request else "assistant", **turn} for turn in turns]


class GuardrailReply(BaseModel):
    action: Literal["NONE", "BLOCKED"]
    blocked_reason: str | None = None

    @classmethod
    def of(cls, decisions: Sequence[Decision]) -> Self:
        """It blocks what is flagged, and also what is undecided."""
        reasons = (Reason.of(each, output) for each in decisions for output in each.flagging)
        why = [f"{r.policy} ({r.output}={show(r.value)}): {r.text}" for r in reasons]
        if not why and (cause := why_undecided(decisions)):
            why = [f"undecided: {cause}"]
        if not why:
            return cls(action="NONE")
        words = ". ".join(dict.fromkeys(why))
        return cls(action="BLOCKED", blocked_reason=f"{words} [{decisions[0].reply_id}]")


class Guardrail:
    def __init__(self, policies: Policies, decider: Decider) -> None:
        self._policies, self._decider = policies, decider
        self._chats = TTLCache[str, Chat](
            _CHAT_CHARACTERS, _CHAT_SECONDS, getsizeof=lambda chat: len(repr(chat))
        )
        """By call, as LiteLLM sends a response without the chat that it answers."""
        self._passed = LRUCache[object, None](_MOST_PASSED)
        """The hashes of requests, whose turns need no decision when their chats go on."""

    async def reply(self, request: GuardrailRequest) -> GuardrailReply:
        chosen = request.additional_provider_specific_params or GuardrailParameters()
        every = {policy.name: policy.version for policy in self._policies}
        versions = every if every and not chosen.policy else self._policies.versions(chosen.policy)
        call, turns = request.litellm_call_id or "", request.turns()
        if request.input_type == "response":
            if (history := self._chats.get(call)) is None and _need_history(versions):
                return GuardrailReply(action="BLOCKED", blocked_reason=_NO_HISTORY)
            rows: list[Chat] = [[*(history or ()), reply] for reply in turns]
            return await self._decide(versions, rows, chosen.given, call)
        # The proxy's caller can choose the id, and must not swap the chat that a reply is read in.
        if call and _need_history(every) and self._chats.setdefault(call, turns) != turns:
            return GuardrailReply(action="BLOCKED", blocked_reason=_SHARED_ID)

        # The caller writes the whole chat, so only a turn that has passed here can be left out.
        start = digest(repr(chosen.given), *(each.doc.digest for each in versions.values()))
        hashes = list(accumulate(map(repr, turns), digest, initial=start))
        first = max((at for at in range(len(turns)) if hashes[at] in self._passed), default=0)
        for end, role in enumerate(map(role_of, turns[first:]), first + 1):
            if role != "system" and (role != "assistant" or end == len(turns)):
                reply = await self._decide(versions, [turns[:end]], chosen.given, call)
                if reply.action == "BLOCKED":
                    return reply
        self._passed[hashes[-1]] = None
        return GuardrailReply(action="NONE")

    async def _decide(
        self, versions: Mapping[str, PolicyVersion], rows: list[Chat], given: Given, call: str
    ) -> GuardrailReply:
        _, by_message = await self._decider.decide(versions, rows, given, litellm_call_id=call)
        return GuardrailReply.of([decision for each in by_message for decision in each])


def _need_history(versions: Mapping[str, PolicyVersion]) -> bool:
    return any(reads_history(version.doc) for version in versions.values())
