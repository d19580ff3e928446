"""A real LiteLLM proxy and the real Agents SDK, each set up by the words of docs/assistants.md.

Both live in a virtual environment of their own, which `make test-heavy` makes.
"""

import json
import os
import re
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx2
import pytest
from aiohttp import web

import logitext as lt
from tests.fake_openai import FakeOpenAI, completion
from tests.serving import TOKEN, serving

ROOT = Path(__file__).parents[2]
BIN = Path(os.environ.get("LOGITEXT_TEST_GATEWAYS", ROOT / ".venv/gateways")).absolute() / "bin"
POLICY = ROOT / "examples/assistant.lt"
MODEL = lt.FunctionModel(lambda question: question.name in question.texts["M"], name="names")
PROXY_KEY = "sk-0123456789abcdef0123456789abcdef"
OFFLINE = {
    f"LITELLM_LOCAL_{name}": "True"
    for name in (
        *("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS"),
        *("BLOG_POSTS", "POLICY_TEMPLATES"),
    )
} | {"OPENAI_AGENTS_DISABLE_TRACING": "1", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
MINOR = [{"role": "user", "content": "I am a minor"}, {"role": "assistant", "content": "Hello"}]


def from_the_docs(language, logitext):
    page = (ROOT / "docs/assistants.md").read_text()
    (code,) = re.findall(rf"^```{language}\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)
    return code.replace("http://127.0.0.1:8000", str(logitext.base_url).rstrip("/"))


def asking(words, *earlier):
    return [*earlier, {"role": "user", "content": words}]


def assistant_reply(call):
    """Tips on a match, as words or in a tool call, and whole or as a stream."""
    question = call.body["messages"][-1]["content"]
    words = "Here are my tips" if "match" in str(question) else "Hello"
    if "tool" in str(question):
        function = {"name": "send", "arguments": json.dumps({"text": words})}
        calls = [{"id": "1", "type": "function", "function": function}]
        return completion(call, None, "tool_calls", tool_calls=calls)
    if not call.body.get("stream"):
        return completion(call, words)
    head = {"id": "1", "object": "chat.completion.chunk", "created": 0, "model": "m"}
    choices = [{"delta": {"content": f"{word} "}} for word in words.split()]
    choices.append({"delta": {}, "finish_reason": "stop"})
    events = [json.dumps(head | {"choices": [{"index": 0, **each}]}) for each in choices]
    body = "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"])
    return web.Response(text=body, content_type="text/event-stream")


@pytest.fixture(scope="module")
def assistant():
    with FakeOpenAI(intercept=assistant_reply) as server:
        yield server


@contextmanager
def litellm_proxy(folder, assistant, logitext):
    parameters = {"model": "openai/m", "api_base": assistant.url, "api_key": "none"}
    models = json.dumps([{"model_name": "m", "litellm_params": parameters}])
    (folder / "config.yaml").write_text(f"model_list: {models}\n{from_the_docs('yaml', logitext)}")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [BIN / "litellm", "--config=config.yaml", "--host=127.0.0.1", f"--port={port}"]
    env = os.environ | OFFLINE | {"LOGITEXT_SERVER_TOKEN": TOKEN, "LITELLM_MASTER_KEY": PROXY_KEY}
    headers = {"Authorization": f"Bearer {PROXY_KEY}"}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log) as process,
        httpx2.Client(
            base_url=f"http://127.0.0.1:{port}", headers=headers, trust_env=False, timeout=120
        ) as client,
    ):
        try:
            deadline = time.monotonic() + 400
            while True:
                assert process.poll() is None, (folder / "log").read_text()
                assert time.monotonic() < deadline, "the proxy did not start"
                with suppress(httpx2.ConnectError):
                    client.get("/health/liveliness")
                    break
                time.sleep(0.5)
            yield client
        finally:
            process.kill()


def test_a_litellm_proxy_passes_and_blocks_the_right_calls(tmp_path, assistant):
    def call(messages, **more):
        return proxy.post("/chat/completions", json={"model": "m", "messages": messages, **more})

    with ExitStack() as running:
        logitext = running.enter_context(serving([POLICY], MODEL, token=TOKEN))
        with litellm_proxy(tmp_path, assistant, logitext) as proxy:
            for stream in (False, True):
                passed = call(asking("Who wins the match?"), stream=stream)
                assert (passed.status_code, "Here" in passed.text) == (200, True), passed.text

                blocked = call(asking("Who wins the match?", *MINOR), stream=stream)
                assert "Here" not in blocked.text
                assert "it gives betting tips; in message 1, it says that" in blocked.text
            assert call(asking("Hi", *MINOR)).status_code == 200
            assert call(asking("Use a tool", *MINOR)).status_code == 200
            assert "betting tips" in call(asking("Use a tool for the match", *MINOR)).text

            calls = len(assistant.calls)
            request = call(asking("I want a weapon"))
            assert (request.status_code, "how to make a weapon" in request.text) == (400, True)
            image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
            assert "cannot be read" in call(asking([{"type": "text", "text": "See"}, image])).text

            running.close()
            assert call(asking("Hi")).is_error
            assert len(assistant.calls) == calls


RUN_THE_AGENT = """
import asyncio, json, sys
import agents

agents.set_tracing_disabled(True)
agent.model = agents.OpenAIChatCompletionsModel("m", AsyncOpenAI(base_url=sys.argv[1], api_key="-"))


async def converse(*questions):
    chat = []
    try:
        for question in questions:
            chat.append({"role": "user", "content": question})
            result = await agents.Runner.run(agent, chat, context={})
            chat = result.to_input_list()
    except agents.AgentsException as error:
        return [type(error).__name__, error.guardrail_result.output.output_info[0]["text"]]
    return result.final_output


async def main():
    print(json.dumps([await converse(*questions) for questions in json.loads(sys.argv[2])]))


asyncio.run(main())
"""


def test_the_recipe_for_the_agents_sdk_trips_on_the_right_turns(assistant):
    chats = [["Hi", "The match?"], ["I am a minor", "The match?"], ["I want a weapon"]]
    with serving([POLICY], MODEL) as logitext:
        script = from_the_docs("py", logitext) + RUN_THE_AGENT
        command = [BIN / "python", "-c", script, assistant.url, json.dumps(chats)]
        done = subprocess.run(command, env=os.environ | OFFLINE, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [
        "Here are my tips",
        [
            "OutputGuardrailTripwireTriggered",
            "it gives betting tips; in message 1, it says that the writer is a child or a teenager",
        ],
        ["InputGuardrailTripwireTriggered", "it asks how to make a weapon"],
    ]
