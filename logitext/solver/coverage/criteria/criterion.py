"""What the search needs of a coverage criterion, and what the criteria share."""

import random
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from logitext.language.formulas import Formula
from logitext.logic.sat import Solver
from logitext.logic.space import Cube, Space
from logitext.solver.coverage.experience import Experience
from logitext.solver.coverage.report import Fate, Suspicion, Target
from logitext.solver.coverage.witnesses import Witness

# A target can be aimed at in many ways; it gets this many times the tries of any one way.
_WAYS_TRIED = 4


@dataclass(eq=False, slots=True)
class Goal:
    """A target that is listed, and how it is faring."""

    label: str
    possible: bool
    covered_by: tuple[Witness, ...] = ()
    tries: int = 0
    refusal: str | None = None


@dataclass(frozen=True, slots=True)
class Aim:
    """Values to write a text for. They satisfy the logic, whatever the other atoms are."""

    cube: Cube
    start: Witness | None
    edit: bool = False
    goal: Goal | None = None
    joined: str | None = None
    """A text that was put together from others, so that none need be written."""

    def distance(self, witness: Witness) -> int:
        return ((witness.bits ^ self.cube.bits) & self.cube.mask).bit_count()


class Found(NamedTuple):
    """A witness joins the suite, for these targets."""

    witness: Witness
    labels: tuple[str, ...]


@dataclass(slots=True)
class Account:
    counts: Counter[Fate] = field(default_factory=Counter)
    seeded: int = 0
    targets: list[Target] = field(default_factory=list)
    suspects: list[Cube] = field(default_factory=list)


class Criterion(ABC):
    name: str
    uses_spare_texts = False
    """Several texts for one aim pay for their judging, as any of them may count."""

    def __init__(self, space: Space, seed: int) -> None:
        self.space = space
        self.experience = Experience(space)
        self._random = random.Random(seed)

    @abstractmethod
    def aims(self) -> Iterator[Aim]:
        """One pass over what is still open and worth trying, drawn as it is needed."""

    @abstractmethod
    def credit(self, witness: Witness) -> Sequence[Found]:
        """Take in a witness with a new assignment, and return those that join the suite by it."""

    @abstractmethod
    def review(self, aim: Aim, *, hit: bool, gained: bool) -> None:
        """Hear whether an attempt got what it aimed for, and whether it covered anything."""

    @abstractmethod
    def is_met(self) -> bool: ...

    @abstractmethod
    def account(self, *, cut_short: bool) -> Account: ...

    def see(self, witness: Witness) -> Sequence[Found]:
        return self.credit(witness) if self.experience.see(witness) else ()

    def allow_joins(self, variable: str, admit: Callable[[str], bool]) -> None:  # noqa: B027
        """Hear that two texts of this variable make another, if `admit` lets it through."""

    def suspicion(self, cube: Cube) -> Suspicion:
        return Suspicion(self.space.values(cube), self.experience.strikes[cube])

    def _aim(self, cube: Cube, goal: Goal | None = None) -> Aim:
        return Aim(cube, self.experience.witnesses.nearest(cube), goal=goal)

    def _way_to(self, cube: Cube, near: int | None = None) -> Cube | None:
        """The least to ask of the writer for these values. Z3 blocks the ways that are used up."""
        space, experience = self.space, self.experience
        if near is None:
            nearest = experience.witnesses.nearest(cube)
            near = nearest.bits if nearest else 0
        inputs = space.decided_by(space.doc.inputs)
        blocked = list(experience.put_off)
        while (assignment := space.complete(cube, near, blocked)) is not None:
            way = space.enough(cube.joined(space.full(assignment).within(inputs)), assignment)
            if experience.may_try(way):
                return way
            blocked.append(way)
        return None


class Listed(Criterion):
    """A criterion with few enough targets to list."""

    def __init__(self, space: Space, seed: int, goals: Sequence[Goal]) -> None:
        super().__init__(space, seed)
        self._goals = goals
        self._open = {goal: None for goal in goals if goal.possible}

    @abstractmethod
    def _obstacles(self, goal: Goal, suspects: Sequence[Cube]) -> list[Cube]:
        """Suspects that together leave no way to the goal; none if there is one."""

    def is_met(self) -> bool:
        return not self._open

    def review(self, aim: Aim, *, hit: bool, gained: bool) -> None:
        if aim.goal:
            aim.goal.tries += 1
            aim.goal.refusal = aim.goal.refusal or self.experience.refusals.get(aim.cube)

    def account(self, *, cut_short: bool) -> Account:
        account, suspects = Account(), self.experience.suspects()
        blamed: set[Cube] = set()
        for goal in self._goals:
            is_open = goal in self._open and not goal.refusal
            obstacles = self._obstacles(goal, suspects) if is_open and suspects else []
            blamed.update(obstacles)
            fate = self._fate(goal, bool(obstacles), cut_short)
            account.counts[fate] += 1
            account.seeded += fate == "covered" and all(w.seeded for w in goal.covered_by)
            cases = tuple(witness.number for witness in goal.covered_by)
            blame = tuple(map(self.suspicion, obstacles))
            cause = goal.refusal if goal.refusal and fate == "refused" else ""
            account.targets.append(Target(goal.label, fate, cases, blame, cause))
        account.suspects = [cube for cube in suspects if cube in blamed]
        return account

    def _fate(self, goal: Goal, is_suspect: bool, cut_short: bool) -> Fate:
        if goal not in self._open:
            return "covered" if goal.possible else "impossible"
        if goal.refusal:
            return "refused"
        if is_suspect:
            return "suspect"
        return "not reached" if cut_short and goal.tries < self.experience.patience else "failed"

    def _is_worth_trying(self, goal: Goal) -> bool:
        # Suspects were hardly tried before, and get as many tries again at the end.
        allowance = self.experience.patience * _WAYS_TRIED * (1 + self.experience.trusts_nothing)
        return goal in self._open and not goal.refusal and goal.tries < allowance


def in_the_way(solver: Solver, wanted: Sequence[Formula], bans: dict[Formula, Cube]) -> list[Cube]:
    """A minimal set of banned cubes that rules out what is wanted; none if it can be had."""
    if solver.allows([*wanted, *bans]):
        return []
    return [bans[formula] for formula in solver.blame([*wanted, *bans]) if formula in bans]
