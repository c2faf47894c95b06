"""The generator's fast form: folded convolutions over strips that fit the cache.

It gives `Generator`'s result for a picture of any size, in memory that hardly grows with it.
"""

from collections.abc import Callable, Sequence
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from impasto.networks import winograd
from impasto.networks.folding import fold_block, fold_upscale
from impasto.networks.generator import (
    SLOPE,
    Generator,
    Layer,
    Residuals,
    keep_levels,
    noise_levels,
)
from impasto.networks.heap import reuse_freed_memory
from impasto.networks.streamed_lfn import StreamedNorm
from impasto.networks.streams import Reader, Stream, as_strip
from impasto.progress import Report, ignore

CPU_STRIP = 2**21
GPU_STRIP = 2**26
"""Values in a strip: what a CPU's cache holds, and what keeps a GPU busy."""
HELD_PIXELS = 13_000_000
"""Up to this size the encoder's maps wait for the skips. Past it they are made a second time."""
WIDE = 4096
"""A landscape wider than this is cut into columns, as memory follows the strips' length."""
BLOCK = 2

Term = Callable[[Tensor, int], object]
"""Adds something, in place, to the strip that begins at a given row."""


class TiledGenerator:
    """Paints with a trained generator on that generator's device. Safe to share among threads."""

    def __init__(
        self, generator: Generator, dtype: torch.dtype = torch.float32, strip: int | None = None
    ) -> None:
        reuse_freed_memory()
        self.generator, self.dtype = generator, dtype
        self.device = generator.decoder.colours.weight.device
        self.strip = strip or (CPU_STRIP if self.device.type == "cpu" else GPU_STRIP)
        self._kernels: dict[tuple[nn.Conv2d, bool, bool], Tensor] = {}

    def kernel(
        self, conv: nn.Conv2d, turned: bool, fold: Callable[[Tensor], Tensor] | None = None
    ) -> Tensor:
        """A convolution's weight, ready to use on a picture that may be transposed."""
        key = conv, turned, fold is None
        if key not in self._kernels:
            weight = conv.weight.transpose(2, 3) if turned else conv.weight
            weight = fold(weight) if fold else weight
            self._kernels[key] = weight.to(self.dtype, memory_format=torch.channels_last)
        return self._kernels[key]

    @torch.inference_mode()
    def __call__(
        self,
        image: Tensor,
        mix: Tensor,
        keep: Tensor | float,
        noise: Tensor,
        report: Report = ignore,
    ) -> Tensor:
        """Paint (height, width, 3) bytes, sized as `Generator` asks, into the same.

        `mix` is (artists,). `keep` is one level or a map, which like `noise` is (height, width).
        """
        painted = torch.empty_like(image, memory_format=torch.contiguous_format)
        turned = image.shape[1] > max(image.shape[0], WIDE)

        def turn(picture: Tensor) -> Tensor:
            return picture.transpose(0, 1) if turned else picture

        def levels(shrink: Callable[[Tensor], list[Tensor]], canvas: Tensor) -> list[Tensor]:
            return [turn(level[0]).to(self.device, self.dtype) for level in shrink(canvas[None])]

        if isinstance(keep, Tensor):
            gates = levels(keep_levels, keep)
        else:
            level = torch.full((1, 1), keep, dtype=self.dtype, device=self.device)
            gates = [level.expand(max(image.shape), 1)] * 3 if keep else []
        run = _Run(self, mix.to(self.device)[None], turned, report)
        run.paint(turn(image), gates, levels(noise_levels, noise), turn(painted))
        return painted


