"""Tune a policy, keeping of each fit only what holds up on rows that it never saw.

Labels give thresholds and perhaps corrections, and unlabelled messages give a learnt judge. A part
of the earlier tuning stays unless this run has the evidence to replace it.
"""

import asyncio
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from logitext.analysis.stages import StageProgress
from logitext.analysis.testing import Scores, score
from logitext.classifying.answers import Request
from logitext.classifying.labelled import Labelled, LabelledRow
from logitext.classifying.run import Run, require_number
from logitext.classifying.values import check_given_to_all
from logitext.classifying.verdict import Verdict
from logitext.concurrency.pipeline import together
from logitext.errors import InputError, ModelError, needs_extra
from logitext.language.diagnostics import listed
from logitext.language.document import Document, Value
from logitext.models.budget import Usage
from logitext.models.learnt import LearntModel
from logitext.models.learnt.heads import Guarantee, Learnt
from logitext.models.local import LocalModel
from logitext.models.tuning import Tuning, file_beside, find_tuning
from logitext.models.tuning_file import read_tuning, write_tuning
from logitext.monitor.turns import ConversationJudge
from logitext.tuning.trials import LEAST_MESSAGES, Trials, TrialTuning, TuningStopped

if TYPE_CHECKING:
    from logitext.tuning.learning import Learning

FOLDS = 10
BUDGET = 1000
EXAMPLES = 24
CONFIDENCE = 0.95
_LEAST_FOR_HEADS = 30
_TOLERANCE = 0.01
"""The balanced accuracy on the labelled rows that speed may cost."""
_CLEAR_GAIN = 1.5
"""In rows. Two tunings that differ by less on the labelled rows count as equally good."""


@dataclass(frozen=True, slots=True)
class Unlabelled:
    """Messages to learn from, and how."""

    rows: Iterable[object]
    budget: int = BUDGET
    examples: int = EXAMPLES
    guarantee: float | None = None
    confidence: float = CONFIDENCE

    def __post_init__(self) -> None:
        require_number("budget", self.budget, least=LEAST_MESSAGES)
        require_number("examples", self.examples, least=0)
        for name, share in (("guarantee", self.guarantee), ("confidence", self.confidence)):
            is_unset = name == "guarantee" and share is None
            if not (is_unset or (isinstance(share, float) and 0 < share < 1)):
                raise InputError(f"`{name}` must be above 0 and below 1, not {share!r}")


@dataclass(frozen=True, slots=True)
class Tuned:
    tuning: Tuning
    """For `tuning=`. It holds what helped, and what was kept of the earlier tuning."""
    before: Mapping[str, Scores]
    """By labelled output, with nothing tuned."""
    after: Mapping[str, Scores]
    """The same, each row under a tuning that was fitted without it."""
    rows: int
    """How many were labelled."""
    skipped: int
    usage: Usage
    why_not: str | None = None
    """Why the labels changed nothing, or nothing was tuned."""
    stopped: bool = False
    """A limit was reached or most rows got no answer, so nothing was fitted or saved."""
    saved: Path | None = None
    messages: int = 0
    """How many unlabelled ones were judged."""
    rare: Mapping[str, int] = field(default_factory=dict)
    """Each rare clause, with how many rows showed its rare value, written ones included."""
    unwritten: str | None = None
    """Why examples for rare clauses are missing."""
    changes: Sequence[str] = ()
    """What became of each part of the earlier tuning, in a sentence each."""

    @property
    def gain(self) -> float:
        """In cross-validated balanced accuracy, as a mean over the outputs."""
        return _balanced_accuracy(self.after) - _balanced_accuracy(self.before)

    @property
    def guarantee(self) -> Guarantee | None:
        return self.tuning.guarantee


