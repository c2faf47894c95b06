"""The generator's blocks. They hold weights; `wiring` orders them, and a backend computes them."""

from collections.abc import Iterator, Sequence
from typing import cast

import torch
from torch import nn

from impasto.networks.config import GeneratorConfig
from impasto.networks.lfn import LocalFeatureNorm

ENCODER_WINDOWS = (128, 64, 32, 32, 16)
RESIDUAL_WINDOW = 32
UPSCALE_WINDOWS = (16, 32, 64, 128)
"""The side of LFN's window in each layer, in pixels of that layer's map."""


class Modules[Item: nn.Module](nn.ModuleList):
    """A module list that knows the type of its items."""

    def __iter__(self) -> Iterator[Item]:
        return cast("Iterator[Item]", super().__iter__())


class Layer(nn.Module):
    """Optionally a nearest 2x upscale; then a convolution, LFN and leaky ReLU."""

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
        bias: bool = False,
    ) -> None:
        super().__init__()
        self.upscale = upscale
        self.conv = nn.Conv2d(
            inputs, outputs, kernel, stride, kernel // 2, bias=bias, padding_mode="reflect"
        )
        self.norm = LocalFeatureNorm(outputs, window, artists)


class Residual(nn.Module):
    """Section 3.1's block: two layers, with the input added to their result."""

    def __init__(self, width: int, artists: int) -> None:
        super().__init__()
        self.first = Layer(width, width, RESIDUAL_WINDOW, artists=artists)
        self.second = Layer(width, width, RESIDUAL_WINDOW, artists=artists)
        # Near the identity at first, so that a deep stack trains.
        nn.init.constant_(self.second.norm.scale, 0.2)


class Residuals(Modules[Residual]):
    def __init__(self, count: int, width: int, artists: int) -> None:
        super().__init__(Residual(width, artists) for _ in range(count))


class Encoder(Modules[Layer]):
    """E: one layer at full size, and four that each halve it."""

    def __init__(self, widths: Sequence[int], first_bias: bool) -> None:
        super().__init__([Layer(3, widths[0], ENCODER_WINDOWS[0], bias=first_bias)])
        for inputs, outputs, window in zip(widths, widths[1:], ENCODER_WINDOWS[1:], strict=False):
            self.append(Layer(inputs, outputs, window, stride=2))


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
        self.upscale_blocks = Modules[Residuals](
            Residuals(count, width, config.artists)
            for count, width in zip(config.upscale_blocks, config.upscale_widths, strict=True)
        )
        self.grain = nn.ParameterList(
            0.1 * torch.randn(width, 1, 1) for width in widths[:4] if config.noise
        )
        self.skips = Modules[nn.Conv2d](
            nn.Conv2d(config.encoder_widths[3 - index], widths[index + 1], 1, bias=False)
            for index in range(3 if config.keep else 0)
        )
        self.skip_starts = config.skip_starts
        kernel = config.last_kernel
        self.colours = nn.Conv2d(widths[-1], 3, kernel, padding=kernel // 2, padding_mode="reflect")
