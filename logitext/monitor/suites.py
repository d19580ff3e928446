"""Test conversations: for each way to trigger an output, one that does and its near misses.

They are planned by logic alone. Each message is then found by the search that `check` uses for a
lone one, and a conversation is kept if the monitor gives it the planned verdicts.
"""

from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice

from logitext.classifying.explanation import show
from logitext.classifying.run import Run
from logitext.classifying.values import read_message
from logitext.coverage.report import Case, Report, Target, TargetStatus, count_statuses
from logitext.coverage.stream import Coverer
from logitext.errors import Unsatisfiable
from logitext.language.document import Document, Rule, Value
from logitext.language.formulas import TRUE, Comparison, Formula, Scalar, all_of, at_least, variable
from logitext.logic.arithmetic import Undecided, example
from logitext.logic.conflicts import find_conflict
from logitext.logic.conversations import shortest_conversation, sources, updates_of
from logitext.logic.sat import Solver
from logitext.models.interface import Unknown
from logitext.monitor.machine import Machine, machine_of
from logitext.monitor.turns import ConversationJudge, Turn
from logitext.solver.check import Query, write_one
from logitext.solver.result import Result

_MOST_SWAPS = 3
_LONGEST_DELAY = 50

Step = tuple[tuple[str, Scalar], ...]
"""What one message must be. Equal steps share a text, so a near miss differs only where it says."""


@dataclass(frozen=True, slots=True)
class Script:
    label: str
    steps: Sequence[Step]
    output: str
    value: Value
    hits: Sequence[bool | None]
    """After each message, whether the output is to have the value."""


def label_of(output: str, value: Value) -> str:
    return output if value is True else f"{output}={show(value)}"


