"""Reason about all conversations, of any length, over the states of a document's monitor.

A *state* gives each bit of memory a value. A *moment* is a state and the message that arrives in
it. Every formula is true or false of a moment, and any message that the constraints allow may
come next.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from logitext.errors import InputError
from logitext.language.document import Document
from logitext.language.formulas import FALSE, TRUE, Formula, Scalar, all_of, having, reachable
from logitext.language.temporal import Memory
from logitext.logic.arithmetic import Comparisons, Undecided, example, plain_case
from logitext.logic.cases import TooHard, independent_parts
from logitext.logic.diagrams import EMPTY, FULL, Diagrams
from logitext.logic.sat import satisfiable

# Operations on diagrams: a few seconds' worth. Unlike a time limit, it is repeatable.
MOST_STEPS = 1_000_000
_MOST_UNROLLED = 4

Trace = list[dict[str, Scalar]]
"""For each message, a value for each of `doc.atoms`. The bits are as the message finds them."""


def shortest_conversation(
    doc: Document, formula: Formula, memories: Mapping[str, Memory] | None = None
) -> Trace | None:
    """A shortest conversation at whose last message the formula holds; `None` if there is none.

    The formula may name definitions. `memories` are any that it has beyond the document's, as a
    goal does. Raises `Undecided` past the limit.
    """
    formula, updates = doc.expand(formula), updates_of(doc, memories)
    if not satisfiable(formula & doc.allowed):
        return None
    for length, whole in enumerate(unrolled(formula, updates, doc.allowed), 1):
        if (values := plain_case(whole)) is not None:
            steps = ({n: values.get(_at(n, place)) for n in doc.atoms} for place in range(length))
            claims = ((doc.claim(n, v) for n, v in step.items() if v is not None) for step in steps)
            return spell_out(doc, map(all_of, claims))
    with within_limit():
        machine = SymbolicMachine([formula], updates, doc.allowed)
        messages = machine.path_to(machine.moments(formula))
    return None if messages is None else spell_out(doc, messages)


def unrolled(
    formula: Formula, updates: Mapping[str, Formula], constraints: Formula
) -> Iterator[Formula]:
    """Yield the formula that it holds at the first message, at the second, and a few more.

    Most conversations that we look for are short, and Z3 finds those in policies of any size.
    """
    read = sources([formula, constraints], updates)
    state, allowed = {bit: FALSE for bit in read if bit in updates}, TRUE
    for place in range(_MOST_UNROLLED if state else 1):
        names = {name: _at(name, place) for name in read if name not in updates}
        allowed &= constraints.renamed(names)
        yield formula.renamed(names).replace(state) & allowed
        state = {bit: updates[bit].renamed(names).replace(state) for bit in state}


def _at(name: str, place: int) -> str:
    return f"{name} #{place}"


def updates_of(doc: Document, memories: Mapping[str, Memory] | None = None) -> dict[str, Formula]:
    """Return what each bit becomes after a message, over atoms."""
    every = (*doc.memories.values(), *(memories or {}).values())
    return {bit: doc.expand(update) for memory in every for bit, update in memory.updates.items()}


def sources(formulas: Iterable[Formula], updates: Mapping[str, Formula]) -> list[str]:
    """The atoms that formulas read, now or through memory. Each bit is followed by its own."""
    read = (name for formula in formulas for name in formula.names)
    return reachable(read, lambda name: updates.get(name, TRUE).names)


def spell_out(doc: Document, messages: Iterable[Formula]) -> Trace:
    """Return a value for every atom in each of these messages, which are only described."""
    updates, conversation = updates_of(doc), []
    state = dict.fromkeys(updates, False)
    for message in messages:
        values = (example(doc, message) or {}) | state
        conversation.append({name: values[name] for name in doc.atoms})
        state = {bit: update.given(values) is TRUE for bit, update in updates.items()}
    return conversation


@contextmanager
def within_limit() -> Iterator[None]:
    """Raise `Undecided` if the work on a `SymbolicMachine` in this block passes its limit."""
    try:
        yield
    except (TooHard, RecursionError):
        raise Undecided("the monitor has too many states to search them all") from None
    except InputError as error:
        raise Undecided(str(error)) from None


class SymbolicMachine:
    """As much of a monitor as some formulas over atoms depend on. Its sets are diagrams."""

    def __init__(
        self,
        formulas: list[Formula],
        updates: Mapping[str, Formula],
        constraints: Formula,
        most_steps: int = MOST_STEPS,
    ) -> None:
        """The constraints must be satisfiable, as those that bear on nothing here are left out."""
        read = dict.fromkeys(sources(formulas, updates))
        bits = [name for name in read if name in updates]
        linked = all_of(p for p in independent_parts(constraints) if read.keys() & p.names)
        self._comparisons = Comparisons([*formulas, *map(updates.__getitem__, bits), linked])
        abstract = self._comparisons.abstract
        next_values = {bit: abstract(updates[bit]) for bit in bits}
        allowed = abstract(linked) & self._comparisons.consistent

        # What is read together stays together, which keeps diagrams small. The odd level after a
        # bit is for its next value.
        order = sources([*map(abstract, formulas), allowed], next_values)
        levels = {name: 2 * place for place, name in enumerate(order)}
        self._bits = {levels[bit] for bit in bits}
        self._next_bits = {level + 1 for level in self._bits}
        self._atoms = {level: name for name, level in levels.items() if level not in self._bits}

        self.sets = sets = Diagrams(most_steps)
        self.variables = {name: sets.bit(level) for name, level in levels.items()}
        self.allowed = sets.of(allowed, self.variables)
        self.start = self._state(set())
        self._moves = self.allowed
        for bit in reversed(bits):
            after = sets.bit(levels[bit] + 1)
            becomes = sets.of(next_values[bit], self.variables)
            self._moves = sets.both(sets.either(becomes, after, sets.outside(after)), self._moves)
        self._edges = sets.forget(self._moves, self._atoms)

    def moments(self, formula: Formula) -> int:
        described = self.sets.of(self._comparisons.abstract(formula), self.variables)
        return self.sets.both(described, self.allowed)

    def before(self, moments: int) -> int:
        """Return the moments that one of these can follow."""
        sets = self.sets
        states = sets.forget(moments, self._atoms, shift=1)
        return sets.forget(sets.both(self._moves, states), self._next_bits)

    def path_to(self, moments: int) -> list[Formula] | None:
        """Return the messages of a shortest conversation that ends in one of these moments."""
        sets = self.sets
        rings, seen = [self.start], self.start  # the states first met after 0, 1, ... messages
        while (ends := sets.both(rings[-1], moments)) == EMPTY:
            following = sets.forget(sets.both(rings[-1], self._edges), self._bits, shift=-1)
            rings.append(sets.either(seen, EMPTY, following))
            if rings[-1] == EMPTY:
                return None
            seen = sets.union(seen, following)

        path = [sets.member(ends)]
        for ring in reversed(rings[:-1]):
            arriving = sets.both(self._state(path[-1], shift=1), ring)
            path.append(sets.member(sets.both(arriving, self._moves)))
        return [self._message(moment) for moment in reversed(path)]

    def _state(self, true: set[int], shift: int = 0) -> int:
        sets, state = self.sets, FULL
        for level in sorted(self._bits, reverse=True):
            branches = (state, EMPTY) if level in true else (EMPTY, state)
            state = sets.either(sets.bit(level + shift), *branches)
        return state

    def _message(self, true: set[int]) -> Formula:
        values = {name: level in true for level, name in self._atoms.items()}
        return having(values).replace(self._comparisons.by_name)
