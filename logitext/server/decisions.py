"""Make a request's decisions, count and log them, and compare them with a shadow policy's.

No label of a metric holds anything that a client chose.
"""

import asyncio
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Literal

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from logitext.classifying.explanation import show
from logitext.classifying.values import MessageLike
from logitext.classifying.verdict import Verdict
from logitext.errors import LogitextError
from logitext.files import writing_to
from logitext.server.formats import Classified, Decision
from logitext.server.guard import unforeseen
from logitext.server.judging_queue import JudgingQueue
from logitext.server.policies import Policies, PolicyVersion
from logitext.server.problems import Code, Problem
from logitext.server.settings import Settings
from logitext.tables.cells import as_json

LOG_FORMAT = 1
_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_SHADOW_BACKLOG = 256


class Decider:
    """The one way from a request's messages to its decisions, whatever the request's format."""

    def __init__(self, policies: Policies, queue: JudgingQueue, settings: Settings) -> None:
        self.metrics = Metrics(policies, queue)
        self._policies, self._queue, self._log = policies, queue, DecisionLog(settings)
        self._backlog = asyncio.Queue[Decision](_SHADOW_BACKLOG)

    async def decide(
        self,
        versions: Mapping[str, PolicyVersion],
        rows: Sequence[MessageLike],
        given: Mapping[str, object],
        *,
        evidence: bool = False,
        **logged: object,
    ) -> tuple[str, list[list[Decision]]]:
        """The reply's id, and for each message a decision under each policy."""
        reply_id = f"modr-{secrets.token_hex(12)}"
        by_version = await self._queue.judge([*versions.values()], rows, given, evidence=evidence)
        by_message: list[list[Decision]] = [[] for _ in rows]
        for (name, version), verdicts in zip(versions.items(), by_version, strict=True):
            for at, verdict in enumerate(verdicts):
                decision = Decision(reply_id, at, rows[at], given, name, version, verdict)
                by_message[at].append(decision)
        decisions = [decision for each in by_message for decision in each]
        self._log.write(decisions, **logged)
        self.metrics.count(decisions)
        for decision in decisions:
            if decision.policy not in self._policies.shadows:
                continue
            if self._backlog.full():
                self.metrics.count_shadowed(decision.policy, "skipped")
            else:
                self._backlog.put_nowait(decision)
        return reply_id, by_message

    async def run_shadows(self) -> None:
        """Judge decided messages again under their shadow policies, until cancelled."""
        while True:
            live = await self._backlog.get()
            try:
                has_flipped = await self._shadow(live)
            except Exception as error:
                if not isinstance(error, LogitextError | Problem):
                    unforeseen(error)
                self.metrics.count_shadowed(live.policy, "failed")
            else:
                self.metrics.count_shadowed(live.policy, "flipped" if has_flipped else "same")

    async def _shadow(self, live: Decision) -> bool:
        version = self._policies.shadows[live.policy].version
        verdict = await self._queue.judge_when_idle(version, live.message, live.given)
        flips = {output for output, _ in set(live.verdict.items()) ^ set(verdict.items())}
        if flips:
            self._log.write([live._replace(version=version, verdict=verdict)], shadow=True)
        for output in flips:
            self.metrics.count_flip(live.policy, output, live.verdict, verdict)
        return bool(flips)


class DecisionLog:
    """JSON Lines, with a line for each message and policy under the id of the reply."""

    def __init__(self, settings: Settings) -> None:
        self._path, self._keeps_messages = settings.decision_log, settings.log_messages
        if self._path:
            with writing_to(self._path):
                self._append("")

    def write(self, decisions: Iterable[Decision], **more: object) -> None:
        if self._path:
            try:
                self._append("".join(f"{as_json(self._record(d) | more)}\n" for d in decisions))
            except OSError as error:  # A decision that cannot be appealed is not handed out.
                cause = str(error.strerror).lower()
                raise Problem(Code.UNAVAILABLE, f"cannot write the decision log: {cause}") from None

    def _record(self, decision: Decision) -> dict[str, object]:
        flagged = bool(decision.flagging) if decision.flagging or decision.verdict.known else None
        record = {"format": LOG_FORMAT, "id": decision.reply_id, "flagged": flagged}
        record |= Classified.of(decision).model_dump(exclude={"evidence"})  # It quotes the text.
        return record | {"message": decision.message} if self._keeps_messages else record

    def _append(self, lines: str) -> None:
        """It is opened each time, so that it can be rotated, and shared by several servers."""
        assert self._path
        with open(self._path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(lines.encode())


class Metrics:
    def __init__(self, policies: Policies, queue: JudgingQueue) -> None:
        self._policies, self._queue = policies, queue
        self.registry = CollectorRegistry()
        self._requests = Histogram(
            "logitext_request_seconds",
            "Time to reply.",
            ["route", "status"],
            buckets=_SECONDS,
            registry=self.registry,
        )
        self._verdicts = self._counter("verdicts", "Verdicts, unknown ones too.", "output value")
        self._clauses = self._counter(
            "clause_decisions", "Verdicts with a clause in their reason.", "output value clause"
        )
        self._shadowed = self._counter("shadow_messages", "Messages for a shadow.", "result")
        self._flips = self._counter(
            "shadow_flips", "Verdicts that a shadow changes.", "output live shadow reason"
        )
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def count_reply(self, route: str, status: int, seconds: float) -> None:
        """The route is empty if the request was refused before it had one."""
        self._requests.labels(route, status).observe(seconds)

    def count(self, decisions: Iterable[Decision]) -> None:
        for decision in decisions:
            policy, verdict = decision.policy, decision.verdict
            for output, value in verdict.items():
                self._verdicts.labels(policy, output, show(value)).inc()
                for clause in _reason_names(verdict, output):
                    self._clauses.labels(policy, output, show(value), clause).inc()

    def count_shadowed(
        self, policy: str, result: Literal["same", "flipped", "skipped", "failed"]
    ) -> None:
        self._shadowed.labels(policy, result).inc()

    def count_flip(self, policy: str, output: str, live: Verdict, shadow: Verdict) -> None:
        values = (
            show(each[output]) if output in set(each) else "absent" for each in (live, shadow)
        )
        reason = _reason_names(shadow, output) if output in set(shadow) else ()
        self._flips.labels(policy, output, *values, ", ".join(reason)).inc()

    def _counter(self, name: str, words: str, labels: str) -> Counter:
        return Counter(
            f"logitext_{name}", words, ["policy", *labels.split()], registry=self.registry
        )

    def collect(self) -> Iterator[Metric]:
        queue = self._queue
        yield GaugeMetricFamily("logitext_queue_messages", "Messages in hand.", queue.in_hand)
        yield GaugeMetricFamily("logitext_queue_limit", "The most in hand.", queue.capacity)
        yield GaugeMetricFamily("logitext_model_failing", "The model failed.", queue.is_failing)
        usage = CounterMetricFamily("logitext_usage", "Use of the model.", labels=["kind"])
        for kind, used in asdict(queue.meter.usage).items():
            usage.add_metric([kind], used)
        yield usage
        stale = GaugeMetricFamily("logitext_policy_stale", "Its edit is broken.", labels=["policy"])
        for policy in self._policies:
            stale.add_metric([policy.name], bool(policy.problem))
        yield stale


def _reason_names(verdict: Verdict, output: str) -> Sequence[str]:
    """As in `threat` and `not quoted`. A number is named without its value."""
    reason = sorted(verdict.reason(output).items())
    return [f"not {name}" if value is False else name for name, value in reason]
