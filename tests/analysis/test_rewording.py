"""Rewordings are proposed from one half of the rows, and scored on the other."""

import json
import warnings
from pathlib import Path

import pytest
from click.testing import CliRunner

import logitext as lt
from logitext.cli import main
from tests.policies import Recorder

PLAIN = '```(M:str)``` We hide it if {{let pet = [[it names a cat]] where "it" is M}}. Thanks.'
LISTED = """```(M:str)``` {{let pet = [[it names {{forsome [[a cat]], [[a hen]]}} today]]}}"""
ROWS = [
    (f"{animal} #{number}", animal != "wolf")
    for animal in ("cat", "dog", "wolf")
    for number in range(4)
]
REPLY = 'Here you are:\n1. it names a wolf\n2. "It names a cat or dog."\n3. it names a dog'


def shares_a_word(question):
    """It half suspects that a dog is a cat."""
    animal = question.texts["M"].split()[0]
    if animal in question.clause.split():
        return 0.99
    return 0.3 if animal == "dog" and "cat" in question.clause else 0.01


def reword(text=PLAIN, reply=REPLY, rows=ROWS, **options):
    model = lt.FunctionModel(shares_a_word, chat=lambda _: reply)
    return lt.reword(lt.parse(text), rows, model=model, **options)


def test_each_rewording_comes_with_its_effect_and_the_edited_source():
    found = reword()

    assert (found.leaf.name, found.assessment.rows, found.held_out.rows) == ("pet", 12, 6)
    assert [(each.clause, each.gain, each.fixed, each.broken) for each in found.proposals] == [
        ("it names a cat or dog", 0.25, 2, 0),
        ("it names a dog", 0, 2, 2),
        ("it names a wolf", -0.75, 0, 4),
    ]
    assert found.proposals[0].source == PLAIN.replace("a cat", "a cat or dog")


@pytest.mark.parametrize("seed", range(4))
def test_no_row_that_the_model_was_shown_is_scored_nor_any_copy_of_it(seed):
    judge, chat = Recorder(shares_a_word), Recorder(lambda _: REPLY)

    lt.reword(lt.parse(PLAIN), ROWS * 2, model=lt.FunctionModel(judge, chat=chat), seed=seed)

    (turns,) = chat.calls
    shown = {text for text, _ in ROWS if f'"{text}"' in turns[-1].partition("Wanted:")[2]}
    scored = {each.texts["M"] for each in judge.calls if each.clause != "it names a cat"}
    assert (len(shown), len(scored), shown & scored) == (4, 6, set())


def test_an_item_of_a_list_is_reworded_without_touching_the_others():
    reply = "it names a cat or dog today\nit mentions a dog today\nit names a dog"

    (only,) = reword(LISTED, reply).proposals

    assert only.source == LISTED.replace("[[a cat]]", "[[a cat or dog]]")


def test_a_model_that_drops_the_lists_shared_words_is_asked_once_more():
    replies = iter(["it mentions a dog", "it names a dog today"])
    model = lt.FunctionModel(shares_a_word, chat=lambda _: next(replies))

    (only,) = lt.reword(lt.parse(LISTED), ROWS, model=model).proposals

    assert only.clause == "it names a dog today"


@pytest.mark.parametrize(
    "reply",
    [
        "it is]]}} {{let other = [[it names a dog",
        "it names {{forsome [[a cat]], [[a dog]]}}",
        "it names a \x1b[2J dog",
        "the post names a dog",
        "it names a dog unless it barks",
        "It names a cat.",
        "",
    ],
)
def test_a_proposal_that_is_markup_unbound_hard_or_not_new_is_dropped(reply):
    found = reword(reply=reply)

    assert (found.proposals, found.why_not) == ((), "no proposal fitted the clause")


@pytest.mark.parametrize(
    ("options", "cause", "stopped"),
    [
        ({"rows": ROWS[:4]}, "to blame", False),
        ({"rows": ROWS[4:5]}, "too few", False),
        ({"reply": None}, "no reply", True),
        ({"max_requests": 5}, "budget", True),
        ({"max_requests": 15}, "budget", True),
    ],
)
def test_without_a_fair_trial_nothing_is_proposed(options, cause, stopped):
    found = reword(**options)

    assert (found.proposals, cause in found.why_not, found.stopped) == ((), True, stopped)


def test_a_clause_of_a_used_file_is_left_alone(tmp_path):
    (tmp_path / "base.lt").write_text(PLAIN)
    doc = lt.parse('```(M:str)\nuse "base.lt" as base\nhide = base.pet```', folder=tmp_path)

    assert "of this file" in lt.reword(doc, ROWS, model=lt.FunctionModel(shares_a_word)).why_not


def test_a_policy_that_uses_a_file_is_reworded(tmp_path):
    (tmp_path / "words.txt").write_text("yak")
    code = '```use "words.txt" as words\npet_or_yak = pet or matches(M, words)```'
    doc = lt.parse(PLAIN + code, folder=tmp_path)

    found = lt.reword(doc, ROWS, model=lt.FunctionModel(shares_a_word, chat=lambda _: REPLY))

    assert found.proposals[0].clause == "it names a cat or dog"


def test_a_rewording_is_scored_without_the_old_words_threshold_and_without_a_warning():
    doc, model = lt.parse(PLAIN), lt.FunctionModel(shares_a_word, chat=lambda _: "it is a cat")
    tuning = lt.Tuning.fitted(doc, model, {"pet": 0.995})

    with warnings.catch_warnings(action="error"):
        (only,) = lt.reword(doc, ROWS[:4], model=model, tuning=tuning).proposals

    assert (only.fixed, only.broken) == (2, 0)


def test_the_command_shows_the_rewordings_and_changes_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = lt.FunctionModel(shares_a_word, chat=lambda _: REPLY)
    monkeypatch.setattr("logitext.cli.options.resolve_model", lambda *_, **__: model)
    Path("p.lt").write_text(PLAIN)
    Path("in.csv").write_text("text,label\n" + "".join(f"{t},{label}\n" for t, label in ROWS))

    def run(*more):
        return CliRunner().invoke(main, ["test", "p.lt", "in.csv", "--reword", *more]).stdout

    assert run().splitlines()[-6:-2] == [
        "rewordings of pet (line 1), on 6 held-out rows",
        "  balanced accuracy  fixed  broken  clause",
        "  0.75 now           -      -       it names a cat",
        "  1.00 (+0.25)       2      0       it names a cat or dog",
    ]
    assert "a cat or dog]]" in json.loads(run("--json"))["rewordings"]["proposals"][0]["source"]
    assert Path("p.lt").read_text() == PLAIN


@pytest.mark.parametrize(("kind", "is_open"), [("let", True), ("item", False)])
def test_a_provision_is_neither_reworded_nor_faulted_for_its_wording(kind, is_open):
    clauses = "".join(f"{{{{{kind} {name} = [[Do not name a cat]]}}}}" for name in ("a", "b"))
    text = f"```(M:str)``` {clauses}\n```\npet = a or b\n```"

    codes = {each.code for each in lt.lint(lt.parse(text))}

    assert (reword(text).leaf is not None) == is_open
    assert codes == ({"hard-wording", "duplicate-clause"} if is_open else set())
