"""The generator over strips that fit the cache: any size, any device, and little memory."""

import torch
from torch import Tensor, nn

from impasto.networks.backend import Noise, Skip, activate
from impasto.networks.fast.folded import Folded, FoldedBackend
from impasto.networks.fast.streamed_lfn import StreamedNorm
from impasto.networks.fast.streams import Reader, Stream
from impasto.networks.layers import Layer
from impasto.progress import Report, ignore

CPU_STRIP = 2**21
GPU_STRIP = 2**24
"""Values in a strip: what a CPU's cache holds, and what keeps a GPU busy."""
MAX_HELD_PIXELS = 13_000_000
"""Up to this size the encoder's maps wait for the skips. Past it they are made a second time."""


class StreamedBackend(FoldedBackend[Stream]):
    """A chain of streams, pulled from the output's end."""

    def __init__(self, folded: Folded, mix: Tensor, report: Report = ignore) -> None:
        super().__init__(folded, mix)
        self.report = report
        self.values_to_make = 0
        self.values_made = 0

    def source(self, image: Tensor) -> Stream:
        height, width = image.shape[:2]
        rows = self._rows(width * 16)
        return Stream(height, width, lambda top: self.encoder_input(image[top : top + rows]))

    def encodes_twice(self, image: Tensor) -> bool:
        return image[..., 0].numel() > MAX_HELD_PIXELS

    def layer(
        self,
        layer: Layer,
        source: Stream,
        *,
        noise: Noise | None = None,
        skip: Skip[Stream] | None = None,
        bypass: Stream | None = None,
    ) -> Stream:
        convolved = self._convolve(layer, source)
        size = convolved.height, convolved.width
        normalised = StreamedNorm(convolved, layer.norm.window)
        scale, shift = (values.to(self.folded.dtype) for values in layer.norm.affine(self.mix))
        bypassed = Reader(bypass) if bypass else None
        if noise:
            grain = noise.grain.flatten().to(self.folded.dtype)
            canvas = self.plane(noise.canvas, *size)
        if skip:
            encoded = Reader(skip.source)
            convolution = self.folded.plain(skip.conv)
            gate = self.plane(skip.gate, *size)

        def make(start: int) -> Tensor:
            strip = normalised(start)
            stop = start + len(strip)
            products = [(canvas[start:stop], grain)] if noise else []
            if skip:
                skipped = convolution(encoded.rows(start, stop)[None].permute(0, 3, 1, 2))
                products.append((skipped, gate[start:stop]))
            added = bypassed.rows(start, stop) if bypassed else None
            return activate(strip, scale, shift, products, added, out=strip)

        return Stream(*size, make)

    def colours(self, conv: nn.Conv2d, source: Stream) -> Tensor:
        shape = source.height, source.width, 3
        painted = torch.empty(shape, dtype=torch.uint8, device=self.folded.device)
        reader = Reader(source)
        rows = self._rows(source.width * conv.in_channels)
        for start in range(0, source.height, rows):
            stop = min(start + rows, source.height)
            window = reader.padded(start, stop, conv.kernel_size[0] // 2)
            painted[start:stop] = self.folded.colours(conv, window)
        return painted

    def _convolve(self, layer: Layer, source: Stream) -> Stream:
        conv = layer.conv
        reader = Reader(source)
        up, down = (2, 1) if layer.upscale else (1, conv.stride[0])
        height = source.height * up // down
        width = source.width * up // down
        rows = self._rows(max(width * conv.out_channels, source.width * conv.in_channels * down))
        convolution = self.folded.layer(layer, height * width)
        self.values_to_make += height * width * conv.out_channels

        def make(start: int) -> Tensor:
            first, last = (row * down // up for row in (start, min(start + rows, height)))
            strip = convolution(reader.padded(first, last, 1, reflect=not layer.upscale))
            self.values_made += strip.numel()
            self.report(self.values_made / self.values_to_make)
            return strip

        return Stream(height, width, make)

    def _rows(self, values_in_row: int) -> int:
        """Rows in a strip: a multiple of 8, so that strides and blocks divide it."""
        values = CPU_STRIP if self.folded.device.type == "cpu" else GPU_STRIP
        return max(values // values_in_row // 8, 1) * 8
