"""Generated documents with numbers, and their truth tables as Python itself evaluates them."""

import itertools
import random
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from hypothesis import strategies as st

import logitext as lt
from tests.policies import _PYTHON, expression, source

# On each side of every bound that the comparisons have.
_NUMBERS = {"n": range(5), "fee": [Decimal(x) for x in ("0", "1", "1.25", "1.5", "2")]}
_COMPARISONS = {
    "n": ["(n > 1)", "(n == 3)", "(n <= 2)", "(2 * n + a >= 5)"],
    "fee": ["(fee > 1)", "(fee >= 1.5)", "(fee == 1)"],
}


def holds(code, row):
    return eval(code, _PYTHON, row)


@dataclass(frozen=True)
class Tabled:
    truths: tuple
    numbers: tuple
    definitions: dict
    constraints: tuple
    goal: str

    @cached_property
    def text(self):
        lines = [f"{name} = {code}" for name, code in self.definitions.items()]
        lines += [*self.constraints, f"assert {self.goal}"]
        text = source(self.truths, "\n".join(lines), "n:int" * ("n" in self.numbers))
        return text + "{{let fee:real = [[the fee]]}}" * ("fee" in self.numbers)

    @cached_property
    def doc(self):
        return lt.parse(self.text)

    @cached_property
    def domains(self):
        return dict.fromkeys(self.truths, (False, True)) | {n: _NUMBERS[n] for n in self.numbers}

    @cached_property
    def unconstrained(self):
        every = itertools.product(*self.domains.values())
        return [self.complete(dict(zip(self.domains, values, strict=True))) for values in every]

    @cached_property
    def table(self):
        return self.allowed_by(self.constraints)

    def allowed_by(self, constraints):
        codes = [compile(each, "", "eval") for each in constraints]
        return [row for row in self.unconstrained if all(holds(code, row) for code in codes)]

    def complete(self, atoms):
        row = dict(atoms)
        for name, code in self._compiled.items():
            row[name] = holds(code, row)
        return row

    def fitting(self, values):
        """Every case that has these values, allowed or not."""
        domains = {n: [values[n]] if n in values else each for n, each in self.domains.items()}
        every = itertools.product(*domains.values())
        return [self.complete(dict(zip(domains, each, strict=True))) for each in every]

    @cached_property
    def _compiled(self):
        return {name: compile(code, "", "eval") for name, code in self.definitions.items()}


def _plain(rng, terms, size):
    """With `and`, `or` and `not` alone, as most rules are."""
    if size <= 1:
        return rng.choice(["{}", "{}", "(not {})"]).format(rng.choice(terms))
    parts = [_plain(rng, terms, rng.randint(1, size // 2)) for _ in range(rng.randint(2, 3))]
    return rng.choice(["({})", "({})", "(not ({}))"]).format(
        rng.choice([" and ", " or "]).join(parts)
    )


def generate(seed):
    rng = random.Random(seed)
    truths = tuple("abcde"[: rng.randint(2, 5)])
    numbers = tuple(rng.sample(list(_NUMBERS), rng.choice([0, 1, 1, 2][: 8 - len(truths)])))
    terms = [*truths, *(c for n in numbers for c in rng.sample(_COMPARISONS[n], 2))]
    definitions = {}
    for name in ("x", "y", "z")[: rng.randint(1, 3)]:
        make = rng.choice([expression, _plain])
        if rng.random() < 0.2:
            first, second = make(rng, terms, 3), make(rng, terms, 2)
            definitions[name] = f'"high" if {first} else "mid" if {second} else "low"'
            terms.append(f'({name} == "mid")')
        else:
            definitions[name] = make(rng, terms, 4)
            terms.append(name)
    shapes = ["Implies({}, {})", "Implies({}, {})", "Xor({}, {})", "And({}, Not({}))"]
    constraints = [
        rng.choice(shapes).format(*rng.sample(terms, 2)) for _ in range(rng.choice([0, 0, 1, 2, 5]))
    ]
    goal = f"Implies({rng.choice(terms)}, {expression(rng, terms, 2)})"
    return Tabled(truths, numbers, definitions, tuple(dict.fromkeys(constraints)), goal)


tabled = st.integers(0, 2**32).map(generate)
