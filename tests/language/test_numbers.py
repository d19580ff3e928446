import itertools
import json
import random
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import logitext as lt
from tests.policies import Recorder

CLAIMS = lt.parse("""```(M:str, age:int)```
A claim is large by {{let first:real = [[the first sum]]}} and {{let second:real = [[the second]]}},
unless {{let waived = [[it is waived]]}}.
```
total = first + second
large = total > 75_000 and age >= 18 and not waived
```""")


def reads(question):
    return json.loads(question.texts["M"], parse_float=Decimal).get(question.name)


def writes(brief):
    return json.dumps({**brief.wanted, "#": brief.seed}, default=float)


MODEL = lt.FunctionModel(reads, writes)


def verdict(doc, text, **inputs):
    return next(lt.classify(doc, [{"M": json.dumps(text), **inputs}], model=MODEL))


def test_amounts_are_read_and_added_exactly():
    doc = lt.parse(
        "```(M:str)```{{let a:real = [[a]]}}{{let b:real = [[b]]}}```x = a + b == 0.3```"
    )

    assert verdict(doc, {"a": 0.1, "b": 0.2}) == {"x": True}


def test_a_reason_gives_the_numbers_and_a_flip_gives_the_comparison():
    found = verdict(CLAIMS, {"first": 70_000, "second": 5_000, "waived": False}, age="40")

    assert found["large"] is False
    assert found["total"] == 75_000
    assert found.reason() == {"first": 70_000, "second": 5_000}
    assert found.flip() == {"first + second > 75000": True, "waived": False}


def test_a_number_that_is_not_stated_is_unknown_unless_the_rest_settles_it():
    text = {"first": 80_000, "waived": False}

    assert verdict(CLAIMS, text, age=40)["large"] is None
    assert verdict(CLAIMS, text, age=17)["large"] is False


def test_an_input_that_settles_the_output_costs_no_question():
    judge = Recorder(reads)

    list(lt.classify(CLAIMS, [{"M": "{}", "age": 3}], model=lt.FunctionModel(judge)))

    assert judge.calls == []


@pytest.mark.parametrize("cell", ["1,234", "17.5", "old", "1e999"])
def test_a_cell_that_is_not_plainly_a_whole_number_is_not_guessed_at(cell):
    found = verdict(CLAIMS, {"first": 1e6, "second": 0, "waived": False}, age=cell)

    assert found["large"] is None
    assert "whole number" in found.cause()


def test_a_reading_is_stored_and_so_is_the_finding_that_there_is_none():
    doc = lt.parse("```(M:str)```{{let n:real = [[n]]}}```x = n > 1.5```")
    stated = {"a": Decimal("1.50000000000000000001"), "b": lt.Reading(None)}
    judge = Recorder(lambda question: stated[question.texts["M"]])

    for _ in range(2):
        found = list(lt.classify(doc, ["a", "b"], model=lt.FunctionModel(judge, name="reader")))

    assert [each["x"] for each in found] == [True, None]
    assert len(judge.calls) == 2


def test_a_reading_that_breaks_a_constraint_is_unknown():
    doc = lt.parse("```(M:str)```{{let n:int = [[n]]}}```\nx = n < 5\nn >= 0\n```")

    assert "breaks a constraint" in verdict(doc, {"n": -3}).cause()


def test_a_written_text_states_the_numbers_that_were_chosen():
    result = lt.check(CLAIMS, {"large": True, "first": 500}, model=MODEL)

    assert (result["first"], result["second"], result["age"]) == (500, Decimal("74500.01"), 18)
    assert json.loads(result["M"])["second"] == 74500.01


def test_mcdc_pairs_sit_on_both_sides_of_each_boundary():
    results = list(lt.check(CLAIMS, cover="mcdc", model=MODEL))

    assert {result["total"] for result in results} == {75_000, Decimal("75000.01")}
    assert {result["age"] for result in results} == {17, 18}
    assert len(results) == 4


def test_impossible_numbers_are_unsat_with_the_line():
    result = lt.check(CLAIMS, {"large": True, "age": 12}, model=MODEL)

    assert result.status == "unsat"
    assert "age=12" in result.why
    assert [span.line for span in result.conflict.lines] == [6]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = n * n > 1", "two variables"),
        ("x = 1 / n > 1", "can divide"),
        ("x = n / 0 > 1", "can divide"),
        ("x = n and True", "is a number"),
    ],
)
def test_arithmetic_that_is_not_linear_is_a_mistake(code, message):
    with pytest.raises(lt.DocumentError, match=message):
        lt.parse(f"```(n:int)\n{code}\n```")


RANGE = range(-3, 4)


@st.composite
def arithmetic(draw):
    """A document over small whole numbers, and its comparisons and output as Python."""
    rng = random.Random(draw(st.integers(0, 2**32)))
    sides = ["m", "n", "m + n", "2 * m - n", "-n", "m / 2", "(m if a else n)", "n + 2 * a"]
    signs = ["<", "<=", "==", "!=", ">", ">="]
    tests = [f"{rng.choice(sides)} {rng.choice(signs)} {rng.randint(-2, 2)}" for _ in range(3)]
    output = rng.choice(["{} and ({} or {})", "{} or a and {} or not {}"]).format(*tests)
    text = "```(M:str, m:int)```{{let n:int = [[n]]}}{{let a = [[a]]}}"
    return lt.parse(f"{text}```\nx = {output}\n-3 <= m <= 3\n-3 <= n <= 3\n```"), output


@given(arithmetic(), *[st.sampled_from([None, *RANGE])] * 2, st.sampled_from([None, True, False]))
def test_classify_agrees_with_python_over_every_completion(case, m, n, a):
    doc, output = case
    options = [
        RANGE if m is None else [m],
        RANGE if n is None else [n],
        {a is True, a is not False},
    ]
    seen = {
        bool(eval(output, dict(zip("mna", row, strict=True))))
        for row in itertools.product(*options)
    }

    assert verdict(doc, {"n": n, "a": a}, m=m)["x"] == (seen.pop() if len(seen) == 1 else None)


@settings(max_examples=40)
@given(arithmetic())
def test_a_cover_reaches_both_verdicts_with_numbers_that_bear_them_out(case):
    doc, output = case
    rows = itertools.product(RANGE, RANGE, (False, True))
    possible = {bool(eval(output, dict(zip("mna", row, strict=True)))) for row in rows}

    results = list(lt.check(doc, cover=True, model=MODEL))

    assert all(bool(eval(output, dict(result))) == result["x"] for result in results)
    assert {result["x"] for result in results} == possible


def test_only_the_number_that_cannot_fit_becomes_unknown():
    clauses = "{{let x:int = [[x]]}}{{let y:int = [[y]]}}{{let a = [[a]]}}"
    doc = lt.parse(f"```(M:str)```{clauses}```\nbig = y > 3\nx >= 0\nImplies(a, x + y > 0)\n```")

    found = verdict(doc, {"x": -1, "y": 9, "a": True})

    assert (found["big"], list(found.unknown)) == (True, ["x"])


def test_a_number_from_a_message_cannot_be_read_out_of_the_store(tmp_path):
    doc = lt.parse("```(M:str)```{{let card:int = [[the card]]}}```x = card > 0```")
    model = lt.FunctionModel(reads, name="reader")

    for _ in range(2):
        result = lt.check(doc, {"M": '{"card": 4111111111111111}'}, model=model, cache=tmp_path)

    assert (result["card"], result.usage.requests) == (4111111111111111, 0)
    assert b"41111111" not in b"".join(path.read_bytes() for path in tmp_path.iterdir())
