"""Compare a policy's verdicts with labels, and find the clauses behind the differences."""

from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass

from logitext.analysis.scores import Scores
from logitext.language.document import Document, Value
from logitext.models.budget import Usage
from logitext.solver.classify import Classification
from logitext.solver.labelled import Labelled, LabelledRow
from logitext.solver.run import Run
from logitext.solver.verdict import Verdict

Progress = Callable[[int], object]
"""Is told how many more rows have been judged."""

# A judge that only says yes or no has no doubts, and its clauses then share the blame equally.
_LEAST_DOUBT = 1e-6


@dataclass(frozen=True, slots=True)
class WrongRow:
    """One output of one row, whose verdict is unknown or differs from the label."""

    line: int
    message: Mapping[str, object]
    output: str
    label: Value
    verdict: Verdict


@dataclass(frozen=True, slots=True)
class Blame:
    leaf: str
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
    classification = Classification(doc, [row.message for row in labelled.rows], given, run)
    verdicts = await collect(classification.batches, progress)
    wrong = [
        WrongRow(row.line, row.message, output, label, verdict)
        for row, output, label, verdict in _comparisons(labelled, verdicts)
        if verdict[output] != label
    ]
    return Assessment(
        scores=score(doc, labelled, verdicts),
        wrong=wrong,
        blame=_blame(labelled, verdicts),
        rows=len(labelled.rows),
        skipped=labelled.skipped,
        thresholds=run.tuning_for(doc).thresholds,
        usage=run.usage,
    )


async def collect(batches: AsyncGenerator[list[Verdict]], progress: Progress) -> list[Verdict]:
    verdicts: list[Verdict] = []
    async with aclosing(batches):
        async for batch in batches:
            verdicts += batch
            progress(len(batch))
    return verdicts


def score(doc: Document, labelled: Labelled, verdicts: Sequence[Verdict]) -> dict[str, Scores]:
    pairs: dict[str, list[tuple[Value, Value | None]]] = {name: [] for name in labelled.outputs}
    for _, output, label, verdict in _comparisons(labelled, verdicts):
        pairs[output].append((label, verdict[output]))
    return {name: Scores.of(doc.options(name), pairs[name]) for name in pairs}


def _comparisons(
    labelled: Labelled, verdicts: Sequence[Verdict]
) -> Iterator[tuple[LabelledRow, str, Value, Verdict]]:
    for row, verdict in zip(labelled.rows, verdicts, strict=True):
        for output, label in row.labels.items():
            yield row, output, label, verdict


def _blame(labelled: Labelled, verdicts: Sequence[Verdict]) -> list[Blame]:
    shares = defaultdict[str, float](float)
    wrong, right, mistakes = Counter[str](), Counter[str](), 0
    for _, output, label, verdict in _comparisons(labelled, verdicts):
        doubts = _doubts(verdict, output)
        if verdict[output] == label:
            right.update(doubts.keys())
            continue
        mistakes += 1
        wrong.update(doubts.keys())
        for leaf, doubt in doubts.items():
            shares[leaf] += doubt / sum(doubts.values())
    blames = (Blame(leaf, shares[leaf] / mistakes, wrong[leaf], right[leaf]) for leaf in shares)
    return sorted(blames, key=lambda blame: -blame.share)


def _doubts(verdict: Verdict, output: str) -> dict[str, float]:
    """How likely each leaf that decided the output, or left it unknown, is to be at fault."""
    doc = verdict.doc
    if verdict[output] is None:
        left = (doc.formula(output, option).given(verdict.atoms) for option in doc.options(output))
        return {name: 1.0 for formula in left for name in formula.names if name in verdict.unknown}
    chances = {leaf: 0.5 if p is None else p for leaf, p in verdict.probabilities.items()}
    return {
        leaf: _LEAST_DOUBT + (chances[leaf] if value is False else 1 - chances[leaf])
        for leaf, value in verdict.reason(output).items()
        if leaf in chances
    }
