import asyncio
import json
from decimal import Decimal

import pytest
from click.testing import CliRunner

import logitext as lt
from logitext.cli import main
from tests.policies import Recorder, perfect_model, policy, says, source

RULES = 'scam = bait and fee > 9.5\naction = "remove" if threat or scam else "allow"'
DOC = policy("threat bait", RULES, "fee:real")
NEVER_ASKED = lt.FunctionModel(says)


def replying(demands, breaches):
    """A model with replies for what the goal demands, and for what would break it."""
    left = {False: iter(demands), True: iter(breaches)}
    chat = Recorder(lambda turns: next(left["would break it" in turns[0]]))
    return chat, lt.FunctionModel(says, chat=chat)


def test_a_proof_names_only_the_lines_that_it_rests_on():
    proof = lt.prove(DOC, 'Implies(threat, action == "remove")', model=NEVER_ASKED)

    assert proof and proof.requirement is None
    assert [span.text for span in proof.lines] == RULES.split("\n")[1:]


def test_a_counterexample_has_its_numbers_on_the_boundary():
    proof = asyncio.run(lt.aprove(DOC, 'Implies(action == "remove", threat)'))

    assert not proof
    assert proof.counterexample == ({"threat": False, "bait": True, "fee": Decimal("9.51")},)
    assert "bait    true   it is bait" in str(proof)


def test_a_written_message_really_breaks_the_goal():
    proof = lt.prove(DOC, 'Implies(action == "remove", threat)', write=True, model=perfect_model())

    (message,) = proof.messages
    verdict = lt.check(DOC, {"M": message["M"], "fee": message["fee"]}, model=NEVER_ASKED)
    assert (verdict["action"], verdict["threat"]) == ("remove", False)


def test_a_refutation_stands_when_no_message_can_be_written():
    model = lt.FunctionModel(says, lambda _: "Good morning.")

    proof = lt.prove(DOC, "not threat", write=True, model=model)

    assert (proof.status, proof.messages[0].status) == ("refuted", "unknown")
    assert "no message was written" in str(proof)


def test_nothing_is_proved_from_contradictory_constraints():
    proof = lt.prove(policy("a b", "x = b\na\nnot a"), "x")

    assert proof.status == "undetermined"
    assert "contradict" in proof.cause


def test_a_case_that_no_decimal_spells_is_undetermined():
    assert lt.prove(DOC, "3 * fee != 1").status == "undetermined"


GOOD = 'Implies(threat, action == "remove")'
BREACH = 'threat and not action == "remove"'


def test_english_is_mended_from_diagnostics_and_the_formula_is_shown():
    chat, model = replying(
        ["Implies(thraet, scam)", f"If so, it goes.\n```\n{GOOD}\n```"], [BREACH]
    )

    proof = lt.prove(DOC, "Menaces always go.", model=model)

    assert any("did you mean `threat`?" in turns[-1] for turns in chat.calls)
    assert (proof.formula, proof.requirement) == (GOOD, "Menaces always go.")
    assert str(proof).startswith(f"proved: {GOOD}\n")
    assert "about the formula alone" in str(proof)


def test_english_about_order_becomes_a_formula_over_time():
    doc = policy("love money", "scam = money and previously(love)")
    _, model = replying(["Implies(scam, once(love))"], ["not once(love) and scam"])

    proof = lt.prove(doc, "No scam comes before love.", model=model)

    assert (proof.status, proof.formula) == ("proved", "Implies(scam, once(love))")


@pytest.mark.parametrize(
    "breach",
    ['action == "remove" and not threat', f"bait and {BREACH}", "threat", "Perhaps so", "", None],
)
def test_a_formula_that_the_second_reading_does_not_confirm_is_never_proved(breach):
    _, model = replying([GOOD], [breach] * 2)

    proof = lt.prove(DOC, "Only threats go.", model=model)

    assert (proof.status, proof.formula) == ("undetermined", None)
    assert GOOD in proof.cause


