"""DeBERTa v3, trained to say whether one text entails another. It judges and cannot write."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from logitext.models.local.bert import EncoderGraph
from logitext.models.local.graph import FLOAT, INT64, ints
from logitext.models.local.network import Config, Floats, Network, Prompt, Stop, open_session, pad
from logitext.models.local.weights import Weights

_V3 = {
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
    "type_vocab_size": 0,
    "hidden_act": "gelu",
}


class Deberta(Network):
    def __init__(self, folder: Path, config: Config) -> None:
        self._config = config
        self._session = open_session(folder / "encoder.onnx")
        self._entailment = _labels(config)["entailment"]

    @staticmethod
    def unsupported(config: Config) -> str | None:
        if "entailment" not in _labels(config):
            return "no `entailment` label"
        kinds = config.get("pos_att_type") or ""
        if (
            not ("c2p" in kinds and "p2c" in kinds)
            or config.get("pooler_hidden_act", "gelu") != "gelu"
        ):
            return "attention or pooling other than DeBERTa v3's"
        if config.get("conv_kernel_size") or any(config.get(key) != _V3[key] for key in _V3):
            return "a layout other than DeBERTa v3's"
        return None

    @staticmethod
    def convert(config: Config, weights: Weights, folder: Path) -> None:
        _Encoder(config, weights, folder).write()

    def log_odds(self, prompts: Sequence[Prompt], stop: Stop) -> Floats:
        """The log-odds that each premise entails its hypothesis."""
        tokens, mask = pad(prompts)
        length = tokens.shape[1]
        offsets = np.arange(1 - length, length + 1)
        inputs = {
            "tokens": tokens,
            "mask": mask,
            "ahead": _buckets(self._config, offsets),
            "behind": _buckets(self._config, -offsets),
            "length": ints(length),
        }
        (logits,) = self._session.run(None, inputs, stop)
        others = np.logaddexp.reduce(np.delete(logits, self._entailment, axis=1), axis=1)
        odds: Floats = logits[:, self._entailment] - others
        return odds


def _labels(config: Config) -> dict[str, int]:
    return {label.lower(): int(index) for index, label in config.get("id2label", {}).items()}


def _buckets(config: Config, offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """DeBERTa's classes of relative position: exact when near, logarithmic when far."""
    span = config["position_buckets"]
    exact = span // 2
    reach = config["max_position_embeddings"] - 1
    share = np.log(np.maximum(np.abs(offsets), exact) / exact) / np.log(reach / exact)
    far = np.sign(offsets) * (exact + np.ceil(share * (exact - 1)).astype(np.int64))
    buckets: NDArray[np.int64] = np.where(np.abs(offsets) <= exact, offsets, far) + span
    return buckets.clip(0, 2 * span - 1)


class _Encoder(EncoderGraph):
    """The graph of the whole network."""

    def __init__(self, config: Config, weights: Weights, folder: Path) -> None:
        super().__init__(config, weights, folder)
        graph, self._heads = self._graph, config["num_attention_heads"]
        self._mask = graph.input("mask")
        self._ahead, self._behind, self._length = (
            graph.input(name, INT64) for name in ("ahead", "behind", "length")
        )
        table = weights("deberta.encoder.rel_embeddings.weight")
        centred = table - table.mean(axis=1, keepdims=True)
        spread = np.sqrt(table.var(axis=1, keepdims=True) + config["layer_norm_eps"])
        gain, shift = self._parameters("deberta.encoder.LayerNorm")
        self._positions = centred / spread * gain + shift

    def write(self) -> None:
        graph, layers = self._graph, self._config["num_hidden_layers"]
        words = self._weights("deberta.embeddings.word_embeddings.weight")
        x = self._norm(graph.embed(graph.input("tokens", INT64), words), "deberta.embeddings")
        for index in range(layers):
            layer = f"deberta.encoder.layer.{index}"
            mixed = self._attend(x, f"{layer}.attention.self")
            if index == layers - 1:  # Only the first token reaches the classifier.
                x, mixed = (graph.op("Gather", each, ints(0), axis=1) for each in (x, mixed))
            # Its last product would cause half of all the rounding error.
            x = self._finish_layer(x, mixed, layer, outliers=True)
        pooled = graph.op(".Gelu", *self._project(x, "pooler.dense", outliers=True))
        (logits,) = self._project(pooled, "classifier", outliers=True)
        graph.save({"logits": graph.op("Squeeze", logits, ints(1))})

    def _attend(self, x: str, layer: str) -> str:
        """A score is content to content, plus content to position, plus position to content."""
        graph = self._graph
        names = [f"{layer}.{part}_proj" for part in ("query", "key", "value")]
        by_head = ints(0, 0, self._heads, -1)
        queries, keys, values = (
            graph.op("Transpose", graph.op("Reshape", each, by_head), perm=[0, 2, 1, 3])
            for each in self._project(x, *names)
        )
        to_position = self._score_positions(queries, names[1], self._behind)
        from_position = self._score_positions(keys, names[0], self._ahead)
        scores = graph.op(
            "Sum",
            graph.op(".FusedMatMul", queries, keys, transB=1, alpha=self._scale),
            to_position,
            graph.op("Transpose", from_position, perm=[0, 1, 3, 2]),
        )
        shares = graph.op("Softmax", graph.op("Add", scores, self._mask))
        mixed = graph.op("Transpose", graph.op("MatMul", shares, values), perm=[0, 2, 1, 3])
        return graph.op("Reshape", mixed, ints(0, 0, -1))

    def _score_positions(self, content: str, projection: str, buckets: str) -> str:
        graph, length = self._graph, self._length
        weight, bias = self._parameters(projection)
        table = (self._positions @ weight.T + bias).reshape(len(self._positions), self._heads, -1)
        rows = graph.op("Gather", table.swapaxes(0, 1).astype(np.float16), buckets, axis=1)
        rows = graph.op("Cast", rows, to=FLOAT)
        by_offset = graph.op(".FusedMatMul", content, rows, transB=1, alpha=self._scale)
        # Token i needs the columns from `length - 1 - i` on. Reading the scores back in rows that
        # are one shorter lines those up, at a fraction of the cost of gathering them one by one.
        flat = graph.op("Reshape", by_offset, ints(0, 0, -1))
        flat = graph.op("Slice", flat, graph.op("Sub", length, ints(1)), ints(-1), ints(2))
        skewed = graph.op("Reshape", flat, graph.op("Concat", ints(0, 0), length, ints(-1), axis=0))
        return graph.op("Slice", skewed, ints(0), length, ints(3))

    @property
    def _scale(self) -> float:
        return float((3 * self._config["hidden_size"] / self._heads) ** -0.5)
