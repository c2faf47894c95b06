"""Keeping the photo's colours under the painting's strokes."""

import torch
from torch import Tensor

from impasto.media.sizes import fit, size_of
from impasto.media.tensors import luma, resample, to_bytes

TONE_SIDE = 24
"""Light and shade that a picture of this size can show is the photo's. Finer is the artist's."""


def with_colours_of(photo: Tensor, painted: Tensor, where: Tensor | None = None) -> Tensor:
    """The painting's luminance with the photo's chroma; both are (height, width, 3) bytes.

    `where` is a map in 0..1 of their size, outside which the painting stays as it is.
    A colour is its brightness too: a blue sky made dark is another blue. So only the fine part
    of the change in luminance is taken. Going channel by channel keeps print sizes in memory.
    """
    change = luma(painted).sub_(luma(photo))
    change = change - resample(resample(change, fit(size_of(photo), TONE_SIDE)), size_of(photo))
    result = torch.empty_like(photo)
    for channel in range(3):
        levels = change + photo[..., channel]
        if where is not None:
            levels = painted[..., channel].float().lerp_(levels, where)
        result[..., channel] = to_bytes(levels)
    return result
