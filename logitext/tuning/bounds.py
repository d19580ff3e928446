"""Exact binomial bounds on how often a value is missed."""

import math

_HALVINGS = 40


def least_share(messages: int, missed: int, risk: float) -> float:
    """The Clopper-Pearson bound: the share that is found is lower only with probability `risk`."""
    low, high = 0.0, 1.0
    for _ in range(_HALVINGS):
        share = (low + high) / 2
        low, high = (share, high) if _at_most(missed, messages, share) <= risk else (low, share)
    return low


def most_misses(messages: int, share: float, risk: float) -> int:
    """The most misses at which `share` may still be claimed; -1 if even none is too many."""
    total = 0.0
    for missed in range(messages + 1):
        if (total := total + _exactly(missed, messages, share)) > risk:
            return missed - 1
    return messages


def messages_needed(share: float, risk: float) -> int:
    """The fewest that could support the claim, if none were missed."""
    return math.ceil(math.log(risk) / math.log(share))


def _at_most(missed: int, messages: int, share: float) -> float:
    return sum(_exactly(count, messages, share) for count in range(missed + 1))


def _exactly(missed: int, messages: int, share: float) -> float:
    found = messages - missed
    ways = math.lgamma(messages + 1) - math.lgamma(missed + 1) - math.lgamma(found + 1)
    return math.exp(ways + found * math.log(share) + missed * math.log1p(-share))
