"""What the coverage criteria share, and those whose targets are sets of values.

Each criterion says what to ask Z3 for next, and which of its targets a witness covers.
"""

from abc import abstractmethod
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import combinations, count, islice, product
from math import comb
from typing import Generic, TypeVar

from logitext.classifying.explanation import show, show_values
from logitext.coverage.mutation import Mutation
from logitext.coverage.report import (
    Case,
    Report,
    Suspicion,
    Target,
    TargetStatus,
    count_statuses,
    suspicion_of,
)
from logitext.errors import InputError
from logitext.language.formulas import Formula, all_of
from logitext.logic.cases import count_ways, ways
from logitext.logic.chances import ModelCounter
from logitext.logic.deadline import OutOfTime, check_time
from logitext.logic.regions import paths
from logitext.logic.sat import Solver
from logitext.logic.space import Cube
from logitext.models.budget import Usage
from logitext.solver.candidates import Candidate, Candidates
from logitext.solver.criterion import Criterion, Found
from logitext.solver.witnesses import Witness

MAX_TARGETS = 250_000
# A target has many candidates; it gets this many times the tries of any one of them.
_CANDIDATES_TRIED = 4
# How many true leaves a `pairwise` message is asked for at first.
_FEW_TRUE = 3

_T = TypeVar("_T")
# How fast an estimate of yield, the share of rounds that gain, follows the latest rounds.
_RESPONSE = 0.15
# A short message cannot say much more than this at once.
_MOST_TRUE = 3
_MOST_UNTRIED_LISTED = 200


class CoverageCriterion(Criterion):
    name: str

    @cached_property
    def mutation(self) -> Mutation:
        return Mutation(self.space)

    @abstractmethod
    def report(self, cases: Sequence[Case], stopped: str | None, usage: Usage) -> Report: ...

    def _suspicions(self, suspects: Sequence[Cube]) -> list[Suspicion]:
        blame = self.candidates.blame
        return [suspicion_of(self.space, cube, blame[cube], self.cache.seen) for cube in suspects]


