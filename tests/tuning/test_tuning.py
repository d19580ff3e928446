"""`lt.tune` and `logitext tune`, with judges that rank well and put their thresholds wrongly."""

import asyncio
import json
import math
import pickle
import random
from pathlib import Path

import pytest
from click.testing import CliRunner

import logitext as lt
from logitext.cli import main
from tests.policies import drafted, policy, source

SCAM = "remove = (a or b) and not c"


def is_scam(a, b, c):
    return (a or b) and not c


def skewed(question, skews=(5, 4, -5)):
    """Nearly always says yes to `a` and `b` and no to `c`, but more firmly when that is so."""
    text = question.texts["M"]
    if f"refuse-{question.name}" in text:
        return None
    if question.type != "bool":
        return int(text.split()[0][1:]) % 10
    noise = random.Random(text + question.name).gauss(0, 0.5)
    odds = skews["abc".index(question.name)] + noise + (2 if question.name in text.split() else -2)
    return 1 / (1 + math.exp(-odds))


JUDGE = lt.FunctionModel(skewed, name="skewed")
FAIR = lt.FunctionModel(lambda question: skewed(question, (0, 0, 0)), name="fair")


def labelled(truth=is_scam, count=40, start=0, possible=lambda a, b, c: True):
    cases = [(a, b, c) for a in (0, 1) for b in (0, 1) for c in (0, 1) if possible(a, b, c)]
    return [
        (" ".join([f"#{n}", *(x for x, has in zip("abc", case, strict=True) if has)]), truth(*case))
        for n in range(start, start + count)
        for case in [cases[n % len(cases)]]
    ]


def accuracy(doc, rows=None, model=JUDGE, **options):
    return lt.test(doc, rows or labelled(start=100), model=model, cache=False, **options).accuracy


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("policy.lt").write_text(source("a b c", SCAM))
    return Path("policy.lt")


@pytest.fixture
def tuned(path):
    return lt.tune(lt.load(path), labelled(), model=JUDGE)


@pytest.mark.parametrize(
    ("code", "truth", "possible"),
    [
        (SCAM, is_scam, lambda *_: True),
        ("o = 2 * a + b + c >= 3", lambda a, b, c: 2 * a + b + c >= 3, lambda *_: True),
        ("o = Xor(a, b) and c", lambda a, b, c: a != b and c, lambda *_: True),
        (
            'o = "x" if c else "y" if a and b else "z"',
            lambda a, b, c: "x" if c else "y" if a and b else "z",
            lambda *_: True,
        ),
        # Untuned, `c` wrongly outvotes `a` in the repair, though the output does not read it.
        ("o = a and b\nImplies(a, c)", lambda a, b, c: a and b, lambda a, b, c: c or not a),
    ],
)
def test_forty_verdicts_mend_the_thresholds_for_unseen_rows(code, truth, possible):
    doc = policy("a b c", code)
    rows, unseen = (labelled(truth, 40, start, possible) for start in (0, 100))
    rows, unseen = ([{"M": text, doc.outputs[-1]: y} for text, y in x] for x in (rows, unseen))

    result = lt.tune(doc, rows, model=JUDGE)

    assert result.gain > 0.15
    assert accuracy(doc, unseen) < 0.85 < 0.94 < accuracy(doc, unseen, tuning=result.tuning)


def test_corrections_teach_a_clause_that_the_verdicts_say_nothing_of():
    doc, rows = policy("a b c", "remove = a\nother = c"), labelled(lambda a, b, c: a)
    rows = [{"M": text, "remove": label} for text, label in rows]
    corrections = [(text, {"c": bool(c)}) for text, c in labelled(lambda a, b, c: c, count=16)]

    tuning = lt.tune(doc, rows, corrections=corrections, model=JUDGE).tuning

    verdicts = lt.classify(doc, ["#900 c", "#901"], model=JUDGE, tuning=tuning)
    assert [verdict["other"] for verdict in verdicts] == [True, False]


def test_cancelling_from_the_progress_saves_nothing_and_keeps_the_answers(path):
    async def cancelled():
        def progress(stage, done, total):
            if done == total:
                task.cancel()

        task = asyncio.create_task(lt.atune(doc, labelled(), model=JUDGE, progress=progress))
        await asyncio.wait([task])
        return task.cancelled()

    doc = lt.load(path)

    assert asyncio.run(cancelled())
    assert list(Path().iterdir()) == [path]
    assert lt.tune(doc, labelled(), model=JUDGE).usage.requests == 0


