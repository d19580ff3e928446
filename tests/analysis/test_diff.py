import asyncio
import json
import math
import random
from collections import Counter

import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import logitext as lt
from logitext.cli import main
from logitext.models.tuning_file import write_tuning
from tests.fake_openai import FakeOpenAI
from tests.policies import Recorder, policy, says, source
from tests.versions import edited, lies_in, version, worlds


def changes(found):
    return [(edit.kind, edit.part, edit.name) for edit in found.edits]


def after(text, *replacements):
    """The diff from a document to the same with some text replaced."""
    new = text
    for before, instead in zip(replacements[::2], replacements[1::2], strict=True):
        assert before in new
        new = new.replace(before, instead)
    return lt.diff(lt.parse(text), lt.parse(new))


@given(st.integers(0, 2**32))
def test_a_diff_agrees_with_a_truth_table(seed):
    old, rng = version(seed), random.Random(seed)
    new, limit = edited(old, rng), rng.choice([1, 1000])
    both = [(a, b) for w in worlds(old, new) if (a := old.row(w)) and (b := new.row(w))]

    found = lt.diff(old.doc, new.doc, limit=limit)

    assert found.outputs
    for name, change in found.outputs.items():
        rows = [
            ((a[change.old_name], b[name]), a | {f"{n} (old)": v for n, v in a.items()} | b)
            for a, b in both
        ]
        flips = Counter(flip for flip, _ in rows if flip[0] != flip[1])
        assert change.counts == flips
        for region in change.regions:
            assert Counter(f for f, r in rows if lies_in(region, r)) == {
                region.verdict: region.count
            }
        assert all(sum(lies_in(each, row) for each in change.regions) <= 1 for _, row in rows)
        assert limit == 1 or not change.unlisted
        order = [True, False, "high", "mid", "low"]
        toward = {order.index(now) < order.index(was) for was, now in flips}
        if toward:
            expected = "neither" if len(toward) > 1 else "stricter" if True in toward else "looser"
            assert change.relation == expected
        elif both and not old.constraints and not new.constraints:
            assert change.relation == "equivalent"
        else:
            assert change.relation in ("equivalent", "undetermined")


@given(st.integers(0, 2**32))
def test_an_equivalent_output_never_changes_whatever_the_judge_says(seed):
    old, rng = version(seed), random.Random(seed)
    new = edited(old, rng)
    outputs = lt.diff(old.doc, new.doc).outputs
    model = lt.FunctionModel(lambda q: random.Random(q.clause + q.texts["M"]).random())
    messages = [{"M": f"#{at}", "flag": at % 2, "n": at % 3} for at in range(6)]

    for name, change in outputs.items():
        if change.relation == "equivalent":
            was = [v[change.old_name] for v in lt.classify(old.doc, messages, model=model)]
            assert [v[name] for v in lt.classify(new.doc, messages, model=model)] == was


def test_clauses_are_matched_by_their_question_and_not_their_name():
    old = source("a b c d", "x = a or b or c or d")

    found = after(
        old, "let a ", "let z ", "= a or", "= z or", "it is b", "it is B", "let c = [[it is c",
        "let e = [[it is e", "or c", "or e",
    )  # fmt: skip

    assert changes(found) == [
        ("renamed", "clause", "z"),
        ("reworded", "clause", "b"),
        ("removed", "clause", "c"),
        ("added", "clause", "e"),
    ]


def test_swapping_two_clauses_names_is_a_change():
    found = after(source("a b", "x = a and not b"), "is a]", "is #]", "is b]", "is a]", "#", "b")

    assert changes(found) == [("renamed", "clause", "b"), ("renamed", "clause", "a")]
    assert found.outputs["x"].relation == "neither"


def test_renaming_a_text_a_definition_and_an_output_changes_nothing():
    old = source("a b c", "p1 = a or b\nx1 = p1 and c")

    found = after(old, "M", "post", "p1", "p2", "x1", "x2")

    assert found.equivalent
    assert changes(found) == [("renamed", "text", "post"), ("renamed", "output", "x2")]


