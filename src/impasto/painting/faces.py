"""Giving painted faces back their skin colour, eyes and mouth, by the maps of `masks.faces`."""

import torch
from torch import Tensor

from impasto.media.sizes import size_of
from impasto.media.tensors import blur, luma, resample, to_bytes, upsampled_strips

SKIN_RETURN = 0.65
"""The share of a colour cast that is taken off skin. The rest ties the face to its painting."""
TONE_RETURN = 0.4
"""The share of a change in brightness that is taken off skin."""
CAST_SIGMA = 2.5
"""A blur, in pixels of the maps. Colour that changes faster than this is a stroke, and stays."""
FEATURE_SIGMA = 1.5
"""A blur, in pixels of the maps. Light and shade that are broader than this stay as painted."""


def with_skin_colour(photo: Tensor, painted: Tensor, skin: Tensor) -> Tensor:
    """Take most of the colour cast off `skin`. Both pictures are bytes of the canvas's size."""
    change = resample(photo, size_of(skin)).float().sub_(resample(painted, size_of(skin)))
    # The blur is weighted by `skin`, so that hair and background do not affect the cast.
    cast = blur(change.mul_(skin[..., None]), CAST_SIGMA)
    share = skin / (blur(skin, CAST_SIGMA) + 1e-3)
    tone = luma(cast)[..., None]
    correction = cast.mul_(SKIN_RETURN).add_(tone, alpha=TONE_RETURN - SKIN_RETURN)
    # Bytes enlarge far more quickly than floats, so the correction is stored with 128 as its zero.
    biased = to_bytes(correction.mul_(share[..., None]).add_(128))
    enlarged = resample(biased, size_of(painted)).short()
    return enlarged.add_(painted).sub_(128).clamp_(0, 255).byte()


def with_features(photo: Tensor, painted: Tensor, change: Tensor, features: Tensor) -> Tensor:
    """Bring the photo's fine light and shade into `painted`, as far as `features` says.

    The pictures are bytes of the result's size, where a small face has more pixels than it had on
    the canvas. `change` is the photo's luma less the painting's, at any size.
    """
    result = painted.clone()
    broad_change = blur(resample(change, size_of(features)), FEATURE_SIGMA)
    fields = torch.stack([features, broad_change])
    for window, (weight, broad) in upsampled_strips(fields, size_of(painted), support=features):
        difference = luma(photo[window]).sub_(luma(painted[window]))
        fine = difference.sub_(broad).mul_(weight).round_()
        levels = torch.stack([fine.short()] * 3, 2).add_(painted[window])
        result[window] = levels.clamp_(0, 255)
    return result
