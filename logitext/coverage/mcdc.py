"""`mcdc`: for each leaf and output, two messages in each of which that leaf decides that output.

This is masking MC/DC: other leaves may differ too. Mostly the writer is asked for a new text in
which the leaf is true, and then to edit the leaf out.

Pairs need not show every verdict, which of two branches comes first, or both ends of a range. So
cases are then added for the verdicts that are missing and the mutants that survive. They are no
targets.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache, reduce
from itertools import chain
from operator import or_

from logitext.classifying.explanation import show
from logitext.coverage.criteria import Listed
from logitext.coverage.mutation import label_of
from logitext.language.formulas import (
    FALSE,
    TRUE,
    Formula,
    Not,
    Variable,
    all_of,
    any_of,
    difference,
    having,
    parts_of,
    variable,
)
from logitext.language.mutants import Mutant
from logitext.logic.arithmetic import Comparisons, plain_numbers
from logitext.logic.sat import satisfiable
from logitext.logic.space import Cube, Space, combine
from logitext.logic.theory import theory_of
from logitext.solver.candidates import Candidate, Candidates
from logitext.solver.criterion import Found
from logitext.solver.witnesses import Witness
from logitext.texts.screening import likeness

# Each open target is tried this often before any text goes on a mutant.
_FEW_TRIES = 3
_MOST_STARTS = 3


class _Pairing:
    """The pairs that show one atom deciding one output."""

    def __init__(self, space: Space, atom: str, output: str, linked: int) -> None:
        self.space, self.atom, self.output, self.linked = space, atom, output, linked
        self.bit, self.label = space.bit[atom], f"{atom} decides {output}"
        self.halves: dict[bool, list[Witness]] = {True: [], False: []}
        """The witnesses that might be half of a pair, by their value of the atom."""

    @cached_property
    def has_partner(self) -> Formula:
        """That an assignment is half of a pair. The other half's own atoms are primed."""
        space = self.space
        primed = {name: variable(f"{name}'") for name in space.values(Cube(self.linked))}
        whens = space.outputs[self.output][:-1]  # The last value is whatever the others leave.
        changes = any_of(difference(when, when.replace(primed)) for when in whens)
        return space.formula.replace(primed) & (variable(self.atom) ^ primed[self.atom]) & changes

    def partner_of(self, assignment: int) -> Formula:
        """Return the formula of the assignments that pair with this one, in linked atoms alone."""
        space = self.space
        values = space.full(assignment ^ self.bit).within(~self.linked | self.bit)
        place = space.doc.options(self.output).index(space.output(self.output, assignment))
        return all_of([*space.literals(values), ~space.outputs[self.output][place]])

    def is_pair(self, one: Witness, other: Witness) -> bool:
        """Whether they are a pair as the judge reads them, and as the independent judge does."""
        second = one.bits ^ one.disputed, other.bits ^ other.disputed
        return self._is_pair(one.bits, other.bits) and self._is_pair(*second)

    def _is_pair(self, one: int, other: int) -> bool:
        """Return whether swapping linked atoms changes both outputs, one to the other's."""
        space, swap = self.space, (one ^ other) & self.linked
        rows = one, other, one ^ swap, other ^ swap
        if not swap & self.bit or not all(map(space.allows, rows)):
            return False
        first, second, new_first, new_second = (space.output(self.output, row) for row in rows)
        changes = new_first != first != second != new_second
        return changes and (new_first == second or new_second == first)


