"""Decide goals about what can still happen: CTL, by fixed points over a monitor's moments."""

from collections.abc import Callable, Mapping

from logitext.language.formulas import FALSE, Formula, conjuncts, literal, variable
from logitext.language.temporal import Branching
from logitext.logic.conversations import SymbolicMachine
from logitext.logic.diagrams import EMPTY


class Futures:
    """Gives each operator its set of moments, under the name by which formulas read it."""

    def __init__(self, machine: SymbolicMachine, branchings: Mapping[str, Branching]) -> None:
        """The operands are over atoms and earlier operators, and the machine was made for them."""
        self._machine = machine
        self._branchings = branchings
        for name, branching in branchings.items():
            machine.variables[name] = self._where(branching)

    def refutation(self, goal: Formula) -> list[Formula] | None:
        """`None` if it holds; else the messages that show why not, where some conversation can.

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
        telling = machine.moments(variable(name) if some else ~variable(name))
        return (machine.sets.both(machine.start, telling) != EMPTY) == some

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
        """The moments that only these can follow."""
        machine, without = self._machine, self._machine.sets.either
        others = without(moments, EMPTY, machine.allowed)
        return without(machine.before(others), EMPTY, machine.allowed)


def _fixed_point(step: Callable[[int], int], held: int) -> int:
    while (following := step(held)) != held:
        held = following
    return held
