"""CPU kernels for the two transforms of `winograd`, which is their reference.

Windows are (count, side + 2, side + 2, channels) in float32, with a side that is a multiple of 4.
Transformed values are (blocks, 36, channels), with one block for every 4x4 pixels. Their products
with the kernel are (36, blocks, channels).
"""

from typing import Any

import numpy as np

from impasto.networks.fast.numba_lfn import LANES
from impasto.simd import inlined, kernel, load, store


@inlined
def _data_transform(values: Any) -> Any:
    """The data transform of six vectors."""
    a, b, c, d, e, f = values
    return (
        a * 4 - c * 5 + e,
        (e - c * 4) + (d - b * 4),
        (e - c * 4) - (d - b * 4),
        (e - c) + (d - b) * 2,
        (e - c) - (d - b) * 2,
        b * 4 - d * 5 + f,
    )


@inlined
def _result_transform(values: Any) -> Any:
    """The result transform, from six vectors to four."""
    a, b, c, d, e, f = values
    return (
        a + (b + c) + (d + e),
        (b - c) + (d - e) * 2,
        (b + c) + (d + e) * 4,
        (b - c) + (d - e) * 8 + f,
    )


@inlined
def _load_six(flat: np.ndarray, start: int, stride: int) -> Any:
    return (
        load(flat, (start,), LANES),
        load(flat, (start + stride,), LANES),
        load(flat, (start + 2 * stride,), LANES),
        load(flat, (start + 3 * stride,), LANES),
        load(flat, (start + 4 * stride,), LANES),
        load(flat, (start + 5 * stride,), LANES),
    )


@kernel
def transform_data(
    windows: np.ndarray, shape: tuple[int, int, int], scratch: np.ndarray, transformed: np.ndarray
) -> None:
    """All arrays are flat. `shape` is (count, side, channels), and `scratch` holds 36 vectors."""
    count, side, channels = shape
    row_stride = (side + 2) * channels
    target = 0
    for window in range(count):
        for top in range(0, side, 4):
            for left in range(0, side, 4):
                corner = (window * (side + 2) + top) * row_stride + left * channels
                for channel in range(0, channels, LANES):
                    for x in range(6):
                        start = corner + x * channels + channel
                        column = _data_transform(_load_six(windows, start, row_stride))
                        for y in range(6):
                            store(scratch, ((6 * y + x) * LANES,), column[y])
                    for y in range(6):
                        row = _data_transform(_load_six(scratch, 6 * y * LANES, LANES))
                        for x in range(6):
                            store(transformed, (target + (6 * y + x) * channels + channel,), row[x])
                target += 36 * channels


@kernel
def transform_result(products: np.ndarray, scratch: np.ndarray, batch: np.ndarray) -> None:
    """From flat `products` into (count, side, side, channels). `scratch` holds 36 vectors."""
    count, side, _, channels = batch.shape
    plane = len(products) // 36
    source = 0
    for tile in range(count):
        for top in range(0, side, 4):
            for left in range(0, side, 4):
                for channel in range(0, channels, LANES):
                    for x in range(6):
                        start = source + x * plane + channel
                        column = _result_transform(_load_six(products, start, 6 * plane))
                        for y in range(4):
                            store(scratch, ((6 * y + x) * LANES,), column[y])
                    for y in range(4):
                        row = _result_transform(_load_six(scratch, 6 * y * LANES, LANES))
                        for x in range(4):
                            store(batch, (tile, top + y, left + x, channel), row[x])
                source += channels
