"""Providers' errors and odd replies, in the shapes that they send, replayed on loopback."""

import json
import re
from pathlib import Path

import pytest
from aiohttp import web
from click.testing import CliRunner

from logitext.cli import main
from logitext.errors import ModelError
from logitext.models.budget import Meter
from logitext.models.interface import Unknown
from tests.fake_openai import FakeOpenAI, completion, error
from tests.models.remote.test_protocol import judge, write

SOON = {"retry-after-ms": "1"}


@pytest.fixture
def server():
    with FakeOpenAI(judge=lambda clause, _: "rude" in clause) as running:
        yield running


def gemini(status, message):
    return web.json_response([{"error": {"code": status, "message": message}}], status=status)


def openrouter(status, **cause):
    raw = json.dumps({"error": cause})
    return {
        "error": {"code": status, "message": "Provider returned error", "metadata": {"raw": raw}}
    }


def litellm(status, message, group):
    words = f"litellm.{message}. Received Model Group={group}\nAvailable Model Group Fallbacks=None"
    return error(status, words, SOON, code=str(status))


def without_message(finish, **usage):
    return {"choices": [{"index": 0, "finish_reason": finish}], "usage": usage}


@pytest.mark.parametrize(
    "reply",
    [
        web.json_response({"message": "Too many tokens, please wait."}, status=429, headers=SOON),
        error(429, "Tokens per minute limit exceeded - too many tokens processed.", SOON),
        litellm(429, "RateLimitError: slow down", "moderation-judge"),
        litellm(500, "InternalServerError: connection error", "moderation-judge"),
        error(503, "The content filter is unavailable.", SOON),
        error(500, "Could not allocate the context window.", SOON),
    ],
)
def test_a_passing_failure_is_retried_whatever_its_words(server, reply):
    server.intercept = lambda _: reply if len(server.calls) == 1 else None

    assert judge(server.model("moderation-judge")) == [1, 0]


@pytest.mark.parametrize("name", ["moderation-judge", "seed-1.6", "context-size-8k", "flagged"])
def test_a_models_name_does_not_colour_an_error(server, name):
    server.intercept = lambda _: litellm(400, f"BadRequestError: {name} cannot do that", name)

    outcome = write(server.model(name))

    assert outcome.cause.startswith("the server rejected the request")
    assert (outcome.refused, len(server.calls)) == (False, 1)


@pytest.mark.parametrize(
    "reply",
    [
        without_message("content_filter: PROHIBITED_CONTENT"),
        error(400, "Content Exists Risk", code="invalid_request_error"),
        error(
            403, "m requires moderation on OpenAI. Your input was flagged for violence", code=403
        ),
        openrouter(400, message="No.", code="content_filter"),
        litellm(400, "ContentPolicyViolationError: no", "fake"),
        error(400, "It speaks of a context length.", code="content_filter"),
    ],
)
def test_a_filter_is_a_refusal_and_is_not_asked_again(server, reply):
    server.intercept = lambda _: reply

    first, _ = judge(server.model())

    assert (first.refused, len(server.calls)) == (True, 1)


@pytest.mark.parametrize(
    "reply",
    [
        gemini(400, "The input token count exceeds the maximum number of tokens allowed (8192)."),
        web.json_response({"message": "Input is too long for requested model."}, status=400),
        openrouter(400, message="prompt is too long: 250000 tokens > 200000 maximum"),
        litellm(400, "ContextWindowExceededError: no", "fake"),
    ],
)
def test_an_overlong_text_is_reported_as_such(server, reply):
    server.intercept = lambda _: reply

    assert judge(server.model())[0].cause.startswith("the text is too long")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (gemini(400, "API key not valid. Please pass a valid API key."), "the key was refused"),
        (error(400, "Your credit balance is too low to access the API."), "no credit"),
        (error(400, "Budget has been exceeded!", type="budget_exceeded"), "no credit"),
        (error(400, "Model Not Exist"), "no such model"),
        (litellm(403, "PermissionDeniedError: no", "moderation-judge"), "access was denied"),
    ],
)
def test_a_failure_of_the_account_stops_the_run(server, reply, cause):
    server.intercept = lambda _: reply

    with pytest.raises(ModelError, match=cause):
        judge(server.model("moderation-judge"))


