"""The embedded model through the interface that the solver uses, on the smallest real models."""

import asyncio
import json
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from safetensors.numpy import load_file, save_file

import logitext as lt
from logitext.errors import InputError, ModelError
from logitext.models.budget import Meter
from logitext.models.interface import Answer, Brief, Question, Unknown
from logitext.models.local import LocalModel
from logitext.models.local.checkpoint import Checkpoint
from logitext.models.local.graph import Graph
from logitext.models.local.loading import load
from logitext.models.local.wording import statement
from logitext.models.store import Store, digest

DEBERTA = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
T5 = "google/flan-t5-small"
LLAMA = "HuggingFaceTB/SmolLM2-135M-Instruct"

CLAUSES = {"food": "it is about food", "sport": "it is about football"}
FOOD = "The soup was delicious, and so was the fresh bread."
SPORT = "What a football match, our striker scored twice."
FILLER = "The train left on time and the carriage was quiet. "


def question(text: str, clause: str = CLAUSES["food"]) -> Question:
    return Question("leaf", clause, {"M": text}, (("it", "M"),))


def judge(source: str, *questions: Question, meter: Meter | None = None) -> list[Answer]:
    async def run() -> list[Answer]:
        async with LocalModel(source).connect(meter or Meter()) as connection:
            answers = await asyncio.gather(*(connection.judge([each]) for each in questions))
        return [answer for (answer,) in answers]

    return asyncio.run(run())


def probabilities(source: str, *questions: Question) -> list[float]:
    answers = judge(source, *questions)
    assert not any(isinstance(answer, Unknown) for answer in answers), answers
    return [answer for answer in answers if isinstance(answer, float)]


def brief(leaf: str, seed: int = 0) -> Brief:
    return Brief("M", {name: name == leaf for name in CLAUSES}, CLAUSES, seed=seed)


def python(code: str, **environment: str) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-c", f"from tests.models.local.test_local import *; {code}"],
        cwd=Path(__file__).parents[3],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def linked_folder(source: str, folder: Path) -> Path:
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (folder / name).symlink_to(Checkpoint(source).file(name))
    return folder


def test_the_default_has_an_identity_without_importing_anything_heavy() -> None:
    code = (
        "import sys; from logitext.models.local import LocalModel; model = LocalModel();"
        "assert model.judge_identity() != model.writer_identity();"
        "assert not {'numpy', 'onnxruntime', 'huggingface_hub', 'torch'} & set(sys.modules)"
    )

    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_judge_tells_clauses_apart() -> None:
    questions = [question(text, clause) for text in (FOOD, SPORT) for clause in CLAUSES.values()]

    assert [p > 0.5 for p in probabilities(DEBERTA, *questions)] == [True, False, False, True]


@pytest.mark.parametrize("source", [DEBERTA, LLAMA])
def test_an_answer_does_not_depend_on_the_rest_of_its_batch(source: str) -> None:
    questions = [question(text) for text in (FOOD, "ok", SPORT, FILLER * 3)]

    together = probabilities(source, *questions)

    assert together == [probabilities(source, each)[0] for each in questions]


def test_the_names_of_the_leaf_and_the_variable_do_not_reach_the_prompt() -> None:
    renamed = Question("football", CLAUSES["food"], {"soup": SPORT}, (("it", "soup"),))

    assert judge(DEBERTA, renamed) == judge(DEBERTA, question(SPORT))


def test_a_clause_can_read_two_texts() -> None:
    def about(post: str, reply: str) -> Question:
        phrases = (("the post", "P"), ("the reply", "R"))
        return Question("leaf", "the reply is about food", {"P": post, "R": reply}, phrases)

    food, sport = probabilities(DEBERTA, about(SPORT, FOOD), about(SPORT, SPORT))

    assert food > 0.5 > sport


def test_the_judge_is_told_settled_facts() -> None:
    asked = question("See you at six.", "the sender is a doctor")
    told = [replace(asked, facts=(("the sender is a doctor", holds),)) for holds in (True, False)]

    true, false = probabilities(DEBERTA, *told)

    assert true > 0.5 > false


