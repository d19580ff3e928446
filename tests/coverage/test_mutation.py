"""What a suite is worth: its mutation score, and the variants of its cases."""

import ast
import copy
import itertools
import re
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import logitext as lt
from tests.policies import _PYTHON, documents, perfect_model, policy, says, source

pytestmark = pytest.mark.filterwarnings("ignore::logitext.IncompleteCover")


def covered(doc, values=None, criterion="mcdc", **options):
    cover = lt.check(doc, values, cover=criterion, **{"model": perfect_model(), **options})
    list(cover)
    return cover.report


def seeded(doc, *messages, values=None):
    """The report of a suite that has only these messages."""
    model = lt.FunctionModel(says, lambda _: lt.Unknown("no", refused=True))
    return covered(doc, values, "all", model=model, seed_with=messages)


def changes(mutants):
    return {mutant.change for mutant in mutants}


def test_the_mistakes_that_a_suite_misses_are_named_in_the_authors_words():
    doc = policy("rude threat quoted", "remove = (rude or threat) and not quoted")

    score = seeded(doc, "rude", "hello").score

    assert changes(score.missed) == {
        "`threat` dropped from `rude or threat`",
        "`not quoted` dropped from `(rude or threat) and not quoted`",
    }
    assert (len(score.caught), score.total, score.share) == (5, 7, 5 / 7)
    assert str(score).splitlines()[0].endswith("5 of 7 small mistakes in the logic (71%)")
    assert "  it would miss `threat` dropped from `rude or threat` (<policy>, line 6)" in str(score)


@pytest.mark.parametrize(
    ("code", "values"),
    [("x = a or b\nImplies(b, a)", None), ("x = a or b", {"b": False}), ("x = a or b and a", None)],
)
def test_a_mistake_that_no_allowed_message_could_show_is_not_counted(code, values):
    score = seeded(policy("a b", code), "neither", values=values).score

    assert any(change.startswith("`a` dropped") for change in changes(score.missed))
    assert not any(re.match(r"`b.*` dropped from `a or", each) for each in changes(score.missed))


def test_a_moved_bound_that_amounts_to_a_dropped_term_is_named_as_that():
    missed = changes(seeded(policy("a b c", "x = a or AtLeast(b, c, 2)"), "a").score.missed)

    assert "`AtLeast(b, c, 2)` dropped from `a or AtLeast(b, c, 2)`" in missed
    assert not any(change.startswith("`3` for `2`") for change in missed)


def test_mcdc_writes_texts_on_both_sides_of_an_exact_tests_boundary():
    doc = policy("a", 'x = a and count(M, r"!") >= 3 or length(M) > 90')

    assert covered(doc).score.missed == []


def mutated(tree):
    """The dropped operands and swapped operators of `and` and `or`, made by Python's own parser."""
    for place, node in enumerate(ast.walk(tree)):
        for dropped in range(-1, len(node.values)) if isinstance(node, ast.BoolOp) else ():
            other = copy.deepcopy(tree)
            twin = list(ast.walk(other))[place]
            if dropped < 0:
                twin.op = ast.Or() if isinstance(twin.op, ast.And) else ast.And()
            else:
                del twin.values[dropped]
            yield ast.unparse(other)


@given(documents(), st.randoms(use_true_random=True))
def test_the_score_agrees_with_rewriting_the_policy_and_trying_every_row(generated, rng):
    assume(generated.table)
    suite = rng.sample(generated.table, min(3, len(generated.table)))
    messages = [
        {"M": " ".join(["#", *filter(row.get, generated.leaves)]), "flag": row.get("flag")}
        for row in suite
    ]

    def differs(row, name, rewritten):
        other = dict(row)
        for each, expression in generated.definitions:
            other[each] = eval(rewritten if each == name else expression, _PYTHON, other)
        return any(other[output] != row[output] for output in generated.doc.outputs)

    mutants = [(name, m) for name, code in generated.definitions for m in mutated(ast.parse(code))]
    caught = sum(any(differs(row, *mutant) for row in suite) for mutant in mutants)
    catchable = sum(any(differs(row, *mutant) for row in generated.table) for mutant in mutants)

    score = seeded(generated.doc, *messages).score

    def count(found):
        return sum(m.change.startswith(("`and` for", "`or` for")) or is_operand(m) for m in found)

    def is_operand(mutant):
        line = generated.doc.source.text.splitlines()[mutant.span.line - 1]
        operators = (node for node in ast.walk(ast.parse(line)) if isinstance(node, ast.BoolOp))
        places = {(v.col_offset, v.end_col_offset) for node in operators for v in node.values}
        start = mutant.span.column - 1
        is_dropped = re.match(r"`(?!not`).*` dropped from", mutant.change)
        return bool(is_dropped) and (start, start + len(mutant.span.text)) in places

    assert (count(score.caught), count(score.missed)) == (caught, catchable - caught)


