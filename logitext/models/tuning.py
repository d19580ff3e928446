"""Thresholds that were fitted to labelled rows.

A threshold is applied by moving the judge's probability so that the threshold lands on one half.
Confidences and repairs then need to know nothing of it, and the store keeps the raw answers.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Tuning:
    thresholds: Mapping[str, float] = field(default_factory=dict)
    """By leaf, each strictly between 0 and 1."""

    def adjust(self, leaf: str, probability: float) -> float:
        threshold = self.thresholds.get(leaf)
        if threshold is None:
            return probability
        above, below = probability * (1 - threshold), (1 - probability) * threshold
        return above / (above + below)
