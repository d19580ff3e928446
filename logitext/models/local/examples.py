"""Place a clause's threshold by the author's examples.

An entailment judge cannot learn from examples in its prompt. But it ranks texts far better than it
knows where the author draws the line, and the examples show that.
"""

import math
from collections.abc import Sequence
from statistics import fmean

_MARGIN = 1.0  # In log-odds: enough that texts much like an example fall on its side too.
_SUREST = 1e-9


def calibrated(probability: float, like: Sequence[float], unlike: Sequence[float]) -> float:
    """Move a probability so that the threshold which the examples' own suggest is one half."""
    threshold = _threshold([*map(_log_odds, like)], [*map(_log_odds, unlike)])
    return 1 / (1 + math.exp(threshold - _log_odds(probability)))


def _threshold(like: Sequence[float], unlike: Sequence[float]) -> float:
    """Halfway between the two kinds. One kind alone moves it only as far as they need."""
    if like and unlike:
        return (fmean(like) + fmean(unlike)) / 2
    if like:
        return min(0.0, min(like) - _MARGIN)
    return max(0.0, max(unlike) + _MARGIN)


def _log_odds(probability: float) -> float:
    bounded = min(max(probability, _SUREST), 1 - _SUREST)
    return math.log(bounded / (1 - bounded))
