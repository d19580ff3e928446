"""Generated documents with numbers, random edits of them, and their truth tables."""

import itertools
import random
import re
from dataclasses import dataclass, replace
from functools import cached_property

import logitext as lt
from tests.policies import _PYTHON, expression, generate, source

# These tell apart exactly the three values of `n` below, so each value is one case.
COMPARISONS = ("(n >= 1)", "(n >= 2)")
NUMBERS = (0, 1, 2)


@dataclass(frozen=True)
class Version:
    clauses: tuple
    """Each leaf's name, and the word that the truth table knows its question by."""
    inputs: tuple
    definitions: tuple
    constraints: tuple

    @cached_property
    def doc(self):
        lines = [f"{name} = {body}" for name, body in self.definitions]
        if "n" in self.inputs:
            lines.append(f"middling = {COMPARISONS[0]} and not {COMPARISONS[1]}")
        inputs = ", ".join("n:int" if name == "n" else name for name in self.inputs)
        text = source(list(dict(self.clauses)), "\n".join([*lines, *self.constraints]), inputs)
        words = dict(self.clauses)
        return lt.parse(re.sub(r"it is (\w+)", lambda found: f"it is {words[found[1]]}", text))

    @property
    def unknowns(self):
        return (*dict(self.clauses).values(), *self.inputs)

    def row(self, world):
        """Every variable's value in a world of questions and inputs; `None` if it is ruled out."""
        row = {name: world[word] for name, word in self.clauses}
        row |= {name: world[name] for name in self.inputs}
        if "n" in self.inputs:
            row["middling"] = row["n"] == 1
        for name, body in self.definitions:
            row[name] = evaluate(body, row)
        return row if all(evaluate(each, row) for each in self.constraints) else None


def evaluate(text, row):
    return eval(text, _PYTHON, dict(row))


def worlds(*versions):
    names = list(dict.fromkeys(name for version in versions for name in version.unknowns))
    for values in itertools.product(*(NUMBERS if n == "n" else (False, True) for n in names)):
        yield dict(zip(names, values, strict=True))


def lies_in(region, row):
    """Conditions are named by expressions, so Python can evaluate them."""
    return all(
        (row[each.name] if each.name in row else evaluate(each.name, row)) == each.holds
        for each in region.conditions
    )


def version(seed):
    made = generate(seed, most_leaves=4)
    plain = Version(
        tuple((name, name) for name in made.leaves), made.inputs, made.definitions, made.constraints
    )
    if seed % 3:
        return plain
    rng = random.Random(seed)
    numeric = _substituted(plain, "b", lambda _: rng.choice(["b", *COMPARISONS]))
    return replace(numeric, inputs=(*plain.inputs, "n"))


def edited(old, rng):
    new = old
    for _ in range(rng.randint(1, 2)):
        new = rng.choice([_rename, _reword, _add, _rewrite, _rewrite, _constrain])(new, rng)
    return new


def _substituted(old, name, swap):
    def sub(text):
        return re.sub(rf"\b{name}\b", swap, text)

    definitions = tuple((defined, sub(body)) for defined, body in old.definitions)
    return replace(old, definitions=definitions, constraints=tuple(map(sub, old.constraints)))


def _rename(old, rng):
    name = rng.choice(old.clauses)[0]
    clauses = tuple((f"{n}_" if n == name else n, word) for n, word in old.clauses)
    return replace(_substituted(old, name, f"{name}_"), clauses=clauses)


def _reword(old, rng):
    name = rng.choice(old.clauses)[0]
    return replace(old, clauses=tuple((n, f"{w}w" if n == name else w) for n, w in old.clauses))


def _add(old, rng):
    name = f"new{len(old.clauses)}"
    return _rewrite(replace(old, clauses=(*old.clauses, (name, name))), rng)


def _rewrite(old, rng):
    """Put an expression in the place of one mention of a leaf."""
    names, at = list(dict(old.clauses)), rng.randrange(len(old.definitions))
    name, body = old.definitions[at]
    body = re.sub(rf"\b{rng.choice(names)}\b", expression(rng, names, 2), body, count=1)
    return replace(
        old, definitions=(*old.definitions[:at], (name, body), *old.definitions[at + 1 :])
    )


def _constrain(old, rng):
    if old.constraints and rng.random() < 0.5:
        return replace(old, constraints=old.constraints[1:])
    first, second = rng.sample(list(dict(old.clauses)), 2)
    return replace(old, constraints=(*old.constraints, f"Implies({first}, {second})"))
