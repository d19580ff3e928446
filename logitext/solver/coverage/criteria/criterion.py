"""What the search needs of a coverage criterion, and what the criteria share."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from logitext.logic.deadline import OutOfTime, check_time
from logitext.logic.mutation import Mutation
from logitext.logic.sat import Solver
from logitext.logic.space import Cube
from logitext.models.budget import Usage
from logitext.solver.candidates import Candidate, Candidates
from logitext.solver.coverage.report import Case, Fate, Report, Target, count_fates
from logitext.solver.coverage.suspicions import Suspicion, suspicion_of
from logitext.solver.nlsolver import Round
from logitext.solver.witnesses import Witness

# A target has many candidates; it gets this many times the tries of any one of them.
_CANDIDATES_TRIED = 4

_T = TypeVar("_T")


class Found(NamedTuple):
    """A witness joins the suite, for these targets."""

    witness: Witness
    labels: tuple[str, ...]


class Criterion(ABC):
    name: str
    uses_spare_texts = False
    """Several texts for one candidate pay for their judging, as any of them may count."""

    def __init__(self, candidates: Candidates) -> None:
        self.candidates, self.space, self.cache = candidates, candidates.space, candidates.cache

    @cached_property
    def mutation(self) -> Mutation:
        return Mutation(self.space)

    @abstractmethod
    def order(self) -> Iterator[Candidate]:
        """One pass over the open targets, asking `candidates` for each when its turn comes."""

    def has_use_for(self, witness: Witness) -> bool:
        """Whether it might join the suite, now or later."""
        return witness.bits not in self.cache.by_bits and self.space.allows(witness.bits)

    def shown_by(self, witness: Witness) -> int:
        """The atoms that it would be a case of, whether or not they decide anything."""
        return 0

    @abstractmethod
    def credit(self, witness: Witness) -> Sequence[Found]:
        """Take in a witness before it is cached, and return those that join the suite by it."""

    @abstractmethod
    def review(self, round_: Round, *, gained: bool) -> None:
        """Hear how a round went, and whether it covered anything."""

    def recall(self, target: str) -> None:  # noqa: B027
        """Hear that an earlier run wrote a text for this target."""

    @abstractmethod
    def is_met(self) -> bool: ...

    @abstractmethod
    def report(self, cases: Sequence[Case], stopped: str | None, usage: Usage) -> Report: ...

    def _suspicions(self, suspects: Sequence[Cube]) -> list[Suspicion]:
        blame = self.candidates.blame
        return [suspicion_of(self.space, cube, blame[cube], self.cache.seen) for cube in suspects]


class Listed(Criterion, Generic[_T]):
    """A criterion with few enough targets to list. Each goes by its label."""

    def __init__(self, candidates: Candidates, targets: Mapping[str, _T]) -> None:
        super().__init__(candidates)
        self._labels, self._open = list(targets), dict(targets)
        self._covered_by: dict[str, tuple[Witness, ...]] = {}
        self._tries: Counter[str] = Counter()
        self._refusals: dict[str, str] = {}
        with suppress(OutOfTime):  # The rest stay open, and so end as not reached.
            for label in self._impossible():
                del self._open[label]

    @abstractmethod
    def _impossible(self) -> Iterator[str]:
        """The targets that the logic rules out."""

    @abstractmethod
    def _obstacles(self, target: _T, suspects: Sequence[Cube]) -> list[Cube]:
        """Suspects that together leave the target no candidate; none if it has one."""

    def is_met(self) -> bool:
        return not self._open

    def review(self, round_: Round, *, gained: bool) -> None:
        if (label := round_.candidate.target) is not None:
            self._tries[label] += 1
            if refusal := self.candidates.refusals.get(round_.candidate.cube):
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
            else:
                has_tries_left = self._tries[label] < self.candidates.most_tries
                fate: Fate = "not reached" if stopped and has_tries_left else "failed"
                targets.append(Target(label, fate))
        counts = count_fates(targets)
        seeded = sum(all(w.seeded for w in each) for each in self._covered_by.values())
        suspicions = self._suspicions([cube for cube in suspects if cube in blamed])
        return Report(self.name, counts, targets, cases, stopped, usage, suspicions, seeded)

    def _obstacles_in_time(self, label: str, suspects: Sequence[Cube]) -> list[Cube]:
        with suppress(OutOfTime):
            check_time()
            return self._obstacles(self._open[label], suspects)
        return []

    def _cover(self, label: str, *witnesses: Witness) -> None:
        self._covered_by[label] = witnesses
        self._open.pop(label, None)

    def _is_worth_trying(self, label: str) -> bool:
        return label in self._open and self._has_tries_left(label)

    def _has_tries_left(self, label: str) -> bool:
        # Suspects were hardly tried before, and get as many tries again at the end.
        most = self.candidates.most_tries * _CANDIDATES_TRIED * (1 + self.candidates.is_last_stage)
        return label not in self._refusals and self._tries[label] < most

    def _in_the_way(self, solver: Solver, wanted: Cube, suspects: Sequence[Cube]) -> list[Cube]:
        """A minimal set of suspects that rules out what is wanted; none if it can be had."""
        bans = {self.space.without(suspect): suspect for suspect in suspects}
        asked = [*self.space.literals(wanted), *bans]
        return [] if solver.allows(asked) else [bans[f] for f in solver.blame(asked) if f in bans]