class Mcdc(Listed[_Pairing]):
    name = "mcdc"

    def __init__(self, candidates: Candidates) -> None:
        space = candidates.space
        self._linked = linked = _linked_atoms(space)
        self._parts = parts_of(chain(*space.outputs.values()))
        self._may_decide = lru_cache(maxsize=16)(self._find_deciding)
        pairings = []
        for output, whens in space.outputs.items():
            read = reduce(or_, (linked[atom] for when in whens for atom in when.names), 0)
            pairings += [_Pairing(space, a, output, linked[a]) for a in space.values(Cube(read))]
        super().__init__(candidates, {each.label: each for each in pairings})
        self._suite: dict[Witness, None] = {}
        self._shown = 0
        """The atoms that are true in some case."""
        self._missing = {
            f"{name}={show(value)}": when
            for name, whens in space.outputs.items()
            for value, when in zip(space.doc.options(name), whens, strict=True)
            if when is not FALSE
        }
        """The verdicts that no case has."""
        self._survivors: list[Mutant] | None = None
        """Of the suite so far. They are found between batches, once the pairs have had a turn."""

    def draw(self) -> Iterator[Candidate]:
        is_stuck = True
        for candidate in super().draw():
            is_stuck &= self._tries[candidate.target or ""] >= _FEW_TRIES
            yield candidate
        if is_stuck:
            yield from self._for_survivors()
            for label, when in list(self._missing.items()):
                is_wanted = label in self._missing and self._has_tries_left(label)
                if is_wanted and (drawn := self.candidates.draw(when, new=False)):
                    yield drawn._replace(target=label)

    def has_use_for(self, witness: Witness) -> bool:
        is_of_use = any(self._served_by(witness)) or self._first_to_show(witness)
        return bool((is_of_use and super().has_use_for(witness)) or self._adds(witness))

    def credit(self, witness: Witness) -> Sequence[Found]:
        labels: defaultdict[Witness, list[str]] = defaultdict(list)
        for pairing in list(self._served_by(witness)):
            side = bool(witness.bits & pairing.bit)
            pairing.halves[side].append(witness)
            others = sorted(
                pairing.halves[not side], key=lambda w: -likeness(w.texts, witness.texts)
            )
            if other := next((each for each in others if pairing.is_pair(each, witness)), None):
                self._cover(pairing.label, other, witness)
                labels[other].append(pairing.label)
                labels[witness].append(pairing.label)
        if witness not in labels and (shown := self._first_to_show(witness)):
            labels[witness] = [f"{atom} holds" for atom in self.space.values(Cube(shown))]
        joining = [each for each in labels if each not in self._suite and each is not witness]
        found = [self._join(each, labels[each]) for each in joining]
        if witness in labels or self._adds(witness):
            found.append(self._join(witness, labels[witness]))
        return found

    def is_met(self) -> bool:
        if self._open:
            return False
        if not self._covered_by:
            return True
        if any(map(self.mutation.exposing, self._surviving())):
            return False
        return not any(satisfiable(self.space.formula & when) for when in self._missing.values())

    def _is_possible(self, target: _Pairing) -> bool:
        return satisfiable(self.space.formula & target.has_partner)

    def _options(self, label: str) -> Iterator[Candidate | None]:
        pairing, candidates = self._open[label], self.candidates
        trues, falses = pairing.halves[True], pairing.halves[False]
        starts = sorted([*trues, *falses], key=lambda w: (w.bits ^ pairing.bit).bit_count())
        for start in starts[:_MOST_STARTS]:
            required = pairing.partner_of(start.bits)  # It says itself what may change.
            yield (edit := candidates.draw_edit(start, required, len(self.space.atoms)))
            if edit and not self._effort(edit):  # Nothing can be easier.
                return
        side = TRUE if trues and falses else self.space.literal[pairing.bit][not trues]
        yield candidates.draw(pairing.has_partner & side)

    def _obstacles(self, target: _Pairing, suspects: Sequence[Cube]) -> list[Cube]:
        halves = (target.has_partner & side for side in self.space.literal[target.bit][::-1])
        return max((self._in_the_way(half, suspects) for half in halves), key=bool)

    def _join(self, witness: Witness, labels: Sequence[str]) -> Found:
        self._suite[witness] = None
        self._shown |= witness.bits & ~witness.disputed
        labels = labels or self._adds(witness)
        for mutant in self._caught_by(witness):
            self._surviving().remove(mutant)
        for verdict in self._verdicts(witness):
            del self._missing[verdict]
        return Found(witness, tuple(labels))

    def _adds(self, witness: Witness) -> list[str]:
        """The mutants that it catches and the missing verdicts that it has, once pairs are done."""
        if self._survivors is None:
            return []
        return [*map(label_of, self._caught_by(witness)), *self._verdicts(witness)]

    def _verdicts(self, witness: Witness) -> list[str]:
        return [k for k, when in self._missing.items() if self.space.holds(when, witness.bits)]

    def _first_to_show(self, witness: Witness) -> int:
        """Return its true atoms that have no case yet, as happens to one that has no pair."""
        unpaired = reduce(or_, (each.bit for each in self._open.values()), 0)
        return 0 if witness.seeded else witness.bits & unpaired & ~witness.disputed & ~self._shown

    def _served_by(self, witness: Witness) -> Iterator[_Pairing]:
        """Yield the open targets for which it might be half of a pair."""
        deciding = self._may_decide(witness.bits)
        for pairing in self._open.values():
            if deciding[pairing.output] & pairing.bit & ~witness.disputed:
                yield pairing

    def _find_deciding(self, assignment: int) -> dict[str, int]:
        """Return, by output, the atoms that might change it together with their linked ones.

        This is three-valued evaluation, with a column for each atom in which its links are unknown.
        The lower half of a column says where a part is surely true, and the upper where it may be.
        """
        space = self.space
        width, half = len(space.atoms), space.everything
        everyone = half << width | half
        columns: dict[Formula, int] = {}
        for part in self._parts:
            if isinstance(part, Variable):
                unknown, is_true = self._linked[part.name], assignment & space.bit[part.name]
                columns[part] = everyone ^ unknown if is_true else unknown << width
            elif isinstance(part, Not):
                opposite = everyone ^ columns[part.terms[0]]
                columns[part] = opposite >> width | (opposite & half) << width
            else:
                columns[part] = combine(part, map(columns.__getitem__, part.terms), everyone)
        return {
            name: half & ~reduce(or_, map(columns.__getitem__, whens))
            for name, whens in space.outputs.items()
        }

    def _surviving(self) -> list[Mutant]:
        if self._survivors is None:
            catching = self.mutation.catches(list(map(self.mutation.values_of, self._suite)))
            self._survivors = [each for each in self.mutation.mutants if not catching(each)]
        return self._survivors

    def _caught_by(self, witness: Witness) -> list[Mutant]:
        """Return the surviving mutants that it catches, as both judges read it."""
        first = self.mutation.values_of(witness) if self._survivors else {}
        catching = self.mutation.catches([first, {**first, **witness.objections}])
        return [each for each in self._survivors or () if catching(each) == 0b11]

    def _for_survivors(self) -> Iterator[Candidate]:
        """Yield for each surviving mutant a spare text that catches it, or else a new one."""
        spare = [each for each in self.cache.by_bits.values() if self.space.allows(each.bits)]
        catching = self.mutation.catches(list(map(self.mutation.values_of, spare)))
        for mutant in list(self._surviving()):
            if mutant not in self._surviving() or not self._has_tries_left(
                label := label_of(mutant)
            ):
                continue
            candidate: Candidate | None
            if not self._tries[label] and (column := catching(mutant)):
                start = spare[column.bit_length() - 1]
                candidate = Candidate(self.space.full(start.bits), start, numbers=start.numbers)
            else:
                candidate = self._exposing(mutant)
            if candidate and not self.candidates.is_in_batch(candidate.cube):
                yield candidate._replace(target=label)

    def _exposing(self, mutant: Mutant) -> Candidate | None:
        """Return a candidate that catches the mutant, if there is one.

        If the mutant has a boundary that the space lacks, the numbers are chosen first.
        """
        space = self.space
        if (formula := self.mutation.exposing(mutant)) is None:
            return None
        beyond = [c for name, c in Comparisons([formula]).by_name.items() if name not in space.bit]
        if not beyond:
            return self.candidates.draw(space.comparisons.abstract(formula))
        if (numbers := plain_numbers(formula, space.quantities)) is None:
            return None
        bounds = tuple(bound if bound.at(numbers) is TRUE else ~bound for bound in beyond)
        truths = {n: c.at(numbers) is TRUE for n, c in space.comparisons.by_name.items()}
        if not (drawn := self.candidates.draw(formula.given(numbers) & having(truths), new=False)):
            return None
        # A text that has every truth value would be kept as it is, with the number that it states.
        must_be_new = any(name not in space.doc.inputs for name in numbers)
        start = None if must_be_new else drawn.start
        return drawn._replace(numbers=numbers, bounds=bounds, start=start)


def _linked_atoms(space: Space) -> dict[str, int]:
    """Return, for each atom, itself and those that a constraint or a number ties to it."""
    group_of = theory_of(space.doc).group_of
    groups = {atom: [group_of[name] for name in space.sources(atom)] for atom in space.atoms}
    masks: defaultdict[object, int] = defaultdict(int)
    for atom, own in groups.items():
        for group in own:
            masks[group] |= space.bit[atom]
    return {atom: reduce(or_, map(masks.__getitem__, own)) for atom, own in groups.items()}
