"""`logitext mcp` as a process, driven by the SDK's client, with its model on loopback."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from itertools import count

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

import logitext as lt
from logitext.logic.deadline import cancelled_by
from logitext.mcp import create_server
from tests.fake_openai import FakeOpenAI
from tests.policies import source

POLICY = source("rude quoted", "remove = rude and not quoted and strikes > 0.5", "strikes:real")
SECRET = "a private word"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    outside = tmp_path_factory.mktemp("mcp")
    (folder := outside / "policies").mkdir()
    (folder / "p.lt").write_text(POLICY)
    (folder / "new.lt").write_text(POLICY.replace("and not", "or"))
    for name in ("secret.lt", "secret.txt", "secret.json", "policies/.env"):
        (outside / name).write_text(f"{{{{ {SECRET}")
    links = {"link.lt": "../secret.lt", "link.txt": "../secret.txt", "up": "..", "env.lt": ".env"}
    links |= {"tuned.lt": "p.lt", "tuned.tuning.json": "../secret.json", "loop.lt": "loop.lt"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    (outside / "back.lt").symlink_to(folder / "p.lt")
    return folder


@pytest.fixture(scope="module")
def client(folder):
    numbers = count()

    def write(call):
        words = [clause.split()[-1] for clause, wanted in call.wanted.items() if wanted]
        return [" ".join([str(7 ** (60 + next(numbers)))[-40:], *words])]

    with (
        FakeOpenAI(lambda clause, text: clause.split()[-1] in text, write) as model,
        start_blocking_portal() as portal,
    ):
        arguments = ["mcp", str(folder), "--model=openai:m", f"--base-url={model.url}"]
        server = StdioServerParameters(
            command=sys.executable, args=["-m", "logitext", *arguments], env=dict(os.environ)
        )
        with portal.wrap_async_context_manager(Client(server)) as connected:
            yield portal, connected


@pytest.fixture
def call(client):
    """A tool's answer, or the words of its refusal."""
    portal, connected = client

    def call(tool, **arguments):
        result = portal.call(connected.call_tool, tool, arguments)
        return result.content[0].text if result.is_error else result.structured_content

    return call


def test_there_are_six_tools_and_none_takes_a_model_or_a_store(client):
    portal, connected = client

    tools = portal.call(connected.list_tools).tools

    assert [each.name for each in tools] == ["classify", "check", "lint", "prove", "diff", "cover"]
    assert {name for each in tools for name in each.input_schema["properties"]} == {
        *("policy", "old", "new", "messages", "given", "style", "goal", "write", "criterion")
    }


def test_classify_gives_verdicts_with_reasons(call):
    messages = [{"M": "so rude", "strikes": 0.75}, "fine", {"M": "so rude", "strikes": None}]

    verdicts = call("classify", policy="p.lt", messages=messages)["verdicts"]

    assert [each["remove"] for each in verdicts] == [True, False, None]
    assert verdicts[0]["remove_reason"] == {"rude": True, "quoted": False, "strikes": "0.75"}
    assert "strikes" in verdicts[2]["unknown_cause"]


def test_classify_judges_the_last_turn_of_a_chat(call):
    chat = [{"role": "user", "content": "fine"}, {"role": "assistant", "content": "so rude"}]

    (verdict,) = call("classify", policy="p.lt", messages=[chat], given={"strikes": 1})["verdicts"]

    assert verdict["remove"] is True


def test_check_explains_a_message_or_writes_one(call):
    judged = call("check", policy="p.lt", given={"M": "fine", "strikes": 1})
    written = call("check", policy="p.lt", given={"remove": True})

    assert judged["outputs"]["remove"]["flip"] == {"rude": True}
    assert written["values"]["M"].endswith("rude")


def test_lint_prove_and_diff_reason_about_the_policy(call):
    assert call("lint", policy="p.lt")["ok"]
    assert call("prove", policy="p.lt", goal="Implies(remove, rude)")["status"] == "proved"
    assert call("prove", policy="p.lt", goal="not rude")["counterexample"] == [{"rude": True}]
    assert call("diff", old="p.lt", new="new.lt")["outputs"]["remove"]["relation"] == "stricter"


def test_cover_returns_its_cases_and_its_account(call):
    report = call("cover", policy="p.lt")

    assert report["complete"]
    assert {case["outputs"]["remove"] for case in report["cases"]} == {True, False}


def test_a_near_miss_of_an_input_gets_advice_that_a_client_can_follow(call):
    refusal = call("classify", policy="p.lt", messages=[{"M": "fine", "strike": 1}])

    assert refusal.endswith("give it under the key `strikes`")


