"""Scores with 95% intervals, by a Bayesian bootstrap over rows.

A row has the same random weights under every method, so differences between methods are paired.
Jeffreys' prior adds half a row to each outcome, so an interval keeps its width at a perfect score.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from eval.rows import number_of

Draws = NDArray[np.float64]

_DRAWS = 2000
_JEFFREYS = 0.5


@dataclass(frozen=True)
class Estimate:
    draws: Draws
    """The value on the rows as they are, and then its value under each random weighting."""

    @property
    def value(self) -> float:
        return float(self.draws[0])

    @property
    def interval(self) -> tuple[float, float]:
        low, high = np.quantile(self.draws[1:], [0.025, 0.975])
        return min(float(low), self.value), max(float(high), self.value)

    def __format__(self, form: str) -> str:
        if np.isnan(self.value):
            return ""
        form, (low, high) = form or ".2f", self.interval
        between = " to " if low < 0 else "–"
        return f"{self.value:{form}} ({low:{form}}{between}{high:{form}})"


def combine(function: Callable[..., Draws], *estimates: Estimate) -> Estimate:
    """Return the estimate of a function of other estimates. Dividing by zero gives no value."""
    with np.errstate(divide="ignore", invalid="ignore"):
        draws = function(*(each.draws for each in estimates))
    return Estimate(np.where(np.isfinite(draws), draws, np.nan))


def mean(estimates: Iterable[Estimate]) -> Estimate:
    return Estimate(np.mean([each.draws for each in estimates], axis=0))


def total(rows: pd.DataFrame, values: "pd.Series[Any]") -> Estimate:
    """Return the sum of a value for each row. Repeats of a row share one weight."""
    sums = values.astype(float).groupby([rows["task"], rows["row"]]).sum()
    weights = [_gamma(name, 1.0, 1.0) for name in sums.index]
    return Estimate(np.dot(sums.to_numpy(), np.reshape(weights, (len(sums), _DRAWS + 1))))


def share(rows: pd.DataFrame, holds: "pd.Series[Any]") -> Estimate:
    holds = holds.astype(bool)
    hits, misses = _count(rows, holds, "hit"), _count(rows, ~holds, "miss")
    return combine(lambda hit, miss: hit / (hit + miss), hits, misses)


def is_right(rows: pd.DataFrame) -> "pd.Series[bool]":
    """An unknown verdict is wrong."""
    return rows["verdict"] == rows["label"]


def f1(rows: pd.DataFrame) -> Estimate:
    caught = _count(rows, is_right(rows) & rows["label"].astype(bool), "caught")
    wrong = _count(rows, ~is_right(rows), "wrong")
    return combine(lambda hit, miss: 2 * hit / (2 * hit + miss), caught, wrong)


def balanced_accuracy(rows: pd.DataFrame) -> Estimate:
    sides = (rows[rows["label"].astype(bool) == side] for side in (True, False))
    return mean(share(side, is_right(side)) for side in sides)


def _count(rows: pd.DataFrame, holds: "pd.Series[bool]", outcome: str) -> Estimate:
    first = rows[["task", "method", "row"]].min().tolist()
    # Repeats of a row add no evidence, so the prior grows with them.
    repeats = len(rows) / max(len(rows.drop_duplicates(["task", "row"])), 1)
    prior = _gamma((*first, outcome), _JEFFREYS, 0.0) * repeats
    return Estimate(total(rows, holds).draws + prior)


@lru_cache(maxsize=2048)
def _gamma(name: object, shape: float, first: float) -> Draws:
    # `RandomState` gives the same numbers in every version of numpy, and so the same docs.
    generator = np.random.RandomState(number_of(name) % 2**32)
    return np.append(first, generator.gamma(shape, size=_DRAWS))
