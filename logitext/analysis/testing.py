"""Score a policy's verdicts against labels, and find the clauses behind the differences.

The 95% intervals stay honest on a few dozen rows. An unknown verdict is wrong: it lowers accuracy
and its label's recall, and predicts nothing.
"""

import math
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Self

from logitext.classifying.explanation import show
from logitext.classifying.labelled import Labelled, LabelledRow
from logitext.classifying.run import Run
from logitext.classifying.values import check_given_to_all
from logitext.classifying.verdict import Verdict
from logitext.language.document import Document, Value
from logitext.models.budget import Usage
from logitext.monitor.turns import judge_class

Progress = Callable[[int], object]
"""Is given how many more rows have been judged."""
Outcome = Mapping[str, Value | None]
"""A row's verdicts by output, from a judge or from a saved result."""

# A judge that only says yes or no has no doubts, and its clauses then share the blame equally.
_LEAST_DOUBT = 1e-6


_Z = 1.959964


@dataclass(frozen=True, slots=True)
class Estimate:
    """A share, and the ends of its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f})"


@dataclass(frozen=True, slots=True)
class ValueScores:
    """How well one value of an output is found. A share of no rows is `None`."""

    labelled: int
    predicted: int
    right: int
    unknown: int
    """Of the rows that are labelled with it."""
    precision: Estimate | None
    recall: Estimate | None
    f1: Estimate | None


@dataclass(frozen=True, slots=True)
class Scores:
    rows: int
    right: int
    unknown: int
    accuracy: Estimate
    balanced_accuracy: Estimate
    """The mean recall of the values that some row is labelled with."""
    by_value: Mapping[Value, ValueScores]

    @classmethod
    def of(cls, options: Sequence[Value], pairs: Iterable[tuple[Value, Value | None]]) -> Self:
        """Return the scores of at least one pair of a label and a verdict."""
        counts = Counter(pairs)
        by_value = {option: _scores_of(option, counts) for option in options}
        right = sum(counts[option, option] for option in options)
        return cls(
            rows=counts.total(),
            right=right,
            unknown=sum(counts[option, None] for option in options),
            accuracy=_wilson(right, counts.total()),
            balanced_accuracy=_mean([each.recall for each in by_value.values() if each.recall]),
            by_value=by_value,
        )


def _scores_of(option: Value, counts: Counter[tuple[Value, Value | None]]) -> ValueScores:
    hits = counts[option, option]
    labelled = sum(count for (label, _), count in counts.items() if label == option)
    predicted = sum(count for (_, verdict), count in counts.items() if verdict == option)
    return ValueScores(
        labelled,
        predicted,
        right=hits,
        unknown=counts[option, None],
        precision=_wilson(hits, predicted) if predicted else None,
        recall=_wilson(hits, labelled) if labelled else None,
        f1=_f1(hits, labelled + predicted - hits) if labelled or predicted else None,
    )


def _wilson(hits: int, tries: int) -> Estimate:
    centre = (hits + _Z**2 / 2) / (tries + _Z**2)
    reach = _Z * math.sqrt(hits * (tries - hits) / tries + _Z**2 / 4) / (tries + _Z**2)
    low, high = centre - reach if hits else 0.0, centre + reach if hits < tries else 1.0
    return Estimate(hits / tries, low, high)


def _f1(hits: int, either: int) -> Estimate:
    """Return F1 as 2J / (1 + J) for the Jaccard index J, which is a plain share."""
    jaccard = _wilson(hits, either)
    return Estimate(*(2 * j / (1 + j) for j in (jaccard.value, jaccard.low, jaccard.high)))


def _mean(shares: Sequence[Estimate]) -> Estimate:
    """Return the mean of independent shares, with its interval by Newcombe's method."""
    total = sum(each.value for each in shares)
    down = math.hypot(*(each.value - each.low for each in shares))
    up = math.hypot(*(each.high - each.value for each in shares))
    return Estimate(*(end / len(shares) for end in (total, total - down, total + up)))


@dataclass(frozen=True, slots=True)
class WrongRow:
    """One output of one row, whose verdict is unknown or differs from the label."""

    line: int
    message: Mapping[str, object]
    output: str
    label: Value
    verdict: Verdict
    place: int
    """Among the labelled rows, from 0."""


@dataclass(frozen=True, slots=True)
class Shortfall:
    """A figure that is below its floor, or below the baseline's."""

    output: str
    measure: str
    value: Value | None
    """Whose recall or precision it is."""
    found: float
    least: float
    is_baseline: bool = False

    def __str__(self) -> str:
        of = self.output if self.value is None else f"{self.output}:{show(self.value)}"
        bar = "the baseline's " * self.is_baseline
        return f"{self.measure} {self.found:.4g} is below {bar}{self.least:.4g} for {of}"


@dataclass(frozen=True, slots=True)
class Blame:
    leaf: str
    """Or an exact test."""
    share: float
    """Of the wrong verdicts. Each is divided among its deciding leaves by the judge's doubt."""
    wrong: int
    """How many wrong verdicts it helped to decide, or left unknown."""
    right: int