def test_the_rows_to_label_are_the_unsure_ones_spread_over_the_clauses():
    def judge(question):
        name, chance, _ = question.texts["M"].split()
        return None if name == "refuse" else float(chance) if name == question.name else 0.001

    texts = [*(f"a 0.55 {n}" for n in range(20)), "b 0.7 x", "b 0.999 x", "refuse 0 x"]
    verdicts = lt.classify(policy("a b", "o = a or b"), texts, model=lt.FunctionModel(judge))

    order = [texts[place] for place in lt.teaching_order(verdicts)]

    assert order[:2] == ["refuse 0 x", "a 0.55 0"]
    assert "b 0.7 x" in order[:8]
    assert order[-1] == "b 0.999 x"


def test_numbers_inputs_and_unknown_leaves_are_fitted_around():
    text = source("a b", "o = vip or (a and n > 2 and age < 30) or b", "vip, age:int")
    doc = lt.parse(text + '{{let n:int = [[its number]] where "its" is M}}')
    rows = [
        {
            "M": text + " refuse-b" * (n % 9 == 0),
            "vip": n % 7 == 0,
            "age": n,
            "o": n % 7 == 0 or bool(a and n % 10 > 2 and n < 30) or bool(b),
        }
        for n, (text, (a, b)) in enumerate(labelled(lambda a, b, c: (a, b)))
    ]

    result = lt.tune(doc, rows, model=JUDGE)

    assert result.tuning.thresholds.keys() == {"a", "b"}
    assert result.after["o"].unknown > 0
    assert result.after["o"].right >= 38 - result.after["o"].unknown


def test_a_leaf_that_refers_to_a_boolean_is_asked_anew_when_tuning_changes_it():
    told = '{{let grave = [[it is grave, given the threat]] where "it" is M and "the threat" is a}}'
    model = lt.FunctionModel(lambda q: q.facts[0][1] if q.facts else skewed(q))
    doc = lt.parse(source("a", "o = a and grave\nmild = not grave") + told)

    result = lt.tune(doc, labelled(lambda a, b, c: a), labels={"o": "label"}, model=model)

    assert result.before["o"].accuracy.value == 0.5
    assert result.after["o"].accuracy.value == 1
    assert result.usage.requests == 40 * 2 + 20


def test_no_question_is_repeated_even_without_a_store_or_an_answer():
    rows = [
        (f"{text} refuse-c" if n % 5 == 0 else text, y) for n, (text, y) in enumerate(labelled())
    ]

    usage = asyncio.run(lt.atune(policy("a b c", SCAM), rows, model=JUDGE, cache=False)).usage

    assert (usage.requests, usage.reused) == (40 * 3, 0)


def test_the_reported_gain_is_not_flattered_by_the_fit():
    doc = policy([f"x{n}" for n in range(8)], "o = AtLeast(x0, x1, x2, x3, x4, x5, x6, x7, 4)")
    noise = lt.FunctionModel(lambda q: random.Random(q.name + q.texts["M"]).random())
    trials = ([(f"{trial} {n}", n % 2) for n in range(20)] for trial in range(6))

    scores = [lt.tune(doc, rows, model=noise).after["o"].accuracy.value for rows in trials]

    assert sum(scores) / len(scores) < 0.56


@pytest.mark.parametrize(
    ("model", "why"),
    [(FAIR, "did not help"), (lt.FunctionModel(lambda _: True, name="yes"), "no probabilities")],
)
def test_without_a_gain_nothing_is_tuned_or_saved(path, model, why):
    result = lt.tune(lt.load(path), labelled(), model=model)

    assert why in result.why_not
    assert not result.tuning.thresholds
    assert list(Path().iterdir()) == [path]


def test_without_a_gain_another_models_tuning_stays_and_with_one_the_run_says_that_it_went(
    path, tuned
):
    saved, other = tuned.saved.read_text(), lt.FunctionModel(skewed, name="other")

    assert lt.tune(lt.load(path), labelled(), model=FAIR).saved is None
    assert tuned.saved.read_text() == saved
    changes = lt.tune(lt.load(path), labelled(), model=other).changes
    assert changes == ["replaced the tuning for the model `skewed`"]


def test_a_few_labels_that_show_no_fault_keep_the_earlier_thresholds(path, tuned):
    again = lt.tune(lt.load(path), labelled(count=12, start=200), model=JUDGE)

    assert again.tuning == tuned.tuning
    assert again.changes == ["kept the earlier thresholds of `a`, `b`, `c`"]
    assert json.loads(tuned.saved.read_text())["evidence"]["rows"] == 40


def test_labels_that_contradict_the_earlier_thresholds_replace_them_and_say_so(path, tuned):
    rows = labelled(lambda a, b, c: a or b, start=200)

    again = lt.tune(lt.load(path), rows, model=JUDGE)

    assert again.changes == [
        "kept the earlier thresholds of `a`, `b`",
        "replaced the earlier thresholds of `c`",
    ]
    assert accuracy(lt.load(path), rows) > 0.94


