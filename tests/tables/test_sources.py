"""A row gets the same verdict whether it comes from a file, a pipe, Python or a request."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner

import logitext as lt
from logitext.cli import main
from tests.policies import perfect_model, source
from tests.serving import serving

POLICY = """```(M:str, strikes:int = 0)```
```
remove = strikes > 2 or matches(M, r"legs")
```
"""
DOC = lt.parse(POLICY)


def by_command(folder, rows, *options, piped):
    (folder / "p.lt").write_text(POLICY)
    (folder / "rows.jsonl").write_text(lines := "".join(f"{json.dumps(row)}\n" for row in rows))
    file = "-" if piped else str(folder / "rows.jsonl")
    arguments = ["classify", str(folder / "p.lt"), file, "--json", *options]
    result = CliRunner().invoke(main, arguments, input=lines)
    if result.exit_code == 2:
        raise lt.InputError(result.stderr)
    return [json.loads(line)["remove"] for line in result.stdout.splitlines()]


def by_request(folder, rows):
    (folder / "p.lt").write_text(POLICY)
    with serving([folder / "p.lt"]) as client:
        reply = client.post("/v1/classify", json={"messages": rows})
    if reply.status_code == 400:
        raise lt.InputError(reply.text)
    return [result["outputs"]["remove"]["value"] for result in reply.json()["results"]]


def in_python(rows, **options):
    return [each["remove"] for each in lt.classify(DOC, rows, model=perfect_model(), **options)]


SOURCES = {
    "file": lambda folder, rows: by_command(folder, rows, piped=False),
    "pipe": lambda folder, rows: by_command(folder, rows, piped=True),
    "list": lambda _, rows: in_python(rows),
    "stream": lambda _, rows: in_python(iter(rows)),
    "stream with columns": lambda _, rows: in_python(iter(rows), columns={}),
    "frame": lambda _, rows: in_python(pd.DataFrame(rows)),
    "request": by_request,
}


@pytest.mark.parametrize("way", SOURCES)
@pytest.mark.parametrize("text", ["M", "text"])
def test_a_value_that_a_row_gives_overrides_the_default(tmp_path, way, text):
    rows = [{text: "hi"}] * 35 + [{text: "hi", key: 5} for key in ("strikes", "Strikes")]

    assert SOURCES[way](tmp_path, rows) == [False] * 35 + [True] * 2


@pytest.mark.parametrize("way", SOURCES)
@pytest.mark.parametrize("key", ["strike", "strkies"])
def test_a_near_miss_of_an_input_is_refused(tmp_path, way, key):
    with pytest.raises(lt.InputError, match=f"no `strikes`, but has the near miss '{key}'"):
        SOURCES[way](tmp_path, [{"M": "hi"}, {"M": "hi", key: 5}])


@pytest.mark.parametrize("way", ["list", "request"])
def test_an_input_inside_a_chats_turn_is_read_as_a_rows_is(tmp_path, way):
    def chats(*keys):
        return [[{"role": "user", "content": "hi", key: 5}] for key in keys]

    assert SOURCES[way](tmp_path, chats("id", "strikes", "Strikes")) == [False, True, True]
    with pytest.raises(lt.InputError, match="near miss 'strike'"):
        SOURCES[way](tmp_path, chats("strike"))


@pytest.mark.parametrize("way", sorted(SOURCES.keys() - {"request"}))
def test_a_nested_input_is_read_beside_its_message_and_refused_elsewhere(tmp_path, way):
    rows = [{"data": {"text": "hi"}}, {"data": {"text": "hi", "Strikes": 5}}]

    assert SOURCES[way](tmp_path, rows) == [False, True]
    with pytest.raises(lt.InputError, match=r"but has `user\.strikes`"):
        SOURCES[way](tmp_path, [{"text": "hi", "user": {"strikes": 5}}])


@pytest.mark.parametrize("way", ["file", "pipe", "list", "stream"])
def test_an_input_is_read_at_the_top_even_if_other_rows_have_it_beside_the_message(tmp_path, way):
    rows = [{"data": {"text": "hi", "strikes": 1}}, {"data": {"text": "hi"}, "strikes": 5}]

    assert SOURCES[way](tmp_path, rows) == [False, True]


@pytest.mark.parametrize("way", ["file", "list", "frame"])
def test_an_infinite_value_is_unknown_and_not_the_default(tmp_path, way):
    assert SOURCES[way](tmp_path, [{"M": "hi", "strikes": float("inf")}]) == [None]


def test_a_near_miss_is_no_mistake_once_the_input_has_a_column_or_a_value():
    rows = [{"M": "hi", "strike": 5}]

    assert in_python(rows, columns={"strikes": "strike"}) == [True]
    assert in_python(rows, given={"strikes": 0}) == [False]


def test_other_words_are_not_near_misses():
    doc = lt.parse(source("rude", "remove = rude and age > 1", "age: int = 2, flag_1 = False"))
    row = {"M": "rude", "page": 1, "flag_2": True}

    assert [each["remove"] for each in lt.classify(doc, [row], model=perfect_model())] == [True]


def test_a_mapping_may_give_a_clause_beside_other_keys():
    doc = lt.parse(source("rude", "remove = rude"))
    rows = [{"rude": True}, {"id": 1, "M": "hi", "rude": True}, {"id": 2}]

    verdicts = lt.classify(doc, rows, model=perfect_model())

    assert [each["remove"] for each in verdicts] == [True, True, None]


def test_mappings_that_give_every_clause_need_no_text():
    rows = [{"id": "a1", "note": "seen by Ann", "rude": True}]

    (verdict,) = lt.classify(lt.parse(source("rude")), rows, model=lt.FunctionModel())

    assert verdict["rude"] is True


def test_a_request_is_not_advised_to_pass_pythons_keywords(tmp_path):
    with pytest.raises(lt.InputError, match="give it under the key `strikes`"):
        by_request(tmp_path, [{"M": "hi", "strike": 5}])


def test_a_monitor_reads_a_respelt_input():
    with lt.Monitor(DOC, model=perfect_model()) as monitor:
        assert monitor.step("ann", {"M": "hi", "Strikes": 5})["remove"] is True


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(
    ("column", "verdicts"),
    [
        ("messages.-1.content", [False]),
        ("messages.0.content", [True]),
        ("messages.content", [True, False]),
        ("title", [False]),
    ],
)
def test_no_guess_overrides_the_column_that_is_named(tmp_path, piped, column, verdicts):
    chat = {"title": "Bob", "messages": [{"content": "I break legs"}, {"content": "Please no."}]}

    assert by_command(tmp_path, [chat], f"--column=M={column}", piped=piped) == verdicts


def test_a_chat_message_that_is_json_within_a_cell_is_read_by_its_path():
    frame = pd.DataFrame({"input": ['{"role": "user", "content": "your \\u006cegs"}']})

    assert in_python(frame) == in_python(frame, columns={"M": "input.content"}) == [True]
    with pytest.raises(lt.InputError, match=r"holds objects.*`input\.content`"):
        in_python(frame, columns={"M": "input"})


@pytest.mark.parametrize("way", SOURCES)
@pytest.mark.parametrize("text", ["M", "text"])
def test_a_message_that_someone_typed_as_a_chats_json_is_judged_whole(tmp_path, way, text):
    turn = {"role": "user", "content": "hi", "aside": "your legs"}

    for typed in (turn, [turn]):
        assert SOURCES[way](tmp_path, [{"id": 1, text: json.dumps(typed)}]) == [True]


def test_a_misplaced_input_is_refused_by_a_monitor_and_in_a_lone_turn():
    nested, model = {"user": {"strikes": 5}}, perfect_model()

    with pytest.raises(lt.InputError, match=r"user\.strikes"):
        lt.Monitor(DOC, model=model).step("a", {"M": "Hi", **nested})
    with pytest.raises(lt.InputError, match=r"user\.strikes"):
        list(lt.classify(DOC, [{"role": "user", "content": "Hi", **nested}], model=model))
