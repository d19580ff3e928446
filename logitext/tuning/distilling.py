"""Fit a head for each clause to the full judge's log-odds.

Ridge regression learns from how near each answer came to yes, so a clause that is seldom true still
teaches from every message. It also gives, exactly and cheaply, each row's prediction by a head that
was fitted without that row and its near copies. Those predictions then set each head's scale.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from logitext.classifying.verdict import Verdict
from logitext.language.document import NLTC, Document
from logitext.models.learnt.encoder import packed, unpacked
from logitext.models.learnt.heads import BUCKETS, EMBEDDING, SUREST, FamiliarRegion, Head
from logitext.tuning.fitting import LabelFit
from logitext.tuning.margins import Array, Margins, chance, margin_of

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Texts = tuple[str, ...]
"""The text variables that a clause reads."""

_BUCKETS_WEIGHT = 0.6
_RIDGE = 1.0
_SATURATION = 3.0
"""Log-odds are squashed towards this, so that no head spends itself on degrees of certainty."""
_LEAST_ROWS = 20
_NEAR_COPY = 0.6
"""The cosine of two texts' runs of characters, from which one gives the other's answer away."""
_MOST_COPIES = 16
_NEWTON_STEPS = 25
_SHIFTS = np.array(sorted(np.arange(-3, 3.01, 0.05), key=abs), np.float32)
_FACTORS = np.arange(1, 3.01, 0.125)
_AXES = 24
_REGION_FOLDS = 5
_UNFAMILIAR = 0.01


class Features:
    """Of every row, centred and scaled. A row that the encoder cannot read is all zeros."""

    def __init__(self, encoded: Sequence[Array | None], lengths: Sequence[int]) -> None:
        nothing = np.zeros(EMBEDDING + BUCKETS, np.float32)
        self.raw = np.array([nothing if each is None else each for each in encoded])
        self.readable = np.array([each is not None for each in encoded])
        self.lengths = np.array(lengths)
        known = self.raw[self.readable] if self.readable.any() else self.raw
        self.centre = known.mean(axis=0)
        parts = np.split(known.var(axis=0), [EMBEDDING])
        spreads = np.sqrt([part.sum() + 1e-6 for part in parts])
        self.scale = np.repeat([1, _BUCKETS_WEIGHT] / spreads, [EMBEDDING, BUCKETS]).astype("f4")
        self.scaled = self.scaling(self.raw) * self.readable[:, None]

    def scaling(self, raw: Array) -> Array:
        return np.asarray((raw - self.centre) * self.scale)


class Student:
    """The heads while they are being fitted. Arrays are by row, and then by head or by leaf."""

    def __init__(
        self,
        doc: Document,
        features: Mapping[Texts, Features],
        verdicts: Sequence[Verdict],
        thresholds: Mapping[str, float],
        leaves: Iterable[str],
    ) -> None:
        """The verdicts are under these thresholds, from which its log-odds are measured too."""
        self.doc, self.features = doc, features
        rows: defaultdict[tuple[str, tuple[bool, ...]], list[int]] = defaultdict(list)
        # Where the logic asks whether the judge is unsure, only the full judge can say.
        doubted = {doubt.leaf for doubt in doc.doubts.values()}
        for leaf in map(doc.leaves.__getitem__, leaves):
            if leaf.type == "bool" and leaf.texts and leaf.name not in doubted:
                for row in np.flatnonzero(features[leaf.texts].readable).tolist():
                    if (conditions := _conditions(leaf, verdicts[row])) is not None:
                        rows[leaf.name, conditions].append(row)
        self.keys = [key for key in rows if len(rows[key]) >= _LEAST_ROWS]
        self.leaves = list(dict.fromkeys(name for name, _ in self.keys))
        self.leaf_of = np.array([self.leaves.index(name) for name, _ in self.keys], np.intp)
        self.cuts = log_odds(np.array([thresholds.get(name, 0.5) for name in self.leaves]))
        odds = [[margin_of(verdict, name, {}) for name in self.leaves] for verdict in verdicts]
        self.teacher: Array = np.array(odds, np.float32).reshape(len(verdicts), -1)
        """By leaf. As in `Margins`, unknown is zero."""
        self.applies = np.zeros((len(verdicts), len(self.keys)), bool)
        for head, key in enumerate(self.keys):
            self.applies[rows[key], head] = True
        self.answers = self.by_leaf(np.ones(self.applies.shape, np.float32)) > 0
        """Whether a head answers for the leaf in the row."""
        self.weights = np.zeros((EMBEDDING + BUCKETS, len(self.keys)), np.float32)
        self.biases = np.zeros(len(self.keys), np.float32)
        self.held_out = np.zeros(self.applies.shape, np.float32)
        """By head, each from a fit that did not see its row."""
        alike: defaultdict[tuple[Texts, bytes], list[int]] = defaultdict(list)
        for head, (name, _) in enumerate(self.keys):
            alike[doc.leaves[name].texts, self.applies[:, head].tobytes()].append(head)
        for (texts, _), heads in alike.items():
            self._fit(features[texts], heads)

    def by_leaf(self, by_head: Array) -> Array:
        """Return, in each row, that of the head which applies."""
        choice = np.eye(len(self.leaves), dtype=np.float32)[self.leaf_of]
        return np.asarray((by_head * self.applies) @ choice)

    def named(self, odds: Array) -> dict[str, Array]:
        """Return them by the leaves' names, for `Margins.of_cases`."""
        return {name: odds[..., place] for place, name in enumerate(self.leaves)}

    def alone(self) -> Array:
        """Return, by leaf, the held-out log-odds, or the teacher's where no head answers."""
        return np.where(self.answers, self.by_leaf(self.held_out), self.teacher)

    def as_answered(self) -> NDArray[np.float64]:
        """Return, by head, the held-out log-odds as the learnt judge would give them."""
        return np.add(self.held_out, self.cuts[self.leaf_of], dtype=float).clip(-SUREST, SUREST)

    def predict(self, raw: Mapping[Texts, Array]) -> Array:
        """Return the log-odds, by head, of other messages."""
        each = {texts: self.features[texts].scaling(raw[texts]) @ self.weights for texts in raw}
        own = [each[self.doc.leaves[name].texts][:, at] for at, (name, _) in enumerate(self.keys)]
        return np.asarray(np.transpose(own) + self.biases)

    def match_shares(self, margins: Margins, rows: Rows) -> None:
        """Lean the heads until each value is as common as the teacher makes it.

        A message can be likely to meet one clause or another, yet unlikely to meet any given one.
        """
        targets = margins.of_cases(self.named(self.teacher))
        free = np.ones(len(self.leaves), np.float32)
        for case, target in enumerate(targets):
            if (lean := margins.polarities(self.leaves)[case] * free).any():
                shifted = self.alone() + _SHIFTS[:, None, None] * (lean * self.answers)
                counts = (margins.of_cases(self.named(shifted))[case][..., rows] > 0).sum(axis=-1)
                shift = _SHIFTS[np.abs(counts - (target[rows] > 0).sum()).argmin()] * lean
                self.biases += shift[self.leaf_of]
                self.held_out += shift[self.leaf_of]
                free[lean != 0] = 0

    def calibrate(self, margins: Margins, rows: Rows) -> None:
        """Scale the heads so that a verdict's margin is its log-odds of being the teacher's.

        This changes confidences, and no value.
        """
        own, targets = (margins.of_cases(self.named(each)) for each in (self.alone(), self.teacher))
        signed = (np.array(own) * np.sign(targets))[:, rows].ravel()
        factor = _FACTORS[np.logaddexp(0, -_FACTORS[:, None] * signed).sum(axis=1).argmin()]
        for each in (self.weights, self.biases, self.held_out):
            each *= factor

    def correct(
        self,
        fit: LabelFit,
        places: Sequence[int],
        folds: Sequence[Sequence[int]],
        thresholds: Sequence[Mapping[str, float]],
    ) -> None:
        """Fit the mean of the heads' and the teacher's log-odds to the labels of these rows.

        `thresholds` are by fit. Each labelled row's held-out log-odds are then its own fold's.
        """
        spread = np.array([[own == name for name in fit.leaves] for own in self.leaves], np.float32)
        applies = self.answers[places] @ spread * fit.movable
        cuts = log_odds(np.array([[each.get(n, 0.5) for n in fit.leaves] for each in thresholds]))
        alone = (self.alone()[places] + self.cuts) @ spread
        base = fit.odds + (alone - fit.odds) / 2 * applies - cuts[:, None] * fit.movable
        for texts, features in self.features.items():
            reads = np.array([self.doc.leaves[name].texts == texts for name in fit.leaves])
            x = np.pad(features.scaled, ((0, 0), (0, 1)), constant_values=1)
            weights = fit.heads(base, applies * reads, x[places]) * reads
            by_fit = x[places] @ weights
            base, changes = base + by_fit * applies, x @ weights[0]
            for fold, without in zip(folds, by_fit[1:], strict=True):
                changes[[places[row] for row in fold]] = without[list(fold)]
            to_heads = 2 * spread[self.leaf_of].T  # The heads are half of the mean.
            self.weights += weights[0, :-1] @ to_heads
            self.biases += weights[0, -1] @ to_heads
            self.held_out += changes @ to_heads

    def heads(self, doubts: Mapping[str, tuple[float, float]]) -> tuple[Head, ...]:
        """Return them over the encoder's own features, and with the thresholds put back."""
        found = []
        for head, (name, conditions) in enumerate(self.keys):
            features = self.features[self.doc.leaves[name].texts]
            weights = packed(self.weights[:, head] * features.scale)
            at_centre = unpacked(weights, EMBEDDING + BUCKETS)[0] @ features.centre
            bias = float(self.biases[head] + self.cuts[self.leaf_of[head]] - at_centre)
            bias, doubt = round(bias, 4), doubts.get(name, (0, 1))
            found.append(
                Head(leaf=name, conditions=conditions, weights=weights, bias=bias, doubt=doubt)
            )
        return tuple(found)

    def _fit(self, features: Features, heads: list[int]) -> None:
        """These heads have the same rows."""
        applies, scaled = self.applies[:, heads[0]], features.scaled
        odds = self.teacher[applies][:, self.leaf_of[heads]]
        targets = _SATURATION * np.tanh(odds / _SATURATION)
        centre, mean = scaled[applies].mean(axis=0), targets.mean(axis=0)
        x = scaled[applies] - centre
        if len(x) < x.shape[1]:
            solver = np.linalg.inv(x @ x.T + _RIDGE * np.eye(len(x), dtype="f4")) @ x
        else:
            solver = x @ np.linalg.inv(x.T @ x + _RIDGE * np.eye(x.shape[1], dtype="f4"))
        weights = solver.T @ (targets - mean)
        scores = (scaled - centre) @ weights + mean
        residuals, runs = targets - scores[applies], features.raw[applies, EMBEDDING:]
        for at, row in enumerate(np.flatnonzero(applies)):
            likeness = runs @ runs[at]
            likeness[at] = np.inf
            out = np.argsort(-likeness)[: min((likeness > _NEAR_COPY).sum(), _MOST_COPIES)]
            kept = np.eye(len(out)) - x[out] @ solver[out].T - 1 / len(x)
            scores[row] = targets[at] - np.linalg.solve(kept, residuals[out])[0]
        slope, offset = _platt(scores[applies] - mean, chance(odds))
        self.weights[:, heads] = weights * slope
        self.biases[heads] = offset - centre @ weights * slope
        self.held_out[:, heads] = (scores - mean) * slope + offset


