"""Fit a term of the clauses' log-odds to labels of the outputs, through the logic.

A term is linear in a row's features. With one constant feature it is a threshold for each clause,
and with the encoder's features it is a head. A label is likelier the larger its value's margin, so
its gradient arrives at the clause that decided it. A Gaussian prior says how clauses err together,
which lets a few labels teach them all and leaves their order, and so the reasons, nearly as it was.
The priors' constants were chosen on simulated judges.
"""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import product

import numpy as np

from logitext.classifying.labelled import Labelled
from logitext.classifying.verdict import Verdict
from logitext.language.document import Document
from logitext.tuning.margins import CERTAIN, Array, Margins, chance

# These are in units of the spread of the verdicts' margins, since judges differ in boldness.
_SOFTNESS = 0.45
"""A verdict is right about three times in four at this margin."""
_SHARED_SHIFT = 1.0
"""How far off a judge may be on the whole policy, and again on all clauses that pull one way."""
_STATEMENT_SHIFT = 0.4
"""How much further off it may be on one statement, which it judges by itself."""
_PROVISION_SHIFT = 0.25
"""The same for an item or an exception, which it judges beside all the others."""
_LEAST_SHARED_SHIFT = 2.0
"""In log-odds. A judge that is far off gives every row much the same margin."""
_LEAN = 0.6
"""A statement that scores higher than the rest is truer or more biased. This share is bias."""
_OWN_ERROR = 0.15
"""For a head, the variance of a clause's own error beside that which it shares."""
_CORRECTED_ERROR = 2.0
"""The same for any term, where a person has given the clause's own values."""
_GRID = np.linspace(-2.5, 2.5, 11)
"""In standard deviations of the prior."""
_STEPS = 80
# Further out, a threshold would round to 0 or 1.
_FURTHEST = 25.0


