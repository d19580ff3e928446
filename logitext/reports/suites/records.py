"""A suite as plain data: a labelled row for each case, and the whole report as JSON."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from itertools import starmap

from logitext.classifying.explanation import show_values
from logitext.coverage.mutation import MutationScore, label_of
from logitext.coverage.report import Case, Report
from logitext.language.document import Document, Value
from logitext.language.exact import plain_form
from logitext.language.formulas import TRUE
from logitext.monitor.suites import Conversation
from logitext.reports.suites.variants import VARIATIONS
from logitext.solver.confirmation import Disagreement
from logitext.tables.rows import own_columns

FORMAT = 1
"""The version of the JSON report. It rises when a key changes its meaning or goes."""


@dataclass(frozen=True)
class Suite:
    """A cover's report, with what it takes to say how the suite came about."""

    doc: Document
    given: Mapping[str, Value]
    judge: str
    writer: str
    report: Report
    conversations: Sequence[Conversation] = ()
    style: str = ""
    began: datetime = field(default_factory=datetime.now)
    confirmer: str | None = None
    has_variants: bool = False

    def cases(self) -> Iterator[tuple[Case, Sequence[str]]]:
        """Each case, with the targets that rest on it. The failing ones come last, as labelled."""
        covers: defaultdict[int, list[str]] = defaultdict(list)
        for target in self.report.targets:
            for number in target.cases:
                covers[number].append(target.label)
        if self.report.criterion == "mcdc" and (score := self.report.score):
            paired = set(covers)
            for mutant, number in score.caught.items():
                covers[number] += [] if number in paired else [label_of(mutant)]
        for case in self.report.cases:
            yield case, covers.get(case.number, [])
            yield from ((variant, []) for variant in self._variants(case))
        for number, seed in enumerate(self.report.failing, len(self.report.cases) + 1):
            values = {n: value for n, value in seed.verdict.atoms.items() if value is not None}
            yield Case(number, seed.texts, values, seed.instead, seeded=True), []

    def _variants(self, case: Case) -> Iterator[Case]:
        """A text that was given stays as it is. An exact test must not change the verdict."""
        doc = self.doc
        for kind, vary in VARIATIONS.items() if self.has_variants else ():
            texts = {n: text if n in self.given else vary(text) for n, text in case.texts.items()}
            tests = {n: test.of(plain_form(texts[test.text])) for n, test in doc.tests.items()}
            values, verdict = {**case.values, **tests}, starmap(doc.formula, case.outputs.items())
            is_kept = not tests or all(f.given(values) is TRUE for f in (doc.allowed, *verdict))
            if texts != case.texts and is_kept:
                yield replace(case, texts=texts, values=values, variant=kind)


class SuiteColumns:
    """Texts, inputs and outputs go under their own names, so that the rows are labelled data.

    The leaves share one column: under its own name, a leaf could replace its judgement when the
    suite is classified.
    """

    def __init__(self, doc: Document) -> None:
        self._doc = doc
        self._variables = list(dict.fromkeys([*doc.texts, *doc.inputs, *doc.outputs]))
        names = own_columns(("case", "leaves", "covers", "source"), doc.variables)
        self.number, self._leaves, self._covers, self._source = names
        self.all = [self.number, *self._variables, self._leaves, self._covers, self._source]

    def cells(
        self,
        values: Mapping[str, Value],
        covers: Sequence[str],
        *,
        source: str = "written",
        for_json: bool = False,
    ) -> dict[str, object]:
        """All but the case's number, which it has only once the suite is put together."""
        leaves = {name: values[name] for name in self._doc.observed if name in values}
        return {
            **{name: values.get(name) for name in self._variables},
            self._leaves: leaves if for_json else show_values(leaves),
            self._covers: list(covers) if for_json else "; ".join(covers),
            self._source: source,
        }

    def row(self, case: Case, covers: Sequence[str], *, for_json: bool) -> dict[str, object]:
        values = {**case.texts, **case.values, **case.outputs}
        cells = self.cells(values, covers, source=source(case), for_json=for_json)
        return {self.number: case.number, **cells}


def source(case: Case) -> str:
    return f"variant: {case.variant}" if case.variant else "seeded" if case.seeded else "written"


def report_record(suite: Suite) -> dict[str, object]:
    doc, report = suite.doc, suite.report
    return {
        "format": FORMAT,
        "policy": f"sha256:{doc.digest}",
        "model": suite.judge,
        "writer": suite.writer,
        "confirmed_by": suite.confirmer,
        "given": {name: value for name, value in suite.given.items() if name not in doc.texts},
        "criterion": report.criterion,
        "complete": report.complete,
        "stopped": report.stopped,
        "counts": dict(report.counts),
        "seeded": report.seeded,
        "score": _score(report.score) if report.score else None,
        "suspicions": list(map(asdict, report.suspicions)),
        "disputed": [_disagreement(each) for each in report.disputed],
        "failing": [_disagreement(each) for each in report.failing],
        "targets": [
            {
                "label": target.label,
                "fate": target.status,
                "cases": target.cases,
                "blame": list(map(asdict, target.blame)),
                "cause": target.cause or None,
            }
            for target in report.targets
        ],
        "cases": list(map(case_record, report.cases)),
        "usage": asdict(report.usage),
    }


def case_record(case: Case) -> dict[str, object]:
    values = {"texts": dict(case.texts), "values": dict(case.values), "outputs": dict(case.outputs)}
    return {"case": case.number, **values, "source": source(case)}


def _score(score: MutationScore) -> dict[str, object]:
    return {
        "caught": len(score.caught),
        "total": score.total,
        "missed": list(map(str, score.missed)),
        "unchecked": score.unchecked,
    }


def _disagreement(found: Disagreement) -> dict[str, object]:
    return {
        "texts": dict(found.texts),
        "outputs": dict(found.verdict),
        "instead": dict(found.instead),
    }
