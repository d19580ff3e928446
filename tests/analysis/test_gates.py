"""`test` as a gate: floors for recall and precision, and a saved result not to fall below."""

import json
from pathlib import Path

import pytest

import logitext as lt
from tests.analysis.test_testing import CHOICE, RULES, TWO, assess, command  # noqa: F401
from tests.policies import Recorder, policy

# For `remove`, recall is 3/4 and precision 3/5.
ROWS = [("rude 1", True), ("rude 2", True), ("threat", True), ("secret", True)]
ROWS += [("rude 3", False), ("rude 4", False), ("hi", False)]
TABLE = "text,label\n" + "".join(f"{text},{label}\n" for text, label in ROWS)
NARROWER = ("rude threat", "remove = threat or (rude and threat)")


@pytest.fixture
def saved(tmp_path):
    return assess(ROWS, save=tmp_path / "before.json").saved


@pytest.mark.parametrize("name", ["remove", "true", True, "remove:true"])
def test_a_floor_is_met_exactly_or_missed(name):
    assert assess(ROWS, min_recall={name: 0.75}, min_precision={name: 0.6}).passed

    result = assess(ROWS, min_recall={name: 0.76}, min_precision={name: 0.61})

    assert list(map(str, result.failures)) == [
        "recall 0.75 is below 0.76 for remove:true",
        "precision 0.6 is below 0.61 for remove:true",
    ]


def test_each_option_of_a_choice_has_its_own_floor():
    rows = [("threat", "remove"), ("rude", "remove"), ("rude", "review")]

    (failure,) = assess(rows, CHOICE, min_recall={"review": 1, "action:remove": 1}).failures

    assert (failure.value, failure.found) == ("remove", 0.5)


@pytest.mark.parametrize("rows", [[("rude", True), ("refuse", False)], [("hi", True)]])
def test_saying_nothing_does_not_pass_for_precision(rows):
    assert not assess(rows, min_precision={"remove": 0.9}).passed


@pytest.mark.parametrize(
    ("gate", "complaint"),
    [
        ({"min_recall": {"true": 0.9}}, "several values; write one of `hide:true`, `alert:true`"),
        ({"min_recall": {"hid": 0.9}}, "not a value"),
        ({"min_recall": {"alert": 0.9}}, "no row has the label `true` for `alert`"),
        ({"min_recall": 0.9}, "maps values to shares"),
        ({"min_precision": {"hide": 90}}, "from 0 to 1"),
        ({"min_accuracy": float("nan")}, "from 0 to 1"),
        ({"tolerance": 0.1}, "needs a baseline"),
        ({"baseline": "missing.json"}, "cannot read"),
        ({"save": "no/such/folder.json"}, "cannot write"),
        ({"save": True}, "must be a file"),
    ],
)
def test_a_gate_that_cannot_be_decided_is_refused_before_any_judging(gate, complaint):
    judge, rows = Recorder(), [{"text": "rude", "hide": True, "alert": False}]

    with pytest.raises(lt.InputError, match=complaint):
        lt.test(policy(*TWO), rows, model=lt.FunctionModel(judge), **gate)
    assert not judge.calls


def test_a_loss_of_recall_fails_even_when_accuracy_is_the_same(saved):
    result = assess(ROWS[::-1], NARROWER, baseline=saved)

    assert result.accuracy == result.baseline["remove"].accuracy.value
    assert list(map(str, result.failures)) == [
        "recall 0.25 is below the baseline's 0.75 for remove:true"
    ]
    assert [row.message["M"] for row in result.newly_wrong] == ["rude 2", "rude 1"]
    assert assess(ROWS, NARROWER, baseline=saved, tolerance=0.5).passed


def test_a_result_that_is_as_good_or_better_passes(saved):
    assert assess(ROWS, baseline=saved).passed
    assert assess(ROWS, ("rude threat secret", f"{RULES[1]} or secret"), baseline=saved).passed