class Listed(CoverageCriterion, Generic[_T]):
    """A criterion with few enough targets to list. Each goes by its label."""

    def __init__(self, candidates: Candidates, targets: Mapping[str, _T]) -> None:
        super().__init__(candidates)
        self._labels, self._open = list(targets), dict(targets)
        self._covered_by: dict[str, tuple[Witness, ...]] = {}
        self._tries: Counter[str] = Counter()
        self._refusals: dict[str, str] = {}
        with suppress(OutOfTime):  # The rest stay open, and so end as not reached.
            for label, target in targets.items():
                if not self._is_possible(target):
                    del self._open[label]

    @abstractmethod
    def _is_possible(self, target: _T) -> bool: ...

    @abstractmethod
    def _options(self, label: str) -> Iterator[Candidate | None]:
        """Yield the candidates that Z3 offers for a target: edits of near texts, and a new text."""

    @abstractmethod
    def _obstacles(self, target: _T, suspects: Sequence[Cube]) -> list[Cube]:
        """Return suspects that together leave the target no candidate; none if it has one."""

    def draw(self) -> Iterator[Candidate]:
        for label in sorted(self._open, key=self._tries.__getitem__):
            if label in self._open and self._has_tries_left(label):
                best = min(filter(None, self._options(label)), key=self._effort, default=None)
                if best and not self.candidates.is_in_batch(best.cube):
                    yield best._replace(target=label)

    def is_met(self) -> bool:
        return not self._open

    def review(self, candidate: Candidate, *, hit: bool, gained: bool) -> None:
        if (label := candidate.target) is not None:
            self._tries[label] += 1
            if refusal := self.candidates.refusals.get(candidate.cube):
                self._refusals.setdefault(label, refusal)

    def report(self, cases: Sequence[Case], stopped: str | None, usage: Usage) -> Report:
        suspects, blamed, targets = self.candidates.suspects(), set[Cube](), []
        for label in self._labels:
            if witnesses := self._covered_by.get(label):
                targets.append(Target(label, "covered", tuple(w.number for w in witnesses)))
            elif label not in self._open:
                targets.append(Target(label, "impossible"))
            elif label in self._refusals:
                targets.append(Target(label, "refused", cause=self._refusals[label]))
            elif suspects and (obstacles := self._obstacles_in_time(label, suspects)):
                blamed.update(obstacles)
                targets.append(Target(label, "suspect", blame=tuple(self._suspicions(obstacles))))
            elif stopped and self._tries[label] < self.candidates.most_tries:
                targets.append(Target(label, "not reached"))
            else:
                targets.append(Target(label, "failed"))
        counts = count_statuses(targets)
        seeded = sum(all(w.seeded for w in each) for each in self._covered_by.values())
        suspicions = self._suspicions([cube for cube in suspects if cube in blamed])
        return Report(self.name, counts, targets, cases, stopped, usage, suspicions, seeded)

    def _effort(self, candidate: Candidate) -> int:
        """Return roughly the clauses that the writer must get into a text, plus its misses.

        A clause that is added to a text tends to be as mild as that text, so it counts twice. So
        does an edit's miss, for which the text in hand is often to blame.
        """
        tries, trues = self.candidates.tries[candidate.cube], candidate.cube.bits
        if candidate.edit and (start := candidate.start):
            return 2 * (tries + (trues & ~start.bits).bit_count())
        return tries + trues.bit_count()

    def _obstacles_in_time(self, label: str, suspects: Sequence[Cube]) -> list[Cube]:
        with suppress(OutOfTime):
            check_time()
            return self._obstacles(self._open[label], suspects)
        return []

    def _cover(self, label: str, *witnesses: Witness) -> None:
        self._covered_by[label] = witnesses
        del self._open[label]

    def _has_tries_left(self, label: str) -> bool:
        # Suspects were hardly tried before, and get as many tries again at the end.
        most = self.candidates.most_tries * _CANDIDATES_TRIED * (1 + self.candidates.is_last_stage)
        return label not in self._refusals and self._tries[label] < most

    def _in_the_way(self, wanted: Formula, suspects: Sequence[Cube]) -> list[Cube]:
        """Return a minimal set of suspects that rules out what is wanted; none if it can be had."""
        bans = {self.space.without(suspect): suspect for suspect in suspects}
        return [bans[ban] for ban in Solver(self.space.formula & wanted).blame(list(bans))]


class Cubes(Listed[Cube]):
    """Every target is a set of values that some message must have."""

    def has_use_for(self, witness: Witness) -> bool:
        return any(cube.holds_in(witness.bits) for cube in self._open.values())

    def credit(self, witness: Witness) -> Sequence[Found]:
        met = tuple(label for label, cube in self._open.items() if not witness.misses(cube))
        for label in met:
            self._cover(label, witness)
        return [Found(witness, met)] if met else ()

    def _is_possible(self, target: Cube) -> bool:
        return self.space.is_possible(target)

    def _options(self, label: str) -> Iterator[Candidate | None]:
        if not self.candidates.is_in_batch(cube := self._open[label]):
            if (start := self.cache.nearest(cube)) and start.misses(cube).bit_count() == 1:
                yield self.candidates.draw_edit(start, all_of(self.space.literals(cube)))
            yield self.candidates.draw_least(cube)

    def _obstacles(self, target: Cube, suspects: Sequence[Cube]) -> list[Cube]:
        inside = list(filter(target.includes, suspects))
        return inside[:1] or self._in_the_way(all_of(self.space.literals(target)), suspects)


class EveryRegion(Cubes):
    """`regions`: one message for each way in which an output is decided."""

    name = "regions"

    def __init__(self, candidates: Candidates) -> None:
        space, doc = candidates.space, candidates.space.doc
        outputs = [
            {f"{name}={show(v)}": when for v, when in zip(doc.options(name), whens, strict=True)}
            for name, whens in space.outputs.items()
        ]
        _require_listable(self.name, sum(count_ways(f) for each in outputs for f in each.values()))
        targets = {
            f"{verdict}: {show_values(way) or 'always'}": space.cube(way)
            for verdicts in outputs
            for verdict, way in sorted(paths(verdicts), key=lambda p: list(verdicts).index(p[0]))
        }
        super().__init__(candidates, targets)


