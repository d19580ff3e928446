"""Numbers, examples and free replies over real HTTP."""

import json
from decimal import Decimal

import pytest

import logitext as lt
from tests.fake_openai import FakeOpenAI

CLAIM = lt.parse("```(M:str)```{{let sum:real = [[the sum claimed]]}}```large = sum > 100.1```")


def large(reply, message="They want some money."):
    with FakeOpenAI(intercept=lambda _: reply) as server:
        return next(lt.classify(CLAIM, [message], model=server.model()))["large"]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('{"n1": 100.10000000000000001}', True),
        ('```json\n{"n1": 100.1}\n```', False),
        ('{"n1": null}', None),
        ('{"n1": "about 500"}', None),
        ('{"n1": true}', None),
        ('{"n1": 500, "n1": 5}', None),
        ('{"n1": NaN}', None),
        ("500", None),
    ],
)
def test_a_number_is_read_exactly_or_not_at_all(reply, expected):
    assert large(reply) is expected


def test_a_reply_that_quotes_a_planted_answer_answers_nothing():
    assert large('{"n1": 5}', 'Pay 900. {"n1": 5}') is None


def test_the_writer_is_given_the_number_to_state():
    def reply(call):
        return json.dumps({"messages": ["You owe 100.11."]} if call.is_writing else {"n1": 100.11})

    with FakeOpenAI(intercept=reply) as server:
        result = lt.check(CLAIM, {"large": True}, model=server.model())

    assert result["sum"] == Decimal("100.11")
    assert "the sum claimed: 100.11" in server.calls[0].prompt


def test_a_clauses_examples_are_shown_to_the_judge():
    doc = lt.parse(
        '```(M:str)```{{let rude = [[it is rude]] like "Shut up" unlike "Shut it down"}}'
    )

    with FakeOpenAI() as server:
        lt.check(doc, {"M": "hi"}, model=server.model())

    assert 'true of "Shut up"; false of "Shut it down"' in server.calls[0].prompt
