"""The endpoints for programs."""

from typing import Literal

from fastapi import APIRouter, Depends, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, Field

from logitext.analysis.flags import Flags
from logitext.classifying.values import check_given
from logitext.language.document import Value
from logitext.reports.results import AuditTrail
from logitext.server.formats import (
    Classifications,
    Classified,
    ClassifyRequest,
    ModerationRequest,
    Moderations,
    moderations,
)
from logitext.server.guard import while_connected
from logitext.server.judging_queue import JudgingQueue
from logitext.server.metrics import Metrics
from logitext.server.policies import Policies, Policy
from logitext.server.problems import NAMING_A_POLICY, Code, Problem
from logitext.tables.messages import read_records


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


def routes(policies: Policies, queue: JudgingQueue, metrics: Metrics) -> APIRouter:
    router = APIRouter()

    @router.post("/v1/moderations", dependencies=[Depends(_refuse_a_query)])
    async def moderate(request: ModerationRequest, http: Request) -> Moderations:
        """Moderate in OpenAI's format. An undecided message is an error with status 422."""
        policy = policies.named(request.model)
        version = policy.version
        verdicts = await while_connected(
            http, queue.judge(version, request.messages(), request.given)
        )
        metrics.count(policy.name, verdicts)
        return moderations(policy.name, verdicts, version.categories)

    @router.post("/v1/classify", dependencies=[Depends(_refuse_a_query)])
    async def classify(request: ClassifyRequest, http: Request) -> Classifications:
        """Classify with reasons. An undecided output is `null`, with its cause."""
        policy = policies.named(request.policy)
        version = policy.version
        messages = list(read_records(version.doc, request.messages, given=request.given))
        verdicts = await while_connected(http, queue.judge(version, messages, request.given))
        metrics.count(policy.name, verdicts)
        given = check_given(version.doc, request.given)
        values = {name: value for name, value in given.items() if name not in version.doc.texts}
        trail = AuditTrail(version.doc, version.tuning.judge_within(queue.model), values)
        trail.stamp()
        results = [Classified.of(verdict, trail) for verdict in verdicts]
        return Classifications(policy=policy.name, results=results)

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
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return router


async def _refuse_a_query(http: Request) -> None:
    """A policy or an input that is named in the URL would be passed over."""
    for name in http.query_params:
        message = f"the URL takes no parameters; in the body, {NAMING_A_POLICY}"
        raise Problem(Code.BAD_REQUEST, message, param=name)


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