async def tune(
    doc: Document,
    labelled: Labelled | None,
    given: Mapping[str, Value],
    run: Run,
    save: Path | bool,
    progress: StageProgress | None = None,
    corrections: Sequence[LabelledRow] = (),
    unlabelled: Unlabelled | None = None,
) -> Tuned:
    """Return the new tuning with its scores, and save it if `save` says where."""
    if unlabelled:
        doc.require_timeless("learning from unlabelled messages")
    doc.require_outputs()
    check_given_to_all(doc, given)
    if labelled:
        _check_labels(labelled)
        corrections = [*labelled.corrections, *corrections]
    elif not unlabelled or corrections:
        needs = "corrections need labelled rows beside them"
        raise InputError(needs if unlabelled else "give labelled rows, unlabelled ones, or both")
    if isinstance(run.model, LearntModel):
        raise InputError("the learnt judge cannot teach itself; name the full judge as the model")
    target, is_of_chats = _target(doc, run, save), bool(doc.memories)
    async with run:
        changes: list[str] = []
        if is_of_chats and labelled:
            judge = ConversationJudge(doc, run)
            rows = await together([judge.with_memory(row, given) for row in labelled.rows])
            doc, labelled = doc.for_one_message(), replace(labelled, rows=rows)
        earlier, is_anothers = _earlier(doc, run, target, changes.append)
        trials = Trials(doc, given, run, progress or (lambda *_: None))
        tuner = _Tuner(trials, labelled or Labelled([], (), 0), corrections, earlier)
        try:
            await tuner.run(unlabelled)
            trials.progress("fitting", 1, 1)
        except TuningStopped as cause:
            return replace(tuner.tuned, why_not=str(cause), stopped=True)
    tuning, why_not = tuner.tuned.tuning, tuner.tuned.why_not
    if why_not and is_of_chats:
        why_not += " (labels tune the clauses of their own turn, and not those of earlier turns)"
        tuner.tuned = replace(tuner.tuned, why_not=why_not)
    # With nothing to put in its place, another model's tuning stays.
    if target is None or not (tuning.clauses or (target.exists() and not is_anothers)):
        return replace(tuner.tuned, changes=list(_changes(earlier, tuning)))
    write_tuning(target, tuning, tuning.evidence)
    return replace(tuner.tuned, saved=target, changes=[*changes, *_changes(earlier, tuning)])


