"""The folded convolutions for training: the same parameters, results and gradients."""

from collections.abc import Sequence
from importlib.util import find_spec

import torch.nn.functional as F
from torch import Tensor, nn

from impasto.networks.fast.folding import fold_block, fold_upscale
from impasto.networks.generator import SLOPE, Decoder, Layer

BLOCK = 4


class QuickLayer(Layer):
    def forward(
        self, features: Tensor, mix: Tensor | None = None, added: Sequence[Tensor] = ()
    ) -> Tensor:
        if self.upscale:
            edged = F.pad(features, (1, 1, 1, 1), "replicate")
            features = F.conv_transpose2d(edged, fold_upscale(self.conv.weight), None, 2, 3)
        else:
            features = self.conv(features)
        return F.leaky_relu(sum(added, self.norm(features, mix)), SLOPE).to(features.dtype)


class QuickColours(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        assert self.bias is not None
        edged = F.pad(input, (self.kernel_size[0] // 2,) * 4, "reflect")
        blocks = F.conv2d(edged, fold_block(self.weight, BLOCK), self.bias.repeat(BLOCK**2), BLOCK)
        blocks = blocks.permute(0, 2, 3, 1).unflatten(3, (BLOCK, BLOCK, 3)).transpose(2, 3)
        return blocks.flatten(3, 4).flatten(1, 2).permute(0, 3, 1, 2)


def quicken(network: nn.Module, compiled: bool) -> None:
    """Change the layers in `network` to their quick forms. Compiling fuses all around LFN."""
    for module in network.modules():
        if isinstance(module, Decoder):
            module.colours.__class__ = QuickColours
        elif isinstance(module, Layer):
            module.__class__ = QuickLayer
            if compiled and find_spec("triton"):
                module.compile(dynamic=False)
