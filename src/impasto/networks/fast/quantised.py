"""Convolutions of tiles in 8-bit integers, which VNNI instructions do twice as fast as bfloat16.

Each tile gets a scale of its own as it arrives, and each output channel has one for its weights.
So no model needs calibrating, and a tile's result does not depend on the others in its batch.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from impasto.networks.fast.numba_lfn import LANES
from impasto.simd import as_array, kernel, largest, load, maximum, store, zeros

ZERO_POINT = 64
"""The byte that stands for 0. After a leaky ReLU, values reach much further up than down."""
MAX_WEIGHT = 127
GEOMETRY = [0, 0], [1, 1], 1
"""Padding, dilation and groups."""


class QuantisedConvolution:
    """From windows with their margin to tiles. Both are (count, side, side, channels) floats.

    With `upscales`, `weight` is that of `fold_phases`.
    """

    def __init__(self, weight: Tensor, stride: int, side: int, upscales: bool = False) -> None:
        self.stride = [stride, stride]
        self.upscales = upscales
        self.scales = weight.abs().amax((1, 2, 3)).clamp(min=1e-12) / MAX_WEIGHT
        self.zero_points = torch.zeros(len(weight), dtype=torch.long)
        levels = (weight / self.scales[:, None, None, None]).round().to(torch.int8)
        shape = [1, weight.shape[1], side, side]
        # These are the operators that torch.compile gives a quantised model on x86.
        self.weight = torch.ops.onednn.qconv_prepack(
            levels.contiguous(), self.scales, 1.0, ZERO_POINT, self.stride, *GEOMETRY, shape
        )

    def __call__(self, windows: Tensor) -> Tensor:
        count = len(windows)
        levels = torch.empty(windows.shape, dtype=torch.uint8)
        scales = np.empty(count, np.float32)
        _quantise(as_array(windows).reshape(count, -1), levels.numpy().reshape(count, -1), scales)
        sums = torch.ops.onednn.qconv_pointwise.default(
            *(levels.permute(0, 3, 1, 2), 1.0, ZERO_POINT),
            *(self.weight, self.scales, self.zero_points, None, self.stride, *GEOMETRY),
            *(1.0, 0, windows.dtype, "none", [], ""),
        )
        sums = sums.permute(0, 2, 3, 1).contiguous()
        tiles = sums
        if self.upscales:
            side = 2 * (sums.shape[1] - 1)
            tiles = sums.new_empty(count, side, side, sums.shape[3] // 4)
        _rescale(as_array(sums), scales, self.upscales, as_array(tiles))
        return tiles


@cache
def is_exact() -> bool:
    """Whether oneDNN sums products of bytes in 32 bits here. Without VNNI, they can saturate."""
    try:
        convolve = QuantisedConvolution(torch.ones(64, 64, 3, 3), stride=1, side=6)
        sums = convolve(torch.ones(1, 6, 6, 64))
    except AttributeError, RuntimeError:  # This build of torch lacks the operators.
        return False
    return bool((sums - 64 * 9).abs().max() < 1)


@kernel
def _quantise(values: np.ndarray, levels: np.ndarray, scales: np.ndarray) -> None:
    """Each row of `values` as bytes, with the finest scale at which it fits."""
    headroom = 255 - ZERO_POINT
    for tile in range(len(values)):
        reach = zeros(LANES)
        for start in range(0, values.shape[1], LANES):
            some = load(values, (tile, start), LANES)
            reach = maximum(reach, maximum(some, some * (-headroom / ZERO_POINT)))
        scales[tile] = max(largest(reach) / headroom, 1e-20)
        inverse = 1 / scales[tile]
        for start in range(0, values.shape[1], LANES):
            store(levels, (tile, start), load(values, (tile, start), LANES) * inverse + ZERO_POINT)


@kernel
def _rescale(sums: np.ndarray, scales: np.ndarray, upscales: bool, tiles: np.ndarray) -> None:
    """Multiply each tile by its scale. With `upscales`, put the four phases in their places."""
    count, side, _, channels = tiles.shape
    for tile in range(count):
        scale = scales[tile]
        for y in range(side):
            for x in range(side):
                row = (y + 1) >> 1 if upscales else y
                column = (x + 1) >> 1 if upscales else x
                first = (2 * (y & 1) + (x & 1)) * channels if upscales else 0
                for channel in range(0, channels, LANES):
                    some = load(sums, (tile, row, column, first + channel), LANES)
                    store(tiles, (tile, y, x, channel), some * scale)
