"""The last step of `surface` on a CPU, in one pass."""

import math

import numpy as np
import torch
from torch import Tensor

from impasto import simd
from impasto.media.numba_fields import Strip, for_each_strip, stretch_row
from impasto.media.sizes import size_of
from impasto.opencv import cv2
from impasto.painting.dabs import DIRECTIONS, DRAG_ACROSS, DRAG_ALONG, TILE_SIDE, dab_tile
from impasto.simd import inlined, kernel, store_rgb, vector

_ANGLES = np.arange(DIRECTIONS // 2 + 1) * math.pi / DIRECTIONS
_COS = tuple(np.cos(_ANGLES).astype(np.float32))
_SIN = tuple(np.sin(_ANGLES).astype(np.float32))
_SLOPES = tuple(np.tan(_ANGLES[1::2]).astype(np.float32))
"""The tangents of the doubled angles, in the first quadrant, at which the direction changes."""


def lay_dabs(enlarged: Tensor, fields: Tensor, zoom: float, wanted: Tensor | None) -> Tensor:
    """As `surface.lay_dabs`. Outside the boolean map `wanted`, of any size, no dab is laid."""
    width, height = size_of(enlarged)
    wanted_array = np.ones((1, 1), bool) if wanted is None else wanted.contiguous().numpy()
    result = simd.empty((height, width, 3), torch.uint8)
    arrays = enlarged.contiguous().numpy(), wanted_array, dab_tile().numpy(), result.numpy()
    interleaved = torch.from_numpy(cv2.merge(list(fields.numpy())))
    for_each_strip(_dab_rows, (width, height), interleaved, *arrays, np.float32(zoom))
    return result


@inlined
def _direction(double_cos: float, double_sin: float) -> tuple[float, float]:
    """The cosine and sine of the direction that is nearest to half of a vector's angle."""
    cos = _COS[0]
    sin = _SIN[0]
    for step in range(DIRECTIONS // 4):
        is_steeper = abs(double_sin) > _SLOPES[step] * abs(double_cos)
        cos = _COS[step + 1] if is_steeper else cos
        sin = _SIN[step + 1] if is_steeper else sin
    if double_cos < 0:
        cos, sin = sin, cos
    return cos, -sin if double_sin < 0 else sin


@inlined
def _find_drags(run: np.ndarray, left: int, y: int, tile: np.ndarray, zoom: float) -> None:
    """Turn a run of the fields into each pixel's drag in x and y, and its relief."""
    tile_y = zoom * np.float32(y)
    for x in range(len(run)):
        cos, sin = _direction(run[x, 0], run[x, 1])
        run[x, 0] = cos
        run[x, 1] = sin
    for x in range(len(run)):
        cos = run[x, 0]
        sin = run[x, 1]
        tile_x = zoom * np.float32(left + x)
        column = np.int32(cos * tile_x + sin * tile_y) & (TILE_SIDE - 1)
        row = np.int32(cos * tile_y - sin * tile_x) & (TILE_SIDE - 1)
        along = np.float32(tile[row, column, 0]) * run[x, 2] * np.float32(DRAG_ALONG)
        across = np.float32(tile[row, column, 1]) * run[x, 2] * np.float32(DRAG_ACROSS)
        run[x, 0] = np.rint(along * cos - across * sin)
        run[x, 1] = np.rint(along * sin + across * cos)
        run[x, 3] *= np.float32(tile[row, column, 2])


@kernel
def _dab_rows(
    strip: Strip,
    enlarged: np.ndarray,
    wanted: np.ndarray,
    tile: np.ndarray,
    result: np.ndarray,
    zoom: float,
) -> None:
    height, width, _ = enlarged.shape
    wanted_rows, wanted_columns = wanted.shape
    line = strip.line
    for y in range(strip.top, strip.bottom):
        stretch_row(strip, y)
        for part in range(wanted_columns):
            left = part * width // wanted_columns
            right = (part + 1) * width // wanted_columns
            if not wanted[y * wanted_rows // height, part]:
                simd.copy(result, (y, left, 0), enlarged, (y, left, 0), 3 * (right - left))
                continue
            _find_drags(line[left:right], left, y, tile, zoom)
            for x in range(left, right):
                from_x = min(max(x + int(line[x, 0]), 0), width - 1)
                from_y = min(max(y + int(line[x, 1]), 0), height - 1)
                red = enlarged[from_y, from_x, 0]
                green = enlarged[from_y, from_x, 1]
                blue = enlarged[from_y, from_x, 2]
                store_rgb(result, (y, x, 0), vector((red, green, blue, 0)) + line[x, 3])
