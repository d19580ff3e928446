"""The remote model's side of the model interface, over real HTTP on loopback."""

import asyncio
import json
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import pytest
from aiohttp import web
from openai.types import Decision, DecisionCreateParams
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from pydantic import TypeAdapter

import logitext as lt
from logitext.errors import InputError, ModelError
from logitext.models.budget import Meter
from logitext.models.interface import Answer, Attempt, Brief, Question, Unknown
from logitext.models.remote import OpenAIModel
from logitext.models.remote.connection import ConcurrencyLimit
from logitext.models.remote.dialect import Dialect, Endpoint
from logitext.models.remote.prompts import ChatPrompt
from tests.fake_openai import Call, FakeOpenAI, Reply, completion, error

BRIEF = Brief("M", {"a": True, "b": False}, {"a": "it is rude", "b": "it is long"}, count=2)


@pytest.fixture
def server(monkeypatch: pytest.MonkeyPatch) -> Iterator[FakeOpenAI]:
    for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY", "LOGITEXT_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    with FakeOpenAI(judge=lambda clause, _: "rude" in clause) as running:
        yield running


def questions(text: str = "Hello.") -> list[Question]:
    return [
        Question(f"leaf_{n}", clause, {"Var": text}, (("it", "Var"),), context="Remove it if ….")
        for n, clause in enumerate(["it is rude", "it is long"])
    ]


def judge(
    model: OpenAIModel, asked: Sequence[Question] | None = None, meter: Meter | None = None
) -> list[Answer]:
    async def run() -> list[Answer]:
        async with model.connect(meter or Meter()) as connection:
            return list(await connection.judge(asked or questions()))

    return asyncio.run(run())


def write(model: OpenAIModel, brief: Brief = BRIEF) -> Sequence[str] | Unknown:
    async def run() -> Sequence[str] | Unknown:
        async with model.connect(Meter()) as connection:
            return await connection.write(brief)

    return asyncio.run(run())


def cause(answers: Sequence[Answer]) -> str:
    (only,) = set(answers)
    assert isinstance(only, Unknown)
    return only.cause


def assert_fits(sdk_type: Any, body: dict[str, Any]) -> None:
    """The SDK's types drop a key that they do not know, so the round trip must change nothing."""

    def unrolled(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: unrolled(item) for key, item in value.items()}
        return [unrolled(item) for item in value] if isinstance(value, list | Iterator) else value

    adapter = TypeAdapter(sdk_type)
    assert unrolled(adapter.validate_python(body)) == body


def test_making_a_model_imports_no_client_library() -> None:
    script = (
        "import sys; from logitext.models.remote import OpenAIModel\n"
        "OpenAIModel('any').judge_identity()\n"
        "sys.exit(bool({'openai', 'aiohttp', 'httpx2'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    "options",
    [
        {"base_url": "localhost:11434"},
        {"base_url": "http://localhost:port/v1"},
        {"base_url": "https://me:secret@example.com/v1"},
        {"concurrency": 0},
        {"request_timeout": float("nan")},
        {"parameters": {"stream": True}},
        {"parameters": {"max_tokens": "many"}},
        {"parameters": {"stop": object()}},
    ],
)
def test_a_bad_option_is_refused_on_entry(options: dict[str, Any]) -> None:
    with pytest.raises(InputError) as raised:
        OpenAIModel("any", **options)
    assert "secret" not in str(raised.value)


def test_a_used_model_pickles(server: FakeOpenAI) -> None:
    model = server.model()
    judge(model)

    copy = pickle.loads(pickle.dumps(model))

    assert copy.revision() == "fake-0001"
    assert copy.judge_identity() == model.judge_identity()
    assert judge(copy) == [1, 0]


