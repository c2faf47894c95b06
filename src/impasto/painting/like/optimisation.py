"""Painting like one picture, from a coarse scale up to the photo's own."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.errors import Interrupted
from impasto.heap import reusing_large_blocks
from impasto.media.sizes import Size, scaled, size_of
from impasto.media.tensors import resample, to_bytes, to_tensor
from impasto.networks.pretrained import shared
from impasto.networks.vgg import Vgg
from impasto.painting.blend import LIKE_LABEL
from impasto.painting.like.descent import descend
from impasto.painting.like.losses import STYLE_LAYERS
from impasto.painting.like.objective import Objective, grams_of
from impasto.painting.like.paintings import Painting
from impasto.painting.options import PaintOptions
from impasto.painting.warping import warp
from impasto.progress import Report, ignore
from impasto.threads import multi_threaded_torch

COARSEST = 128
"""Sizes here are the side of a square with the same area."""
USUAL = 640
"""The size at which `steps` applies. A small painting is enlarged up to it, and no further."""
MIN_ALPHA, MAX_ALPHA = 0.01, 0.5
"""The content's weight in eq. 1, at keep 0 and at keep 1."""
MIN_STEPS = 6
"""At any scale. L-BFGS needs a few to learn the curvature."""
START_NOISE = 0.02
"""Deviation of the noise on the first picture, from which strokes grow in flat regions."""


class Optimisation:
    """Paints like one painting, or like a blend of several."""

    def __init__(self, paintings: Sequence[Painting], options: PaintOptions) -> None:
        self.options = options
        self.style_scale = 1 if options.brush == "auto" else options.brush
        self.label = LIKE_LABEL + "+".join(painting.name for painting in paintings)[:80]
        self.vgg: Vgg = shared(Vgg, options, options.vgg)
        self.device = self.vgg.device
        self.paintings = [(to_tensor(rgb, self.device), share) for rgb, share, _ in paintings]

    def canvas(self, size: Size) -> Size:
        """A number for the brush scales the paintings instead, so only auto shrinks the canvas."""
        return scaled(size, self.style_scale / self.options.brush_for(size))

    def require_keep(self) -> None:
        """Optimisation can always weigh the content by a map."""

    def for_frames(self, canvas: Size) -> "OptimisedFrames":
        return OptimisedFrames(self)

    def __call__(self, rgb: Tensor, keep: Tensor | float, report: Report = ignore) -> Tensor:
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

    def refine(
        self, start: Tensor, rgb: Tensor, keep: Tensor | float, report: Report = ignore
    ) -> Tensor:
        """Paint `rgb` at its own scale only, from bytes that are nearly its painting already."""
        size, full_steps = self.plan(size_of(rgb))[-1]
        steps = full_steps // 2 + 1
        image = self.tensor(start, size)
        with reusing_large_blocks():
            descent = descend(self.objective(self.tensor(rgb, size), keep), image)
            for step in range(1, steps + 1):
                _, image = next(descent)
                report(step / steps)
        return _as_bytes(image, size)

    def plan(self, size: Size) -> list[tuple[Size, int]]:
        """Each scale with its steps. Small scales are cheap, and settle the most."""
        count = max(round(2 * math.log2(_side(size) / COARSEST)), 0) + 1
        sizes = [scaled(size, 2 ** (-index / 2)) for index in reversed(range(count))]
        steps = (self.options.steps * min(USUAL / _side(size), 4) for size in sizes)
        least = min(MIN_STEPS, self.options.steps)
        return [(size, max(round(n), least)) for size, n in zip(sizes, steps, strict=True)]

    def improve(
        self, rgb: Tensor, keep: Tensor | float, plan: Sequence[tuple[Size, int]]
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
                kept = self._map(resample(keep, size) if isinstance(keep, Tensor) else keep)
                image = _enlarged(image, size) + kept * (photo - _enlarged(coarser, size))
            for loss, image in islice(descend(self.objective(photo, keep), image), steps):  # noqa: B020
                yield loss, image
            coarser = photo

    def objective(self, photo: Tensor, keep: Tensor | float) -> Objective:
        """Eq. 1 at the scale of `photo`. Its alpha grows by a constant factor along `keep`."""
        side = _side((photo.shape[3], photo.shape[2])) * self.style_scale
        grams = dict.fromkeys(STYLE_LAYERS, photo.new_zeros(()))
        for painting, weight in self.paintings:
            own = _side(size_of(painting))
            size = scaled(size_of(painting), min(side, max(own, USUAL * self.style_scale)) / own)
            for layer, gram in grams_of(self.vgg, self.tensor(painting, size)).items():
                grams[layer] = grams[layer] + weight * gram
        alpha = MIN_ALPHA * (MAX_ALPHA / MIN_ALPHA) ** self._map(keep)
        return Objective(self.vgg, photo, grams, alpha)

    def tensor(self, rgb: Tensor, size: Size) -> Tensor:
        return resample(rgb, size).permute(2, 0, 1)[None].contiguous() / 255

    def _map(self, keep: Tensor | float) -> Tensor | float:
        return keep[None, None] if isinstance(keep, Tensor) else keep

    def _in_palette(self, photo: Tensor) -> Tensor:
        """The photo with each channel's mean and spread moved to the paintings': a head start."""
        spread, mean = torch.std_mean(photo, (2, 3), correction=0, keepdim=True)
        standard = (photo - mean) / (spread + 0.02)
        result = torch.zeros_like(photo)
        for painting, weight in self.paintings:
            colours = self.tensor(painting, (COARSEST, COARSEST))
            spread, mean = torch.std_mean(colours, (2, 3), keepdim=True)
            result += weight * (standard * spread + mean)
        return result.clamp(0, 1)


class OptimisedFrames:
    """Starts each frame from the last painting, moved along the flow, and so needs fewer steps."""

    def __init__(self, method: Optimisation) -> None:
        self.method = method
        self.last: Tensor | None = None

    def advance(self, flow: np.ndarray | None) -> None:
        if flow is None or self.last is None:
            self.last = None
            return
        self.last = to_bytes(warp(self.last.float(), flow))

    def __call__(
        self, canvas: Tensor, keep: Tensor | float, tiles: np.ndarray | None, report: Report
    ) -> Tensor:
        """The style is a property of the whole picture, so all tiles are painted."""
        with multi_threaded_torch():
            if self.last is None:
                self.last = self.method(canvas, keep, report)
            else:
                self.last = self.method.refine(self.last, canvas, keep, report)
        return self.last


def _side(size: Size) -> float:
    return math.sqrt(size[0] * size[1])


def _enlarged(image: Tensor, size: Size) -> Tensor:
    return F.interpolate(image, size[::-1], mode="bicubic")


def _as_bytes(image: Tensor, size: Size) -> Tensor:
    return resample(to_bytes(image[0].permute(1, 2, 0) * 255), size).contiguous()
