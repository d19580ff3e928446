"""Formulas over time, and a direct reading of their meaning that shares no code with Logitext."""

import random
from dataclasses import dataclass
from functools import cache

from hypothesis import strategies as st

LEAVES = ("a", "b", "c")
_ARITIES = {"not": 1, "previously": 1, "once": 1, "historically": 1, "within": 1}
_ARITIES |= {"and": 2, "or": 2, "==": 2, "since": 2}


@dataclass(frozen=True, eq=False)
class Node:
    operator: str
    operands: tuple = ()
    window: int = 0

    def __str__(self):
        if self.operator in ("and", "or", "=="):
            return "({} {operator} {})".format(*self.operands, operator=self.operator)
        if self.operator == "not":
            return f"(not {self.operands[0]})"
        arguments = ", ".join(map(str, filter(None, [self.window, *self.operands])))
        return f"{self.operator}({arguments})" if arguments else self.operator

    def values(self, trace):
        """Its value after each message. A message is the set of names that are true of it."""

        @cache
        def holds(node, now):
            x, y, *_ = [*(lambda at, n=n: holds(n, at) for n in node.operands), None, None]
            so_far = range(now + 1)
            return {
                "not": lambda: not x(now),
                "and": lambda: x(now) and y(now),
                "or": lambda: x(now) or y(now),
                "==": lambda: x(now) == y(now),
                "previously": lambda: now > 0 and x(now - 1),
                "once": lambda: any(map(x, so_far)),
                "historically": lambda: all(map(x, so_far)),
                "within": lambda: any(map(x, so_far[-node.window :])),
                "since": lambda: any(y(at) and all(map(x, so_far[at + 1 :])) for at in so_far),
            }.get(node.operator, lambda: node.operator in trace[now])()

        return [holds(self, now) for now in range(len(trace))]


def formula(rng, size):
    """Of exactly this many nodes."""
    if size == 1:
        return Node(rng.choice([*LEAVES, "flag"]))
    operator = rng.choice([name for name, arity in _ARITIES.items() if arity < size])
    left = size - 1 if _ARITIES[operator] == 1 else rng.randint(1, size - 2)
    operands = tuple(formula(rng, each) for each in (left, size - 1 - left) if each)
    return Node(operator, operands, rng.randint(1, 6) if operator == "within" else 0)


def trace(rng, length):
    # Rare and common clauses, or `once` and `historically` would be settled at the start.
    chances = {name: rng.choice([0.1, 0.5, 0.9]) for name in (*LEAVES, "flag")}
    return [{name for name in chances if rng.random() < chances[name]} for _ in range(length)]


def message(names):
    return {"M": " ".join(["text", *sorted(names)]), "flag": "flag" in names}


randoms = st.integers(0, 2**32).map(random.Random)
