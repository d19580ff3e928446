"""Judge messages, treating the model as a lazy theory. `Judge.begin` is the one way in.

The logic says which leaves can still change an output. Stored answers are used first, the rest are
asked for, and asking stops when the outputs are forced.
"""

from collections.abc import AsyncGenerator, AsyncIterable, Coroutine, Iterable, Mapping, Sequence
from copy import copy
from typing import Any

from logitext.language.document import Document, Value
from logitext.language.formulas import TRUE
from logitext.logic.conflicts import find_conflict
from logitext.logic.groups import Group
from logitext.logic.theory import allows, theory_of
from logitext.models.tuning import Tuning
from logitext.solver.answers import Answers, Ask
from logitext.solver.evidence import Evidence
from logitext.solver.pipeline import in_order
from logitext.solver.planner import Planner
from logitext.solver.run import Run
from logitext.solver.values import Message, read_message
from logitext.solver.verdict import Findings, Verdict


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

    def begin(
        self, row: object, given: Mapping[str, Value] | None = None, *, lazy: bool = True
    ) -> "Judging":
        """Take up a text, a mapping or a `Message`. If `lazy`, only what matters will be asked."""
        message = row if isinstance(row, Message) else read_message(self.doc, row, given or {})
        return Judging(self, message, lazy)

    def verdicts(
        self, rows: Iterable[object] | AsyncIterable[object], given: Mapping[str, Value]
    ) -> AsyncGenerator[list[Verdict]]:
        """A verdict for each row, in order, in runs that come as soon as they are ready."""

        def start(row: object) -> Verdict | Coroutine[Any, Any, Verdict]:
            judging = self.begin(row, given)
            return judging.finish() if judging.needs_asking() else judging.verdict()

        return in_order(rows, start, self.run.model.judging_width)

    def tuned(self, tuning: Tuning) -> "Judge":
        """The same judge, with the same answers, under other thresholds."""
        other = copy(self)
        other.tuning = tuning
        return other

    async def in_full(self, message: Message) -> Verdict:
        """Judge every leaf, whether or not it matters."""
        return await self.begin(message, lazy=False).finish()


class Judging:
    """One message on its way to a verdict. Only `finish` and `ask` wait for a model."""

    def __init__(self, judge: Judge, message: Message, lazy: bool) -> None:
        self._judge = judge
        self._message = message
        self._lazy = lazy
        self._evidence = Evidence(judge.theory, judge.answers, judge.tuning, message)
        self._found = self._evidence.found
        self._asked: list[Ask] = []
        self._asks: list[Ask] | None = None

        for name, fault in message.faults.items():
            if name not in judge.doc.texts:
                self._found.fail(name, fault)
        constraints = judge.theory.constraints
        if constraints is not TRUE and not allows(constraints, tuple(message.values.items())):
            self._found.void = str(find_conflict(judge.doc, message.values, {}))

    def again(self, judge: Judge) -> "Judging":
        """Start afresh, repeating no question: not even one that went unanswered."""
        fresh = judge.begin(self._message, lazy=self._lazy)
        fresh._evidence.records = self._evidence.records
        fresh._evidence.failures = self._evidence.failures
        return fresh

    def needs_asking(self) -> bool:
        """Take in the stored answers, and say whether they leave anything for the model."""
        if self._asks is None:
            self._asks = self._next_asks()
        return bool(self._asks)

    def _next_asks(self) -> list[Ask]:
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
        return self._evidence.unanswered(self._ready(groups))

    async def finish(self) -> Verdict:
        await self.ask()
        return self.verdict()

    async def ask(self) -> None:
        """Go on asking until nothing is open."""
        judge = self._judge
        while self.needs_asking() and (asks := self._asks):
            self._asked += asks
            self._evidence.failures.update(await judge.answers.ask(asks, self._message.texts))
            if self._lazy:
                for wording, record in asks:
                    if isinstance(raw := record.answers.get(wording.key), float):
                        name = wording.leaf.name
                        judge.planner.observe(name, judge.tuning.adjust(name, raw) >= 0.5)
            self._asks = None

    def rehearse(self) -> None:
        """Add to the run's usage the most that `finish` would, and ask nothing."""
        judge, values = self._judge, self._found.values
        if self.needs_asking():
            groups = list(judge.theory.outlook(judge.pursued, values).groups_to_ask)
            for group in groups:
                first = judge.theory.outlook(group.waits_for, values).groups_to_ask
                groups += [other for other in first if other not in groups]
            waiting = [group for group in groups if group.waits_for and self._open(group.waits_for)]
            at_once = [group for group in groups if group not in waiting]
            for step in (at_once, *([group] for group in waiting)):
                judge.answers.rehearse(self._evidence.unanswered(step), self._message.texts)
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
        values, tuning, failures = found.values, self._judge.tuning, self._evidence.failures
        # Leaves that stand alone are the usual case, and the whole cost of a run from the store.
        for texts, leaves in self._judge.simple.items():
            record = self._evidence.record(texts)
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
                    found.fail(name, self._evidence.fault(texts))
                elif failures and (failure := failures.get((key, record))):
                    found.fail(name, failure.cause)

        # Settling one group can make another ready.
        while complete := next(filter(self._is_complete, self._judge.linked), None):
            found.include(self._evidence.settle(complete))

    def _is_complete(self, group: Group) -> bool:
        if self._evidence.is_judged(group) or (group.waits_for and self._open(group.waits_for)):
            return False
        return not self._evidence.unanswered([group])
