"""Fine paint for a result that is larger than the canvas it was painted on.

An enlarged painting is soft. Here each pixel takes its colour from a little way off, as if a small
brush had dragged it along the stroke that it lies in, and gets the relief of that brush's bristles.
Colours only move, by about a pixel of the canvas, so from a distance the painting stays the same.
"""

import math
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.media.sizes import size_of
from impasto.media.tensors import blur, luma, to_bytes, upsampled_strips
from impasto.painting.dabs import (
    DIRECTIONS,
    DRAG_ACROSS,
    DRAG_ALONG,
    TILE_SIDE,
    TILE_UNIT,
    dab_tile,
)

DIRECTION_SIGMA = 4
"""Pixels of the canvas over which a stroke's direction is averaged."""
GRADIENT_SIGMA = 0.8
"""The blur of the canvas before its gradient is taken."""
CONTRAST_SIGMA = 1.4
"""Fine contrast is the canvas's difference from a blur of this size."""
RELIEF_SIGMA = 2
"""Pixels of the canvas over which that contrast is averaged."""
RELIEF = 0.62
"""The relief's contrast, as a share of the canvas's own fine contrast there."""
MAX_CONTRAST = 20
"""In grey levels. More than this is an outline, and says nothing of how thick the paint is."""
FULL_EFFECT_SCALE = 3
"""The enlargement at which the effect is whole. It grows from nothing at 1."""
DAB_SCALE = 3
"""At this enlargement, a pixel of the tile is one of the result. Dabs grow with its square root."""
MIN_ZOOM = 0.8
"""The fewest pixels of the tile for one of the result. With fewer, the tile's pixels would show."""


def add_surface(
    enlarged: Tensor, canvas: Tensor, roughness: Tensor, wanted: Tensor | None = None
) -> Tensor:
    """Add fine dabs to `enlarged`, which is `canvas` at a larger size.

    Both are (height, width, 3) bytes, and so is the result.
    `roughness` is a map in 0..1 of the canvas's size. Where it is 0, the picture is left as it is.
    Outside the boolean map `wanted`, which has any size, the work may be left undone.
    """
    scale = math.sqrt(enlarged.numel() / canvas.numel())
    fields = _stroke_fields(canvas, scale, roughness)
    zoom = max(math.sqrt(DAB_SCALE / scale), MIN_ZOOM)
    if enlarged.is_cpu:
        from impasto.painting import numba_surface

        return numba_surface.lay_dabs(enlarged, fields, zoom, wanted)
    return lay_dabs(enlarged, fields, zoom)


def lay_dabs(enlarged: Tensor, fields: Tensor, zoom: float) -> Tensor:
    """Drag and light each pixel as its dab says. One pixel spans `zoom` pixels of the tile."""
    width, height = size_of(enlarged)
    tile = _words(_tile_on(enlarged.device))
    colours = _words(F.pad(enlarged, (0, 1)))
    x = torch.arange(width, device=enlarged.device).float()

    result = torch.empty_like(enlarged)
    for (rows, _), (double_cos, double_sin, drag, relief) in upsampled_strips(
        fields, (width, height)
    ):
        y = torch.arange(rows.start, rows.stop, device=enlarged.device).float()[:, None]
        # Round the stroke's direction to one of `DIRECTIONS`.
        step = math.pi / DIRECTIONS
        angle = torch.atan2(double_sin, double_cos).div_(2 * step).round_().mul_(step)
        cos = angle.cos()
        sin = angle.sin()

        # Look the dab up in the tile, which is rotated to that direction.
        column = torch.addcmul(cos * (zoom * x), sin, zoom * y).int() & (TILE_SIDE - 1)
        row = torch.addcmul(cos * (zoom * y), sin, -zoom * x).int() & (TILE_SIDE - 1)
        dab = _gather(tile, column.add_(row, alpha=TILE_SIDE)).view(torch.int8)
        along, across, ridge = (dab[..., channel].float() for channel in range(3))
        along.mul_(drag).mul_(DRAG_ALONG)
        across.mul_(drag).mul_(DRAG_ACROSS)

        # Rotate the drag back, and fetch the colour from there.
        from_x = torch.addcmul(x, along, cos).addcmul_(across, sin, value=-1)
        from_y = torch.addcmul(y, along, sin).addcmul_(across, cos)
        from_x = from_x.round_().clamp_(0, width - 1).int()
        from_y = from_y.round_().clamp_(0, height - 1).int()
        dragged = _gather(colours, from_x.add_(from_y, alpha=width)).view(torch.uint8)
        lit = dragged[..., :3].float().add_(ridge.mul_(relief)[..., None])
        result[rows] = to_bytes(lit)
    return result


def _stroke_fields(canvas: Tensor, scale: float, roughness: Tensor) -> Tensor:
    """(4, height, width): the strokes' doubled angle as a vector, the drag and the relief.

    The direction is that of the structure tensor, in which the picture changes least.
    """
    grey = luma(canvas)
    smooth = F.pad(blur(grey, GRADIENT_SIGMA)[None], (1, 1, 1, 1), "replicate")[0]
    slope_x = smooth[1:-1, 2:] - smooth[1:-1, :-2]
    slope_y = smooth[2:, 1:-1] - smooth[:-2, 1:-1]
    contrast = (grey - blur(grey, CONTRAST_SIGMA)).abs_().clamp_(max=MAX_CONTRAST)
    effect = min((scale - 1) / (FULL_EFFECT_SCALE - 1), 1) ** 0.5
    strength = roughness * (effect / TILE_UNIT)
    return torch.stack(
        [
            blur(slope_y**2 - slope_x**2, DIRECTION_SIGMA),
            blur(-2 * slope_x * slope_y, DIRECTION_SIGMA),
            strength * scale,
            strength * RELIEF * blur(contrast, RELIEF_SIGMA),
        ]
    )


@cache
def _tile_on(device: torch.device) -> Tensor:
    return dab_tile().to(device)


def _words(pixels: Tensor) -> Tensor:
    """Pixels of four bytes as one row of words, which are far quicker to look up."""
    return pixels.view(torch.int32).flatten()


def _gather(words: Tensor, places: Tensor) -> Tensor:
    """(*places.shape, 1) words, ready to be viewed as four bytes."""
    return words.index_select(0, places.flatten()).view(*places.shape, 1)
