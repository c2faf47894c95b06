"""The last step of `surface` on a CPU, in one pass."""

import math

import numpy as np
import torch
from torch import Tensor

from impasto import simd
from impasto.media.numba_fields import over_rows, sample
from impasto.media.tensors import extent
from impasto.painting.dabs import DIRECTIONS, DRAG_ACROSS, DRAG_ALONG, TILE_SIDE, dab_tile
from impasto.simd import inlined, kernel, lane, store_rgb, vector

_ANGLES = np.arange(-DIRECTIONS // 2, DIRECTIONS // 2 + 1) * math.pi / DIRECTIONS
_COS_AND_SIN = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1).astype(np.float32)
_SLOPES = tuple(
    np.float32(math.tan((2 * step + 1) * math.pi / DIRECTIONS)) for step in range(DIRECTIONS // 4)
)
"""Of the doubled angles in the first quadrant at which one direction gives way to the next."""


def lay_dabs(enlarged: Tensor, fields: Tensor, zoom: float, wanted: Tensor | None) -> Tensor:
    """As `surface.lay_dabs`. Outside the boolean map `wanted`, of any size, no dab is laid."""
    width, height = extent(enlarged)
    wanted_array = np.ones((1, 1), bool) if wanted is None else wanted.contiguous().numpy()
    result = simd.empty((height, width, 3), torch.uint8)
    over_rows(
        _dab_rows,
        (width, height),
        fields.permute(1, 2, 0).contiguous(),
        *(enlarged.contiguous().numpy(), wanted_array, dab_tile().numpy(), _COS_AND_SIN),
        *(np.float32(zoom), result.numpy()),
    )
    return result


@inlined
def _direction(double_cos: float, double_sin: float) -> int:
    """The row of `_COS_AND_SIN` that is nearest to half of a vector's angle."""
    steps = 0
    for slope in _SLOPES:
        steps += abs(double_sin) > slope * abs(double_cos)
    steps = DIRECTIONS // 2 - steps if double_cos < 0 else steps
    return DIRECTIONS // 2 + (-steps if double_sin < 0 else steps)


@kernel
def _dab_rows(
    top: int,
    bottom: int,
    fields: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    enlarged: np.ndarray,
    wanted: np.ndarray,
    tile: np.ndarray,
    cos_and_sin: np.ndarray,
    zoom: float,
    result: np.ndarray,
) -> None:
    height, width, _ = enlarged.shape
    wanted_rows, wanted_columns = wanted.shape
    for y in range(top, bottom):
        for part in range(wanted_columns):
            left = part * width // wanted_columns
            right = (part + 1) * width // wanted_columns
            if not wanted[y * wanted_rows // height, part]:
                simd.copy(result, (y, left, 0), enlarged, (y, left, 0), 3 * (right - left))
                continue
            for x in range(left, right):
                field = sample(fields, rows[y], columns[x])
                direction = _direction(lane(field, 0), lane(field, 1))
                cos = cos_and_sin[direction, 0]
                sin = cos_and_sin[direction, 1]
                tile_x = zoom * np.float32(x)
                tile_y = zoom * np.float32(y)
                column = np.int32(cos * tile_x + sin * tile_y) & (TILE_SIDE - 1)
                row = np.int32(cos * tile_y - sin * tile_x) & (TILE_SIDE - 1)
                along = np.float32(tile[row, column, 0]) * lane(field, 2) * np.float32(DRAG_ALONG)
                across = np.float32(tile[row, column, 1]) * lane(field, 2) * np.float32(DRAG_ACROSS)
                from_x = x + np.int64(np.rint(along * cos - across * sin))
                from_y = y + np.int64(np.rint(along * sin + across * cos))
                from_x = min(max(from_x, 0), width - 1)
                from_y = min(max(from_y, 0), height - 1)
                red = enlarged[from_y, from_x, 0]
                green = enlarged[from_y, from_x, 1]
                blue = enlarged[from_y, from_x, 2]
                relief = np.float32(tile[row, column, 2]) * lane(field, 3)
                store_rgb(result, (y, x, 0), vector((red, green, blue, 0)) + relief)
