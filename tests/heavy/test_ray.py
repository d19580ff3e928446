"""Classifying on a local Ray cluster with two actors gives what one process gives."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import zlib
from pathlib import Path

import pandas as pd
import pytest

import logitext as lt
from tests.fake_openai import FakeOpenAI, error
from tests.policies import source
from tests.tuning.test_learning import stream

ray = pytest.importorskip("ray")
pa = pytest.importorskip("pyarrow")

from logitext.cluster import local_cluster  # noqa: E402

ROOT = Path(__file__).parents[2]
FORUM = ROOT / "examples" / "forum.lt"
DOC = lt.load(FORUM)


@pytest.fixture(scope="module", autouse=True)
def cluster():
    ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
    with local_cluster(cpus=2):
        yield


def chance(clause, text):
    return None if text.endswith("13") else (zlib.crc32((clause + text).encode()) % 600 + 1) / 1000


def judge(question):
    return chance(question.clause, question.texts["M"])


def posts(count):
    texts = [f"Post number {number}" if number % 100 else None for number in range(count)]
    return pa.table({"id": [f"{number:03}" for number in range(count)], "text": texts})


def on_two_actors(table, doc=DOC, **options):
    return lt.classify(doc, ray.data.from_arrow(table), actors=2, **options)


def in_one_process(table, doc=DOC, **options):
    frame = lt.classify(doc, table.to_pandas(), **options).to_frame()
    return pa.Table.from_pandas(frame).to_pylist()


def command(*arguments, address=None):
    """On the tests' cluster, unless it is given another `address`."""
    address = address or ray.get_runtime_context().gcs_address
    return subprocess.run(
        [sys.executable, "-m", "logitext", "classify", FORUM, *arguments],
        env=os.environ | {"RAY_ADDRESS": address},
        capture_output=True,
        text=True,
    )


def test_the_local_cluster_is_on_loopback_and_has_no_process_that_probes_clouds():
    (node,) = ray.nodes()
    logs = Path(node["RayletSocketName"]).parents[1] / "logs"

    assert node["NodeManagerAddress"] == "127.0.0.1"
    assert (logs / "gcs_server.out").exists()
    assert not (logs / "dashboard.log").exists()


def test_actors_have_a_policys_word_lists_defaults_and_doubts():
    doc, model = lt.load(ROOT / "examples" / "promotions.lt"), lt.FunctionModel(judge)
    texts = [f"Post {number}{', buy now' * (number % 3 == 0)}" for number in range(12)]
    table = pa.table({"text": texts, "plan": [None, "Business"] * 6})

    rows = on_two_actors(table, doc, model=model).to_dataset().take_all()

    assert rows == in_one_process(table, doc, model=model)
    assert any("sales_phrases" in row["action_reason"] for row in rows)


def test_actors_run_a_learnt_judge_and_count_its_work():
    def teacher(question):
        return 0.99 if "pizza" in question.texts["M"] else 0.01

    doc, model = lt.parse(source("food", "flag = food")), lt.FunctionModel(teacher)
    tuning = lt.tune(doc, unlabelled=stream(150), model=model).tuning
    table = pa.table({"text": stream(40, seed=1)})

    run = on_two_actors(table, doc, model=model, tuning=tuning)

    assert run.to_dataset().take_all() == in_one_process(table, doc, model=model, tuning=tuning)
    assert run.usage.screened == 40 > 2 * run.usage.passed_up


def test_results_equal_one_process_even_when_an_actor_is_killed_half_way(tmp_path):
    def dying(question):
        (tmp_path / f"{os.getpid()}.pid").touch()
        if question.texts["M"] == "Post number 701" and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return judge(question)

    table = posts(1500).append_column("action", pa.array(range(1500), pa.int16()))

    result = on_two_actors(table, model=lt.FunctionModel(dying)).to_dataset().materialize()

    rows = result.take_all()
    expected = in_one_process(table, model=lt.FunctionModel(judge))
    # Which of several reasons is found depends on the order of asking, which each actor learns.
    for name in (*table.column_names, "logitext_action", "unknown_cause"):
        assert [row[name] for row in rows] == [row[name] for row in expected]
    assert {row["logitext_action"] for row in rows} == {"allow", "review", "remove", None}
    assert rows[7]["id"] == "007"
    assert result.schema().types[:3] == table.schema.types
    assert (tmp_path / "killed").exists()
    assert len(list(tmp_path.glob("*.pid"))) in (2, 3)  # the third, if it was back in time