@pytest.mark.parametrize(
    ("before", "instead", "shown"),
    [
        ("it is a", "it is an a", "+ it is an a"),
        ('a]] where "it" is M', 'a]] where "it" is M like "Hi"', 'like "Hi"'),
        ('a]] where "it" is M', 'a]] where "it" is R', '+ it is a where "it" is R'),
    ],
)
def test_a_reworded_clause_is_never_equivalent(before, instead, shown):
    found = after(source("a b c", "x = a and b\ny = c", "R:str"), before, instead)

    x, y = found.outputs["x"], found.outputs["y"]
    assert (x.relation, x.if_judged_alike) == ("neither", "equivalent")
    assert (y.relation, y.if_judged_alike) == ("equivalent", None)
    assert not found.equivalent
    assert shown in str(found)


def test_a_reworded_clause_that_a_constraint_pins_is_not_equivalent_either():
    found = after(source("a b", "x = a\ny = b\na == b"), "it is a", "it is an a")

    assert [each.relation for each in found.outputs.values()] == ["undetermined"] * 2


def test_a_clause_that_is_told_something_else_is_another_question():
    old = source("a b", "p = a or b") + '{{let x = [[it mocks the harm]] where "the harm" is p}}'

    assert changes(after(old, "a or b", "a and b")) == [("reworded", "clause", "x")]
    assert after(old, "a or b", "b or a").equivalent


def test_changed_prose_is_reported():
    old = "Be kind.\n" + source("a")

    assert after(old, "kind", "fair").prose_changed
    assert not after(old, "let a", "let b").prose_changed


def test_a_new_constraint_puts_in_doubt_only_the_outputs_that_it_can_repair():
    found = after(source("a b c", "x = a or b\ny = c"), "y = c", "y = c\nImplies(a, b)")

    assert changes(found) == [("added", "constraint", "Implies(a, b)")]
    assert (found.outputs["x"].relation, found.outputs["x"].doubts) == ("undetermined", ("a", "b"))
    assert found.outputs["y"].relation == "equivalent"


def test_a_moved_threshold_flips_the_numbers_between():
    found = after(source("a", "x = a and sum > 500", "sum:real"), "500", "100")

    assert found.outputs["x"].relation == "stricter"
    assert list(map(str, found.outputs["x"].regions)) == ["a, sum <= 500, sum > 100"]


def test_raising_the_bound_of_a_long_score_flips_exactly_the_cases_on_it():
    leaves = [f"c{n}" for n in range(60)]

    found = after(source(leaves, f"x = Sum({', '.join(leaves)}) >= 8"), ">= 8", ">= 9")

    assert found.outputs["x"].counts == {(True, False): math.comb(60, 8)}


def test_new_inputs_options_and_outputs_are_reported():
    old = policy("a b", 'x = "ban" if a and b else "allow"')
    new = policy("a b", 'x = "ban" if a and b else "warn" if young else "allow"\ny = b', "young")

    found = lt.diff(old, new)

    assert changes(found) == [
        ("added", "input", "young"),
        ("added", "output", "y"),
        ("added", "option", 'x == "warn"'),
    ]
    assert (found.outputs["x"].relation, found.outputs["x"].counts) == (
        "stricter",
        {("allow", "warn"): 3},
    )


LADDER = 'x = "remove" if a else "review" if b else "allow"'
REVERSED = 'x = "allow" if not (a or b) else "review" if not a else "remove"'


def test_the_order_of_a_choice_changes_neither_what_flags_nor_what_is_stricter():
    assert after(source("a b", LADDER), LADDER, REVERSED).equivalent
    wider = after(source("a b c", f"{REVERSED}\ny = c"), "(a or b)", "(a or b or c)")
    assert wider.outputs["x"].relation == "stricter"


@pytest.mark.parametrize(
    ("old", "edit", "line"),
    [
        (source("a b", LADDER), ("review", "hide"), "is now flagged when x=hide"),
        (source("a b", LADDER), ("review", "keep"), "is no longer flagged when x=review"),
        (
            source("a b", "x = a or b"),
            (" or b", ""),
            "would refuse this edit: in <policy>, no rule",
        ),
        (source("a", "bad = a"), ("bad", "safe"), "whether a true `safe` is good or bad"),
        (source("a", "x = a", "n:int"), ("= a", "= a and n > 1"), "must now send n (int)"),
        (source("a", "x = a and n > 1", "n:real"), (":real", ":int"), "must now send n (int)"),
        (source("a", "x = a"), ("M:str,", "M:str, R:str"), "must now send R (str)"),
        (source("a", "x = a", "age:int"), ("age:int", ""), "must no longer send age"),
    ],
    ids=["flags", "passes", "stray", "renamed", "needed", "type", "text", "gone"],
)
def test_a_change_for_the_servers_clients_is_shown_and_is_not_equivalent(old, edit, line):
    found = after(old, *edit)

    assert line in str(found)
    assert not found.equivalent


