"""Turn the judge's answers about one message into values, a group at a time.

A group's values depend only on its own answers and on the Booleans that it is told. That is why the
order of asking never changes a verdict.
"""

from collections.abc import Mapping, Sequence
from itertools import product

from logitext.language.diagnostics import listed
from logitext.language.document import NLTC, Value
from logitext.language.formulas import TRUE, Scalar, Values
from logitext.language.numbers import as_quantity
from logitext.logic.groups import Group
from logitext.logic.theory import Theory
from logitext.models.interface import Unknown
from logitext.models.tuning import Tuning
from logitext.solver.answers import Answers, Ask, Failures, Record
from logitext.solver.repair import repair
from logitext.solver.values import Message
from logitext.solver.verdict import Findings
from logitext.solver.wording import Wording

_Told = Mapping[str, Value | None]
_Finding = tuple[Scalar, float]
"""A leaf's value, and the judge's probability."""


class Evidence:
    def __init__(self, theory: Theory, answers: Answers, tuning: Tuning, message: Message) -> None:
        self.found = Findings(
            dict(message.values),
            thresholds=tuning.thresholds,
            granted=message.granted,
            exact=answers.run.model.exact,
        )
        self.records: dict[tuple[str, ...], Record | None] = {}
        """By the text variables that they are about."""
        self.failures: Failures = {}
        self._theory, self._answers, self._tuning, self._message = theory, answers, tuning, message

    def is_judged(self, group: Group) -> bool:
        return all(leaf.name in self.found.values for leaf in group.leaves)

    def unanswered(self, groups: Sequence[Group]) -> list[Ask]:
        asks: list[Ask] = []
        values = self.found.values
        for group in groups:
            told = self._told(group, values)
            for leaf in group.leaves:
                if leaf.name not in values and (record := self.record(leaf.texts)):
                    for wording in self._wordings(leaf, told):
                        key = wording.key
                        if key not in record.answers and (key, record) not in self.failures:
                            asks.append((wording, record))
        return asks

    def settle(self, group: Group) -> Findings:
        """A group that is told its own values is read again until they and it agree."""
        told = self._told(group, self.found.values)
        cautious = findings = self._read(group, told)
        for _ in range(len(group.circular) + 1):
            settled = self._told(group, self.found.values | findings.values)
            if settled == told:
                return findings
            told = settled
            findings = self._read(group, told)
        return cautious

    def record(self, names: tuple[str, ...]) -> Record | None:
        """`None` if one of these texts cannot be judged."""
        if names not in self.records:
            texts = [text for name in names if (text := self._message.texts.get(name))]
            whole = len(texts) == len(names)
            self.records[names] = self._answers.record(texts) if whole else None
        return self.records[names]

    def fault(self, names: tuple[str, ...]) -> str:
        return next(self._message.faults[name] for name in names if name in self._message.faults)

    def _told(self, group: Group, values: Values) -> _Told:
        names = group.waits_for + group.circular
        return self._theory.outlook(names, values, self.found.granted).values if names else {}

    def _wordings(self, leaf: NLTC, told: _Told) -> list[Wording]:
        """The one way to ask a leaf, or both ways for each Boolean that has no value."""
        if not leaf.conditions:
            return [self._answers.wording(leaf)]
        names = list(dict.fromkeys(name for _, name in leaf.conditions))
        options = [(True, False) if told[name] is None else (told[name] is True,) for name in names]
        return [
            self._answers.wording(leaf, tuple(way[names.index(n)] for _, n in leaf.conditions))
            for way in product(*options)
        ]

    def _read(self, group: Group, told: _Told) -> Findings:
        findings = Findings()
        for leaf in group.leaves:
            if leaf.name not in self.found.values:
                answer = self._answer(leaf, told)
                if isinstance(answer, Unknown):
                    findings.fail(leaf.name, answer.cause)
                else:
                    findings.values[leaf.name], findings.probabilities[leaf.name] = answer
        if findings.causes and (limit := self._answers.run.stopped):
            # The group was not judged whole, and the missing answers might have overturned these.
            for name in list(findings.values):
                findings.fail(name, findings.causes.get(name, limit))
        elif group.constraint is not TRUE:
            repair(self._theory.doc, findings, group.constraint.given(self.found.values))
        return findings

    def _answer(self, leaf: NLTC, told: _Told) -> _Finding | Unknown:
        record = self.record(leaf.texts)
        if record is None:
            return Unknown(self.fault(leaf.texts))
        findings = []
        for wording in self._wordings(leaf, told):
            if wording.key not in record.answers:
                return self.failures[wording.key, record]
            finding = self._interpret(wording, record)
            if isinstance(finding, Unknown):
                return finding
            findings.append(finding)
        if len({value for value, _ in findings}) > 1:
            unknown = listed(name for _, name in leaf.conditions if told[name] is None)
            return Unknown(f"its answer depends on {unknown}, which is unknown")
        return min(findings, key=lambda finding: abs(finding[1] - 0.5))

    def _interpret(self, wording: Wording, record: Record) -> _Finding | Unknown:
        leaf = wording.leaf
        if leaf.type == "bool":
            probability = self._tuning.adjust(leaf.name, record.answers[wording.key])
            return probability >= 0.5, probability
        reading = record.reading(wording.key)
        if reading.number is None:
            return Unknown(f"the text does not state `{leaf.name}`")
        number = as_quantity(reading.number, self._theory.doc.quantities[leaf.name])
        if number is None:
            return Unknown(f"`{leaf.name}` was read as {reading.number}, not a whole number")
        return number, reading.confidence
