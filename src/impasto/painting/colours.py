"""Keeping the photo's colours under the painting's strokes."""

import torch
from torch import Tensor

from impasto.media.sizes import fit, size_of
from impasto.media.tensors import luma, resample, to_bytes

TONE_SIDE = 24
"""Light and shade that show at this size come from the photo, and finer ones from the painting."""


def with_colours_of(photo: Tensor, painted: Tensor, where: Tensor | None = None) -> Tensor:
    """The painting's luminance with the photo's chroma; both are (height, width, 3) bytes.

    `where` is a map in 0..1 of their size, outside which the painting stays as it is.
    Only the high frequencies of the change in luminance are taken, because a blue sky that is
    darkened as a whole looks like another blue.
    """
    change = luma(painted).sub_(luma(photo))
    low_frequencies = resample(change, fit(size_of(photo), TONE_SIDE))
    change = change - resample(low_frequencies, size_of(photo))
    result = torch.empty_like(photo)
    # One channel at a time, to save memory at print sizes.
    for channel in range(3):
        levels = change + photo[..., channel]
        if where is not None:
            levels = painted[..., channel].float().lerp_(levels, where)
        result[..., channel] = to_bytes(levels)
    return result
