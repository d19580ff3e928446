"""Correct the heads with labels of the outputs, through the logic.

A label is likelier the larger its value's margin, and the margin is that of one deciding clause, so
that is where the gradient arrives. The prior pulls every clause towards the full judge. It expects
clauses that push an output the same way to err together, which lets a few labels teach all of them
and leaves their order, and so the reasons, nearly as they were.
"""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from logitext.classifying.labelled import Labelled
from logitext.classifying.verdict import Verdict
from logitext.tuning.distilling import Student, Texts, chance
from logitext.tuning.margins import Array, Margins

_OWN_ERROR = 0.15
"""The variance of a clause's own error, beside that which it shares."""
_CORRECTED_ERROR = 2.0
"""The same, where a person has given the clause's value."""
_STEPS = 60


def correct(
    student: Student,
    taught: Labelled,
    places: Sequence[int],
    verdicts: Sequence[Verdict],
    folds: Sequence[Collection[int]],
    *,
    screens: bool,
) -> None:
    """Change the student. `places` holds its row for each labelled one, and `folds` divides those.

    The labels are fitted as the full judge will give verdicts, with the heads' log-odds added to
    its own, and if the student `screens`, also as the heads will give them alone.
    """
    doc, leaves = student.doc, student.leaves
    margins = Margins(doc, taught.outputs, [verdicts[place] for place in places])
    is_clause = np.array([name not in doc.outputs for name, _ in margins.cases])
    weights = _balanced(taught, margins, [(), *folds])
    answers, alone = student.answers[places], student.alone()[places]
    starts = np.array([alone + student.teacher[places] * answers, alone][: 1 + screens])
    covariance = _covariance(margins.polarities(leaves)[~is_clause])
    reads = {
        texts: np.array([doc.leaves[name].texts == texts for name in leaves], np.float32)
        for texts in student.features
    }
    x = {texts: each.scaled[places] for texts, each in student.features.items()}
    kernels = {t: each @ each.T for t, each in x.items() if len(each) < each.shape[1]}

    def change(duals: Array) -> Array:
        """Of each leaf's log-odds, by fit and row."""

        def of(texts: Texts) -> Array:
            spread = kernels[texts] @ duals if kernels else x[texts] @ (x[texts].T @ duals)
            return np.asarray(spread * reads[texts])

        return np.asarray((sum(map(of, x)) + duals.sum(axis=1, keepdims=True)) * answers)

    def pull(duals: Array) -> Array:
        """The labels' gradient, passed through the prior. At the optimum it equals the duals."""
        odds = starts[:, None] + change(duals)
        total = np.zeros_like(duals)
        for case, margin in enumerate(margins.of_cases(student.named(odds))):
            rows = np.flatnonzero(weights[0, case])
            own = odds[:, :, rows]
            margin = np.broadcast_to(margin, odds.shape[:-1])[:, :, rows, None]
            slopes = (np.abs(own) == np.abs(margin)) * np.sign(own * margin) * answers[rows]
            gradient = (slopes * chance(-margin)).mean(axis=0) * weights[:, case, rows, None]
            is_given = is_clause[case]
            total[:, rows] += gradient * _CORRECTED_ERROR if is_given else gradient @ covariance
        return total

    # Nesterov's method, with a step that the steepest curvature allows.
    step = 1 / (1 + weights[0].sum() * (1 + is_clause.any()) / 2)
    duals = before = np.zeros((len(weights), *alone.shape), np.float32)
    for count in range(_STEPS):
        ahead = duals + count / (count + 3) * (duals - before)
        before, duals = duals, (ahead + step * (pull(ahead) - ahead)).astype(np.float32)

    changes = np.zeros(student.teacher.shape, np.float32) + duals[0].sum(axis=0)
    for texts, features in student.features.items():
        added = x[texts].T @ duals[0] * reads[texts]
        student.weights += added[:, student.leaf_of]
        changes += features.scaled @ added
    student.biases += duals[0].sum(axis=0)[student.leaf_of]
    for fold, without in zip(folds, change(duals)[1:], strict=True):
        changes[[places[row] for row in fold]] = without[list(fold)]
    student.held_out += changes[:, student.leaf_of]


def _covariance(polarities: Array) -> Array:
    shared = polarities.T @ polarities
    spread = np.sqrt(np.maximum(shared.diagonal(), 1))
    return np.asarray(shared / np.outer(spread, spread) + _OWN_ERROR * np.eye(len(shared)), "f4")


def _balanced(taught: Labelled, margins: Margins, held_out: Sequence[Collection[int]]) -> Array:
    """By fit, case and row. An output's values count alike, however rare."""
    weights = np.zeros((len(held_out), len(margins.cases), len(taught.rows)), np.float32)
    for fit, left_out in enumerate(map(set, held_out)):
        kept = [(at, row) for at, row in enumerate(taught.rows) if at not in left_out]
        counts = Counter(case for _, row in kept for case in row.labels.items())
        for case, (output, value) in enumerate(margins.cases):
            rows = [at for at, row in kept if row.labels.get(output) == value]
            shares = [count for (name, _), count in counts.items() if name == output]
            weights[fit, case, rows] = sum(shares) / max(len(shares) * len(rows), 1)
    return weights
