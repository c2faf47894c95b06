"""The steps around painting a canvas, for a photo and for a frame alike.

Pictures are (height, width, 3) bytes. Video steadies the paint between `finish` and `composite`.
"""

import torch
from torch import Tensor

from impasto.masks.faces import FEATURES, SKIN
from impasto.media.tensors import extent, luma, resample, row_strips, to_bytes
from impasto.painting.colours import with_colours_of
from impasto.painting.faces import with_features, with_skin_colour
from impasto.painting.matting import matte_strips, without_subject
from impasto.painting.options import PaintOptions
from impasto.painting.regions import Regions
from impasto.painting.surface import add_surface


def to_be_painted(canvas: Tensor, regions: Regions, options: PaintOptions) -> Tensor:
    return without_subject(canvas, regions) if options.only == "background" else canvas


def finish(
    photo: Tensor,
    canvas: Tensor,
    painted: Tensor,
    regions: Regions,
    options: PaintOptions,
    strength: float,
) -> Tensor:
    """The painting at `photo`'s size. `canvas` is the photo at the size it was `painted` at."""
    faces = regions.faces
    if options.keep_colors:
        painted = with_colours_of(canvas, painted)
    elif faces is not None:
        painted = with_skin_colour(canvas, painted, faces[..., SKIN].contiguous())
    if options.subject_colors and regions.subject is not None:
        painted = with_colours_of(canvas, painted, resample(regions.subject, extent(canvas)))

    result = resample(painted, extent(photo))
    roughness = torch.full(canvas.shape[:2], strength, device=canvas.device)
    if faces is not None:
        features = faces[..., FEATURES].contiguous()
        result = with_features(photo, result, luma(canvas) - luma(painted), features)
        roughness *= 1 - resample(features, extent(canvas))
    if result.numel() > painted.numel():
        result = add_surface(result, painted, roughness)
    return result.contiguous()


def composite(
    photo: Tensor, painting: Tensor, regions: Regions, options: PaintOptions, strength: float
) -> Tensor:
    """The painting over the photo. Where there is none of it, the photo's pixels are exact."""
    # Half strength is mostly a gentler painting, and only a little the photo showing through.
    opacity = 1 - (1 - strength) ** 2
    if opacity < 1:
        lighter = torch.empty_like(painting)
        for rows in row_strips(extent(photo), photo.device):
            lighter[rows] = _mixed(photo[rows], painting[rows], opacity)
        painting = lighter
    if options.only is None:
        return painting
    subject, background = (painting, photo) if options.only == "subject" else (photo, painting)
    result = background.clone()
    for window, matte in matte_strips(photo, regions):
        result[window] = _mixed(background[window], subject[window], matte[..., None])
    return result


def _mixed(first: Tensor, second: Tensor, share: Tensor | float) -> Tensor:
    return to_bytes(first.float().lerp_(second.float(), share))
