import gc
import random
from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

import logitext as lt
from logitext.language.formulas import TRUE, all_of, any_of, difference, literal, variable
from logitext.language.resolver import read_goal
from logitext.logic.cases import can_hold
from logitext.logic.deadline import within
from logitext.logic.proofs import decisive
from logitext.logic.sat import Solver, satisfiable
from logitext.logic.sensitivity import depends_on
from tests.policies import expression, perfect_model, policy


def test_a_solver_knows_a_variable_that_nothing_else_kept():
    solver = Solver(variable("fleeting"))

    gc.collect()

    assert not solver.allows([~variable("fleeting")])


def test_a_constant_can_be_assumed_again_after_a_collection():
    solver = Solver(variable("a"))

    for _ in range(3):
        assert solver.prefer((), [TRUE, ~TRUE, ~variable("a")]) == [True, False, False]
        gc.collect()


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


COUNTS = 'i = count(M, r"i")\nj = count(M, r"j")'
DOC = policy("a b c d e", COUNTS, "n:int, x:real, t:Literal['p', 'q', 'r']")
TERMS = [*"abcde", "(n > 2)", "(n < 4)", "(n == 3)", "(x > 1)", "(x <= 1)", "(x + n < 3)"]
TERMS += ['(t == "p")', '(t == "q")', '(t == "r")', "(2 * i + 3 * j == 1)", "(i > j)"]
seeds = st.integers(0, 2**32).map(random.Random)


def formula(rng, size):
    return read_goal(DOC, expression(rng, TERMS, size)).formula


@given(seeds)
def test_one_solver_answers_many_questions_as_a_new_one_answers_each(rng):
    solver, held = Solver(TRUE), []
    for _ in range(8):
        if rng.random() < 0.3:
            held.append(formula(rng, rng.randint(1, 3)))
            solver.require(held[-1])
        asked = [formula(rng, rng.randint(1, 3)) for _ in range(2)]

        assert solver.allows(asked) == satisfiable(all_of([*asked, *held]))


@pytest.mark.parametrize("first", ["i > j", "j > i", "i > j + 1"])
def test_two_counts_can_be_equal_after_a_question_in_which_they_differ(first):
    solver = Solver(TRUE)

    with within(30):
        assert solver.allows([read_goal(DOC, first).formula])
        assert solver.allows([read_goal(DOC, "i == j").formula])


def test_a_question_that_z3_cannot_finish_is_refused(monkeypatch):
    monkeypatch.setattr("logitext.logic.sat._MOST_SECONDS", 0.1)
    pigeons = [[variable(f"p{pigeon}h{hole}") for hole in range(19)] for pigeon in range(20)]
    apart = (~a | ~b for hole in zip(*pigeons, strict=True) for a, b in combinations(hole, 2))

    with pytest.raises(lt.LogitextError, match="too hard"):
        Solver(all_of(apart)).allows(map(any_of, pigeons))


@given(seeds)
def test_each_wish_is_kept_if_those_before_it_leave_room(rng):
    required, *wishes = (formula(rng, rng.randint(1, 2)) for _ in range(8))
    held, kept = required, []
    for wish in wishes:
        kept.append(satisfiable(held & wish))
        held &= wish if kept[-1] else TRUE

    assert Solver(TRUE).prefer([required], wishes) == (kept if satisfiable(required) else None)


@given(seeds)
def test_the_difference_of_two_formulas_is_their_exclusive_or(rng):
    one = formula(rng, rng.randint(1, 8))
    other = one.swapped({rng.choice(one.nodes): formula(rng, 2)})

    assert not satisfiable(difference(one, other) ^ one ^ other)


@given(seeds)
def test_what_classifying_settles_without_z3_is_what_z3_says(rng):
    asked = formula(rng, rng.randint(1, 8))

    assert can_hold(asked) == satisfiable(asked)
    for name in "an":
        assert depends_on(asked, name) == satisfiable(asked ^ asked.renamed({name: "other"}))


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
