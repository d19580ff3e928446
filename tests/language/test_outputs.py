"""An output that a new rule reads does not leave the outputs unnoticed."""

import pytest
from click.testing import CliRunner

import logitext as lt
from logitext.cli import main
from tests.fake_openai import FakeOpenAI
from tests.policies import policy, source
from tests.serving import eventually, moderate, serving, write

BEFORE = "spam = a or b"
AFTER = f"{BEFORE}\nban = spam and strikes > 2"
INPUTS = "strikes:int = 0"


@pytest.mark.parametrize(
    ("code", "inputs", "hidden"),
    [
        (AFTER, INPUTS, ["spam"]),
        ('x = "remove" if a else "allow"\ny = x == "remove" and b and c', "", ["x"]),
        ("part = a and not strikes > 1\nx = part or b or c", INPUTS, ["part"]),
        ('link = matches(M, r"www")\nx = link or a or b or c', "", ["link"]),
        ("strict = True\nn = a + b\nx = strict and n > 1 and c", "", []),
        (AFTER, f"{INPUTS})(ban", []),
    ],
)
def test_lint_notes_every_rule_that_may_be_a_lost_output(code, inputs, hidden):
    findings = lt.lint(policy("a b c", code, inputs))

    assert [each.name for each in findings if each.code == "hidden-output"] == hidden


def test_classify_says_so_and_how_to_keep_it(tmp_path):
    path = write(tmp_path, source("a b", AFTER, f"{INPUTS}, vip"))

    with FakeOpenAI() as server:
        model = ["--model", "openai:fake", "--base-url", server.url]
        result = CliRunner().invoke(main, ["classify", str(path), "-", *model], input="Hi there.")

    assert "`spam` is not an output, because a rule reads it" in result.stderr
    assert "`(M:str, vip:bool, ...)(ban)`" in result.stderr


def test_the_server_keeps_flagging_until_the_edit_lists_its_outputs(tmp_path):
    path = write(tmp_path, source("a b", BEFORE, INPUTS))
    with serving([path]) as client:
        path.write_text(source("a b", AFTER, INPUTS))

        eventually(lambda: client.get("/v1/models").json()["data"][0]["problem"])

        assert moderate(client, "a").json()["results"][0]["flagged"]
    old, new = (policy("a b", code, INPUTS) for code in (BEFORE, AFTER))
    assert "a rule now reads `spam`" in lt.diff(old, new).serving.refused
