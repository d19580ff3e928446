"""Find which of a policy's provisions cover one passage, at a cost that does not grow with them.

One pass through all the layers ranks every provision and weighs the policy as a whole. Unless that
clears the passage, the probe looks for a provision that holds among the first few, and reads on
from there while they hold. So false positives do not grow with the number of items.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from logitext.language.document import Provision

# Evidence about the whole policy places the cut better than a provision's own reading does.
_OWN_WEIGHT = 0.25
# But it never makes a provision hold whose own log-odds are further below zero than this.
_MOST_RAISE = 1.0
# For an exception, the evidence includes how far the exceptions outrank the items.
_OVER_ITEMS_WEIGHT = 2 / 3
# With evidence this far against all the provisions of a kind, no reading would make one hold.
_HOPELESS = -1.0
# The ranking is rough, so the right provision is often not at its top.
_MOST_TRIED = 4
# A prior is partly real: a broad provision is the closest to many texts.
_PRIOR_WEIGHT = 0.75

Shares = Mapping[Provision, float]


class Overview(NamedTuple):
    """What one pass finds, in natural logarithms."""

    shares: Shares
    """The chance that each provision is the closest to the passage."""
    priors: Shares
    """The same for a neutral text. The model favours some places and labels, whatever it reads."""
    violation: float
    """The odds that the passage violates the policy."""

    def rank(self, provision: Provision) -> float:
        return self.shares[provision] - _PRIOR_WEIGHT * self.priors[provision]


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
            shares, rank = self._overview.shares, self._overview.rank
            alike = [each for each in shares if each.is_exception == provision.is_exception]
            ranked = sorted(alike, key=rank, reverse=True)
            last, odds = await self._likeliest(ranked, self._overview)
            place = ranked.index(last)
            if provision in ranked[:place]:
                return min(odds, await self._reading(provision))
            for each in ranked[place + 1 :]:
                if last == provision or odds <= 0:
                    break
                last, odds = each, min(odds, await self._reading(each))
            return odds + rank(provision) - rank(last)

    async def _likeliest(
        self, ranked: Sequence[Provision], overview: Overview
    ) -> tuple[Provision, float]:
        """The likeliest of the items, or of the exceptions, with its log-odds."""
        whole = _evidence_for(ranked[0], overview)
        if whole is not None and whole < _HOPELESS:
            return ranked[0], whole
        tried = {}
        for each in ranked[:_MOST_TRIED]:
            tried[each] = await self._reading(each)
            if tried[each] > 0:
                break
        best, own = max(tried.items(), key=itemgetter(1))
        if whole is None:
            return best, own
        return best, min(_OWN_WEIGHT * own + (1 - _OWN_WEIGHT) * whole, own + _MOST_RAISE)

    async def _reading(self, provision: Provision) -> float:
        if provision not in self._readings:
            self._readings[provision] = await self._read(provision)
        return self._readings[provision]


def _evidence_for(provision: Provision, overview: Overview) -> float | None:
    """The log-odds that some provision of this one's kind holds, if the overview can tell."""
    if not provision.is_exception:
        return overview.violation
    items, exceptions = (
        [share for each, share in overview.shares.items() if each.is_exception == side]
        for side in (False, True)
    )
    if not items:
        return None
    lead = np.logaddexp.reduce(exceptions) - np.logaddexp.reduce(items)
    return _OVER_ITEMS_WEIGHT * float(lead) - overview.violation
