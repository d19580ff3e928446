"""`mcdc`: for each leaf and output, two messages that differ in that leaf and flip that output.

Leaves that a constraint links to it may differ too. Wherever a text that we have could be half of
a pair, the other half is asked for as a small edit of it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from logitext.language.formulas import Formula, Gate, any_of, at_least, variable
from logitext.logic.sat import Solver, satisfiable
from logitext.logic.space import Cube, Space
from logitext.logic.theory import theory_of
from logitext.solver.candidates import Candidate, Candidates
from logitext.solver.coverage.criteria.criterion import Found, Listed, in_the_way
from logitext.solver.witnesses import Witness

# After this many failed edits of every text that could serve, a new text is tried beside them.
_EDITS_BEFORE_A_NEW_BASE = 2


class _Pairing:
    """The pairs that show one atom deciding one output. The second text's atoms are primed."""

    def __init__(self, space: Space, atom: str, output: str, linked: int) -> None:
        self.space, self.output, self.bit, self.linked = space, output, space.bit[atom], linked
        self.primed = {name: variable(f"{name}'") for name in space.values(Cube(self.linked))}
        whens = [space.when(output, value) for value in space.doc.options(output)]
        self.formula = (
            space.formula
            & space.formula.replace(self.primed)
            & (variable(atom) ^ self.primed[atom])
            & any_of(when & ~when.replace(self.primed) for when in whens)
        )
        self.edits: list[tuple[Witness, Cube]] = []
        """Each witness that could be half of a pair, and the other half."""
        self._examined = 0

    @cached_property
    def solver(self) -> Solver:
        return Solver(self.formula)

    def examine(self, witnesses: Sequence[Witness]) -> None:
        """Bring `edits` up to date with a list that only grows."""
        for witness in witnesses[self._examined :]:
            if (partner := self._partner(witness.bits)) is not None:
                self.edits.append((witness, self.space.full(partner)))
        self._examined = len(witnesses)

    def _partner(self, assignment: int) -> int | None:
        """The nearest assignment that makes a pair with this one."""
        space = self.space
        if self.is_pair(assignment, assignment ^ self.bit):
            return assignment ^ self.bit
        if self.linked == self.bit or not space.allows(assignment):
            return None
        same = [~(variable(name) ^ primed) for name, primed in self.primed.items()]
        kept = self.solver.grant(space.literals(space.full(assignment)), same)
        if kept is None:
            return None
        return assignment ^ space.mask(n for n, k in zip(self.primed, kept, strict=True) if not k)

    def is_pair(self, one: int, other: int) -> bool:
        """Of two assignments that differ only in linked atoms."""
        space = self.space
        return (
            bool((one ^ other) & self.bit)
            and space.allows(one)
            and space.allows(other)
            and space.output(self.output, one) != space.output(self.output, other)
        )

    def bans(self, cubes: Sequence[Cube]) -> dict[Formula, Cube]:
        """Formulas that keep each of these cubes out of both texts."""
        withouts = {self.space.without(cube): cube for cube in cubes}
        return {ban & ban.replace(self.primed): cube for ban, cube in withouts.items()}


class Mcdc(Listed[_Pairing]):
    name = "mcdc"

    def __init__(self, candidates: Candidates) -> None:
        space, pairings = candidates.space, {}
        linked = {atom: _linked(space, atom) for atom in space.atoms}
        for output in space.doc.outputs:
            whens = (space.when(output, value) for value in space.doc.options(output))
            read = space.mask({atom for when in whens for atom in when.names})
            for atom, mask in linked.items():
                if mask & read:
                    pairings[f"{atom} decides {output}"] = _Pairing(space, atom, output, mask)
        super().__init__(candidates, pairings, lambda pairing: satisfiable(pairing.formula))
        self._alike: defaultdict[Cube, list[Witness]] = defaultdict(list)
        """The witnesses that share all their values outside a group."""
        self._in_suite: set[Witness] = set()

    def order(self) -> Iterator[Candidate]:
        """Edits of the texts that we have, and then new texts for the targets that lack one."""
        tries, lacking, has_drawn = self.candidates.tries, [], False
        for label in filter(self._is_worth_trying, sorted(self._open, key=self._tries.__getitem__)):
            edit = self._easiest_edit(label)
            if edit is None or tries[edit.cube] >= _EDITS_BEFORE_A_NEW_BASE:
                lacking.append(label)
            if edit:
                has_drawn = True
                yield edit
        for label in lacking:
            # While every edit succeeds, one base is enough: the edits lead on to all the others.
            if has_drawn and not tries:
                return
            if self._is_worth_trying(label) and (base := self._base(label)):
                has_drawn = True
                yield base

    def credit(self, witness: Witness) -> Sequence[Found]:
        labels: defaultdict[Witness, list[str]] = defaultdict(list)
        keys = set()
        for label, pairing in list(self._open.items()):
            key = self.space.full(witness.bits).within(~pairing.linked)
            keys.add(key)
            others = [w for w in self._alike.get(key, ()) if pairing.is_pair(w.bits, witness.bits)]
            if others:
                other = min(others, key=lambda w: w not in self._in_suite)
                self._cover(label, other, witness)
                labels[other].append(label)
                labels[witness].append(label)
        for key in keys:
            self._alike[key].append(witness)
        joining = sorted(labels.keys() - self._in_suite, key=self.cache.in_order.index)
        self._in_suite.update(joining)
        return [Found(member, tuple(labels[member])) for member in joining]

    def _easiest_edit(self, label: str) -> Candidate | None:
        pairing = self._open[label]
        pairing.examine(self.cache.in_order)
        for witness, cube in sorted(pairing.edits, key=self._difficulty):
            if edit := self.candidates.step_from(witness, cube.bits, edit_for=label):
                return edit
        return None

    def _difficulty(self, edit: tuple[Witness, Cube]) -> tuple[int, bool, int]:
        witness, cube = edit
        return self.candidates.tries[cube], witness not in self._in_suite, cube.bits.bit_count()

    def _base(self, label: str) -> Candidate | None:
        """A new assignment in which the target's atom decides its output."""
        space, pairing = self.space, self._open[label]
        required = [*pairing.bans(self.candidates.blocked_suspects)]
        required += [space.without(space.full(witness.bits)) for witness, _ in pairing.edits]
        return self.candidates.satisfying(pairing.solver, required, self._edges, label)

    @cached_property
    def _edges(self) -> list[Formula]:
        """That each gate is one change away from its other value, outermost first.

        Where all of these hold, flipping a deciding leaf keeps them so and opens the way to further
        leaves. That is what brings an output that reads n leaves once down to n + 1 messages.
        """
        doc = self.space.doc
        whens = (
            self.space.when(name, value) for name in doc.outputs for value in doc.options(name)
        )
        gates = dict.fromkeys(n for when in whens for n in when.nodes if isinstance(n, Gate))
        return [_on_edge(gate) for gate in reversed(gates) if gate.terms]

    def _obstacles(self, target: _Pairing, suspects: Sequence[Cube]) -> list[Cube]:
        return in_the_way(target.solver, (), target.bans(suspects))


def _linked(space: Space, atom: str) -> int:
    """The atom, and those that a constraint or a shared number ties to it."""
    group_of = theory_of(space.doc).group_of
    return space.decided_by(
        name for source in space.sources(atom) for name in group_of[source].atoms
    )


def _on_edge(gate: Gate) -> Formula:
    weighted, step = list(zip(gate.weights, gate.terms, strict=True)), max(gate.weights)
    return at_least(gate.bound - step, weighted) & ~at_least(gate.bound + step, weighted)
