"""What `mcdc` does once it has its pairs: add cases for the mistakes that those would miss.

Pairs do not show which of two branches comes first, nor both ends of a range. These cases are no
targets of MC/DC, so the mutation score accounts for them and the report's counts do not.
"""

from collections.abc import Iterator, Mapping, Sequence

from logitext.language.formulas import TRUE, Formula, Scalar, having
from logitext.language.mutants import Mutant
from logitext.logic.arithmetic import Comparisons
from logitext.logic.mutation import label_of
from logitext.logic.sat import Solver
from logitext.solver.candidates import Candidate, Candidates
from logitext.solver.coverage.criteria.criterion import Found
from logitext.solver.coverage.criteria.mcdc import Mcdc
from logitext.solver.witnesses import Witness


class McdcAndSurvivors(Mcdc):
    def __init__(self, candidates: Candidates) -> None:
        super().__init__(candidates)
        self._survivors: list[Mutant] | None = None
        """Of the suite so far. They are found between batches, once the pairs have had a turn."""

    def _improvements(self) -> Iterator[Candidate]:
        yield from super()._improvements()
        survivors = self._surviving()
        spare = [each for each in self.cache.in_order if self.space.allows(each.bits)]
        catching = self.mutation.catches(spare)
        for mutant in list(survivors):
            if mutant in survivors and self._has_tries_left(label := label_of(mutant)):
                column = 0 if self._tries[label] else catching(mutant)
                at_hand = spare[column.bit_length() - 1] if column else None
                if catcher := self._again(at_hand, label) if at_hand else self._new(mutant):
                    yield catcher

    def has_use_for(self, witness: Witness) -> bool:
        return super().has_use_for(witness) or bool(self._caught_by(witness))

    def credit(self, witness: Witness) -> Sequence[Found]:
        """An assignment that we have may come again, with its numbers on another boundary."""
        found, witness = list(super().credit(witness)), self.cache.original(witness)
        for member, _ in found:
            self._strike_off(member)
        if caught := self._strike_off(witness):
            self._in_suite.add(witness)
            found.append(Found(witness, caught))
        return found

    def is_met(self) -> bool:
        if not super().is_met():
            return False
        return not self._covered_by or not any(map(self.mutation.exposing, self._surviving()))

    def _strike_off(self, witness: Witness) -> tuple[str, ...]:
        for mutant in (caught := self._caught_by(witness)):
            self._surviving().remove(mutant)
        return tuple(map(label_of, caught))

    def _surviving(self) -> list[Mutant]:
        if self._survivors is None:
            catching = self.mutation.catches(list(self._in_suite))
            self._survivors = [each for each in self.mutation.mutants if not catching(each)]
        return self._survivors

    def _caught_by(self, witness: Witness) -> list[Mutant]:
        if not self._survivors or not self.space.allows(witness.bits):
            return []
        return list(filter(self.mutation.catches([witness]), self._survivors))

    def _again(self, witness: Witness, label: str) -> Candidate | None:
        """A text that no pair needed. It is kept as it is, and is confirmed like a new one."""
        cube = self.space.full(witness.bits)
        again = Candidate(cube, witness, target=label, numbers=witness.numbers)
        return None if cube in self.candidates.pending else again

    def _new(self, mutant: Mutant) -> Candidate | None:
        """Its numbers are chosen first, as the mutant may have a boundary that the space lacks."""
        space, candidates = self.space, self.candidates
        if (formula := self.mutation.exposing(mutant)) is None:
            return None
        numbers: Mapping[str, Scalar] | None = {}
        bounds: tuple[Formula, ...] = ()
        if space.quantities:
            own = Comparisons([formula])
            granted = Solver(formula).prefer((), [~each for each in own.by_name.values()]) or []
            cell = {name: not is_false for name, is_false in zip(own.by_name, granted, strict=True)}
            numbers = own.numbers(cell, space.quantities)
            beyond = (each for each in own.by_name.items() if each[0] not in space.bit)
            bounds = tuple(bound if cell[name] else ~bound for name, bound in beyond)
        if numbers is None:
            return None
        if numbers:
            truths = {n: c.at(numbers) is TRUE for n, c in space.comparisons.by_name.items()}
            formula = formula.given(numbers) & having(truths)
        bans = [space.without(suspect) for suspect in candidates.blocked_suspects]
        candidate = candidates.satisfying(Solver(formula), bans, (), label_of(mutant))
        if not candidate or candidate.cube in candidates.pending:
            return None
        # A text that has every truth value would be kept as it is, with the number that it states.
        must_be_new = any(name not in space.doc.inputs for name in numbers)
        start = None if must_be_new else candidate.start
        return candidate._replace(numbers=numbers, bounds=bounds, start=start)
