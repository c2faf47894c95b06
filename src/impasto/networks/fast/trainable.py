"""The backend for training: folded convolutions, with the plain one's results and gradients."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from impasto.networks.fast.folding import fold_block, fold_upscale
from impasto.networks.layers import Layer
from impasto.networks.plain import PlainBackend

BLOCK = 4
"""The last layer gives squares of this side at once."""


class TrainingBackend(PlainBackend):
    def convolve(self, layer: Layer, source: Tensor) -> Tensor:
        if not layer.upscale:
            return layer.conv(source)
        edged = F.pad(source, (1, 1, 1, 1), "replicate")
        return F.conv_transpose2d(edged, fold_upscale(layer.conv.weight), stride=2, padding=3)

    def colours(self, conv: nn.Conv2d, source: Tensor) -> Tensor:
        assert conv.bias is not None
        edged = F.pad(source, (conv.kernel_size[0] // 2,) * 4, "reflect")
        blocks = F.conv2d(edged, fold_block(conv.weight, BLOCK), conv.bias.repeat(BLOCK**2), BLOCK)
        blocks = blocks.permute(0, 2, 3, 1).unflatten(3, (BLOCK, BLOCK, 3)).transpose(2, 3)
        return blocks.flatten(3, 4).flatten(1, 2).permute(0, 3, 1, 2).float().sigmoid()


class CompiledBackend(TrainingBackend):
    """Compiles each layer for its own shapes, which fuses all that lies around LFN."""

    def layer(self, layer: Layer, source: Tensor, **terms: Any) -> Tensor:
        return _compiled_layer()(self, layer, source, **terms)


@cache
def _compiled_layer() -> Callable[..., Tensor]:
    return torch.compile(TrainingBackend.layer, dynamic=False)