class ScriptPlanner:
    """The scripts for one value of one output."""

    def __init__(
        self, machine: Machine, output: str, value: Value, always: Mapping[str, Value]
    ) -> None:
        """`always` holds values that every message must have."""
        doc = machine.doc
        self._machine, self._output, self._value = machine, output, value
        self._formula = doc.formula(output, value)
        self._doc = self._held_to(doc, all_of(doc.claim(n, v) for n, v in always.items()))
        updates = updates_of(doc)
        read = sources([self._formula], updates)
        self._leaves = [variable(n) for n in read if n in doc.leaves and n not in doc.quantities]
        formulas = [self._formula, *(updates[name] for name in read if name in updates)]
        nodes = (node for formula in formulas for node in formula.nodes if node.reads)
        self._features = [node for node in dict.fromkeys(nodes) if node.reads[0] not in updates]
        """The Booleans and comparisons of a message that bear on the output."""
        memories = (m for m in doc.memories.values() if not m.updates.keys().isdisjoint(read))
        self._windows = sorted({m.window for m in memories if 1 < m.window <= _LONGEST_DELAY})
        self._solver = Solver(self._doc.allowed)

    def scripts(self) -> list[Script]:
        """Return each trigger and its near misses, or none if no conversation has the value."""
        plans: dict[tuple[Step, ...], str] = {}
        for clauses, trigger in self._triggers():
            label = label_of(self._output, self._value) + f" by {', '.join(clauses)}" * bool(plans)
            plans[tuple(trigger)] = label
            for how, steps in self._near_misses(trigger):
                plans.setdefault(tuple(steps), f"{label} missed: {how}")
        loose = self._loosened(list(plans))
        return [
            Script(words, [loose[s] for s in steps], self._output, self._value, self._hits(steps))
            for steps, words in plans.items()
        ]

    def _triggers(self) -> Iterator[tuple[list[str], list[Step]]]:
        """Yield a trigger, then each that does without one of its clauses and so uses a new one."""
        used: set[Formula] = set()
        rules = [TRUE]
        for rule in rules:
            if (trigger := self._trigger(rule)) is not None:
                true = [leaf for leaf in self._leaves if any(_has(step, leaf) for step in trigger)]
                if rule is TRUE or not used.issuperset(true):
                    yield [leaf.names[0] for leaf in true if leaf not in used], trigger
                    used.update(true)
                    rules += (rule & ~leaf for leaf in true)

    def _trigger(self, rule: Formula) -> list[Step] | None:
        """Return the shortest, with clauses in separate messages if possible so order matters."""
        for most in dict.fromkeys([1, 2, len(self._leaves)]):
            crowded = at_least(most + 1, ((1, leaf) for leaf in self._leaves))
            doc = self._held_to(self._doc, rule & ~crowded)
            if found := shortest_conversation(doc, self._formula):
                return [self._step(values) for values in found]
        return None

    def _near_misses(self, trigger: list[Step]) -> Iterator[tuple[str, list[Step]]]:
        hits, last = self._hits(trigger), len(trigger) - 1
        # Within a run of equal messages, one place is as good as another.
        places = [n for n, s in enumerate(trigger) if n in (0, last) or s != trigger[n - 1]]
        quiet = self._nearest([], [~feature for feature in self._features])

        def misses(plan: tuple[str, list[Step]]) -> bool:
            """Return whether it lacks the value, but for a start that the trigger shares."""
            *earlier, end = self._hits(plan[1])
            return end is False and sum(map(bool, earlier)) <= sum(map(bool, hits[:-1]))

        for feature in self._features:
            plans = self._changes(trigger, places, feature, quiet)
            if plan := min(filter(misses, plans), key=self._crowding, default=None):
                yield plan

        def swapped(one: int, other: int) -> tuple[str, list[Step]]:
            steps = list(trigger)
            steps[one], steps[other] = steps[other], steps[one]
            return f"messages {one + 1} and {other + 1} swapped", steps

        swaps = (swapped(*pair) for pair in combinations(places, 2))
        yield from islice(filter(misses, swaps), _MOST_SWAPS)

        for window in self._windows if quiet is not None else ():
            delays = (
                (f"message {at + 1} too late", [*trigger[:at], *[quiet or ()] * gap, *trigger[at:]])
                for gap in range(1, window + 1)
                for at in places[1:]
            )
            yield from islice(filter(misses, delays), 1)

    def _changes(
        self, trigger: list[Step], places: Iterable[int], feature: Formula, quiet: Step | None
    ) -> Iterator[tuple[str, list[Step]]]:
        """Yield the trigger with this feature changed in a message, or brought in by another."""
        name = feature.words if isinstance(feature, Comparison) else feature.reads[0]
        is_new = feature in self._leaves and not any(_has(step, feature) for step in trigger)
        extra = self._flipped(quiet, feature) if is_new and quiet is not None else None
        for at in places:
            if (step := self._flipped(trigger[at], feature)) is not None:
                how = f"message {at + 1} {'with' if _has(step, feature) else 'without'} {name}"
                yield how, [*trigger[:at], step, *trigger[at + 1 :]]
            if extra is not None:
                yield f"{name} before message {at + 1}", [*trigger[:at], extra, *trigger[at:]]

    def _flipped(self, step: Step, feature: Formula) -> Step | None:
        held = {each: each if _has(step, each) else ~each for each in self._features}
        return self._nearest([~held.pop(feature)], list(held.values()))

    def _nearest(self, required: list[Formula], wishes: list[Formula]) -> Step | None:
        if (assumptions := self._solver.prefer(required, wishes)) is None:
            return None
        kept = (wish for wish, is_kept in zip(wishes, assumptions, strict=True) if is_kept)
        values = example(self._doc, all_of([*required, *kept]))
        return None if values is None else self._step(values)

    def _crowding(self, plan: tuple[str, list[Step]]) -> tuple[int, int]:
        """Return its most clauses in a message and its length, as fewer are easier to write."""
        return max(sum(_has(step, leaf) for leaf in self._leaves) for step in plan[1]), len(plan[1])

    def _loosened(self, plans: Sequence[Sequence[Step]]) -> dict[Step, Step]:
        """Return each step without the leaves that no plan needs, to leave the writer free.

        An idle message stays idle: that is easy to write, and plainer to read.
        """
        loose = {step: step for steps in plans for step in steps}
        expected = list(map(self._hits, plans))
        for step in loose:
            leaves = {name: value for name, value in step if name not in self._doc.inputs}
            is_idle = all(value is not True for value in leaves.values())
            for name, value in leaves.items():
                if value is not True and not (is_idle and value is False):
                    trial = loose | {step: tuple(pair for pair in loose[step] if pair[0] != name)}
                    if all(
                        step not in steps or self._hits([trial[each] for each in steps]) == hits
                        for steps, hits in zip(plans, expected, strict=True)
                    ):
                        loose[step] = trial[step]
        return loose

    def _hits(self, steps: Iterable[Step]) -> list[bool | None]:
        """Return whether each step has the value, whatever the leaves that it leaves out are."""
        machine, hits = self._machine, list[bool | None]()
        state = machine.start
        for step in steps:
            bits, _, assumptions = machine.known_memory(state.possible)
            values = {**dict.fromkeys(machine.doc.atoms), **dict(step), **bits}
            value = machine.theory.outlook((self._output,), values, assumptions).values[
                self._output
            ]
            hits.append(None if value is None else value == self._value)
            state = machine.advance(state, values, lambda _: 1.0)
        return hits

    def _step(self, values: Mapping[str, Scalar]) -> Step:
        return tuple((name, values[name]) for name in (*self._doc.observed, *self._doc.inputs))

    def _held_to(self, doc: Document, rule: Formula) -> Document:
        anywhere = next(iter(doc.memories.values())).span
        return replace(doc, constraints=(*doc.constraints, Rule(rule, anywhere)))


