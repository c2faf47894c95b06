"""A frozen 3x3 convolution and ReLU whose result and gradient both use Winograd's transform."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from impasto.networks.fast.winograd import fold_winograd, winograd_conv

STRIP_VALUES = 2**21
"""Values that are transformed at a time, so that they stay in the cache."""


class FrozenConv:
    """`conv(features).relu()` in float32 on a CPU, for a convolution that pads with one zero."""

    def __init__(self, conv: nn.Conv2d) -> None:
        self.bias = conv.bias
        self.kernel = _folded(conv.weight)
        self.adjoint = _folded(conv.weight.transpose(0, 1).flip(2, 3))
        """The kernel that takes the result's gradient to the input's."""

    def __call__(self, features: Tensor) -> Tensor:
        return _Convolve.apply(features, self)


def _folded(weight: Tensor) -> Tensor:
    return fold_winograd(weight).contiguous(memory_format=torch.channels_last)


def _in_strips(features: Tensor, kernel: Tensor) -> Tensor:
    """`winograd_conv` with a padding of one zero, a strip of rows at a time."""
    batch, channels, height, width = features.shape
    rows = max(STRIP_VALUES // (batch * channels * width) // 4, 1) * 4
    result = features.new_empty(batch, height, width, len(kernel) // 36).permute(0, 3, 1, 2)
    for top in range(0, height, rows):
        bottom = min(top + rows, height)
        window = features[:, :, max(top - 1, 0) : bottom + 1]
        # Pad the map's own edges by one, and then on to whole tiles of 4x4.
        pad_top = 1 if top == 0 else 0
        pad_bottom = 1 + -height % 4 if bottom == height else 0
        pad_right = 1 + -width % 4
        strip = winograd_conv(F.pad(window, (1, pad_right, pad_top, pad_bottom)), kernel)
        result[:, :, top:bottom] = strip[:, :, : bottom - top, :width]
    return result


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor, conv: FrozenConv) -> Tensor:
        assert conv.bias is not None
        result = _in_strips(features, conv.kernel).add_(conv.bias[:, None, None]).relu_()
        context.save_for_backward(result)
        context.conv = conv
        return result

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        gradient = torch.ops.aten.threshold_backward(gradient, context.saved_tensors[0], 0)
        return _in_strips(gradient, context.conv.adjoint), None
