import gc
import random
from itertools import combinations, product

import pytest

import logitext as lt
from logitext.language.formulas import TRUE, all_of, literal, variable
from logitext.logic.sat import Solver
from tests.policies import perfect_model, policy


def test_a_solver_knows_a_variable_that_nothing_else_kept():
    solver = Solver(variable("fleeting"))

    gc.collect()

    assert not solver.allows([~variable("fleeting")])


CLAUSES = [f"c{n}" for n in range(40)]
PARTS = [f"{1 + n % 7} * {name}" for n, name in enumerate(CLAUSES)]
LADDER = policy(
    CLAUSES,
    f"score = {' + '.join(PARTS)}\n"
    'action = "remove" if score >= 80 else "review" if score >= 50 else "allow"\n'
    "high = score > 80",
)


@pytest.mark.parametrize(
    ("goal", "status"),
    [
        ('Implies(action == "remove", score >= 50)', "proved"),
        ("Implies(80 <= score, score >= 49.5)", "proved"),
        ("Implies(high, score - c0 >= 80)", "proved"),
        (f"Implies(high, {' + '.join(PARTS[::-1])} > 60)", "proved"),
        (f"Implies(AtLeast({', '.join(CLAUSES)}, 21), Sum({', '.join(CLAUSES)}) > 19)", "proved"),
        ("Implies(high, score - c0 >= 81)", "refuted"),
    ],
    ids=["ladder", "turned round", "part", "reordered", "count", "tight"],
)
def test_long_scores_are_compared_however_they_are_written(goal, status):
    assert lt.prove(LADDER, goal).status == status


def test_two_rungs_of_a_ladder_are_seen_to_conflict():
    result = lt.check(LADDER, {"high": True, "action": "review"}, model=perfect_model())

    assert result.status == "unsat"


@pytest.mark.parametrize("seed", range(10))
def test_blame_falls_on_the_earliest_conflict_whatever_z3_has_solved_before(seed):
    chance, names = random.Random(seed), "abcd"
    rows = [dict(zip(names, row, strict=True)) for row in product((False, True), repeat=4)]
    signs = list(product((False, True), repeat=2))
    pairs = [literal(x, u) | literal(y, v) for x, y in combinations(names, 2) for u, v in signs]
    solver = Solver(TRUE)
    for _ in range(3):
        assumed = expected = chance.sample(pairs, len(pairs))
        for formula in reversed(assumed):
            rest = [other for other in expected if other is not formula]
            if not any(all_of(rest).given(row) is TRUE for row in rows):
                expected = rest

        assert solver.blame(assumed) == expected
