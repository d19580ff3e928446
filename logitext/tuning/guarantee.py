"""Decide how sure a head must be for its answer to stand, and bound how often a value is missed.

Each value of each output has a *level*: the value is ruled out only by heads whose log-odds are
further than that from zero. A higher level passes up more messages, and misses the value less.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from logitext.classifying.verdict import Verdict
from logitext.models.learnt.heads import SUREST
from logitext.tuning.distilling import Mask, Rows, Student
from logitext.tuning.margins import CERTAIN, Array, Margins, chance

SHARES = (0.04, 0.08, 0.16, 0.32, 1.0)
"""Of the messages, to pass up, in order. Heads that need more save too little for the risk."""
_SURE = 2.0
"""The margin from which the full judge counts as sure of a verdict: 88%."""
_SURE_MISSES = 0.04
"""The share of its sure verdicts that may be lost, as a mean over any one output's values."""
_FOR_RARE = 0.02
_FOR_ONE_RARE = 0.005
_SURE_ENOUGH = 4.0
"""At the first share, a head this sure (98%) stands even if less is then passed up."""
_HIGHEST = 30.0
_ROUNDING = 1e-3
_TIES = 0.05
"""A head that has learnt nothing gives one answer to all. No level may sit on that answer, or
rounding would decide whether it stands."""
_HALVINGS = 40


class LevelSearch:
    """Works on held-out log-odds. `sample` holds the rows that were drawn at random."""

    def __init__(
        self,
        student: Student,
        margins: Margins,
        familiar: Mask,
        sample: Rows,
        rare: Mapping[str, bool],
    ) -> None:
        self._student, self._margins, self._sample = student, margins, sample
        self._own, self._trusted = student.alone(), student.answers & familiar
        self._full = student.teacher
        self._of_full = self._of_cases(self._full)[:, sample]
        self._of_own = self._of_cases(np.where(self._trusted, self._own, self._full))[:, sample]
        # For each case and leaf, whether a no, and whether a yes, can help to rule the case out.
        polarities = margins.polarities(student.leaves)
        either = margins.reads(student.leaves) & (polarities == 0)
        either |= ~margins.reads(student.leaves).any(axis=0)
        self._rules_out = np.array([(polarities > 0) | either, (polarities < 0) | either])
        self._least = np.zeros((2, len(student.leaves)))
        # A head that has seen few such messages is not trusted on those that most resemble them.
        share = min(_FOR_ONE_RARE, _FOR_RARE / max(len(rare), 1))
        for place, name in enumerate(student.leaves):
            if name in rare:
                sign = -1 if rare[name] else 1
                level = np.quantile(self._own[sample, place] * sign, share)
                # A head that has learnt nothing gives one answer to all, and that must stand.
                surest = SUREST - student.cuts[place] * sign
                self._least[int(not rare[name]), place] = min(level, surest) - _ROUNDING

    def passing_up(self, share: float) -> Array:
        """Return levels that leave up to this share open. A rarer value gets more of it."""
        parts = 1 / np.sqrt((self._of_full > 0).mean(axis=1) + 0.01)
        outputs = len({output for output, _ in self._margins.cases})
        highest = _SURE_ENOUGH * (share / SHARES[0]) ** 0.5 if share < 1 else _HIGHEST
        levels = np.full(len(parts), highest, np.float32)
        for case, own in enumerate(self._of_own if share < 1 else ()):
            ruled_out = np.sort(-own[own < 0])
            part = min(parts[case] / parts.sum() * outputs**0.5, 1)
            if (count := round(share * part * len(own))) < len(ruled_out):
                levels[case] = min(ruled_out[count] + _TIES, highest)
        return levels

    def missing(self, allowed: Sequence[int], verdicts: Sequence[Verdict]) -> Array:
        """Return the lowest levels at which each value could be missed at most so many times.

        This is a fixed-sequence test from the highest level down. A row is at risk at a level if
        the value rests on a clause whose head is wrong and surer than that, which, unlike a miss
        itself, never stops being so at a lower one.
        """
        is_wrong = self._trusted & ((self._own > 0) != (self._full > 0))
        safety = np.where(is_wrong, 1 / np.maximum(np.abs(self._own), 1 / CERTAIN), CERTAIN)
        safe = self._of_cases(np.sign(self._full) * safety)[:, self._sample]
        levels = np.zeros(len(safe), np.float32)
        for case, (output, value) in enumerate(self._margins.cases):
            has_value = [verdict[output] == value for verdict in verdicts]
            risks = np.sort(1 / np.maximum(safe[case, has_value], 1 / _HIGHEST))[::-1]
            if allowed[case] < len(risks):
                levels[case] = risks[allowed[case]] + _ROUNDING
        return levels

    def keeps_the_sure(self, share: float, least: Array | float = 0) -> bool:
        """Return whether passing up this share loses few of the full judge's sure verdicts."""
        if share == 1:
            return True
        no, yes = self._sides(np.maximum(self.passing_up(share), least))
        stands = self._trusted & ((self._own <= -no) | (self._own > yes))
        found = self._of_cases(np.where(stands, self._own, self._full))[:, self._sample] > 0
        is_sure = self._of_full >= _SURE
        lost = (is_sure & ~found).sum(axis=1) / np.maximum(is_sure.sum(axis=1), 1)
        outputs = np.array([output for output, _ in self._margins.cases])
        return all(lost[outputs == output].mean() <= _SURE_MISSES for output in outputs)

    def by_leaf(self, levels: Array) -> dict[str, tuple[float, float]]:
        """Return the levels as probabilities, for `Head.doubt`."""
        no, yes = self._sides(levels)
        bands = zip(chance(-no).tolist(), chance(yes).tolist(), strict=True)
        return dict(zip(self._student.leaves, bands, strict=True))

    def _sides(self, levels: Array) -> Array:
        """Return, for each leaf, how sure a no must be, and a yes."""
        return np.asarray(np.maximum((self._rules_out * levels[:, None]).max(axis=1), self._least))

    def _of_cases(self, odds: Array) -> Array:
        return np.array(self._margins.of_cases(self._student.named(odds)))


def least_share(messages: int, missed: int, risk: float) -> float:
    """Return the Clopper-Pearson bound: the true share is lower only with probability `risk`."""
    low, high = 0.0, 1.0
    for _ in range(_HALVINGS):
        share = (low + high) / 2
        low, high = (share, high) if _binomial(messages, share)[missed] <= risk else (low, share)
    return low


def most_misses(messages: int, share: float, risk: float) -> int:
    """Return the most misses at which `share` may be claimed, or -1 if none is too many."""
    return int((_binomial(messages, share) <= risk).sum()) - 1


def messages_needed(share: float, risk: float) -> int:
    """Return the fewest that could support the claim, if none were missed."""
    return math.ceil(math.log(risk) / math.log(share))


def _binomial(messages: int, share: float) -> Array:
    """Return the chance of at most each number of misses, if this share is found."""
    missed = np.arange(messages + 1)
    factorials = np.log(missed.clip(1)).cumsum()
    ways = factorials[-1] - factorials - factorials[::-1]
    exactly = np.exp(ways + missed[::-1] * math.log(share) + missed * math.log1p(-share))
    return np.cumsum(exactly)
