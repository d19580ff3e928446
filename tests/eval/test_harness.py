"""Running, resuming and reporting."""

import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import logitext as lt
from eval import report, running
from eval.__main__ import main
from eval.experiments import EXPERIMENTS
from eval.intervals import balanced_accuracy, combine, f1, share
from eval.prompting import prompter_for
from eval.results import Results
from eval.rows import ROOT, Row
from eval.running import Method, Series
from eval.settings import Settings
from tests.eval.conftest import DRAFT
from tests.fake_openai import FakeOpenAI, error

LLAMA = "HuggingFaceTB/SmolLM2-135M-Instruct"


def measured_by(results, version="", limit=None):
    """Run two tasks of four rows, and return what was measured before the run was killed."""
    order = []

    def series(task):
        def measure(row):
            if len(order) == limit:
                raise KeyboardInterrupt
            order.append(task + row.id)
            return {}

        rows = [Row(str(number)) for number in range(4)]
        return Series(task, "m", rows, lambda: Method(measure, results.settings.judge, version))

    try:
        running.run("trial", map(series, "ab"), results)
    except KeyboardInterrupt:
        assert limit is not None
    return " ".join(order)


def test_tasks_take_turns_and_a_killed_run_resumes(bench, tmp_path):
    results = bench.results(block=2)

    assert measured_by(results, limit=5) == "a0 a1 b0 b1 a2"
    with (tmp_path / "results/words/trial.jsonl").open("a") as file:
        file.write('{"split":"sco')
    assert measured_by(results) == "a3 b2 b3"
    assert measured_by(results) == ""
    assert len(results.frame("trial")) == 8


def test_rows_of_another_version_or_judge_are_measured_again_and_not_reported(bench):
    measured_by(bench.results())

    assert measured_by(bench.results(rows=1), version="2") == "a0 b0"
    assert len(bench.saved("trial")) == 2

    bench.model.judge_identity = lambda: "retrained"
    assert bench.saved("trial").empty


def test_an_unknown_task_is_refused_with_the_choices(bench):
    with pytest.raises(lt.InputError, match="no task `sexims`: use self_harm"):
        bench.run("as-written", task=["sexims"])


def verdicts(method, labels, said):
    columns = {"row": range(len(labels)), "label": labels, "verdict": said}
    return pd.DataFrame({"task": "t", "method": method, **columns})


def test_an_unknown_verdict_is_wrong():
    rows = verdicts("m", [True, True, False, False], [True, None, False, None])

    assert (f1(rows).value, balanced_accuracy(rows).value) == (0.5, 0.5)


@pytest.mark.parametrize(("hits", "interval"), [(70, (0.605, 0.783)), (100, (0.975, 1.0))])
def test_a_shares_interval_is_jeffreys(hits, interval):
    rows = verdicts("m", np.arange(100) < hits, True)

    assert share(rows, rows["label"]).interval == pytest.approx(interval, abs=0.01)


def test_a_difference_is_paired_by_row():
    labels = np.arange(200) % 2 == 0
    said = labels ^ (np.arange(200) % 3 == 0)
    one, other = f1(verdicts("one", labels, said)), f1(verdicts("other", labels, said))

    low, high = combine(np.subtract, one, other).interval

    assert high - low < (one.interval[1] - one.interval[0]) / 4


def test_the_docs_are_in_step_with_the_results(tmp_path):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    shutil.copy(ROOT / "README.md", tmp_path)
    results = Results(Settings(lt.LocalModel(), prompter_for("local", None)))

    stale = list(report.write(tmp_path, results))

    assert not stale, "run `python -m eval report`"


def test_every_experiment_has_a_place_in_the_docs():
    page = (ROOT / "docs/benchmarks.md").read_text()

    assert [name for name in EXPERIMENTS if f"<!-- results: {name} -->" not in page] == []


def test_a_typed_figure_is_out_of_step(bench, tmp_path):
    section = bench.run("as-written", task=["sexism"])
    (tmp_path / "docs").mkdir()
    for page, name in zip(report.PAGES, ("headline", "as-written"), strict=True):
        (tmp_path / page).write_text(f"Above\n<!-- results: {name} -->\n0.99\n<!-- end -->\n")

    assert len(list(report.write(tmp_path, bench.results()))) == 2

    assert section in (tmp_path / "docs/benchmarks.md").read_text()
    assert "wrote them | 0.80 (" in (tmp_path / "README.md").read_text()
    assert not list(report.write(tmp_path, bench.results()))


def test_the_command_runs_both_methods_on_a_server_that_gives_no_odds(data, tmp_path):
    def intercept(call):
        if "content moderator" in call.prompt:
            if call.body.get("logprobs"):
                return error(400, "Unsupported parameter: logprobs")
            return "Yes." if "pears" in call.prompt else "No."
        return None

    (tmp_path / "work/drafts/sexism.lt").write_text(DRAFT.replace("item", "let"))
    with FakeOpenAI(lambda clause, text: text[-5:] in clause, intercept=intercept) as server:
        places = [f"--{name}={tmp_path / name}" for name in ("data", "work", "results")]
        model = ["--model=openai:fake", f"--base-url={server.url}"]
        done = CliRunner().invoke(main, ["run", "as-written", "--task=sexism", *model, *places])

    assert "| sexism | 16 | 0.80 (" in done.output
    assert ") | 0.50 (" in done.output
    assert "127.0.0.1" not in (tmp_path / "results/openai-fake/as-written.jsonl").read_text()


def test_a_local_prompt_follows_its_examples_and_writes():
    prompter = prompter_for(f"local:{LLAMA}", None)

    def after(answer):
        return prompter.log_odds("Be brief.", ["Ready?", answer, "Ready?", answer, "Ready?"])

    assert after("Yes") > 0 > after("No")
    assert len(prompter.replies("", ["Greet me."], [1, 2], '"', 4)) == 2


def test_another_checkout_is_timed_with_its_own_code(bench, tmp_path):
    (package := tmp_path / "broken" / "logitext").mkdir(parents=True)
    (package / "__init__.py").write_text("raise SystemExit('this is the other checkout')")

    with pytest.raises(lt.InputError, match="this is the other checkout"):
        bench.run("speed", task=["cover-20"], rows=1, against=[package.parent])

    (ours,) = bench.saved("speed").itertuples()
    assert (ours.method, ours.seconds > 0, ours.megabytes > 1) == ("Now", True, True)


def test_another_checkouts_times_are_shown_only_when_it_is_named(bench):
    options = {"task": ["cover-20"], "rows": 1}
    other = bench.results().settings.work / "other"
    shutil.copytree(ROOT / "logitext", other / "logitext")
    shutil.copytree(ROOT / "grammar", other / "grammar")

    assert "| At other |" in bench.run("speed", against=[other], **options)
    assert "At other" not in bench.run("speed", **options)
