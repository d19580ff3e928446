"""A document as a state machine: what a state tells the judging, and which state comes next.

The bits of memory are atoms like any other, and each bit's next value is one more definition. So
the lazy judge that settles outputs settles the next state too, and asks nothing that neither needs.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice, repeat
from typing import NamedTuple, cast

from logitext.classifying.verdict import weakest
from logitext.language.document import Document, Rule
from logitext.language.formulas import TRUE, Formula, Scalar, Values, any_of, having
from logitext.logic.cases import forced
from logitext.logic.reasons import reason
from logitext.logic.theory import theory_of

Bits = tuple[bool | None, ...]
"""A value for each bit of memory. `None` stands for both."""


class EarlierValue(NamedTuple):
    """What a leaf or an input was in an earlier message."""

    message: int
    """Its place in the conversation, from 1."""
    name: str
    value: Scalar | None
    """`None` if it was unknown."""


class MemoryReason(NamedTuple):
    """Why one operator remembers what it does, or why that is unknown."""

    confidence: float | None = 1.0
    earlier: tuple[EarlierValue, ...] = ()


class State(NamedTuple):
    turns: int
    possible: tuple[Bits, ...]
    """Just one, unless something that mattered was unknown."""
    reasons: tuple[MemoryReason, ...]
    """By operator."""


MAX_STATES = 32
"""Past this many possible states, only the bits that they agree on are kept."""
_MAX_EARLIER_VALUES = 16
_CACHED = 1 << 14
_UNASKED = object()


class KnownMemory(NamedTuple):
    """A set of states, as the judging of a message takes it."""

    values: Mapping[str, bool]
    """The bits that the states agree on."""
    doubtful: tuple[str, ...]
    assumptions: Formula
    """Which combinations the doubtful bits can have."""


class Support(NamedTuple):
    """What a value rests on."""

    atoms: tuple[str, ...]
    """Leaves and inputs of the current message."""
    memories: tuple[int, ...]


_NOTHING = Support((), ())


class _ReasonUpdate(NamedTuple):
    """How one operator's reason follows from a message."""

    weighed: Support
    """It is as sure as the least sure of these."""
    cited: Support | None
    """What its new earlier values come from, or `None` if it keeps those that it has."""


class _Transition(NamedTuple):
    possible: tuple[Bits, ...]
    updates: tuple[_ReasonUpdate, ...]


