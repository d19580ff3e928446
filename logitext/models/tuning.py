"""What `tune` fitted, and the judge and the questions that it holds for.

It has up to three parts. Thresholds and corrections come from labels, and a learnt judge from
unlabelled messages. They are applied when an answer is read, so the store keeps the raw answers.
"""

import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from logitext.errors import InputError, StaleTuning
from logitext.language.diagnostics import listed
from logitext.language.document import Document
from logitext.language.exact import ExactTest, WordList
from logitext.language.formulas import Comparison, Formula, Gate
from logitext.models.interface import Cascade, Model, Questions
from logitext.models.learnt import CORRECTIONS, LEARNT, LearntModel
from logitext.models.store import digest

if TYPE_CHECKING:
    from logitext.models.learnt.heads import Guarantee, Head, Learnt


@dataclass(frozen=True, slots=True)
class Tuning:
    """Given only `thresholds`, it holds for any judge and any wording of those leaves."""

    thresholds: Mapping[str, float] = field(default_factory=dict)
    """By leaf, each strictly between 0 and 1."""
    clauses: Mapping[str, str] = field(default_factory=dict)
    """By leaf, a hash of the question that its threshold and its heads were fitted to."""
    model: str | None = None
    judge: str | None = None
    """A hash of that model's weights, settings and prompt."""
    learnt: "Learnt | None" = None
    """The judge that goes first, and settles what it is sure of."""
    corrections: "Learnt | None" = None
    """Heads that are pooled with the full judge, to mend what no threshold can."""
    reads_prose: bool = False
    """Whether the policy's prose is part of the questions in `clauses`."""
    evidence: Mapping[str, float] = field(default_factory=dict, compare=False)
    """How many labelled `rows` it was fitted to, and how it scored on them."""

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
        learnt: "Learnt | None" = None,
        corrections: "Learnt | None" = None,
    ) -> Self:
        """Return a tuning that holds for this judge, and for the questions as they are now."""
        judge, hashes = _judge_hash(model), question_hashes(doc, reads_prose=model.reads_prose)
        tuning = cls(thresholds, {}, model.name, judge, learnt, corrections, model.reads_prose)
        names = [*thresholds, *(head.leaf for head in tuning.heads)]
        return replace(tuning, clauses={name: hashes[name] for name in names})

    @property
    def guarantee(self) -> "Guarantee | None":
        """How closely verdicts follow the full judge's, where a learnt judge goes before it."""
        return self.learnt.guarantee if self.learnt else None

    @property
    def heads(self) -> "list[Head]":
        return [head for each in (self.learnt, self.corrections) if each for head in each.heads]

    def judge_within(self, model: Model) -> Model:
        """Return what judges when the user names this model."""
        if isinstance(model, LearntModel):
            if not self.learnt:
                raise InputError(
                    "the model `learnt` needs a tuning that has learnt from unlabelled messages; "
                    "run `logitext tune POLICY --unlabelled FILE`"
                )
            return LearntModel(self.learnt)
        judge = self._teacher(model)
        for name, heads in ((CORRECTIONS, self.corrections), (LEARNT, self.learnt)):
            if heads:
                judge = Cascade(LearntModel(heads, False, name), judge, weight=heads.weight)
        return judge

    def valid_part(
        self, doc: Document, model: Model, origin: str, notify: Callable[[str], object]
    ) -> "Tuning":
        """Return what holds for this document and judge, and give a notice of each other part."""
        if not (self.thresholds or self.heads):
            return self
        judge = None if isinstance(model, LearntModel) else _judge_hash(self._teacher(model))
        if judge and self.judge not in (None, judge):
            other = "another version or setting of " * (self.model == model.name)
            why = f"it was fitted to {other}the model `{self.model}`"
            if self.judge in (digest(each)[:16] for each in model.former_identities):
                why = f"its judge, an earlier version of the model `{self.model}`, is gone"
            notify(f"ignoring {origin}: {why}")
            return Tuning()

        entries = {**dict.fromkeys(self.thresholds), **self.clauses}
        hashes = question_hashes(doc, reads_prose=self.reads_prose)
        fitted_as = {n: old for n, words in hashes.items() if (old := _entry(entries, n, words))}
        if stale := [name for name in entries if name not in fitted_as.values()]:
            what = (
                "the clause, or the prose that the judge reads,"
                if self.reads_prose
                else "the clause"
            )
            notify(f"ignoring {origin} for {listed(stale)}: {what} has changed or gone")
        thresholds = {n: self.thresholds[o] for n, o in fitted_as.items() if o in self.thresholds}
        learnt = self.learnt and self.learnt.for_leaves(fitted_as)
        if (
            learnt
            and self.guarantee
            and self.guarantee.logic != logic_hash(doc, hashes, thresholds)
        ):
            notify(f"the guarantee in {origin} no longer holds, as the policy has changed")
            learnt = learnt.for_other_logic()
        return replace(
            self,
            thresholds=thresholds,
            clauses={name: hashes[name] for name in fitted_as},
            learnt=learnt,
            corrections=self.corrections and self.corrections.for_leaves(fitted_as),
        )

    def _teacher(self, model: Model) -> Model:
        """Return the model, or its quick judge if that is the one which was tuned."""
        quick = model.quick
        return quick if quick and self.judge == _judge_hash(quick) else model


