"""VGG's feature maps, by name."""

from collections.abc import Collection
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from impasto.errors import ImpastoError
from impasto.networks.fast.frozen import FrozenConv
from impasto.networks.pretrained import Pretrained, timm_model

MIN_WINOGRAD_CHANNELS = 128
MIN_WINOGRAD_PIXELS = 256
"""Narrower or smaller maps do not repay the transforms of Winograd's convolution."""


class Vgg(Pretrained):
    """The convolutions of any of timm's VGGs. Layer "4_2" is the ReLU after block 4's second."""

    def __init__(
        self, device: torch.device, dtype: torch.dtype, weights: Path | None, name: str
    ) -> None:
        model = timm_model(name, weights)
        if type(model).__name__ != "VGG":
            raise ImpastoError(f"{name} is not a VGG")
        convolutions = nn.ModuleDict()
        block = 1
        index = 0
        for module in model.features:
            if isinstance(module, nn.MaxPool2d):
                block += 1
                index = 0
            elif isinstance(module, nn.Conv2d):
                index += 1
                last = module
                convolutions[f"{block}_{index}"] = module
            elif isinstance(module, nn.BatchNorm2d):
                convolutions[f"{block}_{index}"] = nn.utils.fuse_conv_bn_eval(last, module)
        convolutions.pretrained_cfg = model.pretrained_cfg
        super().__init__(convolutions.to(memory_format=torch.channels_last), device, dtype)
        self._winograd: dict[str, FrozenConv] = {}

    def __call__(self, image: Tensor, layers: Collection[str]) -> dict[str, Tensor]:
        """Maps of (batch, 3, height, width) in 0..1, from one pass that stops at the deepest.

        Pooling averages, as Gatys et al. advise: its gradient is smoother than a maximum's.
        """
        features = self.standardised(image)
        maps = {}
        for name in self.model:
            if name.endswith("_1") and name != "1_1":
                features = F.avg_pool2d(features, 2, ceil_mode=True)
            features = self._layer(name, features)
            if name in layers:
                maps[name] = features
                if len(maps) == len(layers):
                    break
        return maps

    def _layer(self, name: str, features: Tensor) -> Tensor:
        conv = self.model[name]
        is_cpu_float32 = (self.device.type, self.dtype) == ("cpu", torch.float32)
        is_wide = conv.out_channels >= MIN_WINOGRAD_CHANNELS
        if not (is_cpu_float32 and is_wide and features[:, 0].numel() >= MIN_WINOGRAD_PIXELS):
            return conv(features).relu_()
        if name not in self._winograd:
            self._winograd[name] = FrozenConv(conv)
        return self._winograd[name](features)


def stride_of(layer: str) -> int:
    """The picture's pixels from one position of a layer's map to the next."""
    return 2 ** (int(layer[0]) - 1)
