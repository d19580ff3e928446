"""Count what a run uses, and refuse the request that would take it past a limit."""

import asyncio
from dataclasses import dataclass, fields


@dataclass(slots=True)
class Usage:
    """What a run has used. A retry is a request; an answer from the store is not."""

    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    judged: int = 0
    """Answers that a model gave."""
    reused: int = 0
    """Answers that came from the store."""
    written: int = 0
    """Texts that a model wrote."""
    screened: int = 0
    """Messages that a learnt judge saw in front of the full judge."""
    passed_up: int = 0
    """Those of them that it could not settle."""
    unfamiliar: int = 0
    """Those of them that were unlike any that it learnt from."""
    sampled: int = 0
    """Those of them that the full judge also judged, as a check."""
    overturned: int = 0
    """Those of the sample to which it gave another verdict."""
    drifts: int = 0
    """How often one of those shares was found to be far above what tuning led one to expect."""

    def include(self, other: "Usage") -> None:
        for count in fields(self):
            setattr(self, count.name, getattr(self, count.name) + getattr(other, count.name))


class BudgetSpent(Exception):
    """A request was not sent. Connections turn this into an `Unknown` with the same words."""


class Meter:
    """The limits of one run. They hold exactly, because a request is charged before it is sent.

    An `await admit(most)` that reserves tokens must be followed by one `settle(most, ...)`.
    """

    def __init__(self, max_requests: int | None = None, max_tokens: int | None = None) -> None:
        self.usage = Usage()
        self.max_requests = max_requests
        self.max_tokens = max_tokens
        self.spent: str | None = None
        """The limit that turned a request away, once one has."""
        self._charged = 0
        self._reserved = 0
        self._settled = asyncio.Event()

    async def admit(self, most_tokens: int = 0) -> None:
        """Count one request that cannot use more than `most_tokens`, or raise `BudgetSpent`."""
        if self.max_tokens is not None:
            while self._charged + self._reserved + most_tokens > self.max_tokens:
                if self._charged + most_tokens > self.max_tokens:
                    self.spent = f"the budget of {self.max_tokens:,} tokens is spent"
                    raise BudgetSpent(self.spent)
                # Requests in flight usually use less than they reserved.
                self._settled.clear()
                await self._settled.wait()
        if self.max_requests is not None and self.usage.requests >= self.max_requests:
            self.spent = f"the budget of {self.max_requests:,} requests is spent"
            raise BudgetSpent(self.spent)
        self.usage.requests += 1
        self._reserved += most_tokens

    def settle(self, most_tokens: int, used: tuple[int, int] | None) -> None:
        """Replace a reservation by the tokens `used`, in and out.

        With `None`, as for a reply that was lost but may be billed, all of it counts against the
        cap.
        """
        self._reserved -= most_tokens
        if used is None:
            self._charged += most_tokens
        else:
            self._charged += sum(used)
            self.usage.input_tokens += used[0]
            self.usage.output_tokens += used[1]
        self._settled.set()