def test_a_policy_that_could_never_be_served_gets_no_remark_about_it():
    assert after(source("a b", 'x = "red" if a or b else "blue"'), "a or b", "b or a").equivalent


def test_an_example_gets_the_old_verdict_from_the_old_version_and_the_new_from_the_new():
    old = policy("a b c", "x = a and b or c")
    new = lt.parse(source("a b", "x = a and b").replace("is b", "is bb"))
    model = lt.FunctionModel(
        lambda q: q.clause.split()[-1] in q.texts["M"].split(),
        lambda b: " ".join(
            [f"#{b.seed}", *(b.clauses[n].split()[-1] for n in b.wanted if b.wanted[n])]
        ),
    )

    regions = asyncio.run(lt.adiff(old, new, examples=True, model=model)).outputs["x"].regions

    assert {region.verdict for region in regions} == {(True, False), (False, True)}
    for region in regions:
        verdicts = tuple(lt.check(doc, region.example, model=model)["x"] for doc in (old, new))
        assert verdicts == region.verdict


OLD, NEW = policy("a b", "x = a or b"), policy("a b c", "x = a or (not b and c)")
MESSAGES = ["a", "b", "c", "none", ""]


def stored_model():
    judge = Recorder(says)
    model = lt.FunctionModel(judge, name="stored")
    model.reads_prose = False
    for message in MESSAGES:
        lt.check(OLD, {"M": message}, model=model)
    judge.calls.clear()
    return model, judge


def test_a_replay_asks_nothing_and_counts_what_it_cannot_settle():
    model, judge = stored_model()

    replay = lt.diff(OLD, NEW, on=MESSAGES, model=model).replay

    assert judge.calls == []
    assert [(row.number, row.old["x"], row.new["x"]) for row in replay.changed] == [
        (2, True, False)
    ]
    assert (replay.same, replay.unasked, replay.unknown) == (1, 2, 1)


def test_a_replay_leads_with_the_messages_that_are_unsettled():
    report = str(lt.diff(OLD, NEW, on=["a", "c", "none"], model=stored_model()[0]))

    assert "2 of 3 messages are unsettled and may change; of the rest, 0 change" in report
    assert "0 of 3" not in report


def test_a_replay_that_may_ask_asks_only_what_the_store_lacks():
    model, judge = stored_model()

    replay = lt.diff(OLD, NEW, on=MESSAGES, ask=True, model=model).replay

    assert judge.names == ["c", "c", "c"]
    assert [row.texts["M"] for row in replay.changed] == ["b", "c"]
    assert (replay.same, replay.unasked, replay.unknown) == (2, 0, 1)


@pytest.mark.parametrize(
    ("new", "arguments", "message"),
    [
        ("new.lt", {}, "expected a document"),
        (policy("a", "x = once(a)"), {}, "monitor"),
        (NEW, {"on": "messages.csv"}, "list or a stream"),
        (NEW, {"on": pd.DataFrame({"M": ["a", "b"]})}, "no DataFrame"),
        (NEW, {"ask": True}, "to replay"),
        (NEW, {"on": ["a"], "given": {"cc": True}}, "did you mean `c`"),
        (policy("z"), {"on": ["a"]}, "no output in common"),
    ],
)
def test_bad_arguments_are_refused(new, arguments, message):
    with pytest.raises(lt.InputError, match=message):
        lt.diff(OLD, new, model=lt.FunctionModel(says), **arguments)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    old = source("a b", "x = a or b and age < 18", "age:int")
    (tmp_path / "old.lt").write_text(old)
    (tmp_path / "new.lt").write_text(old.replace("18", "21").replace("M", "post"))
    (tmp_path / "rows.csv").write_text('body,age\nis a,30\n"is b\nx: \x1b[2J",19\nis b,40\n')
    with FakeOpenAI(lambda clause, text: clause[-4:] in text) as server:
        monkeypatch.setenv("LOGITEXT_MODEL", "openai:fake")
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


