"""The quantised runtime against transformers in float32. A broken one fails without any error."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import torch
import transformers

from logitext.errors import ModelError
from logitext.models.learnt.heads import ENCODINGS
from logitext.models.local.bert import Bert
from logitext.models.local.checkpoint import Checkpoint
from logitext.models.local.deberta import Deberta
from logitext.models.local.llama import Llama
from logitext.models.local.loading import load
from logitext.models.local.network import Floats, LanguageModel, Prompt, Stop
from logitext.models.local.weights import Weights
from tests.models.local.test_local import (
    DEBERTA,
    FILLER,
    FOOD,
    LLAMA,
    SPORT,
    T5,
    judge,
    probabilities,
    question,
)

# The longest reaches the positions that are grouped logarithmically.
TEXTS = [FOOD, "ok", SPORT, "Send me £20 or else!", FOOD + " " + FILLER * 16 + SPORT]


def reference(kind: Any, source: str) -> tuple[Any, Any]:
    model = kind.from_pretrained(source, dtype=torch.float32).requires_grad_(False)
    return model, transformers.AutoTokenizer.from_pretrained(source)


def test_entailment_agrees_with_transformers() -> None:
    model, tokenizer = reference(transformers.AutoModelForSequenceClassification, DEBERTA)
    network, vocabulary = load(Checkpoint(DEBERTA))
    assert isinstance(network, Deberta)
    claims = [f"The message {claim}." for claim in ("is about food", "is happy", "names a sport")]
    pairs = [(text, claim) for text in TEXTS for claim in claims]
    logits = [model(**tokenizer(*pair, return_tensors="pt")).logits[0] for pair in pairs]

    odds = network.log_odds([Prompt(vocabulary.pair(*pair)) for pair in pairs], Stop())

    # Rounding differs between processors, so the bound is on the scale of the signal.
    exact = np.array([float(yes - no) for yes, no in logits])
    assert np.linalg.norm(odds - exact) < 0.15 * np.linalg.norm(exact - exact.mean())


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_each_encoder_agrees_with_transformers(encoding) -> None:
    encoder = ENCODINGS[encoding].checkpoint
    model, tokenizer = reference(transformers.AutoModel, encoder.source)
    network, vocabulary = load(encoder)
    assert isinstance(network, Bert)
    start, end = vocabulary.frame

    for text in TEXTS:
        layers = model(**tokenizer(text, return_tensors="pt"), output_hidden_states=True)
        exact = layers.hidden_states[encoder.probed][0].mean(0).numpy()
        found = network.states([[start, *vocabulary.encode(text), end]], Stop())[0].mean(axis=0)
        assert np.linalg.norm(found - exact) < 0.15 * np.linalg.norm(exact)


@pytest.mark.parametrize("source", [T5, LLAMA])
def test_every_step_of_a_reply_agrees_with_transformers(source: str) -> None:
    kind = transformers.AutoModelForSeq2SeqLM if source == T5 else transformers.AutoModelForCausalLM
    model, tokenizer = reference(kind, source)
    network, vocabulary = load(Checkpoint(source))
    assert isinstance(network, LanguageModel)
    requests = [f"Answer this message: {text}" for text in TEXTS]
    prompts = [
        vocabulary.dialogue(request)._replace(opening=vocabulary.encode("Well, I think")[:row])
        for row, request in enumerate(requests)
    ]
    steps: list[list[Floats]] = [[] for _ in prompts]

    def greedy(rows: Mapping[int, Floats]) -> dict[int, int]:
        for row, logits in rows.items():
            steps[row].append(logits)
        # Replies end at different steps, so that the batch shrinks.
        return {row: int(rows[row].argmax()) for row in rows if len(steps[row]) < 4 + 2 * row}

    network.reply(prompts, 10, greedy, Stop())

    assert list(map(len, steps)) == [4, 6, 8, 10, 10]
    divergences = []
    for request, prompt, ours in zip(requests, prompts, steps, strict=True):
        reply = [*prompt.opening, *(int(logits.argmax()) for logits in ours[:-1])]
        if source == T5:
            tokens = torch.tensor([tokenizer.encode(request)])
            output = model(tokens, decoder_input_ids=torch.tensor([[0, *reply]]))
        else:
            chat = [{"role": "user", "content": request}]
            tokens = tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
            output = model(torch.tensor([tokens + reply]))
        expected = output.logits[0, -len(ours) :].log_softmax(-1)
        actual = torch.tensor(np.array(ours)).log_softmax(-1)
        divergences += (expected.exp() * (expected - actual)).sum(-1).tolist()
    assert np.mean(divergences) < 0.02
    assert max(divergences) < 0.15


SCALED = {"rope_type": "llama3", "rope_theta": 1e4, "original_max_position_embeddings": 32}
SCALED |= {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
MULTIPLIED = {"embedding_multiplier": 3.0, "attention_multiplier": 0.1}
MULTIPLIED |= {"residual_multiplier": 0.4, "logits_scaling": 4.0, "tie_word_embeddings": True}
UNTURNED = {"no_rope_layers": [1, 0], "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}


def tiny(kind: str, folder: Path, **settings: Any) -> Any:
    """A checkpoint with random weights, in several shards."""
    sizes = {"vocab_size": 256, "hidden_size": 96, "intermediate_size": 160}
    sizes |= {"num_hidden_layers": 2, "num_attention_heads": 3, "num_key_value_heads": 1}
    config = transformers.AutoConfig.for_model(kind, initializer_range=0.15, **sizes, **settings)
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config).requires_grad_(False)
    model.save_pretrained(folder, max_shard_size="200KB")
    return model


@pytest.mark.parametrize(
    ("kind", "settings"),
    [("llama", {"rope_parameters": SCALED}), ("granite", MULTIPLIED), ("smollm3", UNTURNED)],
)
def test_each_kind_of_llama_agrees_on_prompts_that_share_tokens(
    tmp_path: Path, kind: str, settings: dict[str, Any]
) -> None:
    model, checkpoint = tiny(kind, tmp_path, **settings), Checkpoint(str(tmp_path))
    config = checkpoint.read_json("config.json")
    Llama.convert(config, Weights(checkpoint.weights()), tmp_path)
    fixed, seen = range(60), {}
    prompts = [
        Prompt(range(70, end), range(at, at + 9), fixed) for end in (75, 99) for at in (3, 8)
    ]

    Llama(tmp_path, config).reply(prompts, 1, lambda rows: seen.update(rows) or {}, Stop())

    for row, prompt in enumerate(prompts):
        expected = model(torch.tensor([[*fixed, *prompt.request, *prompt.opening]])).logits[0, -1]
        assert np.std(seen[row] - expected.numpy()) < 0.15 * float(expected.std())


def test_a_network_that_gives_nonsense_is_refused(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    model, tokenizer = reference(transformers.AutoModelForSeq2SeqLM, T5)
    model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.flip(0))
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path)

    with pytest.raises(ModelError, match="gets the simplest questions wrong"):
        judge(str(tmp_path), question(FOOD))


def test_a_t5_that_transformers_saved_again_gives_the_same_answers(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    questions = [question(FOOD), question(SPORT)]
    expected = probabilities(T5, *questions)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for part in reference(transformers.AutoModelForSeq2SeqLM, T5):
        part.save_pretrained(tmp_path)

    assert probabilities(str(tmp_path), *questions) == pytest.approx(expected, abs=0.02)
