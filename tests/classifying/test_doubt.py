"""`unsure`: acting on the judge's doubt."""

import itertools

import pytest

import logitext as lt
from tests.fake_openai import FakeOpenAI
from tests.policies import Recorder, policy, says

REVIEW = 'bad = a or b\naction = "review" if unsure(bad) else "remove" if bad else "allow"'


def graded(question):
    """A text names the leaves that it has, and says `unsure(a)` of those that are unclear."""
    words = question.texts["M"].split()
    sureness = 0.6 if f"unsure({question.name})" in words else 0.99
    return sureness if question.name in words else 1 - sureness


def model(judge=graded, **options):
    numbers = itertools.count()

    def write(brief):
        return " ".join([f"#{next(numbers)}", *filter(brief.wanted.get, brief.wanted)])

    return lt.FunctionModel(judge, write, **options)


def actions(doc, texts, **options):
    return [each["action"] for each in lt.classify(doc, texts, **{"model": model(), **options})]


def test_only_a_doubt_that_could_change_the_value_counts():
    texts = ["a", "a unsure(a)", "unsure(b)", "b unsure(a)", "hi"]

    assert actions(policy("a b", REVIEW), texts) == [
        "remove",
        "review",
        "review",
        "remove",
        "allow",
    ]


def test_a_sure_answer_spares_the_other_clauses_and_the_reason_names_the_doubt():
    judge = Recorder(graded)

    sure, unsure = lt.classify(policy("a b", REVIEW), ["a b", "unsure(a)"], model=model(judge))

    assert len(judge.calls) == 3
    assert unsure.reason()["unsure(a)"] is True
    assert sure.flip()


def test_a_tier_steps_down_when_it_is_unclear():
    code = (
        'found = "high" if a else "mid" if b else "low"\n'
        "action = step_down(found) if unsure(found) else found"
    )
    doc = policy("a b", code, 'action:Literal["low", "mid", "high"]')

    texts = ["a", "a unsure(a)", "b unsure(b)", "unsure(b)", "a unsure(b)"]
    assert actions(doc, texts) == ["high", "mid", "low", "low", "high"]


def test_the_confidence_can_be_chosen_and_follows_a_tuned_threshold():
    lenient = policy("a b", REVIEW.replace("(bad)", "(bad, 0.55)"))
    tuning = lt.Tuning({"a": 0.1})

    assert actions(lenient, ["a unsure(a)"]) == ["remove"]
    assert actions(policy("a b", REVIEW), ["a unsure(a)"], tuning=tuning) == ["remove"]


def test_a_clause_with_no_answer_is_unknown_and_not_merely_unsure():
    (verdict,) = lt.classify(policy("a b", REVIEW), ["hi"], model=model(lambda _: None))

    assert (verdict["action"], verdict.cause()) == (None, "the judge gave no answer")


def test_with_a_plain_yes_or_no_the_doubt_is_unknown_and_says_why(tmp_path):
    with FakeOpenAI(lambda clause, text: False) as server:
        for judge in (server.model(), model(says, name="plain")) * 2:  # then from the store
            (verdict,) = lt.classify(policy("a b", REVIEW), ["hi"], model=judge, cache=tmp_path)

            assert verdict["action"] is None
            assert "the judge gave no probability for `a`" in verdict.cause()


def test_a_given_clause_is_not_in_doubt():
    assert actions(policy("a b", REVIEW), ["unsure(a)"], given={"a": True}) == ["remove"]


def test_a_second_judge_settles_the_first_ones_doubt():
    cascade = lt.Cascade(model(), lt.FunctionModel(lambda _: 0.999))

    assert actions(policy("a b", REVIEW), ["unsure(a)"], model=cascade) == ["remove"]


def test_the_store_and_the_other_rows_change_no_verdict(tmp_path):
    doc, options = policy("a b", REVIEW), {"model": model(name="graded"), "cache": tmp_path}
    texts = ["a unsure(b)", "b unsure(a)", "unsure(a) unsure(b)"]
    cold = [(v["action"], v.reason(), v.confidence()) for v in lt.classify(doc, texts, **options)]
    for text in texts:
        lt.check(doc, {"M": text}, **options)

    warm = list(lt.classify(doc, texts[::-1], **options))[::-1]

    assert [(v["action"], v.reason(), v.confidence()) for v in warm] == cold


def test_prove_lint_and_diff_reason_about_doubt():
    doc = policy("a b", REVIEW)
    careful = policy("a b", REVIEW.replace("(bad)", "(bad, 0.9)"))

    assert lt.prove(doc, 'Implies(a and not unsure(a), action == "remove")')
    assert lt.prove(doc, 'Implies(a, action == "remove")').counterexample[0]["unsure(a)"]
    assert not lt.lint(policy("a", "x = unsure(a)"))
    flips = set(lt.diff(doc, careful).outputs["action"].counts)
    assert flips == {("remove", "review"), ("allow", "review")}


def test_a_cover_asks_for_unclear_texts():
    cover = lt.check(policy("a b", REVIEW), cover="mcdc", model=model())

    assert {case["action"] for case in cover} == {"review", "remove", "allow"}
    assert cover.report.complete


def test_the_judge_that_confirms_a_cover_need_not_share_a_doubt():
    sure = lt.FunctionModel(says)

    cover = lt.check(policy("a b", REVIEW), cover="mcdc", model=model(), confirm_with=sure)

    assert "review" in {case["action"] for case in cover}
    assert cover.report.complete


def test_a_cover_suggests_no_constraint_about_doubt():
    doc = policy("a b c d e", "x = unsure(a) and b and c and d and e")
    sure_of_a_yes = model(lambda question: 0.99 if says(question) else min(graded(question), 0.4))

    cover = lt.check(doc, cover="all", model=sure_of_a_yes)
    with pytest.warns(lt.IncompleteCover):
        list(cover)

    assert {"a": True, "unsure(a)": True} in [each.values for each in cover.report.obstacles]
    assert not cover.report.suspicions


def test_a_monitor_remembers_doubt():
    doc = policy("a", "x = a and previously(unsure(a))")
    monitor = lt.Monitor(doc, model=model())

    assert [monitor.step(1, text)["x"] for text in ("unsure(a)", "a", "a")] == [False, True, False]


def test_tuning_moves_the_band_of_doubt_with_the_threshold():
    doc = policy("a", 'action = "review" if unsure(a) else "remove" if a else "allow"')
    labels = {0.02: "allow", 0.3: "allow", 0.4: "allow", 0.9: "review", 0.999: "remove"}
    rows = [{"M": f"{p} {n}", "action": label} for p, label in labels.items() for n in range(12)]
    judge = lt.FunctionModel(lambda question: float(question.texts["M"].split()[0]))

    tuned = lt.tune(doc, rows, model=judge)

    assert lt.test(doc, rows, model=judge, tuning=False).accuracy == 0.4
    assert lt.test(doc, rows, model=judge, tuning=tuned.tuning).accuracy == 1


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = unsure(a, 80)", "is no confidence to ask for"),
        ("x = unsure(a) or unsure(a, 0.9)", "`a` is already unsure below 0.8"),
        ("x = unsure(length(M) > 3)", "it is never unsure"),
        ("x = unsure(once(a))", "cannot look at earlier messages"),
        ("x = unsure(a)\nImplies(x, b)", "this constraint depends on `unsure`"),
    ],
)
def test_a_mistake_is_named(code, message):
    with pytest.raises(lt.DocumentError) as raised:
        policy("a b", code)

    assert message in str(raised.value)
