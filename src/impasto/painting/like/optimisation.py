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
from impasto.painting.like.descent import lbfgs
from impasto.painting.like.losses import STYLE_LAYERS
from impasto.painting.like.objective import Objective, grams_of
from impasto.painting.like.paintings import Painting
from impasto.painting.options import PaintOptions
from impasto.painting.warping import warp
from impasto.progress import Report, ignore
from impasto.threads import multi_threaded_torch

COARSEST_SIDE = 128
"""Sizes here are the side of a square with the same area."""
REFERENCE_SIDE = 640
"""The size at which `steps` applies. A small painting is enlarged up to it, and no further."""
MIN_ALPHA = 0.01
MAX_ALPHA = 0.5
"""The content's weight in eq. 1 goes from the first at keep 0 to the second at keep 1."""
MIN_STEPS = 6
"""The fewest steps at a scale, as L-BFGS needs a few to learn the curvature."""
MAX_STEP_FACTOR = 4
"""A small scale takes at most this many times `steps`."""
MAX_LABEL_LENGTH = 80
"""The label becomes part of a file's name, whose length is limited."""
START_NOISE = 0.02
"""Deviation of the noise on the first picture, from which strokes grow in flat regions."""


class Optimisation:
    """Paints like one painting, or like a blend of several."""

    def __init__(self, paintings: Sequence[Painting], options: PaintOptions) -> None:
        self.options = options
        self.style_scale = 1 if options.brush == "auto" else options.brush
        names = "+".join(painting.name for painting in paintings)
        self.label = LIKE_LABEL + names[:MAX_LABEL_LENGTH]
        self.vgg: Vgg = shared(Vgg, options, options.vgg)
        self.device = self.vgg.device
        self.paintings = [(to_tensor(rgb, self.device), share) for rgb, share, _ in paintings]

    def canvas(self, size: Size) -> Size:
        """The size to paint at. A number for `brush` scales the paintings, and leaves it whole."""
        return scaled(size, self.style_scale / self.options.brush_for(size))

    def require_keep(self) -> None:
        """Optimisation can always weigh the content by a map."""

    def for_frames(self, canvas: Size) -> OptimisedFrames:
        return OptimisedFrames(self)

    def __call__(self, rgb: Tensor, keep: Tensor | float, report: Report = ignore) -> Tensor:
        """Paint (height, width, 3) bytes. A `keep` map may have any size."""
        schedule = self.schedule(size_of(rgb))
        total = sum(width * height * steps for (width, height), steps in schedule)
        image = None
        done = 0
        try:
            with reusing_large_blocks():
                for _, image in self.iterate(rgb, keep, schedule):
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
        """Paint `rgb` at full scale only, from the bytes `start`, which are nearly its painting."""
        size, full_steps = self.schedule(size_of(rgb))[-1]
        steps = full_steps // 2 + 1
        image = self.tensor(start, size)
        with reusing_large_blocks():
            descent = lbfgs(self.objective(self.tensor(rgb, size), keep), image)
            for step in range(1, steps + 1):
                _, image = next(descent)
                report(step / steps)
        return _as_bytes(image, size)

    def schedule(self, size: Size) -> list[tuple[Size, int]]:
        """The size and step count of each scale, from the coarsest up, in half octaves.

        Small scales get more steps, as they are cheap and settle the most.
        """
        half_octaves = max(round(2 * math.log2(_square_side(size) / COARSEST_SIDE)), 0)
        min_steps = min(MIN_STEPS, self.options.steps)
        scales = []
        for level in range(half_octaves, -1, -1):
            small = scaled(size, 2 ** (-level / 2))
            factor = min(REFERENCE_SIDE / _square_side(small), MAX_STEP_FACTOR)
            scales.append((small, max(round(self.options.steps * factor), min_steps)))
        return scales

    def iterate(
        self, rgb: Tensor, keep: Tensor | float, schedule: Sequence[tuple[Size, int]]
    ) -> Iterator[tuple[float, Tensor]]:
        """Yield the loss and the picture after each step. Losses of two scales do not compare."""
        random = torch.Generator().manual_seed(self.options.seed)
        image = coarser = None
        for size, steps in schedule:
            photo = self.tensor(rgb, size)
            if image is None or coarser is None:
                image = self._match_colours(photo)
                image += START_NOISE * torch.randn(image.shape, generator=random).to(image.device)
            else:
                # The photo's new detail comes in as far as it is to be kept.
                kept = self._map(resample(keep, size) if isinstance(keep, Tensor) else keep)
                new_detail = photo - _enlarged(coarser, size)
                image = _enlarged(image, size) + kept * new_detail
            for loss, improved in islice(lbfgs(self.objective(photo, keep), image), steps):
                image = improved
                yield loss, image
            coarser = photo

    def objective(self, photo: Tensor, keep: Tensor | float) -> Objective:
        """Eq. 1 at the scale of `photo`. Its alpha grows exponentially with `keep`."""
        side = _square_side((photo.shape[3], photo.shape[2])) * self.style_scale
        grams = dict.fromkeys(STYLE_LAYERS, photo.new_zeros(()))
        for painting, weight in self.paintings:
            own_side = _square_side(size_of(painting))
            max_side = max(own_side, REFERENCE_SIDE * self.style_scale)
            size = scaled(size_of(painting), min(side, max_side) / own_side)
            for layer, gram in grams_of(self.vgg, self.tensor(painting, size)).items():
                grams[layer] = grams[layer] + weight * gram
        alpha = MIN_ALPHA * (MAX_ALPHA / MIN_ALPHA) ** self._map(keep)
        return Objective(self.vgg, photo, grams, alpha)

    def tensor(self, rgb: Tensor, size: Size) -> Tensor:
        """Resize (height, width, 3) bytes into (1, 3, height, width) in 0..1."""
        return resample(rgb, size).permute(2, 0, 1)[None].contiguous() / 255

    def _map(self, keep: Tensor | float) -> Tensor | float:
        return keep[None, None] if isinstance(keep, Tensor) else keep

    def _match_colours(self, photo: Tensor) -> Tensor:
        """Give each channel the paintings' mean and deviation, as a start for the optimisation."""
        spread, mean = torch.std_mean(photo, (2, 3), correction=0, keepdim=True)
        standard = (photo - mean) / (spread + 0.02)
        result = torch.zeros_like(photo)
        for painting, weight in self.paintings:
            colours = self.tensor(painting, (COARSEST_SIDE, COARSEST_SIDE))
            spread, mean = torch.std_mean(colours, (2, 3), keepdim=True)
            result += weight * (standard * spread + mean)
        return result.clamp(0, 1)


class OptimisedFrames:
    """Starts each frame from the last painting, moved along the flow, and so needs fewer steps."""

    paints_every_frame = False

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


def _square_side(size: Size) -> float:
    """The side of a square with the same area."""
    return math.sqrt(size[0] * size[1])


def _enlarged(image: Tensor, size: Size) -> Tensor:
    return F.interpolate(image, size[::-1], mode="bicubic")


def _as_bytes(image: Tensor, size: Size) -> Tensor:
    return resample(to_bytes(image[0].permute(1, 2, 0) * 255), size).contiguous()
