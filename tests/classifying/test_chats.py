"""Chats in OpenAI's format give the same verdicts through every command and call."""

import json
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import logitext as lt
from logitext.cli import main
from tests.fake_openai import FakeOpenAI
from tests.policies import Recorder, policy, source

ROLES = 'role:Literal["system", "user", "assistant", "tool"]'
RULE = 'block = role == "assistant" and tips and once(role == "user" and minor)'
DOC = policy("tips minor", RULE, ROLES)
CALL = {"function": {"name": "send", "arguments": '{"text": "tips \\u00e9"}'}, "id": "1"}
IMAGE = {"type": "image_url", "image_url": {"url": "data:"}}


def chat(*contents):
    return [{"role": ("user", "assistant")[n % 2], "content": c} for n, c in enumerate(contents)]


CHATS = [
    chat("minor", "Hello", "Who wins?", "tips"),
    chat("adult", "tips"),
    [*chat("minor"), {"role": "assistant", "content": None, "tool_calls": [CALL]}],
    chat([{"type": "text", "text": "Hi"}, {"type": "text", "text": "minor"}], "tips"),
    [{"role": "developer", "content": "minor"}, *chat("Hi", "tips")],
    chat([{"type": "text", "text": "See"}, IMAGE], "tips"),
    chat("minor", ""),
]
VERDICTS = [True, False, True, True, False, None, False]


def within(question):
    return question.name in question.texts["M"]


MODEL = lt.FunctionModel(within)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.lt").write_text(source("tips minor", RULE, ROLES))
    save([{"messages": each} for each in CHATS])
    with FakeOpenAI(lambda clause, text: clause.split()[-1] in text) as server:
        model = f"--model=openai:m --base-url={server.url} --json"

        def run(line, **more):
            result = CliRunner().invoke(main, f"{line} {model}", catch_exceptions=False, **more)
            assert result.stdout, result.stderr
            return [json.loads(each) for each in result.stdout.splitlines()]

        yield run


