"""What Prometheus is told. No label holds anything that a client chose."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from logitext.classifying.explanation import show
from logitext.classifying.verdict import Verdict
from logitext.server.judging_queue import JudgingQueue
from logitext.server.policies import Policies

_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class Metrics:
    def __init__(self, policies: Policies, queue: JudgingQueue) -> None:
        self._policies, self._queue = policies, queue
        self.registry = CollectorRegistry()
        self.requests = Histogram(
            "logitext_request_seconds",
            "Time to reply.",
            ["route", "status"],
            buckets=_SECONDS,
            registry=self.registry,
        )
        self._verdicts = Counter(
            "logitext_verdicts",
            "Verdicts, the unknown ones too.",
            ["policy", "output", "value"],
            registry=self.registry,
        )
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def count(self, policy: str, verdicts: Iterable[Verdict]) -> None:
        for verdict in verdicts:
            for output, value in verdict.items():
                self._verdicts.labels(policy, output, show(value)).inc()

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


class Timing:
    """Counts every reply by its route, which is empty if it was refused before it had one."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._requests = app, metrics.requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.monotonic()

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "")
                self._requests.labels(route, message["status"]).observe(time.monotonic() - began)
            await send(message)

        await self._app(scope, receive, timed)
