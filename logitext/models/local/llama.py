"""Llama and its descendants, such as SmolLM: a decoder that continues the prompt."""

from collections.abc import Sequence
from itertools import takewhile
from operator import eq
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from onnxruntime import OrtValue

from logitext.models.local.graph import INT32, INT64, Graph, ints
from logitext.models.local.network import (
    Choose,
    Config,
    Floats,
    LanguageModel,
    Prompt,
    Stop,
    Weights,
    open_session,
)

_POSITIONS = 4096  # More than any prompt of ours.


class Llama(LanguageModel):
    def __init__(self, folder: Path, config: Config) -> None:
        self._session = open_session(folder / "decoder.onnx")
        self._layers = config["num_hidden_layers"]
        self._heads, self._width = _memory_heads(config), _head_width(config)
        self._last: tuple[Sequence[int], Floats] = ((), self._blank_memory(1, 0))
        """The latest prompt with its keys and values, since the next one often starts alike."""

    @staticmethod
    def unsupported(config: Config) -> str | None:
        if config.get("attention_bias") or config.get("mlp_bias"):
            return "biased layers"
        if (activation := config.get("hidden_act", "silu")) != "silu":
            return f"`{activation}` layers"
        rope = _rope(config)
        kind = rope.get("rope_type", rope.get("type", "default"))
        return None if kind in ("default", "llama3") else f"`{kind}` position scaling"

    @staticmethod
    def convert(config: Config, weights: Weights, folder: Path) -> None:
        graph = Graph(folder / "decoder.onnx")

        def norm(x: str, name: str) -> str:
            return graph.rms_norm(x, weights(f"{name}.weight"), config["rms_norm_eps"])

        def project(x: str, name: str) -> str:
            # A few of this family's activations are thousands of times larger than the rest.
            return graph.project_in_blocks(x, weights(f"{name}.weight"))

        x = graph.embed(graph.input("tokens", INT64), weights("model.embed_tokens.weight"))
        lengths = [graph.input("last_positions", INT32), graph.input("longest", INT32)]
        angles = np.outer(np.arange(_POSITIONS), _frequencies(config))
        turns = [graph.op("Identity", turn(angles).astype(np.float32)) for turn in (np.cos, np.sin)]
        memories = []
        for index in range(config["num_hidden_layers"]):
            layer = f"model.layers.{index}"
            normed = norm(x, f"{layer}.input_layernorm")
            fresh = [project(normed, f"{layer}.self_attn.{part}_proj") for part in "qkv"]
            slots = (2 * index, 2 * index + 1)
            memories += [f"present.{slot}" for slot in slots]
            graph.node(
                ".GroupQueryAttention",
                [*fresh, *(graph.input(f"past.{slot}") for slot in slots), *lengths, *turns],
                [f"mixed.{index}", *memories[-2:]],
                num_heads=config["num_attention_heads"],
                kv_num_heads=_memory_heads(config),
                do_rotary=1,
            )
            x = graph.op("Add", x, project(f"mixed.{index}", f"{layer}.self_attn.o_proj"))
            normed = norm(x, f"{layer}.post_attention_layernorm")
            gate = graph.op(".QuickGelu", project(normed, f"{layer}.mlp.gate_proj"), alpha=1.0)
            inner = graph.op("Mul", gate, project(normed, f"{layer}.mlp.up_proj"))
            x = graph.op("Add", x, project(inner, f"{layer}.mlp.down_proj"))
        last = norm(graph.op("Gather", x, ints(-1), axis=1), "model.norm")
        head = "model.embed_tokens" if config.get("tie_word_embeddings") else "lm_head"
        graph.save({"logits": project(last, head)} | {name: name for name in memories})

    def reply(self, prompts: Sequence[Prompt], most: int, choose: Choose, stop: Stop) -> None:
        memory = self._blank_memory(len(prompts), max(prompt.size for prompt in prompts) + most)
        logits = [
            self._read([*prompt.request, *prompt.opening], memory[:, row : row + 1], stop)
            for row, prompt in enumerate(prompts)
        ]
        rows = list(range(len(prompts)))
        for step in range(1, most + 1):
            tokens = choose(dict(zip(rows, logits, strict=True)))
            if step == most or not tokens:
                return
            # The rows that go on must be the first in memory: the last fills each gap.
            for slot in reversed(range(len(rows))):
                if rows[slot] not in tokens:
                    rows[slot] = rows[-1]
                    memory[:, slot] = memory[:, len(rows) - 1]
                    rows.pop()
            lengths = [prompts[row].size + step for row in rows]
            latest = [[tokens[row]] for row in rows]
            logits = list(self._run(latest, lengths, memory[:, : len(rows)], stop))

    def _read(self, tokens: Sequence[int], memory: Floats, stop: Stop) -> Floats:
        earlier, remembered = self._last
        # One token alone would take the runtime's path for generating, which rounds differently.
        shared = sum(takewhile(bool, map(eq, earlier, tokens[:-2])))
        memory[..., :shared, :] = remembered[..., :shared, :]
        logits: Floats = self._run([tokens[shared:]], [len(tokens)], memory, stop)[0]
        self._last = (tokens, memory[..., : len(tokens), :].copy())
        return logits

    def _run(
        self, tokens: Sequence[Sequence[int]], lengths: Sequence[int], memory: Floats, stop: Stop
    ) -> Floats:
        """Take in the tokens that bring each row to its length, updating `memory` in place."""
        binding = self._session.io_binding()
        inputs = {
            "tokens": np.array(tokens, np.int64),
            "last_positions": np.array(lengths, np.int32) - 1,
            "longest": np.array(max(lengths), np.int32),
        }
        for name, value in inputs.items():
            binding.bind_cpu_input(name, value)
        binding.bind_output("logits")
        views = [OrtValue.ortvalue_from_numpy(each) for each in memory]
        for slot, view in enumerate(views):
            binding.bind_ortvalue_input(f"past.{slot}", view)
            binding.bind_ortvalue_output(f"present.{slot}", view)
        self._session.run_with_iobinding(binding, stop)
        logits: Floats = binding.get_outputs()[0].numpy()[:, 0].copy()
        return logits

    def _blank_memory(self, rows: int, length: int) -> Floats:
        return np.zeros((2 * self._layers, rows, self._heads, length, self._width), np.float32)


def _memory_heads(config: Config) -> int:
    return int(config.get("num_key_value_heads") or config["num_attention_heads"])


def _head_width(config: Config) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _rope(config: Config) -> Config:
    """The settings of the rotary positions, which checkpoints keep in one of two layouts."""
    settings = config.get("rope_parameters") or config.get("rope_scaling") or {}
    return {"rope_theta": config.get("rope_theta", 10000), **settings}


def _frequencies(config: Config) -> NDArray[np.float64]:
    rope, width = _rope(config), _head_width(config)
    frequencies = float(rope["rope_theta"]) ** -(np.arange(0, width, 2) / width)
    if rope.get("rope_type") == "llama3":
        cycles = rope["original_max_position_embeddings"] * frequencies / (2 * np.pi)
        band = rope["low_freq_factor"], rope["high_freq_factor"]
        frequencies *= np.interp(cycles, band, (1 / rope["factor"], 1))
    return frequencies