def region_of(features: Sequence[Features], rows: Rows) -> tuple[FamiliarRegion, list[Mask]]:
    """Return where these rows lie, and for each of `features`, which rows lie there too."""
    places = np.arange(len(features[0].raw))
    is_fitted = np.isin(places, rows)

    def plane(kept: Mask) -> tuple[Array, Array]:
        points = np.concatenate([f.raw[kept & f.readable, :EMBEDDING] for f in features])
        offsets = points - points.mean(axis=0)
        return points.mean(axis=0), np.linalg.eigh(offsets.T @ offsets)[1][:, -_AXES:].T

    distances = np.zeros((len(features), len(places)))
    for fold in range(_REGION_FOLDS):
        is_out = places % _REGION_FOLDS == fold
        centre, axes = plane(is_fitted & ~is_out)
        offsets = np.array([each.raw[is_out, :EMBEDDING] for each in features]) - centre
        distances[:, is_out] = np.square(offsets).sum(-1) - np.square(offsets @ axes.T).sum(-1)
    seen = np.array([each.readable for each in features]) & is_fitted
    reach = float(np.quantile(distances[seen], 1 - _UNFAMILIAR))
    longest = int(np.array([each.lengths for each in features])[seen].max())
    centre, axes = plane(is_fitted)
    familiar = [
        each.readable & (far <= reach) & (each.lengths <= longest)
        for each, far in zip(features, distances, strict=True)
    ]
    region = FamiliarRegion(
        centre=packed(centre), axes=packed(axes), reach=round(reach, 5), longest=longest
    )
    return region, familiar


