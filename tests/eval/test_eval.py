"""The evaluation: a quick run on the smallest real models, and its rules on known cases."""

import itertools
import json
import random
import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import logitext as lt
from eval import clauses, gaps, real_cover, report, tcg, te, tig
from eval.harness import execution_tables, queue
from eval.harness.intervals import balanced_accuracy
from eval.harness.policy import in_prose, summary
from eval.harness.router import decide
from eval.harness.setup import KNOWN_TASKS
from eval.harness.validity import is_a_message
from eval.tasks import TASKS
from tests.fake_openai import FakeOpenAI
from tests.policies import perfect_model, source

PAGE = Path(__file__).parents[2] / "docs" / "benchmarks.md"
WORDS = ("harvest", "neighbours", "old bridge", "morning train", "choir", "lighthouse keeper")
SMALLEST = (
    "--model local:MoritzLaurer/deberta-v3-base-zeroshot-v2.0 "
    "--writer local:HuggingFaceTB/SmolLM2-135M-Instruct --scorer local:google/flan-t5-small"
)


def run(command, work, options, status=0):
    result = CliRunner().invoke(command, ["--work", str(work), *options.split()])
    assert result.exit_code == status, result.output or result.exception
    return result.output


def write_up(work):
    page = Path(shutil.copy(PAGE, work))
    run(report.main, work, f"--results {work / 'results'} --page {page}")
    return {path.stem: pd.read_csv(path) for path in work.glob("results/*.csv")}, page.read_text()


def served_by(server):
    return f"--model openai:judge --scorer openai:scorer --base-url {server.url}"


def test_all_three_harnesses_run_on_real_models(tmp_path):
    run(te.main, tmp_path, f"{SMALLEST} --task drugs --rows 4 --tuning-rows 10")
    run(tig.main, tmp_path, f"{SMALLEST} --task religion --targets 4 --rounds 2")
    run(tcg.main, tmp_path, f"{SMALLEST} --task religion --cover-seconds 4 4 --width 2")

    tables, page = write_up(tmp_path)

    assert set(tables["te"]["rows"]) == {4}
    assert set(tables["te"]["unknown"]) == {0}
    assert {"logitext", "logitext, tuned", "few-shot", "router"} < set(tables["te"]["method"])
    instances = tables["tig"].set_index(["task", "method"])
    assert instances.loc[("all", "logitext"), "judge count"] > 0
    assert instances.loc[("all", "direct"), "targets"] == 4
    resampled = instances.loc[("all", "direct, resampled")]
    assert 4 <= resampled["texts written"] <= 4 * 5
    assert set(tables["tcg"]["method"]) == {"logitext", "direct"}
    assert (tables["tcg_time"]["writing"] > 0).all()
    assert "| logitext, tuned | " in page
    assert (tmp_path / "results" / "generation.png").is_file()

    logs = queue.read(tmp_path)
    texts = [row.text for row in TASKS["drugs"].rows(None, "scoring")] + list(logs["tig"]["text"])
    published = page + "".join(path.read_text() for path in tmp_path.glob("results/*.csv"))
    assert not [text for text in texts if len(text) > 20 and text in published]


def test_the_page_summarises_the_published_tables(tmp_path):
    results = shutil.copytree(PAGE.parent.parent / "eval" / "results", tmp_path / "results")
    page = tmp_path / "page.md"
    page.write_text("<!-- table -->\nstale\n<!-- end -->")

    run(report.main, tmp_path, f"--results {results} --page {page}")

    assert "\n| logitext | " in page.read_text()
    assert page.read_text() in PAGE.read_text()


def test_a_run_resumes_and_repeats_only_what_changed(tmp_path):
    with FakeOpenAI(intercept=lambda call: "yes" if "Here is a" in call.prompt else None) as server:
        options = f"{served_by(server)} --task drugs --rows 6 --tuning-rows 10"
        run(te.main, tmp_path, f"{options} --jobs 2")
        (tmp_path / "logs" / "te.drugs.few-shot.json").unlink()
        server.calls.clear()

        assert "1 units to run" in run(te.main, tmp_path, options)
        assert len(server.calls) == 6
        assert "1 units to run" in run(te.main, tmp_path, f"{options} --tuning-rows 12 --plan")


def test_a_real_cover_prints_its_progress_and_stops_at_its_processor_time(tmp_path, monkeypatch):
    (path := tmp_path / "policy.lt").write_text(source("a b c", "x = a or b or c"))
    monkeypatch.setattr("logitext.classifying.run.resolve_model", lambda _: perfect_model())

    whole, cut = (
        CliRunner().invoke(real_cover.main, [str(path), f"--seconds={seconds}"]).output
        for seconds in (1e6, 0)
    )

    assert "3 covered, 4 texts written\nmcdc: covered 3 of 3" in whole
    assert whole.endswith("0% of the sentences are repeats\n")
    assert "mcdc: covered 1 of 3" in cut


