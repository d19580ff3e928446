"""Numbers and the author's examples, as the embedded judge handles them."""

import asyncio
from collections.abc import Callable
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import logitext as lt
from logitext.models.interface import Answer, Question, Reading, Unknown
from logitext.models.local.answering import Answerer
from logitext.models.local.examples import calibrated
from logitext.models.local.numerals import numerals
from tests.test_local import DEBERTA

EXAMPLES = (("loud", True), ("quiet", False))


def answers(weigh: Callable[[Question], float | Unknown], *questions: Question) -> list[Answer]:
    async def ask(question: Question) -> float | Unknown:
        return weigh(question)

    async def run() -> list[Answer]:
        return await asyncio.gather(*map(Answerer(ask).answer, questions))

    return asyncio.run(run())


def price(text: str) -> Question:
    return Question("price", "the price", {"M": text}, type="real")


def noisy(text: str) -> Question:
    return Question("noisy", "it is noisy", {"M": text}, examples=EXAMPLES)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("It cost $1,250,000.50.", ["1250000.5"]),
        ("$2.5 million, £3m, 4k and 5m of rope", ["2500000", "3000000", "4000", "5"]),
        ("From -5 to 10-20%", ["-5", "10", "20"]),
        ("Seventy five thousand, or twenty-one", ["75000", "21"]),
        ("minus four, then three point five", ["-4", "3.5"]),
        ("Six, I said 6", ["6"]),
        ("The second gate is A17, in version 1.2.3 \ud800", []),
        ("half a million, or 3,50", []),
        ("9" * 40, []),
    ],
)
def test_numbers_are_found_in_digits_and_in_words(text: str, values: list[str]) -> None:
    assert [each.value for each in numerals(text)] == [Decimal(value) for value in values]


@given(st.lists(st.sampled_from(["one", "oh", "point", "million", "and", "-", "."]) | st.text()))
def test_any_text_gives_finite_numbers(words: list[str]) -> None:
    assert all(each.value.is_finite() for each in numerals(" ".join(words)))


def test_the_likeliest_number_is_read_and_an_unlikely_one_is_not() -> None:
    chances = {"the price is 2": 0.6, "the price is $30": 0.9, "the price is 7": 0.25}

    read = answers(lambda q: chances[q.clause], price("2 for $30"), price("at 7"), price("free"))

    assert read == [Reading(Decimal(30), 0.9), Reading(None, 0.75), Reading(None)]


def test_a_number_is_unknown_unless_every_candidate_was_weighed() -> None:
    spent = Unknown("spent")

    read = answers(lambda q: 0.9 if q.clause.endswith("2") else spent, price("2 for $30"))

    assert read == [spent]


def test_a_text_of_too_many_numbers_is_unknown() -> None:
    (answer,) = answers(lambda _: 0.9, price(" ".join(map(str, range(100)))))

    assert isinstance(answer, Unknown)


def test_examples_move_the_threshold_and_are_weighed_once() -> None:
    chances, seen = {"loud": 0.2, "quiet": 0.001, "drums": 0.1, "snow": 0.002}, []

    def weigh(question: Question) -> float:
        seen.append(question.texts["M"])
        return chances[question.texts["M"]]

    drums, snow = answers(weigh, noisy("drums"), noisy("snow"))

    assert isinstance(drums, float) and isinstance(snow, float)
    assert drums > 0.5 > snow
    assert sorted(seen) == sorted(chances)


def test_an_example_that_cannot_be_judged_makes_the_clause_unknown() -> None:
    (answer,) = answers(lambda q: Unknown("long") if q.texts["M"] == "loud" else 0.9, noisy("hi"))

    assert answer == Unknown("the clause's examples cannot be judged: long")


def test_examples_of_one_kind_move_the_threshold_only_if_they_need_it() -> None:
    assert calibrated(0.3, like=[0.99], unlike=[]) == pytest.approx(0.3)
    assert calibrated(0.3, like=[], unlike=[0.0]) == pytest.approx(0.3)
    assert calibrated(0.1, like=[0.1, 1.0], unlike=[]) > 0.5
    assert calibrated(0.9, like=[], unlike=[0.9]) < 0.5


def test_a_real_judge_picks_the_number_that_the_clause_asks_for() -> None:
    doc = lt.parse(
        "```(M:str)``` {{let rent:int = [[the rent]]}} {{let deposit:int = [[the deposit]]}}\n"
        "```\nsteep = deposit > 2 * rent\n```"
    )
    text = "The rent is nine hundred and the deposit is 2,500."

    result = lt.check(doc, {"M": text}, model=f"local:{DEBERTA}", cache=False)

    assert (result["rent"], result["deposit"], result["steep"]) == (900, 2500, True)
