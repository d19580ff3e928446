"""Named values and defaults: in the language, and through every command."""

import json
import re

import pandas as pd
import pytest
from click.testing import CliRunner

import logitext as lt
from logitext.cli import main
from logitext.files import shipped_folder
from tests.fake_openai import FakeOpenAI
from tests.policies import perfect_model, policy, source
from tests.serving import serving, write

TIERS = 'Literal["low", "mid", "high"]'
INPUTS = f'land:Literal["DE", "FR", "New Zealand"], floor:{TIERS} = "low", tier:{TIERS}'
CODE = 'tier = max("high" if a and land in ["DE", "FR"] else "low", "mid" if b else "low", floor)'


def verdicts(doc, rows, **options):
    return list(lt.classify(doc, rows, model=perfect_model(), **options))


def test_the_highest_tier_wins_and_the_reason_names_the_value():
    rows = [{"M": "a b", "land": "DE"}, {"M": "a b", "land": "New Zealand"}, {"M": "hi"}]

    found = verdicts(policy("a b", CODE, INPUTS), rows)

    assert [each["tier"] for each in found] == ["high", "mid", "low"]
    assert found[0].reason() == {"a": True, "land": "DE"}


@pytest.mark.parametrize("typed", ["new zealand", " NEW  ZEALAND ", "New\xa0Zealand", "NewZealand"])
def test_a_named_value_is_read_whatever_its_case_and_spaces(typed):
    doc = policy("a b", CODE, INPUTS)

    (in_row,) = verdicts(doc, [{"M": "a", "land": typed}])
    (for_all,) = verdicts(doc, ["a"], given={"land": typed})

    assert in_row["land"] == for_all["land"] == "New Zealand"


def test_a_value_that_is_not_listed_is_unknown_even_if_there_is_a_default():
    (verdict,) = verdicts(policy("a b", CODE, INPUTS), [{"M": "hi", "floor": "medium"}])

    assert verdict["tier"] is None
    assert verdict.cause() == "`floor` is not one of `low`, `mid`, `high`"


def test_a_frame_gives_defaults_to_its_gaps_and_keeps_values_that_look_like_numbers():
    doc = policy(
        "a", 'x = a and level >= "2" and n < 1', 'level:Literal["1", "2"] = "1", n:int = 0'
    )
    frame = pd.DataFrame({"M": ["a"] * 3, "level": [2, None, 2], "n": [None, 0, 3]})

    found = lt.classify(doc, frame, model=perfect_model()).to_frame()

    assert list(found["x"]) == [True, False, False]


def test_check_takes_the_default_for_a_given_text_and_chooses_the_input_when_writing():
    doc = policy("a", "ban = a and strikes > 2", "strikes:int = 0")

    assert lt.check(doc, {"M": "a"}, model=perfect_model())["ban"] is False
    assert lt.check(doc, {"M": "a", "ban": True}, model=perfect_model()).status == "unsat"
    assert lt.check(doc, {"ban": True}, model=perfect_model())["strikes"] == 3


@pytest.mark.parametrize("criterion", ["mcdc", "regions", "pairwise", "all"])
def test_a_cover_chooses_named_values_and_its_cases_classify_as_labelled(criterion):
    doc = policy("a b", CODE, INPUTS)

    cover = lt.check(doc, cover=criterion, model=perfect_model())
    cases = [dict(case) for case in cover]

    assert cover.report.complete
    assert {case["tier"] for case in cases} == {"low", "mid", "high"}
    rows = [{name: case[name] for name in ("M", "land", "floor")} for case in cases]
    assert [each["tier"] for each in verdicts(doc, rows)] == [case["tier"] for case in cases]


def test_proofs_and_regions_speak_of_the_values_by_name():
    doc = policy("a b", CODE, INPUTS)

    assert lt.prove(doc, "tier >= floor")
    refuted = lt.prove(doc, 'Implies(a, tier > "low")')
    assert refuted.counterexample[0]["land"] == "New Zealand"
    assert 'a, land != "DE", land == "FR"' in str(lt.regions(doc))


def test_lint_knows_that_an_input_has_exactly_one_of_its_values():
    code = 'x = a and (land == "DE" or land == "FR")\ny = b and land == "DE" and land == "FR"'

    found = lt.lint(policy("a b", code, 'land:Literal["DE", "FR"]'))

    assert {"needless-condition", "never-true"} <= {each.code for each in found}


def test_diff_calls_a_higher_tier_stricter():
    old, new = (policy("a b", c, INPUTS) for c in (CODE, CODE.replace('"mid" if', '"high" if')))

    assert lt.diff(old, new).outputs["tier"].relation == "stricter"


def test_diff_compares_two_lists_of_values_on_those_that_they_share():
    old = policy("a b", CODE, INPUTS)
    new = policy("a b", CODE, INPUTS.replace('"DE", "FR", "New Zealand"', '"AT", "DE", "FR"'))

    found = lt.diff(old, new)

    assert found.outputs["tier"].relation == "equivalent"
    assert 'added option land == "AT"' in str(found)
    assert "clients must no longer send land=New Zealand" in str(found)


