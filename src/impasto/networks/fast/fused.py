"""The generator on whole maps, with one read for LFN's sums and one pass for all the rest."""

from dataclasses import dataclass
from functools import cache
from typing import Protocol

import torch
import triton
from torch import Tensor, nn

from impasto.networks.backend import LEAKY_SLOPE, Noise, Skip
from impasto.networks.fast import triton_lfn, triton_pixels
from impasto.networks.fast.folded import Folded, FoldedBackend
from impasto.networks.layers import Layer
from impasto.networks.lfn import EPSILON, group_count

BLOCK_PIXELS = 128
"""The pixels that one Triton program works on at a time."""


class Padded(Protocol):
    """A map that is finished when a consumer says what margin it needs: (1, channels, h, w)."""

    def __call__(self, margin: int, reflect: bool, /) -> Tensor: ...


@dataclass(frozen=True)
class Bytes:
    """The picture, which only the first layer reads."""

    image: Tensor

    def __call__(self, margin: int, reflect: bool, /) -> Tensor:
        raise TypeError("the picture's bytes are no feature map")


class FusedBackend(FoldedBackend[Padded]):
    """Needs Triton. It never waits for the device, so a CUDA graph can capture it.

    What depends only on the weights and the mix is kept from the first picture, and so stays out
    of such a graph.
    """

    def __init__(self, folded: Folded, mix: Tensor) -> None:
        super().__init__(folded, mix)
        self._affine = cache(lambda norm: norm.affine(self.mix))
        self._first_weights = cache(self._patch_matrix)
        self._last_weights = cache(self._tap_matrices)

    def source(self, image: Tensor) -> Padded:
        return Bytes(image.to(self.folded.device).contiguous())

    def layer(
        self,
        layer: Layer,
        source: Padded,
        *,
        noise: Noise | None = None,
        skip: Skip[Padded] | None = None,
        bypass: Padded | None = None,
    ) -> Padded:
        if isinstance(source, Bytes):
            features = self._first_convolution(layer.conv, source.image)
        else:
            window = source(1, not layer.upscale)
            features = self.folded.layer(layer, window[0, 0].numel())(window)
        height, width, channels = features.shape
        step = layer.norm.window // 2
        groups = group_count(channels)
        group_size = channels // groups
        blocks = {
            "GROUP": group_size,
            "LANES": triton.next_power_of_2(group_size),
            "PIXELS": BLOCK_PIXELS,
        }
        rows, columns = triton.cdiv(height, step), triton.cdiv(width, step)
        sums = features.new_empty((rows, columns, groups, 2), dtype=torch.float32)
        nodes = sums.new_empty((rows + 1, columns + 1, groups, 2))
        triton_lfn.cell_sums[columns, rows, groups](
            features, sums, height, width, channels, step, **blocks
        )
        node_grid = (triton.cdiv(nodes.numel() // 2, BLOCK_PIXELS),)
        triton_lfn.node_statistics[node_grid](
            sums, nodes, height, width, step, groups, group_size, EPSILON, BLOCK_PIXELS
        )

        @cache
        def finish(margin: int, reflect: bool) -> Tensor:
            grain = canvas = skipped = gate = None
            if noise:
                grain = noise.grain.flatten()
                canvas = self.plane(noise.canvas, height, width).contiguous()
            if skip:
                skipped = self.folded.plain(skip.conv)(skip.source(1, True))
                gate = self.plane(skip.gate, height, width).contiguous()
            bypassed = bypass(1, True) if bypass else None
            padded = features.new_empty(height + 2 * margin, width + 2 * margin, channels)
            grid = triton.cdiv(padded.shape[1], BLOCK_PIXELS), len(padded), groups
            triton_lfn.finish[grid](
                *(features, nodes, *self._affine(layer.norm)),
                *(grain, canvas, skipped, gate, bypassed, padded),
                *(height, width, channels, step, margin, int(reflect), LEAKY_SLOPE),
                **blocks,
            )
            return padded[None].permute(0, 3, 1, 2)

        return finish

    def colours(self, conv: nn.Conv2d, source: Padded) -> Tensor:
        side = conv.kernel_size[0]
        padded = source(side // 2, True)
        height, width = (length - side + 1 for length in padded.shape[2:])
        weights = self._last_weights(conv)
        image = padded.new_empty((height, width, 3), dtype=torch.uint8)
        triton_pixels.to_bytes[triton.cdiv(width, BLOCK_PIXELS), height](
            *(padded, weights, conv.bias, image, width),
            *(side, conv.in_channels, *weights.shape[1:], BLOCK_PIXELS),
        )
        return image

    def _first_convolution(self, conv: nn.Conv2d, image: Tensor) -> Tensor:
        height, width, _ = image.shape
        weights = self._first_weights(conv)
        features = weights.new_empty(height, width, conv.out_channels)
        triton_pixels.from_bytes[triton.cdiv(width, BLOCK_PIXELS), height](
            *(image, weights, conv.bias, features, height, width),
            *(conv.out_channels, weights.shape[1], BLOCK_PIXELS),
        )
        return features

    def _patch_matrix(self, conv: nn.Conv2d) -> Tensor:
        """(row * column * input, output)."""
        matrix = conv.weight.permute(2, 3, 1, 0).flatten(0, 2)
        return triton_pixels.as_matrices(matrix.to(self.folded.dtype))

    def _tap_matrices(self, conv: nn.Conv2d) -> Tensor:
        """(row * column, input, output)."""
        matrices = conv.weight.permute(2, 3, 1, 0).flatten(0, 1)
        return triton_pixels.as_matrices(matrices.to(self.folded.dtype))
