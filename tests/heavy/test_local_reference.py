"""The quantised runtime against transformers in float32. A broken one fails without any error."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import torch
import transformers

from logitext.models.local.checkpoint import Checkpoint
from logitext.models.local.deberta import Deberta
from logitext.models.local.loading import load
from logitext.models.local.network import Floats, LanguageModel, Prompt, Stop
from tests.test_local import DEBERTA, FILLER, FOOD, LLAMA, SPORT, T5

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

    odds = network.entailment([Prompt(vocabulary.pair(*pair)) for pair in pairs], Stop())

    errors = np.abs(odds - [float(yes - no) for yes, no in logits])
    assert errors.mean() < 0.3
    assert errors.max() < 1


@pytest.mark.parametrize("source", [T5, LLAMA])
def test_every_step_of_a_reply_agrees_with_transformers(source: str) -> None:
    kind = transformers.AutoModelForSeq2SeqLM if source == T5 else transformers.AutoModelForCausalLM
    model, tokenizer = reference(kind, source)
    network, vocabulary = load(Checkpoint(source))
    assert isinstance(network, LanguageModel)
    requests = [f"Answer this message: {text}" for text in TEXTS]
    prompts = [
        Prompt(vocabulary.dialogue(request), vocabulary.encode("Well, I think")[:row])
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


def test_a_sharded_checkpoint_with_scaled_positions_agrees(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    rope = {"rope_type": "llama3", "rope_theta": 1e4, "original_max_position_embeddings": 32}
    config = transformers.LlamaConfig(
        vocab_size=256,
        hidden_size=96,
        intermediate_size=160,
        num_hidden_layers=2,
        num_attention_heads=3,
        num_key_value_heads=1,
        initializer_range=0.15,
        rope_parameters=rope | {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0},
    )
    torch.manual_seed(0)
    model = transformers.LlamaForCausalLM(config).requires_grad_(False)
    model.save_pretrained(tmp_path, max_shard_size="200KB")
    transformers.AutoTokenizer.from_pretrained(LLAMA).save_pretrained(tmp_path)
    network = load(Checkpoint(str(tmp_path))).network
    assert isinstance(network, LanguageModel)
    tokens, seen = list(range(100)), []

    def note(rows: Mapping[int, Floats]) -> dict[int, int]:
        seen.append(rows[0])
        return {}

    network.reply([Prompt(tokens)], 1, note, Stop())

    assert np.corrcoef(seen[0], model(torch.tensor([tokens])).logits[0, -1])[0, 1] > 0.99
