"""An answer that came without a probability has no confidence, wherever it is shown."""

import csv
import json
import subprocess
import sys

import pytest

import logitext as lt
from tests.fake_openai import FakeOpenAI

POLICY = '```(M:str)``` {{let rude = [[it is rude]] where "it" is M}}\n```\nremove = rude\n```'
ANSWERS = {"sure": 1.0, "likely": 0.75, "plain yes": True, "plain no": False}


@pytest.fixture
def server():
    with FakeOpenAI(judge=lambda _, text: ANSWERS[text]) as running:
        yield running


def test_a_missing_confidence_is_missing_when_asked_and_when_stored(server, tmp_path):
    for _ in range(2):
        verdicts = list(
            lt.classify(lt.parse(POLICY), ANSWERS.keys(), model=server.model(), cache=tmp_path)
        )

        assert [verdict["remove"] for verdict in verdicts] == [True, True, True, False]
        assert [verdict.confidence() for verdict in verdicts] == pytest.approx(
            [1, 0.75, None, None]
        )
        assert verdicts[2].probabilities == {"rude": None}
    assert len(server.calls) == len(ANSWERS)


def test_a_function_that_returns_a_bool_is_certain():
    model = lt.FunctionModel(judge=lambda _: True)

    [verdict] = lt.classify(lt.parse(POLICY), ["Hi"], model=model)

    assert verdict.confidence() == 1


def test_rows_with_no_confidence_keep_their_reasons_and_are_reviewed_first(server, tmp_path):
    (tmp_path / "p.lt").write_text(POLICY)
    (tmp_path / "m.csv").write_text("\n".join(["text", *ANSWERS]))
    model = f"--model openai:fake --base-url {server.url}"
    command = f"classify p.lt m.csv -o out.jsonl --review r.csv {model}"

    subprocess.run([sys.executable, "-m", "logitext", *command.split()], cwd=tmp_path, check=True)

    row = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[2])
    assert (row["remove"], row["remove_confidence"], row["remove_reason"]) == (
        True,
        None,
        {"rude": True},
    )
    reviewed = csv.DictReader((tmp_path / "r.csv").read_text("utf-8-sig").splitlines())
    assert [(row["text"], row["remove_confidence"]) for row in reviewed][:3] == [
        ("plain yes", ""),
        ("plain no", ""),
        ("likely", "0.75"),
    ]
