"""What the fast forms share: folded weights, and the order in which layers feed each other."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from impasto.networks.fast import winograd
from impasto.networks.fast.folding import fold_block, fold_upscale
from impasto.networks.fast.streams import as_strip
from impasto.networks.generator import Generator, Layer, Residuals, keep_levels, noise_levels

Map = TypeVar("Map")
Convolution = Callable[[Tensor], Tensor]
"""Takes a window with its margin, (1, channels, rows, width), and gives a strip."""


class Folded:
    """A generator's convolutions, each in its cheapest form, folded when first asked for.

    With `turned` they are for the transposed picture, whose result is the transposed painting.
    """

    def __init__(self, generator: Generator, dtype: torch.dtype, turned: bool = False) -> None:
        self.generator, self.dtype, self.turned = generator, dtype, turned
        self.device = generator.decoder.colours.weight.device
        self._kernels: dict[tuple[nn.Conv2d, bool], Tensor] = {}

    def layer(self, layer: Layer, pixels: int) -> Convolution:
        """For a margin of one: the repeated edge if the layer upscales, and else the mirror's."""
        conv = layer.conv
        exact_cpu = (self.device.type, self.dtype) == ("cpu", torch.float32)
        if layer.upscale:
            kernel = self._kernel(conv, fold_upscale)
            return lambda window: as_strip(F.conv_transpose2d(window, kernel, None, 2, 3))
        if exact_cpu and conv.stride == (1, 1) and winograd.pays(conv.weight, pixels):
            kernel = self._kernel(conv, winograd.fold_winograd)
            return lambda window: as_strip(winograd.winograd_conv(window, kernel))
        return self.plain(conv)

    def plain(self, conv: nn.Conv2d) -> Convolution:
        kernel = self._kernel(conv)
        return lambda window: as_strip(F.conv2d(window, kernel, stride=conv.stride))

    def colours(self, window: Tensor) -> Tensor:
        """The last layer, from a mirrored margin of half its kernel, as (rows, width, 3) bytes."""
        conv, side = self.generator.decoder.colours, 2 if self.device.type == "cpu" else 4
        assert conv.bias is not None
        kernel, bias = self._kernel(conv, partial(fold_block, side=side)), conv.bias.to(self.dtype)
        blocks = as_strip(F.conv2d(window, kernel, bias.repeat(side * side), side)).float()
        blocks = blocks.sigmoid_().mul_(255).round_().to(torch.uint8)
        return blocks.unflatten(2, (side, -1)).transpose(1, 2).reshape(side * len(blocks), -1, 3)

    def _kernel(self, conv: nn.Conv2d, fold: Callable[[Tensor], Tensor] | None = None) -> Tensor:
        key = conv, fold is None
        if key not in self._kernels:
            weight = conv.weight.transpose(2, 3) if self.turned else conv.weight
            weight = fold(weight) if fold else weight
            self._kernels[key] = weight.to(self.dtype, memory_format=torch.channels_last)
        return self._kernels[key]


@dataclass
class Extras(Generic[Map]):
    """What joins a layer after its normalisation."""

    noise: tuple[Tensor, Tensor] | None = None
    """A weight for each channel, and a (height, width) canvas."""
    skip: tuple[Convolution, Tensor, Map] | None = None
    """A 1x1 convolution, its gate of (height, width or 1), and the encoder's map."""
    bypass: Map | None = None
    """Added after the activation."""


class Pass(ABC, Generic[Map]):
    """One picture's way through the generator. A subclass says what a map is."""

    def __init__(self, folded: Folded, mix: Tensor) -> None:
        self.folded, self.mix = folded, mix.to(folded.device)[None]

    @abstractmethod
    def source(self, image: Tensor) -> Map: ...

    @abstractmethod
    def layer(self, layer: Layer, source: Map, extras: Extras[Map]) -> Map: ...

    @abstractmethod
    def colours(self, source: Map, painted: Tensor) -> None: ...

    def skipped(self, image: Tensor, encoded: list[Map]) -> list[Map]:
        """The encoder's maps, as the skips are to get them."""
        return encoded

    def __call__(self, image: Tensor, keep: Tensor | float, noise: Tensor) -> Tensor:
        folded, decoder = self.folded, self.folded.generator.decoder
        painted = torch.empty_like(image, memory_format=torch.contiguous_format)
        image = self._turn(image)
        if isinstance(keep, Tensor):
            gates = self._levels(keep_levels, keep)
        else:
            level = torch.full((1, 1), keep, dtype=folded.dtype, device=folded.device)
            gates = [level.expand(len(image), 1)] * 3 if keep else []

        encoded = self.encode(image)
        extras: list[Extras[Map]] = [Extras() for _ in range(5)]
        canvases = self._levels(noise_levels, noise)
        for extra, grain, canvas in zip(extras, decoder.grain, canvases, strict=False):
            extra.noise = grain.flatten().to(folded.dtype), canvas
        sources = self.skipped(image, encoded)[3::-1] if gates and decoder.skips else []
        for extra, skip, gate, source in zip(
            extras[1:], decoder.skips, gates, sources, strict=False
        ):
            extra.skip = folded.plain(skip), gate, source

        features = self._residuals(folded.generator.transformation, encoded[-1])
        features = self._residuals(decoder.blocks, self.layer(decoder.entry, features, extras[0]))
        for layer, extra in zip(decoder.upscales, extras[1:], strict=True):
            features = self.layer(layer, features, extra)
        self.colours(features, self._turn(painted))
        return painted

    def encode(self, image: Tensor, depth: int = 5) -> list[Map]:
        maps = [self.source(image)]
        for layer in list(self.folded.generator.encoder)[:depth]:
            maps.append(self.layer(layer, maps[-1], Extras()))
        return maps[1:]

    def centred(self, pixels: Tensor) -> Tensor:
        """Bytes as the encoder's input in -1..1."""
        return pixels.to(self.folded.device).float().mul_(2 / 255).sub_(1).to(self.folded.dtype)

    def _residuals(self, blocks: Residuals, features: Map) -> Map:
        for block in blocks:
            inner = self.layer(block.first, features, Extras())
            features = self.layer(block.second, inner, Extras(bypass=features))
        return features

    def _levels(self, shrink: Callable[[Tensor], Sequence[Tensor]], canvas: Tensor) -> list[Tensor]:
        device, dtype = self.folded.device, self.folded.dtype
        return [self._turn(level[0]).to(device, dtype) for level in shrink(canvas[None])]

    def _turn(self, picture: Tensor) -> Tensor:
        return picture.transpose(0, 1) if self.folded.turned else picture