def test_labels_of_one_output_keep_the_thresholds_of_another(path):
    path.write_text(source("a b c", "x = a and b\ny = not c"))
    doc = lt.load(path)
    first = lt.tune(doc, labelled(lambda a, b, c: not c), labels={"y": "label"}, model=JUDGE)

    second = lt.tune(doc, labelled(lambda a, b, c: a and b), labels={"x": "label"}, model=JUDGE)

    assert second.tuning.thresholds.keys() == {"a", "b", "c"}
    assert second.tuning.thresholds["c"] == first.tuning.thresholds["c"]
    assert second.changes == ["kept the earlier thresholds of `c`"]


@pytest.mark.parametrize(("items", "offset"), [(1, -4), (8, 4), (40, -4), (40, 2)])
def test_forty_labels_mend_a_drafted_policy_whose_items_share_an_offset(items, offset):
    names = [f"i{n}" for n in range(items)]
    doc = drafted(names, ["e0", "e1"])

    def judge(question):
        text = question.texts["M"]
        noise = random.Random(text).gauss(0, 0.7) + random.Random(text + question.name).gauss(
            0, 0.5
        )
        return 1 / (1 + math.exp(-offset - noise - (3 if question.name in text.split() else -3)))

    rows = [
        (" ".join([f"#{n}", *[names[n % items]] * (n % 2), *["e0"] * (n % 7 == 0)]), is_flagged)
        for n in range(120)
        for is_flagged in [n % 2 == 1 and n % 7 != 0]
    ]
    options = {"model": lt.FunctionModel(judge)}

    tuning = lt.tune(doc, rows[:40], **options).tuning

    assert accuracy(doc, rows[40:], **options) < 0.8
    assert accuracy(doc, rows[40:], tuning=tuning, **options) > 0.94


@pytest.mark.parametrize(
    "options",
    [{"model": JUDGE, "max_requests": 100}, {"model": lt.FunctionModel(lambda _: None, name="x")}],
)
def test_a_spent_budget_or_a_silent_judge_leaves_the_earlier_file_alone(path, tuned, options):
    saved = tuned.saved.read_text()

    result = lt.tune(lt.load(path), labelled(start=50), **options)

    assert result.stopped
    assert tuned.saved.read_text() == saved


def test_the_same_rows_give_the_same_small_file_without_any_message(path, tuned):
    saved = Path("policy.tuning.json").read_text()

    lt.tune(lt.load(path), labelled(), model=JUDGE)

    assert Path("policy.tuning.json").read_text() == saved
    assert "#" not in saved
    assert len(saved) < 600


def test_later_calls_use_the_file_from_any_folder_unless_it_is_switched_off(
    path, tuned, monkeypatch
):
    doc = pickle.loads(pickle.dumps(lt.load(path)))
    monkeypatch.chdir("..")

    assert accuracy(doc) > 0.94 > 0.6 > accuracy(doc, tuning=False)
    assert lt.check(doc, {"M": "#1"}, model=JUDGE)["remove"] is False
    assert next(lt.classify(doc, ["#1"], model=JUDGE)).thresholds == tuned.tuning.thresholds


def test_a_tuning_can_stay_in_memory(path):
    doc = lt.load(path)

    result = lt.tune(doc, labelled(), model=JUDGE, save=False)

    assert accuracy(doc, tuning=result.tuning) > 0.94 > 0.6 > accuracy(doc)


def test_only_a_changed_clause_loses_its_threshold(path, tuned):
    path.write_text(path.read_text().replace("it is a", "it is A").replace("let b", "let d"))
    path.write_text(path.read_text().replace("or b", "or d"))
    model = lt.FunctionModel(lambda _: 0.5, name="skewed")

    with pytest.warns(lt.StaleTuning, match="policy.tuning.json for `a`: the clause"):
        (verdict,) = lt.classify(lt.load(path), ["hi"], model=model)

    old = tuned.tuning.thresholds
    assert verdict.thresholds == {"d": old["b"], "c": old["c"]}


@pytest.mark.filterwarnings("error")
def test_an_edit_of_the_prose_ends_a_tuning_only_if_the_judge_reads_prose(path, tuned):
    blind = lt.FunctionModel(skewed, name="blind")
    blind.reads_prose = False
    lt.tune(lt.load(path), labelled(), model=blind, save="blind.tuning.json")

    path.write_text(path.read_text() + "Here, `a` means something else.")

    assert accuracy(lt.load(path), model=blind, tuning="blind.tuning.json") > 0.94
    with pytest.warns(lt.StaleTuning, match="the prose that the judge reads"):
        assert accuracy(lt.load(path)) < 0.6


