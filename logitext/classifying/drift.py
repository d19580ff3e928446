"""Watch the learnt judge at work, and say when the stream is no longer the one that it learnt."""

import math
import warnings

from logitext.classifying.run import Run
from logitext.classifying.values import Message
from logitext.errors import StaleTuning
from logitext.models.learnt.heads import Learnt, Rates
from logitext.models.store import digest

_ONE_IN = 100
_WORSE = 4
"""Drift multiplies the odds of a fate by this."""
_ALARM = 14
"""In log-likelihood: a steady stream raises a false alarm less than once in a million messages."""
_FATES = {
    "unfamiliar": "are unlike those that the judge learnt from",
    "passed_up": "go to the full judge",
    "overturned": "in the sample get another verdict from the full judge",
}


def is_sampled(message: Message) -> bool:
    """By its texts alone, so that a message is judged in the same way wherever it comes."""
    return int(digest("sample", *message.texts.values()), 16) % _ONE_IN == 0


class DriftWatch:
    """Counts each fate in the run's usage, and holds it to its rate by Page's CUSUM test."""

    def __init__(self, learnt: Learnt, name: str, run: Run) -> None:
        self.has_drifted = False
        self._name, self._run = name, run
        rates = learnt.guarantee and learnt.guarantee.rates
        self._costs = {fate: _cost(rates, fate) for fate in _FATES} if rates else {}
        self._sums = dict.fromkeys(_FATES, 0.0)

    def screened(self, *, passed_up: bool, unfamiliar: bool) -> None:
        usage = self._run.usage
        usage.screened += 1
        usage.passed_up += passed_up
        usage.unfamiliar += unfamiliar
        self._note("unfamiliar", unfamiliar)
        self._note("passed_up", passed_up)

    def sampled(self, *, overturned: bool) -> None:
        usage = self._run.usage
        usage.sampled += 1
        usage.overturned += overturned
        self._note("overturned", overturned)

    def _note(self, fate: str, is_met: bool) -> None:
        if self.has_drifted or not self._costs:
            return
        self._sums[fate] = max(self._sums[fate] + is_met * math.log(_WORSE) - self._costs[fate], 0)
        if self._sums[fate] > _ALARM:
            self.has_drifted = True
            self._run.usage.drifts += 1
            what = f"far more messages than in tuning {_FATES[fate]}"
            notice = f"the stream of {self._name} has drifted: {what}; tune again on recent ones"
            warnings.warn(notice, StaleTuning, stacklevel=2)


def _cost(rates: Rates, fate: str) -> float:
    """What each message takes off the sum. The rate is raised by what its few rows leave open."""
    seen: float = getattr(rates, fate) * rates.messages
    return math.log1p((_WORSE - 1) * min((seen + 2 * math.sqrt(seen) + 3) / rates.messages, 1))
