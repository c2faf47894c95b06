"""Painting like one picture, from a coarse scale up to the photo's own."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.errors import Interrupted
from impasto.media.picture import Size, resize, scaled, size_of
from impasto.networks.heap import reusing_large_blocks
from impasto.networks.pretrained import shared
from impasto.networks.vgg import Vgg
from impasto.painting.blend import LIKE_LABEL
from impasto.painting.like.descent import descend
from impasto.painting.like.losses import STYLE_LAYERS
from impasto.painting.like.objective import Objective, grams_of
from impasto.painting.like.paintings import Painting
from impasto.painting.options import PaintOptions
from impasto.progress import Report

COARSEST = 128
"""Sizes here are the side of a square with the same area."""
USUAL = 640
"""The size at which `steps` applies. A small painting is enlarged up to it, and no further."""
LEAST_ALPHA, MOST_ALPHA = 0.01, 0.5
LEAST_STEPS = 6
START_NOISE = 0.02


class Optimisation:
    """Paints like one painting, or like a blend of several."""

    def __init__(self, paintings: Sequence[Painting], options: PaintOptions) -> None:
        self.paintings, self.options = paintings, options
        self.label = LIKE_LABEL + "+".join(painting.name for painting in paintings)[:80]
        self.vgg: Vgg = shared(Vgg, options, options.vgg)

    def __call__(self, rgb: np.ndarray, keep: np.ndarray | float, report: Report) -> np.ndarray:
        """Paint (height, width, 3) bytes. A `keep` map may have any size."""
        plan = self.plan(size_of(rgb))
        total = sum(width * height * steps for (width, height), steps in plan)
        image, done = None, 0
        try:
            with reusing_large_blocks():
                for _, image in self.improve(rgb, keep, plan):
                    done += image[0, 0].numel()
                    report(done / total)
        except KeyboardInterrupt:
            if image is None:
                raise
            raise Interrupted(_as_bytes(image, size_of(rgb))) from None
        assert image is not None
        return _as_bytes(image, size_of(rgb))

    def plan(self, size: Size) -> list[tuple[Size, int]]:
        """Each scale with its steps. Small scales are cheap, and settle the most."""
        count = max(round(2 * math.log2(_side(size) / COARSEST)), 0) + 1
        sizes = [scaled(size, 2 ** (-index / 2)) for index in reversed(range(count))]
        steps = (self.options.steps * min(USUAL / _side(size), 4) for size in sizes)
        least = min(LEAST_STEPS, self.options.steps)
        return [(size, max(round(n), least)) for size, n in zip(sizes, steps, strict=True)]

    def improve(
        self, rgb: np.ndarray, keep: np.ndarray | float, plan: Sequence[tuple[Size, int]]
    ) -> Iterator[tuple[float, Tensor]]:
        """The loss at its own scale, and the picture, after each step."""
        random = torch.Generator().manual_seed(self.options.seed)
        image = coarser = None
        for size, steps in plan:
            photo = self.tensor(rgb, size)
            if image is None or coarser is None:
                image = self._in_palette(photo)
                image += START_NOISE * torch.randn(image.shape, generator=random).to(image.device)
            else:
                # The photo's new detail comes in as far as it is to be kept.
                kept = self._map(resize(keep, size) if isinstance(keep, np.ndarray) else keep)
                image = _enlarged(image, size) + kept * (photo - _enlarged(coarser, size))
            for loss, image in islice(descend(self.objective(photo, keep), image), steps):  # noqa: B020
                yield loss, image
            coarser = photo

    def objective(self, photo: Tensor, keep: np.ndarray | float) -> Objective:
        """Eq. 1 at the scale of `photo`. Its alpha grows by a constant factor along `keep`."""
        side = _side((photo.shape[3], photo.shape[2])) * self.options.brush
        grams = dict.fromkeys(STYLE_LAYERS, photo.new_zeros(()))
        for painting, weight, _ in self.paintings:
            own = _side(size_of(painting))
            size = scaled(size_of(painting), min(side, max(own, USUAL * self.options.brush)) / own)
            for layer, gram in grams_of(self.vgg, self.tensor(painting, size)).items():
                grams[layer] = grams[layer] + weight * gram
        alpha = LEAST_ALPHA * (MOST_ALPHA / LEAST_ALPHA) ** self._map(keep)
        return Objective(self.vgg, photo, grams, alpha)

    def tensor(self, rgb: np.ndarray, size: Size) -> Tensor:
        pixels = torch.tensor(np.ascontiguousarray(resize(rgb, size)), device=self.vgg.device)
        return pixels.permute(2, 0, 1)[None].contiguous() / 255

    def _map(self, keep: np.ndarray | float) -> Tensor | float:
        if isinstance(keep, np.ndarray):
            return torch.from_numpy(keep)[None, None].to(self.vgg.device)
        return keep

    def _in_palette(self, photo: Tensor) -> Tensor:
        """The photo with each channel's mean and spread moved to the paintings': a head start."""
        spread, mean = torch.std_mean(photo, (2, 3), correction=0, keepdim=True)
        standard = (photo - mean) / (spread + 0.02)
        result = torch.zeros_like(photo)
        for painting, weight, _ in self.paintings:
            colours = self.tensor(painting, (COARSEST, COARSEST))
            spread, mean = torch.std_mean(colours, (2, 3), keepdim=True)
            result += weight * (standard * spread + mean)
        return result.clamp(0, 1)


def _side(size: Size) -> float:
    return math.sqrt(size[0] * size[1])


def _enlarged(image: Tensor, size: Size) -> Tensor:
    return F.interpolate(image, size[::-1], mode="bicubic")


def _as_bytes(image: Tensor, size: Size) -> np.ndarray:
    pixels = image[0].clamp(0, 1).mul(255).round().byte().permute(1, 2, 0)
    return resize(pixels.contiguous().cpu().numpy(), size)