TuningChoice = Tuning | str | os.PathLike[str] | bool | None
"""A tuning, its file, or `False` for none. Otherwise, the file beside the document, if any."""


def _warn(what: str) -> None:
    warnings.warn(f"{what}; tune again", StaleTuning, stacklevel=4)


def find_tuning(
    doc: Document, model: Model, choice: TuningChoice, notify: Callable[[str], object] = _warn
) -> Tuning:
    """Return the part of the chosen tuning that still holds."""
    if isinstance(choice, Tuning):
        return choice.valid_part(doc, model, "the tuning", notify)
    if isinstance(choice, bool | None):
        beside = file_beside(doc)
        if choice is False or beside is None or not beside.exists():
            return Tuning()
        choice = beside
    from logitext.models.tuning_file import read_tuning  # pydantic is slow to import

    return read_tuning(Path(choice), doc).valid_part(doc, model, Path(choice).name, notify)


def file_beside(doc: Document) -> Path | None:
    """Return `policy.tuning.json` for `policy.lt`, or `None` for a document with no file."""
    return doc.path and tuning_beside(doc.path)


def tuning_beside(policy: Path) -> Path:
    return policy.with_suffix(".tuning.json")


def question_hashes(doc: Document, *, reads_prose: bool) -> dict[str, str]:
    """Return, by leaf, its key in the store together with the variables whose texts it reads."""
    questions = Questions(doc, reads_prose=reads_prose)
    return {
        name: digest(questions.key_of(name), *(leaf.texts if len(doc.texts) > 1 else ()))[:16]
        for name, leaf in doc.leaves.items()
    }


def logic_hash(doc: Document, hashes: Mapping[str, str], thresholds: Mapping[str, float]) -> str:
    """Return a hash of all that makes verdicts of answers, whatever the leaves' names and order."""

    def hashed(node: Formula, parts: list[str]) -> str:
        if isinstance(node, Gate):
            parts = [str(node.bound), *sorted(map(repr, zip(node.weights, parts, strict=True)))]
        elif isinstance(node, Comparison):
            parts = [node.words]
        return digest(*parts, *(atoms.get(name, name) for name in node.reads))

    atoms = {name: f"{hashes[name]} {thresholds.get(name)}" for name in doc.leaves}
    atoms |= {n: f"{atoms[each.leaf]} {each.confidence}" for n, each in doc.doubts.items()}
    atoms |= {name: _test_words(test) for name, test in doc.tests.items()}
    cases = (
        f"{o} {v} {doc.formula(o, v).fold(hashed)}" for o in doc.outputs for v in doc.options(o)
    )
    conditions = (
        f"{atoms[leaf.name]} {phrase} {doc.formula(name).fold(hashed)}"
        for leaf in doc.leaves.values()
        for phrase, name in leaf.conditions
    )
    return digest(*sorted([*cases, *conditions]), doc.allowed.fold(hashed))[:16]


def _test_words(test: ExactTest) -> str:
    entries = sorted(test.pattern.phrases) if isinstance(test.pattern, WordList) else ""
    return f"{test.words} {entries}"


def _entry(entries: Mapping[str, str | None], name: str, words: str) -> str | None:
    """Return the name that a question was fitted under, as reordering a list renames its items."""
    if name in entries and entries[name] in (None, words):
        return name
    return next((old for old in entries if entries[old] == words), None)


def _judge_hash(model: Model) -> str:
    return digest(model.judge_identity() or model.name)[:16]
