"""From another colour space to sRGB through a 3D look-up table, with trilinear interpolation.

FFmpeg's lut3d filter does the same, but takes several times as long.
"""

from functools import cache

import av
import numpy as np

from impasto.media.colourspace import ColourSpace, lookup_table
from impasto.simd import halves, kernel, load, store_rgb
from impasto.threads import parallel_for

NODES = 33
"""Nodes along each axis of the table, as in most grading software."""
MAX_LEVEL = 1023
STRIP_ROWS = 128


def to_srgb(frame: av.VideoFrame, space: ColourSpace) -> np.ndarray:
    """Convert a gbrp10le frame to (height, width, 3) bytes, or a gbrap10le one to 4 channels."""
    green, blue, red, *alpha = (
        np.asarray(plane).view(np.uint16).reshape(frame.height, -1) for plane in frame.planes
    )
    result = np.empty((frame.height, frame.width, 3 + len(alpha)), np.uint8)
    table = _table(space)

    def convert(top: int) -> None:
        _look_up(top, min(top + STRIP_ROWS, frame.height), red, green, blue, table, result)

    parallel_for(convert, range(0, frame.height, STRIP_ROWS))
    if alpha:
        result[..., 3] = alpha[0][:, : frame.width] >> 2
    return result


@cache
def _table(space: ColourSpace) -> np.ndarray:
    """Return the LUT as floats in 0..255, indexed by blue, green, red and channel.

    Each axis is padded by one. That gives the last node a neighbour to interpolate with, and each
    colour the four channels of a SIMD load.
    """
    colours = 255 * lookup_table(space, NODES).reshape(NODES, NODES, NODES, 3)
    return np.pad(colours, (0, 1), "edge").astype(np.float32)


@kernel
def _look_up(
    top: int,
    bottom: int,
    red: np.ndarray,
    green: np.ndarray,
    blue: np.ndarray,
    table: np.ndarray,
    result: np.ndarray,
) -> None:
    scale = np.float32((NODES - 1) / MAX_LEVEL)
    for y in range(top, bottom):
        for x in range(result.shape[1]):
            along_red = np.float32(min(red[y, x], MAX_LEVEL)) * scale
            along_green = np.float32(min(green[y, x], MAX_LEVEL)) * scale
            along_blue = np.float32(min(blue[y, x], MAX_LEVEL)) * scale
            r = np.int32(along_red)
            g = np.int32(along_green)
            b = np.int32(along_blue)
            # Each load holds two nodes that are neighbours in red.
            green_share = along_green - np.float32(g)
            near = load(table, (b, g, r, 0), 8)
            near = near + (load(table, (b, g + 1, r, 0), 8) - near) * green_share
            far = load(table, (b + 1, g, r, 0), 8)
            far = far + (load(table, (b + 1, g + 1, r, 0), 8) - far) * green_share
            lower, upper = halves(near + (far - near) * (along_blue - np.float32(b)))
            store_rgb(result, (y, x, 0), lower + (upper - lower) * (along_red - np.float32(r)))
