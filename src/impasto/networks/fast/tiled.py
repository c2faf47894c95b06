"""The generator over strips that fit the cache: any size, any device, and little memory."""

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.networks.fast.streamed_lfn import StreamedNorm
from impasto.networks.fast.streams import Reader, Stream
from impasto.networks.fast.wiring import Extras, Folded, Pass
from impasto.networks.generator import SLOPE, Layer
from impasto.progress import Report, ignore

CPU_STRIP = 2**21
GPU_STRIP = 2**24
"""Values in a strip: what a CPU's cache holds, and what keeps a GPU busy."""
HELD_PIXELS = 13_000_000
"""Up to this size the encoder's maps wait for the skips. Past it they are made a second time."""


class TiledPass(Pass[Stream]):
    """A chain of streams, pulled from the output's end."""

    def __init__(self, folded: Folded, mix: Tensor, report: Report = ignore) -> None:
        super().__init__(folded, mix)
        self.report, self.values_to_make, self.values_made = report, 0, 0

    def source(self, image: Tensor) -> Stream:
        rows = self._rows(image.shape[1] * 16)
        return Stream(len(image), image.shape[1], lambda top: self.centred(image[top : top + rows]))

    def skipped(self, image: Tensor, encoded: list[Stream]) -> list[Stream]:
        return encoded if image[..., 0].numel() <= HELD_PIXELS else self.encode(image, depth=4)

    def layer(self, layer: Layer, source: Stream, extras: Extras[Stream]) -> Stream:
        convolved = self._convolve(layer, source)
        normalised = StreamedNorm(convolved, layer.norm.window)
        scale, shift = (values.to(self.folded.dtype) for values in layer.norm.affine(self.mix))
        encoded = Reader(extras.skip[2]) if extras.skip else None
        bypass = Reader(extras.bypass) if extras.bypass else None

        def make(start: int) -> Tensor:
            strip = normalised(start)
            stop = start + len(strip)
            torch.addcmul(shift, strip, scale, out=strip)
            if extras.noise:
                grain, canvas = extras.noise
                strip.addcmul_(canvas[start:stop, :, None], grain)
            if extras.skip and encoded:
                convolution, gate, _ = extras.skip
                skipped = convolution(encoded.rows(start, stop)[None].permute(0, 3, 1, 2))
                strip.addcmul_(skipped, gate[start:stop, :, None])
            F.leaky_relu_(strip, SLOPE)
            return strip.add_(bypass.rows(start, stop)) if bypass else strip

        return Stream(convolved.height, convolved.width, make)

    def colours(self, source: Stream, painted: Tensor) -> None:
        conv = self.folded.generator.decoder.colours
        reader, rows = Reader(source), self._rows(source.width * conv.in_channels)
        for start in range(0, source.height, rows):
            stop = min(start + rows, source.height)
            window = reader.padded(start, stop, conv.kernel_size[0] // 2)
            painted[start:stop] = self.folded.colours(window)

    def _convolve(self, layer: Layer, source: Stream) -> Stream:
        conv, reader = layer.conv, Reader(source)
        up, down = (2, 1) if layer.upscale else (1, conv.stride[0])
        height, width = source.height * up // down, source.width * up // down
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
