"""`mcdc`: for each leaf and output, two messages in each of which that leaf decides that output.

This is masking MC/DC: other leaves may differ too. Any such pair covers its target at once. If its
texts are far apart, an edit of one of them later takes the other's place.

A program that obeys is led through one chain of edits, which gives the fewest messages. A language
model that adds clause after clause to one text writes what nobody would send. So it writes a new
text in which the leaf is true, and then edits the leaf out.
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import cache, cached_property, reduce
from itertools import chain, takewhile
from operator import or_

from logitext.language.formulas import Formula, Gate, any_of, at_least, parts_of, variable
from logitext.logic.deadline import check_time
from logitext.logic.influence import Influence
from logitext.logic.sat import Solver
from logitext.logic.space import Cube, Space, single_bits
from logitext.solver.candidates import Candidate, Candidates
from logitext.solver.coverage.criteria.criterion import Found, Listed
from logitext.solver.screening import likeness
from logitext.solver.witnesses import Witness

# Out of 100. At 50, half of the words are shared, as when a short text gains a longer sentence.
_SMALL_EDIT = 50
# Each open target is tried this often before any text goes on less, such as a closer pair.
_FEW_TRIES = 3


class _Pairing:
    """The pairs that show one atom deciding one output. The second text's atoms are primed."""

    def __init__(self, space: Space, atom: str, output: str, linked: int) -> None:
        self.space, self.atom, self.output, self.linked = space, atom, output, linked
        self.bit, self.label = space.bit[atom], f"{atom} decides {output}"
        self.halves: defaultdict[int, list[Witness]] = defaultdict(list)
        """The witnesses that might be half of a pair, by their value of the atom."""
        self.partner = cache(self._partner)

    @cached_property
    def primed(self) -> dict[str, Formula]:
        return {name: variable(f"{name}'") for name in self.space.values(Cube(self.linked))}

    @cached_property
    def solver(self) -> Solver:
        space, primed = self.space, self.primed
        return Solver(
            space.formula
            & space.formula.replace(primed)
            & (variable(self.atom) ^ primed[self.atom])
            & any_of(when & ~when.replace(primed) for when in space.outputs[self.output])
        )

    def _partner(self, assignment: int) -> int | None:
        """The nearest assignment that makes a pair with this one."""
        space = self.space
        if self.is_pair(assignment, assignment ^ self.bit):
            return assignment ^ self.bit
        if self.linked == self.bit or not space.allows(assignment):
            return None
        same = [~(variable(name) ^ primed) for name, primed in self.primed.items()]
        kept = self.solver.prefer(space.literals(space.full(assignment)), same)
        if kept is None:
            return None
        return assignment ^ space.mask(n for n, k in zip(self.primed, kept, strict=True) if not k)

    def is_pair(self, one: int, other: int) -> bool:
        """Swapping only their linked atoms changes each output, and gives one the other's."""
        space, swap = self.space, (one ^ other) & self.linked
        rows = one, other, one ^ swap, other ^ swap
        if not swap & self.bit or not all(map(space.allows, set(rows))):
            return False
        first, second, new_first, new_second = (space.output(self.output, row) for row in rows)
        changes = new_first != first != second != new_second
        return changes and (new_first == second or new_second == first)


