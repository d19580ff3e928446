"""The endpoints for programs."""

from itertools import chain
from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, Field

from logitext.analysis.flags import Flags
from logitext.language.document import Value
from logitext.server.decisions import Decider
from logitext.server.formats import (
    Classifications,
    Classified,
    ClassifyRequest,
    ModerationRequest,
    Moderations,
    moderation_results,
)
from logitext.server.guard import while_connected
from logitext.server.guardrail import Guardrail, GuardrailReply, GuardrailRequest
from logitext.server.judging_queue import JudgingQueue
from logitext.server.policies import Policies, Policy
from logitext.server.problems import NAMING_A_POLICY, Code, Problem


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
    guardrail = Guardrail(policies, decider)

    @router.post("/v1/moderations")
    async def moderate(request: ModerationRequest, http: Request) -> Moderations:
        """Moderate in OpenAI's format. An undecided message is an error with status 422."""
        _refuse_a_query(http)
        versions = policies.versions(request.model)
        work = decider.decide(versions, request.rows(), request.given, evidence=request.evidence)
        reply_id, decisions = await while_connected(http, work)
        return Moderations(
            id=reply_id,
            model=",".join(versions),
            policies={name: f"sha256:{each.doc.digest}" for name, each in versions.items()},
            results=moderation_results(decisions),
        )

    @router.post("/v1/classify")
    async def classify(request: ClassifyRequest, http: Request) -> Classifications:
        """Classify with reasons. An undecided output is `null`, with its cause."""
        _refuse_a_query(http)
        versions = policies.versions(request.policy)
        work = decider.decide(versions, request.rows(), request.given, evidence=request.evidence)
        reply_id, decisions = await while_connected(http, work)
        results = list(map(Classified.of, chain(*decisions)))
        return Classifications(id=reply_id, policy=",".join(versions), results=results)

    @router.post("/beta/litellm_basic_guardrail_api")
    async def guard(request: GuardrailRequest, http: Request) -> GuardrailReply:
        """Decide for LiteLLM's generic guardrail, by default under every policy."""
        _refuse_a_query(http)
        return await while_connected(http, guardrail.reply(request))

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


def _refuse_a_query(http: Request) -> None:
    """A policy or an input that is named in the URL would be passed over."""
    for name in http.query_params:
        message = f"the URL takes no parameters; in the body, {NAMING_A_POLICY}"
        raise Problem(Code.BAD_REQUEST, message, param=name)


def _served(policy: Policy) -> ServedPolicy:
    doc = policy.version.doc
    return ServedPolicy(
        id=policy.name,
        policy=f"sha256:{doc.digest}",
        judge=policy.version.judge.name,
        outputs={name: doc.options(name) for name in doc.outputs},
        flagged=policy.version.flags,
        categories=[name for name, values in policy.version.categories.items() if values],
        problem=policy.problem,
    )
