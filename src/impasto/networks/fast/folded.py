"""What the streamed and the fused backend share: folded weights, and bytes in and out."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from impasto.networks.backend import Backend
from impasto.networks.fast import winograd
from impasto.networks.fast.folding import fold_block, fold_upscale
from impasto.networks.fast.streams import as_strip
from impasto.networks.generator import Generator, centred
from impasto.networks.layers import Layer

Convolution = Callable[[Tensor], Tensor]
"""Takes a window with its margin, (1, channels, rows, width), and gives a strip."""


class Folded:
    """A generator's convolutions, each in its cheapest form, folded when first asked for.

    With `transposed` they are for the transposed picture, whose result is the transposed painting.
    """

    def __init__(self, generator: Generator, dtype: torch.dtype, transposed: bool = False) -> None:
        self.generator = generator
        self.dtype = dtype
        self.transposed = transposed
        self.device = generator.decoder.colours.weight.device
        self._kernels: dict[tuple[nn.Conv2d, bool], Tensor] = {}

    def layer(self, layer: Layer, pixels: int) -> Convolution:
        """A layer's convolution, for a map of this many pixels.

        Its windows have a margin of one, which repeats the edge if the layer upscales, and else
        mirrors it.
        """
        conv = layer.conv
        bias = self._bias(conv)
        is_cpu_float32 = (self.device.type, self.dtype) == ("cpu", torch.float32)
        if layer.upscale:
            kernel = self._kernel(conv, fold_upscale)
            return lambda window: as_strip(
                F.conv_transpose2d(window, kernel, bias, stride=2, padding=3)
            )
        if is_cpu_float32 and winograd.is_worthwhile(conv, pixels):
            kernel = self._kernel(conv, winograd.fold_winograd)
            return lambda window: as_strip(winograd.winograd_conv(window, kernel))
        return self.plain(conv)

    def plain(self, conv: nn.Conv2d) -> Convolution:
        kernel = self._kernel(conv)
        bias = self._bias(conv)
        return lambda window: as_strip(F.conv2d(window, kernel, bias, conv.stride))

    def colours(self, conv: nn.Conv2d, window: Tensor) -> Tensor:
        """The last layer, from a mirrored margin of half its kernel, as (rows, width, 3) bytes."""
        side = 2 if self.device.type == "cpu" else 4
        kernel = self._kernel(conv, partial(fold_block, side=side))
        bias = self._bias(conv)
        assert bias is not None
        blocks = as_strip(F.conv2d(window, kernel, bias.repeat(side * side), side)).float()
        blocks = blocks.sigmoid_().mul_(255).round_().to(torch.uint8)
        # Each position holds a square of pixels, which go back to their rows.
        return blocks.unflatten(2, (side, -1)).transpose(1, 2).reshape(side * len(blocks), -1, 3)

    def _kernel(self, conv: nn.Conv2d, fold: Callable[[Tensor], Tensor] | None = None) -> Tensor:
        key = conv, fold is None
        if key not in self._kernels:
            weight = conv.weight.transpose(2, 3) if self.transposed else conv.weight
            weight = fold(weight) if fold else weight
            self._kernels[key] = weight.to(self.dtype, memory_format=torch.channels_last)
        return self._kernels[key]

    def _bias(self, conv: nn.Conv2d) -> Tensor | None:
        return None if conv.bias is None else conv.bias.to(self.dtype)


class FoldedBackend[Map](Backend[Map], ABC):
    """Paints one picture of (height, width, 3) bytes into the same. `mix` is (artists,)."""

    def __init__(self, folded: Folded, mix: Tensor) -> None:
        self.folded = folded
        self.mix = mix.to(folded.device)[None]

    @abstractmethod
    def source(self, image: Tensor) -> Map:
        """The picture's bytes as the encoder's first map."""

    def encodes_twice(self, image: Tensor) -> bool:
        """Whether to run the encoder again for the skips, to save holding its maps."""
        return False

    def __call__(self, image: Tensor, keep: Tensor | float, noise: Tensor) -> Tensor:
        """`keep` is one level or a map, which like `noise` is (height, width)."""
        generated = self.folded.generator.run(
            self,
            self.source(self._oriented(image)),
            self._canvas(keep) if isinstance(keep, Tensor) else keep,
            self._canvas(noise),
            encode_twice=self.encodes_twice(image),
        )
        return self._oriented(generated.picture).to(image.device).contiguous()

    def encoder_input(self, pixels: Tensor) -> Tensor:
        return centred(pixels.to(self.folded.device) / 255).to(self.folded.dtype)

    def plane(self, canvas: Tensor, height: int, width: int) -> Tensor:
        """A gate or a noise canvas as (height, width, 1), in the maps' precision."""
        return canvas[0, 0, :, :, None].to(self.folded.dtype).expand(height, width, 1)

    def _canvas(self, values: Tensor) -> Tensor:
        return self._oriented(values).to(self.folded.device)[None, None]

    def _oriented(self, picture: Tensor) -> Tensor:
        return picture.transpose(0, 1) if self.folded.transposed else picture
