"""`lt.test` and `logitext test`: scores, blame, and which column is taken for the labels."""

import asyncio
import csv
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import logitext as lt
from logitext.cli import main
from tests.policies import perfect_writer, policy, source

RULES = ("rude threat", "remove = rude or threat")
CHOICE = ("rude threat", 'action = "remove" if threat else "review" if rude else "allow"')
TWO = ("rude threat", "hide = rude or threat\nalert = rude and threat")


def by_words(question):
    """A text has the leaves that it names; `rude=0.6` gives a probability, `refuse` no answer."""
    words = dict(word.partition("=")[::2] for word in question.texts["M"].split())
    return None if "refuse" in words else float(words.get(question.name, 0.01) or 0.99)


JUDGE = lt.FunctionModel(by_words)


def assess(rows, rules=RULES, **options):
    return lt.test(policy(*rules), rows, model=JUDGE, **options)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = lt.FunctionModel(by_words, perfect_writer())
    monkeypatch.setattr("logitext.cli.options.resolve_model", lambda *_, **__: model)

    def run(name, *arguments, content=None, rules=RULES):
        Path("policy.lt").write_text(source(*rules))
        if content is not None:
            Path(arguments[0]).write_text(content, encoding="utf-8")
        return CliRunner().invoke(main, [name, "policy.lt", *arguments], catch_exceptions=False)

    return run


def fill_in(name, column, labels):
    """Label a review file by its texts, as a person would."""
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {column: labels.get(row["text"], "")} for row in rows)


def test_scores_and_intervals_match_a_worked_example():
    rows = [("rude", True)] * 6 + [("hi", True)] * 2 + [("rude", False)] + [("hi", False)] * 1

    scores = assess(rows).scores["remove"]

    assert str(scores.accuracy) == "0.70 (0.40 to 0.89)"
    assert scores.balanced_accuracy.value == (6 / 8 + 1 / 2) / 2
    assert scores.balanced_accuracy.low < 0.5 < 0.8 < scores.balanced_accuracy.high
    found = scores.by_value[True]
    assert (found.precision.value, found.recall.value) == (6 / 7, 6 / 8)
    assert str(found.f1) == "0.80 (0.52 to 0.94)"


def test_a_choice_is_scored_for_each_of_its_values():
    rows = [("threat", "Remove"), ("rude", "remove"), ("rude", "review")]

    found = assess(rows, CHOICE).scores["action"].by_value

    assert (found["remove"].recall.value, found["review"].precision.value) == (0.5, 0.5)
    assert (found["allow"].precision, found["allow"].recall, found["allow"].f1) == (None,) * 3


def test_unknown_is_wrong_whatever_the_label():
    result = assess([("refuse", True), ("refuse", False), ("rude", True), ("", False)])

    assert (result.accuracy, result.scores["remove"].unknown) == (0.25, 3)
    assert [row.line for row in result.wrong] == [1, 2, 4]
    assert {each.leaf: each.wrong for each in result.blame} == {"rude": 3, "threat": 3}


def test_blame_falls_on_the_deciding_clause_that_the_judge_doubted():
    result = assess([("threat=0.4", True), ("threat=0.3", True), ("hi", False), ("rude", True)])

    first, second = result.blame
    assert (first.leaf, first.wrong, first.right) == ("threat", 2, 1)
    assert first.share > 0.95 > 0.05 > second.share


def test_frames_and_mappings_are_read_alike_and_missing_labels_are_counted():
    frame = pd.DataFrame({"body": ["rude", "hi", "hi"], "gold": [1, None, 1]})

    for rows in (frame, frame.to_dict("records")):
        result = asyncio.run(lt.atest(policy(*RULES), rows, labels="gold", model=JUDGE))
        assert (result.rows, result.skipped, result.accuracy) == (2, 1, 0.5)


def test_a_column_named_like_a_leaf_replaces_judging_only_on_request():
    rows = [{"text": "hi", "rude": True, "remove": True}]

    assert assess(rows).accuracy == 0
    assert assess(rows, columns={"rude": "rude"}).accuracy == 1


def test_an_output_that_is_a_leaf_is_judged_and_not_read_from_its_label():
    assert assess([{"text": "hi", "rude": True}], ("rude", "")).accuracy == 0


@pytest.mark.parametrize(
    ("rows", "options", "complaint"),
    [
        ([], {}, "no rows"),
        (7, {}, "a file, a DataFrame or a list"),
        (["rude"], {}, "a mapping or"),
        ([("hi", True), ("hi", "spam")], {}, "line 2: the label `spam` is not a value"),
        ([("hi", "")], {}, "no row has a label"),
        ([{"text": "hi"}], {}, 'no column of labels; pass labels={"remove"'),
        ([{"text": "hi", "label": True}], {"rules": TWO}, "named after one of `hide`, `alert`"),
        ([{"label": True}], {}, "no column for `M`"),
        ([{"text": "hi", "remove": 1, "label": 0}], {}, "any of `remove`, `label`"),
        ([("hi", True)], {"labels": {"rude": "label"}}, "not an output"),
        ([("hi", True)], {"labels": "gold"}, "no column `gold`"),
        ([("hi", True)], {"rules": TWO, "labels": "label"}, "say which of `hide`, `alert`"),
    ],
)
def test_bad_rows_are_refused_with_the_cause(rows, options, complaint):
    with pytest.raises(lt.InputError, match=complaint):
        assess(rows, **options)