@dataclass(frozen=True, slots=True)
class Assessment:
    scores: Mapping[str, Scores]
    """By output."""
    wrong: Sequence[WrongRow]
    blame: Sequence[Blame]
    """The most blamed first."""
    rows: int
    skipped: int
    """How many further rows had no label."""
    thresholds: Mapping[str, float]
    """The tuning that was in force."""
    usage: Usage
    model: str
    verdicts: Sequence[Verdict] = field(repr=False)
    """One for each labelled row."""
    stopped: str | None
    """The limit that left verdicts unknown, if one did."""
    failures: Sequence[Shortfall] = ()
    baseline: Mapping[str, Scores] | None = None
    """The scores of the saved result that it was compared with."""
    newly_wrong: Sequence[WrongRow] = ()
    """Those of `wrong` that were right in that result."""
    saved: Path | None = None

    @property
    def passed(self) -> bool:
        """It meets every gate that was set."""
        return not self.failures

    @property
    def balanced_accuracy(self) -> float:
        """The mean over the outputs."""
        return fmean(scores.balanced_accuracy.value for scores in self.scores.values())

    @property
    def accuracy(self) -> float:
        """Of the output that does worst."""
        return min(scores.accuracy.value for scores in self.scores.values())


async def assess(
    doc: Document,
    labelled: Labelled,
    given: Mapping[str, Value],
    run: Run,
    progress: Progress = lambda _: None,
) -> Assessment:
    """Return how the policy does on the rows, in a run that has been entered."""
    check_given_to_all(doc, given)
    batches = judge_class(doc)(doc, run).verdicts([row.message for row in labelled.rows], given)
    return compare(doc, labelled, await collect(batches, progress), run)


def compare(doc: Document, labelled: Labelled, verdicts: Sequence[Verdict], run: Run) -> Assessment:
    wrong = [
        WrongRow(row.line, row.message, output, label, verdicts[place], place)
        for place, row, output, label in _labels(labelled)
        if verdicts[place][output] != label
    ]
    return Assessment(
        scores=score(doc, labelled, verdicts),
        wrong=wrong,
        blame=_blame(labelled, verdicts),
        rows=len(labelled.rows),
        skipped=labelled.skipped,
        thresholds=run.tuning_for(doc).thresholds,
        usage=run.usage,
        model=run.model_for(doc).name,
        verdicts=verdicts,
        stopped=run.stopped if any(row.verdict[row.output] is None for row in wrong) else None,
    )


async def collect(
    batches: AsyncGenerator[list[Verdict]], progress: Progress = lambda _: None
) -> list[Verdict]:
    verdicts: list[Verdict] = []
    async with aclosing(batches):
        async for batch in batches:
            verdicts += batch
            progress(len(batch))
    return verdicts


def score(doc: Document, labelled: Labelled, verdicts: Sequence[Outcome]) -> dict[str, Scores]:
    pairs: dict[str, list[tuple[Value, Value | None]]] = {name: [] for name in labelled.outputs}
    for place, _, output, label in _labels(labelled):
        pairs[output].append((label, verdicts[place][output]))
    return {name: Scores.of(doc.options(name), pairs[name]) for name in pairs}


def _labels(labelled: Labelled) -> Iterator[tuple[int, LabelledRow, str, Value]]:
    for place, row in enumerate(labelled.rows):
        for output, label in row.labels.items():
            yield place, row, output, label


def _blame(labelled: Labelled, verdicts: Sequence[Verdict]) -> list[Blame]:
    shares = defaultdict[str, float](float)
    wrong, right, mistakes = Counter[str](), Counter[str](), 0
    for place, _, output, label in _labels(labelled):
        by_leaf = doubts(verdicts[place], output)
        if verdicts[place][output] == label:
            right.update(by_leaf.keys())
            continue
        mistakes += 1
        wrong.update(by_leaf.keys())
        for leaf, doubt in by_leaf.items():
            shares[leaf] += doubt / sum(by_leaf.values())
    blames = (Blame(leaf, shares[leaf] / mistakes, wrong[leaf], right[leaf]) for leaf in shares)
    return sorted(blames, key=lambda blame: -blame.share)


def doubts(verdict: Verdict, output: str) -> dict[str, float]:
    """Return the chance of a fault in each leaf or test that decided the output or left it open."""
    doc = verdict.doc
    if verdict[output] is None:
        left = (doc.formula(output, option).given(verdict.atoms) for option in doc.options(output))
        lacking = (name for formula in left for name in formula.names if name in verdict.unknown)
        return {doc.doubts[name].leaf if name in doc.doubts else name: 1.0 for name in lacking}
    chances = {leaf: 0.5 if p is None else p for leaf, p in verdict.probabilities.items()}
    leaves = (doc.doubts[n].leaf if n in doc.doubts else n for n in verdict.reason(output))
    deciding = {leaf: verdict.atoms.get(leaf) for leaf in leaves}
    judged = {
        leaf: _LEAST_DOUBT + (chances[leaf] if value is False else 1 - chances[leaf])
        for leaf, value in deciding.items()
        if leaf in chances
    }
    # Nothing says how likely a pattern is to be wrong, so it counts as an average clause.
    average = fmean(judged.values() or [1.0])
    return judged | {name: average for name in deciding if name in doc.tests}
