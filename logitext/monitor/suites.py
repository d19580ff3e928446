"""Write the conversations of the scripts, and keep those that the monitor bears out.

Each message is found by the search that `check` uses for a lone one.
"""

from collections.abc import AsyncGenerator, Coroutine, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from logitext.classifying.run import Run
from logitext.errors import Unsatisfiable
from logitext.language.document import Document, Value
from logitext.logic.conflicts import find_conflict
from logitext.logic.examples import Undecided
from logitext.models.interface import Unknown
from logitext.monitor.following import ConversationJudge, PendingConversation
from logitext.monitor.machine import Machine
from logitext.monitor.scripts import Script, ScriptPlanner, label_of
from logitext.monitor.turn import Turn
from logitext.solver.check import Query, write_one
from logitext.solver.coverage.cover import Coverer
from logitext.solver.coverage.report import Case, Fate, Report, Target, count_fates
from logitext.solver.result import Result

CRITERION = "conversations"


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Conversation(Result):
    """A written conversation. As a `Result`, it is its last message."""

    messages: Sequence[Mapping[str, Value]] = ()
    """The texts and inputs of each, as a monitor takes them."""
    turns: Sequence[Turn] = ()


class ConversationCoverer(Coverer):
    """Yields each `Conversation` as it is written, and then holds the `report`."""

    def __init__(self, query: Query, run: Run) -> None:
        super().__init__(query, run)
        self._machine = Machine(query.doc)
        self.doc, self._alone = query.doc, query.doc.for_one_message()
        self._always = {n: v for n, v in query.given.items() if not self._looks_back(n)}
        """The given values that every message must have. The others are the targets."""
        self._told = {
            atom
            for leaf in self.doc.leaves.values()
            for _, name in leaf.conditions
            for atom in self.doc.formula(name).names
        }
        self._written: dict[frozenset[tuple[str, Value]], Mapping[str, Value] | Unknown] = {}
        self._targets: dict[str, Target] = {}
        self._cases: list[Case] = []

    def account(self, stopped: str | None) -> Report | None:
        if not self._targets:
            return None
        targets, cases = list(self._targets.values()), list(self._cases)
        return Report(CRITERION, count_fates(targets), targets, cases, stopped, self.run.usage)

    async def find(self) -> AsyncGenerator[list[Result]]:
        async with self.run as run:
            scripts = list(self._scripts())
            follower = ConversationJudge(self._machine, {}, run)
            # Every trigger comes before any near miss, in case the budget is small.
            for script in sorted(scripts, key=lambda script: not script.hits[-1]):
                found = await self._write(script, follower)
                if isinstance(found, Conversation):
                    self._keep(script, found)
                    yield [found]
                elif not run.stopped:
                    fate: Fate = "refused" if found.refused else "failed"
                    self._targets[script.label] = Target(script.label, fate, cause=found.cause)
            self.report = self.account(run.stopped)

    def _scripts(self) -> Iterator[Script]:
        doc, given = self.doc, self.query.given
        always = {name: value for name, value in self._always.items() if name not in doc.texts}
        if conflict := find_conflict(doc, always, {}):
            raise Unsatisfiable(str(conflict))
        targets = [(name, value) for name, value in given.items() if name not in self._always]
        for name, value in targets or _triggers(doc):
            label = label_of(name, value)
            try:
                scripts = ScriptPlanner(self._machine, name, value, always).scripts()
            except Undecided as error:
                self._targets[label] = Target(label, "failed", cause=str(error))
                continue
            self._targets[label] = Target(label, "impossible")
            self._targets |= {each.label: Target(each.label, "not reached") for each in scripts}
            yield from scripts
        if all(target.fate == "impossible" for target in self._targets.values()):
            raise Unsatisfiable(f"no conversation has {' or '.join(self._targets) or 'an output'}")

    def _looks_back(self, name: str) -> bool:
        formulas = (self.doc.formula(name, option) for option in self.doc.options(name))
        return any(not self._machine.owner.keys().isdisjoint(each.names) for each in formulas)

    async def _write(self, script: Script, follower: ConversationJudge) -> Conversation | Unknown:
        machine, number = self._machine, len(self._cases) + 1
        lane, messages, turns = PendingConversation(script.label, machine.start), [], []
        for step, hit in zip(script.steps, script.hits, strict=True):
            state = machine.premises(lane.state.possible).values
            bits = {bit: bit in self._told and state.get(bit, False) for bit in machine.owner}
            message = await self._message({**dict(step), **bits})
            if isinstance(message, Unknown):
                return message
            work = follower.start(number, lane, message)
            turn, _, _ = await work if isinstance(work, Coroutine) else work
            value = turn[script.output]
            if value is None or (value == script.value) != hit:
                cause = turn.cause(script.output) or "it was judged differently in context"
                return Unknown(f"message {turn.number} did not get its planned verdict: {cause}")
            messages.append(message)
            turns.append(turn)
        texts = {name: str(messages[-1][name]) for name in self.doc.texts}
        found = Conversation("sat", self.run.usage, turns[-1], texts, covers=(script.label,))
        return replace(found, messages=messages, turns=turns)

    async def _message(self, values: Mapping[str, Value]) -> Mapping[str, Value] | Unknown:
        query, key = self.query, frozenset(values.items())
        if key not in self._written:
            given = {**self._always, **values}
            result = await write_one(replace(query, doc=self._alone, given=given), self.run)
            names = (*self.doc.texts, *self.doc.inputs)
            self._written[key] = (
                {n: result[n] for n in names} if result else Unknown(result.why, result.refused)
            )
        return self._written[key]

    def _keep(self, script: Script, found: Conversation) -> None:
        number, last = len(self._cases) + 1, found.turns[-1]
        values = {name: value for name, value in last.atoms.items() if value is not None}
        outputs = {name: value for name, value in last.items() if value is not None}
        self._cases.append(Case(number, found.texts, values, outputs, seeded=False))
        self._targets[script.label] = Target(script.label, "covered", (number,))


def _triggers(doc: Document) -> list[tuple[str, Value]]:
    """Each output being true, or each option of a choice but the one that is left over."""
    return [(name, option) for name in doc.outputs for option in doc.strictest_first(name)[:-1]]