def log_odds(chances: Array) -> Array:
    return np.asarray(np.log(chances / (1 - chances)), np.float32)


def _conditions(leaf: NLTC, verdict: Verdict) -> tuple[bool, ...] | None:
    """Return the values of the Booleans that a judged leaf refers to, if all are known."""
    if leaf.name not in verdict.findings.probabilities:
        return None
    values = tuple(verdict[name] for _, name in leaf.conditions)
    return None if None in values else tuple(map(bool, values))


def _platt(scores: Array, chances: Array) -> tuple[Array, Array]:
    """Return the slope and offset that best turn each column's centred scores into log-odds."""
    chances = (chances * len(chances) + 0.5) / (len(chances) + 1)  # Never seen is not impossible.
    design = np.stack([scores.T, np.ones_like(scores.T)], axis=-1)
    fit = np.stack([np.zeros(len(design)), log_odds(chances.mean(axis=0))], axis=-1)
    pull = np.array([0.1, 1e-3])  # of the slope towards one
    for _ in range(_NEWTON_STEPS):
        guess = chance(design @ fit[..., None])
        gradient = (design * (guess - chances.T[..., None])).sum(axis=1) + pull * (fit - [1, 0])
        curvature = (design * guess * (1 - guess)).swapaxes(1, 2) @ design + np.diag(pull)
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        fit -= step / np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)
    # Left out of a fit that learns nothing, a row scores against its own value.
    return fit[:, 0].clip(0).astype(np.float32), fit[:, 1].astype(np.float32)