class _Run:
    """One picture's chain of streams, pulled from the output's end."""

    def __init__(self, tiled: TiledGenerator, mix: Tensor, turned: bool, report: Report) -> None:
        self.tiled, self.mix, self.turned, self.report = tiled, mix, turned, report
        self.values_to_make = self.values_made = 0

    def paint(
        self, image: Tensor, gates: Sequence[Tensor], noise: Sequence[Tensor], painted: Tensor
    ) -> None:
        generator = self.tiled.generator
        decoder = generator.decoder
        encoded = self.encode(image)
        held = image.shape[0] * image.shape[1] <= HELD_PIXELS
        skipped = encoded if held or not gates else self.encode(image, depth=4)

        terms: list[list[Term]] = [[] for _ in range(5)]
        for added, grain, level in zip(terms, decoder.grain, noise, strict=False):
            added.append(partial(_add_noise, grain.flatten().to(self.tiled.dtype), level))
        gated = zip(terms[1:], decoder.skips, gates, skipped[3::-1], strict=False)
        for added, skip, gate, source in gated:
            kernel = self.tiled.kernel(skip, self.turned)
            added.append(partial(_add_skip, kernel, gate, Reader(source)))

        stream = self.residuals(generator.transformation, encoded[-1])
        stream = self.residuals(decoder.blocks, self.layer(decoder.entry, stream, terms[0]))
        for layer, added in zip(decoder.upscales, terms[1:], strict=True):
            stream = self.layer(layer, stream, added)
        self.colour(decoder.colours, stream, painted)

    def encode(self, image: Tensor, depth: int = 5) -> list[Stream]:
        height, width = image.shape[:2]
        rows = self.rows(width * 16)

        def make(start: int) -> Tensor:
            strip = image[start : start + rows].to(self.tiled.device).float()
            return strip.mul_(2 / 255).sub_(1).to(self.tiled.dtype)

        streams = [Stream(height, width, make)]
        for layer in list(self.tiled.generator.encoder)[:depth]:
            streams.append(self.layer(layer, streams[-1]))
        return streams[1:]

    def residuals(self, blocks: Residuals, stream: Stream) -> Stream:
        for block in blocks:
            inner = self.layer(block.first, stream)
            stream = self.layer(block.second, inner, bypass=Reader(stream))
        return stream

    def layer(
        self, layer: Layer, source: Stream, added: Sequence[Term] = (), bypass: Reader | None = None
    ) -> Stream:
        convolved = self.convolve(layer, source)
        normalised = StreamedNorm(convolved, layer.norm.window)
        scale, shift = (values.to(self.tiled.dtype) for values in layer.norm.affine(self.mix))

        def make(start: int) -> Tensor:
            strip = normalised(start)
            torch.addcmul(shift, strip, scale, out=strip)
            for add in added:
                add(strip, start)
            F.leaky_relu_(strip, SLOPE)
            return strip.add_(bypass.rows(start, start + len(strip))) if bypass else strip

        return Stream(convolved.height, convolved.width, make)

    def convolve(self, layer: Layer, source: Stream) -> Stream:
        conv, reader = layer.conv, Reader(source)
        up, down = (2, 1) if layer.upscale else (1, conv.stride[0])
        height, width = source.height * up // down, source.width * up // down
        rows = self.rows(max(width * conv.out_channels, source.width * conv.in_channels * down))
        self.values_to_make += height * width * conv.out_channels
        convolution = self.convolution(layer, height * width)

        def make(start: int) -> Tensor:
            first, last = (row * down // up for row in (start, min(start + rows, height)))
            features = convolution(reader.padded(first, last, 1, reflect=not layer.upscale))
            self.values_made += features.numel()
            self.report(self.values_made / self.values_to_make)
            return as_strip(features)

        return Stream(height, width, make)

    def convolution(self, layer: Layer, pixels: int) -> Callable[[Tensor], Tensor]:
        """The cheapest form of a layer's convolution, for a window with a margin of one."""
        conv, kernel = layer.conv, partial(self.tiled.kernel, layer.conv, self.turned)
        if layer.upscale:
            return partial(F.conv_transpose2d, weight=kernel(fold_upscale), stride=2, padding=3)
        exact_cpu = (self.tiled.device.type, self.tiled.dtype) == ("cpu", torch.float32)
        if exact_cpu and conv.stride == (1, 1) and winograd.pays(conv.weight, pixels):
            return partial(winograd.winograd_conv, kernel=kernel(winograd.fold_winograd))
        return partial(F.conv2d, weight=kernel(), stride=conv.stride)

    def colour(self, conv: nn.Conv2d, source: Stream, painted: Tensor) -> None:
        assert conv.bias is not None
        reader, rows = Reader(source), self.rows(source.width * conv.in_channels)
        kernel = self.tiled.kernel(conv, self.turned, partial(fold_block, side=BLOCK))
        bias = conv.bias.repeat(BLOCK * BLOCK).to(self.tiled.dtype)
        for start in range(0, source.height, rows):
            stop = min(start + rows, source.height)
            window = reader.padded(start, stop, conv.kernel_size[0] // 2)
            blocks = as_strip(F.conv2d(window, kernel, bias, stride=BLOCK)).float()
            blocks = blocks.sigmoid_().mul_(255).round_().to(torch.uint8)
            pixels = blocks.unflatten(2, (BLOCK, -1)).transpose(1, 2)
            painted[start:stop] = pixels.reshape(stop - start, source.width, 3)

    def rows(self, values_in_row: int) -> int:
        """Rows in a strip: a multiple of 8, so that strides and blocks divide it."""
        return max(self.tiled.strip // values_in_row // 8, 1) * 8


def _add_noise(grain: Tensor, level: Tensor, strip: Tensor, start: int) -> None:
    strip.addcmul_(level[start : start + len(strip), :, None], grain)


def _add_skip(kernel: Tensor, gate: Tensor, source: Reader, strip: Tensor, start: int) -> None:
    stop = start + len(strip)
    skipped = F.conv2d(source.rows(start, stop)[None].permute(0, 3, 1, 2), kernel)
    strip.addcmul_(as_strip(skipped), gate[start:stop, :, None])
