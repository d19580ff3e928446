"""The graphs of a Llama decoder, which reads a tree of tokens after a fixed prefix.

The lower and the upper layers are graphs of their own, so that a probe can run the lower alone.
Granite is a Llama with four multipliers, and SmolLM3 is one with some layers that ignore position.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from logitext.models.local.graph import INT64, Graph, ints, scalar
from logitext.models.local.network import Config
from logitext.models.local.weights import Weights

_POSITIONS = 8192  # More than any prompt of ours.


def unsupported(config: Config) -> str | None:
    if config.get("attention_bias") or config.get("mlp_bias"):
        return "biased layers"
    if (activation := config.get("hidden_act", "silu")) != "silu":
        return f"`{activation}` layers"
    if config.get("sliding_window") and config.get("use_sliding_window", True):
        return "a sliding window"
    rope = _rope(config)
    if rope.get("partial_rotary_factor", config.get("partial_rotary_factor", 1)) != 1:
        return "partly rotated heads"
    kind = rope.get("rope_type", rope.get("type", "default"))
    return None if kind in ("default", "llama3") else f"`{kind}` position scaling"


def memory_shape(config: Config) -> tuple[int, int, int]:
    """How many arrays of keys and values there are, and the number and width of their heads."""
    heads = config.get("num_key_value_heads") or config["num_attention_heads"]
    width = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    return 2 * config["num_hidden_layers"], heads, width


def lower_layers(config: Config) -> int:
    """How many layers the lower graph has. A probe reads a model best about this far up."""
    return int(config["num_hidden_layers"] * 3 // 5)


class Decoder:
    """Writes one of the two graphs. `TokenTree` makes their inputs."""

    def __init__(self, config: Config, weights: Weights, path: Path) -> None:
        self._config, self._weights = config, weights
        _, self._heads, self._width = memory_shape(config)
        self._sharing = config["num_attention_heads"] // self._heads
        self._graph = graph = Graph(path)
        self._positions, self._runs, self._ancestors, self._places, self._ends = (
            graph.input(name, INT64)
            for name in ("positions", "runs", "ancestors", "places", "ends")
        )
        # The query heads that share a key head count as further tokens of the run.
        mask = graph.op("Tile", graph.input("mask"), ints(1, 1, self._sharing, 1))
        self._mask = self._merge(mask)
        angles = np.outer(np.arange(_POSITIONS), _frequencies(config))
        self._turns = [graph.op("Identity", f(angles).astype(np.float32)) for f in (np.cos, np.sin)]
        self._present: dict[str, str] = {}

    def write_lower(self) -> None:
        """Write the graph from tokens to the states of those that `ends` names."""
        config, graph = self._config, self._graph
        x = graph.embed(graph.input("tokens", INT64), self._weights("model.embed_tokens.weight"))
        x = graph.op("Mul", x, scalar(config.get("embedding_multiplier", 1)))
        x = self._layers(x, range(lower_layers(config)))
        graph.save({"states": x} | self._present)

    def write_upper(self) -> None:
        """Write the graph from the states of all tokens to the logits at `ends`."""
        config, graph = self._config, self._graph
        layers = range(lower_layers(config), config["num_hidden_layers"])
        x = self._layers(graph.input("states"), layers)
        tied = bool(config.get("tie_word_embeddings"))
        words = self._weights.head("model.embed_tokens.weight", tied=tied)
        words = words / np.float32(config.get("logits_scaling", 1))
        (logits,) = graph.project_rotated(self._norm(x, "model.norm"), words)
        graph.save({"logits": logits} | self._present)

    def _layers(self, x: str, indices: range) -> str:
        graph = self._graph
        for index in indices:
            layer = f"model.layers.{index}"
            mixed = self._attend(self._norm(x, f"{layer}.input_layernorm"), index)
            if index == indices[-1]:  # Nothing reads the other tokens now.
                x, mixed = (graph.op("Gather", each, self._ends, axis=1) for each in (x, mixed))
            x = self._add(x, mixed, f"{layer}.self_attn.o_proj")
            normed = self._norm(x, f"{layer}.post_attention_layernorm")
            gate, up = self._project(normed, f"{layer}.mlp.gate_proj", f"{layer}.mlp.up_proj")
            inner = graph.op("Mul", graph.op(".QuickGelu", gate, alpha=1.0), up)
            x = self._add(x, inner, f"{layer}.mlp.down_proj")
        return x

    def _attend(self, x: str, index: int) -> str:
        graph, heads, width = self._graph, self._heads, self._width
        names = [f"model.layers.{index}.self_attn.{part}_proj" for part in "qkv"]
        queries, keys, values = self._project(x, *names)
        if (turned := self._config.get("no_rope_layers")) is None or turned[index]:
            queries, keys = self._turn(queries, heads * self._sharing), self._turn(keys, heads)
        fixed_keys, keys = self._recall(keys, 2 * index)
        fixed_values, values = self._recall(values, 2 * index + 1)

        # By head, run, query and channel. The prefix is the same for all runs, so they go as one.
        by_head = graph.op("Reshape", queries, ints(-1, heads, self._sharing * width))
        runs = graph.op(
            "Gather", graph.op("Transpose", by_head, perm=[1, 0, 2]), self._runs, axis=1
        )
        runs = graph.op("Reshape", runs, ints(0, 0, -1, width))
        scale = float(self._config.get("attention_multiplier", width**-0.5))
        near = graph.op(".FusedMatMul", runs, keys, transB=1, alpha=scale)
        shape = graph.op("Shape", near)
        near = self._merge(graph.op("Add", near, self._mask))
        far = graph.op(".FusedMatMul", self._merge(runs), fixed_keys, transB=1, alpha=scale)

        sizes = [graph.op("Shape", each, start=2) for each in (far, near)]
        shares = graph.op("Softmax", graph.op("Concat", far, near, axis=2))
        far, near = f"far.{index}", f"near.{index}"
        graph.node("Split", [shares, graph.op("Concat", *sizes, axis=0)], [far, near], axis=2)
        by_token = ints(0, -1, self._sharing * width)
        mixed = graph.op(
            "Add",
            graph.op("Reshape", graph.op("MatMul", far, fixed_values), by_token),
            graph.op(
                "Reshape", graph.op("MatMul", graph.op("Reshape", near, shape), values), by_token
            ),
        )
        mixed = graph.op("Gather", graph.op("Transpose", mixed, perm=[1, 0, 2]), self._places)
        return graph.op("Reshape", mixed, ints(0, 0, -1))

    def _recall(self, fresh: str, slot: int) -> tuple[str, str]:
        """Add keys or values to the memory. Return the prefix's, and each run's ancestors'."""
        graph = self._graph
        by_head = graph.op("Reshape", fresh, ints(-1, self._heads, self._width))
        by_head = graph.op("Transpose", by_head, perm=[1, 0, 2])
        present = f"present.{slot}"
        graph.node("Concat", [graph.input(f"past.{slot}"), by_head], [present], axis=1)
        self._present[present] = present
        return graph.input(f"fixed.{slot}"), graph.op("Gather", present, self._ancestors, axis=1)

    def _merge(self, x: str) -> str:
        """Make the middle two of four axes one."""
        graph = self._graph
        shape = graph.op("Concat", ints(0, -1), graph.op("Shape", x, start=3), axis=0)
        return graph.op("Reshape", x, shape)

    def _turn(self, x: str, heads: int) -> str:
        return self._graph.op(
            ".RotaryEmbedding",
            x,
            self._positions,
            *self._turns,
            num_heads=heads,
            rotary_embedding_dim=self._width,
        )

    def _add(self, x: str, update: str, name: str) -> str:
        scale = self._config.get("residual_multiplier", 1)
        return self._graph.op("Add", x, *self._project(update, name, scale=scale))

    def _project(self, x: str, *names: str, scale: float = 1) -> list[str]:
        # A few of this family's activations are thousands of times larger than the rest.
        weights = [self._weights(f"{name}.weight") * np.float32(scale) for name in names]
        return self._graph.project_rotated(x, *weights)

    def _norm(self, x: str, name: str) -> str:
        gain = self._weights(f"{name}.weight")
        return self._graph.rms_norm(x, gain, self._config["rms_norm_eps"])


def _rope(config: Config) -> Config:
    """The settings of the rotary positions, which checkpoints keep in one of two layouts."""
    settings = config.get("rope_parameters") or config.get("rope_scaling") or {}
    return {"rope_theta": config.get("rope_theta", 10000), **settings}


def _frequencies(config: Config) -> NDArray[np.float64]:
    rope, (_, _, width) = _rope(config), memory_shape(config)
    frequencies = float(rope["rope_theta"]) ** -(np.arange(0, width, 2) / width)
    if rope.get("rope_type") == "llama3":
        cycles = rope["original_max_position_embeddings"] * frequencies / (2 * np.pi)
        band = rope["low_freq_factor"], rope["high_freq_factor"]
        frequencies *= np.interp(cycles, band, (1 / rope["factor"], 1))
    return frequencies
