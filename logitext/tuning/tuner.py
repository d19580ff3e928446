"""Tune a policy, and keep of each fit only what helps on rows that it never saw."""

import asyncio
import random
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from logitext.analysis.scores import Scores
from logitext.analysis.stages import StageProgress
from logitext.analysis.testing import score
from logitext.classifying.classify import check_given_to_all
from logitext.classifying.labelled import Labelled, LabelledRow
from logitext.classifying.run import Run, require_number
from logitext.classifying.values import Message
from logitext.classifying.verdict import Verdict
from logitext.concurrency.pipeline import together
from logitext.errors import InputError, ModelError, needs_extra
from logitext.language.document import Document, Value
from logitext.models.budget import Usage
from logitext.models.learnt.heads import Guarantee
from logitext.models.learnt.model import LearntModel
from logitext.models.local import LocalModel
from logitext.models.store import digest
from logitext.models.tuning import Tuning
from logitext.models.tuning_file import file_beside, write_tuning
from logitext.monitor.turns import ChatJudge
from logitext.tuning.sampling import LEAST_MESSAGES, draw, rare_values, write_examples
from logitext.tuning.trials import CutShort, Trials

if TYPE_CHECKING:
    from logitext.tuning.learning import Fit, Learning

FOLDS = 10
BUDGET = 1000
EXAMPLES = 24
CONFIDENCE = 0.95
_CANDIDATES_A_MESSAGE = 10
_AT_RANDOM = 0.75
"""Of the budget. Only messages that were drawn at random can support a guarantee."""
_LEAST_FOR_HEADS = 30
_TOLERANCE = 0.01
"""The balanced accuracy on the labelled rows that speed may cost."""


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
    """For `tuning=`. It holds only what helped."""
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

    @property
    def gain(self) -> float:
        """In cross-validated balanced accuracy, as a mean over the outputs."""
        return _merit(self.after) - _merit(self.before)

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
    target = _target(doc, run, save)
    async with run:
        if doc.memories and labelled:
            judge = ChatJudge(doc, run)
            rows = await together([judge.with_memory(row, given) for row in labelled.rows])
            doc, labelled = doc.for_one_message(), replace(labelled, rows=rows)
        trials = Trials(doc, given, run, progress or (lambda *_: None))
        search = _Search(trials, labelled or Labelled([], (), 0), corrections)
        try:
            await search.run(unlabelled)
            trials.progress("fitting", 1, 1)
        except CutShort as cause:
            nothing = Tuning.fitted(doc, run.model, {})
            return replace(search.tuned, tuning=nothing, why_not=str(cause), stopped=True)
    tuned = search.tuned
    # An earlier file must not stay in force once the untuned setting is said to be kept.
    if target is None or not (tuned.tuning.clauses or target.exists()):
        return tuned
    evidence: dict[str, object] = {"rows": tuned.rows}
    if labelled:
        evidence["untuned_balanced_accuracy"] = round(_merit(tuned.before), 3)
        evidence["cross_validated_balanced_accuracy"] = round(_merit(tuned.after), 3)
    write_tuning(target, tuned.tuning, evidence)
    return replace(tuned, saved=target)


