"""The benchmark of the learnt judge, on a made-up stream with a teacher on loopback."""

import json

import pandas as pd
from click.testing import CliRunner

from eval.learning.__main__ import main
from eval.learning.pools import Pool, folds
from tests.fake_openai import FakeOpenAI
from tests.tuning.test_learning import chance_of, stream


def write_stream(folder, name, rows):
    (folder / "streams").mkdir()
    (folder / "streams" / f"{name}.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in rows))


def test_no_scored_row_shares_a_template_with_one_that_is_fitted_on(tmp_path):
    rows = [
        {"id": n, "text": f"{n % 40}", "label": False, "template": n % 40, "functionality": "f"}
        for n in range(200)
    ]
    write_stream(tmp_path, "hatecheck", rows)
    pool = Pool(tmp_path, "hatecheck", (0, 660), tmp_path)

    given, rest = pool.split(12)

    for fold in folds(rest, 3):
        fitted = {*pool.without(fold), *(row["text"] for row in given)}
        assert fold
        assert fitted.isdisjoint(row["text"] for row in fold)


def test_it_scores_a_stream_and_then_resumes_without_asking(tmp_path, monkeypatch):
    rows = [
        {"id": text, "text": text, "label": chance_of("food", text) > 0.5} for text in stream(200)
    ]
    write_stream(tmp_path, "sib200_politics", rows)
    line = (
        f"--data {tmp_path} --work {tmp_path} --stream sib200_politics --model openai:m "
        "--examples 0 accuracy --labels 0 --folds 2 guarantee --splits 1 "
        f"report --results {tmp_path}"
    )

    with FakeOpenAI(
        lambda clause, text: chance_of("food" * ("election" in clause), text)
    ) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        for _ in range(2):
            server.calls.clear()
            assert CliRunner().invoke(main, line.split(), catch_exceptions=False).exit_code == 0

    scores = pd.read_csv(tmp_path / "learning_accuracy.csv").set_index("method")["mean"]
    assert scores["untuned"] == 1
    assert scores["logitext"] > 0.9
    assert not server.calls
    assert pd.read_csv(tmp_path / "learning_guarantee.csv")["splits"].tolist() == [1]
    assert (tmp_path / "learning.png").exists()
