"""Painting in an artist's style, with one pass of the generator."""

from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor

from impasto.errors import ImpastoError
from impasto.media.picture import Size, scaled
from impasto.media.tensors import extent, resample
from impasto.modelfile import BUNDLED, read_card
from impasto.networks.config import MINIMUM_SIZE, SIZE_MULTIPLE
from impasto.networks.devices import choose_device
from impasto.networks.fast.engine import FastGenerator
from impasto.networks.loading import load_generator
from impasto.painting.blend import blend, slug
from impasto.painting.options import PaintOptions
from impasto.progress import Report, ignore


class FeedForward:
    """Paints as one artist of a model, or as a blend of several."""

    def __init__(self, options: PaintOptions) -> None:
        self.options, self.path = options, options.model or BUNDLED
        artists = read_card(self.path).artists
        weights = blend(options.artist, artists)
        self.label = "+".join(
            slug(name) for name, weight in zip(artists, weights, strict=True) if weight
        )
        self.device = device = choose_device(options.device)
        self.mix = torch.tensor(weights, device=device)
        half = options.precision == "half" or (options.precision, device.type) == ("auto", "cuda")
        state = self.path.stat()
        self.network = _network(
            self.path.resolve(), (state.st_mtime_ns, state.st_ino), device, half
        )

    def canvas(self, size: Size) -> Size:
        """The network's strokes have one size, so a broader brush is a smaller canvas."""
        return scaled(size, 1 / self.options.brush)

    def noise(self, size: Size) -> Tensor:
        """For a picture of `size`. It is drawn on the CPU, so that every device gets the same."""
        width, height = map(_accepted, self.canvas(size))
        random = torch.Generator().manual_seed(self.options.seed)
        return torch.randn(height, width, generator=random).to(self.device)

    def __call__(
        self,
        rgb: Tensor,
        keep: Tensor | float,
        report: Report = ignore,
        noise: Tensor | None = None,
    ) -> Tensor:
        """Paint (height, width, 3) bytes of any size. A `keep` map may have any size too."""
        mapped = isinstance(keep, Tensor)
        if not self.network.config.keep and (mapped or keep not in (0, PaintOptions.keep)):
            raise ImpastoError("this model was trained without keep and masks", self.path)
        width, height = size = self.canvas(extent(rgb))
        image = _padded(resample(rgb, size))
        gate = _padded(resample(keep, size)) if isinstance(keep, Tensor) else keep
        noise = self.noise(extent(rgb)) if noise is None else noise
        painted = self.network(image, self.mix, gate, noise, report)[:height, :width]
        return resample(painted, extent(rgb)).contiguous()


def _accepted(side: int) -> int:
    return max(side + -side % SIZE_MULTIPLE, MINIMUM_SIZE)


def _padded(pixels: Tensor) -> Tensor:
    """Mirrored at the bottom and right, up to a size that the generator takes."""
    for axis in (0, 1):
        while missing := _accepted(pixels.shape[axis]) - pixels.shape[axis]:
            count = min(missing, pixels.shape[axis])
            pixels = torch.cat([pixels, pixels.narrow(axis, -count, count).flip(axis)], axis)
    return pixels


@lru_cache(maxsize=4)
def _network(path: Path, stamp: tuple[int, int], device: torch.device, half: bool) -> FastGenerator:
    """`stamp` is only part of the key, so that a file that has changed is read again."""
    halves = torch.bfloat16 if device.type == "cpu" else torch.float16
    generator = load_generator(path).requires_grad_(False).to(device)
    return FastGenerator(generator, halves if half else torch.float32)
