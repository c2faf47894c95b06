"""LFN in ONNX's own pooling and resizing, for a batch of one.

Tracing the reference with unknown sizes takes minutes, and gives a graph that runs slowly.
"""

from typing import Any

import torch
from onnxscript import opset18
from torch import Tensor

from impasto.networks.fast.trainable import TrainingBackend
from impasto.networks.lfn import EPSILON, group_count, local_feature_norm

OPSET = 18
op: Any = opset18
"""Its annotations leave out the lists and numbers that it takes as constants."""
opaque_lfn = torch.library.custom_op("impasto::lfn", local_feature_norm, mutates_args=())
opaque_lfn.register_fake(lambda features, window: torch.empty_like(features))


class OnnxBackend(TrainingBackend):
    """LFN is one operation while it is traced, which `onnx_lfn` then translates."""

    def local_norm(self, features: Tensor, window: int) -> Tensor:
        return opaque_lfn(features, window)


def onnx_lfn(features: Any, window: int) -> Any:
    """The ONNX nodes of `local_feature_norm`, for (1, channels, any height, any width)."""
    channels = features.shape[1]
    step = window // 2
    groups = group_count(channels)
    grouped = op.Reshape(features, [groups, channels // groups, 0, 0])

    def at_nodes(values: Any) -> Any:
        margins = [step, step, window - 1, window - 1]
        return op.AveragePool(values, kernel_shape=[window] * 2, strides=[step] * 2, pads=margins)

    def at_pixels(nodes: Any) -> Any:
        # Resizing puts a node in the middle of a cell, half a cell from its corner.
        large = op.Resize(nodes, scales=[1.0, 1.0, float(step), float(step)], mode="linear")
        ends = op.Add(op.Shape(features, start=2), step // 2)
        return op.Slice(large, [step // 2] * 2, ends, [2, 3])

    mean = at_nodes(op.ReduceMean(grouped, [1]))
    square = at_nodes(op.ReduceMean(op.Mul(grouped, grouped), [1]))
    deviation = op.Sqrt(op.Add(op.Relu(op.Sub(square, op.Mul(mean, mean))), EPSILON))
    normalised = op.Div(op.Sub(grouped, at_pixels(mean)), at_pixels(deviation))
    return op.Reshape(normalised, [1, channels, 0, 0])
