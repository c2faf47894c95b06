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
"""The weight of all faces together, beside the subject's 1. A crop may lose feet, but not heads."""
SALIENCY_SIGMA = 3
"""A blur, in pixels of the map, which keeps fine texture from standing out."""
CENTRING = 0.2
"""How much less the ends of a crop count than its middle, which centres the subject in it."""


@dataclass(frozen=True)
class Framing:
    size: Size
    box: tuple[float, float, float, float] = (0, 0, 1, 1)
    """Left, top, right and bottom, as shares of the picture."""

    def cropped(self, pixels: Tensor) -> Tensor:
        """Crop a picture, or a map over it of any size, to at least one pixel."""
        width, height = size_of(pixels)
        left, top, right, bottom = self.box
        return pixels[_span(top, bottom, height), _span(left, right, width)]

    def cropped_regions(self, whole: Regions) -> Regions:
        maps = whole.found, whole.drawn, whole.faces
        return Regions(*(None if values is None else self.cropped(values) for values in maps))

    def __call__(self, pixels: Tensor) -> Tensor:
        return resample(self.cropped(pixels), self.size)


def _span(start: float, stop: float, length: int) -> slice:
    first = min(round(start * length), length - 1)
    return slice(first, max(round(stop * length), first + 1))


def framing_for(photo: Tensor, regions: Regions, options: PaintOptions) -> Framing:
    """Crop a print to its shape, around its `regions`. Any other result shows the whole photo."""
    width, height = size_of(photo)
    size = options.result_size((width, height))
    if options.print_inches is None:
        return Framing(size)
    saliency = _saliency(photo, regions)
    # The share of the photo's width that the print shows, if it shows the whole height.
    share = size[0] * height / (size[1] * width)
    if share < 1:
        left = _best_start(saliency.sum(0), share)
        return Framing(size, (left, 0, left + share, 1))
    top = _best_start(saliency.sum(1), 1 / share)
    return Framing(size, (0, top, 1, top + 1 / share))


def _saliency(photo: Tensor, regions: Regions) -> Tensor:
    """A small map of what a crop should hold: faces, and the subject or else what stands out."""
    size = fit(size_of(photo), MAP_SIDE)
    if regions.subject is None:
        # Achanta et al.'s saliency, against the colour of the picture's rim.
        colours = blur(resample(photo, size).float(), SALIENCY_SIGMA)
        rim = torch.cat([colours[0], colours[-1], colours[:, 0], colours[:, -1]]).median(0).values
        saliency = (colours - rim).square().sum(2) + 1
    else:
        saliency = resample(regions.subject, size)
    saliency = saliency / saliency.sum()
    if regions.faces is not None:
        heads = resample(regions.faces[..., KEEP], size)
        saliency += FACE_WEIGHT * heads / (heads.sum() + 1e-6)
    return saliency


def _best_start(profile: Tensor, share: float) -> float:
    """The start, in 0..1, of the window with the largest sum. It spans `share` of `profile`."""
    length = max(round(share * len(profile)), 1)
    places = (torch.arange(length, device=profile.device) + 0.5) / length * 2 - 1
    scores = profile.unfold(0, length, 1) @ (1 - CENTRING * places**2)
    # Among windows that tie, take the middle one.
    best = (scores >= scores.max() * (1 - 1e-5)).nonzero()[:, 0]
    return (1 - share) * int(best[len(best) // 2]) / max(len(scores) - 1, 1)