def test_two_readings_do_not_agree_merely_because_both_hold():
    _, model = replying([GOOD], ["scam and not bait"])

    assert lt.prove(DOC, GOOD) and lt.prove(DOC, "not (scam and not bait)")
    assert lt.prove(DOC, "Threats go.", model=model).status == "undetermined"


def test_two_readings_agree_by_their_meaning():
    _, model = replying(
        ['Implies(fee >= 3, action == "remove")'], ['action == "allow" and not fee < 3']
    )

    assert lt.prove(DOC, "Dear posts go.", model=model).status == "refuted"


def test_a_formula_that_holds_of_any_policy_is_not_proved():
    empty = 'action == "remove" and action == "allow"'
    _, model = replying([f"not ({empty})"] * 2, [empty] * 2)

    assert lt.prove(DOC, "Threats go.", model=model).status == "undetermined"


def test_the_model_sees_a_choice_that_no_output_stands_for():
    rules = 'action = "remove" if threat else "allow"\nnotify = action == "remove" and bait'
    chat, model = replying([GOOD], [BREACH])

    assert lt.prove(policy("threat bait", rules), "Threats go.", model=model)
    assert "action" in chat.calls[0][-1]


def test_a_very_long_english_goal_is_refused():
    with pytest.raises(lt.InputError, match="at most 1,000 characters"):
        lt.prove(DOC, f"It is a scam only if it is {'not ' * 1500}bait.", model=NEVER_ASKED)


def test_the_model_sees_neither_the_logic_nor_a_step_towards_an_output():
    rules = 'found = "remove" if threat else "allow"\naction = "remove" if bait else found'
    chat, model = replying([GOOD], [BREACH])

    lt.prove(policy("threat bait", rules), "Threats go.", model=model)

    assert "found" not in chat.calls[0][-1]
    assert "action" in chat.calls[0][-1]


@pytest.mark.parametrize("reply", ["I think so, yes", "Implies(bait, bait)", "", None])
def test_english_without_a_usable_formula_is_undetermined(reply):
    model = lt.FunctionModel(says, chat=lambda _: reply)

    proof = lt.prove(DOC, "Threats are removed.", model=model)

    assert (proof.status, proof.formula) == ("undetermined", None)


@pytest.mark.parametrize("goal", ["Implies(thraet, scam)", "threat & bait", "fee", "", None])
def test_a_slip_in_a_formula_is_an_error_and_goes_to_no_model(goal):
    with pytest.raises(lt.InputError):
        lt.prove(DOC, goal, model=NEVER_ASKED)


@pytest.mark.parametrize(
    ("goal", "status", "answer"),
    [("Implies(scam, bait)", 0, "proved"), ("scam", 1, "refuted"), ("3*fee != 1", 3, "undet")],
)
def test_the_command_tells_its_answer_by_its_status(tmp_path, goal, status, answer):
    (path := tmp_path / "p.lt").write_text(source("threat bait", RULES, "fee:real"))

    plain = CliRunner().invoke(main, ["prove", str(path), goal])
    as_json = CliRunner().invoke(main, ["prove", str(path), goal, "--json"])

    assert plain.exit_code == as_json.exit_code == status
    assert plain.stdout.startswith(answer)
    assert json.loads(as_json.stdout)["status"].startswith(answer)


@pytest.mark.parametrize("option", ['"needs review"', "'needs review'", "“needs review”"])
def test_an_option_of_two_words_does_not_make_a_formula_english(option):
    doc = policy("a", 'action = "needs review" if a else "allow"')

    proof = lt.prove(doc, f"Implies(a, action == {option})", model=NEVER_ASKED)

    assert proof and proof.requirement is None


def test_a_conversation_shows_what_a_constraint_makes_true():
    doc = policy("massacre threat", "x = previously(massacre)\nImplies(massacre, threat)")

    assert "1. massacre, threat\n    2. nothing" in str(lt.prove(doc, "not x"))
