"""`layers` on a CPU: one pass to carry and blend, and one to sharpen."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from impasto import simd
from impasto.media.numba_fields import Strip, for_each_strip, stretch_row
from impasto.media.sizes import size_of
from impasto.painting.video.layers import DETAIL_SCALE, PATCH, with_sharpening
from impasto.simd import (
    halves,
    inlined,
    joined,
    kernel,
    load,
    store,
    store_rgb,
    vector,
    zeros,
)
from impasto.threads import parallel_for

PHASE_BITS = 8
PHASES = 2**PHASE_BITS
"""Bicubic weights are tabulated at this many places between two pixels."""
KEYS_A = -0.75
"""The parameter of Keys' bicubic kernel, as in torch and OpenCV."""


def _cubic_weights() -> np.ndarray:
    """(PHASES, 4): the weights of the pixels at -1, 0, 1 and 2."""
    distance = np.abs(np.arange(PHASES)[:, None] / PHASES - np.arange(-1, 3))
    near = ((KEYS_A + 2) * distance - (KEYS_A + 3)) * distance**2 + 1
    far = KEYS_A * (((distance - 5) * distance + 8) * distance - 4)
    return np.where(distance <= 1, near, far).astype(np.float32)


_WEIGHTS = _cubic_weights()


def carry(
    layers: Tensor, fresh: Tensor, fields: Tensor, share: Tensor, is_key: Tensor
) -> tuple[Tensor, Tensor]:
    """As `layers.carry`. `fresh` is read only where it shows."""
    height, width, _ = layers.shape
    moved = simd.empty((height, width, 8), torch.uint8)
    blend = simd.empty((height, width, 4), torch.uint8)
    arrays = [tensor.numpy() for tensor in (layers, fresh.contiguous(), moved, blend)]
    settings = _WEIGHTS, np.float32(share.item()), bool(is_key)
    for_each_strip(_carry_rows, (width, height), fields, *arrays, *settings)
    return moved, blend


def restore(blend: Tensor, tone: Tensor) -> Tensor:
    """As `layers.restore`."""
    width, height = size_of(blend)
    pixels = blend.numpy()
    patches = np.empty((-(-height // PATCH), -(-width // PATCH), 2), np.float32)
    bands = np.array_split(np.arange(len(patches)), -(-len(patches) // 8))
    parallel_for(lambda rows: _measure_patches(pixels, rows, patches), bands)
    fields = with_sharpening(tone, torch.from_numpy(patches))
    result = simd.empty((height, width, 3), torch.uint8)
    for_each_strip(_restore_rows, (width, height), fields, pixels, result.numpy())
    return result


@inlined
def _fine_green(pixels: np.ndarray, y: int, x: int) -> np.float32:
    """Green less the mean of its four neighbours."""
    height, width, _ = pixels.shape
    around = np.int32(pixels[max(y - 1, 0), x, 1]) + np.int32(pixels[min(y + 1, height - 1), x, 1])
    around += np.int32(pixels[y, max(x - 1, 0), 1]) + np.int32(pixels[y, min(x + 1, width - 1), 1])
    return np.float32(4 * np.int32(pixels[y, x, 1]) - around) * np.float32(0.25)


@inlined
def _detail(pixels: np.ndarray, y: int, x: int) -> np.float32:
    return min(abs(_fine_green(pixels, y, x)) * np.float32(DETAIL_SCALE), np.float32(255))


@inlined
def _bicubic(layers: np.ndarray, y: int, x: int, weights: np.ndarray) -> Any:
    """All eight channels at a place that is given in `PHASES` of a pixel. Edges repeat."""
    height, width, _ = layers.shape
    top = (y >> PHASE_BITS) - 1
    left = (x >> PHASE_BITS) - 1
    down = y & (PHASES - 1)
    across = x & (PHASES - 1)
    if 0 <= top < height - 3 and 0 <= left < width - 3:
        columns = load(layers, (top, left, 0), 32) * weights[down, 0]
        for row in range(1, 4):
            columns = columns + load(layers, (top + row, left, 0), 32) * weights[down, row]
        left_pair, right_pair = halves(columns)
        first, second = halves(left_pair)
        third, fourth = halves(right_pair)
        value = first * weights[across, 0] + second * weights[across, 1]
        return value + third * weights[across, 2] + fourth * weights[across, 3]
    value = zeros(8)
    for row in range(4):
        for column in range(4):
            place = min(max(top + row, 0), height - 1), min(max(left + column, 0), width - 1), 0
            value = value + load(layers, place, 8) * (weights[down, row] * weights[across, column])
    return value


@kernel
def _carry_rows(
    strip: Strip,
    layers: np.ndarray,
    fresh: np.ndarray,
    moved: np.ndarray,
    blend: np.ndarray,
    weights: np.ndarray,
    share: float,
    is_key: bool,
) -> None:
    line = strip.line
    for y in range(strip.top, strip.bottom):
        stretch_row(strip, y)
        for x in range(len(line)):
            right = np.int64(line[x, 0] * np.float32(PHASES))
            down = np.int64(line[x, 1] * np.float32(PHASES))
            is_covered = line[x, 2] >= 1 and line[x, 3] >= 1
            if is_covered or (right == 0 and down == 0):
                both = load(layers, (y, x, 0), 8)
            else:
                both = _bicubic(layers, y * PHASES + down, x * PHASES + right, weights)
            older, newer = halves(both)
            if is_key or line[x, 2] + line[x, 3] > 0:
                detail = _detail(fresh, y, x)
                painting = vector((fresh[y, x, 0], fresh[y, x, 1], fresh[y, x, 2], detail))
                if is_key:
                    older = newer
                    newer = painting
                older = older + (painting - older) * line[x, 2]
                newer = newer + (painting - newer) * line[x, 3]
            store(moved, (y, x, 0), joined(older, newer))
            store(blend, (y, x, 0), older + (newer - older) * share)


@kernel
def _measure_patches(blend: np.ndarray, rows: np.ndarray, patches: np.ndarray) -> None:
    """Mean fine contrast and mean detail, in some rows of patches. Every third line is enough."""
    height, width, _ = blend.shape
    for row in rows:
        for column in range(patches.shape[1]):
            present = np.float32(0)
            wanted = 0
            count = 0
            for y in range(row * PATCH, min((row + 1) * PATCH, height), 3):
                for x in range(column * PATCH, min((column + 1) * PATCH, width)):
                    present += _detail(blend, y, x)
                    wanted += blend[y, x, 3]
                    count += 1
            patches[row, column, 0] = present / (count * DETAIL_SCALE)
            patches[row, column, 1] = wanted / (count * DETAIL_SCALE)


@kernel
def _restore_rows(
    strip: Strip,
    blend: np.ndarray,
    result: np.ndarray,
) -> None:
    line = strip.line
    for y in range(strip.top, strip.bottom):
        stretch_row(strip, y)
        for x in range(len(line)):
            toned = load(blend, (y, x, 0), 4) + load(line, (x, 0), 4)
            store_rgb(result, (y, x, 0), toned + _fine_green(blend, y, x) * line[x, 3])
