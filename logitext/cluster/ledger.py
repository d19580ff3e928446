"""One budget, one clock and one count of usage for all the actors of a job.

The budget is not cut into shares ahead: a restarted actor would spend its share again, and a busy
one would run dry beside an idle one. Each request is charged to the job's one `Meter` before it is
sent, so the limits hold as exactly as on one machine.
"""

import asyncio
import math
import time
from collections import Counter
from dataclasses import replace
from typing import Any

from logitext.classifying.run import Options, Run
from logitext.models.budget import BudgetSpent, Meter, Usage

_SECONDS_UNTIL_LOST = 150
"""Seconds with no request ending, after which those in flight count as lost. It is above the
default `request_timeout`, and matters only if an actor dies and Ray cannot restart it."""


class Ledger:
    """Runs as an actor that is never restarted, as it would forget what has been spent."""

    def __init__(self, max_requests: int | None, max_tokens: int | None) -> None:
        self._meter = Meter(max_requests, max_tokens)
        self._is_budgeted = (max_requests, max_tokens) != (None, None)
        self._held: dict[str, Counter[int]] = {}
        """By actor, how many reservations of each size it has in flight."""
        self._reported = Usage()
        self._started: float | None = None
        self._last_settled = 0.0

    async def join(self, actor: str) -> float:
        """Admit an actor, perhaps not for the first time. Return how long the job has run."""
        self._write_off(self._held.get(actor, Counter()))
        self._held[actor] = Counter()
        self._started = self._started or time.monotonic()
        return time.monotonic() - self._started

    async def admit(self, actor: str, most_tokens: int) -> str | None:
        """Charge one request, or return why it must not be sent."""
        held = self._held[actor]
        try:
            await self._admit(most_tokens)
        except BudgetSpent as spent:
            return str(spent)
        if held is self._held[actor]:
            held[most_tokens] += 1
        else:  # It died while it waited, so nothing was sent.
            self._meter.settle(most_tokens, (0, 0))
        return None

    async def settle(self, actor: str, most_tokens: int, used: tuple[int, int] | None) -> None:
        self._last_settled = time.monotonic()
        if self._held[actor][most_tokens]:  # or else it has been written off
            self._held[actor][most_tokens] -= 1
            self._meter.settle(most_tokens, used)

    async def report(self, batch: Usage) -> None:
        self._reported.include(batch)

    async def usage(self) -> Usage:
        """Return the job's usage. Under a budget it includes the requests of actors that died."""
        reported, metered = self._reported, self._meter.usage
        if not self._is_budgeted:
            return reported
        return replace(
            reported,
            requests=metered.requests,
            input_tokens=metered.input_tokens,
            output_tokens=metered.output_tokens,
        )

    async def _admit(self, most_tokens: int) -> None:
        while True:
            try:
                async with asyncio.timeout(_SECONDS_UNTIL_LOST):
                    return await self._meter.admit(most_tokens)
            except TimeoutError:
                if time.monotonic() - self._last_settled >= _SECONDS_UNTIL_LOST:
                    for held in self._held.values():
                        self._write_off(held)

    def _write_off(self, held: Counter[int]) -> None:
        """Requests whose replies were lost may have been billed in full."""
        self._meter.settle(sum(held.elements()), None)
        held.clear()


class SharedRun(Run):
    """One actor's part in a job, under the limits of the whole."""

    def __init__(self, options: Options, ledger: Any, actor: str, already_elapsed: float) -> None:
        super().__init__(options)
        self._ledger = ledger
        self._already_elapsed = already_elapsed
        if (self.meter.max_requests, self.meter.max_tokens) != (None, None):
            self.meter = _SharedMeter(ledger, actor)
            self.usage = self.meter.usage

    @property
    def elapsed(self) -> float:
        return self._already_elapsed + super().elapsed

    async def report(self) -> None:
        """Move what has been used since the last report to the ledger."""
        await self._ledger.report.remote(self.usage)
        self.usage = self.meter.usage = Usage()


class _SharedMeter(Meter):
    def __init__(self, ledger: Any, actor: str) -> None:
        super().__init__()
        self._ledger = ledger
        self._actor = actor
        self._least_refused = math.inf
        # Calls that wait for tokens must not crowd out those that would give some back.
        self._turn = asyncio.Lock()

    async def admit(self, most_tokens: int = 0) -> None:
        async with self._turn:
            # A budget only shrinks, so the rows after its end need not trouble the ledger.
            if most_tokens < self._least_refused:
                refusal = await self._ledger.admit.remote(self._actor, most_tokens)
                if refusal is None:
                    return
                self.spent, self._least_refused = refusal, most_tokens
        raise BudgetSpent(self.spent)

    def settle(self, most_tokens: int, used: tuple[int, int] | None) -> None:
        self._ledger.settle.remote(self._actor, most_tokens, used)
