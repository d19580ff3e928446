"""The moderation server, as its clients and its operator meet it."""

import asyncio
import http.client
import json
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
import pytest
from click.testing import CliRunner

import logitext as lt
from logitext.cli import main
from logitext.models.tuning_file import write_tuning
from logitext.server import Settings
from logitext.server.judging_queue import JudgingQueue
from logitext.server.policies import Policy
from tests.fake_openai import FakeOpenAI, error
from tests.policies import source
from tests.serving import FORUM, TOKEN, code, eventually, judge, moderate, serving, write

ANOTHER_FORUM = Path(__file__).parents[2] / "examples" / "forum.lt"
CHAT = source("rude quoted", "remove = rude and not quoted and not trusted", "trusted")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("policies")
    with serving([write(folder), write(folder, CHAT, "chat")]) as client:
        yield client


@pytest.fixture(scope="module")
def official(client):
    with openai.OpenAI(base_url=f"{client.base_url}/v1", api_key="any", max_retries=0) as official:
        yield official


def is_flagged(client, text):
    return moderate(client, text).json()["results"][0]["flagged"]


def served(client):
    return client.get("/v1/models").json()["data"][0]


def metric(client, name):
    return float(re.findall(rf"^{re.escape(name)} (.*)", client.get("/metrics").text, re.M)[0])


def test_the_official_client_moderates_a_string(official):
    reply = official.moderations.create(model="forum", input="a threat")

    (result,) = reply.results
    assert (reply.model, result.flagged) == ("forum", True)
    assert [name for name, holds in result.categories.to_dict().items() if holds] == [
        "action/remove"
    ]
    assert result.category_scores.to_dict()["action/remove"] == 0.9


def test_the_official_client_moderates_a_list_in_order(official):
    reply = official.moderations.create(
        model="chat",
        input=["rude", "fine", "rude quoted"],
        extra_body={"given": {"trusted": False}},
    )

    assert [result.flagged for result in reply.results] == [True, False, False]
    assert [r.category_scores.remove for r in reply.results] == pytest.approx([0.675, 0.25, 0.09])


@pytest.mark.parametrize("named", [{}, {"model": "omni-moderation-latest"}])
def test_a_client_that_changes_only_its_base_url_gets_the_first_policy(official, named):
    parts = [{"type": "text", "text": "so"}, {"type": "text", "text": "rude"}]

    reply = official.moderations.create(input=parts, **named)

    assert (reply.model, [result.flagged for result in reply.results]) == ("forum", [True])
    assert [model.id for model in official.models.list()] == ["forum", "chat"]


def test_an_undecided_message_is_an_error_that_keeps_the_other_results(official):
    with pytest.raises(openai.UnprocessableEntityError) as raised:
        official.moderations.create(input=["threat", "???", ""])

    assert raised.value.code == "undecided"
    assert raised.value.body["undecided"] == [{"index": 1, "cause": "the judge gave no answer"}]
    assert [r and r["flagged"] for r in raised.value.body["results"]] == [True, None, False]


