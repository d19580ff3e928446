"""`logitext classify`, against a server on loopback."""

import csv
import datetime
import json
from pathlib import Path

import openpyxl
import pytest
from click.testing import CliRunner

import logitext as lt
from logitext.cli import main
from logitext.tables.reading import read_table
from logitext.tables.writing import write_table
from tests.fake_openai import FakeOpenAI, error
from tests.policies import source

POLICY = source("rude threat", "remove = rude or threat")


def by_words(clause, text):
    """A text has the leaves that it names; `rude=0.6` gives a probability, `refuse` a refusal."""
    leaf = clause.split()[2].strip(".")
    words = dict(word.partition("=")[::2] for word in text.split())
    return None if "refuse" in words else float(words.get(leaf, 0.01) or 0.99)


@pytest.fixture
def server():
    with FakeOpenAI(judge=by_words) as running:
        yield running


@pytest.fixture
def classify(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(content, *arguments, name="in.csv", policy=POLICY):
        Path("policy.lt").write_text(policy)
        if content is not None and name != "-":
            Path(name).write_text(content, encoding="utf-8")
        model = ["--model", "openai:fake", "--base-url", server.url]
        command = ["classify", "policy.lt", name, *model, *arguments]
        return CliRunner().invoke(main, command, input=content, catch_exceptions=False)

    return run


def rows_of(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_people_get_a_table_of_verdicts_with_reasons(classify):
    result = classify("id,text,label\n1,so rude,x\n2,hello,y\n")

    assert [line.split() for line in result.stdout.splitlines()] == [
        ["line", "message", "remove", "sure", "because"],
        ["2", "so", "rude", "true", "0.99", "rude"],
        ["3", "hello", "false", "0.98", "not", "rude,", "not", "threat"],
    ]
    assert "remove: 1 true, 1 false" in result.stderr
    assert result.stderr.splitlines()[-1].startswith("2 rows in ")
    assert result.exit_code == 0


def test_each_of_several_outputs_gets_its_own_line_and_columns(classify):
    policy = source("rude threat", 'mute = rude\naction = "ban" if threat else "allow"')

    listed = classify("text\nthreat\n", policy=policy).stdout
    classify(None, "-o", "out.csv", policy=policy)

    assert "mute: false" in listed.splitlines()[1]
    assert "action: ban" in listed.splitlines()[2]
    (row,) = rows_of("out.csv")
    assert (row["action"], row["action_reason"], row["mute_reason"]) == (
        "ban",
        "threat",
        "not rude",
    )


@pytest.mark.parametrize("arguments", [[], ["--json"], ["--column", "M=gone"]])
def test_a_file_cannot_send_control_sequences_to_the_terminal(classify, arguments):
    result = classify("id\x1b[2J,text\n1,\x1b]0;x\x07 \x9b2J \u202e\x08 rude\n", *arguments)

    assert "[2J" in result.output or "]0;x" in result.output
    assert result.output.replace("\n", "").isprintable()


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "jsonl", "json"])
def test_a_result_file_keeps_the_users_columns_and_order(classify, ending):
    result = classify("id;Text;remove\n007;rude;mine\nNA;null;\n", "-o", f"out.{ending}")

    table = read_table(f"out.{ending}")
    assert table.columns[:4] == ["id", "Text", "remove", "logitext_remove"]
    assert [[str(row.cells[name]).lower() for name in table.columns[:4]] for row in table] == [
        ["007", "rude", "mine", "true"],
        ["na", "null", "", "false"],
    ]
    assert result.stdout == ""


def test_json_results_carry_an_audit_trail(classify):
    (record,) = records(classify("id,text\n1,rude=0.8\n", "--json"))

    time = datetime.datetime.fromisoformat(record["audit"].pop("time"))
    assert time.utcoffset() == datetime.timedelta(0)
    assert record == {
        "id": "1",
        "text": "rude=0.8",
        "remove": True,
        "remove_confidence": 0.802,
        "remove_reason": {"rude": True},
        "unknown_cause": None,
        "audit": {
            "format": 2,
            "policy": f"sha256:{lt.parse(POLICY).digest}",
            "model": "openai:fake",
            "revision": "fake-0001",
            "given": {},
            "probabilities": pytest.approx({"rude": 0.8, "threat": 0.01}),
            "repaired": {},
        },
    }


def test_a_key_that_a_pipe_reveals_late_is_not_overwritten(classify):
    piped = '{"text": "a"}\n{"text": "rude", "remove": "mine"}\n'

    late = records(classify(piped, "--json", name="-"))[1]

    assert (late["remove"], late["remove_2"]) == (True, "mine")