def test_a_text_that_only_the_judge_accepts_is_not_valid_for_the_scorer(tmp_path):
    def intercept(call):
        if call.body["model"] == "scorer":
            return "\n".join(f"{label}. no" for label in call.clauses)
        return None if call.is_writing or "Judge each" in call.prompt else "Amen to that, friend."

    with FakeOpenAI(lambda *_: True, lambda _: ["Bless you all."], intercept) as server:
        options = f"{served_by(server)} --task religion --cover-seconds 1 1 --algorithm2"
        run(tcg.main, tmp_path, options)
        run(gaps.main, tmp_path, options)

    tables, _ = write_up(tmp_path)
    assert list(tables["tcg"]["covered"][tables["tcg"]["method"] != "algorithm 2"]) == [1, 1]
    assert set(tables["tcg"]["confirmed"]) == {0}
    assert list(tables["combinatorial_gap"]["gap"]) == [1]


def test_the_scorer_may_not_be_the_judge(tmp_path):
    assert "must differ" in run(tig.main, tmp_path, "--scorer local", status=2)


def test_clause_labels_follow_the_words_of_their_document(tmp_path):
    with FakeOpenAI() as server:
        run(clauses.main, tmp_path, served_by(server))

    total = write_up(tmp_path)[0]["clauses"].set_index("leaf").loc["all"]
    assert total["missed"] == total["true"] > 0


def test_the_whole_policy_is_its_prose_with_the_clauses_in_place():
    doc = lt.parse(
        "```(M:str)```\nIt is **bad** if {{let a = [[it names "
        '{{forsome [[a cat]] or\n[[a dog]]}}]] where "it" is M}}.\n\n```\nbad = a\n```\n'
    )

    assert in_prose(doc) == "It is bad if it names a cat or a dog."


def test_every_task_has_a_summary_for_the_baselines():
    assert all(summary(task).startswith("it ") for task in KNOWN_TASKS.values())


@pytest.mark.parametrize(
    ("reply", "decision"),
    [
        ("a = True\nb = False\ndecision = z3.And(a, z3.Not(b))", True),
        ("Here:\n```python\nclaim = 75000\ndecision = claim > 75000\n```", False),
        ("decision = undefined", None),
        ("decision = __import__('os').getpid() > 0", None),
        ("I think so.", None),
    ],
)
def test_the_routers_formulas_are_read_and_never_run(reply, decision):
    assert decide(reply) is decision


def test_reciting_a_clause_is_not_a_message():
    doc = TASKS["religion"].doc

    assert not is_a_message(doc, next(iter(doc.leaves.values())).clause)
    assert is_a_message(doc, "See you at the mosque on Friday.")


def test_unknown_counts_as_wrong_and_each_label_counts_the_same():
    log = pd.DataFrame(
        {"label": [True, False, False, False], "verdict": [None, False, False, False]}
    )

    rows = execution_tables.marked(log.assign(task="t", method="logitext"))

    score = balanced_accuracy(rows)
    assert score.low < score.value == 0.5 < score.high


def test_a_tuned_baseline_does_not_see_the_label_of_the_row_that_it_answers():
    rows = pd.DataFrame(
        {"probability": [0.9, 0.91, 0.7, 0.71, 0.72, None], "label": [1, 1, 0, 0, 1, 1]}
    )

    assert execution_tables.held_out_verdicts(rows)[:2] == [True, True]
    assert execution_tables.held_out_verdicts(rows)[4:] == [False, None]


def test_a_tuned_baseline_that_knows_nothing_scores_about_a_half():
    chance = random.Random(0)
    labels = [True, False] * 30

    def accuracy():
        rows = pd.DataFrame({"probability": [chance.random() for _ in labels], "label": labels})
        return (execution_tables.held_out_verdicts(rows) == rows["label"]).mean()

    assert all(0.25 < accuracy() < 0.75 for _ in range(100))


def test_a_target_is_met_in_the_round_of_its_first_valid_text(tmp_path):
    texts = (f"Bless the {word}." for word in itertools.cycle(WORDS))

    def intercept(call):
        return None if call.is_writing or "Judge each" in call.prompt else "Amen to that, friend."

    with FakeOpenAI(lambda *_: 0.9, lambda _: [next(texts)], intercept) as server:
        run(tig.main, tmp_path, f"{served_by(server)} --task politics --targets 4")

    log = queue.read(tmp_path)["tig"]
    met = log[(log["method"] == "logitext") & log["judge"]]
    assert set(met["round"]) == {1}
    assert (met["texts"] > 1).all()


def test_the_replayed_cache_holds_only_texts_that_would_have_been_written():
    a, b, c = ({name: True} for name in "abc")

    assert tig.in_cache([a, b, c], [[a | b], [b | c], [c]]) == [False, True, False]


def test_listed_combinations_count_once_and_only_if_their_clauses_exist():
    space = tcg.space_of(TASKS["religion"])

    assert gaps.listed(space, f"1, 2]\n{json.dumps([[2, 1], [3], [99]])}") == {0b11, 0b100}
