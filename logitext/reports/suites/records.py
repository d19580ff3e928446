"""A suite as a labelled row for each case, as lines for a person, and as a report in JSON."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import starmap
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from logitext.classifying.explanation import show, show_values
from logitext.coverage.mutation import label_of
from logitext.coverage.report import Case, Report, Suspicion, TargetStatus
from logitext.language.document import Document, Value
from logitext.language.exact import plain_form
from logitext.language.formulas import TRUE
from logitext.models.budget import Usage
from logitext.monitor.suites import Conversation
from logitext.reports.suites.variants import VARIATIONS
from logitext.solver.result import Result
from logitext.tables.cells import as_text, printable
from logitext.tables.rows import own_columns

_TARGETS_NAMED = 3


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
        """Yield a text that was given stays as it is. An exact test must not change the verdict."""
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
        """Return all but the case's number, which it has only once the suite is put together."""
        leaves = {name: values[name] for name in self._doc.observed if name in values}
        return {
            **{name: values.get(name) for name in self._variables},
            self._leaves: leaves if for_json else show_values(leaves),
            self._covers: list(covers) if for_json else "; ".join(covers),
            self._source: source,
        }

    def row(self, case: Case, covers: Sequence[str], *, for_json: bool) -> dict[str, object]:
        values = {**case.texts, **case.values, **case.outputs}
        cells = self.cells(values, covers, source=case.source, for_json=for_json)
        return {self.number: case.number, **cells}


class ConversationColumns:
    """A row for each message, with the verdicts that it is expected to get."""

    def __init__(self, doc: Document) -> None:
        names = ("conversation", "covers", *(f"expected_{name}" for name in doc.outputs))
        self._key, self._covers, *self._expected = own_columns(names, doc.variables)
        self.all = [self._key, *doc.texts, *doc.inputs, *self._expected, self._covers]

    def rows(self, found: Conversation) -> Iterator[dict[str, object]]:
        for message, turn in zip(found.messages, found.turns, strict=True):
            expected = dict(zip(self._expected, turn.values(), strict=True))
            row = {self._key: turn.conversation, **message, **expected}
            yield row | {self._covers: found.covers[0]}


class _Record(BaseModel, from_attributes=True):
    """A part of the JSON report, which is filled from the attributes of the same names."""


class _TargetRecord(_Record):
    label: str
    status: TargetStatus = Field(serialization_alias="fate")
    cases: tuple[int, ...]
    blame: list[Suspicion]
    cause: Annotated[str | None, AfterValidator(lambda cause: cause or None)]


class _CaseRecord(_Record):
    number: int = Field(serialization_alias="case")
    texts: dict[str, str]
    values: dict[str, Value]
    outputs: dict[str, Value]
    source: str


class _DisagreementRecord(_Record):
    texts: dict[str, str]
    verdict: dict[str, Value | None] = Field(serialization_alias="outputs")
    instead: dict[str, Value]


class _ScoreRecord(_Record):
    caught: Annotated[int, BeforeValidator(len)]
    total: int
    missed: list[Annotated[str, BeforeValidator(str)]]
    unchecked: int


class ReportRecord(_Record):
    """What `cover --report` saves. `format` rises when a key changes its meaning or goes."""

    format: Literal[1] = 1
    policy: str
    model: str
    writer: str
    confirmed_by: str | None
    given: dict[str, Value]
    criterion: str
    complete: bool
    stopped: str | None
    counts: dict[TargetStatus, int]
    seeded: int
    score: _ScoreRecord | None
    suspicions: list[Suspicion]
    disputed: list[_DisagreementRecord]
    failing: list[_DisagreementRecord]
    targets: list[_TargetRecord]
    cases: list[_CaseRecord]
    usage: Usage


def report_record(suite: Suite) -> dict[str, object]:
    doc, report = suite.doc, suite.report
    fields = {
        name: getattr(report, name) for name in ReportRecord.model_fields.keys() & dir(report)
    }
    return ReportRecord(
        policy=f"sha256:{doc.digest}",
        model=suite.judge,
        writer=suite.writer,
        confirmed_by=suite.confirmer,
        given={name: value for name, value in suite.given.items() if name not in doc.texts},
        **fields,
    ).model_dump(by_alias=True)


def case_record(case: Case) -> dict[str, object]:
    return _CaseRecord.model_validate(case).model_dump(by_alias=True)


def case_lines(doc: Document, result: Result) -> Iterator[str]:
    """Yield its verdicts, then its texts, indented so that no text can pose as a verdict."""
    values = dict(result)
    verdicts = ", ".join(f"{name}={as_text(values[name])}" for name in doc.outputs)
    if not result.covers:
        purpose = show_values({name: values[name] for name in doc.leaves if values.get(name)})
    elif len(result.covers) <= _TARGETS_NAMED:
        purpose = "; ".join(result.covers)
    else:
        purpose = f"{len(result.covers):,} targets"
    yield printable(f"{verdicts}  ({purpose})" if purpose else verdicts)
    for name in (*doc.texts, *doc.inputs):
        if name in values:
            yield printable(f"  {name}: {as_text(values[name])}")


def conversation_lines(doc: Document, found: Conversation) -> Iterator[str]:
    yield printable(found.covers[0])
    for message, turn in zip(found.messages, found.turns, strict=True):
        texts = " | ".join(str(message[name]) for name in doc.texts)
        inputs = show_values({n: v for n in doc.inputs if (v := turn.atoms[n]) is not None})
        raised = [n if v is True else f"{n}={show(v)}" for n, v in turn.items() if v is not False]
        parts = [texts, inputs and f"({inputs})", ", ".join(raised) and f"-> {', '.join(raised)}"]
        yield printable(f"  {turn.number}. {'  '.join(filter(None, parts))}")
