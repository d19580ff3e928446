"""T5 and its descendants: an encoder that reads the prompt, and a decoder that replies."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from logitext.models.local.graph import INT64, Graph, ints
from logitext.models.local.network import (
    Choose,
    Config,
    Floats,
    LanguageModel,
    Prompt,
    Stop,
    open_session,
    pad,
)
from logitext.models.local.weights import Weights


class T5(LanguageModel):
    def __init__(self, folder: Path, config: Config) -> None:
        self._config = config
        self._encoder = open_session(folder / "encoder.onnx")
        self._decoder = open_session(folder / "decoder.onnx")

    @staticmethod
    def unsupported(config: Config) -> str | None:
        activation = config.get("feed_forward_proj", "relu")
        return None if activation in ("relu", "gated-gelu") else f"`{activation}` layers"

    @staticmethod
    def convert(config: Config, weights: Weights, folder: Path) -> None:
        _Stack(config, weights, folder, "encoder").write_encoder()
        _Stack(config, weights, folder, "decoder").write_decoder()

    def reply(self, prompts: Sequence[Prompt], most: int, choose: Choose, stop: Stop) -> None:
        config = self._config
        encoded, mask = self._encode(prompts, stop)
        replies = [[config["decoder_start_token_id"], *prompt.opening] for prompt in prompts]
        rows = np.arange(len(prompts))
        names = [each.name for each in self._decoder.get_inputs() if each.name.startswith("past")]
        nothing = np.zeros((len(rows), config["num_heads"], 0, config["d_kv"]), np.float32)
        past = [nothing] * len(names)
        step = 0
        while len(rows):
            inputs = {
                "tokens": np.array([[replies[row][step]] for row in rows], np.int64),
                "buckets": _buckets(config, np.arange(-step, 1)[None], both_ways=False),
                "encoded": encoded,
                "mask": mask[:, 0],
            }
            logits, *past = self._decoder.run(
                None, inputs | dict(zip(names, past, strict=True)), stop
            )
            step += 1
            free = {
                row: scores
                for row, scores in zip(rows.tolist(), logits[:, 0], strict=True)
                if len(replies[row]) == step
            }
            for row, token in choose(free).items():
                if step - len(prompts[row].opening) < most:
                    replies[row].append(token)
            going = np.array([len(replies[row]) > step for row in rows])
            if not going.all():
                rows, encoded, mask = rows[going], encoded[going], mask[going]
                past = [each[going] for each in past]

    def _encode(self, prompts: Sequence[Prompt], stop: Stop) -> tuple[Floats, Floats]:
        tokens, mask = pad(prompts)
        positions = np.arange(tokens.shape[1])
        buckets = _buckets(self._config, positions - positions[:, None], both_ways=True)
        (encoded,) = self._encoder.run(
            None, {"tokens": tokens, "buckets": buckets, "mask": mask}, stop
        )
        return encoded, mask


def _buckets(config: Config, offsets: NDArray[np.int64], *, both_ways: bool) -> NDArray[np.int64]:
    """T5's classes of relative position: exact when near, logarithmic when far."""
    count = config.get("relative_attention_num_buckets", 32) // (2 if both_ways else 1)
    exact = count // 2
    reach = config.get("relative_attention_max_distance", 128)
    distance = np.abs(offsets)
    share = np.log2(np.maximum(distance, exact) / exact) / np.log2(reach / exact)
    far = np.minimum(exact + (share * (count - exact)).astype(np.int64), count - 1)
    return np.where(distance < exact, distance, far) + np.where(offsets > 0, count, 0)