def _has(step: Step, feature: Formula) -> bool:
    return feature.given(dict(step)) is TRUE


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
        self._machine = machine_of(query.doc)
        self.doc, self._alone = query.doc, query.doc.for_one_message()
        self._always = {n: v for n, v in query.given.items() if not self._looks_back(n)}
        """The given values that every message must have. The others are the targets."""
        self._read_by_clauses = {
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
        return Report(CRITERION, count_statuses(targets), targets, cases, stopped, self.run.usage)

    async def find(self) -> AsyncGenerator[list[Result]]:
        async with self.run as run:
            scripts = list(self._scripts())
            judge = ConversationJudge(self.doc, run)
            # Every trigger comes before any near miss, in case the budget is small.
            for script in sorted(scripts, key=lambda script: not script.hits[-1]):
                found = await self._write(script, judge)
                if isinstance(found, Conversation):
                    self._keep(script, found)
                    yield [found]
                elif not run.stopped:
                    status: TargetStatus = "refused" if found.refused else "failed"
                    self._targets[script.label] = Target(script.label, status, cause=found.cause)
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
        if all(target.status == "impossible" for target in self._targets.values()):
            raise Unsatisfiable(f"no conversation has {' or '.join(self._targets) or 'an output'}")

    def _looks_back(self, name: str) -> bool:
        formulas = (self.doc.formula(name, option) for option in self.doc.options(name))
        return any(not self._machine.owner.keys().isdisjoint(each.names) for each in formulas)

    async def _write(self, script: Script, judge: ConversationJudge) -> Conversation | Unknown:
        machine, number = self._machine, len(self._cases) + 1
        state, messages, turns = machine.start, [], []
        for step, hit in zip(script.steps, script.hits, strict=True):
            known = machine.known_memory(state.possible).values
            read = (bit for bit in known if bit in self._read_by_clauses)
            bits = dict.fromkeys(machine.owner, False) | {bit: known[bit] for bit in read}
            message = await self._message({**dict(step), **bits})
            if isinstance(message, Unknown):
                return message
            turn = await judge.turn(read_message(judge.doc, message, {}), state, number)
            state, value = turn.state_after(), turn[script.output]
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
    """Return each output being true, or each option of a choice but the one that is left over."""
    return [(name, option) for name in doc.outputs for option in doc.strictest_first(name)[:-1]]