def test_bad_input_is_an_error_that_names_the_cause(call):
    assert "`p.lt`" in call("lint", policy="q.lt")
    assert "link.lt" not in call("lint", policy="q.lt")
    assert "did you mean `rude`" in call("check", policy="p.lt", given={"rud": True})
    assert "at most 1000" in call("classify", policy="p.lt", messages=["a"] * 1001)
    for name in ("loop.lt", ".env", "env.lt", "", "a" * 5000):
        assert "there is no policy" in call("lint", policy=name)


@pytest.mark.parametrize(
    "name", ["../secret.lt", "../none.lt", "link.lt", "up/secret.lt", "up/back.lt", "a\0.lt", None]
)
def test_no_path_leads_out_of_the_folder(call, folder, name):
    name = name or str(folder.parent / "secret.lt")

    assert "leads out" in call("lint", policy=name)
    assert "leads out" in call("diff", old="p.lt", new=name)


@pytest.mark.parametrize("used", ["../secret.lt", "link.lt", "../secret.txt", "link.txt"])
def test_a_policy_cannot_use_a_file_outside(call, folder, used):
    (folder / "user.lt").write_text(f'```(M:str)\nuse "{used}" as other\n```')

    report = call("lint", policy="user.lt")

    assert [each["code"] for each in report["findings"]] == ["mistake"]
    assert "leads out" in report["findings"][0]["message"]
    assert SECRET not in json.dumps(report)


def test_a_tuning_cannot_lead_outside(call):
    assert "leads out" in call("classify", policy="tuned.lt", messages=["fine"])


@pytest.mark.parametrize(
    ("tool", "unknown"), [("check", "message"), ("check", "model"), ("lint", "context")]
)
def test_an_unknown_argument_is_refused_by_name(call, tool, unknown):
    refusal = call(tool, policy="p.lt", **{unknown: "so rude"})

    assert f"\n{unknown}\n  Extra inputs are not permitted" in refusal


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("classify", {"messages": ["so rude"], "given": {"strikes": 1}}),
        ("check", {"given": {"remove": True}}),
        ("prove", {"goal": "not rude", "write": True}),
        ("cover", {}),
    ],
)
def test_a_long_call_reports_progress_and_a_cancelled_one_hangs_up(folder, tool, arguments):
    asked, hung_up = threading.Event(), threading.Event()

    async def never(call, request):
        asked.set()
        try:
            await asyncio.Event().wait()
        finally:
            hung_up.set()

    async def cancel_after_a_report(model):
        reported = asyncio.Event()

        async def on_progress(*_):
            if asked.is_set():
                reported.set()

        async with Client(create_server(folder, {"model": model})) as connected:
            named = {"policy": "p.lt", **arguments}
            running = connected.call_tool(tool, named, progress_callback=on_progress)
            task = asyncio.ensure_future(running)
            await asyncio.wait_for(reported.wait(), 100)
            task.cancel()
            assert await asyncio.to_thread(hung_up.wait, 100)
            return len(server.calls)

    with FakeOpenAI(intercept=lambda _: never) as server:
        sent = asyncio.run(cancel_after_a_report(server.model(concurrency=1)))

    assert sent == len(server.calls) == 1


def test_reasoning_with_no_model_stops_when_it_is_cancelled():
    (cancelled := threading.Event()).set()
    old = lt.parse(source("a b c", "x = (a and b) or (not a and c) or (b and c)"))
    new = lt.parse(source("a b c", "x = (a and not b) or (not a and c) or (b and not c)"))

    for reason in (lambda: lt.lint(old), lambda: lt.diff(old, new)):
        with cancelled_by(cancelled), pytest.raises(asyncio.CancelledError):
            reason()


def test_standard_output_carries_only_the_protocol(folder):
    noisy = (
        "import os, logitext as lt, logitext.cli; lint = lt.lint\n"
        "lt.lint = lambda path: (print('noise'), os.write(1, b'noise'), lint(path))[-1]\n"
        "logitext.cli.main()"
    )
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    linting = {"name": "lint", "arguments": {"policy": "p.lt"}}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-c", noisy, "mcp", folder], text=True, **pipes
    ) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline()) if "id" in message else None

        send(id=1, method="initialize", params=hello)
        send(method="notifications/initialized")
        reply = send(id=2, method="tools/call", params=linting)
        rest, notes = server.communicate(timeout=60)

    assert reply["result"]["structuredContent"]["ok"]
    assert (rest, notes.count("noise")) == ("", 2)
