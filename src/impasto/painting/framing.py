"""Which part of a picture its result shows, and at what size."""

from dataclasses import dataclass

import torch
from torch import Tensor

from impasto.masks.faces import KEEP
from impasto.media.sizes import Size, fit, size_of
from impasto.media.tensors import blur, resample
from impasto.painting.options import PaintOptions
from impasto.painting.regions import MAP_SIDE, Regions

FACE_WEIGHT = 3
"""All faces together, against the subject's 1: a crop may lose feet, but not heads."""
CENTRING = 0.2
"""The pull that centres the subject, among crops that hold about as much of it."""


@dataclass(frozen=True)
class Framing:
    size: Size
    box: tuple[float, float, float, float] = (0, 0, 1, 1)
    """Left, top, right and bottom, as shares of the picture."""

    def cropped(self, pixels: Tensor) -> Tensor:
        """A picture, or a map over it of any size."""
        (width, height), (left, top, right, bottom) = size_of(pixels), self.box
        x, y = min(round(left * width), width - 1), min(round(top * height), height - 1)
        return pixels[y : max(round(bottom * height), y + 1), x : max(round(right * width), x + 1)]

    def cropped_regions(self, whole: Regions) -> Regions:
        maps = whole.found, whole.drawn, whole.faces
        return Regions(*(None if values is None else self.cropped(values) for values in maps))

    def __call__(self, pixels: Tensor) -> Tensor:
        return resample(self.cropped(pixels), self.size)


def framing_for(photo: Tensor, regions: Regions, options: PaintOptions) -> Framing:
    """A print is cropped to its shape, about its `regions`. Anything else shows the whole."""
    (width, height), size = size_of(photo), options.result_size(size_of(photo))
    if options.print_inches is None:
        return Framing(size)
    interest, share = _interest(photo, regions), size[0] * height / (size[1] * width)
    if share < 1:
        left = _best_start(interest.sum(0), share)
        return Framing(size, (left, 0, left + share, 1))
    top = _best_start(interest.sum(1), 1 / share)
    return Framing(size, (0, top, 1, top + 1 / share))


def _interest(photo: Tensor, regions: Regions) -> Tensor:
    """A small map of the faces, and of the subject or, with none known, of what stands out."""
    size = fit(size_of(photo), MAP_SIDE)
    if regions.subject is None:
        # Achanta et al.'s saliency, against the colour of the picture's rim.
        colours = blur(resample(photo, size).float(), 3)
        rim = torch.cat([colours[0], colours[-1], colours[:, 0], colours[:, -1]]).median(0).values
        interest = (colours - rim).square().sum(2) + 1
    else:
        interest = resample(regions.subject, size)
    interest = interest / interest.sum()
    if regions.faces is not None:
        heads = resample(regions.faces[..., KEEP], size)
        interest += FACE_WEIGHT * heads / (heads.sum() + 1e-6)
    return interest


def _best_start(profile: Tensor, share: float) -> float:
    """Where a window of this share of `profile` begins that holds the most of it, in 0..1."""
    length = max(round(share * len(profile)), 1)
    places = (torch.arange(length, device=profile.device) + 0.5) / length * 2 - 1
    scores = profile.unfold(0, length, 1) @ (1 - CENTRING * places**2)
    # Of equal windows, the middle one.
    best = (scores >= scores.max() * (1 - 1e-5)).nonzero()[:, 0]
    return (1 - share) * int(best[len(best) // 2]) / max(len(scores) - 1, 1)
