"""What `lint` says of a policy's words: hard clauses, and harmless messages that get flagged."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import logitext as lt
from logitext.analysis.lint.harmless import MESSAGES
from logitext.cli import main
from tests.fake_openai import FakeOpenAI
from tests.policies import Recorder, source

ROOT = Path(__file__).parents[2]


def notes(words):
    findings = lt.lint(text=f"```(M:str)``` {{{{let v = [[{words}]]}}}}")
    assert findings.ok
    return findings


@pytest.mark.parametrize(
    ("words", "cue", "fault"),
    [
        ("Do not post spam", "Do not", "as a rule"),
        ("Users must be polite", "Users must", "as a rule"),
        ("Ads that lie are banned.", "Ads that lie are banned.", "as a rule"),
        ("it breaks this\n  policy", "this\n  policy", "prose"),
        ("it promotes such content", "such content", "prose"),
        ("it asks for any of the above", "of the above", "prose"),
        ("İİ it is rude, UNLESS it is a joke", "UNLESS", "exception"),
        ("it names a person and contains an address", "and contains", "two statements"),
        ("it is not posted without consent", "not posted without", "double negative"),
        ("it is " + "very " * 29 + "long", "it is " + "very " * 28 + "v", "over 30 words"),
        ("it names {{forsome [[a cat]], [[a dog]]}} except in jest", "except", "exception"),
        ("it names {{forsome [[a cat]], [[a dog but not a pup]]}}", "but not", "exception"),
    ],
)
def test_hard_wording_gets_one_note_at_its_cue(words, cue, fault):
    (note,) = notes(words)

    assert (note.code, note.span.text) == ("hard-wording", cue)
    assert fault in note.message


@pytest.mark.parametrize(
    "words",
    [
        "it says that someone will be hurt unless they pay",
        'it contains "do not share, unless asked"',
        "it complains smoking is banned",
        "it is about salt and pepper",
        "it names no price and no date",
        "it shows such content as gore",
        "it does not name a price",
    ],
)
def test_plain_wording_gets_no_note(words):
    assert not notes(words)


def test_no_shipped_clause_is_hard():
    for path in [*ROOT.glob("benchmarks/*/*.lt"), *ROOT.glob("examples/*.lt")]:
        assert "hard-wording" not in [each.code for each in lt.lint(path)], path


def polite_questions(question):
    return question.name == "curious" and "?" in question.texts["M"]


QUESTIONS = sum("?" in text for text in MESSAGES)


def tried(code, inputs="", judge=polite_questions, **options):
    text = source("rude curious", code, inputs)
    return lt.lint(text=text, model=lt.FunctionModel(judge), **options)


@pytest.mark.parametrize(
    "code",
    [
        "x = rude or curious",
        'x = "remove" if rude else "review" if curious else "allow"',
        "x = once(rude) or curious",
    ],
)
def test_the_clause_that_flags_harmless_messages_is_named(code):
    (warning,) = findings = tried(code)

    assert not findings.ok
    assert (warning.code, warning.span.text) == ("flags-harmless", "curious")
    assert warning.message == f"`x` flags {QUESTIONS} of {len(MESSAGES)} harmless messages"
    assert "the pool is open" in warning.hint


def test_a_policy_that_flags_no_harmless_message_passes():
    assert not tried("x = rude and not curious")


def test_which_values_flag_is_asked_for_and_not_guessed():
    judge = Recorder(polite_questions)

    assert not tried("x = rude or not curious", judge=judge).complete
    assert not judge.calls
    (warning,) = tried("x = rude or not curious", flag="x")
    assert warning.name == "x"
    assert f"flags {len(MESSAGES) - QUESTIONS} of" in warning.message


def test_a_message_without_a_verdict_is_not_taken_for_passed():
    code = "x = rude or (curious and new)"

    (note,) = tried(code, "new")

    assert (note.code, "`new` is not given" in note.hint) == ("undetermined", True)
    assert not tried(code, "new", given={"new": True}).ok
    assert not tried(code, "new", given={"new": False})
    assert not tried("x = rude or curious", judge=lambda _: None).complete


def test_options_without_a_model_are_refused():
    with pytest.raises(lt.InputError, match="`flag` without a `model`"):
        lt.lint(text=source("a"), flag="a")


def test_the_command_asks_only_a_model_that_it_is_given(tmp_path, monkeypatch):
    (path := tmp_path / "p.lt").write_text(source("a b", "x = a or (b and new)", "new"))
    monkeypatch.setenv("LOGITEXT_MODEL", "no such model")

    def lint(*arguments):
        return CliRunner().invoke(main, ["lint", str(path), *arguments], catch_exceptions=False)

    with FakeOpenAI(lambda clause, _: clause == "it is b") as server:
        done = lint("--model=openai:m", f"--base-url={server.url}", "--set=new=yes", "--json")

    assert done.exit_code == 1
    assert [each["name"] for each in json.loads(done.stdout)["findings"]] == ["b"]
    assert lint().exit_code == 0
    assert "--timeout needs --model" in lint("--timeout=0").stderr