@pytest.mark.parametrize(
    "piped", ["rude\nhello\n", "id,text\n1,rude\n2,hello\n", '{"body": "rude"}\n{"body": "hello"}']
)
def test_standard_input_is_recognised_by_its_first_line(classify, piped):
    result = classify(piped, "--json", name="-")

    assert [record["remove"] for record in records(result)] == [True, False]


def test_an_empty_pipe_is_no_rows(classify):
    result = classify("", "--format", "jsonl", name="-")

    assert (result.exit_code, result.stdout) == (0, "")


def test_empty_and_refused_rows_are_unknown_with_their_cause(classify, server):
    result = classify("id,text\n1,\n2\n3,refuse\n4,rude\n", "-o", "out.csv")

    rows = rows_of("out.csv")
    assert [row["remove"] for row in rows] == ["", "", "", "true"]
    assert [row["unknown_cause"] for row in rows[:2]] == ["`M` is empty", "`M` is missing"]
    assert "refus" in rows[2]["unknown_cause"]
    assert {call.text for call in server.calls} == {"refuse", "rude"}
    assert "1 unknown, first on line 2: `M` is empty" in result.stderr
    assert result.exit_code == 3


def test_a_workbooks_number_is_a_message_and_its_error_is_not(classify, server):
    book = openpyxl.Workbook()
    for cell in ("text", 911, "#NAME?"):
        book.active.append([cell])
    book.save("in.xlsx")

    result = classify(None, "--json", name="in.xlsx")

    assert [(each["text"], each["remove"]) for each in records(result)] == [
        (911, False),
        ("#NAME?", None),
    ]
    assert [call.text for call in server.calls] == ["911"]


def test_inputs_come_from_a_column_of_their_name_or_from_set(classify):
    policy = source("rude", "remove = rude and not is_admin", "is_admin")
    content = "text,Is Admin\nrude,TRUE\nrude,no\nrude,perhaps\n"

    by_column = records(classify(content, "--json", policy=policy))
    by_setting = records(classify(content, "--json", "--set", "is_admin=false", policy=policy))

    assert [each["remove"] for each in by_column] == [False, True, None]
    assert [each["remove"] for each in by_setting] == [True, True, True]


def test_a_column_replaces_a_judgement_only_when_chosen(classify):
    content = "text,rude\nhello,true\n"

    assert records(classify(content, "--json"))[0]["remove"] is False
    assert records(classify(content, "--json", "--column", "rude=rude"))[0]["remove"] is True


def test_review_gets_the_unknown_then_the_least_sure_rows(classify):
    texts = ["rude=0.9", "rude=0.6", "hello", "refuse", "rude=0.45", "rude=0.7"]

    result = classify("\n".join(["text", *texts]), "--review", "review.csv", "--review-size", "4")

    rows = rows_of("review.csv")
    assert [row["text"] for row in rows] == ["refuse", "rude=0.45", "rude=0.6", "rude=0.7"]
    assert [row["label"] for row in rows] == [""] * 4
    assert "(4 of 6 that are in doubt)" in result.stderr


def type_into(name, column, by_text):
    table = read_table(name)
    rows = [row.cells for row in table]
    with write_table(name, list(dict.fromkeys([*table.columns, column]))) as write:
        for cells in rows:
            write(cells | {column: by_text.get(cells["text"].lstrip("'"))})


def typed(name, column):
    return [
        (row.cells["text"].lstrip("'"), row.cells.get(column) or "") for row in read_table(name)
    ]


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "jsonl", "json"])
def test_labels_and_notes_outlast_another_run_even_of_rows_no_longer_chosen(classify, ending):
    name = f"r.{ending}"
    arguments = ["--review", name, "--review-size", "3"]
    classify("id,text\n01,@al rude=0.6\n02,rude=0.7\n03,rude=0.8\n", *arguments)
    type_into(name, "label", {"@al rude=0.6": "yes", "rude=0.8": "no"})
    type_into(name, "note", {"rude=0.7": "ask"})

    for _ in range(2):
        classify("id,text\n01,@al rude=0.6\n02,rude=0.7\n03,rude=0.8\n04,refuse\n", *arguments)

        assert typed(name, "label") == [
            ("refuse", ""),
            ("@al rude=0.6", "yes"),
            ("rude=0.7", ""),
            ("rude=0.8", "no"),
        ]
        assert dict(typed(name, "note"))["rude=0.7"] == "ask"