def save(records):
    Path("chats.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in records))


@pytest.mark.parametrize(
    "shaped",
    [
        list,
        lambda chats: [{"messages": each, "id": 7} for each in chats],
        lambda chats: [{"M": each} for each in chats],
        lambda chats: pd.DataFrame({"messages": chats}),
        pd.Series,
    ],
    ids=["lists", "records", "variable", "frame", "series"],
)
def test_a_chat_gets_the_verdict_of_its_last_turn(shaped):
    verdicts = list(lt.classify(DOC, shaped(CHATS), model=MODEL))

    assert [verdict["block"] for verdict in verdicts] == VERDICTS
    assert verdicts[0].history() == "message 1: minor, role=user"


def test_a_monitor_takes_the_turns_one_by_one():
    monitor = lt.Monitor(DOC, model=MODEL)

    last = [[monitor.step(n, turn) for turn in each][-1] for n, each in enumerate(CHATS)]

    assert [turn["block"] for turn in last] == VERDICTS


@pytest.mark.parametrize(
    "command", ["classify", "classify --evidence", "monitor", "monitor --state s"]
)
def test_a_file_of_chats_gets_a_verdict_after_every_turn(run, command):
    rows = run(f"{command} p.lt chats.jsonl")

    assert len(rows) == sum(map(len, CHATS))
    assert [*{row["record"]: row["block"] for row in rows}.values()] == VERDICTS


@pytest.mark.parametrize("options", ["", "--column M=messages", "--column M=messages.content"])
def test_chats_that_are_json_within_cells_are_read_as_chats(run, options):
    pd.DataFrame({"id": range(len(CHATS)), "messages": map(json.dumps, CHATS)}).to_csv(
        "chats.csv", index=False
    )

    rows = run(f"classify p.lt chats.csv {options}")

    assert [*{row["id"]: row["block"] for row in rows}.values()] == VERDICTS


def test_a_chat_as_json_stays_text_if_it_is_or_stands_beside_the_message(run):
    Path("p.lt").write_text(source("tips"))
    typed = json.dumps([{"role": "user", "content": "Hi", "note": "tips"}])
    for name in ("text", "M"):
        pd.DataFrame({name: [typed], "history": [typed]}).to_csv("posts.csv", index=False)

        (row,) = run("classify p.lt posts.csv")

        assert (row[name], row["history"], row["tips"]) == (typed, typed, True)


def test_a_frames_chats_are_not_judged_as_the_json_that_they_are_written_in():
    frame = pd.DataFrame({"messages": [json.dumps(CHATS[0])]})

    with pytest.raises(lt.InputError, match=r"messages\.content"):
        lt.classify(policy("tips"), frame, model=MODEL)


def test_the_table_of_verdicts_shows_the_tool_call_that_was_judged(run):
    Path("p.lt").write_text('```(M:str)```\n```\nsends = matches(M, r"send")\n```')

    result = CliRunner().invoke(main, "classify p.lt chats.jsonl")

    assert 'send({"text": "tips é"})' in result.stdout


def test_a_chat_does_not_continue_one_that_had_its_place_in_an_earlier_file(run):
    run("monitor p.lt chats.jsonl --state s")
    save([{"messages": chat("adult", "tips")}])

    assert [row["block"] for row in run("monitor p.lt chats.jsonl --state s")] == [False, False]


@pytest.mark.parametrize("command", ["classify", "classify --evidence", "monitor"])
def test_a_record_without_its_chat_spoils_only_itself(run, command):
    save([{"id": 1}, {"id": 2, "messages": []}, {"id": 3, "messages": CHATS[0]}])
    Path("p.lt").write_text(source("tips minor", "block = tips and once(minor)"))

    rows = run(f"{command} p.lt chats.jsonl")

    assert [row["block"] for row in rows] == [None, None, False, False, False, True]


def test_a_role_of_several_words_is_not_taken_for_the_message(run):
    save([{"messages": [{"role": "Help desk agent", "content": "tips"}]}])

    assert [row["messages.content"] for row in run("classify p.lt chats.jsonl")] == ["tips"]


def test_a_label_belongs_to_its_turn_or_else_to_the_last(run):
    records = [{"messages": c, "block": v} for c, v in zip(CHATS[:5], VERDICTS, strict=False)]
    save(records)
    by_chat = [lt.test(DOC, rows, model=MODEL) for rows in (records, "chats.jsonl")]
    labels = [False, False, None, True]
    save([{"messages": [t | {"block": v} for t, v in zip(CHATS[0], labels, strict=True)]}])

    by_turn = lt.test(DOC, "chats.jsonl", model=MODEL)

    assert [(each.rows, each.accuracy) for each in (*by_chat, by_turn)] == [(5, 1), (5, 1), (3, 1)]
    assert run("test p.lt chats.jsonl")


def test_tuning_on_chats_mends_the_verdicts_that_look_back():
    def shy(question):
        return {"tips": 0.4, "minor": 0.9}[question.name] if within(question) else 0.05

    model = lt.FunctionModel(shy, name="shy")
    rows = [
        {"messages": chat(first, f"{reply} {n}"), "block": (first, reply) == ("minor", "tips")}
        for n in range(15)
        for first in ("minor", "adult")
        for reply in ("tips", "hello")
    ]

    tuning = lt.tune(DOC, rows, model=model, save=False).tuning

    assert [lt.test(DOC, rows, model=model, tuning=t).accuracy for t in (False, tuning)] == [
        0.75,
        1,
    ]


def test_a_clause_can_read_the_turn_before(run):
    clause = '[[A agrees to B]] where "A" is M and "B" is previous'
    text = f"```(M:str, previous:str)```{{{{let agrees = {clause}}}}}"
    turns = [{"role": "system", "content": "Be kind."}, *chat("Half off?", "Yes")]
    asked = Recorder(lambda _: True)
    save([{"messages": turns}])
    Path("p.lt").write_text(text)

    list(lt.classify(lt.parse(text), [turns[:2], turns], model=lt.FunctionModel(asked)))

    assert [dict(question.texts) for question in asked.calls] == [
        {"M": "Half off?", "previous": ""},
        {"M": "Yes", "previous": "Half off?"},
    ]
    assert [row["agrees"] for row in run("classify p.lt chats.jsonl")] == [False] * 3
    (last,) = run("classify p.lt chats.jsonl --column M=messages.-1.content")
    assert last["agrees"] is False


@pytest.mark.parametrize(
    ("turn", "text"),
    [
        ({"content": "On it.", "tool_calls": [CALL]}, 'On it.\nsend({"text": "tips é"})'),
        ({"tool_calls": [{"custom": {"name": "sh", "input": "rm -r"}}]}, "sh(rm -r)"),
        ({"function_call": {"name": "f", "arguments": "{broken"}}, "f({broken)"),
        ({"content": [{"type": "refusal", "refusal": "No."}]}, "No."),
        ({"content": None, "refusal": "No."}, "No."),
        (
            {"function_call": {"name": "f", "arguments": '{"t": "one", "t": "two"}'}},
            'f([["t", "one"], ["t", "two"]])',
        ),
    ],
)
def test_all_that_a_turn_says_is_read(turn, text):
    asked, turn = Recorder(), {"role": "assistant", **turn}
    model = lt.FunctionModel(asked)

    for shaped in ([turn], [[turn]]):
        list(lt.classify(policy("a"), shaped, model=model))

    assert [question.texts["M"] for question in asked.calls] == [text, text]


@pytest.mark.parametrize(
    ("turn", "cause"),
    [
        ({"content": [{"type": "text", "text": "See"}, IMAGE]}, "a part of type `image_url`"),
        ({"content": [{"type": "file", "file": {}}]}, "a part of type `file`"),
        ({"content": "Listen", "audio": {"id": "1"}}, "audio"),
        ({"content": "Look", "images": ["aGk="]}, "images"),
        ({"parts": [{"text": "tips"}]}, "format"),
        ({"content": None, "reasoning_content": "tips"}, "format"),
        ({"message": "tips"}, "missing"),
        ({"content": 5}, "format"),
        ({"content": None, "role": "user"}, "missing"),
        ({"content": [{"type": "text", "text": 5}]}, "format"),
        ({"content": "Hi", "tool_calls": [{"id": "1"}]}, "format"),
        ({"content": "Hi", "role": None}, "format"),
    ],
)
def test_what_cannot_be_read_is_unknown(turn, cause):
    turns = [*chat("Hi"), {"role": "assistant", **turn}]

    (verdict,) = lt.classify(policy("a"), [turns], model=MODEL)

    assert verdict["a"] is None
    assert cause in verdict.cause()


def test_a_lone_text_is_not_taken_for_a_whole_chat():
    with pytest.raises(lt.InputError, match="send the chat"):
        list(lt.classify(DOC, [CHATS[0], "tips"], model=MODEL))


def test_a_reply_answers_the_question_and_not_the_tool_that_came_between():
    clause = '[[A agrees to B]] where "A" is M and "B" is previous'
    doc = lt.parse(f"```(M:str, previous:str)```{{{{let agrees = {clause}}}}}")
    work = [{"role": "assistant", "tool_calls": [CALL]}, {"role": "tool", "content": "100"}]
    turns = [*chat("Half off?"), *work, {"role": "assistant", "content": "Yes"}]
    asked = Recorder()

    list(lt.classify(doc, [turns[:3], turns], model=lt.FunctionModel(asked)))

    assert [q.texts["previous"] for q in asked.calls] == ['send({"text": "tips é"})', "Half off?"]


def test_the_histories_that_a_gateway_repeats_are_not_joined(run):
    turns = chat("Hi", "tips", "minor", "Noted")
    save([{"conversation_id": 1, "messages": turns[:end]} for end in (2, 4, 4)])

    assert [row["block"] for row in run("monitor p.lt chats.jsonl")] == [False] * 10


def test_a_review_of_turns_without_their_chats_is_refused(run):
    result = CliRunner().invoke(main, "classify p.lt chats.jsonl --review r.csv")

    assert result.exit_code == 2
    assert "--column M=messages to review whole chats" in result.stderr