def test_diff_does_not_call_another_default_equivalent():
    old, new = (policy("a", "x = a and n > 1", f"n:int = {default}") for default in (0, 2))

    found = lt.diff(old, new)

    assert not found.equivalent
    assert "a message that lacks n now takes it as 2, not 0" in str(found)


def test_a_monitor_remembers_a_named_value_across_a_restart(tmp_path):
    doc = policy("a", 'x = a and previously(level == "007")', 'level:Literal["007", "b"] = "b"')
    monitor = lt.Monitor(doc, model=perfect_model())
    monitor.step("c", {"M": "hi", "level": "007"})
    monitor.save(tmp_path / "state")

    turn = lt.Monitor(doc, model=perfect_model()).restore(tmp_path / "state").step("c", "a")

    assert turn["x"] is True
    assert json.dumps(turn.earlier()) == '[[1, "level", "007"]]'


def test_a_choice_that_fits_two_types_can_be_compared_but_not_stepped():
    types = 'risk:Literal["low", "high"])(x:Literal["low", "mid", "high"]'
    found = 'found = max("high" if a else "low", "high" if b else "low")'

    assert lt.prove(policy("a b", f'{found}\nx = max(found, "mid")', types), 'a == 0 or x > "mid"')
    with pytest.raises(lt.DocumentError, match="more than one type has `high`, `low`"):
        policy("a b", f"{found}\nx = step_down(found)", types)


def test_a_default_makes_an_input_a_boolean_beside_listed_outputs():
    assert policy("a", "x = a and not vip", "vip = False)(x").defaults == {"vip": False}


@pytest.mark.parametrize("test", ['in\n ["DE"]', '\n in ["DE"]', '\n not in ("FR", "US")'])
def test_a_line_continues_around_in(test):
    doc = policy("", f"x = land {test}", 'land:Literal["DE", "FR", "US"]')

    assert lt.prove(doc, 'x == (land == "DE")')


def test_the_new_words_are_still_free_to_be_names():
    names = "in max min count length matches unsure step_up Literal r"
    code = "x = " + " and ".join(names.split()[::-1]) + "\nr or in"

    (verdict,) = verdicts(policy(names, code), [names])

    assert verdict == {"x": True}


def test_a_block_may_open_with_a_constraint_that_has_a_list():
    doc = policy("a", '(land in ["DE", "FR"])', 'land:Literal["DE", "FR", "other (EU)"]')

    assert len(doc.constraints) == 1


@pytest.mark.parametrize(
    ("inputs", "code", "message"),
    [
        (f"t:{TIERS}", 't = "hihg" if a else "low"', 'did you mean `"high"`'),
        (f"t:{TIERS}", 'x = a and t >= "midd"', 'did you mean `"mid"`'),
        (f"t:{TIERS}", 'x = t in ["low", "top"]', 'can never be `"top"`'),
        (f"t:{TIERS}", "x = t + 1 > 2", "`t` is a choice, not a number"),
        ("", 'x = max("p" if a else "q", "q")', "are in no one order"),
        ('s:Literal["p", "q"], t:Literal["q", "p"]', "x = s < t", "are in no one order"),
        ('t:Literal["de", "DE"]', "", "this value is repeated"),
        ("t:Literal", "", "named values are written"),
        (f't:{TIERS} = "top"', "", 'can never be `"top"`'),
        ("n:int = 1.5", "", "this default is not a plain `int`"),
        ('R:str = "hi"', "", "a text cannot have a default"),
        ("x = True", "x = a", "`x` is defined, so it has no default"),
    ],
)
def test_a_mistake_is_named(inputs, code, message):
    with pytest.raises(lt.DocumentError) as raised:
        lt.parse(source("a", code, inputs))

    assert message in str(raised.value)


def test_the_shipped_example_steps_its_action_up_and_down():
    doc = lt.load(shipped_folder("examples") / "promotions.lt")
    judge = lt.FunctionModel(lambda q: q.name == "fraud" and float(q.texts["M"].split()[0]))
    rows = [
        {"M": "0.99"},
        {"M": "0.6"},
        {"M": "0 Buy NOW"},
        {"M": "0 Buy NOW", "plan": "Business"},
        {"M": "0 http://a http://b http://c", "strikes": 3},
    ]

    actions = [each["action"] for each in lt.classify(doc, rows, model=judge)]

    assert actions == ["remove", "hide", "review", "allow", "remove"]
    assert not lt.lint(doc)


def test_the_test_command_blames_an_input_that_it_cannot_read(tmp_path):
    path = write(tmp_path, source("a b", CODE, INPUTS))
    (rows := tmp_path / "rows.csv").write_text("M,land,floor,tier\nhi,DE,medium,LOW\n")

    with FakeOpenAI() as server:
        model = ["--model", "openai:fake", "--base-url", server.url]
        result = CliRunner().invoke(main, ["test", str(path), str(rows), *model])

    assert re.search(r"floor +100%", result.stdout)


def test_a_served_policy_takes_named_values_and_gives_them_in_reasons(tmp_path):
    path = write(tmp_path, source("a b", CODE, INPUTS))
    with serving([path], flags=["tier=high"]) as client:
        body = {"messages": [{"M": "hi", "floor": " High"}]}
        (result,) = client.post("/v1/classify", json=body).json()["results"]

    assert result["outputs"]["tier"]["reason"] == {"floor": "high"}
