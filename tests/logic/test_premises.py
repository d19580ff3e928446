"""Many questions of one changing set of formulas get the answers that Z3 gives to each alone."""

import random

from hypothesis import given
from hypothesis import strategies as st

from logitext.language.formulas import all_of
from logitext.language.goals import read_goal
from logitext.logic.premises import PremiseSet
from logitext.logic.proofs import decisive
from logitext.logic.sat import satisfiable
from tests.policies import expression, policy

COUNTS = 'i = count(M, r"i")\nj = count(M, r"j")'
DOC = policy("a b c d e", COUNTS, "n:int, x:real, t:Literal['p', 'q', 'r']")
TERMS = [*"abcde", "(n > 2)", "(n < 4)", "(n == 3)", "(x > 1)", "(x <= 1)", "(x + n < 3)"]
TERMS += ['(t == "p")', '(t == "q")', '(t == "r")', "(2 * i + 3 * j == 1)", "(i > j)"]
seeds = st.integers(0, 2**32).map(random.Random)


def formula(rng, size):
    return read_goal(DOC, expression(rng, TERMS, size)).formula


@given(seeds)
def test_answers_stay_right_as_premises_come_and_go(rng):
    premises, held = PremiseSet(), []
    for _ in range(8):
        held.append(formula(rng, rng.randint(1, 3)))
        premises.add(held[-1])
        if rng.random() < 0.4:
            premises.remove(held.pop(rng.randrange(len(held))))
        question = formula(rng, rng.randint(1, 3))

        assert premises.allow([question]) == satisfiable(all_of([question, *held]))
        if premises.hold_without("a"):
            assert satisfiable(all_of(f.given({"a": v}) for f in held for v in (False, True)))


@given(seeds)
def test_the_decisive_values_are_those_left_when_each_is_let_go_from_the_last(rng):
    values = {name: rng.random() < 0.5 for name in "abcde"} | {"n": rng.randint(2, 4), "x": 1}
    values |= {"t": rng.choice("pqr"), "i": rng.randint(0, 1), "j": 0}
    true = formula(rng, 10)
    true = true if satisfiable(true.given(values)) else ~true
    kept = dict(values)
    for name in reversed(values):
        fewer = {other: value for other, value in kept.items() if other != name}
        kept = kept if satisfiable(~true.given(fewer)) else fewer

    assert decisive(true, values) == kept
