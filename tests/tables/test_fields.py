"""The message is found in exports as services write them, or the candidates are shown."""

import json

import pytest
from click.testing import CliRunner

import logitext as lt
from logitext.classifying.values import read_message
from logitext.cli import main
from logitext.tables.messages import MessageColumns, chosen_texts, texts_in, wanted_columns
from logitext.tables.reading import read_table
from tests.fake_openai import FakeOpenAI
from tests.policies import perfect_model, policy, source

DOC = policy("rude", "remove = rude")
A, B = "you are rude", "good morning all"


def saved(folder, content):
    """Text is saved as CSV, a tuple as JSON Lines, and anything else as one JSON document."""
    path = folder / ("export.csv" if isinstance(content, str) else "export.json")
    if isinstance(content, tuple):
        content = "\n".join(map(json.dumps, content))
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
    return path


def read(path, doc=DOC, **chosen):
    table = read_table(path, names=wanted_columns(doc, chosen), texts=chosen_texts(doc, chosen))
    source = MessageColumns(doc, table.columns, table.sample, chosen=chosen)
    return [read_message(doc, source.message(row.cells), {}) for row in table]


def texts(path, **chosen):
    return [message.texts.get("M") for message in read(path, **chosen)]


def each(make):
    return [make(text) for text in (A, B)]


def slack(text):
    section = {"type": "rich_text_section", "elements": [{"type": "text", "text": text}]}
    blocks = [{"type": "rich_text", "elements": [section]}]
    return {"type": "message", "user_profile": {"real_name": "A B"}, "text": text, "blocks": blocks}


def task(text):
    choice = {"value": {"choices": ["yes" if text == A else "no"]}, "type": "choices"}
    return {
        "annotations": [{"result": [choice]}],
        "file_upload": "a1-b.csv",
        "data": {"text": text},
    }


REDDIT = {
    "kind": "Listing",
    "data": {
        "after": "t3_x",
        "children": each(
            lambda t: {"data": {"title": "Look here", "selftext": t, "link_flair_text": "Big news"}}
        ),
    },
}
CLEAR = {
    "envelope": {"status": "success", "data": each(lambda t: {"text": t})},
    "pages": tuple(each(lambda t: {"status": "success", "data": [{"text": t}]})),
    "event": tuple(each(lambda t: {"id": 1, "channel": "general", "data": {"text": t}})),
    "strings under a key": {"source": "web form", "messages": [A, B]},
    "rows under a message's name": {"content": each(lambda t: {"id": 1, "type": "a", "text": t})},
    "label_text": f"text,label,label_text\n{A},1,hate speech\n{B},0,not hate speech\n",
    "Label Studio": each(task),
    "Slack": each(slack),
    "Discord": {
        "guild": {"id": "1", "name": "Chess club"},
        "channel": {"name": "general", "topic": "Talk about openings, endgames and anything else"},
        "messages": each(
            lambda t: {"id": "2", "content": t, "author": {"name": "a"}, "embeds": []}
        ),
    },
    "Telegram": {
        "name": "Chess club",
        "messages": [
            {
                "id": 1,
                "from": "A B",
                "text": ["you are ru", {"type": "bold", "text": "de"}],
                "text_entities": [{"type": "plain", "text": "you are ru"}],
            },
            {"id": 2, "from": "C D", "text": B},
        ],
    },
    "OpenAI": (
        {
            "model": "gpt",
            "messages": [
                {"role": "user", "content": [{"type": "text", "text": A}]},
                {"role": "assistant", "content": B},
            ],
        },
    ),
    "Gemini": {"contents": each(lambda t: {"role": "user", "parts": [{"text": t}]})},
    "tweets": {
        "data": each(lambda t: {"id": "1", "text": t, "entities": {"hashtags": [{"text": "x"}]}}),
        "includes": {"users": [{"name": "A B", "description": "I write about chess and tea"}]},
    },
}


@pytest.mark.parametrize("export", CLEAR)
def test_the_messages_of_an_export_are_found(tmp_path, export):
    assert texts(saved(tmp_path, CLEAR[export])) == [A, B]


UNCLEAR = {
    "data.children.data.selftext": REDDIT,
    "selftext": f"title,selftext,link_flair_text\nA much longer title,{A},News\nAnd so,{B},News\n",
    "data.text": {
        "message": "Fetched all the rows that match",
        "data": each(lambda t: {"text": t}),
    },
    "data.message": tuple(each(lambda t: {"message": "OK", "data": {"message": t}})),
    "tickets.description": {"tickets": each(lambda t: {"subject": "My bill", "description": t})},
    "comments.body": {"comments": each(lambda t: {"body": t, "html_body": f"<p>{t}</p>"})},
    "extended_tweet.full_text": each(lambda t: {"text": t[:5], "extended_tweet": {"full_text": t}}),
    "data.note": {
        "message": "Fetched all of the rows that match",
        "data": each(lambda t: {"note": t}),
    },
    "response": f"prompt,response\nTell me what you think of me,{A}\nNow greet us all,{B}\n",
    "said": f"review,said\npending,{A}\ndone,{B}\n",
    "words": f"badge_text,words\nOne of our oldest members,{A}\nOne of our newest members,{B}\n",
}


@pytest.mark.parametrize("path", UNCLEAR)
def test_a_doubt_shows_candidates_with_samples_and_choosing_one_settles_it(tmp_path, path):
    file = saved(tmp_path, UNCLEAR[path])

    with pytest.raises(lt.InputError, match=rf'"M": "COLUMN".*`{path}` \("{A}"\)'):
        texts(file)
    assert texts(file, M=path) == [A, B]


