"""Find which of a policy's provisions cover one passage, at a cost that does not grow with them.

One pass through all the layers ranks every provision and weighs the policy as a whole. The probe
then reads provisions from the top of the ranking, and stops at the first that does not hold. So a
message has one chance of a false positive, however many items the policy lists.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple

import numpy as np

from logitext.language.document import Provision

# Evidence about the whole policy places the cut better than a provision's own reading does.
_OWN_WEIGHT = 0.25
# But it never makes a provision hold whose own log-odds are further below zero than this.
_MOST_RAISE = 1.0
# For an exception, the evidence includes how far the exceptions outrank the items.
_OVER_ITEMS_WEIGHT = 2 / 3
# With evidence this far against all the exceptions, no reading of one would make it hold.
_HOPELESS = -1.0


class Overview(NamedTuple):
    """What one pass finds. Both parts are in natural logarithms."""

    shares: Mapping[Provision, float]
    """The chance that each provision is the closest to the passage."""
    violation: float
    """The odds that the passage violates the policy."""


class Survey:
    """Reads no more than its callers need, and nothing twice."""

    def __init__(
        self,
        overview: Callable[[], Awaitable[Overview]],
        read: Callable[[Provision], Awaitable[float]],
    ) -> None:
        """`read` returns the probe's log-odds that one provision covers the passage."""
        self._find_overview, self._read = overview, read
        self._overview: Overview | None = None
        self._readings: dict[Provision, float] = {}
        self._lock = asyncio.Lock()

    async def log_odds(self, provision: Provision) -> float:
        async with self._lock:
            if self._overview is None:
                self._overview = await self._find_overview()
            shares = self._overview.shares
            alike = [each for each in shares if each.is_exception == provision.is_exception]
            first, *others = sorted(alike, key=shares.__getitem__, reverse=True)
            last, odds = first, await self._of_first(first, self._overview)
            for each in others:
                if last == provision or odds <= 0:
                    break
                last, odds = each, min(odds, await self._reading(each))
            return odds + shares[provision] - shares[last]

    async def _of_first(self, provision: Provision, overview: Overview) -> float:
        """The log-odds of the likeliest item, or of the likeliest exception."""
        whole = overview.violation
        if provision.is_exception:
            items, exceptions = (
                [share for each, share in overview.shares.items() if each.is_exception == side]
                for side in (False, True)
            )
            if not items:
                return await self._reading(provision)
            lead = np.logaddexp.reduce(exceptions) - np.logaddexp.reduce(items)
            whole = _OVER_ITEMS_WEIGHT * float(lead) - whole
            if whole < _HOPELESS:
                return whole
        own = await self._reading(provision)
        return min(_OWN_WEIGHT * own + (1 - _OWN_WEIGHT) * whole, own + _MOST_RAISE)

    async def _reading(self, provision: Provision) -> float:
        if provision not in self._readings:
            self._readings[provision] = await self._read(provision)
        return self._readings[provision]
