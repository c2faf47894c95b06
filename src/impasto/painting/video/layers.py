"""Two paintings that are carried along the flow, and the frame that is blended from them.

This is the arithmetic in plain PyTorch, for any device. `numba_layers` is its form for a CPU.

Layers are (height, width, 8) bytes: the older painting and then the newer. Each has red, green,
blue and detail. Detail is the fine contrast that the pixel had when it was painted. Resampling and
blending soften the colours, but keep the mean of that channel, so it says how far to sharpen them.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.media.sizes import size_of
from impasto.media.tensors import to_bytes
from impasto.painting.warping import warp_tensor

DETAIL_SCALE = 8
"""Steps of the detail channel in one level of contrast."""
PATCH = 24
"""Sharpness is measured in squares of this side, and then averaged over three by three of them."""
DETAIL_FLOOR = 0.2
"""Levels added to both measures of sharpness, so that a flat region is left alone."""
SHARPENING_GAIN = 1.45
"""An unsharp mask raises fine contrast by less than its amount."""
MIN_SHARPENING = -0.3
MAX_SHARPENING = 2.0
"""The limits of the unsharp mask's amount. Below 0 it softens."""


def carry(
    layers: Tensor, fresh: Tensor, fields: Tensor, share: Tensor, is_key: Tensor
) -> tuple[Tensor, Tensor]:
    """Move `layers` on by a frame. Gives the new layers, and their blend of four channels.

    `fresh` is the frame's own painting. `fields` is a small map of (height, width, 4): the flow in
    the layers' pixels, and how far `fresh` covers the older and the newer. `share` is the newer's
    in the blend. At a key frame the newer layer becomes the older, and `fresh` takes its place.
    """
    fields = _stretched(fields, layers)
    detail = _detail(_fine(fresh.float()))
    painting = torch.cat([fresh.float(), detail], 2)
    older, newer = warp_tensor(layers.float(), fields[..., :2]).chunk(2, 2)
    older = older.lerp(newer, is_key).lerp(painting, fields[..., 2:3])
    newer = newer.lerp(painting, fields[..., 3:].maximum(is_key))
    blend = older.lerp(newer, share)
    return to_bytes(torch.cat([older, newer], 2)), to_bytes(blend)


def restore(blend: Tensor, tone: Tensor) -> Tensor:
    """A blend as RGB bytes, as sharp as it was painted, plus the small map `tone` of RGB levels."""
    colours = blend[..., :3].float()
    fine = _fine(colours)
    measures = torch.cat([_detail(fine), blend[..., 3:]], 2) / DETAIL_SCALE
    patches = F.avg_pool2d(measures.permute(2, 0, 1), PATCH, ceil_mode=True).permute(1, 2, 0)
    fields = _stretched(with_sharpening(tone, patches), blend)
    return to_bytes(colours + fields[..., :3] + fine * fields[..., 3:])


def with_sharpening(tone: Tensor, patches: Tensor) -> Tensor:
    """`tone` with the unsharp mask's amount as its fourth channel.

    `patches` is (rows, columns, 2): the fine contrast that each patch has, and that it should have.
    """
    smoothed = F.avg_pool2d(patches.permute(2, 0, 1), 3, 1, 1, count_include_pad=False)
    present, wanted = smoothed + DETAIL_FLOOR
    amount = (SHARPENING_GAIN * (wanted / present - 1)).clamp(MIN_SHARPENING, MAX_SHARPENING)
    return torch.cat([tone, _stretched(amount[..., None], tone)], 2)


def _stretched(fields: Tensor, like: Tensor) -> Tensor:
    planes = F.interpolate(fields.permute(2, 0, 1)[None], size_of(like)[::-1], mode="bilinear")
    return planes[0].permute(1, 2, 0)


def _detail(fine: Tensor) -> Tensor:
    return (fine.abs() * DETAIL_SCALE).clamp(max=255)


def _fine(colours: Tensor) -> Tensor:
    """Green less the mean of its four neighbours, as (height, width, 1). Edges repeat.

    Green stands in for luminance. Sharpening the colours too would only add to their flicker.
    """
    green = colours[..., 1]
    edged = F.pad(green[None], (1, 1, 1, 1), "replicate")[0]
    around = edged[:-2, 1:-1] + edged[2:, 1:-1] + edged[1:-1, :-2] + edged[1:-1, 2:]
    return (green - around / 4)[..., None]