class _Tuner:
    """One run of `tune`: the labels' part first, and then the learnt judge in front of it."""

    def __init__(
        self,
        trials: Trials,
        labelled: Labelled,
        corrections: Sequence[LabelledRow],
        earlier: Tuning,
    ) -> None:
        self._trials, self._labelled, self._earlier = trials, labelled, earlier
        corrected = (leaf for row in corrections for leaf in row.labels)
        outputs = tuple(dict.fromkeys([*labelled.outputs, *corrected]))
        self._fitted_to = Labelled([*labelled.rows, *corrections], outputs, 0)
        self._places = [trials.add(row.message) for row in self._fitted_to.rows]
        self._scored = self._places[: len(labelled.rows)]
        self._folds = _folds(self._fitted_to, self._places, trials.run.seed)
        self._evidence = earlier.evidence
        self.tuned = Tuned(earlier, {}, {}, len(labelled.rows), labelled.skipped, trials.run.usage)
        """Its tuning is the earlier one until the run is over."""

    async def run(self, unlabelled: Unlabelled | None) -> None:
        trials, earlier = self._trials, self._earlier
        learning = await self._prepare(unlabelled)
        trials.progress("fitting", 0, 1)
        best, held_out = self._trial(earlier.thresholds, earlier.corrections), list[Verdict]()
        if self._scored:
            best, held_out = await self._fit_labels(best, learning)
        in_full = await trials.verdicts_under(self._scored, best)

        async def is_accurate(screened: TrialTuning) -> bool:
            """Return whether it keeps the labels' gain, which is not to be spent on speed."""
            return (
                self._gain_over(await trials.verdicts_under(self._scored, screened), in_full)
                >= -_TOLERANCE
            )

        if unlabelled and learning:
            wanted, confidence = unlabelled.guarantee, unlabelled.confidence
            best = await learning.screening(best, wanted, confidence, is_accurate)
        elif earlier.learnt:
            now = best.tuning
            if (now.thresholds, now.corrections) == (earlier.thresholds, earlier.corrections):
                best = best._replace(tuning=earlier)
            else:
                learnt = earlier.learnt.for_other_logic()
                screened = self._trial(now.thresholds, now.corrections, best.held_out, learnt)
                best = screened if await is_accurate(screened) else best
        # A learnt judge's own mistakes count too.
        rows = zip(await trials.verdicts_under(self._scored, best), in_full, held_out, strict=False)
        after = self._score([fair if own == full else own for own, full, fair in rows])
        self.tuned = replace(
            self.tuned, tuning=replace(best.tuning, evidence=self._evidence), after=after
        )

    async def _prepare(self, unlabelled: Unlabelled | None) -> "Learning | None":
        """Have every row judged. Return the means to fit heads, if they can be used."""
        trials, learning = self._trials, None
        # Heads need the encoder wherever the policy runs, which only a local judge has in any case.
        is_local = any(isinstance(tier.model, LocalModel) for tier in trials.run.model.tiers)
        if unlabelled or (is_local and len(trials.messages) >= _LEAST_FOR_HEADS):
            with needs_extra("local", "the learnt judge"):
                from logitext.tuning.learning import Learning
            learning = Learning(trials)
        if unlabelled and learning:
            messages = await learning.add_unlabelled(unlabelled.rows, unlabelled.budget)
            rare, unwritten = await learning.add_examples(unlabelled.examples)
            self.tuned = replace(self.tuned, messages=messages, rare=rare, unwritten=unwritten)
        await trials.judge("judging")
        try:
            if learning:
                await learning.encode()
        except ModelError:  # Thresholds need no encoder, and so no network.
            if unlabelled:
                raise
            return None
        return learning

    async def _fit_labels(
        self, earlier: TrialTuning, learning: "Learning | None"
    ) -> tuple[TrialTuning, list[Verdict]]:
        """Return what the labels favour, with its verdicts on them when each row is held out."""
        from logitext.tuning.fitting import LabelFit  # numpy is slow to import

        trials, places, folds = self._trials, self._places, self._folds
        untuned = [trials.verdicts[row] for row in places]
        fit = LabelFit(trials.doc, self._fitted_to, untuned, folds)
        clear = _CLEAR_GAIN / len(self._scored)
        # These labels say nothing about the other leaves.
        others = {name: name for name in trials.doc.leaves if name not in fit.leaves}
        kept = {name: each for name, each in earlier.tuning.thresholds.items() if name in others}
        kept_heads = earlier.tuning.corrections and earlier.tuning.corrections.for_leaves(others)

        by_fit = [kept] * (1 + FOLDS)
        best, verdicts = self._trial(kept, kept_heads), untuned
        why_not: str | None = "the judge gave no probabilities to set a threshold on"
        if fit.leaves:
            why_not = "tuning did not help on the rows that were held out"
            fitted = await asyncio.to_thread(fit.thresholds)
            kept |= _unchallenged(earlier.tuning.thresholds, fitted[0], untuned)
            fitted = [each | kept for each in fitted]
            tested = await self._cross_validated(fitted, kept_heads)
            # On a few dozen rows, a tie hides a real gain more often than a loss.
            is_no_worse = (
                self._gain_over(tested, untuned) >= 0
                and _balanced_accuracy(self._score(untuned)) < 1
            )
            if is_no_worse and not all(map(_is_at_chance, self._score(tested).values())):
                best, verdicts, why_not = self._trial(fitted[0], kept_heads), tested, None
                by_fit = fitted
            if learning and (heads := await learning.corrections(fit, places, folds, by_fit)):
                tested = await self._cross_validated(by_fit, *heads)
                if self._gain_over(tested, verdicts) > clear:
                    best, verdicts, why_not = self._trial(by_fit[0], *heads), tested, None

        if earlier.tuning.clauses:
            tested = await trials.verdicts_under(self._scored, earlier)
            # Between equals, the one that rests on more labels wins.
            has_more = not why_not and len(self._scored) >= self._evidence.get("rows", 0)
            if self._gain_over(verdicts, tested) < (-clear if has_more else clear):
                best, verdicts = earlier, tested
                why_not = "the earlier tuning does as well on these rows"
        before = self._score(untuned)
        if best is not earlier:
            self._evidence = {
                "rows": len(self._scored),
                "untuned_balanced_accuracy": round(_balanced_accuracy(before), 3),
                "cross_validated_balanced_accuracy": round(
                    _balanced_accuracy(self._score(verdicts)), 3
                ),
            }
        self.tuned = replace(self.tuned, before=before, why_not=why_not)
        return best, verdicts

    async def _cross_validated(
        self,
        by_fit: Sequence[Mapping[str, float]],
        corrections: Learnt | None,
        held_out: Mapping[str, Request] | None = None,
    ) -> list[Verdict]:
        """Return each row's verdict under the thresholds that were fitted without its fold."""
        verdicts: dict[int, Verdict] = {}
        for fold, thresholds in zip(self._folds, by_fit[1:], strict=True):
            trial = TrialTuning(Tuning(thresholds, corrections=corrections), held_out or {})
            found = await self._trials.verdicts_under([self._places[row] for row in fold], trial)
            verdicts |= zip(fold, found, strict=True)
        return [verdicts[row] for row in sorted(verdicts)]

    def _trial(
        self,
        thresholds: Mapping[str, float],
        corrections: Learnt | None,
        held_out: Mapping[str, Request] | None = None,
        learnt: Learnt | None = None,
    ) -> TrialTuning:
        doc, model = self._trials.doc, self._trials.run.model
        return TrialTuning(
            Tuning.fitted(doc, model, thresholds, learnt, corrections), held_out or {}
        )

    def _score(self, verdicts: Sequence[Verdict]) -> dict[str, Scores]:
        return score(self._trials.doc, self._labelled, verdicts)

    def _gain_over(self, verdicts: Sequence[Verdict], others: Sequence[Verdict]) -> float:
        """Return by how much the first have the higher balanced accuracy."""
        return round(
            _balanced_accuracy(self._score(verdicts)) - _balanced_accuracy(self._score(others)), 9
        )


