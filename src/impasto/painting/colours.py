"""Keeping the photo's colours under the painting's strokes."""

import torch
from torch import Tensor

from impasto.media.picture import fit
from impasto.media.tensors import extent, luma, resample, to_bytes

TONE_SIDE = 24
"""Light and shade that a picture of this size can show is the photo's. Finer is the artist's."""


def with_colours_of(photo: Tensor, painted: Tensor) -> Tensor:
    """The painting's luminance with the photo's chroma; both are (height, width, 3) bytes.

    A colour is its brightness too: a blue sky made dark is another blue. So only the fine part
    of the change in luminance is taken. Going channel by channel keeps print sizes in memory.
    """
    change = luma(painted).sub_(luma(photo))
    change = change - resample(resample(change, fit(extent(photo), TONE_SIDE)), extent(photo))
    return torch.stack([to_bytes(change + photo[..., channel]) for channel in range(3)], 2)