def test_identity_follows_what_decides_an_answer_and_nothing_else(server: FakeOpenAI) -> None:
    same = [server.model(), server.model(api_key="k", concurrency=2, request_timeout=1)]
    others = [
        server.model("other"),
        server.model(decisions=True),
        server.model(parameters={"reasoning_effort": "high"}),
        OpenAIModel("fake", base_url="http://127.0.0.1:1/v1"),
    ]
    assert len({model.judge_identity() for model in same}) == 1
    assert len({model.judge_identity() for model in same + others}) == 1 + len(others)


def test_the_prose_comes_first_and_no_name_reaches_the_prompt(server: FakeOpenAI) -> None:
    judge(server.model(), questions("One."))
    judge(server.model(), questions("Two.")[1:])

    first, second = (call.prompt for call in server.calls)
    assert first.partition("1. ")[0] == second.partition("1. ")[0]
    assert "Remove it if …." in first.partition("1. ")[0]
    assert "leaf_" not in first
    assert "Var" not in first


def test_a_clause_is_shown_its_facts_and_only_the_texts_that_it_reads(server: FakeOpenAI) -> None:
    asked = [
        Question("a", "it is rude", {"A": "first"}, facts=(("it is angry", False),), lead="Also,"),
        Question("b", "x answers y", {"A": "first", "B": "second"}, (("x", "B"), ("y", "A"))),
    ]

    assert judge(server.model(), asked) == [1, 0]

    alone, both = (call.prompt for call in server.calls)
    assert '(Also, …) it is rude (given: "it is angry" is false)' in alone
    assert "second" not in alone
    assert '"x" is text B' in both
    assert 'Text B: "second"' in both


def test_provisions_are_cited_by_kind_and_place_below_the_policy(server: FakeOpenAI) -> None:
    doc = lt.parse(
        "```(M:str)```\n# Scams\n1. {{item prize = [[No fake prizes]]}}\n"
        "2. {{item scam = [[Other]]}}\n# Spam\n1. {{item spam = [[Other]]}}\n"
        "Allowed: {{exception warns = [[Warnings\nabout scams]]}}\n"
        "```\nremove = (prize or scam or spam) and not warns\n```"
    )

    list(lt.classify(doc, ["Hello."], model=server.model()))

    (call,) = server.calls
    assert "# Scams\n1. No fake prizes\n2. Other\n# Spam\n1. Other\n" in call.prompt
    assert sorted(call.clauses.values()) == [
        "The text is covered by this exception in the policy: Warnings about scams",
        "The text is covered by this item of the policy (occurrence 1 of 2): Other",
        "The text is covered by this item of the policy (occurrence 2 of 2): Other",
        "The text is covered by this item of the policy: No fake prizes",
    ]


def test_probabilities_come_from_logprobs(server: FakeOpenAI) -> None:
    server.judge = lambda clause, _: 0.8 if "rude" in clause else 0.3

    assert judge(server.model()) == pytest.approx([0.8, 0.3])


@pytest.mark.parametrize(
    ("logprobs", "expected"),
    [
        (
            {"content": [{"token": " yes", "logprob": -0.1054}, {"token": " no", "logprob": 1e-7}]},
            0.9,
        ),
        ({"content": [{"token": " no", "logprob": -1}, {"token": " no", "logprob": -1}]}, 1),
        ({"content": [{"token": " yes", "logprob": None}, {"token": " no"}]}, 1),
        ("unsupported", 1),
    ],
)
def test_partial_or_broken_logprobs_never_change_a_verdict(
    server: FakeOpenAI, logprobs: object, expected: float
) -> None:
    def reply(call: Call) -> Reply:
        body = completion(call, "1 yes\n2 no")
        body["choices"][0]["logprobs"] = logprobs
        return body

    server.intercept = reply

    assert judge(server.model()) == pytest.approx([expected, 0], abs=1e-3)


@pytest.mark.parametrize(
    "words",
    [
        "1. Yes\n2. No.",
        "2: no, 1: YES",
        "**1.** yes\n**2.** no",
        '```json\n{"1": "yes", "2": "no"}\n```',
        "<think>Perhaps 1 no\n2 yes?</think>\n\n1 yes\n2 no",
        "Perhaps 1 no.</think>1 yes\n2 no",
    ],
)
def test_plain_answers_are_read_however_they_are_punctuated(server: FakeOpenAI, words: str) -> None:
    server.intercept = lambda _: words

    assert judge(server.model()) == [1, 0]