def test_classify_gives_reasons_and_unknowns(client):
    messages = [{"M": "rude", "trusted": False}, "rude"]

    reply = client.post("/v1/classify", json={"policy": "chat", "messages": messages})

    known, unknown = reply.json()["results"]
    assert known["outputs"]["remove"] == {
        "value": True,
        "confidence": pytest.approx(0.75 * 0.9),
        "reason": {"rude": True, "quoted": False, "trusted": False},
        "cause": None,
    }
    assert known["audit"]["policy"] == f"sha256:{lt.parse(CHAT).digest}"
    assert unknown["outputs"]["remove"]["value"] is None
    assert unknown["outputs"]["remove"]["cause"] == "`trusted` is not given"


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("{", 400, "must be a JSON object"),
        ("{}", 400, "`input`: field required"),
        ('{"input": [{"type": "image_url", "image_url": {"url": "x"}}]}', 400, "no images"),
        ('{"input": "x", "policy": "chat"}', 400, "name the policy in `model`"),
        ('{"input": "x", "modle": "chat"}', 400, "`modle`: no such field"),
        ('{"input": "x", "model": "forun"}', 404, "`forum`, `chat`"),
        ('{"input": "x", "given": {"rud": true}}', 400, "did you mean `rude`"),
        ('{"input": "x", "given": {"\\ud83d": true}}', 400, "no variable"),
        ('{"input": "x", "given": {"action": "allow"}}', 400, "follows from other values"),
        (json.dumps({"input": ["x"] * 65}), 413, "at most 64 messages"),
        ("[" * 100_000, 400, "body"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_told_what_is_wrong(client, body, status, words):
    headers = {"Content-Type": "application/json"}

    reply = client.post("/v1/moderations", content=body, headers=headers)

    assert reply.status_code == status
    assert words in reply.json()["error"]["message"]


def test_a_message_cut_in_the_middle_of_an_emoji_is_still_judged(client):
    body, headers = '{"input": "threat \\ud83d"}', {"Content-Type": "application/json"}

    reply = client.post("/v1/moderations", content=body, headers=headers)

    assert reply.json()["results"][0]["flagged"] is True


def test_metrics_count_verdicts_and_replies(tmp_path):
    with serving([write(tmp_path)]) as client:
        moderate(client, ["threat", "threat", "???"])
        verdicts = 'logitext_verdicts_total{output="action",policy="forum",value="%s"}'
        replies = 'logitext_request_seconds_count{route="/v1/moderations",status="422"}'

        assert metric(client, verdicts % "remove") == 2
        assert metric(client, verdicts % "unknown") == metric(client, replies) == 1


def test_requests_to_all_policies_reach_the_model_together_on_one_connection(tmp_path):
    together = asyncio.Barrier(6)

    async def judge(question):
        return await together.wait() >= 0

    class Counted(lt.FunctionModel):
        connections = 0

        def connect(self, meter):
            self.connections += 1
            return super().connect(meter)

    model, paths = (
        Counted(judge, concurrency=6),
        [write(tmp_path, source("a", ""), n) for n in "pq"],
    )
    with serving(paths, model) as client, ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda n: moderate(client, f"{n}", model="pq"[n % 2]), range(6)))

    assert [reply.status_code for reply in replies] == [200] * 6
    assert model.connections == 1


@pytest.fixture
def held():
    """A model that answers nothing until its event is set."""
    release = threading.Event()

    async def judge(question):
        while not release.is_set():
            await asyncio.sleep(0.01)
        return True

    return lt.FunctionModel(judge), release


@pytest.mark.parametrize("waiting", [["a", "b"], [["a", "b"]]], ids=["requests", "one list"])
def test_a_full_queue_sheds_load_and_recovers(tmp_path, held, waiting):
    model, release = held
    with serving([write(tmp_path)], model, max_queue=2) as client, ThreadPoolExecutor() as pool:
        admitted = pool.map(lambda input: moderate(client, input), waiting)
        eventually(lambda: metric(client, "logitext_queue_messages") == 2)
        shed = moderate(client, "c")
        release.set()

        assert (*code(shed), shed.headers["Retry-After"]) == (429, "busy", "1")
        assert {reply.status_code for reply in admitted} == {200}
        assert is_flagged(client, "c")


def test_a_request_that_takes_too_long_gives_up_its_place(tmp_path, held):
    with serving([write(tmp_path)], held[0], timeout=0.05) as client:
        assert code(moderate(client, ["a", "b"])) == (504, "timeout")
        assert metric(client, "logitext_queue_messages") == 0


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/moderations", {"input": ["a", "b"]}),
        ("/v1/classify", {"messages": ["a", "b"]}),
        ("/workbench/policies/forum/try", {"text": FORUM, "message": {"M": "a"}}),
    ],
)
def test_a_request_that_its_client_abandons_is_dropped(tmp_path, held, caplog, path, body):
    with serving([write(tmp_path)], held[0]) as client:
        leaving = http.client.HTTPConnection(client.base_url.host, client.base_url.port)
        leaving.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
        eventually(lambda: metric(client, "logitext_queue_messages") > 0)

        leaving.close()

        eventually(lambda: metric(client, "logitext_queue_messages") == 0)
        assert metric(client, 'logitext_usage_total{kind="judged"}') == 0
    assert not caplog.text


