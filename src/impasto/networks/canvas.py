"""What the generator needs beside a picture: padding, a grid of tiles and a canvas of noise."""

from typing import Any

import torch
from torch import Tensor

from impasto.networks.config import MINIMUM_SIZE, SIZE_MULTIPLE

NOISE_PERIODS = (383, 421)
"""Sides of two tiles of noise. Their sum repeats only past the limit on a picture's side."""
TILE_SIDE = 64
"""A picture can be repainted in squares of this side. The smallest map has 4x4 values of each."""


def tile_grid(width: int, height: int) -> tuple[int, int]:
    """Rows and columns of the tiles that cover a picture."""
    return -(-height // TILE_SIDE), -(-width // TILE_SIDE)


def padded_side(side: int) -> Any:
    """Round a side up to a multiple of 16, and to at least 32. While exporting, it is a symbol."""
    multiples = (side + SIZE_MULTIPLE - 1) // SIZE_MULTIPLE
    return torch.sym_max(multiples, MINIMUM_SIZE // SIZE_MULTIPLE) * SIZE_MULTIPLE


def padded(pixels: Tensor) -> Tensor:
    """Mirror (height, width, ...) at the bottom and right, up to the `padded_side` of each."""
    for axis in (1, 0):
        side = pixels.shape[axis]
        if torch.compiler.is_exporting() or padded_side(side) > side:
            places = torch.arange(padded_side(side), device=pixels.device)
            # Mirroring repeats every two sides, so the padding may be longer than the picture.
            places = places - places // (2 * side) * (2 * side)
            pixels = pixels.index_select(axis, places.minimum(2 * side - 1 - places))
    return pixels


def noise_tiles(seed: int) -> list[Tensor]:
    """Two tiles of Gaussian noise, drawn on the CPU so that every device gets the same."""
    random = torch.Generator().manual_seed(seed)
    return [torch.randn(side, side, generator=random) / 2**0.5 for side in NOISE_PERIODS]


def noise_canvas(tiles: list[Tensor], height: int, width: int) -> Tensor:
    """Standard normal noise of (height, width), as the sum of the repeated `tiles`.

    A value depends only on its position, so an exported model can hold the noise for every size.
    """

    def repeated(tile: Tensor) -> Tensor:
        down, across = (torch.arange(n, device=tile.device) % len(tile) for n in (height, width))
        return tile.index_select(1, across).index_select(0, down)

    return repeated(tiles[0]).add_(repeated(tiles[1]))