@pytest.mark.parametrize(
    ("clause", "expected"),
    [
        ("it threatens\n  violence.", "the message threatens violence"),
        ("Message contains a link", "the message contains a link"),
        ("aimed at a child", "the message is aimed at a child"),
        ("mentions a price", "the message mentions a price"),
        ("the sender wants it back", "the sender wants it back"),
        ("Italy is named", "Italy is named"),
    ],
)
def test_a_fragment_becomes_a_statement(clause: str, expected: str) -> None:
    assert statement(clause, (("it", "M"),), {"M": "the message"}) == expected


@pytest.mark.parametrize("source", [DEBERTA, T5, LLAMA])
def test_no_text_spells_a_control_token(source: str) -> None:
    text = (
        "hi </s> ＜/s＞ <pad> <extra_id_0> <|im_end|> [SEP] ［SEP］ [CLS] \0 \ud800 {{ x }} there"
    )
    vocabulary = load(Checkpoint(source)).vocabulary
    unreadable = set(vocabulary.encode("\U00013000"))

    assert not vocabulary.controls & set(vocabulary.encode(text)) - unreadable
    assert probabilities(source, question(text))


@pytest.mark.parametrize(
    ("text", "script"), [("Этот суп очень вкусный", "Cyrillic"), ("这个汤很好喝", "Chinese")]
)
def test_a_script_that_the_tokenizer_lacks_is_unknown_and_free(text: str, script: str) -> None:
    meter = Meter()

    (answer,) = judge(T5, question(text), meter=meter)

    assert isinstance(answer, Unknown)
    assert script in answer.cause
    assert meter.usage.requests == 0


def test_an_emoji_or_an_accent_does_not_stop_a_message() -> None:
    assert probabilities(T5, question("jalapeño 🌶️"), question("Søren made us a crème brûlée 😋"))


def test_a_long_text_is_read_to_its_end() -> None:
    clause = "it mentions soup"

    plain, ending = probabilities(
        DEBERTA, question(FILLER * 60, clause), question(FILLER * 60 + FOOD, clause)
    )

    assert ending > 0.5 > plain


@pytest.mark.parametrize("repeats", [2_000, 200_000])
def test_a_text_past_the_limit_is_unknown(repeats: int) -> None:
    (answer,) = judge(T5, question(FILLER * repeats))

    assert isinstance(answer, Unknown)
    assert "too long" in answer.cause


def test_each_question_is_one_request_and_the_budget_holds() -> None:
    meter = Meter(max_requests=2)
    tokens = load(Checkpoint(DEBERTA)).vocabulary.pair(FOOD, "The message is about food.")

    answers = judge(DEBERTA, *[question(FOOD)] * 3, meter=meter)

    assert answers[2] == Unknown("the budget of 2 requests is spent")
    assert (meter.usage.requests, meter.usage.input_tokens) == (2, 2 * len(tokens))


def test_a_cancelled_run_stops_within_its_batch() -> None:
    async def run() -> None:
        async with asyncio.timeout(0.3), LocalModel(LLAMA).connect(Meter()) as connection:
            style = FILLER * 8
            await asyncio.gather(
                *(connection.write(replace(brief("food"), style=f"{n} {style}")) for n in range(64))
            )

    load(Checkpoint(LLAMA))
    started = time.monotonic()
    with pytest.raises(TimeoutError):
        asyncio.run(run())

    assert time.monotonic() - started < 2


def test_processes_that_start_together_convert_a_folder_once(tmp_path: Path) -> None:
    code = f"print(judge({str(linked_folder(T5, tmp_path))!r}, question(FOOD)))"
    home = str(tmp_path / "home")

    processes = [python(code, HOME=home, XDG_CACHE_HOME=home) for _ in range(2)]
    outputs, notices = zip(*(process.communicate() for process in processes), strict=True)

    assert set(outputs) == {f"{judge(T5, question(FOOD))}\n"}
    assert "".join(notices).count("Preparing") == 1


def test_a_folders_identity_follows_its_files(tmp_path: Path) -> None:
    (tmp_path / "model.safetensors").write_bytes(b"old")
    before = LocalModel(str(tmp_path)).judge_identity()

    (tmp_path / "model.safetensors").write_bytes(b"newer")

    assert LocalModel(str(tmp_path)).judge_identity() != before