def test_live_messages_go_before_one_from_the_workbench_that_came_earlier(tmp_path):
    release, order = threading.Event(), []

    async def judge(question):
        order.append(question.texts["M"])
        return await asyncio.to_thread(release.wait, 30)

    text = source("a")
    requests = [
        ("/v1/moderations", {"input": "first"}),
        ("/workbench/policies/forum/try", {"text": text, "message": {"M": "tried"}}),
        ("/v1/moderations", {"input": "second"}),
    ]
    with (
        serving([write(tmp_path, text)], lt.FunctionModel(judge)) as client,
        ThreadPoolExecutor(3) as pool,
    ):
        for count, (path, body) in enumerate(requests, 1):
            pool.submit(client.post, path, json=body)
            eventually(lambda count=count: metric(client, "logitext_queue_messages") == count)
        release.set()

    assert order == ["first", "second", "tried"]


def test_the_server_outlives_a_failure_of_its_model_and_keeps_its_budget(tmp_path):
    with (
        FakeOpenAI(lambda *_: True, intercept=lambda _: error(402, "Not (one) token.")) as remote,
        serving([write(tmp_path)], remote.model(), max_requests=2) as client,
    ):
        failed = moderate(client, "one")
        assert code(failed) == (503, "unavailable")
        # Other clients get this reply too, so it leaves out what the provider said of the text.
        assert failed.json()["error"]["message"].endswith("the account has no credit (HTTP 402)")
        assert client.get("/health").json()["problems"] == ["the model is failing"]

        remote.intercept = lambda _: None
        assert is_flagged(client, "one")
        assert client.get("/health").json()["status"] == "ok"
        assert "budget of 2 requests" in moderate(client, "two").text


def test_an_edit_reloads_and_a_broken_one_leaves_the_last_good_one_serving(tmp_path):
    path = write(tmp_path)
    with serving([path]) as client:
        path.write_text(FORUM.replace("if rude", "if rood"))
        eventually(lambda: client.get("/health").json()["status"] == "degraded")
        assert "unknown variable `rood`" in served(client)["problem"]
        assert is_flagged(client, "rude")

        path.write_text(FORUM.replace("if rude", "if not rude"))
        eventually(lambda: not is_flagged(client, "rude"))
        assert client.get("/health").json()["status"] == "ok"


@pytest.mark.parametrize("text", ["", "```(M:str)```\n# Rules"])
def test_a_file_that_is_emptied_does_not_let_every_message_pass(tmp_path, text):
    path = write(tmp_path)
    with serving([path]) as client:
        path.write_text(text)
        eventually(lambda: served(client)["problem"])

        assert "no clause or definition" in served(client)["problem"]
        assert is_flagged(client, "threat")


def test_an_unforeseen_failure_to_read_does_not_end_the_reloading(tmp_path, monkeypatch):
    path = write(tmp_path)
    with serving([path]) as client:
        with monkeypatch.context() as patched:
            patched.setattr("logitext.server.policies.load", lambda _: 1 / 0)
            path.write_text(FORUM.replace("if rude", "if not rude"))
            eventually(lambda: "ZeroDivisionError" in str(served(client)["problem"]))

        eventually(lambda: not is_flagged(client, "rude"))


def test_a_file_that_changes_as_it_is_read_is_not_served(tmp_path, monkeypatch):
    path = write(tmp_path)
    policy = Policy(path, lt.FunctionModel(judge), None, Settings())
    policy.start(lt.load(path))

    def load_half(path):
        path.write_text(source("threat"))
        return lt.load(path)

    monkeypatch.setattr("logitext.server.policies.load", load_half)
    asyncio.run(policy.reload())

    assert policy.version.doc.outputs == ("action",)


def test_an_edit_of_a_used_file_or_a_new_tuning_reloads_too(tmp_path):
    shared = write(tmp_path, source("a b", "bad = a"), "shared")
    path = write(tmp_path, source("", 'use "shared.lt" as shared\nremove = shared.bad'))
    chances = {"b": 0.9, "x": 0.25}

    def judge(question):
        return chances.get(question.texts["M"][0], 0.01) if question.name == "shared.b" else 0.01

    model = lt.FunctionModel(judge, name="letters")
    with serving([path], model) as client:
        assert not is_flagged(client, "b")
        shared.write_text(source("a b", "bad = b"))
        eventually(lambda: is_flagged(client, "b"))

        assert not is_flagged(client, "x")
        rows = [(f"{word} {n}", word == "x") for word in "xy" for n in range(40)]
        lt.tune(lt.load(path), rows, model=model)
        eventually(lambda: is_flagged(client, "x"))


