"""Judge one message, treating the model as a lazy theory.

The logic says which leaves can still change an output. Stored answers are used first, the rest are
asked for, and asking stops when the outputs are forced. A group's values depend only on its own
answers and on the Booleans that it is told, so the order of asking never changes a verdict.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from itertools import product

from logitext.language.diagnostics import listed
from logitext.language.document import Document, Leaf, Value
from logitext.language.formulas import TRUE, Scalar, Values
from logitext.language.numbers import as_quantity
from logitext.logic.conflicts import find_conflict
from logitext.logic.groups import Group
from logitext.logic.theory import allows, theory_of
from logitext.models.interface import Unknown
from logitext.models.tuning import Tuning
from logitext.solver.answers import Answers, Ask, Failures, Record
from logitext.solver.planner import Planner
from logitext.solver.repair import repair
from logitext.solver.run import Run
from logitext.solver.values import Message
from logitext.solver.verdict import Findings, Verdict
from logitext.solver.wording import Wording

_Told = Mapping[str, Value | None]
_Finding = tuple[Scalar, float]
"""A leaf's value, and the judge's probability."""


class Judge:
    """What the messages of one run share."""

    def __init__(
        self, doc: Document, run: Run, tuning: Tuning | None = None, also: tuple[str, ...] = ()
    ) -> None:
        """`also` names the definitions that must be settled besides the outputs."""
        self.doc = doc
        self.pursued = doc.outputs + also
        self.run = run
        self.theory = theory_of(doc)
        self.answers = Answers(doc, run)
        self.planner = Planner(self.theory)
        self.tuning = tuning or run.tuning_for(doc)
        self.simple: dict[tuple[str, ...], list[tuple[str, str]]] = {}
        """By the texts that they read: the name and key of each leaf that stands alone."""
        self.linked: list[Group] = []
        for group in self.theory.groups:
            is_alone = group.constraint is TRUE and not group.waits_for and not group.circular
            if is_alone and group.atoms[0] not in doc.quantities:
                for leaf in group.leaves:
                    key = self.answers.wording(leaf).key
                    self.simple.setdefault(leaf.texts, []).append((leaf.name, key))
            elif group.leaves:
                self.linked.append(group)

    def tuned(self, tuning: Tuning) -> "Judge":
        """The same judge, with the same answers, under other thresholds."""
        other = copy(self)
        other.tuning = tuning
        return other

    async def in_full(self, message: Message) -> Verdict:
        """Judge every leaf, whether or not it matters."""
        return await Judging(self, message, lazy=False).finish()


class Judging:
    """One message on its way to a verdict. Only `finish` and `ask` wait for a model."""

    def __init__(self, judge: Judge, message: Message, *, lazy: bool = True) -> None:
        self._judge = judge
        self._message = message
        self._lazy = lazy
        self._found = Findings(
            dict(message.values), thresholds=judge.tuning.thresholds, granted=message.granted
        )
        self._records: dict[tuple[str, ...], Record | None] = {}
        self._failures: Failures = {}
        self._asked: list[Ask] = []

        for name, fault in message.faults.items():
            if name not in judge.doc.texts:
                self._found.fail(name, fault)
        constraints = judge.theory.constraints
        if constraints is not TRUE and not allows(constraints, tuple(message.values.items())):
            self._found.void = str(find_conflict(judge.doc, message.values, {}))

    def again(self, judge: Judge) -> "Judging":
        """Start afresh, repeating no question: not even one that went unanswered."""
        fresh = Judging(judge, self._message, lazy=self._lazy)
        fresh._records, fresh._failures = self._records, self._failures
        return fresh

    def next_asks(self) -> list[Ask]:
        """What to ask the judge now. Nothing, once the verdict is as settled as it can be."""
        if self._found.void:
            return []
        self._take_answers()
        judge, values = self._judge, self._found.values
        if self._lazy:
            groups = self._open(judge.pursued)
        elif len(values) < len(judge.doc.atoms):
            groups = judge.theory.groups
        else:
            return []
        return self._unanswered(self._ready(groups))

    async def finish(self, asks: list[Ask] | None = None) -> Verdict:
        await self.ask(asks)
        return self.verdict()

    async def ask(self, asks: list[Ask] | None = None) -> None:
        """Go on asking until nothing is open."""
        judge = self._judge
        asks = asks or self.next_asks()
        while asks:
            self._asked += asks
            self._failures |= await judge.answers.ask(asks, self._message.texts)
            if self._lazy:
                for wording, record in asks:
                    if isinstance(raw := record.answers.get(wording.key), float):
                        name = wording.leaf.name
                        judge.planner.observe(name, judge.tuning.adjust(name, raw) >= 0.5)
            asks = self.next_asks()

    def rehearse(self) -> None:
        """Add to the run's usage the most that `finish` would, and ask nothing."""
        judge, values = self._judge, self._found.values
        if self.next_asks():
            groups = list(judge.theory.outlook(judge.pursued, values).groups_to_ask)
            for group in groups:
                first = judge.theory.outlook(group.waits_for, values).groups_to_ask
                groups += [other for other in first if other not in groups]
            waiting = [group for group in groups if group.waits_for and self._open(group.waits_for)]
            at_once = [group for group in groups if group not in waiting]
            for step in (at_once, *([group] for group in waiting)):
                judge.answers.rehearse(self._unanswered(step), self._message.texts)
        self.verdict()

    def verdict(self) -> Verdict:
        return Verdict(self._judge.theory, self.conclude())

    def conclude(self) -> Findings:
        asked = {wording.leaf.name for wording, _ in self._asked}
        self._judge.run.usage.reused += len(self._found.probabilities.keys() - asked)
        return self._found

    def _open(self, names: tuple[str, ...]) -> Sequence[Group]:
        """The groups to judge next for these variables' sake."""
        judge = self._judge
        outlook = judge.theory.outlook(names, self._found.values, self._found.granted)
        if not outlook.undecided:
            return []
        if judge.run.model.remote or not self._lazy:
            return outlook.groups_to_ask
        if outlook.unavoidable:
            return outlook.unavoidable
        return [group] if (group := judge.planner.choose(outlook)) else []

    def _ready(self, groups: Sequence[Group]) -> Sequence[Group]:
        """These groups, or in the place of one that must wait, the groups that it waits for."""
        if not self._judge.linked:
            return groups
        ready, queue, seen = [], list(groups), set(groups)
        for group in queue:
            if group.waits_for and (first := self._open(group.waits_for)):
                queue += [other for other in first if other not in seen]
                seen.update(first)
            else:
                ready.append(group)
        return ready

    def _take_answers(self) -> None:
        """Give a value to every leaf whose group has all its answers."""
        found = self._found
        values, tuning = found.values, self._judge.tuning
        for texts, leaves in self._judge.simple.items():
            record = self._record(texts)
            answers = record.answers if record else {}
            for name, key in leaves:
                if name in values:
                    continue
                if (probability := answers.get(key)) is not None:
                    if tuning.thresholds:
                        probability = tuning.adjust(name, probability)
                    values[name] = probability >= 0.5
                    found.probabilities[name] = probability
                elif record is None:
                    found.fail(name, self._fault(texts))
                elif self._failures and (failure := self._failures.get((key, record))):
                    found.fail(name, failure.cause)

        # Settling one group can make another ready.
        while complete := next(filter(self._is_complete, self._judge.linked), None):
            found.include(self._settle(complete))

    def _is_judged(self, group: Group) -> bool:
        return all(leaf.name in self._found.values for leaf in group.leaves)

    def _is_complete(self, group: Group) -> bool:
        if self._is_judged(group) or (group.waits_for and self._open(group.waits_for)):
            return False
        return not self._unanswered([group])

    def _unanswered(self, groups: Sequence[Group]) -> list[Ask]:
        asks: list[Ask] = []
        values = self._found.values
        for group in groups:
            told = self._told(group, values)
            for leaf in group.leaves:
                if leaf.name not in values and (record := self._record(leaf.texts)):
                    for wording in self._wordings(leaf, told):
                        key = wording.key
                        if key not in record.answers and (key, record) not in self._failures:
                            asks.append((wording, record))
        return asks

    def _told(self, group: Group, values: Values) -> _Told:
        names = group.waits_for + group.circular
        return (
            self._judge.theory.outlook(names, values, self._found.granted).values if names else {}
        )

    def _wordings(self, leaf: Leaf, told: _Told) -> list[Wording]:
        """The one way to ask a leaf, or both ways for each Boolean that has no value."""
        if not leaf.conditions:
            return [self._judge.answers.wording(leaf)]
        names = list(dict.fromkeys(name for _, name in leaf.conditions))
        options = [(True, False) if told[name] is None else (told[name] is True,) for name in names]
        return [
            self._judge.answers.wording(
                leaf, tuple(way[names.index(n)] for _, n in leaf.conditions)
            )
            for way in product(*options)
        ]

    def _settle(self, group: Group) -> Findings:
        """A group that is told its own values is read again until they and it agree."""
        told = self._told(group, self._found.values)
        cautious = findings = self._read(group, told)
        for _ in range(len(group.circular) + 1):
            settled = self._told(group, self._found.values | findings.values)
            if settled == told:
                return findings
            told = settled
            findings = self._read(group, told)
        return cautious

    def _read(self, group: Group, told: _Told) -> Findings:
        findings = Findings()
        for leaf in group.leaves:
            if leaf.name not in self._found.values:
                answer = self._answer(leaf, told)
                if isinstance(answer, Unknown):
                    findings.fail(leaf.name, answer.cause)
                else:
                    findings.values[leaf.name], findings.probabilities[leaf.name] = answer
        if findings.causes and (limit := self._judge.run.stopped):
            # The group was not judged whole, and the missing answers might have overturned these.
            for name in list(findings.values):
                findings.fail(name, findings.causes.get(name, limit))
        elif group.constraint is not TRUE:
            repair(self._judge.doc, findings, group.constraint.given(self._found.values))
        return findings

    def _answer(self, leaf: Leaf, told: _Told) -> _Finding | Unknown:
        record = self._record(leaf.texts)
        if record is None:
            return Unknown(self._fault(leaf.texts))
        findings = []
        for wording in self._wordings(leaf, told):
            if wording.key not in record.answers:
                return self._failures[wording.key, record]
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
            probability = self._judge.tuning.adjust(leaf.name, record.answers[wording.key])
            return probability >= 0.5, probability
        reading = record.reading(wording.key)
        if reading.number is None:
            return Unknown(f"the text does not state `{leaf.name}`")
        number = as_quantity(reading.number, self._judge.doc.quantities[leaf.name])
        if number is None:
            return Unknown(f"`{leaf.name}` was read as {reading.number}, not a whole number")
        return number, reading.confidence

    def _record(self, names: tuple[str, ...]) -> Record | None:
        """`None` if one of these texts cannot be judged."""
        if names not in self._records:
            texts = [text for name in names if (text := self._message.texts.get(name))]
            whole = len(texts) == len(names)
            self._records[names] = self._judge.answers.record(texts) if whole else None
        return self._records[names]

    def _fault(self, names: tuple[str, ...]) -> str:
        return next(self._message.faults[name] for name in names if name in self._message.faults)