def test_the_policy_its_used_files_and_its_tuning_travel_with_the_job(tmp_path):
    (tmp_path / "rules.lt").write_text(
        '```(M:str)``` {{let rude = [[it is rude]] where "it" is M}}'
    )
    (tmp_path / "main.lt").write_text(
        '```(M:str, new)\nuse "rules.lt" as rules\nhide = rules.rude and new\n```'
    )
    doc, table = lt.load(tmp_path / "main.lt"), posts(300)
    options = {"model": lt.FunctionModel(judge, name="chance"), "given": {"new": True}}
    texts = [f"Example {number}." for number in range(100)]
    labelled = [(text, chance("it is rude", text) > 0.2) for text in texts]
    lt.tune(doc, labelled, **options)
    expected = in_one_process(table, doc, **options)
    assert expected != in_one_process(table, doc, tuning=False, **options)

    run = on_two_actors(table, doc, **options)
    for file in tmp_path.iterdir():
        file.unlink()

    assert run.to_dataset().take_all() == expected


@pytest.mark.parametrize("limit", [{"max_requests": 400}, {"max_tokens": 100_000}], ids=str)
def test_a_budget_holds_across_actors_and_a_restart(tmp_path, limit):
    class Traceable(lt.OpenAIModel):
        def connect(self, meter):
            (tmp_path / f"{os.getpid()}.pid").touch()
            return super().connect(meter)

    def kill_once(call):
        if not killed.is_set() and server.tokens > 20_000:
            killed.set()
            for file in tmp_path.glob("*.pid"):
                os.kill(int(file.stem), signal.SIGKILL)

    killed = threading.Event()
    with FakeOpenAI(chance, intercept=kill_once) as server:
        model = Traceable("fake", base_url=server.url, concurrency=4)
        run = on_two_actors(posts(1000), model=model, **limit)
        verdicts = list(run)

    assert killed.is_set()
    assert len(verdicts) == 1000
    assert any("budget" in (verdict.cause() or "") for verdict in verdicts)
    if "max_requests" in limit:
        # A request is charged before it is sent, so the killed ones may never have arrived.
        assert 400 - 8 <= len(server.calls) <= run.usage.requests == 400
    else:
        assert 60_000 < server.tokens <= 100_000


def test_rows_after_the_time_limit_are_unknown_and_their_columns_keep_their_types():
    run = on_two_actors(posts(3).slice(1), model=lt.FunctionModel(judge), timeout=0)

    batch = run.to_dataset().take_batch(batch_format="pyarrow")

    assert batch["unknown_cause"].to_pylist() == ["the time limit of 0 s was reached"] * 2
    assert batch.schema.types[2:] == [pa.string(), pa.float64(), pa.string(), pa.string()]


def test_a_fatal_model_error_stops_the_job_with_its_cause():
    with FakeOpenAI(intercept=lambda _: error(401, "Incorrect API key.")) as server:
        dataset = on_two_actors(posts(1000), model=server.model()).to_dataset()

        with pytest.raises(lt.ModelError, match="Incorrect API key"):
            dataset.materialize()

    assert len(server.calls) < 50


