"""Shares with 95% intervals that keep their width on few rows and at perfect scores."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binomtest

_DRAWS = 20_000
_JEFFREYS = 0.5


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def times(self, factor: float) -> "Estimate":
        return Estimate(*(factor * each for each in self))

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name} low": self.low, f"{name} high": self.high}


def share(hits: int, total: int) -> Estimate:
    """With Wilson's interval."""
    if not total:
        return Estimate(np.nan, np.nan, np.nan)
    return Estimate(hits / total, *binomtest(int(hits), int(total)).proportion_ci(method="wilson"))


def mean(parts: Sequence[Estimate]) -> Estimate:
    """Of independent estimates, whose distances to each end add in squares (Newcombe's method)."""
    total = sum(each.value for each in parts)
    down = math.hypot(*(each.value - each.low for each in parts))
    up = math.hypot(*(each.high - each.value for each in parts))
    return Estimate(total, total - down, total + up).times(1 / len(parts))


def balanced_accuracy(rows: pd.DataFrame) -> Estimate:
    return mean([share(own["right"].sum(), len(own)) for _, own in rows.groupby("label")])


def balanced_lead(rows: pd.DataFrame) -> Estimate:
    """The difference in balanced accuracy, from each row's `lead` of -1, 0 or 1.

    The interval is the posterior's under Jeffreys' prior. A bootstrap would have no width when two
    methods agree on every row.
    """
    chance, outcomes = np.random.default_rng(0), np.array([-1, 0, 1])
    labels = [own["lead"].to_numpy(int) for _, own in rows.groupby("label")]
    counts = [(leads[:, None] == outcomes).sum(0) for leads in labels]
    draws = np.mean([chance.dirichlet(each + _JEFFREYS, _DRAWS) @ outcomes for each in counts], 0)
    value = float(np.mean([leads.mean() for leads in labels]))
    low, high = np.quantile(draws, [0.025, 0.975]).tolist()
    return Estimate(value, min(low, value), max(high, value))
