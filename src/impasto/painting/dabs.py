"""A seamless tile of small brush marks, which `surface` lays along a painting's strokes."""

from functools import cache

import torch
from torch import Tensor

TILE_SIDE = 512
"""A power of two, so that a place wraps round by a bit mask."""
DAB_LENGTH, DAB_WIDTH = 48, 12
"""Of the largest dab, in the tile's pixels. The smallest is half as large."""
DAB_COUNT = 4000
"""Enough to cover the tile about four times."""
MAX_TILT, MAX_BEND = 0.2, 0.006
"""A dab's slope against the tile's rows, and its curvature."""
BRISTLE_WIDTH = 1.7
RIM_RELIEF = 0.7
"""Light on one rim of a dab and shade on the other, beside 1 for its bristles."""
TILE_UNIT = 40
"""The stored value that stands for 1."""
DIRECTIONS = 12
"""A dab runs in one of these. Where the stroke turns, the next dab begins."""
DRAG_ALONG, DRAG_ACROSS = 0.8, 0.4
"""The usual way that colour moves, in pixels of the canvas."""


@cache
def dab_tile() -> Tensor:
    """(TILE_SIDE, TILE_SIDE, 4) int8, for dabs that run along the rows.

    The channels are the way along and across a dab to where its colour was picked up, its relief,
    and a zero that makes a pixel one 32-bit word. Each of the three has a deviation of `TILE_UNIT`.
    """
    random = torch.Generator().manual_seed(0)
    centre_x, centre_y = torch.randint(TILE_SIDE, (2, DAB_COUNT), generator=random)
    length, width, tilt, bend = torch.rand(4, DAB_COUNT, generator=random)
    half_length = (1 + length) * DAB_LENGTH / 4
    half_width = (1 + width) * DAB_WIDTH / 4
    tilt, bend = (2 * tilt - 1) * MAX_TILT, (2 * bend - 1) * MAX_BEND

    def off_spine(dab: Tensor, x: Tensor, y: Tensor) -> Tensor:
        return y - x * (tilt[dab] + x * bend[dab])

    # Later dabs cover earlier ones.
    dabs = torch.arange(DAB_COUNT)[:, None, None]
    x = torch.arange(-DAB_LENGTH // 2, DAB_LENGTH // 2)
    y = torch.arange(-DAB_WIDTH, DAB_WIDTH)[:, None]
    inside = (x / half_length[dabs]) ** 2 + (off_spine(dabs, x, y) / half_width[dabs]) ** 2 < 1
    dab, row, column = inside.nonzero(as_tuple=True)
    places = (centre_y[dab] + y[row, 0]) % TILE_SIDE * TILE_SIDE
    places += (centre_x[dab] + x[column]) % TILE_SIDE
    topmost = torch.zeros(TILE_SIDE**2, dtype=torch.long).scatter_reduce_(0, places, dab, "amax")
    topmost = topmost.view(TILE_SIDE, TILE_SIDE)

    line = torch.arange(TILE_SIDE)
    x, y = _wrapped(line - centre_x[topmost]), _wrapped(line[:, None] - centre_y[topmost])
    across = off_spine(topmost, x, y)
    # The few pixels that no dab covers count as the tip of one.
    along = (x / half_length[topmost]).clamp(-1, 1)
    rim = (across / half_width[topmost]).clamp(-1, 1)
    streaks, ridges = _bristles(topmost * 7.3 + across / BRISTLE_WIDTH, random)
    relief = ridges * (1 - along**2 / 2) + RIM_RELIEF * 2 * rim**3
    channels = torch.stack([streaks / 3 - along, -rim, relief], 2)
    channels = (channels - channels.mean((0, 1))) / channels.std((0, 1))
    stored = (channels * TILE_UNIT).round().clamp(-127, 127).to(torch.int8)
    return torch.nn.functional.pad(stored, (0, 1))


def _wrapped(offsets: Tensor) -> Tensor:
    """The shortest way round the tile."""
    return (offsets + TILE_SIDE // 2) % TILE_SIDE - TILE_SIDE // 2


def _bristles(places: Tensor, random: torch.Generator) -> Tensor:
    """Two smooth noises of one dimension, with a new value at each whole place."""
    values = torch.randn(2, 1024, generator=random)
    index = places.floor().long()
    return values[:, index % 1024].lerp(values[:, (index + 1) % 1024], places - index)