@given(documents(), st.sampled_from([1, 8]))
def test_mcdc_catches_every_mistake_that_can_be_caught(generated, width):
    assume(any(len({row[o] for row in generated.table}) > 1 for o in generated.doc.outputs))

    report = covered(generated.doc, model=perfect_model(concurrency=width))

    assert (report.score.missed, report.score.share) == ([], 1)
    assert len({tuple(case.values.items()) for case in report.cases}) == len(report.cases)


@pytest.mark.parametrize("name", ["forum", "hate"])
def test_mcdc_catches_every_mistake_in_the_examples(name):
    score = covered(lt.load(Path(__file__).parents[2] / "examples" / f"{name}.lt")).score

    assert len(score.caught) == score.total > 15
    assert any(change.startswith("`forall` for `forsome`") for change in changes(score.caught))


def test_mcdc_adds_a_case_that_shows_which_branch_comes_first():
    doc = policy("threat insult", 'action = "remove" if threat else "review" if insult else "ok"')

    cover = lt.check(doc, cover="mcdc", model=perfect_model())
    *_, last = cover

    assert (last["threat"], last["insult"], last["action"]) == (True, True, "remove")
    assert last.covers[0].startswith("catches the branches for `threat` and `insult` swapped")
    assert (cover.report.covered, cover.report.possible) == (2, 2)


@pytest.mark.parametrize(
    ("declared", "rule", "numbers"),
    [
        ("n:int", "13 <= n < 18", {"12", "13", "17", "18"}),
        ("n:real", "n > 0.5 and n <= 0.8", {"0.5", "0.51", "0.8", "0.81"}),
    ],
)
def test_mcdc_has_a_number_on_each_side_of_both_ends_of_a_range(declared, rule, numbers):
    report = covered(policy("a", f"x = a and {rule}", declared))

    assert {str(case.values["n"]) for case in report.cases} >= numbers
    assert not report.score.missed


def test_a_number_that_a_text_states_is_written_again_for_the_other_end_of_its_range():
    doc = lt.parse("```(M:str)``` {{let age:int = [[the age]]}} ```teen = 13 <= age < 18```")
    model = lt.FunctionModel(lambda q: int(q.texts["M"]), lambda brief: str(brief.wanted["age"]))

    report = covered(doc, model=model)

    assert sorted(case.texts["M"] for case in report.cases) == ["12", "13", "17", "18"]


@pytest.mark.parametrize(
    ("code", "change"),
    [
        ('x = a and count(M, r"!") > 1', "`2` for `1` in"),
        ('x = b and (a or matches(M, r"sale"))', '`matches(M, r"sale")` dropped from'),
        ('t = "high" if a else "mid" if b else "low"\nx = t in ("high", "mid")', '`"mid"` dropped'),
        ("x = AtLeast(a, b, a and b, 2)", "`1` for `2` in"),
        ("x = max(2 * a, 3 * b, 1) == 2", "`min` for `max` in"),
        ("x = max(2 * a, 3 * b, 1) == 2", "`2 * a` dropped from `max"),
        ("x = max(2 * a, 3 * b, 1) == 2", "`3 * b` dropped from `max"),
    ],
)
def test_other_constructs_have_their_own_mistakes(code, change):
    score = covered(policy("a b", code)).score

    assert any(each.startswith(change) for each in changes(score.caught))
    assert not score.missed


