"""The benchmark on streams, against a server on loopback."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner

from eval.streams.__main__ import main
from eval.streams.rows import STREAMS, development, scoring
from tests.fake_openai import FakeOpenAI


@pytest.fixture
def data(tmp_path):
    (tmp_path / "streams").mkdir()
    for stream in STREAMS:
        rows = [
            {"id": f"{stream}{n}", "text": f"{n} {n % 4 == 0}", "label": n % 4 == 0}
            for n in range(60)
        ]
        if stream == "hatecheck":
            about = (
                {"template": n // 3, "functionality": str(n % 4), "target": "x"} for n in range(60)
            )
            rows = [row | more for row, more in zip(rows, about, strict=True)]
        (tmp_path / "streams" / f"{stream}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path


def test_no_template_is_both_developed_on_and_scored(data):
    seen, scored = (
        {r["template"] for r in part(data, "hatecheck")} for part in (development, scoring)
    )

    assert seen
    assert scored
    assert seen.isdisjoint(scored)


def test_a_run_resumes_and_is_reported(data, monkeypatch):
    def run(*words):
        options = ["--data", str(data), "--model", "openai:fake"]
        done = CliRunner().invoke(main, [*options, *words, "--work", str(data / "work")])
        assert done.exit_code == 0, done.exception

    with FakeOpenAI(lambda clause, text: 0.9 if "True" in text else 0.2) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        run("score", "one-clause", "--rows", "5")
        run("score", "one-clause", "logitext")
    run("report", "--results", str(data))

    accuracy = pd.read_csv(data / "streams_accuracy.csv").set_index("method")
    calibration = pd.read_csv(data / "streams_calibration.csv").set_index(["method", "stream"])
    assert accuracy.loc["one-clause", "rows"] == sum(len(scoring(data, each)) for each in STREAMS)
    assert (accuracy.loc["one-clause", "mean"], accuracy.loc["logitext", "hatecheck"]) == (1, 0.5)
    assert 0.1 < calibration.loc[("one-clause", "all"), "calibration error"] < 0.2