def test_another_model_is_not_tuned(path, tuned):
    with pytest.warns(lt.StaleTuning, match="fitted to the model `skewed`"):
        assert accuracy(lt.load(path), model=FAIR) == 1


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda text: text[:80], "is damaged"),
        (lambda _: "[]", "is damaged"),
        (lambda text: text.replace('"clause"', '"x"'), "`leaves.a.clause`: Field required"),
        (
            lambda text: text.replace('"threshold": 0', '"threshold": 7'),
            "threshold`: .* less than 1",
        ),
        (lambda _: '{"format": 4}', "has format 4.*upgrade"),
    ],
)
def test_a_damaged_or_newer_file_is_an_error_that_tuning_again_mends(
    path, tuned, damage, complaint
):
    doc = lt.load(path)
    tuned.saved.write_text(damage(tuned.saved.read_text()))

    with pytest.raises(lt.InputError, match=complaint):
        accuracy(doc)
    lt.tune(doc, labelled(), model=JUDGE)
    assert accuracy(doc) > 0.94


@pytest.mark.parametrize(
    ("rows", "options", "complaint"),
    [
        (labelled(count=9), {}, "at least 10 labelled rows"),
        (labelled(lambda *_: True), {}, "nearly every label of `remove` is the same"),
        (labelled(), {"save": "policy.lt"}, "end its name with .tuning.json"),
        (labelled(), {"save": "no/such.tuning.json"}, "no such folder"),
        (labelled(), {"model": lt.FunctionModel(skewed)}, "give it a `name`"),
        (labelled(), {"given": {"remove": True}}, "follows from other values"),
    ],
)
def test_what_cannot_be_tuned_is_refused(path, rows, options, complaint):
    with pytest.raises(lt.InputError, match=complaint):
        lt.tune(lt.load(path), rows, **{"model": JUDGE, **options})


def test_commands_use_the_saved_file_and_say_so(path, monkeypatch):
    monkeypatch.setattr("logitext.cli.options.resolve_model", lambda *_, **__: JUDGE)
    for name, rows in (("rows.csv", labelled()), ("more.csv", labelled(count=60))):
        Path(name).write_text("text,label\n" + "".join(f"{t},{y}\n" for t, y in rows))

    def run(name, *arguments):
        return CliRunner().invoke(main, [name, "policy.lt", *arguments], catch_exceptions=False)

    def audit(*arguments):
        return json.loads(run("check", "--set", "M=#1", "--json", *arguments).stdout)["audit"]

    report = json.loads(run("tune", "rows.csv", "--no-save", "--json").stdout)
    assert "tuning" not in audit()
    assert "policy.tuning.json" in run("tune", "rows.csv").stdout
    assert audit()["tuning"] == report["thresholds"]
    assert "tuning" not in audit("--no-tuning")
    assert "with tuned thresholds for 3 clauses" in run("test", "rows.csv").stdout

    path.write_text(path.read_text().replace("it is a", "it is A"))
    notice = "ignoring policy.tuning.json for `a`: the clause, or the prose that the judge reads,"
    assert run("classify", "rows.csv").stderr.count(notice) == 1
    assert "kept the earlier thresholds of `b`, `c`" in run("tune", "more.csv").stdout


def test_a_second_tuning_keeps_the_threshold_of_a_clause_that_its_rows_lack(path):
    def judge(question):
        chances = {("threat", "threat"): 0.3, ("shop", "spam"): 0.7, ("spam", "spam"): 0.99}
        return chances.get((question.texts["M"].split()[0], question.name), 0.01)

    def rows(kinds, count):
        return [(f"{k} {n}", k in ("threat", "spam")) for k in kinds.split() for n in range(count)]

    path.write_text(source("threat spam", "remove = threat or spam"))
    doc, model = lt.load(path), lt.FunctionModel(judge, name="coarse")
    first = rows("threat spam shop hello", 15)

    before = lt.tune(doc, first, model=model).tuning
    after = lt.tune(doc, rows("spam shop hello", 30), model=model).tuning

    assert after.thresholds["threat"] == before.thresholds["threat"]
    assert accuracy(doc, first, model) == 1


def test_a_fit_that_is_no_better_than_chance_is_not_kept():
    rows = [(f"#{n}", n % 2 == 0) for n in range(24)]

    tuned = lt.tune(policy("a"), rows, model=lt.FunctionModel(lambda _: 0.02), save=False)

    assert tuned.tuning.thresholds == {}
