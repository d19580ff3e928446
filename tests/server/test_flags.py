"""What flags a message, and the categories that a moderation client reads."""

from pathlib import Path

import openai
import pytest
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st

import logitext as lt
from logitext.server import Settings, create_app
from tests.policies import expression, source
from tests.serving import FORUM, eventually, judge, moderate, serving, write

EXAMPLES = Path(__file__).parents[2] / "examples"
SHIPPED = (EXAMPLES / "forum.lt").read_text().replace("(action)", "")
FIXED = {
    field.alias or name for name, field in openai.types.moderation.Categories.model_fields.items()
}


def result(client, text):
    return moderate(client, text).json()["results"][0]


def served(client):
    return client.get("/v1/models").json()["data"][0]


def app_for(path, **choices):
    return create_app([path], Settings(**choices), model=lt.FunctionModel(judge))


def flagged_values(path):
    with TestClient(app_for(path), "http://localhost") as client:
        return {name: set(values) for name, values in served(client)["flagged"].items()}


@pytest.mark.parametrize(
    ("logic", "flags", "flagged"),
    [
        ('x = "allow" if a else "remove" if b else "allow"', [], ["b"]),
        ('x = "allow" if not (a or b) else "review" if not a else "remove"', [], ["a", "b"]),
        ('x = "Keep" if a or b else "remove"', [], ["neither"]),
        ('y = "ok" if a else "bad" if b else "ok"\nx = "worse" if a else y', [], ["a", "b"]),
        ('x = If(a, "ok", z3.If(b, "bad", "ok"))', [], ["b"]),
        ('x = "remove" if a else "review" if b else "allow"', ["x=remove"], ["a"]),
        ('x = "high" if a else "mid" if b else "low"', ["x=high", "x=mid"], ["a", "b"]),
        ("fine = not a\nother = b", ["fine=false"], ["a"]),
        ("one = a\nother = b", ["other"], ["b"]),
        ("", [], ["a", "b"]),
    ],
)
def test_a_message_has_a_true_category_just_when_it_is_flagged(tmp_path, logic, flags, flagged):
    with serving([write(tmp_path, source("a b", logic))], flags=flags) as client:
        results = {text: result(client, text) for text in ("a", "b", "neither")}

    assert [text for text, each in results.items() if each["flagged"]] == flagged
    assert [text for text, each in results.items() if any(each["categories"].values())] == flagged


@settings(max_examples=15)
@given(st.randoms(use_true_random=True), st.permutations(["remove", "review", "allow"]))
def test_every_order_of_a_choice_flags_alike(tmp_path_factory, rng, order):
    first, second = expression(rng, "abc", 3), expression(rng, "abc", 3)
    when = {"remove": first, "review": f"not {first} and {second}"}
    when["allow"] = f"not {first} and not {second}"

    one, two, three = order
    rule = f'x = "{one}" if {when[one]} else "{two}" if {when[two]} else "{three}"'
    path = write(tmp_path_factory.mktemp("order"), source("a b c", rule).replace(")```", ")(x)```"))

    assert flagged_values(path) == {"x": {"remove", "review"}}


def test_the_shipped_examples_are_served_without_options():
    assert flagged_values(EXAMPLES / "forum.lt") == {"action": {"remove", "review"}}
    assert flagged_values(EXAMPLES / "hate.lt") == {"hateful": {True}, "urgent": {True}}


@pytest.mark.parametrize(
    ("text", "way"),
    [
        (source("a", 'x = "shown" if a else "hidden"'), "--flag x=OPTION"),
        (source("a b", 'x = "allow" if a else "ban" if b else "normal"'), "--flag x=OPTION"),
        (source("a", "welcome = not a"), "--flag welcome=false"),
        (source("a", "allowed = a"), "--flag allowed=false"),
        (SHIPPED.replace(" or advert", ""), "no rule reads `advert`.*`.M:str..action.`"),
        (SHIPPED.replace(" or scam", ""), "no rule reads `scam`"),
        (source("a b", "x = a"), "no rule reads `b`"),
    ],
    ids=["names", "usual", "negated", "good", "clause", "rule", "beside"],
)
def test_an_unclear_policy_is_refused_with_the_way_to_say_it(tmp_path, text, way):
    with pytest.raises(lt.InputError, match=way):
        app_for(write(tmp_path, text))


def test_listing_the_outputs_settles_what_an_unread_clause_does(tmp_path):
    text = SHIPPED.replace(" or advert", "")

    for outputs in (["action"], ["action", "advert"]):
        listed = text.replace("(M:str)", f"(M:str)({', '.join(outputs)})")
        assert list(flagged_values(write(tmp_path, listed))) == outputs


def test_an_edit_cannot_make_a_rule_flag_by_leaving_it_unread(tmp_path):
    text = source("a b c", "part = a or b\nbad = part and c")
    path, edited = write(tmp_path, text), text.replace("part and c", "c")
    with serving([path]) as client:
        file = client.get("/workbench/policies/forum").json()
        saved = client.put("/workbench/policies/forum", json={**file, "text": edited})
        assert "no rule reads `part`" in saved.json()["error"]["message"]

        path.write_text(edited)
        eventually(lambda: served(client)["problem"])
        assert not result(client, "a")["flagged"]


def test_a_flag_applies_to_an_output_that_an_edit_adds(tmp_path):
    paths = [write(tmp_path), write(tmp_path, source("a", "fine = not a"), "other")]
    with serving(paths, flags=["fine=false"]) as client:
        paths[0].write_text(source("rude", "fine = not rude"))
        eventually(lambda: "fine" in served(client)["outputs"])

        assert served(client)["flagged"] == {"fine": [False]}


def test_openais_categories_are_always_present(tmp_path):
    with serving([write(tmp_path)]) as client:
        found = result(client, "threat")

    assert found["categories"].items() >= dict.fromkeys(FIXED, False).items()
    assert found["category_scores"].items() >= dict.fromkeys(FIXED, 0.0).items()
    assert found["category_applied_input_types"].keys() == found["categories"].keys()


def test_outputs_set_openais_categories_by_their_name_or_by_a_mapping(tmp_path):
    paths = [write(tmp_path), write(tmp_path, source("a", "self_harm = a"), "other")]
    mappings = ["violence=action/remove", "harassment=action"]
    with (
        serving(paths, categories=mappings) as client,
        openai.OpenAI(base_url=f"{client.base_url}/v1", api_key="any") as official,
    ):
        results = official.moderations.create(input=["threat", "rude", "fine"]).results
        namesake = moderate(client, "a", model="other").json()["results"][0]

    assert [each.categories.violence for each in results] == [True, False, False]
    assert [each.categories.harassment for each in results] == [True, True, False]
    assert results[0].category_scores.violence == 0.9
    assert namesake["categories"]["self-harm"]


@pytest.mark.parametrize(
    ("mapping", "words"),
    [
        ("violent=action", "the categories are `harassment`"),
        ("violence", "takes CATEGORY=OUTPUT"),
        ("violence=threat", "which no policy outputs"),
        ("violence=action/allow", "only `action/remove`, `action/review`, `action` can flag"),
    ],
)
def test_a_mapping_that_could_never_hold_is_refused(tmp_path, mapping, words):
    with pytest.raises(lt.InputError, match=words):
        app_for(write(tmp_path, FORUM), categories=[mapping])
