"""Prove or refute a goal from a document's logic alone.

Clauses count as independent unless a constraint links them. So a proof holds whatever a judge
says, while a counterexample may be one that no real message fits.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from logitext.language.diagnostics import Span
from logitext.language.document import Document, Goal
from logitext.language.formulas import FALSE, Formula, Scalar, conjuncts, literal, variable
from logitext.language.temporal import Branching
from logitext.logic.arithmetic import Undecided
from logitext.logic.cases import essential, independent_parts
from logitext.logic.conflicts import statements
from logitext.logic.conversations import (
    SymbolicMachine,
    Trace,
    shortest_conversation,
    sources,
    spell_out,
    updates_of,
    within_limit,
)
from logitext.logic.diagrams import EMPTY
from logitext.logic.sat import Solver, satisfiable


@dataclass(frozen=True, slots=True)
class Refutation:
    conversation: Trace
    """Empty when no one conversation can show it, as for `EF(x)`."""
    needed: tuple[dict[str, Scalar], ...]
    """For each message, the leaves and inputs whose values break the goal, whatever the rest."""


def refute(doc: Document, goal: Goal) -> Refutation | None:
    """Return how the goal fails, or `None` if it holds. Raises `Undecided` past a limit."""
    if not satisfiable(doc.allowed):
        raise Undecided("the constraints contradict each other, so anything would follow from them")
    updates = updates_of(doc, goal.memories)
    formulas = list(map(doc.expand, _parts(goal)))
    if goal.branchings:
        branchings = {
            name: replace(branching, operands=tuple(map(doc.expand, branching.operands)))
            for name, branching in goal.branchings.items()
        }
        with within_limit():
            machine = SymbolicMachine(formulas, updates, doc.allowed)
            messages = Futures(machine, branchings).refutation(formulas[0])
        conversation = None if messages is None else spell_out(doc, messages)
    else:
        conversation = shortest_conversation(doc, ~goal.formula, goal.memories)
    if conversation is None:
        return None

    read = set(sources(formulas, updates))
    # What a constraint makes true is kept too, as whatever is left out is taken to be false.
    needed = [
        {n: values[n] for n in (*doc.observed, *doc.inputs) if n in read or values.get(n) is True}
        for values in conversation
    ]
    if len(needed) == 1 and not goal.branchings:
        needed = [decisive(~formulas[0].given(dict.fromkeys(updates, False)), needed[0])]
    return Refutation(conversation, tuple(needed))


def decisive(formula: Formula, values: Mapping[str, Scalar]) -> dict[str, Scalar]:
    """The `essential` values, with later ones let go first, so that the first clauses show."""
    return dict(reversed(essential(formula, dict(reversed([*values.items()]))).items()))


def grounds(doc: Document, goal: Goal) -> tuple[Span, ...]:
    """Return the lines from which a goal that holds follows.

    None is spare, unless the proof needs a search of conversations: then they are all that it read.
    """
    spans, solver = _lines_read(doc, goal), Solver(~goal.formula)
    definitions = {name: rule for name, rule in doc.definitions.items() if rule.span in spans}
    constraints = tuple(rule for rule in doc.constraints if rule.span in spans)
    lines = statements(replace(doc, definitions=definitions, constraints=constraints))
    if not goal.branchings and not solver.allows(lines):
        spans = {lines[formula] for formula in solver.blame(list(lines))}
    return tuple(sorted(spans, key=lambda span: span.place))


def _parts(goal: Goal) -> list[Formula]:
    return [goal.formula, *(f for each in goal.branchings.values() for f in each.operands)]


def _lines_read(doc: Document, goal: Goal) -> set[Span]:
    memories = (*doc.memories.values(), *goal.memories.values())
    meanings = {name: rule.formula for name, rule in doc.definitions.items()}
    meanings |= {bit: update for memory in memories for bit, update in memory.updates.items()}
    read = set(sources(_parts(goal), meanings))
    groups = independent_parts(doc.allowed)
    linked = {name for group in groups if read.intersection(group.names) for name in group.names}
    rules = [r for r in doc.constraints if linked.intersection(doc.expand(r.formula).names)]
    read.update(sources((rule.formula for rule in rules), meanings))
    rules += [rule for name, rule in doc.definitions.items() if name in read]
    return {rule.span for rule in rules}


class Futures:
    """Decides goals about what can still happen: CTL, by fixed points over a monitor's moments."""

    def __init__(self, machine: SymbolicMachine, branchings: Mapping[str, Branching]) -> None:
        """The operands are over atoms and earlier operators, and the machine was made for them."""
        self._machine = machine
        self._branchings = branchings
        for name, branching in branchings.items():
            machine.variables[name] = self._where(branching)

    def refutation(self, goal: Formula) -> list[Formula] | None:
        """Return the messages that show why it fails, if any can, or `None` if it holds.

        A goal made of operators alone is about whole conversations: `A` is all of them and `E` is
        some. Any other must hold at every message.
        """
        machine = self._machine
        if not self._branchings.keys() >= set(goal.names):
            return machine.path_to(machine.moments(~goal))
        truths = {name: self._at_the_start(name) for name in goal.names}
        broken = [part for part in conjuncts(goal) if part.given(truths) is FALSE]
        if not broken:
            return None
        for name, truth in truths.items():
            operator, (first, *_) = self._branchings[name].operator, self._branchings[name].operands
            if literal(name, not truth) in broken and operator == ("EF" if truth else "AG"):
                return machine.path_to(machine.moments(first if truth else ~first))
        return []

    def _at_the_start(self, name: str) -> bool:
        machine = self._machine
        some = self._branchings[name].operator.startswith("E")
        sought = machine.moments(variable(name) if some else ~variable(name))
        return (machine.sets.both(machine.start, sought) != EMPTY) == some

    def _where(self, branching: Branching) -> int:
        machine, sets = self._machine, self._machine.sets
        *first, last = map(machine.moments, branching.operands)
        step = machine.before if branching.operator.startswith("E") else self._only_before
        match branching.operator[1]:
            case "X":
                return step(last)
            case "G":
                return _fixed_point(lambda held: sets.both(last, step(held)), last)
        meanwhile = first[0] if first else machine.allowed
        return _fixed_point(lambda held: sets.union(last, sets.both(meanwhile, step(held))), last)

    def _only_before(self, moments: int) -> int:
        """Return the moments that only these can follow."""
        machine, without = self._machine, self._machine.sets.either
        others = without(moments, EMPTY, machine.allowed)
        return without(machine.before(others), EMPTY, machine.allowed)


def _fixed_point(step: Callable[[int], int], held: int) -> int:
    while (following := step(held)) != held:
        held = following
    return held
