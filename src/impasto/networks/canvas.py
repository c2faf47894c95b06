"""What the generator needs around a picture: sides that it takes, and a canvas of noise."""

from typing import Any

import torch
from torch import Tensor

from impasto.networks.config import MINIMUM_SIZE, SIZE_MULTIPLE

TILE_SIDES = (383, 421)
"""Their sum repeats only after their product, which is past the limit on a picture's side."""


def accepted(side: int) -> Any:
    """The least side that is no smaller. While exporting, both are symbols."""
    return (
        torch.sym_max((side + SIZE_MULTIPLE - 1) // SIZE_MULTIPLE, MINIMUM_SIZE // SIZE_MULTIPLE)
        * SIZE_MULTIPLE
    )


def padded(pixels: Tensor) -> Tensor:
    """(height, width, ...), mirrored at the bottom and right up to sides that are `accepted`."""
    for axis in (1, 0):
        side = pixels.shape[axis]
        if torch.compiler.is_exporting() or accepted(side) > side:
            places = torch.arange(accepted(side), device=pixels.device)
            places = places - places // (2 * side) * (2 * side)
            pixels = pixels.index_select(axis, places.minimum(2 * side - 1 - places))
    return pixels


def noise_tiles(seed: int) -> list[Tensor]:
    """Drawn on the CPU, so that every device gets the same."""
    random = torch.Generator().manual_seed(seed)
    return [torch.randn(side, side, generator=random) / 2**0.5 for side in TILE_SIDES]


def noise_canvas(tiles: list[Tensor], height: int, width: int) -> Tensor:
    """Standard normal, and fixed by position: an exported model can hold it for every size."""

    def repeated(tile: Tensor) -> Tensor:
        down, across = (torch.arange(n, device=tile.device) % len(tile) for n in (height, width))
        return tile.index_select(1, across).index_select(0, down)

    return repeated(tiles[0]).add_(repeated(tiles[1]))
