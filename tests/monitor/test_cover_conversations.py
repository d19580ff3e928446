"""Covers of policies about conversations."""

import itertools

import pytest
from hypothesis import given, settings

import logitext as lt
from tests.histories import LEAVES, formula, randoms
from tests.monitor.test_monitor import SCAM, generated
from tests.policies import perfect_model, perfect_writer, policy, says


def written(doc, values=None, model=None):
    """By label: the clauses that are true of each message."""
    cover = lt.check(doc, values, cover=True, model=model or perfect_model())
    return {c.covers[0]: [" ".join(m["M"].split()[1:]) for m in c.messages] for c in cover}


def test_a_trigger_comes_with_near_misses_in_each_clause_and_in_order():
    assert written(policy("money love checked", SCAM)) == {
        "scam": ["love", "money"],
        "scam missed: message 2 without money": ["love", ""],
        "scam missed: message 1 without love": ["", "money"],
        "scam missed: checked before message 1": ["checked", "love", "money"],
        "scam missed: messages 1 and 2 swapped": ["money", "love"],
    }


def test_a_window_is_missed_by_just_one_message():
    found = written(policy("a b", "x = b and within(3, a)"))

    assert found["x missed: message 2 too late"] == ["a", "", "", "b"]


def test_an_idle_message_has_no_clause_at_all_though_others_may_have_spare_ones():
    def write(brief):
        return " ".join(["#", *(name for name in "abc" if brief.wanted.get(name, True))])

    found = written(
        policy("a b c", "x = b and once(a)"), {"x": True}, lt.FunctionModel(says, write)
    )

    assert found["x missed: message 2 without b"] == ["a c", ""]


def test_a_reordering_has_the_very_same_texts():
    first, *_, swapped = lt.check(
        policy("a b", "x = b and once(a)"), None, True, model=perfect_model()
    )

    assert swapped.messages == first.messages[::-1]
    assert (first["x"], swapped["x"]) == (True, False)


@settings(max_examples=settings.default.max_examples // 3)
@given(randoms)
def test_triggers_hold_and_near_misses_do_not_by_the_semantics(rng):
    rule = formula(rng, rng.randint(3, 9))
    if not (doc := generated(rule)).memories:
        return
    try:
        found = list(cover := lt.check(doc, cover=True, model=perfect_model()))
    except lt.Unsatisfiable:
        messages = [set(c) for n in range(5) for c in itertools.combinations([*LEAVES, "flag"], n)]
        assert not any(any(rule.values(pair)) for pair in itertools.product(messages, repeat=2))
        return

    traces = [[{*m["M"].split(), "flag" * m["flag"]} for m in each.messages] for each in found]
    triggers = ["missed" not in each.covers[0] for each in found]
    assert triggers[0]
    assert [rule.values(each)[-1] for each in traces] == triggers
    assert cover.report.complete


def test_choices_numbers_and_given_values_steer_it():
    code = 'action = "block" if a and once(b) and age < 30 else "watch" if once(b) else "allow"'
    doc, model = policy("a b", code, "age:int, paid"), perfect_model()

    found = list(lt.check(doc, {"action": "block", "paid": True}, cover=True, model=model))

    ages = {each.covers[0]: each.messages[-1]["age"] for each in found}
    assert ages["action=block"] == 29
    assert ages["action=block missed: message 2 with age >= 30"] == 30
    assert all(message["paid"] for each in found for message in each.messages)
    assert {"action=block", "action=watch"} < written(doc).keys()


def test_what_the_writer_cannot_write_is_reported_and_the_rest_is_kept():
    write = perfect_writer()
    model = lt.FunctionModel(says, lambda brief: write(brief).replace("checked", ""))
    cover = lt.check(policy("money love checked", SCAM), cover=True, model=model)

    with pytest.warns(lt.IncompleteCover, match="4 of 5"):
        list(cover)

    (failed,) = (target for target in cover.report.targets if target.status == "failed")
    assert "checked" in failed.label


def test_a_rule_that_cannot_fire_is_a_proof_and_not_a_failure():
    with pytest.raises(lt.Unsatisfiable, match="no conversation has x"):
        written(policy("a", "x = previously(a) and not once(a)"))


def test_every_rule_that_can_trigger_an_output_gets_a_conversation():
    doc = policy("weapon tips minor discount", "block = weapon or discount or tips and once(minor)")

    found = list(lt.check(doc, cover=True, model=perfect_model()))

    triggers = [each for each in found if each["block"]]
    said = {word for each in triggers for message in each.messages for word in message["M"].split()}
    assert len(triggers) == 3
    assert said >= {"weapon", "tips", "minor", "discount"}