def test_bad_input_is_refused_before_the_job_starts():
    lock = threading.Lock()
    model = lt.FunctionModel(judge)
    dataset = ray.data.from_arrow(posts(3))

    with pytest.raises(lt.InputError, match="cannot be sent"):
        lt.classify(DOC, dataset, model=lt.FunctionModel(lambda _: lock.locked()))
    with pytest.raises(lt.InputError, match="no clause or definition"):
        lt.classify(lt.parse("```(M:str)``` Only prose."), dataset, model=model)
    with pytest.raises(lt.InputError, match="`actors` must be"):
        lt.classify(DOC, dataset, model=model, actors=0)
    with pytest.raises(lt.InputError, match="body"):
        lt.classify(DOC, dataset, model=model, columns={"M": "body"})
    with pytest.raises(lt.InputError, match="use `classify`"):
        lt.aclassify(DOC, dataset, model=model)
    with pytest.raises(lt.InputError, match="for a Ray dataset"):
        lt.classify(DOC, ["Hello."], model=model, actors=2)


def test_the_command_writes_the_same_file_with_and_without_ray(tmp_path):
    def report(result):
        """Without the time taken, and the lines that Ray's own C++ writes."""
        return re.sub(r"(?m)in \S+ s|^\[.*\n", "", result.stderr)

    def records(result):
        rows = [json.loads(line) for line in result.stdout.splitlines()]
        return [row | {"audit": row["audit"] | {"time": None}} for row in rows]

    posts(600).slice(1).to_pandas().to_csv(tmp_path / "in.csv", index=False)
    with FakeOpenAI(chance) as server:
        arguments = [tmp_path / "in.csv", "--json", "--no-cache", "--concurrency", "8"]
        arguments += ["--model", "openai:fake", "--base-url", server.url]
        alone = command(*arguments, "-o", tmp_path / "alone.csv")
        shared = command(*arguments, "-o", tmp_path / "ray.csv", "--ray", "--actors", "2")

    assert (tmp_path / "ray.csv").read_bytes() == (tmp_path / "alone.csv").read_bytes()
    assert records(shared) == records(alone)
    assert records(shared)[6]["id"] == "007"
    assert shared.returncode == alone.returncode == 3
    assert report(shared) == report(alone)


def test_the_command_starts_its_own_cluster_and_reports_a_fatal_error_in_one_line():
    with FakeOpenAI(intercept=lambda _: error(401, "Incorrect API key.")) as server:
        model = ["--model", "openai:fake", "--base-url", server.url]
        result = command(FORUM.with_name("messages.csv"), *model, "--ray", address="local")

    assert result.returncode == 2
    assert re.match(r"error: .*Incorrect API key", result.stderr.splitlines()[-1])
    assert "Traceback" not in result.stderr


def test_a_missing_extra_gives_the_command_that_installs_it():
    code = "import sys, logitext.cli; sys.modules['ray'] = None; logitext.cli.main()"

    result = subprocess.run(
        [sys.executable, "-c", code, "classify", FORUM, "-", "--ray"], capture_output=True
    )

    assert result.returncode == 2
    assert result.stderr.endswith(b'-m pip install --prefer-binary "logitext[ray]"\n')


def test_the_example_in_the_docs_runs(tmp_path, monkeypatch):
    (code,) = re.findall(r"```py\n(.*?)```", (ROOT / "docs" / "ray.md").read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    Path("forum.lt").write_text(FORUM.read_text())
    posts(300).to_pandas().to_parquet("posts.parquet")
    with FakeOpenAI(chance) as server:
        monkeypatch.setenv("LOGITEXT_MODEL", "openai:fake")
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        exec(code.replace("/data", str(tmp_path)), {})
        expected = in_one_process(posts(300))

    assert pa.Table.from_pandas(pd.read_parquet("verdicts")).to_pylist() == expected


def test_a_nested_field_is_found_and_its_parts_are_joined():
    parts = [[{"type": "text", "text": "Post"}, {"type": "text", "text": n}] for n in "1234"]
    table = pa.table({"channel": ["general"] * 4, "data": [{"content": each} for each in parts]})
    model = lt.FunctionModel(judge)

    alone = lt.classify(DOC, [f"Post\n{n}" for n in "1234"], model=model)

    assert [v.probabilities for v in on_two_actors(table, model=model)] == [
        v.probabilities for v in alone
    ]
