"""Long policies: time limits hold, and the work grows no faster than the policy."""

import itertools
import sys
import time

import pytest

import logitext as lt
from tests.policies import perfect_model, policy

pytestmark = pytest.mark.filterwarnings("ignore::logitext.IncompleteCover")


def rules(size, exception="", constraints=False):
    pairs = [(f"c{n}", f"c{n + 1}") for n in range(0, size, 2)]
    code = "x = " + " or ".join(f"{a} and not {b}{exception}" for a, b in pairs)
    code += "".join(f"\nImplies({b}, {a})" for a, b in pairs if constraints)
    return policy([*itertools.chain(*pairs), *["joke"] * bool(exception)], code)


def choice(size):
    branches = "".join(f'"o{n}" if c{n} else ' for n in range(size))
    return policy([f"c{n}" for n in range(size)], f'x = {branches}"none"')


def calls(work):
    """A measure of work that no other load on the machine changes."""
    count = itertools.count()
    sys.setprofile(lambda *_: next(count))
    try:
        work()
    finally:
        sys.setprofile(None)
    return next(count)


def growth(work, make, size):
    work(make(4))  # Whatever is imported or set up once.
    small, large = make(size), make(3 * size)
    return calls(lambda: work(large)) / calls(lambda: work(small))


@pytest.mark.parametrize("shape", [{"exception": " and not joke"}, {"constraints": True}])
def test_judging_three_times_the_clauses_is_far_less_than_nine_times_the_work(shape):
    def judge(doc):
        (verdict,) = lt.classify(doc, ["hello"], model=lt.FunctionModel(lambda _: 0.1))
        assert verdict["x"] is False
        assert len(verdict.reason()) == len(doc.leaves) // 2

    assert growth(judge, lambda size: rules(size, **shape), 100) < 6.5


def test_judging_a_policy_that_reads_each_clause_once_grows_with_its_length():
    def judge(doc):
        (verdict,) = lt.classify(doc, ["hello"], model=lt.FunctionModel(lambda _: 0.1))
        assert len(verdict.atoms) == len(doc.leaves) // 2

    # Each step reads the whole policy, and the steps grow with the logarithm of its length.
    assert growth(judge, rules, 300) < 4.5


def test_mcdc_grows_no_faster_than_the_questions_that_it_asks():
    def cover(doc):
        cover = lt.check(doc, cover="mcdc", model=perfect_model())
        assert list(cover)
        assert cover.report.complete

    assert growth(cover, rules, 20) < 9


@pytest.fixture
def hurried(monkeypatch):
    """A clock on which each look at it takes a hundredth of a second."""
    ticks = itertools.count(time.monotonic(), 0.01)
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks))


def test_a_time_limit_stops_the_reasoning_too(hurried):
    cover = lt.check(rules(200), cover="mcdc", model=perfect_model(), timeout=1)

    assert list(cover) == []
    assert cover.report.not_reached == 200
    assert cover.report.stopped == "the time limit of 1 s was reached"


def test_mistakes_that_there_is_no_time_to_check_count_against_a_suite(hurried):
    cover = lt.check(rules(200), cover="mcdc", model=perfect_model(), timeout=1)
    list(cover)

    score = cover.report.score

    assert (score.share, score.total) == (0, score.unchecked)
    assert "there was no time to check" in str(score)


@pytest.mark.parametrize("criterion", ["regions", "pairwise"])
def test_targets_that_cannot_be_listed_in_time_are_no_cover(hurried, criterion):
    with pytest.raises(lt.NoValue, match="time ran out before the targets were listed"):
        list(lt.check(choice(40), cover=criterion, model=perfect_model(), timeout=1))


@pytest.mark.parametrize("link", ["(R or C) and not D", "R or C and D and not joke and not B"])
def test_a_needless_term_is_found_at_the_end_of_a_long_chain_of_rules(link):
    lines = ["r0 = c0 and d0 and not joke"]
    for n in range(1, 40):
        rule = link.replace("R", f"r{n - 1}").replace("C", f"c{n}").replace("D", f"d{n}")
        lines.append(f"r{n} = {rule.replace('B', f'd{n - 1}')}")
    leaves = [f"{kind}{n}" for kind in "cd" for n in range(40)]

    findings = lt.lint(policy([*leaves, "joke"], "\n".join([*lines, "x = r39 or r39"])))

    assert [each.code for each in findings] == ["hidden-output", "consumed-rule"]


def test_the_confidences_of_many_outputs_grow_with_their_number():
    def outputs(size):
        return policy([f"c{n}" for n in range(size)], "")

    def judge(doc):
        (verdict,) = lt.classify(doc, ["hello"], model=lt.FunctionModel(lambda _: 0.75))
        assert lt.explain(verdict).count("confidence 0.75") == len(doc.outputs)

    assert growth(judge, outputs, 60) < 4
