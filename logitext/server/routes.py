"""The endpoints for programs."""

from collections.abc import Mapping
from itertools import chain
from typing import Literal

from cachetools import TTLCache
from fastapi import APIRouter, Depends, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, Field

from logitext.analysis.flags import Flags
from logitext.classifying.chats import Chat, reads_history
from logitext.language.document import Value
from logitext.server.decisions import Decider
from logitext.server.formats import (
    Classifications,
    Classified,
    ClassifyRequest,
    GuardrailParameters,
    GuardrailReply,
    GuardrailRequest,
    ModerationRequest,
    Moderations,
    moderation_results,
)
from logitext.server.guard import while_connected
from logitext.server.judging_queue import JudgingQueue
from logitext.server.policies import Policies, Policy, PolicyVersion
from logitext.server.problems import NAMING_A_POLICY, Code, Problem

_CHAT_SECONDS = 600  # LiteLLM's usual time limit for a model's reply
_CHAT_CHARACTERS = 1 << 27
_NO_HISTORY = (
    "undecided: the policy reads earlier turns, but this server has not seen the request; run the "
    "guardrail in both `pre_call` and `post_call` mode, against the same server"
)


class ServedPolicy(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "logitext"
    policy: str = Field(description="The hash of the version being served, as in `audit`.")
    judge: str = Field(description="The server's model, or what this policy's tuning makes of it.")
    outputs: dict[str, tuple[Value, ...]] = Field(description="The values of each output.")
    flagged: Flags = Field(description="Those that make a message `flagged`.")
    categories: list[str] = Field(description="Those that can be true.")
    problem: str | None = Field(description="Why the file's latest edit is not being served.")


class PolicyList(BaseModel):
    object: Literal["list"] = "list"
    judge: str = Field(description="That of the first policy.")
    data: list[ServedPolicy]


class Health(BaseModel):
    status: Literal["ok", "degraded"]
    problems: list[str]


def routes(policies: Policies, queue: JudgingQueue, decider: Decider) -> APIRouter:
    router = APIRouter()
    # LiteLLM sends a response without the chat that it answers, so that is kept from the request.
    chats = TTLCache[str, Chat](_CHAT_CHARACTERS, _CHAT_SECONDS, getsizeof=lambda c: len(repr(c)))

    @router.post("/v1/moderations", dependencies=[Depends(_refuse_a_query)])
    async def moderate(request: ModerationRequest, http: Request) -> Moderations:
        """Moderate in OpenAI's format. An undecided message is an error with status 422."""
        versions = policies.versions(request.model)
        work = decider.decide(versions, request.rows(), request.given, evidence=request.evidence)
        reply_id, decisions = await while_connected(http, work)
        return Moderations(
            id=reply_id,
            model=",".join(versions),
            policies={name: f"sha256:{each.doc.digest}" for name, each in versions.items()},
            results=moderation_results(decisions),
        )

    @router.post("/v1/classify", dependencies=[Depends(_refuse_a_query)])
    async def classify(request: ClassifyRequest, http: Request) -> Classifications:
        """Classify with reasons. An undecided output is `null`, with its cause."""
        versions = policies.versions(request.policy)
        work = decider.decide(versions, request.rows(), request.given, evidence=request.evidence)
        reply_id, decisions = await while_connected(http, work)
        results = list(map(Classified.of, chain(*decisions)))
        return Classifications(id=reply_id, policy=",".join(versions), results=results)

    @router.post("/beta/litellm_basic_guardrail_api", dependencies=[Depends(_refuse_a_query)])
    async def guardrail(request: GuardrailRequest, http: Request) -> GuardrailReply:
        """Decide for LiteLLM's generic guardrail, by default under every policy."""
        chosen = request.additional_provider_specific_params or GuardrailParameters()
        every = {policy.name: policy.version for policy in policies}
        versions = every if every and not chosen.policy else policies.versions(chosen.policy)
        call = request.litellm_call_id or ""
        history = request.turns() if request.input_type == "request" else chats.get(call)
        if request.input_type == "request" and call and _need_history(every):
            chats[call] = history or []
        if history is None and _need_history(versions):
            return GuardrailReply(action="BLOCKED", blocked_reason=_NO_HISTORY)
        rows = request.rows(history or [])
        work = decider.decide(versions, rows, chosen.given, litellm_call_id=call)
        _, decisions = await while_connected(http, work)
        return GuardrailReply.of([*chain(*decisions)])

    @router.get("/v1/models")
    async def list_policies() -> PolicyList:
        """List the policies, as OpenAI lists its models."""
        served = list(map(_served, policies))
        return PolicyList(judge=served[0].judge if served else queue.model.name, data=served)

    @router.get("/health")
    async def health() -> Health:
        """Say what needs attention. The status is 200 regardless: a restart would mend none."""
        checks = {
            "the model is failing": queue.is_failing,
            "the budget is spent": queue.meter.spent,
            "a policy's latest edit is broken": any(policy.problem for policy in policies),
        }
        problems = [words for words, holds in checks.items() if holds]
        return Health(status="degraded" if problems else "ok", problems=problems)

    @router.get("/metrics", response_class=Response)
    async def prometheus() -> Response:
        """Report metrics in Prometheus's text format."""
        return Response(generate_latest(decider.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return router


async def _refuse_a_query(http: Request) -> None:
    """A policy or an input that is named in the URL would be passed over."""
    for name in http.query_params:
        message = f"the URL takes no parameters; in the body, {NAMING_A_POLICY}"
        raise Problem(Code.BAD_REQUEST, message, param=name)


def _need_history(versions: Mapping[str, PolicyVersion]) -> bool:
    return any(reads_history(version.doc) for version in versions.values())


def _served(policy: Policy) -> ServedPolicy:
    doc = policy.version.doc
    return ServedPolicy(
        id=policy.name,
        policy=f"sha256:{doc.digest}",
        judge=policy.version.tuning.judge_within(policy.model).name,
        outputs={name: doc.options(name) for name in doc.outputs},
        flagged=policy.version.flags,
        categories=[name for name, values in policy.version.categories.items() if values],
        problem=policy.problem,
    )