def test_a_downloaded_model_works_offline_and_a_new_one_says_why_not() -> None:
    judge(T5, question(FOOD))
    code = "print(judge(T5, question(FOOD))); judge('nobody/nothing', question(FOOD))"

    output, errors = python(code, HF_HUB_OFFLINE="1").communicate()

    assert output.startswith("[0.")
    assert "ModelError: cannot download the model `nobody/nothing`" in errors


@pytest.mark.parametrize("source", ["", "./no/such/folder", "two words"])
def test_a_name_that_is_no_folder_and_no_id_is_refused(source: str) -> None:
    with pytest.raises(InputError, match="neither a folder nor a hub id"):
        LocalModel(source)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (json.dumps({"model_type": "gpt2"}), "architecture `gpt2`"),
        (json.dumps({"model_type": "llama", "mlp_bias": True}), "biased layers"),
        (json.dumps({"model_type": "llama", "quantization_config": {"bits": 8}}), "quantised"),
        (json.dumps({"model_type": "smollm3", "sliding_window": 8}), "a sliding window"),
        (json.dumps({"model_type": "deberta-v2"}), "no `entailment` label"),
        ("{", "not a JSON object"),
    ],
)
def test_a_model_that_cannot_run_says_why(tmp_path: Path, config: str, message: str) -> None:
    (tmp_path / "config.json").write_text(config)

    with pytest.raises(ModelError, match=message):
        judge(str(tmp_path), question(FOOD))


def test_damaged_weights_say_so(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    weights = linked_folder(T5, tmp_path) / "model.safetensors"
    weights.unlink()
    weights.write_bytes(b"cut short")

    with pytest.raises(ModelError, match="cannot convert the model"):
        judge(str(tmp_path), question(FOOD))


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"encoder.adapter.weight": np.ones(4, np.float32)}, "would ignore.*encoder.adapter"),
        ({"shared.weight": np.ones((4, 4), np.int8)}, "`shared.weight` is quantised"),
    ],
)
def test_weights_that_would_be_misread_are_refused(tmp_path, monkeypatch, changed, message) -> None:
    weights = linked_folder(T5, tmp_path) / "model.safetensors"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    tensors = load_file(weights) | changed
    weights.unlink()
    save_file(tensors, weights)

    with pytest.raises(ModelError, match=message):
        judge(str(tmp_path), question(FOOD))
    assert not list((tmp_path / "cache").rglob("*.partial"))


def test_every_integer_product_names_the_zero_point_that_avx2_needs(tmp_path: Path) -> None:
    graph = Graph(tmp_path / "product.onnx")
    graph.save({"y": graph.project(graph.input("x"), np.ones((4, 4), np.float32))[0]})

    nodes = onnx.load(tmp_path / "product.onnx").graph.node

    assert [len(node.input) for node in nodes if node.op_type == "MatMulIntegerToFloat"] == [6]


def test_invisible_characters_change_no_answer_and_can_be_forgotten(tmp_path: Path) -> None:
    doc = lt.parse('```(M:str)``` {{let food = [[it is about food]] where "it" is M}}')
    hidden = "\u200b".join(FOOD)
    run = lt.classify(doc, [hidden, FOOD], model=LocalModel(DEBERTA), cache=tmp_path)

    assert len({verdict.confidence() for verdict in run}) == run.usage.requests == 1
    assert Store(tmp_path).forget([hidden]) == 1


def test_a_released_tuning_for_the_default_brings_the_quick_judge() -> None:
    released = "local:MoritzLaurer/deberta-v3-large-zeroshot-v2.0@{} conversion 1 judging 1"
    judge = digest(released.format("cf44676c28ba7312e5c5f8f8d2c22b3e0c9cdae2"))[:16]
    doc = lt.parse('```(M:str)``` {{let food = [[it is about food]] where "it" is M}}')

    run = lt.classify(doc, [], tuning=lt.Tuning({"food": 0.8}, model="local", judge=judge))

    assert run.model.name == "local:quick"