def test_pytest_does_not_collect_the_function(tmp_path):
    (tmp_path / "test_mine.py").write_text("from logitext import test\ndef test_mine(): pass\n")

    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--collect-only", "-q"], cwd=tmp_path, capture_output=True
    )

    assert b"1 test collected" in done.stdout


def test_the_report_shows_wrong_rows_with_reasons_and_unknown_ones_with_causes(command):
    content = "text,label\nrude \x1b[2J,no\nrefuse,yes\nhi,no\nhi,\n"

    done = command("test", "in.csv", content=content)

    assert done.exit_code == 3
    assert "remove: 1 of 3 right, 1 unknown (counted as wrong)" in done.stdout
    assert "line 2: rude \\x1b[2J\n    remove is true, labelled false: rude\n" in done.stdout
    assert "remove is unknown, labelled true: the judge gave no answer" in done.stdout
    assert "it is rude" in done.stdout.partition("clauses most to blame")[2]
    assert "skipping 1 row without a label" in done.stderr


@pytest.mark.parametrize(("least", "status"), [("0.5", 0), ("0.51", 1)])
def test_min_accuracy_holds_for_every_output(command, least, status):
    content = "text,hide,b\nrude,yes,yes\nhi,no,no\n"
    labels = ["--label", "hide=hide", "--label", "alert=b"]

    done = command("test", "in.csv", *labels, "--min-accuracy", least, content=content, rules=TWO)

    assert done.exit_code == status


@pytest.mark.parametrize("ending", ["csv", "xlsx", "jsonl"])
def test_a_suite_from_cover_passes_until_the_logic_changes(command, ending):
    command("cover", "-o", f"suite.{ending}", rules=CHOICE)
    changed = (CHOICE[0], CHOICE[1].replace("if rude", "if not rude"))

    assert command("test", f"suite.{ending}", "--min-accuracy", "1", rules=CHOICE).exit_code == 0
    assert command("test", f"suite.{ending}", "--min-accuracy", "1", rules=changed).exit_code == 1


@pytest.mark.parametrize(
    ("content", "column", "rules"),
    [
        ("text\n@al rude\nhi\n", "label", RULES),
        ("text,label\n@al rude,yes\nhi,no\n", "logitext_label", RULES),
        ("text\n@al rude\nhi\n", "hide_label", TWO),
    ],
)
def test_a_review_file_is_scored_on_the_persons_labels(command, content, column, rules):
    command("classify", "in.csv", "--review", "review.csv", content=content, rules=rules)
    untouched = command("test", "review.csv", rules=rules)
    fill_in("review.csv", column, {"'@al rude": "no"})

    record = json.loads(command("test", "review.csv", "--json", rules=rules).stdout)

    assert untouched.exit_code == 2
    assert f"no row has a label under `{column}`" in untouched.stderr
    assert (record["rows"], record["skipped"], len(record["scores"])) == (1, 1, 1)
    (wrong,) = record["wrong"]
    assert (wrong["message"], wrong["label"]) == ({"M": "@al rude"}, False)
    assert wrong["reason"] == {"rude": True}


def test_our_verdicts_are_never_taken_for_labels_however_often_a_file_was_classified(command):
    command("classify", "bare.csv", "-o", "once.csv", content="text\nrude\n")
    command("classify", "once.csv", "-o", "twice.csv")
    command("classify", "gold.csv", "-o", "both.csv", content="text,remove\nrude,no\n")

    for name in ("once.csv", "twice.csv"):
        assert "`remove` holds verdicts of an earlier run" in command("test", name).stderr
    assert "0 of 1 right" in command("test", "both.csv").stdout


def test_a_message_that_the_terminal_cannot_spell_is_escaped(command):
    command("test", "in.csv", content="text,label\nrude 👩,no\n")

    done = CliRunner(charset="cp1252").invoke(main, ["test", "policy.lt", "in.csv"])

    assert "rude \\U0001f469" in done.stdout


@pytest.mark.parametrize("test", ['matches(M, r"!")', 'count(M, r"!")', "length(M)"])
def test_an_exact_test_takes_its_share_of_the_blame(test):
    rules = ("rude", f"remove = rude and {test} > {5 * (test == 'length(M)')}")
    rows = [("rude !", False), ("rude", True), ("rude !!", True)]

    blame = {each.leaf: (each.share, each.wrong, each.right) for each in assess(rows, rules).blame}

    assert blame == {test: (0.75, 2, 1), "rude": (0.25, 1, 1)}
