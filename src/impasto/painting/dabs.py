"""A seamless tile of small brush marks, which `surface` lays along a painting's strokes."""

from functools import cache

import torch
from torch import Tensor

TILE_SIDE = 512
"""A power of two, so that a place wraps round by a bit mask."""
DAB_LENGTH = 48
DAB_WIDTH = 12
"""The size of the largest dab, in the tile's pixels. The smallest is half as large."""
DAB_COUNT = 4000
"""Enough to cover the tile about four times."""
MAX_TILT = 0.2
"""The steepest slope of a dab against the tile's rows."""
MAX_BEND = 0.006
"""The largest quadratic coefficient of a dab's centre line."""
BRISTLE_WIDTH = 1.7
BRISTLE_OFFSET = 7.3
"""Each dab reads the bristles' noise this much further on than the last, so that dabs differ."""
BRISTLE_PERIOD = 1024
RIM_RELIEF = 0.7
"""Light on one rim of a dab and shade on the other, beside 1 for its bristles."""
TILE_UNIT = 40
"""The stored value that stands for 1."""
DIRECTIONS = 12
"""A dab runs in one of this many directions. Where the stroke turns, the next dab begins."""
DRAG_ALONG = 0.8
DRAG_ACROSS = 0.4
"""How far colour typically moves along and across a stroke, in pixels of the canvas."""


@cache
def dab_tile() -> Tensor:
    """The tile as (TILE_SIDE, TILE_SIDE, 4) int8, with dabs that run along its rows.

    The first two channels are the offset, along and across the dab, from which a pixel takes its
    colour. The third is the relief. Each of them has a standard deviation of `TILE_UNIT`. The
    fourth is zero, and makes a pixel one 32-bit word.
    """
    random = torch.Generator().manual_seed(0)
    centre_x, centre_y = torch.randint(TILE_SIDE, (2, DAB_COUNT), generator=random)
    length, width, tilt, bend = torch.rand(4, DAB_COUNT, generator=random)
    half_length = (1 + length) * DAB_LENGTH / 4
    half_width = (1 + width) * DAB_WIDTH / 4
    tilt = (2 * tilt - 1) * MAX_TILT
    bend = (2 * bend - 1) * MAX_BEND

    def from_centre_line(dab: Tensor, x: Tensor, y: Tensor) -> Tensor:
        return y - x * (tilt[dab] + x * bend[dab])

    # Find the dab that lies on top at each pixel. Later dabs cover earlier ones.
    dabs = torch.arange(DAB_COUNT)[:, None, None]
    x = torch.arange(-DAB_LENGTH // 2, DAB_LENGTH // 2)
    y = torch.arange(-DAB_WIDTH, DAB_WIDTH)[:, None]
    across = from_centre_line(dabs, x, y)
    inside = (x / half_length[dabs]) ** 2 + (across / half_width[dabs]) ** 2 < 1
    dab, row, column = inside.nonzero(as_tuple=True)
    places = (centre_y[dab] + y[row, 0]) % TILE_SIDE * TILE_SIDE
    places += (centre_x[dab] + x[column]) % TILE_SIDE
    topmost = torch.zeros(TILE_SIDE**2, dtype=torch.long).scatter_reduce_(0, places, dab, "amax")
    topmost = topmost.view(TILE_SIDE, TILE_SIDE)

    # Give each pixel its offset and relief, from where it lies in that dab.
    line = torch.arange(TILE_SIDE)
    x = _wrapped(line - centre_x[topmost])
    y = _wrapped(line[:, None] - centre_y[topmost])
    across = from_centre_line(topmost, x, y)
    # The few pixels that no dab covers count as the tip of one.
    along = (x / half_length[topmost]).clamp(-1, 1)
    rim = (across / half_width[topmost]).clamp(-1, 1)
    streaks, ridges = _bristles(topmost * BRISTLE_OFFSET + across / BRISTLE_WIDTH, random)
    relief = ridges * (1 - along**2 / 2) + RIM_RELIEF * 2 * rim**3
    channels = torch.stack([streaks / 3 - along, -rim, relief], 2)
    channels = (channels - channels.mean((0, 1))) / channels.std((0, 1))
    stored = (channels * TILE_UNIT).round().clamp(-127, 127).to(torch.int8)
    return torch.nn.functional.pad(stored, (0, 1))


def _wrapped(offsets: Tensor) -> Tensor:
    """Offsets as the shortest way round the tile, whose opposite edges join."""
    return (offsets + TILE_SIDE // 2) % TILE_SIDE - TILE_SIDE // 2


def _bristles(places: Tensor, random: torch.Generator) -> Tensor:
    """Two channels of 1-D value noise: random at each integer, and linear in between."""
    values = torch.randn(2, BRISTLE_PERIOD, generator=random)
    index = places.floor().long()
    before = values[:, index % BRISTLE_PERIOD]
    after = values[:, (index + 1) % BRISTLE_PERIOD]
    return before.lerp(after, places - index)
