"""A second opinion on the doubtful clauses that can change a verdict."""

import asyncio
import json
import pickle
from decimal import Decimal

import pytest
from click.testing import CliRunner

import logitext as lt
from logitext.api.checking import CoverJob
from logitext.classifying.run import Run
from logitext.cli import main
from logitext.models.interface import Reading
from logitext.models.naming import resolve_model
from tests.fake_openai import FakeOpenAI
from tests.policies import Recorder, perfect_model, policy, source

POSTS = policy("a b c", "x = a and (b or c)")


def judge(name, **answers):
    recorder = Recorder(lambda question: answers[question.name])
    return lt.FunctionModel(recorder, name=name), recorder


def classify(model, doc=POSTS, **options):
    (verdict,) = lt.classify(doc, ["hi"], model=model, **options)
    return verdict


def test_the_second_judge_sees_only_what_is_in_doubt_and_still_matters():
    (cheap, _), (dear, asked) = judge("cheap", a=0.6, b=0.6, c=0.99), judge("dear", a=0.1)

    verdict = classify(lt.Cascade(cheap, dear))

    assert (verdict["x"], asked.names) == (False, ["a"])
    assert verdict.judges["a"] == {"cheap": 0.6, "dear": 0.1}
    assert verdict.judges["c"] == {"cheap": 0.99}


def test_a_judge_that_is_often_sure_of_a_wrong_yes_can_have_each_one_checked():
    (cheap, _), (dear, _) = judge("cheap", a=1.0, b=0.99, c=0.0), judge("dear", a=0.9, b=0.1)

    assert classify(lt.Cascade(cheap, dear))["x"] is True
    assert classify(lt.Cascade(cheap, dear, doubt=(0.05, 1)))["x"] is False


def test_a_weight_pools_the_two_opinions():
    (cheap, _), (dear, _) = judge("cheap", a=0.9), judge("dear", a=0.2)

    verdict = classify(lt.Cascade(cheap, dear, weight=0.5), policy("a"))

    assert verdict.probabilities["a"] == pytest.approx(0.6)


def test_three_judges_are_asked_in_turn():
    one, two, three = (judge(str(p), a=p)[0] for p in (0.6, 0.7, 0.3))

    verdict = classify(lt.Cascade(lt.Cascade(one, two), three), policy("a"))

    assert (verdict["a"], list(verdict.judges["a"])) == (False, ["0.6", "0.7", "0.3"])


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (None, 0.9, True),
        (0.6, None, None),
        (0.6, lt.Unknown("too long", unreadable=True), True),
        (lt.Unknown("declined", refused=True), 0.9, None),
    ],
)
def test_a_failure_is_never_guessed_past_and_a_refusal_never_worked_around(first, second, expected):
    model = lt.Cascade(judge("cheap", a=first)[0], judge("dear", a=second)[0])

    assert classify(model, policy("a"))["a"] is expected


def test_answers_that_break_a_constraint_get_no_credit_for_being_sure():
    doc = policy("a b c", "x = b or c\nImplies(a, b)")
    (cheap, _), (dear, _) = judge("cheap", a=0.99, b=0.02, c=0.6), judge("dear", c=0.99)

    assert classify(lt.Cascade(cheap, dear), doc).reason("x") == {"c": True}


def test_a_clause_is_told_what_the_second_judge_settled():
    told = '{{let real = [[the threat is real]] where "the threat" is threat}}'
    doc = lt.parse(source("threat", "x = real") + told)
    cheap = lt.FunctionModel(lambda asked: asked.facts[0][1] if asked.facts else 0.6)

    assert classify(lt.Cascade(cheap, judge("dear", threat=0.1)[0]), doc)["x"] is False


def test_each_judge_keeps_its_own_stored_answers():
    (cheap, asked), (dear, _) = judge("cheap", a=0.6), judge("dear", a=0.1)
    classify(cheap, policy("a"))

    classify(lt.Cascade(cheap, dear), policy("a"))

    assert asked.names == ["a"]
    assert classify(dear, policy("a"), max_requests=0)["a"] is False


def test_a_tuning_keeps_the_quick_judge_that_it_was_fitted_to():
    (large, asked), (quick, _) = judge("large", a=0.9), judge("quick", a=0.7)
    large.quick, doc = quick, policy("a")

    verdict = classify(large, doc, tuning=lt.Tuning.fitted(doc, quick, {"a": 0.8}))

    assert (verdict["a"], verdict.judges, asked.names) == (False, {"a": {"quick": 0.7}}, [])