class _Search:
    """Its `tuned` is the best that has been found so far."""

    def __init__(self, trials: Trials, labelled: Labelled, corrections: Sequence[LabelledRow]):
        self._trials, self._doc, self._labelled = trials, trials.doc, labelled
        self._run = run = trials.run
        corrected = (leaf for row in corrections for leaf in row.labels)
        outputs = tuple(dict.fromkeys([*labelled.outputs, *corrected]))
        self._taught = Labelled([*labelled.rows, *corrections], outputs, 0)
        self._places = [trials.add(row.message) for row in self._taught.rows]
        self._scored = self._places[: len(labelled.rows)]
        self._folds = _folds(self._taught, self._places, run.seed)
        untuned = Tuning.fitted(self._doc, run.model, {})
        self.tuned = Tuned(untuned, {}, {}, len(labelled.rows), labelled.skipped, run.usage)

    async def run(self, unlabelled: Unlabelled | None) -> None:
        trials, sample, real = self._trials, list[int](), 0
        # Heads need the encoder wherever the policy runs, which only a local judge has in any case.
        is_local = any(isinstance(tier.model, LocalModel) for tier in self._run.model.tiers)
        learning = None
        if unlabelled or (is_local and len(trials.messages) >= _LEAST_FOR_HEADS):
            with needs_extra("local", "the learnt judge"):
                from logitext.tuning.learning import Learning
            learning = Learning(trials)
        if unlabelled and learning:
            sample = await self._judge_unlabelled(unlabelled, learning)
            real = len(trials.messages)
            await self._judge_examples(sample, unlabelled.examples)
        await trials.judge("judging")
        try:
            if learning:
                await learning.read_for(sample, range(real))
        except ModelError:  # Thresholds need no encoder, and so no network.
            if unlabelled:
                raise
            learning = None
        trials.progress("fitting", 0, 1)
        if self._scored:
            await self._fit_thresholds()
        if unlabelled and learning:
            fit = await asyncio.to_thread(learning.fit, self.tuned.tuning.thresholds, sample)
            if not fit.student.keys:
                raise CutShort("the judge answered no clause often enough to learn from")
            self.tuned = await self._put_first(self.tuned, learning, fit, sample, real, unlabelled)
        if self._scored and learning:
            fit = await asyncio.to_thread(
                learning.corrected, sample, self._taught, self._places, self._folds
            )
            if not fit.student.keys:
                return
            after = self._score(await learning.tried(fit, self._scored))
            rival = replace(self.tuned, tuning=learning.tuning(fit), after=after, why_not=None)
            # Each is scored as it would run: heads that go first make mistakes of their own.
            if unlabelled:
                rival = await self._put_first(rival, learning, fit, sample, real, unlabelled)
            if _lead(rival.after, self.tuned.after) > 0:
                self.tuned = rival

    async def _judge_unlabelled(self, unlabelled: Unlabelled, learning: "Learning") -> list[int]:
        """Return the rows that were drawn at random."""
        trials, budget = self._trials, unlabelled.budget
        most = _CANDIDATES_A_MESSAGE * budget
        pool = draw(self._doc, unlabelled.rows, trials.given, most, self._run.seed)
        await learning.require_readable(pool[:LEAST_MESSAGES])
        at_random = len(pool) if len(pool) <= budget else round(_AT_RANDOM * budget)
        sample = list(map(trials.add, pool[:at_random]))
        self.tuned = replace(self.tuned, messages=min(len(pool), budget))
        await trials.judge("judging")
        if others := pool[at_random:]:
            for place in await self._choose(others, budget - at_random, learning):
                trials.add(others[place])
            await trials.judge("judging the messages that teach most")
        return sample

    async def _choose(
        self, others: Sequence[Message], count: int, learning: "Learning"
    ) -> list[int]:
        """The choice is stored, or editing one clause would have new messages judged in full."""
        store = self._run.store_for(self._run.model.judge_identity())
        texts = (text for message in others for text in message.texts.values())
        key = f"t:{digest(self._doc.source.name, str(count), *texts)}"
        chosen: list[int] | None = store.read(key) if store else None
        if chosen is None:
            chosen = await learning.most_teaching(others, count)
            if store:
                store.update(key, lambda _: chosen)
        return chosen

    async def _judge_examples(self, sample: Sequence[int], most: int) -> None:
        trials = self._trials
        rare = rare_values(self._doc, [trials.verdicts[row] for row in sample])
        if rare and most:
            trials.progress("writing examples of rare clauses", 0, 1)
        examples, unwritten = await write_examples(self._doc, rare, most, self._run)
        for example in examples:
            trials.add(example)
        await trials.judge("judging the examples")
        shown = Counter(item for verdict in trials.verdicts for item in verdict.atoms.items())
        counts = {name: shown[name, value] for name, value in rare.items()}
        self.tuned = replace(self.tuned, rare=counts, unwritten=unwritten)

    async def _fit_thresholds(self) -> None:
        from logitext.tuning.thresholds import fit_thresholds  # numpy is slow to import

        trials, places = self._trials, self._places
        verdicts = [trials.verdicts[row] for row in places]
        before = self._score(verdicts)
        why_not = "tuning did not help on the rows that were held out"
        self.tuned = replace(self.tuned, before=before, after=before, why_not=why_not)
        final, *by_fold = await asyncio.to_thread(
            fit_thresholds, self._doc, self._taught, verdicts, [(), *self._folds], self._run.seed
        )
        if not final:
            why_not = "the judge gave no probabilities to set a threshold on"
            self.tuned = replace(self.tuned, why_not=why_not)
            return
        for fold, thresholds in zip(self._folds, by_fold, strict=True):
            again = await trials.again([places[row] for row in fold], Tuning(thresholds))
            for row, verdict in zip(fold, again, strict=True):
                verdicts[row] = verdict
        after = self._score(verdicts)
        if _lead(after, before) > 0:
            tuning = Tuning.fitted(self._doc, self._run.model, final)
            self.tuned = replace(self.tuned, tuning=tuning, after=after, why_not=None)

    async def _put_first(
        self,
        tuned: Tuned,
        learning: "Learning",
        fit: "Fit",
        sample: list[int],
        real: int,
        unlabelled: Unlabelled,
    ) -> Tuned:
        def is_accurate(verdicts: Sequence[Verdict]) -> bool:
            """What the labels gained is partly luck, so it is not there to be spent on speed."""
            return _lead(self._score(verdicts), tuned.after) >= -_TOLERANCE

        tuning, verdicts = await learning.screening(
            fit,
            sample,
            range(real),
            unlabelled.guarantee,
            unlabelled.confidence,
            self._scored,
            is_accurate,
        )
        return replace(tuned, tuning=tuning, after=self._score(verdicts))

    def _score(self, verdicts: Sequence[Verdict]) -> dict[str, Scores]:
        return score(self._doc, self._labelled, verdicts)


def _folds(labelled: Labelled, places: Sequence[int], seed: int) -> list[list[int]]:
    """Rows dealt out label by label. Copies of a message stay together, or they would leak."""
    copies: dict[int, list[int]] = {}
    for at, place in enumerate(places):
        copies.setdefault(place, []).append(at)
    groups = random.Random(seed).sample(list(copies.values()), len(copies))
    groups.sort(key=lambda rows: repr(labelled.rows[rows[0]].labels))
    return [[at for rows in groups[fold::FOLDS] for at in rows] for fold in range(FOLDS)]


def _merit(scores: Mapping[str, Scores]) -> float:
    return fmean(each.balanced_accuracy.value for each in scores.values()) if scores else 0.0


def _lead(scores: Mapping[str, Scores], others: Mapping[str, Scores]) -> float:
    return round(_merit(scores) - _merit(others), 9)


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
    """Learn before the judging, and not after it, that the result cannot be kept."""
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