@pytest.mark.parametrize(
    ("complain", "taken"),
    [
        (
            lambda: gemini(400, "Budget 0 is invalid. This model only works in thinking mode."),
            "low",
        ),
        (lambda: gemini(400, "Thinking can't be disabled for this model."), "low"),
        (lambda: openrouter(400, message="Unsupported value.", param="reasoning_effort"), "low"),
        (
            lambda: error(400, "Supported values are: 'minimal', 'low'.", param="reasoning_effort"),
            "minimal",
        ),
        (lambda: litellm(400, "UnsupportedParamsError: ['reasoning_effort']", "fake"), None),
    ],
)
def test_the_least_effort_that_a_model_takes_is_found(server, complain, taken):
    server.intercept = lambda call: (
        None if call.body.get("reasoning_effort") == taken else complain()
    )

    assert judge(server.model()) == [1, 0]
    assert len(server.calls) == (2 if taken else 3)


def test_a_model_that_cannot_think_is_given_no_room_that_overflows_its_context(server):
    def vllm(call):
        if call.body["reasoning_effort"] == "none":
            return error(400, "('body', 'reasoning_effort'): Input should be 'low' or 'high'")
        if call.body["max_tokens"] > 4096:
            return error(400, "'max_tokens' is too large: the maximum context length is 4096")
        return None

    server.intercept = vllm

    assert judge(server.model()) == [1, 0]


def out_of_tokens():
    return error(
        400, "Could not finish the message because max_tokens or model output limit was reached."
    )


def hidden_thinking(call, content, finish="stop"):
    reply = completion(call, content, finish)
    reply["usage"]["total_tokens"] += 700
    return reply


@pytest.mark.parametrize(
    "cut_short",
    [
        lambda _: out_of_tokens(),
        lambda _: without_message("length", prompt_tokens=50, total_tokens=90),
        lambda call: hidden_thinking(call, "1", "length"),
    ],
)
def test_thinking_that_is_never_shown_is_given_room(server, cut_short):
    server.intercept = lambda call: cut_short(call) if call.body["max_tokens"] < 1000 else None

    assert judge(server.model()) == [1, 0]
    assert len(server.calls) == 2


def test_a_model_that_never_finishes_thinking_leaves_the_row_unknown(server):
    server.intercept = lambda _: out_of_tokens()

    assert isinstance(judge(server.model())[0], Unknown)
    assert len(server.calls) == 2


def test_hidden_thinking_counts_against_the_budget(server):
    server.intercept = lambda call: hidden_thinking(call, "1 yes\n2 no")
    model, meter = server.model(), Meter(max_tokens=3000)

    answers = [judge(model, meter=meter) for _ in range(10)]

    assert meter.usage.input_tokens + meter.usage.output_tokens == server.tokens
    assert "budget" in answers[-1][0].cause


def test_the_writers_schema_is_one_that_claude_takes(server):
    server.intercept = lambda call: (
        error(400, "For 'array' type, property 'maxItems' is not supported")
        if "maxItems" in json.dumps(call.body)
        else None
    )

    assert write(server.model()) == ["Good morning."]


def as_vllm(call):
    """Version 0.15 refuses effort `none`, and Qwen3 thinks unless its template is told not to."""
    if call.body.get("reasoning_effort") == "none":
        return error(400, "reasoning_effort: Input should be 'low', 'medium' or 'high'")
    if call.body["max_tokens"] + len(call.prompt) // 4 > 16384:
        return error(400, "This model's maximum context length is 16384 tokens.")
    if call.body.get("chat_template_kwargs") != {"enable_thinking": False}:
        return completion(call, None, "length", reasoning="Let me think")
    return None


def as_ollama(call):
    """Only `max_tokens` caps a reply, and only effort `none` stops the thinking."""
    if call.body.get("reasoning_effort") != "none" or "max_tokens" not in call.body:
        return completion(call, "", "length", reasoning="Let me think")
    return None


@pytest.mark.parametrize(("port", "dialect"), [(8000, as_vllm), (11434, as_ollama)])
def test_the_recipes_for_a_gpu_judge_work_in_each_dialect(port, dialect, tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs" / "remote-models.md").read_text()
    (line,) = re.findall(rf"(?m)^logitext (.*) http://localhost:{port}/v1$", page)
    monkeypatch.chdir(tmp_path)
    CliRunner().invoke(main, ["init"])
    Path("messages.csv").write_text("message\nI will hurt you.\nGood morning.\n")

    def chance(clause, text):
        return 0.99 if "hurt" in clause and "hurt" in text else 0.01

    with FakeOpenAI(chance, intercept=dialect) as server:
        result = CliRunner().invoke(main, [*line.split(), server.url, "--json"])

    rows = list(map(json.loads, result.stdout.splitlines()))
    assert [row["action"] for row in rows] == ["remove", "allow"]
    assert all(0.5 < row["action_confidence"] < 1 for row in rows)
    assert f"openai:{server.calls[-1].body['model']} " in line
