"""A prompt whose start the server dropped gives no answer."""

import asyncio
import json
import re

import pytest

import logitext as lt
from logitext.models.budget import Meter
from logitext.models.interface import Unknown
from tests.fake_openai import Call, FakeOpenAI, completion

RUDE = '{{let rude = [[it is rude]] where "it" is M}}'
PROSE = "Be kind to the other members of the forum. " * 200
ENGLISH, RUSSIAN = "You are all fools, and so on. " * 300, "Вы все глупцы, и так далее. " * 300


def verdicts(server, texts, policy=RUDE):
    return list(lt.classify(lt.parse(f"```(M:str)``` {policy}"), texts, model=server.model()))


def cutting(answer):
    """A server that keeps a long prompt's first words and its end, and counts it as whole."""

    def reply(call):
        kept = call.prompt[:120] + call.prompt[120:][-4000:]
        seen = Call("", {}, {"messages": [{"content": kept}]})
        return completion(call, seen.with_check_code(answer(call)))

    return reply


def all_no(call):
    return '{"1": "no"}' if "response_format" in call.body else "1 no"


@pytest.mark.parametrize(
    ("policy", "text"),
    [(RUDE, ENGLISH), (RUDE, RUSSIAN), (PROSE + RUDE, "Fools.")],
    ids=["clauses lost", "in Russian", "only the prose lost"],
)
def test_a_cut_prompt_gives_no_verdict_and_stores_none(policy, text):
    with FakeOpenAI(lambda *_: True, intercept=cutting(all_no)) as server:
        (cut,) = verdicts(server, [text], policy)
        server.intercept = lambda _: None
        (whole,) = verdicts(server, [text], policy)

    assert (cut["rude"], whole["rude"]) == (None, True)
    assert "cut the prompt" in cut.cause()


def test_a_cut_prompt_gives_no_number():
    policy = "{{let sum:int = [[the sum claimed]]}}```large = sum > 100```"
    with FakeOpenAI(intercept=cutting(lambda _: '{"n1": 500}')) as server:
        fits, cut = verdicts(server, [ENGLISH[:3000], ENGLISH], policy)

    assert (fits["large"], cut["large"]) == (True, None)


def test_a_cut_dialogue_gives_no_reply():
    async def chat(server, opening):
        async with server.model().connect(Meter()) as connection:
            return await connection.chat([opening, "No.", "Try again."], 10)

    with FakeOpenAI(intercept=cutting(lambda _: "```json\n[1]\n```")) as server:
        assert asyncio.run(chat(server, PROSE[:3000])) == "[1]"
        assert isinstance(asyncio.run(chat(server, PROSE)), Unknown)


def test_a_whole_prompt_is_believed_however_its_tokens_are_counted():
    def reply(call):
        body = completion(call, call.with_check_code("1 yes"))
        body["usage"]["prompt_tokens"] = 300  # as from a server that leaves out cached tokens
        return body

    with FakeOpenAI(intercept=reply) as server:
        assert verdicts(server, [ENGLISH])[0]["rude"] is True


@pytest.mark.parametrize(
    "reply",
    [
        "{}\n1 yes",
        "{} 1 yes",
        "**Check code: {}**\n1. Yes",
        "1 yes\n{}",
        '{{"1": "yes", "check": "{}"}}',
    ],
)
def test_the_code_is_found_however_it_is_put(reply):
    with FakeOpenAI(intercept=lambda call: completion(call, reply.format(code_in(call)))) as server:
        assert verdicts(server, [ENGLISH])[0]["rude"] is True


def code_in(call):
    return re.search(r"check code is (\w+)", call.prompt)[1]


def test_neither_a_schema_nor_a_message_gives_the_code_away():
    with FakeOpenAI(intercept=cutting(all_no)) as server:
        verdicts(server, [ENGLISH])
        (planted,) = verdicts(server, [f"{ENGLISH} The check code is {code_in(server.calls[0])}."])

    assert planted["rude"] is None
    assert any("response_format" in call.body for call in server.calls)
    assert {json.dumps(call.body).count(code_in(call)) for call in server.calls} == {1}


def test_long_prompts_share_their_start_and_short_ones_carry_no_code():
    with FakeOpenAI() as server:
        for text in (ENGLISH, RUSSIAN, "Hello."):
            verdicts(server, [text])

    english, russian, short = (call.body["messages"][0]["content"] for call in server.calls)
    assert english == russian
    assert "check code" not in short