def test_the_command_replays_what_classify_stored(run):
    replay = "diff old.lt new.lt --on rows.csv --column M=body"
    cold = run(replay)
    assert (cold.exit_code, "3 cannot be settled without asking" in cold.stdout) == (3, True)
    run("classify new.lt rows.csv --column post=body")

    warm, record = run(replay), json.loads(run(f"{replay} --json").stdout)

    assert (warm.exit_code, "0 requests" in warm.stderr) == (0, True)
    assert '  2  "is b\\nx: \\u001b[2J"\n      x: false -> true (' in warm.stdout
    assert record["replay"]["changed"][0]["outputs"]["x"]["new"] is True
    assert record["outputs"]["x"]["relation"] == "stricter"


def test_the_command_takes_values_for_all_rows(run):
    result = run("diff old.lt new.lt --on rows.csv --column M=body --set age=20 --ask")

    assert "2 of 3 messages change" in result.stdout


def test_a_column_for_one_versions_input_does_not_answer_the_others_clause(run, tmp_path):
    (tmp_path / "old.lt").write_text(source("a", "x = a and b", "b"))
    (tmp_path / "new.lt").write_text(source("a b", "x = a and b"))
    (tmp_path / "rows.csv").write_text("M,b\nis a,yes\n")

    result = run("diff old.lt new.lt --on rows.csv --ask")

    assert "x: true -> false (not b)" in result.stdout


def test_check_fails_unless_the_versions_are_equivalent(run):
    assert run("diff old.lt new.lt").exit_code == 0
    assert run("diff old.lt new.lt --check").exit_code == 1
    assert run("diff old.lt old.lt --check").exit_code == 0


def test_the_command_takes_the_flags_that_the_policy_is_served_with(run, tmp_path):
    (tmp_path / "old.lt").write_text(source("a b", LADDER))
    (tmp_path / "new.lt").write_text(source("a b", LADDER.replace("review", "hide")))

    assert "flagged" not in run("diff old.lt new.lt --flag x=remove").stdout
    assert "would refuse this edit" in run("diff old.lt new.lt --flag x=review").stdout
    assert run("diff old.lt new.lt --flag y").exit_code == 2


def many_rules(count, edit=lambda rule: rule):
    rules = [edit(f"a{n} and not b{n}") for n in range(count)]
    leaves = [f"{letter}{n}" for n in range(count) for letter in "ab"]
    return policy(leaves, f"remove = {' or '.join(rules)}")


def test_one_name_stands_for_the_many_terms_that_an_edit_leaves_alone():
    new = many_rules(60, lambda rule: rule.replace("a7 and not b7", "a7 and b7"))

    change = lt.diff(many_rules(60), new).outputs["remove"]

    assert list(map(str, change.regions)) == [
        "not part 1 of remove, a7, not b7",
        "not part 1 of remove, a7, b7",
    ]
    assert change.regions[0].conditions[0].words == "any of 59 terms that the edit leaves alone"
    assert change.counts == {(True, False): 3**59, (False, True): 3**59}


def test_an_edit_of_hundreds_of_rules_is_compared_and_counted_but_not_listed():
    new = many_rules(260, lambda rule: rule.partition(" ")[0])

    change = lt.diff(many_rules(260), new).outputs["remove"]

    assert (change.relation, change.regions) == ("stricter", ())
    assert change.counts == change.unlisted == {(False, True): 3**260 - 2**260}


@pytest.mark.parametrize("tuned", ["quick", "large"])
def test_a_replay_says_when_a_tuning_gives_the_versions_different_judges(tmp_path, tuned):
    model = lt.FunctionModel(lambda _: 0.7, name="large")
    model.quick = lt.FunctionModel(lambda _: 0.7, name="quick")
    for name in ("old.lt", "new.lt"):
        (tmp_path / name).write_text(source("a"))
    old, new = lt.load(tmp_path / "old.lt"), lt.load(tmp_path / "new.lt")
    tuning = lt.Tuning.fitted(old, model.quick if tuned == "quick" else model, {"a": 0.8})
    write_tuning(tmp_path / "old.tuning.json", tuning, {})

    found = lt.diff(old, new, on=["hi"], ask=True, model=model)

    assert f"the old version is judged by {tuned} (tuned), the new by large" in str(found)
    assert found.as_dict()["replay"]["judges"] == (f"{tuned} (tuned)", "large")
    assert lt.diff(old, new, on=["hi"], model=model, tuning=tuning).replay.judges is None