def test_the_command_takes_two_names_and_its_audit_trail_says_who_judged(tmp_path):
    (tmp_path / "p.lt").write_text(source("a"))
    options = ["--json", "--set", "M=hi", "--model", "openai:small+openai:large"]

    with FakeOpenAI(lambda clause, text: 0.6) as server:
        done = CliRunner().invoke(
            main, ["check", str(tmp_path / "p.lt"), *options, "--base-url", server.url]
        )

    assert list(json.loads(done.stdout)["audit"]["judges"]["a"]) == ["openai:small", "openai:large"]


@pytest.mark.parametrize("options", [{"doubt": (0.9, 0.1)}, {"doubt": 0}, {"weight": 0}])
def test_a_bad_setting_is_refused_by_name(options):
    with pytest.raises(lt.InputError, match=next(iter(options))):
        lt.Cascade(lt.FunctionModel(), lt.FunctionModel(), **options)


def plain_judge(**answers):
    """It says yes or no with no probability, as some servers do."""
    model = judge("plain", **answers)[0]
    model.exact = False
    return model


def test_a_plain_yes_does_not_outweigh_the_second_opinion():
    model = lt.Cascade(plain_judge(a=True), judge("dear", a=0.1)[0], weight=0.5)

    verdict = classify(model, policy("a"))

    assert (verdict["a"], verdict.judges) == (False, {"a": {"plain": None, "dear": 0.1}})


def test_pooling_invents_no_confidence_for_a_plain_second_opinion():
    model = lt.Cascade(judge("cheap", a=0.6)[0], plain_judge(a=False), weight=0.5)

    verdict = classify(model, policy("a"))

    assert (verdict["a"], verdict.confidence()) == (False, None)


def test_a_certain_first_judge_keeps_its_confidence_before_a_plain_second():
    model = lt.Cascade(judge("cheap", a=True)[0], plain_judge())

    assert classify(model, policy("a")).confidence() == 1


def test_two_judges_of_one_name_are_both_in_the_trail():
    model = lt.Cascade(lt.FunctionModel(lambda _: 0.6), lt.FunctionModel(lambda _: 0.1))

    assert classify(model, policy("a")).judges == {"a": {"function": 0.6, "function 2": 0.1}}


def test_a_number_that_was_read_with_little_confidence_gets_a_second_opinion():
    doc = lt.parse("```(M:str)``` {{let n:int = [[the count]]}}\n```\nmany = n > 5\n```")
    cheap, dear = judge("cheap", n=Reading(Decimal(3), 0.02))[0], judge("dear", n=9)[0]

    assert classify(lt.Cascade(cheap, dear), doc)["many"] is True


def test_a_dry_run_counts_the_second_opinions_on_stored_answers():
    (cheap, _), (dear, _) = judge("cheap", a=0.6, b=0.6), judge("dear", a=0.1, b=0.1)
    classify(cheap, policy("a"))
    model, doc = lt.Cascade(cheap, dear), policy("a b", "x = a or b")

    estimate = asyncio.run(lt.classify(doc, ["hi"], model=model).estimate())
    verdicts = lt.classify(doc, ["hi"], model=model)

    assert list(verdicts) == [{"x": False}]
    assert estimate.requests == verdicts.usage.requests == 3


def test_the_second_model_is_itself_the_writer():
    assert Run({"model": "local:quick+local"}).writer.name == "local"


def test_a_plus_in_a_folders_name_joins_nothing(tmp_path):
    (folder := tmp_path / "base+local-data").mkdir()

    assert len(resolve_model(f"local:{folder}").tiers) == 1


def test_a_cascade_can_be_sent_to_another_process():
    model = resolve_model("local:quick+local")

    assert pickle.loads(pickle.dumps(model)).judge_identity() == model.judge_identity()


def test_a_suite_names_the_judge_that_a_tuning_chose():
    large, quick, doc = perfect_model(name="large"), perfect_model(name="quick"), policy("a")
    large.quick = quick
    job = CoverJob(doc, {}, None, {"model": large, "tuning": lt.Tuning.fitted(doc, quick, {})})

    list(job.cover)

    assert (job.suite().judge, job.suite().writer) == ("quick", "large")