class TWay(Cubes):
    """`pairwise`: every combination of the values of every two leaves, or of every t.

    Many are packed into each message: more while the writer manages, and fewer once it misses.
    """

    def __init__(self, candidates: Candidates, strength: int) -> None:
        space = candidates.space
        self.name = "pairwise" if strength == 2 else f"{strength}-way"
        size = min(strength, len(space.atoms))
        _require_listable(self.name, comb(len(space.atoms), size) * 2**size)
        settings = (
            dict(zip(atoms, values, strict=True))
            for atoms in combinations(space.atoms, size)
            if check_time()
            for values in product((True, False), repeat=size)
        )
        super().__init__(candidates, {show_values(each): space.cube(each) for each in settings})
        self._most_true = _FEW_TRUE
        self._rows = _rows_with_every_pair(len(space.atoms)) if size == 2 else []

    def draw(self) -> Iterator[Candidate]:
        """Yield the rows of a smallest suite until the writer first misses, then packed targets."""
        candidates = self.candidates
        while self._rows and not candidates.tries:
            drawn = candidates.draw(candidates.outside_batch(), self._rows.pop(0))
            if drawn and any(map(drawn.cube.includes, self._open.values())):
                yield drawn
        yield from super().draw()

    def review(self, candidate: Candidate, *, hit: bool, gained: bool) -> None:
        super().review(candidate, hit=hit, gained=gained)
        asked = candidate.cube.bits.bit_count()
        self._most_true = max(self._most_true, 2 * asked) if hit else max(2, asked * 2 // 3)

    def _options(self, label: str) -> Iterator[Candidate | None]:
        if self._tries[label] > 1:
            yield from super()._options(label)
        elif not self.candidates.is_in_batch(cube := self._open[label]):
            packed, alone = (all_of(self.space.literals(c)) for c in (self._packed(cube), cube))
            yield self.candidates.draw(packed) or self.candidates.draw(alone)

    def _packed(self, cube: Cube) -> Cube:
        """The cube, with as many other open combinations as agree with it and leave it short."""
        for other in self.candidates.random.sample(list(self._open.values()), len(self._open)):
            wider, clashes = cube.joined(other), (other.bits ^ cube.bits) & other.mask & cube.mask
            if clashes or wider == cube or wider.bits.bit_count() > self._most_true:
                continue
            if not self.candidates.is_in_batch(other) and self.space.is_possible(wider):
                cube = wider
        return cube


def _rows_with_every_pair(atoms: int) -> list[int]:
    """Return the fewest assignments that show all pairs of free atoms, after Kleitman and Spencer.

    The first is all false. Each atom is true in its own set of just over half of the others: any
    two such sets overlap, and neither holds the other.
    """
    rows = next(n for n in count(4) if comb(n - 1, (n + 1) // 2) >= atoms)
    sets = list(islice(combinations(range(1, rows), (rows + 1) // 2), atoms))
    return [sum(1 << atom for atom, own in enumerate(sets) if row in own) for row in range(rows)]


def _require_listable(criterion: str, targets: int) -> None:
    if targets > MAX_TARGETS:
        raise InputError(
            f"`{criterion}` has {targets:,} targets here, and the limit is {MAX_TARGETS:,}; "
            "`mcdc` has one for each leaf and output"
        )


class EveryAssignment(CoverageCriterion):
    """`all`: one message for every assignment that the logic allows, as in the paper.

    It edits a text by one clause or writes a new one, whichever has lately gained more. Texts
    are edited in turn, so that no one of them is repeated over and over, and ever longer.
    """

    name = "all"

    def __init__(self, candidates: Candidates) -> None:
        super().__init__(candidates)
        self._possible = ModelCounter().count(self.space.formula, len(self.space.atoms))
        self._covered = self._seeded = 0
        self._edit_yield, self._new_yield = 0.8, 1.0
        self._to_edit: deque[Witness] = deque()

    def draw(self) -> Iterator[Candidate]:
        self._to_edit = deque(self.cache.written)
        while candidate := (self._edit_yield > self._new_yield and self._edit()) or self._new():
            yield candidate

    def credit(self, witness: Witness) -> Sequence[Found]:
        if witness.disputed:
            return ()
        self._covered += 1
        self._seeded += witness.seeded
        self._to_edit.extend([] if witness.seeded else [witness])
        return [Found(witness)]

    def review(self, candidate: Candidate, *, hit: bool, gained: bool) -> None:
        if candidate.edit:
            self._edit_yield += _RESPONSE * (gained - self._edit_yield)
        else:
            self._new_yield += _RESPONSE * (gained - self._new_yield)

    def is_met(self) -> bool:
        return self._covered == self._possible

    def report(self, cases: Sequence[Case], stopped: str | None, usage: Usage) -> Report:
        """The refused and the failed targets are listed, and the first of the other uncovered."""
        space, candidates, size = self.space, self.candidates, len(self.space.atoms)
        suspects = [cube for cube in candidates.suspects() if space.is_possible(cube)]
        try:
            rest = all_of([space.formula, *map(space.without, suspects)])
            unsuspected = ModelCounter().count(rest, size)
        except OutOfTime:
            suspects, unsuspected = [], self._possible
        targets: dict[Cube, Target] = {}
        for cube in {**candidates.tries, **candidates.refusals}:
            if cube.mask != space.everything or cube.bits in self.cache.by_bits:
                continue
            is_suspect = any(map(cube.includes, suspects))
            given_up = candidates.tries[cube] >= candidates.most_tries or not stopped
            label = show_values(space.values(cube))
            if refusal := candidates.refusals.get(cube):
                unsuspected += is_suspect
                targets[cube] = Target(label, "refused", cause=refusal)
            elif given_up and not is_suspect and space.allows(cube.bits):
                targets[cube] = Target(label, "failed")
        counts = count_statuses(targets.values())
        counts["covered"], counts["suspect"] = self._covered, self._possible - unsuspected
        counts["impossible"] = 2**size - self._possible
        counts["not reached"] = 2**size - counts.total()
        untried = (cube for cube in self._uncovered() if cube not in targets)
        most = min(_MOST_UNTRIED_LISTED, counts["suspect"] + counts["not reached"])
        with suppress(OutOfTime):
            for cube in islice(untried, most):
                is_suspect = any(map(cube.includes, suspects))
                status: TargetStatus = "suspect" if is_suspect else "not reached"
                targets[cube] = Target(show_values(space.values(cube)), status)
        listed, suspicions = list(targets.values()), self._suspicions(suspects)
        return Report(self.name, counts, listed, cases, stopped, usage, suspicions, self._seeded)

    def _new(self) -> Candidate | None:
        """Return the candidate that is nearest to a random assignment with few true leaves."""
        atoms, chance = self.space.atoms, self.candidates.random
        true = chance.sample(atoms, min(len(atoms) // 2, chance.randint(1, _MOST_TRUE)))
        return self.candidates.draw(self.candidates.outside_batch(), self.space.mask(true))

    def _edit(self) -> Candidate | None:
        """Return a candidate one clause away from the next text that has any left."""
        while self._to_edit:
            start = self._to_edit.popleft()
            if candidate := self.candidates.draw_edit(start, self.candidates.outside_batch()):
                self._to_edit.append(start)
                return candidate
        return None

    def _uncovered(self) -> Iterator[Cube]:
        space = self.space
        for values in ways(space.formula):
            way, bits = space.cube(values), 0
            free = space.everything & ~way.mask
            for _ in range(1 << free.bit_count()):
                if way.bits | bits not in self.cache.by_bits:
                    yield space.full(way.bits | bits)
                bits = (bits - free) & free  # the next subset
