"""A simulated model, in a world where some clauses never come together and nobody says so.

A text is a serial number and the leaves that it has. Figures from here measure a search, and say
nothing of how well any real model judges or writes.
"""

import itertools
import random
from functools import cached_property

import logitext as lt

DROPS_A_WANTED_CLAUSE = 0.08
ADDS_ANOTHER_CLAUSE = 0.02

Assignment = frozenset[str]
"""The leaves that are true."""


class World:
    """Half its rules are implications and half exclusions, each over `width` leaves."""

    def __init__(self, seed: int, leaves: int = 12, rules: int = 8, width: int = 2) -> None:
        rng = random.Random(seed)
        self.seed = seed
        self.leaves = [f"c{number}" for number in range(leaves)]
        chosen = rng.sample(list(itertools.combinations(self.leaves, width)), rules)
        shuffled = [rng.sample(names, width) for names in chosen]
        self.implications = [(set(names[:-1]), names[-1]) for names in shuffled[: rules // 2]]
        self.exclusions = [set(names) for names in shuffled[rules // 2 :]]
        clauses = " ".join(f"{{{{let {name} = [[it has {name}]]}}}}" for name in self.leaves)
        self.doc = lt.parse(f"```(M:str)``` {clauses} ```flag = {' or '.join(self.leaves)}```")

    def obeys(self, true: set[str] | Assignment) -> bool:
        return not any(names <= true for names in self.exclusions) and all(
            conclusion in true or not premises <= true for premises, conclusion in self.implications
        )

    @cached_property
    def feasible(self) -> set[Assignment]:
        sizes = range(len(self.leaves) + 1)
        subsets = (frozenset(s) for n in sizes for s in itertools.combinations(self.leaves, n))
        return set(filter(self.obeys, subsets))

    def model(self) -> lt.FunctionModel:
        """A fresh one, which makes the same slips every time."""
        rng, numbers = random.Random(self.seed), itertools.count()

        def write(brief: lt.Brief) -> str:
            true = {
                name
                for name in self.leaves
                if rng.random()
                < (1 - DROPS_A_WANTED_CLAUSE if brief.wanted.get(name) else ADDS_ANOTHER_CLAUSE)
            }
            return " ".join([f"#{next(numbers)}", *sorted(self._made_to_obey(true, rng))])

        return lt.FunctionModel(lambda q: q.name in q.texts["M"].split(), write)

    def _made_to_obey(self, true: set[str], rng: random.Random) -> set[str]:
        """Add what is implied and drop one side of each exclusion. What is dropped stays out."""
        dropped: set[str] = set()
        while not self.obeys(true):
            for premises, conclusion in self.implications:
                if premises <= true and conclusion not in true:
                    if conclusion in dropped:
                        dropped.add(rng.choice(sorted(premises)))
                    true = (true | {conclusion}) - dropped
            for names in self.exclusions:
                if names <= true:
                    dropped.add(rng.choice(sorted(names)))
                    true = true - dropped
        return true