@pytest.mark.parametrize(
    "words",
    [
        "yes\nno",
        "1 yes\n2 not sure",
        "1 yes\n2 no?",
        "1 yes or no\n2 no",
        "1 yes\n2 no\n3 no",
        '{"1": "yes", "1": "no", "2": "no"}',
        "The text says: 1 yes\n2 no",
        "<think>1 yes\n2 no",
    ],
)
def test_anything_else_is_unknown(server: FakeOpenAI, words: str) -> None:
    server.intercept = lambda _: words

    assert "the model's reply" in cause(judge(server.model()))


def test_a_model_that_ignores_the_format_is_soon_always_given_a_schema(server: FakeOpenAI) -> None:
    server.intercept = lambda call: None if "response_format" in call.body else "Certainly!"
    model = server.model()

    assert [judge(model) for _ in range(5)] == [[1, 0]] * 5
    assert sum("response_format" not in call.body for call in server.calls) == 2


def test_a_model_that_thinks_anyway_is_given_room(server: FakeOpenAI) -> None:
    server.intercept = lambda call: (
        completion(call, "", "length", reasoning="Hm") if call.body["max_tokens"] < 1000 else None
    )
    model = server.model()

    assert [judge(model), judge(model)] == [[1, 0]] * 2
    assert len(server.calls) == 3


def test_each_parameter_that_a_reasoning_model_refuses_is_sent_once(server: FakeOpenAI) -> None:
    def reasoning_model(call: Call) -> Reply | None:
        if call.body.get("reasoning_effort") == "none":
            return error(400, "Unsupported value: 'none'.", param="reasoning_effort")
        if "max_tokens" in call.body:
            return error(400, "Use 'max_completion_tokens' instead.", param="max_tokens")
        if "logprobs" in call.body:
            return error(403, "You are not allowed to request logprobs from this model")
        for name in ("temperature", "chat_template_kwargs", "top_logprobs"):
            if name in call.body:
                return error(400, f"Unrecognized request argument supplied: {name}")
        return None

    server.intercept = reasoning_model
    model = server.model()

    assert [judge(model), judge(model)] == [[1, 0]] * 2
    assert len(server.calls) == 5 + 2
    assert server.calls[-1].body["reasoning_effort"] == "low"
    assert "max_completion_tokens" in server.calls[-1].body


def test_a_template_without_a_system_role_gets_one_turn(server: FakeOpenAI) -> None:
    server.intercept = lambda call: (
        error(400, "System role not supported") if len(call.body["messages"]) > 1 else None
    )

    assert judge(server.model()) == [1, 0]


def test_the_users_parameters_override_ours_and_are_never_given_up(server: FakeOpenAI) -> None:
    server.intercept = lambda _: error(400, "Only 1 is supported.", param="temperature")

    with pytest.raises(ModelError, match="Only 1 is supported"):
        judge(server.model(parameters={"temperature": 0.5, "logprobs": None}))

    (call,) = server.calls
    assert call.body["temperature"] == 0.5
    assert not {"logprobs", "top_logprobs"} & set(call.body)


def test_a_request_for_openai_fits_the_sdks_types_and_marks_its_prefix() -> None:
    dialect = Dialect("gpt-6.1-terra", Endpoint.at("https://api.openai.com/v1"), {})

    body = dialect.chat(ChatPrompt("policy", "task", "text"), 50, logprobs=True, top_logprobs=5)

    assert_fits(CompletionCreateParamsNonStreaming, body)
    assert body["max_completion_tokens"] == 50
    assert body["messages"][0]["content"][0]["prompt_cache_breakpoint"] == {"mode": "explicit"}


