"""Painting in an artist's style, with one pass of the generator."""

from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor

from impasto.errors import ImpastoError
from impasto.media.sizes import Size, scaled
from impasto.media.tensors import extent, resample
from impasto.modelfile import BUNDLED, read_card
from impasto.networks.canvas import noise_canvas, noise_tiles, padded
from impasto.networks.devices import choose_device, quick_dtype
from impasto.networks.fast.engine import FastGenerator, PlainGenerator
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
        self.tiles = [tile.to(device) for tile in noise_tiles(options.seed)]
        half = options.precision == "half" or (options.precision, device.type) == ("auto", "cuda")
        state = self.path.stat()
        self.network = _network(
            self.path.resolve(), (state.st_mtime_ns, state.st_ino), device, half
        )

    def require_keep(self) -> None:
        if not self.network.config.keep:
            raise ImpastoError("this model was trained without keep and masks", self.path)

    def canvas(self, size: Size) -> Size:
        """The network's strokes have one size, so a broader brush is a smaller canvas."""
        return scaled(size, 1 / self.options.brush_for(size))

    def __call__(self, canvas: Tensor, keep: Tensor | float, report: Report = ignore) -> Tensor:
        """Paint (height, width, 3) bytes of any size. A `keep` map may have any size too."""
        width, height = size = extent(canvas)
        image = padded(canvas)
        gate = padded(resample(keep, size)) if isinstance(keep, Tensor) else keep
        noise = noise_canvas(self.tiles, *image.shape[:2])
        return self.network(image, self.mix, gate, noise, report)[:height, :width]


@lru_cache(maxsize=4)
def _network(
    path: Path, stamp: tuple[int, int], device: torch.device, half: bool
) -> FastGenerator | PlainGenerator:
    """`stamp` is only part of the key, so that a file that has changed is read again."""
    halves = quick_dtype(device) if device.type == "cpu" else torch.float16
    generator = load_generator(path).requires_grad_(False).to(device)
    if generator.config.norm == "instance":
        return PlainGenerator(generator)
    return FastGenerator(generator, halves if half else torch.float32)
