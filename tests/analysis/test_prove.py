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


def replying(*replies):
    left = iter(replies)
    chat = Recorder(lambda _: next(left))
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


def test_english_is_mended_from_diagnostics_and_the_formula_is_shown():
    good = 'Implies(threat, action == "remove")'
    chat, model = replying("If it menaces, then it goes.", "thraet", "```\nthreat\n```", "remove")

    proof = lt.prove(DOC, "Menaces always go.", model=model)

    assert "did you mean `threat`?" in chat.calls[2][-1]
    assert (proof.formula, proof.requirement) == (good, "Menaces always go.")
    assert str(proof).startswith(f"proved: {good}\n")
    assert "about the formula alone" in str(proof)


def test_english_about_order_becomes_a_formula_over_time():
    doc = policy("love money", "scam = money and previously(love)")
    chat, model = replying("If it is a scam, then earlier it spoke of love.", "love")

    proof = lt.prove(doc, "No scam comes before love.", model=model)

    assert (proof.status, proof.formula) == ("proved", "Implies(scam, once(love))")
    assert chat.calls[1][-1] == "it spoke of `love`"


@pytest.mark.parametrize(
    ("replies", "formula"),
    [
        (["If scam, then it is not let in.", "allow"], 'Implies(scam, action != "allow")'),
        (["If scam, then it costs 9 or more", "fee >= 9"], "Implies(scam, fee >= 9)"),
        (["If scam, then it isn't dear", "fee > 9"], "Implies(scam, not fee > 9)"),
        (["If scam, then it is not bad", "bait or threat"], "Implies(scam, not (bait or threat))"),
        (["If it is a post and it is a scam, then bait."], "Implies(scam, bait)"),
        (["Implies(scam, not bait)"], "Implies(scam, not bait)"),
        (["If it is a scam, then it involves a threat"], "Implies(scam, threat)"),
        (["If it is a scam, then we do not remove it"], 'Implies(scam, action != "remove")'),
        (["If there is a message, then it cannot be both bait and a scam"], "not (bait and scam)"),
        (["If scam, then it is not bait or a threat"], "Implies(scam, not (bait or threat))"),
        (["If scam, then it is not bait or it is a threat"], "Implies(scam, not bait or threat)"),
        (["If scam, then it is neither bait nor threat"], "Implies(scam, not (bait or threat))"),
        (["If it is bait without a threat, then scam"], "Implies(bait and not threat, scam)"),
        (["If it is a post, then it is a scam only if it is bait"], "Implies(scam, bait)"),
        (
            ["If bait by one with a high fee, then scam", "fee > 9"],
            "Implies(bait and fee > 9, scam)",
        ),
        (["If it is a post, then it is a scam if it is bait"], "Implies(bait, scam)"),
        (["If it is bait from a fee payer, scam", "fee > 0"], "Implies(bait and fee > 0, scam)"),
        (["If it lacks bait, it is not marked as a scam"], "Implies(not bait, not scam)"),
        (["If scam, then threat or bait."], "Implies(scam, threat or bait)"),
        (["If bait and threat or scam, then threat"], "Implies(bait and (threat or scam), threat)"),
        (
            ["If bait, then it goes unless it is a scam", "status = remove"],
            'Implies(bait and not scam, action == "remove")',
        ),
        (["It is a scam exactly when bait and threat"], "scam == (bait and threat)"),
        (["If bait, threat, or scam, then scam"], "Implies(bait or threat or scam, scam)"),
        (["It is bait unless it is a scam"], "Implies(not scam, bait)"),
        (["If threat, then it is a scam whether or not it is bait"], "Implies(threat, scam)"),
        (["If threat, then it is a scam, even if it is bait"], "Implies(threat, scam)"),
        (["If threat, then scam, otherwise it is bait"], None),
        (["If threat, then scam, and if it is bait, then it is a scam", "scam"], None),
        (["Possibly, it stays.\n\nThat is all.", "'allow'"], 'EF(action == "allow")'),
    ],
)
def test_the_restated_goal_becomes_a_formula_one_condition_at_a_time(replies, formula):
    assert lt.prove(DOC, "Some goal.", model=replying(*replies)[1]).formula == formula


@pytest.mark.parametrize(
    ("goal", "formula"),
    [
        ("It is a scam only if it is bait.", "Implies(scam, bait)"),
        ("It is a scam only after it is bait.", "Implies(scam, once(bait))"),
        ("It only counts as a scam if it is bait.", "Implies(scam, bait)"),
        ("Bait is enough for scam.", "Implies(bait, scam)"),
        ("It is a scam if and only if it is not bait.", "scam == (not bait)"),
    ],
)
def test_a_goal_of_plain_connectives_and_names_needs_no_model(goal, formula):
    assert lt.prove(DOC, goal, model=NEVER_ASKED).formula == formula


@pytest.mark.parametrize(
    "goal",
    [
        "A post with only bait is a scam if it is a threat.",
        "A post with no threat is a scam only if it is bait.",
        "No bait is enough for a scam.",
    ],
)
def test_a_goal_that_only_looks_plain_is_restated(goal):
    model = replying("If bait and threat, then scam.")[1]

    assert lt.prove(DOC, goal, model=model).formula == "Implies(bait and threat, scam)"


@pytest.mark.parametrize(
    ("clause", "condition", "term"),
    [
        ("it names no price", "it has no price", "odd"),
        ("it names no price", "it does not name a price", "odd"),
        ("it names no price", "it is not odd", "not odd"),
        ("it names a price", "it has no price", "not odd"),
        ("it shares a photo without consent", "it shares a photo without consent", "odd"),
        ("it shares a photo without consent", "it shares no photo", "not odd"),
        ("it mentions a user", "it mentions a user", "odd"),
    ],
)
def test_a_condition_keeps_the_sense_of_its_clause(clause, condition, term):
    doc = lt.parse(f'```(M:str, shown)```{{{{let odd = [[{clause}]] where "it" is M}}}}')
    model = replying(f"If {condition}, then it is shown.", "odd", "odd")[1]

    assert lt.prove(doc, "Some goal.", model=model).formula == f"Implies({term}, shown)"


def test_a_restatement_that_loses_a_name_is_asked_for_again():
    chat, model = replying("It is removed.", "If it is a scam, then it is removed.")

    proof = lt.prove(DOC, "Scams get taken down.", model=model)

    assert proof.formula == 'Implies(scam, action == "remove")'
    assert chat.calls[1][-1].endswith("(Keep `scam`.)")


def test_a_formula_that_leaves_out_an_option_of_the_goal_is_not_offered():
    model = replying("If it is a scam, then it is allowed at times.", "bait")[1]

    proof = lt.prove(DOC, "Scams are allowed at times.", model=model)

    assert (proof.status, proof.formula) == ("undetermined", None)
    assert "leaves out `allow`" in proof.cause


def test_a_very_long_english_goal_is_refused():
    with pytest.raises(lt.InputError, match="at most 1,000 characters"):
        lt.prove(DOC, f"It is a scam only if it is {'not ' * 1500}bait.", model=NEVER_ASKED)


def test_an_option_is_taken_for_the_output_and_not_for_a_step_towards_it():
    rules = 'found = "remove" if threat else "allow"\naction = "remove" if bait else found'
    chat, model = replying("If threat, then it goes.", "remove")

    proof = lt.prove(policy("threat bait", rules), "Threats go.", model=model)

    assert proof.formula == 'Implies(threat, action == "remove")'
    assert "found" not in chat.calls[1][-3]


@pytest.mark.parametrize("reply", ["I think so, yes", "If bait, then bait.", "", None])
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
