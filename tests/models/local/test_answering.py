"""Numbers and the author's examples, as the embedded judge handles them."""

import asyncio
import re
from collections.abc import Callable
from decimal import Decimal

import pytest
from babel.numbers import format_currency
from hypothesis import given
from hypothesis import strategies as st

import logitext as lt
from logitext.models.interface import Answer, Question, Reading, Unknown
from logitext.models.local.answering import Answerer
from logitext.models.local.numerals import stated_numbers
from logitext.models.odds import combined, threshold_between
from tests.models.local.test_local import DEBERTA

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


def values_in(text: str) -> str:
    """With `?` for a numeral that has no value."""
    values = (each.value for each in stated_numbers(text))
    return " ".join("?" if value is None else f"{value.normalize():f}" for value in values)


SPELLINGS = """
    10 000 euros = 10000 | 12 500 € = 12500 | 1\u202f234\u202f567 EUR = 1234567 | 1'000 = 1000
    1,00,000 = 100000 | 1.500,00 = 1500 | 1.250.000 = 1250000 | 3,50 = 3.5 | 2,500 = 2500
    $1,250,000.50. = 1250000.5 | 0.125 = 0.125 | .5 = 0.5 | ٥٠٠ = 500 | 1 000.50 = 1000.5
    Rs.500 = 500 | USD500 = 500 | 500€ = 500 | 20% = 20 | 5kg = 5 | $5.99/month = 5.99
    2M dollars = 2000000 | £3m = 3000000 | 5 grand = 5000 | five grand = 5000 | 3k = 3000
    2 lakh = 200000 | 2 lakhs = 200000 | ₹1.5 cr = 15000000 | 2 lakh 50 thousand = 250000
    1,5 Mio = 1500000 | 2.5bn = 2500000000 | $2.5 million = 2500000 | $1.2B = 1200000000
    5\nmillion = 5000000 | a 5-million deal = 5000000 | 5 hundred thousand = 500000
    half a million = 500000 | a quarter of a million = 250000 | two dozen = 24 | a dozen = 12
    half a dozen = 6 | two and a half million = 2500000 | three quarters of a million = 750000
    1 1/2 = 1.5 | 2½ = 2.5 | ¾ = 0.75 | 2 and a half = 2.5 | two point five million = 2500000
    Seventy five thousand = 75000 | twenty-one = 21 | a thousand and one = 1001
    twenty five hundred = 2500 | one million, two hundred thousand and six = 1200006
    -5 = -5 | −5 = -5 | -$20 = -20 | $-20 = -20 | minus four = -4 | negative 2k = -2000
    €1.500 = ? | 5m = ? | 5 m of rope = ? | 2M followers = ? | 3 Millionen = ? | 2 mille = ?
    3万円 = ? | 5zillion = ? | 1O00 = ? | 1,2,3 = ? | 10^6 = ? | 10² = ? | 12:30 = ? | 1.2.3 = ?
    2 500 ml bottles = ? | 555-0142 = ? | 1,500 Mio = ? | 3/4 = ? | two thirds = ? | 5'10 = ?
    10-20% = ? | 5-10k = ? | $5-$10 = ? | 5 to 10 million = ? | two or three thousand = ?
    between 5 and 10 = ? | a few hundred = ? | tens of thousands = ? | thousands = ?
    two grand five = ? | a million and a half = ? | one fifty = ? | twenty-first = ?
    five dollars and fifty cents = ? | 2 hours 30 minutes = ? | two years and a half = ?
    an hour and a half = ? | 5 below zero = ? | half the price = ? | 2 zillion = ?
    point five = ? | $5 and 20 cents = ? | 5 euros 50 = ? | 10 minus 4 = ? | 2 million and 3 = ?
    send $500 to 555-0142 = 500 ? | 0 to 50 = ? | 2 thou = 2000 | 50 тыс = ?
    2 for $30 = 2 30 | rooms 3 and 4 = 3 4 | send $500 to 7700900123 = 500 7700900123
    Six, I said 6 = 6 | send $500 first = 500 | pay 500 one more time = 500 1
    5 large = ? | 5 large by Friday = ? | 5 large pizzas = 5 | two score = ? | 5 万元 = ?
    5 grand prizes = 5 | a 30-second clip = 30 | 100\n200 = 100 200 | a $20 bill = 20
"""


@pytest.mark.parametrize("case", re.split(r" \| |\n {4}", SPELLINGS.strip()))
def test_a_numeral_is_read_whole_or_not_at_all(case: str) -> None:
    text, _, values = case.partition(" = ")

    assert values_in(text) == values_in(f"Well then: {text} (thanks)") == values


def test_names_and_ordinary_words_are_no_numerals() -> None:
    assert values_in("I'm at the second gate, A17, for a few months with v1.2.3 \ud800") == ""


@given(st.integers(0, 10**12), st.sampled_from(["en", "en_IN", "de", "de_CH", "fr", "sv"]))
def test_a_sum_is_read_as_any_country_writes_it(cents: int, locale: str) -> None:
    amount = Decimal(cents) / 100

    (found,) = stated_numbers(f"Pay {format_currency(amount, 'EUR', locale=locale)} now")

    assert found.value == amount


PIECES = "one oh point million and a of half - . , / 1 000 ½ k m $ to grand thirds minus"


@given(st.lists(st.sampled_from(PIECES.split()) | st.text()), st.sampled_from(["", " "]))
def test_any_text_gives_finite_numbers(words: list[str], space: str) -> None:
    for value, _ in stated_numbers(space.join(words)):
        assert value is None or value.is_finite()


def test_a_likeliest_numeral_with_no_one_value_is_unknown_with_the_cause() -> None:
    (answer,) = answers(lambda q: 0.9 if "€" in q.clause else 0.6, price("2 for €1.500"))

    assert answer == Unknown("`€1.500` cannot be read as one exact number")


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
    assert combined(0.3, threshold_between(like=[0.99], unlike=[])) == pytest.approx(0.3)
    assert combined(0.3, threshold_between(like=[], unlike=[0.0])) == pytest.approx(0.3)
    assert combined(0.1, threshold_between(like=[0.1, 1.0], unlike=[])) > 0.5
    assert combined(0.9, threshold_between(like=[], unlike=[0.9])) < 0.5


def test_a_real_judge_picks_the_number_that_the_clause_asks_for() -> None:
    doc = lt.parse(
        "```(M:str)``` {{let rent:int = [[the rent]]}} {{let deposit:int = [[the deposit]]}}\n"
        "```\nsteep = deposit > 2 * rent\n```"
    )
    text = "The rent is nine hundred and the deposit is 2,500."

    result = lt.check(doc, {"M": text}, model=f"local:{DEBERTA}", cache=False)

    assert (result["rent"], result["deposit"], result["steep"]) == (900, 2500, True)