def test_a_label_that_is_typed_during_the_run_is_kept(classify, server):
    classify("text\nrude=0.6\n", "--review", "r.csv")
    server.intercept = lambda call: type_into("r.csv", "label", {"rude=0.6": "yes"})

    classify("text\nrude=0.6\nrude=0.7\n", "--review", "r.csv")

    assert typed("r.csv", "label") == [("rude=0.6", "yes"), ("rude=0.7", "")]


def test_a_label_that_is_typed_into_the_inputs_own_column_is_kept(classify):
    classify("text,label\nrude=0.6,\n", "--review", "r.csv")
    type_into("r.csv", "label", {"rude=0.6": "yes"})

    classify(None, "--review", "r.csv")

    assert typed("r.csv", "label") == [("rude=0.6", "yes")]


def test_a_review_of_other_outputs_is_replaced_only_if_it_has_no_label(classify):
    other = source("rude threat", "mute = rude\nban = threat")
    classify("text\nrude=0.6\n", "--review", "r.csv", policy=other)
    assert classify(None, "--review", "r.csv").exit_code == 0
    type_into("r.csv", "label", {"rude=0.6": "yes"})

    result = classify(None, "--review", "r.csv", policy=other)

    assert "r.csv is not a review file for these outputs" in result.stderr
    assert typed("r.csv", "label") == [("rude=0.6", "yes")]


@pytest.mark.parametrize("content", [b"id,text\n1,mine\n", b"text,label\n\xe9\x81,yes\n"])
def test_review_replaces_no_file_that_it_cannot_read_as_its_own(classify, server, content):
    Path("r.csv").write_bytes(content)

    result = classify("rude\n", "--review", "r.csv", name="-")

    assert (result.exit_code, server.calls, Path("r.csv").read_bytes()) == (2, [], content)


def test_a_dry_run_counts_what_is_not_stored_and_asks_nothing(classify, server):
    classify("text\na\n")

    result = classify("text\na\nb\nc\nc\n", "--dry-run", "--json", "-o", "out.csv")

    (estimate,) = records(result)
    assert (estimate["requests"], estimate["reused"]) == (2, 2)
    assert estimate["input_tokens"] > 0
    assert len(server.calls) == 1
    assert not Path("out.csv").exists()


def test_a_spent_budget_leaves_unknown_rows_that_a_second_run_completes(classify, server):
    first = classify("text\na\nb\nc\n", "--max-requests", "2", "-o", "out.csv")
    causes = [row["unknown_cause"] for row in rows_of("out.csv")]
    second = classify(None, "-o", "out.csv")

    assert (first.exit_code, second.exit_code) == (3, 0)
    assert sorted(causes) == ["", "", "the budget of 2 requests is spent"]
    assert len(server.calls) == 3


def test_a_run_that_fails_half_way_leaves_the_output_as_it_was(classify, server):
    content = "text\nrude\nlast\n"
    server.intercept = lambda call: error(401, "Bad key.") if call.text == "last" else None

    Path("out.csv").write_text("earlier results")

    result = classify(content, "-o", "out.csv", "--concurrency", "1")

    assert result.exit_code == 2
    assert Path("out.csv").read_text() == "earlier results"
    assert [row["text"] for row in rows_of("out.partial.csv")] == ["rude"]


def test_an_empty_policy_is_refused(classify):
    result = classify("text\na\n", policy="")

    assert "policy.lt has no clause" in result.stderr
    assert result.exit_code == 2


@pytest.mark.parametrize(
    ("content", "arguments", "said"),
    [
        ("id,text\n1,a\n2,b, c\n", [], "in.csv: line 3: 3 cells"),
        (None, [], "cannot read in.csv"),
        ("text\na\n", ["--column", "M=body"], "no column `body`; the columns are `text`"),
        ("text\na\n", ["--column", "text=M"], "no variable `text`"),
        ("text\na\n", ["--column", "remove=text"], "`remove` follows from other values"),
        ("text\na\n", ["--column", "M=text", "--set", "M=b"], "both a value and a column"),
        ("text\na\n", ["-o", "out.doc"], "end its name with"),
        ("text\na\n", ["-o", "gone/out.csv"], "cannot write gone/out.csv"),
        ("text\na\n", ["--review", "./in.csv"], "would be overwritten"),
        ("text\na\n", ["--review", "a.csv", "-o", "a.csv"], "would be overwritten"),
    ],
)
def test_bad_input_is_named_before_anything_is_asked(classify, server, content, arguments, said):
    result = classify(content, *arguments)

    assert said in result.stderr
    assert (result.exit_code, server.calls) == (2, [])