class Machine:
    def __init__(self, doc: Document) -> None:
        # Sorted, so that a saved state fits however the document's lines are ordered.
        self.memories = dict(sorted(doc.memories.items()))
        self.words = tuple(self.memories)
        self.owner = {b: at for at, m in enumerate(self.memories.values()) for b in m.updates}
        """Each bit, with the place of its operator."""
        updates = {
            f"next {bit}": Rule(update, memory.span)
            for memory in self.memories.values()
            for bit, update in memory.updates.items()
        }
        self.doc = replace(doc, definitions={**doc.definitions, **updates})
        self.next_bits = tuple(updates)
        self.theory = theory_of(self.doc)
        self.start = State(0, ((False,) * len(updates),), (MemoryReason(),) * len(self.words))
        self.known_memory = lru_cache(maxsize=_CACHED)(self._known_memory)
        self.remembered_value = lru_cache(maxsize=_CACHED)(self._remembered_value)
        self._transition = lru_cache(maxsize=_CACHED)(self._find_transition)

    def advance(
        self, state: State, values: Values, confidence_in: Callable[[str], float | None]
    ) -> State:
        """Return the state after a message whose `values` include the bits."""
        known = tuple(map(values.get, self.doc.atoms, repeat(_UNASKED)))
        possible, updates = self._transition(known, self.known_memory(state.possible).assumptions)
        turn, before, after = state.turns + 1, state.reasons, []
        for ((atoms, memories), cited), own in zip(updates, before, strict=True):
            remembered = [before[place].confidence for place in memories]
            confidence = weakest([*remembered, *map(confidence_in, atoms)])
            if cited is not None:
                earlier = {each for place in cited.memories for each in before[place].earlier}
                earlier.update(EarlierValue(turn, atom, values[atom]) for atom in cited.atoms)
                own = MemoryReason(confidence, tuple(sorted(earlier)[-_MAX_EARLIER_VALUES:]))
            elif confidence != own.confidence:
                own = MemoryReason(confidence, own.earlier)
            after.append(own)
        return State(turn, possible, tuple(after))

    def _remembered_value(self, place: int, possible: tuple[Bits, ...]) -> bool | None:
        """Return what the earlier messages alone make of an operator."""
        memory, known = self.memories[self.words[place]], self.known_memory(possible)
        is_set = any_of(map(self.doc.formula, memory.updates)).given(known.values)
        value = forced(is_set, known.assumptions)
        return None if value is None else value != (memory.operator == "historically")

    def support(
        self, claim: Formula, names: Sequence[str], values: Values, assumptions: Formula
    ) -> Support:
        """Return the reason's atoms and memories, with any unknown bits that the claim needs."""
        if assumptions is not TRUE:
            cited = {name: values[name] for name in names}
            if not forced(rest := claim.given(cited), self.theory.constraints.given(cited)):
                names = [*names, *(n for n in rest.names if n in self.owner and values[n] is None)]
        return self._split(names)

    def _known_memory(self, possible: tuple[Bits, ...]) -> KnownMemory:
        shared = dict(zip(self.owner, _agreed(possible), strict=True))
        values = {bit: value for bit, value in shared.items() if value is not None}
        doubtful = tuple(bit for bit in shared if bit not in values)
        if len(possible) in (1, 2 ** len(doubtful)):
            return KnownMemory(values, doubtful, TRUE)
        states = (having(dict(zip(self.owner, map(bool, bits), strict=True))) for bits in possible)
        return KnownMemory(values, doubtful, any_of(states).given(values))

    def _find_transition(self, known: tuple[object, ...], assumptions: Formula) -> _Transition:
        values = {
            name: cast(Scalar | None, value)
            for name, value in zip(self.doc.atoms, known, strict=True)
            if value is not _UNASKED
        }
        outlook = self.theory.outlook(self.next_bits, values, assumptions)
        agreed = cast(Bits, tuple(outlook.values.values()))
        possible: tuple[Bits, ...] = (agreed,)
        if agreed.count(None) > 1:
            found = tuple(
                islice(_states(agreed, outlook.undecided, outlook.assuming), MAX_STATES + 1)
            )
            possible = found if len(found) <= MAX_STATES else possible
        bits = dict(zip(self.owner, agreed, strict=True))
        places = range(len(self.words))
        return _Transition(
            possible, tuple(self._reason_update(at, bits, values, assumptions) for at in places)
        )

    def _reason_update(
        self, place: int, after: Mapping[str, bool | None], values: Values, assumptions: Formula
    ) -> _ReasonUpdate:
        memory = self.memories[self.words[place]]
        if any(after[bit] is None for bit in memory.updates):
            read = (self.doc.expand(update).names for update in memory.updates.values())
            names = [name for name in dict.fromkeys(chain(*read)) if name in values]
            blamed = [name for name in names if values[name] is None or name in memory.updates]
            return _ReasonUpdate(self._split(names), self._split(blamed))
        if not memory.updates:
            return _ReasonUpdate(_NOTHING, None)

        was_set = any(values[bit] is not False for bit in memory.updates)
        if memory.operator == "within":
            seen = self.doc.expand(memory.operands[0])
            if forced(seen.given(values), self.theory.constraints.given(values) & assumptions):
                support = self._why(seen, values, assumptions, {})
                return _ReasonUpdate(support, support)
            atoms, memories = self._why(~seen, values, assumptions, {})
            has_lapsed = was_set and not any(map(after.get, memory.updates))
            return _ReasonUpdate(
                Support(atoms, (*memories, place)), _NOTHING if has_lapsed else None
            )

        (bit,) = memory.updates
        # A new start of `since` replaces the old one. Otherwise the first cause stays the cause.
        trust = 0.0 if memory.operator == "since" and was_set else 2.0
        claim = self.doc.formula(f"next {bit}", bool(after[bit]))
        support = self._why(claim, values, assumptions, {bit: trust})
        return _ReasonUpdate(support, None if place in support.memories else support)

    def _why(
        self, claim: Formula, values: Values, assumptions: Formula, trust: Mapping[str, float]
    ) -> Support:
        rules = self.theory.constraints & assumptions
        names = reason(claim, values, lambda name: trust.get(name, 1.0), rules)
        return self.support(claim, list(names), values, assumptions)

    def _split(self, names: Sequence[str]) -> Support:
        return Support(
            tuple(name for name in names if name not in self.owner),
            tuple(dict.fromkeys(self.owner[name] for name in names if name in self.owner)),
        )


machine_of = lru_cache(maxsize=32)(Machine)
"""A machine depends on the document alone, so later calls reuse its transitions."""


def _agreed(possible: Sequence[Bits]) -> Bits:
    return tuple(each[0] if len(set(each)) == 1 else None for each in zip(*possible, strict=True))


def _states(agreed: Bits, undecided: Sequence[Formula], assuming: Formula) -> Iterator[Bits]:
    """Yield every way to fill in the bits that are not agreed, given the formula of each."""
    pending: list[tuple[tuple[bool, ...], Formula]] = [((), assuming)]
    while pending:
        chosen, held = pending.pop()
        if len(chosen) == len(undecided):
            filling = iter(chosen)
            yield tuple(next(filling) if bit is None else bit for bit in agreed)
        elif (value := forced(formula := undecided[len(chosen)], held)) is not None:
            pending.append(((*chosen, value), held))
        else:
            pending += [((*chosen, True), held & formula), ((*chosen, False), held & ~formula)]
