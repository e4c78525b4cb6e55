"""Rewrites OpenCV Zoo's block-quantised models so that onnxruntime loads them and runs them fast.

Every rewrite preserves the network's outputs up to rounding error.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamrec_plugins.inference.schema import decode_tensor, proto

type Weights = dict[str, NDArray[Any]]


def rewrite_model(path: Path) -> tuple[bytes, Weights]:
    """Return the serialised model with dynamic batch size, height and width, and its new weights.

    The new weights are external initialisers, which halves the memory needed to load the model.
    """
    model = proto.ModelProto.FromString(path.read_bytes())
    initializers = {tensor.name: tensor for tensor in model.graph.initializer}
    weights = {name: decode_tensor(tensor) for name, tensor in initializers.items()}
    nodes = []
    for node in model.graph.node:
        if node.op_type == "DequantizeLinear":
            weights[node.output[0]] = _dequantise_weights(node, weights)
        elif node.op_type == "Reshape" and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]].reshape(weights[node.input[1]])
        elif node.op_type == "PRelu":
            nodes += _replace_prelu(node, weights)
        else:
            nodes.append(node)

    used_names = sorted({name for node in nodes for name in node.input} & weights.keys())
    external_weights = {name: weights[name] for name in used_names if name not in initializers}
    graph = proto.GraphProto(
        node=nodes,
        input=model.graph.input[:1],  # the other inputs are unused weights
        output=model.graph.output,
        initializer=[
            initializers.get(name) or _declare_external_tensor(name, external_weights[name])
            for name in used_names
        ],
    )
    batch_size, _, height, width = graph.input[0].type.tensor_type.shape.dim
    for dimension in batch_size, height, width:
        dimension.Clear()
    for output in graph.output:
        output.type.tensor_type.ClearField("shape")
    rewritten_model = proto.ModelProto(
        graph=graph, opset_import=model.opset_import, ir_version=model.ir_version
    )
    return rewritten_model.SerializeToString(), external_weights


def _declare_external_tensor(name: str, array: NDArray[np.float32]) -> proto.TensorProto:
    return proto.TensorProto(
        name=name,
        dims=array.shape,
        data_type=proto.TensorProto.FLOAT,
        data_location=proto.TensorProto.EXTERNAL,
        external_data=[proto.StringStringEntryProto(key="location", value="memory")],
    )


def _dequantise_weights(node: proto.NodeProto, weights: Weights) -> NDArray[np.float32]:
    """Each block of consecutive values has its own scale and zero point."""
    quantised, scales, zero_points = (weights[name] for name in node.input)
    blocks = quantised.reshape(scales.size, -1).astype(np.float32)
    blocks -= zero_points.reshape(-1, 1)
    blocks *= scales.reshape(-1, 1)
    return blocks.reshape(quantised.shape)


def _replace_prelu(node: proto.NodeProto, weights: Weights) -> list[proto.NodeProto]:
    """Return nodes for PRelu(x) = x + (1 − slope) · Relu(−x), and add their factors to `weights`.

    Each factor is a depthwise 1×1 convolution. onnxruntime convolves in a blocked memory layout
    that its PRelu does not support, so it would convert the layout twice per layer. These four
    nodes fuse into two that keep the layout, which halves SFace's inference time.
    """
    input_name, output_name = node.input[0], node.output[0]
    slopes = weights[node.input[1]].reshape(-1, 1, 1, 1)
    negated, rectified, correction = (
        f"{output_name}.{suffix}" for suffix in ("negated", "rectified", "correction")
    )
    group = proto.AttributeProto(name="group", type=proto.AttributeProto.INT, i=len(slopes))

    def make_scaling_node(source: str, factors: NDArray[Any], target: str) -> proto.NodeProto:
        weights[f"{target}.factors"] = factors
        inputs = [source, f"{target}.factors"]
        return proto.NodeProto(op_type="Conv", input=inputs, output=[target], attribute=[group])

    return [
        make_scaling_node(input_name, -np.ones_like(slopes), negated),
        proto.NodeProto(op_type="Relu", input=[negated], output=[rectified]),
        make_scaling_node(rectified, 1 - slopes, correction),
        proto.NodeProto(op_type="Add", input=[correction, input_name], output=[output_name]),
    ]