@pytest.mark.parametrize(
    "row",
    [
        {"status": "success"},
        {"room": "general"},
        {"label_text": "a b"},
        {"room": "Chess club", "said": "die"},
    ],
)
def test_a_code_or_a_label_is_not_judged_for_want_of_a_message(tmp_path, row):
    with pytest.raises(lt.InputError, match="cannot tell which column"):
        texts(saved(tmp_path, ({"id": 1, **row},)))


def test_an_envelopes_message_is_not_taken_for_a_variable_of_that_name(tmp_path):
    doc = lt.parse('```(message:str)``` {{let rude = [[it is rude]] where "it" is message}}')

    with pytest.raises(lt.InputError, match=r"`data\.text`"):
        read(saved(tmp_path, {"message": "all is well", "data": [{"text": A}]}), doc)


def test_variables_are_found_by_name_among_the_rows_under_a_key(tmp_path):
    doc = policy("rude", "remove = rude", "title: str, selftext: str")

    first, _ = read(saved(tmp_path, REDDIT), doc, M="link_flair_text")

    assert first.texts == {"M": "Big news", "title": "Look here", "selftext": A}


def test_an_input_is_read_from_beside_the_message_and_not_from_any_depth(tmp_path):
    doc = policy("rude", "remove = rude and count > 1 and not admin", "count: int, admin")
    export = {"count": 50, "data": [{"text": A, "count": 2, "replied_to": {"admin": True}}]}

    (message,) = read(saved(tmp_path, export), doc)

    assert message.values == {"count": 2}


def test_a_text_whose_name_occurs_at_two_depths_must_be_chosen(tmp_path):
    doc = policy("rude", "remove = rude", "title: str")
    export = ({"title": "New post", "data": {"title": B, "text": A}},)

    with pytest.raises(lt.InputError, match=r'`title`, `data\.title`; pass columns=."title"'):
        read(saved(tmp_path, export), doc)


def test_a_chosen_field_may_first_appear_late_in_the_file(tmp_path):
    events = (*[{"data": {"joined": 1}}] * 40, {"data": {"said": A}})

    assert texts(saved(tmp_path, events), M="data.said")[-1] == A


def test_rows_under_a_key_keep_what_surrounds_them_and_no_record_is_dropped(tmp_path):
    chats = ({"id": "a", "messages": [{"id": 1, "text": A}]}, {"id": "b", "messages": []})

    assert [row.cells for row in read_table(saved(tmp_path, chats))] == [
        {"record": 1, "id": "a", "messages.id": 1, "messages.text": A},
        {"record": 2, "id": "b"},
    ]


def test_a_part_that_cannot_be_read_leaves_the_text_unknown(tmp_path):
    parts = [{"type": "text", "text": B}, {"type": "text", "value": A}]

    assert texts(saved(tmp_path, ({"content": parts},)), M="content") == [None]


def test_labels_are_read_by_path(tmp_path):
    labels = {"remove": "annotations.0.result.0.value.choices.0"}

    report = lt.test(DOC, saved(tmp_path, each(task)), labels=labels, model=perfect_model())

    assert (report.rows, report.accuracy) == (2, 1)


@pytest.mark.parametrize(
    "command",
    [
        "classify p.lt FILE",
        "monitor p.lt FILE --key chat.id",
        "test p.lt FILE --label remove=data.verdict",
        "diff p.lt p.lt --on FILE --ask",
        "cover p.lt --seed-with FILE",
    ],
)
def test_every_command_judges_the_nested_text_and_nothing_else(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.lt").write_text(source("rude", "remove = rude"))
    rows = each(lambda t: {"verdict": t == A, "content": [{"type": "text", "text": t}]})
    file = saved(tmp_path, {"status": "success", "chat": {"id": "c"}, "data": rows})
    judged = set()

    def judge(clause, text):
        judged.add(text)
        return 0.9 if "rude" in text else 0.1

    with FakeOpenAI(judge=judge) as server:
        model = ["--model", "openai:fake", "--base-url", server.url]
        result = CliRunner().invoke(main, [*command.replace("FILE", file.name).split(), *model])

    assert (result.exit_code, judged) == (0, {A, B}), result.output


def test_nested_and_joined_texts_are_among_those_to_erase(tmp_path):
    for export in ("event", "Telegram"):
        assert {A, B} <= set(texts_in(read_table(saved(tmp_path, CLEAR[export]))))


def amounts(folder, *cells):
    content = "text;amount\n" + "".join(f"hi;{cell}\n" for cell in cells)
    return read(saved(folder, content), policy("rude", "large = amount > 9", "amount: real"))


@pytest.mark.parametrize(
    ("cell", "other", "meant"),
    [
        ("1.500", "1.500,00", 1500),
        ("1.500", "17,5", 1500),
        ("1,500", "17,5", 1.5),
        ("1.500", "0.125", 1.5),
        ("1,500", "1,234,567", 1500),
        ("-1.234.567,50", "1", -1234567.5),
        ("1 500,25", "1", 1500.25),
        ("1\xa0500", "1", 1500),
        ("1'500.25", "1", 1500.25),
        ("１２．５", "1", 12.5),
        ("12,34,567", "1", 1234567),
    ],
)
def test_a_number_is_read_in_the_notation_that_its_column_shows(tmp_path, cell, other, meant):
    first, *_ = amounts(tmp_path, cell, *["7"] * 50, other)

    assert first.values == {"amount": meant}


@pytest.mark.parametrize("cells", [["1.500"], ["1,500", "7"], ["1.500", "2.5", "2,5"]])
def test_a_number_with_two_meanings_is_unknown_with_the_cause(tmp_path, cells):
    first, *_ = amounts(tmp_path, *cells)

    assert not first.values
    assert "decimals or thousands" in first.faults["amount"]