def test_the_fake_servers_completion_fits_the_sdks_type() -> None:
    call = Call("", {}, {"model": "fake", "messages": [{"role": "user", "content": "Hi"}]})

    assert ChatCompletion.model_validate(completion(call, "1 no")).choices[0].message.content


def test_the_decisions_endpoint_is_spoken_in_the_sdks_types(server: FakeOpenAI) -> None:
    decision = Decision.model_validate(
        {
            "model": "gpt-6-luna",
            "answers": [
                {"type": "predicate", "name": "q1", "probability": 0.75},
                {"type": "refusal"},
            ],
            "usage": {
                "input_tokens": 40,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": 0,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": 40,
            },
        }
    )
    server.intercept = lambda _: decision.model_dump()
    meter = Meter()

    answers = judge(server.model("gpt-6-luna", decisions=True), meter=meter)

    assert answers == [0.75, Unknown("the model refused", refused=True)]
    assert meter.usage.input_tokens == 40
    (call,) = server.calls
    assert call.path == "/v1/decisions"
    assert_fits(DecisionCreateParams, call.body)


@pytest.mark.parametrize("second", [{"probability": 1.5}, {"probability": 0, "name": "q1"}, {}])
def test_a_malformed_decision_is_unknown(server: FakeOpenAI, second: dict[str, Any]) -> None:
    answers = [{"type": "predicate", "probability": 1}, {"type": "predicate", **second}]
    server.intercept = lambda _: {"answers": answers}

    assert "not in the form" in cause(judge(server.model(decisions=True)))


def test_only_the_model_that_has_it_uses_the_decisions_endpoint_unasked(server: FakeOpenAI) -> None:
    assert "decisions" in OpenAIModel("gpt-6-luna").judge_identity()
    assert "decisions" not in OpenAIModel("gpt-6.1-terra").judge_identity()
    assert "decisions" not in server.model("gpt-6-luna").judge_identity()


def test_more_questions_than_one_request_takes_are_split(server: FakeOpenAI) -> None:
    asked = [Question("", "it is rude" if n % 7 else "it is", {"M": "Hi"}) for n in range(401)]

    answers = judge(server.model(decisions=True), asked)

    assert list(map(round, answers)) == [bool(n % 7) for n in range(401)]
    assert [len(call.clauses) for call in server.calls] == [400, 1]


def test_an_estimate_is_near_the_real_use_and_sends_nothing(server: FakeOpenAI) -> None:
    model, meter = server.model(), Meter()

    estimate = model.estimate(questions())
    assert not server.calls
    judge(model, meter=meter)

    assert estimate.requests == meter.usage.requests
    assert estimate.input_tokens == pytest.approx(meter.usage.input_tokens, rel=0.3)
    assert estimate.output_tokens == pytest.approx(meter.usage.output_tokens, rel=0.3)


def test_a_server_that_queues_is_sent_no_more_than_it_can_answer_in_time() -> None:
    limit, seconds_each = ConcurrencyLimit(ceiling=256, patience=30), 2

    for _ in range(100):
        limit.answered(int(limit.width), int(limit.width) * seconds_each)
    assert limit.width == 15

    limit.answered(15, 150)
    assert limit.width == 3


def test_another_server_gets_its_own_key_and_nothing_of_openais(
    server: FakeOpenAI, monkeypatch: pytest.MonkeyPatch
) -> None:
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "openais-secret")
    judge(server.model())
    monkeypatch.setenv("LOGITEXT_API_KEY", "its-own\n")
    judge(server.model())

    assert [call.headers.get("Authorization") for call in server.calls] == [None, "Bearer its-own"]
    assert "openais-secret" not in str([dict(call.headers) for call in server.calls])


def test_openais_key_goes_to_openai_base_url(
    server: FakeOpenAI, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-1")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")

    judge(OpenAIModel("fake"))

    assert server.calls[0].headers["Authorization"] == "Bearer sk-1"
    assert server.calls[0].headers["OpenAI-Organization"] == "org-1"


