"""The generator on whole maps, with one read for LFN's sums and one pass for all the rest."""

from functools import cache
from typing import Protocol

import torch
import torch.nn.functional as F
import triton
from torch import Tensor, nn

from impasto.networks.backend import LEAKY_SLOPE, Noise, Skip
from impasto.networks.fast import triton_lfn
from impasto.networks.fast.folded import FoldedBackend
from impasto.networks.layers import Layer
from impasto.networks.lfn import EPSILON, group_count

BLOCK_PIXELS = 128
"""The pixels that one Triton program works on at a time."""


class Padded(Protocol):
    """A map that is finished when a consumer says what margin it needs: (1, channels, h, w)."""

    def __call__(self, margin: int, reflect: bool, /) -> Tensor: ...


class FusedBackend(FoldedBackend[Padded]):
    """Needs Triton. It never waits for the device, so a CUDA graph can capture it."""

    def source(self, image: Tensor) -> Padded:
        features = self.encoder_input(image)[None].permute(0, 3, 1, 2)
        return lambda margin, reflect: F.pad(features, (margin,) * 4, "reflect").contiguous(
            memory_format=torch.channels_last
        )

    def layer(
        self,
        layer: Layer,
        source: Padded,
        *,
        noise: Noise | None = None,
        skip: Skip[Padded] | None = None,
        bypass: Padded | None = None,
    ) -> Padded:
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
                *(features, nodes, *layer.norm.affine(self.mix)),
                *(grain, canvas, skipped, gate, bypassed, padded),
                *(height, width, channels, step, margin, int(reflect), LEAKY_SLOPE),
                **blocks,
            )
            return padded[None].permute(0, 3, 1, 2)

        return finish

    def colours(self, conv: nn.Conv2d, source: Padded) -> Tensor:
        return self.folded.colours(conv, source(conv.kernel_size[0] // 2, True))