class _Stack:
    """The graph of the encoder or of the decoder."""

    def __init__(self, config: Config, weights: Weights, folder: Path, name: str) -> None:
        self._config, self._weights, self._name = config, weights, name
        self._heads, self._width = config["num_heads"], config["d_kv"]
        self._graph = graph = Graph(folder / f"{name}.onnx")
        self._embedded = graph.embed(graph.input("tokens", INT64), weights("shared.weight"))
        self._mask = graph.input("mask")
        biases = self._weight("block.0.layer.0.SelfAttention.relative_attention_bias")
        self._bias = graph.op("Gather", biases.T, graph.input("buckets", INT64), axis=1)

    def write_encoder(self) -> None:
        graph, x = self._graph, self._embedded
        bias = graph.op("Add", self._bias, self._mask)
        for block in range(self._config["num_layers"]):
            layer = f"block.{block}.layer"
            queries, keys, values = self._queries_keys_values(x, f"{layer}.0")
            x = self._attend(x, f"{layer}.0", queries, keys, values, bias)
            x = self._feed_forward(x, f"{layer}.1")
        graph.save({"encoded": self._norm(x, "final_layer_norm")})

    def write_decoder(self) -> None:
        """One step: a token in, and the logits of the next out."""
        config, graph, x = self._config, self._graph, self._embedded
        encoded = graph.input("encoded")
        present: dict[str, str] = {}
        for block in range(config.get("num_decoder_layers") or config["num_layers"]):
            layer = f"block.{block}.layer"
            queries, *fresh = self._queries_keys_values(x, f"{layer}.0")
            keys, values = (
                graph.op("Concat", graph.input(f"past.{block}.{kind}"), each, axis=2)
                for kind, each in enumerate(fresh)
            )
            present |= {f"keys.{block}": keys, f"values.{block}": values}
            x = self._attend(x, f"{layer}.0", queries, keys, values, self._bias)
            x = self._attend_to_prompt(x, f"{layer}.1", encoded)
            x = self._feed_forward(x, f"{layer}.2")
        head = self._weights.head("shared.weight", tied=config.get("tie_word_embeddings", True))
        if config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True)):
            head = head * config["d_model"] ** -0.5
        logits = graph.project_in_blocks(self._norm(x, "final_layer_norm"), head)
        graph.save({"logits": logits} | present)

    def _queries_keys_values(self, x: str, layer: str) -> list[str]:
        graph = self._graph
        names = [f"{layer}.SelfAttention.{part}" for part in "qkv"]
        by_head = ints(0, 0, self._heads, self._width)
        return [
            graph.op("Transpose", graph.op("Reshape", each, by_head), perm=[0, 2, 1, 3])
            for each in self._project(self._norm(x, f"{layer}.layer_norm"), *names)
        ]

    def _attend(self, x: str, layer: str, queries: str, keys: str, values: str, bias: str) -> str:
        graph = self._graph
        mixed = graph.op("Transpose", self._mix(queries, keys, values, bias), perm=[0, 2, 1, 3])
        joined = graph.op("Reshape", mixed, ints(0, 0, -1))
        return graph.op("Add", x, *self._project(joined, f"{layer}.SelfAttention.o"))

    def _attend_to_prompt(self, x: str, layer: str, encoded: str) -> str:
        """Cross-attention, with the products regrouped.

        Projecting every token of the prompt to keys and values would add a sixth to the cost of a
        judgement. With one query, it is cheaper to project the query and the weighted sum instead.
        """
        graph, attention = self._graph, f"{layer}.EncDecAttention"
        to_keys, to_values = (
            self._weight(f"{attention}.{part}").reshape(self._heads, self._width, -1)
            for part in "kv"
        )

        def by_head(rows: str, weight: Floats) -> str:
            product = graph.op("MatMul", graph.op("Transpose", rows, perm=[1, 0, 2]), weight)
            return graph.op("Transpose", product, perm=[1, 0, 2])

        (query,) = self._project(self._norm(x, f"{layer}.layer_norm"), f"{attention}.q")
        query = by_head(graph.op("Reshape", query, ints(0, self._heads, self._width)), to_keys)
        mixed = by_head(self._mix(query, encoded, encoded, self._mask), to_values.swapaxes(1, 2))
        joined = graph.op("Reshape", mixed, ints(0, 1, -1))
        return graph.op("Add", x, *self._project(joined, f"{attention}.o"))

    def _mix(self, queries: str, keys: str, values: str, bias: str) -> str:
        graph = self._graph
        scores = graph.op("Add", graph.op(".FusedMatMul", queries, keys, transB=1), bias)
        return graph.op("MatMul", graph.op("Softmax", scores), values)

    def _feed_forward(self, x: str, layer: str) -> str:
        graph, dense = self._graph, f"{layer}.DenseReluDense"
        normed = self._norm(x, f"{layer}.layer_norm")
        if self._config.get("feed_forward_proj") == "gated-gelu":
            gate, linear = self._project(normed, f"{dense}.wi_0", f"{dense}.wi_1")
            inner = graph.op("Mul", graph.op(".FastGelu", gate), linear)
        else:
            inner = graph.op("Relu", *self._project(normed, f"{dense}.wi"))
        return graph.op("Add", x, *self._project(inner, f"{dense}.wo"))

    def _project(self, x: str, *names: str) -> list[str]:
        weights = [self._weight(name) for name in names]
        if self._name == "encoder":
            return self._graph.project(x, *weights)
        # The decoder sees one token a prompt, so the more exact product costs next to nothing.
        return [self._graph.project_in_blocks(x, weight) for weight in weights]

    def _norm(self, x: str, name: str) -> str:
        epsilon = self._config.get("layer_norm_epsilon", 1e-6)
        return self._graph.rms_norm(x, self._weight(name), epsilon)

    def _weight(self, name: str) -> Floats:
        return self._weights(f"{self._name}.{name}.weight")