def _unchallenged(
    old: Mapping[str, float], new: Mapping[str, float], verdicts: Sequence[Verdict]
) -> dict[str, float]:
    """Return the old thresholds under which every row's clause has the value that the new give."""
    probabilities = [verdict.findings.probabilities for verdict in verdicts]
    return {
        name: old[name]
        for name in filter(new.__contains__, old)
        if all((p[name] >= old[name]) == (p[name] >= new[name]) for p in probabilities if name in p)
    }


def _earlier(
    doc: Document, run: Run, target: Path | None, notify: Callable[[str], None]
) -> tuple[Tuning, bool]:
    """Return what holds of the tuning that this run would replace, and if it is another model's."""
    untuned = Tuning.fitted(doc, run.model, {})
    try:
        if target is None:
            tuning = find_tuning(doc, run.model, run.tuning_choice, notify)
        else:
            tuning = read_tuning(target, doc) if target.exists() else untuned
    except InputError as error:
        notify(f"replaced a file that could not be read: {str(error).partition(';')[0]}")
        return untuned, False
    if tuning.judge not in (None, untuned.judge):
        version = "another version, address or setting of " * (tuning.model == untuned.model)
        notify(f"replaced the tuning for {version}the model `{tuning.model}`")
        return untuned, not version
    tuning = tuning.valid_part(doc, run.model, "the earlier tuning", notify)
    learnt, corrections = tuning.learnt, tuning.corrections
    if learnt and learnt.weight < 1:  # In format 2, one set of heads did both jobs.
        heads = tuple(head.model_copy(update={"doubt": (0, 1)}) for head in learnt.heads)
        corrections = learnt.but(heads=heads, region=None, guarantee=None)
        learnt = learnt.but(weight=1.0)
    renewed = Tuning.fitted(doc, run.model, tuning.thresholds, learnt, corrections)
    return replace(renewed, evidence=tuning.evidence), False


def _changes(earlier: Tuning, now: Tuning) -> Iterator[str]:
    """Yield a sentence about each part of the earlier tuning."""

    def verb(old: object, new: object) -> str:
        return "kept" if old == new else "replaced" if new else "dropped"

    leaves = defaultdict[str, list[str]](list)
    for name, threshold in earlier.thresholds.items():
        leaves[verb(threshold, now.thresholds.get(name))].append(name)
    for done, names in leaves.items():
        yield f"{done} the earlier thresholds of {listed(names)}"
    if earlier.corrections:
        yield f"{verb(earlier.corrections, now.corrections)} the earlier corrections"
    if earlier.learnt and not now.learnt:
        yield "dropped the learnt judge, as it would lose what the labels gain; learn one again"
    elif earlier.learnt and now.learnt != earlier.learnt and not now.guarantee:
        yield "kept the learnt judge but not its guarantee, which needs unlabelled messages again"
    elif earlier.learnt:
        yield f"{verb(earlier.learnt, now.learnt)} the earlier learnt judge"


def _folds(labelled: Labelled, places: Sequence[int], seed: int) -> list[list[int]]:
    """Return the rows dealt out label by label. Copies stay together, or they would leak."""
    copies: dict[int, list[int]] = {}
    for at, place in enumerate(places):
        copies.setdefault(place, []).append(at)
    groups = random.Random(seed).sample(list(copies.values()), len(copies))
    groups.sort(key=lambda rows: repr(labelled.rows[rows[0]].labels))
    return [[at for rows in groups[fold::FOLDS] for at in rows] for fold in range(FOLDS)]


def _balanced_accuracy(scores: Mapping[str, Scores]) -> float:
    return fmean(each.balanced_accuracy.value for each in scores.values()) if scores else 0.0


def _is_at_chance(scores: Scores) -> bool:
    """Return whether one verdict for every row would do as well."""
    values = sum(each.labelled > 0 for each in scores.by_value.values())
    return scores.balanced_accuracy.value <= 1 / values


def _check_labels(labelled: Labelled) -> None:
    if len(labelled.rows) < FOLDS:
        raise InputError(
            f"tuning needs at least {FOLDS} labelled rows and works well from about 40; "
            f"got {len(labelled.rows)}"
        )
    for output in labelled.outputs:
        counts = Counter(row.labels[output] for row in labelled.rows if output in row.labels)
        if sum(count >= 2 for count in counts.values()) < 2:
            raise InputError(
                f"nearly every label of `{output}` is the same; tuning needs two values with at "
                "least two rows each"
            )


def _target(doc: Document, run: Run, save: Path | bool) -> Path | None:
    """Return the file to save to, or raise before any judging if that cannot be done."""
    path = save if isinstance(save, Path) else file_beside(doc) if save else None
    if path is None:
        return None
    if run.model.judge_identity() is None:
        raise InputError("a saved tuning must know its model: give it a `name`, or `save=False`")
    if not path.name.endswith(".tuning.json"):
        raise InputError(f"cannot save to {path}; end its name with .tuning.json")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no such folder")
    return path
