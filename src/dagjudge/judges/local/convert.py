"""Builds an ONNX model with 8-bit arithmetic from a BERT or DeBERTa model's safetensors file."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

_RUNTIME_OPERATORS = "com.microsoft"
_ROTATED_TOGETHER = 128
_LARGEST_WEIGHT = 63
"""Seven bits: with eight, sums overflow on x86 processors that lack the VNNI instructions."""


def convert(source: Path, target: Path) -> None:
    """Write the model in the folder `source` to the file `target`."""
    config = json.loads((source / "config.json").read_bytes())
    stored = load_file(source / "model.safetensors")
    graph = Graph({name: w.astype(np.float32, copy=False) for name, w in stored.items()}, config)
    build = {"bert": _bert, "deberta-v2": _deberta}[config["model_type"]]
    graph.save(build(graph, config), target)


class Graph:
    """A transformer encoder that reads one text. Values are named by strings, as in ONNX."""

    def __init__(self, weights: Mapping[str, np.ndarray], config: Mapping[str, Any]) -> None:
        self.weights = weights
        self.width: int = config["hidden_size"]
        self.heads: int = config["num_attention_heads"]
        self.epsilon: float = config["layer_norm_eps"]
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._quantised: dict[str, tuple[str, str]] = {}

    def op(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add an operator, and return its result. An input that is no string is a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        result = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def look_up(self, table: str, rows: str) -> str:
        """Rows of an embedding table. Tables are most of a model, so they keep half precision."""
        halved = self.weights[f"{table}.weight"].astype(np.float16)
        return self.op("Cast", self.op("Gather", halved, rows), to=TensorProto.FLOAT)

    def normalise(self, value: str, layer: str) -> str:
        """Layer normalisation."""
        return self.op("LayerNormalization", value, *self.parameters(layer), epsilon=self.epsilon)

    def linear(self, value: str, layer: str) -> str:
        """A dense layer in float32."""
        return self.op("Gemm", value, *self.parameters(layer), transB=1)

    def quantised_linear(self, value: str, layer: str) -> str:
        """A dense layer in 8-bit arithmetic, which takes about half the time.

        A few activations are far larger than the rest, and plain rounding to 8 bits ruins DeBERTa.
        So activations and weights are both rotated first. That leaves their product as it was, and
        spreads each large value over many small ones.
        """
        weight, bias = self.parameters(layer)
        rotation = _hadamard(math.gcd(weight.shape[1], _ROTATED_TOGETHER))
        weight = (weight.reshape(-1, len(rotation)) @ rotation).reshape(weight.shape)
        scales = np.abs(weight).max(axis=1) / _LARGEST_WEIGHT
        rounded = np.rint(weight / scales[:, None]).astype(np.int8)
        if value not in self._quantised:
            self._quantised[value] = self._quantise(value, rotation)
        activations, token_scales = self._quantised[value]
        inputs = activations, rounded.T, np.float32(1), scales, np.uint8(128)
        product = self.op("MatMulIntegerToFloat", *inputs, domain=_RUNTIME_OPERATORS)
        return self.op("Add", self.op("Mul", product, token_scales), bias)

    def by_head(self, value: str, layer: str) -> str:
        """A projection for attention, with the shape (heads, tokens, width of a head)."""
        split = self.op("Reshape", self.quantised_linear(value, layer), [0, self.heads, -1])
        return self.op("Transpose", split, perm=[1, 0, 2])

    def transposed(self, value: str) -> str:
        """Each head's matrix, transposed."""
        return self.op("Transpose", value, perm=[0, 2, 1])

    def attend(self, scores: str, values: str, *, terms: int = 1) -> str:
        """The values weighted by the scores, which are the sum of so many dot products."""
        scale = np.float32((terms * self.width / self.heads) ** -0.5)
        mixed = self.op("MatMul", self.op("Softmax", self.op("Mul", scores, scale)), values)
        return self.op("Reshape", self.op("Transpose", mixed, perm=[1, 0, 2]), [0, -1])

    def finish_layer(self, hidden: str, attended: str, layer: str) -> str:
        """What follows attention in a layer. It is the same in BERT and DeBERTa."""
        hidden = self._add_and_normalise(hidden, attended, f"{layer}.attention.output")
        wide = self.op("Gelu", self.quantised_linear(hidden, f"{layer}.intermediate.dense"))
        return self._add_and_normalise(hidden, wide, f"{layer}.output")

    def parameters(self, layer: str) -> tuple[np.ndarray, np.ndarray]:
        """A layer's weight and bias."""
        return self.weights[f"{layer}.weight"], self.weights[f"{layer}.bias"]

    def save(self, result: str, file: Path) -> None:
        """Write the model. Its input is `tokens`, and its output is `result` as a vector."""
        vector = self.op("Reshape", result, [-1])
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info("tokens", TensorProto.INT64, ["length"])],
            [helper.make_tensor_value_info(vector, TensorProto.FLOAT, ["outputs"])],
            self._constants,
        )
        operators = [helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME_OPERATORS, 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=9)
        file.write_bytes(model.SerializeToString())

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def _quantise(self, value: str, rotation: np.ndarray) -> tuple[str, str]:
        """The value rotated and rounded to bytes, and each token's scale."""
        blocks = self.op("MatMul", self.op("Reshape", value, [-1, len(rotation)]), rotation)
        rotated = self.op("Reshape", blocks, self.op("Shape", value))
        scales = self.op("Div", self.op("ReduceMax", self.op("Abs", rotated), [1]), np.float32(127))
        scaled = self.op("Div", rotated, scales)
        return self.op("QuantizeLinear", scaled, np.float32(1), np.uint8(128)), scales

    def _add_and_normalise(self, hidden: str, value: str, part: str) -> str:
        total = self.op("Add", hidden, self.quantised_linear(value, f"{part}.dense"))
        return self.normalise(total, f"{part}.LayerNorm")


