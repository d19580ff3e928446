"""Fit each leaf's threshold to labels of the outputs alone.

A few dozen rows leave many thresholds equally good, and the best of them is mostly luck. So this
takes their mean under a posterior, which settles in the middle of what the labels allow and leaves
a clause that they say nothing about near the others. In log-odds, the prior is that a judge is off
by one shift for all clauses plus one for each. Metropolis sampling needs no gradient of the logic,
and all its chains, those of every fold too, advance in one array.
"""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from logitext.analysis.margins import Array, Margins
from logitext.language.document import Document
from logitext.solver.labelled import Labelled
from logitext.solver.verdict import Verdict

# These three are in units of the spread of the judge's log-odds, since judges differ in boldness.
_SHARED_SHIFT = 0.6
_OWN_SHIFT = 0.4
_SOFTNESS = 0.2
"""The margin at which a verdict is right about three times in four."""
_SLIPS = 0.03
"""The share of labels that no threshold explains. It keeps one bad label from dragging the fit."""
_CHAINS = 8
_SWEEPS = 150
_WARM_UP = 40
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

    def mean(self, random: np.random.Generator) -> Array:
        """The thresholds in log-odds, by leaf and fit."""
        count, chains = len(self._leaves), len(self._weights)
        shifts = np.zeros((count, chains), np.float32)
        current, density = self._shifted(shifts, range(count)), np.full(chains, -np.inf)
        total = np.zeros_like(shifts)
        for sweep in range(_SWEEPS):
            for moved in (range(count), *([leaf] for leaf in range(count))):
                # Steps of mixed sizes suit both a wide posterior and a narrow one.
                step = random.normal(size=chains) * random.choice([0.1, 0.4, 1.0], chains)
                proposal = shifts.copy()
                proposal[moved] += step * self._spread
                changed = self._shifted(proposal, moved)
                proposed = self._log_prior(proposal) + self._log_likelihood(current | changed)
                accept = proposed > density - random.exponential(size=chains)
                shifts[:, accept], density[accept] = proposal[:, accept], proposed[accept]
                current |= self._shifted(shifts, moved)
            if sweep >= _WARM_UP:
                total += shifts / (_SWEEPS - _WARM_UP)
        return np.asarray(total.reshape(count, self._fits, _CHAINS).mean(axis=-1))

    def _shifted(self, shifts: Array, moved: Sequence[int]) -> dict[str, Array]:
        return {
            self._leaves[at]: self._margins.shifted(self._leaves[at], shifts[at]) for at in moved
        }

    def _log_prior(self, shifts: Array) -> Array:
        """With the shared shift integrated out."""
        units, count = shifts / self._spread, len(shifts)
        centre = units.mean(axis=0)
        own = np.square(units - centre).sum(axis=0) / _OWN_SHIFT**2
        return np.asarray(-(own + centre**2 / (_SHARED_SHIFT**2 + _OWN_SHIFT**2 / count)) / 2)

    def _log_likelihood(self, leaves: Mapping[str, Array]) -> Array:
        shape = (len(self._weights), -1)
        parts = (
            np.broadcast_to(margin[..., rows], (shape[0], len(rows)))
            for margin, rows in zip(self._margins.of_cases(leaves), self._rows, strict=True)
        )
        margin = np.concatenate(list(parts), axis=1)
        # An unknown verdict counts as wrong, so it gets no credit for being on the fence.
        right = (1 + np.tanh(margin / (2 * _SOFTNESS * self._spread))) / 2 * (margin != 0)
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
