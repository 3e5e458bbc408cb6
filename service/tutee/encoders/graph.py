"""Build the layers of a BERT or RoBERTa model as an int8 ONNX graph.

Weights get a scale for each output and activations a scale for each token. Stock dynamic quantisation has one scale for
the whole batch, which would make a sentence's vectors depend on the sentences beside it. Two dimensions of each
normalised state are huge and nearly constant, so its mean is taken off before quantising, and goes into the bias.
The graph takes summed embeddings, (sentences, pieces, width), with no padding, and gives the kept layers side by side.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from tutee.core.learner import Floats
from tutee.encoders.architecture import Architecture

_WEIGHT_LEVELS = 63  # Seven bits: with eight, pairs of products overflow on processors that have only AVX2.
_OPERATORS = {
    "Abs", "Add", "Concat", "Div", "Gelu", "LayerNormalization", "MatMulIntegerToFloat", "Max", "Mul",
    "MultiHeadAttention", "QuantizeLinear", "ReduceMax", "Sub",
}  # fmt: skip


class _Builder:
    def __init__(self, weight: Callable[[str], Floats], means: Floats | None, architecture: Architecture) -> None:
        self.weight = weight
        self.architecture = architecture
        self.means = means
        self.states: list[str] = []
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | NDArray[Any] | np.generic, **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
                value = self.constants[-1].name
            names.append(value)
        output = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def norm(self, x: str, name: str) -> str:
        scale, bias = self.weight(f"{name}.LayerNorm.weight"), self.weight(f"{name}.LayerNorm.bias")
        self.states.append(self.add("LayerNormalization", x, scale, bias, epsilon=self.architecture.epsilon))
        return self.states[-1]

    def dense(self, x: str, *names: str) -> list[str]:
        """Several linear layers on one input, which is quantised once."""
        mean = self.means[self.states.index(x)] if self.means is not None and x in self.states else None
        if mean is not None:
            x = self.add("Sub", x, mean)
        largest = self.add("ReduceMax", self.add("Abs", x), np.array([-1]))
        step = self.add("Mul", self.add("Max", largest, np.float32(1e-6)), np.float32(1 / 127))
        levels = self.add("QuantizeLinear", self.add("Div", x, step), np.float32(1), np.uint8(128))
        outputs = []
        for name in names:
            matrix = self.weight(f"{name}.weight").T
            steps = np.abs(matrix).max(axis=0).clip(1e-12) / _WEIGHT_LEVELS
            quantised = np.rint(matrix / steps).astype(np.int8)
            product = self.add(
                "MatMulIntegerToFloat", levels, quantised, np.float32(1), steps, np.uint8(128), domain="com.microsoft"
            )
            bias = self.weight(f"{name}.bias") + (0 if mean is None else mean @ matrix)
            outputs.append(self.add("Add", self.add("Mul", product, step), bias))
        return outputs

    def layer(self, x: str, name: str) -> str:
        projections = self.dense(x, *(f"{name}.attention.self.{role}" for role in ("query", "key", "value")))
        attended = self.add(
            "MultiHeadAttention", *projections, num_heads=self.architecture.heads, domain="com.microsoft"
        )
        [mixed] = self.dense(attended, f"{name}.attention.output.dense")
        x = self.norm(self.add("Add", x, mixed), f"{name}.attention.output")
        [wide] = self.dense(x, f"{name}.intermediate.dense")
        [narrow] = self.dense(self.add("Gelu", wide, domain="com.microsoft"), f"{name}.output.dense")
        return self.norm(self.add("Add", x, narrow), f"{name}.output")


def build_graph(
    weight: Callable[[str], Floats], means: Floats | None, architecture: Architecture, kept_layers: Sequence[int]
) -> ModelProto:
    """Build the graph. Without `means`, it is a draft that gives every normalised state, on which to measure them."""
    builder = _Builder(weight, means, architecture)
    layers = [builder.norm("embeddings", "embeddings")]
    for index in range(max(kept_layers)):
        layers.append(builder.layer(layers[-1], f"encoder.layer.{index}"))
    kept = builder.states if means is None else [layers[index] for index in kept_layers]
    output = builder.add("Concat", *kept, axis=-1)
    width = architecture.width
    graph = helper.make_graph(
        builder.nodes,
        "encoder",
        [helper.make_tensor_value_info("embeddings", TensorProto.FLOAT, ["sentences", "pieces", width])],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, ["sentences", "pieces", len(kept) * width])],
        builder.constants,
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)


def check_graph(data: bytes) -> None:
    """Raise ValueError for a graph from a model file that could do more than arithmetic: loop, or read other files."""
    model = ModelProto.FromString(data)
    graph = model.graph
    is_external = any(each.external_data or each.data_location for each in graph.initializer)
    if is_external or model.functions or graph.sparse_initializer or {n.op_type for n in graph.node} - _OPERATORS:
        raise ValueError("its graph is not one that tutee builds")