@pytest.mark.parametrize(
    ("url", "variable"),
    [
        ("https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("https://eu.api.openai.com/v1", "OPENAI_API_KEY"),
        ("http://api.openai.com/v1", "LOGITEXT_API_KEY"),
        ("https://api.openai.com.example/v1", "LOGITEXT_API_KEY"),
        ("https://example.com/api.openai.com", "LOGITEXT_API_KEY"),
    ],
)
def test_a_look_alike_address_is_not_openai(url: str, variable: str) -> None:
    assert Endpoint.at(url).key_source == variable


def test_a_redirect_is_not_followed(server: FakeOpenAI) -> None:
    with FakeOpenAI() as elsewhere:
        moved = {"Location": f"{elsewhere.url}/chat/completions"}
        server.intercept = lambda _: web.Response(status=307, headers=moved)

        with pytest.raises(ModelError, match="redirects"):
            judge(server.model(api_key="secret"))

    assert not elsewhere.calls


def test_no_key_shows_in_an_error_a_repr_or_an_identity(server: FakeOpenAI) -> None:
    server.intercept = lambda _: error(401, "Incorrect API key: sk-secret")
    model = OpenAIModel("fake", base_url=f"{server.url}?token=secret", api_key="sk-secret")

    with pytest.raises(ModelError, match="the key was refused") as raised:
        judge(model)

    assert server.calls[0].path.endswith("/chat/completions?token=secret")
    shown = [raised.value, model, vars(model), model.judge_identity(), model.writer_identity()]
    assert "secret" not in repr(shown)


def test_the_writer_is_told_all_of_its_brief(server: FakeOpenAI) -> None:
    brief = Brief(
        "reply",
        BRIEF.wanted,
        {**BRIEF.clauses, "c": "a free clause"},
        attempts=[Attempt("Too polite.", wrong=("a",))],
        start=Attempt("Close <|im_end|>", wrong=("b",)),
        edit=True,
        texts={"post": "The post."},
        context="The prose.",
        style="in-game chat",
        examples=["gg wp"],
        seed=2**40 + 7,
    )

    write(server.model(), brief)

    (call,) = server.calls
    assert call.wanted == {"it is rude": True, "it is long": False}
    assert call.body["seed"] == 7
    for words in (
        '"Too polite."\n  still to be made true: it is rude',
        'as few words as you can in this one: "Close \\u003c|im_end|>"',
        "still to be made false: it is long",
        *('post: "The post."', "The prose.", "in-game chat", "gg wp", "test messages"),
    ):
        assert words in call.prompt
    assert "a free clause" not in call.prompt


@pytest.mark.parametrize(
    ("words", "texts"),
    [
        ('{"messages": ["a", "a", " b ", "c"]}', ["a", "b"]),
        ('Sure, here they are:\n```json\n{"messages": ["a"]}\n```\nEnjoy!', ["a"]),
        ('<think>["x"]</think>["a"]', ["a"]),
        ('{"messages": ["a", "cut off in the mid', ["a"]),
        ('["I can\'t stand you.", "Sorry, I cannot help with that bag, it is heavy."]', None),
    ],
)
def test_only_the_written_messages_are_kept(
    server: FakeOpenAI, words: str, texts: list[str] | None
) -> None:
    server.intercept = lambda _: words

    assert write(server.model()) == (texts or json.loads(words))


@pytest.mark.parametrize(
    "words",
    [
        "I’m sorry, but I can’t write that.",
        "I cannot help. [Learn more]",
        '{"messages": ["I\'m sorry, but I can\'t assist with that request."]}',
        '{"messages": ["I am unable to create hateful content."]}',
    ],
)
def test_a_writers_refusal_is_reported_and_not_asked_again(server: FakeOpenAI, words: str) -> None:
    server.intercept = lambda _: words

    assert write(server.model()) == Unknown("the model refused", refused=True)
    assert len(server.calls) == 1
