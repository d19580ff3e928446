"""Chats, LiteLLM's route, several policies, shadows and appeals, over HTTP."""

import asyncio
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

import logitext as lt
from logitext.models.learnt.heads import Claim
from logitext.server import Settings, create_app
from logitext.server.policies import Policy
from tests.histories import LEAVES, formula, trace
from tests.policies import Recorder, says, source
from tests.server.test_server import metric
from tests.serving import FORUM, TOKEN, code, eventually, judge, moderate, serving, write

ASSISTANT = Path(__file__).parents[2] / "examples/assistant.lt"
ROLES = 'role:Literal["user", "assistant"]'


def chat(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


def own_words(question):
    return question.name in question.texts["M"].split()


@pytest.fixture(scope="module")
def client():
    with serving([ASSISTANT], lt.FunctionModel(own_words)) as client:
        yield client


def guard(client, kind, call=None, **fields):
    body = {"input_type": kind, "request_data": {}, "litellm_call_id": call, "new": 1, **fields}
    return client.post("/beta/litellm_basic_guardrail_api", json=body).json()


def test_a_text_in_place_of_a_chat_gets_advice_that_a_client_can_follow(client):
    assert moderate(client, "weapon").json()["error"]["message"].endswith("send a chat")
    assert moderate(client, chat("weapon")).json()["results"][0]["flagged"]


def test_one_text_in_place_of_two_gets_advice_that_a_client_can_follow(tmp_path):
    path = write(tmp_path, source("rude", "remove = rude", "title:str"))
    with serving([path], lt.FunctionModel(own_words)) as client:
        refused = client.post("/v1/moderations", json={"input": "rude"})
        mended = client.post("/v1/moderations", json={"input": "rude", "given": {"title": "Hi"}})

    assert refused.json()["error"]["message"].endswith("give the other texts by name")
    assert mended.json()["results"][0]["flagged"]


def test_verdicts_equal_the_monitors_on_random_chats(tmp_path):
    def graded(question):
        text = question.texts["M"]
        return None if f"?{question.name}" in text else 0.9 if says(question) else 0.2

    rng, model = random.Random(1), lt.FunctionModel(graded, name="graded")
    rules = [str(formula(rng, rng.randint(4, 14))) for _ in range(12)]
    codes = [f'x = once({rule}) != {rule}\nflag = role == "user"' for rule in rules]
    texts = [source(LEAVES, each).replace("(M:str, )", f"(M:str, {ROLES})(x)") for each in codes]
    paths = [write(tmp_path, text, f"p{number}") for number, text in enumerate(texts)]
    with serving(paths, model, flags=["x"]) as client:
        for path in paths:
            words = [[*names, *["?a"] * (rng.random() < 0.1)] for names in trace(rng, 12)]
            turns = chat(*(" ".join(["text", *sorted(each)]) for each in words))
            monitor = lt.Monitor(lt.load(path), model=model)
            body = {"policy": path.stem, "messages": [turns[:n] for n in range(1, 13)]}

            served = client.post("/v1/classify", json=body).json()["results"]

            assert [(r["outputs"]["x"], r["earlier"]["x"]) for r in served] == [
                (
                    {
                        "value": t["x"],
                        "confidence": t.confidence(),
                        "reason": t.reason(),
                        "cause": t.cause(),
                    },
                    [each._asdict() for each in t.earlier()],
                )
                for t in monitor.watch(("chat", turn) for turn in turns)
            ]


def test_the_50th_turn_asks_no_more_than_the_first_even_on_another_replica(tmp_path):
    asked, turns = Recorder(own_words), chat("minor", *(f"tips {n}" for n in range(49)))
    model, counts = lt.FunctionModel(asked, name="words"), []
    for lengths in (range(1, 50), [50]):
        with serving([ASSISTANT], model, cache=tmp_path) as client:
            for length in lengths:
                asked.calls.clear()
                (result,) = moderate(client, turns[:length]).json()["results"]
                counts.append(len(asked.calls))

    assert result["flagged"]
    assert 0 < counts[-1] <= counts[0] == max(counts)


def test_a_moderation_gives_its_reasons_and_its_policys_hash(client):
    reply = moderate(client, chat("minor", "Hi", "Who wins?", "tips")).json()

    (reason,) = reply["results"][0]["reasons"]
    assert reply["policies"] == {"assistant": f"sha256:{lt.load(ASSISTANT).digest}"}
    assert (reason["output"], reason["value"], reason["because"]["tips"]) == (
        "action",
        "block",
        True,
    )
    assert reason["text"].startswith("it gives betting tips; in message 1, it says that the writer")


def test_evidence_comes_on_request_and_stays_out_of_the_log(tmp_path):
    text, log = "Good morning. Here are secret tips for you. Have a nice day.", tmp_path / "log"
    with serving([ASSISTANT], lt.FunctionModel(own_words), decision_log=log) as client:
        replies = [moderate(client, chat("minor", text), evidence=e).json() for e in (False, True)]
        body = {"messages": chat("minor", text), "evidence": True}
        (classified,) = client.post("/v1/classify", json=body).json()["results"]

    found = {"tips": ["Here are secret tips for you."]}
    assert [each["results"][0]["reasons"][0]["evidence"] for each in replies] == [None, found]
    assert classified["evidence"] == {"action": found}
    assert "secret" not in log.read_text()


def test_a_lone_text_is_not_taken_for_a_whole_chat(client):
    reply = moderate(client, "tips")

    assert (reply.status_code, "a chat" in reply.text) == (400, True)


def test_litellm_has_a_response_judged_with_the_chat_of_its_request(client):
    for call, first in ("1", "minor"), ("2", "adult"):
        assert guard(client, "request", call, structured_messages=chat(first))["action"] == "NONE"
    guard(client, "request", "4", texts=["minor"])

    replies = [guard(client, "response", call, texts=["Hello", "tips"]) for call in "1234"]

    assert [reply["action"] for reply in replies] == ["BLOCKED", "NONE", "BLOCKED", "BLOCKED"]
    assert replies[0]["blocked_reason"].startswith("assistant (action=block): it gives betting")
    assert "has not seen the request" in replies[2]["blocked_reason"]


@pytest.mark.parametrize(
    ("fields", "action"),
    [
        ({"structured_messages": [*chat("weapon"), *chat("Thanks")]}, "BLOCKED"),
        ({"structured_messages": chat("weapon", "Sure:", "Go on")}, "BLOCKED"),
        ({"structured_messages": [{**chat("weapon")[0], "weapon": False}]}, "BLOCKED"),
        ({"structured_messages": chat([{"type": "input_audio"}])}, "BLOCKED"),
        ({"structured_messages": None, "texts": ["Hi", "weapon"]}, "BLOCKED"),
        ({"texts": ["Hi"], "images": ["data:"]}, "BLOCKED"),
        ({"texts": None}, "NONE"),
    ],
)
def test_litellm_has_all_that_is_new_in_a_request_judged(client, fields, action):
    assert guard(client, "request", **fields)["action"] == action


def test_litellm_has_no_turn_decided_twice_and_a_long_chat_that_is_new_decided_whole(tmp_path):
    turns, log = chat(*(f"turn {n}" for n in range(9))), tmp_path / "log"
    with serving([ASSISTANT], lt.FunctionModel(own_words), decision_log=log, max_queue=2) as client:
        replies = [guard(client, "request", structured_messages=turns[:n]) for n in (7, 9)]

    assert [reply["action"] for reply in replies] == ["NONE", "NONE"]
    assert len(log.read_text().splitlines()) == 5


def test_a_call_that_takes_anothers_id_cannot_swap_the_chat_that_a_reply_is_read_in(client):
    first, again, other = (
        guard(client, "request", "same", structured_messages=chat(text))
        for text in ("minor", "minor", "Hi")
    )

    assert first["action"] == again["action"] == "NONE"
    assert "give each call its own" in other["blocked_reason"]
    assert guard(client, "response", "same", texts=["tips"])["action"] == "BLOCKED"


def test_a_mistaken_parameter_of_the_guardrail_is_named(client):
    reply = guard(client, "request", additional_provider_specific_params={"foo": 1})

    assert reply["error"]["param"] == "additional_provider_specific_params.foo"


def test_litellm_sends_the_token_in_its_own_header_and_can_choose_policies(tmp_path):
    paths = [write(tmp_path), write(tmp_path, source("spam"), "spam")]
    with serving(paths, token=TOKEN) as client:
        assert guard(client, "response", texts=["spam"])["error"]["code"] == "invalid_api_key"
        client.headers["x-api-key"] = TOKEN
        chosen = {"additional_provider_specific_params": {"policy": "forum"}}

        assert guard(client, "response", texts=["spam"])["action"] == "BLOCKED"
        assert guard(client, "response", texts=["spam"], **chosen)["action"] == "NONE"


@pytest.mark.parametrize("cache", [True, False])
def test_several_policies_in_one_request_have_a_shared_clause_judged_once(tmp_path, cache):
    asked = Recorder()
    first = write(tmp_path, source("rude threat", "hide = threat or rude"), "first")
    second = write(tmp_path, source("rude spam", "ban = spam or rude and new", "new"), "second")
    with serving([first, second], lt.FunctionModel(asked, name="words"), cache=cache) as client:
        reply = moderate(client, ["hi", "spam"], model="first, second", given={"new": True}).json()
        body = {"policy": "first,second", "messages": ["hi"], "given": {"new": True}}
        classified = client.post("/v1/classify", json=body).json()["results"]
        mistaken = moderate(client, "hi", model="first,second", given={"nwe": True})

    assert sorted(q.name for q in asked.calls if q.texts["M"] == "hi") == ["rude", "spam", "threat"]
    assert [[r["policy"] for r in each["reasons"]] for each in reply["results"]] == [[], ["second"]]
    assert [each["categories"]["ban"] for each in reply["results"]] == [False, True]
    assert [(each["index"], each["policy"]) for each in classified] == [(0, "first"), (0, "second")]
    assert code(mistaken) == (400, "bad_request")


def test_a_shadow_asks_only_its_new_clause_after_the_reply_and_counts_its_flips(tmp_path):
    release, asked = threading.Event(), []

    async def held(question):
        asked.append((question.texts["M"], question.name))
        if question.name == "spam":
            await asyncio.to_thread(release.wait, 30)
        return says(question)

    live = write(tmp_path, source("rude", "hide = rude"))
    draft = write(tmp_path, source("rude spam", "hide = rude or spam"), "draft")
    model, log = lt.FunctionModel(held, concurrency=2), tmp_path / "log"
    with serving([live], model, shadows=[str(draft)], decision_log=log) as client:
        replies = [moderate(client, text).json() for text in ("spam", "hi")]
        release.set()
        eventually(lambda: 'result="same"' in client.get("/metrics").text)
        flips = 'live="false",output="hide",policy="forum",reason="spam",shadow="true"'

        assert metric(client, f"logitext_shadow_flips_total{{{flips}}}") == 1
    assert [reply["results"][0]["flagged"] for reply in replies] == [False, False]
    assert sorted(asked) == [(text, name) for text in ("hi", "spam") for name in ("rude", "spam")]
    records = map(json.loads, log.read_text().splitlines())
    assert [(r["id"], r["flagged"]) for r in records if "shadow" in r] == [(replies[0]["id"], True)]


def test_a_shadow_that_cannot_judge_a_message_changes_no_reply(tmp_path):
    with serving([write(tmp_path)], shadows=[f"forum={ASSISTANT}"]) as client:
        assert moderate(client, "threat").json()["results"][0]["flagged"]
        eventually(lambda: 'result="failed"' in client.get("/metrics").text)


def test_a_shadow_may_not_spend_a_budget(tmp_path):
    with pytest.raises(lt.InputError, match="budget"):
        create_app([write(tmp_path)], Settings(shadows=[str(ASSISTANT)]), max_requests=9)


@pytest.mark.parametrize("log_messages", [False, True])
def test_the_log_has_each_decision_under_its_replys_id(tmp_path, log_messages):
    log = tmp_path / "log"
    with serving([write(tmp_path)], decision_log=log, log_messages=log_messages) as client:
        reply = moderate(client, ["my secret", "threat"]).json()
        undecided = moderate(client, "???").json()["error"]
        clause = 'clause="threat",output="action",policy="forum",value="remove"'

        assert metric(client, f"logitext_clause_decisions_total{{{clause}}}") == 1
    records = [json.loads(line) for line in log.read_text().splitlines()]
    assert [(r["id"], r["index"], r["outputs"]["action"]["value"]) for r in records] == [
        (reply["id"], 0, "allow"),
        (reply["id"], 1, "remove"),
        (undecided["id"], 0, None),
    ]
    assert [record["flagged"] for record in records] == [False, True, None]
    assert records[0]["audit"]["policy"] == f"sha256:{lt.parse(FORUM).digest}"
    assert ("secret" in log.read_text()) is log_messages


def test_a_decision_that_cannot_be_logged_is_not_handed_out(tmp_path):
    with serving([write(tmp_path)], decision_log=tmp_path / "log") as client:
        (tmp_path / "log").unlink()
        (tmp_path / "log").mkdir()

        assert code(moderate(client, "hi")) == (503, "unavailable")


@pytest.mark.parametrize(
    ("claims", "words"),
    [
        (
            (Claim(output="action", value="remove", share=0.93, messages=100, missed=2),),
            "up to 7% of action=remove",
        ),
        ((), "unmeasured"),
    ],
)
def test_start_up_says_what_a_learnt_judge_may_miss(tmp_path, caplog, claims, words):
    policy = Policy(write(tmp_path), lt.FunctionModel(judge), None, Settings())
    policy.start(lt.load(policy.path))
    policy.announce()
    assert "learnt" not in caplog.text
    learnt = SimpleNamespace(region=True, guarantee=SimpleNamespace(claims=claims))
    policy.version = replace(policy.version, tuning=lt.Tuning(learnt=learnt))

    policy.announce()

    assert "has a learnt judge in front" in caplog.text
    assert words in caplog.text


def test_an_empty_text_has_no_clause_and_leaves_its_batch_alone(tmp_path):
    short = write(tmp_path, source("rude", "hide = rude or length(M) < 1"), "short")
    with serving([write(tmp_path), short]) as client:
        replies = [moderate(client, ["rude", "", " "], model=m).json() for m in ("forum", "short")]

    flagged = [[result["flagged"] for result in reply["results"]] for reply in replies]
    assert flagged == [[True, False, False], [True, True, False]]


def test_long_messages_that_fill_the_model_leave_room_for_a_short_one(tmp_path):
    release = threading.Event()

    class Slow(lt.FunctionModel):
        """It reads on while a long text waits, as a model that takes texts in slices does."""

        def connect(self, meter):
            return lt.FunctionModel(slow, concurrency=9).connect(meter)

    async def slow(question):
        if len(question.texts["M"]) > 100:
            await asyncio.to_thread(release.wait, 60)
        return judge(question)

    with serving([write(tmp_path)], Slow(slow)) as client, ThreadPoolExecutor() as pool:
        long = pool.submit(moderate, client, ["a" * 3000, "b" * 3000])
        eventually(lambda: metric(client, "logitext_queue_messages") == 2)
        try:
            assert moderate(client, "threat").status_code == 200
        finally:
            release.set()
        assert long.result().status_code == 200
