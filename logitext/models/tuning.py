"""Thresholds that were fitted to labelled rows, and the judge and clauses that they hold for.

A threshold is applied by moving the judge's probability so that the threshold lands on one half.
Confidences and repairs then need to know nothing of it, and the store keeps the raw answers.
"""

import json
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from logitext.errors import InputError, StaleTuning
from logitext.language.diagnostics import listed
from logitext.language.document import NLTC, Document
from logitext.models.interface import Model
from logitext.models.store import digest


@dataclass(frozen=True, slots=True)
class Tuning:
    """Given only `thresholds`, it holds for any judge and any wording of those leaves."""

    thresholds: Mapping[str, float] = field(default_factory=dict)
    """By leaf, each strictly between 0 and 1."""
    clauses: Mapping[str, str] = field(default_factory=dict)
    """By leaf, a hash of the clause that its threshold was fitted to."""
    model: str | None = None
    judge: str | None = None
    """A hash of that model's weights, settings and prompt."""

    def __post_init__(self) -> None:
        if not isinstance(self.thresholds, Mapping):
            raise InputError("thresholds are given as a mapping by leaf")
        for leaf, value in self.thresholds.items():
            if not isinstance(value, float) or not 0 < value < 1:
                raise InputError(
                    f"the threshold of `{leaf}` must be above 0 and below 1, not {value!r}"
                )

    @classmethod
    def fitted(cls, doc: Document, model: Model, thresholds: Mapping[str, float]) -> Self:
        clauses = {name: _clause_hash(doc, doc.leaves[name]) for name in thresholds}
        return cls(thresholds, clauses, model.name, _judge_hash(model))

    def adjust(self, leaf: str, probability: float) -> float:
        threshold = self.thresholds.get(leaf)
        if threshold is None:
            return probability
        above, below = probability * (1 - threshold), (1 - probability) * threshold
        return above / (above + below)

    def judge_within(self, model: Model) -> Model:
        """The model, or its quick judge if that is the one which the thresholds were fitted to."""
        quick = model.quick
        return quick if quick and self.judge == _judge_hash(quick) else model

    def still_valid(self, doc: Document, model: Model, origin: str) -> "Tuning":
        """The part that holds for this document and judge, with a warning about the rest."""
        if self.thresholds and self.judge not in (None, _judge_hash(self.judge_within(model))):
            other = "another version or setting of " * (self.model == model.name)
            _warn(f"ignoring {origin}: it was fitted to {other}the model `{self.model}`")
            return Tuning()
        fitted_as = {
            name: old for name, leaf in doc.leaves.items() if (old := self._entry(doc, leaf))
        }
        if stale := [name for name in self.thresholds if name not in fitted_as.values()]:
            _warn(f"ignoring {origin} for {listed(stale)}: the clause has changed or gone")
        thresholds = {name: self.thresholds[old] for name, old in fitted_as.items()}
        return Tuning(thresholds, model=self.model, judge=self.judge)

    def _entry(self, doc: Document, leaf: NLTC) -> str | None:
        """A threshold follows its clause's words, as reordering a list renames the items."""
        words = _clause_hash(doc, leaf)
        if leaf.name in self.thresholds and self.clauses.get(leaf.name, words) == words:
            return leaf.name
        return next((name for name in self.thresholds if self.clauses.get(name) == words), None)


def _clause_hash(doc: Document, leaf: NLTC) -> str:
    phrases = [phrase for phrase, _ in leaf.phrases + leaf.conditions]
    texts = leaf.texts if len(doc.texts) > 1 else ()
    return digest(json.dumps([leaf.clause, phrases, texts, leaf.type, leaf.examples]))[:16]


def _judge_hash(model: Model) -> str:
    return digest(model.judge_identity() or model.name)[:16]


def _warn(what: str) -> None:
    warnings.warn(f"{what}; tune again", StaleTuning, stacklevel=3)
