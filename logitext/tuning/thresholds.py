"""Fit each leaf's threshold to labels of the outputs alone.

A few dozen rows leave many thresholds equally good, and the best of them is mostly luck. So this
takes their mean under a posterior, which settles in the middle of what the labels allow and leaves
a clause that they say nothing about near the others. In log-odds, the prior is that a judge is off
by one shift for all clauses plus one for each. Metropolis sampling needs no gradient of the logic,
and all its chains, those of every fold too, advance in one array. The constants were chosen on
simulated judges.
"""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from logitext.classifying.labelled import Labelled
from logitext.classifying.verdict import Verdict
from logitext.language.document import Document
from logitext.tuning.margins import Array, Margins

# Both are in units of the spread of the judge's log-odds, since judges differ in boldness.
# A narrower prior gains little on well-worded policies, and loses more on first drafts.
_SHARED_SHIFT = 0.6
_OWN_SHIFT = 0.4
_SOFTNESS = 0.25
"""A verdict is right about three times in four at this margin, in units of one clause's spread."""
_LEAN = 0.5
"""A clause that scores higher than the rest is truer or more biased. This share is put to bias."""
_SLIPS = 0.03
"""The share of labels that no threshold explains. It keeps one bad label from dragging the fit."""
_CHAINS = 8
_WARM_UP = 50
_SWEEPS = 80
# Further out, a threshold would round to 0 or 1.
_FURTHEST = 25.0


def fit_thresholds(
    doc: Document,
    labelled: Labelled,
    verdicts: Sequence[Verdict],
    held_out: Sequence[Collection[int]],
    seed: int,
) -> list[dict[str, float]]:
    """Thresholds for each set of rows to leave out, from untuned verdicts with every leaf."""
    margins = Margins(doc, labelled.outputs, verdicts)
    leaves = [name for name in doc.leaves if np.any(margins.movable.get(name, False))]
    if not leaves:
        return [{} for _ in held_out]
    shifts = _Posterior(margins, leaves, labelled, held_out).mean(np.random.default_rng(seed))
    return [dict(zip(leaves, map(_threshold, fit), strict=True)) for fit in shifts.T.tolist()]


class _Posterior:
    def __init__(
        self,
        margins: Margins,
        leaves: Sequence[str],
        labelled: Labelled,
        held_out: Sequence[Collection[int]],
    ) -> None:
        self._margins = margins
        self._leaves = leaves
        self._fits = len(held_out)
        self._rows = [
            np.flatnonzero([row.labels.get(output) == value for row in labelled.rows])
            for output, value in margins.cases
        ]
        """For each case, the rows that are labelled with it."""
        weights = np.array([self._balanced(rows) for rows in held_out], np.float32)
        self._weights = weights.repeat(_CHAINS, axis=0)
        odds = [margins.log_odds[leaf][margins.movable[leaf]] for leaf in leaves]
        self._spread = max(float(np.concatenate(odds).std()), 0.1)
        self._softness = _SOFTNESS * max(math.sqrt(np.mean([each.var() for each in odds])), 0.1)
        typical = np.array([each.mean() for each in odds])
        self._expected = _LEAN * (typical - typical.mean())[:, None]

    def mean(self, random: np.random.Generator) -> Array:
        """The thresholds in log-odds, by leaf and fit."""
        shifts = np.zeros((len(self._leaves), len(self._weights)), np.float32)
        for trust in np.geomspace(0.05, 1, _WARM_UP).tolist():
            density = self._sweep(shifts, trust, random)
        # Chains may have settled on different explanations, whose mean would explain nothing.
        best = density.reshape(self._fits, _CHAINS).argmax(axis=1) + _CHAINS * np.arange(self._fits)
        shifts = shifts[:, best.repeat(_CHAINS)]
        total = np.zeros_like(shifts)
        for _ in range(_SWEEPS):
            self._sweep(shifts, 1.0, random)
            total += shifts / _SWEEPS
        return np.asarray(total.reshape(-1, self._fits, _CHAINS).mean(axis=-1))

    def _sweep(self, shifts: Array, trust: float, random: np.random.Generator) -> Array:
        """Try moving all thresholds together, then each alone. Return each chain's log density.

        With less `trust` in the labels, a chain can cross from one explanation to another.
        """
        count, chains = shifts.shape
        leaves = self._shifted(shifts, range(count))
        density = self._log_prior(shifts) + trust * self._log_likelihood(leaves)
        for moved in (range(count), *([leaf] for leaf in range(count))):
            # Steps of mixed sizes suit both a wide posterior and a narrow one.
            step = random.normal(size=chains) * random.choice([0.1, 0.4, 1.5], chains)
            proposal = shifts.copy()
            proposal[moved] += step * self._spread
            changed = leaves | self._shifted(proposal, moved)
            proposed = self._log_prior(proposal) + trust * self._log_likelihood(changed)
            accept = proposed > density - random.exponential(size=chains)
            shifts[:, accept], density[accept] = proposal[:, accept], proposed[accept]
            leaves |= self._shifted(shifts, moved)
        return density

    def _shifted(self, shifts: Array, moved: Sequence[int]) -> dict[str, Array]:
        return {
            self._leaves[at]: self._margins.shifted(self._leaves[at], shifts[at]) for at in moved
        }

    def _log_prior(self, shifts: Array) -> Array:
        """With the shared shift integrated out."""
        units, count = (shifts - self._expected) / self._spread, len(shifts)
        centre = units.mean(axis=0)
        own = np.square(units - centre).sum(axis=0) / _OWN_SHIFT**2
        return np.asarray(-(own + centre**2 / (_SHARED_SHIFT**2 + _OWN_SHIFT**2 / count)) / 2)

    def _log_likelihood(self, leaves: Mapping[str, Array]) -> Array:
        chains = len(self._weights)
        parts = (
            np.broadcast_to(margin[..., rows], (chains, len(rows)))
            for margin, rows in zip(self._margins.of_cases(leaves), self._rows, strict=True)
        )
        margin = np.concatenate(list(parts), axis=1)
        # An unknown verdict counts as wrong, so it gets no credit for being on the fence.
        right = (1 + np.tanh(margin / (2 * self._softness))) / 2 * (margin != 0)
        return np.asarray((np.log(_SLIPS + (1 - 2 * _SLIPS) * right) * self._weights).sum(axis=1))

    def _balanced(self, held_out: Collection[int]) -> Array:
        """A weight for each of `_rows`, so that an output's values count alike, however rare."""
        kept = [~np.isin(rows, list(held_out)) for rows in self._rows]
        outputs = [output for output, _ in self._margins.cases]
        rows, values = Counter[str](), Counter[str]()
        for output, each in zip(outputs, kept, strict=True):
            rows[output] += int(each.sum())
            values[output] += bool(each.any())
        return np.concatenate(
            [
                each * (rows[output] / max(values[output] * each.sum(), 1))
                for output, each in zip(outputs, kept, strict=True)
            ]
        )


def _threshold(shift: float) -> float:
    """Rounded for reading, to three digits of its distance from the nearer of 0 and 1."""
    tail = 1 / (1 + math.exp(min(abs(shift), _FURTHEST)))
    return round(tail if shift < 0 else 1 - tail, 2 - math.floor(math.log10(tail)))
