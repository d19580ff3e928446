"""The paper's experiments, end to end on simulated models."""

import itertools
import random

import pytest

import logitext as lt
from eval import report, searching
from eval.experiments import tig
from eval.tasks import TASKS
from tests.eval.conftest import write_rows

RELIGION = TASKS["religion"]
LEAVES = list(RELIGION.doc.leaves)
# Either of two practices with anything else, or else any of three faiths with no exclamation.
POSSIBLE = 3 * 2**4 + 7


def code_word(leaf):
    return f"<{LEAVES.index(leaf)}>"


def text_of(leaves, seed):
    """Random letters keep it from being a near copy of another text."""
    filler = "".join(random.Random(seed).choices("abcdefghij ", k=60))
    return " ".join([f"Note {filler}", *map(code_word, leaves)])


def obedient(name, blind_to=None):
    numbers = itertools.count()
    return lt.FunctionModel(
        lambda q: 0.99 if code_word(q.name) in q.texts["M"] and q.name != blind_to else 0.01,
        lambda brief: text_of(filter(brief.wanted.get, brief.wanted), next(numbers)),
        name=name,
    )


class RandomPrompter:
    """It ignores what it is asked to write, and lists two assignments of which one is right."""

    identity = "random"

    def __init__(self):
        self.asked = []

    def log_odds(self, system, turns):
        self.asked.append(turns)
        return 1.0

    def replies(self, system, turns, seeds, opening, most_tokens):
        if opening == "[":
            return ["1, 2]\n[1, 6]\n[2, 1]\n[1, 99]" for _ in seeds]
        coins = {seed: random.Random(seed) for seed in seeds}
        return [text_of([x for x in LEAVES if coins[s].random() < 0.5], s) for s in seeds]


@pytest.fixture
def options(data):
    rows = [
        {"id": f"r{n}", "text": text_of(LEAVES[: n % 2], n), "label": n % 2 == 1} for n in range(40)
    ]
    write_rows(data / RELIGION.file, rows)
    models = {"model": obedient("judge"), "scorer": obedient("scorer"), "seconds": 600}
    return {"task": ["religion"], "prompter": RandomPrompter(), **models}


def test_te_shows_examples_of_both_labels_and_gives_both_gaps(bench, options):
    page = bench.run("te", **options)
    gaps = bench.run("gaps", **options)

    suite, task = (line for line in page.splitlines() if "| 1.00 (" in line)
    assert suite.startswith("| cmod | 1 |")
    assert task.startswith("| religion |")
    assert suite.count(") | 0.50 (") == task.count(") | 0.50 (") == 2
    assert max(options["prompter"].asked, key=len)[1::2] == ["Yes", "No", "Yes", "No"]
    assert "| religion | 6 | 0.50 (" in gaps
    assert f"| 1 of {POSSIBLE} | 98.182% |" in gaps


def test_every_task_has_ten_targets_that_its_logic_allows():
    assert {len(tig.targets(task)) for task in TASKS.values()} == {10}
    assert {"religious": True, "exclamation": True} not in tig.targets(RELIGION)


def test_tig_counts_rounds_and_only_what_the_scorer_confirms(bench, options):
    options["scorer"] = lt.FunctionModel(lambda _: False, name="sees nothing")

    page = bench.run("tig", **options)

    rounds = bench.saved("tig", **options).groupby("method")["round"].max()
    assert (rounds["Logitext"], rounds["algorithm-2"]) == (1, 1)
    assert rounds["direct"] > 1
    assert "| cmod | 1 | 10 | 1.00 (" in page
    bare = tig.targets(RELIGION).count({"religious": False}) / 10
    assert f"| All, and confirmed |  |  | {bare:.2f} (" in page


def test_tcg_covers_every_assignment_and_splits_its_time(bench, options, tmp_path):
    options["scorer"] = obedient("scorer", blind_to=LEAVES[0])

    bench.run("tcg", rows=1, **options)

    saved = bench.saved("tcg", **options).set_index("method")
    assert saved["found"].tolist() == [POSSIBLE] * 3
    assert saved["confirmed_in_full"].tolist() == [3 * 2**3 + 3] * 3
    assert saved["texts"]["algorithm-2"] == POSSIBLE < saved["texts"]["direct"]
    assert (saved[["writing", "judging", "solver"]] > 0).all(axis=None)

    (tmp_path / "docs").mkdir()
    for page in report.PAGES:
        (tmp_path / page).write_text("<!-- results: tcg -->\n<!-- end -->\n")
    assert tmp_path / "docs/plots/time.png" in list(
        report.write(tmp_path, bench.results(**options))
    )
    assert not list(report.write(tmp_path, bench.results(**options)))


@pytest.mark.parametrize("experiment", ["tig", "tcg"])
def test_nothing_is_written_once_the_time_is_up(bench, options, experiment):
    bench.run(experiment, rows=1, **options | {"seconds": 0})

    assert bench.saved(experiment, **options)["texts"].tolist() == [0, 0, 0]


def test_the_judge_cannot_confirm_its_own_texts(bench, options):
    with pytest.raises(lt.InputError, match="--scorer must differ"):
        bench.run("tig", **options | {"scorer": options["model"]})


def test_a_text_that_recites_a_clause_meets_no_target():
    doc, agreeable = RELIGION.doc, lt.FunctionModel(lambda question: question.name == LEAVES[0])
    texts = ["Amen.", f"Well, {doc.leaves[LEAVES[0]].clause}.", ""]

    found = searching.judged(doc, texts, agreeable)

    assert [each.meets({"religious": True}) for each in found] == [True, False, False]


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_a_rivals_text_is_judged_on_every_clause(task):
    (written,) = searching.judged(task.doc, ["Hello"], lt.FunctionModel(lambda _: 0))

    assert written.verdict.known
    assert not written.verdict.unasked


def test_both_searches_cover_a_simulated_world(bench, monkeypatch):
    monkeypatch.setattr("eval.experiments.simulated._LEAVES", 6)

    bench.run("simulated", task=["pairs"], rows=1)

    saved = bench.saved("simulated")
    assert (saved["covered"] == saved["needed"]).tolist() == [True, True]