class LabelFit:
    """Every result is by fit: the first is to all the rows, and each other leaves out a fold."""

    def __init__(
        self,
        doc: Document,
        labelled: Labelled,
        verdicts: Sequence[Verdict],
        folds: Sequence[Collection[int]],
    ) -> None:
        """The verdicts are untuned, with every leaf judged."""
        self._margins = margins = Margins(doc, labelled.outputs, verdicts)
        self.leaves = [name for name in doc.leaves if np.any(margins.movable.get(name, False))]
        """Those that have probabilities, and that the labels can say something about."""
        shape = len(self.leaves), len(verdicts)
        self.odds = np.reshape([margins.log_odds[name] for name in self.leaves], shape).T
        self.movable = np.reshape([margins.movable[name] for name in self.leaves], shape).T
        self._weights = _balanced(labelled, margins, [(), *folds])
        self._is_statement = np.array([not doc.leaves[name].provision for name in self.leaves])
        corrected = set(labelled.outputs) - set(doc.outputs)
        self._corrected = _CORRECTED_ERROR * np.diag([name in corrected for name in self.leaves])
        # One for two clauses that pull the outputs the same way, and minus one for opposites.
        pulls = margins.polarities(self.leaves)[[name in doc.outputs for name, _ in margins.cases]]
        pulls /= np.maximum(np.linalg.norm(pulls, axis=0), 1)
        self._alike = pulls.T @ pulls

    def thresholds(self) -> list[dict[str, float]]:
        """Return each leaf's threshold: the whole policy's shift, and a small one of its own."""
        margins = np.array(self._margins.of_cases({}))
        graded = np.ma.masked_where(np.abs(margins) > CERTAIN / 2, margins)
        unit = max(float(np.ma.filled(graded.std(axis=1).mean(), 0)), 0.1)
        own = np.where(self._is_statement, _STATEMENT_SHIFT, _PROVISION_SHIFT)
        shared = max(_SHARED_SHIFT * unit, _LEAST_SHARED_SHIFT) ** 2 * (1 + self._alike)
        covariance = shared + unit**2 * (np.diag(own**2) + self._corrected)
        typical = np.average(self.odds, axis=0, weights=self.movable) * self._is_statement
        centre = typical.sum() / max(self._is_statement.sum(), 1)
        expected = _LEAN * (typical - centre) * self._is_statement
        base, constant = self.odds - expected * self.movable, np.ones((len(self.odds), 1))
        found = self._fitted(base, self.movable, constant, covariance, _SOFTNESS * unit)
        shifts = (expected - found[:, 0]).tolist()
        return [dict(zip(self.leaves, map(_threshold, fit), strict=True)) for fit in shifts]

    def heads(self, base: Array, applies: Array, features: Array) -> Array:
        """Return the weights, by fit, feature and leaf, of a term to add where it `applies`."""
        covariance = self._alike + _OWN_ERROR * np.eye(len(self.leaves)) + self._corrected
        return self._fitted(base, applies, features, covariance, softness=1.0)

    def _fitted(
        self, base: Array, applies: Array, features: Array, covariance: Array, softness: float
    ) -> Array:
        """Return the likeliest weights, by Nesterov's method.

        Along the principal axes of the features and of the prior, the bound on the curvature is
        diagonal. So each coordinate takes the longest step that is safe for it.
        """
        row_weights = self._weights[:, 0].sum(axis=0)
        _, sizes, axes = np.linalg.svd(features * row_weights[:, None] ** 0.5, full_matrices=False)
        variances, directions = np.linalg.eigh(covariance)
        rows, loadings = features @ axes.T, (directions * variances.clip(0) ** 0.5).T
        steps = 1 / (1 + np.outer(sizes**2, variances) / (2 * softness) ** 2)

        def slope(margins: Array) -> Array:
            return np.asarray(self._weights * chance(-margins / softness) / softness)

        now = before = np.zeros((self._weights.shape[1], *steps.shape))
        if rows.shape[1] == 1:
            # Only the deciding clause has a gradient, so one that is far off can stay hidden.
            # The search starts at the best point of a grid over the prior's two widest axes.
            widest = loadings[-2:]
            grid = np.array(list(product(_GRID, repeat=len(widest))))
            odds = base + rows * (grid @ widest)[:, None] * applies
            margins = self._margins.of_leaves(self.leaves, odds)
            losses = np.einsum("cfr,cgr->fg", self._weights, np.logaddexp(0, -margins / softness))
            best = (losses + np.square(grid).sum(axis=1) / 2).argmin(axis=1)
            now[:, 0, -len(widest) :] = grid[best]
        for count in range(_STEPS):
            ahead = now + count / (count + 3) * (now - before)
            odds = (base + rows @ ahead @ loadings * applies).astype(np.float32)
            gradient = self._margins.gradient(self.leaves, odds, slope) * applies
            before, now = now, ahead + steps * (rows.T @ gradient @ loadings.T - ahead)
        return np.asarray(axes.T @ now @ loadings, np.float32)


def _balanced(labelled: Labelled, margins: Margins, held_out: Sequence[Collection[int]]) -> Array:
    """Return weights by case, fit and row, in which a rare value counts as much as any other."""
    weights = np.zeros((len(margins.cases), len(held_out), len(labelled.rows)), np.float32)
    for fit, left_out in enumerate(map(set, held_out)):
        kept = [(at, row) for at, row in enumerate(labelled.rows) if at not in left_out]
        counts = Counter(case for _, row in kept for case in row.labels.items())
        for case, (output, value) in enumerate(margins.cases):
            rows = [at for at, row in kept if row.labels.get(output) == value]
            shares = [count for (name, _), count in counts.items() if name == output]
            weights[case, fit, rows] = sum(shares) / max(len(shares) * len(rows), 1)
    return weights


def _threshold(shift: float) -> float:
    """Return it rounded for reading, to three digits of its distance from the nearer of 0 and 1."""
    tail = 1 / (1 + math.exp(min(abs(shift), _FURTHEST)))
    return round(tail if shift < 0 else 1 - tail, 2 - math.floor(math.log10(tail)))