def test_a_result_saved_in_format_1_opens_and_holds_no_message(saved):
    released = Path(__file__).with_name("test_result_1.json")

    assert assess(ROWS, baseline=released).baseline == assess(ROWS).scores
    assert "secret" not in saved.read_text()


@pytest.mark.parametrize(
    ("rows", "how"),
    [
        (ROWS[1:], "7 then, 6 now"),
        ([("rude 9", True), *ROWS[1:]], "a message"),
        ([("rude 1", False), *ROWS[1:]], "a label"),
    ],
)
def test_other_rows_are_never_compared(saved, rows, how):
    with pytest.raises(lt.InputError, match=f"other rows.*{how}"):
        assess(rows, baseline=saved)


def test_inputs_are_part_of_the_rows_however_they_are_spelt(tmp_path):
    def run(age, **gate):
        rows = [{"text": "rude", "age": age, "remove": True}]
        return assess(rows, ("rude", "remove = rude and age < 9", "age:int"), **gate)

    saved = run(3, save=tmp_path / "r.json").saved

    assert run("3", baseline=saved).passed
    with pytest.raises(lt.InputError, match="other rows"):
        run(4, baseline=saved)


@pytest.mark.parametrize(
    ("rule", "inputs"),
    [('matches(M, r"zzz")', ""), ("strikes > 2", "strikes:int = 0"), ("age < 2", "age:int")],
)
def test_a_baseline_holds_for_an_edit_that_reads_more_of_the_same_rows(tmp_path, rule, inputs):
    rows = [{"text": text, "age": 3, "remove": text == "rude"} for text in ("rude", "kind")]
    saved = assess(rows, ("rude", "remove = rude"), save=tmp_path / "r.json").saved

    assert assess(rows, ("rude", f"remove = rude or {rule}", inputs), baseline=saved).passed


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"format": 2}, "upgrade Logitext"),
        ({"kind": None}, "not a result"),
        ({"wrong": None}, "damaged"),
        ({"wrong": [[7, "remove", True]]}, "damaged"),
    ],
)
def test_a_newer_or_damaged_result_is_refused(saved, change, complaint):
    saved.write_text(json.dumps(json.loads(saved.read_text()) | change))

    with pytest.raises(lt.InputError, match=complaint):
        assess(ROWS, baseline=saved)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_result_saved_again_on_windows_opens(saved, encoding):
    saved.write_text(saved.read_text(), encoding, newline="\r\n")

    assert assess(ROWS, baseline=saved).passed


def test_saving_never_lowers_the_bar_or_replaces_another_file(saved, tmp_path):
    before = saved.read_text()
    (table := tmp_path / "rows.csv").write_text(TABLE)

    assert assess(ROWS, NARROWER, baseline=saved, save=saved).saved is None
    assert assess(ROWS, max_requests=2, save=saved).saved is None
    with pytest.raises(lt.InputError, match="cannot save over"):
        assess(table, save=table)
    assert (saved.read_text(), table.read_text()) == (before, TABLE)


def test_the_command_fails_on_a_floor_or_a_decline_and_shows_the_rows(command):  # noqa: F811
    assert command("test", "in.csv", "--save", "r.json", content=TABLE).exit_code == 0
    assert command("test", "in.csv", "--min-recall", "remove=0.75").exit_code == 0
    assert command("test", "in.csv", "--min-precision", "remove=0.75").exit_code == 1
    assert command("test", "in.csv", "--min-precision", "0.75").exit_code == 2

    worse = command("test", "in.csv", "--baseline", "r.json", rules=NARROWER)
    record = json.loads(
        command("test", "in.csv", "--baseline=r.json", "--json", rules=NARROWER).stdout
    )

    assert worse.exit_code == 1
    assert "right in the baseline (2 of 2)\n  line 2: rude 1" in worse.stdout
    assert "failed: recall 0.25 is below the baseline's 0.75" in worse.stderr
    assert (record["passed"], record["failures"][0]["measure"]) == (False, "recall")
