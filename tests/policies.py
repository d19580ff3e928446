"""Small documents for tests, and a truth table for them that shares no code with Logitext."""

import itertools
import random
from dataclasses import dataclass
from functools import cached_property

from hypothesis import strategies as st

import logitext as lt

_PYTHON = {
    "And": lambda *terms: all(terms),
    "Or": lambda *terms: any(terms),
    "Not": lambda a: not a,
    "Implies": lambda a, b: not a or b,
    "Xor": lambda a, b: a != b,
    "If": lambda c, a, b: a if c else b,
    "Sum": lambda *terms: sum(terms),
    "AtLeast": lambda *terms: sum(terms[:-1]) >= terms[-1],
    "AtMost": lambda *terms: sum(terms[:-1]) <= terms[-1],
}


def source(leaves, code="", inputs=""):
    """A document with one clause for each name in `leaves`."""
    leaves = leaves.split() if isinstance(leaves, str) else leaves
    clauses = "\n".join(f'{{{{let {n} = [[it is {n}]] where "it" is M}}}}' for n in leaves)
    return f"```(M:str, {inputs})```\n{clauses}\n```\n{code}\n```\n"


def policy(leaves, code="", inputs=""):
    return lt.parse(source(leaves, code, inputs))


def drafted(items, exceptions):
    """A policy in its own words, which flags any of the items but none of the exceptions."""
    lines = [f"- {{{{item {name} = [[Posts about {name}]]}}}}" for name in items]
    lines += [f"- {{{{exception {name} = [[Unless {name}]]}}}}" for name in exceptions]
    logic = f"flagged = ({' or '.join(items)}) and not ({' or '.join(exceptions)})"
    return lt.parse("\n".join(["```(M:str)```", *lines, "```", logic, "```"]))


def says(question):
    """A judge for which a text has exactly the leaves that it names."""
    return any(question.name in text.split() for text in question.texts.values())


def perfect_writer():
    numbers = itertools.count()
    return lambda brief: " ".join([f"#{next(numbers)}", *filter(brief.wanted.get, brief.wanted)])


def perfect_model(**options):
    return lt.FunctionModel(says, perfect_writer(), **options)


class Recorder:
    """Wraps a function, and keeps what it was asked."""

    def __init__(self, function=says):
        self.function, self.calls = function, []

    def __call__(self, asked):
        self.calls.append(asked)
        return self.function(asked)

    @property
    def names(self):
        return [question.name for question in self.calls]


@dataclass(frozen=True)
class Generated:
    leaves: tuple
    inputs: tuple
    definitions: tuple
    constraints: tuple

    @cached_property
    def doc(self):
        lines = [f"{name} = {expression}" for name, expression in self.definitions]
        code = "\n".join([*reversed(lines), *self.constraints])
        return policy(self.leaves, code, ", ".join(self.inputs))

    @property
    def atoms(self):
        return self.leaves + self.inputs

    @cached_property
    def table(self):
        """Every assignment that the constraints allow, with the value of each definition."""
        rows = []
        for values in itertools.product([False, True], repeat=len(self.atoms)):
            row = dict(zip(self.atoms, values, strict=True))
            for name, expression in self.definitions:
                row[name] = eval(expression, _PYTHON, row)
            if all(eval(constraint, _PYTHON, row) for constraint in self.constraints):
                rows.append(row)
        return rows

    def rows(self, values):
        return [row for row in self.table if values.items() <= row.items()]

    def forced(self, name, values):
        seen = {row[name] for row in self.rows(values)}
        return seen.pop() if len(seen) == 1 else None


def expression(rng, terms, size):
    if size <= 1:
        return rng.choice(terms)

    small, sign = rng.randint(0, 3), rng.choice(["<", "<=", "==", "!=", ">", ">="])
    shape = rng.choice(
        [
            *["({} and {})", "({} or {})", "(not {})"] * 2,
            *["({} == {})", "({} != {})", "({} if {} else {})", "Xor({}, {})", "Implies({}, {})"],
            *["And({}, {}, {})", "Or({}, {}, {})"],
            *[f"AtLeast({{}}, {{}}, {{}}, {small})", f"AtMost({{}}, {{}}, {{}}, {small})"],
            f"(Sum(If({{}}, {rng.randint(0, 3)}, -1), {{}}, {{}}) {sign} {small})",
        ]
    )
    sizes = [rng.randint(1, size // 2 + 1) - (size == 2) for _ in range(shape.count("{}"))]
    return shape.format(*(expression(rng, terms, each) for each in sizes))


def generate(seed, most_leaves=5):
    rng = random.Random(seed)
    leaves = tuple("abcdefgh"[: rng.randint(2, most_leaves)])
    inputs = ("flag",) * rng.randint(0, 1)
    terms, definitions = [*leaves, *inputs], []
    for number in range(rng.randint(1, 3)):
        name, first, second = f"x{number}", expression(rng, terms, 6), expression(rng, terms, 2)
        if rng.random() < 0.25:
            definitions.append((name, f'"high" if {first} else "mid" if {second} else "low"'))
            terms.append(f'({name} == "mid")')
        else:
            definitions.append((name, first))
            terms.append(name)
    constraints = [
        "Implies({}, {})".format(*(expression(rng, terms, rng.randint(1, 2)) for _ in "ab"))
        for _ in range(rng.randint(0, 2))
    ]
    return Generated(leaves, inputs, tuple(definitions), tuple(constraints))


def documents(most_leaves=5):
    return st.integers(0, 2**32).map(lambda seed: generate(seed, most_leaves))