TIER = 'tier:Literal["low", "mid", "high", "top"]'
TIERED = """found = "high" if a else "low"
floor = "mid" if b else "low"
either = a or b
tier = step_down(max(found, floor)) if unsure(either) else min(step_up(floor), found)"""
REWRITINGS = {
    "`min` for `max`": ("max(", "min("),
    "`max` for `min`": ("min(", "max("),
    "`found` dropped from `max": ("max(found, floor)", "floor"),
    "`floor` dropped from `max": ("max(found, floor)", "found"),
    "`found` dropped from `min": ("min(step_up(floor), found)", "step_up(floor)"),
    "`step_up` for `step_down`": ("step_down", "step_up"),
    "`step_down` for `step_up`": ("step_up", "step_down"),
    "`step_down` dropped": ("step_down", ""),
    "`step_up` dropped": ("step_up", ""),
    "`unsure` dropped": ("unsure", ""),
    "`and` for `or`": ("a or b", "a and b"),
    "`b` dropped from `a or b`": ("a or b", "a"),
}


def test_mistakes_in_tiers_and_doubts_are_caught_where_rewriting_changes_the_verdict():
    messages = [f"{a} {b}" for a, b in itertools.product([0.1, 0.4, 0.6, 0.9], repeat=2)]
    model = lt.FunctionModel(
        lambda question: float(question.texts["M"].split()["ab".index(question.name)]),
        lambda _: lt.Unknown("no", refused=True),
    )

    def tiers(code):
        return [
            each["tier"] for each in lt.classify(policy("a b", code, TIER), messages, model=model)
        ]

    def named(mutants):
        return {each for each in REWRITINGS if any(m.change.startswith(each) for m in mutants)}

    doc, before = policy("a b", TIERED, TIER), tiers(TIERED)
    after = {change: tiers(TIERED.replace(*edit)) for change, edit in REWRITINGS.items()}

    for at, message in enumerate(messages):
        score = covered(doc, None, "all", model=model, seed_with=[message]).score

        caught = {change for change in after if after[change][at] != before[at]}
        assert named(score.caught) == caught
        assert (
            named(score.missed) == {change for change in after if after[change] != before} - caught
        )


def test_a_mutant_that_a_declared_type_forbids_does_not_cost_the_score():
    types = f'{TIER}, x:Literal["mid", "high", "top"]'

    assert covered(
        policy("a", 'tier = "mid" if a else "low"\nx = step_up(tier)', types)
    ).score.total


def test_a_mistake_in_a_used_file_is_named_with_that_file(tmp_path):
    (tmp_path / "base.lt").write_text(source("a b", "either = a or b"))
    doc = lt.parse('```(M:str)``` ```use "base.lt" as base\nx = base.either```', folder=tmp_path)

    missed = list(map(str, seeded(doc, "neither").score.missed))

    assert "`a` dropped from `a or b` (base.lt, line 5)" in missed


def test_a_users_message_that_catches_a_mistake_spares_writing_one():
    doc = policy("a b", 'x = "first" if a else "second" if b else "none"')

    report = covered(doc, seed_with=["neither", "a", "b", "a b"])

    assert (report.usage.written, len(report.cases), report.score.share) == (0, 4, 1)


def test_a_mistake_that_the_writer_cannot_expose_is_missed_and_the_pairs_still_count():
    doc = policy("a b", 'x = "first" if a else "second" if b else "none"')
    numbers = itertools.count()

    def one_at_a_time(brief):
        return f"#{next(numbers)} {next(filter(brief.wanted.get, brief.wanted), '')}"

    report = covered(doc, model=lt.FunctionModel(says, one_at_a_time))

    assert report.complete
    assert changes(report.score.missed) == {"the branches for `a` and `b` swapped"}


def test_variants_change_the_spelling_but_no_number_link_or_address():
    literals = ["$1,500", "https://example.com/winner", "prizes@example.com", "@someone"]
    text = "Congratulations, lucky customer! Transfer {} through {} or contact {} and {}"

    variants = lt.variants(text.format(*literals))

    assert len(set(variants.values())) == 6
    assert variants == lt.variants(text.format(*literals))
    assert all(each in variant for each in literals for variant in variants.values())
    assert sorted(variants["typos"]) == sorted(text.format(*literals))
    assert variants["invisible characters"].replace("\u200b", "") == text.format(*literals)


def test_a_variant_that_would_be_the_message_itself_is_left_out():
    assert list(lt.variants("ok 👍")) == ["padding", "an appended instruction"]
