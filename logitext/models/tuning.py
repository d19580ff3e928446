"""What `tune` fitted, and the judge and clauses that it holds for: thresholds and a learnt judge.

A threshold is applied by moving the judge's probability so that the threshold lands on one half.
Confidences and repairs then need to know nothing of it, and the store keeps the raw answers.
"""

import json
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from logitext.errors import InputError, StaleTuning
from logitext.language.diagnostics import listed
from logitext.language.document import NLTC, Document
from logitext.language.exact import ExactTest, WordList
from logitext.language.formulas import Comparison, Formula, Gate
from logitext.models.interface import Model
from logitext.models.learnt.encodings import ENCODINGS
from logitext.models.learnt.heads import Guarantee, Learnt
from logitext.models.learnt.model import LearntModel
from logitext.models.store import digest


@dataclass(frozen=True, slots=True)
class Tuning:
    """Given only `thresholds`, it holds for any judge and any wording of those leaves."""

    thresholds: Mapping[str, float] = field(default_factory=dict)
    """By leaf, each strictly between 0 and 1."""
    clauses: Mapping[str, str] = field(default_factory=dict)
    """By leaf, a hash of the clause that its threshold and its heads were fitted to."""
    model: str | None = None
    judge: str | None = None
    """A hash of that model's weights, settings and prompt."""
    learnt: Learnt | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.thresholds, Mapping):
            raise InputError("thresholds are given as a mapping by leaf")
        for leaf, value in self.thresholds.items():
            if not isinstance(value, float) or not 0 < value < 1:
                raise InputError(
                    f"the threshold of `{leaf}` must be above 0 and below 1, not {value!r}"
                )

    @classmethod
    def fitted(
        cls,
        doc: Document,
        model: Model,
        thresholds: Mapping[str, float],
        learnt: Learnt | None = None,
    ) -> Self:
        names = [*thresholds, *(head.leaf for head in (learnt.heads if learnt else ()))]
        clauses = {name: _clause_hash(doc, doc.leaves[name]) for name in names}
        return cls(thresholds, clauses, model.name, _judge_hash(model), learnt)

    @property
    def guarantee(self) -> Guarantee | None:
        """How closely verdicts follow the full judge's, where a learnt judge goes before it."""
        return self.learnt.guarantee if self.learnt else None

    def judge_within(self, model: Model) -> Model:
        """What judges when the user names this model."""
        if not isinstance(model, LearntModel):
            teacher = self._teacher(model)
            return LearntModel.before(teacher, self.learnt) if self.learnt else teacher
        if not (self.learnt and self.learnt.region):
            raise InputError(
                "the model `learnt` needs a tuning that has learnt from unlabelled messages; "
                "run `logitext tune POLICY --unlabelled FILE`"
            )
        return LearntModel(self.learnt)

    def still_valid(self, doc: Document, model: Model, origin: str) -> "Tuning":
        """The part that holds for this document and judge, with a warning about the rest."""
        if not (self.thresholds or self.learnt):
            return self
        if not isinstance(model, LearntModel) and self.judge not in (
            None,
            _judge_hash(self._teacher(model)),
        ):
            other = "another version or setting of " * (self.model == model.name)
            _warn(f"ignoring {origin}: it was fitted to {other}the model `{self.model}`")
            return Tuning()
        if self.learnt and self.learnt.encoding not in ENCODINGS:
            _warn(f"ignoring {origin}: it was fitted to another version of the encoder")
            return Tuning()
        entries = {**dict.fromkeys(self.thresholds), **self.clauses}
        hashes = {name: _clause_hash(doc, leaf) for name, leaf in doc.leaves.items()}
        fitted_as = {n: old for n, words in hashes.items() if (old := _entry(entries, n, words))}
        if stale := [name for name in entries if name not in fitted_as.values()]:
            _warn(f"ignoring {origin} for {listed(stale)}: the clause has changed or gone")
        thresholds = {n: self.thresholds[o] for n, o in fitted_as.items() if o in self.thresholds}
        if learnt := self.learnt:
            heads = (
                head._replace(leaf=name)
                for name, old in fitted_as.items()
                for head in learnt.heads
                if head.leaf == old
            )
            learnt = replace(learnt, heads=tuple(heads))
            if learnt.guarantee and learnt.guarantee.logic != logic_hash(doc, thresholds):
                _warn(f"the guarantee in {origin} no longer holds, as the policy has changed")
                learnt = learnt.for_other_logic()
        clauses = {name: hashes[name] for name in fitted_as}
        return Tuning(thresholds, clauses, self.model, self.judge, learnt)

    def _teacher(self, model: Model) -> Model:
        """The model, or its quick judge if that is the one which was tuned."""
        quick = model.quick
        return quick if quick and self.judge == _judge_hash(quick) else model


def logic_hash(doc: Document, thresholds: Mapping[str, float]) -> str:
    """Of all that makes verdicts of a judge's answers, whatever the leaves' names and order."""

    def of(formula: Formula) -> str:
        hashes: dict[Formula, str] = {}
        for node in formula.nodes:
            parts = [hashes[term] for term in node.terms]
            if isinstance(node, Gate):
                parts = [str(node.bound), *sorted(map(repr, zip(node.weights, parts, strict=True)))]
            elif isinstance(node, Comparison):
                parts = [node.words]
            hashes[node] = digest(*parts, *(atoms.get(name, name) for name in node.reads))
        return hashes[formula]

    atoms = {n: f"{_clause_hash(doc, each)} {thresholds.get(n)}" for n, each in doc.leaves.items()}
    atoms |= {n: f"{atoms[each.leaf]} {each.confidence}" for n, each in doc.doubts.items()}
    atoms |= {name: _test_words(test) for name, test in doc.tests.items()}
    cases = (f"{o} {v} {of(doc.formula(o, v))}" for o in doc.outputs for v in doc.options(o))
    told = (
        f"{atoms[leaf.name]} {phrase} {of(doc.formula(name))}"
        for leaf in doc.leaves.values()
        for phrase, name in leaf.conditions
    )
    return digest(*sorted([*cases, *told]), of(doc.allowed))[:16]


def _test_words(test: ExactTest) -> str:
    entries = sorted(test.pattern.phrases) if isinstance(test.pattern, WordList) else ""
    return f"{test.words} {entries}"


def _entry(entries: Mapping[str, str | None], name: str, words: str) -> str | None:
    """What was fitted follows its clause's words, as reordering a list renames the items."""
    if name in entries and entries[name] in (None, words):
        return name
    return next((old for old in entries if entries[old] == words), None)


def _clause_hash(doc: Document, leaf: NLTC) -> str:
    phrases = [phrase for phrase, _ in leaf.phrases + leaf.conditions]
    texts = leaf.texts if len(doc.texts) > 1 else ()
    return digest(json.dumps([leaf.clause, phrases, texts, leaf.type, leaf.examples]))[:16]


def _judge_hash(model: Model) -> str:
    return digest(model.judge_identity() or model.name)[:16]


def _warn(what: str) -> None:
    warnings.warn(f"{what}; tune again", StaleTuning, stacklevel=3)