@pytest.mark.parametrize(
    ("text", "arguments", "words"),
    [
        (FORUM, ["--host", "0.0.0.0"], "needs a token"),
        (FORUM, ["--allow-host", "moderation.example"], "needs a token"),
        (FORUM, ["--flag", "action=ban"], "one of `remove`, `review`, `allow`"),
        (FORUM, ["--flag", "rude"], "which no policy outputs"),
        (FORUM, [str(ANOTHER_FORUM)], "two policies would be served as `forum`"),
        (FORUM.replace("if rude", "if rood"), [], "unknown variable `rood`"),
        (source("rude", "rude == True\nnot rude"), [], "not rude"),
        (FORUM, ["--log-messages"], "needs --decision-log"),
        ("Only prose.", [], "no clause or definition"),
    ],
    ids=["host", "proxy", "option", "output", "twice", "broken", "conflict", "log", "prose"],
)
def test_the_command_refuses_to_start_with_the_cause(tmp_path, text, arguments, words):
    result = CliRunner().invoke(main, ["serve", str(write(tmp_path, text)), *arguments])

    assert result.exit_code == 2
    assert words in result.output


def test_a_port_that_is_taken_is_a_plain_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = CliRunner().invoke(main, ["serve", str(write(tmp_path)), f"--port={port}"])

    assert result.exit_code == 2
    assert "address already in use" in result.output


def test_a_missing_extra_gives_the_command_that_installs_it(tmp_path):
    script = "import sys, logitext.cli; sys.modules['fastapi'] = None; logitext.cli.main()"

    done = subprocess.run(
        [sys.executable, "-c", script, "serve", write(tmp_path)], capture_output=True, text=True
    )

    assert done.stderr.endswith('-m pip install --prefer-binary "logitext[server]"\n')


def test_the_command_serves_until_interrupted_and_logs_no_message(tmp_path, monkeypatch):
    monkeypatch.setenv("LOGITEXT_SERVER_TOKEN", TOKEN)
    with FakeOpenAI(lambda clause, text: "rude" in clause) as remote:
        command = [sys.executable, "-m", "logitext", "serve", write(tmp_path), "--port=0"]
        command += ["--model=openai:m", f"--base-url={remote.url}", "--category=harassment=action"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                flags, address = process.stderr.readline(), process.stderr.readline()
                with openai.OpenAI(base_url=f"{address.split()[-1]}/v1", api_key=TOKEN) as official:
                    reply = official.moderations.create(input="my secret")
            finally:
                process.send_signal(signal.SIGINT)
            log = process.stderr.read()

    assert flags == "`forum` flags a message when action=remove or action=review\n"
    assert address.startswith("serving on http://127.0.0.1:")
    assert reply.results[0].flagged
    assert reply.results[0].categories.harassment
    assert (log, process.returncode) == ("", 0)


def test_the_embedded_models_queue_takes_128_messages():
    assert JudgingQueue({"model": "local"}, Settings()).capacity == 128


@pytest.mark.parametrize(
    ("path", "body"), [("moderations", {"input": "x"}), ("classify", {"messages": ["x"]})]
)
def test_a_policy_that_is_named_in_the_url_is_not_passed_over(tmp_path, path, body):
    with serving([write(tmp_path), write(tmp_path, name="other")]) as client:
        reply = client.post(f"/v1/{path}?policy=other", json=body)

    assert (code(reply), reply.json()["error"]["param"]) == ((400, "bad_request"), "policy")


def test_each_policy_is_listed_with_the_judge_that_its_tuning_picks(tmp_path):
    model = lt.FunctionModel(judge, name="large")
    model.quick = lt.FunctionModel(judge, name="quick")
    paths = [write(tmp_path), write(tmp_path, name="other")]
    tuning = lt.Tuning.fitted(lt.load(paths[0]), model.quick, {"rude": 0.8})
    write_tuning(tmp_path / "forum.tuning.json", tuning, {})

    with serving(paths, model) as client:
        found = client.get("/v1/models").json()

    assert [each["judge"] for each in (found, *found["data"])] == ["quick", "quick", "large"]
