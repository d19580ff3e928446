"""The one function that moves a probability. It works in log-odds, where evidence adds up.

A clause's log-odds are a weighted sum of its judges' log-odds, less those of its threshold. The
judges are a model's tiers, and the threshold comes from a tuning or from the author's examples.
"""

import math
from collections.abc import Sequence
from statistics import fmean

_SUREST = 1e-9
_EXAMPLE_MARGIN = 1.0  # In log-odds: enough that texts much like an example fall on its side too.


def log_odds(probability: float) -> float:
    bounded = min(max(probability, _SUREST), 1 - _SUREST)
    return math.log(bounded / (1 - bounded))


def probability_of(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))


def combined(
    probability: float, threshold: float = 0.5, earlier: float | None = None, weight: float = 1.0
) -> float:
    """Return a judge's probability, moved so that the threshold lands on one half.

    If `earlier` is what this returned for the judges before it, the two are pooled, and this judge
    has `weight` of the log-odds. A certain answer stays certain under any threshold.
    """
    if earlier is not None and weight < 1:
        own = log_odds(probability) - log_odds(threshold)
        return probability_of(weight * own + (1 - weight) * log_odds(earlier))
    above, below = probability * (1 - threshold), (1 - probability) * threshold
    return above / (above + below)


def threshold_between(like: Sequence[float], unlike: Sequence[float]) -> float:
    """Return a threshold halfway between a judge's probabilities for two kinds of example.

    With examples of one kind alone, it leaves one half only as far as they need.
    """
    if like and unlike:
        return probability_of((fmean(map(log_odds, like)) + fmean(map(log_odds, unlike))) / 2)
    if like:
        return probability_of(min(0, log_odds(min(like)) - _EXAMPLE_MARGIN))
    return probability_of(max(0, log_odds(max(unlike)) + _EXAMPLE_MARGIN))
