"""An independent judge, and a person's labels, in a cover."""

import re

import pytest
from hypothesis import given, settings

import logitext as lt
from logitext.models.naming import resolve_model
from tests.policies import documents, perfect_model, perfect_writer, policy, says

pytestmark = pytest.mark.filterwarnings("ignore::logitext.IncompleteCover")
DOC = policy("rude threat quoted", "bad = (rude or threat) and not quoted")


def blind_to(leaf):
    return lt.FunctionModel(lambda question: question.name != leaf and says(question))


@pytest.mark.parametrize("criterion", ["all", "regions", "mcdc", "pairwise"])
@settings(max_examples=12)
@given(generated=documents(4))
def test_every_case_has_its_verdicts_under_both_judges(generated, criterion):
    doc, options = generated.doc, {"model": perfect_model(), "rounds": 1, "cache": False}
    try:
        results = list(lt.check(doc, cover=criterion, confirm_with=blind_to("a"), **options))
    except lt.Unsatisfiable:
        return

    for result in results:
        second = {atom: result[atom] for atom in generated.atoms} | {"a": False}
        for row in generated.rows(second):
            assert all(row[output] == result[output] for output in doc.outputs)


def test_a_mistake_that_the_writer_finds_in_the_judge_is_listed_and_not_made_a_test():
    write = perfect_writer()
    fooled = lt.FunctionModel(
        lambda question: question.name in question.texts["M"],
        lambda brief: write(brief).replace("rude", "rude" if brief.attempts else "prudent"),
    )

    cover = lt.check(DOC, cover="mcdc", model=fooled, confirm_with=lt.FunctionModel(says))

    assert all(result["bad"] is False for result in cover if "prudent" in result["M"])
    assert cover.report.complete
    (found,) = cover.report.disputed
    assert ("prudent" in found.texts["M"], found.instead) == (True, {"rude": False})


@pytest.mark.parametrize("criterion", ["all", "regions", "mcdc", "pairwise"])
def test_no_case_counts_for_a_value_that_the_independent_judge_disputes(criterion):
    options = {"model": perfect_model(), "confirm_with": blind_to("threat"), "rounds": 1}

    results = list(cover := lt.check(DOC, cover=criterion, **options))

    assert all(each.disputed == ("threat",) * each["threat"] for each in results)
    assert not any(case.values.get("threat") for case in cover.report.cases)
    covered = [target.label for target in cover.report.targets if target.cases]
    assert not any(re.search(r"(?<!not )threat", label) for label in covered)
    assert results


def test_a_leaf_that_masks_another_must_be_confirmed_for_their_pair():
    doc = policy("a b", "x = a and b")
    second = lt.FunctionModel(lambda q: says(q) and "a" in q.texts["M"].split())

    list(cover := lt.check(doc, cover="mcdc", model=perfect_model(), confirm_with=second, rounds=1))

    assert [target.label for target in cover.report.targets if target.cases] == ["b decides x"]


def test_a_constraint_does_not_hide_a_disagreement():
    doc = policy("a b", "bad = b\nImplies(a, b)")

    cover = lt.check(doc, cover=True, model=perfect_model(), confirm_with=blind_to("b"), rounds=1)

    assert not any(result["b"] and not result["a"] for result in cover)
    assert {"b": False} in [each.instead for each in cover.report.disputed]


def test_disagreement_is_no_evidence_for_a_constraint():
    second = lt.FunctionModel(lambda q: says(q) or ("rude" in q.texts["M"] and q.name == "quoted"))

    list(cover := lt.check(DOC, cover=True, model=perfect_model(), confirm_with=second, rounds=20))

    assert cover.report.obstacles[0].attempts > 20
    assert cover.report.suspicions == []


def test_a_text_that_the_independent_judge_cannot_read_is_no_case_and_no_dispute():
    mute = lt.FunctionModel(lambda _: None, name="mute")

    cover = lt.check(DOC, cover="mcdc", model=perfect_model(), confirm_with=mute)

    assert (list(cover), cover.report.disputed) == ([], ())


def test_one_text_is_confirmed_too_if_a_judge_is_named():
    def one(**options):
        return lt.check(DOC, {"rude": True}, model=perfect_model(), rounds=1, **options)

    assert one()
    assert one(confirm_with=blind_to("rude")).why.endswith("the judges disagreed")


def test_a_second_run_asks_neither_judge_anything():
    models = {"model": perfect_model(name="a"), "confirm_with": lt.FunctionModel(says, name="b")}
    first = [result["M"] for result in lt.check(DOC, cover="mcdc", **models)]

    second = lt.check(DOC, cover="mcdc", **models)

    assert ([result["M"] for result in second], second.usage.requests) == (first, 0)


def test_a_label_outranks_the_independent_judge():
    seeds = [{"M": "so rude", "bad": "yes"}, "rude threat"]
    options = {"model": perfect_model(), "confirm_with": lt.FunctionModel(lambda _: False)}

    list(cover := lt.check(DOC, cover=True, seed_with=seeds, rounds=1, **options))

    assert [case.texts["M"] for case in cover.report.cases if case.seeded] == ["so rude"]
    assert cover.report.disputed[0].texts == {"M": "rude threat"}


def test_a_stored_text_that_a_person_relabels_does_not_come_back_with_the_old_verdict():
    model = perfect_model(name="kept")
    text = next(result["M"] for result in lt.check(DOC, cover=True, model=model) if result["bad"])

    list(cover := lt.check(DOC, cover=True, model=model, seed_with=[{"M": text, "bad": False}]))

    assert text not in [case.texts["M"] for case in cover.report.cases]
    assert [each.texts["M"] for each in cover.report.failing] == [text]


def test_a_label_that_is_no_value_of_its_output_is_refused():
    with pytest.raises(lt.InputError, match="a label of `bad` is true or false, not 'spam'"):
        list(
            lt.check(DOC, cover=True, model=perfect_model(), seed_with=[{"M": "a", "bad": "spam"}])
        )


@pytest.mark.parametrize(
    ("judge", "independent"),
    [("local", "local:quick"), ("local:quick", "local"), ("local:quick+local", None)],
)
def test_each_embedded_judge_is_confirmed_by_the_other(judge, independent):
    assert getattr(resolve_model(judge).independent, "name", None) == independent


@pytest.mark.parametrize(("criterion", "counts"), [("regions", True), ("all", False)])
def test_a_disputed_leaf_costs_a_case_only_the_targets_that_need_it(criterion, counts):
    doc = policy("rude threat", "bad = rude or threat")
    options = {"confirm_with": blind_to("threat"), "seed_with": ["rude threat"], "rounds": 1}

    list(cover := lt.check(doc, cover=criterion, model=perfect_model(), **options))

    assert [case.values for case in cover.report.cases if case.seeded] == [{"rude": True}] * counts
