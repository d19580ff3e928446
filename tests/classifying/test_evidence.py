"""On request, each clause of a reason comes with the sentences that carry it."""

import json
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import logitext as lt
from logitext.classifying.evidence import sentences_of
from logitext.cli import main
from logitext.tables.reading import read_table
from tests.fake_openai import FakeOpenAI
from tests.policies import Recorder, policy, source

CODE = "remove = threat and not quoted"
DOC = policy("threat quoted", CODE)
PLANTED = "Here comes a threat to all of you."


def by_words(question):
    return 0.9 if question.name in " ".join(question.texts.values()) else 0.1


def among(count, at):
    harmless = [f"The library opens at {n} on most days of the week." for n in range(count)]
    return " ".join([*harmless[:at], PLANTED, *harmless[at:]])


def evidence(doc, row, judge=by_words, **options):
    (verdict,) = lt.classify(doc, [row], evidence=True, model=lt.FunctionModel(judge), **options)
    return {name: [each.words for each in found] for name, found in verdict.evidence().items()}


def read(questions):
    """Each text once, and each clause every time."""
    texts = {question.texts["M"] for question in questions}
    return sum(map(len, texts)) + sum(len(question.clause) for question in questions)


@pytest.mark.parametrize(("count", "at"), [(0, 0), (1, 1), (5, 2), (13, 0), (400, 257)])
def test_the_planted_sentence_is_found_within_three_times_the_cost(count, at):
    plain, judge = Recorder(by_words), Recorder(by_words)
    list(lt.classify(DOC, [among(count, at)], model=lt.FunctionModel(plain)))

    assert evidence(DOC, among(count, at), judge) == {"threat": [PLANTED]}
    assert read(judge.calls) <= 3 * read(plain.calls)
    assert judge.names.count("quoted") == 1


def test_a_passage_gives_its_place_and_the_verdict_is_unchanged():
    text, model = among(3, 1), lt.FunctionModel(by_words)

    (plain,), (verdict,) = (
        lt.classify(DOC, [text], model=model, evidence=e) for e in (False, True)
    )

    ((variable, start, end, _),) = verdict.evidence()["threat"]
    assert (variable, text[start:end]) == ("M", PLANTED)
    assert (verdict, verdict.confidence()) == (plain, plain.confidence())
    with pytest.raises(lt.NoValue, match="evidence=True"):
        plain.evidence()


def test_each_clause_and_exact_test_has_its_own_sentences():
    doc = policy("bait hook", 'scam = bait and hook and matches(M, r"www")')
    bait = "Dear friend, here is the bait that we have all been waiting for since the start of May."
    link = "All of the details that you could ever want are to be found at the usual www address"
    hook = "And at long last, after keeping all of you waiting for so long, here comes the hook!"

    assert evidence(doc, f"{bait}\n{link}\n{hook} {hook}") == {
        "bait": [bait],
        "hook": [hook, hook],
        'matches(M, r"www")': [link],
    }


def test_a_clause_that_no_part_carries_alone_keeps_the_passage_whole():
    text = "I know where you live. It would be a shame."

    assert evidence(policy("threat"), text, lambda asked: asked.texts["M"] == text) == {
        "threat": [text]
    }


def test_a_spent_budget_leaves_the_verdict_and_a_wider_passage():
    assert evidence(policy("threat"), among(3, 3), max_requests=2) == {"threat": [among(3, 3)]}


def test_a_constraint_does_not_spread_a_clause_over_every_sentence():
    doc = policy("threat massacre", "remove = threat\nImplies(massacre, threat)\nx = remove")
    text = f"It is sunny in the park today. {PLANTED} There will be a massacre of the weeds."

    (verdict,) = lt.classify(doc, [text], evidence=True, model=lt.FunctionModel(by_words))

    assert [each.words for each in verdict.evidence("x")["threat"]] == [PLANTED]


def test_a_number_is_carried_by_the_sentence_that_states_it():
    doc = lt.parse("```(M:str)``` {{let fee:int = [[the fee]]}}\n```\ndear = fee > 9\n```")

    def judge(question):
        return 50 if "50" in question.texts["M"] else None

    assert evidence(doc, "Hello to all of you. The fee is 50.", judge) == {
        "fee": ["The fee is 50."]
    }


def test_a_chat_has_the_evidence_of_its_last_turn():
    doc = policy("threat minor", "remove = threat and once(minor)")
    chat = [{"role": "user", "content": "a minor"}, {"role": "assistant", "content": among(3, 2)}]

    assert evidence(doc, chat) == {"threat": [PLANTED]}


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Lee paid 1.50 at a.example, e.g. today.", "“Really?!”", "yes...", "ok"],
        ["你好。", "再见！"],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(sentences):
    assert [each.words for each in sentences_of("M", " ".join(sentences))] == sentences


def test_a_frame_and_a_check_have_it_too():
    model, text = lt.FunctionModel(by_words), among(2, 1)

    frame = lt.classify(DOC, pd.Series([text, None]), evidence=True, model=model).to_frame()

    assert frame["remove_evidence"].tolist() == [f'threat: "{PLANTED}"', ""]
    assert f'\n      "{PLANTED}"\n' in lt.check(DOC, {"M": text}, evidence=True, model=model).why


def test_the_commands_show_it_and_a_review_keeps_its_labels_without_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.lt").write_text(source("threat quoted", CODE))
    Path("m.csv").write_text(f"said\n{among(2, 1)}\n")
    with FakeOpenAI(judge=lambda clause, text: 0.9 if clause[6:] in text else 0.1) as server:

        def run(*arguments):
            model = ["--model=openai:fake", f"--base-url={server.url}"]
            return CliRunner().invoke(main, [*arguments, *model]).stdout

        classify = ["classify", "p.lt", "m.csv", "--review=r.csv"]
        assert f'threat: "{PLANTED}"' in run(*classify, "--evidence")
        printed = json.loads(run(*classify, "--evidence", "--json"))
        checked = json.loads(run("check", "p.lt", f"--set=M={among(2, 1)}", "--evidence", "--json"))
        assert read_table("r.csv").sample[0]["remove_evidence"] == f'threat: "{PLANTED}"'
        Path("r.csv").write_text(Path("r.csv").read_text().rstrip() + "yes\n")
        assert lt.test(DOC, "r.csv", model=lt.FunctionModel(by_words)).accuracy == 1
        run(*classify)

    assert printed["remove_evidence"] == {"threat": [PLANTED]}
    assert checked["outputs"]["remove"]["evidence"] == {"threat": [PLANTED]}
    assert [row.cells["label"] for row in read_table("r.csv")] == ["yes"]