class Mcdc(Listed[_Pairing]):
    name = "mcdc"

    def __init__(self, candidates: Candidates) -> None:
        space = candidates.space
        self._influence = Influence(space)
        self._pairings: dict[tuple[str, int], _Pairing] = {}
        """By output and the atom's bit."""
        linked = self._influence.linked
        for output, whens in space.outputs.items():
            read = reduce(or_, (linked[atom] for when in whens for atom in when.names), 0)
            for atom in space.values(Cube(read)):
                pairing = _Pairing(space, atom, output, linked[atom])
                self._pairings[output, pairing.bit] = pairing
        self._in_suite: set[Witness] = set()
        self._shown = 0
        """The atoms that are true in a case which was written for them."""
        super().__init__(candidates, {each.label: each for each in self._pairings.values()})
        self._unsettled = dict(self._open)
        """The targets that have no pair, or one whose texts are far apart."""

    def order(self) -> Iterator[Candidate]:
        is_stuck = True
        for candidate in self._for_pairs():
            is_stuck &= self._tries[candidate.target or ""] >= _FEW_TRIES
            yield candidate
        if is_stuck:
            yield from self._improvements()

    def has_use_for(self, witness: Witness) -> bool:
        return bool(self.shown_by(witness)) or any(self._served_by(witness))

    def shown_by(self, witness: Witness) -> int:
        """A leaf that comes only with others, as phishing does with fraud, still gets a case."""
        if self.candidates.is_obeyed or witness.seeded or not self.space.allows(witness.bits):
            return 0
        unpaired = reduce(or_, (each.bit for each in self._open.values()), 0)
        return witness.bits & witness.intended & unpaired & ~self._shown

    def credit(self, witness: Witness) -> Sequence[Found]:
        labels: defaultdict[Witness, list[str]] = defaultdict(list)
        pairings, witness = list(self._served_by(witness)), self.cache.original(witness)
        for pairing in pairings:
            pairing.halves[witness.bits & pairing.bit].append(witness)
            label = pairing.label
            for other, is_close in self._closest_first(pairing, witness):
                if (is_close or label in self._open) and pairing.is_pair(other.bits, witness.bits):
                    self._cover(label, other, witness)
                    labels[other].append(label)
                    labels[witness].append(label)
                    del self._tries[label]
                    if is_close:
                        self._unsettled.pop(label).halves.clear()
                    break
        if witness not in labels and (shown := self.shown_by(witness)):
            labels[witness] = [f"{atom} holds" for atom in self.space.values(Cube(shown))]
        joining = sorted((w for w in labels if w not in self._in_suite), key=lambda w: w is witness)
        self._in_suite.update(joining)
        self._shown |= reduce(or_, (each.bits & each.intended for each in joining), 0)
        return [Found(member, tuple(labels[member])) for member in joining]

    def recall(self, target: str) -> None:
        """So that a second run does not try again for the closer pairs that the first gave up."""
        if target not in self._open:
            self._tries[target] += 1

    def is_met(self) -> bool:
        return not self._open and not any(map(self._is_loose, self._unsettled))

    def _for_pairs(self) -> Iterator[Candidate]:
        """For each target, an edit of a text that we have, or else a new text."""
        candidates, has_drawn = self.candidates, False
        labels = sorted(self._unsettled, key=self._tries.__getitem__)
        # While every edit succeeds, one base is enough: the edits lead on to all the others.
        for label in labels if candidates.is_obeyed else ():
            is_wanted = self._is_worth_trying(label) or self._is_loose(label)
            if is_wanted and (edit := self._easiest_edit(label)):
                has_drawn = True
                yield edit
        for label in filter(self._is_worth_trying, labels):
            if has_drawn and candidates.is_obeyed:
                return
            options = filter(None, (self._easiest_edit(label), self._base(label)))
            best = min(options, key=self._effort, default=None)
            if best and best.cube not in candidates.pending:
                has_drawn = True
                yield best

    def _improvements(self) -> Iterator[Candidate]:
        return filter(None, map(self._easiest_edit, filter(self._is_loose, list(self._unsettled))))

    def _is_loose(self, label: str) -> bool:
        """Its pair's texts are far apart, and it has tries left for an edit."""
        has_tries_left = self._tries[label] < _FEW_TRIES and label not in self._refusals
        return has_tries_left and label in self._unsettled and label not in self._open

    def _served_by(self, witness: Witness) -> Iterator[_Pairing]:
        """A user's many messages count once for an assignment. Any written text may be closer."""
        is_repeat = witness.seeded and witness.bits in self.cache.by_bits
        if not is_repeat and self.space.allows(witness.bits):
            swayed = self._swayed(witness.bits, self._unsettled)
            is_kept = witness.seeded or self.candidates.is_obeyed
            yield from (each for each in swayed if is_kept or self._gains(each, witness))

    def _gains(self, pairing: _Pairing, witness: Witness) -> bool:
        """A text that is of no use need not be read by the independent judge."""
        if pairing.label not in self._open:
            return any(is_close for _, is_close in self._closest_first(pairing, witness))
        side = witness.bits & pairing.bit
        return not pairing.halves[side] or bool(pairing.halves[side ^ pairing.bit])

    def _closest_first(self, pairing: _Pairing, witness: Witness) -> Iterator[tuple[Witness, bool]]:
        """The halves on the other side, and whether each leaves no need for an edit."""
        others = pairing.halves[~witness.bits & pairing.bit]
        if self.candidates.is_obeyed and not witness.seeded:
            yield from ((w, True) for w in others if not (w.bits ^ witness.bits) & ~pairing.linked)
        alike = {other: likeness(other.texts, witness.texts) for other in others}
        for other in sorted(alike, key=alike.__getitem__, reverse=True):
            yield other, alike[other] >= _SMALL_EDIT or (other.seeded and witness.seeded)

    def _impossible(self) -> Iterator[str]:
        """Z3 finds one pair. Its neighbours mostly give the others, at far less cost."""
        unsettled, wishes = dict(self._open), self._edges
        while unsettled:
            first = unsettled.pop(next(iter(unsettled)))
            base = self.space.nearest(first.solver, (), wishes, 0)
            wishes = wishes if base is None else []  # They are dear, and pay only the first time.
            if base is None:
                yield first.label
            reached = [] if base is None else [base, base ^ first.bit]
            for assignment in takewhile(lambda _: unsettled, reached):
                for pairing in self._swayed(assignment, unsettled):
                    check_time()
                    if pairing.is_pair(assignment, assignment ^ pairing.bit):
                        del unsettled[pairing.label]
                        reached.append(assignment ^ pairing.bit)

    def _swayed(self, assignment: int, labels: Container[str]) -> Iterator[_Pairing]:
        """Of these targets, those for which the assignment might be half of a pair."""
        for output, mask in self._influence.on_outputs(assignment).items():
            for bit in single_bits(mask):
                if (pairing := self._pairings.get((output, bit))) and pairing.label in labels:
                    yield pairing

    def _easiest_edit(self, label: str) -> Candidate | None:
        pairing, edits = self._unsettled[label], []

        def ease(witness: Witness) -> tuple[int, ...]:
            return witness not in self._in_suite, (witness.bits ^ pairing.bit).bit_count()

        for witness in sorted(chain(*pairing.halves.values()), key=ease):
            may_start = witness in self._in_suite or label in self._open
            partner = pairing.partner(witness.bits) if may_start else None
            if partner is not None and not self.candidates.is_blocked(self.space.full(partner)):
                edits.append(Candidate(self.space.full(partner), witness, edit=True, target=label))
                if self.candidates.is_obeyed:
                    break
        return min(edits, key=self._effort, default=None)

    def _effort(self, candidate: Candidate) -> tuple[int, int]:
        """Each true leaf is a chance to miss. An edit that fails often has a poor text to blame."""
        tries, trues = self.candidates.tries[candidate.cube], candidate.cube.bits
        if candidate.edit and (start := candidate.start):
            adds = trues & ~start.bits and not self.candidates.is_obeyed
            return 2 * tries + (trues.bit_count() + 2 if adds else 0), trues.bit_count()
        return tries + trues.bit_count(), trues.bit_count()

    def _base(self, label: str) -> Candidate | None:
        """A new half: on the other side, if all that we have are on one."""
        space, pairing, tries = self.space, self._open[label], self.candidates.tries
        # A text with no true leaf is half of most pairs, so no early suspicion may block it.
        is_spent = 0 in self.cache.by_bits or space.full(0) in self.candidates.refusals
        is_due = tries and tries[space.full(0)] < _FEW_TRIES and not is_spent
        if is_due and space.full(0) not in self.candidates.pending and pairing.partner(0):
            return Candidate(space.full(0), target=label)
        known = (w.bits for w in chain(*pairing.halves.values()))
        halves = [space.full(bits) for bits in known if pairing.partner(bits) is not None]
        sides = {half.within(pairing.bit) for half in halves}
        avoided = [*self.candidates.blocked_suspects, *(sides if len(sides) == 1 else halves)]
        required = list(map(space.without, avoided))
        if not pairing.halves[pairing.bit] and not self.candidates.is_obeyed:
            required.append(variable(pairing.atom))
        return self.candidates.satisfying(pairing.solver, required, self._edges, label)

    @cached_property
    def _edges(self) -> list[Formula]:
        """That each gate is one change away from its other value, outermost first.

        Where all of these hold, flipping a deciding leaf keeps them so and opens the way to further
        leaves. That is what brings an output that reads n leaves once down to n + 1 messages.
        """
        parts = reversed(parts_of(chain(*self.space.outputs.values())))
        return [_on_edge(part) for part in parts if isinstance(part, Gate) and part.terms]

    def _obstacles(self, target: _Pairing, suspects: Sequence[Cube]) -> list[Cube]:
        halves = (Cube(target.bit, value) for value in (target.bit, 0))
        return max((self._in_the_way(target.solver, half, suspects) for half in halves), key=bool)


def _on_edge(gate: Gate) -> Formula:
    weighted, step = list(zip(gate.weights, gate.terms, strict=True)), max(gate.weights)
    return at_least(gate.bound - step, weighted) & ~at_least(gate.bound + step, weighted)
