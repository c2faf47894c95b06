"""A subject's matte at the picture's full size, with an edge that follows hair and outlines.

A search gives a coarse mask. Near its edge, a pixel's opacity is where its colour lies between the
subject's and the background's nearby. That is linear in the colour, so its coefficients are found
on a small picture and stretched, as in He and Sun's fast guided filter.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from impasto.media.sizes import scaled, size_of
from impasto.media.tensors import (
    Window,
    blur,
    nonzero_columns,
    resample,
    row_strips,
    to_bytes,
    upsampled_strips,
)
from impasto.painting.regions import Regions

BAND_SIGMA = 3.0
"""A blur of the mask, which sets the width of the unknown band around its edge."""
TRIMAP_THRESHOLD = 0.97
"""The blurred mask is surely subject above this, and surely background below 1 less this."""
SAMPLE_SIGMA = 7.0
"""The reach, in the mask's pixels, from which the two sides' colours are taken."""
MIN_CONTRAST = 15.0
"""Colours that lie nearer than this many levels say little about the edge."""
EDGE_GAIN = 2.0
"""Steepens the edge, so that nearly pure pixels belong wholly to their side."""
FILL_SHRINK = 6
"""The background is continued under its subject on a picture this many times smaller."""


class Matte:
    """The subject's opacity in one picture. The user's own mask is taken as it is."""

    def __init__(self, photo: Tensor, regions: Regions) -> None:
        self.drawn = regions.drawn
        self.model = None
        if regions.found is not None:
            small = resample(photo, size_of(regions.found)).float()
            self.model = _colour_model(small, regions.found)

    def strips(self, photo: Tensor) -> Iterator[tuple[Window, Tensor]]:
        """Yield windows of the picture, which may have any size, with the opacity in each.

        Outside those windows the opacity is 0.
        """
        size = size_of(photo)
        drawn = None if self.drawn is None else resample(self.drawn, size)
        if self.model is None:
            assert drawn is not None
            for rows in row_strips(size, photo.device):
                if columns := nonzero_columns(drawn[rows].amax(0, keepdim=True), size[0]):
                    yield (rows, columns), drawn[rows, columns] / 255
            return
        support = None
        if drawn is None:
            has_slope = self.model[:3].any(0)
            support = has_slope | (self.model[3] > 0)
        for window, (*slopes, offset) in upsampled_strips(self.model, size, support):
            for channel, slope in enumerate(slopes):
                offset.addcmul_(slope, photo[window][..., channel].float())
            opacity = offset.clamp_(0, 1)
            yield window, opacity if drawn is None else opacity.maximum(drawn[window] / 255)

    def whole(self, photo: Tensor) -> Tensor:
        """`strips` as one map of (height, width)."""
        matte = torch.zeros(photo.shape[:2], device=photo.device)
        for window, opacity in self.strips(photo):
            matte[window] = opacity
        return matte


def without_subject(canvas: Tensor, matte: Matte) -> Tensor:
    """`canvas` with the background's colours drawn over its subject.

    Painted as it is, a subject spreads its colour and gets an outline, which would show as a halo.
    """
    # The matte is widened, as a pixel on its edge has some of the subject's colour too.
    cover = blur(matte.whole(canvas), 1).mul_(3).clamp_(max=1)[..., None]
    colours = canvas.float()
    # A normalised convolution: the fourth channel holds the weight that the colours are divided by.
    weighted = torch.cat([colours, torch.ones_like(cover)], 2).mul_(1 - cover)
    weighted = resample(weighted, scaled(size_of(canvas), 1 / FILL_SHRINK))
    # Far inside the subject no background is near, and its mean over the picture takes over.
    weighted = blur(weighted, 2).add_(weighted.mean((0, 1)), alpha=1e-3)
    fill = to_bytes(weighted[..., :3] / (weighted[..., 3:] + 1e-9))
    return to_bytes(colours.lerp_(resample(fill, size_of(canvas)).float(), cover))


def _colour_model(small: Tensor, mask: Tensor) -> Tensor:
    """(4, height, width): the opacity's slope in red, green and blue, and its offset."""
    blurred = blur(mask, BAND_SIGMA)
    subject, subject_variance = _local_colour(small, blurred > TRIMAP_THRESHOLD)
    background, background_variance = _local_colour(small, blurred < 1 - TRIMAP_THRESHOLD)
    contrast = subject - background
    separation = contrast.square().sum(2)
    # One plain side, such as a product's white ground, is enough to tell the two apart.
    confusion = (subject_variance * background_variance).sqrt() + MIN_CONTRAST**2
    # The further from the mask's own edge, the better the colours' evidence has to be.
    at_threshold = TRIMAP_THRESHOLD * (1 - TRIMAP_THRESHOLD)
    nearness = (4 * (blurred * (1 - blurred) - at_threshold)).clamp_(min=0)
    confidence = nearness * separation / (nearness * separation + confusion)

    slopes = contrast * (confidence / (separation + 1))[..., None]
    offset = (1 - confidence) * mask - (slopes * background).sum(2)
    # The gain steepens the opacity about 0.5.
    model = EDGE_GAIN * torch.cat([slopes, offset[..., None] - 0.5], 2)
    model[..., 3] += 0.5
    return model.permute(2, 0, 1).contiguous()


def _local_colour(small: Tensor, side: Tensor) -> tuple[Tensor, Tensor]:
    """The mean colour and its variance among the nearby pixels of one side."""
    # The other pixels count a little, so that a part too thin to be sure of still has a colour.
    weight = side[..., None] + 1e-3
    moments = torch.cat([small, small.square().sum(2, keepdim=True)], 2)
    moments = blur(weight * moments, SAMPLE_SIGMA) / blur(weight, SAMPLE_SIGMA)
    mean = moments[..., :3]
    return mean, (moments[..., 3] - mean.square().sum(2)).clamp_(min=0)
