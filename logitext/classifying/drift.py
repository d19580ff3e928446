"""Spot-check a tier that settles most messages, and say when the stream has drifted from tuning."""

import math
import warnings
from collections.abc import Container

from logitext.classifying.values import Message
from logitext.classifying.verdict import Findings, Verdict
from logitext.errors import StaleTuning
from logitext.language.document import Document
from logitext.logic.theory import Theory
from logitext.models.budget import Usage
from logitext.models.interface import UNFAMILIAR
from logitext.models.store import digest
from logitext.models.tuning import Tuning

_ONE_IN = 100
_WORSE = 4
"""Drift multiplies the odds of an outcome by this."""
_ALARM = 14
"""In log-likelihood: a steady stream raises a false alarm less than once in a million messages."""
_OUTCOMES = {
    "unfamiliar": "are unlike those that the judge learnt from",
    "passed_up": "go to the full judge",
    "overturned": "in the sample get another verdict from the full judge",
}


def is_sampled(message: Message) -> bool:
    """Return whether to check it. Only its texts decide, so it is judged alike everywhere."""
    return int(digest("sample", *message.texts.values()), 16) % _ONE_IN == 0


class SpotChecks:
    """Counts each outcome in the run's usage, and holds it to its rate by Page's CUSUM test."""

    def __init__(self, tuning: Tuning, doc: Document, usage: Usage) -> None:
        self._name, self._usage = doc.source.name, usage
        self._rates = tuning.guarantee.rates if tuning.guarantee else None
        self._sums = dict.fromkeys(_OUTCOMES, 0.0)

    def count(self, is_passed_up: bool, causes: Container[str]) -> None:
        """`causes` are those of the leaves that the first tier left unknown."""
        self._usage.screened += 1
        self._note("unfamiliar", UNFAMILIAR.cause in causes)
        self._note("passed_up", is_passed_up)

    def compared(self, theory: Theory, screened: Findings, full: Findings) -> Findings:
        """Return the findings that stand: the full judge's, if they give a verdict."""
        if not (verdict := Verdict(theory, full)).known:
            return screened
        self._usage.sampled += 1
        self._note("overturned", verdict != Verdict(theory, screened))
        return full

    def _note(self, outcome: str, is_met: bool) -> None:
        setattr(self._usage, outcome, getattr(self._usage, outcome) + is_met)
        if (rates := self._rates) is None:
            return
        # The expected rate is raised by what its few rows leave open.
        seen = getattr(rates, outcome) * rates.messages
        expected = min((seen + 2 * math.sqrt(seen) + 3) / rates.messages, 1)
        evidence = is_met * math.log(_WORSE) - math.log1p((_WORSE - 1) * expected)
        self._sums[outcome] = max(self._sums[outcome] + evidence, 0)
        if self._sums[outcome] > _ALARM:
            self._rates = None  # One notice is enough.
            self._usage.drifts += 1
            what = f"far more messages than in tuning {_OUTCOMES[outcome]}"
            notice = f"the stream of {self._name} has drifted: {what}; tune again on recent ones"
            warnings.warn(notice, StaleTuning, stacklevel=2)
