"""BERT, trained to embed sentences. It neither judges nor writes: heads are fitted on top of it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from logitext.models.local.graph import INT64, NARROW, Graph, ints
from logitext.models.local.network import Config, Floats, Network, Stop, open_session
from logitext.models.local.weights import Weights


class Bert(Network):
    def __init__(self, folder: Path, config: Config) -> None:
        self._session = open_session(folder / "encoder.onnx", may_saturate=False)

    @staticmethod
    def unsupported(config: Config) -> str | None:
        layout = config.get("hidden_act"), config.get("position_embedding_type", "absolute")
        return None if layout == ("gelu", "absolute") else "a layout other than BERT's"

    @staticmethod
    def convert(config: Config, weights: Weights, folder: Path) -> None:
        _BertGraph(config, weights, folder, NARROW).write()

    def states(self, texts: Sequence[Sequence[int]], stop: Stop) -> Floats:
        """The last layer's state at each token, of texts that have equally many."""
        states: Floats = self._session.run(None, {"tokens": np.array(texts, np.int64)}, stop)[0]
        return states


class EncoderGraph:
    """The parts of a layer that BERT's descendants share. `top` is as for `Graph.project`."""

    def __init__(self, config: Config, weights: Weights, folder: Path, top: int = 127) -> None:
        self._config, self._weights, self._top = config, weights, top
        self._graph = Graph(folder / "encoder.onnx")

    def _finish_layer(self, x: str, mixed: str, layer: str, *, outliers: bool = False) -> str:
        """All that follows the attention. `outliers` is for the last product."""
        x = self._add(x, mixed, f"{layer}.attention.output")
        inner = self._graph.op(".Gelu", *self._project(x, f"{layer}.intermediate.dense"))
        return self._add(x, inner, f"{layer}.output", outliers=outliers)

    def _add(self, x: str, update: str, layer: str, *, outliers: bool = False) -> str:
        (projected,) = self._project(update, f"{layer}.dense", outliers=outliers)
        return self._norm(self._graph.op("Add", x, projected), layer)

    def _project(self, x: str, *names: str, outliers: bool = False) -> list[str]:
        weights, biases = zip(*map(self._parameters, names), strict=True)
        if outliers:
            products = [self._graph.project_in_blocks(x, weight) for weight in weights]
        else:
            products = self._graph.project(x, *weights, top=self._top)
        return [self._graph.op("Add", *pair) for pair in zip(products, biases, strict=True)]

    def _norm(self, x: str, layer: str) -> str:
        gain, shift = self._parameters(f"{layer}.LayerNorm")
        epsilon = self._config["layer_norm_eps"]
        return self._graph.op("LayerNormalization", x, gain, shift, epsilon=epsilon)

    def _parameters(self, name: str) -> tuple[Floats, Floats]:
        return self._weights(f"{name}.weight"), self._weights(f"{name}.bias")


class _BertGraph(EncoderGraph):
    """With no padding, it needs no mask."""

    def write(self) -> None:
        graph = self._graph
        x = self._embed(graph.input("tokens", INT64))
        for index in range(self._config["num_hidden_layers"]):
            x = self._layer(x, f"encoder.layer.{index}")
        graph.save({"states": x})

    def _embed(self, tokens: str) -> str:
        graph = self._graph
        words, places, kinds = (
            self._weights(f"embeddings.{name}_embeddings.weight")
            for name in ("word", "position", "token_type")
        )
        length = graph.op("Shape", tokens, start=1)
        placed = graph.op("Slice", places + kinds[0], ints(0), length)
        return self._norm(graph.op("Add", graph.embed(tokens, words), placed), "embeddings")

    def _layer(self, x: str, layer: str) -> str:
        graph, heads = self._graph, self._config["num_attention_heads"]
        names = [f"{layer}.attention.self.{part}" for part in ("query", "key", "value")]
        mixed = graph.op(".MultiHeadAttention", *self._project(x, *names), num_heads=heads)
        return self._finish_layer(x, mixed, layer)
