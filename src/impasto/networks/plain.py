"""The generator's layers in plain PyTorch: the reference for every other backend."""

import torch.nn.functional as F
from torch import Tensor, nn

from impasto.networks.backend import Noise, Skip, activate
from impasto.networks.config import Norm
from impasto.networks.layers import Layer
from impasto.networks.lfn import EPSILON, local_feature_norm


class PlainBackend:
    """A map is (batch, channels, height, width), and the picture is the same in 0..1.

    `mix` holds the artists' weights, (batch, artists).
    """

    def __init__(self, mix: Tensor | None, norm: Norm) -> None:
        self.mix = mix
        self.norm = norm

    def layer(
        self,
        layer: Layer,
        source: Tensor,
        *,
        noise: Noise | None = None,
        skip: Skip[Tensor] | None = None,
        bypass: Tensor | None = None,
    ) -> Tensor:
        features = self.convolve(layer, source)
        if self.norm == "instance":
            normalised = F.instance_norm(features.float(), eps=EPSILON)
        else:
            normalised = self.local_norm(features, layer.norm.window)
        scale, shift = (values[..., None, None] for values in layer.norm.affine(self.mix))
        products: list[tuple[Tensor, Tensor]] = [noise] if noise else []
        if skip:
            products.append((skip.gate, skip.conv(skip.source)))
        return activate(normalised, scale, shift, products, bypass).to(features.dtype)

    def convolve(self, layer: Layer, source: Tensor) -> Tensor:
        return layer.conv(F.interpolate(source, scale_factor=2.0) if layer.upscale else source)

    def local_norm(self, features: Tensor, window: int) -> Tensor:
        return local_feature_norm(features, window)

    def colours(self, conv: nn.Conv2d, source: Tensor) -> Tensor:
        return conv(source).float().sigmoid()