def _hadamard(size: int) -> np.ndarray:
    """An orthogonal matrix whose entries all have one magnitude. The size is a power of two."""
    matrix = np.ones((1, 1))
    while len(matrix) < size:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    return (matrix / math.sqrt(size)).astype(np.float32)


def _bert(graph: Graph, config: Mapping[str, Any]) -> str:
    """Add a BERT sentence encoder to the graph. Its output is the mean of the tokens' vectors."""
    first_segment = graph.weights["embeddings.token_type_embeddings.weight"][0]
    places = graph.weights["embeddings.position_embeddings.weight"] + first_segment
    hidden = graph.op(
        "Add",
        graph.look_up("embeddings.word_embeddings", "tokens"),
        graph.op("Slice", places, [0], graph.op("Shape", "tokens")),
    )
    hidden = graph.normalise(hidden, "embeddings.LayerNorm")
    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        queries, keys, values = (
            graph.by_head(hidden, f"{layer}.attention.self.{part}")
            for part in ("query", "key", "value")
        )
        scores = graph.op("MatMul", queries, graph.transposed(keys))
        hidden = graph.finish_layer(hidden, graph.attend(scores, values), layer)
    return graph.op("ReduceMean", hidden, [0])


def _deberta(graph: Graph, config: Mapping[str, Any]) -> str:
    """Add a DeBERTa-v3 classifier to the graph. Its output is each label's logit."""
    positions = _RelativePositions(graph, config)
    hidden = graph.look_up("deberta.embeddings.word_embeddings", "tokens")
    hidden = graph.normalise(hidden, "deberta.embeddings.LayerNorm")
    for number in range(config["num_hidden_layers"]):
        layer = f"deberta.encoder.layer.{number}"
        query, key, value = (f"{layer}.attention.self.{p}_proj" for p in ("query", "key", "value"))
        queries, keys = graph.by_head(hidden, query), graph.by_head(hidden, key)
        scores = graph.op(
            "Sum",
            graph.op("MatMul", queries, graph.transposed(keys)),
            positions.scores(queries, key, positions.by_query),
            graph.transposed(positions.scores(keys, query, positions.by_key)),
        )
        attended = graph.attend(scores, graph.by_head(hidden, value), terms=3)
        if number == config["num_hidden_layers"] - 1:  # The classifier reads the first token only.
            hidden, attended = graph.op("Gather", hidden, [0]), graph.op("Gather", attended, [0])
        hidden = graph.finish_layer(hidden, attended, layer)
    pooled = graph.op("Gelu", graph.linear(hidden, "pooler.dense"))
    return graph.linear(pooled, "classifier")


class _RelativePositions:
    """DeBERTa's attention between a token's content and its distance from another token."""

    def __init__(self, graph: Graph, config: Mapping[str, Any]) -> None:
        self._graph = graph
        table = graph.weights["deberta.encoder.rel_embeddings.weight"]
        gain, bias = graph.parameters("deberta.encoder.LayerNorm")
        spread = np.sqrt(table.var(axis=1, keepdims=True) + graph.epsilon)
        self._table = (table - table.mean(axis=1, keepdims=True)) / spread * gain + bias

        every_row = _rows(config["max_position_embeddings"], config["position_buckets"])
        shape = graph.op("Expand", graph.op("Shape", "tokens"), [2])
        rows = graph.op("Slice", every_row, [0, 0], shape)
        # A short text uses few rows of the table, so only those are multiplied.
        flat = graph.op("Reshape", rows, [-1])
        self._start = graph.op("ReduceMin", flat)
        self._end = graph.op("Add", graph.op("ReduceMax", flat), [1])
        self.by_query = graph.op("Expand", graph.op("Sub", rows, self._start), [graph.heads, 1, 1])
        self.by_key = graph.transposed(self.by_query)

    def scores(self, content: str, projection: str, rows: str) -> str:
        """The product of each token's content with its projected distance from each other one."""
        graph = self._graph
        weight, bias = graph.parameters(projection)
        projected = (self._table @ weight.T + bias).reshape(len(self._table), graph.heads, -1)
        used = graph.op("Slice", projected.transpose(1, 2, 0), self._start, self._end, [2])
        return graph.op("GatherElements", graph.op("MatMul", content, used), rows, axis=2)


def _rows(length: int, buckets: int) -> np.ndarray:
    """The table's row for each pair of places. Far distances share rows, on a log scale."""
    offset = np.arange(length)[:, None] - np.arange(length)
    near = buckets // 2
    growth = np.log(np.maximum(np.abs(offset), 1) / near) / np.log((length - 1) / near)
    far = np.sign(offset) * (near + np.ceil(growth * (near - 1)))
    bucket = np.where(np.abs(offset) <= near, offset, far).astype(np.int64)
    return np.clip(bucket + buckets, 0, 2 * buckets - 1)
