"""The generator of Kotovenko et al., table 6, in plain PyTorch: it trains, and it is the reference.

Pictures are (batch, 3, height, width) in 0..1, with sides that are multiples of `SIZE_MULTIPLE`.
"""

from collections.abc import Iterator, Sequence
from typing import Generic, TypeVar, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from impasto.networks.config import GeneratorConfig
from impasto.networks.lfn import LocalFeatureNorm

SLOPE = 0.2
ENCODER_WINDOWS = (128, 64, 32, 32, 16)
RESIDUAL_WINDOW = 32
UPSCALE_WINDOWS = (16, 32, 64, 128)


Item = TypeVar("Item", bound=nn.Module)


class Modules(nn.ModuleList, Generic[Item]):
    """A module list that knows the type of its items."""

    def __iter__(self) -> Iterator[Item]:
        return cast("Iterator[Item]", super().__iter__())


class Layer(nn.Module):
    """Optionally a nearest 2x upscale; then convolution, LFN, added terms and leaky ReLU."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        window: int,
        *,
        artists: int = 0,
        kernel: int = 3,
        stride: int = 1,
        upscale: bool = False,
    ) -> None:
        super().__init__()
        self.upscale = upscale
        self.conv = nn.Conv2d(
            inputs, outputs, kernel, stride, kernel // 2, bias=False, padding_mode="reflect"
        )
        self.norm = LocalFeatureNorm(outputs, window, artists)

    def forward(
        self, features: Tensor, mix: Tensor | None = None, added: Sequence[Tensor] = ()
    ) -> Tensor:
        if self.upscale:
            features = F.interpolate(features, scale_factor=2.0)
        return F.leaky_relu(sum(added, self.norm(self.conv(features), mix)), SLOPE)


class Residual(nn.Module):
    """Section 3.1's block: two layers and a skip."""

    def __init__(self, width: int, artists: int) -> None:
        super().__init__()
        self.first = Layer(width, width, RESIDUAL_WINDOW, artists=artists)
        self.second = Layer(width, width, RESIDUAL_WINDOW, artists=artists)
        # Near the identity at first, so that a deep stack trains.
        nn.init.constant_(self.second.norm.scale, 0.2)

    def forward(self, features: Tensor, mix: Tensor | None) -> Tensor:
        return features + self.second(self.first(features, mix), mix)


class Residuals(Modules[Residual]):
    def __init__(self, count: int, width: int, artists: int) -> None:
        super().__init__(Residual(width, artists) for _ in range(count))

    def forward(self, features: Tensor, mix: Tensor | None) -> Tensor:
        for block in self:
            features = block(features, mix)
        return features


class Encoder(Modules[Layer]):
    """E. Gives every layer's map, from full size down to the code at 1/16."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(
            Layer((3, *widths)[level], widths[level], window, stride=2 if level else 1)
            for level, window in enumerate(ENCODER_WINDOWS)
        )

    def forward(self, image: Tensor) -> list[Tensor]:
        maps = [image * 2 - 1]
        for layer in self:
            maps.append(layer(maps[-1]))
        return maps[1:]


class Decoder(nn.Module):
    """D. Noise enters at 1/16 to 1/2 of the size, and skips at 1/8 to 1/2."""

    def __init__(self, config: GeneratorConfig) -> None:
        super().__init__()
        widths = (config.encoder_widths[-1], *config.upscale_widths)
        self.entry = Layer(widths[0], widths[0], RESIDUAL_WINDOW, artists=config.artists)
        self.blocks = Residuals(config.decoder_blocks, widths[0], config.artists)
        self.upscales = Modules[Layer](
            Layer(widths[index], widths[index + 1], window, artists=config.artists, upscale=True)
            for index, window in enumerate(UPSCALE_WINDOWS)
        )
        self.grain = nn.ParameterList(
            0.1 * torch.randn(width, 1, 1) for width in widths[:4] if config.noise
        )
        self.skips = Modules[nn.Conv2d](
            nn.Conv2d(config.encoder_widths[3 - index], widths[index + 1], 1, bias=False)
            for index in range(3 if config.keep else 0)
        )
        kernel = config.last_kernel
        self.colours = nn.Conv2d(widths[-1], 3, kernel, padding=kernel // 2, padding_mode="reflect")

    def forward(
        self,
        code: Tensor,
        encoded: Sequence[Tensor],
        mix: Tensor | None,
        keep: Tensor | None,
        noise: Tensor | None,
    ) -> Tensor:
        added: list[list[Tensor]] = [[] for _ in range(5)]
        if noise is not None:
            for terms, grain, level in zip(added, self.grain, noise_levels(noise), strict=False):
                terms.append(grain * level)
        if keep is not None:
            gated = zip(added[1:], self.skips, keep_levels(keep), encoded[3::-1], strict=False)
            for terms, skip, level, features in gated:
                terms.append(level * skip(features))
        features = self.blocks(self.entry(code, mix, added[0]), mix)
        for layer, terms in zip(self.upscales, added[1:], strict=True):
            features = layer(features, mix, terms)
        return self.colours(features).float().sigmoid()


def keep_levels(keep: Tensor) -> list[Tensor]:
    """A keep map at 1/8, 1/4 and 1/2 of its size."""
    return _halvings(keep, 3, gain=1)


def noise_levels(noise: Tensor) -> list[Tensor]:
    """A noise canvas at 1/16 to 1/2 of its size, each with the canvas's own variance."""
    return _halvings(noise, 4, gain=2)


def _halvings(canvas: Tensor, count: int, gain: float) -> list[Tensor]:
    levels = [canvas]
    for _ in range(count):
        levels.append(F.avg_pool2d(levels[-1], 2) * gain)
    return levels[:0:-1]


class Generator(nn.Module):
    """D(T(E(x))): encoder, content transformation block and decoder."""

    def __init__(self, config: GeneratorConfig) -> None:
        super().__init__()
        self.config = config
        self.encoder = Encoder(config.encoder_widths)
        self.transformation = Residuals(
            config.transformation_blocks, config.encoder_widths[-1], config.artists
        )
        self.decoder = Decoder(config)
        for module in self.modules():
            if isinstance(module, LocalFeatureNorm):
                module.local = config.norm == "local"

    def forward(
        self,
        image: Tensor,
        mix: Tensor | None = None,
        keep: Tensor | None = None,
        noise: Tensor | None = None,
    ) -> Tensor:
        """Paint `image`. Inputs that the config leaves out have no effect.

        `mix` is (batch, artists) and sums to 1. `keep`, in 0..1, and `noise`, standard normal,
        are (batch, 1, height, width).
        """
        encoded = self.encoder(image)
        return self.decoder(self.transformation(encoded[-1], mix), encoded, mix, keep, noise)
